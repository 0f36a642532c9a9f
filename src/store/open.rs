//! Opening a store, and the rows that a new one starts with.

use std::path::Path;
use std::sync::Arc;

use super::Store;
use super::parts::Parts;
use crate::error::{ErrorKind, Result};
use crate::format::meta::{self, Ids, Revisions};
use crate::format::{self, Format, Table, Writer, key};
use crate::model::{Grid, JournalState, PUBLIC_GRID};
use crate::runtime::{Core, Options};
use crate::storage::{Disk, Handover, MemoryDisk, Mode, NewFile, Source};

impl Options {
    /// Opens the store in this file.
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("typo.vault");
    /// let refusal = Options::new().create(false).open(path).unwrap_err();
    /// assert_eq!(refusal.kind(), ErrorKind::NotFound);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// `NotFound`, `InUse` if another writer has it, `NotAStore` for an empty or foreign file,
    /// `TooNew`, `WrongVersion`, `Damaged`, or the disk's own. A refusal leaves the file as it was.
    pub fn open(&self, path: impl AsRef<Path>) -> Result<Store> {
        let path = path.as_ref();
        self.open_path(path).map_err(|error| error.within(path.display()))
    }

    fn open_path(&self, path: &Path) -> Result<Store> {
        self.flags.check()?;
        if self.mode == Mode::Write {
            Handover::settle_after_crash(path)?;
        }
        if self.mode == Mode::Write && self.create && !path.try_exists()? {
            match initialize(NewFile::beside(path)?, self) {
                // Another process was first.
                Err(error) if error.kind() == ErrorKind::Conflict => {}
                Err(error) => return Err(error),
                Ok(()) => log::info!("{}: made a new store", path.display()),
            }
        }
        self.open_source(&Source::Path(path.into()))
    }

    /// Makes a store that lives in memory alone, for tests. It behaves as one in a file does.
    ///
    /// ```
    /// # use chunkvault::*;
    /// let store = Options::new().clock(|| 1_000).open_in_memory()?; // the same times in every test run
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// `Io` if a thread cannot be started.
    pub fn open_in_memory(&self) -> Result<Store> {
        self.open_disk(Arc::new(MemoryDisk::default()))
    }

    pub(crate) fn open_disk(&self, disk: Arc<dyn Disk>) -> Result<Store> {
        self.flags.check()?;
        if disk.size()? == 0 {
            initialize(NewFile::on(disk.clone())?, self)?;
        }
        self.open_source(&Source::Disk(disk))
    }

    pub(crate) fn open_source(&self, source: &Source) -> Result<Store> {
        let core = Core::open(source, self)?;
        Ok(Store { parts: Parts::start(&core)?.into(), core })
    }
}

fn initialize(mut file: NewFile, options: &Options) -> Result<()> {
    let format = Format::default().with_game_version(options.flags.game_version().unwrap_or(0));
    let (public, out) = (Grid::public(), &mut Writer::default());
    format::grid::write_grid(out, &public);
    file.put(Table::Grids, &key::grid(PUBLIC_GRID), &out.finish())?;
    format::grid::write_identity(out, &public.identity);
    file.put(Table::GridIndex, &key::grid_by_key(""), &out.finish())?;
    meta::write_journal_state(out, &JournalState::default());
    for (key, row) in [
        (meta::FORMAT, format.to_row()),
        (meta::FORMAT_COPY, format.to_row()),
        (meta::IDS, Ids::fresh()?.to_row()),
        (meta::NEXT_GRID, meta::number(PUBLIC_GRID + 1)),
        (meta::JOURNAL, out.finish()),
    ] {
        file.put(Table::Meta, key, &row)?;
    }
    file.finish(Revisions::default(), false)?;
    file.publish()
}
