//! The blocks of one section, in each of the ways that Minecraft has stored them.

use smallvec::SmallVec;
use xxhash_rust::xxh3::xxh3_64;

use super::packing::{Grid, Packing, is_in_first_order};
use super::remarks::Remarks;
use super::versions::{Era, LOWERCASE_KEYS_FROM, PADDED_FROM};
use crate::PAGE_BYTES;
use crate::error::{Error, Result};
use crate::interchange::block_names::{self, AIR, is_air, is_word};
use crate::interchange::nbt::{self, Compound, Tag};
use crate::interchange::palettes::index_in_first_order;

const BARE_NAMES: &str = "From Minecraft 26.3 a bare name means the block's default state. It is kept \
    as it is, so oak_log and oak_log[axis=y] are two types. Palette entries with a bare name";

/// Before 1.13: a byte of id and a nibble of data, which mods widen in several ways. The mod
/// NotEnoughIDs has whole ids and data, big-endian, which outrank the narrow arrays.
const NUMBERED_ARRAYS: [(&str, usize); 6] = [
    ("Blocks", PAGE_BYTES),
    ("Data", PAGE_BYTES / 2),
    ("Add", PAGE_BYTES / 2),
    ("Add2", PAGE_BYTES / 2),
    ("Blocks16", PAGE_BYTES * 2),
    ("Data16", PAGE_BYTES * 2),
];

/// Whether a section's field is about its blocks.
pub(super) fn holds_blocks(field: &[u8]) -> bool {
    matches!(field, b"block_states" | b"Palette" | b"BlockStates")
        || NUMBERED_ARRAYS.iter().any(|(name, _)| name.as_bytes() == field)
}

/// How much it takes, besides the blocks, to write a section again as it was.
#[derive(Clone, Copy, PartialEq, PartialOrd, Eq, Ord)]
pub(super) enum Form {
    /// Nothing: the game would write the same.
    Usual,
    /// Its palette, which has another order or spelling, or entries that no block has.
    OwnPalette,
    /// All of it.
    Odd,
}

pub(super) struct Blocks {
    /// In the order in which they first appear, each once.
    pub states: Vec<String>,
    /// Into `states`, in Minecraft's order. `None` if there is one state.
    pub indices: Option<Box<Grid>>,
    pub era: Era,
    pub form: Form,
}

impl Blocks {
    pub fn air() -> Self {
        Self { states: vec![AIR.into()], indices: None, era: Era::Containers, form: Form::Usual }
    }

    /// `None` for a section that holds only light.
    pub fn read(
        section: &Compound<'_>,
        data_version: i32,
        remarks: &mut Remarks,
    ) -> Result<Option<Self>> {
        let has_ids = section.any(&["Blocks", "Blocks16"]).is_some();
        let count_fields = || section.0.iter().filter(|(name, _)| holds_blocks(name)).count();
        let (era, palette, longs, other_fields) =
            match (section.get("block_states"), section.get("Palette")) {
                (Some(container), _) => {
                    let (mut palette, mut longs, mut others) = (None, None, count_fields() - 1);
                    for (name, tag) in container.fields() {
                        match name {
                            b"palette" if tag.kind == nbt::LIST => palette = Some(tag),
                            b"data" => longs = Some(tag),
                            _ => {
                                remarks.section_fields.add(&String::from_utf8_lossy(name));
                                others += 1;
                            }
                        }
                    }
                    let palette =
                        palette.ok_or_else(|| Error::invalid("its block_states has no palette"))?;
                    (Era::Containers, palette, longs, others)
                }
                (_, Some(palette)) if palette.kind == nbt::LIST => {
                    let others = count_fields().saturating_sub(2);
                    (Era::Palettes, palette, section.get("BlockStates"), others)
                }
                // The mod JustEnoughIDs has an array of `id << 4 | data` here.
                (_, Some(palette)) if palette.kind == nbt::INTS && has_ids => {
                    let palette: Option<Vec<i32>> = palette.ints().map(Iterator::collect);
                    return Self::numbered(section, palette.as_deref()).map(Some);
                }
                (_, Some(_)) => {
                    return Err(Error::invalid("its Palette has a form that is not known"));
                }
                _ if has_ids => return Self::numbered(section, None).map(Some),
                _ if section.get("BlockStates").is_some() => {
                    return Err(Error::invalid("it has block indices and no palette"));
                }
                _ => {
                    let has_data = section.any(&["Data", "Data16"]).is_some();
                    remarks
                        .count("Sections left out for having Data and no Blocks", has_data.into());
                    return Ok(None);
                }
            };
        remarks.count(
            "Sections whose numbered blocks are left out for their palette's",
            has_ids.into(),
        );
        let form = if other_fields == 0 { Form::Usual } else { Form::Odd };
        let mut blocks = Self { states: Vec::new(), indices: None, era, form };
        for entry in palette.items().take(usize::from(u16::MAX) + 1) {
            let (name, is_usual) = state_name(entry, data_version, remarks)?;
            blocks.states.push(name);
            blocks.needs(!is_usual, Form::OwnPalette);
        }
        if blocks.states.is_empty() || blocks.states.len() > usize::from(u16::MAX) {
            let entries = palette.items().count();
            return Err(Error::invalid(format_args!("its palette has {entries} entries")));
        }
        blocks.unpack(longs, data_version >= PADDED_FROM)?;
        Ok(Some(blocks))
    }

    fn needs(&mut self, is_needed: bool, form: Form) {
        if is_needed {
            self.form = self.form.max(form);
        }
    }

    fn unpack(&mut self, longs: Option<Tag<'_>>, is_padded: bool) -> Result<()> {
        let (states, has_longs) = (self.states.len(), longs.is_some());
        let longs = longs.and_then(Tag::longs).unwrap_or_default();
        if states == 1 {
            let is_usual = match self.era {
                Era::Containers => !has_longs,
                _ => longs == [[0; 8]; PAGE_BYTES / 16],
            };
            self.needs(!is_usual, Form::Odd);
            return Ok(());
        }
        let usual = Packing::for_palette(states, 4, is_padded);
        // Some servers use more bits than the palette needs, which shows in the length.
        let mut packings = (usual.bits..=16).map(|bits| Packing { bits, is_padded });
        let Some(packing) = packings.find(|packing| packing.longs_for(PAGE_BYTES) == longs.len())
        else {
            return Err(Error::invalid(format_args!(
                "{} longs cannot hold indices into {states} states",
                longs.len()
            )));
        };
        let mut indices = Box::new([0; PAGE_BYTES]);
        let is_clean = packing.unpack(longs, &mut *indices);
        self.needs(!is_clean || packing.bits != usual.bits, Form::Odd);

        let mut hashes: SmallVec<[u64; 64]> =
            self.states.iter().map(|state| xxh3_64(state.as_bytes())).collect();
        hashes.sort_unstable();
        let has_twins = hashes.windows(2).any(|pair| pair[0] == pair[1]);
        if has_twins || !is_in_first_order(&indices, states) {
            self.put_in_first_order(&mut indices)?;
            self.needs(true, if has_twins { Form::Odd } else { Form::OwnPalette });
        }
        self.indices = (self.states.len() > 1).then_some(indices);
        Ok(())
    }

    fn put_in_first_order(&mut self, indices: &mut Grid) -> Result<()> {
        let (used, mut names) = (index_in_first_order(indices), Seen::<String>::default());
        let mut merged: Vec<u16> = Vec::with_capacity(used.len());
        for index in used {
            let states = self.states.len();
            let name: &mut String = self.states.get_mut(usize::from(index)).ok_or_else(|| {
                Error::invalid(format_args!("a block has state {index} of only {states}"))
            })?;
            merged.push(names.insert_full(std::mem::take(name)).0 as u16);
        }
        if names.len() < merged.len() {
            indices.iter_mut().for_each(|index| *index = merged[usize::from(*index)]);
        }
        self.states = names.into_iter().collect();
        Ok(())
    }

    fn numbered(section: &Compound<'_>, palette: Option<&[i32]>) -> Result<Self> {
        let mut arrays = [None::<&[u8]>; NUMBERED_ARRAYS.len()];
        for (array, (name, length)) in arrays.iter_mut().zip(NUMBERED_ARRAYS) {
            *array = section.get(name).map(|tag| tag.bytes().unwrap_or_default());
            if let Some(found) = array.map(<[u8]>::len).filter(|&found| found != length) {
                return Err(Error::invalid(format_args!(
                    "its {name} has {found} bytes, and not {length}"
                )));
            }
        }
        let is_usual = palette.is_none()
            && section.get("BlockStates").is_none()
            && matches!(arrays, [Some(_), Some(_), add, None, None, None]
                if add.is_none_or(|add| add.iter().any(|&byte| byte != 0)));
        let (states, indices) = match arrays {
            [Some(ids), Some(data), add, ..] if is_usual => usual_numbers(ids, data, add),
            _ => modded_numbers(arrays, palette)?,
        };
        let name = |pair: [u32; 2]| match pair {
            [0, 0] => AIR.into(),
            [id, data] => format!("{id}:{data}"),
        };
        Ok(Self {
            indices: (states.len() > 1).then_some(indices),
            states: states.into_iter().map(name).collect(),
            era: Era::Numbers,
            form: if is_usual { Form::Usual } else { Form::Odd },
        })
    }

    /// How many blocks have each state.
    pub fn counts(&self) -> Vec<u64> {
        let Some(indices) = &self.indices else { return vec![PAGE_BYTES as u64] };
        let mut counts = vec![0; self.states.len()];
        indices.iter().for_each(|&index| counts[usize::from(index)] += 1);
        counts
    }

    /// How many blocks are no kind of air.
    pub fn count_solid(&self) -> u64 {
        let count = |state: u16| match &self.indices {
            Some(indices) => indices.iter().map(|&index| u16::from(index == state)).sum::<u16>(),
            None => PAGE_BYTES as u16,
        };
        let air = (0..).zip(&self.states).filter(|(_, name)| is_air(name));
        PAGE_BYTES as u64 - air.map(|(state, _)| u64::from(count(state))).sum::<u64>()
    }

    pub fn is_plain_air(&self) -> bool {
        self.states == [AIR]
    }
}

type Seen<T> = indexmap::IndexSet<T, foldhash::fast::RandomState>;
/// The id and data of each state, and indices into those.
type Numbers = (Vec<[u32; 2]>, Box<Grid>);

fn usual_numbers(ids: &[u8], data: &[u8], add: Option<&[u8]>) -> Numbers {
    let mut states = Box::new([0; PAGE_BYTES]);
    let nibbles = data.iter().zip(add.unwrap_or(&[0; PAGE_BYTES / 2]));
    let pairs = states.as_chunks_mut::<2>().0.iter_mut().zip(ids.as_chunks::<2>().0);
    for ((pair, ids), (&data, &add)) in pairs.zip(nibbles) {
        let ([first, second], data, add) = (ids.map(u16::from), u16::from(data), u16::from(add));
        *pair = [add << 12 | first << 4 | data & 15, add >> 4 << 12 | second << 4 | data >> 4];
    }
    let palette = index_in_first_order(&mut *states);
    (palette.into_iter().map(|state| [state >> 4, state & 15].map(u32::from)).collect(), states)
}

fn modded_numbers(arrays: [Option<&[u8]>; 6], palette: Option<&[i32]>) -> Result<Numbers> {
    let [ids, data, high_ids, higher_ids, wide_ids, wide_data] = arrays;
    let byte =
        |array: Option<&[u8]>, index: usize| array.map_or(0, |array| u32::from(array[index]));
    let nibble = |array, block: usize| byte(array, block / 2) >> (block % 2 * 4) & 0xf;
    let wide = |array, block: usize| byte(array, 2 * block) << 8 | byte(array, 2 * block + 1);
    let (mut seen, mut indices) = (Seen::default(), Box::new([0; PAGE_BYTES]));
    for (block, index) in indices.iter_mut().enumerate() {
        let id = match wide_ids {
            Some(_) => wide(wide_ids, block),
            None => {
                byte(ids, block) | nibble(high_ids, block) << 8 | nibble(higher_ids, block) << 12
            }
        };
        let data = if wide_data.is_some() { wide(wide_data, block) } else { nibble(data, block) };
        let mut pair = [id, data];
        if let Some(palette) = palette {
            let index = id << 4 | data;
            let Some(state) = palette.get(index as usize) else {
                return Err(Error::invalid(format_args!(
                    "a block has state {index} of only {}",
                    palette.len()
                )));
            };
            pair = [state.cast_unsigned() >> 4, state.cast_unsigned() & 0xf];
        }
        *index = seen.insert_full(pair).0 as u16;
    }
    Ok((seen.into_iter().collect(), indices))
}

/// The keys of a palette entry's name and properties.
pub(super) fn entry_keys(data_version: i32) -> [&'static str; 2] {
    if data_version >= LOWERCASE_KEYS_FROM { ["id", "properties"] } else { ["Name", "Properties"] }
}

/// A palette entry's name as a type, and whether an export would spell the entry the same.
pub(super) fn state_name(
    entry: Tag<'_>,
    data_version: i32,
    remarks: &mut Remarks,
) -> Result<(String, bool)> {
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
