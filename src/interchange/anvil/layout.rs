//! Finds the region files of a world, of a region folder, or a single one.

use std::fs;
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};

/// Where the overworld's `region` and `entities` are in a world's folder: before and since 26.1.
const OVERWORLDS: [&str; 2] = ["", "dimensions/minecraft/overworld"];
const OTHER_DIMENSIONS: [&str; 4] =
    ["DIM-1", "DIM1", "dimensions/minecraft/the_nether", "dimensions/minecraft/the_end"];

#[derive(Default)]
pub(super) struct WorldFiles {
    pub terrain: Vec<PathBuf>,
    pub entities: Vec<PathBuf>,
    pub other_dimensions: Vec<&'static str>,
}

impl WorldFiles {
    pub fn find(source: &Path) -> Result<Self> {
        let mut files = Self::default();
        if fs::metadata(source)?.is_file() {
            let source = std::path::absolute(source)?;
            let entities = source
                .parent()
                .and_then(entities_beside)
                .zip(source.file_name())
                .map(|(folder, name)| folder.join(name));
            files.entities.extend(entities.filter(|path| path.is_file()));
            files.terrain.push(source);
            return Ok(files);
        }
        let nested = OVERWORLDS
            .iter()
            .map(|overworld| source.join(overworld).join("region"))
            .find(|folder| folder.is_dir());
        let folder = nested.map_or_else(|| source.canonicalize(), Ok)?;
        files.terrain = with_extension(&folder, "mca")?;
        files.entities = entities_beside(&folder)
            .map_or(Ok(Vec::new()), |folder| with_extension(&folder, "mca"))?;
        files.other_dimensions = OTHER_DIMENSIONS
            .into_iter()
            .filter(|other| source.join(other).join("region").is_dir())
            .collect();
        if !files.terrain.is_empty() {
            return Ok(files);
        }
        Err(Error::invalid(if !with_extension(&folder, "mcr")?.is_empty() {
            "this world is in the McRegion format (.mcr) of Minecraft 1.1; open it once in a later version"
        } else if source.join("db").is_dir() {
            "this looks like a Bedrock world; only Java Edition's Anvil format is read"
        } else {
            "there are no region files (region/*.mca) here; give a world's folder or one .mca file"
        }))
    }
}

fn entities_beside(region_folder: &Path) -> Option<PathBuf> {
    Some(region_folder.with_file_name("entities"))
        .filter(|folder| region_folder.ends_with("region") && folder.is_dir())
}

fn with_extension(folder: &Path, extension: &str) -> Result<Vec<PathBuf>> {
    let mut paths =
        fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    // Hidden files include the `._r.0.0.mca` that macOS leaves in archives.
    let is_hidden = |path: &Path| {
        path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
    };
    paths.retain(|path| {
        path.extension().is_some_and(|found| found.eq_ignore_ascii_case(extension))
            && !is_hidden(path)
    });
    paths.sort();
    Ok(paths)
}

/// The x and z in `r.<x>.<z>.mca`.
pub(super) fn region_position(path: &Path) -> Option<[i32; 2]> {
    let (x, z) = path.file_stem()?.to_str()?.strip_prefix("r.")?.split_once('.')?;
    // Multiplying here leaves room for the 32 chunks of the region.
    let first_chunk = |region: &str| region.parse::<i32>().ok()?.checked_mul(32);
    Some([first_chunk(x)?, first_chunk(z)?])
}
