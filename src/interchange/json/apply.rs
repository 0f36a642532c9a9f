//! Carries out what imported items ask for. What is stored already is not written again.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::APP_ID;
use super::parse::{Action, GivenChunk, GivenScope};
use super::stored::is_stored;
use crate::channels::ChannelInfo;
use crate::chunks::Origin;
use crate::error::{Error, Result};
use crate::files::FileInfo;
use crate::format::key;
use crate::importing::ImportOptions;
use crate::interchange::replacing::{Commits, KeySet, Tally};
use crate::model::{Shelf, file_of_setting};
use crate::modes::Access;
use crate::{Cargo, Chunk, ChunkUpdate, Coord, Lod, Record, Run, Scope, Snapshot, Transaction};

/// What an import has written so far, by which it tells its own data from what it replaces.
#[derive(Default)]
pub(super) struct Written {
    pub records: KeySet,
    /// The instances that it made. Their templates' chunks are not replaced by their own.
    pub instances: HashSet<String>,
}

/// What one transaction did.
#[derive(Default)]
pub(super) struct Applied {
    pub chunks: u64,
    pub records: u64,
    pub unchanged: u64,
    pub minted_ids: u64,
    pub remarks: BTreeMap<&'static str, u64>,
    pub record_keys: HashSet<String>,
    pub instances: Vec<String>,
    pub scopes: BTreeSet<String>,
}

pub(super) struct Applier<'a, 'b> {
    pub tx: &'a mut Transaction<'b>,
    pub options: &'a ImportOptions,
    pub commits: &'a Commits<'a>,
    pub earlier: &'a Written,
    pub tally: &'a mut Tally,
    pub report: Applied,
    /// The store before this transaction.
    pub before: Snapshot,
    pub written: HashSet<(Scope, Coord)>,
    pub new_app_ids: HashSet<Scope>,
}

impl Applier<'_, '_> {
    pub fn apply(&mut self, action: &Action) -> Result<()> {
        let tx = &mut *self.tx;
        match action {
            Action::Chunk(given) => {
                // Only a full export has the origin. Its chunks are whole, as a remote's are.
                tx.is_bringing_in = given.origin.is_some() || given.sync_tag.is_some();
                self.chunk(given).map(|()| self.tx.is_bringing_in = false)
            }
            Action::Record(record) => self.record(record),
            Action::Scope(given) => self.scope(given),
            // A dry run keeps no scope that it makes.
            Action::Land(given) => match tx.find_scope(&given.scope_key)? {
                Some(scope) => given.apply(tx, &scope),
                None => Ok(()),
            },
            Action::NameActor { actor, name } => {
                let old = tx.snapshot().actor_name(*actor)?;
                self.tally.replaced.settings += u64::from(old.is_some_and(|old| old != *name));
                tx.name_actor(*actor, Some(name))
            }
            Action::Begin { flags, game_version } => {
                tx.admit_types_of(*game_version)?;
                flags.iter().try_for_each(|(name, guards)| tx.set_host_flag(name, *guards))
            }
            Action::DeleteChunk { scope_key, at } => {
                let scope = tx.scope(scope_key)?;
                self.written.insert((scope.clone(), *at));
                let Some(old) = tx.chunk(&scope, *at)? else { return Ok(()) };
                self.count_replaced_chunk(&scope, &old);
                self.tx.bringing_in(|tx| tx.delete_chunk(&scope, *at)).map(drop)
            }
            Action::Reshape { scope_key, layout } => {
                let Some(scope) = tx.find_scope(scope_key)? else { return Ok(()) };
                if tx.snapshot().scope_info(&scope)?.layout != *layout {
                    tx.set_layout(&scope, layout)?;
                    self.remark("Scopes whose layout is changed, which no undo takes back", 1);
                }
                Ok(())
            }
            // A dry run keeps no scope that it makes, and a place replaces nothing.
            Action::Register { .. } if self.commits.run == Run::Dry => Ok(()),
            Action::Register { scope_key, part_id, at } => {
                let scope = tx.scope(scope_key)?;
                at.map_or(Ok(()), |at| tx.register(&scope, at).map(drop))?;
                if at.is_none() { tx.register_part(&scope, part_id).map(drop) } else { Ok(()) }
            }
            Action::Seal { scope_key } => {
                tx.scope(scope_key).and_then(|scope| tx.seal(&scope))?;
                let may_hinder_undo = !self.commits.replaced.is_empty();
                self.remark(
                    "Scopes that are sealed, and must be unsealed for an undo in them",
                    may_hinder_undo.into(),
                );
                Ok(())
            }
            Action::DeleteRecord { key, epoch } => {
                if tx.record(key)?.is_some() {
                    self.count_replaced_record(key);
                }
                match self.options.overwrite_records {
                    true => self.tx.discard_record(key),
                    false => self.tx.delete_record(key, *epoch, Cargo::Refuse).map(drop),
                }
            }
            // The import puts a file together itself.
            Action::File(_) | Action::End => Ok(()),
        }
    }

    fn remark(&mut self, remark: &'static str, count: u64) {
        if count > 0 {
            *self.report.remarks.entry(remark).or_default() += count;
        }
    }

    fn count_replaced_chunk(&mut self, scope: &Scope, old: &Chunk) {
        let revision = old.head().revision();
        if self.earlier.instances.contains(scope.root().key()) || !old.head().has_content() {
            return;
        }
        if revision == self.tx.revision()
            || self.commits.own_revisions().binary_search(&revision).is_ok()
        {
            self.count_repeat();
        } else {
            self.tally.replaced.chunks += 1;
        }
    }

    fn count_replaced_record(&mut self, key: &str) {
        if self.report.record_keys.contains(key) || self.earlier.records.contains(key) {
            self.count_repeat();
        } else {
            self.tally.replaced.records += 1;
        }
    }

    fn count_repeat(&mut self) {
        self.remark("Chunks and records that come again in the input, where the later wins", 1);
        self.tally.continues_recorded |= !self.commits.recorded.is_empty();
    }

    fn record(&mut self, given: &Record) -> Result<()> {
        let mut record = given.clone();
        let minted = Record::mint_legacy_ids([&mut record]) as u64;
        self.report.records += 1;
        self.report.scopes.insert(record.place.saved().scope_key.into());
        let is_same = |old: &Record| {
            let same_stamps = [0, old.version].contains(&record.version)
                && [0, old.saved_at].contains(&record.saved_at);
            same_stamps && old.same_content(&record) && old.lists == record.lists
        };
        match self.tx.record(&record.key)? {
            Some(old) if is_same(&old) => {
                self.report.unchanged += 1;
                return Ok(());
            }
            Some(_) => self.count_replaced_record(&record.key),
            None => {}
        }
        self.report.record_keys.insert(record.key.clone());
        self.report.minted_ids += minted;
        if self.options.overwrite_records {
            self.tx.overwrite_record(&record)
        } else {
            self.tx.import_record(&record).map(drop)
        }
    }

    fn chunk(&mut self, given: &GivenChunk) -> Result<()> {
        let (at, tx) = (given.at, &mut *self.tx);
        if given.is_truncated && !self.options.allows_truncated {
            let cause = "has voxelStatesTruncated set, so it lacks some of its edits; fetch them all, or allow truncated chunks";
            return Err(Error::invalid(format_args!(
                "chunk {},{},{} {cause}",
                at[0], at[1], at[2]
            )));
        }
        let scope = tx.scope(given.scope_key.as_ref().unwrap_or(&self.options.scope_key))?;
        if let Some(app_id) = given.app_id.as_ref().map(String::as_bytes) {
            let stored = self.before.setting(&scope, APP_ID)?;
            if app_id != stored.as_deref().unwrap_or(b"0") {
                tx.set_setting(&scope, APP_ID, Some(app_id))?;
                let is_first = self.new_app_ids.insert(scope.clone());
                self.tally.replaced.settings += u64::from(is_first && stored.is_some());
            }
        }
        for info in given.declared_channels.iter().flatten() {
            tx.declare_like(&scope, info)?;
        }
        self.report.scopes.insert(scope.key().into());
        self.report.chunks += 1;
        if given.derived_only {
            self.written.insert((scope.clone(), at));
            return self.channels(&scope, given);
        }
        let old = tx.chunk(&scope, at)?.filter(|old| old.head().has_content());
        if self.written.insert((scope.clone(), at))
            && let Some(old) = &old
            && is_stored(&self.before, &scope, old, given)?
        {
            self.report.unchanged += 1;
            return Ok(());
        }
        if let Some(old) = &old {
            self.count_replaced_chunk(&scope, old);
        }
        self.remark(
            "Truncated chunks, which lack some of their overrides",
            given.is_truncated.into(),
        );
        if let Some(overrides) = &given.overrides {
            let positions: BTreeSet<_> = overrides.iter().map(|(position, _)| position).collect();
            let shadowed = (overrides.len() - positions.len()) as u64;
            self.remark("Overrides left out for a later one at the same position", shadowed);
        }
        let tx = &mut *self.tx;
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
        self.channels(&scope, given)?;
        let tx = &mut *self.tx;
        tx.edit_head(&scope, at, |head| {
            // A chunk that is written over is no longer the terrain that it was.
            head.origin = given.origin.unwrap_or(if old.is_some() && writes_voxels {
                Origin::Edited
            } else {
                head.origin
            });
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

    /// A channel that the line does not name goes back to its default.
    fn channels(&mut self, scope: &Scope, given: &GivenChunk) -> Result<()> {
        let Some(pages) = &given.channels else { return Ok(()) };
        let declared = self.tx.snapshot.any_channels(scope)?;
        let stored = self.tx.chunk(scope, given.at)?.map_or(0, |old| old.head().contents.channels);
        // A dry run keeps no declaration from one line to the next.
        for (name, page) in pages.iter().filter(|_| self.commits.run != Run::Dry) {
            let fits = |info: &ChannelInfo| info.name == *name && info.width() == page.width();
            if !declared.iter().any(|channel| fits(channel.info())) {
                let bits = 8 * page.width();
                return Err(Error::invalid(format_args!(
                    "{scope} has no channel {name:?} of {bits} bits"
                )));
            }
        }
        for channel in declared.iter().filter(|channel| given.speaks_of(&channel.info().name)) {
            let info = channel.info();
            let page = pages.get(&info.name).filter(|page| page.width() == info.width());
            if page.is_some()
                || stored & info.bit() != 0 && (info.is_derived() || !given.derived_only)
            {
                self.tx.put_samples(channel, given.at, page.cloned())?;
            }
        }
        Ok(())
    }

    fn scope(&mut self, given: &GivenScope) -> Result<()> {
        let tx = &mut *self.tx;
        self.report.scopes.insert(given.key.clone());
        let found = tx.find_scope(&given.key)?;
        let existed = found
            .as_ref()
            .is_some_and(|scope| !self.earlier.instances.contains(scope.root().key()));
        let scope = match (found, &given.host, &given.template) {
            (Some(scope), ..) => scope,
            // Its template or its host may be one that this dry run has not kept.
            (None, ..) if self.commits.run == Run::Dry => return Ok(()),
            (None, Some(host), _) => {
                tx.scope(host).and_then(|host| tx.host_grid(&host, &given.key, &given.layout))?
            }
            (None, None, Some(template)) => {
                self.report.instances.push(given.key.clone());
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
        if given.partial {
            tx.set_partial(&scope, true)?;
        }
        given.channels.iter().try_for_each(|info| tx.declare_like(&scope, info).map(drop))?;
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
                (own, new) => {
                    self.tally.replaced.settings += u64::from(existed && own.is_some());
                    tx.set_type(&scope, *number, new)?
                }
            }
        }
        let given_settings =
            given.settings.iter().filter(|(name, _)| Shelf::of(name) == Shelf::Setting);
        let given_settings: BTreeMap<_, _> =
            given_settings.map(|(name, value)| (name, value.as_slice())).collect();
        for name in given_settings.keys().copied().chain(settings.keys().filter(|_| is_whole)) {
            let new = given_settings.get(name).copied();
            if settings.get(name).map(|own| &**own) != new {
                self.tally.replaced.settings += u64::from(existed && settings.contains_key(name));
                tx.set_setting(&scope, name, new)?;
            }
        }
        self.files_among_settings(&scope, given)
    }

    /// Versions 1 and 2 of the full export have a world's files there.
    fn files_among_settings(&mut self, scope: &Scope, given: &GivenScope) -> Result<()> {
        let own = self.tx.snapshot().files(scope)?.into_iter();
        let mut own: BTreeMap<_, _> = own.map(|file| (file.name.clone(), file)).collect();
        for (setting, bytes) in &given.settings {
            let Some(name) = file_of_setting(setting) else { continue };
            let file =
                FileInfo { name, bytes: bytes.len() as u64, digest: blake3::hash(bytes).into() };
            let old = own.remove(&file.name);
            if old.as_ref() == Some(&file) {
                continue;
            }
            if self.commits.run == Run::Apply && !file.defines_world() {
                self.commits.store.narrow_to(Access::OWNER);
            }
            self.tally.replaced.settings += u64::from(old.is_some());
            self.tx.set_file(scope, &file.name, None)?;
            self.tx.set_raw_setting(scope, &key::setting_name(setting), Some(bytes[..].into()))?;
        }
        let mut gone = own.keys().filter(|_| self.options.overwrite_records);
        gone.try_for_each(|name| self.tx.set_file(scope, name, None))
    }
}
