//! Writing the plan that says which pyramid a grid has.

use crate::access::Transaction;
use crate::error::Result;
use crate::format::Table;
use crate::format::pyramid::{self, Plan, Stage, write_plan};
use crate::runtime::Scope;

impl Transaction<'_> {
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
