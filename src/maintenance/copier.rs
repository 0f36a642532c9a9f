//! The steps of a copy of voxels, under rules that say what becomes of each.

use std::collections::BTreeMap;

use super::VoxelCopy;
use crate::access::{Run, Snapshot, Transaction};
use crate::boxes::Painted;
use crate::boxes::writes::Leave;
use crate::channels::field::Sealed;
use crate::error::Result;
use crate::job::Job;
use crate::keys::{Coord, VoxelBox, join_voxel};
use crate::model::{Brush, Cell, Chunk, Voxel};
use crate::page::{PAGE_BYTES, Sample, Window, Within, by_width};
use crate::runtime::AnyChannel;
use crate::store::Store;

/// What a game says of a cell. The store's own [`Cell`] cannot tell, since it knows neither the
/// game's generator nor that a column's sky has no chunks.
#[derive(Clone, Copy, PartialEq)]
#[cfg_attr(not(feature = "anvil"), allow(dead_code))]
pub(crate) enum Land {
    /// No game has a say.
    Unclaimed,
    /// What is not stored there is type 0.
    Generated,
    /// The game is still to generate it.
    Ungenerated,
}

/// What a copy does with a channel.
#[derive(Clone, Copy, PartialEq)]
#[cfg_attr(not(feature = "anvil"), allow(dead_code))]
pub(crate) enum ChannelRule {
    Copy,
    /// The target keeps its own values.
    Leave,
    /// The values go through [`CopyRules::carry_channel`].
    Carry,
}

/// A channel's values on their way, laid out as in the source.
#[allow(dead_code, reason = "each game, behind its feature, reads some")]
pub(crate) struct Carried<'a> {
    pub channel: &'a str,
    /// The target's cell. `None` if that has become the source's, with all that it keeps.
    pub into: Option<Coord>,
    /// The source's.
    pub types: &'a [u16],
    /// `None` leaves the target's value.
    pub values: &'a mut [Option<u32>],
}

pub(crate) trait CopyRules {
    /// The target's type for each of the source's, from one cell into another.
    fn types(&self, from: Coord, into: Coord) -> Result<&[u16]>;

    /// Whether a cell of the source has anything to copy.
    fn takes(&self, _from: Coord) -> Result<bool> {
        Ok(true)
    }

    /// Readies a cell of the target for writing. `None` leaves it out.
    fn enter(&self, _tx: &mut Transaction<'_>, _into: Coord) -> Result<Option<Land>> {
        Ok(Some(Land::Unclaimed))
    }

    /// The state that a voxel of the source has in the copy, if it keeps any.
    fn state(&self, _at: [i64; 3], voxel: &Voxel) -> Result<Option<Vec<u8>>> {
        Ok(voxel.state().map(Vec::from))
    }

    fn channel_rule(&self, _name: &str) -> ChannelRule {
        ChannelRule::Copy
    }

    fn carry_channel(&self, _carried: Carried<'_>) -> Result<()> {
        Ok(())
    }
}

pub(crate) struct Copier<'a> {
    source: &'a Snapshot,
    /// The target as the copy found it.
    before: &'a Snapshot,
    plan: &'a VoxelCopy,
    rules: &'a dyn CopyRules,
    channels: Vec<AnyChannel>,
}

/// What goes into one chunk of the target.
struct Piece {
    at: Coord,
    original: VoxelBox,
    placed: VoxelBox,
    /// For each voxel of `placed`, whether the source has not generated it, or does not know it.
    unknown: Vec<bool>,
    /// The source's chunks there.
    chunks: Vec<Chunk>,
}

impl<'a> Copier<'a> {
    pub fn new(
        source: &'a Snapshot,
        before: &'a Snapshot,
        plan: &'a VoxelCopy,
        rules: &'a dyn CopyRules,
    ) -> Result<Self> {
        Ok(Self { source, before, plan, rules, channels: source.any_channels(&plan.from)? })
    }

    /// `prepare` writes what the steps count on, such as new names.
    pub fn run(
        &self,
        target: &Store,
        run: Run,
        job: &Job,
        prepare: impl FnOnce(&mut Transaction<'_>) -> Result<()>,
    ) -> Result<Painted> {
        let VoxelCopy { into, intent, .. } = self.plan;
        let prepare = |tx: &mut Transaction<'_>| {
            tx.admit_types_of(self.source.game_version()?)?;
            tx.declare_all_like(into, &self.channels).and_then(|_| prepare(tx))
        };
        let mut revisions = Vec::new();
        if run == Run::Dry {
            target.core.rehearse(intent, prepare)?;
        } else {
            let commit = target.write_as(intent, prepare)?;
            revisions.extend(commit.changed().then(|| commit.revision()));
        }
        let step = |tx: &mut Transaction<'_>, part: Brush| self.step(tx, part);
        let mut painted =
            target.write_in_steps(into, self.plan.placed(), intent, run, job, step)?;
        painted.revisions.splice(..0, revisions);
        Ok(painted)
    }

    fn step(&self, tx: &mut Transaction<'_>, part: Brush) -> Result<u64> {
        let Some(bounds) = part.bounds() else { return Ok(0) };
        let channels = tx.declare_all_like(&self.plan.into, &self.channels)?;
        let mut changed = 0;
        for at in bounds.chunks()?.cells_by_row() {
            let Some(placed) = bounds.intersection(VoxelBox::of_chunk(at)) else { continue };
            let piece = self.piece(at, placed)?;
            let is_open =
                piece.unknown.contains(&false) && !self.before.is_unknown(&self.plan.into, at)?;
            let land = if is_open { self.rules.enter(tx, at)? } else { None };
            if land.is_none() || piece.unknown.contains(&true) {
                tx.skipped.insert((self.plan.into.clone(), at));
            }
            let Some(land) = land else { continue };
            changed += self.copy_types(tx, &piece, land)? + self.copy_states(tx, &piece)?;
            for into in &channels {
                changed +=
                    by_width!(into.info().width(), T => self.copy_channel::<T>(tx, &piece, into))?;
            }
        }
        Ok(changed)
    }

    fn piece(&self, at: Coord, placed: VoxelBox) -> Result<Piece> {
        let VoxelCopy { from, voxels, orientation, .. } = self.plan;
        let origin_of = |at| orientation.origin_of(at, self.plan.placed(), *voxels);
        let original = VoxelBox::new(origin_of(placed.min()), origin_of(placed.max()));
        let mut unknown = vec![false; original.volume()];
        let mut chunks = Vec::new();
        for at in original.chunks()?.cells_by_row() {
            let window = Window::new(original, original, at);
            if !self.rules.takes(at)? {
                window.fill(&mut unknown, true);
                continue;
            }
            let chunk = self.source.chunk(from, at)?;
            match self.source.cell(from, at)? {
                Cell::Unknown => window.fill(&mut unknown, true),
                Cell::Ungenerated if self.source.has_generator(from)? => {
                    let written = chunk.as_ref().map_or([false; _], |chunk| chunk.0.written());
                    window.copy_out(&written.map(|is_written| !is_written), &mut unknown);
                }
                Cell::Ungenerated | Cell::Generated => {}
            }
            chunks.extend(chunk);
        }
        let unknown = orientation.rearrange(original, &unknown);
        Ok(Piece { at, original, placed, unknown, chunks })
    }

    fn copy_types(&self, tx: &mut Transaction<'_>, piece: &Piece, land: Land) -> Result<u64> {
        let original = piece.original;
        let mut types = vec![0; original.volume()];
        for chunk in &piece.chunks {
            let mut own = [0; PAGE_BYTES];
            chunk.resolved_types(&mut own);
            let table = self.rules.types(chunk.at(), piece.at)?;
            let mapped = own.map(|kind| table[usize::from(kind)]);
            Window::new(original, original, chunk.at()).copy_out(&mapped, &mut types);
        }
        // Where neither side has voxels, the copy makes none, unless a generator would.
        let is_void = |chunk: &Chunk| chunk.0.page.is_none() && chunk.overrides().len() == 0;
        let own = tx.chunk(&self.plan.into, piece.at)?;
        let is_whole = own.as_ref().is_some_and(Chunk::is_whole);
        let are_void = piece.chunks.iter().chain(&own).all(is_void);
        if are_void && land != Land::Ungenerated && !tx.has_generator(&self.plan.into)? {
            return Ok(0);
        }
        let types = self.plan.orientation.rearrange(original, &types);
        let mut left = piece.unknown.clone();
        if land == Land::Generated && !is_whole {
            // Air in the sky is no news.
            let mut old = vec![0; types.len()];
            let window = Window::new(piece.placed, piece.placed, piece.at);
            own.iter().for_each(|own| own.0.copy_types(&window, &mut old));
            for (index, is_left) in left.iter_mut().enumerate() {
                *is_left |= old[index] == types[index];
            }
        }
        drop(own);
        tx.write_box(&self.plan.into, piece.placed, &types, Leave::Masked(&left))
    }

    /// The types are in place already, so a state that is left in the target is one too many.
    fn copy_states(&self, tx: &mut Transaction<'_>, piece: &Piece) -> Result<u64> {
        let VoxelCopy { into, orientation, .. } = self.plan;
        let mut wanted = BTreeMap::new();
        if let Some(own) = &tx.chunk(into, piece.at)? {
            for (at, voxel) in voxels_with_state(own, piece.placed) {
                if piece.placed.index_of(at).is_some_and(|index| !piece.unknown[index]) {
                    wanted.insert(at, Voxel::from(voxel.voxel_type));
                }
            }
        }
        for chunk in &piece.chunks {
            for (at, voxel) in voxels_with_state(chunk, piece.original) {
                let Some(state) = self.rules.state(at, &voxel)? else { continue };
                let kind = self.rules.types(chunk.at(), piece.at)?[usize::from(voxel.voxel_type)];
                let to = orientation.image_of(at, piece.original, piece.placed);
                wanted.insert(to, Voxel::with_state(kind, state));
            }
        }
        let mut changed = 0;
        for (at, voxel) in wanted {
            if tx.voxel(into, at)?.as_ref() != Some(&voxel) {
                tx.set_voxel(into, at, voxel)?;
                changed += 1;
            }
        }
        Ok(changed)
    }

    /// A channel that only the target has goes back to its default.
    fn copy_channel<T: Sample>(
        &self,
        tx: &mut Transaction<'_>,
        piece: &Piece,
        into: &AnyChannel,
    ) -> Result<u64> {
        let name = &into.info().name;
        let rule = self.rules.channel_rule(name);
        if rule == ChannelRule::Leave {
            return Ok(0);
        }
        let mut values = vec![T::cut(into.info().default); piece.original.volume()];
        if let Some(from) = self.channels.iter().find(|from| from.info().name == *name) {
            // The piece has the gaps.
            _ = self.source.read_from(from.source(), piece.original, &mut values)?;
        }
        let mut left = piece.unknown.clone();
        if rule == ChannelRule::Carry {
            let kept = self.carry(piece, name, &mut values)?;
            left.iter_mut().zip(kept).for_each(|(is_left, is_kept)| *is_left |= is_kept);
        }
        let values = self.plan.orientation.rearrange(piece.original, &values);
        tx.write_to(into.source(), piece.placed.into(), &values, Leave::Masked(&left))
    }

    /// Returns, for each voxel of the copy, whether the target keeps its own value.
    fn carry<T: Sample>(&self, piece: &Piece, channel: &str, own: &mut [T]) -> Result<Vec<bool>> {
        let original = piece.original;
        let mut types = vec![0; own.len()];
        for chunk in &piece.chunks {
            chunk.0.copy_types(&Window::new(original, original, chunk.at()), &mut types);
        }
        let mut values: Vec<_> = own.iter().map(|&value| Some(value.into())).collect();
        self.rules.carry_channel(Carried {
            channel,
            into: Some(piece.at),
            types: &types,
            values: &mut values,
        })?;
        own.iter_mut().zip(&values).for_each(|(own, value)| *own = T::cut(value.unwrap_or(0)));
        let kept: Vec<bool> = values.iter().map(Option::is_none).collect();
        Ok(self.plan.orientation.rearrange(original, &kept))
    }
}

/// Those of a chunk within a box, by their place in the world.
pub(crate) fn voxels_with_state(chunk: &Chunk, voxels: VoxelBox) -> Vec<([i64; 3], Voxel)> {
    let part = Within::of(voxels, chunk.at());
    let found = chunk
        .overrides()
        .filter(|(position, entry)| entry.voxel.state().is_some() && part.contains(*position));
    found.map(|(position, entry)| (join_voxel(chunk.at(), position), entry.voxel.clone())).collect()
}
