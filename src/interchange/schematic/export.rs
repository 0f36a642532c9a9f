//! Cuts a schematic out of a scope.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;

use super::VOID;
use super::file::{Place, Schematic, Version};
use crate::anvil::{MINECRAFT_1_18_2, newest_version};
use crate::error::{Error, Result};
use crate::interchange::block_names::{AIR, BlockTypes};
use crate::interchange::cells;
use crate::interchange::exported::{Exported, Tally};
use crate::interchange::nbt::Compound;
use crate::interchange::palettes::index_in_first_order;
use crate::keys::join_voxel;
use crate::limits::check_limit;
use crate::page::{Within, index_of, position_of};
use crate::{Chunk, Coord, Job, PAGE_BYTES, Scope, Snapshot, VoxelBox};

const WANTED_NAMES: &str = "A schematic needs the names of Minecraft 1.13 or later, such as \
    minecraft:stone or minecraft:oak_log[axis=y]";

/// Writes a box as a schematic, with its block entities. What a generator is still to fill is
/// `structure_void`, which a paste leaves alone. In a scope without one, what is not written is air.
/// `data_version` says which Minecraft the names are from; by default it is the scope's newest, or
/// else that of 1.18.2.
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
/// `InvalidInput` with the types that Minecraft cannot have, or for a side above 65,535.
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
    let mut schematic = Schematic {
        size: [width, height, length],
        data_version: data_version.or(newest_version(snapshot, scope)?).or(Some(MINECRAFT_1_18_2)),
        indices: vec![0; voxels.volume()],
        ..Schematic::default()
    };
    let (area, mut tally) = (voxels.chunks()?, Tally::default());
    cells::refuse_unknown(snapshot, scope, area)?;
    for chunk in snapshot.chunks(scope, area) {
        job.step("exporting", tally.report.chunks, 0)?;
        copy_chunk(&chunk?, voxels, &mut schematic, &mut tally);
    }
    // Two types with one name must become one entry.
    let (types, mut first_of) = (BlockTypes::of(snapshot, scope)?, Vec::from_iter(0..=u16::MAX));
    let mut by_name = foldhash::HashMap::default();
    for (&kind, name) in &types.names {
        first_of[usize::from(kind)] = *by_name.entry(name).or_insert(kind);
    }
    schematic.indices.iter_mut().for_each(|kind| *kind = first_of[usize::from(*kind)]);
    for kind in index_in_first_order(&mut schematic.indices) {
        let name = types.names.get(&kind);
        match name {
            Some(name) if !types.is_block(name) => tally.refused.named(name),
            Some(_) => {}
            None => tally.refused.unnamed(kind),
        }
        schematic.names.push(name.map_or(AIR.into(), String::clone));
    }
    tally.refused.check(scope, WANTED_NAMES)?;
    for at in cells::awaiting_terrain(snapshot, scope, area)? {
        make_void(at, snapshot.chunk(scope, at)?.as_ref(), voxels, &mut schematic)?;
        tally.note("Chunks that are not generated yet, and have structure_void", 1);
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

/// Puts types where the indices will be.
fn copy_chunk(chunk: &Chunk, voxels: VoxelBox, schematic: &mut Schematic, tally: &mut Tally) {
    let (mut types, part) = ([0; PAGE_BYTES], Within::of(voxels, chunk.at()));
    chunk.resolved_types(&mut types);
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
        match Compound::of_file(state).is_ok_and(|fields| fields.text("id").is_some()) {
            true => {
                _ = schematic.block_entities.insert(place(position.map(i64::from)), state.into())
            }
            false => tally.warn("Voxels whose state is no block entity, and is left out", 1),
        }
    }
    tally.report.chunks += 1;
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
