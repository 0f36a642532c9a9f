//! The dense codec: each voxel is predicted from its neighbours, and the answers are range coded.

use super::range_coder::{Chance, Coder, Decoder, Encoder};
use super::{PAGE_BYTES, Voxels};

/// Zeros before the page stand for the neighbours that the first voxels lack.
const MARGIN: usize = 256 + 16 + 1;
const RANKS_WITH_OWN_CHANCE: usize = 8;

pub(super) fn encode(page: &Voxels, out: &mut Vec<u8>) {
    let mut encoder = Encoder::new(out);
    walk(&mut encoder, page);
    encoder.finish();
}

pub(super) fn decode(body: &[u8], page: &mut Voxels) -> Option<()> {
    let mut decoder = Decoder::new(body);
    *page = walk(&mut decoder, &[0; PAGE_BYTES]);
    decoder.is_at_end().then_some(())
}

/// Codes the voxels in page order, and returns them. A decoder does not look at `source`.
fn walk(coder: &mut impl Coder, source: &Voxels) -> Voxels {
    let mut known = [0; MARGIN + PAGE_BYTES];
    let mut equals: [[Chance; 3]; 512] = std::array::from_fn(first_guess);
    let mut others = Others { seen: Vec::new(), ranks: [Chance::new(20, 1); _] };
    for (index, &voxel) in source.iter().enumerate() {
        let (here, x, y, z) = (MARGIN + index, index % 16, index / 16 % 16, index / 256);
        // On a face of the chunk, a step back along another axis stands in for the missing one.
        let fallback = if x > 0 {
            1
        } else if y > 0 {
            16
        } else {
            256
        };
        let step = |has_room: bool, stride: usize| if has_room { stride } else { 0 };
        let (dx, dy, dz) = (step(x > 0, 1), step(y > 0, 16), step(z > 0, 256));
        let back = |stride: usize| known[here - if stride > 0 { stride } else { fallback }];
        let (a, b, c) = (back(dx), back(dy), back(dz));
        let (next_x, next_y) = (step(x < 15, 1), step(y < 15, 16));
        let agreements = [
            a == b,
            a == c,
            b == c,
            b == back(dx + dy),
            c == back(dx + dz),
            c == back(dy + dz),
            dy == 0 || b == back(dy - next_x),
            dz == 0 || c == back(dz - next_x),
            dz == 0 || c == back(dz - next_y),
        ];
        let mut context =
            agreements.iter().rev().fold(0, |bits, &bit| bits << 1 | usize::from(bit));
        context &= MASKS[context & 7];
        let [first, second, third] = &mut equals[context];
        known[here] = if coder.code(first, voxel == a) {
            a
        } else if c != a && coder.code(second, voxel == c) {
            c
        } else if b != a && b != c && coder.code(third, voxel == b) {
            b
        } else {
            others.code(coder, [a, b, c], voxel)
        };
    }
    std::array::from_fn(|index| known[MARGIN + index])
}

/// For each way in which the three predecessors can agree, the further agreements that count.
const MASKS: [usize; 8] =
    [0b000_011_111, 0b010_011_111, 0b001_011_111, 0, 0b011_011_111, 0, 0, 0b111_000_111];

fn first_guess(context: usize) -> [Chance; 3] {
    let of_first = match context {
        0b111_000_111 => Chance::new(62, 4),
        _ if context & 7 == 7 => Chance::new(52, 2),
        _ if context & 7 == 4 => Chance::new(14, 2),
        _ => Chance::new(36, 1),
    };
    [of_first, Chance::new(54, 2), Chance::new(54, 2)]
}

/// Codes a voxel that equals none of its predecessors.
struct Others {
    /// Most recent first.
    seen: Vec<u8>,
    ranks: [Chance; RANKS_WITH_OWN_CHANCE],
}

impl Others {
    fn code(&mut self, coder: &mut impl Coder, excluded: [u8; 3], voxel: u8) -> u8 {
        let mut candidates =
            self.seen.iter().enumerate().filter(|(_, seen)| !excluded.contains(seen)).enumerate();
        let found = candidates.find(|&(rank, (_, &seen))| {
            coder.code(&mut self.ranks[rank.min(RANKS_WITH_OWN_CHANCE - 1)], voxel == seen)
        });
        let voxel = match found.map(|(_, (index, _))| index) {
            Some(index) => self.seen.remove(index),
            None => (0..8).rev().fold(0, |bits, bit| {
                bits << 1 | u8::from(coder.code(&mut { Chance::EVEN }, voxel >> bit & 1 == 1))
            }),
        };
        // Only damaged input can spell out a type that is listed already.
        self.seen.truncate(255);
        self.seen.insert(0, voxel);
        voxel
    }
}
