//! The tables, each declared once with all that the jobs over every table need to know.

use std::fmt::Debug;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::Flag;
use crate::error::{Error, Result};

/// What a table's rows are to a salvage.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// They describe the store and its grids, and are written afresh from what is left of them.
    Catalogue,
    /// Each stands by itself, and is kept if its grid is.
    Content,
    /// As `Content`, but a chunk's head counts them, and so gives a loss away.
    ChunkContent,
    Journal,
    /// They make the save points, which are saved whole or not at all.
    Past,
    /// They are built again from the other tables.
    Index,
}

macro_rules! tables {
    ($($table:ident $name:literal, $role:ident, swept: $swept:expr, flag: $flag:expr;)*) => {
        /// Their numbers go into the checksums, so a new one is added at the end.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub(crate) enum Table {
            $($table,)*
        }

        impl Table {
            pub const ALL: [Self; [$($name),*].len()] = [$(Self::$table),*];

            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$table => $name,)*
                }
            }

            pub const fn role(self) -> Role {
                match self {
                    $(Self::$table => Role::$role,)*
                }
            }

            /// For a table whose keys begin with the grid that owns the row: its turn when a
            /// dropped grid is freed. The turn is stored, so a new table takes the next one.
            pub const fn sweep_turn(self) -> Option<u8> {
                match self {
                    $(Self::$table => $swept,)*
                }
            }

            /// A file has the table from the commit that sets this flag on. Until then it reads
            /// as empty.
            pub const fn flag(self) -> Option<Flag> {
                match self {
                    $(Self::$table => $flag,)*
                }
            }
        }
    };
}

tables! {
    Meta            "meta",              Catalogue,    swept: None,    flag: None;
    Grids           "grids",             Catalogue,    swept: None,    flag: None;
    GridIndex       "grid_index",        Catalogue,    swept: None,    flag: None;
    Settings        "settings",          Content,      swept: Some(4), flag: None;
    Parts           "parts",             Content,      swept: Some(0), flag: None;
    Places          "places",            Content,      swept: Some(1), flag: None;
    Directory       "directory",         Index,        swept: None,    flag: None;
    Overrides       "overrides",         ChunkContent, swept: Some(2), flag: None;
    Blobs           "blobs",             ChunkContent, swept: Some(3), flag: None;
    Records         "records",           Content,      swept: None,    flag: None;
    RecordsByPlace  "records_by_place",  Index,        swept: Some(6), flag: None;
    RecordsByHolder "records_by_holder", Index,        swept: None,    flag: None;
    Journal         "journal",           Journal,      swept: None,    flag: None;
    JournalByChunk  "journal_by_chunk",  Index,        swept: None,    flag: None;
    JournalByActor  "journal_by_actor",  Index,        swept: None,    flag: None;
    Remote          "remote",            Content,      swept: Some(5), flag: None;
    Channels        "channels",          ChunkContent, swept: Some(7), flag: Some(Flag::Channels);
    Pyramid         "pyramid",           Index,        swept: Some(8), flag: Some(Flag::Pyramid);
    Terrain         "terrain",           Content,      swept: Some(9), flag: Some(Flag::Land);
    Files           "files",             Content,      swept: None,    flag: Some(Flag::Files);
    SavePoints      "save_points",       Past,         swept: None,    flag: Some(Flag::SavePoints);
    Kept            "kept",              Past,         swept: None,    flag: Some(Flag::SavePoints);
}

impl Table {
    /// Its bit in a set of tables.
    #[inline]
    pub const fn bit(self) -> u32 {
        1 << self as u8
    }

    /// The tables that a dropped grid is freed from, each with its turn, from the turn `first` on.
    pub fn swept_from(first: u8) -> impl Iterator<Item = (u8, Self)> {
        (first..=u8::MAX).map_while(|turn| {
            Some((turn, Self::ALL.into_iter().find(|table| table.sweep_turn() == Some(turn))?))
        })
    }

    /// Replaces `stored` with the value and its checksum.
    pub fn seal(self, key: &[u8], value: &[u8], stored: &mut Vec<u8>) {
        stored.clear();
        stored.extend_from_slice(value);
        stored.extend_from_slice(&self.checksum(key, value));
    }

    /// The value of a stored row, if its checksum holds.
    #[inline]
    pub fn unseal<'a>(self, key: &[u8], stored: &'a [u8]) -> Result<&'a [u8]> {
        match stored.split_last_chunk() {
            Some((value, checksum)) if *checksum == self.checksum(key, value) => Ok(value),
            _ => Err(self.damage("a row fails its checksum")),
        }
    }

    #[cold]
    pub fn damage(self, what: impl std::fmt::Display) -> Error {
        Error::damaged(format_args!("table {} is damaged: {what}", self.name())).naming_its_table()
    }

    #[inline]
    fn checksum(self, key: &[u8], value: &[u8]) -> [u8; 4] {
        let of_key = xxh3_64_with_seed(key, self as u64);
        ((xxh3_64_with_seed(value, 0) ^ of_key) as u32).to_le_bytes()
    }
}
