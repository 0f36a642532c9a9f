//! Which of two folders for one dimension the game uses. A change of server or of version leaves the
//! other behind.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use flate2::read::GzDecoder;

use crate::anvil::region::SECTOR_BYTES;
use crate::anvil::versions::DIMENSION_FOLDERS_FROM;
use crate::interchange::nbt::Compound;
use crate::limits::MAX_NBT_BYTES;

/// A dimension's folder before 26.1 and since, and what Bukkit adds to the world's name for it.
pub(super) const LAYOUTS: [(&str, &str, Option<&str>); 3] = [
    ("", "dimensions/minecraft/overworld", None),
    ("DIM-1", "dimensions/minecraft/the_nether", Some("_nether")),
    ("DIM1", "dimensions/minecraft/the_end", Some("_the_end")),
];
const DAY_SECONDS: u32 = 86_400;

/// Bukkit keeps the Nether and the End in worlds of their own, beside the first.
pub(super) fn of_bukkit(world: &Path, suffix: &str, folder: &str) -> PathBuf {
    let mut beside = world.components().as_path().as_os_str().to_owned();
    beside.push(suffix);
    Path::new(&beside).join(folder)
}

/// For each of these folders that is a leftover, the one that has taken its place.
pub(super) fn among(folders: &[PathBuf]) -> BTreeMap<PathBuf, PathBuf> {
    let mut leftovers = BTreeMap::new();
    for folder in folders {
        for (old, new, suffix) in LAYOUTS {
            let Some(own) = [new, old].into_iter().find(|own| folder.ends_with(own)) else {
                continue;
            };
            let Some(world) = folder.ancestors().nth(Path::new(own).iter().count()) else {
                continue;
            };
            let bukkit = suffix.map(|suffix| of_bukkit(world, suffix, old));
            let rivals = [Some(world.join(old)), bukkit, Some(world.join(new))];
            let rivals = rivals.map(|rival| rival.filter(|rival| folders.contains(rival)));
            let live = (rivals.iter().flatten().count() > 1).then(|| live_one(world, &rivals));
            if let Some(live) = live.flatten() {
                let others = rivals.iter().flatten().filter(|rival| *rival != live);
                leftovers.extend(others.map(|other| (other.clone(), live.clone())));
            }
        }
    }
    leftovers
}

/// The game picks the layout by the version in `level.dat`. Bukkit never goes back to the world's own
/// folder, so that is live only if another server has used it since.
fn live_one<'a>(world: &Path, [old, bukkit, new]: &'a [Option<PathBuf>; 3]) -> Option<&'a PathBuf> {
    if new.is_some() && level_version(world).is_none_or(|version| version >= DIMENSION_FOLDERS_FROM)
    {
        return new.as_ref();
    }
    match (old, bukkit) {
        (Some(old), Some(bukkit))
            if last_save(old) > last_save(bukkit).saturating_add(DAY_SECONDS) =>
        {
            Some(old)
        }
        _ => bukkit.as_ref().or(old.as_ref()),
    }
}

fn level_version(world: &Path) -> Option<i32> {
    let mut nbt = Vec::new();
    let level = GzDecoder::new(File::open(world.join("level.dat")).ok()?);
    level.take(MAX_NBT_BYTES as u64).read_to_end(&mut nbt).ok()?;
    Some(Compound::of_file(&nbt).ok()?.compound("Data")?.int("DataVersion").unwrap_or(0))
}

/// By the times within the region files, which a copy of the folder does not change.
fn last_save(dimension: &Path) -> u32 {
    let latest_in = |path: PathBuf| {
        let mut times = [0; SECTOR_BYTES as usize];
        let mut file = File::open(path).ok()?;
        file.seek(SeekFrom::Start(SECTOR_BYTES)).and_then(|_| file.read_exact(&mut times)).ok()?;
        times.as_chunks().0.iter().copied().map(u32::from_be_bytes).max()
    };
    let paths = dimension
        .join("region")
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path());
    let regions =
        paths.filter(|path| path.extension().is_some_and(|own| own == "mca") && path.is_file());
    regions.filter_map(latest_in).max().unwrap_or(0)
}
