//! A disk that can be held up, can fail any call, and can lose power at any moment of its past.

use std::io;
use std::sync::{Arc, Condvar, Mutex, MutexGuard};

use chunkvault::internals::{Disk, open_disk};
use chunkvault::{Options, Store};

#[derive(Default)]
pub struct SimulatedDisk {
    state: Mutex<State>,
    released: Condvar,
}

#[derive(Default)]
pub struct State {
    bytes: Vec<u8>,
    /// Kept once [`SimulatedDisk::record`] is called.
    events: Option<Vec<Event>>,
    holds_syncs: bool,
    pub waiting_syncs: usize,
    pub is_full: bool,
    /// Reports a sync without making anything durable.
    pub lies: bool,
    /// The call that fails, counting from now. A failed write lands in part.
    pub fail_in: Option<u64>,
    reads: u64,
}

pub enum Event {
    Write(usize, Vec<u8>),
    Resize(usize),
    Sync,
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
}

pub struct Recording {
    start: Vec<u8>,
    events: Vec<Event>,
}

impl SimulatedDisk {
    pub fn with(bytes: Vec<u8>) -> Arc<Self> {
        Arc::new(Self { state: State { bytes, ..State::default() }.into(), ..Self::default() })
    }

    pub fn new() -> Arc<Self> {
        Self::with(Vec::new())
    }

    pub fn open(self: &Arc<Self>, options: &Options) -> Store {
        open_disk(options, self.clone()).unwrap()
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn reads(&self) -> u64 {
        self.state().reads
    }

    pub fn bytes(&self) -> Vec<u8> {
        self.state().bytes.clone()
    }

    /// Syncs wait until the guard is dropped, which a failed assertion does too.
    pub fn hold(self: &Arc<Self>) -> Held {
        self.state().holds_syncs = true;
        Held(self.clone())
    }

    pub fn note(&self, event: Event) {
        self.state().events.iter_mut().zip([event]).for_each(|(events, event)| events.push(event));
    }

    /// Records what `work` does to a disk on which all is durable so far.
    pub fn record(&self, work: impl FnOnce()) -> Recording {
        let start = self.bytes();
        self.state().events = Some(Vec::new());
        work();
        Recording { start, events: self.state().events.take().unwrap() }
    }

    fn change(&self, event: Event) -> io::Result<()> {
        let mut state = self.state();
        if state.is_full {
            return Err(io::ErrorKind::StorageFull.into());
        }
        let outcome = state.count_call();
        let event = match (event, &outcome) {
            (Event::Write(offset, bytes), Err(_)) => {
                Event::Write(offset, bytes[..bytes.len() / 2].into())
            }
            (_, Err(_)) => return outcome,
            (event, Ok(())) => event,
        };
        apply(&mut state.bytes, &event);
        if !(state.lies && matches!(event, Event::Sync))
            && let Some(events) = &mut state.events
        {
            events.push(event);
        }
        outcome
    }
}

pub struct Held(Arc<SimulatedDisk>);

impl Drop for Held {
    fn drop(&mut self) {
        self.0.state().holds_syncs = false;
        self.0.released.notify_all();
    }
}

impl State {
    fn count_call(&mut self) -> io::Result<()> {
        let fails = self.fail_in == Some(0);
        self.fail_in = self.fail_in.and_then(|calls| calls.checked_sub(1));
        if fails { Err(io::Error::other("the simulated disk failed")) } else { Ok(()) }
    }
}

fn apply(bytes: &mut Vec<u8>, event: &Event) {
    match event {
        Event::Write(offset, written) => {
            bytes.resize(bytes.len().max(offset + written.len()), 0);
            bytes[*offset..][..written.len()].copy_from_slice(written);
        }
        Event::Resize(size) => bytes.resize(*size, 0),
        Event::Sync | Event::Issued(_) | Event::Durable(_) => {}
    }
}

impl Disk for SimulatedDisk {
    fn size(&self) -> io::Result<u64> {
        let mut state = self.state();
        state.count_call().map(|()| state.bytes.len() as u64)
    }

    fn resize(&self, size: u64) -> io::Result<()> {
        self.change(Event::Resize(size as usize))
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> io::Result<()> {
        let mut state = self.state();
        state.reads += 1;
        state.count_call()?;
        let stored = state.bytes.get(offset as usize..offset as usize + out.len());
        stored.map(|stored| out.copy_from_slice(stored)).ok_or(io::ErrorKind::UnexpectedEof.into())
    }

    fn write(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.change(Event::Write(offset as usize, bytes.into()))
    }

    fn sync(&self) -> io::Result<()> {
        let mut state = self.state();
        state.waiting_syncs += 1;
        self.released.wait_while(state, |state| state.holds_syncs).unwrap().waiting_syncs -= 1;
        self.change(Event::Sync)
    }
}

impl Recording {
    pub fn len(&self) -> usize {
        self.events.len()
    }

    /// Cuts the power after every `stride`th event.
    pub fn crashes(&self, seed: u64, stride: usize) -> impl Iterator<Item = Crash> {
        let mut rng = fastrand::Rng::with_seed(seed);
        let (mut synced, mut unsynced, mut issued, mut durable) =
            (self.start.clone(), Vec::new(), 0, 0);
        let phase = rng.usize(..stride);
        self.events.iter().enumerate().filter_map(move |(index, event)| {
            match *event {
                Event::Sync => unsynced.drain(..).for_each(|event| apply(&mut synced, event)),
                Event::Issued(revision) => issued = revision,
                Event::Durable(revision) => durable = revision,
                Event::Write(..) | Event::Resize(_) => unsynced.push(event),
            }
            let disk =
                (index % stride == phase).then(|| after_power_cut(&synced, &unsynced, &mut rng))?;
            Some(Crash { disk: SimulatedDisk::with(disk), issued, durable })
        })
    }
}

/// Of the writes since the last sync, any may be lost, torn, or land out of order.
fn after_power_cut(synced: &[u8], unsynced: &[&Event], rng: &mut fastrand::Rng) -> Vec<u8> {
    let (mut bytes, mut landing) = (synced.to_vec(), unsynced.to_vec());
    let [lost, torn] = [(); 2].map(|()| rng.choice([0.0, 0.0, 0.05, 0.5]).unwrap());
    rng.shuffle(&mut landing);
    landing.retain(|_| rng.f32() >= lost);
    // A file system orders changes of length, and shows no data past the length that it has.
    let sizes = unsynced
        .iter()
        .filter_map(|event| if let Event::Resize(size) = event { Some(*size) } else { None });
    let size = rng.choice([synced.len()].into_iter().chain(sizes).collect::<Vec<_>>()).unwrap();
    for event in landing {
        match event {
            Event::Write(offset, written) if rng.f32() < torn && !written.is_empty() => {
                let (a, b) = (rng.usize(..written.len()), rng.usize(..=written.len()));
                apply(
                    &mut bytes,
                    &Event::Write(offset + a.min(b), written[a.min(b)..a.max(b)].into()),
                );
            }
            Event::Write(..) => apply(&mut bytes, event),
            _ => {}
        }
    }
    bytes.resize(size, 0);
    bytes
}
