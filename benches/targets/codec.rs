//! The page codecs against zstd 3.

use std::hint::black_box;

use chunkvault::Result;
use chunkvault::internals::{decode_page, encode_page_densely, kernel_name, with_encoded_page};

use crate::terrain::{Terrain, Voxels};
use crate::{medians, verdict};

/// Few enough to stay in the processor's cache, as a page does that is being saved or loaded.
const PAGES_A_TURN: usize = 64;

pub fn run() -> Result<()> {
    let terrain = Terrain::load()?;
    let pages: Vec<&Voxels> = terrain.columns.iter().flatten().map(|(_, page)| page).collect();
    println!("  {} pages of {}, with {}", pages.len(), terrain.description(), kernel_name());
    let (mut compressor, mut decompressor) =
        (zstd::bulk::Compressor::new(3)?, zstd::bulk::Decompressor::new()?);
    let (mut bytes, mut seconds) = ([0; 3], [0.0; 6]);
    for pages in pages.chunks(PAGES_A_TURN) {
        let fast: Vec<Vec<u8>> =
            pages.iter().map(|page| with_encoded_page(page, false, <[u8]>::to_vec)).collect();
        let zstd: Vec<Vec<u8>> =
            pages.iter().map(|page| compressor.compress(*page)).collect::<Result<_, _>>()?;
        let dense: Vec<Vec<u8>> = pages.iter().map(|page| encode_page_densely(page)).collect();
        let (mut a, mut b, mut c, mut packed) = ([0; 4096], [0; 4096], [0; 4096], [0; 8192]);
        for (encoded, page) in fast.iter().zip(pages).chain(dense.iter().zip(pages)) {
            decode_page(encoded, false, &mut a)?;
            assert!(a == **page, "a page does not survive its codec");
        }
        let quick = medians(
            3,
            [
                &mut |_| {
                    pages.iter().try_for_each(|page| {
                        with_encoded_page(page, false, |encoded| black_box(Ok(encoded)).map(drop))
                    })
                },
                &mut |_| {
                    fast.iter()
                        .try_for_each(|encoded| decode_page(encoded, false, black_box(&mut a)))
                },
                &mut |_| {
                    Ok(pages.iter().try_for_each(|page| {
                        compressor.compress_to_buffer(*page, &mut packed[..]).map(drop)
                    })?)
                },
                &mut |_| {
                    Ok(zstd.iter().try_for_each(|encoded| {
                        decompressor.decompress_to_buffer(encoded, &mut b[..]).map(drop)
                    })?)
                },
            ],
        )?;
        let slow = medians(
            1,
            [
                &mut |_| {
                    pages
                        .iter()
                        .try_for_each(|page| black_box(Ok(encode_page_densely(page))).map(drop))
                },
                &mut |_| {
                    dense
                        .iter()
                        .try_for_each(|encoded| decode_page(encoded, false, black_box(&mut c)))
                },
            ],
        )?;
        seconds.iter_mut().zip(quick.iter().chain(&slow)).for_each(|(total, turn)| *total += turn);
        bytes
            .iter_mut()
            .zip([fast, zstd, dense])
            .for_each(|(total, encoded)| *total += encoded.concat().len());
    }
    let (bytes, micros) = (
        bytes.map(|bytes| bytes as f64 / pages.len() as f64),
        seconds.map(|seconds| seconds * 1e6 / pages.len() as f64),
    );
    for (index, name) in ["fast", "zstd 3", "dense"].into_iter().enumerate() {
        println!(
            "  {name:<7}{:>6.0} bytes, encode {:>6.2} µs, decode {:>6.2} µs",
            bytes[index],
            micros[2 * index],
            micros[2 * index + 1]
        );
    }
    verdict("bytes, over zstd's", bytes[0] / bytes[1], ..=1.15);
    verdict("decoding, times as fast as zstd", micros[3] / micros[1], 5.0..);
    verdict("encoding, times as fast as zstd", micros[2] / micros[0], 4.0..);
    Ok(())
}
