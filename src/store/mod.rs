//! `Store`, `Snapshot` and `Transaction`, with a folder for each subject that they handle.

mod access;
mod areas;
mod boxes;
mod channels;
mod chunks;
mod core;
mod counters;
mod files;
mod handle;
mod history;
mod open;
mod options;
mod pyramid;
mod records;
mod runtime;
mod scopes;
mod views;

pub use access::commit::Commit;
pub use access::listing::{Cursor, Listing};
pub use access::snapshot::Snapshot;
pub use access::transaction::Transaction;
pub use areas::overrides::ListedOverride;
pub use areas::prefetch::Prefetch;
#[cfg(feature = "anvil")]
pub(crate) use areas::unread::Unread;
pub use boxes::field::Field;
pub(crate) use boxes::field::Sealed;
pub use boxes::reads::Gaps;
pub use boxes::steps::Painted;
pub use boxes::writes::Leave;
pub(crate) use channels::handle::AnyChannel;
pub use channels::handle::Channel;
pub use channels::reads::ChannelPage;
#[cfg(any(feature = "anvil", feature = "luanti"))]
pub(crate) use chunks::fresh::FreshChunk;
pub use chunks::reads::Residence;
pub use chunks::remote::SyncState;
pub use chunks::update::ChunkUpdate;
pub use chunks::wire::WireParts;
pub use chunks::writes::Expect;
pub use counters::{Counters, TableUsage};
pub use files::reads::FileReader;
#[cfg(feature = "object-storage")]
pub(crate) use files::reads::{FileChanges, Luggage};
pub(crate) use files::writes::StagedFile;
#[cfg(any(feature = "anvil", feature = "json", feature = "luanti"))]
pub(crate) use files::writes::check_file_size;
pub use handle::{Run, Store};
pub use history::edits::{ChannelEdit, CommitInfo, Edit};
pub use history::feed::{Change, Subject, Subscription};
pub use history::filter::HistoryFilter;
pub(crate) use history::journal::row_cost;
pub use history::record_edits::RecordEdit;
pub use history::retention::Purged;
pub use history::revert::{Conflict, OnConflict, Reversal, Revert};
pub use options::Options;
pub use pyramid::reads::PyramidPage;
pub use records::writes::Cargo;
pub use scopes::directory::Location;
pub use scopes::dropping::Unplaced;
pub use scopes::handle::Scope;
pub use scopes::reads::ScopeInfo;
pub use views::handle::{View, ViewEvent};
pub use views::plan::ViewPlan;
