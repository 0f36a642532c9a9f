//! Reads several runs as one.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;

use super::change::{Change, Row};
use super::run::{Cursor, Run, RunBuilder};
use crate::format::Table;

/// The newest change to each key of one table, in the order of the keys.
pub(crate) struct Merge<'a> {
    /// Newest first, each with the change that it is at.
    cursors: Vec<(Change<'a>, Cursor<'a>)>,
    /// The key that each is at, and its index.
    heads: BinaryHeap<Reverse<(&'a [u8], usize)>>,
}

impl<'a> Merge<'a> {
    #[inline]
    pub fn new(newest_first: impl Iterator<Item = &'a Run>, table: Table, from: &[u8]) -> Self {
        let mut merge = Self { cursors: Vec::new(), heads: BinaryHeap::new() };
        for mut cursor in newest_first.map(|run| run.from(table, from)) {
            if let Some(row) = cursor.next() {
                merge.heads.push(Reverse((row.key, merge.cursors.len())));
                merge.cursors.push((row.change, cursor));
            }
        }
        merge
    }

    pub fn is_empty(&self) -> bool {
        self.heads.is_empty()
    }

    /// The change to the lowest key, if that key is `wanted`.
    #[inline]
    pub fn next_if(
        &mut self,
        wanted: impl FnOnce(&[u8]) -> bool,
    ) -> Option<(&'a [u8], Change<'a>)> {
        let &Reverse((key, newest)) = self.heads.peek().filter(|Reverse((key, _))| wanted(key))?;
        let change = self.cursors[newest].0;
        let is_spent = |head: &PeekMut<'_, Reverse<(&[u8], usize)>>| {
            std::ptr::eq(head.0.0, key) || head.0.0 == key
        };
        while let Some(mut head) = self.heads.peek_mut().filter(is_spent) {
            let (current, rest) = &mut self.cursors[head.0.1];
            match rest.next() {
                Some(row) => (head.0.0, *current) = (row.key, row.change),
                None => _ = PeekMut::pop(head),
            }
        }
        Some((key, change))
    }
}

pub(super) fn merged<'a>(newest_first: impl Iterator<Item = &'a Run> + Clone) -> Run {
    let total = |size: fn(&Run) -> usize| newest_first.clone().map(size).sum::<usize>();
    let mut run = RunBuilder::new(total(Run::row_count), total(Run::row_bytes));
    for table in Table::ALL {
        let mut changes = Merge::new(newest_first.clone(), table, &[]);
        while let Some((key, change)) = changes.next_if(|_| true) {
            run.push(Row { table: table as u8, key, change });
        }
    }
    run.finish()
}
