//! Gives the types of a chunk that comes with its names the scope's numbers for those.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap};

use super::parse::GivenChunk;
use crate::error::Result;
use crate::interchange::replacing::Commits;
use crate::maintenance::TypeAssigner;
use crate::page::Canvas;
use crate::{PAGE_BYTES, Run, Scope, TypeInfo, Voxel};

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
