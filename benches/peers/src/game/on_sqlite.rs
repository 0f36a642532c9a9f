//! A game on SQLite, batched as chunkvault batches: the tick changes only memory, and what changes
//! twice within a save interval is written once.

use std::path::Path;
use std::time::SystemTime;

use chunkvault::{Coord, RuntimeId};
use foldhash::HashMap;

use super::Server;
use super::script::{Change, Edit, Entity, Script, State, body};
use super::sqlite_writer::{Batch, RecordRow, Stamp, Writer};
use crate::Outcome;
use crate::engines::sqlite;
use crate::world::{coordinate, key};

pub struct OnSqlite {
    writer: Writer,
    revision: u64,
    /// As in chunkvault, the earlier values come from memory.
    voxels: HashMap<Coord, Box<[u16]>>,
    /// So that a save need not read the old row.
    filed: HashMap<String, Filed>,
}

#[derive(Clone, Copy, Default)]
struct Filed {
    cell: u64,
    epoch: u32,
    version: u64,
}

impl OnSqlite {
    pub fn open(folder: &Path, script: &Script<'_>) -> Outcome<Self> {
        let resident = |at| (at, script.world.page(at).iter().copied().map(u16::from).collect());
        Ok(Self {
            writer: Writer::start(folder, !script.scope.is_empty())?,
            revision: 0,
            voxels: script.edited_chunks().into_iter().map(resident).collect(),
            filed: HashMap::default(),
        })
    }
}

/// The journal has one entry for each chunk of a commit, as chunkvault's has.
fn edit(
    batch: &mut Batch,
    voxels: &mut HashMap<Coord, Box<[u16]>>,
    edits: &[Edit],
    stamp: Stamp,
) -> Outcome {
    let mut entries = HashMap::<u64, Vec<u8>>::default();
    for &(at, [x, y, z], voxel) in edits {
        let (cell, index) = (key(at), x + 16 * y + 256 * z);
        let chunk = voxels.get_mut(&at).ok_or("a chunk is missing")?;
        let before = std::mem::replace(&mut chunk[index as usize], voxel);
        entries
            .entry(cell)
            .or_default()
            .extend([index.cast_unsigned(), before, voxel].map(u16::to_le_bytes).as_flattened());
        batch.overrides.insert((cell, index), (voxel, stamp));
    }
    for (cell, values) in entries {
        batch.heads.insert(cell, stamp);
        batch.journal.push(((stamp.revision, cell), values));
    }
    batch.commits.push((stamp, Vec::new()));
    Ok(())
}

/// The feed's note names each record, the chunk that it was in and the one that it is in.
fn save(
    batch: &mut Batch,
    filed: &mut HashMap<String, Filed>,
    entities: &[Entity],
    stamp: Stamp,
) -> Outcome {
    let mut note = Vec::new();
    for Entity { record, at, holder } in entities {
        let known = match filed.get_mut(&record.key) {
            Some(known) => known,
            None => filed.entry(record.key.clone()).or_default(),
        };
        if record.epoch < known.epoch {
            return Err("a save was fenced".into());
        }
        let new = Filed { cell: key(*at), epoch: record.epoch, version: known.version + 1 };
        let old = std::mem::replace(known, new);
        note.push(record.key.len() as u8);
        note.extend(record.key.as_bytes());
        note.extend([old.cell, new.cell].map(|cell| (cell as u32).to_le_bytes()).as_flattened());
        let row = RecordRow {
            kind: record.kind.clone(),
            cell: new.cell,
            holder: holder.0.cast_signed(),
            epoch: new.epoch,
            version: new.version,
            time: stamp.time,
            body: body(record),
            has_moved: old.version == 0
                || old.cell != new.cell
                || batch.records.get(&record.key).is_some_and(|unsaved| unsaved.has_moved),
        };
        batch.records.insert(record.key.clone(), row);
    }
    batch.commits.push((stamp, note));
    Ok(())
}

impl Server for OnSqlite {
    fn commit(&mut self, change: &Change) -> Outcome {
        self.revision += 1;
        let time = SystemTime::UNIX_EPOCH.elapsed()?.as_millis() as i64;
        let (stamp, batch) =
            (Stamp { revision: self.revision, time, actor: None }, &mut self.writer.batch());
        match change {
            Change::Edits { actor, edits } => {
                edit(batch, &mut self.voxels, edits, Stamp { actor: Some(*actor), ..stamp })
            }
            Change::Saves(entities) => save(batch, &mut self.filed, entities, stamp),
        }
    }

    fn wait_durable(&mut self) -> Outcome {
        self.writer.save_now(false)
    }

    fn checkpoint(&mut self) -> Outcome {
        self.writer.save_now(true)
    }
}

pub fn stored(folder: &Path) -> Outcome<State> {
    let (connection, mut state) = (sqlite::connect(folder)?, State::default());
    let mut overrides = connection.prepare("SELECT cell, position, type, author FROM overrides")?;
    for row in overrides.query_map([], |row| <(u64, i16, u16, u64)>::try_from(row))? {
        let (cell, index, voxel, author) = row?;
        let position = [index % 16, index / 16 % 16, index / 256];
        state.overrides.insert((coordinate(cell), position), (voxel, author));
    }
    let mut records = connection.prepare("SELECT key, holder, version, body FROM records")?;
    for row in records.query_map([], |row| <(String, i64, u64, Vec<u8>)>::try_from(row))? {
        let (key, holder, version, body) = row?;
        state.records.insert(key, (RuntimeId(holder.cast_unsigned()), version, body));
    }
    state.recorded_commits =
        connection.query_row("SELECT count(actor) FROM commits", [], |row| row.get(0))?;
    Ok(state)
}
