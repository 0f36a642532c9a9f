//! The `prune` command.

use std::collections::HashSet;
use std::path::PathBuf;
use std::time::Duration;

use chunkvault::chunks::Origin;
use chunkvault::games::{prune, prune_columns};
use chunkvault::maintenance::{PrunePlan, Pruned};
use chunkvault::{Area, Run, Snapshot, Store, anvil, map};
use clap::{ArgGroup, Args, ValueEnum};
use serde_json::json;

use super::{InScope, dry_run_notice, map as map_command, warn_of_empty_box};
use crate::console::{Answer, Console, Outcome, fail};
use crate::{open, values};

#[derive(Clone, Copy, ValueEnum)]
enum Origins {
    Generated,
    Imported,
    Edited,
    Any,
}

#[derive(Args)]
#[command(group = ArgGroup::new("by_column").multiple(true))]
pub struct Prune {
    #[command(flatten)]
    place: InScope,
    /// Only in this box of chunks
    #[arg(long = "box", value_name = "X,Y,Z:X,Y,Z", value_parser = values::area, allow_hyphen_values = true)]
    area: Option<Area>,
    /// Only outside this box
    #[arg(long, value_name = "X,Y,Z:X,Y,Z", value_parser = values::area, allow_hyphen_values = true)]
    outside: Option<Area>,
    /// Only chunks last written before this: a time, a date, or how long ago, such as 30d. An import counts as a write
    #[arg(long, value_name = "TIME", value_parser = values::time)]
    older_than: Option<i64>,
    /// Only chunks of these origins, with commas between [default: generated; with --inhabited-below, imported]
    #[arg(long, value_enum, ignore_case = true, value_delimiter = ',')]
    origin: Vec<Origins>,
    /// Keep this many chunks around each chunk of another origin
    #[arg(long, value_name = "N", default_value_t = 1)]
    margin: u32,
    /// Also take chunks that hold records, and delete those records
    #[arg(long)]
    with_records: bool,
    /// Take a whole column, or none of it. The next three imply this, and so does pruning what came from Minecraft
    #[arg(long, group = "by_column")]
    columns: bool,
    /// Only columns farther than this many chunks from --centre
    #[arg(long, value_name = "N", group = "by_column")]
    radius: Option<u32>,
    /// Only columns that players were near for less than this, such as 5m. For a Minecraft world
    #[arg(long, value_name = "LENGTH", value_parser = values::duration, group = "by_column")]
    inhabited_below: Option<Duration>,
    /// Only columns that Minecraft last saved before this. Give --inhabited-below or --origin with it
    #[arg(long, value_name = "TIME", value_parser = values::time, group = "by_column")]
    saved_before: Option<i64>,
    /// The column at the centre of --radius, in chunks [default: 0,0]
    #[arg(long, alias = "center", value_name = "X,Z", value_parser = values::column, allow_hyphen_values = true, requires = "radius")]
    centre: Option<[i32; 2]>,
    /// In a dry run: draw the world, with the columns that would go in red
    #[arg(long, value_name = "FILE.png", requires = "by_column", conflicts_with = "apply")]
    map: Option<PathBuf>,
    /// Do it; this cannot be undone
    #[arg(long)]
    apply: bool,
}

/// The columns that stay for a reason of the command's own.
#[derive(Default)]
struct Spared {
    radius: u64,
    inhabited: u64,
    saved: u64,
    edited: u64,
    unknown: u64,
}

impl Prune {
    fn asks_minecraft(&self) -> bool {
        self.inhabited_below.is_some() || self.saved_before.is_some()
    }

    fn goes_by_column(&self, snapshot: &Snapshot, plan: &PrunePlan) -> Outcome<bool> {
        // Minecraft generates only whole columns, so one that is cut would keep its hole for good.
        let is_from_minecraft = snapshot.setting(&plan.scope, "minecraft/data-version")?.is_some()
            && plan.origins.contains(&Origin::Imported);
        Ok(self.columns || self.radius.is_some() || self.asks_minecraft() || is_from_minecraft)
    }

    pub fn run(self, console: &Console) -> Outcome {
        let (store, run) = open::to_run(console, &self.place.store, self.apply)?;
        let plan = self.plan(&store.snapshot()?)?;
        self.warn_of_mistakes(console, &store.snapshot()?, &plan);
        let (by_column, mut spared) =
            (self.goes_by_column(&store.snapshot()?, &plan)?, Spared::default());
        let (done, drawn) = match by_column {
            true => self.prune_columns(console, &store, &plan, run, &mut spared)?,
            false => (prune(&store, &plan, run, &console.job)?, None),
        };
        if done.chunks > 0 {
            super::save_points::mention_save_points(console, &store)?;
        }
        store.close()?;
        let Pruned {
            chunks,
            records,
            columns,
            chunks_with_state,
            voxels_with_state,
            columns_cut,
            ..
        } = done;
        let Pruned { kept_for_origin, kept_for_age, kept_for_margin, kept_for_records, .. } = done;
        let mut value = json!({
            "applied": self.apply, "chunks": chunks, "records": records,
            "chunksWithState": chunks_with_state, "voxelsWithState": voxels_with_state, "columnsCut": columns_cut,
            "kept": { "origin": kept_for_origin, "age": kept_for_age, "margin": kept_for_margin, "records": kept_for_records, "mapChunk": done.kept_for_map_chunk },
        });
        let verb = if self.apply { "Deleted" } else { "Would delete" };
        let mut lines = vec![
            format!("{verb} {chunks} chunks and {records} records."),
            format!(
                "{chunks_with_state} of those chunks have state, with {voxels_with_state} voxels such as chests among it."
            ),
            format!(
                "{columns_cut} columns are cut through: they lose some chunks and keep others."
            ),
            format!(
                "Kept: {kept_for_origin} for their --origin, {kept_for_age} for their age, {kept_for_margin} as margin, {kept_for_records} for holding records."
            ),
        ];
        if done.kept_for_map_chunk > 0 {
            lines.push(format!(
                "{} more stay with the rest of their map chunk, which Luanti generates only as a whole.",
                done.kept_for_map_chunk
            ));
        }
        if by_column {
            let Spared { radius, inhabited, saved, edited, unknown } = spared;
            value["columns"] = columns.into();
            value["keptColumns"] = json!({ "radius": radius, "inhabited": inhabited, "saved": saved, "edited": edited, "unknown": unknown });
            lines[2] = format!(
                "That is {columns} whole columns. {radius} stay for the --radius, {inhabited} for being inhabited, {saved} for their last save, and {edited} for blocks that were added since."
            );
            if unknown > 0 {
                console.warn(format_args!(
                    "{unknown} columns stay because their inhabited time or last save is not known; only the import of a Minecraft world brings those"
                ));
            }
        }
        console.report(
            Answer::Yes,
            value,
            lines.into_iter().chain(drawn).chain(dry_run_notice(self.apply)),
        )
    }

    fn plan(&self, snapshot: &Snapshot) -> Outcome<PrunePlan> {
        let mut plan = PrunePlan::new(&open::scope(snapshot, &self.place.scope)?);
        (plan.area, plan.except, plan.updated_before) =
            (self.area.unwrap_or(Area::ALL), self.outside, self.older_than);
        (plan.margin, plan.with_records) = (self.margin, self.with_records);
        let origins = |chosen: &Origins| match chosen {
            Origins::Generated => &[Origin::Generated][..],
            Origins::Imported => &[Origin::Imported],
            Origins::Edited => &[Origin::Edited],
            Origins::Any => &[Origin::Generated, Origin::Imported, Origin::Edited],
        };
        if !self.origin.is_empty() {
            plan.origins = self.origin.iter().flat_map(origins).copied().collect();
        } else if self.inhabited_below.is_some() {
            plan.origins = vec![Origin::Imported];
        } else if self.saved_before.is_some() {
            return fail(
                "--saved-before alone would take what players built and then left; add --inhabited-below to spare that, or --origin imported to take it too",
            );
        }
        Ok(plan)
    }

    /// Also gives a line about the picture, if there is one.
    fn prune_columns(
        &self,
        console: &Console,
        store: &Store,
        plan: &PrunePlan,
        run: Run,
        spared: &mut Spared,
    ) -> Outcome<(Pruned, Option<String>)> {
        let may_go = |snapshot: &Snapshot, column: [i32; 2]| {
            let centre = self.centre.unwrap_or_default();
            let squared = |axis: usize| u128::from(column[axis].abs_diff(centre[axis])).pow(2);
            let info =
                self.asks_minecraft().then(|| anvil::column_info(snapshot, &plan.scope, column));
            let info = info.transpose()?.flatten();
            let (inhabited, saved_at) =
                (info.map(|info| info.inhabited), info.and_then(|info| info.saved_at));
            let reason = if self
                .radius
                .is_some_and(|radius| squared(0) + squared(1) <= u128::from(radius).pow(2))
            {
                &mut spared.radius
            } else if self.asks_minecraft() && info.is_none()
                || self.saved_before.is_some() && saved_at.is_none()
            {
                &mut spared.unknown
            } else if self.inhabited_below.is_some() && inhabited >= self.inhabited_below {
                &mut spared.inhabited
            } else if self.saved_before.is_some() && saved_at >= self.saved_before {
                &mut spared.saved
            } else if self.asks_minecraft()
                && !plan.origins.contains(&Origin::Edited)
                && anvil::is_column_edited(snapshot, &plan.scope, column)?
            {
                // The game's times say nothing of blocks that came in by another import.
                &mut spared.edited
            } else {
                return Ok(true);
            };
            *reason += 1;
            Ok(false)
        };
        let mut gone = HashSet::new();
        let note = |column| gone.extend(self.map.as_ref().map(|_| column));
        let done = prune_columns(store, plan, may_go, note, run, &console.job)?;
        let Some(path) = &self.map else { return Ok((done, None)) };
        let (snapshot, style) =
            (store.snapshot()?, map::Style::new().grid().without_outliers().marked(gone));
        let drawn = map_command::write(console, &self.place.store, path, |out| {
            map::draw(out, &snapshot, &plan.scope, Area::ALL, &style, &console.job)
        })?;
        Ok((done, Some(map_command::describe(path, drawn))))
    }

    fn warn_of_mistakes(&self, console: &Console, snapshot: &Snapshot, plan: &PrunePlan) {
        if let Some(spared) = plan.except {
            warn_of_empty_box(
                console,
                snapshot,
                &plan.scope,
                spared,
                ", so --outside spares nothing",
            );
        }
        if plan.area != Area::ALL {
            warn_of_empty_box(console, snapshot, &plan.scope, plan.area, "");
        }
        if plan.origins.contains(&Origin::Imported) && self.inhabited_below.is_none() {
            console.warn("imported chunks hold all that players built before the import, and the store cannot tell that from terrain");
        }
        if plan.origins.contains(&Origin::Imported) && plan.updated_before.is_some() {
            console.warn("for a Minecraft world --older-than counts from the import, not from a player's last visit; see --saved-before");
        }
    }
}
