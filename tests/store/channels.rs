//! Authored and derived channels.

use chunkvault::ChannelKind::{Authored, Derived};
use chunkvault::chunks::Origin;
use chunkvault::history::{Conflict, Subject};
use chunkvault::maintenance::{self, CopyPlan, PrunePlan};
use chunkvault::{
    Area, Channel, ChunkUpdate, ErrorKind, Expect, HistoryFilter, Intent, Job, Lod, Options,
    Result, Run, Scope, Store, SyncState, VoxelBox, internals, json,
};

use crate::support::*;

const FAR: u32 = 1 << 20;

fn declare(store: &Store, scope: &Scope) -> (Channel<u8>, Channel<u32>) {
    let both = store.write(|tx| {
        Ok((
            tx.declare_channel(scope, "light", Derived, 0)?,
            tx.declare_channel(scope, "sdf", Authored, FAR)?,
        ))
    });
    both.unwrap().into_value()
}

fn row(from: i64, to: i64) -> VoxelBox {
    VoxelBox::new([from, 0, 0], [to, 0, 0])
}

fn rows_of(store: &Store) -> u64 {
    store.flush().unwrap();
    let tables = store.snapshot().unwrap().table_usage().unwrap();
    tables.iter().filter(|table| table.name == "channels").map(|table| table.rows).sum()
}

#[test]
fn a_store_gets_the_table_with_its_first_channel_and_keeps_the_pages() -> Result<()> {
    let folder = Folder::new();
    Store::open(folder.file("w"))?.close()?;
    let (store, reader) =
        (Store::open(folder.file("w"))?, Options::new().read_only().open(folder.file("w"))?);
    let world = store.scope("")?;
    assert!(flags(&store).is_empty() && rows_of(&store) == 0);
    let ((light, sdf), ramp) =
        (declare(&store, &world), std::array::from_fn(|index| 70_000 + 3 * index as u32));
    store.write(|tx| {
        tx.put_channel(&light, [0; 3], &page(1))?;
        tx.put_channel(&sdf, [0; 3], &ramp)?;
        tx.put_channel(&sdf, [1; 3], &[FAR; 4096])
    })?;
    assert!(flags(&store) == ["channels"] && rows_of(&store) == 2);
    assert!(
        store.channel_page(&sdf, [1; 3])?.is_none() && store.channel_page(&sdf, [2; 3])?.is_none()
    );

    reader.refresh()?;
    let seen = reader.snapshot()?.channel::<u8>(&reader.scope("")?, "light")?;
    assert_eq!(*reader.channel_page(&seen, [0; 3])?.unwrap(), page(1));
    // The fold keeps the journal from naming every change, and the light leaves the head alone.
    store.write(|tx| {
        tx.put_page(&world, [3; 3], &page(3)).and_then(|()| tx.set_voxel(&world, [48; 3], 1))
    })?;
    store.write(|tx| {
        tx.put_channel(&light, [0; 3], &page(2)).and_then(|()| tx.fold(&world, [3; 3]))
    })?;
    store.close()?;
    reader.refresh()?;
    assert_eq!(*reader.channel_page(&seen, [0; 3])?.unwrap(), page(2));

    let store = Store::open(folder.file("w"))?;
    let (_, sdf) = declare(&store, &store.scope("")?);
    assert_eq!(*store.channel_page(&sdf, [0; 3])?.unwrap(), ramp);
    assert_sound(&store);
    Ok(())
}

#[test]
fn a_bad_declaration_or_handle_is_a_typed_error_and_changes_nothing() -> Result<()> {
    let (store, world) = in_memory();
    let (town, (light, _)) = (store.scope("town")?, declare(&store, &world));
    let revision = store.counters().revision;
    let again = store.write(|tx| {
        tx.set_voxel(&world, [0; 3], 1)
            .and_then(|()| tx.declare_channel(&world, "light", Derived, 0_u16))
    });
    assert!(message(again).contains("is derived, of 8 bits, with the default 0; it cannot be declared again as derived, of 16 bits"));
    assert_eq!(
        kind(store.write(|tx| tx.declare_channel(&world, "light", Authored, 0_u8))),
        ErrorKind::InvalidInput
    );
    assert_eq!(kind(store.snapshot()?.channel::<u16>(&world, "light")), ErrorKind::InvalidInput);
    assert_eq!(
        message(store.snapshot()?.channel::<u8>(&town, "light")),
        "scope \"town\" has no channel \"light\""
    );
    let foreign = ChunkUpdate::new().channel(&light, &page(1));
    assert_eq!(
        kind(store.write(|tx| tx.update_chunk(&town, [0; 3], foreign))),
        ErrorKind::InvalidInput
    );
    let many = store.write(|tx| {
        (0..31)
            .try_for_each(|n| tx.declare_channel(&world, &n.to_string(), Derived, 0_u8).map(drop))
    });
    assert_eq!(kind(many), ErrorKind::OverLimit);
    let mut stray = None;
    let failed = store.write(|tx| {
        stray = Some(tx.declare_channel(&town, "heat", Authored, 0_u8)?);
        Err::<(), _>(chunkvault::Error::aborted("no"))
    });
    assert!(failed.is_err() && store.counters().revision == revision);

    store.write(|tx| tx.declare_channel(&town, "damp", Authored, 0_u8))?;
    let stray = stray.unwrap();
    assert_eq!(
        kind(store.write(|tx| tx.put_channel(&stray, [0; 3], &page(1)))),
        ErrorKind::NotFound
    );
    assert_eq!(kind(store.channel_page(&stray, [0; 3])), ErrorKind::NotFound);
    assert_eq!(kind(store.read_box(&stray, row(0, 0), &mut [0])), ErrorKind::NotFound);
    let strict = Options::new().allow_flags(["wide-pages"]).open_in_memory()?;
    let declared = strict.write(|tx| {
        tx.scope("").and_then(|world| tx.declare_channel(&world, "light", Derived, 0_u8))
    });
    assert_eq!(kind(declared), ErrorKind::FlagNotAllowed);
    Ok(())
}

#[test]
fn light_leaves_the_head_history_and_undo_alone_and_the_feed_tells_it_apart() -> Result<()> {
    let (store, world) = in_memory();
    let (light, _) = declare(&store, &world);
    store.write_as(&Intent::generated(), |tx| {
        tx.put_page(&world, [0; 3], &page(1))?;
        tx.set_lod(&world, [0; 3], &Lod::new(1, tx.revision(), [1]))
    })?;
    let (head, cursor) =
        (store.snapshot()?.head(&world, [0; 3])?.unwrap(), store.snapshot()?.feed_cursor());
    let lit = store.write_as(&Intent::edit().actor(7), |tx| tx.fill(&light, row(0, 20), 15))?;
    let now = store.snapshot()?;
    let after = now.head(&world, [0; 3])?.unwrap();
    assert_eq!(
        (after.origin, after.owner, after.revision(), after.updated_at),
        (Origin::Generated, None, head.revision(), head.updated_at)
    );
    assert!(!now.lods(&world, [0; 3], ..)?[0].is_stale(&after));
    let changes = all(now.changes(&cursor)?);
    assert!(
        changes.len() == 2
            && changes
                .iter()
                .all(|change| matches!(change.subject, Subject::Chunk { derived_only: true, .. }))
    );
    assert!(now.commits(&HistoryFilter::new().actor(7)).next().is_none());
    assert_eq!(store.undo(&[lit.revision()], &Intent::edit(), Run::Apply)?.reverted, 0);

    // A chunk of light alone is still to be generated.
    store.write_as(&Intent::generated(), |tx| {
        tx.require(&world, [1, 0, 0], Expect::Absent)
            .and_then(|()| tx.set_voxel(&world, [16; 3], 1))
    })?;
    let dug = store
        .write(|tx| tx.fill(&world, row(0, 3), 99).and_then(|_| tx.fill(&light, row(0, 3), 9)))?;
    store.write(|tx| tx.fill(&light, row(0, 3), 4))?;
    let undone = store.undo(&[dug.revision()], &Intent::edit(), Run::Apply)?;
    assert!(undone.reverted == 4 && undone.conflicts.is_empty());
    assert_eq!(store.channel_page(&light, [0; 3])?.unwrap()[..5], [4, 4, 4, 4, 15]);
    assert_sound(&store);
    Ok(())
}

#[test]
fn an_authored_channel_has_history_and_rollback_voxel_by_voxel_and_keeps_a_chunk_from_a_prune()
-> Result<()> {
    let (store, world) = in_memory();
    let (light, sdf) = declare(&store, &world);
    for x in [0, 9] {
        store.write_as(&Intent::generated(), |tx| tx.put_page(&world, [x, 0, 0], &page(1)))?;
        store.write_as(&Intent::generated(), |tx| tx.put_channel(&sdf, [x, 0, 0], &[5; 4096]))?;
        store.write(|tx| tx.put_channel(&light, [x, 0, 0], &page(2)))?;
    }
    let griefed = store.write_as(&Intent::edit().actor(13), |tx| tx.fill(&sdf, row(1, 3), 6))?;
    store.write_as(&Intent::edit().actor(7), |tx| tx.fill(&sdf, row(3, 4), 8))?;
    let (now, filter) = (store.snapshot()?, HistoryFilter::new().actor(13));
    assert!(now.head(&world, [0; 3])?.unwrap().voxel_revision() > griefed.revision());
    let mut first = now.history(&filter);
    let edits =
        [all(first.by_ref().take(1)), all(now.history(&filter).after(&first.cursor())?)].concat();
    let shown = edits.iter().map(|edit| {
        edit.channel
            .as_ref()
            .map(|channel| (edit.at()[0], &*channel.name, channel.before, channel.after))
    });
    assert!(shown.eq([1, 2, 3].map(|x| Some((x, "sdf", 5, 6)))));

    let done = store.rollback(&filter, &Intent::edit(), Run::Apply)?;
    assert!(
        done.reverted == 2
            && matches!(&done.conflicts[..], [Conflict::Channel { channel, at: [3, 0, 0], .. }] if channel == "sdf")
    );
    assert_eq!(store.channel_page(&sdf, [0; 3])?.unwrap()[..6], [5, 5, 5, 8, 8, 5]);
    assert_eq!(
        maintenance::prune(&store, &PrunePlan::new(&world), Run::Apply, &Job::new())?.chunks,
        1
    );
    assert!(store.channel_page(&light, [9, 0, 0])?.is_none() && rows_of(&store) == 2);
    Ok(())
}

#[test]
fn a_page_loads_only_when_asked_for_and_is_then_borrowed() -> Result<()> {
    let (folder, area) = (Folder::new(), Area::new([0; 3], [3; 3]));
    let store = Store::open(folder.file("w"))?;
    let (light, _) = declare(&store, &store.scope("")?);
    generate(&store, light.scope(), area);
    store.write(|tx| cells(area).try_for_each(|at| tx.put_channel(&light, at, &page(1))))?;
    store.close()?;

    let store = Store::open(folder.file("w"))?;
    let (world, voxels) = (store.scope("")?, VoxelBox::of_chunk([1; 3]).grown(1));
    let (light, mut levels) =
        (store.snapshot()?.channel::<u8>(&world, "light")?, [0; 18 * 18 * 18]);
    store.prefetch(&world, area)?.wait()?;
    let without = store.counters().cache_bytes;
    assert_eq!(store.try_read_box(&light, voxels, &mut levels)?.not_loaded().len(), 27);
    store.prefetch_channel(&light, area)?.wait()?;
    assert!(store.counters().cache_bytes >= without + 64 * 4096);
    // Neither an edit nor another read of the chunk lets go of it.
    store.write(|tx| tx.set_voxel(&world, [20; 3], 1))?;
    all(store.snapshot()?.near(&world, [0; 3], 9));
    let first = store.channel_page(&light, [1; 3])?.unwrap();
    let allocated = allocation_counter::measure(|| {
        assert!(std::ptr::eq(&*first, &*store.channel_page(&light, [1; 3]).unwrap().unwrap()));
        assert_eq!(store.try_read_box(&light, voxels, &mut levels).unwrap(), Default::default());
    });
    assert_eq!((allocated.count_total, levels[1 + 18 + 18 * 18]), (0, page(1)[0]));
    Ok(())
}

#[test]
fn instances_share_their_template_s_pages_until_they_write_and_a_drop_frees_them() -> Result<()> {
    let (store, _) = in_memory();
    let template = store.scope("dungeon")?;
    let (light, sdf) = declare(&store, &template);
    let [a, b] = store
        .write(|tx| {
            tx.put_channel(&light, [0; 3], &page(1))?;
            tx.fill(&sdf, row(0, 1), 3)?;
            tx.seal(&template)?;
            Ok([tx.fork(&template, "a")?, tx.fork(&template, "b")?])
        })?
        .into_value();
    let [(a_light, a_sdf), (b_light, _)] = [&a, &b].map(|scope| declare(&store, scope));
    let [in_a, in_b] =
        [&a_light, &b_light].map(|light| store.channel_page(light, [0; 3]).unwrap().unwrap());
    assert!(std::ptr::eq(&*in_a, &*in_b));
    store.write(|tx| tx.put_channel(&a_light, [0; 3], &page(2)))?;
    assert_eq!(
        (
            *store.channel_page(&b_light, [0; 3])?.unwrap(),
            store.channel_page(&a_sdf, [0; 3])?.unwrap()[1]
        ),
        (page(1), 3)
    );
    assert_eq!(
        kind(store.write(|tx| tx.put_channel(&light, [0; 3], &page(2)))),
        ErrorKind::ReadOnly
    );
    assert_eq!(rows_of(&store), 4);
    store.write(|tx| tx.drop_scope(&a))?;
    store.tidy(&Job::new())?;
    assert_eq!(rows_of(&store), 2);
    assert_sound(&store);
    Ok(())
}

#[test]
fn in_an_editor_s_cache_light_is_never_dirty_and_an_authored_value_is() -> Result<()> {
    let (store, world) = in_memory();
    let (light, sdf) = declare(&store, &world);
    store.write(|tx| tx.fill(&light, row(0, 40), 15))?;
    for x in 0..2 {
        let remote =
            ChunkUpdate::new().page(&page(1)).channel(&sdf, &[5; 4096]).channel(&light, &page(2));
        store.write_as(&Intent::imported(), |tx| {
            tx.fill_from_remote(&world, [x, 0, 0], Some(remote), b"v1")
        })?;
    }
    store
        .write(|tx| tx.fill(&light, row(0, 40), 14).and_then(|_| tx.fill(&sdf, row(16, 16), 6)))?;
    assert_eq!(all(store.snapshot()?.dirty_chunks(&world)), [[1, 0, 0]]);
    assert_eq!(store.snapshot()?.sync_state(&world, [2, 0, 0])?, SyncState::Unknown);
    assert_eq!((store.evict(&world, [0; 3], 0, &Job::new())?, rows_of(&store)), (2, 2));
    assert_sound(&store);
    Ok(())
}

#[test]
fn a_copy_matches_channels_by_name_and_refuses_a_misfit_before_it_writes() -> Result<()> {
    let ((store, world), job) = (in_memory(), Job::new());
    let ((light, sdf), town, odd) =
        (declare(&store, &world), store.scope("town")?, store.scope("odd")?);
    let heat = store
        .write(|tx| {
            tx.put_channel(&light, [0; 3], &page(1)).and_then(|()| tx.fill(&sdf, row(0, 1), 3))?;
            tx.declare_channel(&odd, "sdf", Authored, 0_u8)?;
            let heat = tx.declare_channel(&town, "heat", Authored, 0_u8)?;
            tx.put_channel(&heat, [4; 3], &page(3)).map(|()| heat)
        })?
        .into_value();
    let copy = |into: &Scope, run| {
        maintenance::copy(
            &store.snapshot()?,
            &store,
            &CopyPlan::new(&world, Area::new([0; 3], [0; 3]), into, [4; 3]),
            run,
            &job,
        )
    };
    assert_eq!(kind(copy(&odd, Run::Apply)), ErrorKind::InvalidInput);
    assert_eq!((copy(&town, Run::Dry)?.chunks, store.snapshot()?.channels(&town)?.len()), (1, 1));
    let done = copy(&town, Run::Apply)?;
    let (light, sdf) = declare(&store, &town);
    assert_eq!(
        (
            *store.channel_page(&light, [4; 3])?.unwrap(),
            store.channel_page(&sdf, [4; 3])?.unwrap()[1]
        ),
        (page(1), 3)
    );
    assert!(store.channel_page(&heat, [4; 3])?.is_none() && store.chunk(&odd, [4; 3])?.is_none());
    assert_eq!(store.undo(&done.revisions, &Intent::edit(), Run::Apply)?.conflicts, []);
    assert_eq!(*store.channel_page(&heat, [4; 3])?.unwrap(), page(3));
    Ok(())
}

#[test]
fn a_diff_sees_a_channel_and_json_names_what_is_wrong_with_one() -> Result<()> {
    let ([(a, first), (b, second)], job) = ([in_memory(), in_memory()], Job::new());
    let differences = || {
        let mut found = Vec::new();
        maintenance::diff(&a.snapshot()?, &b.snapshot()?, &job, |difference| {
            found.push((difference.at, difference.what));
            Ok(())
        })?;
        Ok::<_, chunkvault::Error>(found)
    };
    let (ours, _) = declare(&a, &first);
    assert_eq!(differences()?, [(None, "channels")]);
    let (theirs, _) = declare(&b, &second);
    a.write(|tx| tx.fill(&ours, row(0, 0), 1)).and(b.write(|tx| tx.fill(&theirs, row(0, 0), 2)))?;
    assert_eq!(differences()?, [(Some([0; 3]), "channels")]);

    for (fields, saying) in [
        (r#""packedChannels":{"heat":"EAk="}"#, "has no channel \"heat\" of 8 bits"),
        (r#""packedChannels":{"sdf":"EAk="}"#, "has no channel \"sdf\" of 8 bits"),
        (r#""channels":{"light":"EAk="}"#, "4096, 8192 or 16384 bytes, and this has 2"),
        (r#""wideVoxels":"EAk=""#, "8192 bytes, and this has 2"),
    ] {
        let line = format!(r#"{{"coordinates":[5,0,0],{fields}}}"#);
        let refused =
            json::import(&a, line.as_bytes(), &Default::default(), Run::Apply, &job)?.unreadable;
        assert!(refused[0].to_string().contains(saying), "{refused:?}");
        assert!(a.chunk(&first, [5, 0, 0])?.is_none());
    }
    Ok(())
}

#[test]
fn verify_finds_a_missing_page_head_or_declaration_and_salvage_keeps_the_rest() -> Result<()> {
    for (table, lost) in
        [("channels", "pages of channels"), ("settings", "recovered/1"), ("parts", "had 1 chunks")]
    {
        let (folder, job) = (Folder::new(), Job::new());
        let store = Store::open(folder.file("w"))?;
        let (light, sdf) = declare(&store, &store.scope("")?);
        store.write(|tx| {
            tx.put_channel(&light, [0; 3], &page(1)).and_then(|()| tx.fill(&sdf, row(0, 1), 3))
        })?;
        store.close()?;
        let mut rows = internals::read_rows(&folder.file("w"))?;
        rows.remove(rows.iter().rposition(|row| row.0 == table).unwrap());
        internals::write_rows(&folder.file("w"), &rows)?;
        assert!(
            maintenance::verify_file(folder.file("w"), &Options::new(), &job)?.damage_count > 0
        );

        let report = maintenance::salvage(
            folder.file("w"),
            folder.file("saved"),
            None,
            &Options::new(),
            &job,
        )?;
        assert!(report.lost.iter().any(|damage| damage.message.contains(lost)), "{report:?}");
        let saved = Store::open(folder.file("saved"))?;
        assert_sound(&saved);
        let light = saved.snapshot()?.channel::<u8>(&saved.scope("")?, "light")?;
        assert_eq!(
            saved.channel_page(&light, [0; 3])?.map(|found| *found),
            (table != "parts").then(|| page(1))
        );
    }
    Ok(())
}

#[test]
fn a_chunk_of_light_alone_is_absent_to_an_export_an_import_and_a_prune_s_margin() -> Result<()> {
    let ((store, world), job, mut out) = (in_memory(), Job::new(), Vec::new());
    let (light, _) = declare(&store, &world);
    store.write_as(&Intent::imported(), |tx| tx.put_page(&world, [0; 3], &page(1)))?;
    store.write(|tx| tx.fill(&light, row(0, 20), 15))?;
    let (now, detail) = (store.snapshot()?, json::Detail::All);
    assert_eq!(json::export_chunks(&mut out, &now, &world, Area::ALL, detail, &job)?, 1);

    let mut plan = PrunePlan::new(&world);
    plan.origins = vec![Origin::Imported];
    assert_eq!(maintenance::prune(&store, &plan, Run::Dry, &job)?.chunks, 1);

    let line = r#"{"coordinates":[1,0,0],"voxels":null}"#;
    assert_eq!(
        json::import(&store, line.as_bytes(), &Default::default(), Run::Apply, &job)?
            .details
            .unchanged,
        0
    );
    assert_ne!(store.snapshot()?.head(&world, [1, 0, 0])?.unwrap().revision(), 0);
    Ok(())
}
