//! Block states, from the entries of palettes and from the numbers of before 1.13.

use std::cell::RefCell;
use std::sync::{Arc, LazyLock};

use foldhash::HashMap;
use smallvec::SmallVec;
use xxhash_rust::xxh3::xxh3_64;

use super::remarks::Remarks;
use super::versions::LOWERCASE_KEYS_FROM;
use crate::error::{Error, Result};
use crate::interchange::block_names::{self, AIR, is_air, is_word};
use crate::interchange::nbt::{self, Tag};

const BARE_NAMES: &str = "From Minecraft 26.3 a bare name means the block's default state. It is kept \
    as it is, so oak_log and oak_log[axis=y] are two types. Palette entries with a bare name";

/// A thread forgets the states that it has met when they are this many.
const MAX_REMEMBERED: usize = 1 << 13;
const MAX_REMEMBERED_ENTRY_BYTES: usize = 512;

type Known<K> = HashMap<K, Arc<State>>;

thread_local! {
    /// A world repeats a few hundred entries without end. The usual ones are known by their bytes,
    /// with the older keys and with the newer.
    static ENTRIES: RefCell<[Known<Box<[u8]>>; 2]> = RefCell::default();
    static NUMBERED: RefCell<Known<[u32; 2]>> = RefCell::default();
}

pub(super) struct State {
    /// Its name as a type.
    pub name: String,
    /// Of the name.
    pub digest: u64,
    /// Any kind of air.
    pub is_air: bool,
}

fn remember<K: Eq + std::hash::Hash>(known: &mut Known<K>, key: K, state: &Arc<State>) {
    if known.len() == MAX_REMEMBERED {
        known.clear();
    }
    known.insert(key, state.clone());
}

impl State {
    fn named(name: String) -> Arc<Self> {
        Arc::new(Self { digest: xxh3_64(name.as_bytes()), is_air: is_air(&name), name })
    }

    pub fn air() -> Arc<Self> {
        static PLAIN: LazyLock<Arc<State>> = LazyLock::new(|| State::named(AIR.into()));
        PLAIN.clone()
    }

    pub fn numbered(pair @ [id, data]: [u32; 2]) -> Arc<Self> {
        NUMBERED.with_borrow_mut(|known| {
            known.get(&pair).cloned().unwrap_or_else(|| {
                let state =
                    Self::named(if pair == [0; 2] { AIR.into() } else { format!("{id}:{data}") });
                remember(known, pair, &state);
                state
            })
        })
    }

    /// Also returns whether an export would spell the entry the same.
    pub fn of_entry(
        entry: Tag<'_>,
        data_version: i32,
        remarks: &mut Remarks,
    ) -> Result<(Arc<Self>, bool)> {
        ENTRIES.with_borrow_mut(|known| {
            let known = &mut known[usize::from(data_version >= LOWERCASE_KEYS_FROM)];
            if let Some(state) = known.get(entry.body).filter(|_| entry.kind == nbt::COMPOUND) {
                return Ok((state.clone(), true));
            }
            let (name, is_usual) = read_entry(entry, data_version, remarks)?;
            let state = Self::named(name);
            if is_usual && entry.body.len() <= MAX_REMEMBERED_ENTRY_BYTES {
                remember(known, entry.body.into(), &state);
            }
            Ok((state, is_usual))
        })
    }
}

/// The keys of a palette entry's name and properties.
pub(super) fn entry_keys(data_version: i32) -> [&'static str; 2] {
    if data_version >= LOWERCASE_KEYS_FROM { ["id", "properties"] } else { ["Name", "Properties"] }
}

fn read_entry(entry: Tag<'_>, data_version: i32, remarks: &mut Remarks) -> Result<(String, bool)> {
    let unknown = || Error::invalid("a palette entry has a form that is not known");
    let [name_key, properties_key] = entry_keys(data_version).map(str::as_bytes);
    let mut is_bare = entry.kind == nbt::STRING;
    let (mut block, mut given, mut is_usual) = (is_bare.then_some(entry), None, !is_bare);
    for (field, tag) in entry.fields() {
        let was_given = match field {
            // A list of mixed types wraps each element that is no compound under an empty name.
            b"Name" | b"id" | b"" => block.replace(tag).is_some(),
            b"Properties" | b"properties" => given.replace(tag).is_some(),
            _ => {
                remarks.section_fields.add(&format!("palette.{}", String::from_utf8_lossy(field)));
                false
            }
        };
        is_bare |= field.is_empty();
        is_usual &= !was_given && (field == name_key || field == properties_key);
    }
    let block = block.and_then(Tag::text).ok_or_else(unknown)?;
    is_usual &= block.split_once(':').is_some_and(|(space, path)| is_word(space) && is_word(path))
        && block_names::numbered(&block).is_none();
    let mut properties = SmallVec::<[_; 8]>::new();
    if let Some(given) = given {
        for (key, value) in given.fields() {
            let pair = nbt::decode_text(key).zip(value.text()).ok_or_else(unknown)?;
            is_usual &= is_word(&pair.0) && is_word(&pair.1);
            properties.push(pair);
        }
        is_usual &= !properties.is_empty();
        if given.kind != nbt::COMPOUND {
            return Err(unknown());
        }
    }
    let name = block_names::join(&block, &mut properties);
    remarks.count(BARE_NAMES, (is_bare && !is_air(&name)).into());
    crate::limits::check_limit!(MAX_KEY_BYTES, "a block state's name", name.len())?;
    Ok((name, is_usual))
}
