//! Commands that write one store's content into another.

use std::path::{Path, PathBuf};

use chunkvault::files::Files;
use chunkvault::games::{self, Allow, ChunksCopied};
use chunkvault::maintenance::{self, CopyPlan, CopyRecords, Transferred, VoxelCopy};
use chunkvault::{Area, Axis, Coord, Intent, Run, Scope, Snapshot, Store, VoxelBox};
use clap::{Args, ValueEnum};
use serde_json::{Value, json};

use super::maintain::copied_value;
use super::{dry_run_notice, report_skipped, stayed_behind, stays_in_history, undo_notice};
use crate::console::{Answer, Console, Failure, Outcome, fail};
use crate::open;
use crate::values::{self, Corner, show_triple};

pub fn transferred_value(done: &Transferred) -> Value {
    json!({
        "chunks": done.chunks, "chunksReplaced": done.chunks_replaced,
        "records": done.records, "recordsReplaced": done.records_replaced, "revisions": done.revisions,
        "keptUnknown": done.kept_unknown, "droppedGrids": done.dropped_grids,
        "files": done.files, "filesReplaced": done.files_replaced, "privateFilesLeft": done.private_files_left,
    })
}

/// Says what a transfer left alone, and what it did for good.
pub fn warn_of_exceptions(console: &Console, done: &Transferred) {
    if done.kept_unknown > 0 {
        console.warn(format_args!(
            "the source holds only a part of its scope, so {} chunks and records that it lacks stay as they are",
            done.kept_unknown
        ));
    }
    for key in &done.dropped_grids {
        console.warn(format_args!(
            "the source has no hosted grid {key:?}, so that is dropped, which cannot be undone"
        ));
    }
}

/// Runs `transfer` into the target. Without `apply`, it stays a dry run if it would replace anything.
fn transfer(
    console: &Console,
    source: &Path,
    target: &Path,
    apply: bool,
    drops_state: bool,
    transfer: impl Fn(&Store, Run) -> Outcome<ChunksCopied>,
) -> Outcome {
    let rehearsed = match (apply, target.exists()) {
        (true, true) => None,
        (false, true) => Some(transfer(&open::to_run(console, target, false)?.0, Run::Dry)?),
        // A rehearsal first, so that a mistake leaves no empty store behind.
        (_, false) => Some(transfer(&open::options(console).open_in_memory()?, Run::Dry)?),
    };
    let replaces =
        |done: &Transferred| done.chunks_replaced + done.records_replaced + done.files_replaced > 0;
    let (done, applied, can_undo) = match rehearsed {
        Some(rehearsed) if replaces(&rehearsed.transferred) => (rehearsed, false, true),
        _ => {
            let store = open::to_copy_into(console, target, source)?;
            let outcome = transfer(&store, Run::Apply).and_then(|done| {
                Ok((stays_in_history(console, &store, &done.transferred.revisions)?, done))
            });
            store.close()?;
            let (can_undo, done) = outcome?;
            (done, true, can_undo)
        }
    };
    report_transfer(console, target, done, [applied, can_undo], drops_state)
}

pub fn report_transfer(
    console: &Console,
    target: &Path,
    ChunksCopied { transferred: done, skipped, states_lost, .. }: ChunksCopied,
    [applied, can_undo]: [bool; 2],
    drops_state: bool,
) -> Outcome {
    warn_of_exceptions(console, &done);
    let mut value = transferred_value(&done);
    let left_out = report_losses(&mut value, &skipped, states_lost, applied, drops_state);
    value["applied"] = applied.into();
    let Transferred { chunks, records, chunks_replaced, records_replaced, .. } = done;
    let verb = if applied { "Wrote" } else { "Would write" };
    let line = format!(
        "{verb} {chunks} chunks and {records} records, in place of {chunks_replaced} chunks and {records_replaced} records."
    );
    console.report(
        Answer::Yes,
        value,
        [line]
            .into_iter()
            .chain(left_out)
            .chain((done.files > 0).then(|| format!("{} of the world's files change.", done.files)))
            .chain(stayed_behind(done.private_files_left))
            .chain(undo_notice(target, &done.revisions).filter(|_| can_undo))
            .chain(dry_run_notice(applied)),
    )
}

/// Adds what a copy left out or destroyed to its JSON, and gives the lines about it.
fn report_losses(
    value: &mut Value,
    skipped: &[Coord],
    states_lost: u64,
    applied: bool,
    drops_state: bool,
) -> Vec<String> {
    value["statesLost"] = states_lost.into();
    let lost = if drops_state {
        let verb = if applied { "were" } else { "would be" };
        format!(
            "{states_lost} block entities and entities {verb} lost: left out for their version, or written over in the target."
        )
    } else {
        let verb = if applied { "lost" } else { "would lose" };
        format!(
            "{states_lost} voxels of the target {verb} their state, such as a chest's contents."
        )
    };
    report_skipped(value, skipped).into_iter().chain((states_lost > 0).then_some(lost)).collect()
}

#[derive(Clone, Copy, ValueEnum)]
enum Records {
    /// Leave them out
    Skip,
    /// Copy them under new keys
    Rekey,
    /// Keep their keys; within one store they leave their old place
    Move,
}

#[derive(Args)]
pub struct CopyBox {
    /// The store to copy from
    source: PathBuf,
    /// The store to copy to, made if need be; it may be the same
    target: PathBuf,
    /// The box of chunks to copy
    #[arg(long = "box", value_name = "X,Y,Z:X,Y,Z", value_parser = values::area, allow_hyphen_values = true, required_unless_present = "voxels")]
    area: Option<Area>,
    /// The box of world voxels to copy, with their state and channels, and Minecraft's or Luanti's entities
    #[arg(long, value_name = "X,Y,Z:X,Y,Z", value_parser = values::voxel_box, allow_hyphen_values = true, conflicts_with_all = ["area", "records", "suffix"])]
    voxels: Option<VoxelBox>,
    /// Where the copy's lowest corner goes: a chunk, or with --voxels a voxel. X,Z will do for a --box of every height
    #[arg(long, value_name = "X,Y,Z", value_parser = values::corner, allow_hyphen_values = true)]
    to: Corner,
    /// With --voxels: reverse it along this axis, before any turn
    #[arg(long, value_name = "x|y|z", value_parser = values::axis, conflicts_with = "area")]
    mirror: Option<Axis>,
    /// With --voxels: quarter turns about the y axis, each taking +x to -z: from above, anticlockwise in Minecraft and clockwise in Luanti
    #[arg(long, value_name = "QUARTERS", value_parser = clap::value_parser!(i32).range(-3..=3), allow_negative_numbers = true, conflicts_with = "area")]
    turn: Option<i32>,
    /// The scope to copy from [default: the public scope]
    #[arg(long, value_name = "KEY", default_value = "", hide_default_value = true)]
    scope: String,
    /// The scope to copy to, made if need be [default: as --scope]
    #[arg(long, value_name = "KEY")]
    to_scope: Option<String>,
    /// What to do with the records in the box
    #[arg(long, value_enum, ignore_case = true, default_value = "skip")]
    records: Records,
    /// What --records rekey adds to each key [default: @ and the target's scope and chunk]
    #[arg(long, value_name = "TEXT")]
    suffix: Option<String>,
    /// Also where Minecraft or Luanti has not generated the land; Minecraft then never does
    #[arg(long)]
    ungenerated: bool,
    /// Leave out block entities and entities of another Minecraft version, rather than refuse
    #[arg(long)]
    drop_state: bool,
    /// Do it although the target has something there
    #[arg(long)]
    apply: bool,
}

impl CopyBox {
    pub fn run(self, console: &Console) -> Outcome {
        let source = open::to_read(console, &self.source)?;
        let snapshot = open::snapshot(console, &source)?;
        let (from, to_scope) =
            (open::scope(&snapshot, &self.scope)?, self.to_scope.as_ref().unwrap_or(&self.scope));
        if let Some(voxels) = self.voxels {
            return self.copy_voxels(console, &snapshot, &from, voxels);
        }
        let to = self.to()?;
        let (Some(area), [Ok(x), Ok(mut y), Ok(z)]) = (self.area, to.map(i32::try_from)) else {
            return fail("with --box, --to is a chunk: three numbers that fit 32 bits");
        };
        if values::is_flat(area) {
            if y != 0 && y != i32::MIN {
                return fail("a box of every height stays at its height: give --to as X,Z");
            }
            y = i32::MIN;
        }
        let records = match self.records {
            Records::Skip => CopyRecords::Skip,
            Records::Move => CopyRecords::Move,
            Records::Rekey => CopyRecords::Rekey(
                self.suffix.clone().unwrap_or_else(|| format!("@{to_scope}:{}", show_triple(to))),
            ),
        };
        if snapshot.heads(&from, area).next().is_none()
            && snapshot.records_in_area(&from, area).next().is_none()
        {
            return fail(format_args!(
                "{from} has nothing in that box; a box is in chunks, not voxels"
            ));
        }
        if records == CopyRecords::Skip && snapshot.records_in_area(&from, area).next().is_some() {
            console.warn("the box holds records, which are skipped; see --records");
        }
        transfer(console, &self.source, &self.target, self.apply, self.drop_state, |target, run| {
            let mut plan = CopyPlan::new(&from, area, &target.scope(to_scope)?, [x, y, z]);
            plan.records = records.clone();
            Ok(games::copy(&snapshot, target, &plan, self.allow(), run, &console.job)?)
        })
    }

    fn to(&self) -> Outcome<[i64; 3]> {
        match self.to {
            Corner::Place(place) => Ok(place),
            Corner::Column([x, z]) if self.area.is_some_and(values::is_flat) => {
                Ok([x.into(), 0, z.into()])
            }
            Corner::Column(_) => {
                fail("give --to as X,Y,Z, with the y that the box's bottom goes to")
            }
        }
    }

    fn allow(&self) -> Allow {
        Allow::new().ungenerated(self.ungenerated).drop_state(self.drop_state)
    }

    fn copy_voxels(
        &self,
        console: &Console,
        source: &Snapshot,
        from: &Scope,
        voxels: VoxelBox,
    ) -> Outcome {
        let voxels = values::with_heights(voxels)?;
        let to = self.to()?;
        if source.heads(from, voxels.chunks()?).next().is_none() {
            return fail(format_args!("{from} has nothing in that box"));
        }
        let copy = |target: &Store, run: Run| {
            let into = target.scope(self.to_scope.as_ref().unwrap_or(&self.scope))?;
            let plan = self
                .mirror
                .into_iter()
                .fold(VoxelCopy::new(from, voxels, &into, to), VoxelCopy::mirrored);
            let plan = plan.turned(Axis::Y, self.turn.unwrap_or(0));
            let before = target.snapshot()?;
            let is_taken = before.heads(&into, plan.placed().chunks()?).next().is_some();

            let done = games::copy_voxels(source, target, &plan, self.allow(), run, &console.job)?;
            Ok::<_, Failure>((done, plan.placed(), is_taken))
        };
        let rehearsed = match (self.apply, self.target.exists()) {
            (true, true) => None,
            (false, true) => Some(copy(&open::to_run(console, &self.target, false)?.0, Run::Dry)?),
            (_, false) => Some(copy(&open::options(console).open_in_memory()?, Run::Dry)?),
        };
        let (applied, can_undo, (done, placed, _)) = match rehearsed {
            Some(rehearsed @ (_, _, true)) => (false, true, rehearsed),
            _ => {
                let store = open::to_copy_into(console, &self.target, &self.source)?;
                let outcome = copy(&store, Run::Apply).and_then(|copied| {
                    Ok((true, stays_in_history(console, &store, &copied.0.revisions)?, copied))
                });
                store.close()?;
                outcome?
            }
        };
        let mut value = json!({ "applied": applied, "changed": done.changed, "revisions": done.revisions, "min": placed.min(), "max": placed.max(), "entities": done.entities });
        let verb = if applied { "Changed" } else { "Would change" };
        let line = format!(
            "{verb} {} values in the voxels {placed}, counting each voxel's type, state and channels apart.",
            done.changed
        );
        let entities =
            (done.entities > 0).then(|| format!("{} entities come along.", done.entities));
        let skipped =
            report_losses(&mut value, &done.skipped, done.states_lost, applied, self.drop_state);
        let notices = undo_notice(&self.target, &done.revisions)
            .filter(|_| can_undo)
            .into_iter()
            .chain(dry_run_notice(applied));
        console.report(
            Answer::Yes,
            value,
            [line].into_iter().chain(entities).chain(skipped).chain(notices),
        )
    }
}

#[derive(Args)]
pub struct Restore {
    /// The backup
    copy: PathBuf,
    /// The store to restore, made if need be
    store: PathBuf,
    /// Only this scope
    #[arg(long, value_name = "KEY")]
    scope: Option<String>,
    /// Only this box of chunks, with its records
    #[arg(long = "box", value_name = "X,Y,Z:X,Y,Z", value_parser = values::area, allow_hyphen_values = true)]
    area: Option<Area>,
    /// With --scope or --box: also the world's private files, such as players' data and passwords
    #[arg(long)]
    private_files: bool,
    /// Do it although it replaces what is there
    #[arg(long)]
    apply: bool,
}

impl Restore {
    pub fn run(self, console: &Console) -> Outcome {
        let backup = open::to_read(console, &self.copy)?;
        let snapshot = open::snapshot(console, &backup)?;
        if self.scope.is_some() || self.area.is_some() {
            let (scope, intent) = (
                open::scope(&snapshot, self.scope.as_deref().unwrap_or_default())?,
                Intent::edit().cause("restore"),
            );
            if self.area.is_none() {
                super::mention_dimensions(console, &snapshot, &scope)?;
            }
            return transfer(console, &self.copy, &self.store, self.apply, false, |store, run| {
                let job = &console.job;
                let mut done = maintenance::restore_scope(
                    &snapshot,
                    store,
                    scope.key(),
                    self.area,
                    &intent,
                    run,
                    job,
                )?;
                if self.private_files {
                    let (into, all) = (store.scope(scope.key())?, Files::WithPrivate);
                    if run == Run::Dry {
                        // These count the files that define the world again.
                        (done.files, done.files_replaced) = (0, 0);
                    }
                    done.private_files_left = 0;
                    done.add(maintenance::copy_files(
                        &snapshot, store, &into, all, &intent, run, job,
                    )?);
                }
                Ok(done.into())
            });
        }
        open::refuse_the_past(console)?;
        let (revision, store) = (snapshot.revision(), self.store.display());
        if self.store.exists() && !self.apply {
            let now =
                open::to_read(console, &self.store).ok().map(|store| store.counters().revision);
            let described =
                now.map_or("which does not open".into(), |now| format!("now at revision {now}"));
            let line = format!(
                "Would replace all of {store}, {described}, with revision {revision} from the backup."
            );
            return console.report(
                Answer::Yes,
                json!({ "revision": revision, "applied": false }),
                [line].into_iter().chain(dry_run_notice(false)),
            );
        }
        let copied = maintenance::restore(
            &self.copy,
            &self.store,
            self.apply,
            &open::options(console),
            &console.job,
        )
        .map_err(open::advise)?;
        let mut value = copied_value(&copied);
        value["applied"] = true.into();
        console.report(
            Answer::Yes,
            value,
            [format!("Restored revision {revision} to {store}, and verified it.")],
        )
    }
}
