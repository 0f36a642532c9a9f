//! The thread that writes a game's batches to SQLite, into the tables and indexes that chunkvault has.

use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use foldhash::HashMap;
use parking_lot::{Mutex, MutexGuard};
use rusqlite::Connection;

use crate::Outcome;
use crate::engines::{MEMORY_BYTES, sqlite};

/// chunkvault's default.
const SAVE_INTERVAL: Duration = Duration::from_millis(100);
/// As much as chunkvault may keep pending. A long log lets a checkpoint merge more rewrites.
const LOG_BYTES: u64 = MEMORY_BYTES as u64 / 8;

const SCHEMA: &str = "
    CREATE TABLE heads (cell INTEGER PRIMARY KEY, revision, updated, owner);
    CREATE TABLE overrides (cell, position, type, author, time, written, PRIMARY KEY (cell, position)) WITHOUT ROWID;
    CREATE TABLE commits (revision INTEGER PRIMARY KEY, time, actor, note BLOB);
    CREATE INDEX commits_by_actor ON commits (actor) WHERE actor IS NOT NULL;
    CREATE TABLE journal (revision, cell, edits BLOB, PRIMARY KEY (revision, cell)) WITHOUT ROWID;
    CREATE INDEX journal_by_chunk ON journal (cell, revision);
    CREATE TABLE records (key TEXT PRIMARY KEY, kind, cell, holder, epoch, version, time, body BLOB) WITHOUT ROWID;
    CREATE INDEX records_by_place ON records (cell);
    CREATE INDEX records_by_holder ON records (holder);";

#[derive(Clone, Copy)]
pub struct Stamp {
    pub revision: u64,
    pub time: i64,
    pub actor: Option<u64>,
}

pub struct RecordRow {
    pub kind: String,
    pub cell: u64,
    pub holder: i64,
    pub epoch: u32,
    pub version: u64,
    pub time: i64,
    pub body: Vec<u8>,
    /// Whether its indexes need to change.
    pub has_moved: bool,
}

/// The commits of one save interval. A cell is a chunk's key.
#[derive(Default)]
pub struct Batch {
    pub heads: HashMap<u64, Stamp>,
    pub overrides: HashMap<(u64, i16), (u16, Stamp)>,
    pub records: HashMap<String, RecordRow>,
    /// By revision and cell.
    pub journal: Vec<((u64, u64), Vec<u8>)>,
    /// Each with its note for the feed.
    pub commits: Vec<(Stamp, Vec<u8>)>,
}

struct Request {
    with_checkpoint: bool,
    done: Sender<()>,
}

pub struct Writer {
    batch: Arc<Mutex<Batch>>,
    running: Option<(Sender<Request>, JoinHandle<Outcome>)>,
}

impl Writer {
    pub fn start(folder: &Path, is_hashed: bool) -> Outcome<Self> {
        let connection = sqlite::connect(folder)?;
        connection.execute_batch(&format!(
            "PRAGMA wal_autocheckpoint = 0; PRAGMA journal_size_limit = {LOG_BYTES}; {SCHEMA}"
        ))?;
        let (batch, (requests, queue)) = (Arc::<Mutex<Batch>>::default(), mpsc::channel());
        let (shared, log) = (batch.clone(), folder.join("world.sqlite-wal"));
        let thread = std::thread::spawn(move || run(connection, &log, is_hashed, &shared, &queue));
        Ok(Self { batch, running: Some((requests, thread)) })
    }

    pub fn batch(&self) -> MutexGuard<'_, Batch> {
        self.batch.lock()
    }

    pub fn save_now(&mut self, with_checkpoint: bool) -> Outcome {
        let (done, answer) = mpsc::channel();
        let (requests, _) = self.running.as_ref().ok_or("the writer has stopped")?;
        // If the thread has failed there is no answer, and its end says why.
        drop(requests.send(Request { with_checkpoint, done }));
        answer.recv().or_else(|_| self.stop())
    }

    fn stop(&mut self) -> Outcome {
        let Some((requests, thread)) = self.running.take() else { return Ok(()) };
        drop(requests);
        thread.join().map_err(|_| "the writer panicked")?
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        drop(self.stop());
    }
}

fn run(
    mut connection: Connection,
    log: &Path,
    is_hashed: bool,
    batch: &Mutex<Batch>,
    queue: &Receiver<Request>,
) -> Outcome {
    let mut due = Instant::now() + SAVE_INTERVAL;
    loop {
        let request = queue.recv_timeout(due.saturating_duration_since(Instant::now()));
        due = Instant::now() + SAVE_INTERVAL;
        let taken = std::mem::take(&mut *batch.lock());
        if !taken.commits.is_empty() {
            write(&mut connection, taken, is_hashed)?;
        }
        match request {
            Ok(Request { with_checkpoint, done }) => {
                if with_checkpoint {
                    sqlite::checkpoint(&connection)?;
                }
                done.send(())?;
            }
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return Ok(()),
        }
        // After the answer, so that a commit does not wait for its own checkpoint.
        if log.metadata()?.len() > LOG_BYTES {
            sqlite::checkpoint(&connection)?;
        }
    }
}

fn in_key_order<K: Ord, V>(rows: impl IntoIterator<Item = (K, V)>) -> Vec<(K, V)> {
    let mut rows: Vec<_> = rows.into_iter().collect();
    rows.sort_unstable_by(|(a, _), (b, _)| a.cmp(b));
    rows
}

fn write(connection: &mut Connection, batch: Batch, is_hashed: bool) -> Outcome {
    let transaction = connection.transaction()?;
    {
        let mut put = transaction
            .prepare_cached("INSERT OR REPLACE INTO overrides VALUES (?, ?, ?, ?, ?, ?)")?;
        for ((cell, index), (voxel, stamp)) in in_key_order(batch.overrides) {
            put.execute((cell, index, voxel, stamp.actor, stamp.time, stamp.revision))?;
        }
        let mut put =
            transaction.prepare_cached("INSERT OR REPLACE INTO heads VALUES (?, ?, ?, ?)")?;
        for (cell, stamp) in in_key_order(batch.heads) {
            put.execute((cell, stamp.revision, stamp.time, stamp.actor))?;
        }
        let mut put = transaction.prepare_cached("INSERT INTO journal VALUES (?, ?, ?)")?;
        for ((revision, cell), values) in in_key_order(batch.journal) {
            put.execute((revision, cell, values))?;
        }
        let mut put = transaction.prepare_cached("INSERT INTO commits VALUES (?, ?, ?, ?)")?;
        for (stamp, note) in batch.commits {
            put.execute((stamp.revision, stamp.time, stamp.actor, note))?;
        }
    }
    write_records(&transaction, batch.records, is_hashed)?;
    Ok(transaction.commit()?)
}

fn write_records(
    connection: &Connection,
    records: HashMap<String, RecordRow>,
    is_hashed: bool,
) -> Outcome {
    // SQLite rewrites an index whenever a statement sets one of its columns, changed or not.
    let mut update = connection.prepare_cached(
        "UPDATE records SET epoch = ?, version = ?, time = ?, body = ? WHERE key = ?",
    )?;
    let mut refile = connection
        .prepare_cached("INSERT OR REPLACE INTO records VALUES (?, ?, ?, ?, ?, ?, ?, ?)")?;
    let mut register =
        connection.prepare_cached("INSERT OR IGNORE INTO directory VALUES (?, ?)")?;
    for (key, row) in in_key_order(records) {
        let RecordRow { kind, cell, holder, epoch, version, time, body, has_moved } = row;
        if !has_moved {
            update.execute((epoch, version, time, body, key))?;
            continue;
        }
        refile.execute((key, kind, cell, holder, epoch, version, time, body))?;
        if is_hashed {
            register.execute((holder, cell))?;
        }
    }
    Ok(())
}
