//! The channels' codec against zstd 3, on real light and on a distance field.

use std::hint::black_box;

use chunkvault::Result;
use chunkvault::channels::Sample;
use chunkvault::internals::{encode_samples, inflate_region, with_decoded_samples};
use fastnbt::Value;

use crate::terrain::{WORLDS, worlds_folder};
use crate::{medians, verdict};

const PAGES_A_TURN: usize = 64;

pub fn run() -> Result<()> {
    match real_light() {
        Ok(light) => {
            let (size, speed) = against_zstd("real light", &light)?;
            verdict("bytes, over zstd's", size, ..=1.5);
            verdict("decoding, times as fast as zstd", speed, 4.0..);
        }
        Err(error) => println!("  real light is not measured, for CHUNKVAULT_WORLDS: {error}"),
    }
    let (size, speed) = against_zstd("a 16-bit distance field", &distance_field())?;
    verdict("bytes, over zstd's", size, ..1.0);
    verdict("decoding, times as fast as zstd", speed, 1.0..);
    Ok(())
}

/// Our size over zstd's, and how many times as fast we decode. Uniform pages, which would flatter
/// us, are left out.
fn against_zstd<T: Sample>(name: &str, pages: &[[T; 4096]]) -> Result<(f64, f64)> {
    let pages: Vec<_> =
        pages.iter().filter(|page| page.iter().any(|value| *value != page[0])).collect();
    let (mut compressor, mut decompressor) =
        (zstd::bulk::Compressor::new(3)?, zstd::bulk::Decompressor::new()?);
    let (mut bytes, mut seconds, mut out) = ([0; 2], [0.0; 2], [0; 16_384]);
    for pages in pages.chunks(PAGES_A_TURN) {
        let ours: Vec<Vec<u8>> = pages.iter().map(|page| encode_samples(page)).collect();
        let theirs = pages.iter().map(|page| compressor.compress(bytemuck::cast_slice(&page[..])));
        let theirs: Vec<Vec<u8>> = theirs.collect::<Result<_, _>>()?;
        for (encoded, page) in ours.iter().zip(pages) {
            assert_eq!(
                with_decoded_samples(encoded, |decoded: &[T; 4096]| decoded == *page),
                Some(true)
            );
        }
        let decode = |encoded: &Vec<u8>| {
            with_decoded_samples(encoded, |page: &[T; 4096]| _ = black_box(page))
        };
        let turn = medians(
            5,
            [&mut |_| black_box(Ok(ours.iter().filter_map(decode).count())).map(drop), &mut |_| {
                Ok(theirs.iter().try_for_each(|encoded| {
                    decompressor.decompress_to_buffer(encoded, &mut out[..]).map(drop)
                })?)
            }],
        )?;
        seconds = [seconds[0] + turn[0], seconds[1] + turn[1]];
        bytes = [bytes[0] + ours.concat().len(), bytes[1] + theirs.concat().len()];
    }
    let (bytes, micros) = (
        bytes.map(|all| all as f64 / pages.len() as f64),
        seconds.map(|all| all * 1e6 / pages.len() as f64),
    );
    println!(
        "  {name}, {} pages: {:.0} bytes in {:.2} µs; zstd {:.0} bytes in {:.2} µs",
        pages.len(),
        bytes[0],
        micros[0],
        bytes[1],
        micros[1]
    );
    Ok((bytes[0] / bytes[1], micros[1] / micros[0]))
}

/// Sky light in the high four bits, and block light in the low.
fn real_light() -> Result<Vec<[u8; 4096]>> {
    let mut pages = Vec::new();
    for world in WORLDS {
        for file in worlds_folder().join("anvil").join(world).join("region").read_dir()? {
            for nbt in inflate_region(&std::fs::read(file?.path())?).unwrap_or_default() {
                let Ok(column) = fastnbt::from_bytes::<Value>(&nbt) else { continue };
                let older = field(&column, "Level").and_then(|level| field(level, "Sections"));
                let Some(Value::List(sections)) = field(&column, "sections").or(older) else {
                    continue;
                };
                pages.extend(sections.iter().map(light_of));
            }
        }
    }
    Ok(pages)
}

fn field<'a>(value: &'a Value, name: &str) -> Option<&'a Value> {
    if let Value::Compound(fields) = value { fields.get(name) } else { None }
}

fn light_of(section: &Value) -> [u8; 4096] {
    let level = |name: &str, index: usize| match field(section, name) {
        Some(Value::ByteArray(nibbles)) => {
            nibbles[index / 2].cast_unsigned() >> (4 * (index % 2)) & 15
        }
        _ => 0,
    };
    std::array::from_fn(|index| {
        // Minecraft's order is x, z, y.
        let theirs = index % 16 + 16 * (index / 256) + 256 * (index / 16 % 16);
        level("SkyLight", theirs) << 4 | level("BlockLight", theirs)
    })
}

/// Smooth noise from -1 to 1, with features about `size` across.
fn noise(at: [f64; 3], size: f64) -> f64 {
    let cell = at.map(|axis| (axis / size).floor());
    let share = [0, 1, 2].map(|axis| at[axis] / size - cell[axis]).map(|t| t * t * (3.0 - 2.0 * t));
    let corner = |corner: usize| {
        let is_far = [0, 1, 2].map(|axis| corner >> axis & 1 == 1);
        let place =
            [0, 1, 2].map(|axis| (cell[axis] + f64::from(u8::from(is_far[axis]))).to_le_bytes());
        let value = xxhash_rust::xxh3::xxh3_64_with_seed(place.as_flattened(), size as u64) as i32;
        let weight = |axis: usize| if is_far[axis] { share[axis] } else { 1.0 - share[axis] };
        f64::from(value) / f64::from(i32::MAX) * weight(0) * weight(1) * weight(2)
    };
    (0..8).map(corner).sum()
}

/// Three octaves of 3D noise, as a distance in 256ths of a voxel.
fn distance_field() -> Vec<[u16; 4096]> {
    let page = |chunk: usize| {
        std::array::from_fn(|index| {
            let at = [0, 1, 2]
                .map(|axis| (16 * (chunk >> (3 * axis) & 7) + (index >> (4 * axis) & 15)) as f64);
            let voxels = 24.0 * noise(at, 61.0) + 9.0 * noise(at, 23.0) + 3.0 * noise(at, 9.0);
            (32_768.0 + 256.0 * voxels) as u16
        })
    };
    (0..512).map(page).collect()
}
