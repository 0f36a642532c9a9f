//! Luanti worlds in SQLite, in and out, with the feature `luanti`. With `luanti-server`, also a server's live map.

mod batches;
mod block;
mod block_maker;
mod bytes;
mod convert;
mod database;
mod details;
mod early_edits;
mod export;
pub(super) mod game;
mod import;
mod inflater;
mod land;
mod live;
mod node_state;
mod nodes;
mod objects;
mod own_files;
mod param2;
#[cfg(feature = "luanti-server")]
pub(crate) mod serving;
mod stored_files;
mod turning;
mod writer;

use std::path::Path;

use crate::error::Result;

pub use details::ImportDetails;
pub use export::export;
pub use import::import;
pub use node_state::state_as_text;
pub use nodes::{add_nodes_mod, set_nodes};
#[cfg(feature = "luanti-server")]
pub use serving::{LiveWorld, leave};

const AIR: &str = "air";
/// What has not been generated.
const IGNORE: &str = "ignore";
const CHANNELS: [&str; 2] = ["param1", "param2"];
/// The start of the names of the settings that keep a world's other files.
const GAME: &str = "luanti/";
/// The file that has a live map's save while that enters in steps.
const UNFINISHED_SAVE: &str = "chunkvault/luanti save";
/// A live map's store, in its world's folder.
const VAULT_FILE: &str = "map.vault";

fn is_solid(name: &str) -> bool {
    name != AIR && name != IGNORE
}

/// Has `write` make the files of a mod, by their paths within a world's folder.
fn write_mod(name: &str, code: &str, write: impl Fn(&Path, &str) -> Result<()>) -> Result<()> {
    let folder = Path::new("worldmods").join(name);
    write(&folder.join("mod.conf"), &format!("name = {name}\n"))?;
    write(&folder.join("init.lua"), code)
}

#[cfg(feature = "internals")]
pub(crate) use block::{read_block, rewrite_block};
