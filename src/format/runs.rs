//! The values that differ between two pages, as runs of one value.

use super::{Reader, Writer, malformed};
use crate::error::Result;
use crate::page::{PAGE_BYTES, Sample, differences};

const HAS_VALUE: usize = 1;
const HAS_LENGTH: usize = 2;
const FLAG_BITS: usize = 2;

/// Empty if nothing differs.
pub(super) fn runs_between<T: Sample>(old: &[T; PAGE_BYTES], new: &[T; PAGE_BYTES]) -> Vec<u8> {
    let (mut out, mut changes) = (Writer::default(), differences(old, new).peekable());
    let (mut end, mut last_value) = (0, T::cut(0));
    while let Some((start, value)) = changes.next() {
        let mut length = 1;
        while changes.next_if_eq(&(start + length, value)).is_some() {
            length += 1;
        }
        let mut head = (start - end) << FLAG_BITS;
        head |= if value != last_value { HAS_VALUE } else { 0 };
        head |= if length > 1 { HAS_LENGTH } else { 0 };
        out.count(head).when((length > 1).then(|| length - 2), Writer::count);
        out.when((value != last_value).then_some(Into::<u32>::into(value)), Writer::number);
        (end, last_value) = (start + length, value);
    }
    out.0
}

pub(super) fn apply_runs<T: Sample>(runs: &[u8], values: &mut [T; PAGE_BYTES]) -> Result<()> {
    let (mut runs, mut end, mut value) = (Reader(runs), 0, T::cut(0));
    while !runs.is_empty() {
        let head = usize::from(runs.number::<u16>()?);
        let more = runs.when(head & HAS_LENGTH != 0, Reader::number::<u16>)?;
        if let Some(number) = runs.when(head & HAS_VALUE != 0, Reader::number::<u32>)? {
            value =
                Some(T::cut(number)).filter(|&cut| cut.into() == number).ok_or_else(malformed)?;
        }
        let start = end + (head >> FLAG_BITS);
        end = start + more.map_or(1, |more| usize::from(more) + 2);
        values.get_mut(start..end).ok_or_else(malformed)?.fill(value);
    }
    Ok(())
}
