//! What a transaction has changed, as typed values, and how those become rows.

pub(crate) mod changes;
pub(crate) mod draft;
pub(crate) mod encoding;
mod rows;
