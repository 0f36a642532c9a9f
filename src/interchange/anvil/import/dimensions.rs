//! Finds every dimension of a world, in the layouts of the game, of Bukkit and of mods.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::leftovers::{self, LAYOUTS, of_bukkit};
use crate::anvil::kept::PART_FOLDERS;
use crate::anvil::layout::{WorldFiles, dimensions_in};
use crate::anvil::walk::Group;
use crate::error::{Error, Result};
use crate::interchange::world_folder::{WorldFolder, portable};

const OVERWORLD: &str = "minecraft:overworld";
const NETHER: &str = "minecraft:the_nether";
const END: &str = "minecraft:the_end";

pub(super) struct Dimension {
    /// `None` for the one that goes into the scope that was asked for.
    pub name: Option<String>,
    /// Where an export is to put it. `None` if the source was only its region files.
    pub folder: Option<String>,
    pub groups: Vec<Group>,
}

impl Dimension {
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.groups.iter().flatten().flatten().map(PathBuf::as_path)
    }
}

pub(super) struct World<'a> {
    pub dimensions: Vec<Dimension>,
    /// Unless the source has no `level.dat`, and so may be any folder.
    pub other_files: Option<WorldFolder<'a>>,
    pub notes: Vec<String>,
    pub warnings: Vec<String>,
}

impl<'a> World<'a> {
    pub fn find(source: &'a Path) -> Result<Self> {
        let mut world = Self {
            dimensions: Vec::new(),
            other_files: None,
            notes: Vec::new(),
            warnings: Vec::new(),
        };
        let mut folders = if source.is_dir() { dimensions_in(source) } else { Vec::new() };
        if folders.is_empty() {
            world.add(None, None, source)?;
            return Ok(world);
        }
        let root = source.canonicalize()?;
        let beside = beside(&root);
        let all = folders
            .iter()
            .map(|folder| root.join(folder))
            .chain(beside.iter().map(|one| one.0.clone()));
        let leftovers = leftovers::among(&all.collect::<Vec<_>>());
        let is_leftover = |folder: &PathBuf| leftovers.contains_key(&root.join(folder));
        let main = choose_main(&Vec::from_iter(
            folders.iter().filter(|folder| !is_leftover(folder)).cloned(),
        ))?;
        // Of two with one name, the one beside the main world gets it.
        let home = main.as_ref().and_then(|main| main.iter().next()).unwrap_or_default();
        folders.sort_by_key(|folder| {
            let is_near =
                folder.as_os_str().as_encoded_bytes().starts_with(home.as_encoded_bytes());
            (Some(folder) != main.as_ref(), !is_near, folder.as_os_str().len())
        });
        let live_beside: Vec<&str> = beside
            .iter()
            .filter(|(path, _)| !leftovers.contains_key(path))
            .map(|one| one.1)
            .collect();
        let mut names = BTreeSet::from_iter(live_beside.iter().map(|folder| name_of(folder)));
        for folder in &folders {
            let path = portable(folder).map_err(|error| error.within(folder.display()))?;
            let name = Some(name_of(&path))
                .filter(|name| !is_leftover(folder) && names.insert(name.clone()));
            let by_path = if path.is_empty() { "region" } else { &path };
            let name = name.filter(|name| name != OVERWORLD).unwrap_or_else(|| by_path.into());
            // An export has Bukkit's live one in its place.
            let path =
                if live_beside.contains(&&*path) { set_aside(&path, &folders) } else { path };
            world.report_if_leftover(&root.join(folder), &leftovers, &name, &path);
            let name = (Some(folder) != main.as_ref()).then_some(name);
            world.add(name, Some(path), &source.join(folder).join("region"))?;
        }
        for (path, folder) in &beside {
            world.add_beside(path, folder, &folders, &leftovers)?;
        }
        world.other_files = other_files(source, &folders);
        Ok(world)
    }

    /// `folder` is where the game itself would have it, and `within` are the source's own folders.
    fn add_beside(
        &mut self,
        path: &Path,
        folder: &str,
        within: &[PathBuf],
        leftovers: &BTreeMap<PathBuf, PathBuf>,
    ) -> Result<()> {
        if leftovers.contains_key(path) {
            let aside = set_aside(folder, within);
            self.report_if_leftover(path, leftovers, &aside, &aside);
            return self.add(Some(aside.clone()), Some(aside), &path.join("region"));
        }
        self.notes.push(format!(
            "The region files in {} were imported too, and an export has them in {folder}. \
             To keep the files around them and Bukkit's layout, give the server's folder.",
            path.display()
        ));
        self.add(Some(name_of(folder)), Some(folder.into()), &path.join("region"))
    }

    fn report_if_leftover(
        &mut self,
        path: &Path,
        leftovers: &BTreeMap<PathBuf, PathBuf>,
        name: &str,
        folder: &str,
    ) {
        if let Some(live) = leftovers.get(path) {
            self.warnings.push(format!(
                "{} is a leftover: the game uses {}. It is kept as the dimension {name:?}, and an export has it in {}.",
                path.join("region").display(),
                live.join("region").display(),
                Path::new(folder).join("region").display()
            ));
        }
    }

    fn add(&mut self, name: Option<String>, folder: Option<String>, regions: &Path) -> Result<()> {
        let mut files = WorldFiles::find(regions)?;
        let points = files.points_of_interest()?;
        let mut groups = BTreeMap::<_, Group>::new();
        for (index, paths) in [files.terrain, files.entities, points].into_iter().enumerate() {
            for path in paths {
                let stem = path.file_stem().unwrap_or_default().to_owned();
                groups.entry(stem).or_default()[index] = Some(path);
            }
        }
        self.warnings.extend(files.warnings);
        self.dimensions.push(Dimension { name, folder, groups: groups.into_values().collect() });
        Ok(())
    }
}

/// Bukkit's dimensions beside a world's folder, each with the folder that the game itself has for it.
fn beside(world: &Path) -> Vec<(PathBuf, &'static str)> {
    let all =
        LAYOUTS.iter().filter_map(|&(old, _, suffix)| Some((of_bukkit(world, suffix?, old), old)));
    all.filter(|(path, _)| dimensions_in(path).contains(&PathBuf::new())).collect()
}

/// A folder for a leftover whose own is taken.
fn set_aside(folder: &str, taken: &[PathBuf]) -> String {
    let mut aside = format!("{folder}.leftover");
    while taken.iter().any(|own| *own == Path::new(&aside)) {
        aside.push('_');
    }
    aside
}

pub(crate) fn name_of(folder: &str) -> String {
    let parts: Vec<&str> = folder.split('/').collect();
    let within = parts.iter().position(|part| *part == "dimensions").map(|at| &parts[at + 1..]);
    match (within, parts.last().copied().unwrap_or_default()) {
        (Some([namespace, path @ ..]), _) if !path.is_empty() => {
            format!("{namespace}:{}", path.join("/"))
        }
        (_, "DIM-1") => NETHER.into(),
        (_, "DIM1") => END.into(),
        (_, last) if last.starts_with("DIM") => last.into(),
        _ => OVERWORLD.into(),
    }
}

/// The overworld, else the only dimension. There may be neither.
fn choose_main(folders: &[PathBuf]) -> Result<Option<PathBuf>> {
    const USUAL: [&str; 4] =
        ["", "dimensions/minecraft/overworld", "world", "world/dimensions/minecraft/overworld"];
    let usual = USUAL.into_iter().map(PathBuf::from).find(|usual| folders.contains(usual));
    let is_overworld =
        |folder: &&PathBuf| name_of(&portable(folder).unwrap_or_default()) == OVERWORLD;
    match (usual, folders, &folders.iter().filter(is_overworld).collect::<Vec<_>>()[..]) {
        (Some(usual), ..) => Ok(Some(usual)),
        (_, [only], _) | (_, _, &[only]) => Ok(Some(only.clone())),
        (_, _, []) => Ok(None),
        (_, _, several) => {
            let names: Vec<_> =
                several.iter().take(20).map(|path| path.to_string_lossy()).collect();
            Err(Error::invalid(format_args!(
                "there are {} worlds here: {}; give the folder of one",
                several.len(),
                names.join(", ")
            )))
        }
    }
}

/// A server's folder has much that is not the world's, so only the worlds in it are gone through.
fn other_files<'a>(source: &'a Path, dimensions: &[PathBuf]) -> Option<WorldFolder<'a>> {
    let world_of = |dimension: &PathBuf| {
        let is_world = |folder: &&Path| source.join(folder).join("level.dat").is_file();
        dimension.ancestors().filter(is_world).last().map(Path::to_owned)
    };
    let worlds: BTreeSet<PathBuf> = dimensions.iter().filter_map(world_of).collect();
    let regions = dimensions.iter().flat_map(|folder| PART_FOLDERS.map(|part| folder.join(part)));
    let locks = worlds.iter().map(|world| world.join("session.lock"));
    let passed_over = regions.chain(locks).collect();
    let starts = Vec::from_iter(worlds);
    (!starts.is_empty()).then_some(WorldFolder { root: source, starts, passed_over })
}
