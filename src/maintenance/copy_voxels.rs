//! Copying a box of voxels to any position, turned or mirrored.

use std::fmt::{self, Debug};
use std::sync::Arc;

use super::copier::{Copier, CopyRules};
use super::type_map::{TypeAssigner, TypeMap};
use crate::access::Snapshot;
use crate::error::Result;
use crate::job::Job;
use crate::keys::{Axis, Coord, Orientation, VoxelBox};
use crate::limits::check_limit;
use crate::model::Intent;
use crate::page::{PAGE_BYTES, Window};
use crate::runtime::Scope;
use crate::store::steps::Painted;
use crate::store::{Run, Store};

/// Which voxels to copy, where to, and which way round.
#[derive(Clone, Debug)]
#[must_use]
pub struct VoxelCopy {
    pub(crate) from: Scope,
    pub(crate) voxels: VoxelBox,
    pub(crate) into: Scope,
    to: [i64; 3],
    pub(crate) orientation: Orientation,
    pub(crate) intent: Intent,
    turn_type: Option<TurnType>,
}

#[derive(Clone)]
struct TurnType(Arc<dyn Fn(u16, Orientation) -> Result<u16> + Send + Sync>);

impl fmt::Debug for TurnType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the host's function")
    }
}

impl VoxelCopy {
    /// `to` is the lowest corner of the copy, however it is turned.
    pub fn new(from: &Scope, voxels: VoxelBox, into: &Scope, to: [i64; 3]) -> Self {
        Self {
            from: from.clone(),
            voxels,
            into: into.clone(),
            to,
            orientation: Orientation::UNCHANGED,
            intent: Intent::edit().cause("copy"),
            turn_type: None,
        }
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

    /// Gives a function that turns a type, for a game whose stairs have a type for each way that they
    /// face. It takes and returns a type of the source. If the copy is turned or mirrored, it is called
    /// for the types in the box before anything is written, and its error refuses the copy.
    ///
    /// ```
    /// use chunkvault::maintenance::{VoxelCopy, copy_voxels};
    /// use chunkvault::{Axis, Job, Run, Store, VoxelBox};
    ///
    /// const STAIRS: [(u16, [i32; 3]); 4] = [(40, [1, 0, 0]), (41, [0, 0, -1]), (42, [-1, 0, 0]), (43, [0, 0, 1])];
    /// let store = Store::in_memory()?;
    /// let world = store.scope("")?;
    /// store.write(|tx| tx.set_voxel(&world, [0, 0, 0], 40))?;
    /// let plan = VoxelCopy::new(&world, VoxelBox::new([0; 3], [0; 3]), &world, [5, 0, 0]);
    /// let plan = plan.turned(Axis::Y, 1).turning_types(|kind, turn| {
    ///     let facing = STAIRS.iter().find(|stair| stair.0 == kind).map(|stair| turn.apply(stair.1));
    ///     Ok(STAIRS.iter().find(|stair| Some(stair.1) == facing).map_or(kind, |stair| stair.0))
    /// });
    /// copy_voxels(&store.snapshot()?, &store, &plan, Run::Apply, &Job::new())?;
    /// assert_eq!(store.voxel(&world, [5, 0, 0])?, Some(41.into()));
    /// # Ok::<(), chunkvault::Error>(())
    /// ```
    pub fn turning_types(
        self,
        turn: impl Fn(u16, Orientation) -> Result<u16> + Send + Sync + 'static,
    ) -> Self {
        Self { turn_type: Some(TurnType(Arc::new(turn))), ..self }
    }

    /// In place of the default, which is a recorded edit with the cause `copy`.
    pub fn intent(self, intent: &Intent) -> Self {
        Self { intent: intent.clone(), ..self }
    }

    /// The box that the copy takes.
    pub fn placed(&self) -> VoxelBox {
        self.orientation.place(self.voxels, self.to)
    }

    /// A type of the source as the host's function turns it.
    pub(crate) fn turned_type(&self, kind: u16) -> Result<u16> {
        match self.turn_type.as_ref().filter(|_| self.is_turned()) {
            Some(TurnType(turn)) => turn(kind, self.orientation),
            None => Ok(kind),
        }
    }

    pub(crate) fn is_turned(&self) -> bool {
        self.orientation != Orientation::UNCHANGED
    }

    /// Refuses a box that does not fit its scope.
    pub(crate) fn admit(&self, target: &Snapshot) -> Result<()> {
        let cells = self.from.chunks_of(self.voxels)?.cell_count();
        check_limit!(MAX_STEPPED_BOX_CHUNKS, "the number of chunks in the box", cells)?;
        target.admit_stepped(&self.into, self.placed()).map(drop)
    }
}

/// Copies a box of voxels with their state and their channels, [in steps](Store::write_in_steps).
/// The source may be a snapshot of the target itself, and the two boxes may overlap.
///
/// Types and channels are matched by name, and those that the target lacks are added to it. A stair
/// that faces north still does after a turn, unless the plan [turns types](VoxelCopy::turning_types).
/// For a world of Minecraft's or Luanti's, call `games::copy_voxels` instead. What the source has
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
    let before = target.snapshot()?;
    plan.admit(&before)?;
    let mut map =
        TypeMap::new(source.palette(&plan.from)?, TypeAssigner::new(&before, &plan.into)?);
    let mut types = ByName((0..=u16::MAX).collect());
    if !map.is_identity() || plan.turn_type.is_some() {
        for kind in types_within(source, plan, job)? {
            types.0[usize::from(kind)] = map.map(&before, plan.turned_type(kind)?)?;
        }
    }
    Copier::new(source, &before, plan, &types)?.run(target, run, job, |tx| map.target.save(tx))
}

/// The target's type for each of the source's.
struct ByName(Vec<u16>);

impl CopyRules for ByName {
    fn types(&self, _: Coord, _: Coord) -> Result<&[u16]> {
        Ok(&self.0)
    }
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
