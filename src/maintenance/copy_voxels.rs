//! Copying a box of voxels to any position, turned or mirrored.

use std::collections::BTreeMap;

use super::type_map::{TypeAssigner, TypeMap};
use crate::error::Result;
use crate::job::Job;
use crate::keys::{Axis, Orientation, VoxelBox, join_voxel};
use crate::limits::check_limit;
use crate::model::{Brush, Cell, Chunk, Intent, Voxel};
use crate::page::{PAGE_BYTES, Sample, Window, Within, by_width};
use crate::store::{AnyChannel, Leave, Painted, Run, Scope, Sealed, Snapshot, Store, Transaction};

/// Which voxels to copy, where to, and which way round.
#[derive(Clone, Debug)]
#[must_use]
pub struct VoxelCopy {
    from: Scope,
    voxels: VoxelBox,
    into: Scope,
    to: [i64; 3],
    orientation: Orientation,
    intent: Intent,
}

impl VoxelCopy {
    /// `to` is the lowest corner of the copy, however it is turned.
    pub fn new(from: &Scope, voxels: VoxelBox, into: &Scope, to: [i64; 3]) -> Self {
        let (from, into, intent) = (from.clone(), into.clone(), Intent::edit().cause("copy"));
        Self { from, voxels, into, to, orientation: Orientation::UNCHANGED, intent }
    }

    /// Turns it by quarter turns, after any earlier turn or mirroring. One quarter about x takes y
    /// to z, one about y takes z to x, and one about z takes x to y.
    pub fn turned(mut self, about: Axis, quarters: i32) -> Self {
        self.orientation.turn(about, quarters);
        self
    }

    /// Reverses it along an axis, after any earlier turn or mirroring.
    pub fn mirrored(mut self, along: Axis) -> Self {
        self.orientation.mirror(along);
        self
    }

    /// In place of the default, which is a recorded edit with the cause `copy`.
    pub fn intent(self, intent: &Intent) -> Self {
        Self { intent: intent.clone(), ..self }
    }

    /// The box that the copy takes.
    pub fn placed(&self) -> VoxelBox {
        self.orientation.place(self.voxels, self.to)
    }
}

/// Copies a box of voxels with their state and their channels, [in steps](Store::write_in_steps).
/// The source may be a snapshot of the target itself, and the two boxes may overlap.
///
/// Types and channels are matched by name, and those that the target lacks are added to it. No name
/// is rewritten, so a stair that faces north still does after a turn. What the source has
/// [not generated](crate::Cell), or does not know, is left out and [reported](Painted::skipped). So is a
/// cell that the target does not know. In a source without a generator, what is not written is 0.
///
/// ```
/// use chunkvault::maintenance::{VoxelCopy, copy_voxels};
/// use chunkvault::{Axis, Job, Run, Store, VoxelBox};
///
/// let store = Store::in_memory()?;
/// let world = store.scope("")?;
/// let wall = VoxelBox::new([0, 0, 0], [9, 3, 0]);
/// store.write(|tx| tx.fill(&world, wall, 45))?;
/// let plan = VoxelCopy::new(&world, wall, &world, [20, 0, 0]).turned(Axis::Y, 1);
/// copy_voxels(&store.snapshot()?, &store, &plan, Run::Apply, &Job::new())?;
/// assert_eq!(store.voxel(&world, [20, 3, 9])?, Some(45.into()));
/// # Ok::<(), chunkvault::Error>(())
/// ```
///
/// # Errors
/// `InvalidInput` if a box does not fit its scope, a type without a name would take on one, or a
/// channel is declared otherwise in the target; all are found before anything is written. Else as
/// [`Store::write_in_steps`].
pub fn copy_voxels(
    source: &Snapshot,
    target: &Store,
    plan: &VoxelCopy,
    run: Run,
    job: &Job,
) -> Result<Painted> {
    let (before, area) = (target.snapshot()?, plan.from.chunks_of(plan.voxels)?);
    check_limit!(MAX_STEPPED_BOX_CHUNKS, "the number of chunks in the box", area.cell_count())?;
    before.admit_stepped(&plan.into, plan.placed())?;
    let mut map =
        TypeMap::new(source.palette(&plan.from)?, TypeAssigner::new(&before, &plan.into)?);
    let mut types: Vec<u16> = (0..=u16::MAX).collect();
    if !map.is_identity() {
        for kind in types_within(source, plan, job)? {
            types[usize::from(kind)] = map.map(&before, kind)?;
        }
    }
    let copier =
        Copier { source, before: &before, plan, types, channels: source.any_channels(&plan.from)? };
    let mut prepare = |tx: &mut Transaction<'_>| {
        tx.declare_all_like(&plan.into, &copier.channels).and_then(|_| map.target.save(tx))
    };
    let mut revisions = Vec::new();
    if run == Run::Dry {
        target.core.rehearse(&plan.intent, prepare)?;
    } else {
        let commit = target.write_as(&plan.intent, &mut prepare)?;
        revisions.extend(commit.changed().then(|| commit.revision()));
    }
    let step = |tx: &mut Transaction<'_>, part: Brush| copier.step(tx, part);
    let mut painted =
        target.write_in_steps(&plan.into, plan.placed(), &plan.intent, run, job, step)?;
    painted.revisions.splice(..0, revisions);
    Ok(painted)
}

/// The types that the box has, ascending.
fn types_within(source: &Snapshot, plan: &VoxelCopy, job: &Job) -> Result<Vec<u16>> {
    let (mut is_used, mut types) = (vec![false; 1 << 16], [0; PAGE_BYTES]);
    for chunk in source.chunks(&plan.from, plan.voxels.chunks()?) {
        let chunk = job.step("checking", 0, 0).and(chunk)?;
        let Some(part) = plan.voxels.intersection(VoxelBox::of_chunk(chunk.at())) else { continue };
        chunk.0.copy_types(&Window::new(part, part, chunk.at()), &mut types);
        types[..part.volume()].iter().for_each(|&kind| is_used[usize::from(kind)] = true);
    }
    Ok((0..=u16::MAX).filter(|&kind| is_used[usize::from(kind)]).collect())
}

struct Copier<'a> {
    source: &'a Snapshot,
    /// The target as the copy found it.
    before: &'a Snapshot,
    plan: &'a VoxelCopy,
    /// The target's type for each of the source's.
    types: Vec<u16>,
    channels: Vec<AnyChannel>,
}

/// What goes into one chunk of the target.
struct Piece {
    original: VoxelBox,
    placed: VoxelBox,
    /// For each voxel of `placed`, whether the source has not generated it, or does not know it.
    unknown: Vec<bool>,
    /// The source's chunks there.
    chunks: Vec<Chunk>,
}

impl Copier<'_> {
    fn step(&self, tx: &mut Transaction<'_>, part: Brush) -> Result<u64> {
        let Some(bounds) = part.bounds() else { return Ok(0) };
        let (channels, mut changed) = (tx.declare_all_like(&self.plan.into, &self.channels)?, 0);
        for at in bounds.chunks()?.cells_by_row() {
            let Some(placed) = bounds.intersection(VoxelBox::of_chunk(at)) else { continue };
            let piece = self.piece(placed)?;
            let is_unknown = self.before.is_unknown(&self.plan.into, at)?;
            if is_unknown || piece.unknown.contains(&true) {
                tx.skipped.insert((self.plan.into.clone(), at));
            }
            if is_unknown {
                continue;
            }
            changed += self.copy_types(tx, &piece)? + self.copy_states(tx, &piece)?;
            for into in &channels {
                changed +=
                    by_width!(into.info().width(), T => self.copy_channel::<T>(tx, &piece, into))?;
            }
        }
        Ok(changed)
    }

    fn piece(&self, placed: VoxelBox) -> Result<Piece> {
        let VoxelCopy { from, voxels, orientation, .. } = self.plan;
        let origin_of = |at| orientation.origin_of(at, self.plan.placed(), *voxels);
        let original = VoxelBox::new(origin_of(placed.min()), origin_of(placed.max()));
        let (mut unknown, mut chunks) = (vec![false; original.volume()], Vec::new());
        for at in original.chunks()?.cells_by_row() {
            let (chunk, window) =
                (self.source.chunk(from, at)?, Window::new(original, original, at));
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
        Ok(Piece { original, placed, unknown: orientation.rearrange(original, &unknown), chunks })
    }

    fn copy_types(&self, tx: &mut Transaction<'_>, piece: &Piece) -> Result<u64> {
        let (original, mut types) = (piece.original, vec![0; piece.original.volume()]);
        for chunk in &piece.chunks {
            let mut own = [0; PAGE_BYTES];
            chunk.resolved_types(&mut own);
            let mapped = own.map(|kind| self.types[usize::from(kind)]);
            Window::new(original, original, chunk.at()).copy_out(&mapped, &mut types);
        }
        // Where neither side has voxels, the copy makes none, unless a generator would.
        let is_void = |chunk: &Chunk| chunk.0.page.is_none() && chunk.overrides().len() == 0;
        let at = piece.placed.chunks()?.min();
        let are_void = piece.chunks.iter().chain(&tx.chunk(&self.plan.into, at)?).all(is_void);
        if are_void && !tx.has_generator(&self.plan.into)? {
            return Ok(0);
        }
        let types = self.plan.orientation.rearrange(original, &types);
        tx.write_box(&self.plan.into, piece.placed, &types, Leave::Masked(&piece.unknown))
    }

    /// The types are in place already, so a state that is left in the target is one too many.
    fn copy_states(&self, tx: &mut Transaction<'_>, piece: &Piece) -> Result<u64> {
        let VoxelCopy { into, orientation, .. } = self.plan;
        let with_state = |chunk: &Chunk, voxels: VoxelBox| {
            let part = Within::of(voxels, chunk.at());
            let found = chunk.overrides().filter(|(position, entry)| {
                entry.voxel.state().is_some() && part.contains(*position)
            });
            found
                .map(|(position, entry)| (join_voxel(chunk.at(), position), entry.voxel.clone()))
                .collect::<Vec<_>>()
        };
        let mut wanted = BTreeMap::new();
        if let Some(own) = &tx.chunk(into, piece.placed.chunks()?.min())? {
            for (at, voxel) in with_state(own, piece.placed) {
                if piece.placed.index_of(at).is_some_and(|index| !piece.unknown[index]) {
                    wanted.insert(at, Voxel::from(voxel.voxel_type));
                }
            }
        }
        for (at, voxel) in piece.chunks.iter().flat_map(|chunk| with_state(chunk, piece.original)) {
            let voxel_type = self.types[usize::from(voxel.voxel_type)];
            wanted.insert(
                orientation.image_of(at, piece.original, piece.placed),
                Voxel { voxel_type, ..voxel },
            );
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
        let mut values = vec![T::cut(into.info().default); piece.original.volume()];
        if let Some(from) = self.channels.iter().find(|from| from.info().name == into.info().name) {
            // The piece has the gaps.
            _ = self.source.read_from(from.source(), piece.original, &mut values)?;
        }
        let values = self.plan.orientation.rearrange(piece.original, &values);
        tx.write_to(into.source(), piece.placed.into(), &values, Leave::Masked(&piece.unknown))
    }
}
