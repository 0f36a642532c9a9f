//! What the file will keep once the pending changes reach it.

use std::collections::VecDeque;

use crate::error::{ErrorKind, Result};
use crate::format::save_point::{Earlier, has_kept_rows, is_kept, kept_key, parse_point_key};
use crate::format::{Key, Span, Table};
use crate::storage::pending::change::hash_of;
use crate::storage::pending::merge::Merge;
use crate::storage::pending::stack::Stack;
use crate::storage::tables::{Step, Tables};

impl Tables {
    /// As [`scan_whole`](Self::scan_whole), for a copy: `kept` also has the rows that are due to it.
    pub fn scan_as_saved(
        &self,
        table: Table,
        mut visit: impl FnMut(&[u8], Result<&[u8]>) -> Result<()>,
    ) -> Result<()> {
        if table != Table::Kept || self.is_save_point() {
            return self.scan_whole(table, visit);
        }
        let mut due = Unkept::new(self)?;
        self.scan_whole(table, |key, value| {
            while let Some((key, row)) = due.next_if(|due| value.is_ok() && due < key)? {
                visit(&key, Ok(&row))?;
            }
            visit(key, value)
        })?;
        while let Some((key, row)) = due.next_if(|_| true)? {
            visit(&key, Ok(&row))?;
        }
        Ok(())
    }

    /// The revisions of the save points, oldest first.
    pub fn save_point_revisions(&self) -> Result<Vec<u64>> {
        let mut points = Vec::new();
        self.scan(Table::SavePoints, &Span::all(), |key, _| {
            points.push(parse_point_key(key)?);
            Ok(Step::Next)
        })?;
        Ok(points)
    }
}

/// The rows that are due to `kept`, in its order.
struct Unkept<'a> {
    tables: &'a Tables,
    file: Tables,
    /// The pending changes, each stretch with the latest save point before it.
    stretches: Vec<(Stack, Option<u64>)>,
    /// For each table that is still to come, the rows that change.
    changes: VecDeque<(Table, Merge<'a>)>,
    ready: VecDeque<(Key, Vec<u8>)>,
}

impl<'a> Unkept<'a> {
    fn new(tables: &'a Tables) -> Result<Self> {
        let (points, published) = (tables.save_point_revisions()?, &tables.published);
        let mut pending = Stack::clone(&published.taken);
        pending.append(&published.active);
        let with_point_before = |(stretch, end): (Stack, Option<u64>)| {
            let before = points.iter().rfind(|&&point| end.is_none_or(|end| point < end));
            (stretch, before.copied())
        };
        let changed = Table::ALL.into_iter().filter(|&table| has_kept_rows(table));
        let changed = changed.filter(|_| !points.is_empty());
        Ok(Self {
            tables,
            file: Tables::of(published.base.clone(), 0),
            stretches: pending.stretches().map(with_point_before).collect(),
            changes: changed.map(|table| (table, tables.pending(table, &[]))).collect(),
            ready: VecDeque::new(),
        })
    }

    fn next_if(&mut self, wanted: impl FnOnce(&[u8]) -> bool) -> Result<Option<(Key, Vec<u8>)>> {
        while self.ready.is_empty()
            && let Some((table, changes)) = self.changes.front_mut()
        {
            match (*table, changes.next_if(|_| true)) {
                (table, Some((key, _))) if is_kept(table, key) => self.follow_row(table, key)?,
                (_, Some(_)) => {}
                (_, None) => _ = self.changes.pop_front(),
            }
        }
        Ok(self.ready.pop_front_if(|(key, _)| wanted(key)))
    }

    /// Does for one row what saving will.
    fn follow_row(&mut self, table: Table, key: &[u8]) -> Result<()> {
        let [first, last] = [0, u64::MAX].map(|revision| kept_key(table, key, revision));
        let mut latest_kept = first.clone();
        self.tables.scan(Table::Kept, &Span::through(first, &last), |kept, _| {
            latest_kept = kept.into();
            Ok(Step::Next)
        })?;
        let stored = self.file.get(table, key, |row| Ok(row.to_vec()));
        let mut earlier = match &stored {
            Ok(row) => Earlier::of(row.as_deref()),
            Err(error) if error.kind() == ErrorKind::Damaged => Earlier::Damaged,
            Err(error) => return Err(error.clone()),
        };
        for (stretch, point) in &self.stretches {
            let Some(change) = stretch.get(table, key, hash_of(table as u8, key)) else { continue };
            let later = Earlier::of(change.value());
            let own = point.map(|point| kept_key(table, key, point));
            if let Some(own) = own.filter(|own| *own > latest_kept) {
                self.ready.push_back((own.clone(), earlier.to_row()));
                latest_kept = own;
            }
            earlier = later;
        }
        Ok(())
    }
}
