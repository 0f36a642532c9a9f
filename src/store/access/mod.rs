//! The ways into a store: snapshots and their listings, transactions and their receipts.

pub(super) mod commit;
pub(super) mod listing;
pub(super) mod snapshot;
pub(super) mod transaction;
pub(super) mod turns;
