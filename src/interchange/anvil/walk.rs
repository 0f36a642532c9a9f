//! Goes through every chunk of some region files, parsing on several threads.

use std::fs::File;
use std::path::{Path, PathBuf};

use super::column::Column;
use super::layout::region_position;
use super::region::{Payload, Region, Slot};
use crate::Job;
use crate::error::{Error, Result};

/// Each thread parses this many Minecraft chunks at a time.
const COLUMNS_PER_THREAD: usize = 32;
/// The NBT crate recurses once for each level of nesting.
const PARSER_STACK_BYTES: usize = 16 << 20;

pub(super) struct Walk<'a> {
    pub threads: usize,
    pub job: &'a Job,
}

impl Walk<'_> {
    /// Parses and converts every chunk of some files on several threads, and takes them in order.
    pub fn columns<T: Send>(
        &self,
        stage: &'static str,
        paths: &[PathBuf],
        convert: impl Fn(Column) -> Result<T> + Sync,
        mut take: impl FnMut(&Path, Option<[i32; 2]>, Result<T>) -> Result<()>,
    ) -> Result<()> {
        for (index, path) in (0..).zip(paths) {
            let first = region_position(path);
            let open =
                || Region::read(File::open(path)?, path.parent().map(Path::to_owned).zip(first));
            let mut region = match open() {
                Ok(region) => region,
                Err(error) => {
                    take(path, None, Err(error))?;
                    continue;
                }
            };
            let parse = |(slot, payload): (Slot, Result<Payload>)| {
                convert(Column::parse(&payload?.inflate()?, slot, first)?)
            };
            for slots in region.slots().chunks(self.threads * COLUMNS_PER_THREAD) {
                self.job.step(stage, index * 32 + slots[0][1] as u64, paths.len() as u64 * 32)?;
                let converted = std::thread::scope(|threads| {
                    let start = |share: &[Slot]| {
                        let payloads: Vec<_> =
                            share.iter().map(|&slot| (slot, region.payload(slot))).collect();
                        let thread = std::thread::Builder::new().stack_size(PARSER_STACK_BYTES);
                        thread.spawn_scoped(threads, || {
                            payloads.into_iter().map(parse).collect::<Vec<_>>()
                        })
                    };
                    let running = slots
                        .chunks(slots.len().div_ceil(self.threads))
                        .map(start)
                        .collect::<Result<Vec<_>, _>>()?;
                    let panicked = |_| {
                        Error::invalid(format_args!("{}: the NBT parser gave up", path.display()))
                    };
                    running
                        .into_iter()
                        .map(|thread| thread.join().map_err(panicked))
                        .collect::<Result<Vec<_>>>()
                })?;
                let [first_x, first_z] = first.unwrap_or_default();
                for (&[x, z], outcome) in slots.iter().zip(converted.into_iter().flatten()) {
                    take(path, Some([first_x + x, first_z + z]), outcome)?;
                }
            }
        }
        Ok(())
    }
}
