//! `Store`, `Snapshot` and `Transaction`, with a folder for each subject that they handle.

mod access;
mod areas;
mod chunks;
mod core;
mod counters;
mod handle;
mod history;
mod open;
mod options;
mod records;
mod runtime;
mod scopes;

pub use access::commit::Commit;
pub use access::listing::{Cursor, Listing};
pub use access::snapshot::Snapshot;
pub use access::transaction::Transaction;
pub use areas::overrides::ListedOverride;
pub use areas::prefetch::Prefetch;
pub use chunks::reads::Residence;
pub use chunks::remote::SyncState;
pub use chunks::update::ChunkUpdate;
pub use chunks::writes::Expect;
pub use counters::{Counters, TableUsage};
pub use handle::{Run, Store};
pub use history::edits::{CommitInfo, Edit};
pub use history::feed::{Change, Subject, Subscription};
pub use history::filter::HistoryFilter;
pub(crate) use history::journal::row_cost;
pub use history::retention::Purged;
pub use history::revert::{Conflict, Reversal, Revert};
pub use options::Options;
pub use records::writes::Cargo;
pub use scopes::directory::Location;
pub use scopes::handle::Scope;
pub use scopes::reads::ScopeInfo;
