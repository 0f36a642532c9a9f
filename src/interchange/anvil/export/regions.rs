//! Goes through a scope region by region, so that memory does not follow the world's size.

use std::collections::{BTreeMap, BTreeSet};

use super::column::Task;
use super::source::Source;
use super::stored::StoredColumn;
use crate::anvil::column::ChunkTags;
use crate::chunks::Origin;
use crate::error::Result;
use crate::interchange::refused_types::RefusedTypes;
use crate::{Area, Coord, Job, Record};

const REGION_BITS: u32 = 5;

/// The x and z of each region that has a chunk or a record.
pub(super) fn list(source: &Source<'_>, job: &Job) -> Result<BTreeSet<[i32; 2]>> {
    let (snapshot, scope, mut regions) = (source.snapshot, source.scope, BTreeSet::new());
    let mut done = 0_u64;
    let mut note = |at: Option<Coord>| {
        regions.extend(at.map(|[x, _, z]| [x >> REGION_BITS, z >> REGION_BITS]));
        done += 1;
        if done % 4096 == 1 { job.step("listing regions", 0, 0) } else { Ok(()) }
    };
    snapshot.reader(scope)?.one_of_each_cube(REGION_BITS, |at| note(Some(at)))?;
    for record in snapshot.records_in_area(scope, Area::ALL) {
        note(chunk_of(source, &record?)?)?;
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
    snapshot.reader(scope)?.list_unread(area(1), |head, chunk| {
        let [x, _, z] = chunk.at();
        tasks.entry([z, x]).or_default().chunks.push(chunk);
        if head.has_content() {
            let first = *revisions.entry([x, z]).or_insert(head.revision());
            if head.origin != Origin::Imported || head.revision() != first {
                suspects.insert([x, z]);
            }
        }
    })?;
    for [x, z] in suspects.into_iter().filter(|_| source.light.is_some()) {
        let chunks = tasks.get(&[z, x]).map_or(&[][..], |task| &task.chunks);
        let column = StoredColumn::read(source, [x, z], chunks, &mut RefusedTypes::default())?;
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
    let within =
        tasks.into_iter().filter(|([z, x], _)| [x >> REGION_BITS, z >> REGION_BITS] == region);
    Ok(within.map(|([z, x], task)| Task { position: [x, z], ..task }).collect())
}
