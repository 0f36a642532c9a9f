//! A node's metadata, inventory and timer, which become its voxel's state.
#![deny(clippy::indexing_slicing, clippy::unwrap_used)]

use std::fmt::Write;

use super::bytes::Input;
use crate::error::Result;

const MAGIC: &[u8] = b"lua\x01";

#[derive(Default)]
pub(super) struct NodeState {
    /// Its timeout and what has elapsed, in milliseconds.
    pub timer: Option<[u8; 8]>,
    /// As the newest blocks have it, or empty.
    pub metadata: Vec<u8>,
}

pub(super) struct Metadata<'a> {
    /// Key, value, and whether it is private.
    fields: Vec<(&'a [u8], &'a [u8], u8)>,
    inventory: &'a [u8],
}

impl<'a> Metadata<'a> {
    pub fn read(input: &mut Input<'a>, has_private: bool) -> Result<Self> {
        let mut fields = Vec::new();
        for _ in 0..input.u32()? {
            let (key, value) = (input.string()?, input.long_string()?);
            fields.push((key, value, if has_private { input.u8()? } else { 0 }));
        }
        // The inventory has no length. In old worlds it and its lists all end with `end`.
        let (start, mut is_in_list) = (input.0, false);
        loop {
            match input.line()?.split(u8::is_ascii_whitespace).next().unwrap_or_default() {
                b"EndInventory" | b"end" if !is_in_list => break,
                b"EndInventoryList" | b"end" => is_in_list = false,
                b"List" => is_in_list = true,
                _ => {}
            }
        }
        Ok(Self { fields, inventory: start.split_at(start.len() - input.0.len()).0 })
    }

    pub fn encode(&self) -> Vec<u8> {
        let mut out = Vec::from((self.fields.len() as u32).to_be_bytes());
        for &(key, value, private) in &self.fields {
            let lengths = ((key.len() as u16).to_be_bytes(), (value.len() as u32).to_be_bytes());
            out.extend([&lengths.0[..], key, &lengths.1, value, &[private]].concat());
        }
        out.extend(self.inventory);
        out
    }
}

impl NodeState {
    pub fn encode(&self) -> Vec<u8> {
        let timer = self.timer.as_ref().map_or(&[][..], |timer| timer);
        [MAGIC, &[self.timer.is_some().into()], timer, &self.metadata].concat()
    }

    /// With one field of its metadata changed. `None` if it lacks that, or `change` gives nothing.
    pub fn with_field(
        &self,
        key: &[u8],
        change: impl Fn(&[u8]) -> Option<Vec<u8>>,
    ) -> Option<Self> {
        let mut metadata = Metadata::read(&mut Input(&self.metadata), true).ok()?;
        let field = metadata.fields.iter_mut().find(|field| field.0 == key)?;
        let value = change(field.1)?;
        field.1 = &value;
        Some(Self { timer: self.timer, metadata: metadata.encode() })
    }

    /// `None` for state of any other kind.
    pub fn decode(state: &[u8]) -> Option<Self> {
        let mut input = Input(state.strip_prefix(MAGIC)?);
        let timer = if input.u8().ok()? == 0 { None } else { Some(*input.array().ok()?) };
        let metadata = input.0;
        if !metadata.is_empty() {
            Metadata::read(&mut input, true).ok()?;
        }
        input.0.is_empty().then(|| Self { timer, metadata: metadata.into() })
    }
}

/// The state of a node as text: its fields, the items in its inventory and its timer. `None` if the
/// bytes are state of another kind.
///
/// ```
/// # let (store, job) = (chunkvault::Store::in_memory()?, chunkvault::Job::new());
/// # let world = store.scope("")?;
/// let chest = store.voxel(&world, [5, 2, -8])?;
/// let contents = chest.and_then(|chest| chunkvault::luanti::state_as_text(chest.state()?));
/// # assert!(contents.is_none());
/// # Ok::<(), chunkvault::Error>(())
/// ```
pub fn state_as_text(state: &[u8]) -> Option<String> {
    let (state, mut parts) = (NodeState::decode(state)?, Vec::new());
    let quoted = |bytes: &[u8]| {
        format!("\"{}\"", String::from_utf8_lossy(bytes).replace('\\', "\\\\").replace('"', "\\\""))
    };
    if let Ok(metadata) = Metadata::read(&mut Input(&state.metadata), true) {
        let fields = metadata.fields.iter();
        parts.extend(fields.map(|(key, value, _)| format!("{}: {}", quoted(key), quoted(value))));
        let mut lists: Vec<(&[u8], String)> = Vec::new();
        for line in metadata.inventory.split(|&byte| byte == b'\n') {
            if let Some(list) = line.strip_prefix(b"List ") {
                lists.push((list.split(u8::is_ascii_whitespace).next()?, String::new()));
            } else if let Some((item, (_, items))) =
                line.strip_prefix(b"Item ").zip(lists.last_mut())
            {
                _ = write!(items, "{}{}", if items.is_empty() { "" } else { ", " }, quoted(item));
            }
        }
        parts.extend(lists.iter().map(|(name, items)| format!("list {}: [{items}]", quoted(name))));
    }
    if let Some(timer) = state.timer {
        let [timeout, elapsed] =
            bytemuck::must_cast::<_, [[u8; 4]; 2]>(timer).map(i32::from_be_bytes);
        parts.push(format!("timer: {elapsed} of {timeout} ms"));
    }
    Some(format!("{{{}}}", parts.join(", ")))
}
