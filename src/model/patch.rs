//! What a commit changed in a page, without the rest of the page.
//!
//! A patch is the values before and after. Where they were the same, both hold one filler, so the
//! mask of changed voxels is where the two differ, and all else encodes to almost nothing.

use crate::page::{PAGE_BYTES, Page, Sample, Samples, by_width};

/// The patch of one channel.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ChannelPatch {
    pub number: u8,
    pub before: Samples,
    pub after: Samples,
}

impl ChannelPatch {
    /// `None` if nothing changed.
    pub fn between(number: u8, before: &Samples, after: &Samples) -> Option<Self> {
        by_width!(before.width(), T => {
            let (mut before, mut after) = (*before.values::<T>()?, *after.values::<T>()?);
            blank_unchanged(&mut before, &mut after)?;
            Some(Self { number, before: Samples::new(&before), after: Samples::new(&after) })
        })
    }
}

/// The patch between two pages of types, unless nothing changed.
pub(super) fn of_types(before: &Page, after: &Page) -> Option<[Page; 2]> {
    let (mut before, mut after) = (before.types().to_array(), after.types().to_array());
    blank_unchanged(&mut before, &mut after)?;
    Some([Page::from_types(&before), Page::from_types(&after)])
}

/// The filler is a value that was written, so that after a fill the whole page has it.
fn blank_unchanged<T: Sample>(
    before: &mut [T; PAGE_BYTES],
    after: &mut [T; PAGE_BYTES],
) -> Option<()> {
    let mut runs = before.chunks(64).zip(after.chunks(64));
    let (old, new) = runs.find(|(old, new)| old != new)?;
    let filler = *old.iter().zip(new).find(|(old, new)| old != new)?.1;
    for (old, new) in before.iter_mut().zip(after) {
        (*old, *new) = if old == new { (filler, filler) } else { (*old, *new) };
    }
    Some(())
}
