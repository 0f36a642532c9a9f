//! Commands on all the voxels of a box.

use std::collections::HashMap;

use chunkvault::{Area, Brush, Chunk, Intent, PAGE_BYTES, Unpaged, VoxelBox};
use clap::Args;
use serde_json::{Map, json};

use super::{InScope, Region, dry_run_notice, stays_in_history, undo_notice, warn_of_empty_box};
use crate::console::{Answer, Console, Outcome};
use crate::type_names::TypeNames;
use crate::{open, values};

#[derive(Args)]
pub struct Count {
    #[command(flatten)]
    place: InScope,
    #[command(flatten)]
    region: Region,
}

/// One thread's share of a count.
struct Tally {
    by_type: Vec<u64>,
    chunks: u64,
}

impl Default for Tally {
    fn default() -> Self {
        Self { by_type: vec![0; 1 << 16], chunks: 0 }
    }
}

impl Tally {
    /// Overrides outside the 16³ grid are in no box, and are not counted.
    fn add(&mut self, chunk: &Chunk, voxels: VoxelBox) {
        let whole = VoxelBox::of_chunk(chunk.at());
        let Some(part) = voxels.intersection(whole) else { return };
        let [low, high] = [part.min(), part.max()]
            .map(|corner| [0, 1, 2].map(|axis| (corner[axis] - whole.min()[axis]) as usize));
        self.chunks += 1;
        if chunk.types().is_none() {
            for (position, entry) in chunk.overrides() {
                let at = [0, 1, 2].map(|axis| whole.min()[axis] + i64::from(position[axis]));
                let kind = entry.voxel.voxel_type().cast_unsigned();
                self.by_type[usize::from(kind)] += u64::from(part.contains(at));
            }
            return;
        }
        let mut types = [0; PAGE_BYTES];
        chunk.resolved_types(&mut types);
        for z in low[2]..=high[2] {
            for y in low[1]..=high[1] {
                for run in types[16 * y + 256 * z..][low[0]..=high[0]].chunk_by(u16::eq) {
                    self.by_type[usize::from(run[0])] += run.len() as u64;
                }
            }
        }
    }
}

impl Count {
    pub fn run(self, console: &Console) -> Outcome {
        let (_store, snapshot, scope) = self.place.read(console)?;
        if let Some(area) = self.region.area {
            warn_of_empty_box(console, &snapshot, &scope, area, "");
        }
        if snapshot.scope_info(&scope)?.partial {
            console.warn(format_args!("this store holds only a part of {scope}, and counts that"));
        }
        let (voxels, job) = (self.region.voxels().unwrap_or(Area::ALL.into()), &console.job);
        let tallies = snapshot.scan(&scope, voxels.chunks()?, |tally: &mut Tally, chunk| {
            tally.add(chunk, voxels);
            if tally.chunks.is_multiple_of(1024) {
                job.step("counting", tally.chunks, 0)
            } else {
                Ok(())
            }
        })?;
        // Two types may have one name.
        let (names, mut by_name) = (TypeNames::of(&snapshot, &scope)?, HashMap::<_, u64>::new());
        for (kind, &count) in tallies.iter().flat_map(|tally| (0..=u16::MAX).zip(&tally.by_type)) {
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
pub struct Fill {
    #[command(flatten)]
    place: InScope,
    /// The box to fill, in world voxels
    #[arg(long, value_name = "X,Y,Z:X,Y,Z", value_parser = values::voxel_box, allow_hyphen_values = true, required_unless_present = "area")]
    voxels: Option<VoxelBox>,
    /// The box to fill, in chunks
    #[arg(long = "box", value_name = "X,Y,Z:X,Y,Z", value_parser = values::area, allow_hyphen_values = true, conflicts_with = "voxels")]
    area: Option<Area>,
    /// The type to write: a number, or a name from the scope's palette
    #[arg(long = "type", value_name = "TYPE", allow_negative_numbers = true)]
    kind: String,
    /// Only where this type is; a name without properties means all its states. May be repeated
    #[arg(long, value_name = "TYPE", allow_negative_numbers = true)]
    replace: Vec<String>,
    /// Leave the chunks that have no page, which otherwise get one of type 0
    #[arg(long)]
    existing: bool,
    /// The actor to record
    #[arg(long = "as", value_name = "ID")]
    by: Option<u64>,
    /// Do it
    #[arg(long)]
    apply: bool,
}

impl Fill {
    pub fn run(self, console: &Console) -> Outcome {
        let (store, run) = open::to_run(console, &self.place.store, self.apply)?;
        let snapshot = store.snapshot()?;
        let scope = open::scope(&snapshot, &self.place.scope)?;
        let names = TypeNames::of(&snapshot, &scope)?;
        let kind = names.exactly(&self.kind)?;
        let replaced = self.replace.iter().map(|text| names.matching(text));
        let replaced = replaced.collect::<Outcome<Vec<_>>>()?.concat();
        // A page of zeros must not come to stand for a chunk that only the remote has.
        let is_partial = snapshot.scope_info(&scope)?.partial;
        if is_partial {
            console.warn(format_args!("this store holds only a part of {scope}, and fills that"));
        }
        drop(snapshot);
        let unpaged = if self.existing || is_partial { Unpaged::Skip } else { Unpaged::Zeros };
        let voxels = self.voxels.unwrap_or(self.area.unwrap_or(Area::ALL).into());
        let (brush, intent) =
            (Brush::from(voxels).unpaged(unpaged), Intent::edit().actor(self.by).cause("fill"));
        let done = store.write_in_steps(&scope, brush, &intent, run, &console.job, |tx, part| {
            match replaced.is_empty() {
                true => tx.fill(&scope, part, kind),
                false => tx.replace(&scope, part, &replaced, kind),
            }
        });
        let can_undo = done
            .as_ref()
            .map_or(Ok(false), |done| stays_in_history(console, &store, &done.revisions));
        store.close()?;
        let (done, can_undo) = (done?, can_undo?);
        let value = json!({
            "applied": self.apply, "changed": done.changed, "revision": done.revisions.last(), "revisions": done.revisions,
        });
        let verb = if self.apply { "Changed" } else { "Would change" };
        let line = format!("{verb} {} voxels to {}.", done.changed, names.show(kind));
        let notices = undo_notice(&self.place.store, &done.revisions)
            .filter(|_| can_undo)
            .into_iter()
            .chain(dry_run_notice(self.apply));
        console.report(Answer::Yes, value, [line].into_iter().chain(notices))
    }
}
