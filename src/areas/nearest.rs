//! The rows of an area, nearest first.

use std::sync::Arc;

use super::rows::{Found, PartRows, Row};
use crate::access::listing::BATCH_ITEMS;
use crate::access::snapshot::GridReader;
use crate::error::Result;
use crate::format::{Key, key};
use crate::keys::{Area, Coord, distance};

const FIRST_BAND_SHELLS: u32 = 9;
/// A band that holds fewer chunks is followed by a wider one, and one that holds more by a narrower.
const BAND_CHUNKS: usize = 4096;
/// Past this many chunks a band gives up its outer half.
const MAX_BAND_CHUNKS: usize = 1 << 16;
const MIN_SPLIT_CHUNKS: u32 = 10;
const MAX_KEPT_ROW_BYTES: usize = 4 << 20;

/// Walks outwards a band of shells at a time: each band is scanned in storage order, then sorted.
pub(crate) struct Nearest {
    centre: Coord,
    radius: u32,
    /// The first shell of the next band. `None` before the start.
    inner: Option<u64>,
    shells: u32,
    bytes: Arc<Vec<Vec<u8>>>,
    /// The rest of the band, farthest first.
    band: Vec<Found>,
}

/// Distance, then x, y, z.
pub(crate) fn position(centre: Coord, at: Coord) -> Key {
    let [x, y, z] = at.map(|axis| (axis ^ i32::MIN).to_be_bytes());
    key::join(&[&distance(centre, at).to_be_bytes(), &x, &y, &z])
}

impl Nearest {
    pub fn new(centre: Coord, radius: u32) -> Self {
        Self {
            centre,
            radius,
            inner: None,
            shells: FIRST_BAND_SHELLS,
            bytes: Arc::default(),
            band: Vec::new(),
        }
    }

    /// The next few rows. `from` is the position that the first call starts at.
    pub fn next(&mut self, reader: &GridReader<'_>, from: &[u8]) -> Result<Option<PartRows>> {
        while self.band.is_empty() {
            let first = || from.first_chunk().map_or(0, |bytes| u32::from_be_bytes(*bytes).into());
            let Some(inner) =
                u32::try_from(self.inner.unwrap_or_else(first)).ok().filter(|&d| d <= self.radius)
            else {
                return Ok(None);
            };
            let is_first = self.inner.is_none();
            self.scan_band(reader, inner)?;
            if is_first && !from.is_empty() {
                let (centre, from) = (self.centre, from.get(..16).unwrap_or(from));
                self.band.retain(|found| {
                    matches!(found.row, Row::Damaged(_)) || *position(centre, found.at) >= *from
                });
            }
        }
        let rest = self.band.len().saturating_sub(BATCH_ITEMS);
        Ok(Some(PartRows {
            bytes: self.bytes.clone(),
            found: self.band.drain(rest..).rev().collect(),
        }))
    }

    fn scan_band(&mut self, reader: &GridReader<'_>, inner: u32) -> Result<()> {
        let centre = self.centre;
        let mut outer = inner.saturating_add(self.shells - 1).min(self.radius);
        let slabs = match inner.checked_sub(1) {
            Some(hole) => Area::around(centre, outer).without(Area::around(centre, hole)),
            None => vec![Area::around(centre, outer)],
        };
        let (mut bytes, mut kept_bytes, mut damaged, mut limit) =
            (Vec::new(), 0, Vec::new(), MAX_BAND_CHUNKS);
        let workers = &reader.snapshot.core.workers;
        let mut scans = workers.pipeline();
        let scan = |slab: Area, from: u128| {
            reader.task(move |reader| (slab, reader.part_rows(slab, from, BATCH_ITEMS)))
        };
        for slab in
            slabs.into_iter().flat_map(|slab| halves(slab, 0)).flat_map(|slab| halves(slab, 2))
        {
            scans.push(workers, scan(slab, 0));
        }
        while let Some((slab, scanned)) = scans.pop() {
            let (rows, rest) = scanned?;
            if let Some(from) = rest {
                scans.push(workers, scan(slab, from));
            }
            let (batch, keep) = (bytes.len(), kept_bytes < MAX_KEPT_ROW_BYTES);
            if keep {
                kept_bytes += rows.bytes.iter().map(Vec::capacity).sum::<usize>();
                bytes.extend(Arc::unwrap_or_clone(rows.bytes));
            }
            for mut found in rows.found {
                found.row = match found.row {
                    Row::Damaged(_) => {
                        damaged.push(found);
                        continue;
                    }
                    Row::Copied(_, range) if keep => Row::Copied(batch, range),
                    _ => Row::NotKept,
                };
                self.band.extend(Some(found).filter(|found| distance(centre, found.at) <= outer));
            }
            if self.band.len() > limit {
                let middle = self.band.len() / 2;
                let median = self
                    .band
                    .select_nth_unstable_by_key(middle, |found| distance(centre, found.at))
                    .1;
                outer = distance(centre, median.at);
                self.band.retain(|found| distance(centre, found.at) <= outer);
                limit = limit.max(2 * self.band.len());
            }
        }
        let shells = (outer - inner).saturating_add(1);
        self.shells = if self.band.len() < BAND_CHUNKS {
            shells.saturating_mul(2)
        } else {
            shells.div_ceil(2)
        };
        self.band.sort_by_cached_key(|found| {
            let axes = found.at.map(|axis| (axis ^ i32::MIN).cast_unsigned());
            !axes.into_iter().fold(u128::from(distance(centre, found.at)), |key, axis| {
                key << 32 | u128::from(axis)
            })
        });
        self.band.append(&mut damaged);
        (self.inner, self.bytes) = (Some(u64::from(outer) + 1), bytes.into());
        Ok(())
    }
}

/// Splits a wide box for two threads, where spatial order has a seam anyway.
pub(super) fn halves(area: Area, axis: usize) -> impl Iterator<Item = Area> {
    let (mut below, mut above) = (area.max(), area.min());
    if below[axis].abs_diff(above[axis]) < MIN_SPLIT_CHUNKS {
        return [Some(area), None].into_iter().flatten();
    }
    above[axis] = (above[axis].midpoint(below[axis]) + 2) & !3;
    below[axis] = above[axis] - 1;
    [Some(Area::new(area.min(), below)), Some(Area::new(above, area.max()))].into_iter().flatten()
}
