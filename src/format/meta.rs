//! The rows of `meta`.

use std::time::Duration;

use super::{Key, Reader, Table, Writer, key};
use crate::error::Result;
use crate::model::{JournalState, Retention};

pub(crate) const FORMAT: &[u8] = b"format";
/// Lets a salvage know the format when the first row is damaged.
pub(crate) const FORMAT_COPY: &[u8] = b"format copy";
pub(crate) const IDS: &[u8] = b"ids";
pub(crate) const REVISIONS: &[u8] = b"revisions";
pub(crate) const NEXT_GRID: &[u8] = b"next grid";
pub(crate) const JOURNAL: &[u8] = b"journal";
pub(crate) const BACKUP: &[u8] = b"backup";
/// Where the write-ahead log goes on from the file. Only the storage layer sees it.
pub(crate) const LOG: &[u8] = b"log";
/// How far a store that was recovered from a bucket has come. The first writer removes it.
pub(crate) const REPLICA: &[u8] = b"replica";
/// Followed by the last of a run of revisions that a crash took back; holds the first.
pub(crate) const LOST: &[u8] = b"lost/";
/// Followed by the number of a grid whose rows are still to be freed.
pub(crate) const DROPPED: &[u8] = b"dropped/";
/// Followed by a name; holds the oldest revision to keep.
pub(crate) const PIN: &[u8] = b"pin/";
/// Followed by the key of a scope that was dropped; holds the time of that.
pub(crate) const GONE: &[u8] = b"gone/";

/// Revisions are visible before they are durable, so the file reserves this many ahead, and an
/// open after a crash skips them.
pub(crate) const RESERVED_REVISIONS: u64 = 1 << 20;

pub(crate) fn lost(last: u64) -> Key {
    key::join(&[LOST, &last.to_be_bytes()])
}

pub(crate) fn dropped(grid: u32) -> Key {
    key::join(&[DROPPED, &grid.to_be_bytes()])
}

pub(crate) fn gone(scope_key: &str) -> Key {
    key::join(&[GONE, scope_key.as_bytes()])
}

pub(crate) fn read_time(row: &[u8]) -> Result<i64> {
    Reader::row(Table::Meta, row, Reader::signed)
}

pub(crate) fn parse_dropped(key: &[u8]) -> Result<u32> {
    Reader::row(Table::Meta, key, |key| key.raw(DROPPED.len()).and_then(|_| key.be_u32()))
}

pub(crate) fn number(number: impl Into<u64>) -> Vec<u8> {
    Writer::default().number(number).finish()
}

pub(crate) fn read_number<T: TryFrom<u64>>(row: &[u8]) -> Result<T> {
    Reader::row(Table::Meta, row, Reader::number)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Ids {
    /// Names one run of revisions. A backup, restore or salvage gets a new one.
    pub store: [u8; 16],
    /// Shared by all of those, so that one can fill the holes of another.
    pub lineage: [u8; 16],
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Succession {
    /// And nothing else, so it has all revisions of the store before.
    Renumbered,
    Restored,
}

/// More than all the renumberings that a store gets between two starts.
const RESTORE_STEP: u32 = 1 << 10;

fn joined_halves(first: [u8; 16], second: [u8; 16]) -> [u8; 16] {
    let low = u128::from(u64::MAX);
    (u128::from_le_bytes(first) & low | u128::from_le_bytes(second) & !low).to_le_bytes()
}

pub(crate) fn random_bytes<const N: usize>() -> Result<[u8; N]> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).map_err(|error| std::io::Error::other(error.to_string()))?;
    Ok(bytes)
}

impl Ids {
    pub fn fresh() -> Result<Self> {
        let id = random_bytes()?;
        Ok(Self { store: id, lineage: id })
    }

    pub fn renewed(self) -> Result<Self> {
        Ok(Self { lineage: self.lineage, ..Self::fresh()? })
    }

    /// For a restored store that takes the place of `old`, and so may go on with its replication.
    pub fn succeeding(self, old: Self) -> Self {
        self.following(old, RESTORE_STEP)
    }

    fn following(mut self, old: Self, step: u32) -> Self {
        self.store = joined_halves(old.store, self.store);
        self.store[8..12].copy_from_slice(&old.succession().wrapping_add(step).to_le_bytes());
        self
    }

    /// It begins at random, and rises each time that another store takes the place.
    fn succession(self) -> u32 {
        (u128::from_le_bytes(self.store) >> 64) as u32
    }

    /// How it has come to take the place of `old`. `None` if it has not.
    pub fn succession_to(self, old: Self) -> Option<Succession> {
        let steps = self.succession().wrapping_sub(old.succession()).cast_signed();
        let how = match steps.cast_unsigned() >= RESTORE_STEP {
            true => Succession::Restored,
            false => Succession::Renumbered,
        };
        (self.has_place_of(old) && steps > 0).then_some(how)
    }

    /// For the same world under another numbering of its types.
    pub fn renumbered(self) -> Result<Self> {
        let fresh = Self::fresh()?;
        Ok(Self { lineage: joined_halves(self.lineage, fresh.lineage), ..fresh }.following(self, 1))
    }

    /// Whether one has taken the place of the other, or both are one store.
    pub fn has_place_of(self, other: Self) -> bool {
        self.store.first_chunk::<8>() == other.store.first_chunk()
    }

    pub fn has_world_of(self, other: Self) -> bool {
        self.lineage.first_chunk::<8>() == other.lineage.first_chunk()
    }

    pub fn to_row(self) -> Vec<u8> {
        [self.store, self.lineage].concat()
    }

    pub fn read(row: &[u8]) -> Result<Self> {
        Reader::row(Table::Meta, row, |row| Ok(Self { store: row.array()?, lineage: row.array()? }))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Revisions {
    pub saved: u64,
    /// Revisions up to here may have been handed out. Equal to `saved` after a clean close.
    pub reserved: u64,
}

impl Revisions {
    pub fn to_row(self) -> Vec<u8> {
        Writer::default().number(self.saved).number(self.reserved).finish()
    }

    pub fn read(row: &[u8]) -> Result<Self> {
        Reader::row(Table::Meta, row, |row| {
            // Reading them as signed leaves room to count on without overflow.
            let mut next = || row.number::<i64>().map(i64::cast_unsigned);
            Ok(Self { saved: next()?, reserved: next()? })
        })
    }
}

/// What a backup held when it was made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct BackupSeal {
    pub revision: u64,
    pub digest: [u8; 32],
}

impl BackupSeal {
    pub fn to_row(self) -> Vec<u8> {
        Writer::default().number(self.revision).raw(&self.digest).finish()
    }

    pub fn read(row: &[u8]) -> Result<Self> {
        Reader::row(Table::Meta, row, |row| {
            Ok(Self { revision: row.number()?, digest: row.array()? })
        })
    }
}

pub(crate) fn write_journal_state(out: &mut Writer, state: &JournalState) {
    let Retention { max_age, max_bytes } = state.retention;
    let millis = max_age.map(|age| u64::try_from(age.as_millis()).unwrap_or(u64::MAX));
    out.flags([
        state.floor_time.is_some(),
        state.latest_time.is_some(),
        millis.is_some(),
        max_bytes.is_some(),
    ])
    .number(state.floor)
    .number(state.bytes)
    .number(state.setback)
    .when(state.floor_time, Writer::signed)
    .when(state.latest_time, Writer::signed)
    .when(millis, Writer::number)
    .when(max_bytes, Writer::number);
}

pub(crate) fn read_journal_state(row: &[u8]) -> Result<JournalState> {
    Reader::row(Table::Meta, row, |row| {
        let [floor_time, latest_time, max_age, max_bytes] = row.flags()?;
        Ok(JournalState {
            floor: row.number()?,
            bytes: row.number()?,
            setback: row.number()?,
            floor_time: row.when(floor_time, Reader::signed)?,
            latest_time: row.when(latest_time, Reader::signed)?,
            retention: Retention {
                max_age: row.when(max_age, Reader::number)?.map(Duration::from_millis),
                max_bytes: row.when(max_bytes, Reader::number)?,
            },
        })
    })
}
