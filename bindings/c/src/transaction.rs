//! Transactions, and their writes of chunks and scopes.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use chunkvault::{Commit, Error, Expect, Layout, Lod, Transaction};

use crate::changes::CvCommit;
use crate::chunks::CvChunk;
use crate::record_handle::Fate;
use crate::status::{CvStatus, Failure, Outcome, give, guarded, invalid, required};
use crate::store::{CvScope, CvStore};
use crate::values::{CvBytes, CvCoord, CvIntent, CvText, CvVoxel, intent_of};

/// A transaction under way: yours from `cv_begin`, or lent to a callback on the thread that it runs on.
/// After a call on it fails with anything but a conflict or a fence, it cannot commit.
pub struct CvTransaction<'a, 'b> {
    held: Held<'a, 'b>,
    last_failure: Option<Failure>,
    /// A failure other than a conflict or a fence keeps the transaction from committing.
    is_spoilt: bool,
    /// Made for the first record that is saved.
    fate: Option<Fate>,
}

pub(crate) enum Held<'a, 'b> {
    /// The call that lent it also ends it.
    Lent(&'a mut Transaction<'b>),
    Begun(Box<Transaction<'b>>),
    Ended,
}

fn has_ended() -> Failure {
    invalid("the transaction has ended")
}

fn gave_up(cause: Option<&Failure>) -> Error {
    Error::aborted(cause.map_or("the transaction gave up", |cause| &cause.1))
}

impl<'a, 'b> CvTransaction<'a, 'b> {
    pub(crate) fn new(held: Held<'a, 'b>) -> Self {
        Self { held, last_failure: None, is_spoilt: false, fate: None }
    }

    pub(crate) fn fate(&mut self) -> Fate {
        self.fate.get_or_insert_default().clone()
    }

    pub(crate) fn is_lent(&self) -> bool {
        matches!(self.held, Held::Lent(_))
    }

    /// Ends one that was begun, whether it commits or not.
    pub(crate) fn commit(&mut self) -> Outcome<Commit> {
        if self.is_lent() {
            return Err(invalid(
                "a transaction that is lent to a callback commits when that returns",
            ));
        }
        let Held::Begun(tx) = std::mem::replace(&mut self.held, Held::Ended) else {
            return Err(has_ended());
        };
        let outcome = if self.is_spoilt {
            Err(self.last_failure.take().unwrap_or_else(|| gave_up(None).into()))
        } else {
            tx.commit().map_err(Failure::from)
        };
        match outcome {
            Ok(_) => self.fate = None,
            Err(_) => self.take_back_saves(),
        }
        outcome
    }

    /// Takes back what it gave to the host's records, unless it has committed.
    pub(crate) fn take_back_saves(&self) {
        self.fate.iter().for_each(Fate::mark_undone);
    }
}

/// Does a transaction's reads and writes. Any status but `CV_STATUS_OK` undoes them all.
pub type CvWork = Option<extern "C" fn(user: *mut c_void, tx: &mut CvTransaction<'_, '_>) -> i32>;

pub(crate) fn within(
    tx: Option<&mut CvTransaction<'_, '_>>,
    call: impl FnOnce(&mut Transaction<'_>) -> Outcome,
) -> CvStatus {
    guarded(|| {
        required!(tx);
        let open = match &mut tx.held {
            Held::Lent(open) => &mut **open,
            Held::Begun(open) => &mut **open,
            Held::Ended => return Err(has_ended()),
        };
        // Set first, so that it stays set after a panic.
        let was_spoilt = std::mem::replace(&mut tx.is_spoilt, true);
        let outcome = call(open);
        tx.is_spoilt = was_spoilt
            || !matches!(outcome, Ok(()) | Err(Failure(CvStatus::Conflict | CvStatus::Fenced, _)));
        if !was_spoilt && outcome.is_err() {
            tx.last_failure = outcome.clone().err();
        }
        outcome
    })
}

/// What is left of the latest transaction that was lent to the host.
#[derive(Default)]
pub(crate) struct Loan {
    /// If the host gave up, the failure of its last call.
    pub cause: Option<Failure>,
    fate: Option<Fate>,
}

impl Loan {
    /// Runs the host's callback.
    pub fn lend(
        &mut self,
        tx: &mut Transaction<'_>,
        work: impl FnOnce(&mut CvTransaction<'_, '_>) -> i32,
    ) -> chunkvault::Result<()> {
        let mut tx = CvTransaction::new(Held::Lent(tx));
        let status = work(&mut tx);
        self.fate = tx.fate;
        if status == CvStatus::Ok as i32 && !tx.is_spoilt {
            return Ok(());
        }
        self.cause = tx.last_failure;
        Err(gave_up(self.cause.as_ref()))
    }

    /// Takes back what the transaction gave to the host's records.
    pub fn mark_undone(&self) {
        self.fate.iter().for_each(Fate::mark_undone);
    }
}

/// Runs a transaction. The commit is visible when this returns, and is saved in the background.
///
/// Without `wait`, it fails with `CV_STATUS_BUSY` rather than wait for another transaction or for
/// the disk. If `work` gives up, the status is that of the call which failed, or else
/// `CV_STATUS_ABORTED`. `intent` and `commit` may be null.
#[unsafe(no_mangle)]
pub extern "C" fn cv_write(
    store: Option<&CvStore>,
    intent: Option<&CvIntent>,
    wait: bool,
    work: CvWork,
    user: *mut c_void,
    commit: Option<&mut MaybeUninit<Box<CvCommit>>>,
) -> CvStatus {
    guarded(|| {
        required!(store, work);
        let (intent, mut loan) = (intent_of(intent)?, Loan::default());
        let run = |tx: &mut Transaction<'_>| loan.lend(tx, |tx| work(user, tx));
        let done =
            if wait { store.0.write_as(&intent, run) } else { store.0.try_write_as(&intent, run) };
        let done = done.map_err(|error| {
            loan.mark_undone();
            loan.cause.unwrap_or(error.into())
        })?;
        commit.map_or(Ok(()), |commit| give(commit, CvCommit(done).into()))
    })
}

/// The revision that the commit will have, if it changes anything. 0 for null, and once it has ended.
#[unsafe(no_mangle)]
pub extern "C" fn cv_tx_revision(tx: Option<&CvTransaction<'_, '_>>) -> u64 {
    match tx.map(|tx| &tx.held) {
        Some(Held::Lent(tx)) => tx.revision(),
        Some(Held::Begun(tx)) => tx.revision(),
        Some(Held::Ended) | None => 0,
    }
}

/// Reads a chunk, with this transaction's writes. `chunk` becomes null if there is none.
#[unsafe(no_mangle)]
pub extern "C" fn cv_tx_chunk(
    tx: Option<&mut CvTransaction<'_, '_>>,
    scope: Option<&CvScope>,
    at: CvCoord,
    chunk: Option<&mut MaybeUninit<Option<Box<CvChunk>>>>,
) -> CvStatus {
    within(tx, |tx| {
        required!(scope, chunk);
        give(chunk, tx.chunk(&scope.0, at.into())?.map(|found| CvChunk(found).into()))
    })
}

/// Fails with `CV_STATUS_CONFLICT` unless the chunk is at this revision. 0 demands that it is absent.
#[unsafe(no_mangle)]
pub extern "C" fn cv_tx_require(
    tx: Option<&mut CvTransaction<'_, '_>>,
    scope: Option<&CvScope>,
    at: CvCoord,
    revision: u64,
) -> CvStatus {
    within(tx, |tx| {
        required!(scope);
        Ok(tx.require(&scope.0, at.into(), expecting(revision))?)
    })
}

pub(crate) fn expecting(number: u64) -> Expect {
    if number == 0 { Expect::Absent } else { Expect::At(number) }
}

/// Sets the override at a world voxel coordinate.
#[unsafe(no_mangle)]
pub extern "C" fn cv_tx_set_voxel(
    tx: Option<&mut CvTransaction<'_, '_>>,
    scope: Option<&CvScope>,
    x: i64,
    y: i64,
    z: i64,
    voxel: Option<&CvVoxel>,
) -> CvStatus {
    within(tx, |tx| {
        required!(scope, voxel);
        Ok(tx.set_voxel(&scope.0, [x, y, z], voxel.get()?)?)
    })
}

/// Sets the override at a position of a chunk, which may lie outside its grid. A null `voxel` clears it.
#[unsafe(no_mangle)]
pub extern "C" fn cv_tx_set_override(
    tx: Option<&mut CvTransaction<'_, '_>>,
    scope: Option<&CvScope>,
    at: CvCoord,
    x: i16,
    y: i16,
    z: i16,
    voxel: Option<&CvVoxel>,
) -> CvStatus {
    within(tx, |tx| {
        required!(scope);
        Ok(match voxel {
            Some(voxel) => tx.set_override(&scope.0, at.into(), [x, y, z], voxel.get()?),
            None => tx.clear_override(&scope.0, at.into(), [x, y, z]).map(drop),
        }?)
    })
}

/// Sets a chunk's state, or with none clears it.
#[unsafe(no_mangle)]
pub extern "C" fn cv_tx_set_chunk_state(
    tx: Option<&mut CvTransaction<'_, '_>>,
    scope: Option<&CvScope>,
    at: CvCoord,
    state: CvBytes,
) -> CvStatus {
    within(tx, |tx| {
        required!(scope);
        Ok(tx.set_chunk_state(&scope.0, at.into(), state.get()?)?)
    })
}

/// Sets one LOD level, or with none removes it. `built_from` is the voxel revision that it was built from.
#[unsafe(no_mangle)]
pub extern "C" fn cv_tx_set_lod(
    tx: Option<&mut CvTransaction<'_, '_>>,
    scope: Option<&CvScope>,
    at: CvCoord,
    level: u32,
    built_from: u64,
    data: CvBytes,
) -> CvStatus {
    within(tx, |tx| {
        required!(scope);
        Ok(match data.get()? {
            Some(data) => tx.set_lod(&scope.0, at.into(), &Lod::new(level, built_from, data)),
            None => tx.remove_lod(&scope.0, at.into(), level),
        }?)
    })
}

/// Deletes a chunk, if there is one, with its overrides, state and LODs.
#[unsafe(no_mangle)]
pub extern "C" fn cv_tx_delete_chunk(
    tx: Option<&mut CvTransaction<'_, '_>>,
    scope: Option<&CvScope>,
    at: CvCoord,
) -> CvStatus {
    within(tx, |tx| {
        required!(scope);
        Ok(tx.delete_chunk(&scope.0, at.into()).map(drop)?)
    })
}

/// Keeps the commits from `revision` on from retention, for an undo stack, until the pin of this name
/// is moved, or removed with 0.
#[unsafe(no_mangle)]
pub extern "C" fn cv_tx_pin_history(
    tx: Option<&mut CvTransaction<'_, '_>>,
    name: CvText,
    revision: u64,
) -> CvStatus {
    within(tx, |tx| Ok(tx.pin_history(name.get("name")?, (revision > 0).then_some(revision))?))
}

/// Makes a lattice that lives in a scope, such as a ship. Get its handle with `cv_scope` afterwards.
#[unsafe(no_mangle)]
pub extern "C" fn cv_tx_host_grid(
    tx: Option<&mut CvTransaction<'_, '_>>,
    host: Option<&CvScope>,
    key: CvText,
) -> CvStatus {
    within(tx, |tx| {
        required!(host);
        Ok(tx.host_grid(&host.0, key.get("key")?, &Layout::default()).map(drop)?)
    })
}

/// Makes a scope refuse writes, so that it can be forked, or take them again.
#[unsafe(no_mangle)]
pub extern "C" fn cv_tx_set_sealed(
    tx: Option<&mut CvTransaction<'_, '_>>,
    scope: Option<&CvScope>,
    sealed: bool,
) -> CvStatus {
    within(tx, |tx| {
        required!(scope);
        Ok(if sealed { tx.seal(&scope.0) } else { tx.unseal(&scope.0) }?)
    })
}

/// Makes an instance of a sealed scope.
#[unsafe(no_mangle)]
pub extern "C" fn cv_tx_fork(
    tx: Option<&mut CvTransaction<'_, '_>>,
    sealed: Option<&CvScope>,
    key: CvText,
    instance: Option<&mut MaybeUninit<Box<CvScope>>>,
) -> CvStatus {
    within(tx, |tx| {
        required!(sealed, instance);
        give(instance, CvScope(tx.fork(&sealed.0, key.get("key")?)?).into())
    })
}

/// As `cv_tx_fork`, with a copy of each of the template's records, under its key with `suffix` added.
#[unsafe(no_mangle)]
pub extern "C" fn cv_tx_fork_with_records(
    tx: Option<&mut CvTransaction<'_, '_>>,
    sealed: Option<&CvScope>,
    key: CvText,
    suffix: CvText,
    instance: Option<&mut MaybeUninit<Box<CvScope>>>,
) -> CvStatus {
    within(tx, |tx| {
        required!(sealed, instance);
        let forked = tx.fork_with_records(&sealed.0, key.get("key")?, suffix.get("suffix")?)?;
        give(instance, CvScope(forked).into())
    })
}
