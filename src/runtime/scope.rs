//! Handles to scopes and hosted grids.

use std::collections::BTreeMap;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Weak};

use foldhash::{HashMap, HashSet};
use parking_lot::Mutex;

use crate::error::{Error, Result};
use crate::format::grid::read_grid;
use crate::format::{Table, key};
use crate::keys::{Coord, Geometry, PartId, RuntimeId, parse_part_id};
use crate::limits::check_limit;
use crate::model::{Chunk, Identity, Place};
use crate::process::Process;
use crate::storage::Tables;

/// A handle to a scope, or to a grid that a scope hosts: a space of chunk coordinates with its own
/// palette and settings. Cheap to clone. It is good for the open store that gave it out.
#[derive(Clone)]
pub struct Scope(Arc<Shared>);

struct Shared {
    store: u64,
    dropped_at: AtomicU64,
    /// As the latest commit has it, for the reads that may not ask the disk.
    has_generator: AtomicBool,
    identity: Identity,
    /// A revision at which the grid is known to exist.
    known_from: u64,
    host: Option<Scope>,
    geometry: Option<Arc<dyn Geometry>>,
}

impl Scope {
    /// The key of the scope or of the hosted grid. The public scope's is empty.
    pub fn key(&self) -> &str {
        &self.0.identity.key
    }

    /// For a hosted grid, the scope that it lives in.
    pub fn host(&self) -> Option<&Scope> {
        self.0.host.as_ref()
    }

    /// The runtime id of a chunk here, whether or not the chunk exists.
    ///
    /// # Errors
    /// `InvalidInput` outside the public scope's range, for a cell that is not in its geometry's
    /// normal form, or if that geometry was not [supplied](crate::Options::geometry).
    pub fn runtime_id(&self, at: Coord) -> Result<RuntimeId> {
        match (&self.0.identity.geometry, &self.0.geometry) {
            (None, _) => RuntimeId::of_chunk(self.key(), at),
            (_, Some(geometry)) if geometry.normalize(at) == at => {
                Ok(geometry.id_of(self.key(), at))
            }
            (_, Some(geometry)) => Err(Error::invalid(format_args!(
                "{} is not in normal form, which is {:?}",
                self.chunk_name(at),
                geometry.normalize(at)
            ))),
            (Some(tag), None) => Err(Error::invalid(format_args!(
                "{self} has the game's own geometry {tag:?}, so only the game can add places to it"
            ))),
        }
    }

    /// False for a cell that is not in its geometry's normal form.
    pub(crate) fn has_cell(&self, at: Coord) -> bool {
        self.0.geometry.as_ref().is_none_or(|geometry| geometry.normalize(at) == at)
    }

    /// The part id of a chunk here.
    pub fn part_id(&self, at: Coord) -> PartId<'_> {
        if self.host().is_some() { PartId::hosted(self.key(), at) } else { PartId::root(at) }
    }

    /// The place of a record in a chunk here.
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let store = Store::in_memory()?;
    /// # let world = store.scope("")?;
    /// let mut chest = Record::new("chest:1", "Chest");
    /// chest.place = world.place([0, 4, 0])?;
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`runtime_id`](Self::runtime_id).
    pub fn place(&self, at: Coord) -> Result<Place> {
        Ok(self.place_of(self.runtime_id(at)?, self.part_id(at).to_string()))
    }

    /// The place of a record in a named part of this scope, such as `interior`.
    ///
    /// # Errors
    /// `InvalidInput` in the public scope or a hosted grid, or for a name that is empty or is a
    /// chunk's part id.
    pub fn part_place(&self, name: &str) -> Result<Place> {
        Ok(self.place_of(self.id_of_part(name)?, name.into()))
    }

    pub(crate) fn id_of_part(&self, name: &str) -> Result<RuntimeId> {
        check_limit!(MAX_KEY_BYTES, "the part's name", name.len())?;
        if self.host().is_some() || parse_part_id(name).is_some() {
            return Err(Error::invalid(format_args!("{self} cannot have a part named {name:?}")));
        }
        RuntimeId::of_part(self.key(), name)
    }

    pub(crate) fn place_of(&self, id: RuntimeId, part_id: String) -> Place {
        Place { part_id, ..Place::container(self.root().key(), &id.container_id()) }
    }

    /// The scope itself, or a hosted grid's host.
    pub(crate) fn root(&self) -> &Scope {
        self.host().unwrap_or(self)
    }

    #[inline]
    pub(crate) fn number(&self) -> u32 {
        self.0.identity.number
    }

    pub(crate) fn identity(&self) -> &Identity {
        &self.0.identity
    }

    pub(crate) fn known_from(&self) -> u64 {
        self.0.known_from
    }

    #[inline]
    pub(crate) fn has_generator(&self) -> bool {
        self.0.has_generator.load(Ordering::Acquire)
    }

    pub(crate) fn note_generator(&self, has_generator: bool) {
        self.0.has_generator.store(has_generator, Ordering::Release);
    }

    /// Whether the cell of a chunk of the latest commit is [generated](crate::Cell::Generated).
    #[inline]
    pub(crate) fn is_generated(&self, chunk: Option<&Chunk>) -> bool {
        chunk.is_some_and(|chunk| chunk.0.is_generated(self.has_generator()))
    }

    pub(crate) fn chunk_name(&self, [x, y, z]: Coord) -> impl fmt::Display {
        fmt::from_fn(move |f| write!(f, "chunk {x},{y},{z} of {self}"))
    }

    /// Whether the handle may be used on this store at this revision.
    #[inline]
    pub(crate) fn admit(&self, registry: &Registry, revision: u64) -> Result<()> {
        registry.process.refuse_child()?;
        if self.0.store != registry.store {
            return Err(Error::invalid(format_args!(
                "the handle to {self} is from another open store"
            )));
        }
        if self.0.dropped_at.load(Ordering::Acquire) <= revision {
            Err(self.dropped())
        } else {
            Ok(())
        }
    }

    /// As [`admit`](Self::admit) at the latest revision, for a handle that has passed it once. It
    /// allocates nothing.
    pub(crate) fn is_usable(&self, registry: &Registry) -> bool {
        !registry.process.is_inherited() && self.0.dropped_at.load(Ordering::Acquire) == u64::MAX
    }

    #[cold]
    pub(crate) fn dropped(&self) -> Error {
        Error::not_found(format_args!("{self} was dropped, or never committed"))
    }

    pub(crate) fn mark_dropped(&self, revision: u64) {
        self.0.dropped_at.fetch_min(revision, Ordering::Release);
    }
}

/// Names the scope for people, with its key quoted and escaped.
impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Unlike `{:?}`, this leaves an accent on its letter.
        let key = self.key().escape_debug().to_string().replace("\\'", "'");
        match (&*key, self.host()) {
            ("", _) => f.write_str("the public scope"),
            (key, None) => write!(f, "scope \"{key}\""),
            (key, Some(_)) => write!(f, "grid \"{key}\""),
        }
    }
}

impl fmt::Debug for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Scope").field(&self.key()).finish()
    }
}

impl PartialEq for Scope {
    fn eq(&self, other: &Self) -> bool {
        (self.0.store, self.number()) == (other.0.store, other.number())
    }
}

impl Eq for Scope {}

impl Hash for Scope {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.number().hash(state);
    }
}

/// The live handles, so that a drop reaches all of them and a read need not look its grid up.
pub(crate) struct Registry {
    process: Process,
    store: u64,
    geometries: BTreeMap<String, Arc<dyn Geometry>>,
    handles: Mutex<HashMap<u32, Weak<Shared>>>,
}

impl Registry {
    pub fn new(geometries: BTreeMap<String, Arc<dyn Geometry>>) -> Self {
        static OPENED: AtomicU64 = AtomicU64::new(0);
        Self {
            store: OPENED.fetch_add(1, Ordering::Relaxed),
            process: Process::default(),
            geometries,
            handles: Mutex::default(),
        }
    }

    pub fn find(&self, number: u32) -> Option<Scope> {
        self.process.refuse_child().ok()?;
        self.handles.lock().get(&number)?.upgrade().map(Scope)
    }

    /// The handle that exists already, else a new one.
    pub fn insert(
        &self,
        identity: Identity,
        host: Option<Scope>,
        known_from: u64,
        has_generator: bool,
    ) -> Scope {
        let mut handles = self.handles.lock();
        if let Some(shared) = handles.get(&identity.number).and_then(Weak::upgrade) {
            return Scope(shared);
        }
        if handles.len() == handles.capacity() {
            handles.retain(|_, handle| handle.strong_count() > 0);
        }
        let geometry = identity.geometry.as_ref().and_then(|tag| self.geometries.get(tag)).cloned();
        let dropped_at = u64::MAX.into();
        let shared = Arc::new(Shared {
            store: self.store,
            dropped_at,
            has_generator: has_generator.into(),
            identity,
            known_from,
            host,
            geometry,
        });
        handles.insert(shared.identity.number, Arc::downgrade(&shared));
        Scope(shared)
    }

    /// Brings the handles up to what another process has committed, other than those `seen` already.
    /// Returns all that it knows of.
    pub fn note_drops(&self, tables: &Tables, seen: &HashSet<u32>) -> Result<HashSet<u32>> {
        let handles: Vec<Scope> =
            self.handles.lock().values().filter_map(Weak::upgrade).map(Scope).collect();
        for scope in handles.iter().filter(|scope| !seen.contains(&scope.number())) {
            match tables.get(Table::Grids, &key::grid(scope.number()), read_grid)? {
                Some(grid) => scope.note_generator(grid.has_generator),
                None => scope.mark_dropped(tables.revision()),
            }
        }
        Ok(handles.iter().map(Scope::number).collect())
    }
}
