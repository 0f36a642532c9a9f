//! Writes a region file, chunk by chunk.

use std::cell::RefCell;
use std::fs::File;
use std::io::{BufWriter, Seek, Write};
use std::path::PathBuf;

use flate2::{Compress, Compression, FlushCompress, Status};

use crate::anvil::region::{EXTERNAL, HEADER_SECTORS, SECTOR_BYTES};
use crate::error::{Error, Result};
use crate::interchange::new_folder::{NewFolder, begin_writing_back};

const ZLIB: u8 = 2;
const SECTOR: usize = SECTOR_BYTES as usize;
/// A length and the compression's number.
const PREFIX_BYTES: usize = 5;
const SECTORS_A_HINT: u32 = 256;

/// With zlib, at the level that the game uses.
pub(super) fn deflate(nbt: &[u8]) -> Result<Vec<u8>> {
    thread_local! {
        /// Making one takes longer than deflating a small chunk does.
        static DEFLATER: RefCell<Compress> = RefCell::new(Compress::new(Compression::default(), true));
    }
    let mut out = Vec::with_capacity(nbt.len() + nbt.len() / 8 + 64);
    DEFLATER.with_borrow_mut(|deflater| {
        deflater.reset();
        match deflater.compress_vec(nbt, &mut out, FlushCompress::Finish) {
            Ok(Status::StreamEnd) => Ok(out.as_slice().into()),
            _ => Err(Error::invalid("it does not deflate")),
        }
    })
}

pub(super) struct RegionFile<'a> {
    world: &'a NewFolder,
    folder: PathBuf,
    out: BufWriter<File>,
    locations: [[u8; 4]; 1024],
    times: [[u8; 4]; 1024],
    next_sector: u32,
}

impl<'a> RegionFile<'a> {
    /// That of the region which has this column.
    pub fn create(world: &'a NewFolder, folder: PathBuf, [x, z]: [i32; 2]) -> Result<Self> {
        let file = world.create_file(&folder.join(format!("r.{}.{}.mca", x >> 5, z >> 5)))?;
        let mut out = BufWriter::with_capacity(1 << 18, file);
        out.write_all(&[0; HEADER_SECTORS as usize * SECTOR])?;
        let (locations, times) = ([[0; 4]; _], [[0; 4]; _]);
        Ok(Self { world, folder, out, locations, times, next_sector: HEADER_SECTORS as u32 })
    }

    pub fn add(&mut self, [x, z]: [i32; 2], saved_at: u32, deflated: &[u8]) -> Result<()> {
        let (mut body, mut compression) = (deflated, ZLIB);
        if (PREFIX_BYTES + body.len()).div_ceil(SECTOR) > usize::from(u8::MAX) {
            self.world.write(&self.folder.join(format!("c.{x}.{z}.mcc")), deflated)?;
            (body, compression) = (&[], ZLIB + EXTERNAL);
        }
        let sectors = (PREFIX_BYTES + body.len()).div_ceil(SECTOR);
        let padding = &[0; SECTOR][..sectors * SECTOR - PREFIX_BYTES - body.len()];
        for piece in [&(body.len() as u32 + 1).to_be_bytes()[..], &[compression], body, padding] {
            self.out.write_all(piece)?;
        }
        let slot = ((x & 31) + 32 * (z & 31)) as usize;
        self.locations[slot] = (self.next_sector << 8 | sectors as u32).to_be_bytes();
        self.times[slot] = saved_at.to_be_bytes();
        let before = self.next_sector;
        self.next_sector += sectors as u32;
        if before / SECTORS_A_HINT != self.next_sector / SECTORS_A_HINT {
            begin_writing_back(self.out.get_ref());
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<()> {
        self.out.rewind()?;
        self.out.write_all([self.locations, self.times].as_flattened().as_flattened())?;
        self.out.flush()?;
        begin_writing_back(self.out.get_ref());
        Ok(())
    }
}
