//! What a transaction does for the pyramids.

use crate::access::Transaction;
use crate::error::Result;
use crate::format::pyramid::{self, Plan, Stage, write_plan};
use crate::format::{Flag, Table};
use crate::runtime::Scope;

impl Transaction<'_> {
    /// Marks each chunk whose types were written, and returns the grids that have new marks.
    pub(crate) fn mark_pyramids(&mut self) -> Result<Vec<u32>> {
        let (mut marked, mut last) = (Vec::new(), None);
        if !self.has_flag(Flag::Pyramid) {
            return Ok(marked);
        }
        let revision = self.revision();
        for index in 0..self.drafts.len() {
            let Some((&(grid, at), _)) =
                self.drafts.get_index(index).filter(|(_, draft)| draft.changed.types)
            else {
                continue;
            };
            let needs_marks = match last {
                Some((of, needs_marks)) if of == grid => needs_marks,
                _ => {
                    let plan = self
                        .snapshot
                        .pyramid_plan(grid)?
                        .filter(|plan| plan.stage != Stage::Clearing);
                    marked.extend(plan.as_ref().map(|_| grid));
                    last.insert((grid, plan.is_some())).1
                }
            };
            if needs_marks {
                self.put(Table::Pyramid, pyramid::cell(grid, 0, at), |out| {
                    _ = out.number(revision)
                });
            }
        }
        Ok(marked)
    }

    pub(crate) fn set_pyramid_plan(&mut self, grid: u32, plan: &Plan) {
        self.put(Table::Pyramid, pyramid::plan_key(grid), |out| _ = write_plan(out, plan));
    }

    pub(crate) fn inherit_pyramid(&mut self, template: &Scope, instance: &Scope) -> Result<()> {
        if let Some(plan) =
            self.snapshot.pyramid_plan(template.number())?.filter(|plan| plan.levels > 0)
        {
            self.set_pyramid_plan(
                instance.number(),
                &Plan { inherits: true, stage: Stage::Built, ..plan },
            );
        }
        Ok(())
    }
}
