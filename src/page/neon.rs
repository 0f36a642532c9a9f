//! The vector operations on 64-bit ARM.
#![allow(unsafe_code)]

use std::arch::aarch64::*;

use super::row_delta::{self, Kernels};
use super::vector::Lanes;

/// Made only by the kernels below, which are handed out only once NEON is detected.
#[derive(Clone, Copy)]
struct Neon;

pub(super) fn kernels() -> Option<Kernels> {
    // Lanes are cast to and from bytes, which assumes little-endian order.
    let usable = cfg!(target_endian = "little") && std::arch::is_aarch64_feature_detected!("neon");
    usable.then_some(Kernels {
        name: "NEON",
        encode: |page, out| row_delta::encode(Neon, page, out),
        decode: |body, page| row_delta::decode(Neon, body, page),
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
    fn nibbles(self, bytes: uint8x16_t) -> [uint8x16_t; 2] {
        // SAFETY: `self` proves NEON. No memory is touched.
        unsafe {
            let (low, high) = (vandq_u8(bytes, vdupq_n_u8(15)), vshrq_n_u8::<4>(bytes));
            [vzip1q_u8(low, high), vzip2q_u8(low, high)]
        }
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
