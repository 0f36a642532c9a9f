//! Shrinking a page to an eighth of the page above it in a pyramid.

use super::WideVoxels;

/// Of one layer's four types the most common one that is not 0, or 0 if all are.
#[inline(always)]
fn commonest([a, b, c, d]: [u16; 4]) -> u16 {
    let or = |first: u16, second: u16| if first != 0 { first } else { second };
    let pair = |kind: u16, is_twice: bool| if is_twice { kind } else { 0 };
    let twice = or(
        or(pair(a, (a == b) | (a == c) | (a == d)), pair(b, (b == c) | (b == d))),
        pair(c, c == d),
    );
    or(twice, or(or(a, b), or(c, d)))
}

/// The default rule: what is seen from above, and something wherever there is anything. The eight
/// types are in the order of a page, x fastest.
#[inline(always)]
pub(crate) fn seen_from_above([a, b, c, d, e, f, g, h]: [u16; 8]) -> u16 {
    let (upper, lower) = (commonest([c, d, g, h]), commonest([a, b, e, f]));
    if upper != 0 { upper } else { lower }
}

/// Writes `child` into its octant of `parent`. Each axis of `octant` is 0 or 1.
#[inline]
pub(crate) fn halve_into(
    parent: &mut WideVoxels,
    octant: [usize; 3],
    child: &WideVoxels,
    rule: impl Fn([u16; 8]) -> u16,
) {
    // With each corner of the cells in an array of its own, the compiler makes the rule vector code.
    let (rows, mut corners) = (child.as_chunks::<16>().0, [[0; 64]; 8]);
    for z in 0..8 {
        for y in 0..8 {
            for corner in 0..4 {
                let pairs = rows[2 * y + corner % 2 + 16 * (2 * z + corner / 2)].as_chunks::<2>().0;
                for side in 0..2 {
                    corners[2 * corner + side].as_chunks_mut::<8>().0[y] =
                        std::array::from_fn(|x| pairs[x][side]);
                }
            }
        }
        let mut layer = [0; 64];
        for (cell, kind) in layer.iter_mut().enumerate() {
            let [a, b, c, d, e, f, g, h] = &corners;
            *kind = rule([a[cell], b[cell], c[cell], d[cell], e[cell], f[cell], g[cell], h[cell]]);
        }
        for (y, row) in layer.as_chunks::<8>().0.iter().enumerate() {
            parent.as_chunks_mut::<8>().0
                [octant[0] + 2 * (8 * octant[1] + y + 16 * (8 * octant[2] + z))] = *row;
        }
    }
}
