//! A transaction's format flags.

use super::transaction::Transaction;
use crate::error::Result;
use crate::format::{Flag, FlagGuards, Table, host_flag, meta};
use crate::limits::check_limit;

use crate::error::{Error, ErrorKind};
use crate::format::Span;
use crate::storage::Step;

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
        self.write_format();
        Ok(())
    }

    /// Refuses chunks and records from another version of the game, whose numbers mean other types. A
    /// tool's store that has neither yet takes that version on.
    pub(crate) fn admit_types_of(&mut self, game_version: u32) -> Result<()> {
        let format = self.format.as_ref().unwrap_or(&self.ledger.format).clone();
        let own = format.game_version();
        if own == game_version {
            return Ok(());
        }
        let mut is_free = own == 0 && self.snapshot.core.options.flags.game_version().is_none();
        let rows = self.with_own_writes().tables;
        for table in [Table::Parts, Table::Records] {
            rows.scan(table, &Span::all(), |_, _| {
                is_free = false;
                Ok(Step::Stop)
            })?;
        }
        if !is_free {
            let message = format_args!(
                "the source is of version {game_version} of the game, and this store of {own}; renumber the older one"
            );
            return Err(Error::new(ErrorKind::WrongVersion, message).with_current(Some(own.into())));
        }
        self.format = Some(format.with_game_version(game_version));
        self.write_format();
        Ok(())
    }

    fn write_format(&mut self) {
        let row = self.format.as_ref().unwrap_or(&self.ledger.format).to_row();
        for key in [meta::FORMAT, meta::FORMAT_COPY] {
            self.snapshot.tables.staged().put(Table::Meta, key, &row);
        }
    }
}
