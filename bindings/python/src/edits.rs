//! The fills that take many transactions. In a world of Minecraft's or Luanti's they go by its rules.
#![allow(clippy::too_many_arguments, reason = "they are keywords")]

use chunkvault::games::{self, Allow, Block, Edited, Fill};
use pyo3::prelude::*;
use pyo3::types::PyString;

use crate::failure::Outcome;
use crate::fields::{Field, all_narrowed, narrowed, with_field};
use crate::jobs::{run_of, watch};
use crate::shapes::Brush;
use crate::store::Store;
use crate::values::{Intent, Value, intent_of, tuple, value};

pub fn painted_value(py: Python<'_>, done: Edited) -> Outcome<Value> {
    let skipped: Vec<_> = done.skipped.iter().copied().map(tuple).collect();
    value!(py, Painted, done { changed, revisions, states_lost, entities }, skipped = skipped)
}

fn block_of(given: &Bound<'_, PyAny>) -> Outcome<Block> {
    match given.is_instance_of::<PyString>() {
        true => Ok(Block::Named(given.extract()?)),
        false => Ok(Block::Type(narrowed(given.extract()?)?)),
    }
}

impl Store {
    fn paint(
        &self,
        field: Field,
        brush: Brush,
        old: Option<Vec<u32>>,
        new: &Bound<'_, PyAny>,
        ungenerated: bool,
        intent: Option<Intent>,
        dry_run: bool,
        progress: Option<Value>,
    ) -> Outcome<Value> {
        let (py, store) = (new.py(), self.writer()?);
        let (intent, run) = (intent_of(intent)?, run_of(dry_run));
        if let Field::Types(scope) = &field {
            let mut plan = Fill::new(scope, brush.brush, block_of(new)?).intent(&intent);
            if let Some(old) = old {
                plan = plan.replacing(&all_narrowed(old)?);
            }
            let allow = Allow::new().ungenerated(ungenerated);
            return painted_value(
                py,
                watch(py, progress, |job| games::fill(store, &plan, allow, run, job))?,
            );
        }
        let painted = with_field!(&field, |own| {
            let old = old.map(all_narrowed).transpose()?;
            let new = narrowed(new.extract()?)?;
            watch(py, progress, |job| {
                store.write_in_steps(field.scope(), brush.brush, &intent, run, job, |tx, part| {
                    match &old {
                        Some(old) => tx.replace(own, part, old, new),
                        None => tx.fill(own, part, new),
                    }
                })
            })
        });
        painted_value(py, painted?.into())
    }
}

#[pymethods]
impl Store {
    /// As Transaction.fill, for a brush of any size: each part is a transaction of its own. A type may be given
    /// by its name. In a world of Minecraft's or Luanti's that is checked, and land that the game has not
    /// generated is left out unless `ungenerated` asks for it.
    #[pyo3(signature = (field, brush, value, *, ungenerated = false, intent = None, dry_run = false, progress = None))]
    fn fill(
        &self,
        field: Field,
        brush: Brush,
        value: &Bound<'_, PyAny>,
        ungenerated: bool,
        intent: Option<Intent>,
        dry_run: bool,
        progress: Option<Value>,
    ) -> Outcome<Value> {
        self.paint(field, brush, None, value, ungenerated, intent, dry_run, progress)
    }

    /// As fill, but only where a voxel has one of the old values. A block of Minecraft's keeps its block entity
    /// if the new one has that kind, and the properties that a name leaves out.
    #[pyo3(signature = (field, brush, old, new, *, ungenerated = false, intent = None, dry_run = false, progress = None))]
    fn replace(
        &self,
        field: Field,
        brush: Brush,
        old: Vec<u32>,
        new: &Bound<'_, PyAny>,
        ungenerated: bool,
        intent: Option<Intent>,
        dry_run: bool,
        progress: Option<Value>,
    ) -> Outcome<Value> {
        self.paint(field, brush, Some(old), new, ungenerated, intent, dry_run, progress)
    }
}
