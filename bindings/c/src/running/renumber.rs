//! Giving types new numbers, for an update of the game.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use chunkvault::maintenance::{Renumbering, renumber};
use chunkvault::{Error, Options, Record};

use super::job::{CvJob, job_of, run_of};
use super::options::CvOptions;
use crate::record_handle::CvRecord;
use crate::snapshot::CvSnapshot;
use crate::status::{CvStatus, Outcome, free, give, guarded, required};
use crate::values::{CvBytes, CvText};

/// The new numbers of some types. All take effect at once, so two can swap, and several may become one.
pub struct CvRenumbering(Renumbering);

/// A type that gets a new number.
#[repr(C)]
pub struct CvRenumberedType {
    /// None if it had no name.
    name: CvBytes,
    voxels: u64,
    from: u16,
    to: u16,
}

/// Is given each type that changes, and returns whether to go on.
pub type CvRenumberedVisitor =
    Option<extern "C" fn(user: *mut c_void, renumbered: &CvRenumberedType) -> bool>;
/// Changes the types in a record's state and items, and returns 0. It also gets earlier records, some twice,
/// and must do the same each time. It cannot change a key, a kind or a place, nor add an element.
pub type CvChangeRecord = Option<extern "C" fn(user: *mut c_void, record: &mut CvRecord) -> i32>;
/// May point `state` at other bytes, which must stay valid until it is next called, and returns 0.
pub type CvChangeState =
    Option<extern "C" fn(user: *mut c_void, old_type: u16, state: &mut CvBytes) -> i32>;

/// Makes one that changes nothing yet.
#[unsafe(no_mangle)]
pub extern "C" fn cv_renumbering_new() -> Box<CvRenumbering> {
    CvRenumbering(Renumbering::new()).into()
}

fn change(
    renumbering: Option<&mut CvRenumbering>,
    change: impl FnOnce(Renumbering) -> Renumbering,
) -> Outcome {
    required!(renumbering);
    renumbering.0 = change(std::mem::take(&mut renumbering.0));
    Ok(())
}

/// Gives a type a new number.
#[unsafe(no_mangle)]
pub extern "C" fn cv_renumbering_number(
    renumbering: Option<&mut CvRenumbering>,
    from: u16,
    to: u16,
) -> CvStatus {
    guarded(|| change(renumbering, |old| old.number(from, to)))
}

/// Gives a new number to whichever type has this name in each scope's palette.
#[unsafe(no_mangle)]
pub extern "C" fn cv_renumbering_name(
    renumbering: Option<&mut CvRenumbering>,
    name: CvText,
    to: u16,
) -> CvStatus {
    guarded(|| name.get("name").and_then(|name| change(renumbering, |old| old.name(name, to))))
}

/// Keeps to one scope, with its hosted grids and its instances.
#[unsafe(no_mangle)]
pub extern "C" fn cv_renumbering_scope(
    renumbering: Option<&mut CvRenumbering>,
    key: CvText,
) -> CvStatus {
    guarded(|| key.get("key").and_then(|key| change(renumbering, |old| old.scope(key))))
}

/// The version of the game that the store has afterwards.
#[unsafe(no_mangle)]
pub extern "C" fn cv_renumbering_to_version(
    renumbering: Option<&mut CvRenumbering>,
    version: u32,
) -> CvStatus {
    guarded(|| change(renumbering, |old| old.to_version(version)))
}

/// Frees a renumbering.
#[unsafe(no_mangle)]
pub extern "C" fn cv_renumbering_free(renumbering: Option<Box<CvRenumbering>>) {
    free(renumbering);
}

/// Gives types new numbers throughout a closed store, history and save points included, or changes nothing.
/// `options` state the version that it has now. They, the job and the three functions may be null. Those are
/// called on this thread, and anything but 0 from the first two gives up.
#[unsafe(no_mangle)]
pub extern "C" fn cv_renumber(
    path: CvText,
    renumbering: Option<&CvRenumbering>,
    options: Option<&CvOptions>,
    dry_run: bool,
    job: Option<&CvJob>,
    change_record: CvChangeRecord,
    change_state: CvChangeState,
    visit: CvRenumberedVisitor,
    user: *mut c_void,
) -> CvStatus {
    guarded(|| {
        required!(renumbering);
        let request = with_functions(renumbering.0.clone(), change_record, change_state, user);
        let options = options.map_or_else(Options::new, |options| options.0.clone());
        for kind in
            renumber(path.get("path")?, &request, &options, run_of(dry_run), &job_of(job))?.types
        {
            let name = CvBytes::lend(kind.name.as_ref());
            let plain =
                CvRenumberedType { name, voxels: kind.voxels, from: kind.from, to: kind.to };
            if visit.is_none_or(|visit| !visit(user, &plain)) {
                break;
            }
        }
        Ok(())
    })
}

fn with_functions(
    mut request: Renumbering,
    change_record: CvChangeRecord,
    change_state: CvChangeState,
    user: *mut c_void,
) -> Renumbering {
    // A request may go to another thread, which a pointer may not. This one never does.
    let address = user.expose_provenance();
    let user = move || std::ptr::with_exposed_provenance_mut(address);
    let check = |status: i32| match status {
        0 => Ok(()),
        _ => Err(Error::aborted(format!("the game's function returned {status}"))),
    };
    if let Some(change) = change_record {
        request = request.records(move |record| {
            let mut lent = CvRecord::new(record.clone());
            check(change(user(), &mut lent)).map(|()| *record = Record::clone(&lent))
        });
    }
    if let Some(change) = change_state {
        request = request.voxel_states(move |kind, old| {
            let mut state = CvBytes::lend(Some(old));
            check(change(user(), kind, &mut state))?;
            Ok(state.get().map_err(|failure| Error::aborted(failure.1))?.unwrap_or_default().into())
        });
    }
    request
}

/// Makes a record the same as another.
#[unsafe(no_mangle)]
pub extern "C" fn cv_record_assign(
    record: Option<&mut CvRecord>,
    source: Option<&CvRecord>,
) -> CvStatus {
    guarded(|| {
        required!(record, source);
        *record = CvRecord::new(Record::clone(source));
        Ok(())
    })
}

/// The version of the game whose types the store holds.
#[unsafe(no_mangle)]
pub extern "C" fn cv_snapshot_game_version(
    snapshot: Option<&CvSnapshot>,
    version: Option<&mut MaybeUninit<u32>>,
) -> CvStatus {
    guarded(|| {
        required!(snapshot, version);
        give(version, snapshot.0.game_version()?)
    })
}
