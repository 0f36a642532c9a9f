//! Listing what recorded commits did to records, and finding that by place.

use std::fmt::Debug;

use super::edits::CommitInfo;
use super::filter::HistoryFilter;
use super::search::Search;
use crate::access::listing::{BATCH_ITEMS, Kind};
use crate::access::{Listing, Snapshot};
use crate::error::Result;
use crate::format::journal::read_record_delta;
use crate::format::key;
use crate::format::record::{RecordRow, read_record};
use crate::keys::{Coord, Position};
use crate::model::{Entry, Record, Shape, Spot};
use crate::runtime::Scope;
use crate::storage::Step;

/// What one commit did to one record.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct RecordEdit {
    /// The commit.
    pub commit: CommitInfo,
    /// The record's key.
    pub key: String,
    /// The record as it was, unless the commit created it.
    pub before: Option<Record>,
    /// Whether the commit deleted it.
    pub deleted: bool,
    /// The scope or hosted grid that it was in, or else was created in.
    pub scope: Scope,
    /// Its chunk there, if it was in one.
    pub chunk: Option<Coord>,
}

impl Snapshot {
    /// The recorded changes of records that match, newest first. A place matches where the record was
    /// and where it went. A filter with types matches none.
    ///
    /// It shares its [cursors](Listing::cursor) with [`history`](Self::history): a commit's records
    /// come after its voxels.
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let store = Store::in_memory()?;
    /// # let world = store.scope("")?;
    /// store.write(|tx| tx.move_record(&Record::new("chest:1", "Chest"), &world, [5.0, 70.0, 5.0]))?;
    /// store.write_as(&Intent::edit().actor(13), |tx| tx.delete_record("chest:1", 0, Cargo::Refuse))?;
    /// let here = HistoryFilter::new().voxel(&world, [5, 70, 5]);
    /// let latest = store.snapshot()?.record_history(&here).next().transpose()?;
    /// assert_eq!(latest.and_then(|edit| edit.commit.actor), Some(13));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn record_history(&self, filter: &HistoryFilter) -> Listing<RecordEdit> {
        let (filter, mut search, mut unfinished) = (filter.clone(), None, None);
        self.listing(Kind::History, move |snapshot, batch| {
            if filter.types.is_some() {
                return Ok(());
            }
            let highest = !u64::from_be_bytes(batch.start_bytes());
            let search = match &mut search {
                Some(search) => search,
                None => search.insert(Search::new(snapshot, &filter, highest)?.with_records()),
            };
            while batch.len() < BATCH_ITEMS {
                let (revision, first_row) = match unfinished.take() {
                    Some(rest) => rest,
                    None => match search.next(snapshot)? {
                        Some((revision, _)) => (revision, 0),
                        None => return Ok(()),
                    },
                };
                snapshot.scan_journal(key::journal(revision, first_row), revision, |row| {
                    if batch.len() >= BATCH_ITEMS {
                        unfinished = Some((revision, row.number));
                        return Ok(Step::Stop);
                    }
                    for (index, entry) in (0_u32..).zip(&row.entries) {
                        let Entry::Record { key, from, to, values } = *entry else { continue };
                        if !search.takes_record(snapshot, entry)? {
                            continue;
                        }
                        let Some((scope, chunk)) = snapshot.first_live_place([from, to])? else {
                            continue;
                        };
                        let commit = CommitInfo::new(revision, row.header);
                        let edit = RecordEdit {
                            commit,
                            key: key.into(),
                            before: record_before(key, values)?,
                            deleted: to.is_none(),
                            scope,
                            chunk,
                        };
                        // No row of voxels has the highest number.
                        let position = [
                            &(!revision).to_be_bytes()[..],
                            &[u8::MAX; 4],
                            &row.number.to_be_bytes(),
                            &index.to_be_bytes(),
                        ];
                        batch.push(key::join(&position), Ok(edit));
                    }
                    Ok(Step::Next)
                })?;
            }
            batch.resume_after_items();
            Ok(())
        })
    }

    fn first_live_place(&self, spots: [Option<Spot>; 2]) -> Result<Option<(Scope, Option<Coord>)>> {
        for Spot { scope, chunk } in spots.into_iter().flatten() {
            let (grid, at) = chunk.unzip();
            if let Some(scope) = self.scope_by_number(grid.unwrap_or(scope))? {
                return Ok(Some((scope, at)));
            }
        }
        Ok(None)
    }

    /// The voxel of its chunk that a record stands in. A pose that was never set says nothing.
    fn voxel_of(&self, record: &Record, grid: u32) -> Result<Option<Position>> {
        let layout = self.grid(grid)?.map(|grid| grid.layout());
        let layout = layout.filter(|layout| !matches!(layout.shape, Shape::Custom(_)));
        Ok(layout.filter(|_| record.pose.position != [0.0; 3]).map(|layout| {
            let origin = if layout.centred { 0.5 } else { 0.0 };
            std::array::from_fn(|axis| {
                let share = record.pose.position[axis] / layout.cell_size[axis] + origin;
                (share * 16.0).clamp(0.0, 15.0) as i16
            })
        }))
    }
}

pub(super) fn record_before(key: &str, values: &[u8]) -> Result<Option<Record>> {
    Ok(match read_record_delta(values)?.before.map(|row| read_record(key, &row)).transpose()? {
        Some(RecordRow::Live(record, _)) => Some(*record),
        _ => None,
    })
}

impl Search {
    /// Whether an entry is a recorded change of a record that was in the filter's place, or went there.
    pub fn takes_record(&mut self, snapshot: &Snapshot, entry: &Entry<'_>) -> Result<bool> {
        let Entry::Record { key, from, to, values: values @ [_, ..] } = *entry else {
            return Ok(false);
        };
        if self.filter.types.is_some() {
            return Ok(false);
        }
        if let Some(spot) = from
            && self.takes_spot(snapshot, spot, || record_before(key, values))?
        {
            return Ok(true);
        }
        // The journal has no pose for where it went, but it may stand there still.
        let Some(spot) = to.filter(|_| to != from) else { return Ok(false) };
        self.takes_spot(snapshot, spot, || {
            Ok(snapshot
                .filed_record(key)?
                .filter(|(_, now)| *now == spot)
                .map(|(record, _)| record))
        })
    }

    fn takes_spot(
        &mut self,
        snapshot: &Snapshot,
        spot: Spot,
        record: impl FnOnce() -> Result<Option<Record>>,
    ) -> Result<bool> {
        let Some(wanted) = &self.filter.scope else { return Ok(true) };
        let Some((grid, at)) = spot.chunk else {
            let has_box = self.filter.area.is_some() || self.filter.voxels.is_some();
            return Ok(!has_box && wanted.number() == spot.scope);
        };
        if self.scope_of(snapshot, grid, at)?.is_none() {
            return Ok(false);
        }
        let Some(part) = self.filter.selection_by_place(at) else { return Ok(true) };
        Ok(match record()?.map(|record| snapshot.voxel_of(&record, grid)).transpose()?.flatten() {
            Some(position) => part.contains(position),
            None => part.indices().next().is_some(),
        })
    }
}
