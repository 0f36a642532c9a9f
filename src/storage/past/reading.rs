//! Reads all tables as they were at a save point.

use std::collections::VecDeque;
use std::sync::Arc;

use crate::error::Result;
use crate::format::save_point::{Earlier, KeptKey, has_kept_rows, is_kept, kept_from, kept_key};
use crate::format::{Key, Span, Table, key};
use crate::storage::pending::layer::Layer;
use crate::storage::pending::stack::Stack;
use crate::storage::tables::{PastRows, Step, Tables, Visit};

/// Most scans are short, so the first read of kept rows is too, and each further one twice as long.
const FIRST_BATCH_ROWS: usize = 4;
const BATCH_BYTES: usize = 256 << 10;

struct Past {
    revision: u64,
    /// The point's own rows while it is pending, else the file's.
    rows: Tables,
    is_in_file: bool,
    present: Tables,
}

impl Tables {
    /// The save point of this revision, which must be one of theirs. `stand_ins` take the place of rows
    /// that save points do not keep. Of the pyramids it shows only the plans.
    pub fn at_save_point(&self, revision: u64, stand_ins: &Layer) -> Self {
        let (mut pending, mut before, base) =
            (Stack::clone(&self.published.taken), Stack::default(), &self.published.base);
        pending.append(&self.published.active);
        let is_pending = pending.stretches().any(|(stretch, point)| {
            before.append(&stretch);
            point == Some(revision)
        });
        let rows = match is_pending {
            true => Self::above(base.clone(), before, revision),
            false => Self::of(base.clone(), revision),
        };
        let [rows, present] = [rows, self.without_staged()]
            .map(|tables| Self { staged: Some(stand_ins.clone().into()), ..tables });
        let past = Past { revision, rows, is_in_file: !is_pending, present };
        Self { past: Some(Arc::new(past)), ..Self::of(base.clone(), revision) }
    }
}

impl Past {
    /// For a row that is not kept: what a scan does in place of showing it, if it is hidden.
    fn pass_over(&self, table: Table, row_key: &[u8]) -> Result<Option<Step>> {
        Ok(match table {
            Table::Journal => {
                (key::parse_journal(row_key)?.0 > self.revision).then_some(Step::Stop)
            }
            Table::JournalByChunk | Table::JournalByActor => {
                let is_later = key::parse_newest_first(table, row_key)? > self.revision;
                let subject = &row_key[..row_key.len() - size_of::<u64>()];
                is_later.then(|| Step::SkipTo(key::newest_first(subject, self.revision)))
            }
            Table::Pyramid => match row_key.split_at_checked(size_of::<u32>()) {
                Some((_, [])) | None => None,
                Some((grid, _)) => Some(key::past(grid).map_or(Step::Stop, Step::SkipTo)),
            },
            _ => Some(Step::Stop),
        })
    }

    fn scan_merged(&self, table: Table, span: Option<&Span>, visit: Visit<'_>) -> Result<()> {
        let (mut kept, may_skip) = (KeptRows::new(self, table, span), span.is_some());
        let mut is_stopped = false;
        scan(&self.rows, table, span, &mut |key, value| {
            // The key of a damaged row cannot be trusted to say which kept rows come before it.
            let mut step = if value.is_ok() { kept.visit_through(Some(key), visit)? } else { None };
            if step.is_none() {
                step = Some(visit(key, value)?);
            }
            match &step {
                Some(Step::SkipTo(next)) if may_skip => kept.skip_to(next),
                Some(Step::Stop) => is_stopped = may_skip,
                _ => {}
            }
            Ok(step.unwrap_or(Step::Next))
        })?;
        if is_stopped { Ok(()) } else { kept.visit_through(None, visit).map(drop) }
    }
}

fn scan(tables: &Tables, table: Table, span: Option<&Span>, visit: Visit<'_>) -> Result<()> {
    match span {
        Some(span) => tables.scan_past_damage(table, span, visit),
        None => tables.scan_whole(table, |key, value| visit(key, value).map(drop)),
    }
}

impl PastRows for Past {
    fn get(&self, table: Table, key: &[u8]) -> Result<Option<Vec<u8>>> {
        let copy = |row: &[u8]| Ok(row.to_vec());
        if !has_kept_rows(table) {
            let found = self.present.get(table, key, copy)?;
            let is_hidden = found.is_some() && self.pass_over(table, key)?.is_some();
            return Ok(found.filter(|_| !is_hidden));
        }
        let mut kept = None;
        if self.is_in_file && is_kept(table, key) {
            let [first, last] = [self.revision, u64::MAX].map(|at| kept_key(table, key, at));
            self.rows.scan(Table::Kept, &Span::through(first, &last), |_, row| {
                kept = Some(Earlier::read(row)?.value(table).transpose()?.map(Vec::from));
                Ok(Step::Stop)
            })?;
        }
        kept.map_or_else(|| self.rows.get(table, key, copy), Ok)
    }

    fn scan(&self, table: Table, span: Option<&Span>, visit: Visit<'_>) -> Result<()> {
        match table {
            Table::SavePoints | Table::Kept => Ok(()),
            _ if has_kept_rows(table) && self.is_in_file => self.scan_merged(table, span, visit),
            _ if has_kept_rows(table) => scan(&self.rows, table, span, visit),
            _ => scan(&self.present, table, span, &mut |key, value| {
                let passed = if value.is_ok() { self.pass_over(table, key)? } else { None };
                passed.map_or_else(|| visit(key, value), Ok)
            }),
        }
    }
}

/// The rows of a span that have changed since the point, each with its row of `kept`.
struct KeptRows<'a> {
    past: &'a Past,
    table: Table,
    batch: VecDeque<(Key, Vec<u8>)>,
    batch_rows: usize,
    /// Where in `kept` the next batch begins, unless all are read.
    next: Option<Key>,
    end: Option<Key>,
}

impl<'a> KeptRows<'a> {
    fn new(past: &'a Past, table: Table, span: Option<&Span>) -> Self {
        let next = Some(kept_from(table, span.map_or(&[], |span| &span.start)));
        let end = match span.and_then(|span| span.end.as_ref()) {
            Some(end) => Some(kept_from(table, end)),
            None => key::past(&kept_from(table, &[])),
        };
        Self { past, table, batch: VecDeque::new(), batch_rows: FIRST_BATCH_ROWS, next, end }
    }

    fn read_batch(&mut self) -> Result<()> {
        let Some(start) = self.next.take() else { return Ok(()) };
        let (span, mut bytes) = (Span { start, end: self.end.clone() }, 0);
        self.past.rows.scan(Table::Kept, &span, |kept_key, row| {
            let KeptKey { key, revision, .. } = KeptKey::parse(kept_key)?;
            let is_taken = self.batch.back().is_some_and(|(last, _)| *last == key);
            if is_taken || revision < self.past.revision {
                return Ok(Step::Next);
            }
            if self.batch.len() == self.batch_rows || bytes >= BATCH_BYTES {
                self.next = Some(kept_key.into());
                return Ok(Step::Stop);
            }
            bytes += key.len() + row.len();
            self.batch.push_back((key, row.into()));
            Ok(Step::Next)
        })?;
        self.batch_rows = 2 * self.batch.len().max(1);
        Ok(())
    }

    fn skip_to(&mut self, key: &[u8]) {
        self.batch.drain(..self.batch.partition_point(|(kept, _)| **kept < *key));
        if let Some(next) = self.next.as_mut().filter(|_| self.batch.is_empty()) {
            *next = kept_from(self.table, key).max(std::mem::take(next));
            self.batch_rows = FIRST_BATCH_ROWS;
        }
    }

    /// Visits those up to a row of the file, or all. Returns what the scan of the file does next,
    /// unless that row is still to be visited.
    fn visit_through(&mut self, last: Option<&[u8]>, visit: Visit<'_>) -> Result<Option<Step>> {
        loop {
            if self.batch.is_empty() {
                self.read_batch()?;
            }
            let is_due = |(key, _): &mut (Key, Vec<u8>)| last.is_none_or(|last| **key <= *last);
            let Some((key, row)) = self.batch.pop_front_if(is_due) else { return Ok(None) };
            let earlier = Earlier::read(&row)?.value(self.table);
            match earlier.map_or(Ok(Step::Next), |value| visit(&key, value))? {
                Step::Next if last != Some(&key) => {}
                Step::SkipTo(next) if last.is_none_or(|last| *next <= *last) => self.skip_to(&next),
                step => return Ok(Some(step)),
            }
        }
    }
}
