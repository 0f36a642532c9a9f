//! Region files, as Minecraft lays them out: 32 × 32 columns in a file, each one zlib stream in
//! whole sectors. They have no place for a directory, and a commit over two files is not atomic.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{Read, Write};
use std::ops::RangeInclusive;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use chunkvault::Coord;
use flate2::{Compression, bufread::ZlibDecoder, write::ZlibEncoder};

use super::packing::HEAD;
use super::{Peer, Rows, Visit};
use crate::Outcome;
use crate::world::{Column, World, coordinate, key, page_bytes};

const SECTOR: u64 = 4096;

pub struct Regions {
    folder: PathBuf,
    section_bytes: usize,
    open: Mutex<BTreeMap<Column, Region>>,
}

struct Region {
    file: Arc<File>,
    /// For each column, its first sector and, in the low byte, how many it has.
    places: [u32; 1024],
}

fn slot([x, z]: Column) -> usize {
    (x % 32 + z % 32 * 32) as usize
}

impl Regions {
    pub fn open(folder: &Path, is_wide: bool) -> Self {
        let section_bytes = 1 + HEAD.len() + page_bytes(is_wide);
        Self { folder: folder.into(), section_bytes, open: Mutex::default() }
    }

    fn with_region<T>(&self, column: Column, work: impl FnOnce(&mut Region) -> T) -> Outcome<T> {
        let (mut open, name @ [x, z]) =
            (self.open.lock().expect("no thread has panicked"), column.map(|axis| axis / 32));
        if let Some(region) = open.get_mut(&name) {
            return Ok(work(region));
        }
        let file = File::options()
            .read(true)
            .write(true)
            .create(true)
            .truncate(false)
            .open(self.folder.join(format!("r.{x}.{z}")))?;
        let mut header = [0; SECTOR as usize];
        file.read_at(&mut header, 0)?;
        let places = std::array::from_fn(|slot| u32::from_be_bytes(header.as_chunks().0[slot]));
        Ok(work(open.entry(name).or_insert(Region { file: file.into(), places })))
    }

    fn stream(&self, column: Column) -> Outcome<Vec<u8>> {
        let (file, place) = self.with_region(column, |region| {
            (region.file.clone(), u64::from(region.places[slot(column)]))
        })?;
        let mut stream = vec![0; ((place & 255) * SECTOR) as usize];
        Ok(file.read_exact_at(&mut stream, (place >> 8) * SECTOR).map(|()| stream)?)
    }
}

impl Region {
    /// The first gap that is large enough, or else the end. The column's old sectors stay taken.
    fn allocate(&self, sectors: u32) -> u32 {
        let mut taken = self.places;
        taken.sort_unstable();
        let mut start = 2;
        for place in taken {
            if place >> 8 >= start + sectors {
                break;
            }
            start = start.max((place >> 8) + (place & 255));
        }
        start
    }
}

impl Peer for Regions {
    fn encode(&self, world: &World, chunks: &[Coord]) -> Rows {
        let encode = |column @ [x, z]: Column| {
            let sections = world
                .chunks_of(column)
                .map(|at| [&[at[1] as u8][..], &HEAD, world.page(at)].concat());
            let mut zlib = ZlibEncoder::new(Vec::new(), Compression::default());
            let stream =
                zlib.write_all(&sections.collect::<Vec<_>>().concat()).and_then(|()| zlib.finish());
            (key([x, 0, z]), stream.expect("memory takes any write"))
        };
        chunks
            .iter()
            .map(|&[x, _, z]| [x, z])
            .collect::<BTreeSet<_>>()
            .into_iter()
            .map(encode)
            .collect()
    }

    fn commit(&self, rows: &[Rows], _: bool) -> Outcome {
        let mut touched = BTreeSet::new();
        for (key, stream) in rows.iter().flatten() {
            let ([x, _, z], mut padded) = (coordinate(*key), stream.clone());
            padded.resize(stream.len().next_multiple_of(SECTOR as usize), 0);
            self.with_region([x, z], |region| {
                let sectors = (padded.len() as u64 / SECTOR) as u32;
                let start = region.allocate(sectors);
                region.places[slot([x, z])] = start << 8 | sectors;
                region.file.write_all_at(&padded, u64::from(start) * SECTOR)
            })??;
            touched.insert([x / 32 * 32, z / 32 * 32]);
        }
        for column in touched {
            self.with_region(column, |Region { file, places }| {
                file.write_all_at(places.map(u32::to_be_bytes).as_flattened(), 0)
                    .and_then(|()| file.sync_data())
            })??;
        }
        Ok(())
    }

    fn read(&self, thread: usize, chunks: &[Coord], visit: Visit<'_>) -> Outcome {
        chunks.iter().try_for_each(|&[x, y, z]| self.read_columns(thread, &[[x, z]], y..=y, visit))
    }

    fn read_columns(
        &self,
        _: usize,
        columns: &[Column],
        heights: RangeInclusive<i32>,
        visit: Visit<'_>,
    ) -> Outcome {
        let (mut sections, mut zlib) = (
            Vec::with_capacity(32 * self.section_bytes),
            ZlibDecoder::new(std::io::Cursor::new(Vec::new())),
        );
        for &[x, z] in columns {
            sections.clear();
            zlib.reset(std::io::Cursor::new(self.stream([x, z])?));
            zlib.read_to_end(&mut sections)?;
            for section in sections.chunks_exact(self.section_bytes) {
                let y = i32::from(section[0].cast_signed());
                if heights.contains(&y) {
                    visit([x, y, z], &section[1 + HEAD.len()..]);
                }
            }
        }
        Ok(())
    }

    fn scan(&self, thread: usize, columns: &[Column], visit: Visit<'_>) -> Outcome {
        self.read_columns(thread, columns, -128..=127, visit)
    }

    /// Closes the gaps that saves have left.
    fn compact(self) -> Outcome {
        for entry in self.folder.read_dir()? {
            let (path, mut packed) = (entry?.path(), vec![0; 2 * SECTOR as usize]);
            let old = std::fs::read(&path)?;
            for (slot, place) in old[..SECTOR as usize]
                .as_chunks()
                .0
                .iter()
                .map(|place| u32::from_be_bytes(*place) as usize)
                .enumerate()
            {
                let moved = (packed.len() / SECTOR as usize) << 8 | place & 255;
                packed[4 * slot..][..4].copy_from_slice(&(moved as u32).to_be_bytes());
                packed.extend(
                    &old[(place >> 8) * SECTOR as usize..][..(place & 255) * SECTOR as usize],
                );
            }
            std::fs::write(path, packed)?;
        }
        Ok(())
    }
}
