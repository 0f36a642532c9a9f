//! How to take an import back. No undo is promised that the history cannot carry out.

use chunkvault::{HistoryFilter, Result, Store};

use super::Import;
use crate::commands::undo_notice;
use crate::console::Console;

const ONLY_A_BACKUP: &str = "That is more than the history keeps (see `chunkvault retention`), \
    so only a backup brings all of it back";

/// The recorded commits after a revision that outlast retention.
struct Kept {
    /// Ascending.
    revisions: Vec<u64>,
    /// Whether it is certain that retention took none.
    is_whole: bool,
}

fn kept_after(console: &Console, store: &Store, revision: u64) -> Result<Kept> {
    // If this is broken off, retention's next run may still take more.
    let is_settled = store.tidy(&console.job).is_ok();
    let (snapshot, mut revisions, mut has_older) = (store.snapshot()?, Vec::new(), false);
    for commit in snapshot.commits(&HistoryFilter::new()) {
        let found = commit?.revision;
        has_older = found <= revision;
        if has_older {
            break;
        }
        revisions.push(found);
    }
    revisions.reverse();
    let bound = snapshot.retention()?.max_bytes.unwrap_or(u64::MAX);
    if !is_settled && snapshot.journal_bytes()? > bound {
        return Ok(Kept { revisions: Vec::new(), is_whole: false });
    }
    Ok(Kept { revisions, is_whole: has_older || snapshot.changes_since(revision).is_ok() })
}

impl Import {
    /// A sentence, if any commit was recorded.
    pub(super) fn way_back(
        &self,
        console: &Console,
        store: &Store,
        recorded: &[u64],
    ) -> Option<String> {
        match kept_after(console, store, recorded.first()? - 1) {
            Ok(kept) if kept.revisions.first() == recorded.first() => {
                undo_notice(&self.store, recorded)
            }
            Ok(_) => Some(ONLY_A_BACKUP.into()),
            Err(error) => Some(format!("The history cannot be read to take it back: {error}")),
        }
    }

    /// The import's own report is lost with its failure, but the history still knows.
    pub(super) fn warn_of_partial_import(&self, console: &Console, store: &Store, began_at: u64) {
        let Ok(kept) = kept_after(console, store, began_at) else { return };
        if let Some(way_back) = undo_notice(&self.store, &kept.revisions) {
            console.warn(format_args!(
                "the import changed what was there before it stopped. {way_back}"
            ));
        }
        if !kept.is_whole {
            console.warn(
                "the history is full (see `chunkvault retention`), so it may lack some of what the import replaced",
            );
        }
    }
}
