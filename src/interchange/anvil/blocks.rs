//! The blocks of one section, in each of the ways that Minecraft has stored them.

use std::sync::Arc;

use smallvec::{SmallVec, smallvec};

use super::own_palette::OwnPalette;
use super::packing::Packing;
use super::remarks::Remarks;
use super::states::State;
use super::versions::{Era, PADDED_FROM};
use crate::PAGE_BYTES;
use crate::error::{Error, Result};
use crate::interchange::block_names::AIR;
use crate::interchange::nbt::{self, Compound, Tag};
use crate::interchange::palettes::{Grid, Indices, Palette};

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

type States = SmallVec<[Arc<State>; 2]>;

pub(super) struct Blocks {
    /// In the order in which they first appear, each once.
    pub states: States,
    /// Into `states`, in Minecraft's order.
    pub indices: Indices,
    pub era: Era,
    pub form: Form,
    /// Empty unless the form is [`Form::OwnPalette`].
    pub own_palette: OwnPalette,
}

impl Blocks {
    fn new(states: States, indices: Indices, era: Era, form: Form) -> Self {
        Self { states, indices, era, form, own_palette: OwnPalette::default() }
    }

    pub fn air() -> Self {
        Self::new(smallvec![State::air()], Indices::Zero, Era::Containers, Form::Usual)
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
        let (mut blocks, mut unusual) =
            (Self::new(States::new(), Indices::Zero, era, form), Vec::new());
        blocks.states.reserve_exact(palette.item_count().min(PAGE_BYTES));
        for (place, entry) in (0..=u16::MAX).zip(palette.items()) {
            let (state, is_usual) = State::of_entry(entry, data_version, remarks)?;
            blocks.states.push(state);
            unusual.extend((!is_usual).then_some(place));
        }
        let entries = palette.item_count();
        if entries == 0 || entries > usize::from(u16::MAX) {
            return Err(Error::invalid(format_args!("its palette has {entries} entries")));
        }
        let used = blocks.unpack(longs, data_version >= PADDED_FROM)?;
        if !unusual.is_empty() || !used.iter().copied().eq(0..entries as u16) {
            blocks.needs(true, Form::OwnPalette);
            blocks.keep_only(&used)?;
        }
        if blocks.form == Form::OwnPalette {
            blocks.own_palette = OwnPalette::new(palette, &used, &unusual);
        }
        blocks.merge_twins();
        Ok(Some(blocks))
    }

    fn needs(&mut self, is_needed: bool, form: Form) {
        if is_needed {
            self.form = self.form.max(form);
        }
    }

    /// Returns the entries that are in use, in the order in which they first appear.
    fn unpack(&mut self, longs: Option<Tag<'_>>, is_padded: bool) -> Result<Palette> {
        let (states, has_longs) = (self.states.len(), longs.is_some());
        let longs = longs.and_then(Tag::longs).unwrap_or_default();
        if states == 1 {
            let is_usual = match self.era {
                Era::Containers => !has_longs,
                _ => longs == [[0; 8]; PAGE_BYTES / 16],
            };
            self.needs(!is_usual, Form::Odd);
            return Ok(smallvec![0]);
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
        let (is_clean, (used, indices)) = if packing.bits <= 8 {
            let mut entries = Box::new([0_u8; PAGE_BYTES]);
            (packing.unpack(longs, &mut *entries), Indices::of_bytes(entries))
        } else {
            let mut entries = [0_u16; PAGE_BYTES];
            (packing.unpack(longs, &mut entries), Indices::of(&entries))
        };
        self.needs(!is_clean || packing.bits != usual.bits, Form::Odd);
        self.indices = indices;
        Ok(used)
    }

    fn keep_only(&mut self, used: &[u16]) -> Result<()> {
        let state = |&entry: &u16| {
            self.states.get(usize::from(entry)).cloned().ok_or_else(|| {
                let states = self.states.len();
                Error::invalid(format_args!("a block has state {entry} of only {states}"))
            })
        };
        self.states = used.iter().map(state).collect::<Result<_>>()?;
        Ok(())
    }

    /// Some tools write a state twice into a palette.
    fn merge_twins(&mut self) {
        let mut digests: SmallVec<[u64; 64]> =
            self.states.iter().map(|state| state.digest).collect();
        digests.sort_unstable();
        if digests.windows(2).all(|pair| pair[0] != pair[1]) {
            return;
        }
        let mut first_of = foldhash::HashMap::default();
        let entries = (0..).zip(&self.states);
        let firsts = Vec::from_iter(
            entries.map(|(entry, state)| *first_of.entry(&state.name).or_insert(entry)),
        );
        let (used, indices) = Indices::of(&self.indices.looked_up(&firsts));
        let states = used.iter().map(|&entry| self.states[usize::from(entry)].clone()).collect();
        *self = Self::new(states, indices, self.era, Form::Odd);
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
        let states = states.into_iter().map(State::numbered).collect();
        Ok(Self::new(states, indices, Era::Numbers, if is_usual { Form::Usual } else { Form::Odd }))
    }

    /// How many blocks are no kind of air.
    pub fn count_solid(&self) -> u64 {
        let air = self.states.iter().enumerate().filter(|(_, state)| state.is_air);
        PAGE_BYTES as u64 - air.map(|(entry, _)| self.indices.count(entry)).sum::<u64>()
    }

    pub fn is_plain_air(&self) -> bool {
        matches!(&self.states[..], [only] if only.name == AIR)
    }
}

type Seen<T> = indexmap::IndexSet<T, foldhash::fast::RandomState>;
/// The id and data of each state, and indices into those.
type Numbers = (Vec<[u32; 2]>, Indices);

fn usual_numbers(ids: &[u8], data: &[u8], add: Option<&[u8]>) -> Numbers {
    let mut states: Grid = [0; PAGE_BYTES];
    let nibbles = data.iter().zip(add.unwrap_or(&[0; PAGE_BYTES / 2]));
    let pairs = states.as_chunks_mut::<2>().0.iter_mut().zip(ids.as_chunks::<2>().0);
    for ((pair, ids), (&data, &add)) in pairs.zip(nibbles) {
        let ([first, second], data, add) = (ids.map(u16::from), u16::from(data), u16::from(add));
        *pair = [add << 12 | first << 4 | data & 15, add >> 4 << 12 | second << 4 | data >> 4];
    }
    let (palette, indices) = Indices::of(&states);
    (palette.into_iter().map(|state| [state >> 4, state & 15].map(u32::from)).collect(), indices)
}

fn modded_numbers(arrays: [Option<&[u8]>; 6], palette: Option<&[i32]>) -> Result<Numbers> {
    let [ids, data, high_ids, higher_ids, wide_ids, wide_data] = arrays;
    let byte =
        |array: Option<&[u8]>, index: usize| array.map_or(0, |array| u32::from(array[index]));
    let nibble = |array, block: usize| byte(array, block / 2) >> (block % 2 * 4) & 0xf;
    let wide = |array, block: usize| byte(array, 2 * block) << 8 | byte(array, 2 * block + 1);
    let (mut seen, mut indices) = (Seen::default(), [0; PAGE_BYTES]);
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
    Ok((seen.into_iter().collect(), Indices::of(&indices).1))
}
