//! Reads a file, and places each model of its scene graph.

use dot_vox::{DotVoxData, Frame, Model, SceneNode};

use super::BOX_NAME;
use crate::error::{Error, Result};
use crate::limits::check_limit;

const MAX_MODEL_SIDE: u32 = 256;
const MAX_SCENE_DEPTH: usize = 256;
const MAX_SCENE_VISITS: usize = 1 << 20;

/// A turn that swaps and mirrors axes, then a shift.
#[derive(Clone, Copy)]
struct Transform {
    /// For each axis, the axis that it takes its value from, and the sign.
    rows: [(usize, i64); 3],
    shift: [i64; 3],
}

pub(super) struct Placed<'a> {
    pub model: &'a Model,
    transform: Transform,
    pub is_box: bool,
    pub is_hidden: bool,
}

pub(super) fn load(bytes: &[u8]) -> Result<DotVoxData> {
    check_limit!(MAX_VOX_BYTES, "the file", bytes.len())?;
    let [models, nodes] = count_parts(bytes)
        .ok_or_else(|| Error::invalid("this is not a MagicaVoxel file, or it is cut short"))?;
    let data = dot_vox::load_bytes(bytes).map_err(Error::invalid)?;
    let fits = |model: &Model| {
        let size = [model.size.x, model.size.y, model.size.z];
        size.iter().all(|side| (1..=MAX_MODEL_SIDE).contains(side))
    };
    // The crate skips a part that it cannot read, which would shift the numbers of those after it.
    if [data.models.len(), data.scenes.len()] != [models, nodes] || !data.models.iter().all(fits) {
        return Err(Error::invalid("a model or a node of the scene is malformed"));
    }
    Ok(data)
}

/// The models and the nodes in the file's outline, if its parts are whole and none is nested. The
/// crate recurses into nested parts without a limit.
fn count_parts(bytes: &[u8]) -> Option<[usize; 2]> {
    fn part(bytes: &[u8]) -> Option<([u8; 4], usize, &[u8])> {
        let (&header, rest) = bytes.split_first_chunk::<12>()?;
        let [id, content, children]: [[u8; 4]; 3] = bytemuck::must_cast(header);
        Some((
            id,
            u32::from_le_bytes(children) as usize,
            rest.get(u32::from_le_bytes(content) as usize..)?,
        ))
    }
    let (id, children, rest) = part(bytes.strip_prefix(b"VOX ")?.get(4..)?)?;
    let (mut rest, mut counts) = (rest.get(..children).filter(|_| id == *b"MAIN")?, [0, 0]);
    while !rest.is_empty() {
        let (id, 0, after) = part(rest)? else { return None };
        counts[0] += usize::from(id == *b"XYZI");
        counts[1] += usize::from([*b"nTRN", *b"nGRP", *b"nSHP"].contains(&id));
        rest = after;
    }
    Some(counts)
}

/// Every model where the scene puts it. Of an animation, that is its first frame.
pub(super) fn place_models(data: &DotVoxData) -> Result<Vec<Placed<'_>>> {
    if data.scenes.is_empty() {
        // An old file has no scene, and its further models are frames.
        let corner_at_origin =
            |model: &Model| Transform { shift: half_size(model), ..Transform::IDENTITY };
        return Ok(data
            .models
            .iter()
            .take(1)
            .map(|model| Placed {
                model,
                transform: corner_at_origin(model),
                is_box: false,
                is_hidden: false,
            })
            .collect());
    }
    let (mut placed, mut waiting, mut visits) =
        (Vec::new(), vec![(0, 0, Transform::IDENTITY, false, false)], 0);
    while let Some((node, depth, transform, is_box, is_hidden)) = waiting.pop() {
        visits += 1;
        if depth > MAX_SCENE_DEPTH || visits + waiting.len() > MAX_SCENE_VISITS {
            return Err(Error::invalid("the scene contains itself, or has over a million nodes"));
        }
        let missing = |what: &str| {
            Error::invalid(format_args!("the scene names a {what} that the file does not have"))
        };
        match data.scenes.get(node as usize).ok_or_else(|| missing("node"))? {
            SceneNode::Transform { attributes, frames, child, layer_id } => {
                let own = frames.first().map_or(Ok(Transform::IDENTITY), Transform::of)?;
                let has = |name: &str, value: &str| {
                    attributes.get(name).is_some_and(|found| found == value)
                };
                let is_hidden = is_hidden
                    || has("_hidden", "1")
                    || data.layers.get(*layer_id as usize).is_some_and(dot_vox::Layer::hidden);
                waiting.push((
                    *child,
                    depth + 1,
                    transform.after(own),
                    has("_name", BOX_NAME),
                    is_hidden,
                ));
            }
            SceneNode::Group { children, .. } => waiting.extend(
                children.iter().rev().map(|&child| (child, depth + 1, transform, false, is_hidden)),
            ),
            SceneNode::Shape { models, .. } => {
                let model = models
                    .first()
                    .and_then(|shape| data.models.get(shape.model_id as usize))
                    .ok_or_else(|| missing("model"))?;
                placed.push(Placed { model, transform, is_box, is_hidden });
            }
        }
    }
    Ok(placed)
}

fn half_size(model: &Model) -> [i64; 3] {
    [model.size.x, model.size.y, model.size.z].map(|side| i64::from(side / 2))
}

impl Placed<'_> {
    /// A model turns about the corner at half its size, rounded down.
    pub fn locate(&self, local: [u8; 3]) -> [i64; 3] {
        let (half, Transform { rows, shift }) = (half_size(self.model), self.transform);
        let mirrored = |offset: i64, sign: i64| if sign > 0 { offset } else { -1 - offset };
        std::array::from_fn(|axis| {
            shift[axis]
                + mirrored(i64::from(local[rows[axis].0]) - half[rows[axis].0], rows[axis].1)
        })
    }
}

impl Transform {
    const IDENTITY: Self = Self { rows: [(0, 1), (1, 1), (2, 1)], shift: [0; 3] };

    /// Read here, since the crate panics on a turn that does not exist.
    fn of(frame: &Frame) -> Result<Self> {
        let malformed = || Error::invalid("a node's rotation or translation is malformed");
        let bits: usize = frame
            .attributes
            .get("_r")
            .map_or(Ok(0b0100), |text| text.trim().parse())
            .map_err(|_| malformed())?;
        let (first, second) = (bits & 3, bits >> 2 & 3);
        if first == second || first == 3 || second == 3 {
            return Err(malformed());
        }
        let shift = match (frame.attributes.contains_key("_t"), frame.position()) {
            (_, Some(position)) => [position.x, position.y, position.z].map(i64::from),
            (false, None) => [0; 3],
            (true, None) => return Err(malformed()),
        };
        let sign = |row: usize| if bits >> (4 + row) & 1 == 1 { -1 } else { 1 };
        Ok(Self {
            rows: [(first, sign(0)), (second, sign(1)), (3 - first - second, sign(2))],
            shift,
        })
    }

    /// `inner` first, then this.
    fn after(self, inner: Self) -> Self {
        Self {
            rows: self.rows.map(|(from, sign)| (inner.rows[from].0, sign * inner.rows[from].1)),
            shift: std::array::from_fn(|axis| {
                self.shift[axis] + self.rows[axis].1 * inner.shift[self.rows[axis].0]
            }),
        }
    }
}
