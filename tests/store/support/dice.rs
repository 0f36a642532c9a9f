//! Seeded choices and pages.

/// Layers with some noise, which encode to about the size of real terrain. Every eighth is uniform.
pub fn page(seed: u64) -> [u8; 4096] {
    let mut rng = fastrand::Rng::with_seed(seed);
    let (height, mut page) = (rng.usize(1..16), [rng.u8(1..4); 4096]);
    if !seed.is_multiple_of(8) {
        page.chunks_mut(256).for_each(|slice| slice[height * 16..].fill(0));
        (0..70).for_each(|_| page[rng.usize(..4096)] = rng.u8(..12));
    }
    page
}

/// Choices, taken from the end of some bytes. Once those are spent, each is the first.
pub struct Dice(pub Vec<u8>);

impl Dice {
    pub fn below(&mut self, bound: usize) -> usize {
        usize::from(self.0.pop().unwrap_or(0)) % bound
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    pub fn bytes(&mut self) -> Option<Vec<u8>> {
        self.pick(&[None, None, Some(0), Some(3), Some(300)])
            .map(|length| vec![self.below(256) as u8; length])
    }
}
