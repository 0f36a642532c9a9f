//! A map block of 16³ nodes, read from versions 25 to 29 and written as 29.

use std::cell::RefCell;
use std::collections::BTreeMap;

use super::bytes::{Input, write_count};
use super::inflater::Inflater;
#[cfg(feature = "internals")]
use super::node_state::state_as_text;
use super::node_state::{Metadata, NodeState};
use super::objects::Object;
use super::stored_files::Clock;
use crate::PAGE_BYTES;
use crate::error::{Error, Result};
use crate::limits::check_limit;
use crate::page::Samples;

const OLDEST: u8 = 25;
const LIGHTING_FROM: u8 = 27;
const NEWEST: u8 = 29;
/// The bytes of a node's id, and of its two params.
const WIDTHS: [u8; 2] = [2, 2];
const METADATA_WITH_PRIVATE: u8 = 2;
const TIMER_BYTES: u8 = 10;
const DAY_AND_NIGHT_DIFFER: u8 = 2;
const NOT_GENERATED: u8 = 8;
const STATE_MAGIC: &[u8] = b"L\x01";
/// Begins the state of a chunk that has a block as it came, since it could not be read without a loss.
pub(super) const OPAQUE_MAGIC: &[u8] = b"L\x02";

/// What a block has besides its nodes. It is the chunk's state.
#[derive(Clone, Copy)]
pub(super) struct Header {
    flags: u8,
    /// A bit for each side at which the light is right.
    lighting_complete: u16,
    /// In seconds of the game's time.
    timestamp: u32,
}

impl Header {
    /// Generated, and never yet active.
    pub const NEW: Self = Self { flags: 0, lighting_complete: 0, timestamp: u32::MAX };

    pub fn with_stale_light(self) -> Self {
        Self { flags: self.flags | DAY_AND_NIGHT_DIFFER, lighting_complete: 0, ..self }
    }

    pub fn ungenerated(self) -> Self {
        Self { flags: self.flags | NOT_GENERATED, ..self }
    }

    /// For a block that has got objects. The engine drops those of a block that has not been active
    /// since all objects were cleared, and older engines those of one that never was.
    pub fn keeping_objects(self, clock: Clock) -> Self {
        let would_drop = self.timestamp == u32::MAX || self.timestamp < clock.objects_cleared_at;
        Self { timestamp: if would_drop { clock.now } else { self.timestamp }, ..self }
    }

    pub fn is_generated(self) -> bool {
        self.flags & NOT_GENERATED == 0
    }

    fn read(input: &mut Input<'_>) -> Result<Self> {
        Ok(Self { flags: input.u8()?, lighting_complete: input.u16()?, timestamp: input.u32()? })
    }

    fn write(self, out: &mut Vec<u8>) {
        out.push(self.flags);
        out.extend(self.lighting_complete.to_be_bytes());
        out.extend(self.timestamp.to_be_bytes());
    }

    /// A field that has all its bits set, as most do, is left out. The length tells which.
    pub fn to_state(self) -> Vec<u8> {
        let mut state = Vec::with_capacity(STATE_MAGIC.len() + size_of::<Self>());
        state.extend(STATE_MAGIC.iter().chain([&self.flags]));
        for field in [&self.lighting_complete.to_be_bytes()[..], &self.timestamp.to_be_bytes()] {
            if field.iter().any(|&byte| byte != u8::MAX) {
                state.extend(field);
            }
        }
        state
    }

    pub fn of_state(state: &[u8]) -> Option<Self> {
        let (&flags, rest) = state.strip_prefix(STATE_MAGIC)?.split_first()?;
        let (has_lighting, has_time, mut input) =
            (rest.len() & 2 != 0, rest.len() & 4 != 0, Input(rest));
        let lighting_complete = if has_lighting { input.u16().ok()? } else { u16::MAX };
        let timestamp = if has_time { input.u32().ok()? } else { u32::MAX };
        input.0.is_empty().then_some(Self { flags, lighting_complete, timestamp })
    }
}

pub(super) struct Block {
    pub header: Header,
    /// Ids belong to one block.
    pub names: Vec<(u16, String)>,
    /// One for each node in the order of a page, or one for all.
    pub ids: Vec<u16>,
    /// `None` for zeros.
    pub params: [Option<Samples>; 2],
    pub states: BTreeMap<u16, NodeState>,
    pub objects: Vec<Object>,
    /// Why its metadata is left out. Before version 29 the engine, too, keeps such a block.
    pub fault: Option<Error>,
    /// Whether it went on after all that is known.
    pub has_more: bool,
}

fn expect(found: u8, wanted: u8, what: &str) -> Result<()> {
    match found == wanted {
        true => Ok(()),
        false => Err(Error::invalid(format_args!("its {what} is {found}, and not {wanted}"))),
    }
}

fn node_index(input: &mut Input<'_>) -> Result<u16> {
    match input.u16()? {
        index if usize::from(index) < PAGE_BYTES => Ok(index),
        index => Err(Error::invalid(format_args!("it names node {index} of only {PAGE_BYTES}"))),
    }
}

impl Block {
    pub fn empty() -> Self {
        let (states, objects) = Default::default();
        Self {
            header: Header::NEW,
            names: Vec::new(),
            ids: Vec::new(),
            params: [None, None],
            states,
            objects,
            fault: None,
            has_more: false,
        }
    }

    pub fn decode(bytes: &[u8]) -> Result<Self> {
        thread_local! {
            /// Making one takes longer than decoding a block does.
            static INFLATER: RefCell<Result<Inflater>> = RefCell::new(Inflater::new());
        }
        INFLATER.with_borrow_mut(|inflater| {
            Self::decode_with(bytes, inflater.as_mut().map_err(|error| error.clone())?)
        })
    }

    fn decode_with(bytes: &[u8], inflater: &mut Inflater) -> Result<Self> {
        let (mut block, mut input) = (Self::empty(), Input(bytes));
        let read_widths = |input: &mut Input<'_>| {
            WIDTHS
                .iter()
                .try_for_each(|&width| expect(input.u8()?, width, "width of a node's field"))
        };
        match input.u8()? {
            NEWEST => {
                input = Input(inflater.zstd(input.0)?);
                block.header = Header::read(&mut input)?;
                block.read_names(&mut input)?;
                read_widths(&mut input)?;
                block.read_nodes(&mut input)?;
                block.read_metadata(&mut input).map_err(|error| error.within("its metadata"))?;
                block.read_objects(&mut input)?;
            }
            version @ OLDEST..NEWEST => {
                block.header.flags = input.u8()?;
                block.header.lighting_complete =
                    if version >= LIGHTING_FROM { input.u16()? } else { u16::MAX };
                read_widths(&mut input)?;
                block.read_nodes(&mut Input(inflater.zlib(&mut input)?))?;
                if let Err(error) = block.read_metadata(&mut Input(inflater.zlib(&mut input)?)) {
                    block.states.clear();
                    block.fault = Some(error.within("its metadata is left out"));
                }
                block.read_objects(&mut input)?;
                block.header.timestamp = input.u32()?;
                block.read_names(&mut input)?;
            }
            version => {
                return Err(Error::invalid(format_args!(
                    "it has version {version}, and {OLDEST} to {NEWEST} are read"
                )));
            }
        }
        expect(input.u8()?, TIMER_BYTES, "size of a timer")?;
        for _ in 0..input.u16()? {
            let index = node_index(&mut input)?;
            block.states.entry(index).or_default().timer = Some(*input.array()?);
        }
        block.has_more = !input.0.is_empty();
        Ok(block)
    }

    fn read_names(&mut self, input: &mut Input<'_>) -> Result<()> {
        expect(input.u8()?, 0, "version of the list of names")?;
        for _ in 0..input.u16()? {
            let (id, name) = (input.u16()?, input.string()?);
            check_limit!(MAX_KEY_BYTES, "a node's name", name.len())?;
            let name =
                str::from_utf8(name).map_err(|_| Error::invalid("a node's name is not UTF-8"))?;
            self.names.push((id, name.into()));
        }
        Ok(())
    }

    fn read_nodes(&mut self, input: &mut Input<'_>) -> Result<()> {
        let ids = input.take(2 * PAGE_BYTES)?;
        let distinct = if ids[2..] == ids[..ids.len() - 2] { &ids[..2] } else { ids };
        self.ids = distinct.as_chunks().0.iter().map(|id| u16::from_be_bytes(*id)).collect();
        for page in &mut self.params {
            let values = input.array::<PAGE_BYTES>()?;
            *page = (*values != [0; PAGE_BYTES]).then(|| Samples::new(values));
        }
        Ok(())
    }

    fn read_metadata(&mut self, input: &mut Input<'_>) -> Result<()> {
        let version = input.u8()?;
        if version > METADATA_WITH_PRIVATE {
            return Err(Error::invalid(format_args!(
                "it has version {version}, which is not known"
            )));
        }
        // Without entries there is not even a count.
        for _ in 0..if version == 0 { 0 } else { input.u16()? } {
            let index = node_index(input)?;
            let metadata = Metadata::read(input, version == METADATA_WITH_PRIVATE)?.encode();
            // Of two for one node, the engine keeps the first.
            self.states.entry(index).or_insert(NodeState { timer: None, metadata });
        }
        Ok(())
    }

    fn read_objects(&mut self, input: &mut Input<'_>) -> Result<()> {
        let _version = input.u8()?;
        self.objects = (0..input.u16()?).map(|_| Object::read(input)).collect::<Result<_>>()?;
        Ok(())
    }

    pub fn encode(&self, compressor: &mut zstd::bulk::Compressor<'_>) -> Result<Vec<u8>> {
        Ok([&[NEWEST], &compressor.compress(&self.plain()?)?[..]].concat())
    }

    /// The same for all blocks that have one content, whatever their ids.
    #[cfg(feature = "luanti-server")]
    pub fn into_canonical(mut self) -> Result<Vec<u8>> {
        use crate::interchange::palettes::index_in_first_order;

        // Of two names for one id, the later counts.
        let names = BTreeMap::from_iter(std::mem::take(&mut self.names));
        let ids = index_in_first_order(&mut self.ids);
        let name_of = |id| {
            names.get(&id).cloned().ok_or_else(|| Error::invalid("a node has an id without a name"))
        };
        let used: Vec<String> = ids.into_iter().map(name_of).collect::<Result<_>>()?;
        let first_with =
            |name: &String| used.iter().position(|other| other == name).unwrap_or(0) as u16;
        let merged = Vec::from_iter(used.iter().map(first_with));
        self.ids.iter_mut().for_each(|id| *id = merged[usize::from(*id)]);
        let distinct = index_in_first_order(&mut self.ids);
        self.names =
            (0..).zip(distinct.into_iter().map(|place| used[usize::from(place)].clone())).collect();
        self.plain()
    }

    fn plain(&self) -> Result<Vec<u8>> {
        let mut out = Vec::with_capacity(5 * PAGE_BYTES);
        self.header.write(&mut out);
        out.push(0);
        write_count(&mut out, self.names.len(), "the number of names")?;
        for (id, name) in &self.names {
            out.extend(id.to_be_bytes());
            write_count(&mut out, name.len(), "a name")?;
            out.extend(name.as_bytes());
        }
        out.extend(WIDTHS);
        match self.ids[..] {
            [only] => out.extend([only.to_be_bytes(); PAGE_BYTES].as_flattened()),
            _ => out.extend(self.ids.iter().flat_map(|id| id.to_be_bytes())),
        }
        for page in &self.params {
            out.extend(page.as_ref().and_then(Samples::values).unwrap_or(&[0_u8; PAGE_BYTES]));
        }
        let with_metadata = self.states.iter().filter(|(_, state)| !state.metadata.is_empty());
        match with_metadata.clone().count() {
            0 => out.push(0),
            count => {
                out.push(METADATA_WITH_PRIVATE);
                write_count(&mut out, count, "the number of nodes")?;
            }
        }
        for (index, state) in with_metadata {
            out.extend(index.to_be_bytes().iter().chain(&state.metadata));
        }
        out.push(0);
        write_count(&mut out, self.objects.len(), "the number of its objects")?;
        self.objects.iter().try_for_each(|object| object.write(&mut out))?;
        let timers = self.states.iter().filter_map(|(index, state)| Some((index, state.timer?)));
        out.push(TIMER_BYTES);
        write_count(&mut out, timers.clone().count(), "the number of timers")?;
        timers.for_each(|(index, timer)| out.extend(index.to_be_bytes().into_iter().chain(timer)));
        Ok(out)
    }
}

/// Decodes a map block. If it is sound, returns it as an export would write it.
#[cfg(feature = "internals")]
pub(crate) fn rewrite_block(bytes: &[u8]) -> Result<Vec<u8>> {
    let block = Block::decode(bytes)?;
    block.states.values().for_each(|state| _ = state_as_text(&state.encode()));
    block.encode(&mut zstd::bulk::Compressor::new(0)?)
}

#[cfg(feature = "internals")]
pub(crate) fn read_block(bytes: &[u8]) -> Result<()> {
    Block::decode(bytes).map(drop)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_headers_state_leaves_out_the_usual_fields() {
        let cases = [
            (u16::MAX, u32::MAX, &b"L\x01\x03"[..]),
            (0xff02, u32::MAX, b"L\x01\x03\xff\x02"),
            (u16::MAX, 9, b"L\x01\x03\0\0\0\x09"),
            (0, 9, b"L\x01\x03\0\0\0\0\0\x09"),
        ];
        for (lighting_complete, timestamp, state) in cases {
            assert_eq!(Header { flags: 3, lighting_complete, timestamp }.to_state(), state);
            let read = Header::of_state(state).unwrap();
            assert_eq!(
                (read.flags, read.lighting_complete, read.timestamp),
                (3, lighting_complete, timestamp)
            );
            assert!(Header::of_state(&[state, &[0]].concat()).is_none());
        }
    }
}
