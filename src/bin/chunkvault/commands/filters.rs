//! The flags that choose commits and edits.

use chunkvault::{HistoryFilter, Snapshot};
use clap::Args;

use super::{Region, warn_of_empty_box};
use crate::console::{Console, Outcome, fail};
use crate::type_names::TypeNames;
use crate::values::{self, show_time, triple};
use crate::{actors, open};

#[derive(Args)]
pub struct CommitFilter {
    /// By this actor: a number or a name. Give it again for more
    #[arg(long, value_name = "ACTOR")]
    actor: Vec<String>,
    /// Not by this actor. Give it again for more
    #[arg(long, value_name = "ACTOR")]
    except_actor: Vec<String>,
    /// With this cause
    #[arg(long, value_name = "TEXT")]
    cause: Option<String>,
    /// At or after this time: 2026-08-27T15:00:00Z, 2026-08-27, or how long ago, such as 2h or 7d
    #[arg(long, value_name = "TIME", value_parser = values::time)]
    from: Option<i64>,
    /// At or before this time; a date means the end of that day
    #[arg(long, value_name = "TIME", value_parser = values::end_time)]
    to: Option<i64>,
    /// Before this time, such as 7d
    #[arg(long, value_name = "TIME", value_parser = values::time, conflicts_with = "to")]
    older_than: Option<i64>,
}

impl CommitFilter {
    pub fn end(&self) -> Option<i64> {
        self.to.or(self.older_than)
    }

    pub fn build(&self, snapshot: &Snapshot) -> Outcome<HistoryFilter> {
        if let Some((from, to)) = self.from.zip(self.end()).filter(|(from, to)| from > to) {
            return fail(format_args!(
                "--from ({}) is later than --to ({})",
                show_time(from),
                show_time(to)
            ));
        }
        let find = |texts: &[String]| -> Outcome<Vec<u64>> {
            texts.iter().map(|text| actors::find(snapshot, text)).collect()
        };
        let mut filter = HistoryFilter::new().except_actors(find(&self.except_actor)?);
        if !self.actor.is_empty() {
            filter = filter.actors(find(&self.actor)?);
        }
        let filter = self.cause.iter().fold(filter, HistoryFilter::cause);
        Ok(self
            .end()
            .into_iter()
            .fold(self.from.into_iter().fold(filter, HistoryFilter::since), HistoryFilter::until))
    }
}

#[derive(Args)]
pub struct EditFilter {
    #[command(flatten)]
    commits: CommitFilter,
    /// In this scope [default: any; with --box, --voxels, --at or --type, the public scope]
    #[arg(long, value_name = "KEY")]
    scope: Option<String>,
    #[command(flatten)]
    region: Region,
    /// Of this one voxel, in world coordinates
    #[arg(long, value_name = "X,Y,Z", value_parser = triple::<i64>, allow_hyphen_values = true, conflicts_with_all = ["area", "voxels"])]
    at: Option<[i64; 3]>,
    /// Of all within this many voxels of --at
    #[arg(long, value_name = "N", requires = "at")]
    radius: Option<u32>,
    /// Of voxels that had or got this type: a number or a name. Give it again for more
    #[arg(long = "type", value_name = "TYPE", allow_negative_numbers = true)]
    types: Vec<String>,
}

impl EditFilter {
    pub fn hint_at_units(&self, console: &Console, snapshot: &Snapshot) -> Outcome<()> {
        if let Some(area) = self.region.area {
            let scope = open::scope(snapshot, self.scope.as_deref().unwrap_or_default())?;
            warn_of_empty_box(console, snapshot, &scope, area, "");
        }
        Ok(())
    }

    pub fn build(&self, snapshot: &Snapshot) -> Outcome<HistoryFilter> {
        let mut filter = self.commits.build(snapshot)?;
        let scope = open::scope(snapshot, self.scope.as_deref().unwrap_or_default())?;
        if !self.types.is_empty() {
            let (names, mut types) = (TypeNames::of(snapshot, &scope)?, Vec::new());
            for text in &self.types {
                types.extend(names.matching(text)?);
            }
            filter = filter.types(types);
        }
        Ok(match (self.region.voxels(), self.at, self.radius) {
            (Some(voxels), ..) => filter.voxels(&scope, voxels),
            (_, Some(at), Some(radius)) => filter.sphere(&scope, at, radius),
            (_, Some(at), None) => filter.voxel(&scope, at),
            _ if self.scope.is_some() || !self.types.is_empty() => filter.scope(&scope),
            _ => filter,
        })
    }
}
