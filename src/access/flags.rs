//! A transaction's format flags.

use super::transaction::Transaction;
use crate::error::Result;
use crate::format::{Flag, FlagGuards, Table, host_flag, meta};
use crate::limits::check_limit;

impl Transaction<'_> {
    /// Sets a format flag of the host's own, to keep the host's older builds away from blobs that
    /// they would misread. Set it in the commit that first writes such a blob. It is never cleared.
    ///
    /// # Errors
    /// `FlagNotAllowed` unless [`Options::host_flag`](crate::Options::host_flag) declared it.
    pub fn set_host_flag(&mut self, name: &str, guards: FlagGuards) -> Result<()> {
        self.attempt(|tx| {
            check_limit!(MAX_KEY_BYTES, "the flag's name", name.len())?;
            tx.set_named_flag(&host_flag(name), guards)
        })
    }

    pub(crate) fn has_flag(&self, flag: Flag) -> bool {
        self.format.as_ref().unwrap_or(&self.ledger.format).has(flag)
    }

    /// Whether the flag is set, or this program may set it.
    pub(crate) fn may_use(&self, flag: Flag) -> bool {
        self.has_flag(flag) || self.snapshot.core.options.flags.allows(flag)
    }

    pub(crate) fn set_flag(&mut self, flag: Flag) -> Result<()> {
        self.set_named_flag(flag.name(), flag.guards())
    }

    fn set_named_flag(&mut self, flag: &str, guards: FlagGuards) -> Result<()> {
        if self.format.as_mut().unwrap_or(&mut self.ledger.format).flags_mut(guards).contains(flag)
        {
            return Ok(());
        }
        self.snapshot.core.options.flags.allow_setting(flag)?;
        let format = self.format.get_or_insert_with(|| self.ledger.format.clone());
        format.flags_mut(guards).insert(flag.into());
        for key in [meta::FORMAT, meta::FORMAT_COPY] {
            self.snapshot.tables.staged().put(Table::Meta, key, &format.to_row());
        }
        Ok(())
    }
}
