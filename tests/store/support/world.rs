//! A store's content as plain values, and reading it in every way that must agree.

use std::collections::BTreeMap;
use std::sync::Arc;

use chunkvault::channels::Sample;
use chunkvault::{
    Area, Cell, Chunk, Coord, Place, Position, Record, Result, Scope, Snapshot, Voxel,
};

/// The coordinates that the model uses, around the corner at which all signs change.
pub const CELLS: [Coord; 6] =
    [[0, 0, 0], [-1, 0, 0], [-1, -1, -1], [0, 1, 0], [2, 0, -1], [-40, 3, 900]];

/// The model's derived channel, of 8 bits, and its authored one, of 16.
pub const LIGHT: &str = "light";
pub const DISTANCE: &str = "distance";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct World {
    pub scopes: BTreeMap<String, PlainScope>,
    pub records: BTreeMap<String, PlainRecord>,
    /// The epochs of deleted records.
    pub markers: BTreeMap<String, u32>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct PlainScope {
    /// Without those that hold light alone.
    pub chunks: BTreeMap<Coord, PlainChunk>,
    /// The pages of the derived channel.
    pub light: BTreeMap<Coord, PlainPage>,
    pub setting: Option<Vec<u8>>,
    pub sealed: bool,
    pub has_generator: bool,
    pub template: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct PlainChunk {
    pub page: Option<PlainPage>,
    /// The voxels that the page lacks.
    pub unwritten: Unwritten,
    pub overrides: BTreeMap<Position, Voxel>,
    pub state: Option<Vec<u8>>,
    pub lods: BTreeMap<u32, Vec<u8>>,
    /// The page of the authored channel.
    pub distance: Option<PlainPage>,
}

#[derive(Clone, PartialEq)]
pub struct PlainPage(pub Arc<[u16; 4096]>);

impl std::fmt::Debug for PlainPage {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "page {:08x}", crc32fast::hash(&self.0.map(u16::to_le_bytes).concat()))
    }
}

/// A flag for each voxel, or none at all if the page lacks nothing.
#[derive(Clone, Default, PartialEq)]
pub struct Unwritten(Option<Arc<[bool; 4096]>>);

impl Unwritten {
    pub fn of(indices: impl IntoIterator<Item = usize>) -> Self {
        let mut flags = [false; 4096];
        let count = indices.into_iter().map(|index| flags[index] = true).count();
        Self((count > 0).then(|| flags.into()))
    }

    pub fn has(&self, index: usize) -> bool {
        self.0.as_ref().is_some_and(|flags| flags[index])
    }

    pub fn remove(&mut self, index: usize) {
        self.0.iter_mut().for_each(|flags| Arc::make_mut(flags)[index] = false);
        self.0.take_if(|flags| **flags == [false; 4096]);
    }
}

impl std::fmt::Debug for Unwritten {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}", (0..4096).filter(|&index| self.has(index)).count())
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct PlainRecord {
    pub place: Place,
    pub epoch: u32,
    pub items: Vec<Vec<u8>>,
}

impl PlainChunk {
    pub fn fold(&mut self) {
        let Some(PlainPage(page)) = &mut self.page else { return };
        self.overrides.retain(|&position, voxel| {
            let fits =
                position.iter().all(|axis| (0..16).contains(axis)) && voxel.state().is_none();
            let kind = Some(voxel.voxel_type()).filter(|_| fits);
            let [x, y, z] = position.map(|axis| axis as usize);
            let Some(kind) = kind else { return true };
            let index = x + 16 * y + 256 * z;
            Arc::make_mut(page)[index] = kind;
            self.unwritten.remove(index);
            false
        });
    }

    pub fn is_whole(&self) -> bool {
        self.page.is_some() && self.unwritten == Unwritten::default()
    }

    fn read(snapshot: &Snapshot, scope: &Scope, chunk: &Chunk) -> Result<Self> {
        let lods = snapshot.lods(scope, chunk.at(), ..)?;
        Ok(Self {
            page: chunk.types().map(|types| PlainPage(types.to_array().into())),
            unwritten: Unwritten::of(chunkvault::internals::unwritten_in_page(chunk)),
            distance: channel_page::<u16>(snapshot, scope, DISTANCE, chunk.at())?,
            overrides: chunk
                .overrides()
                .map(|(position, entry)| (position, entry.voxel.clone()))
                .collect(),
            state: snapshot.chunk_state(scope, chunk.at())?.map(|state| state.to_vec()),
            lods: lods.iter().map(|lod| (lod.level(), lod.data().into())).collect(),
        })
    }
}

fn channel_page<T: Sample + Into<u16>>(
    snapshot: &Snapshot,
    scope: &Scope,
    name: &str,
    at: Coord,
) -> Result<Option<PlainPage>> {
    if snapshot.channels(scope)?.iter().all(|info| info.name != name) {
        return Ok(None);
    }
    let page = snapshot.channel_page(&snapshot.channel::<T>(scope, name)?, at)?;
    Ok(page.map(|page| PlainPage(page.map(Into::into).into())))
}

fn is_authored(chunk: &Chunk) -> bool {
    chunk.head().has_content()
}

impl PlainScope {
    pub fn is_generated(&self, at: Coord) -> bool {
        let chunk = self.chunks.get(&at);
        chunk.is_some_and(|chunk| chunk.is_whole() || chunk.page.is_some() && !self.has_generator)
    }
}

impl World {
    pub fn read(snapshot: &Snapshot) -> Result<Self> {
        let mut world =
            Self { markers: snapshot.deleted_records().collect::<Result<_>>()?, ..Self::default() };
        for record in snapshot.all_records() {
            let record = record?;
            let items = record.list("items").iter().map(|item| item.data.clone()).collect();
            world.records.insert(
                record.key,
                PlainRecord { place: record.place, epoch: record.epoch, items },
            );
        }
        for scope in snapshot.scopes() {
            let scope = scope?;
            let info = snapshot.scope_info(&scope)?;
            let mut plain = PlainScope {
                setting: snapshot.setting(&scope, "seed")?.map(|value| value.to_vec()),
                sealed: info.sealed,
                has_generator: info.has_generator,
                template: info.template.map(|template| template.key().into()),
                ..PlainScope::default()
            };
            for chunk in snapshot.chunks(&scope, Area::ALL) {
                let chunk = chunk?;
                let light = channel_page::<u8>(snapshot, &scope, LIGHT, chunk.at())?;
                assert!(is_authored(&chunk) || light.is_some(), "a chunk holds nothing at all");
                plain.light.extend(light.map(|light| (chunk.at(), light)));
                if is_authored(&chunk) {
                    plain.chunks.insert(chunk.at(), PlainChunk::read(snapshot, &scope, &chunk)?);
                }
            }
            world.scopes.insert(scope.key().into(), plain);
        }
        Ok(world)
    }

    /// Without what an undo need not bring back: light, that there is a generator, and all that a copy need not.
    pub fn by_value(&self) -> Self {
        let mut world = self.as_copied();
        for scope in world.scopes.values_mut() {
            scope.light.clear();
            scope.has_generator = false;
        }
        world
    }

    /// Without epochs, and whether the page holds a value.
    pub fn as_copied(&self) -> Self {
        let mut world = Self { markers: BTreeMap::new(), ..self.clone() };
        world
            .scopes
            .values_mut()
            .flat_map(|scope| scope.chunks.values_mut())
            .for_each(|chunk| chunk.fold());
        world.records.values_mut().for_each(|record| record.epoch = 0);
        world
    }

    pub fn renumber(&mut self, new_number: impl Fn(u16) -> u16) {
        for chunk in self.scopes.values_mut().flat_map(|scope| scope.chunks.values_mut()) {
            chunk.page.iter_mut().for_each(|page| page.0 = page.0.map(&new_number).into());
            for voxel in chunk.overrides.values_mut() {
                let kind = new_number(voxel.voxel_type());
                *voxel = voxel.state().map_or(kind.into(), |state| Voxel::with_state(kind, state));
            }
        }
    }

    /// Asserts that the snapshot holds this world, by scan, point, id, distance and index.
    pub fn assert_in(&self, snapshot: &Snapshot) -> Result<()> {
        assert_eq!(World::read(snapshot)?, *self);
        for (key, plain) in &self.scopes {
            let scope = snapshot.find_scope(key)?.unwrap();
            for at in CELLS {
                let read = |chunk: Chunk| PlainChunk::read(snapshot, &scope, &chunk);
                assert_eq!(
                    snapshot.chunk(&scope, at)?.filter(is_authored).map(read).transpose()?.as_ref(),
                    plain.chunks.get(&at)
                );
                assert_eq!(snapshot.cell(&scope, at)? == Cell::Generated, plain.is_generated(at));
                if plain.template.is_none() {
                    let by_id =
                        snapshot.chunk_by_id(scope.runtime_id(at)?)?.map(|(_, chunk)| chunk);
                    assert_eq!(
                        by_id.filter(is_authored).map(read).transpose()?.as_ref(),
                        plain.chunks.get(&at)
                    );
                }
                let place = scope.place(at)?;
                let here = self.keys_where(|record| record.place == place);
                assert_eq!(keys(snapshot.records_in_area(&scope, Area::new(at, at)))?, here);
                assert_eq!(keys(snapshot.records_in(&[place]))?, here);
            }
            let mut nearest: Vec<Coord> =
                plain.chunks.keys().chain(plain.light.keys()).copied().collect();
            nearest.sort_by_key(|at| (at.iter().map(|axis| axis.abs()).max(), *at));
            nearest.dedup();
            let near = snapshot.near(&scope, [0; 3], 1000).map(|chunk| Ok(chunk?.at()));
            assert_eq!(near.collect::<Result<Vec<_>>>()?, nearest);
            let in_scope = self.keys_where(|record| record.place.saved().scope_key == key);
            assert_eq!(snapshot.scope_info(&scope)?.records, in_scope.len() as u64);
            assert_eq!(keys(snapshot.records(&scope))?, in_scope);
        }
        for key in self.records.keys() {
            let cargo = self.keys_where(|record| record.place.saved().carrier_key == key);
            assert_eq!(keys(snapshot.records_in(&[Place::carried("", key)]))?, cargo);
        }
        Ok(())
    }

    pub fn keys_where(&self, holds: impl Fn(&PlainRecord) -> bool) -> Vec<String> {
        self.records
            .iter()
            .filter(|(_, record)| holds(record))
            .map(|(key, _)| key.clone())
            .collect()
    }
}

fn keys(records: impl Iterator<Item = Result<Record>>) -> Result<Vec<String>> {
    let mut keys = records.map(|record| Ok(record?.key)).collect::<Result<Vec<_>>>()?;
    keys.sort();
    Ok(keys)
}
