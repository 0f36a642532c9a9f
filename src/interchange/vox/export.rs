use std::collections::BTreeMap;
use std::io::Write;

use dot_vox::{Color, Dict, DotVoxData, Frame, Material, Model, SceneNode, ShapeModel, Size};

use super::tiles;
use super::{COLOUR_PROPERTY, NAME_PROPERTY, TYPE_PROPERTY, box_name, distinct_colours, to_vox};
use crate::error::{Error, ErrorKind, Result};
use crate::interchange::cells;
use crate::interchange::colours::colour_of;
use crate::limits::{MAX_VOX_VOXELS, check_limit};
use crate::page::{Within, position_of};
use crate::{Job, PAGE_BYTES, Scope, Snapshot, TypeInfo, VoxelBox};

const MAX_COLOURS: usize = 255;
/// MagicaVoxel's world, on each axis.
const EDITOR_WORLD: std::ops::Range<i64> = -1000..1000;

/// What an export to a `.vox` file wrote.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Exported {
    /// Voxels, which are all but those of type 0.
    pub voxels: u64,
    /// Their types, each with a colour of its own.
    pub colours: u64,
    /// Voxels whose state the file cannot hold. They keep it if they come back unchanged.
    pub states_left_out: u64,
    /// Whether the box is longer than the 2,000 voxels of MagicaVoxel's world.
    pub exceeds_editor: bool,
}

/// Writes a box as a `.vox` scene, for [`import`](super::import) to bring back. It lies at its place
/// in the world if MagicaVoxel reaches that far. Else it lies in the middle, and its name has the shift.
///
/// Cells that a generator is still to fill are no part of the box, so that an import does not erase
/// their terrain. Voxels that reached into them are models of their own.
///
/// ```
/// # use chunkvault::*;
/// # let store = Store::in_memory()?;
/// # let world = store.scope("")?;
/// store.write(|tx| tx.fill(&world, Brush::sphere([8, 8, 8], 4), 1))?;
/// let mut file = Vec::new();
/// vox::export(&mut file, &store.snapshot()?, &world, VoxelBox::new([4, 4, 4], [12, 12, 12]), &Job::new())?;
/// # Ok::<(), Error>(())
/// ```
///
/// # Errors
/// `OverLimit` for more than 255 types, or a box past half of
/// [`MAX_VOX_VOXELS`](crate::limits::MAX_VOX_VOXELS). `NotPulled` for an [unknown](crate::Cell::Unknown)
/// cell, and `NotFound` if all of the box waits for a generator. `Cancelled`, `Damaged`, and those of `out`.
pub fn export(
    mut out: impl Write,
    snapshot: &Snapshot,
    scope: &Scope,
    voxels: impl Into<VoxelBox>,
    job: &Job,
) -> Result<Exported> {
    let voxels = voxels.into();
    let (volume, (min, max)) =
        (voxels.volume(), voxels.chunks().map(|_| (voxels.min(), voxels.max()))?);
    check_limit!(MAX_VOX_VOXELS, "the box's voxels, counted twice,", volume.saturating_mul(2))
        .map_err(|error| {
            error.within(format_args!("a box can have {} chunks", MAX_VOX_VOXELS / 2 / PAGE_BYTES))
        })?;
    let (mut report, mut types, mut models, mut scenes) = (
        Exported::default(),
        indexmap::IndexSet::<u16, foldhash::fast::RandomState>::default(),
        Vec::new(),
        Vec::new(),
    );
    let mut origin = [0; 3];
    for (axis, origin) in origin.iter_mut().enumerate() {
        let (low, end) = (min[axis], max[axis] + 1);
        if low < EDITOR_WORLD.start || end > EDITOR_WORLD.end {
            *origin = low.midpoint(end);
            report.exceeds_editor |= end - low > EDITOR_WORLD.end - EDITOR_WORLD.start;
        }
    }
    let in_file = |world: [i64; 3]| to_vox([0, 1, 2].map(|axis| world[axis] - origin[axis]));
    cells::refuse_unknown(snapshot, scope, voxels.chunks()?)?;
    let awaited = cells::awaiting_terrain(snapshot, scope, voxels.chunks()?)?;
    if awaited.len() == voxels.chunks()?.cell_count() {
        return Err(Error::not_found(format_args!("{scope} has generated nothing in that box")));
    }
    for tiles::Tile { voxels: tile, is_box } in tiles::of(voxels, &awaited)? {
        let [a, b] = [tile.min(), tile.max()].map(in_file);
        let (corner, size) = (
            [0, 1, 2].map(|axis| a[axis].min(b[axis])),
            [0, 1, 2].map(|axis| a[axis].abs_diff(b[axis]) as u32 + 1),
        );
        let mut voxels = Vec::new();
        for chunk in snapshot.chunks(scope, tile.chunks()?) {
            let chunk = job.step("exporting", report.voxels, 0).and(chunk)?;
            let part = Within::of(tile, chunk.at());
            for (position, voxel) in (0..PAGE_BYTES)
                .map(position_of)
                .filter(|&position| part.contains(position))
                .filter_map(|position| Some((position, chunk.voxel(position)?)))
            {
                report.states_left_out += u64::from(voxel.state().is_some());
                if voxel.voxel_type() != 0 {
                    let at = in_file(crate::keys::join_voxel(chunk.at(), position));
                    let [x, y, z] = [0, 1, 2].map(|axis| (at[axis] - corner[axis]) as u8);
                    voxels.push(dot_vox::Voxel {
                        x,
                        y,
                        z,
                        i: types.insert_full(voxel.voxel_type()).0 as u8,
                    });
                }
            }
            if types.len() > MAX_COLOURS {
                return Err(Error::new(
                    ErrorKind::OverLimit,
                    "the box has more than 255 types, which a .vox file cannot hold; export a smaller one",
                ));
            }
        }
        if voxels.is_empty() && !is_box {
            continue;
        }
        report.voxels += voxels.len() as u64;
        scenes.extend(place_model(
            models.len() as u32,
            [0, 1, 2].map(|axis| corner[axis] + i64::from(size[axis] / 2)),
            if is_box { box_name(origin) } else { String::new() },
        ));
        models.push(Model { size: Size { x: size[0], y: size[1], z: size[2] }, voxels });
    }
    let root = SceneNode::Transform {
        attributes: Dict::new(),
        frames: vec![Frame::default()],
        child: 1,
        layer_id: u32::MAX,
    };
    let group = SceneNode::Group {
        attributes: Dict::new(),
        children: (0..models.len() as u32).map(|model| 2 + 2 * model).collect(),
    };
    scenes.splice(..0, [root, group]);
    let (palette, materials) = describe_types(&snapshot.palette(scope)?, types.iter().copied());
    let layers = vec![dot_vox::Layer { attributes: Dict::new() }];
    DotVoxData {
        version: 150,
        index_map: dot_vox::DEFAULT_INDEX_MAP.to_vec(),
        models,
        palette,
        materials,
        scenes,
        layers,
    }
    .write_vox(&mut out)?;
    Ok(Exported { colours: types.len() as u64, ..report })
}

/// A model's two nodes, which follow the root, the group and those of the models before it.
fn place_model(model_id: u32, [x, y, z]: [i64; 3], name: String) -> [SceneNode; 2] {
    let frames = vec![Frame::new(Dict::from([("_t".into(), format!("{x} {y} {z}"))]))];
    [
        SceneNode::Transform {
            attributes: Dict::from([("_name".into(), name)]),
            frames,
            child: 3 + 2 * model_id,
            layer_id: 0,
        },
        SceneNode::Shape {
            attributes: Dict::new(),
            models: vec![ShapeModel { model_id, attributes: Dict::new() }],
        },
    ]
}

fn describe_types(
    palette: &BTreeMap<u16, TypeInfo>,
    types: impl Iterator<Item = u16>,
) -> (Vec<Color>, Vec<Material>) {
    let (distinct, mut colours, mut materials) =
        (distinct_colours(palette), dot_vox::DEFAULT_PALETTE.to_vec(), Vec::new());
    for ((id, number), colour) in (1..).zip(types).zip(&mut colours) {
        let [r, g, b, a] =
            distinct.get(&number).copied().unwrap_or_else(|| colour_of(number, None));
        *colour = Color { r, g, b, a };
        let info = palette.get(&number);
        let properties = [
            ("_type", Some("_diffuse".into())),
            (TYPE_PROPERTY, Some(number.to_string())),
            (NAME_PROPERTY, info.map(|info| info.name.clone())),
            (COLOUR_PROPERTY, info.and_then(|info| info.colour).map(hex::encode)),
        ];
        materials.push(Material {
            id,
            properties: properties
                .into_iter()
                .filter_map(|(name, value)| Some((name.into(), value?)))
                .collect(),
        });
    }
    (colours, materials)
}
