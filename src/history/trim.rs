//! Removing the commits that retention does not keep.
//!
//! Past the journal's size, commits that were only noted go first, so that autosaves cannot push
//! out history. The journal's floor is then the feed's alone, and recorded commits live on below it.

use super::journal::JournalRow;
use crate::access::transaction::STEP_ROWS;
use crate::access::{Snapshot, Transaction};
use crate::error::Result;
use crate::format::journal::{index_keys, row_cost};
use crate::format::{Flag, Span, Table, key, meta};
use crate::model::Retention;
use crate::storage::Step;

/// Notes keep this part of the journal's size, or else a full history would leave no feed at all.
const NOTES_SHARE: u64 = 8;
/// How many rows are read between two looks at whether the store is closing.
const SURVEY_ROWS: usize = 1 << 16;
/// Bounds the search past wrong dates, which would else read the whole journal if the clock is behind.
const MAX_MISDATED_ROWS: usize = 1 << 17;

/// What is known of the journal from earlier steps, so that each row is surveyed once.
#[derive(Default)]
pub(crate) struct Trimmer {
    /// No commit is older.
    oldest: u64,
    /// No note is older.
    oldest_note: u64,
    /// The size of the notes up to the revision `counted`.
    note_bytes: u64,
    counted: u64,
}

/// What the next step may remove.
pub(crate) struct Trim {
    from: u64,
    /// Set if only notes may go: this many bytes of them, and whether a recorded commit is older.
    notes: Option<(u64, bool)>,
    counted: u64,
}

#[derive(Default)]
pub(crate) struct Trimmed {
    pub rows: usize,
    last: u64,
    counted_note_bytes: u64,
}

impl Trimmer {
    /// `None` if it has more to survey first.
    pub fn plan(&mut self, snapshot: &Snapshot) -> Result<Option<Trim>> {
        let state = snapshot.journal_state()?;
        let may_keep_history =
            snapshot.core.options.flags.allow_setting(Flag::LongHistory.name()).is_ok();
        let bound = state.retention.max_bytes.filter(|&max| state.bytes > max && may_keep_history);
        let mut trim = Trim { from: self.oldest, notes: None, counted: self.counted };
        let Some(max) = bound else { return Ok(Some(trim)) };

        let is_counted = snapshot.survey(self.counted.max(state.floor) + 1, |row| {
            self.counted = row.revision;
            self.note_bytes += if row.header.recorded { 0 } else { row_cost(row.key, row.bytes) };
            true
        })?;
        trim.counted = self.counted;
        let spare = self.note_bytes.saturating_sub(max / NOTES_SHARE);
        if !is_counted || spare == 0 {
            return Ok(is_counted.then_some(trim));
        }
        let is_found = snapshot.survey(self.oldest_note.max(state.floor + 1), |row| {
            self.oldest_note = row.revision + u64::from(row.header.recorded);
            row.header.recorded
        })?;
        if self.oldest_note < snapshot.oldest_pin()? && self.oldest_note <= self.counted {
            let oldest = snapshot.commit_from(self.oldest)?;
            let is_history_older = oldest.is_some_and(|(oldest, _)| oldest < self.oldest_note);
            (trim.from, trim.notes) = (self.oldest_note, Some((spare, is_history_older)));
        }
        Ok(is_found.then_some(trim))
    }

    pub fn note(&mut self, trim: &Trim, trimmed: &Trimmed) {
        self.note_bytes = self.note_bytes.saturating_sub(trimmed.counted_note_bytes);
        if trim.notes.is_none() {
            self.oldest = self.oldest.max(trimmed.last);
        }
    }
}

impl Snapshot {
    /// Visits whole commits while `go_on` says so. Returns false if it broke off for their number.
    fn survey(&self, from: u64, mut go_on: impl FnMut(&JournalRow<'_>) -> bool) -> Result<bool> {
        let (mut rows, mut is_done) = (0, true);
        self.scan_journal(key::journal(from, 0), u64::MAX, |row| {
            is_done = row.number > 0 || rows < SURVEY_ROWS;
            rows += 1;
            Ok(if is_done && go_on(&row) { Step::Next } else { Step::Stop })
        })?;
        Ok(is_done)
    }

    /// The first commit from this one on that is not dated in the future, and its time. A commit is at
    /// least as old as any later one, whatever a wrong clock said then.
    fn next_believable_time(&self, revision: u64, time: i64, now: i64) -> Result<(u64, i64)> {
        let (mut found, mut rows_left) = ((revision, time), MAX_MISDATED_ROWS);
        if time > now {
            self.scan_journal(key::journal(revision, 0), u64::MAX, |row| {
                (found, rows_left) = ((row.revision, row.header.time), rows_left - 1);
                Ok(if found.1 > now && rows_left > 0 { Step::Next } else { Step::Stop })
            })?;
        }
        Ok(found)
    }

    /// The oldest revision that a pin keeps.
    fn oldest_pin(&self) -> Result<u64> {
        let mut oldest = u64::MAX;
        self.tables.scan(Table::Meta, &Span::prefix(meta::PIN), |_, row| {
            oldest = oldest.min(meta::read_number(row)?);
            Ok(Step::Next)
        })?;
        Ok(oldest)
    }
}

impl Transaction<'_> {
    /// Removes some commits that are due, each of them whole.
    pub(crate) fn trim_journal(&mut self, trim: &Trim) -> Result<Trimmed> {
        let (past, state, now) = (self.snapshot(), &mut self.journal_state, self.header.time);
        let Retention { max_age, max_bytes } = state.retention;
        let oldest_time = max_age
            .filter(|_| trim.notes.is_none())
            .map(|age| now.saturating_sub(age.as_millis().try_into().unwrap_or(i64::MAX)));
        // Going a little below the bound saves a step after every commit.
        let mut target_bytes = max_bytes.filter(|&max| state.bytes > max).map(|max| max - max / 64);
        let mut is_history_older = false;
        if let Some((spare, is_older)) = trim.notes {
            target_bytes = target_bytes.map(|target| target.max(state.bytes.saturating_sub(spare)));
            is_history_older = is_older;
        }
        let mut trimmed = Trimmed::default();
        if oldest_time.is_none() && target_bytes.is_none() {
            return Ok(trimmed);
        }

        let (rows, last) = (self.snapshot.tables.staged(), past.oldest_pin()?.saturating_sub(1));
        let (mut passed, mut dated, mut leaves_history) = (0, (0, 0), false);
        past.scan_journal(key::journal(trim.from, 0), last, |row| {
            if oldest_time.is_some() && row.revision > dated.0 {
                dated = past.next_believable_time(row.revision, row.header.time, now)?;
            }
            let is_due = oldest_time.is_some_and(|oldest| dated.1 < oldest)
                || target_bytes.is_some_and(|target| state.bytes > target);
            if row.number == 0 && (!is_due || trimmed.rows + passed >= STEP_ROWS) {
                return Ok(Step::Stop);
            }
            if trim.notes.is_some() && row.header.recorded {
                (is_history_older, passed) = (true, passed + 1);
                return Ok(if row.number == 0 {
                    Step::Next
                } else {
                    Step::SkipTo(key::journal(row.revision + 1, 0))
                });
            }
            let index_rows = index_keys(row.revision, row.number, row.header, &row.entries)
                .map(|(table, key)| (table, key, &[][..]));
            for (table, key, value) in
                index_rows.chain([(Table::Journal, row.key.into(), row.bytes)])
            {
                state.bytes = state.bytes.saturating_sub(row_cost(&key, value));
                rows.delete(table, &key);
                trimmed.rows += 1;
            }
            if row.header.recorded {
                state.floor_time = state.floor_time.max(Some(row.header.time));
            } else if row.revision <= trim.counted {
                trimmed.counted_note_bytes += row_cost(row.key, row.bytes);
            }
            (state.floor, trimmed.last) = (state.floor.max(row.revision), row.revision);
            leaves_history = is_history_older;
            Ok(Step::Next)
        })?;
        if leaves_history {
            self.set_flag(Flag::LongHistory)?;
        }
        Ok(trimmed)
    }
}
