//! Places each model of a file's scene graph.

use std::collections::{HashMap, HashSet};

use dot_vox::{Dict, Frame, Model, SceneNode};

use super::file::VoxFile;
use super::{box_origin, note};
use crate::error::{Error, Result};

const LATER_FRAMES: &str = "Only an animation's first frame is imported. Later frames left out";
const MAX_SCENE_DEPTH: usize = 256;
const MAX_SCENE_VISITS: usize = 1 << 20;
/// Looking through so many frames counts as a visit, which bounds the time for any scene.
const FRAMES_PER_VISIT: usize = 16;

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
    /// For an exported box, where in the world the file's origin is.
    pub box_origin: Option<[i64; 3]>,
    pub is_hidden: bool,
}

/// Every model where the scene puts it. Of an animation, that is its first frame.
pub(super) fn place_models<'a>(
    file: &'a VoxFile,
    notes: &mut Vec<String>,
) -> Result<Vec<Placed<'a>>> {
    let Some((first_id, _)) = file.nodes.first() else {
        // An old file has no scene, and its further models are frames.
        notes.extend(note(LATER_FRAMES, file.models.len().saturating_sub(1) as u64));
        let corner_at_origin = |model| Placed {
            model,
            transform: Transform { shift: half_size(model), ..Transform::IDENTITY },
            box_origin: None,
            is_hidden: false,
        };
        return Ok(file.models.iter().take(1).map(corner_at_origin).collect());
    };
    let mut nodes: HashMap<u32, _> = file.nodes.iter().map(|(id, node)| (*id, node)).collect();
    if nodes.len() < file.nodes.len() {
        notes.push("Nodes of the scene share an id, so they are linked by their order.".into());
        nodes = (0..).zip(file.nodes.iter().map(|(_, node)| node)).collect();
    }
    let root = if nodes.contains_key(&0) { 0 } else { *first_id };
    let mut waiting = vec![(root, 0, Transform::IDENTITY, None, false)];
    let (mut placed, mut named_models, mut visits, mut later_frames) =
        (Vec::new(), HashSet::new(), 0, 0);
    while let Some((id, depth, transform, origin, is_hidden)) = waiting.pop() {
        visits += 1;
        if depth > MAX_SCENE_DEPTH || visits + waiting.len() > MAX_SCENE_VISITS {
            return Err(Error::invalid("the scene contains itself, or has over a million nodes"));
        }
        let missing = |what: &str| {
            Error::invalid(format_args!("the scene names a {what} that the file does not have"))
        };
        match nodes.get(&id).ok_or_else(|| missing("node"))? {
            SceneNode::Transform { attributes, frames, child, layer_id } => {
                visits += frames.len().saturating_sub(1) / FRAMES_PER_VISIT;
                later_frames += frames.len().saturating_sub(1);
                let first = frames.iter().min_by_key(|frame| frame_number(&frame.attributes));
                let own = first.map_or(Ok(Transform::IDENTITY), Transform::of)?;
                let is_hidden = is_hidden
                    || attributes.get("_hidden").is_some_and(|hidden| hidden == "1")
                    || file.hidden_layers.contains(layer_id);
                let origin = attributes.get("_name").and_then(|name| box_origin(name));
                waiting.push((*child, depth + 1, transform.after(own), origin, is_hidden));
            }
            SceneNode::Group { children, .. } => waiting.extend(
                children.iter().rev().map(|&child| (child, depth + 1, transform, None, is_hidden)),
            ),
            SceneNode::Shape { models, .. } => {
                visits += models.len().saturating_sub(1) / FRAMES_PER_VISIT;
                later_frames += models.len().saturating_sub(1);
                named_models.extend(models.iter().map(|shape| shape.model_id as usize));
                let model = models
                    .iter()
                    .min_by_key(|shape| frame_number(&shape.attributes))
                    .and_then(|shape| file.models.get(shape.model_id as usize))
                    .ok_or_else(|| missing("model"))?;
                placed.push(Placed { model, transform, box_origin: origin, is_hidden });
            }
        }
    }
    let unplaced = (0..file.models.len()).filter(|model| !named_models.contains(model)).count();
    notes.extend(note(LATER_FRAMES, later_frames as u64));
    notes.extend(note("Models that the scene does not place, left out", unplaced as u64));
    Ok(placed)
}

fn frame_number(attributes: &Dict) -> u32 {
    attributes.get("_f").and_then(|text| text.trim().parse().ok()).unwrap_or(0)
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
