//! The journal: queries, rollback and undo, retention.

mod actors;
mod filter;
mod queries;
mod retention;
mod revert;

use std::mem::MaybeUninit;

use chunkvault::listing::Listing;

use crate::status::{Outcome, give_if_asked, invalid};
use crate::values::{CvBuffer, CvText, buffer};

/// Borrowed revisions.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct CvRevisions {
    data: *const u64,
    count: usize,
}

impl CvRevisions {
    pub(crate) fn lend(revisions: &[u64]) -> Self {
        Self { data: revisions.as_ptr(), count: revisions.len() }
    }

    fn get(&self) -> Outcome<&[u64]> {
        match self.count {
            0 => Ok(&[]),
            count if self.data.is_null() || count > isize::MAX as usize / 8 => {
                Err(invalid("`revisions` is null, or its count is wrong"))
            }
            // SAFETY: the caller promises this many numbers for the call, and they fit a slice.
            count => Ok(unsafe { std::slice::from_raw_parts(self.data, count) }),
        }
    }
}

/// Visits a page of a listing.
pub(crate) fn visit_from<T>(
    mut items: Listing<T>,
    after: CvText,
    next: Option<&mut MaybeUninit<Option<Box<CvBuffer>>>>,
    mut visit: impl FnMut(T) -> bool,
) -> Outcome {
    if let Some(cursor) = after.optional("after")? {
        items = items.after(&cursor.parse()?)?;
    }
    while items.next().transpose()?.is_some_and(&mut visit) {}
    give_if_asked(next, buffer(Some(items.cursor().to_string())))
}
