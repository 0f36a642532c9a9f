//! A region file: a table of 32 × 32 slots, and compressed chunks in 4 KiB sectors.
#![deny(clippy::indexing_slicing, clippy::unwrap_used)]

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use flate2::Decompress;
use flate2::bufread::{GzDecoder, ZlibDecoder};

use super::column::Slot;
use super::inflate::{inflate_lz4_blocks, inflate_with};
use super::oversized;
use crate::error::{Error, Result};
use crate::interchange::nbt::Compound;
use crate::limits::{MAX_NBT_BYTES, check_limit};

pub(super) const SECTOR_BYTES: u64 = 4096;
pub(super) const HEADER_SECTORS: u64 = 2;
/// Added to the compression's number when the chunk is in a file of its own.
pub(super) const EXTERNAL: u8 = 128;

pub(super) struct Region<R> {
    input: R,
    locations: Vec<u8>,
    times: Vec<u8>,
    /// The folder of the file, and the x and z of its first chunk.
    neighbourhood: Option<(PathBuf, [i32; 2])>,
}

pub(super) struct Payload {
    compression: u8,
    pub bytes: Vec<u8>,
    /// When the game last saved it, in UTC seconds.
    pub saved_at: u32,
    /// The name and the bytes of its [file of Paper's](super::oversized).
    oversized: Option<(String, Vec<u8>)>,
}

impl<R: Read + Seek> Region<R> {
    pub fn read(mut input: R, neighbourhood: Option<(PathBuf, [i32; 2])>) -> Result<Self> {
        let locations = read_up_to(&mut input, SECTOR_BYTES)?;
        // Minecraft leaves files of no bytes at all for regions that it only looked at.
        if !locations.is_empty() && locations.len() as u64 != SECTOR_BYTES {
            return Err(Error::invalid("the file ends within its table of chunks"));
        }
        let times = read_up_to(&mut input, SECTOR_BYTES)?;
        Ok(Self { input, locations, times, neighbourhood })
    }

    /// The slots that hold a chunk.
    pub fn slots(&self) -> Vec<Slot> {
        let used = (0..)
            .zip(self.locations.as_chunks::<4>().0)
            .filter(|(_, location)| **location != [0; 4]);
        used.map(|(index, _)| [index % 32, index / 32]).collect()
    }

    pub fn has(&self, slot: Slot) -> bool {
        entry(&self.locations, slot) != [0; 4]
    }

    pub fn payload(&mut self, slot: Slot) -> Result<Payload> {
        let location = entry(&self.locations, slot);
        let saved_at = u32::from_be_bytes(entry(&self.times, slot));
        let sector = u64::from(u32::from_be_bytes(location) >> 8);
        if sector < HEADER_SECTORS {
            return Err(Error::invalid("its place is within the file's header"));
        }
        self.input.seek(SeekFrom::Start(sector * SECTOR_BYTES))?;
        let Ok([a, b, c, d, compression]) = <[u8; 5]>::try_from(read_up_to(&mut self.input, 5)?)
        else {
            return Err(Error::invalid("its place is past the end of the file"));
        };
        if compression & EXTERNAL != 0 {
            return Ok(Payload {
                compression: compression - EXTERNAL,
                bytes: self.external(slot)?,
                saved_at,
                oversized: None,
            });
        }
        let length = u32::from_be_bytes([a, b, c, d])
            .checked_sub(1)
            .ok_or_else(|| Error::invalid("its length is 0"))?;
        // Some servers write a chunk of 255 sectors or more in place, and say 255.
        let [.., sectors] = location;
        if sectors < u8::MAX && u64::from(length) > (u64::from(sectors) + 1) * SECTOR_BYTES {
            return Err(Error::invalid(format_args!(
                "its length, {length}, is more than its {sectors} sectors hold"
            )));
        }
        check_limit!(MAX_NBT_BYTES, "its length", length as usize)?;
        Ok(Payload {
            compression,
            bytes: read_up_to(&mut self.input, length.into())?,
            saved_at,
            oversized: None,
        })
    }

    fn external(&self, [x, z]: Slot) -> Result<Vec<u8>> {
        let (folder, [first_x, first_z]) = self
            .neighbourhood
            .as_ref()
            .ok_or_else(|| Error::invalid("it is in a .mcc file, whose name is not known"))?;
        let name = format!("c.{}.{}.mcc", first_x + x, first_z + z);
        let read = || read_limited(File::open(folder.join(&name))?);
        read().map_err(|error| error.within(&name))
    }
}

fn entry(table: &[u8], [x, z]: Slot) -> [u8; 4] {
    table.as_chunks().0.get((x + 32 * z) as usize).copied().unwrap_or_default()
}

fn read_up_to(input: impl Read, length: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(length.min(1 << 16) as usize);
    input.take(length).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn read_limited(input: impl Read) -> Result<Vec<u8>> {
    let bytes = read_up_to(input, MAX_NBT_BYTES as u64 + 1)?;
    check_limit!(MAX_NBT_BYTES, "the chunk", bytes.len()).map(|()| bytes)
}

impl Payload {
    pub fn with_oversized(self, file: &Path) -> Result<Self> {
        let name = file.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let read = || read_limited(File::open(file)?);
        let bytes = read().map_err(|error| error.within(&name))?;
        Ok(Self { oversized: Some((name, bytes)), ..self })
    }

    pub fn inflate(mut self) -> Result<Vec<u8>> {
        let Some((name, bytes)) = self.oversized.take() else { return self.inflate_alone() };
        let chunk = self.inflate_alone()?;
        let more = read_limited(ZlibDecoder::new(&*bytes));
        more.and_then(|more| oversized::merged(&chunk, &more)).map_err(|error| error.within(name))
    }

    fn inflate_alone(self) -> Result<Vec<u8>> {
        let inflated = match self.compression {
            1 => read_limited(GzDecoder::new(&*self.bytes)),
            2 => {
                let as_zlib = |inflater: &mut Decompress| {
                    inflater.reset(true);
                    Ok(())
                };
                // Some tools write a length that is a byte short. The game stops at the end of the
                // NBT, and so never misses the checksum.
                inflate_with(&self.bytes, as_zlib, |nbt| Compound::of_file(nbt).is_ok())
            }
            3 => Ok(self.bytes),
            4 => inflate_lz4_blocks(&self.bytes),
            other => {
                return Err(Error::invalid(format_args!(
                    "its compression, number {other}, is none of gzip, zlib, none and LZ4"
                )));
            }
        };
        inflated.map_err(|error| error.within("it does not inflate"))
    }
}
