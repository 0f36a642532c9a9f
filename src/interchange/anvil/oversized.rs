//! Paper once kept what did not fit a region file, a chunk's largest entities and block entities, in
//! a file `r.X.Z_oversized_x_z.nbt` beside it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::column::{BLOCK_ENTITIES, ChunkTags, ENTITIES, Slot, is_one_of};
use crate::error::Result;
use crate::interchange::nbt::{self, Compound, Out, Tag};

/// A file with a byte for each chunk of its region, which is 1 if that has such a file.
const MARKS_END: &str = ".oversized.nbt";

/// The region file's stem, and the chunk.
fn parts_of(path: &Path) -> Option<(&str, Slot)> {
    let (stem, place) =
        path.file_name()?.to_str()?.strip_suffix(".nbt")?.split_once("_oversized_")?;
    let (x, z) = place.split_once('_')?;
    Some((stem, [x.parse::<i32>().ok()? & 31, z.parse::<i32>().ok()? & 31]))
}

pub(super) fn is_such_a_file(path: &Path) -> bool {
    parts_of(path).is_some() || path.to_string_lossy().ends_with(MARKS_END)
}

/// Those of one folder, by their region file and their chunk.
#[derive(Default)]
pub(super) struct Oversized(BTreeMap<(PathBuf, Slot), PathBuf>);

impl Oversized {
    pub fn in_folder(folder: &Path) -> Self {
        let mut found = BTreeMap::new();
        for path in folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()) {
            let Some((stem, slot @ [x, z])) = parts_of(&path) else { continue };
            let marks =
                std::fs::read(folder.join(format!("{stem}{MARKS_END}"))).unwrap_or_default();
            if marks.get((x + 32 * z) as usize) != Some(&0) {
                found.insert((folder.join(format!("{stem}.mca")), slot), path.clone());
            }
        }
        Self(found)
    }

    pub fn of(&self, region_file: &Path, slot: Slot) -> Option<&Path> {
        let key = (!self.0.is_empty()).then(|| (region_file.to_owned(), slot))?;
        self.0.get(&key).map(PathBuf::as_path)
    }
}

/// A chunk's NBT, with the lists of such a file added to its own.
pub(super) fn merged(chunk: &[u8], oversized: &[u8]) -> Result<Vec<u8>> {
    let tags = ChunkTags::read(chunk)?;
    let root = Compound::of_file(oversized)?;
    let more = root.compound("Level").unwrap_or(root);
    let mut out = Out::file_of(chunk.len() + oversized.len());
    if let Some(outer) = &tags.outer {
        for &(name, tag) in outer.0.iter().filter(|(name, _)| *name != b"Level") {
            out.tag(name, tag);
        }
        out.begin("Level");
    }
    let lists = [BLOCK_ENTITIES, ENTITIES];
    let longer: Vec<_> = lists
        .iter()
        .filter(|names| more.any(*names).is_some_and(|list| list.item_count() > 0))
        .collect();
    for &(name, tag) in &tags.fields.0 {
        if !longer.iter().any(|names| is_one_of(name, *names)) {
            out.tag(name, tag);
        }
    }
    for names in longer {
        let both =
            [tags.fields.any(names), more.any(names)].into_iter().flatten().flat_map(Tag::items);
        let items: Vec<_> = both.filter(|item| item.kind == nbt::COMPOUND).collect();
        out.list(names[usize::from(tags.outer.is_some())], nbt::COMPOUND, items.len());
        items.iter().for_each(|item| _ = out.raw(item.body));
    }
    if tags.outer.is_some() {
        out.end();
    }
    out.end();
    Ok(out.0)
}
