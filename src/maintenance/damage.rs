//! Naming the place of a damaged row.

use std::fmt;

use crate::format::save_point::KeptKey;
use crate::format::{Reader, Table, key};
use crate::keys::Coord;
use crate::model::{PUBLIC_GRID, Part};
use crate::storage::Tables;

/// More than this would help nobody, and could fill the memory.
pub(super) const MAX_LISTED: usize = 10_000;

/// Something that is wrong in a store, or that a salvage lost. Where a row's key is what was hit,
/// the place that it names can be off.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Damage {
    /// The table, unless the damage is to the file's own structure.
    pub table: Option<&'static str>,
    /// The key of the scope or hosted grid.
    pub scope_key: Option<String>,
    /// The chunk.
    pub at: Option<Coord>,
    /// The key of the record.
    pub record_key: Option<String>,
    /// What is wrong.
    pub message: String,
}

impl Damage {
    pub(super) fn general(table: Option<Table>, message: impl fmt::Display) -> Self {
        Self { table: table.map(Table::name), message: message.to_string(), ..Self::default() }
    }

    /// As much of the place as the key and the rest of the store give away.
    pub(super) fn of_row(
        tables: &Tables,
        table: Table,
        row_key: &[u8],
        message: impl fmt::Display,
    ) -> Self {
        let mut damage = Self::general(Some(table), message);
        let mut key = Reader(row_key);
        let mut grid = None;
        match table {
            Table::Grids | Table::Settings | Table::Pyramid => grid = key.be_u32().ok(),
            Table::Parts | Table::Remote | Table::Terrain | Table::JournalByChunk => {
                (grid, damage.at) = (key.be_u32().ok(), key.cell().ok())
            }
            Table::Channels => {
                (grid, damage.at) = (key.be_u32().ok(), key.byte().and_then(|_| key.cell()).ok())
            }
            Table::Places => {
                (grid, damage.at) = key
                    .place()
                    .ok()
                    .map_or((None, None), |(grid, part)| (Some(grid), chunk_of(&part)))
            }
            Table::Overrides | Table::Blobs => {
                if let Ok(home) = key.home() {
                    let listed = tables.get(
                        Table::Directory,
                        &key::directory(home.id),
                        crate::format::grid::read_directory,
                    );
                    let listed = || listed.ok().flatten().and_then(|(_, part)| chunk_of(&part));
                    (grid, damage.at) = (
                        Some(home.grid),
                        if home.grid == PUBLIC_GRID { Some(home.id.unpack()) } else { listed() },
                    );
                }
            }
            Table::Records => damage.record_key = Some(String::from_utf8_lossy(row_key).into()),
            Table::RecordsByPlace | Table::RecordsByHolder => {
                damage.record_key = key::parse_record_index(table, row_key).ok().map(String::from)
            }
            Table::Journal => damage
                .message
                .extend(key.be_u64().map(|revision| format!(" (revision {revision})"))),
            Table::Kept => {
                if let Ok(kept) = KeptKey::parse(row_key) {
                    let message = format_args!("{} (in a save point)", damage.message);
                    return Self {
                        table: damage.table,
                        ..Self::of_row(tables, kept.table, &kept.key, message)
                    };
                }
            }
            Table::Meta
            | Table::SavePoints
            | Table::Files
            | Table::GridIndex
            | Table::Directory
            | Table::JournalByActor => {}
        }
        let grid = grid.and_then(|grid| {
            tables.get(Table::Grids, &key::grid(grid), crate::format::grid::read_grid).ok()?
        });
        damage.scope_key = grid.map(|grid| grid.identity.key);
        damage
    }
}

fn chunk_of(part: &Part) -> Option<Coord> {
    match part {
        Part::Chunk(at) => Some(*at),
        Part::Named(_) => None,
    }
}

impl fmt::Display for Damage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.scope_key.as_deref() {
            Some("") => f.write_str("the public scope: ")?,
            Some(key) => write!(f, "scope {key:?}: ")?,
            None => {}
        }
        if let Some([x, y, z]) = self.at {
            write!(f, "chunk {x},{y},{z}: ")?;
        }
        if let Some(key) = &self.record_key {
            write!(f, "record {key:?}: ")?;
        }
        f.write_str(&self.message)
    }
}
