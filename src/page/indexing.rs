//! Pages that an import makes from a palette and its indices, and never holds as voxels.

use super::kernels::Palette;
use super::{Effort, Page, Types, Voxels, WideVoxels, codec, wide};

/// The distinct values in the order in which they first appear, and where each of `values` is among
/// them. `None` if there are more than 256.
pub(crate) fn index_values(values: &WideVoxels, indices: &mut Voxels) -> Option<Palette> {
    (codec::fastest().index)(values, indices)
}

/// As [`index_values`], for values that are bytes. They become the indices.
#[cfg(feature = "anvil")]
pub(crate) fn index_bytes(bytes: &mut Voxels) -> Palette {
    let (palette, mut places) = ((codec::fastest().distinct)(bytes), [0; 256]);
    if palette.iter().zip(0..).any(|(&byte, place)| byte != place) {
        palette
            .iter()
            .zip(0..=u8::MAX)
            .for_each(|(&byte, place)| places[usize::from(byte)] = place);
        (codec::fastest().translate)(bytes, &places);
    }
    palette
}

/// Keeps the low byte of each value, and returns the highest value.
#[cfg(feature = "luanti")]
pub(crate) fn narrow(values: &WideVoxels, bytes: &mut Voxels) -> u16 {
    (codec::fastest().narrow)(values, bytes)
}

impl Page {
    pub(crate) fn packed_uniform(only: u16) -> Self {
        match (u8::try_from(only), only.to_le_bytes()) {
            (Ok(byte), _) => Self::of_encoded(&[codec::UNIFORM, byte]),
            (_, [low, high]) => Self::of_encoded(&[codec::INDEXED, 0, low, high]),
        }
    }

    /// If any type is above 255, each entry of the palette must be in use, and come once. It spoils
    /// the indices, to spare a copy.
    pub(crate) fn packed_indexed(indices: &mut Voxels, palette: &[u16]) -> Self {
        if palette.iter().any(|&kind| kind > 255) {
            let types = Types::Indexed { indices, palette };
            return Self::of_encoded(&wide::encode(types, Effort::Fast));
        }
        let mut types = [0; 256];
        types.iter_mut().zip(palette).for_each(|(byte, &kind)| *byte = kind as u8);
        (codec::fastest().translate)(indices, &types);
        codec::with_encoded(indices, Self::of_encoded)
    }

    /// The type that fills the page, where that shows without a look at its voxels.
    #[cfg(feature = "anvil")]
    pub(crate) fn known_uniform_type(&self) -> Option<u16> {
        Self::uniform_type(self.encoded.as_deref()?)
    }
}

#[cfg(test)]
mod tests {
    use super::super::PAGE_BYTES;
    use super::*;
    use crate::page::{PackedSamples, Samples};

    #[test]
    #[cfg(feature = "anvil")]
    fn bytes_are_indexed_and_translated_as_wide_values_are_by_every_kernel() {
        let mut rng = fastrand::Rng::with_seed(9);
        for _ in 0..300 {
            let (count, highest) = (rng.choice([1, 2, 9, 40, 900]).unwrap(), rng.u8(..));
            let kinds: Vec<u8> = (0..count).map(|_| rng.u8(..=highest)).collect();
            let mut bytes = [kinds[0]; PAGE_BYTES];
            for _ in 0..rng.choice([1, 30, 20_000]).unwrap() {
                bytes[rng.usize(..PAGE_BYTES)] = kinds[rng.usize(..count)];
            }
            let mut expected = [0; PAGE_BYTES];
            let palette = index_values(&bytes.map(u16::from), &mut expected).unwrap();
            let mut indices = bytes;
            assert_eq!((&index_bytes(&mut indices), indices), (&palette, expected));
            let table = std::array::from_fn(|at| palette.get(at).map_or(0, |&kind| kind as u8));
            for kernels in codec::all_kernels() {
                assert_eq!((kernels.distinct)(&bytes), palette, "{}", kernels.name);
                let mut types = indices;
                (kernels.translate)(&mut types, &table);
                assert_eq!(types, bytes, "{}", kernels.name);
            }
        }
    }

    #[test]
    fn packed_pages_have_the_bytes_of_plain_ones() {
        for kinds in [&[7][..], &[700], &[3, 200, 0], &[3, 2000, 0]] {
            let types = std::array::from_fn(|index| kinds[index / 5 % kinds.len()]);
            let mut indices = [0; PAGE_BYTES];
            let mut packed = match index_values(&types, &mut indices).unwrap()[..] {
                [only] => Page::packed_uniform(only),
                ref palette => Page::packed_indexed(&mut indices, palette),
            };
            assert_eq!(packed.encoded(), Page::from_types(&types).encoded());
            let samples = Samples::new(&types);
            assert_eq!(PackedSamples::of(&samples).bytes(), samples.encode(Effort::Fast));
        }
    }
}
