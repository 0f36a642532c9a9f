//! Scheduled ticks. Each is a voxel's value in a derived channel: the time when it is due, or 0.

use crate::access::Transaction;
use crate::channels::field::Sealed;
use crate::error::{Error, Result};
use crate::keys::{Area, Coord, join_voxel};
use crate::limits::check_limit;
use crate::page::{Samples, position_of};
use crate::runtime::Channel;

const NONE: u32 = 0;

/// A tick that was [taken](Transaction::take_due_ticks).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct DueTick {
    /// The time that it was scheduled for.
    pub due: u32,
    /// Its world voxel coordinate.
    pub at: [i64; 3],
}

fn check_channel(ticks: &Channel<u32>) -> Result<()> {
    if ticks.info().is_derived() && ticks.info().default == NONE {
        return Ok(());
    }
    Err(Error::invalid(format_args!(
        "the {} cannot hold ticks: declare it as derived, with the default 0",
        ticks.0
    )))
}

/// Without a branch, so that a page is searched in vectors.
#[inline]
fn is_due(due: u32, now: u32) -> bool {
    due.wrapping_sub(1) < now
}

impl Transaction<'_> {
    /// Schedules a tick for each of these voxels, at a time in the game's own count, such as for water
    /// that is to flow on. A voxel has one tick at most in each channel, and keeps the sooner one. A
    /// time of 0 counts as 1.
    ///
    /// `ticks` is a [derived](crate::ChannelKind::Derived) channel with the default 0. So ticks are
    /// saved with their chunk, stay out of history, and leave a generated chunk generated.
    ///
    /// ```
    /// use chunkvault::{Area, ChannelKind, Store};
    ///
    /// let store = Store::in_memory()?;
    /// let world = store.scope("")?;
    /// let ticks = store.write(|tx| tx.declare_channel(&world, "ticks", ChannelKind::Derived, 0_u32))?.into_value();
    /// store.write(|tx| tx.schedule_ticks(&ticks, [([5, 64, 5], 105), ([6, 64, 5], 130)]))?;
    ///
    /// let around_a_player = Area::around([0, 4, 0], 4);
    /// let due = store.write(|tx| tx.take_due_ticks(&ticks, around_a_player, 110, 1000))?.into_value();
    /// assert!(due.iter().map(|tick| tick.at).eq([[5, 64, 5]]));
    /// # Ok::<(), chunkvault::Error>(())
    /// ```
    ///
    /// # Errors
    /// `InvalidInput` for another kind of channel. Those of [`set_values`](Self::set_values).
    pub fn schedule_ticks(
        &mut self,
        ticks: &Channel<u32>,
        voxels: impl IntoIterator<Item = ([i64; 3], u32)>,
    ) -> Result<()> {
        self.attempt(|_| check_channel(ticks))?;
        self.merge_values(ticks, voxels, |old, due| match old {
            NONE => due.max(1),
            _ => due.clamp(1, old),
        })
    }

    /// Removes the ticks of an area that are due by `now`, and returns them, the earliest first. It takes
    /// `most` at most, and the rest wait. Do their work in the same transaction, and a crash neither
    /// loses a tick nor runs one twice. It needs no disk where a view holds the channel.
    ///
    /// # Errors
    /// `InvalidInput` for another kind of channel, or an area beyond the scope's range. `OverLimit` past
    /// [`MAX_BOX_CHUNKS`](crate::limits::MAX_BOX_CHUNKS).
    pub fn take_due_ticks(
        &mut self,
        ticks: &Channel<u32>,
        area: Area,
        now: u32,
        most: usize,
    ) -> Result<Vec<DueTick>> {
        self.attempt(|tx| {
            check_channel(ticks)?;
            ticks.source().admit(&tx.snapshot)?;
            check_limit!(MAX_BOX_CHUNKS, "the number of chunks in the area", area.cell_count())?;
            let mut found = Vec::new();
            for at in area.cells_by_row() {
                tx.find_due_ticks(ticks, at, now, &mut found)?;
                // So the memory follows what is taken, however much is due.
                if found.len() / 2 > most {
                    found.select_nth_unstable(most);
                    found.truncate(most);
                }
            }
            found.sort_unstable();
            found.truncate(most);
            tx.set_values(ticks, found.iter().map(|tick| (tick.at, NONE))).map(|()| found)
        })
    }

    fn find_due_ticks(
        &self,
        ticks: &Channel<u32>,
        at: Coord,
        now: u32,
        found: &mut Vec<DueTick>,
    ) -> Result<()> {
        const STRETCH: usize = 64;
        let Some(chunk) = self.chunk_with(ticks.scope(), at, ticks.info().bit())? else {
            return Ok(());
        };
        let Some(page) = ticks.0.page_in(&chunk)?.and_then(Samples::values::<u32>) else {
            return Ok(());
        };
        for (number, stretch) in page.as_chunks::<STRETCH>().0.iter().enumerate() {
            if stretch.iter().fold(false, |any, &due| any | is_due(due, now)) {
                let indexed =
                    (number * STRETCH..).zip(stretch).filter(|(_, due)| is_due(**due, now));
                found.extend(
                    indexed.map(|(index, &due)| DueTick {
                        due,
                        at: join_voxel(at, position_of(index)),
                    }),
                );
            }
        }
        Ok(())
    }
}
