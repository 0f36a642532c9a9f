//! Writes to the cells that a partial scope lacks.

use chunkvault::maintenance::{CopyPlan, copy};
use chunkvault::object_storage::{PullOptions, Remote, pull, push};
use chunkvault::*;

use crate::support::*;

type Write<'a> = &'a dyn Fn(&mut Transaction<'_>) -> Result<()>;

const OUTSIDE: Coord = [5, 0, 0];
const EMPTY_INSIDE: Coord = [0, 1, 0];

/// A remote with a row of chunks, and a store that has pulled a box around the first.
fn pulled_box(folder: &Folder) -> Result<(Remote, Store, Scope)> {
    let ((first, world), remote) = (in_memory(), Remote::new(&folder.url(), [])?);
    generate(&first, &world, Area::new([0; 3], OUTSIDE));
    push(&first, &world, &remote, &Default::default(), &Job::new())?;
    let (store, world) = in_memory();
    pull_box(&store, &remote, Area::around([0; 3], 1))?;
    Ok((remote, store, world))
}

fn pull_box(store: &Store, remote: &Remote, area: Area) -> Result<()> {
    let mut options = PullOptions::default();
    options.area = Some(area);
    pull(store, "", remote, &options, &Job::new()).map(drop)
}

#[test]
fn every_write_outside_a_pulled_box_is_refused() -> Result<()> {
    let folder = Folder::new();
    let (remote, store, world) = pulled_box(&folder)?;
    let declare = |name, kind| store.write(|tx| tx.declare_channel(&world, name, kind, 0_u8));
    let paint = declare("paint", ChannelKind::Authored)?.into_value();
    let light = declare("light", ChannelKind::Derived)?.into_value();
    let across =
        VoxelBox::new([0; 3], [80, 0, 0]).intersection(VoxelBox::of_chunk(OUTSIDE)).unwrap();
    let writes: [Write<'_>; 11] = [
        &|tx| tx.set_voxel(&world, [80, 0, 0], 1),
        &|tx| tx.fill(&world, across, 1).map(drop),
        &|tx| tx.replace(&world, across, &[0], 1).map(drop),
        &|tx| tx.fill(&paint, across, 1).map(drop),
        &|tx| tx.put_channel(&light, OUTSIDE, &[1; 4096]),
        &|tx| tx.set_chunk_state(&world, OUTSIDE, Some(b"swamp")),
        &|tx| tx.set_lod(&world, OUTSIDE, &Lod::new(1, 0, b"mesh")),
        &|tx| tx.generate_page(&world, OUTSIDE, &[1; 4096]).map(drop),
        &|tx| tx.put_page(&world, OUTSIDE, &[1; 4096]),
        &|tx| tx.edit_head(&world, OUTSIDE, |head| head.owner = Some(1)),
        &|tx| tx.delete_chunk(&world, OUTSIDE).map(drop),
    ];
    let revision = store.counters().revision;
    for write in writes {
        let refusal = store.write(write).unwrap_err();
        assert_eq!(refusal.kind(), ErrorKind::NotPulled);
        assert!(refusal.to_string().contains("chunk 5,0,0"), "{refusal}");
    }
    let plan = CopyPlan::new(&world, Area::new([0; 3], [1, 0, 0]), &world, [1, 0, 0]);
    assert_eq!(
        kind(copy(&store.snapshot()?, &store, &plan, Run::Apply, &Job::new())),
        ErrorKind::NotPulled
    );
    assert_eq!(
        (store.counters().revision, store.cell(&world, OUTSIDE)?),
        (revision, Cell::Unknown)
    );

    let careful =
        store.write(|tx| tx.fill(&world, Brush::from(across).unpaged(Unpaged::Skip), 1))?;
    assert_eq!(careful.skipped(), [(world.clone(), OUTSIDE)]);
    push(&store, &world, &remote, &Default::default(), &Job::new())?;
    let (fresh, world) = in_memory();
    pull(&fresh, "", &remote, &Default::default(), &Job::new())?;
    assert_eq!(fresh.chunk(&world, OUTSIDE)?.unwrap().bytes(), Some(&page_at(OUTSIDE)));
    Ok(())
}

#[test]
fn the_empty_and_the_deleted_cells_of_pulled_boxes_take_writes() -> Result<()> {
    let folder = Folder::new();
    let (remote, store, world) = pulled_box(&folder)?;
    pull_box(&store, &remote, Area::around(OUTSIDE, 1))?;
    store.write(|tx| tx.delete_chunk(&world, OUTSIDE))?;
    for at in [EMPTY_INSIDE, OUTSIDE, [5, 1, 1]] {
        assert_eq!(store.cell(&world, at)?, Cell::Ungenerated);
        store.write(|tx| tx.generate_page(&world, at, &[1; 4096]))?;
    }
    assert_eq!(store.cell(&world, [3, 0, 0])?, Cell::Unknown);
    assert_sound(&store);
    Ok(())
}

#[test]
fn a_later_push_makes_the_empty_cells_of_earlier_boxes_unknown_again() -> Result<()> {
    let folder = Folder::new();
    let (remote, store, world) = pulled_box(&folder)?;
    let (other, theirs) = in_memory();
    pull(&other, "", &remote, &Default::default(), &Job::new())?;
    other.write(|tx| tx.put_page(&theirs, EMPTY_INSIDE, &[1; 4096]))?;
    push(&other, &theirs, &remote, &Default::default(), &Job::new())?;
    pull_box(&store, &remote, Area::around(OUTSIDE, 0))?;
    assert_eq!(store.cell(&world, EMPTY_INSIDE)?, Cell::Unknown);
    Ok(())
}

#[test]
fn an_editors_cache_takes_writes_only_where_it_is_filled() -> Result<()> {
    let (store, world) = in_memory();
    let set = |x| store.write(|tx| tx.set_voxel(&world, [x, 0, 0], 5));
    store.write_as(&Intent::imported(), |tx| {
        tx.fill_from_remote(&world, [0; 3], Some(ChunkUpdate::new().page(&[1; 4096])), b"1")?;
        tx.fill_from_remote(&world, [1, 0, 0], None, b"1")
    })?;
    set(16)?;
    assert_eq!(kind(set(32)), ErrorKind::NotPulled);
    assert_eq!(
        kind(store.write(|tx| tx.mark_in_sync(&world, [1, 0, 0], b"2"))),
        ErrorKind::Conflict
    );
    assert_eq!(store.evict(&world, [0; 3], 0, &Job::new())?, 1);
    assert_eq!(kind(set(0)), ErrorKind::NotPulled);
    store.write(|tx| tx.set_partial(&world, false))?;
    set(32).map(drop)
}

#[test]
fn a_grid_of_a_partial_scope_takes_writes_once_it_is_called_whole() -> Result<()> {
    let store = Store::in_memory()?;
    let sea = store.scope("sea")?;
    store.write(|tx| tx.set_partial(&sea, true))?;
    let ship = store.write(|tx| tx.host_grid(&sea, "ship", &Layout::default()))?.into_value();
    assert_eq!(kind(store.write(|tx| tx.set_voxel(&ship, [0; 3], 5))), ErrorKind::NotPulled);
    store.write(|tx| tx.set_partial(&ship, false).and(tx.set_voxel(&ship, [0; 3], 5))).map(drop)
}
