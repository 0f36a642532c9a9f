//! One pass over the journal's index by chunk, for a scope or a box.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::access::Snapshot;
use crate::error::Result;
use crate::format::{Key, Table, key};
use crate::keys::Area;
use crate::runtime::Scope;
use crate::storage::Step;

const ROWS_A_TURN: usize = 4096;
/// A seek costs about as much as stepping over this many rows.
const ROWS_A_SEEK: usize = 16;

pub(super) struct PlaceIndex {
    /// The grids that are still to be read, the last one from the key `from` on.
    grids: Vec<u32>,
    from: Key,
    area: Area,
    /// A bit for each revision that was found, under the revision's number over 64.
    found: BTreeMap<u64, u64>,
}

impl PlaceIndex {
    /// Without a box, the scope's hosted grids count too.
    pub fn new(snapshot: &Snapshot, scope: &Scope, area: Option<Area>) -> Result<Self> {
        snapshot.reader(scope)?;
        let hosted = if area.is_none() { snapshot.hosted_grids(scope)? } else { Vec::new() };
        let grids = hosted.iter().chain([scope]).map(Scope::number).collect();
        Ok(Self {
            grids,
            from: Key::new(),
            area: area.unwrap_or(Area::ALL),
            found: BTreeMap::new(),
        })
    }

    /// Takes a turn, and returns whether the pass is over.
    pub fn read_on(&mut self, snapshot: &Snapshot, wanted: &Range<u64>) -> Result<bool> {
        let (table, mut spent) = (Table::JournalByChunk, 0);
        while let Some(&grid) = self.grids.last() {
            let (from, mut unwanted_run) = (std::mem::take(&mut self.from), 0);
            snapshot.tables.scan_area(
                table,
                &key::grid(grid),
                self.area,
                &from,
                |at, key, row| {
                    let revision = row.and_then(|_| key::parse_newest_first(table, key))?;
                    if spent >= ROWS_A_TURN {
                        self.from = key.into();
                        return Ok(Step::Stop);
                    }
                    spent += 1;
                    if wanted.contains(&revision) {
                        *self.found.entry(revision / 64).or_default() |= 1 << (revision % 64);
                        unwanted_run = 0;
                        return Ok(Step::Next);
                    }
                    unwanted_run += 1;
                    if unwanted_run < ROWS_A_SEEK {
                        return Ok(Step::Next);
                    }
                    (unwanted_run, spent) = (0, spent + ROWS_A_SEEK);
                    let chunk = key::chunk(grid, at);
                    Ok(match revision >= wanted.end {
                        true => Step::SkipTo(key::newest_first(&chunk, wanted.end - 1)),
                        false => key::past(&chunk).map_or(Step::Stop, Step::SkipTo),
                    })
                },
            )?;
            if !self.from.is_empty() {
                return Ok(false);
            }
            self.grids.pop();
        }
        Ok(true)
    }

    /// The newest revisions that were found, oldest first.
    pub fn newest(&self, within: &Range<u64>, count: usize) -> Vec<u64> {
        let mut newest = Vec::new();
        for (&word, &bits) in self.found.range(..=within.end / 64).rev() {
            let revisions =
                (0..64).rev().filter(|bit| bits >> bit & 1 == 1).map(|bit| word * 64 + bit);
            newest.extend(revisions.filter(|revision| within.contains(revision)));
            if newest.len() >= count {
                break;
            }
        }
        newest.reverse();
        newest
    }
}
