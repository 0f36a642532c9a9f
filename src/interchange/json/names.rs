//! The names of types. A lone chunk carries those that it uses, since its numbers mean nothing in
//! another scope's palette.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde_json::{Value, json};

use super::node::{Node, Parsed};
use super::parse::GivenChunk;
use crate::error::Result;
use crate::interchange::replacing::Commits;
use crate::maintenance::TypeAssigner;
use crate::page::Canvas;
use crate::{Chunk, PAGE_BYTES, Run, Scope, Snapshot, TypeInfo, Voxel};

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

/// Matches the names of incoming chunks with their scopes' palettes.
#[derive(Default)]
pub(super) struct Matcher(HashMap<Scope, TypeAssigner>);

impl Matcher {
    /// Gives the chunk the scope's types for its names. A new name keeps its number if that is free.
    pub fn renumber(
        &mut self,
        commits: &mut Commits<'_>,
        scope_key: &str,
        chunk: &mut GivenChunk,
    ) -> Result<()> {
        if chunk.palette.is_empty() {
            return Ok(());
        }
        let scope = match commits.store.snapshot()?.find_scope(scope_key)? {
            Some(scope) => scope,
            None if commits.run == Run::Dry => return Ok(()),
            None => commits.store.scope(scope_key)?,
        };
        let found = self.find_types(commits, &scope, &chunk.palette);
        // After a failure the assigner has names that the store lacks.
        let types = found.inspect_err(|_| _ = self.0.remove(&scope))?;
        if types.iter().all(|(given, own)| given == own) {
            return Ok(());
        }
        let own = |given: u16| types.get(&given).copied().unwrap_or(given);
        if let Some(Some(page)) = &mut chunk.page {
            let mut canvas = Canvas::of(Some(page));
            (0..PAGE_BYTES).for_each(|index| canvas.set(index, canvas.get(index).map(own)));
            chunk.page = Some(canvas.to_page());
        }
        for (_, entry) in chunk.overrides.iter_mut().flatten() {
            let kind = own(entry.voxel.voxel_type());
            entry.voxel =
                entry.voxel.state().map_or(kind.into(), |state| Voxel::with_state(kind, state));
        }
        Ok(())
    }

    fn find_types(
        &mut self,
        commits: &mut Commits<'_>,
        scope: &Scope,
        palette: &[(u16, TypeInfo)],
    ) -> Result<BTreeMap<u16, u16>> {
        let snapshot = commits.store.snapshot()?;
        let assigner = match self.0.entry(scope.clone()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(TypeAssigner::new(&snapshot, scope)?),
        };
        let (named_before, mut types) = (assigner.palette().len(), BTreeMap::new());
        for (number, info) in palette {
            // Each game has its own name for air.
            if *number != 0 || !assigner.palette().contains_key(&0) {
                types.insert(*number, assigner.assign(&snapshot, info, Some(*number))?);
            }
        }
        if assigner.palette().len() > named_before {
            let assigner = std::cell::RefCell::new(assigner);
            commits.write(|_, tx, _| assigner.borrow_mut().save(tx))?;
        }
        Ok(types)
    }
}
