//! Luanti worlds in SQLite, in and out. Needs the feature `luanti`.

mod batches;
mod block;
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

const AIR: &str = "air";
/// What has not been generated.
const IGNORE: &str = "ignore";
const CHANNELS: [&str; 2] = ["param1", "param2"];
/// The start of the names of the settings that keep a world's other files.
const GAME: &str = "luanti/";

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
