use std::fmt;
use std::path::{Path, PathBuf};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender};

use super::adoption::open_world;
use super::guarding::guard_early_edits;
use super::listener::Listener;
use super::save::LiveMap;
use super::world_files::store_files;
use super::world_settings::WorldSettings;
use crate::background::contain;
use crate::error::{Error, Result};
use crate::interchange::luanti::stored_files::GENERATOR_FILE;
use crate::{Job, Options, Store};

const STORE_FILES_EVERY: Duration = Duration::from_secs(3600);
/// The engine generates out of spatial order, which leaves the file's pages little more than half full.
const COMPACTS_ABOVE: f64 = 1.4;
const LOOK_EVERY: Duration = Duration::from_millis(250);

/// A Luanti world whose map is the store `map.vault` in its folder. It is what `chunkvault luanti` runs, for a
/// program that starts the server itself. Needs the feature `luanti-server`.
///
/// ```no_run
/// use chunkvault::{Job, Options, luanti::LiveWorld};
///
/// let mut world = LiveWorld::open("worlds/myworld", None, &Options::new(), &Job::new())?;
/// world.serve()?;
/// std::process::Command::new("luantiserver").args(["--world", "worlds/myworld"]).status()?;
/// world.close()?;
/// # Ok::<(), chunkvault::Error>(())
/// ```
pub struct LiveWorld {
    serving: Option<Serving>,
    store: Store,
    folder: PathBuf,
    keeps_history: bool,
}

struct Serving {
    listener: Listener,
    /// Dropping the sender ends the thread that stores the world's files.
    stop: Sender<()>,
    keeper: JoinHandle<()>,
}

impl LiveWorld {
    /// On first use it imports the world's `map.sqlite`, reads each block back, and then points `world.mt` at the store. A
    /// folder that has only a `map.vault`, such as a backup, gets the world's other files from that. An empty or missing one becomes a world
    /// of `new_game`.
    ///
    /// # Errors
    /// `InUse` if a server has the world. `InvalidInput` if its map is in another backend. `NotFound` if it is no world, or has lost its
    /// `map.vault`. Those of [`Options::open`] and of an [import](crate::luanti::import()). It is then on the map that it had.
    pub fn open(
        folder: impl AsRef<Path>,
        new_game: Option<&str>,
        options: &Options,
        job: &Job,
    ) -> Result<Self> {
        let folder = std::path::absolute(folder)?;
        let mut options = options.clone();
        options.compacts_above = COMPACTS_ABOVE;
        let store = open_world(&folder, new_game, &options, job);
        let store = store
            .map_err(|error| error.within(format_args!("the Luanti world {}", folder.display())))?;
        LiveMap::new(&store, folder.clone())?.finish_large_save()?;
        store_files(&store, &folder, job)?;
        Ok(Self { serving: None, store, folder, keeps_history: true })
    }

    /// Read it at any time. While the server runs, it may overwrite what you write.
    pub fn store(&self) -> &Store {
        &self.store
    }

    /// Whether later saves are recorded, so that they can be looked into and rolled back. They are by default.
    pub fn keep_history(&mut self, keeps: bool) {
        self.keeps_history = keeps;
    }

    /// Starts to listen, and writes where into `world.mt`. Start the server afterwards. If there are edits in land that
    /// it has not generated, the world gets a mod that keeps its generator from cutting into them.
    ///
    /// # Errors
    /// `Conflict` if it is served already. `Io`.
    pub fn serve(&mut self) -> Result<()> {
        if self.serving.is_some() {
            return Err(Error::conflict("the world is served already"));
        }
        guard_early_edits(&self.store, &self.folder)?;
        let mut map = LiveMap::new(&self.store, self.folder.clone())?;
        map.keeps_history = self.keeps_history;
        let listener = Listener::start(map.into())?;
        self.point_settings_at(Some(&listener.address))?;
        let ((stop, stopped), store, folder) =
            (crossbeam_channel::bounded(0), self.store.clone(), self.folder.clone());
        let keeper = thread::Builder::new().name("chunkvault-luanti-files".into());
        let keeper = keeper.spawn(move || keep_files(&store, &folder, &stopped))?;
        self.serving = Some(Serving { listener, stop, keeper });
        Ok(())
    }

    fn point_settings_at(&self, address: Option<&str>) -> Result<()> {
        let settings = WorldSettings::read(&self.folder)?
            .ok_or_else(|| Error::not_found("world.mt has gone"))?;
        settings.on_the_vault(address).write(&self.folder)
    }

    fn stop_serving(&mut self) -> Result<()> {
        let Some(Serving { listener, stop, keeper }) = self.serving.take() else { return Ok(()) };
        drop((listener, stop));
        let _ = keeper.join();
        self.point_settings_at(None)
    }

    /// Once the server has ended: stops listening, stores the world's other files, and closes the store.
    ///
    /// # Errors
    /// Those of [`Store::close`].
    pub fn close(mut self) -> Result<()> {
        let stopped =
            self.stop_serving().and_then(|()| store_files(&self.store, &self.folder, &Job::new()));
        self.store.clone().close().and(stopped)
    }
}

/// A new world's seed is stored as soon as the server has written it.
fn keep_files(store: &Store, folder: &Path, stopped: &Receiver<()>) {
    let has_seed = || folder.join(GENERATOR_FILE).exists();
    let (mut had_seed, mut stored_at) = (has_seed(), Instant::now());
    while stopped.recv_timeout(if had_seed { STORE_FILES_EVERY } else { LOOK_EVERY })
        == Err(RecvTimeoutError::Timeout)
    {
        if stored_at.elapsed() >= STORE_FILES_EVERY || has_seed() {
            (had_seed, stored_at) = (has_seed(), Instant::now());
            if let Err(error) = contain(|| store_files(store, folder, &Job::new())) {
                log::error!("{}: storing the world's files failed: {error}", folder.display());
            }
        }
    }
}

impl Drop for LiveWorld {
    fn drop(&mut self) {
        let _ = self.stop_serving();
    }
}

impl fmt::Debug for LiveWorld {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LiveWorld").field("folder", &self.folder).finish_non_exhaustive()
    }
}
