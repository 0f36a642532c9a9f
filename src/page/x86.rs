//! The vector operations on x86-64, with SSSE3, SSE4.1 and POPCNT.
#![allow(unsafe_code)]

use std::arch::x86_64::*;

use super::Voxels;
use super::row_delta::{Deltas, Kernels, Literals, Row};
use super::vector::{self, Lanes};

/// Made only inside the functions below, which run only once the features are detected.
#[derive(Clone, Copy)]
struct Sse4;

pub(super) fn kernels() -> Option<Kernels> {
    let detected = is_x86_feature_detected!("sse4.1") && is_x86_feature_detected!("popcnt");
    detected.then_some(Kernels {
        name: "SSE4.1",
        // SAFETY: these are handed out only if the features that they enable were detected.
        diff: |page, deltas| unsafe { diff(page, deltas) },
        // SAFETY: as above.
        apply: |deltas, page| unsafe { apply(deltas, page) },
        // SAFETY: as above.
        unpack: |nibbles, palette, literals| unsafe { unpack(nibbles, palette, literals) },
    })
}

#[target_feature(enable = "sse4.1,popcnt")]
fn diff(page: &Voxels, deltas: &mut Deltas) -> usize {
    vector::diff(Sse4, page, deltas)
}

#[target_feature(enable = "sse4.1,popcnt")]
fn apply(deltas: &Deltas, page: &mut Voxels) {
    vector::apply(Sse4, deltas, page);
}

#[target_feature(enable = "sse4.1,popcnt")]
fn unpack(nibbles: &[u8], palette: &Row, literals: &mut Literals) -> u8 {
    vector::unpack(Sse4, nibbles, palette, literals)
}

impl Lanes for Sse4 {
    type Vector = __m128i;

    #[inline(always)]
    fn shuffle(self, table: __m128i, indices: __m128i) -> __m128i {
        // SAFETY: `self` proves SSE4.1, which implies SSSE3. No memory is touched.
        unsafe { _mm_shuffle_epi8(table, indices) }
    }

    #[inline(always)]
    fn differing(self, a: __m128i, b: __m128i) -> u16 {
        // SAFETY: every x86-64 processor has SSE2. No memory is touched.
        !(unsafe { _mm_movemask_epi8(_mm_cmpeq_epi8(a, b)) } as u16)
    }

    #[inline(always)]
    fn select(self, chooser: __m128i, set: __m128i, clear: __m128i) -> __m128i {
        // SAFETY: `self` proves SSE4.1. No memory is touched.
        unsafe { _mm_blendv_epi8(clear, set, chooser) }
    }

    #[inline(always)]
    fn nibbles(self, bytes: __m128i) -> [__m128i; 2] {
        // SAFETY: every x86-64 processor has SSE2. No memory is touched.
        unsafe {
            let low = _mm_and_si128(bytes, _mm_set1_epi8(15));
            let high = _mm_and_si128(_mm_srli_epi16(bytes, 4), _mm_set1_epi8(15));
            [_mm_unpacklo_epi8(low, high), _mm_unpackhi_epi8(low, high)]
        }
    }

    #[inline(always)]
    fn max(self, a: __m128i, b: __m128i) -> __m128i {
        // SAFETY: every x86-64 processor has SSE2. No memory is touched.
        unsafe { _mm_max_epu8(a, b) }
    }
}
