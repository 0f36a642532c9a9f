//! Fetching and checking all that a pull needs of one scope, before any of it shows in the store.

use std::collections::{BTreeSet, HashSet};

use super::Remote;
use super::files::FileList;
use super::local::Local;
use super::manifest::{Manifest, Pack};
use super::pull_options::PullOptions;
use super::pushes::Pushes;
use super::staging::{Staging, Wanted};
use crate::error::{Error, Result};
use crate::files::reads::FileChanges;
use crate::files::writes::StagedFile;
use crate::files::{FileInfo, Files};
use crate::format::key;
use crate::maintenance::with_cargo;
use crate::model::LUANTI_SETTINGS;
use crate::modes::Access;
use crate::{Area, Job, Scope, Snapshot, Store};

/// A private file that none of the latest so many pushes has counts as never pushed.
const MAX_PUSHES_SEARCHED: usize = 64;

/// How much of a scope was fetched.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Extent {
    All,
    /// The pushes since the one that the store has.
    Changes,
    Box(Area),
}

pub(super) struct Arrival<'a> {
    pub pushes: &'a Pushes,
    pub local: Local,
    pub extent: Extent,
    pub staging: Staging,
    /// Whether the remote's settings and files take the place of the store's.
    pub is_redefined: bool,
    pub files: FileChanges,
    pub staged_files: Vec<StagedFile>,
    pub private_files_left: u64,
    /// The size of the objects of those files.
    pub file_bytes: u64,
}

pub(super) struct Fetcher<'a> {
    pub store: &'a Store,
    /// The store as it was examined.
    pub ours: &'a Snapshot,
    pub remote: &'a Remote,
    pub options: &'a PullOptions,
    pub job: &'a Job,
}

impl Fetcher<'_> {
    /// `None` if the store has the latest push already.
    pub fn fetch<'a>(&self, pushes: &'a Pushes, local: Local) -> Result<Option<Arrival<'a>>> {
        let (latest, news) = (pushes.latest()?, local.news(&pushes.chain));
        // The files of an early push are only known from its first line on.
        let has_lists = news.is_some_and(|news| !news.iter().any(Manifest::has_files_in_settings));
        let extent = match self.options.area {
            Some(area) => Extent::Box(area),
            None if has_lists && local.is_as_pushed() => Extent::Changes,
            None => Extent::All,
        };
        if extent == Extent::Changes && news.is_some_and(<[_]>::is_empty) {
            return Ok(None);
        }
        let staging = self.fetch_packs(pushes, &local, extent)?;
        let agreed = news.and_then(|news| pushes.chain.iter().rev().nth(news.len()));
        let is_as_agreed = agreed.is_some_and(|agreed| {
            agreed.digest == latest.digest
                || agreed.definitions.is_some()
                    && (&agreed.definitions, &agreed.files) == (&latest.definitions, &latest.files)
        });
        let is_empty = match &local.scope {
            Some(scope) => self.ours.scope_info(scope)?.chunks == 0,
            None => true,
        };
        let is_redefined = match extent {
            Extent::All => true,
            Extent::Changes => !is_as_agreed,
            Extent::Box(_) => is_empty || local.agreed.is_some() && !is_as_agreed,
        };
        let mut arrival = Arrival {
            pushes,
            local,
            extent,
            staging,
            is_redefined,
            files: FileChanges::default(),
            staged_files: Vec::new(),
            private_files_left: 0,
            file_bytes: 0,
        };
        if is_redefined {
            self.refuse_lost_settings(&arrival)?;
            self.fetch_files(&mut arrival)?;
        }
        Ok(Some(arrival))
    }

    fn fetch_packs(&self, pushes: &Pushes, local: &Local, extent: Extent) -> Result<Staging> {
        let (scope_key, chain) = (&*pushes.scope_key, &pushes.chain);
        let news = local.news(chain).filter(|_| extent != Extent::All).unwrap_or_default();
        let fetch = |extent: Extent| {
            let is_wanted = |pack: &&Pack| match (extent, &pack.within) {
                (Extent::Changes, _) => false,
                (Extent::Box(area), Some((grid, low, high))) => {
                    grid == scope_key && area.intersection(Area::new(*low, *high)).is_some()
                }
                _ => true,
            };
            let earlier =
                chain[..chain.len() - news.len()].iter().flat_map(|manifest| &manifest.packs);
            let wanted = Wanted {
                base: local
                    .scope
                    .as_ref()
                    .filter(|_| extent == Extent::Changes)
                    .map(|scope| (self.ours, scope)),
                game_version: pushes.latest()?.game_version,
                packs: earlier.filter(is_wanted).collect(),
                news: news.iter().flat_map(|manifest| &manifest.packs).collect(),
            };
            let folder = self.options.staging_folder.as_deref();
            Staging::fetch(self.store, folder, (self.remote, scope_key), &wanted, self.job)
        };
        let staging = fetch(extent)?;
        let (Extent::Box(area), Some(scope)) = (extent, &local.scope) else { return Ok(staging) };
        let theirs = staging.store.snapshot()?;
        for record in with_cargo(self.ours, self.ours.records_in_area(scope, area)) {
            // Only the other packs can tell whether it was deleted, or has left the box.
            if theirs.record_row(&record?.key)?.is_none() {
                let mut all = fetch(Extent::All)?;
                all.bytes += staging.bytes;
                return Ok(all);
            }
        }
        Ok(staging)
    }

    fn refuse_lost_settings(
        &self,
        Arrival { local, staging, extent, .. }: &Arrival<'_>,
    ) -> Result<()> {
        let (Some(scope), theirs) = (&local.scope, staging.store.snapshot()?) else {
            return Ok(());
        };
        let grids = if let Extent::Box(_) = extent {
            vec![scope.clone()]
        } else {
            self.ours.with_hosted_grids(scope)?
        };
        for grid in grids {
            let own = self.ours.settings(&grid)?;
            let other = theirs
                .find_scope(grid.key())?
                .map(|grid| theirs.settings(&grid))
                .transpose()?
                .unwrap_or_default();
            // Without a journal to go by, a setting that the store lacks was not removed here.
            let removed = other.keys().filter(|_| local.changed.is_some());
            for name in BTreeSet::from_iter(own.keys().chain(removed)) {
                if own.get(name) != other.get(name)
                    && local.may_have_changed(&grid, &key::setting_name(name))
                {
                    self.refuse_loss(&grid, format_args!("the setting {name:?}"))?;
                }
            }
        }
        Ok(())
    }

    fn refuse_loss(&self, scope: &Scope, what: std::fmt::Arguments<'_>) -> Result<()> {
        let message = format_args!(
            "{what} of {scope} is not pushed as it is here, and a pull would overwrite it"
        );
        if self.options.overwrite { Ok(()) } else { Err(Error::conflict(message)) }
    }

    fn fetch_files(&self, arrival: &mut Arrival<'_>) -> Result<()> {
        let latest = arrival.pushes.latest()?;
        let place = (self.remote, &*latest.scope_key);
        let (list, staging) = (FileList::of(self.remote, latest)?, &arrival.staging.store);
        let is_box = matches!(arrival.extent, Extent::Box(_));
        let (mut listed, from) = (list.files()?, staging.scope(&latest.scope_key)?);
        if is_box {
            arrival.private_files_left =
                listed.extract_if(.., |file| !file.defines_world()).count() as u64;
            // It may have been pushed with its secrets, which a store's own rule then leaves out.
            for file in listed.extract_if(.., |file| file.name == LUANTI_SETTINGS) {
                let (staged, _) = list.fetch(place, &file, staging, self.job)?;
                let staged = staged.finish()?;
                staging.write(|tx| tx.set_file(&from, &file.name, Some(&staged)))?;
            }
        }
        let theirs = staging.snapshot()?;
        let mut luggage =
            theirs.luggage(&from, if is_box { Files::Defining } else { Files::WithPrivate })?;
        if !latest.has_files_in_settings() {
            luggage
                .files
                .retain(|file| is_box && file.name == LUANTI_SETTINGS && list.has(&file.name));
            luggage.left = 0;
        }
        arrival.private_files_left += luggage.left;
        let arriving: Vec<FileInfo> = listed.iter().chain(&luggage.files).cloned().collect();
        arrival.files = match &arrival.local.scope {
            Some(scope) => self.file_changes(scope, &arriving, arrival)?,
            None => FileChanges { written: arriving, ..FileChanges::default() },
        };
        if arrival.files.has_private() {
            self.store.narrow_to(Access::OWNER);
        }
        let staged_names: BTreeSet<_> = luggage.files.iter().map(|file| &file.name).collect();
        for file in &arrival.files.written {
            let (staged, bytes) = match staged_names.contains(&file.name) {
                true => (self.store.stage_file()?.read(luggage.open(file)?, self.job)?, 0),
                false => list.fetch(place, file, self.store, self.job)?,
            };
            arrival.staged_files.push(staged.finish_for(&latest.scope_key, &file.name)?);
            arrival.file_bytes += bytes;
        }
        Ok(())
    }

    fn file_changes(
        &self,
        scope: &Scope,
        arriving: &[FileInfo],
        arrival: &Arrival<'_>,
    ) -> Result<FileChanges> {
        let changes = self.ours.file_changes(scope, arriving)?;
        let written = changes.written.iter().map(|file| &file.name);
        let names: BTreeSet<_> = written.chain(&changes.removed).collect();
        let mut doomed = self.ours.files(scope)?;
        doomed.retain(|own| names.contains(&own.name));
        let has_private = doomed.iter().any(|own| !own.defines_world());
        let pushed = if has_private { self.pushed_files(arrival)? } else { None };
        for own in doomed {
            let changed = arrival.local.changed.as_ref();
            // A push does not take a private file unless it is asked to.
            let is_pushed = match &pushed {
                Some(pushed) if !own.defines_world() => pushed.contains(&own),
                _ => changed.is_some_and(|changed| !changed.has_file(scope, &own.name)),
            };
            if !is_pushed {
                self.refuse_loss(scope, format_args!("the file {:?}", own.name))?;
            }
        }
        Ok(changes)
    }

    /// The files of the pushes that the remote still has. `None` if the store has an early one, which
    /// took all files.
    fn pushed_files(&self, arrival: &Arrival<'_>) -> Result<Option<HashSet<FileInfo>>> {
        let (scope_key, mut files) = (&arrival.pushes.scope_key, HashSet::new());
        let mut seen_lists = HashSet::new();
        for &generation in
            Manifest::list(self.remote, scope_key)?.keys().rev().take(MAX_PUSHES_SEARCHED)
        {
            let manifest = Manifest::read(self.remote, scope_key, generation)?;
            let is_agreed =
                arrival.local.agreed.as_ref().is_some_and(|own| own.manifest == manifest.digest);
            if is_agreed && manifest.has_files_in_settings() {
                return Ok(None);
            }
            if manifest.files.as_ref().is_some_and(|list| seen_lists.insert(list.digest.clone())) {
                files.extend(FileList::of(self.remote, &manifest)?.files()?);
            }
        }
        Ok(Some(files))
    }
}
