//! The names of types. A lone chunk carries those that it uses, since its numbers mean nothing in
//! another scope's palette.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::node::{Node, Parsed};
use crate::error::Result;
use crate::{Chunk, Scope, Snapshot, TypeInfo};

pub(super) fn palette_entry(number: u16, info: &TypeInfo) -> Value {
    json!({ "voxelType": number, "name": info.name, "colour": info.colour })
}

pub(super) fn parse_palette(
    node: Node<'_>,
    unknown: &mut BTreeSet<String>,
) -> Parsed<Vec<(u16, TypeInfo)>> {
    node.list(|node| {
        let mut entry = node.object()?;
        let colour = entry.optional("colour", |node| node.vector(Node::integer))?;
        let number = entry.required("voxelType", Node::voxel_type_of_either_sign)?;
        let name = entry.required("name", Node::text)?;
        entry.finish("palette.", unknown);
        Ok((number, TypeInfo::new(name, colour)))
    })
}

/// The entries of the scope's palette for the types that the chunk has.
pub(super) fn used_by(snapshot: &Snapshot, scope: &Scope, chunk: &Chunk) -> Result<Vec<Value>> {
    let mut used = Vec::from_iter(chunk.overrides().map(|(_, entry)| entry.voxel.voxel_type()));
    if let Some(types) = chunk.types() {
        used.extend(types.to_array().chunk_by(u16::eq).map(|run| run[0]));
    }
    used.sort_unstable();
    used.dedup();
    let mut entries = Vec::new();
    for number in used {
        entries.extend(snapshot.type_info(scope, number)?.map(|info| palette_entry(number, &info)));
    }
    Ok(entries)
}
