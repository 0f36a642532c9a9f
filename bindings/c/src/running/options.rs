//! Opening with options.

use std::mem::MaybeUninit;
use std::time::Duration;

use chunkvault::{FlagGuards, Options};

use super::job::{CvJob, job_of};
use crate::status::{CvStatus, free, give, guarded, invalid, required};
use crate::store::{CvStore, in_mode};
use crate::transaction::{CvTransaction, within};
use crate::values::CvText;

/// How to open a store. It is not for two threads while it is changed.
pub struct CvOptions(pub(crate) Options);

/// The bytes for all caches and unsaved commits together. 256 MiB by default.
pub const CV_OPTION_MEMORY_BUDGET: u32 = 0;
/// How long a commit that nobody waits for may stay unsaved. 100 by default.
pub const CV_OPTION_SAVE_INTERVAL_MS: u32 = 1;
/// The threads that prefetch and decode. By default one fewer than the processor has, up to 4.
pub const CV_OPTION_WORKER_THREADS: u32 = 2;
/// Whether a missing file is made. 1 by default.
pub const CV_OPTION_CREATE: u32 = 3;
/// Whether readers in other processes are kept out too. 0 by default.
pub const CV_OPTION_EXCLUSIVE: u32 = 4;
/// Whether opening checks every page. By default a writer checks each page before it builds on it.
pub const CV_OPTION_FULL_CHECK: u32 = 5;
/// Whether a busy store keeps a log beside its file. 1 by default.
pub const CV_OPTION_WRITE_AHEAD_LOG: u32 = 6;
/// Folds a chunk in the commit that takes it past this many overrides. Off by default.
pub const CV_OPTION_FOLD_ABOVE: u32 = 7;

/// With 1, opens although the log is missing or damaged, and loses the commits after the fault.
pub const CV_OPTION_ABANDON_LOG: u32 = 9;
/// With 1, accepts and keeps every host flag, and any version of the game unless one is set.
pub const CV_OPTION_PASS_HOST_FLAGS: u32 = 10;
/// Whether the store compacts itself once most of its file is waste. 1 by default.
pub const CV_OPTION_AUTO_COMPACT: u32 = 11;
/// The version of the game's numbering of types. A new store takes it, and one of another is refused. 0 by default.
pub const CV_OPTION_GAME_VERSION: u32 = 12;

/// Makes options with the defaults.
#[unsafe(no_mangle)]
pub extern "C" fn cv_options_new() -> Box<CvOptions> {
    CvOptions(Options::new()).into()
}

/// Sets one of the `CV_OPTION` values.
#[unsafe(no_mangle)]
pub extern "C" fn cv_options_set(
    options: Option<&mut CvOptions>,
    option: u32,
    value: u64,
) -> CvStatus {
    guarded(|| {
        required!(options);
        let (old, size, is_on) =
            (options.0.clone(), value.try_into().unwrap_or(usize::MAX), value != 0);
        options.0 = match option {
            CV_OPTION_MEMORY_BUDGET => old.memory_budget(size),
            CV_OPTION_SAVE_INTERVAL_MS => old.save_interval(Duration::from_millis(value)),
            CV_OPTION_WORKER_THREADS => old.worker_threads(size),
            CV_OPTION_CREATE => old.create(is_on),
            CV_OPTION_EXCLUSIVE => old.exclusive(is_on),
            CV_OPTION_FULL_CHECK => old.full_check(is_on),
            CV_OPTION_WRITE_AHEAD_LOG => old.write_ahead_log(is_on),
            CV_OPTION_FOLD_ABOVE => old.fold_above(size),
            CV_OPTION_AUTO_COMPACT => old.auto_compact(is_on),
            CV_OPTION_GAME_VERSION => {
                old.game_version(value.try_into().map_err(|_| invalid("a version has 32 bits"))?)
            }
            CV_OPTION_ABANDON_LOG if is_on => old.abandon_log(),
            CV_OPTION_PASS_HOST_FLAGS if is_on => old.pass_host_flags(),
            CV_OPTION_ABANDON_LOG | CV_OPTION_PASS_HOST_FLAGS => {
                return Err(invalid(format!("option {option} can only be turned on")));
            }
            _ => return Err(invalid(format!("{option} is no `CV_OPTION` value"))),
        };
        Ok(())
    })
}

/// The only ones of chunkvault's format flags that this program may set, with spaces between, so that
/// a deploy can be rolled back. By default, all.
#[unsafe(no_mangle)]
pub extern "C" fn cv_options_allow_flags(
    options: Option<&mut CvOptions>,
    flags: CvText,
) -> CvStatus {
    guarded(|| {
        required!(options);
        options.0 = options.0.clone().allow_flags(flags.get("flags")?.split_whitespace());
        Ok(())
    })
}

/// Declares that this program knows one of the host's own flags.
#[unsafe(no_mangle)]
pub extern "C" fn cv_options_host_flag(options: Option<&mut CvOptions>, name: CvText) -> CvStatus {
    guarded(|| {
        required!(options);
        options.0 = options.0.clone().host_flag(name.get("name")?);
        Ok(())
    })
}

/// Frees options.
#[unsafe(no_mangle)]
pub extern "C" fn cv_options_free(options: Option<Box<CvOptions>>) {
    free(options);
}

/// As `cv_open`, with options. `job` watches the check of the file, and may be null.
#[unsafe(no_mangle)]
pub extern "C" fn cv_open_with(
    path: CvText,
    mode: u32,
    options: Option<&CvOptions>,
    job: Option<&CvJob>,
    store: Option<&mut MaybeUninit<Box<CvStore>>>,
) -> CvStatus {
    guarded(|| {
        required!(options, store);
        let options = in_mode(options.0.clone().job(&job_of(job)), mode)?;
        give(store, CvStore(options.open(path.get("path")?)?).into())
    })
}

/// Sets a declared flag of the host's own, for good. Builds that do not know it can then not write
/// the store, or with `guards_reading` not open it.
#[unsafe(no_mangle)]
pub extern "C" fn cv_tx_set_host_flag(
    tx: Option<&mut CvTransaction<'_, '_>>,
    name: CvText,
    guards_reading: bool,
) -> CvStatus {
    let guards = if guards_reading { FlagGuards::Reading } else { FlagGuards::Writing };
    within(tx, |tx| Ok(tx.set_host_flag(name.get("name")?, guards)?))
}
