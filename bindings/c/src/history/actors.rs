//! The names of actors.

use std::mem::MaybeUninit;

use crate::snapshot::CvSnapshot;
use crate::status::{CvStatus, give, guarded, required};
use crate::transaction::{CvTransaction, within};
use crate::values::{CvBuffer, CvText, buffer};

/// Gives an actor a name or a UUID that no other has. A null `name` removes it.
#[unsafe(no_mangle)]
pub extern "C" fn cv_tx_name_actor(
    tx: Option<&mut CvTransaction<'_, '_>>,
    actor: u64,
    name: CvText,
) -> CvStatus {
    within(tx, |tx| Ok(tx.name_actor(actor, name.optional("name")?)?))
}

/// An actor's name. `name` becomes null if it has none.
#[unsafe(no_mangle)]
pub extern "C" fn cv_snapshot_actor_name(
    snapshot: Option<&CvSnapshot>,
    actor: u64,
    name: Option<&mut MaybeUninit<Option<Box<CvBuffer>>>>,
) -> CvStatus {
    guarded(|| {
        required!(snapshot, name);
        give(name, buffer(snapshot.0.actor_name(actor)?))
    })
}

/// The actor that has this name.
#[unsafe(no_mangle)]
pub extern "C" fn cv_snapshot_find_actor(
    snapshot: Option<&CvSnapshot>,
    name: CvText,
    is_found: Option<&mut MaybeUninit<bool>>,
    actor: Option<&mut MaybeUninit<u64>>,
) -> CvStatus {
    guarded(|| {
        required!(snapshot, is_found, actor);
        let found = snapshot.0.find_actor(name.get("name")?)?;
        give(is_found, found.is_some()).and(give(actor, found.unwrap_or_default()))
    })
}
