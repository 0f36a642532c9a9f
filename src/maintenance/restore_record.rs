//! Restoring one record into a store that is in use.

use std::sync::Arc;

use super::transfer::{Transfer, Transferred, Truth, with_all_cargo};
use crate::access::{Run, Snapshot, Transaction};
use crate::error::{Error, Result};
use crate::job::Job;
use crate::maintenance::target::Target;
use crate::model::{Intent, Place};
use crate::store::Store;

/// Puts one record back as a [save point](Snapshot::as_of) or a backup has it, with all that it carried
/// then, in one commit that can be undone. What it carries now is deleted only if the source does not
/// have that at all.
///
/// ```
/// # use chunkvault::*;
/// # let store = Store::in_memory()?;
/// store.write(|tx| tx.save_record(&Record::new("player:7", "Player")))?;
/// store.create_save_point("yesterday")?;
/// let yesterday = store.snapshot()?.as_of("yesterday")?;
/// maintenance::restore_record(&yesterday, &store, "player:7", &Intent::edit(), Run::Apply)?;
/// # Ok::<(), Error>(())
/// ```
///
/// # Errors
/// `NotFound` if the source lacks the record, `WrongVersion`, and those of [`Store::write`].
pub fn restore_record(
    source: &Snapshot,
    target: &Store,
    key: &str,
    intent: &Intent,
    run: Run,
) -> Result<Transferred> {
    let missing =
        || Error::not_found(format_args!("{} has no record {key:?}", source.name_as_source()));
    let (record, job) = (source.record(key)?.ok_or_else(missing)?, Job::new());
    let restore = |tx: &mut Transaction<'_>| {
        tx.admit_types_of(source.game_version()?)?;
        let scope_key = &record.place.scope_key;
        let is_own_past = Arc::ptr_eq(&source.core, &target.core);
        if tx.was_dropped(scope_key)? || is_own_past && tx.find_scope(scope_key)?.is_none() {
            return Err(Error::conflict(format_args!(
                "the record {key:?} was in the scope {scope_key:?}, which has been dropped; restore that"
            )));
        }
        let (now, cargo) = (tx.snapshot(), [Place::carried("", key)]);
        let mut transfer = Transfer::to(source, Target::Within(tx), &job);
        transfer.take_away_records(with_all_cargo(&now, now.records_in(&cargo)), Truth::Backup)?;
        transfer.write_records(with_all_cargo(source, [Ok(record)].into_iter()), Ok)?;
        Ok(transfer.report)
    };
    match run {
        Run::Dry => target.rehearse(intent, restore),
        Run::Apply => {
            let (commit, mut report) = target.write_as(intent, restore)?.split();
            report.revisions.extend(commit.changed().then(|| commit.revision()));
            Ok(report)
        }
    }
}
