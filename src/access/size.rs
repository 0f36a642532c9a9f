//! What a transaction counts against its limits.

use std::ops::AddAssign;

use crate::error::Result;
use crate::limits::check_limit;

#[derive(Clone, Copy, Default)]
pub(crate) struct Size {
    pub row_bytes: usize,
    /// Pages and blobs, before they are packed.
    pub written_bytes: usize,
    pub memory_bytes: usize,
}

impl Size {
    #[inline]
    pub fn check(self) -> Result<()> {
        check_limit!(MAX_TRANSACTION_MEMORY_BYTES, "the transaction's memory", self.memory_bytes)?;
        self.check_bytes()
    }

    #[inline]
    pub fn check_bytes(self) -> Result<()> {
        check_limit!(
            MAX_TRANSACTION_BYTES,
            "the transaction",
            self.row_bytes.max(self.written_bytes)
        )
    }
}

impl AddAssign for Size {
    fn add_assign(&mut self, other: Self) {
        self.row_bytes += other.row_bytes;
        self.written_bytes += other.written_bytes;
        self.memory_bytes += other.memory_bytes;
    }
}
