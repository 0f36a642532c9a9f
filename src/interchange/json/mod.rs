//! Chunk, record and edit JSON, as `docs/json.md` gives it. Needs the feature `json`.

mod apply;
mod channels;
mod edits;
mod export;
mod files;
mod full;
mod import;
mod items;
mod land;
mod matcher;
mod names;
mod node;
mod parse;
mod renumbering;
mod shapes;
mod stored;
mod wide;

pub use edits::{EditLine, read_edits};
pub use export::{Detail, export_chunks, export_records, write_chunk, write_record};
#[cfg(feature = "object-storage")]
pub(crate) use full::EntryWriter;
pub use full::export_store;
pub use import::{ImportDetails, import};
pub use renumbering::read_renumbering;

/// The setting that keeps a scope's `appId`.
const APP_ID: &str = "appId";
/// The latest version of the lines of a full export. Version 2 adds wide pages and channels, and 3
/// a world's files and land that is not generated. A store is written as the earliest version that holds it.
const FULL_VERSION: u32 = 3;
