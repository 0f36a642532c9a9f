//! Writes that reach land before its generator does.

use chunkvault::maintenance::{
    CopyPlan, PrunePlan, VoxelCopy, copy, copy_voxels, prune, restore_scope,
};
use chunkvault::*;

use crate::support::*;

const ROCK: u16 = 700;
const LEAVES: u16 = 18;
const NEXT_DOOR: Coord = [1, 0, 0];

fn grow(store: &Store, world: &Scope, at: Coord) -> Result<bool> {
    let rock = Page::from_types(&[ROCK; 4096]);
    Ok(store.write_as(&Intent::generated(), |tx| tx.generate_page(world, at, rock))?.into_value())
}

fn types(store: &Store, world: &Scope, at: Coord) -> Result<Vec<u16>> {
    let mut types = vec![0; 4096];
    assert!(store.read_box(world, VoxelBox::of_chunk(at), &mut types)?.absent().is_empty());
    Ok(types)
}

/// One that becomes overrides next door, and one that becomes a page.
fn blasts() -> [Brush; 2] {
    [3, 12]
        .map(|radius| Brush::sphere([14, 8, 8], radius).within(Area::new([0; 3], NEXT_DOOR).into()))
}

fn blasted_rock(blast: Brush) -> Result<Vec<u16>> {
    let (store, world) = in_memory();
    grow(&store, &world, NEXT_DOOR)?;
    store.write(|tx| tx.fill(&world, blast, 0))?;
    types(&store, &world, NEXT_DOOR)
}

#[test]
fn a_blast_at_the_edge_leaves_terrain_with_a_dent() -> Result<()> {
    for (blast, is_generator_first) in blasts().into_iter().flat_map(|it| [(it, true), (it, false)])
    {
        let (store, world) = in_memory();
        let mut view = store.view(ViewPlan::new(&world, NEXT_DOOR, 0))?;
        let mut last_event = || {
            view.wait();
            std::iter::from_fn(|| view.poll().unwrap()).last()
        };
        if is_generator_first {
            grow(&store, &world, [0; 3])?;
        }
        let stroke = store.write(|tx| tx.fill(&world, blast, 0))?;
        let early = last_event();
        grow(&store, &world, [0; 3])?;
        assert!(matches!(last_event().or(early), Some(ViewEvent::Ungenerated(NEXT_DOOR))));
        assert_eq!(store.cell(&world, NEXT_DOOR)?, Cell::Ungenerated);
        assert_eq!(store.voxel(&world, [16, 8, 8])?, Some(0.into()));
        assert_eq!(store.voxel(&world, [31, 0, 0])?, None);

        assert!(grow(&store, &world, NEXT_DOOR)?);
        assert!(matches!(last_event(), Some(ViewEvent::Ready(_))));
        assert_eq!(types(&store, &world, NEXT_DOOR)?, blasted_rock(blast)?);

        store.write(|tx| tx.fold(&world, NEXT_DOOR))?;
        store.undo(&[stroke.revision()], &Intent::edit(), Run::Apply)?;
        for at in [[0; 3], NEXT_DOOR] {
            assert_eq!(types(&store, &world, at)?, [ROCK; 4096]);
        }
        assert_sound(&store);
    }
    Ok(())
}

#[test]
fn a_generator_that_puts_its_pages_keeps_early_edits_too() -> Result<()> {
    for blast in blasts() {
        let (store, world) = in_memory();
        let put = |at| {
            let update =
                ChunkUpdate::new().page(Page::from_types(&[ROCK; 4096])).state(Some(b"hills"));
            store.write_as(&Intent::generated(), |tx| tx.update_chunk(&world, at, update))
        };
        put([0; 3])?;
        store.write(|tx| tx.fill(&world, blast, 0))?;
        assert_eq!(store.cell(&world, NEXT_DOOR)?, Cell::Ungenerated);
        put(NEXT_DOOR)?;
        assert_eq!(types(&store, &world, NEXT_DOOR)?, blasted_rock(blast)?);
    }
    Ok(())
}

#[test]
fn an_undo_before_generation_takes_back_only_its_own_voxels() -> Result<()> {
    for blast in blasts() {
        let (store, world) = in_memory();
        grow(&store, &world, [0; 3])?;
        let branch = VoxelBox::new([30, 0, 0], [31, 0, 0]);
        let stroke = store.write(|tx| tx.fill(&world, blast, 0))?;
        store.write(|tx| tx.fill(&world, branch, LEAVES))?;
        let undone = store.undo(&[stroke.revision()], &Intent::edit(), Run::Apply)?;
        grow(&store, &world, NEXT_DOOR)?;
        let mut expected = vec![ROCK; 4096];
        expected[14..16].fill(LEAVES);
        assert_eq!(types(&store, &world, NEXT_DOOR)?, expected);
        assert_eq!(undone.reverted, *stroke.value());
    }
    Ok(())
}

#[test]
fn a_blast_can_be_redone_after_its_land_is_generated() -> Result<()> {
    for blast in blasts() {
        let (store, world) = in_memory();
        grow(&store, &world, [0; 3])?;
        let stroke = store.write(|tx| tx.fill(&world, blast, 0))?;
        store.undo(&[stroke.revision()], &Intent::edit(), Run::Apply)?;
        let undo = store.counters().revision;
        grow(&store, &world, NEXT_DOOR)?;
        store.undo(&[undo], &Intent::edit(), Run::Apply)?;
        assert_eq!(types(&store, &world, NEXT_DOOR)?, blasted_rock(blast)?);
    }
    Ok(())
}

#[test]
fn without_a_generator_a_brush_makes_its_cells() -> Result<()> {
    let (store, world) = in_memory();
    store.write(|tx| tx.fill(&world, VoxelBox::new([1; 3], [1; 3]), 5))?;
    assert_eq!(store.cell(&world, [0; 3])?, Cell::Generated);
    assert_eq!(store.voxel(&world, [2; 3])?, Some(0.into()));
    assert_eq!(types(&store, &world, [0; 3])?.iter().sum::<u16>(), 5);
    let flood = store.write(|tx| tx.replace(&world, VoxelBox::new([0; 3], [31, 1, 1]), &[0], 9))?;
    assert_eq!((*flood.value(), flood.skipped()), (32 * 4 - 1, &[][..]));

    let one_voxel = HistoryFilter::new().scope(&world).types([5]);
    let edits = all(store.snapshot()?.history(&one_voxel));
    assert_eq!(
        edits.iter().map(|edit| (edit.at(), edit.before.clone())).collect::<Vec<_>>(),
        [([1; 3], None)]
    );
    Ok(())
}

#[test]
fn a_voxel_in_the_sky_is_one_edit_and_conflicts_with_no_other() -> Result<()> {
    let (store, world) = in_memory();
    let put = |actor, at| {
        store.write_as(&Intent::edit().actor(actor), |tx| tx.fill(&world, VoxelBox::new(at, at), 5))
    };
    let first = put(1, [1, 200, 1])?;
    put(2, [2, 200, 2])?;
    let edits = all(store.snapshot()?.history(&HistoryFilter::new()));
    let blamed: Vec<_> = edits.iter().map(|edit| (edit.commit.actor, edit.at())).collect();
    assert_eq!(blamed, [(Some(2), [2, 200, 2]), (Some(1), [1, 200, 1])]);
    assert_eq!(store.undo(&[first.revision()], &Intent::edit(), Run::Apply)?.reverted, 1);
    assert_eq!(store.voxel(&world, [1, 200, 1])?, Some(0.into()));
    assert_eq!(store.voxel(&world, [2, 200, 2])?, Some(5.into()));
    Ok(())
}

#[test]
fn a_conditional_write_leaves_what_is_not_generated_and_says_so() -> Result<()> {
    let (store, world) = in_memory();
    store.write_as(&Intent::generated(), |tx| tx.generate_page(&world, [0; 3], &[0; 4096]))?;
    store.write(|tx| tx.set_voxel(&world, [16, 8, 8], 0))?;
    let crown = Brush::sphere([15, 8, 8], 2);
    let grown = store.write(|tx| tx.replace(&world, crown, &[0], LEAVES))?;
    assert_eq!(grown.skipped(), [(world.clone(), NEXT_DOOR)]);
    let (intent, job) = (Intent::edit(), Job::new());
    let edited = store.write_in_steps(&world, crown, &intent, Run::Apply, &job, |tx, part| {
        tx.edit_box(&world, part, |_, types| types.fill(LEAVES))
    })?;
    assert_eq!((edited.changed, edited.skipped), (0, vec![NEXT_DOOR]));
    grow(&store, &world, NEXT_DOOR)?;
    let mut expected = vec![ROCK; 4096];
    expected[16 * 8 + 256 * 8] = LEAVES;
    assert_eq!(types(&store, &world, NEXT_DOOR)?, expected);
    Ok(())
}

#[test]
fn a_chunk_without_terrain_is_a_gap() -> Result<()> {
    let (store, world) = in_memory();
    grow(&store, &world, [0; 3])?;
    let light = store.write(|tx| {
        tx.set_voxel(&world, [16, 0, 0], 5)?;
        tx.fill(&world, VoxelBox::new([48, 0, 0], [63, 9, 15]), 5)?;
        let light = tx.declare_channel(&world, "light", ChannelKind::Derived, 0_u8)?;
        tx.put_channel(&light, [2, 0, 0], &[15; 4096]).map(|()| light)
    })?;
    let (row, mut types) = (VoxelBox::new([0; 3], [63, 0, 0]), [0; 64]);
    let all_ways = [
        store.read_box(&world, row, &mut types)?,
        store.try_read_box(&world, row, &mut types)?,
        store.snapshot()?.read_box(&world, row, &mut types)?,
        store.write(|tx| tx.read_box(&world, row, &mut types))?.into_value(),
    ];
    for gaps in all_ways {
        assert_eq!(gaps.absent(), [[1, 0, 0], [2, 0, 0], [3, 0, 0]]);
    }
    assert_eq!(store.read_box(light.value(), row, &mut [0; 64])?.absent(), [[1, 0, 0], [3, 0, 0]]);
    Ok(())
}

#[test]
fn a_prune_spares_whatever_holds_work() -> Result<()> {
    let (store, world) = in_memory();
    let (edit, generated) = (Intent::edit().actor(7), Intent::generated());
    let cells = [0, 10, 20, 30, 40].map(|x| [x, 0, 0]);
    let paint = store.write_as(&edit, |tx| {
        let paint = tx.declare_channel(&world, "paint", ChannelKind::Authored, 0_u8)?;
        tx.fill(&paint, VoxelBox::new([0; 3], [0; 3]), 9)?;
        tx.fill(&world, VoxelBox::new([160, 0, 0], [175, 9, 15]), 5)?;
        tx.update_chunk(
            &world,
            cells[2],
            ChunkUpdate::new().page(&[3; 4096]).state(Some(b"mine")),
        )?;
        tx.put_page(&world, cells[3], &[3; 4096]).map(|()| paint)
    })?;
    store.write_as(&generated, |tx| {
        for at in cells {
            if !tx.generate_page(&world, at, &[1; 4096])? {
                tx.update_chunk(&world, at, ChunkUpdate::new().page(&[3; 4096]))?;
            }
        }
        tx.put_channel(paint.value(), cells[0], &[2; 4096])
    })?;
    assert_eq!(store.channel_page(paint.value(), cells[0])?.unwrap()[..2], [9, 2]);
    assert_eq!(prune(&store, &PrunePlan::new(&world), Run::Apply, &Job::new())?.chunks, 1);
    let kept = all(store.snapshot()?.heads(&world, Area::ALL));
    assert!(kept.iter().map(|(at, _)| at).eq(&cells[..4]));
    Ok(())
}

#[test]
fn a_fill_over_a_fold_is_in_history_and_is_undone() -> Result<()> {
    for filling in [1, 9] {
        let (store, world) = in_memory();
        store.write(|tx| {
            tx.put_page(&world, [0; 3], &[1; 4096]).and(tx.set_voxel(&world, [0; 3], 5))
        })?;
        let both = store.write_as(&Intent::edit().actor(7), |tx| {
            tx.fold(&world, [0; 3])?;
            tx.fill(&world, VoxelBox::new([0; 3], [0; 3]), filling)
        })?;
        let edits = all(store.snapshot()?.history(&HistoryFilter::new().actor(7)));
        let values: Vec<_> = edits.into_iter().map(|edit| (edit.before, edit.after)).collect();
        assert_eq!(values, [(Some(5.into()), Some(filling.into()))]);
        store.undo(&[both.revision()], &Intent::edit(), Run::Apply)?;
        assert_eq!(store.voxel(&world, [0; 3])?, Some(5.into()));
    }
    Ok(())
}

#[test]
fn ungenerated_land_stays_so_in_every_copy() -> Result<()> {
    let (store, job, blast) = (Store::in_memory()?, Job::new(), blasts()[1]);
    let world = store.scope("world")?;
    grow(&store, &world, [0; 3])?;
    store.write(|tx| tx.fill(&world, blast, 0).and(tx.seal(&world)))?;
    let (source, folder) = (store.snapshot()?, Folder::new());
    let mut copies = Vec::new();

    maintenance::backup(&source, folder.file("dense"), maintenance::Packing::Dense, &job)?;
    copies.push(Store::open(folder.file("dense"))?);
    copies.push(Store::in_memory()?);
    restore_scope(&source, &copies[1], "world", None, &Intent::edit(), Run::Apply, &job)?;
    let mut lines = Vec::new();
    json::export_store(&mut lines, &source, None, json::Detail::All, &job)?;
    copies.push(Store::in_memory()?);
    json::import(&copies[2], &*lines, &Default::default(), Run::Apply, &job)?;
    #[cfg(feature = "object-storage")]
    {
        use chunkvault::object_storage::{Remote, pull, push};
        let remote = Remote::new(&folder.url(), [])?;
        push(&store, &world, &remote, &Default::default(), &job)?;
        copies.push(Store::in_memory()?);
        pull(&copies[3], "world", &remote, &Default::default(), &job)?;
    }

    let mut scopes = vec![(store.clone(), store.write(|tx| tx.fork(&world, "run"))?.into_value())];
    for copy in copies {
        let own = copy.scope("world")?;
        copy.write(|tx| tx.unseal(&own))?;
        scopes.push((copy, own));
    }
    for (number, (store, world)) in scopes.iter().enumerate() {
        assert_eq!(store.cell(world, NEXT_DOOR)?, Cell::Ungenerated, "copy {number}");
        grow(store, world, NEXT_DOOR)?;
        assert_eq!(types(store, world, NEXT_DOOR)?, blasted_rock(blast)?, "copy {number}");
    }
    Ok(())
}

#[test]
fn a_copy_takes_a_templates_air_and_not_a_worlds_missing_land() -> Result<()> {
    let (store, world) = in_memory();
    let (template, job) = (store.scope("template")?, Job::new());
    grow(&store, &world, [0; 3])?;
    store.write(|tx| tx.fill(&template, VoxelBox::new([0; 3], [0; 3]), 5))?;
    let plan = CopyPlan::new(&template, Area::new([0; 3], [0; 3]), &world, [5, 0, 0]);
    copy(&store.snapshot()?, &store, &plan, Run::Apply, &job)?;
    assert_eq!(store.cell(&world, [5, 0, 0])?, Cell::Generated);

    grow(&store, &world, [0, 0, 1])?;
    let plan = VoxelCopy::new(&world, VoxelBox::new([15, 0, 0], [16, 0, 0]), &world, [3, 0, 16]);
    assert_eq!(
        copy_voxels(&store.snapshot()?, &store, &plan, Run::Apply, &job)?.skipped,
        [[0, 0, 1]]
    );
    assert_eq!(store.voxel(&world, [4, 0, 16])?, Some(ROCK.into()));
    Ok(())
}

#[test]
fn a_program_that_may_set_no_flag_still_keeps_its_land() -> Result<()> {
    let store = Options::new().allow_flags(["wide-pages"]).open_in_memory()?;
    let world = store.scope("")?;
    grow(&store, &world, [0; 3])?;
    store.write(|tx| tx.fill(&world, blasts()[1], 0))?;
    assert!(grow(&store, &world, NEXT_DOOR)?);
    assert_eq!(types(&store, &world, NEXT_DOOR)?, blasted_rock(blasts()[1])?);
    assert_eq!(flags(&store), ["wide-pages"]);
    Ok(())
}

#[test]
fn a_client_gets_a_channels_default_and_which_voxels_are_written() -> Result<()> {
    let (store, world) = in_memory();
    let far = store.write(|tx| {
        tx.fill(&world, VoxelBox::new([0; 3], [0; 3]), 5)?;
        tx.declare_channel(&world, "distance", ChannelKind::Authored, u16::MAX)
    })?;
    let bytes =
        store.snapshot()?.wire_bytes(&world, [0; 3], &WireParts::new().channel(far.value()))?;
    let chunk = WireChunk::from_bytes(&bytes.unwrap())?;
    assert_eq!(chunk.channel("distance"), Some(&[u16::MAX; 4096]));
    assert!(chunk.page.is_some_and(|page| !page.is_whole() && page.types().get(0) == 5));
    Ok(())
}

#[test]
fn an_instance_that_is_generated_as_it_is_forked_keeps_its_templates_early_values() -> Result<()> {
    let (store, _) = in_memory();
    let template = store.scope("template")?;
    store.write(|tx| {
        let paint = tx.declare_channel(&template, "paint", ChannelKind::Authored, 0_u8)?;
        tx.fill(&paint, VoxelBox::new([0; 3], [0; 3]), 9)?;
        tx.seal(&template)
    })?;
    let paint = store.write_as(&Intent::generated(), |tx| {
        let instance = tx.fork(&template, "instance")?;
        let paint = tx.snapshot().channel::<u8>(&instance, "paint")?;
        tx.put_channel(&paint, [0; 3], &[2; 4096]).map(|()| paint)
    })?;
    assert_eq!(store.channel_page(paint.value(), [0; 3])?.unwrap()[..2], [9, 2]);
    Ok(())
}
