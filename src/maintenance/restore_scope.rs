//! Restoring a scope, or a box of it, into a store that is in use.

use super::transfer::{Shift, Transfer, Transferred, with_cargo};
use crate::error::{Error, ErrorKind, Result};
use crate::job::Job;
use crate::keys::Area;
use crate::model::{Intent, Record};
use crate::store::{Run, Scope, Snapshot, Store};

/// Puts a box of a scope back as a backup has it, or with no box the whole scope with its hosted
/// grids and settings. The scope is made if need be. Newer type names stay, and a newer hosted grid
/// is dropped for good.
///
/// The backup's records there come back, wherever they have gone since. A record that is there now
/// is deleted only if the backup does not have it at all.
///
/// # Errors
/// `NotFound` if the backup lacks the scope; else as [`copy`](super::copy()).
pub fn restore_scope(
    backup: &Snapshot,
    target: &Store,
    scope_key: &str,
    area: Option<Area>,
    intent: &Intent,
    run: Run,
    job: &Job,
) -> Result<Transferred> {
    let from = backup
        .find_scope(scope_key)?
        .ok_or_else(|| Error::not_found(format_args!("the backup has no scope {scope_key:?}")))?;
    let mut transfer =
        Transfer { source: backup, target, intent, run, job, report: Transferred::default() };
    let hosted = if area.is_none() { backup.hosted_grids(&from)? } else { Vec::new() };
    for grid in [&from].into_iter().chain(&hosted) {
        let area = area.unwrap_or(Area::ALL);
        match transfer.counterpart(grid, area == Area::ALL)? {
            Some(into) => transfer.chunks(grid, &into, Shift::new(area, area.min())?, true)?,
            None => transfer.report.chunks += backup.heads(grid, area).count() as u64,
        }
    }
    let records = |snapshot: &Snapshot, scope: &Scope| {
        area.map_or_else(|| snapshot.records(scope), |area| snapshot.records_in_area(scope, area))
    };
    let now = target.snapshot()?;
    if let Some(into) = now.find_scope(scope_key)? {
        // What a newer record carries must not be left without a place.
        let to_replace = |record: Record| {
            let (old, carrier) = (backup.record(&record.key)?, &record.place.carrier_key);
            let is_stranded = !carrier.is_empty() && backup.record(carrier)?.is_none();
            Ok((old.is_none() || is_stranded).then_some(((record.key, old), 0)))
        };
        let replaced = with_cargo(&now, records(&now, &into))
            .filter_map(|record| record.and_then(to_replace).transpose());
        transfer.in_steps(replaced, |tx, (key, old), report| {
            report.records_replaced += 1;
            match old {
                Some(old) => tx.overwrite_record(&old),
                None => tx.discard_record(&key),
            }
        })?;
    }
    transfer.records(records(backup, &from), Ok)?;
    for grid in now
        .find_scope(scope_key)?
        .filter(|_| area.is_none())
        .map(|into| now.hosted_grids(&into))
        .transpose()?
        .unwrap_or_default()
    {
        if !hosted.iter().any(|kept| kept.key() == grid.key()) {
            transfer.report.chunks_replaced += now.scope_info(&grid)?.chunks;
            match target.core.run(run, intent, |tx| tx.drop_scope(&grid)) {
                // It still holds a record that the backup has in another scope.
                Err(error) if error.kind() == ErrorKind::Conflict => {}
                outcome => outcome?,
            }
        }
    }
    Ok(transfer.report)
}
