use std::collections::BTreeMap;
use std::fmt::Debug;

use crate::chunks::wire::WireParts;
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
    pub(super) watches_records: bool,
    pub(super) deltas: Option<WireParts>,
    /// The radii of each ring, in pages of its level.
    pub(super) rings: BTreeMap<u8, [u32; 3]>,
}

/// The pages of one level that a view holds.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Ring {
    pub level: u8,
    pub area: Area,
    /// The pages of which the view has all the land in finer form.
    pub hole: Option<Area>,
}

impl Ring {
    pub fn contains(&self, at: Coord) -> bool {
        self.area.contains(at) && !self.hole.is_some_and(|hole| hole.contains(at))
    }
}

pub(super) fn squared_distance(a: Coord, b: Coord) -> u64 {
    (0..3).fold(0, |sum, axis| sum.saturating_add(u64::from(a[axis].abs_diff(b[axis])).pow(2)))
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
            watches_records: false,
            deltas: None,
            rings: BTreeMap::new(),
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

    /// As [`records`](Self::records), and with news of each record that enters, moves, changes or leaves.
    ///
    /// ```
    /// use chunkvault::{Record, Store, ViewEvent, ViewPlan};
    ///
    /// let store = Store::in_memory()?;
    /// let world = store.scope("")?;
    /// store.write(|tx| tx.move_record(&Record::new("cow:1", "Cow"), &world, [20.5, 3.0, 8.0]))?;
    /// let mut view = store.view(ViewPlan::new(&world, [0, 0, 0], 1).watch_records())?;
    /// view.wait();
    /// while let Some(event) = view.poll()? {
    ///     if let ViewEvent::RecordEntered(cow) = event {
    ///         assert_eq!((&*cow.key, cow.position()), ("cow:1", [20.5, 3.0, 8.0]));
    ///     }
    /// }
    /// # Ok::<(), chunkvault::Error>(())
    /// ```
    pub fn watch_records(self) -> Self {
        Self { records: true, watches_records: true, ..self }
    }

    /// Also [deltas](crate::streaming::Delta), which keep a [client](crate::streaming::ClientWorld)'s
    /// copy of these parts up to date. The view keeps the parts ready too.
    pub fn deltas(mut self, parts: WireParts) -> Self {
        self.channels.extend(parts.channels.iter().cloned());
        self.state |= parts.state;
        Self { deltas: Some(parts), ..self }
    }

    /// Also a ring of distant terrain: the pages of one level of the scope's
    /// [pyramid](crate::Store::build_pyramid) within `radius` pages of the centre, and `vertical` along y.
    /// It leaves out the empty pages, and those whose land the chunks or a finer ring cover in full.
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let store = Store::in_memory()?;
    /// # let world = store.scope("")?;
    /// store.build_pyramid(&world, 4, None, &Job::new())?;
    /// // Chunks out to 8, pages of 4 chunks out to 32, and pages of 16 out to 128.
    /// let view = store.view(ViewPlan::new(&world, [0, 4, 0], 8).distant(2, 8, 2).distant(4, 8, 1))?;
    /// # Ok::<(), Error>(())
    /// ```
    pub fn distant(mut self, level: u8, radius: u32, vertical: u32) -> Self {
        self.rings.insert(level, [radius, vertical, radius]);
        self
    }

    /// Whether a cell that one of them holds serves the other too.
    pub(super) fn holds_the_same_as(&self, other: &Self) -> bool {
        let key = |plan: &Self| {
            let sent = plan.deltas.as_ref().map(|parts| (parts.voxel_state, parts.as_changed()));
            (plan.channel_set(), plan.state, plan.records, plan.watches_records, sent)
        };
        self.scope == other.scope && key(self) == key(other)
    }

    pub(super) fn channel_set(&self) -> u32 {
        self.channels.iter().fold(0, |set, channel| set | channel.info().bit())
    }

    /// The part of the box around `centre` that lies within `range`.
    pub(super) fn area(&self, centre: Coord, range: Area) -> Option<Area> {
        around(centre, self.radii, range)
    }

    pub(super) fn rings(&self, centre: Coord, range: Area) -> Vec<Ring> {
        let (mut rings, mut finer) = (Vec::new(), self.area(centre, range).map(|area| (0, area)));
        for (&level, &radii) in &self.rings {
            let coarse = |at: Coord| at.map(|axis| axis >> level);
            let range = Area::new(coarse(range.min()), coarse(range.max()));
            let Some(area) = around(coarse(centre), radii, range) else { continue };
            let hole = finer.and_then(|(below, area)| covered_by(area, level - below));
            rings.push(Ring { level, area, hole });
            finer = Some((level, area));
        }
        rings
    }

    /// The most cells that it can have within `range`, wherever it goes.
    pub(super) fn volume(&self, range: Area) -> u128 {
        volume(self.radii, range)
    }

    /// The same with the pages of its rings.
    pub(super) fn whole_volume(&self, range: Area) -> u128 {
        self.volume(range) + self.rings.values().map(|&radii| volume(radii, range)).sum::<u128>()
    }
}

fn around(centre: Coord, radii: [u32; 3], range: Area) -> Option<Area> {
    let corner =
        |reach: fn(i32, u32) -> i32| std::array::from_fn(|axis| reach(centre[axis], radii[axis]));
    Area::new(corner(i32::saturating_sub_unsigned), corner(i32::saturating_add_unsigned))
        .intersection(range)
}

fn volume(radii: [u32; 3], range: Area) -> u128 {
    let side = |axis: usize| {
        (2 * u128::from(radii[axis])).min(range.max()[axis].abs_diff(range.min()[axis]).into()) + 1
    };
    (0..3).map(side).product()
}

/// The pages, some levels up, that lie wholly within an area.
fn covered_by(area: Area, levels: u8) -> Option<Area> {
    let min = area.min().map(|axis| ((i64::from(axis) + (1 << levels) - 1) >> levels) as i32);
    let max = area.max().map(|axis| (((i64::from(axis) + 1) >> levels) - 1) as i32);
    (0..3).all(|axis| min[axis] <= max[axis]).then(|| Area::new(min, max))
}
