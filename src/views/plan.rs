use std::fmt::Debug;

use crate::keys::{Area, Coord};
use crate::runtime::{AnyChannel, Channel, Scope};

/// What a [`View`](crate::View) is to keep ready: the chunks around a point with their pages and
/// overrides, and whatever else is named here.
///
/// ```
/// # use chunkvault::{Store, ViewPlan};
/// # let world = Store::in_memory()?.scope("")?;
/// let around_a_player = ViewPlan::new(&world, [0, 4, 0], 8).vertical(4).records();
/// # Ok::<(), chunkvault::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct ViewPlan {
    pub(super) scope: Scope,
    pub(super) centre: Coord,
    radii: [u32; 3],
    pub(super) channels: Vec<AnyChannel>,
    pub(super) state: bool,
    pub(super) records: bool,
}

impl ViewPlan {
    /// The box of chunks that lie within `radius` of the chunk `centre` along each axis.
    pub fn new(scope: &Scope, centre: Coord, radius: u32) -> Self {
        Self {
            scope: scope.clone(),
            centre,
            radii: [radius; 3],
            channels: Vec::new(),
            state: false,
            records: false,
        }
    }

    /// Another radius along y.
    pub fn vertical(mut self, radius: u32) -> Self {
        self.radii[1] = radius;
        self
    }

    /// Also each chunk's page of one of the scope's channels.
    pub fn channel<T>(mut self, channel: &Channel<T>) -> Self {
        self.channels.push(channel.0.clone());
        self
    }

    /// Also each chunk's [state](crate::Snapshot::chunk_state).
    pub fn state(self) -> Self {
        Self { state: true, ..self }
    }

    /// Also the [records in](crate::Snapshot::records_in) each chunk, and what they carry.
    pub fn records(self) -> Self {
        Self { records: true, ..self }
    }

    pub(super) fn channel_set(&self) -> u32 {
        self.channels.iter().fold(0, |set, channel| set | channel.info().bit())
    }

    /// The part of the box around `centre` that lies within `range`.
    pub(super) fn area(&self, centre: Coord, range: Area) -> Option<Area> {
        let corner = |reach: fn(i32, u32) -> i32| {
            std::array::from_fn(|axis| reach(centre[axis], self.radii[axis]))
        };
        Area::new(corner(i32::saturating_sub_unsigned), corner(i32::saturating_add_unsigned))
            .intersection(range)
    }

    /// The most cells that it can have within `range`, wherever it goes.
    pub(super) fn volume(&self, range: Area) -> u128 {
        let side = |axis: usize| {
            (2 * u128::from(self.radii[axis]))
                .min(range.max()[axis].abs_diff(range.min()[axis]).into())
                + 1
        };
        (0..3).map(side).product()
    }
}
