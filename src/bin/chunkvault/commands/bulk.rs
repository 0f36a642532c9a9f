//! Commands on all the voxels of a box.

use std::collections::HashMap;

use chunkvault::games::{self, Allow, Block};
use chunkvault::{Area, Brush, Intent, Scope, Snapshot, Unpaged, VoxelBox};
use clap::Args;
use serde_json::{Map, json};

use super::{
    InScope, Region, dry_run_notice, report_skipped, stays_in_history, undo_notice,
    warn_of_empty_box,
};
use crate::console::{Answer, Console, Outcome};
use crate::type_names::{TypeNames, state_text};
use crate::values::show_triple;
use crate::{census, open, values};

#[derive(Args)]
pub struct Count {
    #[command(flatten)]
    place: InScope,
    #[command(flatten)]
    region: Region,
}

impl Region {
    fn to_search(
        &self,
        console: &Console,
        snapshot: &Snapshot,
        scope: &Scope,
    ) -> Outcome<VoxelBox> {
        if let Some(area) = self.area {
            warn_of_empty_box(console, snapshot, scope, area, "");
        }
        if snapshot.scope_info(scope)?.partial {
            console.warn(format_args!("this store holds only a part of {scope}, and counts that"));
        }
        Ok(self.voxels().unwrap_or(Area::ALL.into()))
    }
}

impl Count {
    pub fn run(self, console: &Console) -> Outcome {
        let (_store, snapshot, scope) = self.place.read(console)?;
        let voxels = self.region.to_search(console, &snapshot, &scope)?;
        let counts = census::count(&snapshot, &scope, voxels, &console.job)?;
        // Two types may have one name.
        let (names, mut by_name) = (TypeNames::of(&snapshot, &scope)?, HashMap::<_, u64>::new());
        for (kind, count) in (0..=u16::MAX).zip(counts) {
            if count > 0 {
                *by_name.entry(names.show(kind)).or_default() += count;
            }
        }
        let mut counts: Vec<_> = by_name.into_iter().collect();
        counts.sort_unstable_by(|a, b| (b.1, &a.0).cmp(&(a.1, &b.0)));
        let total: u64 = counts.iter().map(|(_, count)| count).sum();
        let value: Map<_, _> =
            counts.iter().map(|(name, count)| (name.clone(), json!(count))).collect();
        let lines = counts.iter().map(|(name, count)| format!("{count:>14}  {name}"));
        let last = format!("{total} voxels of {} types.", counts.len());
        console.report(Answer::Yes, json!({ "counts": value, "total": total }), lines.chain([last]))
    }
}

#[derive(Args)]
pub struct Find {
    #[command(flatten)]
    place: InScope,
    #[command(flatten)]
    region: Region,
    /// A number or a name; a name without properties means all its states, and 54:* any data. May be repeated
    #[arg(long = "type", value_name = "TYPE", allow_negative_numbers = true, required = true)]
    kinds: Vec<String>,
    /// List at most this many [default: all]
    #[arg(long, value_name = "N")]
    limit: Option<u64>,
}

impl Find {
    pub fn run(self, console: &Console) -> Outcome {
        let (_store, snapshot, scope) = self.place.read(console)?;
        let (voxels, names) =
            (self.region.to_search(console, &snapshot, &scope)?, TypeNames::of(&snapshot, &scope)?);
        let kinds = self.kinds.iter().map(|text| names.matching(text));
        let wanted = census::Wanted::new(&kinds.collect::<Outcome<Vec<_>>>()?.concat());
        let chunks = census::find(&snapshot, &scope, voxels, &wanted, &console.job)?;
        let total: u64 = chunks.iter().map(|&(_, count)| u64::from(count)).sum();
        let (mut list, limit) =
            (console.list("voxels")?, self.limit.unwrap_or(u64::MAX).min(total));
        let range = census::Range::new(&snapshot, &scope, voxels)?;
        for (at, _) in chunks {
            if list.count == limit || console.job.is_cancelled() {
                break;
            }
            let Some(chunk) = snapshot.chunk(&scope, at)? else { continue };
            let mut found = Vec::new();
            census::each_voxel(&chunk, range, |at, kind| {
                found.extend(wanted.has(kind).then_some(at))
            });
            for at in found.into_iter().take((limit - list.count).try_into().unwrap_or(usize::MAX))
            {
                let voxel = chunk.voxel(at.map(|axis| (axis & 15) as i16)).unwrap_or(0.into());
                let value = || {
                    json!({
                        "at": at, "voxelType": voxel.voxel_type(), "name": names.name(voxel.voxel_type()),
                        "state": values::state(&voxel), "stateText": state_text(&voxel),
                    })
                };
                list.push(value, || format!("{}  {}", show_triple(at), names.describe(&voxel)))?;
            }
        }
        let line = match list.count {
            listed if listed < total => format!("Found {total} voxels, and listed {listed}."),
            _ => format!("Found {total} voxels."),
        };
        list.finish(json!({ "total": total }), Some(line)).map(|()| (total > 0).into())
    }
}

#[derive(Args)]
pub struct Fill {
    #[command(flatten)]
    place: InScope,
    /// The box to fill, in world voxels
    #[arg(long, value_name = "X,Y,Z:X,Y,Z", value_parser = values::voxel_box, allow_hyphen_values = true, required_unless_present = "area")]
    voxels: Option<VoxelBox>,
    /// The box to fill, in chunks
    #[arg(long = "box", value_name = "X,Y,Z:X,Y,Z", value_parser = values::area, allow_hyphen_values = true, conflicts_with = "voxels")]
    area: Option<Area>,
    /// The type to write: a number, a name from the scope's palette, or any block of Minecraft's
    #[arg(long = "type", value_name = "TYPE", allow_negative_numbers = true)]
    kind: String,
    /// Only where this type is; a name without properties means all its states. May be repeated
    #[arg(long, value_name = "TYPE", allow_negative_numbers = true)]
    replace: Vec<String>,
    /// Add the name to the scope's palette if it is not there; give it in full, with its namespace
    #[arg(long)]
    new_type: bool,
    /// Only in chunks that are generated; the others are left, and counted
    #[arg(long)]
    existing: bool,
    /// Also where Minecraft or Luanti has not generated the land; Minecraft then never does
    #[arg(long, conflicts_with = "existing")]
    ungenerated: bool,
    /// The actor to record
    #[arg(long = "as", value_name = "ACTOR")]
    by: Option<String>,
    /// Do it
    #[arg(long)]
    apply: bool,
}

impl Fill {
    pub fn run(self, console: &Console) -> Outcome {
        let voxels =
            values::with_heights(self.voxels.unwrap_or(self.area.unwrap_or(Area::ALL).into()))?;
        let (store, run) = open::to_run(console, &self.place.store, self.apply)?;
        let snapshot = store.snapshot()?;
        let scope = open::scope(&snapshot, &self.place.scope)?;
        let names = TypeNames::of(&snapshot, &scope)?;
        let block = names.to_write(&self.kind, self.new_type, &snapshot)?;
        let replaced = self.replace.iter().map(|text| names.matching(text));
        let replaced = replaced.collect::<Outcome<Vec<_>>>()?.concat();
        let by = crate::actors::find_if_given(&snapshot, self.by.as_deref())?;
        drop(snapshot);
        let unpaged = if self.existing { Unpaged::Skip } else { Unpaged::Keep };

        let mut plan =
            games::Fill::new(&scope, Brush::from(voxels).unpaged(unpaged), block.clone())
                .intent(&Intent::edit().actor(by).cause("fill"));
        if !replaced.is_empty() {
            plan = plan.replacing(&replaced);
        }
        let allow = Allow::new().ungenerated(self.ungenerated);
        let done = games::fill(&store, &plan, allow, run, &console.job);
        let can_undo = done
            .as_ref()
            .map_or(Ok(false), |done| stays_in_history(console, &store, &done.revisions));
        store.close()?;
        let (done, can_undo) = (done?, can_undo?);
        let mut value = json!({ "applied": self.apply, "changed": done.changed, "revision": done.revisions.last(), "revisions": done.revisions,
            "statesLost": done.states_lost,
        });
        let verb = if self.apply { "Changed" } else { "Would change" };
        let written = match block {
            Block::Type(kind) => names.show(kind),
            Block::Named(name) => name,
        };
        let line = format!("{verb} {} voxels to {written}.", done.changed);
        let verb = if self.apply { "lost" } else { "would lose" };
        let lost = (done.states_lost > 0).then(|| {
            format!("{} of them {verb} their state, such as a chest's contents.", done.states_lost)
        });
        let skipped = report_skipped(&mut value, &done.skipped);
        let notices = undo_notice(&self.place.store, &done.revisions)
            .filter(|_| can_undo)
            .into_iter()
            .chain(dry_run_notice(self.apply));
        console.report(
            Answer::Yes,
            value,
            [line].into_iter().chain(lost).chain(skipped).chain(notices),
        )
    }
}
