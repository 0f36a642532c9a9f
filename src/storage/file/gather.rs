//! Joins redb's writes of neighbouring pages. It makes them one by one and in no order, which costs
//! the system several times as much, both to take them and to sync them.
//!
//! It is only for bulk loads. Linux caches what one write brings as one unit, and a later write of a
//! single page in it takes longer, and counts as all of it. A running game makes many of those.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;

use super::disk::Disk;

/// redb's header lies below this. No write may be put off past one to there, which makes a commit.
const FIRST_PAGE: u64 = 4096;
const MAX_JOINED_BYTES: usize = 128 << 10;

/// Holds writes back until anything else is asked of the disk. So the error of a write may come
/// from a later call, at the latest from the commit's sync.
pub(in crate::storage) struct Gathering {
    disk: Arc<dyn Disk>,
    room: AtomicUsize,
    held: Mutex<Held>,
}

#[derive(Default)]
struct Held {
    /// By offset. None overlap.
    writes: BTreeMap<u64, Box<[u8]>>,
    bytes: usize,
}

impl Held {
    fn overlaps(&self, offset: u64, length: usize) -> bool {
        let before_end = self.writes.range(..offset.saturating_add(length as u64)).next_back();
        before_end.is_some_and(|(&start, bytes)| start.saturating_add(bytes.len() as u64) > offset)
    }

    fn release(&mut self, disk: &dyn Disk) -> io::Result<()> {
        let mut writes = std::mem::take(self).writes.into_iter().peekable();
        let mut joined = Vec::new();
        while let Some((start, first)) = writes.next() {
            joined.clear();
            joined.extend_from_slice(&first);
            while let Some((_, next)) = writes.next_if(|(offset, _)| {
                offset - start == joined.len() as u64 && joined.len() < MAX_JOINED_BYTES
            }) {
                joined.extend_from_slice(&next);
            }
            disk.write(start, &joined)?;
        }
        Ok(())
    }
}

impl Gathering {
    pub fn over(disk: Arc<dyn Disk>) -> Arc<Self> {
        Arc::new(Self { disk, room: AtomicUsize::new(0), held: Mutex::default() })
    }

    /// How many bytes it may hold. With none, as at first, each write goes straight through.
    pub fn set_room(&self, bytes: usize) {
        self.room.store(bytes, Ordering::Relaxed);
    }

    fn released(&self) -> io::Result<&dyn Disk> {
        self.held.lock().release(&*self.disk).map(|()| &*self.disk)
    }
}

impl Disk for Gathering {
    fn size(&self) -> io::Result<u64> {
        self.released()?.size()
    }

    fn resize(&self, size: u64) -> io::Result<()> {
        self.released()?.resize(size)
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> io::Result<()> {
        let is_held = self.held.lock().overlaps(offset, out.len());
        if is_held { self.released()? } else { &*self.disk }.read(offset, out)
    }

    fn write(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        let room = self.room.load(Ordering::Relaxed);
        if offset < FIRST_PAGE || bytes.len() > MAX_JOINED_BYTES.min(room) {
            return self.released()?.write(offset, bytes);
        }
        let mut held = self.held.lock();
        if held.bytes + bytes.len() > room || held.overlaps(offset, bytes.len()) {
            held.release(&*self.disk)?;
        }
        held.bytes += bytes.len();
        held.writes.insert(offset, bytes.into());
        Ok(())
    }

    fn sync(&self) -> io::Result<()> {
        self.released()?.sync()
    }
}

#[cfg(test)]
mod tests {
    use super::super::disk::MemoryDisk;
    use super::*;

    #[test]
    fn reads_see_every_write_and_a_header_or_a_sync_comes_after_all_before_it() {
        const SIZE: usize = 1 << 18;
        let (mut rng, below) = (fastrand::Rng::with_seed(9), Arc::new(MemoryDisk::default()));
        let (disk, mut expected) = (Gathering::over(below.clone()), vec![0; SIZE]);
        disk.set_room(100_000);
        disk.resize(SIZE as u64).unwrap();
        let read = |disk: &dyn Disk, start: usize, length| {
            let mut bytes = vec![0; length];
            disk.read(start as u64, &mut bytes).map(|()| bytes).unwrap()
        };
        let mut was_ever_behind = false;
        for _ in 0..3000 {
            let (start, length) = (2048 * rng.usize(..120), 2048 * rng.usize(1..5));
            let is_settled = match rng.u8(..20) {
                0 => disk.sync().is_ok(),
                1..5 => {
                    assert!(read(&*disk, start, length) == expected[start..][..length]);
                    false
                }
                _ => {
                    expected[start..][..length].fill(rng.u8(..));
                    disk.write(start as u64, &expected[start..][..length]).unwrap();
                    start < FIRST_PAGE as usize
                }
            };
            let is_behind = read(&*below, 0, SIZE) != expected;
            assert!(!(is_settled && is_behind) && disk.held.lock().bytes <= 100_000);
            was_ever_behind |= is_behind;
        }
        assert!(was_ever_behind);
    }
}
