//! Notices when another program overwrites or cuts short the file that we write.

use std::io;
use std::sync::Arc;

use parking_lot::Mutex;

use super::disk::{Disk, HEADER_BYTES, has_header};
use crate::error::{Error, ErrorKind};

/// What the file looked like when we last wrote to it. It outlives redb's handles.
#[derive(Clone)]
pub(crate) struct Witness(Arc<Mutex<Seen>>);

struct Seen {
    header: [u8; HEADER_BYTES],
    size: u64,
    /// Once set, it stays: what is in the file now is somebody else's, and we keep off it.
    fault: Option<&'static str>,
}

impl Witness {
    pub fn of(disk: &dyn Disk) -> io::Result<Self> {
        let mut seen = Seen { header: [0; HEADER_BYTES], size: 0, fault: None };
        seen.look(disk)?;
        Ok(Self(Arc::new(seen.into())))
    }

    pub fn check(&self, disk: &dyn Disk) -> io::Result<()> {
        self.0.lock().check(disk)
    }

    /// A disk through which all our writes must go.
    pub fn watch(&self, disk: Arc<dyn Disk>) -> Arc<dyn Disk> {
        Arc::new(Watched { disk, witness: self.clone() })
    }
}

impl Seen {
    fn look(&mut self, disk: &dyn Disk) -> io::Result<()> {
        self.size = disk.size()?;
        disk.read(0, &mut self.header)
    }

    fn check(&mut self, disk: &dyn Disk) -> io::Result<()> {
        if self.fault.is_none() {
            // A locked header is our own commit's, which makes this check itself.
            if disk.size()? < self.size {
                self.fault = Some("cut short or overwritten");
            } else if has_header(disk, &self.header)? == Some(false) {
                self.fault = Some("overwritten");
            }
        }
        self.refuse_after_fault()
    }

    fn refuse_after_fault(&self) -> io::Result<()> {
        let Some(fault) = self.fault else { return Ok(()) };
        let message = format_args!(
            "the store's file was {fault} by another program while it was open, so nothing more \
             is written to it; close the store, and restore a backup"
        );
        Err(io::Error::other(Error::new(ErrorKind::Io, message)))
    }
}

struct Watched {
    disk: Arc<dyn Disk>,
    witness: Witness,
}

impl Disk for Watched {
    fn size(&self) -> io::Result<u64> {
        self.disk.size()
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> io::Result<()> {
        self.disk.read(offset, out)
    }

    fn resize(&self, size: u64) -> io::Result<()> {
        let mut seen = self.witness.0.lock();
        seen.check(&*self.disk)?;
        let outcome = self.disk.resize(size);
        seen.size = if outcome.is_ok() { size } else { size.min(seen.size) };
        outcome
    }

    fn write(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        let mut seen = self.witness.0.lock();
        if offset >= HEADER_BYTES as u64 {
            seen.refuse_after_fault()?;
            return self.disk.write(offset, bytes);
        }
        seen.check(&*self.disk)?;
        if let Err(error) = self.disk.write(offset, bytes) {
            // Any part of it may have landed.
            return seen.look(&*self.disk).and(Err(error));
        }
        for (kept, byte) in seen.header[offset as usize..].iter_mut().zip(bytes) {
            *kept = *byte;
        }
        Ok(())
    }

    fn sync(&self) -> io::Result<()> {
        self.disk.sync()?;
        self.witness.check(&*self.disk)
    }
}
