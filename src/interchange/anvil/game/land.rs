//! Which columns the game has generated, and in which version.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

use foldhash::HashMap;

use super::heights::{self, Dimension};
use crate::anvil::column::ChunkTags;
use crate::anvil::column_write::whole_column;
use crate::anvil::export::own_version;
use crate::anvil::kept::{ANCHOR_Y, Kept, LIGHT};
use crate::anvil::versions::{Era, MINECRAFT_1_12_2};
use crate::error::Result;
use crate::interchange::games::game::{Land, Saved, Version};
use crate::interchange::games::height::Height;
use crate::interchange::nbt::Compound;
use crate::{Area, Coord, Job, Scope, Snapshot};

#[derive(Clone, Copy, PartialEq)]
enum Progress {
    /// The game has not begun it, or not yet put blocks into it.
    Bare,
    Unfinished,
    Finished,
    /// A partial scope lacks it.
    Unknown,
}

#[derive(Clone, Copy)]
struct Column {
    progress: Progress,
    saved: Saved,
    /// Its own, if it has saved terrain.
    height: Option<Height>,
}

pub(super) struct Columns {
    snapshot: Snapshot,
    scope: Scope,
    /// Whether it has imported columns. If not, there is no game that would generate the rest.
    pub is_world: bool,
    has_generator: bool,
    is_partial: bool,
    /// That of new columns.
    pub usual_version: Version,
    pub dimension: Dimension,
    /// That of new columns, once it has been looked for.
    usual_height: Cell<Option<Option<Height>>>,
    known: RefCell<HashMap<[i32; 2], Column>>,
}

fn kept_at(snapshot: &Snapshot, scope: &Scope, [x, z]: [i32; 2]) -> Result<Option<Kept>> {
    let state = snapshot.chunk_state(scope, [x, ANCHOR_Y, z])?.unwrap_or_default();
    Kept::decode(&state).map_err(|error| error.within(format_args!("column {x},{z}")))
}

/// The columns that may have come from an import.
fn anchors(snapshot: &Snapshot, scope: &Scope) -> impl Iterator<Item = Result<[i32; 2]>> {
    let level = Area::new([i32::MIN, ANCHOR_Y, i32::MIN], [i32::MAX, ANCHOR_Y, i32::MAX]);
    let heads = snapshot.heads(scope, level);
    heads.filter_map(|found| {
        found.map(|([x, _, z], head)| head.has_state().then_some([x, z])).transpose()
    })
}

/// Every import declares the channel, so no other scope is gone through.
fn may_be_world(snapshot: &Snapshot, scope: &Scope) -> Result<bool> {
    Ok(snapshot.channels(scope)?.iter().any(|info| info.name == LIGHT))
}

impl Columns {
    pub fn of(snapshot: &Snapshot, scope: &Scope) -> Result<Self> {
        let mut is_world = false;
        if may_be_world(snapshot, scope)? {
            for position in anchors(snapshot, scope) {
                is_world = kept_at(snapshot, scope, position?)?.is_some();
                if is_world {
                    break;
                }
            }
        }
        Ok(Self {
            snapshot: snapshot.clone(),
            scope: scope.clone(),
            is_world,
            has_generator: snapshot.has_generator(scope)?,
            is_partial: snapshot.is_partial(scope)?,
            usual_version: own_version(snapshot, scope)?,
            dimension: Dimension::of(snapshot, scope)?,
            usual_height: Cell::default(),
            known: RefCell::default(),
        })
    }

    fn column(&self, [x, _, z]: Coord) -> Result<Column> {
        if let Some(&column) = self.known.borrow().get(&[x, z]) {
            return Ok(column);
        }
        let column = self.read([x, z])?;
        self.known.borrow_mut().insert([x, z], column);
        Ok(column)
    }

    fn read(&self, position @ [x, z]: [i32; 2]) -> Result<Column> {
        let (snapshot, scope) = (&self.snapshot, &self.scope);
        if !self.is_world || scope.runtime_id([x, ANCHOR_Y, z]).is_err() {
            return Ok(Column { progress: Progress::Bare, saved: Saved::default(), height: None });
        }
        let kept = kept_at(snapshot, scope, position)?;
        let entities = kept.as_ref().and_then(|kept| kept.parts[1].as_ref());
        let entities = entities.map(|part| Compound::of_file(&part.nbt)).transpose()?;
        let entities = entities.and_then(|root| root.int("DataVersion"));
        if let Some(kept @ Kept { parts: [Some(terrain), ..], .. }) = &kept {
            let tags = ChunkTags::read(&terrain.nbt)?;
            let progress = match (tags.is_finished(), kept.blocks_digest) {
                (true, _) => Progress::Finished,
                (false, 0) if !self.has_blocks(position)? => Progress::Bare,
                (false, _) => Progress::Unfinished,
            };
            let terrain = version_of(kept.era, tags.data_version);
            let saved = Saved { terrain: Some(terrain), entities: Some(entities.or(terrain)) };
            return Ok(Column {
                progress,
                saved,
                height: self.dimension.height_of(kept.era, &tags),
            });
        }
        // An export gives the game any other column that has a page as a finished one.
        let mut progress = Progress::Bare;
        if self.is_partial && snapshot.is_unknown(scope, [x, ANCHOR_Y, z])? {
            progress = Progress::Unknown;
        }
        for chunk in snapshot.chunks(scope, whole_column(position)) {
            let chunk = chunk?;
            if chunk.types().is_some() || chunk.overrides().len() > 0 {
                progress = Progress::Finished;
                break;
            }
        }
        Ok(Column {
            progress,
            saved: Saved { terrain: None, entities: entities.map(Some) },
            height: None,
        })
    }

    fn has_blocks(&self, position: [i32; 2]) -> Result<bool> {
        crate::anvil::is_column_edited(&self.snapshot, &self.scope, position)
    }

    pub fn land(&self, at: Coord) -> Result<Land> {
        if !self.is_world
            || self.has_generator
            || self.is_partial && self.snapshot.is_unknown(&self.scope, at)?
        {
            return Ok(Land::Unclaimed);
        }
        Ok(match self.column(at)?.progress {
            Progress::Finished => Land::Generated,
            Progress::Bare | Progress::Unfinished => Land::Ungenerated,
            Progress::Unknown => Land::Unclaimed,
        })
    }

    pub fn has_terrain(&self, at: Coord) -> Result<bool> {
        Ok(self.land(at)? != Land::Ungenerated || self.column(at)?.progress != Progress::Bare)
    }

    pub fn saved(&self, at: Coord) -> Result<Saved> {
        Ok(self.column(at)?.saved)
    }

    pub fn height(&self, at: Coord) -> Result<Option<Height>> {
        let column = self.column(at)?;
        if column.saved.terrain.is_some() { Ok(column.height) } else { self.usual_height() }
    }

    pub fn usual_height(&self) -> Result<Option<Height>> {
        if self.usual_height.get().is_none() {
            self.usual_height.set(Some(self.find_usual_height()?));
        }
        Ok(self.usual_height.get().flatten())
    }

    /// A new column is as high as one that the game saved in that era.
    fn find_usual_height(&self) -> Result<Option<Height>> {
        let Some(version) = self.usual_version.filter(|_| self.is_world) else { return Ok(None) };
        for position in anchors(&self.snapshot, &self.scope) {
            let kept = kept_at(&self.snapshot, &self.scope, position?)?;
            let Some(Kept { era, parts: [Some(terrain), ..], .. }) = kept else { continue };
            let tags = ChunkTags::read(&terrain.nbt)?;
            if tags.data_version == version || heights::listed(era, &tags).is_some() {
                return Ok(self.dimension.height_of(era, &tags));
            }
        }
        Ok(self.dimension.usual_height(version))
    }

    /// Whether a box has all that its columns have.
    pub fn are_whole(&self, area: Area) -> Result<bool> {
        let ([low_x, _, low_z], [high_x, _, high_z]) = (area.min(), area.max());
        let columns = Area::new([low_x, i32::MIN, low_z], [high_x, i32::MAX, high_z]);
        for found in self.snapshot.heads(&self.scope, columns) {
            let (at, head) = found?;
            if head.has_content() && !area.contains(at) {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

/// Some tools write a number that does not go with the blocks, or none. The blocks count.
fn version_of(era: Era, data_version: i32) -> Version {
    match (era == Era::Numbers, Era::of(data_version) == Era::Numbers) {
        (true, false) => Some(MINECRAFT_1_12_2),
        (false, true) => None,
        _ => Some(data_version),
    }
}

/// How many of a scope's imported columns have each DataVersion. The game upgrades a column only when
/// it loads it, so a played world has several. Before 1.9 it is 0.
///
/// ```
/// # use chunkvault::{Job, Store, anvil};
/// # let store = Store::in_memory()?;
/// # let world = store.scope("")?;
/// for (version, columns) in anvil::column_versions(&store.snapshot()?, &world, &Job::new())? {
///     println!("{columns} columns of {}", anvil::release_name(version).unwrap_or("a snapshot"));
/// }
/// # Ok::<(), chunkvault::Error>(())
/// ```
///
/// # Errors
/// As [`column_info`](crate::anvil::column_info), and `Cancelled`.
pub fn column_versions(
    snapshot: &Snapshot,
    scope: &Scope,
    job: &Job,
) -> Result<BTreeMap<i32, u64>> {
    let mut counts = BTreeMap::new();
    if !may_be_world(snapshot, scope)? {
        return Ok(counts);
    }
    for (done, position) in (0..).zip(anchors(snapshot, scope)) {
        job.step("reading versions", done, 0)?;
        if let Some(Kept { parts: [Some(terrain), ..], .. }) = kept_at(snapshot, scope, position?)?
        {
            let version = Compound::of_file(&terrain.nbt)?.int("DataVersion");
            *counts.entry(version.unwrap_or(0)).or_default() += 1;
        }
    }
    Ok(counts)
}
