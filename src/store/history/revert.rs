//! Rollback and undo. Both compare values, so they work across folds and many levels deep.

use std::collections::BTreeSet;

use super::search::Search;
use crate::error::{Error, ErrorKind, Result};
use crate::format::journal::{
    read_chunk_delta, read_entries, read_header, read_record_delta, read_setting_delta,
};
use crate::format::key;
use crate::format::record::{RecordRow, content_digest, read_record};
use crate::keys::{Coord, Position, join_voxel};
use crate::model::{ChunkDelta, Entry, Intent, Override, Resolved, ScopeEvent, Values, VoxelEdit};
use crate::page::{Page, index_of};
use crate::storage::Step;
use crate::store::chunks::editor::Editor;
use crate::store::chunks::editor::Visibility::Noted;
use crate::store::{Commit, HistoryFilter, Run, Scope, Snapshot, Store, Transaction};

const MAX_LISTED_CONFLICTS: usize = 10_000;

/// What a rollback or an undo did, or in a dry run would do.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Reversal {
    /// The commit that made the change, if there was one. Undoing it is a redo.
    pub commit: Option<Commit>,
    /// Voxel edits, chunk states, records and settings that were put back.
    pub reverted: u64,
    /// Those that were left, because they have changed since.
    pub conflict_count: u64,
    /// The first 10,000 of them.
    pub conflicts: Vec<Conflict>,
    /// Commits that match but whose values were purged, so that they could not be put back.
    pub purged_commits: u64,
    /// Whether the time window reaches back into commits that retention has removed.
    pub reaches_past_journal: bool,
}

/// Something that no longer has the value which the commit at `revision` gave it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the fields name the commit and the thing")]
pub enum Conflict {
    /// A voxel, at a world coordinate.
    #[non_exhaustive]
    Voxel { revision: u64, scope: Scope, at: [i64; 3] },
    /// A chunk's state.
    #[non_exhaustive]
    ChunkState { revision: u64, scope: Scope, at: Coord },
    /// A record.
    #[non_exhaustive]
    Record { revision: u64, key: String },
    /// A palette entry or a setting.
    #[non_exhaustive]
    Setting { revision: u64, scope: Scope },
    /// The scope that the commit wrote to is sealed now, or was dropped.
    #[non_exhaustive]
    Scope { revision: u64, scope: Option<Scope> },
}

impl Reversal {
    fn conflict(&mut self, conflict: impl FnOnce() -> Conflict) {
        self.conflict_count += 1;
        if self.conflicts.len() < MAX_LISTED_CONFLICTS {
            self.conflicts.push(conflict());
        }
    }
}

impl Store {
    /// Puts back what the matching edits changed in chunks, newest first: type, state and author.
    /// A voxel that no longer has the value that the edit gave it is left, and reported.
    ///
    /// It is one new commit made with `intent`, and other transactions wait for it.
    ///
    /// # Errors
    /// `OverLimit` if it passes the limit of a transaction, and those of [`write`](Self::write).
    pub fn rollback(&self, filter: &HistoryFilter, intent: &Intent, run: Run) -> Result<Reversal> {
        self.reverse(intent, run, |tx, past, report| {
            let state = past.journal_state()?;
            report.reaches_past_journal = state
                .floor_time
                .is_some_and(|floor| filter.since.is_none_or(|since| since <= floor));
            let mut search = Search::new(past, filter, past.revision())?;
            while let Some((revision, header)) = search.next(past)? {
                if header.purged {
                    report.purged_commits += u64::from(past.wrote_within(&search, revision)?);
                    continue;
                }
                past.scan_journal(key::journal(revision, 0), revision, |row| {
                    for entry in row.entries {
                        if let Entry::Chunk { grid, at, values, .. } = entry
                            && let Some(scope) = search.scope_of(past, grid, at)?
                            && tx.is_open_to(revision, &scope, report)?
                        {
                            let target =
                                Target { revision, scope: &scope, at, only: search.position };
                            tx.revert_chunk(&target, &read_chunk_delta(values)?, report)?;
                        }
                    }
                    Ok(Step::Next)
                })?;
            }
            Ok(())
        })
    }

    /// Puts back all that some commits changed, such as those of one brush stroke. If anything has
    /// changed since, it reports the conflicts and changes nothing. Heads and LODs never conflict.
    /// Records come back with a new version, and a scope that a commit made stays.
    ///
    /// ```
    /// use chunkvault::{Intent, Run, Store};
    ///
    /// let store = Store::in_memory()?;
    /// let world = store.scope("")?;
    /// let edit = store.write(|tx| tx.set_voxel(&world, [1, 2, 3], 7))?;
    /// let undone = store.undo(&[edit.revision()], &Intent::edit(), Run::Apply)?;
    /// assert!(undone.conflicts.is_empty() && store.voxel(&world, [1, 2, 3])?.is_none());
    /// # Ok::<(), chunkvault::Error>(())
    /// ```
    ///
    /// # Errors
    /// `NotFound` for a revision that is not in the journal, was not recorded or was purged.
    /// `InvalidInput` for one that sealed, reshaped or dropped a scope.
    pub fn undo(&self, revisions: &[u64], intent: &Intent, run: Run) -> Result<Reversal> {
        self.reverse(intent, run, |tx, past, report| {
            let mut removed = Removed::new();
            for &revision in revisions.iter().collect::<BTreeSet<_>>().into_iter().rev() {
                tx.undo_commit(past, revision, report, &mut removed).map_err(|error| {
                    error.within(format_args!("revision {revision} cannot be undone"))
                })?;
            }
            for (revision, key) in removed {
                // What was loaded onto a record since would be left without a carrier.
                if tx.record(&key)?.is_none() && !tx.cargo_of(&key)?.is_empty() {
                    report.conflict(|| Conflict::Record { revision, key });
                }
            }
            if report.conflict_count > 0 {
                report.reverted = 0;
                tx.abandon();
            }
            Ok(())
        })
    }

    fn reverse(
        &self,
        intent: &Intent,
        run: Run,
        work: impl FnOnce(&mut Transaction<'_>, &Snapshot, &mut Reversal) -> Result<()>,
    ) -> Result<Reversal> {
        let work = |tx: &mut Transaction<'_>| {
            let (past, mut report) = (tx.snapshot(), Reversal::default());
            work(tx, &past, &mut report).map(|()| report)
        };
        if run == Run::Dry {
            return self.core.rehearse(intent, work);
        }
        let (commit, report) = self.write_as(intent, work)?.split();
        Ok(Reversal { commit: Some(commit).filter(Commit::changed), ..report })
    }
}

/// The records whose creation an undo took back, with the revision that created each.
type Removed = Vec<(u64, String)>;

/// The chunk that a journal entry is about, and the one voxel of it that is wanted, if only one is.
struct Target<'a> {
    revision: u64,
    scope: &'a Scope,
    at: Coord,
    only: Option<Position>,
}

impl Transaction<'_> {
    fn undo_commit(
        &mut self,
        past: &Snapshot,
        revision: u64,
        report: &mut Reversal,
        removed: &mut Removed,
    ) -> Result<()> {
        let fault = match past.commit_header(revision)? {
            None => Some("it is not in the journal"),
            Some(header) if header.purged => Some("its values were purged"),
            Some(header) => (!header.recorded).then_some("it was not recorded"),
        };
        fault.map_or(Ok(()), |fault| Err(Error::not_found(fault)))?;
        let mut rows = Vec::new();
        past.scan_journal(key::journal(revision, 0), revision, |row| {
            rows.push(if row.number == 0 { read_header(row.bytes)?.1 } else { row.bytes }.to_vec());
            Ok(Step::Next)
        })?;
        // Backwards, since a commit can write one record or setting more than once.
        for row in rows.iter().rev() {
            for entry in read_entries(row)?.into_iter().rev() {
                self.undo_entry(past, revision, entry, report, removed)?;
            }
        }
        Ok(())
    }

    fn undo_entry(
        &mut self,
        past: &Snapshot,
        revision: u64,
        entry: Entry<'_>,
        report: &mut Reversal,
        removed: &mut Removed,
    ) -> Result<()> {
        let (grid, values) = match entry {
            Entry::Scope { event: ScopeEvent::Created, .. } | Entry::Record { values: [], .. } => {
                return Ok(());
            }
            Entry::Scope { key, .. } => {
                return Err(Error::invalid(format_args!(
                    "it changed or dropped the scope {key:?}"
                )));
            }
            Entry::Record { key, from, to, values } => {
                for spot in [from, to].into_iter().flatten() {
                    if self.open_scope(past, revision, spot.scope, report)?.is_none() {
                        return Ok(());
                    }
                }
                return self.revert_record(revision, key, values, report, removed);
            }
            Entry::Chunk { grid, values, .. } | Entry::Setting { grid, values, .. } => {
                (grid, values)
            }
        };
        let Some(scope) = self.open_scope(past, revision, grid, report)? else { return Ok(()) };
        match entry {
            Entry::Chunk { at, .. } => self.revert_chunk(
                &Target { revision, scope: &scope, at, only: None },
                &read_chunk_delta(values)?,
                report,
            ),
            Entry::Setting { name, .. } => {
                let Values { before, after } = read_setting_delta(values)?;
                if self.snapshot.raw_setting(&scope, name)? != after {
                    report.conflict(|| Conflict::Setting { revision, scope });
                    return Ok(());
                }
                report.reverted += 1;
                self.set_raw_setting(&scope, name, before)
            }
            Entry::Record { .. } | Entry::Scope { .. } => Ok(()),
        }
    }

    fn open_scope(
        &mut self,
        past: &Snapshot,
        revision: u64,
        grid: u32,
        report: &mut Reversal,
    ) -> Result<Option<Scope>> {
        let Some(scope) = past.scope_by_number(grid)? else {
            report.conflict(|| Conflict::Scope { revision, scope: None });
            return Ok(None);
        };
        Ok(self.is_open_to(revision, &scope, report)?.then_some(scope))
    }

    fn is_open_to(&mut self, revision: u64, scope: &Scope, report: &mut Reversal) -> Result<bool> {
        let sealed = self.grid(scope.root())?.sealed;
        if sealed {
            report.conflict(|| Conflict::Scope { revision, scope: Some(scope.clone()) });
        }
        Ok(!sealed)
    }

    fn revert_chunk(
        &mut self,
        target: &Target<'_>,
        delta: &ChunkDelta,
        report: &mut Reversal,
    ) -> Result<()> {
        let &Target { revision, scope, at, only } = target;
        let current = self.chunk(scope, at)?;
        let still_stands = |edit: &VoxelEdit| {
            Resolved::same_value(
                &current.as_ref().and_then(|chunk| chunk.0.resolve(edit.position)),
                &edit.after,
            )
        };
        let (edits, changed): (Vec<_>, Vec<_>) =
            delta.voxel_edits(only).into_iter().partition(still_stands);
        for edit in &changed {
            report.conflict(|| Conflict::Voxel {
                revision,
                scope: scope.clone(),
                at: join_voxel(at, edit.position),
            });
        }
        let mut state = delta.state.as_ref().filter(|_| only.is_none());
        if let Some(Values { after, .. }) = state {
            let with_state = current.as_ref().filter(|chunk| chunk.head().has_state());
            if with_state.map(|chunk| self.snapshot.state_at(chunk.0.home)).transpose()? != *after {
                report.conflict(|| Conflict::ChunkState { revision, scope: scope.clone(), at });
                state = None;
            }
        }
        let whole = only.is_none() && changed.is_empty();
        let had_chunk = current.is_some();
        drop(current);
        if edits.is_empty() && state.is_none() && !(whole && (had_chunk || delta.deleted)) {
            return Ok(());
        }
        report.reverted += edits.len() as u64 + u64::from(state.is_some());
        self.attempt(|tx| {
            let is_empty = tx.edit(scope, at, Noted, |editor| {
                if !edits.is_empty() || whole && delta.pages.is_some() {
                    restore_voxels(editor, delta, edits, only.is_none(), whole)?;
                }
                if let Some(state) = state {
                    editor.changed_content(false);
                    editor.set_state(state.before.clone())?;
                }
                if let Some(birth) = delta.birth.filter(|_| !had_chunk) {
                    (editor.chunk.head.created_at, editor.chunk.head.outside_id) = birth;
                }
                for (level, lod) in delta.old_lods.iter().filter(|_| whole) {
                    editor.set_lod(*level, lod.as_ref())?;
                }
                Ok(editor.chunk.is_empty())
            })?;
            if is_empty && !delta.existed {
                tx.remove_chunk(scope, at, Noted)?;
            }
            Ok(())
        })
    }

    fn revert_record(
        &mut self,
        revision: u64,
        key: &str,
        values: &[u8],
        report: &mut Reversal,
        removed: &mut Removed,
    ) -> Result<()> {
        let delta = read_record_delta(values)?;
        let (epoch, version, digest) = match self.live_row(key)? {
            Some(RecordRow::Live(record, _)) => {
                (record.epoch, record.version, Some(content_digest(record.storable()?)))
            }
            Some(RecordRow::Deleted(marker)) => (marker.epoch, marker.version, None),
            None => (0, 0, None),
        };
        let restored = match delta.before.map(|row| read_record(key, &row)).transpose()? {
            _ if digest != delta.after_digest => false,
            Some(RecordRow::Live(mut record, _)) => {
                (record.epoch, record.saved_at) = (record.epoch.max(epoch), self.header.time);
                record.version = version.max(record.version).saturating_add(1);
                match self.refuse_carrier_cycle(&record) {
                    Err(error) if error.kind() == ErrorKind::InvalidInput => false,
                    outcome => {
                        let spot = outcome.and_then(|()| self.spot_for(&record.place))?;
                        self.replace_record(key, &RecordRow::Live(record, spot)).map(|()| true)?
                    }
                }
            }
            _ if digest.is_none() => true,
            _ => {
                removed.push((revision, key.into()));
                self.leave_marker(key, epoch, version).map(|()| true)?
            }
        };
        match restored {
            true => report.reverted += 1,
            false => report.conflict(|| Conflict::Record { revision, key: key.into() }),
        }
        Ok(())
    }
}

/// `all` unless one voxel was asked for; `whole` if besides none of them has changed since.
fn restore_voxels(
    editor: &mut Editor<'_>,
    delta: &ChunkDelta,
    edits: Vec<VoxelEdit>,
    all: bool,
    whole: bool,
) -> Result<()> {
    let bytes = |page: &Option<Page>| page.as_ref().map(|page| *page.voxels());
    let current = bytes(&editor.chunk.page);
    let mut page = current;
    let page_was_added = delta.pages.as_ref().is_some_and(|pages| pages.before.is_none());
    if let Some(pages) = &delta.pages {
        let is_untouched = current == bytes(&pages.after);
        if all && is_untouched && current.is_none() || whole && (is_untouched || page_was_added) {
            page = bytes(&pages.before);
            unfold_kept_overrides(editor, delta, pages)?;
        }
    }
    editor.changed_voxels(false);
    for VoxelEdit { position, before, .. } in edits {
        let in_page = page.as_mut().zip(index_of(position)).map(|(page, index)| &mut page[index]);
        match (before, in_page) {
            (Some(Resolved { voxel, in_page: true, .. }), Some(byte)) => {
                *byte = voxel.as_page_byte().unwrap_or(*byte)
            }
            (Some(Resolved { voxel, author, .. }), _) => {
                editor.set_override(
                    position,
                    Override { author, written_at: Some(editor.now()), ..Override::new(voxel) },
                )?;
                continue;
            }
            // The page must stay for the voxels that conflict, and a page cannot hold "nothing".
            (None, Some(byte)) if page_was_added => *byte = 0,
            (None, _) => {}
        }
        editor.remove_override(position);
    }
    if page != current {
        editor.replace_page(page.as_ref().map(Page::new));
    }
    Ok(())
}

/// An override that outlasted a new page may have been folded into it since. It must not go with it.
fn unfold_kept_overrides(
    editor: &mut Editor<'_>,
    delta: &ChunkDelta,
    pages: &Values<Page>,
) -> Result<()> {
    for VoxelEdit { position, after, .. } in
        delta.edits.iter().filter(|edit| edit.before == edit.after)
    {
        let (Some(kept), Some(now @ Resolved { in_page: true, .. })) =
            (after, editor.chunk.resolve(*position))
        else {
            continue;
        };
        let written =
            pages.after.as_ref().zip(index_of(*position)).map(|(page, index)| page.voxels()[index]);
        if now.voxel == kept.voxel || now.voxel.as_page_byte() != written {
            let author = kept.author.filter(|_| now.voxel == kept.voxel);
            editor.set_override(
                *position,
                Override { author, written_at: Some(editor.now()), ..Override::new(now.voxel) },
            )?;
        }
    }
    Ok(())
}
