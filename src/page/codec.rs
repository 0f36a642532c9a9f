//! Chooses the encoding of a page of bytes. The first byte names it.
#![deny(clippy::indexing_slicing, clippy::unwrap_used)]

use std::cell::RefCell;
use std::sync::LazyLock;

use super::kernels::Kernels;
use super::row_delta::Deltas;
use super::{Effort, PAGE_BYTES, Voxels, dense, row_delta, scalar};
use crate::error::{Error, Result};

pub(super) const UNIFORM: u8 = 0;
const ROW_DELTA: u8 = 1;
const LZ4: u8 = 2;
const RAW: u8 = 3;
const DENSE: u8 = 4;
/// The two forms of a wide page, which are made of the others.
pub(super) const INDEXED: u8 = 5;
pub(super) const PLANES: u8 = 6;
/// A mask of the voxels that are written, and then any of the others.
pub(super) const SPARSE: u8 = 7;

/// LZ4 is several times slower than row delta and seldom smaller, so it is tried only from here.
const TRY_LZ4_FROM_BYTES: usize = PAGE_BYTES / 2;

/// Room for the tag and the worst case of any encoding.
const BUFFER_BYTES: usize = 1 + row_delta::MAX_BYTES;

// Clearing a new one for each page would take a tenth of the time.
thread_local!(static DELTAS: RefCell<Deltas> = const { RefCell::new(Deltas::empty()) });

/// The fastest code that this processor can run.
#[inline]
pub(crate) fn fastest() -> &'static Kernels {
    static FASTEST: LazyLock<Kernels> =
        LazyLock::new(|| vector_kernels().next().unwrap_or(*portable()));
    &FASTEST
}

/// The vector code that this processor can run, fastest first.
fn vector_kernels() -> impl Iterator<Item = Kernels> {
    #[cfg(target_arch = "x86_64")]
    let candidates = [super::avx512::kernels(), super::x86::avx2(), super::x86::sse4()];
    #[cfg(target_arch = "aarch64")]
    let candidates = [super::neon::kernels()];
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    let candidates = [None];
    candidates.into_iter().flatten()
}

pub(crate) fn portable() -> &'static Kernels {
    &scalar::KERNELS
}

/// All that this processor can run.
#[cfg(test)]
pub(super) fn all_kernels() -> impl Iterator<Item = &'static Kernels> {
    static ALL: LazyLock<Vec<Kernels>> = LazyLock::new(|| vector_kernels().collect());
    ALL.iter().chain([portable()])
}

/// Lends the encoding of a page to `take`.
pub(crate) fn with_encoded<T>(page: &Voxels, take: impl FnOnce(&[u8]) -> T) -> T {
    encode_using(fastest(), page, take)
}

/// The smallest encoding, which is tens of times slower.
pub(crate) fn encode_densely(page: &Voxels) -> Vec<u8> {
    let fast = with_encoded(page, <[u8]>::to_vec);
    if uniform_type(&fast).is_some() {
        return fast;
    }
    let mut dense = vec![DENSE];
    dense::encode(page, &mut dense);
    if dense.len() < fast.len() { dense } else { fast }
}

pub(super) fn append(page: &Voxels, effort: Effort, out: &mut Vec<u8>) {
    match effort {
        Effort::Fast => with_encoded(page, |encoded| out.extend_from_slice(encoded)),
        Effort::Dense => out.extend(encode_densely(page)),
    }
}

/// For a page that more bytes follow.
pub(super) fn append_with_length(page: &Voxels, effort: Effort, out: &mut Vec<u8>) {
    let start = out.len();
    out.extend([0; 2]);
    append(page, effort, out);
    let length = (out.len() - start - 2) as u16;
    out.iter_mut().skip(start).zip(length.to_le_bytes()).for_each(|(room, byte)| *room = byte);
}

pub(super) fn split_by_length(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let (length, rest) = bytes.split_first_chunk()?;
    rest.split_at_checked(u16::from_le_bytes(*length).into())
}

#[cold]
pub(super) fn undecodable() -> Error {
    Error::damaged("the page does not decode")
}

pub(super) fn is_dense(encoded: &[u8]) -> bool {
    encoded.first() == Some(&DENSE)
}

pub(crate) fn decode(encoded: &[u8], page: &mut Voxels) -> Result<()> {
    decode_using(fastest(), encoded, page)
}

/// The type that fills the page, if it is encoded as uniform.
pub(super) fn uniform_type(encoded: &[u8]) -> Option<u8> {
    match encoded {
        &[UNIFORM, voxel] => Some(voxel),
        _ => None,
    }
}

pub(super) fn only_type(page: &Voxels) -> Option<u8> {
    let ([first, tail @ ..], [lead @ .., _]) = (page, page);
    (tail == lead).then_some(*first)
}

pub(crate) fn encode_using<T>(
    kernels: &Kernels,
    page: &Voxels,
    take: impl FnOnce(&[u8]) -> T,
) -> T {
    if let Some(voxel) = only_type(page) {
        return take(&[UNIFORM, voxel]);
    }
    let mut buffer = [0; BUFFER_BYTES];
    let [tag, body @ ..] = &mut buffer;
    let mut length = DELTAS.with_borrow_mut(|deltas| (kernels.encode)(page, deltas, body));
    *tag = ROW_DELTA;
    if length >= TRY_LZ4_FROM_BYTES {
        let packed = lz4_flex::block::compress(page);
        for (other_tag, other) in [(LZ4, packed.as_slice()), (RAW, page.as_slice())] {
            if let Some(room) = body.get_mut(..other.len()).filter(|room| room.len() < length) {
                room.copy_from_slice(other);
                (*tag, length) = (other_tag, other.len());
            }
        }
    }
    take(buffer.split_at(1 + length).0)
}

pub(crate) fn decode_using(kernels: &Kernels, encoded: &[u8], page: &mut Voxels) -> Result<()> {
    let decoded = match encoded {
        &[UNIFORM, voxel] => {
            page.fill(voxel);
            true
        }
        [ROW_DELTA, body @ ..] => {
            DELTAS.with_borrow_mut(|deltas| (kernels.decode)(body, deltas, page)).is_some()
        }
        [LZ4, body @ ..] => lz4_flex::block::decompress_into(body, page).ok() == Some(PAGE_BYTES),
        [RAW, body @ ..] => Voxels::try_from(body).map(|voxels| *page = voxels).is_ok(),
        [DENSE, body @ ..] => dense::decode(body, page).is_some(),
        _ => false,
    };
    if decoded { Ok(()) } else { Err(undecodable()) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn encode(kernels: &Kernels, page: &Voxels) -> Vec<u8> {
        encode_using(kernels, page, <[u8]>::to_vec)
    }

    fn pages() -> impl Iterator<Item = Voxels> {
        let mut rng = fastrand::Rng::with_seed(3);
        (0..600).map(move |_| {
            let (kinds, period) = (rng.choice([1, 2, 15, 16, 17, 255]).unwrap(), rng.usize(1..300));
            let pattern: Vec<u8> = (0..period).map(|_| rng.u8(..kinds)).collect();
            let layered = rng.bool();
            let mut page: Voxels =
                std::array::from_fn(|i| pattern[if layered { i / 16 % 16 } else { i } % period]);
            for _ in 0..rng.choice([0, 1, 30, 500, 20_000]).unwrap() {
                page[rng.usize(..PAGE_BYTES)] = rng.u8(..kinds);
            }
            page
        })
    }

    #[test]
    fn every_encoding_round_trips_and_vector_equals_scalar() {
        let mut tags = std::collections::BTreeSet::new();
        for page in pages() {
            let bytes = encode(fastest(), &page);

            assert!(bytes.len() <= PAGE_BYTES + 1);
            tags.insert(bytes[0]);
            for kernels in all_kernels() {
                assert_eq!(bytes, encode(kernels, &page));
                let mut decoded = [0xaa; PAGE_BYTES];
                decode_using(kernels, &bytes, &mut decoded).unwrap();
                assert_eq!(decoded, page);
            }
        }
        assert_eq!(Vec::from_iter(tags), [UNIFORM, ROW_DELTA, LZ4, RAW]);
    }

    #[test]
    fn damaged_input_gets_the_same_answer_from_vector_and_scalar() {
        let mut rng = fastrand::Rng::with_seed(4);
        for page in pages() {
            let sound = encode(fastest(), &page);
            let (mut a, mut b) = ([0; PAGE_BYTES], [1; PAGE_BYTES]);
            assert!(decode(&sound[..rng.usize(..sound.len())], &mut a).is_err());
            assert!(decode(&[&sound[..], &[0]].concat(), &mut a).is_err());
            for _ in 0..8 {
                let mut bytes = sound.clone();
                bytes[rng.usize(..sound.len())] ^= 1 << rng.u8(..8);
                let plain = decode_using(portable(), &bytes, &mut b).map(|()| b).ok();
                assert!(
                    all_kernels()
                        .all(|kernels| decode_using(kernels, &bytes, &mut a).map(|()| a).ok()
                            == plain)
                );
            }
        }
    }

    #[test]
    fn dense_pages_round_trip_and_their_bytes_are_pinned() {
        for page in pages().take(150) {
            let (mut bytes, mut decoded) = (vec![DENSE], [0xaa; PAGE_BYTES]);
            dense::encode(&page, &mut bytes);
            decode(&bytes, &mut decoded).unwrap();
            assert_eq!(decoded, page);
        }
        let mut page = [0; PAGE_BYTES];
        page[16 + 2] = 9;
        assert_eq!(hex::encode(encode_densely(&page)), "04c669f68b61");
        let layers: Voxels = std::array::from_fn(|index| {
            ((index / 16 % 16 + index % 16 / 5 + index / 700) / 6) as u8 * 7
        });
        assert_eq!(
            hex::encode(encode_densely(&layers)),
            "04a57f64bdb1acacd3234a167687dd63dfd4d82de885ce89c13da1609ac1f9556dde41ba906a84e8cec6c43668d6fab99474934f7133057e92cdf16d515fce1c"
        );
    }

    #[test]
    fn row_delta_bytes_are_pinned() {
        let mut page = [0; PAGE_BYTES];
        page[16 + 2] = 9;
        let mut expected = vec![0; 65];
        expected[0] = ROW_DELTA;
        expected[1] = 0b100; // Row 2 equals the zeros that stand for the slice before the first.
        expected[33] = 0b010; // Row 1 differs,
        expected.extend([0b100, 0]); // at x = 2,
        expected.extend([0, 9]); // and its one voxel is a plain byte.
        assert_eq!(encode(fastest(), &page), expected);
    }

    #[test]
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    fn the_vector_path_is_the_one_chosen() {
        assert_ne!(fastest().name, portable().name);
    }
}
