//! Cuts a schematic out of a scope.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use indexmap::IndexSet;

use super::VOID;
use super::file::{Place, Schematic, Version};
use crate::anvil::MINECRAFT_1_18_2;
use crate::error::{Error, Result};
use crate::interchange::block_names::{AIR, BlockTypes};
use crate::interchange::cells;
use crate::interchange::exported::{Exported, Tally};
use crate::interchange::games::game::{self, Game, Passage, refusal_at};
use crate::interchange::games::titles;
use crate::interchange::nbt::Compound;
use crate::interchange::palettes::index_in_first_order;
use crate::keys::join_voxel;
use crate::limits::check_limit;
use crate::page::{Within, index_of, position_of};
use crate::{Chunk, Coord, Job, PAGE_BYTES, Scope, Snapshot, VoxelBox};

const UNGENERATED: &str = "Chunks that are not generated yet, and have structure_void";
const WANTED_NAMES: &str = "A schematic needs the names of Minecraft 1.13 or later, such as \
    minecraft:stone or minecraft:oak_log[axis=y]";

/// Writes a box as a schematic, with its block entities. What a generator is still to fill is
/// `structure_void`, which a paste leaves alone. In a scope without one, what is not written is air.
/// Blocks are converted to `data_version`. By default that is the newest of the box's columns, or else
/// that of Minecraft 1.18.2.
///
/// ```
/// use chunkvault::schematic::{self, Version};
/// use chunkvault::{Job, Store, TypeInfo, VoxelBox};
///
/// let store = Store::in_memory()?;
/// let (world, wall) = (store.scope("")?, VoxelBox::new([0, 0, 0], [9, 3, 0]));
/// store.write(|tx| {
///     tx.set_type(&world, 1, Some(&TypeInfo::new("minecraft:bricks", None)))?;
///     tx.fill(&world, wall, 1)
/// })?;
/// let mut file = Vec::new();
/// schematic::export(&mut file, &store.snapshot()?, &world, wall, Version::V3, None, &Job::new())?;
/// # Ok::<(), chunkvault::Error>(())
/// ```
///
/// # Errors
/// `InvalidInput` with what that version cannot have, or for a side above 65,535.
/// `OverLimit` past [`MAX_NBT_BYTES`](crate::limits::MAX_NBT_BYTES), at a byte or two for each
/// voxel. `NotPulled` for an [unknown](crate::Cell::Unknown) cell. `Damaged`, `Cancelled`, and those of `out`.
pub fn export(
    out: impl Write,
    snapshot: &Snapshot,
    scope: &Scope,
    voxels: impl Into<VoxelBox>,
    version: Version,
    data_version: Option<i32>,
    job: &Job,
) -> Result<Exported> {
    let voxels = voxels.into();
    let [Ok(width), Ok(height), Ok(length)] = voxels.size().map(u16::try_from) else {
        return Err(Error::invalid("a side of a schematic has 65,535 voxels at most"));
    };
    check_limit!(MAX_NBT_BYTES, "the box's volume", voxels.volume())?;
    let (area, mut tally) = (voxels.chunks()?, Tally::default());
    cells::refuse_unknown(snapshot, scope, area)?;
    let game = titles::of(snapshot, scope)?;
    let own_version = game::newest_in(&*game, snapshot, scope, area)?;
    let data_version = data_version.or(own_version).or(game.version(area.min())?);
    let mut schematic = Schematic {
        size: [width, height, length],
        data_version: data_version.or(Some(MINECRAFT_1_18_2)),
        indices: vec![0; voxels.volume()],
        ..Schematic::default()
    };
    let mut palette = Palette::new(BlockTypes::of(snapshot, scope)?, &*game);
    for chunk in snapshot.chunks(scope, area) {
        job.step("exporting", tally.report.chunks, 0)?;
        copy_chunk(&chunk?, voxels, &mut palette, &mut schematic, &mut tally)?;
    }
    tally.refused.check(scope, WANTED_NAMES)?;
    let used = index_in_first_order(&mut schematic.indices).into_iter();
    schematic.names = used.map(|entry| palette.names[usize::from(entry)].clone()).collect();
    for at in cells::awaiting_terrain(snapshot, scope, area)? {
        make_void(at, snapshot.chunk(scope, at)?.as_ref(), voxels, &mut schematic)?;
        tally.note(UNGENERATED, 1);
    }
    for at in area.cells_by_row() {
        if !game.has_terrain(at)? {
            make_void(at, None, voxels, &mut schematic)?;
            tally.note(UNGENERATED, 1);
        }
    }
    let mut records = 0;
    for record in snapshot.records_in_area(scope, area) {
        records += record.map(|_| 1)?;
    }
    tally.note("Records in the box's chunks, which a schematic leaves out", records);
    tally.report.block_entities = schematic.block_entities.len() as u64;
    tally.report.scopes.push(scope.key().into());
    let (nbt, mut deflater) =
        (schematic.encode(version)?, GzEncoder::new(out, Compression::default()));
    deflater.write_all(&nbt)?;
    deflater.finish()?;
    Ok(tally.finish())
}

/// The names of the schematic, as they are met. Two types with one name become one entry.
struct Palette<'a> {
    types: BlockTypes,
    game: &'a dyn Game,
    /// The first is that of type 0, which is wherever there is no chunk.
    names: IndexSet<String>,
    entries: foldhash::HashMap<(Passage, u16), u16>,
}

impl<'a> Palette<'a> {
    fn new(types: BlockTypes, game: &'a dyn Game) -> Self {
        let names = [types.names.get(&0).map_or(AIR.into(), String::clone)].into();
        Self { types, game, names, entries: foldhash::HashMap::default() }
    }

    fn entry(
        &mut self,
        kind: u16,
        passage: Passage,
        at: [i64; 3],
        tally: &mut Tally,
    ) -> Result<u16> {
        if let Some(&entry) = self.entries.get(&(passage, kind)) {
            return Ok(entry);
        }
        let mut entry = 0;
        match self.types.names.get(&kind) {
            None => tally.refused.unnamed(kind),
            Some(name) if !self.types.is_block(name) => tally.refused.named(name),
            Some(name) => {
                let converted = self.game.converted(name, passage);
                entry = self
                    .names
                    .insert_full(converted.map_err(|error| refusal_at(error, name, at))?)
                    .0;
            }
        }
        let entry =
            u16::try_from(entry).map_err(|_| Error::invalid("the box has too many types"))?;
        Ok(*self.entries.entry((passage, kind)).or_insert(entry))
    }
}

fn copy_chunk(
    chunk: &Chunk,
    voxels: VoxelBox,
    palette: &mut Palette<'_>,
    schematic: &mut Schematic,
    tally: &mut Tally,
) -> Result<()> {
    let passage = Passage { from: palette.game.version(chunk.at())?, to: schematic.data_version };
    let (mut types, part) = ([0; PAGE_BYTES], Within::of(voxels, chunk.at()));
    chunk.resolved_types(&mut types);
    let mut last = None;
    for index in part.indices() {
        let kind = types[index];
        types[index] = match last {
            Some((same, entry)) if same == kind => entry,
            _ => palette.entry(kind, passage, join_voxel(chunk.at(), position_of(index)), tally)?,
        };
        last = Some((kind, types[index]));
    }
    let corner = VoxelBox::of_chunk(chunk.at()).min();
    let place = |within: [i64; 3]| -> Place {
        [0, 1, 2].map(|axis| (corner[axis] + within[axis] - voxels.min()[axis]) as u16)
    };
    for z in part.start[2]..part.end[2] {
        for y in part.start[1]..part.end[1] {
            let row = &types[16 * y + 256 * z..][part.start[0]..part.end[0]];
            let start = schematic.index_of(place([part.start[0], y, z].map(|axis| axis as i64)));
            schematic.indices[start..][..row.len()].copy_from_slice(row);
        }
    }
    for (position, entry) in chunk.overrides() {
        let is_inside = index_of(position).is_some() && part.contains(position);
        let Some(state) = entry.voxel.state().filter(|_| is_inside) else { continue };
        if palette.game.check_state(state, passage).is_err() {
            let name =
                palette.types.names.get(&entry.voxel.voxel_type()).map_or("", String::as_str);
            return Err(refusal_at(other_version(passage), name, join_voxel(chunk.at(), position)));
        }
        match Compound::of_file(state).is_ok_and(|fields| fields.text("id").is_some()) {
            true => {
                _ = schematic.block_entities.insert(place(position.map(i64::from)), state.into())
            }
            false => tally.warn("Voxels whose state is no block entity, and is left out", 1),
        }
    }
    tally.report.chunks += 1;
    Ok(())
}

fn other_version(passage: Passage) -> Error {
    let [from, to] = [passage.from, passage.to].map(Option::unwrap_or_default);
    Error::invalid(format_args!(
        "its block entity is of DataVersion {from}, and cannot be converted to the schematic's, {to}; \
         export it with --data-version {from}, or in a box of its own"
    ))
}

/// Marks the voxels of an ungenerated cell that nobody has written.
fn make_void(
    at: Coord,
    chunk: Option<&Chunk>,
    voxels: VoxelBox,
    schematic: &mut Schematic,
) -> Result<()> {
    let void = schematic.names.iter().position(|name| name == VOID).unwrap_or_else(|| {
        schematic.names.push(VOID.into());
        schematic.names.len() - 1
    });
    let void = u16::try_from(void).map_err(|_| Error::invalid("the box has too many types"))?;
    let written = chunk.map_or([false; PAGE_BYTES], |chunk| chunk.0.written());
    let unwritten = (0..PAGE_BYTES).filter(|&index| !written[index]);
    for voxel in unwritten.map(|index| join_voxel(at, position_of(index))) {
        if voxels.contains(voxel) {
            let index =
                schematic.index_of([0, 1, 2].map(|axis| (voxel[axis] - voxels.min()[axis]) as u16));
            schematic.indices[index] = void;
        }
    }
    Ok(())
}
