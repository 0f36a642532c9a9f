//! Luanti loads nothing beyond its world's edge, and an export refuses a world that has something there.

use std::ops::RangeInclusive;

use chunkvault::{Error, Result, Voxel};

use crate::values::show_triple;

/// The nodes of the blocks up to ±1937.
const REACH: RangeInclusive<i64> = -30_992..=31_007;

pub fn check(edits: &[([i64; 3], Voxel)]) -> Result<()> {
    let beyond = edits.iter().find(|(at, _)| !at.iter().all(|axis| REACH.contains(axis)));
    let Some((at, _)) = beyond else { return Ok(()) };
    Err(Error::aborted(format!(
        "the node {} lies outside the world, which Luanti ends at block ±1937; keep it between {} and {}",
        show_triple(*at),
        REACH.start(),
        REACH.end()
    )))
}
