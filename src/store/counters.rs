use std::fmt::Debug;
use std::sync::atomic::Ordering;
use std::time::Duration;

use super::Store;
use crate::access::Snapshot;
use crate::error::Result;
use crate::format::{Flag, FlagGuards, Format, Table, meta};

/// Figures for a server to graph. Totals run from when the store was opened.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Counters {
    /// The latest commit.
    pub revision: u64,
    /// The latest commit that is on the disk.
    pub durable_revision: u64,
    /// Memory held by commits that are not saved yet, or only in the log.
    pub pending_bytes: usize,
    /// The age of the oldest such commit.
    pub oldest_unsaved: Option<Duration>,
    /// For how long the oldest live snapshot has kept the file from reusing space. A writing store
    /// also sees those of readers in other processes.
    pub oldest_snapshot: Option<Duration>,
    /// Writes to the disk, each of which saves one or more commits.
    pub saves: u64,
    /// [Failures in the background](Store::background_failure), other than of saving.
    pub background_failures: u64,
    /// Lookups that found a chunk, or its absence, in memory.
    pub cache_hits: u64,
    /// Lookups that did not.
    pub cache_misses: u64,
    /// Chunks and absences in memory.
    pub cache_entries: usize,
    /// The memory that they take.
    pub cache_bytes: usize,
    /// The size of the file, or 0 if the system will not say.
    pub file_bytes: u64,
    /// The latest commit that is in the [bucket](crate::Options::replicate), if any is known to be.
    pub replicated_revision: Option<u64>,
    /// For how long the bucket has been behind: what losing the machine would cost. `None` while it has all.
    pub replication_lag: Option<Duration>,
    /// What was sent to the bucket.
    pub replicated_bytes: u64,
}

/// Where a part of the file's bytes went.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TableUsage {
    /// The table's name in `docs/format.md`.
    pub name: &'static str,
    /// Its rows.
    pub rows: u64,
    /// Their keys and values.
    pub row_bytes: u64,
    /// The pages of the file that hold them.
    pub file_bytes: u64,
}

impl Store {
    /// The figures as they are now. It reads no row.
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let store = Store::in_memory()?;
    /// let counters = store.counters();
    /// println!("{} commits are not durable yet", counters.revision - counters.durable_revision);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn counters(&self) -> Counters {
        let status = self.core.engine.status();
        let (cache_hits, cache_misses) = self.core.cache.hits_and_misses();
        let (cache_entries, cache_bytes) =
            if self.core.engine.process().is_inherited() { (0, 0) } else { self.core.cache.size() };
        let backlog =
            self.core.backlog.as_ref().filter(|_| !self.core.engine.process().is_inherited());
        let progress = backlog.map(|backlog| backlog.progress.lock());
        let replicated_revision = progress.as_ref().and_then(|progress| progress.replicated);
        let behind = progress.filter(|_| replicated_revision < Some(status.revision));
        let replication_lag = behind.map(|progress| progress.caught_up_at.elapsed());
        let activity = self.parts.replicator.as_ref().map(|replicator| &replicator.activity);
        Counters {
            revision: status.revision,
            durable_revision: status.durable,
            pending_bytes: status.pending_bytes,
            oldest_unsaved: status.oldest_unsaved,
            oldest_snapshot: status.oldest_snapshot,
            saves: status.saves,
            background_failures: self.core.engine.incidents().count(),
            replicated_revision,
            replication_lag,
            replicated_bytes: activity
                .map_or(0, |activity| activity.sent_bytes.load(Ordering::Relaxed)),
            cache_hits,
            cache_misses,
            cache_entries,
            cache_bytes,
            file_bytes: self
                .core
                .engine
                .medium()
                .and_then(|medium| medium.size())
                .unwrap_or_default(),
        }
    }
}

impl Snapshot {
    /// The size of each table, without commits that are not saved yet. It reads the whole file.
    pub fn table_usage(&self) -> Result<Vec<TableUsage>> {
        let usage = |table: Table| {
            let size = self.tables.table_size(table)?;
            Ok(TableUsage {
                name: table.name(),
                rows: size.rows,
                row_bytes: size.row_bytes,
                file_bytes: size.file_bytes,
            })
        };
        let format = self.tables.required(meta::FORMAT, Format::read)?;
        Table::ALL.into_iter().filter(|&table| format.has_table(table)).map(usage).collect()
    }

    pub(crate) fn has_flag(&self, flag: Flag) -> Result<bool> {
        Ok(self.tables.required(meta::FORMAT, Format::read)?.has(flag))
    }

    /// The [version of the game](crate::Options::game_version) whose types it holds.
    pub fn game_version(&self) -> Result<u32> {
        Ok(self.tables.required(meta::FORMAT, Format::read)?.game_version())
    }

    /// The format flags that are set. The host's own begin with `host:`.
    pub fn format_flags(&self) -> Result<Vec<(String, FlagGuards)>> {
        let Format { to_read, to_write, .. } = self.tables.required(meta::FORMAT, Format::read)?;
        let to_read = to_read.into_iter().map(|flag| (flag, FlagGuards::Reading));
        Ok(to_read.chain(to_write.into_iter().map(|flag| (flag, FlagGuards::Writing))).collect())
    }
}
