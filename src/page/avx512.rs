//! Row delta with AVX-512, which takes four rows at a time, and gathers or scatters the voxels that
//! differ in one instruction. Every load and store is a bounds-checked slice.
#![allow(unsafe_code)]

use std::arch::x86_64::*;

use bytemuck::{must_cast, must_cast_mut, must_cast_ref};

use super::kernels::Kernels;
use super::row_delta::{self, BITMAP_BYTES, Deltas, Encoded, Literals, ROWS, Row, Rows};
use super::x86::{self, Sse4};
use super::{PAGE_BYTES, Voxels};

/// Four rows.
type Quad = [u8; 64];
const QUADS: usize = ROWS / 4;
const QUADS_PER_SLICE: usize = 4;
/// The masks of 32 rows fill a vector.
type MaskGroup = [u16; 32];
const GROUPS: usize = ROWS / 32;

/// Made only inside [`encode`] and [`decode`], which run only once the features are detected.
#[derive(Clone, Copy)]
struct Avx512(Sse4);

pub(super) fn kernels() -> Option<Kernels> {
    let is_there = is_x86_feature_detected!("avx512vbmi")
        && is_x86_feature_detected!("avx512vbmi2")
        && is_x86_feature_detected!("avx512bitalg");
    is_there.then_some(Kernels {
        name: "AVX-512",
        // SAFETY: this is handed out only if these features and those of AVX2's kernels were detected.
        encode: |page, deltas, out| unsafe { encode(page, deltas, out) },
        // SAFETY: as above.
        decode: |body, deltas, page| unsafe { decode(body, deltas, page) },
        ..x86::avx2()?
    })
}

impl Rows for Avx512 {
    #[inline(always)]
    fn diff(self, page: &Voxels, deltas: &mut Deltas) -> usize {
        // SAFETY: `self` proves the features.
        unsafe { diff(page, deltas) }
    }

    #[inline(always)]
    fn apply(self, deltas: &Deltas, page: &mut Voxels) {
        // SAFETY: `self` proves the features.
        unsafe { apply(deltas, page) }
    }

    #[inline(always)]
    fn unpack(self, nibbles: &[u8], palette: &Row, literals: &mut Literals) -> u8 {
        self.0.unpack(nibbles, palette, literals)
    }

    #[inline(always)]
    fn pack(self, literals: &Literals, count: usize, nibble_of: &[u8; 256], out: &mut [u8]) {
        // SAFETY: `self` proves the features.
        unsafe { pack(literals, count, nibble_of, out) }
    }

    #[inline(always)]
    fn write_masks(self, deltas: &Deltas, out: &mut [u8; 2 * ROWS]) -> usize {
        // SAFETY: `self` proves the features.
        unsafe { write_masks(deltas, out) }
    }

    #[inline(always)]
    fn read_masks<'a>(
        self,
        differing: &[u8; BITMAP_BYTES],
        body: &'a [u8],
        masks: &mut [u16; ROWS],
    ) -> Option<(usize, &'a [u8])> {
        // SAFETY: `self` proves the features.
        unsafe { read_masks(differing, body, masks) }
    }
}

/// For each lane, the one so many rows before it. The first rows name themselves.
const fn rows_before(rows: u8) -> Quad {
    let (mut lanes, mut lane) = ([0; 64], 0);
    while lane < 64 {
        lanes[lane as usize] = if lane >= 16 * rows { lane - 16 * rows } else { lane };
        lane += 1;
    }
    lanes
}

const ONE_ROW_BEFORE: Quad = rows_before(1);
const TWO_ROWS_BEFORE: Quad = rows_before(2);
const LAST_ROW: Quad =
    must_cast([[48_u8, 49, 50, 51, 52, 53, 54, 55, 56, 57, 58, 59, 60, 61, 62, 63]; 4]);

#[target_feature(enable = "avx512vbmi,avx512vbmi2,avx512bitalg,bmi2,popcnt")]
fn encode(page: &Voxels, deltas: &mut Deltas, out: &mut Encoded) -> usize {
    row_delta::encode(Avx512(Sse4::proven()), page, deltas, out)
}

#[target_feature(enable = "avx512vbmi,avx512vbmi2,avx512bitalg,bmi2,popcnt")]
fn decode(body: &[u8], deltas: &mut Deltas, page: &mut Voxels) -> Option<()> {
    row_delta::decode(Avx512(Sse4::proven()), body, deltas, page)
}

#[target_feature(enable = "avx512vbmi,avx512vbmi2,avx512bitalg,bmi2,popcnt")]
#[inline]
fn diff(page: &Voxels, deltas: &mut Deltas) -> usize {
    let quads: &[Quad; QUADS] = must_cast_ref(page);
    let (mut by_row, mut by_slice) = ([0_u64; QUADS], [0_u64; QUADS]);
    let mut earlier = [_mm512_setzero_si512(); QUADS_PER_SLICE];
    for (number, slice) in quads.as_chunks::<QUADS_PER_SLICE>().0.iter().enumerate() {
        for quad in 0..QUADS_PER_SLICE {
            let (voxels, index) = (must_cast(slice[quad]), number * QUADS_PER_SLICE + quad);
            let before = _mm512_alignr_epi64::<6>(voxels, earlier[(quad + 3) % 4]);
            by_row[index] = _mm512_cmpneq_epi8_mask(voxels, before);
            by_slice[index] = _mm512_cmpneq_epi8_mask(voxels, earlier[quad]);
            earlier[quad] = voxels;
        }
    }

    let [by_row, by_slice]: [&[MaskGroup; GROUPS]; 2] =
        [must_cast_ref(&by_row), must_cast_ref(&by_slice)];
    let masks: &mut [MaskGroup; GROUPS] = must_cast_mut(&mut deltas.masks);
    let (mut from_slice, mut differing) = ([0_u32; GROUPS], [0_u32; GROUPS]);
    for group in 0..GROUPS {
        let (by_row, by_slice) = (must_cast(by_row[group]), must_cast(by_slice[group]));
        from_slice[group] =
            _mm512_cmplt_epu16_mask(_mm512_popcnt_epi16(by_slice), _mm512_popcnt_epi16(by_row));
        let chosen = _mm512_mask_blend_epi16(from_slice[group], by_row, by_slice);
        differing[group] = _mm512_test_epi16_mask(chosen, chosen);
        masks[group] = must_cast(chosen);
    }
    (deltas.from_slice, deltas.differing) = (must_cast(from_slice), must_cast(differing));

    let (masks, mut count): (&[[u16; 4]; QUADS], _) = (must_cast_ref(&deltas.masks), 0);
    for (&quad, &masks) in quads.iter().zip(masks) {
        let mask: u64 = must_cast(masks);
        let literals: Quad = must_cast(_mm512_maskz_compress_epi8(mask, must_cast(quad)));
        // No literal comes after a whole page of them; saying so removes the bounds check.
        deltas.literals[count % PAGE_BYTES..][..64].copy_from_slice(&literals);
        count += mask.count_ones() as usize;
    }
    count
}

/// A voxel that is neither a literal nor the earlier slice's is *open*, and has the value of the row before it.
/// Three steps bring that down: from one row back, from two, and from the last row of the quad before.
#[target_feature(enable = "avx512vbmi,avx512vbmi2,avx512bitalg,bmi2,popcnt")]
#[inline]
fn apply(deltas: &Deltas, page: &mut Voxels) {
    let groups: &[MaskGroup; GROUPS] = must_cast_ref(&deltas.masks);
    let from_slice: [u32; GROUPS] = must_cast(deltas.from_slice);
    let mut open = [[_mm512_setzero_si512(); GROUPS]; 3];
    for group in 0..GROUPS {
        let all = _mm512_set1_epi8(-1);
        let first = _mm512_maskz_sub_epi16(!from_slice[group], all, must_cast(groups[group]));
        let second = _mm512_and_si512(first, _mm512_shldi_epi64::<16>(first, all));
        let third = _mm512_and_si512(second, _mm512_shldi_epi64::<32>(second, all));
        (open[0][group], open[1][group], open[2][group]) = (first, second, third);
    }

    let open: &[[u64; QUADS]; 3] = must_cast_ref(&open);
    let masks: &[[u16; 4]; QUADS] = must_cast_ref(&deltas.masks);
    let quads: &mut [Quad; QUADS] = must_cast_mut(page);
    let (mut earlier, mut used) = ([_mm512_setzero_si512(); QUADS_PER_SLICE], 0);
    for (number, slice) in quads.as_chunks_mut::<QUADS_PER_SLICE>().0.iter_mut().enumerate() {
        for quad in 0..QUADS_PER_SLICE {
            let index = number * QUADS_PER_SLICE + quad;
            let mask: u64 = must_cast(masks[index]);
            let literals =
                bytemuck::pod_read_unaligned(&deltas.literals[used % PAGE_BYTES..][..64]);
            let mut voxels = _mm512_mask_expand_epi8(earlier[quad], mask, literals);
            voxels = _mm512_mask_permutexvar_epi8(
                voxels,
                open[0][index],
                must_cast(ONE_ROW_BEFORE),
                voxels,
            );
            voxels = _mm512_mask_permutexvar_epi8(
                voxels,
                open[1][index],
                must_cast(TWO_ROWS_BEFORE),
                voxels,
            );
            let before = earlier[(quad + 3) % 4];
            earlier[quad] =
                _mm512_mask_permutexvar_epi8(voxels, open[2][index], must_cast(LAST_ROW), before);
            slice[quad] = must_cast(earlier[quad]);
            used += mask.count_ones() as usize;
        }
    }
}

#[target_feature(enable = "avx512vbmi,avx512vbmi2,avx512bitalg,bmi2,popcnt")]
#[inline]
fn pack(literals: &Literals, count: usize, nibble_of: &[u8; 256], out: &mut [u8]) {
    let table: [__m512i; 4] = must_cast(*nibble_of);
    let quads = literals.as_chunks::<64>().0.iter().take(count.div_ceil(64));
    for (&quad, packed) in quads.zip(out.as_chunks_mut::<32>().0) {
        let voxels = must_cast(quad);
        let low = _mm512_permutex2var_epi8(table[0], voxels, table[1]);
        let high = _mm512_permutex2var_epi8(table[2], voxels, table[3]);
        let nibbles = _mm512_mask_blend_epi8(_mm512_movepi8_mask(voxels), low, high);
        let pairs = _mm512_maddubs_epi16(nibbles, _mm512_set1_epi16(0x1001));
        *packed = must_cast(_mm512_cvtepi16_epi8(pairs));
    }
    if count % 2 == 1 {
        out[count / 2] &= 15;
    }
}

#[target_feature(enable = "avx512vbmi,avx512vbmi2,avx512bitalg,bmi2,popcnt")]
#[inline]
fn write_masks(deltas: &Deltas, out: &mut [u8; 2 * ROWS]) -> usize {
    let groups: &[MaskGroup; GROUPS] = must_cast_ref(&deltas.masks);
    let (differing, mut end): ([u32; GROUPS], _) = (must_cast(deltas.differing), 0);
    for (&masks, rows) in groups.iter().zip(differing) {
        let stored: Quad = must_cast(_mm512_maskz_compress_epi16(rows, must_cast(masks)));
        out[end..][..64].copy_from_slice(&stored);
        end += 2 * rows.count_ones() as usize;
    }
    end
}

#[target_feature(enable = "avx512vbmi,avx512vbmi2,avx512bitalg,bmi2,popcnt")]
#[inline]
fn read_masks<'a>(
    differing: &[u8; BITMAP_BYTES],
    mut body: &'a [u8],
    masks: &mut [u16; ROWS],
) -> Option<(usize, &'a [u8])> {
    let groups: &mut [MaskGroup; GROUPS] = must_cast_mut(masks);
    let (differing, mut counts): ([u32; GROUPS], _) =
        (must_cast(*differing), _mm512_setzero_si512());
    for (masks, rows) in groups.iter_mut().zip(differing) {
        let spread = _mm512_maskz_expand_epi16(rows, first_bytes(body));
        body = body.get(2 * rows.count_ones() as usize..)?;
        counts = _mm512_add_epi16(counts, _mm512_popcnt_epi16(spread));
        *masks = must_cast(spread);
    }
    // No lane has counted more than 128.
    let count = _mm512_reduce_add_epi64(_mm512_sad_epu8(counts, _mm512_setzero_si512()));
    Some((count as usize, body))
}

/// With zeros past their end.
#[inline(always)]
fn first_bytes(bytes: &[u8]) -> __m512i {
    let padded = || {
        let mut quad = [0; 64];
        quad[..bytes.len()].copy_from_slice(bytes);
        quad
    };
    must_cast::<Quad, _>(bytes.first_chunk().copied().unwrap_or_else(padded))
}
