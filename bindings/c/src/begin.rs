//! Transactions that the host begins and ends by hand.

use std::mem::MaybeUninit;
use std::time::Duration;

use crate::changes::CvCommit;
use crate::status::{CvStatus, free, give, guarded, required};
use crate::store::CvStore;
use crate::transaction::{CvTransaction, Held};
use crate::values::{CvIntent, intent_of};

/// Starts a transaction, for code that does not fit the callback of `cv_write`. Other transactions wait
/// until it is passed to `cv_tx_commit` or `cv_tx_free`. One thread at a time may use it.
///
/// It fails with `CV_STATUS_BUSY` once it has waited `timeout_ms` for another transaction or for the
/// disk. `UINT64_MAX` waits for good. `intent` may be null.
#[unsafe(no_mangle)]
pub extern "C" fn cv_begin(
    store: Option<&CvStore>,
    intent: Option<&CvIntent>,
    timeout_ms: u64,
    tx: Option<&mut MaybeUninit<Box<CvTransaction<'static, 'static>>>>,
) -> CvStatus {
    guarded(|| {
        required!(store, tx);
        let intent = intent_of(intent)?;
        let begun = match timeout_ms {
            u64::MAX => store.0.begin(&intent),
            _ => store.0.try_begin(&intent, Duration::from_millis(timeout_ms)),
        }?;
        give(tx, CvTransaction::new(Held::Begun(begun.into())).into())
    })
}

/// Commits a transaction from `cv_begin`. The commit is visible when this returns, and is saved in the
/// background. If an earlier call keeps it from committing, the status is that call's.
///
/// Either way the transaction has ended, and is still to be freed. `commit` may be null.
#[unsafe(no_mangle)]
pub extern "C" fn cv_tx_commit(
    tx: Option<&mut CvTransaction<'_, '_>>,
    commit: Option<&mut MaybeUninit<Box<CvCommit>>>,
) -> CvStatus {
    guarded(|| {
        required!(tx);
        let done = tx.commit()?;
        commit.map_or(Ok(()), |commit| give(commit, CvCommit(done).into()))
    })
}

/// Frees a transaction from `cv_begin`. Unless it has committed, nothing changes, and the records that
/// it saved are as they were before. One that is lent to a callback is left alone.
///
/// # Safety
/// `tx` is null, or a transaction that has not been freed and that no other call is using.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cv_tx_free(tx: *mut CvTransaction<'_, '_>) {
    // SAFETY: the caller vouches for the pointer. It is no `Box` yet, as a lent one is on the stack.
    if unsafe { tx.as_ref() }.is_none_or(CvTransaction::is_lent) {
        return;
    }
    // SAFETY: one that is not lent is a `Box` from `cv_begin`, which the caller now gives up.
    let tx = unsafe { Box::from_raw(tx) };
    tx.take_back_saves();
    free(Some(tx));
}
