//! The parts of a `.vox` file. They are read here, because the crate that writes them skips a part
//! that it cannot read, refuses a name that is not UTF-8, and forgets the ids of nodes and layers.
#![deny(clippy::indexing_slicing, clippy::unwrap_used)]

use std::collections::{BTreeSet, HashMap};

use dot_vox::{Dict, Frame, Model, SceneNode, ShapeModel, Size, Voxel};

use crate::error::{Error, Result};
use crate::limits::check_limit;

const MAX_MODEL_SIDE: u32 = 256;
const MAX_UNKNOWN_PARTS: usize = 20;
/// Parts that say only how the editor shows or renders the scene.
const EDITOR_PARTS: [&[u8; 4]; 12] = [
    b"PACK", b"IMAP", b"NOTE", b"META", b"MATT", b"rOBJ", b"rCAM", b"rLIT", b"rAIR", b"rLEN",
    b"rDIS", b"POST",
];

#[derive(Default)]
pub(super) struct VoxFile {
    pub models: Vec<Model>,
    pub palette: Vec<[u8; 4]>,
    /// By the number of their colour, which counts from 1.
    pub materials: HashMap<u32, Dict>,
    /// With their ids, in the file's order.
    pub nodes: Vec<(u32, SceneNode)>,
    pub hidden_layers: BTreeSet<u32>,
    /// What was skipped or guessed, in sentences.
    pub notes: Vec<String>,
    size: Option<Size>,
    unknown_parts: BTreeSet<String>,
    colourless_voxels: u64,
    outlying_voxels: u64,
    damaged_parts: u64,
}

struct Bytes<'a>(&'a [u8]);

impl<'a> Bytes<'a> {
    fn take(&mut self, length: u32) -> Option<&'a [u8]> {
        self.0.split_off(..length as usize)
    }

    fn four(&mut self) -> Option<[u8; 4]> {
        self.take(4)?.try_into().ok()
    }

    fn number(&mut self) -> Option<u32> {
        self.four().map(u32::from_le_bytes)
    }

    /// Editors write names in their system's code page. Those that matter here are ASCII or ours.
    fn text(&mut self) -> Option<String> {
        let length = self.number()?;
        Some(String::from_utf8_lossy(self.take(length)?).into_owned())
    }

    fn list<T, L: FromIterator<T>>(&mut self, item: impl Fn(&mut Self) -> Option<T>) -> Option<L> {
        (0..self.number()?).map(|_| item(self)).collect()
    }

    fn dict(&mut self) -> Option<Dict> {
        self.list(|bytes| bytes.text().zip(bytes.text()))
    }

    /// A part's id, its content and its children.
    fn part(&mut self) -> Option<([u8; 4], Self, Self)> {
        let (id, content, children) = (self.four()?, self.number()?, self.number()?);
        Some((id, Self(self.take(content)?), Self(self.take(children)?)))
    }
}

impl VoxFile {
    pub fn read(bytes: &[u8]) -> Result<Self> {
        check_limit!(MAX_VOX_BYTES, "the file", bytes.len())?;
        let not_whole = || Error::invalid("this is not a MagicaVoxel file, or it is cut short");
        let after_version = bytes.strip_prefix(b"VOX ").and_then(|rest| rest.get(4..));
        let mut rest = Bytes(after_version.ok_or_else(not_whole)?);
        let (_, _, mut parts) =
            rest.part().filter(|(id, ..)| id == b"MAIN").ok_or_else(not_whole)?;
        let palette = dot_vox::DEFAULT_PALETTE.iter().map(<[u8; 4]>::from).collect();
        let mut file = Self { palette, ..Self::default() };
        while !parts.0.is_empty() {
            let (id, content, _) = parts
                .part()
                .filter(|(.., children)| children.0.is_empty())
                .ok_or_else(not_whole)?;
            if id == *b"TDCZ" {
                return Err(Error::invalid(
                    "its models are in Teardown's compressed form (TDCZ), which is not read; use the file from before it was compressed",
                ));
            }
            match (file.read_part(id, content), &id) {
                (Some(()), _) => {}
                (None, b"MATL" | b"LAYR") => file.damaged_parts += 1,
                (None, _) => {
                    return Err(Error::invalid(format_args!(
                        "a model or a node of the scene is malformed, in a part {}",
                        id.escape_ascii()
                    )));
                }
            }
        }
        file.note(
            "Voxels left out for having colour 0, which is no colour",
            file.colourless_voxels,
        );
        file.note("Voxels outside their model's size, imported all the same", file.outlying_voxels);
        file.note("Malformed materials and layers, left out", file.damaged_parts);
        file.note("Bytes after the file's end, left out", rest.0.len() as u64);
        if !file.unknown_parts.is_empty() {
            let names: Vec<&str> = file.unknown_parts.iter().map(String::as_str).collect();
            file.notes.push(format!("Unknown parts are left out: {}.", names.join(", ")));
        }
        Ok(file)
    }

    fn note(&mut self, remark: &str, count: u64) {
        self.notes.extend(super::note(remark, count));
    }

    fn read_part(&mut self, id: [u8; 4], mut content: Bytes<'_>) -> Option<()> {
        match &id {
            b"SIZE" => {
                let (x, y, z) = (content.number()?, content.number()?, content.number()?);
                self.size = Some(Size { x, y, z });
            }
            b"XYZI" => self.read_model(content)?,
            b"RGBA" => self.palette = content.0.as_chunks().0.iter().take(256).copied().collect(),
            b"MATL" => _ = self.materials.entry(content.number()?).or_insert(content.dict()?),
            b"LAYR" => {
                let (layer, attributes) = (content.number()?, content.dict()?);
                if attributes.get("_hidden").is_some_and(|hidden| hidden == "1") {
                    self.hidden_layers.insert(layer);
                }
            }
            b"nTRN" | b"nGRP" | b"nSHP" => self.nodes.push((content.number()?, node(id, content)?)),
            _ if EDITOR_PARTS.contains(&&id) || self.unknown_parts.len() == MAX_UNKNOWN_PARTS => {}
            _ => _ = self.unknown_parts.insert(id.escape_ascii().to_string()),
        }
        Some(())
    }

    fn read_model(&mut self, mut content: Bytes<'_>) -> Option<()> {
        let fits = |side: &u32| (1..=MAX_MODEL_SIDE).contains(side);
        let size = self.size.filter(|size| [size.x, size.y, size.z].iter().all(fits))?;
        let length = content.number()?.checked_mul(4)?;
        let given = content.take(length)?.as_chunks().0;
        let mut voxels = Vec::with_capacity(given.len());
        for &[x, y, z, colour] in given {
            let Some(i) = colour.checked_sub(1) else {
                self.colourless_voxels += 1;
                continue;
            };
            let is_inside = u32::from(x) < size.x && u32::from(y) < size.y && u32::from(z) < size.z;
            self.outlying_voxels += u64::from(!is_inside);
            voxels.push(Voxel { x, y, z, i });
        }
        self.models.push(Model { size, voxels });
        Some(())
    }
}

fn node(id: [u8; 4], mut content: Bytes<'_>) -> Option<SceneNode> {
    let attributes = content.dict()?;
    Some(match &id {
        b"nTRN" => {
            let (child, _reserved, layer_id) =
                (content.number()?, content.four()?, content.number()?);
            let frames = content.list(|bytes| bytes.dict().map(Frame::new))?;
            SceneNode::Transform { attributes, frames, child, layer_id }
        }
        b"nGRP" => SceneNode::Group { attributes, children: content.list(Bytes::number)? },
        _ => {
            let model = |bytes: &mut Bytes<'_>| {
                Some(ShapeModel { model_id: bytes.number()?, attributes: bytes.dict()? })
            };
            SceneNode::Shape { attributes, models: content.list(model)? }
        }
    })
}
