//! Goes through a scope region by region, so that memory does not follow the world's size.

use std::collections::{BTreeMap, BTreeSet};

use super::Source;
use super::column::Task;
use super::stored::StoredColumn;
use crate::anvil::column::ChunkTags;
use crate::error::Result;
use crate::interchange::refused_types::RefusedTypes;
use crate::{Area, Coord, Job, Origin, Record};

/// The x and z of each region that has a chunk or a record.
pub(super) fn list(source: &Source<'_>, job: &Job) -> Result<BTreeSet<[i32; 2]>> {
    let (snapshot, scope, mut regions) = (source.snapshot, source.scope, BTreeSet::new());
    let total = snapshot.scope_info(scope)?.chunks;
    let chunks = snapshot.heads(scope, Area::ALL).map(|found| found.map(|(at, _)| Some(at)));
    let records =
        snapshot.records_in_area(scope, Area::ALL).map(|record| chunk_of(source, &record?));
    for (done, at) in (0_u64..).zip(chunks.chain(records)) {
        if done % 4096 == 0 {
            job.step("listing regions", done.min(total), total)?;
        }
        regions.extend(at?.map(|[x, _, z]| [x >> 5, z >> 5]));
    }
    Ok(regions)
}

fn chunk_of(source: &Source<'_>, record: &Record) -> Result<Option<Coord>> {
    Ok(source.snapshot.record_location(&record.key)?.and_then(|location| location.at))
}

/// A region's columns, in the order of its file's slots.
pub(super) fn tasks(source: &Source<'_>, region: [i32; 2]) -> Result<Vec<Task>> {
    let (snapshot, scope, [x, z]) = (source.snapshot, source.scope, region.map(|axis| axis * 32));
    let area = |margin: i32| {
        let [low, high] = [
            [x, z].map(|low| low.saturating_sub(margin)),
            [x, z].map(|low| low.saturating_add(31 + margin)),
        ];
        Area::new([low[0], i32::MIN, low[1]], [high[0], i32::MAX, high[1]])
    };
    let mut tasks = BTreeMap::<[i32; 2], Task>::new();
    // A column that one commit of an import wrote has no need of a closer look.
    let (mut revisions, mut suspects) = (foldhash::HashMap::default(), BTreeSet::new());
    for found in snapshot.heads(scope, area(1)) {
        let ([x, y, z], head) = found?;
        tasks.entry([z, x]).or_default().heights.push(y);
        if head.authored_revision().is_some() {
            let first = *revisions.entry([x, z]).or_insert(head.revision());
            if head.origin != Origin::Imported || head.revision() != first {
                suspects.insert([x, z]);
            }
        }
    }
    for [x, z] in suspects.into_iter().filter(|_| source.light.is_some()) {
        let heights = tasks.get(&[z, x]).map_or(&[][..], |task| &task.heights);
        let column = StoredColumn::read(source, [x, z], heights, &mut RefusedTypes::default())?;
        if column.is_edited(column.kept_nbt(0).map(ChunkTags::read).transpose()?.as_ref()) {
            for step in 0..9 {
                let beside = [z.saturating_add(step / 3 - 1), x.saturating_add(step % 3 - 1)];
                tasks.entry(beside).and_modify(|task| task.is_beside_edit = true);
            }
        }
    }
    for record in snapshot.records_in_area(scope, area(0)) {
        let record = record?;
        if let Some(at) = chunk_of(source, &record)? {
            tasks.entry([at[2], at[0]]).or_default().records.push((at, record));
        }
    }
    let within = tasks.into_iter().filter(|([z, x], _)| [x >> 5, z >> 5] == region);
    Ok(within.map(|([z, x], task)| Task { position: [x, z], ..task }).collect())
}
