//! Records and voxel state become entities and block entities again, where they are now.

use xxhash_rust::xxh3::xxh3_128;

use crate::anvil::entities::{self, SAVED_BY, numbers, uuid};
use crate::anvil::kept::item_digest;
use crate::anvil::remarks::Remarks;
use crate::interchange::nbt::{self, Compound, Out, Tag};
use crate::{Coord, Record};

/// An entity or a block entity.
pub(super) struct Item {
    /// Of the state as it is stored, which tells its place in a kept list.
    pub digest: i32,
    /// The compound's body.
    pub body: Vec<u8>,
}

/// `None` if the state is not a block entity.
pub(super) fn block_entity(state: &[u8], at: [i64; 3]) -> Option<Item> {
    let fields = Compound::of_file(state).ok()?;
    fields.any(&["id", "x"])?;
    let mut out = Out::default();
    for &(name, tag) in &fields.0 {
        if !matches!(name, b"x" | b"y" | b"z") {
            out.tag(name, tag);
        }
    }
    for (name, axis) in ["x", "y", "z"].into_iter().zip(at) {
        out.int(name, axis.try_into().ok()?);
    }
    out.end();
    Some(Item { digest: item_digest(state), body: out.0 })
}

/// `None` if the record is not an entity of Minecraft's.
pub(super) fn entity(record: &Record, at: Coord) -> Option<Item> {
    let fields = Compound::of_file(&record.state).ok()?;
    if record.saved_by != SAVED_BY {
        fields.get("id")?;
    }
    let column = [at[0], at[2]];
    let (was_at, was) = entities::pose(&fields, column, column, &mut Remarks::default());
    let (pose, mut out) = (record.pose, Out::default());
    let old = numbers::<3>(fields.get("Pos"));
    let new = [0, 1, 2].map(|axis| {
        // A pose has fewer digits than the NBT, which a move by whole chunks need not lose.
        let exact = old.map(|old| old[axis].rem_euclid(16.0));
        let within = exact.filter(|&exact| exact as f32 == pose.position[axis]);
        f64::from(at[axis]) * 16.0 + within.unwrap_or(pose.position[axis].into())
    });
    let has_moved = (was_at, was.position) != (at, pose.position);
    let mut replaced: Vec<&[u8]> = Vec::new();
    if has_moved {
        write_doubles(&mut out, "Pos", new);
        replaced.push(b"Pos");
    }
    if was.velocity != pose.velocity {
        write_doubles(&mut out, "Motion", pose.velocity.map(f64::from));
        replaced.push(b"Motion");
    }
    if was.rotation != pose.rotation {
        out.list("Rotation", nbt::FLOAT, 2);
        yaw_and_pitch(pose.rotation).iter().for_each(|angle| _ = out.raw(&angle.to_be_bytes()));
        replaced.push(b"Rotation");
    }
    let mut rest = fields.0.iter().copied().filter(|(name, _)| !replaced.contains(name));
    if has_moved {
        let by = [0, 1, 2].map(|axis| old.map_or(0.0, |old| new[axis] - old[axis]));
        // The game keeps only one of two entities with the same UUID.
        let is_copy = uuid(&fields).is_some_and(|uuid| uuid != record.key);
        Move { by, copy_key: is_copy.then_some(&record.key) }.write(&mut rest, &mut out);
    } else {
        rest.for_each(|(name, tag)| _ = out.tag(name, tag));
    }
    out.end();
    Some(Item { digest: item_digest(&record.state), body: out.0 })
}

/// A record's state, brought up to date with its place and its pose.
pub(crate) fn entity_as_it_stands(record: &Record, at: Coord) -> Option<Vec<u8>> {
    entity(record, at).map(|item| Tag { kind: nbt::COMPOUND, body: &item.body }.to_file())
}

fn write_doubles(out: &mut Out, name: &str, values: [f64; 3]) {
    out.list(name, nbt::DOUBLE, 3).raw(values.map(f64::to_be_bytes).as_flattened());
}

/// In degrees, from where the rotation turns +z.
fn yaw_and_pitch([x, y, z, w]: [f32; 4]) -> [f32; 2] {
    let ahead = [2.0 * (x * z + w * y), 2.0 * (y * z - w * x), 1.0 - 2.0 * (x * x + y * y)];
    [(-ahead[0]).atan2(ahead[2]), -ahead[1].clamp(-1.0, 1.0).asin()].map(f32::to_degrees)
}

/// Takes along an entity's passengers, and the block that it hangs on.
struct Move<'a> {
    by: [f64; 3],
    copy_key: Option<&'a str>,
}

impl Move<'_> {
    fn write<'a>(&self, fields: &mut dyn Iterator<Item = (&'a [u8], Tag<'a>)>, out: &mut Out) {
        let shifted = |block: i64, axis: usize| (block as f64 + self.by[axis].round()) as i32;
        for (name, tag) in fields {
            let renewed = self.copy_key.map(|key| xxh3_128(&[key.as_bytes(), tag.body].concat()));
            match (name, tag.kind, renewed) {
                (b"Pos", ..) => match numbers::<3>(Some(tag)) {
                    Some(old) => {
                        write_doubles(out, "Pos", [0, 1, 2].map(|axis| old[axis] + self.by[axis]))
                    }
                    None => _ = out.tag(name, tag),
                },
                (&[b'T', b'i', b'l', b'e', letter @ b'X'..=b'Z'], nbt::INT, _) => {
                    out.int(name, shifted(tag.integer().unwrap_or(0), usize::from(letter - b'X')));
                }
                (b"block_pos", ..) if tag.ints().is_some_and(|old| old.len() == 3) => {
                    let new = tag
                        .ints()
                        .into_iter()
                        .flatten()
                        .enumerate()
                        .map(|(axis, block)| shifted(block.into(), axis));
                    out.ints(name, &new.collect::<Vec<_>>());
                }
                (b"UUID", nbt::INTS, Some(new)) => {
                    out.field(nbt::INTS, name).count(4).raw(&new.to_be_bytes());
                }
                (b"UUIDMost" | b"UUIDLeast", nbt::LONG, Some(new)) => {
                    out.field(nbt::LONG, name).raw(&(new as u64).to_be_bytes());
                }
                (b"Passengers", nbt::LIST, _) if tag.body.first() == Some(&nbt::COMPOUND) => {
                    out.list(name, nbt::COMPOUND, tag.items().count());
                    for passenger in tag.items() {
                        self.write(&mut passenger.fields(), out);
                        out.end();
                    }
                }
                _ => _ = out.tag(name, tag),
            }
        }
    }
}

/// Writes a list in place of a kept one, which is empty or has its items' digests in their order.
pub(super) fn write_list(name: &[u8], kept: Option<Tag<'_>>, mut items: Vec<Item>, out: &mut Out) {
    if let Some(kept) = kept.filter(|kept| kept.kind == nbt::LIST && items.is_empty()) {
        out.tag(name, kept);
        return;
    }
    let mut places = foldhash::HashMap::<i32, Vec<usize>>::default();
    let digests: Vec<i32> = kept.and_then(Tag::ints).into_iter().flatten().collect();
    digests
        .iter()
        .enumerate()
        .rev()
        .for_each(|(at, &digest)| places.entry(digest).or_default().push(at));
    items.sort_by_cached_key(|item| {
        places.get_mut(&item.digest).and_then(Vec::pop).unwrap_or(usize::MAX)
    });
    out.list(name, nbt::COMPOUND, items.len());
    items.iter().for_each(|item| _ = out.raw(&item.body));
}
