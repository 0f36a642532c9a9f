//! Each command's arguments, and what it does with them.

pub mod actor;
pub mod bulk;
pub mod copy;
pub mod demo;
pub mod edit;
pub mod export;
mod filters;
pub mod history;
pub mod import;
pub mod inspect;
pub mod lookup;
pub mod luanti;
pub mod maintain;
pub mod map;
pub mod nodes;
pub mod prune;
#[cfg_attr(not(feature = "object-storage"), path = "no_remote.rs")]
pub mod remote;
pub mod renumber;
pub mod replication;
pub mod revert;
pub mod save_points;
pub mod scopes;

use std::path::{Path, PathBuf};

use chunkvault::{Area, Coord, HistoryFilter, Scope, Snapshot, Store, VoxelBox};

use crate::console::{Console, Outcome};
use crate::open;
use crate::values::{self, shell_word, show_triple};

/// A store and one scope of it.
#[derive(clap::Args)]
pub struct InScope {
    /// The store's file
    store: PathBuf,
    /// The key of a scope or of a hosted grid [default: the public scope]
    #[arg(long, value_name = "KEY", default_value = "", hide_default_value = true)]
    scope: String,
}

impl InScope {
    /// The store comes along to stay open.
    fn read(&self, console: &Console) -> Outcome<(Store, Snapshot, Scope)> {
        let store = open::to_read(console, &self.store)?;
        let snapshot = open::snapshot(console, &store)?;
        let scope = open::scope(&snapshot, &self.scope)?;
        Ok((store, snapshot, scope))
    }
}

/// A box in either unit, for the jobs that are exact to a voxel.
#[derive(clap::Args)]
pub struct Region {
    /// Only this box of chunks
    #[arg(long = "box", value_name = "X,Y,Z:X,Y,Z", value_parser = values::area, allow_hyphen_values = true)]
    area: Option<Area>,
    /// Only this box of world voxels
    #[arg(long, value_name = "X,Y,Z:X,Y,Z", value_parser = values::voxel_box, allow_hyphen_values = true, conflicts_with = "area")]
    voxels: Option<VoxelBox>,
}

impl Region {
    fn voxels(&self) -> Option<VoxelBox> {
        self.voxels.or(self.area.map(VoxelBox::from))
    }
}

fn converting_threads() -> usize {
    /// More would only wait for the thread that writes.
    const MOST: usize = 8;
    std::thread::available_parallelism().map_or(1, |cores| cores.get().min(MOST))
}

/// A box without chunks was most likely given in voxels. `consequence` says what follows from it.
fn warn_of_empty_box(
    console: &Console,
    snapshot: &Snapshot,
    scope: &Scope,
    area: Area,
    consequence: &str,
) {
    if snapshot.heads(scope, area).next().is_none() {
        let [low, high] =
            [area.min(), area.max()].map(|corner| show_triple(corner.map(|axis| axis >> 4)));
        console.warn(format_args!(
            "{scope} has no chunk in that box{consequence}. A box is in chunks, not voxels: those voxels are in {low}:{high}"
        ));
    }
}

/// Adds the cells that a write left out to its JSON, and gives a line about them.
fn report_skipped(value: &mut serde_json::Value, skipped: &[Coord]) -> Option<String> {
    const MOST_LISTED: usize = 10_000;
    value["skippedCount"] = skipped.len().into();
    value["skipped"] = serde_json::json!(skipped[..skipped.len().min(MOST_LISTED)]);
    let (count, first) = (skipped.len(), show_triple(*skipped.first()?));
    Some(format!(
        "Left out, wholly or in part: {count} chunks where the land is not generated or not pulled, such as {first}. \
         --ungenerated writes where Minecraft or Luanti has not generated it."
    ))
}

/// The last line of a command that changes nothing without `--apply`.
fn dry_run_notice(applied: bool) -> Option<String> {
    (!applied).then(|| "This was a dry run. Add --apply to do it.".into())
}

fn undo_notice(store: &Path, revisions: &[u64]) -> Option<String> {
    let store = shell_word(store);
    match revisions {
        [] => None,
        [only] => Some(format!("To take it back: chunkvault undo {store} {only}")),
        [first, .., last] => {
            Some(format!("To take it back: chunkvault undo {store} {first} --through {last}"))
        }
    }
}

/// Whether retention leaves all of these commits to be undone. If not, it warns.
fn stays_in_history(console: &Console, store: &Store, revisions: &[u64]) -> Outcome<bool> {
    let Some(&first) = revisions.first() else { return Ok(true) };
    store.tidy(&console.job)?;
    for commit in store.snapshot()?.commits(&HistoryFilter::new()) {
        if commit?.revision <= first {
            return Ok(true);
        }
    }
    console.warn("this is more than the store's history keeps, so it cannot be undone; see `chunkvault retention`");
    Ok(false)
}

fn stayed_behind(private_files: u64) -> Option<String> {
    (private_files > 0).then(|| {
        format!("{private_files} private files of the world, such as players' data, stayed behind; --private-files takes them along.")
    })
}

/// For the commands that take one scope, where someone may mean a whole Minecraft world.
fn mention_dimensions(console: &Console, snapshot: &Snapshot, scope: &Scope) -> Outcome<()> {
    let settings = snapshot.settings(scope)?;
    let names = Vec::from_iter(
        settings.keys().filter_map(|name| name.strip_prefix("minecraft/dimension/")),
    );
    if !names.is_empty() {
        let names = names.join(", ");
        console.warn(format_args!(
            "the world's dimensions are scopes of their own, which this leaves out: {names}"
        ));
    }
    Ok(())
}
