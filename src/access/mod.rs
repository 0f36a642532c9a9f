//! The ways into a store: snapshots and their listings, transactions and their receipts.

pub(crate) mod begin;
pub(crate) mod flags;
pub(crate) mod grids;
pub(crate) mod listing;
pub(crate) mod publish;
pub(crate) mod receipt;
pub(crate) mod size;
pub(crate) mod snapshot;
pub(crate) mod transaction;

pub use begin::Run;
pub use listing::{Cursor, Listing};
pub use receipt::Commit;
pub use snapshot::Snapshot;
pub use transaction::Transaction;
