//! What the tests share.

#[cfg(feature = "object-storage")]
pub mod bucket;
mod bulk;
pub mod cli;
pub mod dice;
pub mod disk;
#[cfg(feature = "object-storage")]
pub mod fleet;
pub mod fuzzed;
pub mod fuzzed_worlds;
pub mod land;
pub mod logged;
pub mod mirror;
pub mod model;
pub mod past;
pub mod player;
#[cfg(feature = "object-storage")]
pub mod s3_mock;
pub mod world;

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use chunkvault::maintenance::{diff, verify};
use chunkvault::{Area, Coord, ErrorKind, Expect, Intent, Job, Result, Scope, Store};

pub use bulk::voxels_of;
pub use dice::page;

/// A folder that goes with the test.
pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.path().join(name)
    }

    /// A remote within it.
    pub fn url(&self) -> String {
        format!("file://{}/bucket", self.path().display())
    }

    pub fn names(&self) -> Vec<String> {
        let name = |entry: std::io::Result<std::fs::DirEntry>| {
            entry.unwrap().file_name().into_string().unwrap()
        };
        let mut names: Vec<_> = self.path().read_dir().unwrap().map(name).collect();
        names.sort();
        names
    }
}

pub fn in_memory() -> (Store, Scope) {
    let store = Store::in_memory().unwrap();
    let world = store.scope("").unwrap();
    (store, world)
}

pub fn sample(name: &str) -> String {
    std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data").join(name))
        .unwrap()
}

pub fn worlds() -> PathBuf {
    let folder =
        PathBuf::from(std::env::var_os("CHUNKVAULT_WORLDS").expect("set CHUNKVAULT_WORLDS"));
    assert!(folder.join("expected.json").is_file(), "{folder:?} holds no expected.json");
    folder
}

/// The size of a test that can also run long.
pub fn size_from_env(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().unwrap())
}

#[track_caller]
pub fn kind<T>(outcome: Result<T>) -> ErrorKind {
    outcome.err().expect("it should have failed").kind()
}

#[track_caller]
pub fn message<T>(outcome: Result<T>) -> String {
    outcome.err().expect("it should have failed").to_string()
}

#[track_caller]
pub fn all<T>(listing: impl Iterator<Item = Result<T>>) -> Vec<T> {
    listing.collect::<Result<_>>().unwrap()
}

pub fn cells(area: Area) -> impl Iterator<Item = Coord> {
    let along = move |axis: usize| area.min()[axis]..=area.max()[axis];
    along(0).flat_map(move |x| along(1).flat_map(move |y| along(2).map(move |z| [x, y, z])))
}

/// The page that [`generate`] puts at a coordinate.
pub fn page_at([x, y, z]: Coord) -> [u8; 4096] {
    page((i64::from(x) * 7919 + i64::from(y) * 104_729 + i64::from(z)).cast_unsigned())
}

pub fn generate(store: &Store, scope: &Scope, area: Area) {
    for some in cells(area).collect::<Vec<_>>().chunks(512) {
        let put = |tx: &mut chunkvault::Transaction<'_>| {
            some.iter().try_for_each(|&at| tx.put_page(scope, at, &page_at(at)))
        };
        store.write_as(&Intent::generated(), put).unwrap();
    }
}

#[track_caller]
pub fn assert_sound(store: &Store) {
    assert_eq!(verify(store, &Job::new()).unwrap().damage, []);
}

#[track_caller]
pub fn assert_same(a: &Store, b: &Store) {
    let (a, b) = (a.snapshot().unwrap(), b.snapshot().unwrap());
    diff(&a, &b, &Job::new(), |found| panic!("{found:?}")).unwrap();
}

/// Waits for another thread or process. The bound only keeps a broken test from hanging.
#[track_caller]
pub fn eventually(mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < Duration::from_secs(120), "it never happened");
        std::thread::sleep(Duration::from_millis(2));
    }
}

/// A job that cancels itself after some steps.
pub fn cancelled_after(steps: u64) -> Job {
    let (slot, seen) = (
        std::sync::Arc::new(std::sync::OnceLock::<Job>::new()),
        std::sync::atomic::AtomicU64::new(0),
    );
    let own = slot.clone();
    let job = Job::with_progress(move |_| {
        if seen.fetch_add(1, std::sync::atomic::Ordering::Relaxed) >= steps {
            own.get().unwrap().cancel();
        }
    });
    slot.get_or_init(|| job).clone()
}

pub fn flags(store: &Store) -> Vec<String> {
    store.snapshot().unwrap().format_flags().unwrap().into_iter().map(|(name, _)| name).collect()
}

/// For the many tests whose types all fit a byte.
pub trait Narrow {
    fn bytes(&self) -> Option<&[u8; 4096]>;
    fn resolved_bytes(&self) -> [u8; 4096];
}

impl Narrow for chunkvault::Chunk {
    fn bytes(&self) -> Option<&[u8; 4096]> {
        self.types().map(|types| types.as_bytes().unwrap())
    }

    fn resolved_bytes(&self) -> [u8; 4096] {
        mirror::types_of(self).map(|kind| kind.try_into().unwrap())
    }
}

/// As an editor does after an upload.
pub fn mark_uploaded(store: &Store, scope: &Scope, at: Coord, tag: &[u8]) -> Result<()> {
    let sent =
        store.chunk(scope, at)?.map_or(Expect::Absent, |chunk| Expect::At(chunk.head().revision()));
    store
        .write(|tx| tx.require(scope, at, sent).and_then(|()| tx.mark_in_sync(scope, at, tag)))
        .map(drop)
}

/// Gives a scope one of a world's files, as the import of a full export does.
#[cfg(feature = "json")]
pub fn put_file(store: &Store, scope_key: &str, name: &str, bytes: &[u8]) {
    use base64::Engine;
    let line = serde_json::json!({
        "entry": "file", "scopeKey": scope_key, "name": name, "bytes": bytes.len(), "offset": 0,
        "blake3": blake3::hash(bytes).to_hex().as_str(),
        "piece": base64::engine::general_purpose::STANDARD.encode(bytes),
    });
    let (line, run) = (line.to_string(), chunkvault::Run::Apply);
    let done =
        chunkvault::json::import(store, line.as_bytes(), &Default::default(), run, &Job::new());
    assert!(done.unwrap().unreadable.is_empty());
}

/// A scope's files, by name.
pub fn files_of(store: &Store, scope_key: &str) -> BTreeMap<String, Vec<u8>> {
    let (snapshot, mut files) = (store.snapshot().unwrap(), BTreeMap::new());
    let scope = snapshot.find_scope(scope_key).unwrap().unwrap();
    for file in snapshot.files(&scope).unwrap() {
        let mut reader = snapshot.open_file(&scope, &file.name).unwrap();
        reader.read_to_end(files.entry(file.name).or_default()).unwrap();
    }
    files
}
