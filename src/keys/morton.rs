//! Spatial order: the bits of x, y and z interleaved into 96, so that neighbours sort together.

use super::{Area, Coord};

/// Every third bit of 96: the bits of z. Those of y and x lie one and two places higher.
const AXIS_BITS: u128 = 0x2492_4924_9249_2492_4924_9249;

/// Flipping the sign bit makes signed order and unsigned order agree.
const SIGN: u32 = 1 << 31;

pub(crate) fn encode(at: Coord) -> u128 {
    let [x, y, z] = at.map(|axis| axis.cast_unsigned() ^ SIGN);
    let weave = |shift: u32| spread(x >> shift) << 2 | spread(y >> shift) << 1 | spread(z >> shift);
    u128::from(weave(16)) << 48 | u128::from(weave(0))
}

pub(crate) fn decode(code: u128) -> Coord {
    let (high, low) = ((code >> 48) as u64, code as u64);
    [2, 1, 0].map(|axis| ((gather(high >> axis) << 16 | gather(low >> axis)) ^ SIGN).cast_signed())
}

/// Moves each of the low 16 bits to three times its place.
fn spread(value: u32) -> u64 {
    let mut bits = u64::from(value & 0xffff);
    bits = (bits | bits << 16) & 0x0000_ff00_00ff;
    bits = (bits | bits << 8) & 0x00f0_0f00_f00f;
    bits = (bits | bits << 4) & 0x0c30_c30c_30c3;
    (bits | bits << 2) & 0x2492_4924_9249
}

fn gather(code: u64) -> u32 {
    let mut bits = code & 0x2492_4924_9249;
    bits = (bits | bits >> 2) & 0x0c30_c30c_30c3;
    bits = (bits | bits >> 4) & 0x00f0_0f00_f00f;
    bits = (bits | bits >> 8) & 0x0000_ff00_00ff;
    ((bits | bits >> 16) & 0xffff) as u32
}

/// The lowest code above `code` that lies in `area`, for a `code` that lies outside it.
///
/// Halves the box bit by bit, following `code`, and remembers the last upper half that it passed.
pub(crate) fn next_inside(code: u128, area: Area) -> Option<u128> {
    let (mut low, mut high) = (encode(area.min()), encode(area.max()));
    let mut passed = None;
    let differing = (code ^ low) | (code ^ high);
    for place in (0..u128::BITS - differing.leading_zeros()).rev() {
        let bit = 1 << place;
        let finer = (AXIS_BITS << (place % 3)) & (bit - 1);
        let upper_half_low = (low & !finer) | bit;
        match (code & bit != 0, low & bit != 0, high & bit != 0) {
            (false, true, _) => return Some(low),
            (true, _, false) => return passed,
            (false, false, true) => {
                passed = Some(upper_half_low);
                high = (high & !bit) | finer;
            }
            (true, false, true) => low = upper_half_low,
            (false, false, false) | (true, true, true) => {}
        }
    }
    passed
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn codes_round_trip_and_keep_their_layout() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..1000 {
            let at = [rng.i32(..), rng.i32(..), rng.i32(..)];
            assert_eq!(decode(encode(at)), at);
        }
        assert_eq!(encode([i32::MIN, i32::MIN, i32::MAX]), AXIS_BITS);
        assert_eq!(encode([1, 0, 0]), 7 << 93 | 4);
    }

    #[test]
    fn next_inside_matches_a_plain_search() {
        let mut rng = fastrand::Rng::with_seed(2);
        let mut cell = || [rng.i32(-6..6), rng.i32(-6..6), rng.i32(-6..6)];
        for _ in 0..2000 {
            let (area, at) = (Area::new(cell(), cell()), cell());
            if !area.contains(at) {
                let expected = area.cells().map(encode).filter(|&code| code > encode(at)).min();
                assert_eq!(next_inside(encode(at), area), expected, "{area:?} {at:?}");
            }
        }
    }
}
