//! What a copy of voxels is to take, and where it goes.

use std::fmt::{self, Debug};
use std::sync::Arc;

use crate::access::Snapshot;
use crate::error::Result;
use crate::keys::{Axis, Orientation, VoxelBox};
use crate::limits::check_limit;
use crate::model::Intent;
use crate::runtime::Scope;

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
    pub(super) turn_type: Option<TurnType>,
}

#[derive(Clone)]
pub(super) struct TurnType(Arc<dyn Fn(u16, Orientation) -> Result<u16> + Send + Sync>);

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
    /// let plan = plan.turned(Axis::Y, 1).turn_type(|kind, turn| {
    ///     let facing = STAIRS.iter().find(|stair| stair.0 == kind).map(|stair| turn.apply(stair.1));
    ///     Ok(STAIRS.iter().find(|stair| Some(stair.1) == facing).map_or(kind, |stair| stair.0))
    /// });
    /// copy_voxels(&store.snapshot()?, &store, &plan, Run::Apply, &Job::new())?;
    /// assert_eq!(store.voxel(&world, [5, 0, 0])?, Some(41.into()));
    /// # Ok::<(), chunkvault::Error>(())
    /// ```
    pub fn turn_type(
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
