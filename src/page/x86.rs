//! The vector operations on x86-64, with SSSE3, SSE4.1 and POPCNT.
#![allow(unsafe_code)]

use std::arch::x86_64::*;

use bytemuck::must_cast;

use super::kernels::{self, Kernels, Palette, Planes};
use super::row_delta::{self, Deltas, Encoded};
use super::vector::Lanes;
use super::vector_planes::{self, Group};
use super::{Types, Voxels, WideVoxels, Window, smooth};

/// Only code that is compiled with these features can make one.
#[derive(Clone, Copy)]
pub(super) struct Sse4(());

impl Sse4 {
    #[target_feature(enable = "sse4.1,popcnt")]
    pub fn proven() -> Self {
        Self(())
    }
}

/// Compiles the codec with these features, and hands it out if the processor has them.
macro_rules! kernels {
    ($name:literal, $($feature:tt),*) => {{
        $(#[target_feature(enable = $feature)])*
        fn encode(page: &Voxels, deltas: &mut Deltas, out: &mut Encoded) -> usize {
            row_delta::encode(Sse4::proven(), page, deltas, out)
        }

        $(#[target_feature(enable = $feature)])*
        fn decode(body: &[u8], deltas: &mut Deltas, page: &mut Voxels) -> Option<()> {
            row_delta::decode(Sse4::proven(), body, deltas, page)
        }

        $(#[target_feature(enable = $feature)])*
        fn index(types: &WideVoxels, indices: &mut Voxels) -> Option<Palette> {
            Sse4::proven().index(types, indices)
        }

        $(#[target_feature(enable = $feature)])*
        fn widen(types: Types<'_>, window: &Window, out: &mut [u16]) {
            kernels::widen(Sse4::proven(), types, window, out)
        }

        $(#[target_feature(enable = $feature)])*
        fn distinct(bytes: &Voxels) -> Palette {
            Sse4::proven().distinct(bytes)
        }

        $(#[target_feature(enable = $feature)])*
        fn translate(bytes: &mut Voxels, table: &[u8; 256]) {
            Sse4::proven().translate(bytes, table)
        }

        $(#[target_feature(enable = $feature)])*
        fn narrow(values: &WideVoxels, bytes: &mut Voxels) -> u16 {
            kernels::narrow(values, bytes)
        }

        $(#[target_feature(enable = $feature)])*
        fn highest(bytes: &Voxels) -> u8 {
            kernels::highest(bytes)
        }

        $(#[target_feature(enable = $feature)])*
        fn pack_bits(plane: &Voxels, out: &mut Vec<u8>) {
            smooth::pack_bits(Sse4::proven(), plane, out)
        }

        $(#[target_feature(enable = $feature)])*
        fn unpack_bits<'a>(body: &'a [u8], plane: &mut Voxels) -> Option<&'a [u8]> {
            smooth::unpack_bits(Sse4::proven(), body, plane)
        }

        ($(is_x86_feature_detected!($feature))&&*).then_some(Kernels {
            name: $name,
            // SAFETY: this is handed out only if the features that it enables were detected.
            encode: |page, deltas, out| unsafe { encode(page, deltas, out) },
            // SAFETY: as above.
            decode: |body, deltas, page| unsafe { decode(body, deltas, page) },
            // SAFETY: as above.
            index: |types, indices| unsafe { index(types, indices) },
            // SAFETY: as above.
            widen: |types, window, out| unsafe { widen(types, window, out) },
            // SAFETY: as above.
            distinct: |bytes| unsafe { distinct(bytes) },
            // SAFETY: as above.
            translate: |bytes, table| unsafe { translate(bytes, table) },
            // SAFETY: as above.
            narrow: |values, bytes| unsafe { narrow(values, bytes) },
            // SAFETY: as above.
            highest: |bytes| unsafe { highest(bytes) },
            // SAFETY: as above.
            pack_bits: |plane, out| unsafe { pack_bits(plane, out) },
            // SAFETY: as above.
            unpack_bits: |body, plane| unsafe { unpack_bits(body, plane) },
        })
    }};
}

pub(super) fn sse4() -> Option<Kernels> {
    kernels!("SSE4.1", "sse4.1", "popcnt")
}

/// The same 16-byte operations, in encodings that need fewer instructions.
pub(super) fn avx2() -> Option<Kernels> {
    let kernels = kernels!("AVX2", "avx2", "bmi1", "bmi2", "popcnt")?;
    // SAFETY: there are kernels only if AVX2 was detected.
    Some(Kernels { index: |types, indices| unsafe { index_by_pairs(types, indices) }, ..kernels })
}

/// Every wide page is indexed on the game's thread, so this one search is worth 32-byte vectors.
#[target_feature(enable = "avx2,popcnt")]
fn index_by_pairs(types: &WideVoxels, indices: &mut Voxels) -> Option<Palette> {
    let halves = |bytes: __m256i| {
        let low = _mm256_set1_epi8(15);
        (_mm256_and_si256(bytes, low), _mm256_and_si256(_mm256_srli_epi16(bytes, 4), low))
    };
    let look_up = |table: [u8; 16], nibbles: __m256i| {
        _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(must_cast(table)), nibbles)
    };
    vector_planes::index(Sse4::proven(), types, indices, |groups, pair| {
        let ([first, second], low): ([__m256i; 2], _) = (must_cast(*pair), _mm256_set1_epi16(255));
        let (a, b) = halves(_mm256_packus_epi16(
            _mm256_and_si256(first, low),
            _mm256_and_si256(second, low),
        ));
        let (c, d) =
            halves(_mm256_packus_epi16(_mm256_srli_epi16(first, 8), _mm256_srli_epi16(second, 8)));
        let mut found = _mm256_setzero_si256();
        for Group { having, places } in groups {
            let by_low = _mm256_and_si256(look_up(having[0], a), look_up(having[1], b));
            let by_high = _mm256_and_si256(look_up(having[2], c), look_up(having[3], d));
            let (lower, upper) = halves(_mm256_and_si256(by_low, by_high));
            let place = _mm256_add_epi8(look_up(places[0], lower), look_up(places[1], upper));
            found = _mm256_add_epi8(found, place);
        }
        let unknown = _mm256_movemask_epi8(_mm256_cmpeq_epi8(found, _mm256_setzero_si256()));
        // Packing has interleaved the halves of the two rows.
        let found = _mm256_permute4x64_epi64(found, 0b11_01_10_00);
        (unknown == 0).then_some(must_cast(_mm256_sub_epi8(found, _mm256_set1_epi8(1))))
    })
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
    fn zip(self, a: __m128i, b: __m128i) -> [__m128i; 2] {
        // SAFETY: every x86-64 processor has SSE2. No memory is touched.
        unsafe { [_mm_unpacklo_epi8(a, b), _mm_unpackhi_epi8(a, b)] }
    }

    #[inline(always)]
    fn and(self, a: __m128i, b: __m128i) -> __m128i {
        // SAFETY: every x86-64 processor has SSE2. No memory is touched.
        unsafe { _mm_and_si128(a, b) }
    }

    #[inline(always)]
    fn halves(self, bytes: __m128i) -> [__m128i; 2] {
        // SAFETY: every x86-64 processor has SSE2. No memory is touched.
        unsafe {
            let low = _mm_set1_epi8(15);
            [_mm_and_si128(bytes, low), _mm_and_si128(_mm_srli_epi16(bytes, 4), low)]
        }
    }

    #[inline(always)]
    fn unzip(self, [a, b]: [__m128i; 2]) -> [__m128i; 2] {
        // SAFETY: every x86-64 processor has SSE2. No memory is touched.
        unsafe {
            let low = _mm_set1_epi16(255);
            [
                _mm_packus_epi16(_mm_and_si128(a, low), _mm_and_si128(b, low)),
                _mm_packus_epi16(_mm_srli_epi16(a, 8), _mm_srli_epi16(b, 8)),
            ]
        }
    }

    #[inline(always)]
    fn spread(self, mask: u16) -> __m128i {
        let halves = bytemuck::must_cast([[0_u8; 8], [1; 8]]);
        let weights = bytemuck::must_cast([[1_u8, 2, 4, 8, 16, 32, 64, 128]; 2]);
        // SAFETY: `self` proves SSE4.1, which implies SSSE3. No memory is touched.
        unsafe {
            let bytes = _mm_shuffle_epi8(_mm_cvtsi32_si128(mask.into()), halves);
            _mm_min_epu8(_mm_and_si128(bytes, weights), _mm_set1_epi8(1))
        }
    }

    #[inline(always)]
    fn top_bits(self, bytes: __m128i) -> u16 {
        // SAFETY: every x86-64 processor has SSE2. No memory is touched.
        (unsafe { _mm_movemask_epi8(bytes) }) as u16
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
