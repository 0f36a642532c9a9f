//! The export of a scope as a Minecraft world.

mod blank;
mod column;
mod entities;
mod heightmap;
mod region_file;
mod regions;
mod sections;
mod source;
mod stored;
mod terrain;
mod types;

pub(crate) use source::newest_version;
pub(super) use source::own_version;

use std::io::Write;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use flate2::Compression;
use flate2::write::GzEncoder;

use super::kept::{self, PART_FOLDERS};
use super::versions::NEWEST_KNOWN;
use crate::error::{Error, Result};
use crate::interchange::exported::{Exported, Tally};
use crate::interchange::new_folder::NewFolder;
use crate::interchange::pipeline::in_order;
use crate::interchange::{dimensions, left_out, world_files};
use crate::{Area, Job, Scope, Snapshot};
use column::Task;
use region_file::RegionFile;
use source::{Source, WANTED_NAMES};

pub(super) use entities::entity_as_it_stands;
pub(super) use types::index_types;

/// A thread is handed columns until they have this many chunks, each column counting for two more.
const BATCH_CHUNKS: usize = 128;
/// Writes a scope as a Minecraft Java world, into a folder that is new or empty. The folder gets its
/// name only when it is whole.
///
/// After an [`import`](super::import()) it has every dimension and file of the source, and a
/// column that was not edited has the same NBT values. Any other scope must have types with
/// Minecraft's names. `data_version` is for the columns that have none of their own; by default it is
/// the scope's newest, or else that of Minecraft 1.18.2. `threads` deflate at once.
///
/// ```
/// use chunkvault::{Job, Store, TypeInfo, anvil};
///
/// # let temporary = tempfile::tempdir()?;
/// # let folder = temporary.path().join("MyWorld");
/// let store = Store::in_memory()?;
/// let world = store.scope("")?;
/// store.write(|tx| {
///     tx.set_type(&world, 1, Some(&TypeInfo::new("minecraft:stone", None)))?;
///     tx.put_page(&world, [0, 3, 0], &[1; 4096])
/// })?;
/// let done = anvil::export(&store.snapshot()?, &world, &folder, None, 2, &Job::new())?;
/// assert!(done.columns == 1 && folder.join("region/r.0.0.mca").exists());
/// # Ok::<(), chunkvault::Error>(())
/// ```
///
/// # Errors
/// `Conflict` if the folder is not empty. `InvalidInput` with the types that an edited column cannot have in its version.
/// `NotPulled` if a partial scope has only a part of a column. `Damaged`, `DiskFull`, `Io`, `Cancelled`.
pub fn export(
    snapshot: &Snapshot,
    scope: &Scope,
    folder: impl AsRef<Path>,
    data_version: Option<i32>,
    threads: usize,
    job: &Job,
) -> Result<Exported> {
    if let Some(version) = data_version.filter(|&version| version > NEWEST_KNOWN) {
        return Err(Error::invalid(format_args!(
            "DataVersion {version} is newer than this build knows; give {NEWEST_KNOWN} at most, which the game upgrades"
        )));
    }
    let world = NewFolder::create(folder.as_ref(), snapshot)?;
    let (main, mut tally) = (Source::new(snapshot, scope, data_version)?, Tally::default());
    export_dimension(&main, &world, threads, &mut tally, job)?;
    for name in dimensions::names(snapshot, scope)? {
        let key = dimensions::key(scope.key(), &name);
        match snapshot.find_scope(&key)? {
            Some(scope) => {
                let source = Source::new(snapshot, &scope, data_version)?;
                export_dimension(&source, &world, threads, &mut tally, job)?;
            }
            None => tally
                .report
                .warnings
                .push(format!("The dimension {name} is left out: there is no scope {key:?}.")),
        }
    }
    world_files::write_back(snapshot, scope, kept::GAME, &world, &mut tally.report, job)?;
    if !main.folder.ancestors().any(|above| world.has(above.join("level.dat"))) {
        write_level(&main, &world, folder.as_ref(), &mut tally.report)?;
    }
    job.step("saving", 0, 0)?;
    world.publish().map(|()| tally.finish())
}

fn export_dimension(
    source: &Source<'_>,
    world: &NewFolder,
    threads: usize,
    tally: &mut Tally,
    job: &Job,
) -> Result<()> {
    let (regions, is_doomed) = (regions::list(source, job)?, AtomicBool::new(false));
    let produce = |hand_over: &mut dyn FnMut(Vec<Task>) -> Result<()>| {
        let mut found = 0;
        for (index, &region) in (0..).zip(&regions) {
            let tasks = regions::tasks(source, region)?;
            found += tasks.iter().map(|task| task.chunks.len() as u64).sum::<u64>();
            let mut tasks = tasks.into_iter().peekable();
            while let Some(first) = tasks.peek() {
                let row = (first.position[1] & 31) as u64;
                job.step("exporting", index * 32 + row, regions.len() as u64 * 32)?;
                let (mut batch, mut chunks) = (Vec::new(), 0);
                while let Some(task) = tasks.next_if(|_| chunks < BATCH_CHUNKS) {
                    chunks += task.chunks.len() + 2;
                    batch.push(task);
                }
                hand_over(batch)?;
            }
        }
        match source.snapshot.scope_info(source.scope)?.chunks {
            count if count == found => Ok(()),
            count => Err(Error::damaged(format_args!(
                "{} should have {count} chunks, and has {found}",
                source.scope
            ))),
        }
    };
    let convert = |tasks: Vec<Task>| {
        let (mut own, mut columns) = (Tally::default(), Vec::new());
        for task in tasks {
            let [x, z] = task.position;
            let earlier = std::mem::take(&mut own.refused);
            let parts = column::convert(source, &task, is_doomed.load(Ordering::Relaxed), &mut own);
            let refused = std::mem::replace(&mut own.refused, earlier);
            own.refused.absorb(refused, format_args!("in column {x},{z}"));
            columns.push((
                [x, z],
                parts.map_err(|error| error.within(format_args!("column {x},{z}")))?,
            ));
        }
        is_doomed.fetch_or(!own.refused.0.is_empty(), Ordering::Relaxed);
        Ok((own, columns))
    };
    let (mut files, mut region) = ([None, None, None], None);
    let finish = |files: &mut [Option<RegionFile<'_>>; 3]| {
        files.iter_mut().filter_map(Option::take).try_for_each(RegionFile::finish)
    };
    let entities_before = tally.report.entities;
    in_order(threads, produce, convert, |converted: Result<_>| {
        let (own, columns) = converted?;
        tally.absorb(own);
        for (position, parts) in columns {
            let own_region = Some(position.map(|axis| axis >> 5));
            if std::mem::replace(&mut region, own_region) != own_region {
                finish(&mut files)?;
            }
            for ((file, part), folder) in files.iter_mut().zip(parts).zip(PART_FOLDERS) {
                let Some(part) = part else { continue };
                let file = match file {
                    Some(file) => file,
                    None => file.insert(RegionFile::create(
                        world,
                        source.folder.join(folder),
                        position,
                    )?),
                };
                file.add(position, part.saved_at, &part.nbt)?;
            }
        }
        Ok(())
    })?;
    tally.refused.check(source.scope, WANTED_NAMES)?;
    let written = [&source.light, &source.biome].map(Option::as_ref);
    let entities = tally.report.entities - entities_before;
    tally.end_scope(source.snapshot, source.scope, &written, entities)?;
    tally.report.warnings.extend(left_out::lacking_terrain(
        source.snapshot,
        source.scope,
        kept::GAME,
    )?);
    finish(&mut files)
}

fn write_level(
    main: &Source<'_>,
    world: &NewFolder,
    folder: &Path,
    report: &mut Exported,
) -> Result<()> {
    if !["", "DIM-1", "DIM1"].iter().any(|usual| main.folder == Path::new(usual)) {
        report.warnings.push(format!(
            "The scope has no level.dat, so {} must be copied into a world.",
            main.folder.display()
        ));
        return Ok(());
    }
    let nearest = main.snapshot.near(main.scope, [0; 3], u32::MAX).next().transpose()?;
    let [x, mut y, z] = nearest.map_or([0; 3], |chunk| chunk.at());
    for found in main.snapshot.heads(main.scope, Area::new([x, y, z], [x, i8::MAX.into(), z])) {
        y = y.max(found?.0[1]);
    }
    let spawn = [x, y.saturating_add(1), z].map(|axis| axis.saturating_mul(16));
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    let mut file = GzEncoder::new(Vec::new(), Compression::default());
    file.write_all(&blank::level(&name, main.data_version, spawn))?;
    report
        .notes
        .push("The scope has no level.dat, so the world got one of a creative, flat world.".into());
    world.write(Path::new("level.dat"), &file.finish()?)
}
