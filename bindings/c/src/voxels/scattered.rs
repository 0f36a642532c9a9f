//! Writing many single voxels, and scheduling their ticks.

use std::mem::MaybeUninit;

use bytemuck::Pod;
use chunkvault::{Area, Channel};

use super::fields::{CvField, with_channel};
use crate::arrays::{CvIn, CvOut};
use crate::status::{CvStatus, Outcome, give, invalid, required};
use crate::transaction::{CvTransaction, within};
use crate::values::CvCoord;

fn paired<'a, T: Pod>(
    points: &'a [[i64; 3]],
    values: &'a [T],
) -> Outcome<impl Iterator<Item = ([i64; 3], T)>> {
    if points.len() != values.len() {
        return Err(invalid(format!(
            "there are {} points, and {} values",
            points.len(),
            values.len()
        )));
    }
    Ok(points.iter().copied().zip(values.iter().copied()))
}

fn ticks_of(field: &CvField) -> Outcome<&Channel<u32>> {
    match field {
        CvField::Bits32(channel) => Ok(channel),
        _ => Err(invalid("ticks need a derived channel of 32 bits")),
    }
}

/// Gives each `CvPoint` of an array the value at its place in another, in order. It is the call for
/// water, sand and fire. Types go straight into the pages, unless the transaction has an actor or a chunk
/// has no page: then they become overrides.
#[unsafe(no_mangle)]
pub extern "C" fn cv_tx_set_voxels(
    tx: Option<&mut CvTransaction<'_, '_>>,
    field: Option<&CvField>,
    points: CvIn,
    point_bytes: usize,
    values: CvIn,
    value_bytes: usize,
) -> CvStatus {
    within(tx, |tx| {
        required!(field);
        let points = points.get("points", point_bytes)?;
        Ok(with_channel!(
            field,
            |channel| tx.set_values(channel, paired(points, values.get("values", value_bytes)?)?),
            |scope| tx
                .set_voxels(scope, paired::<u16>(points, values.get("values", value_bytes)?)?)
        )?)
    })
}

/// Schedules a tick for each `CvPoint` of an array, at the `uint32_t` time at its place in another. A voxel
/// keeps its sooner tick. `ticks` is a derived channel of 32 bits with the default 0.
#[unsafe(no_mangle)]
pub extern "C" fn cv_tx_schedule_ticks(
    tx: Option<&mut CvTransaction<'_, '_>>,
    ticks: Option<&CvField>,
    points: CvIn,
    point_bytes: usize,
    times: CvIn,
    time_bytes: usize,
) -> CvStatus {
    within(tx, |tx| {
        required!(ticks);
        let voxels = paired(points.get("points", point_bytes)?, times.get("times", time_bytes)?)?;
        Ok(tx.schedule_ticks(ticks_of(ticks)?, voxels)?)
    })
}

/// Removes the ticks in a box of chunks that are due by `now`, the earliest first, and fills an array of
/// `CvPoint` with their voxels. It takes as many as fit, and the rest wait.
#[unsafe(no_mangle)]
pub extern "C" fn cv_tx_take_due_ticks(
    tx: Option<&mut CvTransaction<'_, '_>>,
    ticks: Option<&CvField>,
    corner: CvCoord,
    opposite: CvCoord,
    now: u32,
    mut points: CvOut,
    bytes: usize,
    count: Option<&mut MaybeUninit<usize>>,
) -> CvStatus {
    within(tx, |tx| {
        required!(ticks, count);
        let (area, points) =
            (Area::new(corner.into(), opposite.into()), points.get::<[i64; 3]>("points", bytes)?);
        let due = tx.take_due_ticks(ticks_of(ticks)?, area, now, points.len())?;
        points.iter_mut().zip(&due).for_each(|(point, tick)| *point = tick.at);
        give(count, due.len())
    })
}
