//! Carries out what imported items ask for. What is stored already is not written again.

use std::collections::{BTreeMap, HashSet};

use super::parse::{Action, GivenChunk, GivenScope};
use super::{APP_ID, ImportOptions, Imported};
use crate::error::{Error, Result};
use crate::maintenance::OWN_SETTINGS;
use crate::{
    Cargo, Chunk, ChunkUpdate, Coord, Lod, Override, Page, Record, Scope, Snapshot, SyncState,
    Transaction,
};

pub(super) struct Applier<'a, 'b> {
    pub tx: &'a mut Transaction<'b>,
    pub options: &'a ImportOptions,
    pub report: &'a mut Imported,
    /// The store before this transaction.
    pub before: Snapshot,
    pub written: HashSet<(Scope, Coord)>,
}

impl Applier<'_, '_> {
    pub fn apply(&mut self, action: &Action) -> Result<()> {
        let tx = &mut *self.tx;
        match action {
            Action::Chunk(given) => self.chunk(given),
            Action::Record(record) => self.record(record),
            Action::Scope(given) => self.scope(given),
            Action::Begin(flags) => {
                flags.iter().try_for_each(|(name, guards)| tx.set_host_flag(name, *guards))
            }
            Action::DeleteChunk { scope_key, at } => {
                let scope = tx.scope(scope_key)?;
                self.written.insert((scope.clone(), *at));
                tx.chunk(&scope, *at)?.map_or(Ok(()), |_| tx.delete_chunk(&scope, *at).map(drop))
            }
            Action::Register { scope_key, part_id, at } => {
                let scope = tx.scope(scope_key)?;
                at.map_or(Ok(()), |at| tx.register(&scope, at).map(drop))?;
                if at.is_none() { tx.register_part(&scope, part_id).map(drop) } else { Ok(()) }
            }
            Action::Seal { scope_key } => tx.scope(scope_key).and_then(|scope| tx.seal(&scope)),
            Action::DeleteRecord { key, .. } if self.options.overwrite_records => {
                tx.discard_record(key)
            }
            Action::DeleteRecord { key, epoch } => {
                tx.delete_record(key, *epoch, Cargo::Refuse).map(drop)
            }
            Action::End => Ok(()),
        }
    }

    fn record(&mut self, given: &Record) -> Result<()> {
        let mut record = given.clone();
        let minted = Record::mint_legacy_ids([&mut record]) as u64;
        self.report.records += 1;
        let is_same = |old: &Record| {
            let same_stamps = [0, old.version].contains(&record.version)
                && [0, old.saved_at].contains(&record.saved_at);
            same_stamps && old.same_content(&record) && old.lists == record.lists
        };
        if self.tx.record(&record.key)?.is_some_and(|old| is_same(&old)) {
            self.report.unchanged += 1;
            return Ok(());
        }
        self.report.minted_ids += minted;
        if self.options.overwrite_records {
            self.tx.overwrite_record(&record)
        } else {
            self.tx.import_record(&record).map(drop)
        }
    }

    fn chunk(&mut self, given: &GivenChunk) -> Result<()> {
        let (at, tx) = (given.at, &mut *self.tx);
        if given.is_truncated && !self.options.allow_truncated {
            let cause = "has voxelStatesTruncated set, so it lacks some of its edits; fetch them all, or allow truncated chunks";
            return Err(Error::invalid(format_args!(
                "chunk {},{},{} {cause}",
                at[0], at[1], at[2]
            )));
        }
        let scope = tx.scope(given.scope_key.as_ref().unwrap_or(&self.options.scope_key))?;
        if let Some(app_id) = &given.app_id
            && app_id.as_bytes() != self.before.setting(&scope, APP_ID)?.as_deref().unwrap_or(b"0")
        {
            tx.set_setting(&scope, APP_ID, Some(app_id.as_bytes()))?;
        }
        self.report.chunks += 1;
        let old = tx.chunk(&scope, at)?;
        if self.written.insert((scope.clone(), at))
            && let Some(old) = &old
            && is_stored(&self.before, &scope, old, given)?
        {
            self.report.unchanged += 1;
            return Ok(());
        }
        let mut update = match &given.page {
            Some(Some(page)) => ChunkUpdate::new().page(page).keep_overrides(),
            Some(None) => ChunkUpdate::new().no_page().keep_overrides(),
            None => ChunkUpdate::new(),
        };
        if let Some(overrides) = &given.overrides {
            update = update.overrides(overrides.iter().cloned());
        }
        if let Some(state) = &given.state {
            update = update.state(state.as_deref());
        }
        let old = old.map(|old| *old.head());
        let writes_voxels = given.page.is_some() || given.overrides.is_some();
        if let Some(lods) = &given.lods {
            let fresh =
                old.filter(|_| !writes_voxels).map_or(tx.revision(), |old| old.voxel_revision());
            update =
                update.lods(lods.iter().map(|lod| {
                    Lod::new(lod.level, if lod.is_stale { 0 } else { fresh }, &lod.data)
                }));
        }
        tx.update_chunk(&scope, at, update)?;
        tx.edit_head(&scope, at, |head| {
            head.origin = given.origin.unwrap_or(head.origin);
            head.owner = given.owner.unwrap_or(old.and_then(|old| old.owner));
            head.created_at = given.created_at.unwrap_or(head.created_at);
            head.updated_at = given.updated_at.unwrap_or(head.updated_at);
            head.voxels_updated_at =
                given.voxels_updated_at.unwrap_or(old.and_then(|old| old.voxels_updated_at));
            head.uploaded_at = given.uploaded_at.unwrap_or(head.uploaded_at);
            head.outside_id = given.id.unwrap_or(head.outside_id).filter(|&id| id != head.id().0);
        })?;
        given.sync_tag.as_ref().map_or(Ok(()), |tag| tx.mark_in_sync(&scope, at, tag))
    }

    fn scope(&mut self, given: &GivenScope) -> Result<()> {
        let tx = &mut *self.tx;
        let scope = match (tx.find_scope(&given.key)?, &given.host, &given.template) {
            (Some(scope), ..) => scope,
            (None, Some(host), _) => {
                tx.scope(host).and_then(|host| tx.host_grid(&host, &given.key, &given.layout))?
            }
            (None, None, Some(template)) => {
                tx.scope(template).and_then(|template| tx.fork(&template, &given.key))?
            }
            (None, None, None) => tx.create_scope(&given.key, &given.layout)?,
        };
        let now = tx.snapshot();
        let (info, palette, settings) =
            (now.scope_info(&scope)?, now.palette(&scope)?, now.settings(&scope)?);
        if given.template.is_some()
            && info.template.as_ref().map(Scope::key) != given.template.as_deref()
        {
            return Err(Error::conflict(format_args!(
                "{scope} exists, and is not an instance of the export's template"
            )));
        }
        if info.layout != given.layout {
            tx.set_layout(&scope, &given.layout)?;
        }
        tx.set_partial(&scope, info.partial || given.partial)?;
        // What an instance inherits and the export does not list, the instance had removed.
        let is_whole = info.template.is_some() || self.options.overwrite_records;
        let given_palette: BTreeMap<_, _> =
            given.palette.iter().map(|(number, info)| (*number, info)).collect();
        for number in given_palette.keys().chain(palette.keys().filter(|_| is_whole)) {
            match (palette.get(number), given_palette.get(number).copied()) {
                (own, new) if own == new => {}
                (Some(own), Some(new)) if own.name != new.name && !is_whole => {
                    let advice =
                        "import into a new store, and copy from there to match types by name";
                    return Err(Error::conflict(format_args!(
                        "type {number} is {:?} in {scope}, and {:?} in the export; {advice}",
                        own.name, new.name
                    )));
                }
                (_, new) => tx.set_type(&scope, *number, new)?,
            }
        }
        let given_settings: BTreeMap<_, _> =
            given.settings.iter().map(|(name, value)| (name, value.as_slice())).collect();
        for name in given_settings
            .keys()
            .copied()
            .chain(settings.keys().filter(|name| is_whole && !name.starts_with(OWN_SETTINGS)))
        {
            let new = given_settings.get(name).copied();
            if settings.get(name).map(|own| &**own) != new {
                tx.set_setting(&scope, name, new)?;
            }
        }
        Ok(())
    }
}

/// Whether the chunk already has all that is given.
fn is_stored(before: &Snapshot, scope: &Scope, old: &Chunk, given: &GivenChunk) -> Result<bool> {
    fn agrees<T: PartialEq>(given: Option<T>, stored: T) -> bool {
        given.is_none_or(|given| given == stored)
    }
    let (head, at) = (old.head(), old.at());
    let same_override = |(new, stored): (&(_, Override), (_, &Override))| {
        let ((position, new), (stored_position, stored)) = (new, stored);
        (*position, &new.voxel) == (stored_position, &stored.voxel)
            && agrees(new.author.map(Some), stored.author)
            && agrees(new.written_at.map(Some), stored.written_at)
    };
    let same_overrides = |given: &Vec<_>| {
        given.len() == head.override_count()
            && given.iter().zip(old.overrides_as_written()).all(same_override)
    };
    let same_so_far =
        agrees(given.page.as_ref().map(|page| page.as_ref().map(Page::voxels)), old.page())
            && given.overrides.as_ref().is_none_or(same_overrides)
            && agrees(
                given.id.map(|id| id.unwrap_or(head.id().0)),
                head.outside_id.unwrap_or(head.id().0),
            )
            && agrees(given.origin, head.origin)
            && agrees(given.owner, head.owner)
            && agrees(given.created_at, head.created_at)
            && agrees(given.updated_at, head.updated_at)
            && agrees(given.voxels_updated_at, head.voxels_updated_at)
            && agrees(given.uploaded_at, head.uploaded_at);
    if !same_so_far
        || !agrees(
            given.state.as_ref().map(Option::as_deref),
            before.chunk_state(scope, at)?.as_deref(),
        )
    {
        return Ok(false);
    }
    let mut lods: Option<Vec<_>> =
        given.lods.as_ref().map(|lods| lods.iter().map(|lod| (lod.level, &*lod.data)).collect());
    lods.iter_mut().for_each(|lods| lods.sort_unstable());
    Ok(agrees(
        lods,
        before.lods(scope, at, ..)?.iter().map(|lod| (lod.level(), lod.data())).collect(),
    ) && agrees(
        given.sync_tag.clone().map(|tag| SyncState::InSync { tag }),
        before.sync_state(scope, at)?,
    ))
}
