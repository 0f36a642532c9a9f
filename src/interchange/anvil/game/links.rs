//! Rewrites the NBT of an entity or a block entity for a copy: where it is, which way it faces, and
//! the places and the entities within the copy that it points at.

use foldhash::HashMap;

use super::compass::{Compass, cannot_tilt};
use crate::anvil::entities::numbers;
use crate::error::Result;
use crate::interchange::games::motion::Motion;
use crate::interchange::nbt::{self, Compound, Out, Tag};
use crate::keys::Orientation;

/// Each level is read once more than the one above it, and the game's own links lie far higher.
const MAX_DEPTH: usize = 32;
/// An item, such as a compass, is the same item in the copy.
#[rustfmt::skip]
const ITEMS: [&[u8]; 11] = [
    b"Item", b"item", b"Items", b"Inventory", b"HandItems", b"ArmorItems", b"equipment", b"Offers", b"Book",
    b"tag", b"components",
];

/// What a compound is.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Holder {
    Entity,
    BlockEntity,
    /// Something within either.
    Part,
}

pub(super) struct Relinker<'a> {
    pub motion: &'a Motion,
    /// The new UUID for each old one.
    pub ids: &'a HashMap<u128, u128>,
    /// The names of the source's dimension and of the target's.
    pub dimensions: [&'a str; 2],
    /// Whether an item frame can lie on a floor, and so counts six directions.
    pub has_flat_frames: bool,
}

/// New bodies for some fields of a compound.
type Changes = Vec<(Vec<u8>, Vec<u8>)>;

impl Relinker<'_> {
    /// `None` if the state is not NBT.
    pub fn rewrite(&self, state: &[u8], holder: Holder) -> Result<Option<Vec<u8>>> {
        let Ok(fields) = Compound::of_file(state) else { return Ok(None) };
        let mut out = Out::file_of(state.len());
        self.write(&fields, holder, 0, &mut out).map(|()| Some(out.0))
    }

    fn write(
        &self,
        fields: &Compound<'_>,
        holder: Holder,
        depth: usize,
        out: &mut Out,
    ) -> Result<()> {
        let mut changes = Changes::new();
        match holder {
            Holder::Entity => self.move_entity(fields, &mut changes)?,
            Holder::BlockEntity => self.move_block_entity(fields, &mut changes),
            Holder::Part => {}
        }
        self.relink(fields, &mut changes);
        for &(name, tag) in &fields.0 {
            let within = match name {
                b"Passengers" | b"Riding" if holder == Holder::Entity => Holder::Entity,
                _ => Holder::Part,
            };
            let is_open = depth < MAX_DEPTH && !ITEMS.contains(&name);
            out.field(tag.kind, name);
            if let Some((_, body)) = changes.iter().find(|(own, _)| own == name) {
                out.raw(body);
            } else if let Some(inner) = tag.compound().filter(|_| is_open) {
                self.write(&inner, within, depth + 1, out)?;
            } else if is_open && tag.kind == nbt::LIST && tag.body.first() == Some(&nbt::COMPOUND) {
                out.raw(&[nbt::COMPOUND]).count(tag.item_count());
                for inner in tag.compounds().flatten() {
                    self.write(&inner, within, depth + 1, out)?;
                }
            } else {
                out.raw(tag.body);
            }
        }
        out.end();
        Ok(())
    }

    fn move_block_entity(&self, fields: &Compound<'_>, changes: &mut Changes) {
        let own = triple(fields, ["x", "y", "z"]);
        changes.extend(spread(["x", "y", "z"], own.and_then(|at| self.motion.voxel(at))));
        // A skull's, before 1.13.
        let rotation = byte(fields, "Rot");
        let turned = rotation.and_then(|old| Compass(self.motion.turn).angle(old as i32, 16).ok());
        changes.extend(turned.map(|new| ("Rot".into(), vec![new as u8])));
    }

    fn move_entity(&self, fields: &Compound<'_>, changes: &mut Changes) -> Result<()> {
        let (motion, compass) = (self.motion, Compass(self.motion.turn));
        let position = numbers::<3>(fields.get("Pos"));
        let anchor = triple(fields, TILE).or_else(|| listed(fields.get("block_pos")?));
        // What hangs has its middle as its position, and all else its feet.
        let moved = |old| if anchor.is_some() { motion.point(old) } else { motion.feet(old) };
        changes.extend(position.map(|old| ("Pos".into(), doubles(moved(old)))));
        // Adding 0 keeps a -0 out of it.
        let velocity = numbers::<3>(fields.get("Motion")).map(|old| motion.turn.apply(old));
        changes
            .extend(velocity.map(|new| ("Motion".into(), doubles(new.map(|speed| speed + 0.0)))));
        if let Some([yaw, pitch]) = numbers::<2>(fields.get("Rotation")) {
            let mut list = Out::default();
            list.raw(&[nbt::FLOAT]).count(2);
            list.raw([compass.yaw(yaw as f32), pitch as f32].map(f32::to_be_bytes).as_flattened());
            changes.push(("Rotation".into(), list.0));
        }
        let side = byte(fields, "AttachFace").and_then(|old| compass.numbered(old));
        changes.extend(side.map(|new| ("AttachFace".into(), vec![new as u8])));

        let Some(anchor) = anchor else { return Ok(()) };
        let is_frame = fields.text("id").is_some_and(|id| id.ends_with("item_frame"));
        for name in ["Facing", "facing", "Direction"] {
            let Some(old) = byte(fields, name) else { continue };
            let new = match is_frame && self.has_flat_frames {
                true => compass.numbered(old).ok_or_else(cannot_tilt)?,
                false => compass.angle(old as i32, 4)?.into(),
            };
            changes.push((name.into(), vec![new as u8]));
        }
        if is_frame && self.has_flat_frames {
            changes
                .extend(turned_item(fields, compass).map(|new| ("ItemRotation".into(), vec![new])));
        }
        let anchor = self.moved_anchor(anchor, position.filter(|_| is_painting(fields)));
        changes.extend(spread(TILE, Some(anchor)).filter(|_| triple(fields, TILE).is_some()));
        changes.extend(fields.get("block_pos").and_then(|old| relisted("block_pos", old, anchor)));
        Ok(())
    }

    /// A painting of an even width or height has its middle half a block beside the block that it
    /// hangs in, always to the same hand and upwards. In a mirror it must hang in the neighbour.
    fn moved_anchor(&self, anchor: [i64; 3], middle: Option<[f64; 3]>) -> [i64; 3] {
        let compass = Compass(self.motion.turn);
        let mut centre = anchor.map(|axis| axis as f64 + 0.5);
        for (axis, middle) in middle.into_iter().flatten().enumerate() {
            let is_reversed =
                if axis == 1 { compass.is_upside_down() } else { compass.swaps_hands() };
            let offset = middle - centre[axis];
            if is_reversed && (offset.abs() - 0.5).abs() < 0.01 {
                centre[axis] += offset.signum();
            }
        }
        self.motion.point(centre).map(|axis| axis.floor() as i64)
    }

    /// The game has had three ways to write a place: `HomePosX` and its like, a compound of `X`, `Y`
    /// and `Z`, and an array. A UUID is an array too, or two halves.
    fn relink(&self, fields: &Compound<'_>, changes: &mut Changes) {
        let [from, into] = self.dimensions;
        let dimension = fields.text("dimension");
        let is_here = dimension.as_ref().is_none_or(|own| own == from);
        let moved = |at: Option<[i64; 3]>| self.motion.voxel(at.filter(|_| is_here)?);
        for &(name, tag) in &fields.0 {
            let Ok(name) = str::from_utf8(name) else { continue };
            // A structure block's are relative to itself.
            if let Some(start) =
                name.strip_suffix('X').filter(|start| !matches!(*start, "pos" | "size"))
            {
                let names = ["X", "Y", "Z"].map(|axis| format!("{start}{axis}"));
                let names = names.each_ref().map(String::as_str);
                changes.extend(spread(names, moved(triple(fields, names))));
            } else if let Some(start) = name.strip_suffix("Most") {
                let least = format!("{start}Least");
                let half =
                    |tag: Option<Tag<'_>>| tag.filter(|tag| tag.kind == nbt::LONG)?.integer();
                let halves = half(Some(tag)).zip(half(fields.get(&least)));
                let old =
                    halves.map(|(most, least)| (most as u128) << 64 | u128::from(least as u64));
                if let Some(new) = old.and_then(|old| self.ids.get(&old)) {
                    changes.push((name.into(), ((new >> 64) as u64).to_be_bytes().into()));
                    changes.push((least.into(), (*new as u64).to_be_bytes().into()));
                }
            } else if let Some(new) = uuid_array(tag).and_then(|old| self.ids.get(&old)) {
                changes
                    .push((name.into(), [&4_u32.to_be_bytes()[..], &new.to_be_bytes()].concat()));
            } else if let Some(new) = moved(listed(tag).filter(|_| names_a_place(name))) {
                changes.extend(relisted(name, tag, new));
                if dimension.is_some() {
                    changes.push((
                        "dimension".into(),
                        std::mem::take(&mut Out::default().string(into).0),
                    ));
                }
            }
        }
    }
}

const TILE: [&str; 3] = ["TileX", "TileY", "TileZ"];

/// A frame on a floor or a ceiling has no yaw, so its item must turn within it. That goes clockwise for
/// one who looks at it, by eighths, or by quarters for a map.
fn turned_item(frame: &Compound<'_>, compass: Compass) -> Option<u8> {
    let sign = match byte(frame, "Facing")? {
        0 => -1,
        1 => 1,
        _ => return None,
    };
    let is_map = frame.compound("Item")?.text("id")?.ends_with("filled_map");
    let steps = if is_map { 4 } else { 8 };
    let turned = compass.angle(sign * byte(frame, "ItemRotation")? as i32, steps).ok()?;
    (compass.0 != Orientation::UNCHANGED).then(|| (sign * turned).rem_euclid(steps) as u8)
}

fn is_painting(fields: &Compound<'_>) -> bool {
    fields.text("id").is_some_and(|id| id.to_lowercase().ends_with("painting"))
}

fn names_a_place(name: &str) -> bool {
    let name = name.to_lowercase();
    ["pos", "target", "leash", "exit_portal", "home"].iter().any(|word| name.contains(word))
}

fn byte(fields: &Compound<'_>, name: &str) -> Option<i64> {
    fields.get(name).filter(|tag| tag.kind == nbt::BYTE)?.integer()
}

fn triple(fields: &Compound<'_>, names: [&str; 3]) -> Option<[i64; 3]> {
    let [x, y, z] =
        names.map(|name| fields.get(name).filter(|tag| tag.kind == nbt::INT)?.integer());
    Some([x?, y?, z?])
}

/// A place as three fields.
fn spread(names: [&str; 3], at: Option<[i64; 3]>) -> impl Iterator<Item = (Vec<u8>, Vec<u8>)> {
    let axes = at.into_iter().flatten().map(|axis| (axis as i32).to_be_bytes().into());
    names.into_iter().map(Vec::from).zip(axes)
}

/// A place as an array of three numbers, or as a list of them.
fn listed(tag: Tag<'_>) -> Option<[i64; 3]> {
    let axes: Vec<i64> = match tag.ints() {
        Some(ints) => ints.take(4).map(i64::from).collect(),
        None => tag
            .items()
            .take(4)
            .filter(|one| one.kind == nbt::INT)
            .filter_map(Tag::integer)
            .collect(),
    };
    axes.try_into().ok()
}

/// Either form ends with the three numbers.
fn relisted(name: &str, old: Tag<'_>, at: [i64; 3]) -> Option<(Vec<u8>, Vec<u8>)> {
    let (head, _) = old.body.split_last_chunk::<12>().filter(|_| listed(old).is_some())?;
    let axes = at.map(|axis| (axis as i32).to_be_bytes());
    Some((name.into(), [head, axes.as_flattened()].concat()))
}

fn uuid_array(tag: Tag<'_>) -> Option<u128> {
    let parts = tag.ints().filter(|parts| parts.len() == 4)?;
    Some(parts.fold(0, |all, part| all << 32 | u128::from(part.cast_unsigned())))
}

fn doubles(values: [f64; 3]) -> Vec<u8> {
    let mut list = Out::default();
    list.raw(&[nbt::DOUBLE]).count(3).raw(values.map(f64::to_be_bytes).as_flattened());
    list.0
}
