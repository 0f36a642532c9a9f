//! A store that crashed with numbered commits in its log.

use std::ops::Range;

use chunkvault::{Options, Store};

use super::disk::{FILE, LOG, SimulatedDisk};

/// Commit `n` sets the voxel at `x = 16 * n` to `n`, counting from 1, and is revision `n`.
pub fn commit_numbered(store: &Store, number: u16) {
    let world = store.scope("").unwrap();
    let commit = store.write(|tx| tx.set_voxel(&world, [16 * i64::from(number), 0, 0], number));
    commit.unwrap().wait_durable().unwrap();
}

/// Which of the numbered commits a store has.
pub fn numbers_in(store: &Store) -> Vec<u16> {
    let (snapshot, world) = (store.snapshot().unwrap(), store.scope("").unwrap());
    let has = |&number: &u16| {
        let voxel = snapshot.voxel(&world, [16 * i64::from(number), 0, 0]).unwrap();
        voxel.inspect(|voxel| assert_eq!(voxel.voxel_type(), number)).is_some()
    };
    (1..100).filter(has).collect()
}

/// How many it has, unless there is a gap among them.
pub fn commits_in(store: &Store) -> Option<u16> {
    let numbers = numbers_in(store);
    numbers.iter().copied().eq(1..=numbers.len() as u16).then_some(numbers.len() as u16)
}

#[derive(Clone)]
pub struct Logged {
    pub files: [Vec<u8>; 2],
    /// Where each commit after the first ones lies in the log, with the padding behind it.
    pub frames: Vec<Range<usize>>,
}

impl Logged {
    /// So many commits are in the file, since a log begins only once saves follow each other.
    pub const FIRST: u16 = 2;

    pub fn new(commits: u16) -> Self {
        // On a machine that pauses for seconds, the store takes itself for idle and ends its log.
        std::iter::repeat_with(|| Self::attempt(commits))
            .take(20)
            .flatten()
            .next()
            .expect("there is no log")
    }

    fn attempt(commits: u16) -> Option<Self> {
        let disk = SimulatedDisk::new();
        let store = disk.open(&Options::new().memory_budget(1 << 20).clock(|| 0));
        (1..=Self::FIRST).for_each(|number| commit_numbered(&store, number));
        let mut files = Default::default();
        let recording = disk.record(|| {
            (Self::FIRST + 1..=commits + 1).for_each(|number| {
                files = disk.files();
                commit_numbered(&store, number);
            });
        });
        let starts: Vec<usize> = recording.writes_to(LOG).map(|(start, _)| start).collect();
        let frames = starts.windows(2).map(|pair| pair[0]..pair[1]).collect();
        (recording.writes_to(FILE).count() == 0).then_some(Self { files, frames })
    }

    pub fn end(&self) -> usize {
        self.frames.last().unwrap().end
    }
}
