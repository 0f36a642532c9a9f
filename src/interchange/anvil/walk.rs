//! Goes through every chunk of some region files, converting on several threads.

use std::collections::BTreeSet;
use std::fs::File;
use std::path::{Path, PathBuf};

use super::column::Slot;
use super::layout::region_position;
use super::oversized::Oversized;
use super::region::{Payload, Region};
use crate::Job;
use crate::error::{Error, Result};
use crate::interchange::pipeline::in_order;

/// A thread is handed this many Minecraft chunks at a time, or fewer if they are large.
const BATCH_COLUMNS: usize = 32;
const BATCH_BYTES: usize = 64 << 10;

/// The files that hold the parts of one region's columns: terrain, entities and points of interest.
pub(super) type Group = [Option<PathBuf>; 3];

/// One column as its files have it.
pub(super) struct Stored {
    pub slot: Slot,
    /// The region's first chunk, where the files' name says it.
    pub first: Option<[i32; 2]>,
    pub payloads: [Option<Result<Payload>>; 3],
}

pub(super) enum Visit<'a, T> {
    UnreadableFile(&'a Path, Error),
    Column(&'a Group, [i32; 2], T),
}

pub(super) struct Walk<'a> {
    pub threads: usize,
    pub job: &'a Job,
}

impl Walk<'_> {
    /// Converts each column that any file of a group has, and takes them [`in_order`], a few at a time.
    pub fn groups<'a, T: Send, Spent: Send>(
        &self,
        stage: &'static str,
        groups: &'a [Group],
        convert: impl Fn(Stored) -> T + Sync,
        take: impl FnMut(Vec<Visit<'a, T>>) -> Result<Spent>,
    ) -> Result<()> {
        type Batch<'a> = Vec<Visit<'a, Stored>>;
        let produce = |hand_over: &mut dyn FnMut(Batch<'a>) -> Result<()>| {
            let (mut batch, mut bytes) = (Vec::new(), 0);
            let terrain_folder = groups.iter().find_map(|group| group[0].as_deref()?.parent());
            let oversized = terrain_folder.map(Oversized::in_folder).unwrap_or_default();
            for (index, group) in (0..).zip(groups) {
                let first = group.iter().flatten().find_map(|path| region_position(path));
                let mut regions = group.each_ref().map(|path| {
                    let path = path.as_deref()?;
                    let folder = path.parent().map(Path::to_owned);
                    let open = || Region::read(File::open(path)?, folder.zip(first));
                    open().map_err(|error| batch.push(Visit::UnreadableFile(path, error))).ok()
                });
                let slots = regions.iter().flatten().flat_map(Region::slots);
                for [z, x] in slots.map(|[x, z]| [z, x]).collect::<BTreeSet<_>>() {
                    let mut payloads = regions.each_mut().map(|region| {
                        let region = region.as_mut().filter(|region| region.has([x, z]))?;
                        Some(region.payload([x, z]).inspect(|found| bytes += found.bytes.len()))
                    });
                    if let Some(file) =
                        group[0].as_deref().and_then(|terrain| oversized.of(terrain, [x, z]))
                    {
                        payloads[0] =
                            payloads[0].take().map(|payload| payload?.with_oversized(file));
                    }
                    let [first_x, first_z] = first.unwrap_or_default();
                    let stored = Stored { slot: [x, z], first, payloads };
                    batch.push(Visit::Column(group, [first_x + x, first_z + z], stored));
                    if batch.len() >= BATCH_COLUMNS || bytes >= BATCH_BYTES {
                        self.job.step(stage, index * 32 + z as u64, groups.len() as u64 * 32)?;
                        bytes = 0;
                        hand_over(std::mem::take(&mut batch))?;
                    }
                }
            }
            let total = groups.len() as u64 * 32;
            self.job.step(stage, total, total).and_then(|()| hand_over(batch))
        };
        let convert_one = |visit| match visit {
            Visit::UnreadableFile(path, error) => Visit::UnreadableFile(path, error),
            Visit::Column(group, at, stored) => Visit::Column(group, at, convert(stored)),
        };
        in_order(self.threads, produce, |batch| batch.into_iter().map(convert_one).collect(), take)
    }
}
