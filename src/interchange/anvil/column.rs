//! One Minecraft chunk: a column of sections, with its block entities and entities.

use std::collections::BTreeMap;

use super::blocks::{Blocks, holds_blocks};
use super::remarks::Remarks;
use super::versions::STATUS_FROM;
use crate::error::{Error, Result};
use crate::interchange::nbt::{self, Compound, Tag};

/// Minecraft's tallest world has 254 sections.
const MAX_SECTIONS: usize = 1024;
/// The last two are those of 1.13.
const FINISHED: [&str; 3] = ["full", "fullchunk", "postprocessed"];

/// Each from 1.18 on, and before.
pub(super) const SECTIONS: [&str; 2] = ["sections", "Sections"];
pub(super) const BLOCK_ENTITIES: [&str; 2] = ["block_entities", "TileEntities"];
pub(super) const ENTITIES: [&str; 2] = ["entities", "Entities"];

/// What a section has besides its blocks. Any other field is named in the report.
#[rustfmt::skip]
const SECTION_FIELDS: &[&str] = &[
    "Y", "biomes", "noise_biomes", "SkyLight", "BlockLight", "starlight.skylight_state", "starlight.blocklight_state",
];

pub(super) fn is_one_of(field: &[u8], names: &[&str]) -> bool {
    names.iter().any(|name| name.as_bytes() == field)
}

/// A chunk's NBT, opened as far as its sections.
pub(super) struct ChunkTags<'a> {
    /// The root, if the chunk's fields are within its `Level`, as they are before 1.18.
    pub outer: Option<Compound<'a>>,
    pub fields: Compound<'a>,
    pub sections: Vec<Compound<'a>>,
    /// 0 before 1.9.
    pub data_version: i32,
}

impl<'a> ChunkTags<'a> {
    pub fn read(nbt: &'a [u8]) -> Result<Self> {
        let root = Compound::of_file(nbt)?;
        let data_version = root.int("DataVersion").unwrap_or(0);
        let (outer, fields) = match root.compound("Level") {
            Some(level) if level.any(&SECTIONS).is_some() || root.any(&SECTIONS).is_none() => {
                (Some(root), level)
            }
            _ => (None, root),
        };
        let unusual = || Error::invalid("its sections are no list of compounds");
        let mut sections = Vec::new();
        if let Some(list) = fields.any(&SECTIONS) {
            sections.reserve_exact(list.item_count().min(MAX_SECTIONS));
            for section in list.compounds().take(MAX_SECTIONS + 1) {
                sections.push(section.ok_or_else(unusual)?);
            }
            if list.kind != nbt::LIST {
                return Err(unusual());
            }
            if sections.len() > MAX_SECTIONS {
                let count = list.item_count();
                return Err(Error::invalid(format_args!("it has {count} sections")));
            }
        }
        Ok(Self { outer, fields, sections, data_version })
    }

    pub fn is_finished(&self) -> bool {
        // It has a small letter from 26.4 on.
        match self.fields.any(&["Status", "status"]).and_then(Tag::text) {
            Some(status) => FINISHED.contains(&status.trim_start_matches("minecraft:")),
            None => {
                self.data_version < STATUS_FROM && self.fields.int("TerrainPopulated") != Some(0)
            }
        }
    }

    /// The x and z that it names. A file of entities has them as `Position`.
    pub fn own_position(&self) -> Option<[i32; 2]> {
        let listed = || self.fields.get("Position")?.ints()?.collect::<Vec<_>>().try_into().ok();
        self.fields.int("xPos").zip(self.fields.int("zPos")).map(<[i32; 2]>::from).or_else(listed)
    }
}

pub(super) struct Column {
    /// Its x and z, in chunks.
    pub position: [i32; 2],
    /// The position that its own data names, which differs if its file was renamed.
    pub own_position: [i32; 2],
    /// Not so in a file of entities.
    pub is_terrain: bool,
    pub is_finished: bool,
    pub sections: BTreeMap<i32, Blocks>,
    /// The compounds in its two lists, each as an NBT file of its own with an empty name.
    pub block_entities: Vec<Vec<u8>>,
    pub entities: Vec<Vec<u8>>,
    pub remarks: Remarks,
}

impl Column {
    /// `first` is the region's first chunk, where the file's name says it. As in Minecraft, the
    /// place in the file then decides the position.
    pub fn read(tags: &ChunkTags<'_>, slot: Slot, first: Option<[i32; 2]>) -> Result<Self> {
        let (fields, mut remarks) = (&tags.fields, Remarks::default());
        let has_sections = fields.any(&SECTIONS).is_some();
        if fields.get("Blocks").is_some() && !has_sections {
            return Err(Error::invalid(
                "it is in the McRegion format of Minecraft 1.1; open the world once in a later version",
            ));
        }
        let own = tags.own_position();
        let position = first.map(|[x, z]| [x + slot[0], z + slot[1]]).or(own);
        let position = position
            .ok_or_else(|| Error::invalid("neither it nor the file's name says where it is"))?;
        let own_position = own.unwrap_or(position);
        remarks.count(
            "Chunks that name another position than their place in the file, which decides; \
             their entities move with them",
            (own_position != position).into(),
        );
        remarks.count(
            "Chunks placed by their own data, since their file is not named r.X.Z.mca",
            first.is_none().into(),
        );
        let (mut block_entities, mut entities) = (Vec::new(), Vec::new());
        for &(name, tag) in tags.outer.iter().chain([fields]).flat_map(|compound| &compound.0) {
            if tag.kind == nbt::LIST && is_one_of(name, &BLOCK_ENTITIES) {
                take_compounds(tag, &mut block_entities, &mut remarks);
            } else if tag.kind == nbt::LIST && is_one_of(name, &ENTITIES) {
                take_compounds(tag, &mut entities, &mut remarks);
            }
        }
        Ok(Self {
            position,
            own_position,
            is_terrain: has_sections
                || fields.get("xPos").is_some() && fields.get("Position").is_none(),
            is_finished: tags.is_finished(),
            sections: read_sections(tags, &mut remarks)?,
            block_entities,
            entities,
            remarks,
        })
    }
}

fn take_compounds(list: Tag<'_>, files: &mut Vec<Vec<u8>>, remarks: &mut Remarks) {
    for item in list.items() {
        match item.kind {
            nbt::COMPOUND => files.push(item.to_file()),
            _ => remarks.count("Entities and block entities left out for being no compound", 1),
        }
    }
}

fn read_sections(tags: &ChunkTags<'_>, remarks: &mut Remarks) -> Result<BTreeMap<i32, Blocks>> {
    let mut sections = BTreeMap::new();
    for section in &tags.sections {
        for (name, _) in &section.0 {
            if !is_one_of(name, SECTION_FIELDS) && !holds_blocks(name) {
                remarks.section_fields.add(&String::from_utf8_lossy(name));
            }
        }
        let y = section.int("Y");
        let blocks = Blocks::read(section, tags.data_version, remarks)
            .map_err(|error| error.within(format_args!("section {}", y.unwrap_or_default())))?;
        if let Some(blocks) = blocks
            && y.is_none_or(|y| sections.insert(y, blocks).is_some())
        {
            return Err(Error::invalid("a section has no Y, or the Y of another"));
        }
    }
    Ok(sections)
}

/// A chunk's x and z within its region.
pub(super) type Slot = [i32; 2];
