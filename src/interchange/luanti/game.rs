//! What Luanti's nodes and land need of an edit.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::block::Header;
use super::land::{MapChunks, beyond_the_edge, is_within_reach};
use super::node_state::NodeState;
use super::nodes::{NODES, Nodes};
use super::objects::Object;
use super::param2::Table;
use super::turning;
use super::{AIR, CHANNELS};
use crate::error::{Error, Result};
use crate::interchange::LUANTI_SCHEMA;
use crate::interchange::games::game::{Carried, ChannelRule, Game, Journey, Land, Traveller};
use crate::interchange::games::motion::Motion;
use crate::keys::Orientation;
use crate::{
    Area, Brush, Channel, Coord, Record, Scope, Snapshot, Transaction, Voxel, VoxelBox, split_voxel,
};

const PARAM2: &str = CHANNELS[1];

struct Luanti {
    snapshot: Snapshot,
    scope: Scope,
    /// `None` unless the scope is a world of the engine's. Any other only holds nodes, as a clipboard does.
    map_chunks: Option<MapChunks>,
    /// `None` in a scope that a copy is about to give its first nodes.
    param2: Option<Channel<u8>>,
    nodes: Nodes,
    copy: Turning,
}

/// What a copy does to the source's types.
#[derive(Default)]
struct Turning {
    /// The source's list of nodes.
    list: Option<Arc<[u8]>>,
    /// By type. It is empty unless the copy is turned or mirrored.
    tables: Vec<Option<Box<Table>>>,
    /// Those whose hinge changes sides.
    doors: BTreeSet<u16>,
}

pub(crate) fn is_luanti(snapshot: &Snapshot, scope: &Scope) -> Result<bool> {
    Ok(snapshot.setting(scope, LUANTI_SCHEMA)?.is_some()
        || snapshot.setting(scope, NODES)?.is_some())
}

pub(crate) fn open(snapshot: &Snapshot, scope: &Scope) -> Result<Box<dyn Game>> {
    let has_param2 = snapshot.channels(scope)?.iter().any(|info| info.name == PARAM2);
    let is_world = snapshot.setting(scope, LUANTI_SCHEMA)?.is_some();
    Ok(Box::new(Luanti {
        snapshot: snapshot.clone(),
        scope: scope.clone(),
        map_chunks: is_world.then(|| MapChunks::of(snapshot, scope)).transpose()?,
        param2: has_param2.then(|| snapshot.channel(scope, PARAM2)).transpose()?,
        nodes: Nodes::of(snapshot, scope)?,
        copy: Turning::default(),
    }))
}

impl Luanti {
    fn header(&self, at: Coord) -> Result<Option<Header>> {
        Ok(self.snapshot.chunk_state(&self.scope, at)?.and_then(|state| Header::of_state(&state)))
    }

    fn refuse_beyond_the_edge(&self, at: Coord) -> Result<()> {
        if self.map_chunks.is_none() || is_within_reach(at) {
            return Ok(());
        }
        let message = format_args!(
            "{}; keep the box between the nodes -30,992 and 31,007",
            beyond_the_edge()
        );
        Err(Error::invalid(message).within(self.scope.chunk_name(at)))
    }
}

impl Game for Luanti {
    fn names_its_imports(&self) -> bool {
        true
    }

    fn land(&self, at: Coord) -> Result<Land> {
        let is_generated = match self.header(at)? {
            Some(header) => header.is_generated(),
            None if self.map_chunks.is_none() => return Ok(Land::Unclaimed),
            None => self.snapshot.chunk(&self.scope, at)?.is_some_and(|chunk| chunk.is_whole()),
        };
        Ok(if is_generated { Land::Generated } else { Land::Ungenerated })
    }

    fn check_cell(&self, at: Coord) -> Result<()> {
        self.refuse_beyond_the_edge(at)
    }

    /// What was written ahead of the generator counts, but not a block of the engine's `ignore`.
    fn has_terrain(&self, at: Coord) -> Result<bool> {
        if let Some(header) = self.header(at)? {
            return Ok(header.is_generated());
        }
        Ok(self.snapshot.has_generator(&self.scope)? || self.land(at)? != Land::Ungenerated)
    }

    fn generated_with(&self, at: Coord) -> Option<Area> {
        self.map_chunks.map(|map_chunks| map_chunks.around(at))
    }

    fn turned(&self, name: &str, turn: Orientation) -> Result<String> {
        let Some(node) = self.nodes.get(name) else {
            return Err(Error::invalid(
                "a map does not say how a node is turned, and this one is not the stock game's; \
                 `chunkvault nodes --help` tells how to have the server list its nodes",
            ));
        };
        turning::turned(node, turn)?;
        Ok(node.twin.as_deref().filter(|_| turn.is_mirrored()).unwrap_or(name).into())
    }

    fn state_after_replace(&self, state: &[u8], old: &str, new: &str) -> Option<Vec<u8>> {
        self.nodes.shares_metadata(old, new).then(|| state.into())
    }

    /// A new node is not turned as the one before it was, just as with the engine's own `set_node`.
    fn before_fill(&self, tx: &mut Transaction<'_>, brush: Brush) -> Result<()> {
        self.param2.iter().try_for_each(|param2| tx.fill(param2, brush, 0).map(drop))
    }

    /// Where a node is not known its `param2` stays, as with the engine's own `swap_node`.
    fn before_replace(
        &self,
        tx: &mut Transaction<'_>,
        brush: Brush,
        replaced: u16,
        [old, new]: [&str; 2],
    ) -> Result<()> {
        let table = match (self.nodes.get(old), self.nodes.get(new)) {
            _ if old == new => None,
            _ if new == AIR => Some([0; 256]),
            (Some(old), Some(new)) => old.param2.converted(new.param2),
            _ => None,
        };
        let (Some(table), Some(param2), Some(bounds)) = (table, &self.param2, brush.bounds())
        else {
            return Ok(());
        };
        let mut types = vec![0; bounds.volume()];
        let mut values = vec![0; bounds.volume()];
        // What is not there has nothing to replace.
        _ = tx.read_box(&self.scope, bounds, &mut types)?;
        _ = tx.read_box(param2, bounds, &mut values)?;
        for (value, kind) in values.iter_mut().zip(types) {
            *value = if kind == replaced { table[usize::from(*value)] } else { *value };
        }
        tx.edit_box(param2, brush, |_, own| own.copy_from_slice(&values)).map(drop)
    }

    fn begin_copy(&mut self, journey: &Journey<'_>) -> Result<()> {
        let Journey { source, from, motion, .. } = journey;
        for found in source.heads(from, motion.original.chunks()?) {
            let Some(part) = motion.original.intersection(VoxelBox::of_chunk(found?.0)) else {
                continue;
            };
            let landing = motion.part(part).chunks()?;
            self.refuse_beyond_the_edge(landing.min())?;
            self.refuse_beyond_the_edge(landing.max())?;
        }
        self.copy.list = source.setting(from, NODES)?;
        if let Some(list) = &self.copy.list {
            self.nodes.add(list)?;
        }
        if motion.turn == Orientation::UNCHANGED {
            return Ok(());
        }
        for (kind, info) in source.palette(from)? {
            let Some(node) = self.nodes.get(&info.name) else { continue };
            // One that cannot be turned is refused if the box has it.
            let table = turning::turned(node, motion.turn).ok().flatten();
            self.copy.tables.resize(usize::from(kind), None);
            self.copy.tables.push(table.map(Box::new));
            self.copy.doors.extend((node.is_door && motion.turn.is_mirrored()).then_some(kind));
        }
        Ok(())
    }

    /// The list marks a new scope as Luanti's, so that its nodes also turn on their way out of it.
    fn prepare_copy(&self, tx: &mut Transaction<'_>) -> Result<()> {
        let has_list = self.snapshot.setting(&self.scope, NODES)?.is_some();
        if has_list || self.map_chunks.is_some() && self.copy.list.is_none() {
            return Ok(());
        }
        tx.set_setting(&self.scope, NODES, Some(self.copy.list.as_deref().unwrap_or(b"\n")))
    }

    fn turned_state(&self, voxel: &Voxel) -> Option<Vec<u8>> {
        let state = voxel.state().filter(|_| self.copy.doors.contains(&voxel.voxel_type()))?;
        // Its low bit says whether the door is open, and the next on which side the hinge is.
        let other_hinge = |value: &[u8]| match *value {
            [digit @ b'0'..=b'3'] => Some(vec![digit ^ 2]),
            _ => None,
        };
        Some(NodeState::decode(state)?.with_field(b"state", other_hinge)?.encode())
    }

    fn channel_rule(&self, name: &str) -> ChannelRule {
        let is_turned = name == PARAM2 && !self.copy.tables.is_empty();
        if is_turned { ChannelRule::Carry } else { ChannelRule::Copy }
    }

    fn carry_channel(&self, Carried { types, values, .. }: Carried<'_>) -> Result<()> {
        for (value, &kind) in values.iter_mut().zip(types) {
            if let (Some(Some(table)), Some(value)) =
                (self.copy.tables.get(usize::from(kind)), value)
            {
                *value = table[usize::from(*value as u8)].into();
            }
        }
        Ok(())
    }

    fn entity_voxel(&self, record: &Record, at: Coord) -> Option<[i64; 3]> {
        Object::of_record(record, at).map(|object| object.node())
    }

    fn entity_key(&self, new_id: u128) -> String {
        format!("luanti:{new_id:032x}")
    }

    fn carry_entities(&self, travellers: &mut [Traveller], motion: &Motion) -> Result<()> {
        for Traveller { record, at, new_id, .. } in travellers {
            let Some(mut object) = Object::of_record(record, *at) else { continue };
            object.carry(motion, *new_id).map_err(|error| error.within(&record.key))?;
            object.store_in(record, &self.scope, split_voxel(object.node())?.0)?;
        }
        Ok(())
    }
}
