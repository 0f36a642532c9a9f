//! Handles that read a file and change no byte of it.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};

use redb::{Builder, Database, DatabaseError, ReadOnlyDatabase, ReadableDatabase};

use super::base::Base;
use super::failure::{Ours, guarded};
use super::file::backend::builder;
use super::file::disk::Meter;
use super::file::medium::Medium;
use super::file::overlay::Overlay;
use super::tables::Tables;
use crate::error::{Error, ErrorKind, Result};
use crate::job::Job;

const CHECK_CACHE_BYTES: usize = 1 << 20;
/// A writer that starts meanwhile spoils one attempt, and the next finds it live.
const ATTEMPTS: usize = 3;

pub(crate) struct FileReader {
    handle: Arc<parking_lot::Mutex<Handle>>,
    failed: Arc<AtomicBool>,
    /// Those of the files that this one has replaced, which snapshots may still read.
    earlier: Vec<Weak<parking_lot::Mutex<Handle>>>,
}

enum Handle {
    /// Of a closed file, or beside a live writer.
    Plain(ReadOnlyDatabase),
    Crashed(Recovered),
    Closed,
}

/// A writing handle whose writes go to memory.
struct Recovered {
    database: Option<Database>,
    overlay: Arc<Overlay>,
}

impl Recovered {
    fn open(medium: &Medium, builder: &Builder, job: Option<&Job>) -> Result<Option<Self>> {
        let overlay = Arc::new(Overlay::new(medium.backend(false)?.disk.clone())?);
        let mut backend = Medium::private(overlay.clone()).backend(true)?;
        backend.meter = job.map(|job| Meter::new(job, medium.size().unwrap_or_default()));
        match guarded(|| Ok(builder.create_with_backend(backend)))? {
            Err(DatabaseError::RepairAborted) => Ok(None),
            opened => Ok(Some(Self { database: Some(opened.ours()?), overlay })),
        }
    }
}

impl Drop for Recovered {
    fn drop(&mut self) {
        self.overlay.freeze();
        let _ = guarded(|| Ok(self.database.take().map(Database::close)));
    }
}

impl FileReader {
    pub fn open(medium: &Medium, cache_bytes: usize) -> Result<Self> {
        retrying(|| {
            let failed = Arc::<AtomicBool>::default();
            let mut backend = medium.backend(false)?;
            backend.read_failed = Some(failed.clone());
            let handle =
                match guarded(|| Ok(builder(cache_bytes).open_read_only_with_backend(backend)))? {
                    Err(DatabaseError::RepairAborted) => {
                        let recovered = Recovered::open(medium, &builder(cache_bytes), None)?;
                        // The writer may have been killed before it synced its last commit. A reader
                        // that is not able to sync has nothing better to show than that commit.
                        let _ = medium.backend(false)?.disk.sync();
                        recovered.map_or(Handle::Closed, Handle::Crashed)
                    }
                    opened => Handle::Plain(opened.ours()?),
                };
            Ok(Self { handle: Arc::new(handle.into()), failed, earlier: Vec::new() })
        })
    }

    /// Takes a new handle. Snapshots keep the old one, unless that is spent.
    pub(super) fn reopen(&mut self, medium: &Medium, cache_bytes: usize) -> Result<()> {
        if self.is_spent() {
            self.handle.lock().close();
        }
        let old = std::mem::replace(self, Self::open(medium, cache_bytes)?);
        self.earlier = old.earlier;
        self.earlier.retain(|handle| handle.strong_count() > 0);
        self.earlier.push(Arc::downgrade(&old.handle));
        Ok(())
    }

    /// The latest commit.
    pub fn tables(&self) -> Result<Tables> {
        Ok(Tables::of(self.base()?, 0))
    }

    pub(super) fn base(&self) -> Result<Arc<Base>> {
        let transaction = guarded(|| match &*self.handle.lock() {
            Handle::Plain(database) => database.begin_read().ours(),
            Handle::Crashed(Recovered { database: Some(database), .. }) => {
                database.begin_read().ours()
            }
            Handle::Crashed(_) | Handle::Closed => Err(Error::closed()),
        })?;
        Ok(Base::open(&transaction, self.handle.clone())?.into())
    }

    /// Whether only a new handle can read the latest commit.
    pub(super) fn is_spent(&self) -> bool {
        self.failed.load(Ordering::Relaxed)
            || matches!(&*self.handle.lock(), Handle::Crashed(recovered)
                if recovered.overlay.is_outdated().unwrap_or(true))
    }

    /// Lets go of the file, although snapshots may live on. Their reads fail from now on.
    pub fn close(&self) {
        self.handle.lock().close();
        self.earlier.iter().filter_map(Weak::upgrade).for_each(|handle| handle.lock().close());
    }
}

impl Handle {
    fn close(&mut self) {
        if let Self::Plain(database) = std::mem::replace(self, Self::Closed) {
            let _ = guarded(|| database.close().ours());
        }
    }
}

impl Medium {
    /// Checks the checksum of every page in use. Beside another process's writer it can check the
    /// tables alone, not redb's own records.
    pub fn check_every_page(&self, owned: bool, job: &Job) -> Result<()> {
        let mut builder = builder(CHECK_CACHE_BYTES);
        builder.set_check_integrity_on_open(true);
        retrying(|| {
            if owned || !self.has_writer()? {
                return Recovered::open(self, &builder, Some(job)).map(drop);
            }
            let mut backend = self.backend(false)?;
            backend.meter = Some(Meter::new(job, self.size()?));
            match guarded(|| Ok(builder.open_read_only_with_backend(backend)))? {
                Err(DatabaseError::RepairAborted) => {
                    Recovered::open(self, &builder, Some(job)).map(drop)
                }
                opened => opened.ours().map(drop),
            }
        })
    }

    /// Refuses a file that is shorter than its header says, which a reading handle lets pass.
    pub fn check_length(&self, owned: bool) -> Result<()> {
        let is_live = || Ok::<_, Error>(!owned && self.has_writer()?);
        if is_live()? {
            return Ok(());
        }
        // Asking for a repair and refusing it stops redb just after it has read the header.
        let mut builder = builder(CHECK_CACHE_BYTES);
        builder.set_check_integrity_on_open(true).set_repair_callback(|repair| repair.abort());
        match Recovered::open(self, &builder, None) {
            Err(error) if error.kind() == ErrorKind::Damaged && !is_live()? => Err(error),
            _ => Ok(()),
        }
    }
}

fn retrying<T>(mut attempt: impl FnMut() -> Result<T>) -> Result<T> {
    for _ in 1..ATTEMPTS {
        match attempt() {
            Err(error) if error.kind() == ErrorKind::InUse => {}
            outcome => return outcome,
        }
    }
    attempt()
}
