//! Pages that an import encodes on the threads that convert, and never holds as voxels.

use std::sync::OnceLock;

use smallvec::SmallVec;

use super::kernels::Palette;
use super::{Effort, PAGE_BYTES, Page, Samples, Types, Voxels, WideVoxels, Window, codec, wide};
use crate::error::Result;

/// The distinct values in the order in which they first appear, and where each of `values` is among
/// them. `None` if there are more than 256.
pub(crate) fn index_values(values: &WideVoxels, indices: &mut Voxels) -> Option<Palette> {
    (codec::fastest().index)(values, indices)
}

impl Page {
    pub(crate) fn packed_uniform(only: u16) -> Self {
        match (u8::try_from(only), only.to_le_bytes()) {
            (Ok(byte), _) => Self::of_encoded(&[codec::UNIFORM, byte]),
            (_, [low, high]) => Self::of_encoded(&[codec::INDEXED, 0, low, high]),
        }
    }

    /// If any type is above 255, each entry of the palette must be in use, and come once.
    pub(crate) fn packed_indexed(indices: &Voxels, palette: &[u16]) -> Self {
        let types = Types::Indexed { indices, palette };
        if palette.iter().any(|&kind| kind > 255) {
            return Self::of_encoded(&wide::encode(types, Effort::Fast));
        }
        let (mut widened, mut bytes) = ([0; PAGE_BYTES], [0; PAGE_BYTES]);
        types.copy_to(&Window::PAGE, &mut widened);
        bytes.iter_mut().zip(&widened).for_each(|(byte, &kind)| *byte = kind as u8);
        codec::with_encoded(&bytes, Self::of_encoded)
    }

    /// The type that fills the page, where that shows without a look at its voxels.
    #[cfg(feature = "anvil")]
    pub(crate) fn known_uniform_type(&self) -> Option<u16> {
        Self::uniform_type(self.encoded.as_deref()?)
    }

    fn of_encoded(encoded: &[u8]) -> Self {
        Self { decoded: OnceLock::new(), encoded: Some(encoded.into()) }
    }
}

/// A page of a channel, as its row has it.
#[derive(Clone)]
pub(crate) struct PackedSamples(SmallVec<[u8; 16]>);

impl PackedSamples {
    pub fn of(page: &Samples) -> Self {
        match page.only_value() {
            Some(only) => Self::filled(page.width(), only),
            None => Self(page.encode(Effort::Fast).into()),
        }
    }

    pub fn filled(width: usize, value: u32) -> Self {
        Self(Samples::encode_uniform(width, value).collect())
    }

    pub fn only_value(&self) -> Option<u32> {
        Samples::uniform_value(&self.0).map(|(_, value)| value)
    }

    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn unpack(&self) -> Result<Samples> {
        Samples::decode(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn packed_pages_have_the_bytes_of_plain_ones() {
        for kinds in [&[7][..], &[700], &[3, 200, 0], &[3, 2000, 0]] {
            let types = std::array::from_fn(|index| kinds[index / 5 % kinds.len()]);
            let mut indices = [0; PAGE_BYTES];
            let mut packed = match index_values(&types, &mut indices).unwrap()[..] {
                [only] => Page::packed_uniform(only),
                ref palette => Page::packed_indexed(&indices, palette),
            };
            assert_eq!(packed.encoded(), Page::from_types(&types).encoded());
            let samples = Samples::new(&types);
            assert_eq!(PackedSamples::of(&samples).bytes(), samples.encode(Effort::Fast));
        }
    }
}
