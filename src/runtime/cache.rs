//! The resident chunks.
//!
//! An entry is always the latest state of its chunk, and knows from which revision on. One lock
//! covers the entries and the publishing of a revision, so no reader sees half a commit. It is
//! sharded by thread: readers on different cores write to no common cache line.

use std::hash::BuildHasher;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, PoisonError};

use crossbeam_utils::CachePadded;
use crossbeam_utils::sync::{ShardedLock, ShardedLockReadGuard, ShardedLockWriteGuard};
use foldhash::fast::RandomState;
use foldhash::{HashMap, HashSet};
use hashbrown::HashTable;
use hashbrown::hash_table::Entry as Slot;

use crate::commit::changes::Address;
use crate::model::Chunk;

/// Later than any real revision: what the cache holds is always right for it.
pub(crate) const LATEST: u64 = u64::MAX - 1;
const CHANGE_STRIPES: usize = 1 << 12;
/// Odd, so that the hand meets every bucket.
const HAND_STRIDE: usize = 10_007;
const COUNTER_STRIPES: usize = 32;
/// An entry in a table that may be half empty, and the allocator's share of its chunk.
const ENTRY_BYTES: usize = 160;
/// A pin, and its cell in a view.
const PIN_BYTES: usize = 256;

pub(crate) struct Cache {
    state: ShardedLock<State>,
    lookups: [CachePadded<Lookups>; COUNTER_STRIPES],
    generation: CachePadded<AtomicU64>,
}

#[derive(Default)]
struct Lookups {
    hits: AtomicU64,
    misses: AtomicU64,
}

struct State {
    entries: HashTable<Entry>,
    hasher: RandomState,
    /// The last revision that changed any chunk of a stripe, resident or not.
    changed: Vec<u64>,
    /// The hand of the clock that evicts.
    hand: usize,
    bytes: usize,
    budget: usize,
    /// How many views hold each address. Such an entry is never evicted.
    pins: HashMap<Address, u32>,
    /// Of those entries, and of the pins themselves.
    pinned_bytes: usize,
    /// What the rows that views hold take of the budget.
    row_bytes: AtomicUsize,
}

struct Entry {
    address: Address,
    /// `None` if the chunk is known to be absent.
    chunk: Option<Chunk>,
    valid_from: u64,
    bytes: u32,
    used: AtomicBool,
    is_pinned: bool,
}

/// How full the views' share of the budget is.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Pinned {
    Less,
    Full,
    /// Writes have added to it since it was full.
    TooMuch,
}

/// A chunk's new state in a commit.
pub(crate) struct Update {
    pub address: Address,
    /// The chunk or its absence. Without either, what the cache has of it goes.
    pub chunk: Option<Option<Chunk>>,
    /// Whether it becomes resident if it is not.
    pub keep: bool,
}

impl Cache {
    pub fn new(budget: usize) -> Self {
        let state = State {
            entries: HashTable::new(),
            hasher: RandomState::default(),
            changed: vec![0; CHANGE_STRIPES],
            hand: 0,
            bytes: 0,
            budget,
            pins: HashMap::default(),
            pinned_bytes: 0,
            row_bytes: 0.into(),
        };
        Self { state: state.into(), lookups: Default::default(), generation: Default::default() }
    }

    /// It moves with each commit, so a chunk that was looked up since it last did is the latest.
    #[inline]
    pub fn generation(&self) -> u64 {
        self.generation.load(Ordering::Acquire)
    }

    /// The chunk or its absence, if resident and right for `revision`.
    #[inline]
    pub fn get(&self, address: Address, revision: u64) -> Option<Option<Chunk>> {
        let found = self.read().find(address, revision);
        self.count(found.is_some().into(), found.is_none().into());
        found
    }

    /// As [`get`](Self::get), for a reader who would not make it resident, and so is not counted.
    pub fn peek(&self, address: Address, revision: u64) -> Option<Option<Chunk>> {
        self.read().find(address, revision)
    }

    /// As [`get`](Self::get) for each address, with no commit in between.
    #[inline]
    pub fn get_each(
        &self,
        addresses: impl Iterator<Item = Address>,
        revision: u64,
        mut take: impl FnMut(Option<Option<Chunk>>),
    ) {
        let (state, mut hits, mut misses) = (self.read(), 0, 0);
        for found in addresses.map(|address| state.find(address, revision)) {
            *(if found.is_some() { &mut hits } else { &mut misses }) += 1;
            take(found);
        }
        self.count(hits, misses);
    }

    /// Keeps what was read at `revision`, but for the chunks that may have changed since. Returns
    /// the addresses of those.
    pub fn fill(
        &self,
        chunks: impl IntoIterator<Item = (Address, Option<Chunk>)>,
        revision: u64,
    ) -> Vec<Address> {
        let (mut outdated, mut evicted) = (Vec::new(), Vec::new());
        let mut state = self.write();
        for (address, mut chunk) in chunks {
            match state.changed[state.stripe(address)] {
                changed if changed <= revision => {
                    state.keep_channels(address, &mut chunk);
                    state.insert(address, chunk, changed, &mut evicted)
                }
                _ if state.has_as_much(address, chunk.as_ref()) => {}
                _ => outdated.push(address),
            }
        }
        drop(state);
        outdated
    }

    /// Returns the chunks that left the cache, for the caller to free when it holds no lock.
    pub fn commit(
        &self,
        updates: impl Iterator<Item = Update>,
        revision: u64,
        publish: impl FnOnce(),
    ) -> Vec<Chunk> {
        let mut evicted = Vec::with_capacity(updates.size_hint().1.unwrap_or(0));
        let mut state = self.write();
        for Update { address, chunk, keep } in updates {
            let stripe = state.stripe(address);
            state.changed[stripe] = revision;
            match chunk {
                Some(chunk)
                    if keep
                        || state.entry(address).is_some()
                        || state.pins.contains_key(&address) =>
                {
                    state.insert(address, chunk, revision, &mut evicted);
                }
                Some(chunk) => evicted.extend(chunk),
                None => state.remove(address, &mut evicted),
            }
        }
        self.generation.fetch_add(1, Ordering::Release);
        publish();
        evicted
    }

    /// Forgets all but the entries that are `sound`, because any other chunk may have changed up to
    /// `revision`.
    pub fn reset<T>(
        &self,
        revision: u64,
        sound: &HashSet<Address>,
        publish: impl FnOnce() -> T,
    ) -> T {
        let mut state = self.write();
        let gone: Vec<_> =
            state.entries.extract_if(|entry| !sound.contains(&entry.address)).collect();
        state.changed.fill(revision);
        gone.iter().for_each(|entry| state.uncount(entry));
        self.generation.fetch_add(1, Ordering::Release);
        let outcome = publish();
        drop((state, gone));
        outcome
    }

    pub fn entries(&self) -> Vec<(Address, Option<Chunk>)> {
        self.read().entries.iter().map(|entry| (entry.address, entry.chunk.clone())).collect()
    }

    pub fn between_commits<T>(&self, work: impl FnOnce() -> T) -> T {
        let _state = self.read();
        work()
    }

    /// Keeps the entry at an address from eviction, also one that is yet to come.
    pub fn pin(&self, address: Address) {
        let mut state = self.write();
        let holders = state.pins.entry(address).or_default();
        *holders += 1;
        if *holders == 1 {
            state.set_pinned(address, true);
        }
        (state.bytes, state.pinned_bytes) =
            (state.bytes + PIN_BYTES, state.pinned_bytes + PIN_BYTES);
    }

    pub fn unpin(&self, address: Address) {
        let mut state = self.write();
        let Some(holders) = state.pins.get_mut(&address) else { return };
        *holders -= 1;
        if *holders == 0 {
            state.pins.remove(&address);
            state.set_pinned(address, false);
        }
        (state.bytes, state.pinned_bytes) =
            (state.bytes - PIN_BYTES, state.pinned_bytes - PIN_BYTES);
    }

    pub fn has_pins(&self) -> bool {
        !self.read().pins.is_empty()
    }

    pub fn room_for_pins(&self) -> usize {
        self.read().budget / 4 * 3
    }

    pub fn pinned_bytes(&self) -> usize {
        self.read().pinned_bytes
    }

    /// Also takes note of what the views' rows take now.
    pub fn pinned(&self, row_bytes: usize) -> Pinned {
        let state = self.read();
        state.row_bytes.store(row_bytes, Ordering::Relaxed);
        match state.pinned_bytes + row_bytes {
            bytes if bytes > state.budget / 8 * 7 => Pinned::TooMuch,
            bytes if bytes >= state.budget / 4 * 3 => Pinned::Full,
            _ => Pinned::Less,
        }
    }

    /// How many absent chunks one prefetch may note.
    pub fn room_for_absent(&self) -> usize {
        self.read().budget / ENTRY_BYTES / 2
    }

    /// Entries and bytes.
    pub fn size(&self) -> (usize, usize) {
        let state = self.read();
        (state.entries.len(), state.bytes + state.row_bytes.load(Ordering::Relaxed))
    }

    pub fn hits_and_misses(&self) -> (u64, u64) {
        self.lookups.iter().fold((0, 0), |(hits, misses), stripe| {
            (
                hits + stripe.hits.load(Ordering::Relaxed),
                misses + stripe.misses.load(Ordering::Relaxed),
            )
        })
    }

    #[inline]
    fn count(&self, hits: u64, misses: u64) {
        static THREADS: AtomicUsize = AtomicUsize::new(0);
        thread_local!(static STRIPE: usize = THREADS.fetch_add(1, Ordering::Relaxed) % COUNTER_STRIPES);
        let lookups = &self.lookups[STRIPE.with(|stripe| *stripe)];
        for (counter, amount) in [(&lookups.hits, hits), (&lookups.misses, misses)] {
            // An atomic addition would cost a fifth of a read. Threads that share a stripe may lose a count.
            if amount > 0 {
                counter.store(counter.load(Ordering::Relaxed) + amount, Ordering::Relaxed);
            }
        }
    }

    #[inline]
    fn read(&self) -> ShardedLockReadGuard<'_, State> {
        self.state.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn write(&self) -> ShardedLockWriteGuard<'_, State> {
        self.state.write().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    #[inline]
    fn entry(&self, address: Address) -> Option<&Entry> {
        self.entries.find(hash_of(&self.hasher, address), |entry| entry.address == address)
    }

    #[inline]
    fn find(&self, address: Address, revision: u64) -> Option<Option<Chunk>> {
        let entry = self.entry(address).filter(|entry| entry.valid_from <= revision)?;
        if !entry.used.load(Ordering::Relaxed) {
            entry.used.store(true, Ordering::Relaxed);
        }
        Some(entry.chunk.clone())
    }

    /// A chunk that is read again must not push out the channels that were loaded with it.
    fn keep_channels(&self, address: Address, chunk: &mut Option<Chunk>) {
        let resident = self.entry(address).and_then(|entry| entry.chunk.as_ref());
        let (Some(resident), Some(chunk)) = (resident, chunk) else { return };
        for (number, page) in resident.0.loaded_channels() {
            if chunk.0.unloaded(1 << number) != 0 {
                Arc::make_mut(&mut chunk.0).set_channel(*number, Some(page.clone()));
            }
        }
    }

    /// Whether the chunk is resident, with every channel that this handle has loaded.
    fn has_as_much(&self, address: Address, chunk: Option<&Chunk>) -> bool {
        let loaded = chunk.iter().flat_map(|chunk| chunk.0.loaded_channels());
        let wanted = loaded.fold(0, |set, (number, _)| set | 1 << number);
        let is_whole = |resident: &Chunk| resident.0.unloaded(wanted) == 0;
        self.entry(address).is_some_and(|entry| entry.chunk.as_ref().is_none_or(is_whole))
    }

    fn stripe(&self, address: Address) -> usize {
        hash_of(&self.hasher, address) as usize % CHANGE_STRIPES
    }

    fn insert(
        &mut self,
        address: Address,
        chunk: Option<Chunk>,
        valid_from: u64,
        evicted: &mut Vec<Chunk>,
    ) {
        let bytes = ENTRY_BYTES + chunk.as_ref().map_or(0, |chunk| chunk.0.memory_bytes());
        if bytes > self.budget.min(u32::MAX as usize) {
            evicted.extend(chunk);
            return self.remove(address, evicted);
        }
        let is_pinned = !self.pins.is_empty() && self.pins.contains_key(&address);
        self.bytes += bytes;
        self.pinned_bytes += if is_pinned { bytes } else { 0 };
        let new =
            Entry { address, chunk, valid_from, bytes: bytes as u32, used: true.into(), is_pinned };
        let (hash, rehash) =
            (hash_of(&self.hasher, address), |entry: &Entry| hash_of(&self.hasher, entry.address));
        match self.entries.entry(hash, |entry| entry.address == address, rehash) {
            Slot::Occupied(mut slot) => {
                let old = std::mem::replace(slot.get_mut(), new);
                self.forget(old, evicted);
            }
            Slot::Vacant(slot) => _ = slot.insert(new),
        }
        // Some room always stays for chunks outside the views, so the hand never looks for long.
        let room = self
            .budget
            .saturating_sub(*self.row_bytes.get_mut())
            .max(self.pinned_bytes + self.budget / 16);
        while self.bytes > room {
            // A long stride spreads the gaps. Emptying one stretch of the table would crowd the others.
            self.hand = (self.hand + HAND_STRIDE) % self.entries.num_buckets();
            if let Ok(mut slot) = self.entries.get_bucket_entry(self.hand)
                && !slot.get().is_pinned
                && !std::mem::take(slot.get_mut().used.get_mut())
            {
                let (unused, _) = slot.remove();
                self.forget(unused, evicted);
            }
        }
    }

    fn remove(&mut self, address: Address, evicted: &mut Vec<Chunk>) {
        if let Ok(slot) = self
            .entries
            .find_entry(hash_of(&self.hasher, address), |entry| entry.address == address)
        {
            let (old, _) = slot.remove();
            self.forget(old, evicted);
        }
    }

    fn forget(&mut self, entry: Entry, evicted: &mut Vec<Chunk>) {
        self.uncount(&entry);
        evicted.extend(entry.chunk);
    }

    fn uncount(&mut self, entry: &Entry) {
        self.bytes -= entry.bytes as usize;
        self.pinned_bytes -= if entry.is_pinned { entry.bytes as usize } else { 0 };
    }

    fn set_pinned(&mut self, address: Address, is_pinned: bool) {
        if let Some(entry) =
            self.entries.find_mut(hash_of(&self.hasher, address), |entry| entry.address == address)
        {
            entry.is_pinned = is_pinned;
            match is_pinned {
                true => self.pinned_bytes += entry.bytes as usize,
                false => self.pinned_bytes -= entry.bytes as usize,
            }
        }
    }
}

/// As one number it takes a single multiplication.
#[inline]
fn hash_of(hasher: &RandomState, (grid, at): Address) -> u64 {
    hasher.hash_one(
        at.into_iter()
            .fold(u128::from(grid), |bits, axis| bits << 32 | u128::from(axis.cast_unsigned())),
    )
}
