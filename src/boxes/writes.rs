//! A transaction's writes by box and brush.

use std::fmt::Debug;

use super::paint::{Writes, keep_changes};
use crate::access::Transaction;
use crate::channels::field::{Field, Source, check_length};
use crate::error::Result;
use crate::keys::VoxelBox;
use crate::model::Brush;
use crate::page::{PAGE_BYTES, Sample, Window};

/// Which voxels [`write_box`](Transaction::write_box) leaves alone.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Leave<'a, T> {
    /// It writes them all.
    Nothing,
    /// Those for which the buffer has this value, such as the air around a tree.
    Value(T),
    /// Those for which this mask, laid out like the buffer, is `true`.
    Masked(&'a [bool]),
}

impl Transaction<'_> {
    /// Gives every voxel under a brush one type, or one value of a channel. Returns how many changed.
    ///
    /// Like all writes by brush, it writes into the page. Where a voxel's type changes, its override
    /// and its state go. All else stays: a chest beside the brush keeps its contents.
    ///
    /// ```
    /// use chunkvault::{Brush, Store, VoxelBox};
    ///
    /// let store = Store::in_memory()?;
    /// let world = store.scope("")?;
    /// store.write(|tx| tx.fill(&world, VoxelBox::new([0, 0, 0], [99, 63, 99]), 700))?;
    /// let blast = store.write(|tx| tx.fill(&world, Brush::sphere([50, 63, 50], 1), 0))?;
    /// assert_eq!(store.voxel(&world, [50, 62, 50])?, Some(0.into()));
    /// # assert_eq!(*blast.value(), 7);
    /// # Ok::<(), chunkvault::Error>(())
    /// ```
    ///
    /// # Errors
    /// `InvalidInput` if the brush reaches past the scope's range. `OverLimit` past
    /// [`MAX_BOX_CHUNKS`](crate::limits::MAX_BOX_CHUNKS) or a transaction's size: such a job goes
    /// [in steps](crate::Store::write_in_steps). `FlagNotAllowed` for the flag `wide-pages`.
    pub fn fill<F: Field>(
        &mut self,
        field: &F,
        brush: impl Into<Brush>,
        value: F::Value,
    ) -> Result<u64> {
        self.attempt(|tx| {
            tx.paint(field.source(), brush.into(), Writes::Always, &mut |stroke| {
                stroke.new.fill(value)
            })
        })
    }

    /// As [`fill`](Self::fill), but only where a voxel has one of the values `from`. What a generator
    /// is still to fill has no value yet, and is [skipped](Self::skipped).
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let store = Store::in_memory()?;
    /// # let world = store.scope("")?;
    /// const GRASS: u16 = 2;
    /// const DIRT: u16 = 3;
    /// const SAND: u16 = 12;
    /// store.write(|tx| tx.replace(&world, Brush::sphere([0, 64, 0], 8), &[GRASS, DIRT], SAND))?;
    /// # Ok::<(), Error>(())
    /// ```
    pub fn replace<F: Field>(
        &mut self,
        field: &F,
        brush: impl Into<Brush>,
        from: &[F::Value],
        to: F::Value,
    ) -> Result<u64> {
        /// Up to this many, a pass for each is quicker than a search for each voxel.
        const FEW: usize = 32;
        let mut sorted = from.to_vec();
        sorted.sort_unstable();
        self.attempt(|tx| {
            tx.paint(field.source(), brush.into(), Writes::ByOldValue, &mut |stroke| {
                let mut matches = [false; PAGE_BYTES];
                if sorted.len() > FEW {
                    matches = stroke.old.map(|old| sorted.binary_search(&old).is_ok());
                } else {
                    for value in &sorted {
                        matches
                            .iter_mut()
                            .zip(&stroke.old)
                            .for_each(|(is, old)| *is |= old == value);
                    }
                }
                stroke.written.iter_mut().zip(matches).for_each(|(written, is)| *written &= is);
                stroke.new.fill(to);
            })
        })
    }

    /// As [`fill`](Self::fill), with a value for each voxel. The buffer is laid out as for
    /// [`read_box`](Self::read_box), over the box around the brush before any
    /// [`within`](Brush::within).
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let store = Store::in_memory()?;
    /// # let world = store.scope("")?;
    /// let (column, sapling) = (VoxelBox::new([5, 64, 5], [5, 66, 5]), [17, 18, 0]);
    /// let written = store.write(|tx| tx.write_box(&world, column, &sapling, Leave::Value(0)))?;
    /// assert_eq!(written.into_value(), 2);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// As `fill`, and `InvalidInput` if the buffer or the mask is not as long as that box's volume.
    pub fn write_box<F: Field>(
        &mut self,
        field: &F,
        brush: impl Into<Brush>,
        values: &[F::Value],
        leave: Leave<'_, F::Value>,
    ) -> Result<u64> {
        self.write_to(field.source(), brush.into(), values, leave)
    }

    pub(crate) fn write_to<T: Sample>(
        &mut self,
        source: Source<'_>,
        brush: Brush,
        values: &[T],
        leave: Leave<'_, T>,
    ) -> Result<u64> {
        self.attempt(|tx| {
            check_length("the buffer", values.len(), brush.frame)?;
            if let Leave::Masked(mask) = leave {
                check_length("the mask", mask.len(), brush.frame)?;
            }
            tx.paint(source, brush, Writes::Always, &mut |stroke| {
                let window = Window::new(brush.frame, stroke.part, stroke.at);
                window.copy_in(values, &mut stroke.new);
                let mut left = [false; PAGE_BYTES];
                match leave {
                    Leave::Nothing => return,
                    Leave::Value(value) => left = stroke.new.map(|new| new == value),
                    Leave::Masked(mask) => window.copy_in(mask, &mut left),
                }
                stroke.written.iter_mut().zip(left).for_each(|(written, left)| *written &= !left);
            })
        })
    }

    /// Calls `edit` with each chunk's part of the box around a brush, and that part's values, x
    /// fastest. What it changes under the brush is written, as by [`fill`](Self::fill). It skips what
    /// [`replace`](Self::replace) does.
    ///
    /// ```
    /// # use chunkvault::{Store, VoxelBox};
    /// # let store = Store::in_memory()?;
    /// # let world = store.scope("")?;
    /// let floor = VoxelBox::new([0, 0, 0], [31, 0, 31]);
    /// store.write(|tx| {
    ///     tx.edit_box(&world, floor, |_part, types| {
    ///         types.iter_mut().step_by(2).for_each(|stripe| *stripe = 301);
    ///     })
    /// })?;
    /// assert_eq!(store.voxel(&world, [18, 0, 5])?, Some(301.into()));
    /// # Ok::<(), chunkvault::Error>(())
    /// ```
    pub fn edit_box<F: Field>(
        &mut self,
        field: &F,
        brush: impl Into<Brush>,
        mut edit: impl FnMut(VoxelBox, &mut [F::Value]),
    ) -> Result<u64> {
        self.attempt(|tx| {
            tx.paint(field.source(), brush.into(), Writes::ByOldValue, &mut |stroke| {
                let (window, mut values) =
                    (Window::new(stroke.part, stroke.part, stroke.at), stroke.old);
                let values = &mut values[..stroke.part.volume()];
                window.copy_out(&stroke.old, values);
                edit(stroke.part, values);
                window.copy_in(values, &mut stroke.new);
                keep_changes(&mut stroke.written, &stroke.old, &stroke.new);
            })
        })
    }
}
