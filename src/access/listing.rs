//! The one iterator behind every read of many things, and its cursor.

use std::collections::VecDeque;
use std::fmt::{self, Debug};
use std::str::FromStr;

use super::snapshot::Snapshot;
use crate::error::{Error, ErrorKind, Result};
use crate::format::{Key, key};
use crate::storage::Step;

pub(crate) const BATCH_ITEMS: usize = 128;

/// Which order a cursor's position belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Scopes,
    StorageOrder,
    Nearest,
    Overrides,
    Parts,
    Records,
    History,
    Commits,
    Feed,
    Dirty,
    RecordKeys,
    Pyramid,
}

/// A position in a [`Listing`], from which a later one of the same kind can go on. It prints as
/// text and parses back, so it can be handed to a client or saved.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cursor {
    store: [u8; 16],
    kind: u8,
    position: Key,
}

/// The results of a read, fetched a batch at a time from one snapshot.
///
/// A damaged item is an `Err` among the others, and the listing goes on after it where it can. Use
/// `skip` and `take` as on any iterator, or [`cursor`](Self::cursor) and [`after`](Self::after) to
/// page at a cost that does not grow with the page's number.
#[must_use = "a listing reads nothing until it is iterated"]
pub struct Listing<T> {
    snapshot: Snapshot,
    kind: Kind,
    source: Source<T>,
    batch: Batch<T>,
    /// Just after the last item that was handed out.
    position: Key,
}

type Source<T> = Box<dyn FnMut(&Snapshot, &mut Batch<T>) -> Result<()> + Send>;

/// What a source fills. It pushes items in the order of their positions, from [`Self::from`] on,
/// and is called again only if it says where to [`resume`](Self::resume).
pub(crate) struct Batch<T> {
    from: Key,
    items: VecDeque<(Option<Key>, Result<T>)>,
    /// Where the listing stands once the items are handed out.
    end: Option<Key>,
    more: bool,
}

impl<T> Batch<T> {
    pub fn from(&self) -> &Key {
        &self.from
    }

    /// The first bytes of the position to start from; zeros where it is shorter.
    pub fn start_bytes<const N: usize>(&self) -> [u8; N] {
        std::array::from_fn(|index| self.from.get(index).copied().unwrap_or(0))
    }

    pub fn len(&self) -> usize {
        self.items.len()
    }

    /// Ignores an item from before the start, so a source may start early.
    #[inline]
    pub fn push(&mut self, mut position: Key, item: Result<T>) {
        if position >= self.from {
            position.push(0);
            self.items.push_back((Some(position), item));
        }
    }

    /// An error that has no position of its own.
    pub fn push_error(&mut self, error: Error) {
        self.items.push_back((None, Err(error)));
    }

    /// An item whose position is its row's key, which cannot be trusted if the item is an error.
    pub fn push_row(&mut self, key: &[u8], item: Result<T>) {
        match item {
            Ok(item) => self.push(key.into(), Ok(item)),
            Err(error) => self.push_error(error),
        }
    }

    /// Stops a scan after a sound row once the batch has `limit` items, to resume after that row.
    pub fn step(&mut self, limit: usize) -> Step {
        match self.items.back() {
            Some((Some(next), _)) if self.items.len() >= limit => {
                self.resume(next.clone());
                Step::Stop
            }
            _ => Step::Next,
        }
    }

    pub fn resume(&mut self, from: Key) {
        (self.end, self.more) = (Some(from), true);
    }

    /// For a source that keeps its own place.
    pub fn resume_after_items(&mut self) {
        self.more = true;
    }

    /// Leaves the finished listing's cursor here, not at its last item.
    pub fn finish_at(&mut self, end: Key) {
        self.end = Some(end);
    }

    pub fn will_resume(&self) -> bool {
        self.more
    }
}

impl Snapshot {
    pub(crate) fn listing<T>(
        &self,
        kind: Kind,
        source: impl FnMut(&Snapshot, &mut Batch<T>) -> Result<()> + Send + 'static,
    ) -> Listing<T> {
        let batch = Batch { from: Key::new(), items: VecDeque::new(), end: None, more: true };
        Listing {
            snapshot: self.clone(),
            kind,
            source: Box::new(source),
            batch,
            position: Key::new(),
        }
    }

    pub(crate) fn cursor_at(&self, kind: Kind, position: Key) -> Cursor {
        Cursor { store: self.core.ids.store, kind: kind as u8, position }
    }

    pub(crate) fn owns(&self, cursor: &Cursor) -> bool {
        cursor.store == self.core.ids.store
    }

    /// Whether this store has taken the place of the cursor's, or is that one.
    #[cfg(feature = "object-storage")]
    pub(crate) fn succeeds(&self, cursor: &Cursor) -> bool {
        let ids = self.core.ids;
        ids.has_place_of(crate::format::meta::Ids { store: cursor.store, ..ids })
    }

    pub(crate) fn position_of(&self, kind: Kind, cursor: &Cursor) -> Result<Key> {
        if cursor.kind != kind as u8 {
            return Err(Error::invalid("the cursor is from another kind of listing"));
        }
        if !self.owns(cursor) {
            return Err(start_again(
                "it is from another store, or from before a restore or salvage",
            ));
        }
        Ok(cursor.position.clone())
    }
}

pub(crate) fn start_again(reason: impl fmt::Display) -> Error {
    Error::new(
        ErrorKind::StartAgain,
        format_args!("the cursor cannot be continued, so start again: {reason}"),
    )
}

impl<T> Listing<T> {
    /// The position after the last item that was handed out.
    pub fn cursor(&self) -> Cursor {
        self.snapshot.cursor_at(self.kind, self.position.clone())
    }

    /// Starts where an earlier listing of the same read left off.
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let store = Store::in_memory()?;
    /// # let world = store.scope("")?;
    /// # store.write(|tx| (0..3).try_for_each(|x| tx.put_page(&world, [x, 0, 0], &[1; 4096])))?;
    /// let mut listing = store.snapshot()?.heads(&world, Area::ALL);
    /// let first_two = listing.by_ref().take(2).count();
    /// let for_client = listing.cursor().to_string();
    ///
    /// let rest = store.snapshot()?.heads(&world, Area::ALL).after(&for_client.parse()?)?;
    /// assert_eq!(first_two + rest.count(), 3);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// `StartAgain` for a cursor of another store. `InvalidInput` for one of another kind of
    /// listing, or if this one has been iterated already.
    pub fn after(mut self, cursor: &Cursor) -> Result<Self> {
        if !self.position.is_empty() || !self.batch.items.is_empty() {
            return Err(Error::invalid("the listing has started already"));
        }
        self.position = self.snapshot.position_of(self.kind, cursor)?;
        Ok(self)
    }
}

impl<T> Iterator for Listing<T> {
    type Item = Result<T>;

    fn next(&mut self) -> Option<Result<T>> {
        let batch = &mut self.batch;
        loop {
            if let Some((next, item)) = batch.items.pop_front() {
                if let Some(next) = next {
                    self.position = next;
                }
                return Some(item);
            }
            if let Some(end) = batch.end.take().filter(|end| *end > self.position) {
                self.position = end;
            }
            if !std::mem::take(&mut batch.more) {
                return None;
            }
            batch.from = key::join(&[&self.position]);
            if let Err(error) = (self.source)(&self.snapshot, batch) {
                (batch.end, batch.more) = (None, false);
                batch.push_error(error);
            }
        }
    }
}

impl<T> fmt::Debug for Listing<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Listing").field("kind", &self.kind).finish_non_exhaustive()
    }
}

impl fmt::Display for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&hex::encode(key::join(&[&self.store, &[self.kind], &self.position])))
    }
}

impl FromStr for Cursor {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let bytes = hex::decode(text).unwrap_or_default();
        match bytes.split_first_chunk() {
            Some((&store, [kind, position @ ..])) => {
                Ok(Self { store, kind: *kind, position: position.into() })
            }
            _ => Err(Error::invalid("this text is not a cursor")),
        }
    }
}
