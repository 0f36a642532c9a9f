//! A binary range coder with adaptive probabilities. Integer arithmetic only.

const ONE: u32 = 1 << 16;
/// After this many bits a probability stops slowing down, and follows the recent ones.
const MAX_SEEN: u8 = 120;

/// How likely a bit is to be set, learned from the bits so far.
#[derive(Clone, Copy)]
pub(super) struct Chance {
    /// In 65,536ths.
    of_set: u16,
    seen: u8,
}

impl Chance {
    pub const EVEN: Self = Self::new(32, 0);

    /// A first guess in 64ths, which weighs as much as `seen` bits.
    pub const fn new(sixty_fourths: u16, seen: u8) -> Self {
        Self { of_set: sixty_fourths << 10, seen }
    }

    #[inline]
    fn learn(&mut self, bit: bool) {
        const RATES: [u32; MAX_SEEN as usize + 1] = {
            let (mut rates, mut seen) = ([0; _], 0);
            while seen < rates.len() {
                rates[seen] = ONE / (seen as u32 + 2);
                seen += 1;
            }
            rates
        };
        let (rate, of_set) = (RATES[usize::from(self.seen)], u32::from(self.of_set));
        self.of_set = if bit {
            of_set + (((ONE - 1 - of_set) * rate) >> 16)
        } else {
            of_set - ((of_set * rate) >> 16)
        } as u16;
        self.seen = MAX_SEEN.min(self.seen + 1);
    }
}

/// One side of the coder, so that one model serves both.
pub(super) trait Coder {
    /// The encoder writes `bit` and returns it. The decoder ignores it and returns what it reads.
    fn code(&mut self, chance: &mut Chance, bit: bool) -> bool;
}

/// The codes from `low` to `high` that the bits so far leave open.
struct Interval {
    low: u32,
    high: u32,
}

impl Interval {
    const WHOLE: Self = Self { low: 0, high: u32::MAX };

    /// The last code that means "set".
    #[inline]
    fn split(&self, chance: Chance) -> u32 {
        self.low + ((u64::from(self.high - self.low) * u64::from(chance.of_set)) >> 16) as u32
    }

    /// Calls `settled` with each leading byte that the two ends have come to share.
    #[inline]
    fn narrow(&mut self, split: u32, bit: bool, mut settled: impl FnMut(u8)) {
        (self.low, self.high) = if bit { (self.low, split) } else { (split + 1, self.high) };
        while (self.low ^ self.high) >> 24 == 0 {
            settled((self.low >> 24) as u8);
            (self.low, self.high) = (self.low << 8, self.high << 8 | 0xff);
        }
    }
}

pub(super) struct Encoder<'a> {
    interval: Interval,
    out: &'a mut Vec<u8>,
}

impl<'a> Encoder<'a> {
    pub fn new(out: &'a mut Vec<u8>) -> Self {
        Self { interval: Interval::WHOLE, out }
    }

    /// One more byte, followed by the zeros that the decoder assumes, lies within the interval.
    pub fn finish(self) {
        self.out.push((self.interval.high >> 24) as u8);
    }
}

impl Coder for Encoder<'_> {
    #[inline]
    fn code(&mut self, chance: &mut Chance, bit: bool) -> bool {
        self.interval.narrow(self.interval.split(*chance), bit, |byte| self.out.push(byte));
        chance.learn(bit);
        bit
    }
}

pub(super) struct Decoder<'a> {
    interval: Interval,
    code: u32,
    input: &'a [u8],
    settled: usize,
}

impl<'a> Decoder<'a> {
    pub fn new(input: &'a [u8]) -> Self {
        let code =
            u32::from_be_bytes(std::array::from_fn(|index| input.get(index).copied().unwrap_or(0)));
        Self { interval: Interval::WHOLE, code, input, settled: 0 }
    }

    /// Whether the input ends where the encoder would have ended it.
    pub fn is_at_end(&self) -> bool {
        self.settled + 1 == self.input.len() && self.code == self.interval.high & 0xff00_0000
    }
}

impl Coder for Decoder<'_> {
    #[inline]
    fn code(&mut self, chance: &mut Chance, _: bool) -> bool {
        let split = self.interval.split(*chance);
        let bit = self.code <= split;
        self.interval.narrow(split, bit, |_| {
            self.code =
                self.code << 8 | u32::from(self.input.get(self.settled + 4).copied().unwrap_or(0));
            self.settled += 1;
        });
        chance.learn(bit);
        bit
    }
}
