//! Finds the dimensions in a folder, and the region files of one.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::oversized;
use crate::error::{Error, Result};

/// Where the overworld's `region` and `entities` are in a world's folder: before and since 26.1.
const OVERWORLDS: [&str; 2] = ["", "dimensions/minecraft/overworld"];
/// Deep enough for a server's folder: `world/dimensions/<namespace>/<name>`, with room for a path.
const MAX_DIMENSION_DEPTH: usize = 6;
/// Bounds the search in a folder that is no world at all, such as someone's home.
const MAX_FOLDERS_SEARCHED: usize = 20_000;
const MAX_FILES_NAMED: usize = 20;

/// A file's extension or whole name, and the format that it stands for.
const OTHER_FORMATS: [(&str, &str); 7] = [
    ("linear", "the Linear region format (.linear); convert it to Anvil (.mca) first"),
    ("region3d", "the format of the Cubic Chunks mod (region3d); convert it to Anvil first"),
    ("3dr", "the format of the Cubic Chunks mod (.3dr); convert it to Anvil first"),
    ("mcr", "the McRegion format (.mcr) of Minecraft 1.1; open it once in a later version"),
    ("map.sqlite", "Luanti's format (map.sqlite), which has an import of its own"),
    ("world.mt", "Luanti's format (world.mt), which has an import of its own"),
    ("db", "Bedrock Edition's format; only Java Edition's Anvil format is read"),
];

#[derive(Default)]
pub(super) struct WorldFiles {
    pub terrain: Vec<PathBuf>,
    pub entities: Vec<PathBuf>,
    is_one_file: bool,

    pub warnings: Vec<String>,
}

impl WorldFiles {
    /// `source` is one region file, or a folder of them.
    pub fn find(source: &Path) -> Result<Self> {
        let mut files = Self::default();
        if fs::metadata(source)?.is_file() {
            let source = std::path::absolute(source)?;
            let entities = source
                .parent()
                .and_then(|folder| beside(folder, "entities"))
                .zip(source.file_name())
                .map(|(folder, name)| folder.join(name));
            files.entities.extend(entities.filter(|path| path.is_file()));
            files.terrain.push(source);
            files.is_one_file = true;
            return Ok(files);
        }
        if !entries(source)?.iter().any(|path| is_anvil(path)) {
            refuse_other_formats(source)?;
            return Err(Error::invalid(
                "there are no region files (region/*.mca) here; give a world's folder or one .mca file",
            ));
        }
        // The folders beside it are found by its name, which `.` does not show.
        let folder =
            if source.ends_with("region") { source.into() } else { source.canonicalize()? };
        files.terrain = files.region_files(&folder)?;
        if let Some(entities) = beside(&folder, "entities") {
            files.entities = files.region_files(&entities)?;
        }
        if folder.with_file_name("region3d").is_dir() {
            files
                .warnings
                .push("region3d holds terrain of the Cubic Chunks mod, which is not read.".into());
        }
        Ok(files)
    }

    /// The files in `poi` that go with the terrain.
    pub fn points_of_interest(&mut self) -> Result<Vec<PathBuf>> {
        let terrain = self.terrain.first().and_then(|first| first.parent());
        let Some(folder) = terrain.and_then(|folder| beside(folder, "poi")) else {
            return Ok(Vec::new());
        };
        if !self.is_one_file {
            return self.region_files(&folder);
        }
        let named_alike =
            self.terrain.iter().filter_map(|path| Some(folder.join(path.file_name()?)));
        Ok(named_alike.filter(|path| path.is_file()).collect())
    }

    /// The files that the game would read. Where it would read none, any `.mca` file is taken.
    fn region_files(&mut self, folder: &Path) -> Result<Vec<PathBuf>> {
        let mut all = entries(folder)?;
        all.retain(|path| path.is_file() || is_anvil(path));
        all.retain(|path| !has_extension(path, "mcc") && !oversized::is_such_a_file(path));
        // Of `r.0.0.mca` and `r.0.0.MCA` the first is to win, and it sorts last.
        all.reverse();
        let mut taken = BTreeSet::new();
        let (mut read, mut stray): (Vec<_>, Vec<_>) = all.into_iter().partition(|path| {
            let is_as_the_game_names_it = |&[x, z]: &[i32; 2]| {
                path.file_stem().is_some_and(|stem| *stem == *format!("r.{}.{}", x / 32, z / 32))
            };
            let position = region_position(path).filter(is_as_the_game_names_it);
            is_anvil(path) && position.is_some_and(|position| taken.insert(position))
        });
        if read.is_empty() {
            (read, stray) = stray.into_iter().partition(|path| is_anvil(path));
        }
        read.sort();
        stray.sort();
        for path in stray.iter().take(MAX_FILES_NAMED) {
            let cause = match other_format(path) {
                Some(format) => format!("it is in {format}"),
                None => "the game reads only files named r.X.Z.mca".into(),
            };
            self.warnings.push(format!("{} is left out: {cause}.", path.display()));
        }
        if let Some(more @ 1..) = stray.len().checked_sub(MAX_FILES_NAMED) {
            self.warnings.push(format!("So are {more} more files in {}.", folder.display()));
        }
        Ok(read)
    }
}

/// The folders at or below `source` whose `region` holds Anvil files, relative to it.
pub(super) fn dimensions_in(source: &Path) -> Vec<PathBuf> {
    let (mut found, mut folders, mut next) = (Vec::new(), vec![PathBuf::new()], 0);
    while let Some(folder) = folders.get(next).cloned() {
        next += 1;
        // A folder that may not be listed, such as `lost+found`, is no dimension.
        for path in entries(&source.join(&folder)).unwrap_or_default() {
            let Some(name) = path.file_name() else { continue };
            if name == "region" {
                let has_terrain = entries(&path)
                    .map_or(path.is_dir(), |all| all.iter().any(|path| is_anvil(path)));
                found.extend(has_terrain.then(|| folder.clone()));
            } else if folder.components().count() < MAX_DIMENSION_DEPTH
                && folders.len() < MAX_FOLDERS_SEARCHED
                && path.is_dir()
                && (!path.is_symlink() || may_be_link(source, &folder.join(name)))
            {
                folders.push(folder.join(name));
            }
        }
    }
    found
}

/// A server's world or one of its dimensions may lie on another disk. Any other link within a world
/// could lead to someone else's.
fn may_be_link(source: &Path, folder: &Path) -> bool {
    let is_world = |above: &Path| {
        ["level.dat", "region"].iter().any(|name| source.join(above).join(name).exists())
    };
    let is_dimension = ["DIM-1", "DIM1"].iter().any(|name| folder.ends_with(name))
        || folder.iter().any(|part| part == "dimensions");
    is_dimension || !folder.ancestors().skip(1).any(is_world)
}

fn refuse_other_formats(source: &Path) -> Result<()> {
    let regions = OVERWORLDS
        .into_iter()
        .chain(["DIM-1", "DIM1"])
        .map(|name| source.join(name).join("region"));
    for folder in [source.to_owned()].into_iter().chain(regions) {
        if let Some(format) =
            entries(&folder).unwrap_or_default().iter().find_map(|path| other_format(path))
        {
            return Err(Error::invalid(format_args!(
                "this world cannot be read: it is in {format}"
            )));
        }
    }
    Ok(())
}

fn other_format(path: &Path) -> Option<&'static str> {
    let is_marked = |mark: &str| path.ends_with(mark) || mark != "db" && has_extension(path, mark);
    OTHER_FORMATS.iter().find(|(mark, _)| is_marked(mark)).map(|(_, format)| *format)
}

fn beside(region_folder: &Path, name: &str) -> Option<PathBuf> {
    Some(region_folder.with_file_name(name))
        .filter(|folder| region_folder.ends_with("region") && folder.is_dir())
}

/// Sorted, and without hidden files, such as the `._r.0.0.mca` that macOS leaves in archives.
fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if !entry.file_name().as_encoded_bytes().starts_with(b".") {
            paths.push(entry.path());
        }
    }
    paths.sort();
    Ok(paths)
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found.eq_ignore_ascii_case(extension))
}

fn is_anvil(path: &Path) -> bool {
    has_extension(path, "mca")
}

/// The x and z in `r.<x>.<z>.mca`.
pub(super) fn region_position(path: &Path) -> Option<[i32; 2]> {
    let (x, z) = path.file_stem()?.to_str()?.strip_prefix("r.")?.split_once('.')?;
    // Multiplying here leaves room for the 32 chunks of the region.
    let first_chunk = |region: &str| region.parse::<i32>().ok()?.checked_mul(32);
    Some([first_chunk(x)?, first_chunk(z)?])
}
