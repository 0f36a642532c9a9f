//! Reading a chunk's page of a channel. Once read, it stays resident with its chunk.

use std::collections::BTreeMap;
use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;
use std::sync::Arc;

use crate::access::{Snapshot, Transaction};
use crate::error::Result;
use crate::format::{Table, key};
use crate::keys::Coord;
use crate::model::{Chunk, ChunkData, channel_numbers};
use crate::page::{PAGE_BYTES, Sample, Samples};
use crate::runtime::{AnyChannel, Channel, Scope};

/// One chunk's values of a [`Channel`], at index x + 16y + 256z. It derefs to `[T; 4096]`, borrowed
/// from the cache without a copy, and never changes.
#[derive(Clone)]
pub struct ChannelPage<T>(Samples, PhantomData<fn() -> T>);

impl<T: Sample> Deref for ChannelPage<T> {
    type Target = [T; PAGE_BYTES];

    #[inline]
    fn deref(&self) -> &Self::Target {
        self.0.values().expect("the width was checked when the handle was made")
    }
}

impl<T> fmt::Debug for ChannelPage<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ChannelPage").finish_non_exhaustive()
    }
}

impl AnyChannel {
    /// Its page in a chunk that has it loaded.
    #[inline]
    pub fn page_in<'a>(&self, chunk: &'a Chunk) -> Result<Option<&'a Samples>> {
        match chunk.0.channel(self.info().number) {
            Some(page) if page.width() != self.info().width() => Err(Table::Channels
                .damage(format_args!("a page of {self} does not have the declared width"))),
            page => Ok(page),
        }
    }

    pub fn handle_in<T>(&self, chunk: Option<Chunk>) -> Result<Option<ChannelPage<T>>> {
        let Some(chunk) = chunk else { return Ok(None) };
        Ok(self.page_in(&chunk)?.map(|page| ChannelPage(page.clone(), PhantomData)))
    }
}

impl Snapshot {
    /// A chunk's page of a channel. `None` means that every voxel has the default.
    pub fn channel_page<T: Sample>(
        &self,
        channel: &Channel<T>,
        at: Coord,
    ) -> Result<Option<ChannelPage<T>>> {
        self.admit_channel(&channel.0)?;
        channel.0.handle_in(self.chunk_with(channel.scope(), at, channel.info().bit())?)
    }

    /// The chunk, with its pages of a set of channels loaded and resident.
    pub(crate) fn chunk_with(
        &self,
        scope: &Scope,
        at: Coord,
        wanted: u32,
    ) -> Result<Option<Chunk>> {
        let chunk = match self.chunk(scope, at)? {
            Some(chunk) if chunk.0.unloaded(wanted) != 0 => chunk,
            complete => return Ok(complete),
        };
        let (reader, home) = (self.reader(scope)?, chunk.0.home.grid);
        let source =
            if home == scope.number() { None } else { reader.resident(home, at).flatten() };
        let chunk = match source {
            // Going through the template's entry is what shares its pages among instances.
            Some(inherited) => {
                let inherited = self.load_channels(scope, inherited, wanted)?;
                reader.keep(home, at, &Some(inherited.clone()));
                Some(reader.own(inherited))
            }
            None => Some(self.load_channels(scope, chunk, wanted)?),
        };
        reader.keep(scope.number(), at, &chunk);
        Ok(chunk)
    }

    /// Loads a set of channels into a handle to a chunk as this snapshot shows it.
    pub(crate) fn load_channels(
        &self,
        scope: &Scope,
        mut chunk: Chunk,
        wanted: u32,
    ) -> Result<Chunk> {
        for number in channel_numbers(chunk.0.unloaded(wanted)) {
            let page = self.samples_of(&chunk.0, number);
            let page = page.map_err(|error| error.at_damage(scope.chunk_name(chunk.at())))?;
            Arc::make_mut(&mut chunk.0).set_channel(number, Some(page));
        }
        Ok(chunk)
    }

    /// All of a chunk's pages, by their channels' names.
    pub(crate) fn named_pages(
        &self,
        scope: &Scope,
        chunk: &Chunk,
    ) -> Result<BTreeMap<String, Samples>> {
        if chunk.head().contents.channels == 0 {
            return Ok(BTreeMap::new());
        }
        let chunk = self.load_channels(scope, chunk.clone(), u32::MAX)?;
        let mut pages = BTreeMap::new();
        for channel in self.any_channels(scope)? {
            pages.extend(
                channel.page_in(&chunk)?.map(|page| (channel.info().name.clone(), page.clone())),
            );
        }
        match pages.len() == chunk.0.loaded_channels().len() {
            true => Ok(pages),
            false => {
                Err(Table::Settings.damage(format_args!("{scope} lacks a channel's declaration")))
            }
        }
    }

    /// A page that the chunk's head says is there.
    pub(crate) fn samples_of(&self, chunk: &ChunkData, number: u8) -> Result<Samples> {
        if let Some((width, value)) = chunk.head.contents.inline.fill(number) {
            return Ok(self.core.uniform_pages.samples_of(width, value));
        }
        let decode = |row: &[u8]| {
            self.core
                .uniform_pages
                .decode_samples(row)
                .map_err(|error| Table::Channels.damage(error))
        };
        let page = self.tables.get(
            Table::Channels,
            &key::channel_page(chunk.home.grid, number, chunk.at),
            decode,
        )?;
        page.ok_or_else(|| Table::Channels.damage("the chunk's page of a channel is missing"))
    }
}

impl Transaction<'_> {
    /// A chunk's page of a channel, with this transaction's writes.
    pub fn channel_page<T: Sample>(
        &self,
        channel: &Channel<T>,
        at: Coord,
    ) -> Result<Option<ChannelPage<T>>> {
        self.snapshot.admit_channel(&channel.0)?;
        channel.0.handle_in(self.chunk_with(channel.scope(), at, channel.info().bit())?)
    }

    pub(crate) fn chunk_with(
        &self,
        scope: &Scope,
        at: Coord,
        wanted: u32,
    ) -> Result<Option<Chunk>> {
        if !self.drafts.contains_key(&(scope.number(), at)) {
            self.peek_grid(scope)?;
            return self.snapshot.chunk_with(scope, at, wanted);
        }
        let chunk = self.chunk(scope, at)?;
        chunk.map(|chunk| self.snapshot.load_channels(scope, chunk, wanted)).transpose()
    }
}
