//! The file: a box of indices into a palette of names, and block entities.

use std::collections::BTreeMap;
use std::io::Read;

use flate2::bufread::MultiGzDecoder;

use crate::error::{Error, Result};
use crate::interchange::block_names::{self, BlockName};
use crate::interchange::nbt::{self, Compound, Out, Tag, decode_text};
use crate::limits::{MAX_NBT_BYTES, check_limit};

/// The version of the format to write.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Version {
    /// For WorldEdit before 7.3, and for many other tools.
    V2,
    /// What WorldEdit writes from 7.3 on.
    #[default]
    V3,
}

/// A place within the box: x, y and z.
pub(super) type Place = [u16; 3];

#[derive(Default)]
pub(super) struct Schematic {
    pub size: Place,
    pub data_version: Option<i32>,
    pub names: Vec<String>,
    /// Into `names`. x runs fastest, then z, then y.
    pub indices: Vec<u16>,
    /// Each is an NBT file, with an `id` and without a place.
    pub block_entities: BTreeMap<Place, Vec<u8>>,
    pub warnings: Vec<String>,
}

/// The first version of the format does not say which Minecraft it is from. It was made for this one.
const MINECRAFT_1_13_2: i32 = 1631;

/// Fields that tell another format, whatever the file is named, and the way to read that.
#[rustfmt::skip]
const OTHER_FORMATS: [(&[&str], &str, &str); 3] = [
    (&["Materials"], "an MCEdit schematic", "load it in WorldEdit and save it again"),
    (&["Regions"], "a Litematica schematic", "convert it to a Sponge schematic, or paste it into a world and import that"),
    (&["size", "blocks"], "a Minecraft structure file", "place it in a world, and import that"),
];

fn refuse_other_formats(root: &Compound<'_>) -> Result<()> {
    let has_all = |fields: &[&str]| fields.iter().all(|field| root.get(field).is_some());
    match OTHER_FORMATS.iter().find(|(fields, ..)| has_all(fields)) {
        Some((_, name, advice)) => {
            Err(Error::invalid(format_args!("it is {name}, which is not read; {advice}")))
        }
        None => Ok(()),
    }
}

fn missing(field: &str) -> Error {
    Error::invalid(format_args!("it is no Sponge schematic: it has no {field}"))
}

impl Schematic {
    pub fn index_of(&self, place: Place) -> usize {
        let ([x, y, z], [width, _, length]) = (place.map(usize::from), self.size.map(usize::from));
        x + width * (z + length * y)
    }

    pub fn decode(file: &[u8]) -> Result<Self> {
        let mut inflated = Vec::new();
        if file.starts_with(b"\x1f\x8b") {
            let read =
                MultiGzDecoder::new(file).take(MAX_NBT_BYTES as u64 + 1).read_to_end(&mut inflated);
            read.map_err(|error| Error::invalid(format_args!("it does not inflate: {error}")))?;
        }
        let file = if inflated.is_empty() { file } else { &inflated };
        check_limit!(MAX_NBT_BYTES, "the schematic", file.len())?;
        let root = Compound::of_file(file)?;
        let root = root.compound("Schematic").unwrap_or(root);
        refuse_other_formats(&root)?;
        let version = root.int("Version").ok_or_else(|| missing("Version"))?;
        let (blocks, data) = match version {
            1 | 2 => (root.clone(), "BlockData"),
            3 => (root.compound("Blocks").ok_or_else(|| missing("Blocks"))?, "Data"),
            other => {
                return Err(Error::invalid(format_args!(
                    "it has version {other}, and 1 to 3 are read"
                )));
            }
        };
        // They are unsigned, although NBT has no such type.
        let side = |name| {
            let side = root.int(name).filter(|side| (-32_768..=65_535).contains(side));
            side.map(|side| side as u16).ok_or_else(|| missing(name))
        };
        let size = [side("Width")?, side("Height")?, side("Length")?];
        let data_version = root.int("DataVersion").or((version == 1).then_some(MINECRAFT_1_13_2));
        let data_version = data_version.filter(|&version| version > 0);
        let mut schematic = Self { size, data_version, ..Self::default() };
        let palette = blocks.compound("Palette").ok_or_else(|| missing("Palette"))?;
        schematic.read_blocks(
            &palette,
            blocks.get(data).and_then(Tag::bytes).ok_or_else(|| missing(data))?,
        )?;
        schematic.read_block_entities(blocks.any(&["BlockEntities", "TileEntities"]), version == 3);
        let entities = root.get("Entities").map_or(0, |list| list.items().count());
        if entities > 0 {
            schematic.warnings.push(format!("Its {entities} entities are left out."));
        }
        if root.any(&["Biomes", "BiomeData"]).is_some() {
            schematic.warnings.push("Its biomes are left out.".into());
        }
        Ok(schematic)
    }

    fn read_blocks(&mut self, palette: &Compound<'_>, mut data: &[u8]) -> Result<()> {
        let [width, height, length] = self.size;
        let volume = self.size.iter().map(|&side| u64::from(side)).product::<u64>();
        let mismatch = || {
            Error::invalid(format_args!("its blocks do not fill its {width} × {height} × {length}"))
        };
        // Each block takes a byte at least, so a claimed size costs nothing.
        if volume > data.len() as u64 {
            return Err(mismatch());
        }
        let by_number: foldhash::HashMap<i64, &[u8]> = palette
            .0
            .iter()
            .filter_map(|&(name, number)| Some((number.integer()?, name)))
            .collect();
        let (mut index_of, mut last) = (foldhash::HashMap::default(), (-1, 0));
        self.indices.reserve_exact(volume as usize);
        for _ in 0..volume {
            let number = read_varint(&mut data).ok_or_else(mismatch)?;
            if number != last.0 {
                let index = match index_of.get(&number) {
                    Some(&index) => index,
                    None => self.add_name(number, by_number.get(&number).copied())?,
                };
                last = (number, *index_of.entry(number).or_insert(index));
            }
            self.indices.push(last.1);
        }
        if data.is_empty() { Ok(()) } else { Err(mismatch()) }
    }

    fn add_name(&mut self, number: i64, given: Option<&[u8]>) -> Result<u16> {
        let Some(given) = given.and_then(decode_text) else {
            return Err(Error::invalid(format_args!(
                "a block has state {number}, which its palette lacks"
            )));
        };
        let has_namespace = given.split('[').next().is_some_and(|block| block.contains(':'));
        let given = format!(
            "{}{}",
            if has_namespace { "" } else { "minecraft:" },
            given.trim_end_matches("[]")
        );
        let sorted = BlockName::parse(&given)
            .map(|mut name| block_names::join(name.block, &mut name.properties));
        let name = sorted.unwrap_or(given);
        check_limit!(MAX_KEY_BYTES, "a block state's name", name.len())?;
        let index = u16::try_from(self.names.len());
        self.names.push(name);
        index.map_err(|_| Error::invalid("it has more than 65,536 block states"))
    }

    fn read_block_entities(&mut self, list: Option<Tag<'_>>, is_v3: bool) {
        let mut left_out = 0;
        for item in list.into_iter().flat_map(Tag::items) {
            let read = item.compound().and_then(|fields| {
                let place = fields.get("Pos")?.ints()?.map(|axis| u16::try_from(axis).ok());
                let place: Place = place.collect::<Option<Vec<_>>>()?.try_into().ok()?;
                // Some tools write version 3 with the fields beside `Id`, as in version 2.
                let data = fields.compound("Data").filter(|_| is_v3);
                let has_data = data.is_some();
                let own = data.unwrap_or_else(|| fields.clone());
                let mut out = Out::file();
                out.tag("id", fields.any(&["Id", "id"]).or(own.get("id"))?);
                for (name, tag) in own.0 {
                    let is_envelope = !has_data && matches!(name, b"Id" | b"Pos");
                    if !is_envelope && !matches!(name, b"id" | b"x" | b"y" | b"z") {
                        out.tag(name, tag);
                    }
                }
                out.end();
                // Its x, y and z are still to come.
                let fits = out.0.len() + 24 <= crate::limits::MAX_VOXEL_STATE_BYTES;
                (fits && (0..3).all(|axis| place[axis] < self.size[axis])).then_some((place, out.0))
            });
            let is_kept =
                read.is_some_and(|(place, nbt)| self.block_entities.insert(place, nbt).is_none());
            left_out += u64::from(!is_kept);
        }
        if left_out > 0 {
            self.warnings.push(format!(
                "Block entities that are left out, for having no id or no place of their own in the box, or for their size: {left_out}."
            ));
        }
    }

    /// Not yet deflated.
    pub fn encode(&self, version: Version) -> Result<Vec<u8>> {
        let (mut out, is_v3) = (Out::default(), version == Version::V3);
        if is_v3 {
            out.begin("");
        }
        out.begin("Schematic").int("Version", if is_v3 { 3 } else { 2 });
        out.int("DataVersion", self.data_version.unwrap_or(0)).ints("Offset", &[0; 3]);
        for (name, side) in ["Width", "Height", "Length"].into_iter().zip(self.size) {
            out.field(nbt::SHORT, name).raw(&side.to_be_bytes());
        }
        out.begin("Metadata");
        match is_v3 {
            true => out.end().begin("Blocks"),
            false => out
                .int("WEOffsetX", 0)
                .int("WEOffsetY", 0)
                .int("WEOffsetZ", 0)
                .end()
                .int("PaletteMax", self.names.len() as i32),
        };
        out.begin("Palette");
        for (index, name) in (0_i32..).zip(&self.names) {
            out.raw(&[nbt::INT]).string(name).raw(&index.to_be_bytes());
        }
        let mut data = crate::format::Writer(Vec::with_capacity(self.indices.len()));
        self.indices.iter().for_each(|&index| _ = data.number(index));
        out.end().bytes(if is_v3 { "Data" } else { "BlockData" }, &data.0);
        out.list("BlockEntities", nbt::COMPOUND, self.block_entities.len());
        for (place, state) in &self.block_entities {
            let fields = Compound::of_file(state)?;
            out.ints("Pos", &place.map(i32::from));
            fields.get("id").into_iter().for_each(|id| _ = out.tag("Id", id));
            if is_v3 {
                out.begin("Data");
            }
            for (name, tag) in fields.0 {
                let is_envelope = !is_v3 && matches!(name, b"Id" | b"Pos");
                if !is_envelope && !matches!(name, b"id" | b"x" | b"y" | b"z") {
                    out.tag(name, tag);
                }
            }
            (0..=u8::from(is_v3)).for_each(|_| _ = out.end());
        }
        (0..if is_v3 { 3 } else { 1 }).for_each(|_| _ = out.end());
        check_limit!(MAX_NBT_BYTES, "the schematic", out.0.len()).map(|()| out.0)
    }
}

fn read_varint(data: &mut &[u8]) -> Option<i64> {
    let mut number = 0;
    for shift in (0..35).step_by(7) {
        let byte = *data.split_off_first()?;
        number |= i64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(number);
        }
    }
    None
}
