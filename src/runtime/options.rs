use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use crate::bucket::Bucket;
use crate::error::Error;
use crate::format::{Flag, FlagPolicy, host_flag};
use crate::job::Job;
use crate::keys::Geometry;
use crate::storage::{Mode, Settings, StatusObserver};

const DEFAULT_MEMORY_BYTES: usize = 256 << 20;
const MIN_MEMORY_BYTES: usize = 64 << 10;
const MAX_DEFAULT_WORKERS: usize = 4;

/// Makes one type of eight, for a pyramid.
pub(crate) type Rule = Arc<dyn Fn([u16; 8]) -> u16 + Send + Sync>;

/// How to open a store. [`Store::open`](crate::Store::open) uses the defaults.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("world.vault");
/// let store = chunkvault::Options::new().memory_budget(1 << 30).open(path)?;
/// # Ok::<(), chunkvault::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Options {
    pub(crate) mode: Mode,
    pub(crate) create: bool,
    pub(crate) flags: FlagPolicy,
    pub(crate) exclusive: bool,
    log: bool,
    pub(crate) abandons_log: bool,
    full_check: Option<bool>,
    pub(crate) job: Job,
    memory_bytes: usize,
    interval: Duration,
    on_status: Option<StatusObserver>,
    pub(crate) bucket: Option<Bucket>,
    pub(crate) on_replication_status: Option<StatusObserver>,
    pub(crate) workers: Option<usize>,
    pub(crate) fold_above: Option<usize>,
    pub(crate) compacts_itself: bool,
    /// It does so once the file is this many times as large as its rows.
    pub(crate) compacts_above: f64,
    pub(crate) clock: Arc<dyn Fn() -> i64 + Send + Sync>,
    pub(crate) random: Option<Arc<dyn Fn() -> u64 + Send + Sync>>,
    pub(crate) pyramid_rules: BTreeMap<String, Rule>,
    pub(crate) geometries: BTreeMap<String, Arc<dyn Geometry>>,
}

impl Options {
    /// The defaults: open for writing, and create the file if there is none.
    pub fn new() -> Self {
        Self {
            mode: Mode::Write,
            create: true,
            flags: FlagPolicy::default(),
            exclusive: false,
            log: true,
            abandons_log: false,
            full_check: None,
            job: Job::new(),
            memory_bytes: DEFAULT_MEMORY_BYTES,
            interval: Duration::from_millis(100),
            on_status: None,
            bucket: None,
            on_replication_status: None,
            workers: None,
            fold_above: None,
            compacts_itself: true,
            compacts_above: 2.0,
            clock: Arc::new(system_clock),
            random: None,
            pyramid_rules: BTreeMap::new(),
            geometries: BTreeMap::new(),
        }
    }

    /// Reads only, changes no byte of the file, and follows the durable commits of a live writer.
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("world.vault");
    /// let server = Store::open(&path)?;
    /// let web_map = Options::new().read_only().open(&path)?; // usually in another process
    /// let commit = server.write(|tx| tx.scope("nether"))?;
    /// commit.wait_durable()?;
    /// web_map.refresh()?;
    /// assert!(web_map.snapshot()?.find_scope("nether")?.is_some());
    /// # Ok::<(), Error>(())
    /// ```
    pub fn read_only(mut self) -> Self {
        self.mode = Mode::Follow;
        self
    }

    /// Reads the file as it is now, also beside a live writer, and keeps its own commits in memory
    /// alone: a play-test. Those commits may fill half of the memory budget.
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("world.vault");
    /// # Store::open(&path)?.close()?;
    /// let play_test = Options::new().scratch().open(&path)?;
    /// play_test.scope("sandbox")?;
    /// play_test.close()?;
    /// assert!(Store::open(&path)?.snapshot()?.find_scope("sandbox")?.is_none());
    /// # Ok::<(), Error>(())
    /// ```
    pub fn scratch(mut self) -> Self {
        self.mode = Mode::Scratch;
        self
    }

    /// Whether opening for writing creates a missing file. It does by default.
    pub fn create(mut self, create: bool) -> Self {
        self.create = create;
        self
    }

    /// Keeps readers in other processes out too, so that none can hold up saving.
    pub fn exclusive(mut self, exclusive: bool) -> Self {
        self.exclusive = exclusive;
        self
    }

    /// Whether a busy store keeps a write-ahead log beside its file, named as that with `-log` added.
    /// It does by default: commits are durable far sooner, and wear the disk less. Without one the
    /// store is always one file. So it is if [`allow_flags`](Self::allow_flags) does not name `log`.
    pub fn write_ahead_log(mut self, log: bool) -> Self {
        self.log = log;
        self
    }

    /// Opens a store although the log that it had at a crash is missing or damaged. The commits up to
    /// the fault are kept, and **those after it are lost**, for good if it is opened for writing, which
    /// sets the log aside. A [salvage](crate::maintenance::salvage) may keep more, and changes nothing.
    pub fn abandon_log(mut self) -> Self {
        self.abandons_log = true;
        self
    }

    /// Whether opening reads and checks every page first, which takes as long as the file is large.
    /// Writing to a damaged page would seal the damage in. So by default a writer checks each page
    /// before it builds on it, and a file of up to 8 MiB whole. `false` turns that off too.
    pub fn full_check(mut self, full_check: bool) -> Self {
        self.full_check = Some(full_check);
        self
    }

    /// Watches and cancels the full check, and a standby's first catching up.
    pub fn job(mut self, job: &Job) -> Self {
        self.job = job.clone();
        self
    }

    /// The memory for all caches and unsaved commits together: 256 MiB by default, 64 KiB at least.
    pub fn memory_budget(mut self, bytes: usize) -> Self {
        self.memory_bytes = bytes.max(MIN_MEMORY_BYTES);
        self
    }

    /// How long a commit that nobody waits for may stay unsaved, and how often a read-only store
    /// looks for new commits. 100 ms by default.
    pub fn save_interval(mut self, interval: Duration) -> Self {
        self.interval = interval;
        self
    }

    /// The threads that prefetch, and that help to decode areas. By default one fewer than the
    /// processor has, up to 4. With 0, reads use the caller's thread alone; a prefetch still has one.
    pub fn worker_threads(mut self, count: usize) -> Self {
        self.workers = Some(count);
        self
    }

    /// [Folds](crate::Transaction::fold) a chunk in the commit that takes it past this many
    /// overrides, or past a multiple of that. Off by default.
    pub fn fold_above(mut self, overrides: usize) -> Self {
        self.fold_above = Some(overrides.max(1));
        self
    }

    /// Whether the store [compacts](crate::Store::compact) itself in the background once most of its
    /// file is waste. It does by default.
    pub fn auto_compact(mut self, compacts: bool) -> Self {
        self.compacts_itself = compacts;
        self
    }

    /// Is called with the error when saving starts to fail, and with `None` when it works again.
    /// It runs on the store's callback thread.
    ///
    /// ```
    /// # use chunkvault::*;
    /// let options = Options::new().on_save_status(|failure| match failure {
    ///     Some(error) => eprintln!("{error}; the world is safe in memory meanwhile"),
    ///     None => eprintln!("saving works again"),
    /// });
    /// ```
    pub fn on_save_status(
        mut self,
        observer: impl Fn(Option<&Error>) + Send + Sync + 'static,
    ) -> Self {
        self.on_status = Some(Arc::new(observer));
        self
    }

    /// Keeps a copy of the whole store in a bucket, about a second behind. [`replication`](crate::replication)
    /// gets it back from there. Only a store that is opened for writing sends anything.
    ///
    /// Opening waits up to two seconds for the bucket, and goes on without it if it is down. It fails with `Fenced`
    /// if another copy of the world has taken over or got further, and with `Conflict` if the bucket has another world.
    ///
    /// ```
    /// # use chunkvault::{*, replication::Bucket};
    /// # let folder = tempfile::tempdir()?;
    /// # let (path, elsewhere) = (folder.path().join("world.vault"), folder.path().join("bucket"));
    /// let store = Options::new().replicate(&Bucket::folder(elsewhere)).open(path)?;
    /// store.write(|tx| tx.save_record(&Record::new("deed:9", "Deed")))?.wait_replicated()?;
    /// # store.close()?;
    /// # Ok::<(), chunkvault::Error>(())
    /// ```
    pub fn replicate(mut self, bucket: &Bucket) -> Self {
        self.bucket = Some(bucket.clone());
        self
    }

    /// As [`on_save_status`](Self::on_save_status), for replication. An error of the kind `Fenced` is final: another
    /// server has taken over, and this store takes no more writes.
    pub fn on_replication_status(
        mut self,
        observer: impl Fn(Option<&Error>) + Send + Sync + 'static,
    ) -> Self {
        self.on_replication_status = Some(Arc::new(observer));
        self
    }

    /// Replaces the clock, which gives UTC milliseconds.
    pub fn clock(mut self, clock: impl Fn() -> i64 + Send + Sync + 'static) -> Self {
        self.clock = Arc::new(clock);
        self
    }

    /// Replaces the source of minted element ids.
    pub fn random(mut self, random: impl Fn() -> u64 + Send + Sync + 'static) -> Self {
        self.random = Some(Arc::new(random));
        self
    }

    /// Supplies the geometry of the grids whose shape is [`Shape::Custom`](crate::Shape::Custom)
    /// with this tag. Without it such a grid can be read and changed, but gains no new places.
    pub fn geometry(mut self, tag: &str, geometry: impl Geometry + 'static) -> Self {
        self.geometries.insert(tag.into(), Arc::new(geometry));
        self
    }

    /// Supplies the rule of the [pyramids](crate::Store::build_pyramid) that name this tag. It makes one
    /// type of eight, which come as in a page: x fastest, then y, then z. Eight zeros always give 0.
    /// Without the rule such a pyramid can be read, and falls behind until the game is back.
    ///
    /// ```
    /// # use chunkvault::*;
    /// let rarest_ore = |eight: [u16; 8]| eight.into_iter().max().unwrap_or(0);
    /// let store = Options::new().pyramid_rule("ores", rarest_ore).open_in_memory()?;
    /// store.build_pyramid(&store.scope("")?, 3, Some("ores"), &Job::new())?;
    /// # Ok::<(), Error>(())
    /// ```
    pub fn pyramid_rule(
        mut self,
        tag: &str,
        rule: impl Fn([u16; 8]) -> u16 + Send + Sync + 'static,
    ) -> Self {
        self.pyramid_rules.insert(tag.into(), Arc::new(rule));
        self
    }

    /// The only ones of chunkvault's format flags that this program may set, so that a deploy can
    /// be rolled back: `docs/compatibility.md` lists them. By default, all.
    ///
    /// ```
    /// # use chunkvault::*;
    /// let store = Options::new().allow_flags(["log"]).open_in_memory()?;
    /// let wide = store.write(|tx| {
    ///     let world = tx.scope("")?;
    ///     tx.put_page(&world, [0, 0, 0], Page::from_types(&[700; 4096]))
    /// });
    /// assert_eq!(wide.unwrap_err().kind(), ErrorKind::FlagNotAllowed);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn allow_flags<'a>(mut self, flags: impl IntoIterator<Item = &'a str>) -> Self {
        self.flags.allowed = Some(flags.into_iter().map(String::from).collect());
        self
    }

    /// Declares that this program knows one of the [host's own flags](crate::Transaction::set_host_flag).
    ///
    /// ```
    /// # use chunkvault::*;
    /// let store = Options::new().host_flag("chests-v2").open_in_memory()?;
    /// store.write(|tx| tx.set_host_flag("chests-v2", FlagGuards::Reading))?;
    /// # Ok::<(), Error>(())
    /// ```
    pub fn host_flag(mut self, name: &str) -> Self {
        self.flags.host_flags.insert(host_flag(name));
        self
    }

    /// The version of the game's numbering of types: 0 by default. A new store takes it, and one of another
    /// version is refused with `WrongVersion`, until it has been [renumbered](crate::maintenance::renumber).
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("world.vault");
    /// Options::new().game_version(2).open(&path)?.close()?;
    /// let refusal = Options::new().game_version(3).open(&path).unwrap_err();
    /// assert_eq!((refusal.kind(), refusal.current()), (ErrorKind::WrongVersion, Some(2)));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn game_version(mut self, version: u32) -> Self {
        self.flags.stated_game_version = Some(version);
        self
    }

    /// Accepts and keeps every host flag, and any version of the game unless one is stated. For tools that
    /// never look inside the game's bytes.
    pub fn pass_host_flags(mut self) -> Self {
        self.flags.pass_host_flags = true;
        self
    }

    pub(crate) fn worker_count(&self) -> usize {
        let spare = || std::thread::available_parallelism().map_or(0, |cores| cores.get() - 1);
        self.workers.unwrap_or_else(|| spare().min(MAX_DEFAULT_WORKERS))
    }

    pub(crate) fn chunk_cache_bytes(&self) -> usize {
        self.memory_bytes / 8 * if self.mode == Mode::Scratch { 3 } else { 5 }
    }

    /// What a transaction's chunks may grow by before it lets go of those that it can read again.
    pub(crate) fn draft_bytes(&self) -> usize {
        self.memory_bytes.min(DEFAULT_MEMORY_BYTES) / 2
    }

    /// What a long job may hold before it knows that it will be one transaction.
    pub(crate) fn job_bytes(&self) -> usize {
        self.memory_bytes / 16
    }

    pub(crate) fn id_filter_bytes(&self) -> usize {
        self.memory_bytes / 16
    }

    pub(crate) fn storage_settings(&self) -> Settings {
        let eighth = self.memory_bytes / 8;
        Settings {
            mode: self.mode,
            exclusive: self.exclusive,
            log: self.log && self.flags.allow_setting(Flag::Log.name()).is_ok(),
            abandons_log: self.abandons_log,
            full_check: self.full_check,
            job: self.job.clone(),
            flags: self.flags.clone(),
            interval: self.interval,
            pending_bytes: if self.mode == Mode::Scratch { 4 * eighth } else { eighth },
            // The system has these pages too, and a small cache reuses memory that the processor still holds.
            read_cache_bytes: eighth / 2,
            write_cache_bytes: eighth / 8 * 5,
            on_status: self.on_status.clone(),
        }
    }
}

fn system_clock() -> i64 {
    let millis = |span: Duration| i64::try_from(span.as_millis()).unwrap_or(i64::MAX);
    SystemTime::UNIX_EPOCH.elapsed().map_or_else(|early| -millis(early.duration()), millis)
}

impl Default for Options {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Options {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut options = f.debug_struct("Options");
        options
            .field("mode", &self.mode)
            .field("memory_budget", &self.memory_bytes)
            .finish_non_exhaustive()
    }
}
