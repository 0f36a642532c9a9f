//! The chunks of a partial scope that others have pushed anew since it got them. A pull of one box
//! leaves the rest as it is, and a push must not then put those old chunks over the new.

use serde::{Deserialize, Serialize};

use crate::{Area, Coord};

/// Past this many marks, all but the latest box counts as outdated.
const MAX_MARKS: usize = 1 << 14;

/// Of the marks that cover a cell, the latest holds.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Outdated(Vec<Mark>);

#[derive(Clone, Serialize, Deserialize)]
struct Mark {
    /// `None` for all of them.
    grid: Option<String>,
    corners: [Coord; 2],
    is_outdated: bool,
}

impl Outdated {
    pub fn has(&self, grid: &str, at: Coord) -> bool {
        let covers = |mark: &&Mark| {
            mark.grid.as_ref().is_none_or(|key| key == grid)
                && Area::new(mark.corners[0], mark.corners[1]).contains(at)
        };
        self.0.iter().rev().find(covers).is_some_and(|mark| mark.is_outdated)
    }

    pub fn add(&mut self, grid: &str, at: Coord) {
        self.mark(Some(grid), Area::new(at, at), true);
    }

    pub fn add_all(&mut self) {
        self.0.clear();
        self.0.push(Mark {
            grid: None,
            corners: [Area::ALL.min(), Area::ALL.max()],
            is_outdated: true,
        });
    }

    pub fn remove(&mut self, grid: &str, area: Area) {
        if !self.0.is_empty() {
            self.mark(Some(grid), area, false);
        }
    }

    fn mark(&mut self, grid: Option<&str>, area: Area, is_outdated: bool) {
        if self.0.len() >= MAX_MARKS {
            self.add_all();
        }
        self.0.push(Mark {
            grid: grid.map(String::from),
            corners: [area.min(), area.max()],
            is_outdated,
        });
    }
}
