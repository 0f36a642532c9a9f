//! Opening and closing, scopes, prefetch and backup.

use std::mem::MaybeUninit;

use chunkvault::chunks::Prefetch;
use chunkvault::maintenance::{Packing, backup};
use chunkvault::{Area, Job, Options, Scope, Store};

use crate::status::{CvStatus, Outcome, free, give, guarded, invalid, required};
use crate::values::{CvBytes, CvCoord, CvText};

/// An open world.
pub struct CvStore(pub(crate) Store);
/// A scope, or a grid that a scope hosts.
pub struct CvScope(pub(crate) Scope);
/// An area that is being loaded in the background.
pub struct CvPrefetch(pub(crate) Prefetch);

/// Opens for writing, and creates the file if there is none.
pub const CV_OPEN_WRITE: u32 = 0;
/// Reads only, and follows a live writer.
pub const CV_OPEN_READ_ONLY: u32 = 1;
/// Reads the file as it is now, and never saves its own commits: a play-test.
pub const CV_OPEN_SCRATCH: u32 = 2;

pub(crate) fn in_mode(options: Options, mode: u32) -> Outcome<Options> {
    match mode {
        CV_OPEN_WRITE => Ok(options),
        CV_OPEN_READ_ONLY => Ok(options.read_only()),
        CV_OPEN_SCRATCH => Ok(options.scratch()),
        other => Err(invalid(format!("{other} is no mode"))),
    }
}

/// Opens a store. `mode` is one of the `CV_OPEN` values. A `memory_bytes` of 0 is the default, 256 MiB.
#[unsafe(no_mangle)]
pub extern "C" fn cv_open(
    path: CvText,
    mode: u32,
    memory_bytes: usize,
    store: Option<&mut MaybeUninit<Box<CvStore>>>,
) -> CvStatus {
    guarded(|| {
        required!(store);
        let options = if memory_bytes == 0 {
            Options::new()
        } else {
            Options::new().memory_budget(memory_bytes)
        };
        give(store, CvStore(in_mode(options, mode)?.open(path.get("path")?)?).into())
    })
}

/// Makes a store that lives in memory alone, for tests.
#[unsafe(no_mangle)]
pub extern "C" fn cv_open_in_memory(store: Option<&mut MaybeUninit<Box<CvStore>>>) -> CvStatus {
    guarded(|| {
        required!(store);
        give(store, CvStore(Store::in_memory()?).into())
    })
}

/// Saves what is pending, stops the store's threads and lets go of the file. A failure names the
/// revisions that are lost. Other handles stay valid, and their calls fail with `CV_STATUS_CLOSED`.
#[unsafe(no_mangle)]
pub extern "C" fn cv_close(store: Option<&CvStore>) -> CvStatus {
    guarded(|| {
        required!(store);
        Ok(store.0.clone().close()?)
    })
}

/// Frees a store, and closes it if it is open, without a way to report.
#[unsafe(no_mangle)]
pub extern "C" fn cv_store_free(store: Option<Box<CvStore>>) {
    free(store);
}

/// Waits until every commit so far is in the store's file, with no log beside it. To know that one
/// commit is durable, `cv_commit_wait_durable` is quicker.
#[unsafe(no_mangle)]
pub extern "C" fn cv_flush(store: Option<&CvStore>) -> CvStatus {
    guarded(|| {
        required!(store);
        Ok(store.0.flush()?)
    })
}

/// Fails, with the disk's error, for as long as saving is failing. It does not wait.
#[unsafe(no_mangle)]
pub extern "C" fn cv_save_status(store: Option<&CvStore>) -> CvStatus {
    guarded(|| {
        required!(store);
        Ok(store.0.save_failure().map_or(Ok(()), Err)?)
    })
}

/// Writes a verified copy of the latest revision to a new file, while commits go on.
#[unsafe(no_mangle)]
pub extern "C" fn cv_backup(
    store: Option<&CvStore>,
    path: CvText,
    revision: Option<&mut MaybeUninit<u64>>,
) -> CvStatus {
    guarded(|| {
        required!(store, revision);
        give(
            revision,
            backup(&store.0.snapshot()?, path.get("path")?, Packing::Unchanged, &Job::new())?
                .revision,
        )
    })
}

/// The scope or hosted grid with this key. If there is none, a scope is made. "" is the public one.
#[unsafe(no_mangle)]
pub extern "C" fn cv_scope(
    store: Option<&CvStore>,
    key: CvText,
    scope: Option<&mut MaybeUninit<Box<CvScope>>>,
) -> CvStatus {
    guarded(|| {
        required!(store, scope);
        give(scope, CvScope(store.0.scope(key.get("key")?)?).into())
    })
}

/// As `cv_scope`, but where there is none, `scope` becomes null.
#[unsafe(no_mangle)]
pub extern "C" fn cv_find_scope(
    store: Option<&CvStore>,
    key: CvText,
    scope: Option<&mut MaybeUninit<Option<Box<CvScope>>>>,
) -> CvStatus {
    guarded(|| {
        required!(store, scope);
        give(
            scope,
            store.0.snapshot()?.find_scope(key.get("key")?)?.map(|found| CvScope(found).into()),
        )
    })
}

/// A scope's key, valid until the scope is freed. None for null.
#[unsafe(no_mangle)]
pub extern "C" fn cv_scope_key(scope: Option<&CvScope>) -> CvBytes {
    CvBytes::lend(scope.map(|scope| scope.0.key()))
}

/// Frees a scope's handle.
#[unsafe(no_mangle)]
pub extern "C" fn cv_scope_free(scope: Option<Box<CvScope>>) {
    free(scope);
}

/// Starts to load a box of chunks, so that `cv_try_chunk` can answer for them.
#[unsafe(no_mangle)]
pub extern "C" fn cv_prefetch(
    store: Option<&CvStore>,
    scope: Option<&CvScope>,
    corner: CvCoord,
    opposite: CvCoord,
    prefetch: Option<&mut MaybeUninit<Box<CvPrefetch>>>,
) -> CvStatus {
    guarded(|| {
        required!(store, scope, prefetch);
        give(
            prefetch,
            CvPrefetch(store.0.prefetch(&scope.0, Area::new(corner.into(), opposite.into()))?)
                .into(),
        )
    })
}

/// Waits for the loading to end.
#[unsafe(no_mangle)]
pub extern "C" fn cv_prefetch_wait(prefetch: Option<&CvPrefetch>) -> CvStatus {
    guarded(|| {
        required!(prefetch);
        Ok(prefetch.0.wait()?)
    })
}

/// Whether `cv_prefetch_wait` would return at once.
#[unsafe(no_mangle)]
pub extern "C" fn cv_prefetch_is_done(prefetch: Option<&CvPrefetch>) -> bool {
    prefetch.is_none_or(|prefetch| prefetch.0.is_done())
}

/// Stops the loading soon.
#[unsafe(no_mangle)]
pub extern "C" fn cv_prefetch_cancel(prefetch: Option<&CvPrefetch>) {
    prefetch.inspect(|prefetch| prefetch.0.cancel());
}

/// Frees the handle. The loading goes on.
#[unsafe(no_mangle)]
pub extern "C" fn cv_prefetch_free(prefetch: Option<Box<CvPrefetch>>) {
    free(prefetch);
}
