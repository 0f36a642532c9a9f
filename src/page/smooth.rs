//! The codec for smooth fields, such as distances: differences along z and y leave small numbers,
//! and each row of them keeps only the bits that it needs. Whole rows are added at once to undo it.

use super::kernels::{Kernels, Planes};
use super::row_delta::{ROWS, Row};
use super::sample::{join_planes, plane};
use super::{PAGE_BYTES, Sample, Voxels};

/// How often the differences along y are taken. Twice suits a finely sampled curve, and once a
/// coarse one, whose rounding it doubles less often.
const ORDERS: std::ops::RangeInclusive<u8> = 1..=2;

pub(super) fn encode<T: Sample>(kernels: &Kernels, values: &[T; PAGE_BYTES], out: &mut Vec<u8>) {
    let mut residuals = *values;
    subtract_previous::<T, 256>(&mut residuals);
    let candidates = ORDERS.map(|order| {
        residuals.chunks_mut(256).for_each(subtract_previous::<T, 16>);
        let (small, mut body) = (residuals.map(T::zigzag), vec![order]);
        (0..size_of::<T>()).for_each(|byte| (kernels.pack_bits)(&plane(&small, byte), &mut body));
        body
    });
    out.extend(candidates.min_by_key(Vec::len).unwrap_or_default());
}

pub(super) fn decode<T: Sample>(
    kernels: &Kernels,
    body: &[u8],
    values: &mut [T; PAGE_BYTES],
) -> Option<()> {
    let (&order, mut body) = body.split_first().filter(|(order, _)| ORDERS.contains(order))?;
    join_planes(values, |plane| (kernels.unpack_bits)(body, plane).map(|rest| body = rest))?;
    let mut earlier = [[T::cut(0); 16]; 16];
    for slice in values.as_chunks_mut::<16>().0.as_chunks_mut::<16>().0 {
        let (mut slope, mut level) = ([T::cut(0); 16], [T::cut(0); 16]);
        for (row, earlier) in slice.iter_mut().zip(&mut earlier) {
            slope = add(slope, row.map(T::unzigzag));
            level = if order == 1 { slope } else { add(level, slope) };
            *earlier = add(*earlier, level);
            *row = *earlier;
        }
    }
    body.is_empty().then_some(())
}

#[inline(always)]
fn add<T: Sample>(a: [T; 16], b: [T; 16]) -> [T; 16] {
    std::array::from_fn(|x| a[x].plus(b[x]))
}

/// Takes from each run of `N` values the run before it.
fn subtract_previous<T: Sample, const N: usize>(values: &mut [T]) {
    let runs = values.as_chunks_mut::<N>().0;
    for number in (1..runs.len()).rev() {
        let previous = runs[number - 1];
        runs[number].iter_mut().zip(previous).for_each(|(value, by)| *value = value.minus(by));
    }
}

/// A byte that says whether any value is not 0. Then a nibble for each row with the bits that it
/// needs, and for each of those bits, highest first, a mask of the voxels that have it.
#[inline(always)]
pub(super) fn pack_bits(code: impl Planes, plane: &Voxels, out: &mut Vec<u8>) {
    let is_used = *plane != [0; PAGE_BYTES];
    out.push(is_used.into());
    if !is_used {
        return;
    }
    let widths_at = out.len();
    out.resize(widths_at + ROWS / 2, 0);
    for (number, row) in plane.as_chunks::<16>().0.iter().enumerate() {
        let masks = code.bit_masks(row);
        let unused = masks.iter().take_while(|&&mask| mask == 0).count();
        out[widths_at + number / 2] |= (8 - unused as u8) << (4 * (number % 2));
        out.extend_from_slice(masks.map(u16::to_le_bytes)[unused..].as_flattened());
    }
}

/// Returns the bytes that follow.
#[deny(clippy::indexing_slicing, clippy::unwrap_used)]
#[inline(always)]
pub(super) fn unpack_bits<'a>(
    code: impl Planes,
    body: &'a [u8],
    plane: &mut Voxels,
) -> Option<&'a [u8]> {
    let (widths, mut body) = match body.split_first()? {
        (0, rest) => {
            plane.fill(0);
            return Some(rest);
        }
        (1, rest) => rest.split_first_chunk::<{ ROWS / 2 }>()?,
        _ => return None,
    };
    let pairs: &mut [[Row; 2]; ROWS / 2] = bytemuck::must_cast_mut(plane);
    for (pair, widths) in pairs.iter_mut().zip(widths) {
        for (row, width) in pair.iter_mut().zip([widths & 15, widths >> 4]) {
            let masks;
            (masks, body) = body.split_at_checked(2 * usize::from(width)).filter(|_| width <= 8)?;
            *row = code.join_bits(masks.as_chunks().0);
        }
    }
    Some(body)
}
