//! Notices when most of the file is waste, and compacts it then.
//!
//! Measuring the waste reads the whole file. So it is done only once the file has grown by a good
//! part, or a table has lost a good part of its rows.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::online::live_bytes;
use super::packing::Packing;
use crate::error::Result;
use crate::format::{Role, Table};
use crate::job::Job;
use crate::runtime::Core;
use crate::runtime::rounds::Rounds;
use crate::storage::Mode;

/// A smaller file is not worth the trouble.
const MIN_FILE_BYTES: u64 = 16 << 20;
/// A good part, as a factor.
const STRIDE: f64 = 1.125;
const MIN_LOST_ROWS: u64 = 64;
/// Measuring takes at most one part in so many of the time.
const PAUSE_FACTOR: u32 = 100;
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(600);

pub(crate) struct Compactor {
    core: Arc<Core>,
    pub rounds: Rounds,
    /// Held through a compaction.
    watch: Mutex<Watch>,
}

struct Watch {
    /// The file is measured once it is larger, or once a table has a good part fewer rows.
    limits: Extent,
    not_before: Instant,
}

#[derive(Clone, Copy, Default)]
struct Extent {
    file_bytes: u64,
    rows: [u64; Table::ALL.len()],
}

/// The next power of the stride. Many short runs then reach a limit as one long run does.
fn rounded_up(value: u64) -> u64 {
    STRIDE.powf((value.max(1) as f64).log(STRIDE).ceil()) as u64
}

impl Extent {
    fn of(core: &Core) -> Result<Self> {
        let (tables, file_bytes) = (core.engine.tables()?, core.engine.medium()?.allocated_size()?);
        // Damage is for a table's readers to report.
        let rows = |table: Table| match table.role() {
            Role::Index => 0,
            _ => tables.stored_rows_of(table).unwrap_or(0),
        };
        Ok(Self { file_bytes, rows: Table::ALL.map(rows) })
    }

    fn is_passed_by(&self, now: &Self) -> bool {
        let has_shrunk = |(&most, &rows): (&u64, &u64)| {
            most >= rows + MIN_LOST_ROWS && most as f64 >= rows as f64 * STRIDE
        };
        now.file_bytes > self.file_bytes || self.rows.iter().zip(&now.rows).any(has_shrunk)
    }
}

impl Compactor {
    pub fn new(core: &Arc<Core>) -> Arc<Self> {
        let watch = Watch { limits: Extent::default(), not_before: Instant::now() };
        Arc::new(Self { core: core.clone(), rounds: Rounds::default(), watch: watch.into() })
    }

    fn is_on(&self) -> bool {
        let options = &self.core.options;
        let is_possible = options.mode == Mode::Write && !(cfg!(windows) && options.exclusive);
        options.compacts_itself && is_possible
    }

    pub fn start(self: &Arc<Self>) -> Result<()> {
        if !self.is_on() {
            return Ok(());
        }
        let Extent { file_bytes, rows } = Extent::of(&self.core)?;
        self.watch.lock().limits =
            Extent { file_bytes: rounded_up(file_bytes), rows: rows.map(rounded_up) };
        let compactor = self.clone();
        self.rounds
            .start_or_nudge("chunkvault-compactor", Duration::ZERO, move || compactor.round())
    }

    pub fn compact(&self, packing: Packing, job: &Job) -> Result<()> {
        self.compact_watching(&mut self.watch.lock(), packing, job)
    }

    fn compact_watching(&self, watch: &mut Watch, packing: Packing, job: &Job) -> Result<()> {
        let before = self.core.engine.medium()?.allocated_size()?;
        self.core.compact(packing, job)?;
        let now = Extent::of(&self.core)?;
        watch.limits = Extent { file_bytes: now.file_bytes + now.file_bytes / 2, ..now };
        log::info!(
            "{}: compacted from {before} to {} bytes",
            self.core.engine.source(),
            now.file_bytes
        );
        Ok(())
    }

    /// Does now what the next round would. As there, a failure is only reported.
    pub fn tidy(&self, job: &Job) -> Result<()> {
        if self.is_on() && self.core.engine.medium()?.allocated_size()? >= MIN_FILE_BYTES {
            self.core.engine.flush()?;
            self.look(&mut self.watch.lock(), job);
        }
        job.step("giving space back", 0, 0)
    }

    fn round(&self) {
        let is_saving = self.core.engine.status().failure.is_none();
        if let Some(mut watch) =
            self.watch.try_lock().filter(|watch| is_saving && watch.not_before <= Instant::now())
        {
            self.look(&mut watch, &Job::new());
        }
    }

    fn look(&self, watch: &mut Watch, job: &Job) {
        self.core.engine.incidents().watch("giving space back", || {
            self.compact_if_wasteful(watch, job).or_else(|error| {
                // The reason may pass, so the file is measured again whatever happens to it.
                watch.limits.file_bytes = 0;
                watch.not_before = Instant::now() + PAUSE_AFTER_FAILURE;
                let is_wanted = job.is_cancelled() || self.core.engine.refuse_if_closing().is_err();
                if is_wanted { Ok(()) } else { Err(error) }
            })
        });
    }

    fn compact_if_wasteful(&self, watch: &mut Watch, job: &Job) -> Result<()> {
        let (now, started) = (Extent::of(&self.core)?, Instant::now());
        if now.file_bytes < MIN_FILE_BYTES || !watch.limits.is_passed_by(&now) {
            let most_rows = watch.limits.rows.iter_mut().zip(now.rows);
            most_rows.for_each(|(most, rows)| *most = rows.max(*most));
            return Ok(());
        }
        let live = live_bytes(&self.core.engine.tables()?)?;
        watch.not_before = Instant::now() + PAUSE_FACTOR * started.elapsed();
        watch.limits = Extent { file_bytes: (now.file_bytes as f64 * STRIDE) as u64, ..now };
        if now.file_bytes as f64 > self.core.options.compacts_above * live as f64 {
            self.compact_watching(watch, Packing::Unchanged, job)
        } else {
            Ok(())
        }
    }
}
