//! The `HeightMap` of a column from before 1.13, which the game does not work out again.

use super::stored::StoredColumn;

/// Whether a block takes nothing from the sky's light. Those of mods are taken to be solid.
#[rustfmt::skip]
fn is_clear(id: u32) -> bool {
    matches!(id,
        0 | 6 | 10 | 11 | 20 | 26..=29 | 31..=34 | 36..=40 | 50..=52 | 54 | 55 | 59 | 63..=66 | 68..=72 | 75..=78 | 81 | 83
        | 85 | 90 | 92..=96 | 101 | 102 | 104..=107 | 111 | 113 | 115..=120 | 122 | 127 | 130..=132 | 138..=151 | 154
        | 157 | 160 | 165..=167 | 171 | 175..=178 | 183..=200 | 207 | 209 | 217 | 219..=234)
}

/// For each x and z, the lowest y that has the full light of the sky.
pub(super) fn of(column: &StoredColumn<'_>) -> [i32; 256] {
    let mut heights = [0; 256];
    for (&y, section) in column.sections.range(0..16) {
        let states = section.states.iter();
        let shades = states.map(|state| state.numbers.is_none_or(|[id, _]| !is_clear(id)).into());
        let shades = section.indices.looked_up(&shades.collect::<Vec<u16>>());
        for (above, layer) in (y * 16 + 1..).zip(shades.as_chunks::<256>().0) {
            for (height, &shades) in heights.iter_mut().zip(layer) {
                *height = if shades == 1 { above } else { *height };
            }
        }
    }
    heights
}
