//! The vector operations on 64-bit ARM.
#![allow(unsafe_code)]

use std::arch::aarch64::*;

use super::kernels::{self, Kernels, Planes};
use super::vector::Lanes;
use super::{row_delta, smooth};

/// Made only by the kernels below, which are handed out only once NEON is detected.
#[derive(Clone, Copy)]
struct Neon;

pub(super) fn kernels() -> Option<Kernels> {
    // Lanes are cast to and from bytes, which assumes little-endian order.
    let usable = cfg!(target_endian = "little") && std::arch::is_aarch64_feature_detected!("neon");
    usable.then_some(Kernels {
        name: "NEON",
        encode: |page, deltas, out| row_delta::encode(Neon, page, deltas, out),
        decode: |body, deltas, page| row_delta::decode(Neon, body, deltas, page),
        index: |types, indices| Neon.index(types, indices),
        widen: |types, window, out| kernels::widen(Neon, types, window, out),
        distinct: |bytes| Neon.distinct(bytes),
        translate: |bytes, table| Neon.translate(bytes, table),
        narrow: kernels::narrow,
        highest: kernels::highest,
        pack_bits: |plane, out| smooth::pack_bits(Neon, plane, out),
        unpack_bits: |body, plane| smooth::unpack_bits(Neon, body, plane),
    })
}

impl Lanes for Neon {
    type Vector = uint8x16_t;

    #[inline(always)]
    fn shuffle(self, table: uint8x16_t, indices: uint8x16_t) -> uint8x16_t {
        // SAFETY: `self` proves NEON. No memory is touched.
        unsafe { vqtbl1q_u8(table, indices) }
    }

    #[inline(always)]
    fn differing(self, a: uint8x16_t, b: uint8x16_t) -> u16 {
        let weights = bytemuck::must_cast([[1_u8, 2, 4, 8, 16, 32, 64, 128]; 2]);
        // SAFETY: `self` proves NEON. No memory is touched.
        unsafe {
            let bits = vbicq_u8(weights, vceqq_u8(a, b));
            u16::from_le_bytes([vaddv_u8(vget_low_u8(bits)), vaddv_u8(vget_high_u8(bits))])
        }
    }

    #[inline(always)]
    fn select(self, chooser: uint8x16_t, set: uint8x16_t, clear: uint8x16_t) -> uint8x16_t {
        // SAFETY: `self` proves NEON. No memory is touched.
        unsafe { vbslq_u8(vcltzq_s8(vreinterpretq_s8_u8(chooser)), set, clear) }
    }

    #[inline(always)]
    fn zip(self, a: uint8x16_t, b: uint8x16_t) -> [uint8x16_t; 2] {
        // SAFETY: `self` proves NEON. No memory is touched.
        unsafe { [vzip1q_u8(a, b), vzip2q_u8(a, b)] }
    }

    #[inline(always)]
    fn and(self, a: uint8x16_t, b: uint8x16_t) -> uint8x16_t {
        // SAFETY: `self` proves NEON. No memory is touched.
        unsafe { vandq_u8(a, b) }
    }

    #[inline(always)]
    fn halves(self, bytes: uint8x16_t) -> [uint8x16_t; 2] {
        // SAFETY: `self` proves NEON. No memory is touched.
        unsafe { [vandq_u8(bytes, vdupq_n_u8(15)), vshrq_n_u8::<4>(bytes)] }
    }

    #[inline(always)]
    fn unzip(self, [a, b]: [uint8x16_t; 2]) -> [uint8x16_t; 2] {
        // SAFETY: `self` proves NEON. No memory is touched.
        unsafe { [vuzp1q_u8(a, b), vuzp2q_u8(a, b)] }
    }

    #[inline(always)]
    fn spread(self, mask: u16) -> uint8x16_t {
        let [low, high] = mask.to_le_bytes();
        let weights = bytemuck::must_cast([[1_u8, 2, 4, 8, 16, 32, 64, 128]; 2]);
        // SAFETY: `self` proves NEON. No memory is touched.
        unsafe { vshrq_n_u8::<7>(vtstq_u8(vcombine_u8(vdup_n_u8(low), vdup_n_u8(high)), weights)) }
    }

    #[inline(always)]
    fn top_bits(self, bytes: uint8x16_t) -> u16 {
        // SAFETY: `self` proves NEON. No memory is touched.
        self.differing(unsafe { vshrq_n_u8::<7>(bytes) }, bytemuck::must_cast([0_u8; 16]))
    }

    #[inline(always)]
    fn add(self, a: uint8x16_t, b: uint8x16_t) -> uint8x16_t {
        // SAFETY: `self` proves NEON. No memory is touched.
        unsafe { vaddq_u8(a, b) }
    }

    #[inline(always)]
    fn max(self, a: uint8x16_t, b: uint8x16_t) -> uint8x16_t {
        // SAFETY: `self` proves NEON. No memory is touched.
        unsafe { vmaxq_u8(a, b) }
    }
}
