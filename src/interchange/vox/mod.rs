//! MagicaVoxel `.vox` files, in and out. Needs the feature `vox`.
//!
//! MagicaVoxel's z is up. Its voxel x, y, z is the world's x, z, -1 - y, which keeps a model from
//! being mirrored.

mod export;
mod file;
mod import;
mod scene;
mod tiles;

pub use export::{Exported, export};
pub use import::{ImportDetails, import};

/// The name of an exported model. Such a model stands for its whole box, empty voxels included.
const BOX_NAME: &str = "chunkvault box";
/// Properties of an exported colour's material, which say what type it stands for.
const TYPE_PROPERTY: &str = "_chunkvault_type";
const NAME_PROPERTY: &str = "_chunkvault_name";
const COLOUR_PROPERTY: &str = "_chunkvault_colour";

/// The name of a box in a file whose origin is at `origin` in the world. It is in the name because
/// editors keep names, and drop the attributes that they do not know.
fn box_name(origin: [i64; 3]) -> String {
    match origin {
        [0, 0, 0] => BOX_NAME.into(),
        [x, y, z] => format!("{BOX_NAME} {x},{y},{z}"),
    }
}

/// The inverse of [`box_name`]; `None` for any other name.
fn box_origin(name: &str) -> Option<[i64; 3]> {
    let rest = name.strip_prefix(BOX_NAME)?;
    if rest.is_empty() {
        return Some([0; 3]);
    }
    let numbers = rest.strip_prefix(' ')?.split(',').map(|number| number.parse().ok());
    numbers.take(4).collect::<Option<Vec<i64>>>()?.try_into().ok()
}

fn note(remark: &str, count: u64) -> Option<String> {
    (count > 0).then(|| format!("{remark}: {count}."))
}

fn to_world([x, y, z]: [i64; 3]) -> [i64; 3] {
    [x, z, -1 - y]
}

fn to_vox([x, y, z]: [i64; 3]) -> [i64; 3] {
    [x, -1 - z, y]
}

/// The colour that stands for a type in a file. Two types never share one, so that the colour alone
/// brings a voxel back to its type after an editor has dropped the materials' properties.
fn distinct_colours(
    palette: &std::collections::BTreeMap<u16, crate::TypeInfo>,
) -> std::collections::BTreeMap<u16, [u8; 4]> {
    let (mut taken, mut tries) =
        (std::collections::HashSet::new(), std::collections::HashMap::new());
    let distinct = |(&number, info)| {
        let base = super::colours::colour_of(number, Some(info));
        let attempt: &mut u32 = tries.entry(base).or_default();
        loop {
            // The attempt's bits are dealt out to the channels, lowest first, so the change stays small.
            let nudge = |channel: usize| {
                (0..8).fold(0, |bits, bit| {
                    bits | ((*attempt >> (3 * bit + channel)) as u8 & 1) << bit
                })
            };
            let colour = [base[0] ^ nudge(0), base[1] ^ nudge(1), base[2] ^ nudge(2), base[3]];
            *attempt += 1;
            if taken.insert(colour) {
                return (number, colour);
            }
        }
    };
    palette.iter().map(distinct).collect()
}
