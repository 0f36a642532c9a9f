//! The vector operations on x86-64, with SSSE3, SSE4.1 and POPCNT.
#![allow(unsafe_code)]

use std::arch::x86_64::*;

use super::Voxels;
use super::row_delta::{self, Encoded, Kernels};
use super::vector::Lanes;

/// Made only inside the functions below, which run only once the features are detected.
#[derive(Clone, Copy)]
struct Sse4;

/// Compiles the codec with these features, and hands it out if the processor has them.
macro_rules! kernels {
    ($name:literal, $($feature:tt),*) => {{
        $(#[target_feature(enable = $feature)])*
        fn encode(page: &Voxels, out: &mut Encoded) -> usize {
            row_delta::encode(Sse4, page, out)
        }

        $(#[target_feature(enable = $feature)])*
        fn decode(body: &[u8], page: &mut Voxels) -> Option<()> {
            row_delta::decode(Sse4, body, page)
        }

        ($(is_x86_feature_detected!($feature))&&*).then_some(Kernels {
            name: $name,
            // SAFETY: this is handed out only if the features that it enables were detected.
            encode: |page, out| unsafe { encode(page, out) },
            // SAFETY: as above.
            decode: |body, page| unsafe { decode(body, page) },
        })
    }};
}

pub(super) fn sse4() -> Option<Kernels> {
    kernels!("SSE4.1", "sse4.1", "popcnt")
}

/// The same 16-byte operations, in encodings that need fewer instructions.
pub(super) fn avx2() -> Option<Kernels> {
    kernels!("AVX2", "avx2", "bmi1", "bmi2", "popcnt")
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
    fn add(self, a: __m128i, b: __m128i) -> __m128i {
        // SAFETY: every x86-64 processor has SSE2. No memory is touched.
        unsafe { _mm_add_epi8(a, b) }
    }

    #[inline(always)]
    fn max(self, a: __m128i, b: __m128i) -> __m128i {
        // SAFETY: every x86-64 processor has SSE2. No memory is touched.
        unsafe { _mm_max_epu8(a, b) }
    }
}
