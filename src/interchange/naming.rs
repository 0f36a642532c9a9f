//! Gives types to names as an import meets them.

use std::cell::RefCell;

use super::replacing::Commits;
use crate::error::Result;
use crate::maintenance::TypeAssigner;
use crate::{Scope, TypeInfo};

pub(super) struct Naming(RefCell<TypeAssigner>);

impl Naming {
    /// Type 0 is named `air` unless it has a name.
    pub fn new(commits: &Commits<'_>, scope: &Scope, air: &str) -> Result<Self> {
        let snapshot = commits.store.snapshot()?;
        let mut assigner = TypeAssigner::new(&snapshot, scope)?;
        if !assigner.palette().contains_key(&0) {
            assigner.assign(&snapshot, &TypeInfo::new(air, None), Some(0))?;
        }
        Ok(Self(assigner.into()))
    }

    /// Finds or makes the type of each name, and saves the new ones.
    pub fn assign<'a>(
        &mut self,
        commits: &mut Commits<'_>,
        names: impl IntoIterator<Item = &'a str>,
    ) -> Result<Vec<(String, u16)>> {
        let (snapshot, mut types) = (commits.store.snapshot()?, Vec::new());
        for name in names {
            let kind = self.0.get_mut().assign(&snapshot, &TypeInfo::new(name, None), None)?;
            types.push((name.into(), kind));
        }
        commits.write(|_, tx, _| self.0.borrow_mut().save(tx)).map(|()| types)
    }
}
