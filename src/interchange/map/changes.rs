//! Finds the columns that differ between two states of a store.

use std::collections::HashSet;

use crate::error::Result;
use crate::{Area, Job, Scope, Snapshot};

const CHUNKS_A_REPORT: u64 = 1024;

/// A scope that was dropped and made again is compared by its key.
pub(super) fn changed_columns(
    states: [&Snapshot; 2],
    scope: &Scope,
    area: Area,
    job: &Job,
) -> Result<HashSet<[i32; 2]>> {
    let (mut changed, mut compared) = (HashSet::new(), 0);
    for (own, other) in [(states[0], states[1]), (states[1], states[0])] {
        let Some(own_scope) = own.find_scope(scope.key())? else { continue };
        let other_scope = other.find_scope(scope.key())?;
        for found in own.heads(&own_scope, area) {
            let (at @ [x, _, z], head) = found?;
            if compared % CHUNKS_A_REPORT == 0 {
                job.step("looking for changes", compared, 0)?;
            }
            compared += 1;
            if !head.has_content() || changed.contains(&[x, z]) {
                continue;
            }
            let theirs = other_scope.as_ref().map(|scope| other.head(scope, at)).transpose()?;
            if theirs.flatten().is_none_or(|theirs| theirs.revision != head.revision) {
                changed.insert([x, z]);
            }
        }
    }
    Ok(changed)
}
