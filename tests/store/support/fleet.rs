//! Two stores that share a remote, and a plain model of what each holds and knows.
//!
//! A [`Model`] makes the edits, undos and rollbacks, so whatever it learns to write travels here too.

use std::collections::{BTreeMap, BTreeSet};

use chunkvault::maintenance::{Packing, backup, restore_scope};
use chunkvault::object_storage::{PullOptions, PushOptions, Remote, pull, push};
use chunkvault::{Area, Coord, ErrorKind, Intent, Job, Options, Result, Run, Store};

use super::dice::Dice;
use super::model::Model;
use super::world::{CELLS, PlainChunk, PlainRecord, PlainScope, World};
use super::{Folder, files_of, put_file};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Key {
    Chunk(Coord),
    Record(String),
}

#[derive(Clone, Debug, PartialEq)]
enum Thing {
    Chunk(PlainChunk),
    Record(PlainRecord),
}

/// One of a world's files that travels, and one that must not.
const FILES: [&str; 2] = ["luanti/map_meta.txt", "luanti/auth.sqlite"];

fn files(store: &Store) -> [Option<Vec<u8>>; 2] {
    let mut all = files_of(store, "");
    FILES.map(|name| all.remove(name))
}

/// What the public scope holds.
type Content = BTreeMap<Key, Thing>;

fn content_of(world: &World) -> Content {
    let mut world = world.by_value();
    let chunks = world.scopes.remove("").unwrap().chunks.into_iter();
    let records = world.records.into_iter();
    (chunks.map(|(at, chunk)| (Key::Chunk(at), Thing::Chunk(chunk))))
        .chain(records.map(|(key, record)| (Key::Record(key), Thing::Record(record))))
        .collect()
}

fn keys_of(contents: &[&Content]) -> BTreeSet<Key> {
    contents.iter().flat_map(|content| content.keys().cloned()).collect()
}

fn some_area(dice: &mut Dice) -> Option<Area> {
    (dice.below(2) == 0).then(|| Area::around(CELLS[dice.below(CELLS.len())], dice.below(2) as u32))
}

/// A store, and how it stands to the remote.
struct Site {
    store: Store,
    model: Model,
    /// What it held when it last had nothing to push.
    agreed: Content,
    /// All that it has held since then.
    held: BTreeSet<Key>,
    /// The push that it last made or pulled.
    generation: Option<u64>,
    /// Never read from the store, which is to be held to it.
    is_partial: bool,
    /// While it is partial: the boxes that it was given, and each cell in which it has had a chunk.
    known: Vec<Area>,
}

impl Site {
    fn new(writes_in_bulk: bool) -> Result<Self> {
        let mut model = Model::new();
        (model.keeps_to_one_scope, model.writes_in_bulk) = (true, writes_in_bulk);
        let store = model.options().open_in_memory()?;
        let (agreed, held) = Default::default();
        Ok(Self {
            store,
            model,
            agreed,
            held,
            generation: None,
            is_partial: false,
            known: Vec::new(),
        })
    }

    fn content(&self) -> Content {
        content_of(&self.model.world)
    }

    fn reread(&mut self) -> Result<Content> {
        self.model.resume(World::read(&self.store.snapshot()?)?);
        Ok(self.content())
    }

    fn agree_on(&mut self, key: &Key, thing: Option<&Thing>) {
        self.agreed.remove(key);
        self.held.remove(key);
        self.agreed.extend(thing.map(|thing| (key.clone(), thing.clone())));
    }

    /// An edit must not make a chunk where the remote may have one that this store has never seen.
    fn edit(&mut self, dice: &mut Dice) -> Result<()> {
        let cells =
            |site: &Self| Vec::from_iter(site.model.world.scopes[""].chunks.keys().copied());
        self.known.extend(cells(self).into_iter().map(|at| Area::new(at, at)));
        self.model.is_partial = self.is_partial;
        self.model.step(&self.store, dice)?;
        for at in cells(self).into_iter().filter(|_| self.is_partial) {
            assert!(
                self.known.iter().any(|area| area.contains(at)),
                "{at:?} is unknown, and was written"
            );
        }
        self.held.extend(self.content().into_keys());
        Ok(())
    }

    fn evict(&mut self, at: Coord) -> Result<()> {
        let (key, scope) = (Key::Chunk(at), self.store.scope("")?);
        if self.content().get(&key).is_some_and(|own| self.agreed.get(&key) == Some(own)) {
            super::mark_uploaded(&self.store, &scope, at, b"tag")?;
            let PlainScope { chunks, light, .. } = &self.model.world.scopes[""];
            let only_lit = light.keys().filter(|at| !chunks.contains_key(*at)).count() as u64;
            let evicted = self.store.evict(&scope, at, 0, &Job::new())?;
            assert!((1..=1 + only_lit).contains(&evicted));
            self.is_partial = true;
            self.agree_on(&key, None);
            self.reread()?;
        }
        Ok(())
    }
}

struct Backup {
    store: Store,
    content: Content,
    is_partial: bool,
    known: Vec<Area>,
}

pub struct Fleet {
    sites: [Site; 2],
    backups: Vec<Backup>,
    remote: Remote,
    /// What a pull of the latest push gives.
    pushed: Content,
    pushed_file: Option<Vec<u8>>,
    generation: u64,
    folder: Folder,
}

impl Fleet {
    pub fn new(writes_in_bulk: bool) -> Result<Self> {
        let folder = Folder::new();
        Ok(Self {
            sites: [Site::new(writes_in_bulk)?, Site::new(writes_in_bulk)?],
            backups: Vec::new(),
            remote: Remote::new(&folder.url(), [])?,
            pushed: Content::new(),
            pushed_file: None,
            generation: 0,
            folder,
        })
    }

    pub fn step(&mut self, dice: &mut Dice) -> Result<()> {
        let index = dice.below(2);
        let site = &mut self.sites[index];
        let private_file = files(&site.store)[1].clone();
        let choice = dice.below(17);
        match choice {
            0..=2 => self.push(index, dice)?,
            3..=5 if self.generation > 0 => self.pull(index, some_area(dice))?,
            6 | 7 => self.back_up(index)?,
            8..=10 if !self.backups.is_empty() => self.restore(index, dice)?,
            11 => site.evict(CELLS[dice.below(CELLS.len())])?,
            12 => *site = Site::new(site.model.writes_in_bulk)?,
            13 => {
                put_file(&site.store, "", FILES[dice.below(2)], &[dice.below(256) as u8]);
                site.reread()?;
            }
            _ => {
                for _ in 0..=dice.below(4) {
                    site.edit(dice)?;
                }
            }
        }
        let site = &mut self.sites[index];
        site.held.extend(site.content().into_keys());
        assert!(
            [12, 13].contains(&choice) || files(&site.store)[1] == private_file,
            "a private file has changed"
        );
        println!("  store {index} holds {:?}", site.content().keys());
        site.model.world.assert_in(&site.store.snapshot()?)
    }

    fn back_up(&mut self, index: usize) -> Result<()> {
        let (site, path) = (&self.sites[index], self.folder.file(&self.backups.len().to_string()));
        backup(&site.store.snapshot()?, &path, Packing::Unchanged, &Job::new())?;
        let store = Options::new().read_only().open(path)?;
        self.backups.push(Backup {
            store,
            content: site.content(),
            is_partial: site.is_partial,
            known: site.known.clone(),
        });
        Ok(())
    }

    fn restore(&mut self, index: usize, dice: &mut Dice) -> Result<()> {
        let (site, from) = (&mut self.sites[index], &self.backups[dice.below(self.backups.len())]);
        let (before, area, intent) = (site.content(), some_area(dice), Intent::edit());
        println!("  restore of {area:?}");
        let (source, was_dark) =
            (from.store.snapshot()?, site.model.world.scopes[""].light.is_empty());
        let done = restore_scope(&source, &site.store, "", area, &intent, Run::Apply, &Job::new())?;
        assert_transferred(
            &before,
            &from.content,
            from.is_partial.then_some(&from.known),
            area,
            &site.reread()?,
        );
        site.is_partial |= before.is_empty() && was_dark && (from.is_partial || area.is_some());
        let given = if from.is_partial { from.known.clone() } else { vec![Area::ALL] };
        let is_given = |at: &Coord| {
            area.is_none_or(|area| area.contains(*at))
                && given.iter().any(|known| known.contains(*at))
        };
        site.known.extend(
            CELLS
                .iter()
                .flat_map(|&at| super::cells(Area::around(at, 1)))
                .filter(is_given)
                .map(|at| Area::new(at, at)),
        );
        if dice.below(3) == 0 {
            assert_eq!(site.store.undo(&done.revisions, &intent, Run::Apply)?.conflicts, []);
            assert_eq!(site.reread()?, before, "the undo of a restore");
        }
        Ok(())
    }

    fn pull(&mut self, index: usize, area: Option<Area>) -> Result<()> {
        let (site, mut options) = (&mut self.sites[index], PullOptions::default());
        let before = site.content();
        options.area = area;
        match pull(&site.store, "", &self.remote, &options, &Job::new()) {
            Err(error) if error.kind() == ErrorKind::Conflict => {
                options.overwrite = true;
                pull(&site.store, "", &self.remote, &options, &Job::new())
            }
            outcome => outcome,
        }?;
        println!("  pull of {area:?}");
        assert!(area.is_some() || files(&site.store)[0] == self.pushed_file);
        let after = site.reread()?;
        assert_transferred(&before, &self.pushed, None, area, &after);
        for key in keys_of(&[&before, &after, &site.agreed]) {
            let is_pulled = match &key {
                Key::Chunk(at) => area.is_none_or(|area| area.contains(*at)),
                Key::Record(_) => area.is_none() || before.get(&key) != after.get(&key),
            };
            if is_pulled {
                let is_unpushed =
                    before.get(&key).is_some_and(|own| Some(own) != site.agreed.get(&key));
                let is_lost = is_unpushed && before.get(&key) != after.get(&key);
                let is_chunk = matches!(key, Key::Chunk(_));
                assert!(
                    options.overwrite || !is_chunk || !is_lost,
                    "a pull lost the change of {key:?}"
                );
                site.agree_on(&key, after.get(&key));
            } else if matches!(key, Key::Record(_)) && after.get(&key) == self.pushed.get(&key) {
                site.agree_on(&key, after.get(&key));
            }
        }
        site.known.extend(area);
        let was_current = !site.is_partial && site.generation == Some(self.generation);
        (site.is_partial, site.generation) =
            (area.is_some() && !was_current, Some(self.generation));
        Ok(())
    }

    fn push(&mut self, index: usize, dice: &mut Dice) -> Result<()> {
        let (site, mut options) = (&mut self.sites[index], PushOptions::default());
        let (own, scope) = (site.content(), site.store.scope("")?);
        options.whole = dice.below(4) == 0;
        let pushed = match push(&site.store, &scope, &self.remote, &options, &Job::new()) {
            Err(error) if error.kind() == ErrorKind::Fenced => {
                options.take_over = true;
                push(&site.store, &scope, &self.remote, &options, &Job::new())
            }
            outcome => outcome,
        }?;
        println!("  {pushed:?} with {options:?}");
        let is_owner = self.generation == 0 || site.generation == Some(self.generation);
        assert!(is_owner || options.take_over, "a push was not fenced");

        let fresh = Store::in_memory()?;
        pull(&fresh, "", &self.remote, &PullOptions::default(), &Job::new())?;
        let pulled = World::read(&fresh.snapshot()?)?;
        let kept = self.pushed_file.take().filter(|_| site.is_partial);
        self.pushed_file = files(&site.store)[0].clone().or(kept);
        assert_eq!(files(&fresh), [self.pushed_file.clone(), None]);
        if !site.is_partial {
            assert_eq!(pulled.scopes[""].light, site.model.world.scopes[""].light);
        }
        let after = content_of(&pulled);
        for key in keys_of(&[&own, &after, &self.pushed]) {
            let (own, old) = (own.get(&key), self.pushed.get(&key));
            let allowed = match own {
                _ if !site.is_partial => [own; 2],
                Some(_) if options.take_over && (!is_owner || options.whole) => [own; 2],
                // An owner takes over for the sake of an outdated chunk, and still sends its deletions.
                None if options.take_over && is_owner => [own, old],
                None if options.take_over => [old; 2],
                _ if own != site.agreed.get(&key) => [own; 2],
                None if !site.held.contains(&key) => [old; 2],
                // It may have been changed, and changed back.
                _ => [own, old],
            };
            let found = after.get(&key);
            assert!(allowed.contains(&found), "a push left {key:?} as {found:?}, not {allowed:?}");
        }
        (site.agreed, site.generation) = (own, Some(pushed.generation));
        site.held.clear();
        (self.pushed, self.generation) = (after, pushed.generation);
        Ok(())
    }
}

/// The rule of a restore and of a pull. A partial source may say that there is nothing only where it
/// has `known` the land. Which records belong to a box is left to other tests.
fn assert_transferred(
    before: &Content,
    source: &Content,
    known: Option<&[Area]>,
    area: Option<Area>,
    after: &Content,
) {
    for key in keys_of(&[before, source, after]) {
        let (old, given) = (before.get(&key), source.get(&key));
        let allowed = match (&key, area) {
            (Key::Chunk(at), _)
                if given.is_none()
                    && known.is_some_and(|known| known.iter().any(|area| area.contains(*at))) =>
            {
                [old, None]
            }
            _ if given.is_none() && known.is_some() => [old; 2],
            (Key::Chunk(at), Some(area)) if !area.contains(*at) => [old; 2],
            (Key::Record(_), Some(_)) => [old, given],
            _ => [given; 2],
        };
        let found = after.get(&key);
        assert!(allowed.contains(&found), "a transfer left {key:?} as {found:?}, not {allowed:?}");
    }
}
