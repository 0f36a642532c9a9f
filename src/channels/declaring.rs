//! Declaring channels, and finding them.

use crate::access::{Snapshot, Transaction};
use crate::error::{Error, Result};
use crate::format::grid::{channel_info, read_channel_info, write_setting};
use crate::format::{Flag, Table, key};
use crate::limits::check_limit;
use crate::model::{ChannelInfo, ChannelKind, Entry};
use crate::page::Sample;
use crate::runtime::{AnyChannel, Channel, Scope};

impl Snapshot {
    /// A scope's channels, in the order of their declaration. An instance has its template's too.
    pub fn channels(&self, scope: &Scope) -> Result<Vec<ChannelInfo>> {
        let values = self.tagged(scope, key::CHANNEL_TAG, |name| name.channel_number(), Ok)?;
        values.iter().map(|(&number, value)| read_channel_info(number, value)).collect()
    }

    /// The channel with this name.
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let store = Store::in_memory()?;
    /// # let world = store.scope("")?;
    /// # store.write(|tx| tx.declare_channel(&world, "light", ChannelKind::Derived, 0_u8))?;
    /// let light = store.snapshot()?.channel::<u8>(&world, "light")?;
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// `NotFound` if the scope has not declared it. `InvalidInput` if it has another width than `T`.
    pub fn channel<T: Sample>(&self, scope: &Scope, name: &str) -> Result<Channel<T>> {
        let found = self.any_channels(scope)?.into_iter().find(|any| any.info().name == name);
        let missing = || Error::not_found(format_args!("{scope} has no channel {name:?}"));
        Channel::new(found.ok_or_else(missing)?)
    }

    pub(crate) fn any_channels(&self, scope: &Scope) -> Result<Vec<AnyChannel>> {
        let handle = |info| AnyChannel::new(scope, info, !self.tables.has_staged());
        Ok(self.channels(scope)?.into_iter().map(handle).collect())
    }

    /// Refuses a handle from a transaction that failed.
    pub(crate) fn admit_channel(&self, channel: &AnyChannel) -> Result<()> {
        let is_declared_in = |snapshot: &Snapshot| {
            let name = key::channel_name(channel.info().number);
            let value = snapshot.raw_setting(channel.scope(), &name)?;
            Ok::<_, Error>(value.is_some_and(|value| *value == *channel_info(channel.info())))
        };
        if channel.is_committed() {
            return Ok(());
        }
        if is_declared_in(&self.core.snapshot()?)? {
            channel.note_committed();
        } else if !is_declared_in(self)? {
            return Err(Error::not_found(format_args!("{channel} was never committed")));
        }
        Ok(())
    }
}

impl Transaction<'_> {
    /// Gives a scope a [`Channel`] of values of type `T`, unless it has it already, so a game can
    /// call this at each start. A declaration is for good: an undo leaves it.
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let store = Store::in_memory()?;
    /// # let world = store.scope("")?;
    /// let declared = store.write(|tx| tx.declare_channel(&world, "tint", ChannelKind::Authored, 0_u16))?;
    /// let tint: Channel<u16> = declared.into_value();
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// `InvalidInput` if the scope has declared the name with another width, kind or default.
    /// `OverLimit` past [`MAX_CHANNELS`](crate::limits::MAX_CHANNELS). `FlagNotAllowed` for the
    /// flag `channels`.
    pub fn declare_channel<T: Sample>(
        &mut self,
        scope: &Scope,
        name: &str,
        kind: ChannelKind,
        default: T,
    ) -> Result<Channel<T>> {
        let (bits, default) = (8 * size_of::<T>() as u8, default.into());
        let wanted = ChannelInfo { name: name.into(), bits, kind, default, number: 0 };
        self.declare_like(scope, &wanted).and_then(Channel::new)
    }

    /// Gives a scope the channels of another, and returns all that it has then.
    pub(crate) fn declare_all_like(
        &mut self,
        scope: &Scope,
        others: &[AnyChannel],
    ) -> Result<Vec<AnyChannel>> {
        others.iter().try_for_each(|other| self.declare_like(scope, other.info()).map(drop))?;
        self.snapshot.any_channels(scope)
    }

    /// Declares a channel like one that may be another scope's.
    pub(crate) fn declare_like(&mut self, scope: &Scope, like: &ChannelInfo) -> Result<AnyChannel> {
        self.attempt(|tx| {
            tx.grid(scope)?;
            check_limit!(MAX_KEY_BYTES, "the channel's name", like.name.len())?;
            let declared = tx.snapshot.any_channels(scope)?;
            if let Some(known) = declared.iter().find(|known| known.info().name == like.name) {
                let (is, wanted) = (known.info().describe(), like.describe());
                return match is == wanted {
                    true => Ok(known.clone()),
                    false => Err(Error::invalid(format_args!(
                        "{known} is {is}; it cannot be declared again as {wanted}"
                    ))),
                };
            }
            tx.writable(scope)?;
            let number = declared.last().map_or(0, |last| last.info().number + 1);
            check_limit!(MAX_CHANNELS, "the number of channels", usize::from(number) + 1)?;
            tx.set_flag(Flag::Channels)?;
            let (info, name) = (ChannelInfo { number, ..like.clone() }, key::channel_name(number));
            tx.put(Table::Settings, key::setting(scope.number(), &name), |out| {
                write_setting(out, Some(&channel_info(&info)))
            });
            // Without values, so that no undo takes it back from under the pages that need it.
            tx.journal.push(&Entry::Setting { grid: scope.number(), name: &name, values: &[] });
            Ok(AnyChannel::new(scope, info, false))
        })
    }
}
