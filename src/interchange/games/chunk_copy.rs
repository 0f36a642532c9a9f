//! Copying a box of chunks, where a game keeps some things for a whole column.

use std::fmt::Debug;

use foldhash::{HashMap, HashSet};
use xxhash_rust::xxh3::xxh3_128;

use super::game::{Carried, ChannelRule, Land, Traveller};
use super::motion::Motion;
use super::trip::Trip;
use super::{Allow, entities, overwritten, whole_columns};
use crate::channels::field::Sealed;
use crate::error::{Error, Result};
use crate::keys::Orientation;
use crate::maintenance::copier::voxels_with_state;
use crate::maintenance::copy::{admit, copy_records};
use crate::maintenance::transfer::{Shift, Transfer};
use crate::maintenance::{self, CopyPlan, CopyRecords, Transferred, VoxelCopy};
use crate::page::{Sample, by_width};
use crate::runtime::AnyChannel;
use crate::{
    Area, Coord, Job, Leave, PAGE_BYTES, Record, Run, Snapshot, Store, Transaction, Voxel, VoxelBox,
};

/// What a [`copy`] did, or in a dry run would do.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ChunksCopied {
    /// The chunks and records.
    pub transferred: Transferred,
    /// The cells that it left out, since the game has not generated them.
    pub skipped: Vec<Coord>,
    /// The voxels whose state it wrote over, and the states and entities that it [left out](Allow::drop_state).
    pub states_lost: u64,
}

impl From<Transferred> for ChunksCopied {
    fn from(transferred: Transferred) -> Self {
        Self { transferred, ..Self::default() }
    }
}

/// As [`maintenance::copy`], but what a game keeps for a column, such as its version and its
/// structures, moves only with the whole column. Of a box that cuts through columns, or changes its
/// height, the blocks are copied as by [`copy_voxels`](super::copy_voxels). Either way an entity's
/// positions within the box move with it, and one that is re-keyed gets a new id.
///
/// ```
/// use chunkvault::games::{self, Allow};
/// use chunkvault::maintenance::CopyPlan;
/// use chunkvault::{Area, Job, Run, Store};
///
/// # let store = Store::in_memory()?;
/// # let world = store.scope("")?;
/// let plan = CopyPlan::new(&world, Area::new([0, -4, 0], [3, 19, 3]), &world, [40, -4, 0]);
/// games::copy(&store.snapshot()?, &store, &plan, Allow::new(), Run::Apply, &Job::new())?;
/// # Ok::<(), chunkvault::Error>(())
/// ```
///
/// # Errors
/// Those of the two calls, and `InvalidInput` if a whole column would give its version to an entity
/// of the target's that has another.
pub fn copy(
    source: &Snapshot,
    target: &Store,
    plan: &CopyPlan,
    allow: Allow,
    run: Run,
    job: &Job,
) -> Result<ChunksCopied> {
    let shift = admit(source, target, plan)?;
    let before = target.snapshot()?;
    let landing = Area::new(plan.to, shift.apply(plan.area.max()));
    let motion =
        Motion { original: plan.area.into(), placed: landing.into(), turn: Orientation::UNCHANGED };
    let trip = Trip::new(source, &plan.from, &before, &plan.into, motion, allow)?;
    let is_whole = goes_whole(&trip, plan.area, landing)?
        && !would_unmake_land(&trip, &before, plan, landing)?;
    let copy = ChunkCopy { trip, plan, shift, before: &before, is_whole };
    let party = copy.entities()?;

    let mut transfer = Transfer::new(source, target, &plan.intent, run, job);
    let mut done = ChunksCopied { states_lost: party.dropped, ..ChunksCopied::default() };
    if copy.is_whole {
        copy.check_whole(&party, job)?;
        done.states_lost += overwritten::by_chunks(&copy.trip, &before, &plan.into, job)?;
        copy.as_they_are(&mut transfer, target, run)?;
    } else {
        copy.blocks_alone(&mut transfer, target, run, &mut done)?;
    }
    copy_records(&mut transfer, plan, shift, |record| {
        if let Some(moved) = party.moved.get(&record.key) {
            record.state.clone_from(&moved.state);
            record.pose = moved.pose;
        }
        !party.staying.contains(&record.key)
    })?;
    Ok(ChunksCopied { transferred: transfer.report, ..done })
}

fn goes_whole(trip: &Trip<'_>, area: Area, landing: Area) -> Result<bool> {
    if trip.origin.has_columns() {
        let is_level = area.min()[1] == landing.min()[1];
        return Ok(is_level
            && trip.origin.is_self_contained(area)?
            && trip.game.is_self_contained(landing)?);
    }
    let version = trip.journey.version;
    let is_same_version = version.is_none() || version == trip.game.version(landing.min())?;
    Ok(is_same_version && !trip.game.has_columns())
}

/// Whether land that the source has not generated would take the place of the target's terrain. A game
/// that generates several cells at once would then do so over their neighbours too.
fn would_unmake_land(
    trip: &Trip<'_>,
    target: &Snapshot,
    plan: &CopyPlan,
    landing: Area,
) -> Result<bool> {
    if trip.game.generated_with(landing.min()).is_none() {
        return Ok(false);
    }
    let back = Shift::new(landing, plan.area.min())?;
    for found in target.heads(&plan.into, landing) {
        let (at, _) = found?;
        if trip.game.land(at)? == Land::Generated
            && trip.origin.land(back.apply(at))? == Land::Ungenerated
        {
            return Ok(true);
        }
    }
    Ok(false)
}

struct ChunkCopy<'a> {
    trip: Trip<'a>,
    plan: &'a CopyPlan,
    shift: Shift,
    before: &'a Snapshot,
    /// Whether the chunks go as they are, with what they keep for their columns.
    is_whole: bool,
}

/// The game's entities, by their keys in the source.
#[derive(Default)]
struct Party {
    moved: HashMap<String, Record>,
    staying: HashSet<String>,
    dropped: u64,
}

impl ChunkCopy<'_> {
    fn entities(&self) -> Result<Party> {
        let mut party = Party::default();
        let suffix = match &self.plan.records {
            CopyRecords::Skip => return Ok(party),
            CopyRecords::Rekey(suffix) => Some(suffix),
            CopyRecords::Move => None,
        };
        let mut travellers = Vec::new();
        for (mut traveller, voxel) in entities::in_box(&self.trip, self.plan.area)? {
            let into = self.shift.apply(traveller.at);
            let has_land = self.is_whole || self.trip.land(into)?.is_some();
            let is_dropped = has_land
                && !self.is_whole
                && !entities::admits(&self.trip, &traveller, voxel, into)?;
            party.dropped += u64::from(is_dropped);
            if is_dropped || !has_land {
                party.staying.insert(traveller.record.key);
                continue;
            }
            let key = &traveller.record.key;
            traveller.new_id = suffix.map(|suffix| xxh3_128(format!("{key}{suffix}").as_bytes()));
            travellers.push(traveller);
        }
        self.trip.game.carry_entities(&mut travellers, &self.trip.journey.motion)?;
        for Traveller { mut record, at, .. } in travellers {
            // It stays filed under the copy of its chunk, also if it stands outside that.
            let filed = self.shift.apply(at);
            let own = record.place.saved().root_chunk().unwrap_or(filed);
            for (axis, within) in record.pose.position.iter_mut().enumerate() {
                *within += own[axis].saturating_sub(filed[axis]) as f32 * 16.0;
            }
            party.moved.insert(record.key.clone(), record);
        }
        Ok(party)
    }

    fn check_whole(&self, party: &Party, job: &Job) -> Result<()> {
        let Self { trip, plan, shift, before, .. } = self;
        if !trip.game.can_refuse() {
            return Ok(());
        }
        let suffix = match &plan.records {
            CopyRecords::Rekey(suffix) => suffix,
            _ => "",
        };
        let is_replaced =
            |key: &str| key.strip_suffix(suffix).is_some_and(|key| party.moved.contains_key(key));
        whole_columns::check_blocks(trip, plan, *shift, job)?;
        whole_columns::check_entities_that_stay(trip, before, plan, *shift, is_replaced)
    }

    fn as_they_are(&self, transfer: &mut Transfer<'_, '_>, target: &Store, run: Run) -> Result<()> {
        let Transfer { source, job, .. } = *transfer;
        let plan = CopyPlan { records: CopyRecords::Skip, ..self.plan.clone() };
        transfer.report = maintenance::copy(source, target, &plan, run, job)?;
        // A dry run has no copy to go over.
        if run == Run::Dry {
            return Ok(());
        }
        transfer
            .in_steps([Ok(((), 0))].into_iter(), |tx, (), _| self.trip.game.prepare_copy(tx))?;
        let mut channels = target.snapshot()?.any_channels(&plan.into)?;
        channels.retain(|one| self.trip.game.channel_rule(&one.info().name) == ChannelRule::Carry);
        let chunks = source.chunks(&plan.from, plan.area).map(|chunk| Ok((chunk?, PAGE_BYTES)));
        transfer.in_steps(chunks, |tx, chunk, _| {
            let at = self.shift.apply(chunk.at());
            for channel in &channels {
                by_width!(channel.info().width(), T => self.carry_channel::<T>(tx, channel, at))?;
            }
            for (place, voxel) in voxels_with_state(&chunk, VoxelBox::of_chunk(chunk.at())) {
                self.carry_state(tx, place, &voxel)?;
            }
            Ok(())
        })
    }

    fn carry_state(&self, tx: &mut Transaction<'_>, place: [i64; 3], voxel: &Voxel) -> Result<()> {
        let motion = &self.trip.journey.motion;
        let (Some(old), Some(to)) = (voxel.state(), motion.voxel(place)) else { return Ok(()) };
        let new = self.trip.game.carried_state(old, motion);
        match tx.voxel(&self.plan.into, to)? {
            Some(copied) if new != old => {
                tx.set_voxel(&self.plan.into, to, Voxel::with_state(copied.voxel_type(), new))
            }
            _ => Ok(()),
        }
    }

    fn carry_channel<T: Sample>(
        &self,
        tx: &mut Transaction<'_>,
        channel: &AnyChannel,
        at: Coord,
    ) -> Result<()> {
        let Some(chunk) = tx.chunk_with(&self.plan.into, at, channel.info().bit())? else {
            return Ok(());
        };
        let Some(old) = channel.page_in(&chunk)?.and_then(|page| page.values::<T>()) else {
            return Ok(());
        };
        let mut types = [0; PAGE_BYTES];
        chunk.resolved_types(&mut types);
        let mut values = old.map(|value| Some(value.into()));
        let carried = Carried {
            channel: &channel.info().name,
            into: None,
            types: &types,
            values: &mut values,
        };
        self.trip.game.carry_channel(carried)?;
        let new = values.map(|value| T::cut(value.unwrap_or(channel.info().default)));
        tx.write_to(channel.source(), VoxelBox::of_chunk(at).into(), &new, Leave::Nothing).map(drop)
    }

    fn blocks_alone(
        &self,
        transfer: &mut Transfer<'_, '_>,
        target: &Store,
        run: Run,
        done: &mut ChunksCopied,
    ) -> Result<()> {
        let Transfer { source, job, .. } = *transfer;
        let CopyPlan { from, into, area, intent, .. } = self.plan;
        if [area.min()[1], area.max()[1]] == [i32::MIN, i32::MAX] {
            return Err(Error::invalid(
                "these chunks cannot go as whole columns, so give the box its heights, as X,Y,Z:X,Y,Z",
            ));
        }
        let Motion { original, placed, .. } = self.trip.journey.motion;
        let plan = VoxelCopy::new(from, original, into, placed.min()).intent(intent);
        plan.admit(self.before)?;
        let edited = self.trip.copy_blocks(target, self.before, &plan, run, job)?;
        let skipped: HashSet<Coord> = edited.skipped.iter().copied().collect();
        for found in source.heads(from, *area) {
            let (at, head) = found?;
            transfer.report.chunks +=
                u64::from(head.has_content() && !skipped.contains(&self.shift.apply(at)));
        }
        for found in self.before.heads(into, placed.chunks()?) {
            let (at, head) = found?;
            transfer.report.chunks_replaced +=
                u64::from(head.has_content() && !skipped.contains(&at));
        }
        transfer.report.revisions = edited.revisions;
        done.skipped = edited.skipped;
        done.states_lost += edited.states_lost;
        Ok(())
    }
}
