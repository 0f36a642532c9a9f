//! A disk that can be held up, can fail any call, and can lose power at any moment of its past.
//! It has two files: a store's own, and its log.

use std::collections::HashMap;
use std::io;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, Weak};
use std::thread::{self, ThreadId};

use chunkvault::internals::{Disk, open_disk};
use chunkvault::{Options, Store};

pub const FILE: usize = 0;
pub const LOG: usize = 1;

pub struct SimulatedDisk {
    state: Mutex<State>,
    released: Condvar,
    own: Weak<Self>,
}

#[derive(Default)]
pub struct State {
    pub files: [Vec<u8>; 2],
    /// Kept once [`SimulatedDisk::record`] is called.
    events: Option<Vec<Event>>,
    holds_syncs: [bool; 2],
    pub waiting_syncs: usize,
    pub is_full: bool,
    /// The file for which it reports a sync without making anything durable.
    pub lies_about: Option<usize>,
    /// The call that fails, counting from now. A failed write lands in part.
    pub fail_in: Option<u64>,
    reads: HashMap<ThreadId, u64>,
    /// The files that are yet to get the store's name or have lost it, each also as of its last sync.
    unnamed: HashMap<usize, [Vec<u8>; 2]>,
    named: usize,
}

pub enum Change {
    Write(usize, Vec<u8>),
    Resize(usize),
    Sync,
}

pub enum Event {
    To(usize, Change),
    /// Another file has taken the store's name, of which this much was synced.
    Replaced(Vec<u8>),
    /// The host was given this revision.
    Issued(u64),
    /// The host was told that this revision is durable.
    Durable(u64),
}

/// What is on the disk after a power cut, and what the host had been told by then.
pub struct Crash {
    pub disk: Arc<SimulatedDisk>,
    pub issued: u64,
    pub durable: u64,
    /// Whether each file had writes that were not synced.
    pub was_writing: [bool; 2],
    /// Whether the log's latest frame lay over earlier ones.
    pub was_reusing_log: bool,
}

pub struct Recording {
    start: [Vec<u8>; 2],
    events: Vec<Event>,
}

impl SimulatedDisk {
    pub fn with(files: [Vec<u8>; 2]) -> Arc<Self> {
        Arc::new_cyclic(|own| Self {
            state: State { files, ..State::default() }.into(),
            released: Condvar::new(),
            own: own.clone(),
        })
    }

    pub fn new() -> Arc<Self> {
        Self::with(Default::default())
    }

    /// What killing the process would leave.
    pub fn copy(&self) -> Arc<Self> {
        Self::with(self.files())
    }

    pub fn open(self: &Arc<Self>, options: &Options) -> Store {
        let file = self.state().named;
        open_disk(options, Arc::new(Handle { disk: self.clone(), file })).unwrap()
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn reads(&self) -> u64 {
        self.state().reads.values().sum()
    }

    pub fn reads_on_this_thread(&self) -> u64 {
        self.state().reads.get(&thread::current().id()).copied().unwrap_or(0)
    }

    pub fn files(&self) -> [Vec<u8>; 2] {
        self.state().files.clone()
    }

    /// Syncs wait until the guard is dropped, which a failed assertion does too.
    pub fn hold(self: &Arc<Self>) -> Held {
        self.state().holds_syncs = [true; 2];
        Held(self.clone())
    }

    /// As [`hold`](Self::hold), for one file.
    pub fn hold_only(self: &Arc<Self>, file: usize) -> Held {
        self.state().holds_syncs[file] = true;
        Held(self.clone())
    }

    pub fn note(&self, event: Event) {
        self.state().events.iter_mut().zip([event]).for_each(|(events, event)| events.push(event));
    }

    /// Records what `work` does to a disk on which all is durable so far.
    pub fn record(&self, work: impl FnOnce()) -> Recording {
        let start = self.files();
        self.state().events = Some(Vec::new());
        work();
        Recording { start, events: self.state().events.take().unwrap() }
    }

    fn change(&self, file: usize, change: Change) -> io::Result<()> {
        let mut state = self.state();
        if let Change::Sync = change {
            state.waiting_syncs += 1;
            state = self.released.wait_while(state, |state| state.holds_syncs[file]).unwrap();
            state.waiting_syncs -= 1;
        }
        if state.is_full {
            return Err(io::ErrorKind::StorageFull.into());
        }
        let outcome = state.count_call();
        let change = match (change, &outcome) {
            (Change::Write(offset, bytes), Err(_)) => {
                Change::Write(offset, bytes[..bytes.len() / 2].into())
            }
            (_, Err(_)) => return outcome,
            (change, Ok(())) => change,
        };
        apply(&mut state.files[file], &change);
        if !(state.lies_about == Some(file) && matches!(change, Change::Sync))
            && let Some(events) = &mut state.events
        {
            events.push(Event::To(file, change));
        }
        outcome
    }
}

pub struct Held(Arc<SimulatedDisk>);

impl Drop for Held {
    fn drop(&mut self) {
        self.0.state().holds_syncs = [false; 2];
        self.0.released.notify_all();
    }
}

impl State {
    fn count_call(&mut self) -> io::Result<()> {
        let fails = self.fail_in == Some(0);
        self.fail_in = self.fail_in.and_then(|calls| calls.checked_sub(1));
        if fails { Err(io::Error::other("the simulated disk failed")) } else { Ok(()) }
    }

    fn size(&mut self, file: usize) -> io::Result<u64> {
        self.count_call().map(|()| self.files[file].len() as u64)
    }

    fn read(&mut self, file: usize, offset: u64, out: &mut [u8]) -> io::Result<()> {
        *self.reads.entry(thread::current().id()).or_default() += 1;
        self.count_call()?;
        let stored = self.files[file].get(offset as usize..offset as usize + out.len());
        stored.map(|stored| out.copy_from_slice(stored)).ok_or(io::ErrorKind::UnexpectedEof.into())
    }
}

fn apply(bytes: &mut Vec<u8>, change: &Change) {
    match change {
        Change::Write(offset, written) => {
            bytes.resize(bytes.len().max(offset + written.len()), 0);
            bytes[*offset..][..written.len()].copy_from_slice(written);
        }
        Change::Resize(size) => bytes.resize(*size, 0),
        Change::Sync => {}
    }
}

impl Disk for SimulatedDisk {
    fn size(&self) -> io::Result<u64> {
        self.state().size(FILE)
    }

    fn resize(&self, size: u64) -> io::Result<()> {
        self.change(FILE, Change::Resize(size as usize))
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> io::Result<()> {
        self.state().read(FILE, offset, out)
    }

    fn write(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.change(FILE, Change::Write(offset as usize, bytes.into()))
    }

    fn sync(&self) -> io::Result<()> {
        self.change(FILE, Change::Sync)
    }

    fn log(&self) -> Option<Arc<dyn Disk>> {
        Some(Arc::new(Log(self.own.upgrade()?)))
    }

    fn successor(&self) -> io::Result<Arc<dyn Disk>> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

/// Stays with its file when another takes the store's name.
struct Handle {
    disk: Arc<SimulatedDisk>,
    file: usize,
}

impl Handle {
    fn change(&self, change: Change) -> io::Result<()> {
        let mut state = self.disk.state();
        if state.named == self.file {
            drop(state);
            return self.disk.change(FILE, change);
        }
        if state.is_full {
            return Err(io::ErrorKind::StorageFull.into());
        }
        state.count_call()?;
        let [bytes, synced] = state.unnamed.get_mut(&self.file).unwrap();
        apply(bytes, &change);
        if let Change::Sync = change {
            synced.clone_from(bytes);
        }
        Ok(())
    }
}

impl Disk for Handle {
    fn size(&self) -> io::Result<u64> {
        let mut state = self.disk.state();
        let unnamed = state.unnamed.get(&self.file).map(|[bytes, _]| bytes.len() as u64);
        unnamed.map_or_else(|| state.size(FILE), Ok)
    }

    fn resize(&self, size: u64) -> io::Result<()> {
        self.change(Change::Resize(size as usize))
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> io::Result<()> {
        let mut state = self.disk.state();
        let Some([bytes, _]) = state.unnamed.get(&self.file) else {
            return state.read(FILE, offset, out);
        };
        let stored = bytes.get(offset as usize..offset as usize + out.len());
        stored.map(|stored| out.copy_from_slice(stored)).ok_or(io::ErrorKind::UnexpectedEof.into())
    }

    fn write(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.change(Change::Write(offset as usize, bytes.into()))
    }

    fn sync(&self) -> io::Result<()> {
        self.change(Change::Sync)
    }

    fn log(&self) -> Option<Arc<dyn Disk>> {
        self.disk.log()
    }

    fn successor(&self) -> io::Result<Arc<dyn Disk>> {
        let mut state = self.disk.state();
        let file = state.unnamed.len() + 1;
        state.unnamed.insert(file, Default::default());
        Ok(Arc::new(Self { disk: self.disk.clone(), file }))
    }

    fn take_name(&self) -> io::Result<()> {
        let mut state = self.disk.state();
        state.count_call()?;
        let [bytes, synced] = state.unnamed.remove(&self.file).unwrap();
        let old = std::mem::replace(&mut state.files[FILE], bytes);
        let old_file = std::mem::replace(&mut state.named, self.file);
        state.unnamed.insert(old_file, [old, Vec::new()]);
        state.events.iter_mut().for_each(|events| events.push(Event::Replaced(synced.clone())));
        Ok(())
    }
}

struct Log(Arc<SimulatedDisk>);

impl Disk for Log {
    fn size(&self) -> io::Result<u64> {
        self.0.state().size(LOG)
    }

    fn resize(&self, size: u64) -> io::Result<()> {
        self.0.change(LOG, Change::Resize(size as usize))
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> io::Result<()> {
        self.0.state().read(LOG, offset, out)
    }

    fn write(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.0.change(LOG, Change::Write(offset as usize, bytes.into()))
    }

    fn sync(&self) -> io::Result<()> {
        self.0.change(LOG, Change::Sync)
    }
}

impl Recording {
    pub fn len(&self) -> usize {
        self.events.len()
    }

    pub fn replacements(&self) -> usize {
        self.events.iter().filter(|event| matches!(event, Event::Replaced(_))).count()
    }

    /// Where each write to a file began, and its length.
    pub fn writes_to(&self, file: usize) -> impl Iterator<Item = (usize, usize)> {
        self.events.iter().filter_map(move |event| match event {
            Event::To(to, Change::Write(offset, bytes)) if *to == file => {
                Some((*offset, bytes.len()))
            }
            _ => None,
        })
    }

    /// Cuts the power after every `stride`th event. A sync of one file does nothing for the other.
    pub fn crashes(&self, seed: u64, stride: usize) -> impl Iterator<Item = Crash> {
        let mut rng = fastrand::Rng::with_seed(seed);
        let (mut synced, mut unsynced) = (self.start.clone(), [Vec::new(), Vec::new()]);
        let (mut issued, mut durable, mut furthest_frame, mut was_reusing_log) = (0, 0, 0, false);
        let phase = rng.usize(..stride);
        self.events.iter().enumerate().filter_map(move |(index, event)| {
            match *event {
                Event::To(file, Change::Sync) => {
                    unsynced[file].drain(..).for_each(|change| apply(&mut synced[file], change))
                }
                Event::To(file, ref change) => unsynced[file].push(change),
                Event::Replaced(ref bytes) => {
                    (synced[FILE], unsynced[FILE]) = (bytes.clone(), Vec::new())
                }
                Event::Issued(revision) => issued = revision,
                Event::Durable(revision) => durable = revision,
            }
            match *event {
                Event::To(LOG, Change::Write(offset, _)) => {
                    (was_reusing_log, furthest_frame) =
                        (offset < furthest_frame, furthest_frame.max(offset))
                }
                Event::To(LOG, Change::Resize(_)) => (was_reusing_log, furthest_frame) = (false, 0),
                _ => {}
            }
            (index % stride == phase).then(|| {
                let files = [FILE, LOG]
                    .map(|file| after_power_cut(&synced[file], &unsynced[file], &mut rng));
                let was_writing = [FILE, LOG].map(|file| !unsynced[file].is_empty());
                Crash {
                    disk: SimulatedDisk::with(files),
                    issued,
                    durable,
                    was_writing,
                    was_reusing_log,
                }
            })
        })
    }
}

/// Of the writes since the last sync, any may be lost, torn, or land out of order.
fn after_power_cut(synced: &[u8], unsynced: &[&Change], rng: &mut fastrand::Rng) -> Vec<u8> {
    // Each page of a long write has a fate of its own.
    let mut pages = Vec::new();
    for change in unsynced {
        if let Change::Write(offset, written) = change {
            let pieces = (*offset..).step_by(4096).zip(written.chunks(4096));
            pages.extend(pieces.map(|(offset, page)| Change::Write(offset, page.into())));
        }
    }
    let (mut bytes, mut landing) = (synced.to_vec(), Vec::from_iter(&pages));
    let [lost, torn] = [(); 2].map(|()| rng.choice([0.0, 0.0, 0.05, 0.5]).unwrap());
    rng.shuffle(&mut landing);
    landing.retain(|_| rng.f32() >= lost);
    // A file system orders changes of length, and shows no data past the length that it has.
    let mut sizes = vec![synced.len()];
    for change in unsynced {
        match (change, sizes[sizes.len() - 1]) {
            (Change::Resize(size), _) => sizes.push(*size),
            (Change::Write(offset, bytes), size) if offset + bytes.len() > size => {
                sizes.push(offset + bytes.len())
            }
            _ => {}
        }
    }
    for change in landing {
        match change {
            Change::Write(offset, written) if rng.f32() < torn && !written.is_empty() => {
                let (a, b) = (rng.usize(..written.len()), rng.usize(..=written.len()));
                apply(
                    &mut bytes,
                    &Change::Write(offset + a.min(b), written[a.min(b)..a.max(b)].into()),
                );
            }
            Change::Write(..) => apply(&mut bytes, change),
            _ => {}
        }
    }
    bytes.resize(rng.choice(sizes).unwrap(), 0);
    bytes
}
