//! Reads through the pending layers and the file as if they were one.

use std::ops::Bound;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use redb::ReadableTable;

use super::base::{Base, TableSize};
use super::failure::{Ours, guarded, unguarded};
use super::held::HeldRows;
use super::pending::change::{Change, hash_of};
use super::pending::layer::Layer;
use super::pending::merge::Merge;
use super::pending::run::Run;
use super::pending::stack::Stack;
use crate::error::{Error, ErrorKind, Result};
use crate::format::{FlagPolicy, Format, Key, Span, Table, meta};

/// More damaged rows in a row than a page can hold: there is no sense in reading on.
const MAX_DAMAGED_RUN: usize = 512;

/// One revision of all tables.
pub(super) struct Published {
    pub revision: u64,
    /// The commits that the writer has not taken yet.
    pub active: Stack,
    /// Those that it has taken, and that are not in the file yet.
    pub taken: Arc<Stack>,
    pub base: Arc<Base>,
}

impl Published {
    pub fn pending_bytes(&self) -> usize {
        self.active.bytes() + self.taken.bytes()
    }

    #[inline]
    fn get(&self, table: Table, key: &[u8], hash: u64) -> Option<Change<'_>> {
        let stacks = [&self.active, &self.taken, &self.base.mask];
        stacks.into_iter().find_map(|stack| stack.get(table, key, hash))
    }

    #[inline]
    fn runs(&self, table: Table) -> impl Iterator<Item = &Run> {
        let stacks = [&self.active, &self.taken, &self.base.mask];
        stacks.into_iter().flat_map(move |stack| stack.runs(table))
    }
}

/// A revision, and above it the changes of a transaction that is under way.
#[derive(Clone)]
pub(crate) struct Tables {
    pub(super) published: Arc<Published>,
    pub(super) staged: Option<Box<Layer>>,
    /// Set for a save point, whose reads all go there.
    pub(super) past: Option<Arc<dyn PastRows>>,
}

pub(super) type Visit<'a> = &'a mut dyn FnMut(&[u8], Result<&[u8]>) -> Result<Step>;

/// The reads of [`Tables`], for a save point.
pub(super) trait PastRows: Send + Sync {
    fn get(&self, table: Table, key: &[u8]) -> Result<Option<Vec<u8>>>;
    /// Without a span it visits all rows whatever `visit` answers, and checks their number.
    fn scan(&self, table: Table, span: Option<&Span>, visit: Visit<'_>) -> Result<()>;
}

/// What a scan does after a row.
pub(crate) enum Step {
    Next,
    /// Go on from this key, which is a later one.
    SkipTo(Key),
    Stop,
}

impl Tables {
    pub(super) fn new(published: Arc<Published>) -> Self {
        Self { published, staged: None, past: None }
    }

    pub(super) fn of(base: Arc<Base>, revision: u64) -> Self {
        Self::above(base, Stack::default(), revision)
    }

    pub(super) fn above(base: Arc<Base>, taken: Stack, revision: u64) -> Self {
        Self::new(
            Published { revision, active: Stack::default(), taken: taken.into(), base }.into(),
        )
    }

    pub fn revision(&self) -> u64 {
        self.published.revision
    }

    #[inline]
    pub fn staged(&mut self) -> &mut Layer {
        self.staged.get_or_insert_default()
    }

    /// The revision alone.
    pub fn without_staged(&self) -> Self {
        Self::new(self.published.clone())
    }

    pub fn is_save_point(&self) -> bool {
        self.past.is_some()
    }

    /// Whether a table has changes that are not in the file.
    pub fn has_pending(&self, table: Table) -> bool {
        !self.pending(table, &[]).is_empty()
    }

    pub fn has_staged(&self) -> bool {
        self.staged.as_ref().is_some_and(|layer| !layer.is_empty())
    }

    /// Of the file alone, without what is pending.
    pub fn table_size(&self, table: Table) -> Result<TableSize> {
        self.published.base.size(table)
    }

    /// Of the file alone, as redb has noted it.
    pub fn stored_rows_of(&self, table: Table) -> Result<u64> {
        self.published.base.row_count(table)
    }

    /// About how many rows there are in all, for progress.
    pub fn stored_rows(&self) -> u64 {
        Table::ALL
            .into_iter()
            .filter_map(|table| self.published.base.row_count(table).ok())
            .fold(0, u64::saturating_add)
    }

    /// The changes to a table that are not in the file, from a key on.
    #[inline]
    pub(super) fn pending(&self, table: Table, from: &[u8]) -> Merge<'_> {
        let staged = self.staged.iter().flat_map(|staged| staged.runs(table));
        Merge::new(staged.chain(self.published.runs(table)), table, from)
    }

    #[inline]
    fn held(&self, table: Table, from: &[u8], span: Option<&Span>) -> Option<Option<HeldRows>> {
        self.published.base.held.get()?.0.find(table, from, span, self.revision())
    }

    /// Decodes one row. "No such row" is believed only if the rows on both sides of it are sound.
    pub fn get<T>(
        &self,
        table: Table,
        key: &[u8],
        decode: impl FnOnce(&[u8]) -> Result<T>,
    ) -> Result<Option<T>> {
        self.published.base.process.refuse_child()?;
        if let Some(past) = &self.past {
            return past.get(table, key)?.map(|row| decode(&row)).transpose();
        }
        let hash = hash_of(table as u8, key);
        let staged = self.staged.as_ref().and_then(|staged| staged.get(table, key, hash));
        if let Some(change) = staged.or_else(|| self.published.get(table, key, hash)) {
            return change.value().map(decode).transpose();
        }
        if let Some(held) = self.held(table, key, None) {
            let rows = held.as_deref().map_or(&[][..], Vec::as_slice);
            let place = rows.binary_search_by(|(other, _)| (**other).cmp(key)).ok();
            return place.map(|place| decode(&rows[place].1)).transpose();
        }
        let (base, bit) = (&self.published.base, 1 << table as u8);
        let may_have_rows = base.found_empty.load(Ordering::Relaxed) & bit == 0;
        let Some(rows) = base.table(table)?.filter(|_| may_have_rows) else { return Ok(None) };
        in_table(table, || {
            let mut cursor = rows.lower_bound(Bound::Included(key)).ours()?;
            let mut has_neighbour = false;
            if let Some((next, stored)) = cursor.peek_next().ours()? {
                has_neighbour = true;
                let value = table.unseal(next.value(), stored.value())?;
                match next.value().cmp(key) {
                    std::cmp::Ordering::Equal => return unguarded(|| decode(value)).map(Some),
                    std::cmp::Ordering::Less => return Err(out_of_order(table)),
                    std::cmp::Ordering::Greater => {}
                }
            }
            if let Some((previous, stored)) = cursor.peek_prev().ours()? {
                table.unseal(previous.value(), stored.value())?;
                if previous.value() >= key {
                    return Err(out_of_order(table));
                }
            } else if !has_neighbour {
                self.expect_empty(table)?;
                base.found_empty.fetch_or(bit, Ordering::Relaxed);
            }
            Ok(None)
        })
    }

    /// Where a table shows no row at all, there is no checksum to vouch for that, so its count must.
    fn expect_empty(&self, table: Table) -> Result<()> {
        match self.published.base.row_count(table)? {
            0 => Ok(()),
            count => Err(table.damage(format_args!("it should have {count} rows, and has none"))),
        }
    }

    /// Checks the format before anything else is decoded.
    pub fn admitted_format(&self, policy: &FlagPolicy, writing: bool) -> Result<Format> {
        let format = self.required(meta::FORMAT, Format::read)?;
        policy.admit(&format, writing).map(|()| format)
    }

    /// A row of `meta` that every store has.
    pub fn required<T>(&self, key: &[u8], decode: impl FnOnce(&[u8]) -> Result<T>) -> Result<T> {
        let missing =
            || Table::Meta.damage(format_args!("it has no row \"{}\"", key.escape_ascii()));
        self.get(Table::Meta, key, decode)?.ok_or_else(missing)
    }

    pub fn contains(&self, table: Table, key: &[u8]) -> Result<bool> {
        Ok(self.get(table, key, |_| Ok(()))?.is_some())
    }

    /// Visits the rows of a span in order, and fails at a damaged one.
    pub fn scan(
        &self,
        table: Table,
        span: &Span,
        mut visit: impl FnMut(&[u8], &[u8]) -> Result<Step>,
    ) -> Result<()> {
        self.scan_past_damage(table, span, |key, value| visit(key, value?))
    }

    /// Visits every row of a table, and checks their number against the count that redb keeps.
    pub fn scan_whole(
        &self,
        table: Table,
        mut visit: impl FnMut(&[u8], Result<&[u8]>) -> Result<()>,
    ) -> Result<()> {
        let mut step = |key: &[u8], value: Result<&[u8]>| visit(key, value).map(|()| Step::Next);
        if let Some(past) = &self.past {
            return past.scan(table, None, &mut step);
        }
        let mut seen = 0;
        self.run(table, &Span::all(), &[], &mut seen, &mut step)?;
        match self.published.base.row_count(table)? {
            count if count == seen => Ok(()),
            count => Err(table.damage(format_args!("it should have {count} rows, and has {seen}"))),
        }
    }

    /// Visits the rows of a span in order. A damaged row in or next to the span comes as an error,
    /// under a key that cannot be trusted.
    pub fn scan_past_damage(
        &self,
        table: Table,
        span: &Span,
        mut visit: impl FnMut(&[u8], Result<&[u8]>) -> Result<Step>,
    ) -> Result<()> {
        if let Some(past) = &self.past {
            return past.scan(table, Some(span), &mut visit);
        }
        let mut from = self.run(table, span, &span.start, &mut 0, &mut visit)?;
        while let Some(start) = from.filter(|start| !span.ends_before(start)) {
            from = self.run(table, span, &start, &mut 0, &mut visit)?;
        }
        Ok(())
    }

    /// Scans from one seek. Returns the key to skip to, if the visitor asked for that.
    fn run(
        &self,
        table: Table,
        span: &Span,
        from: &[u8],
        stored_rows: &mut u64,
        visit: &mut impl FnMut(&[u8], Result<&[u8]>) -> Result<Step>,
    ) -> Result<Option<Key>> {
        macro_rules! step {
            ($visited:expr) => {
                match $visited? {
                    Step::Next => {}
                    Step::SkipTo(key) => return Ok(Some(key)),
                    Step::Stop => return Ok(None),
                }
            };
        }
        self.published.base.process.refuse_child()?;
        let mut pending = self.pending(table, from);
        let held = self.held(table, from, Some(span));
        let (None, Some(rows)) = (&held, self.published.base.table(table)?) else {
            let held = held.iter().flatten().flat_map(|rows| &**rows);
            for (held, row) in held.filter(|(key, _)| **key >= *from && !span.ends_before(key)) {
                let mut row = Some(&**row);
                while let Some((key, change)) = pending.next_if(|key| *key <= **held) {
                    row = row.filter(|_| *key != **held);
                    if let Some(value) = change.value() {
                        step!(visit(key, Ok(value)));
                    }
                }
                if let Some(row) = row {
                    step!(visit(held, Ok(row)));
                }
            }
            while let Some((key, change)) = pending.next_if(|key| !span.ends_before(key)) {
                if let Some(value) = change.value() {
                    step!(visit(key, Ok(value)));
                }
            }
            return Ok(None);
        };
        let mut visit = |key: &[u8], value: Result<&[u8]>| unguarded(|| visit(key, value));
        in_table(table, || {
            let mut cursor = rows.lower_bound(Bound::Included(from)).ours()?;
            if let Some((key, stored)) = cursor.peek_prev().ours()? {
                match table.unseal(key.value(), stored.value()) {
                    Ok(_) if key.value() >= from => return Err(out_of_order(table)),
                    Ok(_) => {}
                    Err(damage) => step!(visit(key.value(), Err(damage))),
                }
            } else if cursor.peek_next().ours()?.is_none() {
                self.expect_empty(table)?;
            }
            let (mut last, mut damaged_run) = (None, 0);
            loop {
                let row = cursor.next().ours()?;
                *stored_rows += u64::from(row.is_some());
                let mut stored = None;
                if let Some((key, value)) = &row {
                    let key = key.value();
                    match table.unseal(key, value.value()) {
                        Ok(value) => (stored, damaged_run) = (Some((key, value)), 0),
                        Err(damage) if damaged_run == MAX_DAMAGED_RUN => return Err(damage),
                        Err(damage) => {
                            damaged_run += 1;
                            step!(visit(key, Err(damage)));
                            continue;
                        }
                    }
                    let last: Option<&[u8]> = last.as_ref().map(redb::AccessGuard::<&[u8]>::value);
                    if last.map_or(key < from, |last| key <= last) {
                        return Err(out_of_order(table));
                    }
                }
                let mut replaced = false;
                while let Some((key, change)) =
                    pending.next_if(|key| stored.is_none_or(|(limit, _)| key <= limit))
                {
                    if span.ends_before(key) {
                        return Ok(None);
                    }
                    replaced = stored.is_some_and(|(stored, _)| stored == key);
                    if let Some(value) = change.value() {
                        step!(visit(key, Ok(value)));
                    }
                }
                match stored {
                    Some((key, _)) if span.ends_before(key) => return Ok(None),
                    Some((key, value)) if !replaced => step!(visit(key, Ok(value))),
                    Some(_) => {}
                    None => return Ok(None),
                }
                last = row.map(|(key, _)| key);
            }
        })
    }
}

fn out_of_order(table: Table) -> Error {
    table.damage("its rows are out of order")
}

/// Catches redb's panics, and names the table in damage that does not name one yet.
#[inline]
pub(super) fn in_table<T>(table: Table, work: impl FnOnce() -> Result<T>) -> Result<T> {
    guarded(work).map_err(|error| match error.kind() {
        ErrorKind::Damaged if !error.names_table() => table.damage(error),
        _ => error,
    })
}
