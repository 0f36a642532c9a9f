//! A page of a channel: 4,096 values of 8, 16 or 32 bits.

use std::sync::Arc;

use super::kernels::Kernels;
use super::sample::{Sample, join_planes, plane};
use super::{Effort, PAGE_BYTES, codec, smooth};
use crate::error::Result;

const UNIFORM: u8 = 0;
const PLANES: u8 = 1;
const SMOOTH: u8 = 2;

/// The smooth codec spends a sixteenth of this on widths alone, and seldom wins below it.
const TRY_SMOOTH_FROM_BYTES: usize = PAGE_BYTES / 8;

/// Evaluates an expression with a name for the [`Sample`] type of this many bytes.
macro_rules! by_width {
    ($width:expr, $sample:ident => $work:expr) => {
        match $width {
            1 => {
                type $sample = u8;
                $work
            }
            2 => {
                type $sample = u16;
                $work
            }
            _ => {
                type $sample = u32;
                $work
            }
        }
    };
}
pub(crate) use by_width;

/// Cheap to clone.
#[derive(Clone)]
pub(crate) struct Samples {
    /// Words, so that they are aligned for every width.
    words: Arc<[u32]>,
    is_shared: bool,
}

impl Samples {
    fn make<T: Sample>(fill: impl FnOnce(&mut [T; PAGE_BYTES]) -> Option<()>) -> Option<Self> {
        let mut words: Arc<[u32]> =
            std::iter::repeat_n(0, size_of::<[T; PAGE_BYTES]>() / 4).collect();
        fill(bytemuck::cast_slice_mut(Arc::get_mut(&mut words)?).first_chunk_mut()?)?;
        Some(Self { words, is_shared: false })
    }

    pub fn new<T: Sample>(values: &[T; PAGE_BYTES]) -> Self {
        let mut words: Arc<[u32]> = std::iter::repeat_n(0, size_of_val(values) / 4).collect();
        bytemuck::cast_slice_mut(Arc::make_mut(&mut words)).copy_from_slice(values);
        Self { words, is_shared: false }
    }

    pub fn filled(width: usize, value: u32) -> Self {
        by_width!(width, T => Self::new(&[value as T; PAGE_BYTES]))
    }

    pub(super) fn shared(self) -> Self {
        Self { is_shared: true, ..self }
    }

    /// The bytes of one value.
    #[inline]
    pub fn width(&self) -> usize {
        self.words.len() * 4 / PAGE_BYTES
    }

    /// `None` if they have another width.
    #[inline]
    pub fn values<T: Sample>(&self) -> Option<&[T; PAGE_BYTES]> {
        bytemuck::cast_slice(&self.words).try_into().ok()
    }

    pub fn get(&self, index: usize) -> u32 {
        fn at<T: Sample>(words: &[u32], index: usize) -> u32 {
            bytemuck::cast_slice::<_, T>(words)[index].into()
        }
        by_width!(self.width(), T => at::<T>(&self.words, index))
    }

    pub fn only_value(&self) -> Option<u32> {
        let (bytes, width): (&[u8], _) = (bytemuck::cast_slice(&self.words), self.width());
        (bytes[width..] == bytes[..bytes.len() - width]).then(|| self.get(0))
    }

    pub fn memory_bytes(&self) -> usize {
        if self.is_shared { 0 } else { 4 * self.words.len() }
    }

    pub fn encode(&self, effort: Effort) -> Vec<u8> {
        self.encode_using(codec::fastest(), effort)
    }

    fn encode_using(&self, kernels: &Kernels, effort: Effort) -> Vec<u8> {
        let width = self.width();
        let tag = |method: u8| (width as u8) << 4 | method;
        if let Some(value) = self.only_value() {
            return Self::encode_uniform(width, value).collect();
        }
        let (mut by_planes, mut smoothly) = (Vec::with_capacity(PAGE_BYTES / 4), Vec::new());
        by_planes.push(tag(PLANES));
        by_width!(width, T => if let Some(values) = self.values::<T>() {
            for byte in 0..width {
                codec::append_with_length(&plane(values, byte), effort, &mut by_planes);
            }
            if by_planes.len() < TRY_SMOOTH_FROM_BYTES {
                return by_planes;
            }
            smoothly.push(tag(SMOOTH));
            smooth::encode(kernels, values, &mut smoothly);
        });
        if smoothly.len() < by_planes.len() { smoothly } else { by_planes }
    }

    pub fn encode_uniform(width: usize, value: u32) -> impl Iterator<Item = u8> {
        [(width as u8) << 4 | UNIFORM]
            .into_iter()
            .chain(value.to_le_bytes().into_iter().take(width))
    }

    pub fn width_of(encoded: &[u8]) -> Option<usize> {
        Some(usize::from(encoded.first()? >> 4)).filter(|width| [1, 2, 4].contains(width))
    }

    /// The width and the value, if the page is encoded as uniform.
    pub(super) fn uniform_value(encoded: &[u8]) -> Option<(usize, u32)> {
        match *encoded {
            [0x10, a] => Some((1, a.into())),
            [0x20, a, b] => Some((2, u16::from_le_bytes([a, b]).into())),
            [0x40, a, b, c, d] => Some((4, u32::from_le_bytes([a, b, c, d]))),
            _ => None,
        }
    }

    pub fn decode(encoded: &[u8]) -> Result<Self> {
        Self::decode_using(codec::fastest(), encoded).ok_or_else(codec::undecodable)
    }

    fn decode_using(kernels: &Kernels, encoded: &[u8]) -> Option<Self> {
        if let Some((width, value)) = Self::uniform_value(encoded) {
            return Some(Self::filled(width, value));
        }
        let ((&tag, body), width) = (encoded.split_first()?, Self::width_of(encoded)?);
        by_width!(width, T => Self::make::<T>(|values| match tag & 15 {
            PLANES => decode_planes(body, values),
            SMOOTH => smooth::decode(kernels, body, values),
            _ => None,
        }))
    }
}

impl PartialEq for Samples {
    fn eq(&self, other: &Self) -> bool {
        self.words == other.words
    }
}

impl std::fmt::Debug for Samples {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Samples").field("width", &self.width()).finish_non_exhaustive()
    }
}

fn decode_planes<T: Sample>(mut body: &[u8], values: &mut [T; PAGE_BYTES]) -> Option<()> {
    join_planes(values, |plane| {
        let encoded;
        (encoded, body) = codec::split_by_length(body)?;
        codec::decode(encoded, plane).ok()
    })?;
    body.is_empty().then_some(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pages() -> impl Iterator<Item = Samples> {
        let mut rng = fastrand::Rng::with_seed(7);
        (0..240).map(move |number| {
            let (slopes, bend) = ([(); 3].map(|()| rng.u32(..900)), rng.u32(..3));
            let (base, noise) = (rng.u32(..), rng.choice([1, 1, 3, 200, u32::MAX]).unwrap());
            let flat = rng.u8(..6);
            let values: [u32; PAGE_BYTES] = std::array::from_fn(|index| {
                let [x, y, z] = super::super::position_of(index).map(|axis| axis as u32);
                let field = slopes[0] * x + slopes[1] * y + slopes[2] * z + bend * y * y * z;
                match flat {
                    0 => base,
                    1 => y / 5,
                    _ => base.wrapping_add(field).wrapping_add(rng.u32(..noise)),
                }
            });
            by_width!(1 << (number % 3), T => Samples::new(&values.map(|value| value as T)))
        })
    }

    #[test]
    fn every_encoding_round_trips_and_vector_equals_scalar() {
        let (mut tags, mut rng) = (std::collections::BTreeSet::new(), fastrand::Rng::with_seed(8));
        for page in pages() {
            let encoded = page.encode(Effort::Fast);
            tags.insert(encoded[0]);
            let mut damaged = encoded.clone();
            damaged[rng.usize(..encoded.len().min(200))] ^= 1 << rng.u8(..8);
            for kernels in codec::all_kernels() {
                assert_eq!(page.encode_using(kernels, Effort::Fast), encoded);
                assert_eq!(Samples::decode_using(kernels, &encoded).unwrap(), page);
                assert_eq!(
                    Samples::decode_using(kernels, &damaged),
                    Samples::decode(&damaged).ok()
                );
            }
            assert!(Samples::decode(&encoded[..rng.usize(..encoded.len())]).is_err());
            assert!(Samples::decode(&[&encoded[..], &[0]].concat()).is_err());
        }
        assert_eq!(Vec::from_iter(tags), [0x10, 0x11, 0x12, 0x20, 0x21, 0x22, 0x40, 0x41, 0x42]);
    }

    #[test]
    fn smooth_bytes_are_pinned() {
        // One differencing along y, and only the first row has a residual: 1 at x = 0, as zigzag 2.
        let mut encoded = vec![0x12, 1, 1, 2];
        encoded.extend([0; 127]);
        encoded.extend([1, 0, 0, 0]);
        let expected: [u8; PAGE_BYTES] = std::array::from_fn(|index| u8::from(index % 16 == 0));
        assert_eq!(Samples::decode(&encoded).unwrap(), Samples::new(&expected));
    }
}
