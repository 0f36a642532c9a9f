//! Types belong to a palette, so voxels that move between scopes are matched by name.

use std::collections::{BTreeMap, HashMap};

use crate::access::{Snapshot, Transaction};
use crate::error::{Error, ErrorKind, Result};
use crate::keys::Area;
use crate::model::{Chunk, Origin, TypeInfo};
use crate::page::Types;
use crate::runtime::Scope;

/// Finds or makes the type for a name in one scope.
pub(crate) struct TypeAssigner {
    scope: Scope,
    palette: BTreeMap<u16, TypeInfo>,
    by_name: HashMap<String, u16>,
    /// For each type, whether a voxel or a name has it. Read when the first new name needs it.
    taken: Option<Vec<bool>>,
    /// No type that comes earlier in the order of handing out is free.
    next: u16,
    unsaved: Vec<u16>,
    /// Whether every type of an imported chunk has a name, so that those need not be read.
    pub are_imports_named: bool,
}

impl TypeAssigner {
    pub fn new(snapshot: &Snapshot, scope: &Scope) -> Result<Self> {
        let palette = snapshot.palette(scope)?;
        let by_name =
            palette.iter().rev().map(|(&number, info)| (info.name.clone(), number)).collect();
        Ok(Self {
            scope: scope.clone(),
            palette,
            by_name,
            taken: None,
            next: 1,
            unsaved: Vec::new(),
            are_imports_named: false,
        })
    }

    #[cfg(any(feature = "anvil", feature = "json", feature = "luanti", feature = "vox"))]
    pub fn palette(&self) -> &BTreeMap<u16, TypeInfo> {
        &self.palette
    }

    /// A new name gets `preferred` if that is free, else the lowest free type. A free type is one
    /// that has no name and that no voxel has; 0 needs only to have no name, since it is air.
    pub fn assign(
        &mut self,
        snapshot: &Snapshot,
        info: &TypeInfo,
        preferred: Option<u16>,
    ) -> Result<u16> {
        let is_preferred =
            |number: &u16| self.palette.get(number).is_some_and(|own| own.name == info.name);
        if let Some(known) =
            preferred.filter(is_preferred).or(self.by_name.get(&info.name).copied())
        {
            return Ok(known);
        }
        let next = self.next;
        let taken = self.taken(snapshot)?;
        let is_free = |number: &u16| !taken[usize::from(*number)];
        let preferred = preferred.filter(is_free);
        let Some(number) = preferred.or_else(|| (next..=u16::MAX).find(is_free)) else {
            return Err(Error::new(
                ErrorKind::OverLimit,
                format_args!("{} has no type left for {:?}", self.scope, info.name),
            ));
        };
        taken[usize::from(number)] = true;
        self.next = if preferred.is_none() { number } else { next };

        self.by_name.insert(info.name.clone(), number);
        self.palette.insert(number, info.clone());
        self.unsaved.push(number);
        Ok(number)
    }

    fn taken(&mut self, snapshot: &Snapshot) -> Result<&mut Vec<bool>> {
        match &mut self.taken {
            Some(taken) => Ok(taken),
            unread => Ok(unread.insert(taken_types(
                snapshot,
                &self.scope,
                &self.palette,
                self.are_imports_named,
            )?)),
        }
    }

    /// Writes the names that are new since the last call.
    pub fn save(&mut self, tx: &mut Transaction<'_>) -> Result<()> {
        for &number in &self.unsaved {
            let now = tx.snapshot.type_info(&self.scope, number)?;
            if now.is_some_and(|other| Some(&other) != self.palette.get(&number)) {
                return Err(Error::conflict(format_args!(
                    "type {number} of {} was named meanwhile; try again",
                    self.scope
                )));
            }
        }
        self.unsaved
            .drain(..)
            .try_for_each(|number| tx.set_type(&self.scope, number, self.palette.get(&number)))
    }
}

fn taken_types(
    snapshot: &Snapshot,
    scope: &Scope,
    palette: &BTreeMap<u16, TypeInfo>,
    are_imports_named: bool,
) -> Result<Vec<bool>> {
    let mut taken = vec![false; 1 << 16];
    let mut note = |chunk: &Chunk| {
        let in_page = chunk.types().map(Types::to_array);
        in_page.iter().flatten().for_each(|&kind| taken[usize::from(kind)] = true);
        chunk
            .overrides()
            .for_each(|(_, entry)| taken[usize::from(entry.voxel.voxel_type())] = true);
    };
    if are_imports_named {
        for found in snapshot.heads(scope, Area::ALL) {
            let (at, head) = found?;
            if head.has_content() && head.origin != Origin::Imported {
                snapshot.chunk(scope, at)?.iter().for_each(&mut note);
            }
        }
    } else {
        for chunk in snapshot.chunks(scope, Area::ALL) {
            note(&chunk?);
        }
    }
    taken[0] = false;
    palette.keys().for_each(|number| taken[usize::from(*number)] = true);
    Ok(taken)
}

/// From one scope's types to another's.
pub(crate) struct TypeMap {
    source: BTreeMap<u16, TypeInfo>,
    pub target: TypeAssigner,
    known: HashMap<u16, u16>,
}

impl TypeMap {
    pub fn new(source: BTreeMap<u16, TypeInfo>, target: TypeAssigner) -> Self {
        Self { source, target, known: HashMap::new() }
    }

    /// Whether every type means the same on both sides already.
    pub fn is_identity(&self) -> bool {
        self.source == self.target.palette
    }

    /// Whether each type that has been mapped so far has kept its number.
    pub fn has_moved_none(&self) -> bool {
        self.known.iter().all(|(from, to)| from == to)
    }

    /// Names in the target all that the source names, whether or not a voxel has it.
    pub fn map_all_names(&mut self, target: &Snapshot) -> Result<()> {
        self.source
            .keys()
            .copied()
            .collect::<Vec<_>>()
            .into_iter()
            .try_for_each(|number| self.map(target, number).map(drop))
    }

    pub fn map(&mut self, target: &Snapshot, number: u16) -> Result<u16> {
        if let Some(&mapped) = self.known.get(&number) {
            return Ok(mapped);
        }
        let mapped = match (self.source.get(&number), self.target.palette.get(&number)) {
            // Each importer has its own name for air.
            _ if number == 0
                && !self
                    .source
                    .get(&0)
                    .is_some_and(|info| self.target.by_name.contains_key(&info.name))
                && self.target.palette.contains_key(&0) =>
            {
                0
            }
            (Some(info), _) => self.target.assign(target, info, Some(number))?,
            (None, None) => {
                // It must not be handed to a name later.
                self.target.taken(target)?[usize::from(number)] = true;
                number
            }
            (None, Some(other)) => {
                return Err(Error::invalid(format_args!(
                    "type {number} has no name in the source, and is {:?} in {}; name it in the source's palette",
                    other.name, self.target.scope
                )));
            }
        };
        self.known.insert(number, mapped);
        Ok(mapped)
    }
}
