//! One view's cells, and what the host has heard of them.

use std::collections::VecDeque;

use foldhash::HashMap;

use super::holding::CellHold;
use super::plan::squared_distance;
use super::rings::Rings;
use super::watch::Watch;
use crate::error::Error;
use crate::keys::{Area, Coord};
use crate::model::ChangedParts;

pub(super) const UNLIMITED: u64 = u64::MAX;
const MAX_WAITING_FAULTS: usize = 256;

/// The cells that the loader is still to take, the nearest last.
#[derive(Default)]
pub(super) struct Backlog {
    pub cells: Vec<Coord>,
    /// The view's centre and area when they were sorted.
    pub sorted_for: (Coord, Option<Area>),
}

/// What the host last heard of a cell.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Told {
    #[default]
    Nothing,
    Ready,
    Ungenerated,
    NotPulled,
}

#[derive(Default)]
pub(super) struct Cell {
    pub hold: Option<CellHold>,
    pub is_wanted: bool,
    pub has_news: bool,
    pub told: Told,
    pub changed: ChangedParts,
}

#[derive(Default)]
pub(super) struct State {
    pub centre: Coord,
    pub area: Option<Area>,
    pub cells: HashMap<Coord, Cell>,
    /// How many cells are wanted, or are being loaded.
    pub waiting: usize,
    /// For the loader: cells to load, and holds to let go of.
    pub wanted: Vec<Coord>,
    pub released: Vec<CellHold>,
    pub is_loading: bool,
    /// Whether the loader was asked for while it was at work, and so may have missed something.
    pub is_called_again: bool,
    /// The squared distance of the next cell of the backlog.
    pub next_distance: Option<u64>,
    /// How many of the wanted cells are out of reach.
    pub withheld: usize,
    /// The radius that the budget keeps it to, and the one that the host last heard of.
    pub limit: Option<u32>,
    pub told_limit: Option<u32>,
    /// For the poll. A cell that left is told of first, since it may have come back.
    pub left: VecDeque<Coord>,
    pub news: VecDeque<Coord>,
    pub faults: VecDeque<Error>,
    pub records: Watch,
    pub rings: Rings,
}

impl State {
    pub fn move_to(&mut self, centre: Coord, area: Option<Area>) {
        let old = std::mem::replace(&mut self.area, area);
        (self.centre, self.withheld) = (centre, 0);
        for at in Area::difference(old, area) {
            self.unload(at);
            self.waiting -= usize::from(self.cells.remove(&at).is_some_and(|cell| cell.is_wanted));
        }
        for at in Area::difference(area, old) {
            self.cells.insert(at, Cell::default());
            self.want(at);
        }
    }

    /// Keeps it for a poll. Gives it back if too many wait already.
    pub fn keep_fault(&mut self, fault: Error) -> Option<Error> {
        if self.faults.len() >= MAX_WAITING_FAULTS {
            return Some(fault);
        }
        self.faults.push_back(fault);
        None
    }

    /// Has a cell loaded, or loaded again.
    pub fn want(&mut self, at: Coord) {
        if self.cells.get_mut(&at).is_some_and(|cell| !std::mem::replace(&mut cell.is_wanted, true))
        {
            self.wanted.push(at);
            self.waiting += 1;
        }
    }

    pub fn want_all_but_the_ready(&mut self) {
        let others = self.cells.iter().filter(|(_, cell)| cell.told != Told::Ready);
        for at in Vec::from_iter(others.map(|(&at, _)| at)) {
            self.want(at);
        }
    }

    pub fn unload(&mut self, at: Coord) {
        let Some(cell) = self.cells.get_mut(&at) else { return };
        self.released.extend(cell.hold.take());
        self.records.unload(at);
        if std::mem::take(&mut cell.told) != Told::Nothing {
            self.left.push_back(at);
        }
    }

    fn held(&self) -> impl Iterator<Item = (Coord, u64)> {
        let held = self.cells.iter().filter(|(_, cell)| cell.hold.is_some());
        held.map(|(&at, _)| (at, squared_distance(self.centre, at)))
    }

    pub fn farthest_held(&self) -> u64 {
        self.held().map(|(_, distance)| distance).max().unwrap_or(0)
    }

    /// It is 0 while the loader has yet to sort what is wanted.
    pub fn nearest_wanted(&self) -> u64 {
        if self.wanted.is_empty() { self.next_distance.unwrap_or(UNLIMITED) } else { 0 }
    }

    /// The cells stay wanted, for when there is room again.
    pub fn unload_beyond(&mut self, reach: u64) {
        for (at, _) in Vec::from_iter(self.held().filter(|&(_, distance)| distance > reach)) {
            self.unload(at);
            self.want(at);
        }
    }

    /// Has the next polls look at a cell.
    pub fn announce(&mut self, at: Coord) {
        if self.cells.get_mut(&at).is_some_and(|cell| !std::mem::replace(&mut cell.has_news, true))
        {
            self.news.push_back(at);
        }
        // A view that moves and is never polled would gather the cells that it has left.
        if self.news.len() > 2 * self.cells.len() + 64 {
            self.news =
                self.cells.iter().filter(|(_, cell)| cell.has_news).map(|(&at, _)| at).collect();
        }
    }
}
