//! A disk that keeps its writes in memory, so that redb can recover a file without changing it.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::RwLock;

use super::disk::{Disk, HEADER_BYTES, has_header};
use crate::error::{Error, ErrorKind};

const BLOCK_BYTES: u64 = 4096;

pub(crate) struct Overlay {
    below: Arc<dyn Disk>,
    /// The overlay takes no lock, so a writer may start at any time. That writer reuses none of the
    /// pages we read before it has committed, and a commit changes these bytes.
    header: Vec<u8>,
    changes: RwLock<Changes>,
    frozen: AtomicBool,
}

struct Changes {
    blocks: BTreeMap<u64, Vec<u8>>,
    size: u64,
    /// Past this, the disk below counts as zeros.
    inherited: u64,
}

impl Overlay {
    pub fn new(below: Arc<dyn Disk>) -> io::Result<Self> {
        let size = below.size()?;
        let mut header = vec![0; size.min(HEADER_BYTES as u64) as usize];
        below.read(0, &mut header)?;
        let changes = RwLock::new(Changes { blocks: BTreeMap::new(), size, inherited: size });
        Ok(Self { below, header, changes, frozen: AtomicBool::new(false) })
    }

    /// Fails all further writes, which spares redb the commit that it makes on closing.
    pub fn freeze(&self) {
        self.frozen.store(true, Ordering::Relaxed);
    }

    /// Whether a writer has changed the file since the overlay was made.
    pub fn is_outdated(&self) -> io::Result<bool> {
        Ok(has_header(&*self.below, &self.header)? != Some(true))
    }

    fn read_below(&self, inherited: u64, offset: u64, out: &mut [u8]) -> io::Result<()> {
        let length = inherited.saturating_sub(offset).min(out.len() as u64) as usize;
        let (present, absent) = out.split_at_mut(length);
        absent.fill(0);
        let read = if present.is_empty() { Ok(()) } else { self.below.read(offset, present) };
        if self.is_outdated()? {
            let message = "a writer started while the crashed file was being read; try again";
            return Err(io::Error::other(Error::new(ErrorKind::InUse, message)));
        }
        read
    }

    fn refuse_if_frozen(&self) -> io::Result<()> {
        match self.frozen.load(Ordering::Relaxed) {
            true => Err(io::ErrorKind::ReadOnlyFilesystem.into()),
            false => Ok(()),
        }
    }
}

/// For each block that a range touches: its number, and the overlap within it and within the range.
fn overlaps(
    offset: u64,
    length: usize,
) -> impl Iterator<Item = (u64, usize, std::ops::Range<usize>)> {
    let end = offset + length as u64;
    (offset / BLOCK_BYTES..end.div_ceil(BLOCK_BYTES)).map(move |block| {
        let (from, to) = ((block * BLOCK_BYTES).max(offset), ((block + 1) * BLOCK_BYTES).min(end));
        (block, (from % BLOCK_BYTES) as usize, (from - offset) as usize..(to - offset) as usize)
    })
}

impl Disk for Overlay {
    fn size(&self) -> io::Result<u64> {
        Ok(self.changes.read().size)
    }

    fn resize(&self, size: u64) -> io::Result<()> {
        self.refuse_if_frozen()?;
        let mut changes = self.changes.write();
        changes.blocks.split_off(&size.div_ceil(BLOCK_BYTES));
        (changes.size, changes.inherited) = (size, changes.inherited.min(size));
        Ok(())
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> io::Result<()> {
        let changes = self.changes.read();
        if offset.saturating_add(out.len() as u64) > changes.size {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        self.read_below(changes.inherited, offset, out)?;
        for (block, within, range) in overlaps(offset, out.len()) {
            if let Some(bytes) = changes.blocks.get(&block) {
                out[range.clone()].copy_from_slice(&bytes[within..][..range.len()]);
            }
        }
        Ok(())
    }

    fn write(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.refuse_if_frozen()?;
        let mut changes = self.changes.write();
        for (block, within, range) in overlaps(offset, bytes.len()) {
            let mut content = changes.blocks.remove(&block).unwrap_or_default();
            if content.is_empty() {
                content = vec![0; BLOCK_BYTES as usize];
                self.read_below(changes.inherited, block * BLOCK_BYTES, &mut content)?;
            }
            content[within..][..range.len()].copy_from_slice(&bytes[range]);
            changes.blocks.insert(block, content);
        }
        Ok(())
    }

    fn sync(&self) -> io::Result<()> {
        self.refuse_if_frozen()
    }
}
