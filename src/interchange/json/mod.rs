//! Chunk, record and edit JSON, as `docs/json.md` gives it. Needs the feature `json`.

mod apply;
mod edits;
mod export;
mod full;
mod import;
mod items;
mod node;
mod parse;
mod shapes;
mod stored;

pub use edits::{EditLine, read_edits};
pub use export::{Detail, export_chunks, export_records, write_chunk, write_record};
#[cfg(feature = "object-storage")]
pub(crate) use full::EntryWriter;
pub use full::export_store;
pub use import::{ImportOptions, Imported, import, rehearse};

/// The setting that keeps a scope's `appId`.
const APP_ID: &str = "appId";
/// The version of the lines that a full export writes.
const FULL_VERSION: u32 = 1;
