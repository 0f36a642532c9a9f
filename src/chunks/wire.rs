//! A stored chunk as bytes for a client.

use std::fmt::Debug;

use super::reads::{Shell, check_range};
use crate::access::Snapshot;
use crate::error::{Error, Result};
use crate::format::chunk::read_part;
use crate::format::{Table, key};
use crate::keys::Coord;
use crate::model::{ChangedParts, Chunk, WireChunk};
use crate::page::{Effort, Samples};
use crate::runtime::{AnyChannel, Channel, Scope};

/// Which parts of a chunk [`Snapshot::wire_bytes`] or a view's [deltas](crate::ViewPlan::deltas) send
/// besides its types.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct WireParts {
    pub(crate) voxel_state: bool,
    pub(crate) state: bool,
    pub(crate) lods: bool,
    /// In the order of their names.
    pub(crate) channels: Vec<AnyChannel>,
}

impl WireParts {
    /// The page, and the overrides without their state.
    pub fn new() -> Self {
        Self::default()
    }

    /// Also the state of the overrides, such as what chests hold.
    pub fn voxel_state(self) -> Self {
        Self { voxel_state: true, ..self }
    }

    /// Also the chunk's state.
    pub fn state(self) -> Self {
        Self { state: true, ..self }
    }

    /// Also its LODs.
    pub fn lods(self) -> Self {
        Self { lods: true, ..self }
    }

    /// Also its values of a channel. Where they are all the default, that takes a few bytes.
    pub fn channel<T>(mut self, channel: &Channel<T>) -> Self {
        if let Err(place) =
            self.channels.binary_search_by_key(&&channel.0.info().name, |other| &other.info().name)
        {
            self.channels.insert(place, channel.0.clone());
        }
        self
    }

    /// Which of a commit's changes they show.
    pub(crate) fn as_changed(&self) -> ChangedParts {
        let channels = self.channels.iter().fold(0, |set, channel| set | channel.info().bit());
        ChangedParts { types: true, state: self.state, lods: self.lods, channels }
    }

    /// The page and the overrides, with as much of them as is to be sent.
    pub(crate) fn voxels_of(&self, chunk: &Chunk) -> WireChunk {
        let mut wire = WireChunk::from(chunk);
        if self.voxel_state {
            let overrides = chunk.overrides().map(|(at, entry)| (at, entry.voxel.clone()));
            wire.overrides = overrides.collect();
        }
        wire
    }
}

impl Snapshot {
    /// A chunk as bytes for [`WireChunk::from_bytes`], if there is one. What is resident needs no disk.
    /// Of any other chunk the stored pages are sent as they are, and it does not become resident.
    ///
    /// ```
    /// use chunkvault::{Store, WireChunk, WireParts};
    ///
    /// let store = Store::in_memory()?;
    /// let world = store.scope("")?;
    /// store.write(|tx| tx.set_voxel(&world, [1, 0, 0], 700))?;
    /// let bytes = store.snapshot()?.wire_bytes(&world, [0, 0, 0], &WireParts::new())?.expect("it exists");
    ///
    /// let mut types = [0; 4096];
    /// WireChunk::from_bytes(&bytes)?.resolved_types(&mut types); // on the client
    /// assert_eq!(types[1], 700);
    /// # Ok::<(), chunkvault::Error>(())
    /// ```
    ///
    /// # Errors
    /// `InvalidInput` for a channel of another scope.
    pub fn wire_bytes(
        &self,
        scope: &Scope,
        at: Coord,
        parts: &WireParts,
    ) -> Result<Option<Vec<u8>>> {
        if let Some(channel) = parts.channels.iter().find(|channel| channel.scope() != scope) {
            return Err(Error::invalid(format_args!("{scope} does not have the {channel}")));
        }
        let encode = || {
            let Some((chunk, stored_page)) = self.undecoded(scope, at)? else { return Ok(None) };
            let (head, home, mut wire) = (chunk.head(), chunk.0.home, parts.voxels_of(&chunk));
            self.add_blobs(&chunk, parts, &mut wire)?;
            let mut channels = Vec::new();
            for info in parts.channels.iter().map(AnyChannel::info) {
                let page =
                    match (chunk.0.channel(info.number), head.contents.inline.fill(info.number)) {
                        _ if head.contents.channels & info.bit() == 0 => {
                            Some(Samples::encode_uniform(info.width(), info.default).collect())
                        }
                        (_, Some((width, value))) => {
                            Some(Samples::encode_uniform(width, value).collect())
                        }
                        (Some(loaded), _) => Some(loaded.encode(Effort::Fast)),
                        _ => self.tables.get(
                            Table::Channels,
                            &key::channel_page(home.grid, info.number, at),
                            |row| Ok(row.to_vec()),
                        )?,
                    };
                channels.push((
                    info.name.as_str(),
                    page.ok_or_else(|| {
                        Table::Channels.damage("the chunk's page of a channel is missing")
                    })?,
                ));
            }
            match &wire.page {
                Some(page) => page.with_encoded(|page| wire.encode_with(Some(page), &channels)),
                None => wire.encode_with(stored_page.as_deref(), &channels),
            }
            .map(Some)
        };
        encode().map_err(|error: Error| error.at_damage(scope.chunk_name(at)))
    }

    /// The chunk's state and its LODs, where `parts` names them.
    pub(crate) fn add_blobs(
        &self,
        chunk: &Chunk,
        parts: &WireParts,
        wire: &mut WireChunk,
    ) -> Result<()> {
        let (head, home) = (chunk.head(), chunk.0.home);
        wire.state =
            (parts.state && head.has_state()).then(|| self.state_at(head, home)).transpose()?;
        wire.lods = if parts.lods { self.lods_at(head, home, ..)? } else { Vec::new() };
        Ok(())
    }

    /// The resident chunk, or else one without its page, and that page as it is stored.
    fn undecoded(&self, scope: &Scope, at: Coord) -> Result<Option<(Chunk, Option<Vec<u8>>)>> {
        let reader = self.reader(scope)?;
        check_range(scope, at)?;
        if let Some(resident) = reader.resident(scope.number(), at) {
            return Ok(resident.map(|chunk| (chunk, None)));
        }
        for grid in [scope.number()].into_iter().chain(reader.template) {
            let read = |row: &[u8]| {
                Ok(read_part(at, row)?.map(|part| (part.head, part.page.map(<[u8]>::to_vec))))
            };
            if let Some(found) = self.tables.get(Table::Parts, &key::chunk(grid, at), read)? {
                return found
                    .map(|(head, page)| {
                        Ok((reader.complete(Shell { at, grid, head, page: None })?, page))
                    })
                    .transpose();
            }
        }
        Ok(None)
    }
}
