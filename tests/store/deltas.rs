//! Deltas and tags: what a client is sent, and what it makes of that.

use chunkvault::maintenance::{Packing, backup};
use chunkvault::streaming::{ClientWorld, Delta, DeltaKind};
use chunkvault::{
    Area, Brush, Channel, ChannelKind, ErrorKind, Intent, Job, Lod, Options, Page, Result, Scope,
    Store, ViewEvent, ViewPlan, Voxel, WireChunk, WireParts,
};

use crate::support::disk::SimulatedDisk;
use crate::support::fuzzed::{self, sealed_for_the_wire};
use crate::support::mirror::drain;
use crate::support::player::Player;
use crate::support::*;

fn near() -> Area {
    Area::around([0; 3], 1)
}

fn light_of(store: &Store, world: &Scope) -> Result<Channel<u8>> {
    Ok(store.write(|tx| tx.declare_channel(world, "light", ChannelKind::Derived, 0))?.into_value())
}

fn joined(store: &Store, world: &Scope, parts: &WireParts, client: ClientWorld) -> Result<Player> {
    Player::join(store, ViewPlan::new(world, [0; 3], 1).deltas(parts.clone()), client)
}

fn count(deltas: &[Delta], kind: DeltaKind) -> usize {
    deltas.iter().filter(|delta| delta.kind() == kind).count()
}

#[track_caller]
fn only(deltas: Vec<Delta>) -> Delta {
    assert_eq!(deltas.len(), 1, "{deltas:?}");
    deltas[0].clone()
}

#[test]
fn one_voxel_takes_at_most_24_bytes_anywhere_in_the_public_scope() -> Result<()> {
    let (store, world) = in_memory();
    let corner = chunkvault::ids::PACKABLE.min();
    generate(&store, &world, Area::around(corner, 0));
    let plan = ViewPlan::new(&world, corner, 0).deltas(WireParts::new());
    let mut player = Player::join(&store, plan, ClientWorld::new())?;
    player.follow();
    let at = corner.map(|axis| i64::from(axis) * 16 + 15);
    store.write(|tx| tx.set_voxel(&world, at, u16::MAX))?;
    let delta = only(player.follow());
    assert!(delta.bytes().len() <= 24 && delta.voxels().eq([[15; 3]]), "{delta:?}");
    assert_eq!(player.client.voxel(at), Some(u16::MAX));
    Ok(())
}

#[test]
fn a_delta_has_only_what_changed_or_the_whole_chunk_where_that_is_smaller() -> Result<()> {
    let (store, world) = in_memory();
    let light = light_of(&store, &world)?;
    let parts = WireParts::new().channel(&light).voxel_state().state().lods();
    store.write(|tx| {
        tx.put_page(&world, [0; 3], &page(1)).and(tx.put_channel(&light, [0; 3], &page(2)))
    })?;
    let mut player = joined(&store, &world, &parts, ClientWorld::new())?;
    let whole = player.follow()[1].bytes().len();
    let mut after = |change: &dyn Fn(&mut chunkvault::Transaction<'_>) -> Result<()>| {
        store.write(change).unwrap();
        let deltas = player.follow();
        player.assert_has_chunks(&store.snapshot().unwrap(), &world, near(), &parts).unwrap();
        deltas
            .first()
            .map(|delta| (delta.kind(), delta.voxels().count(), delta.bytes().len() < whole / 8))
    };
    let patch = |voxels| Some((DeltaKind::Patch, voxels, true));
    assert_eq!(after(&|tx| tx.set_values(&light, [([1, 2, 3], 99)])), patch(0));
    assert_eq!(
        after(&|tx| tx.set_voxel(&world, [1, 2, 3], Voxel::with_state(54, "gold"))),
        patch(1)
    );
    assert_eq!(
        after(&|tx| tx.set_voxel(&world, [1, 2, 3], Voxel::with_state(54, "lead"))),
        patch(1)
    );
    assert_eq!(after(&|tx| tx.set_override(&world, [0; 3], [-1, 99, 0], 5)), patch(1));
    assert_eq!(after(&|tx| tx.set_voxel(&world, [1, 2, 3], 54)), patch(1));
    assert_eq!(after(&|tx| tx.set_chunk_state(&world, [0; 3], Some(b"swamp"))), patch(0));
    assert_eq!(after(&|tx| tx.set_lod(&world, [0; 3], &Lod::new(1, 0, b"mesh"))), patch(0));
    assert_eq!(after(&|tx| tx.fold(&world, [0; 3]).map(drop)), None);
    assert_eq!(after(&|tx| tx.set_voxel(&world, [1, 2, 3], 54)), None);

    let clear = |tx: &mut chunkvault::Transaction<'_>| {
        tx.delete_chunk(&world, [0; 3])?;
        tx.put_page(&world, [0; 3], &[200; 4096])
    };
    assert_eq!(after(&clear), Some((DeltaKind::Whole, 4097, true)));
    assert_eq!(
        after(&|tx| tx.delete_chunk(&world, [0; 3]).map(drop)),
        Some((DeltaKind::Gone, 0, true))
    );
    Ok(())
}

#[test]
fn what_the_parts_leave_out_is_neither_sent_nor_in_the_tag() -> Result<()> {
    let (store, world) = in_memory();
    let light = light_of(&store, &world)?;
    store
        .write(|tx| tx.put_page(&world, [0; 3], &page(1)).and(tx.set_voxel(&world, [0; 3], 54)))?;
    let plan = ViewPlan::new(&world, [0; 3], 0).channel(&light).state().deltas(WireParts::new());
    let mut player = Player::join(&store, plan, ClientWorld::new())?;
    player.follow();
    store.write(|tx| {
        tx.set_voxel(&world, [0; 3], Voxel::with_state(54, "secret"))?;
        tx.set_chunk_state(&world, [0; 3], Some(b"secret"))?;
        tx.put_channel(&light, [0; 3], &page(2))
    })?;
    assert!(player.follow().is_empty());
    let stored = store.snapshot()?.wire_bytes(&world, [0; 3], &WireParts::new())?.unwrap();
    assert_eq!(WireChunk::from_bytes(&stored)?.tag(), player.client.chunk([0; 3]).unwrap().tag());
    Ok(())
}

#[test]
fn all_who_watch_share_one_delta_and_one_who_lags_gets_its_own() -> Result<()> {
    let ((store, world), parts) = (in_memory(), WireParts::new());
    generate(&store, &world, near());
    let mut players =
        Vec::from_iter((0..3).map(|_| joined(&store, &world, &parts, ClientWorld::new()).unwrap()));
    let first = Vec::from_iter(players.iter_mut().map(|player| player.follow().pop().unwrap()));
    assert!(std::ptr::eq(first[0].bytes(), first[2].bytes()));

    store.write(|tx| tx.set_voxel(&world, [1, 1, 1], 300))?;
    let [one, other] = [0, 1].map(|index| only(players[index].follow()));
    assert!(std::ptr::eq(one.bytes(), other.bytes()));
    store.write(|tx| tx.set_voxel(&world, [2, 2, 2], 300))?;
    let counts = [0, 2, 1].map(|index| only(players[index].follow()).voxels().count());
    assert_eq!(counts, [1, 2, 1]);
    players
        .iter()
        .try_for_each(|player| player.assert_has_chunks(&store.snapshot()?, &world, near(), &parts))
}

#[test]
fn a_delta_on_the_wrong_base_is_refused_and_the_holdings_put_things_right() -> Result<()> {
    let ((store, world), parts) = (in_memory(), WireParts::new());
    generate(&store, &world, near());
    let mut player = joined(&store, &world, &parts, ClientWorld::new())?;
    player.follow();
    let mut next_delta = |at| {
        store.write(|tx| tx.set_voxel(&world, at, 300)).unwrap();
        let Some(ViewEvent::Delta(delta)) = drain(&mut player.view).pop() else { panic!() };
        delta
    };
    let (_lost, second) = (next_delta([1; 3]), next_delta([2; 3]));
    assert_eq!(kind(ClientWorld::new().apply(second.bytes())), ErrorKind::Conflict);
    assert_eq!(kind(player.client.apply(second.bytes())), ErrorKind::Conflict);
    assert!(player.client.chunk([0; 3]).is_none(), "it is known to be outdated");

    player.view.client_has(&player.client.holdings())?;
    let deltas = player.follow();
    assert_eq!([DeltaKind::Whole, DeltaKind::Same].map(|kind| count(&deltas, kind)), [1, 26]);
    player.assert_has_chunks(&store.snapshot()?, &world, near(), &parts)
}

#[test]
fn a_client_that_comes_back_after_a_restore_gets_just_what_differs() -> Result<()> {
    let folder = Folder::new();
    let store = Store::open(folder.file("live"))?;
    let world = store.scope("")?;
    generate(&store, &world, near());
    let parts = WireParts::new().channel(&light_of(&store, &world)?);
    backup(&store.snapshot()?, folder.file("backup"), Packing::Dense, &Job::new())?;
    let lost = store.write(|tx| tx.set_voxel(&world, [1; 3], 300))?.revision();
    let mut player = joined(&store, &world, &parts, ClientWorld::new())?;
    player.follow();
    let cache = player.client.to_bytes()?;

    let store = Store::open(folder.file("backup"))?;
    let world = store.scope("")?;
    let again = store.write(|tx| tx.set_voxel(&world, [1; 3], 301))?.revision();
    assert_eq!(again, lost, "the same revision now has other voxels");
    let light = light_of(&store, &world)?;
    store.write(|tx| {
        tx.set_values(&light, [([-1; 3], 15)])?;
        tx.delete_chunk(&world, [1; 3])
    })?;
    let (parts, client) = (WireParts::new().channel(&light), ClientWorld::from_bytes(&cache)?);
    assert_eq!(client.chunks().count(), 0, "no server has vouched for them yet");
    let mut player = joined(&store, &world, &parts, client)?;
    let deltas = player.follow();
    let counts =
        [DeltaKind::Whole, DeltaKind::Gone, DeltaKind::Same].map(|kind| count(&deltas, kind));
    assert_eq!(counts, [2, 1, 24]);
    player.assert_has_chunks(&store.snapshot()?, &world, near(), &parts)
}

#[test]
fn a_client_keeps_as_many_chunks_out_of_sight_as_its_view_has_cells() -> Result<()> {
    let ((store, world), parts) = (in_memory(), WireParts::new());
    generate(&store, &world, Area::new([-1; 3], [12, 1, 1]));
    let mut player = joined(&store, &world, &parts, ClientWorld::new())?;
    let mut walk_to = |x| {
        player.view.move_to([x, 0, 0]);
        let deltas = player.follow();
        let counts =
            [DeltaKind::Whole, DeltaKind::Same, DeltaKind::Gone].map(|kind| count(&deltas, kind));
        (counts, player.client.holdings().len())
    };
    assert_eq!([0, 1, 0].map(|x| walk_to(x).0), [[27, 0, 0], [9, 0, 0], [0, 9, 0]]);
    let sizes = Vec::from_iter((1..=11).map(&mut walk_to));
    assert_eq!((sizes[10].0, sizes[10].1), ([9, 0, 9], sizes[5].1));
    player.assert_has_chunks(&store.snapshot()?, &world, Area::around([11, 0, 0], 1), &parts)
}

#[test]
fn a_view_changes_its_radius_and_its_scope_and_sends_nothing_twice() -> Result<()> {
    let ((store, _), parts) = (in_memory(), WireParts::new());
    let crypt = store.scope("crypt")?;
    generate(&store, &crypt, Area::around([0; 3], 2));
    let [first, second] = store
        .write(|tx| {
            tx.seal(&crypt).and_then(|()| Ok([tx.fork(&crypt, "1")?, tx.fork(&crypt, "2")?]))
        })?
        .into_value();
    store.write(|tx| tx.set_voxel(&second, [0; 3], 300))?;
    let mut player = joined(&store, &first, &parts, ClientWorld::new())?;
    let (id, plan) = (player.view.id(), |scope, radius| {
        ViewPlan::new(scope, [0; 3], radius).deltas(parts.clone())
    });
    player.follow();

    player.view.set_plan(plan(&first, 2))?;
    let deltas = player.follow();
    assert_eq!((deltas.len(), count(&deltas, DeltaKind::Whole)), (125 - 27, 125 - 27));
    assert_eq!(kind(player.view.set_plan(plan(&second, 1000))), ErrorKind::OverLimit);
    assert!(player.follow().is_empty());

    store.write(|tx| tx.drop_scope(&first))?;
    assert_eq!(kind(player.view.poll()), ErrorKind::NotFound);
    player.view.set_plan(plan(&second, 1))?;
    let deltas = player.follow();
    assert_eq!(
        [DeltaKind::Left, DeltaKind::Same, DeltaKind::Whole].map(|kind| count(&deltas, kind)),
        [125, 26, 1]
    );
    assert_eq!(store.views_holding(&second, [1; 3])?, [id]);
    assert_eq!(
        (store.views_holding(&second, [2; 3])?, store.views_holding(&crypt, [1; 3])?),
        (vec![], vec![])
    );
    player.assert_has_chunks(&store.snapshot()?, &second, near(), &parts)
}

#[test]
fn land_that_is_not_generated_is_not_sent() -> Result<()> {
    let ((store, world), parts) = (in_memory(), WireParts::new());
    let mut player = joined(&store, &world, &parts, ClientWorld::new())?;
    store.write(|tx| tx.fill(&world, Brush::sphere([8; 3], 2), 5))?;
    player.follow();
    assert_eq!([[8; 3], [0; 3]].map(|at| player.client.voxel(at)), [Some(5), Some(0)]);
    store.write(|tx| tx.set_has_generator(&world, true))?;
    assert_eq!(only(player.follow()).kind(), DeltaKind::Gone);
    store.write_as(&Intent::generated(), |tx| tx.generate_page(&world, [0; 3], &[1; 4096]))?;
    player.follow();
    assert_eq!([[8; 3], [0; 3]].map(|at| player.client.voxel(at)), [Some(5), Some(1)]);
    Ok(())
}

#[test]
fn deltas_of_every_part_need_no_disk_on_the_tick() -> Result<()> {
    let disk = SimulatedDisk::new();
    let store = disk.open(&Options::new());
    let world = store.scope("")?;
    generate(&store, &world, Area::around([0; 3], 3));
    let light = light_of(&store, &world)?;
    store.write(|tx| {
        cells(near()).try_for_each(|at| {
            tx.put_channel(&light, at, &page_at(at))?;
            tx.set_lod(&world, at, &Lod::new(1, 0, page_at(at)))?;
            tx.set_chunk_state(&world, at, Some(&page_at(at)))
        })
    })?;
    store.close()?;
    let store = disk.open(&Options::new().full_check(false));
    let world = store.scope("")?;
    let parts = WireParts::new().channel(&light_of(&store, &world)?).state().lods();
    let mut player = joined(&store, &world, &parts, ClientWorld::new())?;
    let before = disk.reads_on_this_thread();
    assert_eq!(count(&player.follow(), DeltaKind::Whole), 27);
    assert_eq!(disk.reads_on_this_thread(), before);
    player.assert_has_chunks(&store.snapshot()?, &world, near(), &parts)
}

/// Each kind of message, in an order in which a client takes them all.
fn conversation() -> Result<(Vec<Vec<u8>>, ClientWorld)> {
    let (store, world) = in_memory();
    let light = light_of(&store, &world)?;
    let parts = WireParts::new().channel(&light).voxel_state().state().lods();
    let types = std::array::from_fn(|index| if index % 256 < 100 { 700 } else { index as u16 % 3 });
    store.write(|tx| tx.put_page(&world, [1, 0, -1], Page::from_types(&types)))?;
    let mut player = joined(&store, &world, &parts, ClientWorld::new())?;
    let mut deltas = player.follow();
    store.write(|tx| {
        tx.set_voxels(&world, [([16, 0, -16], 9), ([17, 0, -16], 9), ([20, 5, -3], 300)])
    })?;
    deltas.extend(player.follow());
    store.write(|tx| {
        tx.set_voxel(&world, [18, 1, -2], Voxel::with_state(54, "gold"))?;
        tx.set_chunk_state(&world, [1, 0, -1], Some(b"swamp"))?;
        tx.set_lod(&world, [1, 0, -1], &Lod::new(2, 7, b"mesh"))?;
        tx.set_values(&light, [([18, 2, -2], 14)])
    })?;
    for x in [0, -1, 0] {
        player.view.move_to([x, 0, 0]);
        deltas.extend(player.follow());
    }
    let client = player.client.clone();
    store.write(|tx| tx.delete_chunk(&world, [1, 0, -1]))?;
    deltas.extend(player.follow());
    Ok((deltas.iter().map(|delta| delta.bytes().to_vec()).collect(), client))
}

#[test]
fn bytes_that_are_cut_short_damaged_or_huge_are_refused() -> Result<()> {
    let ((deltas, full), mut client) = (conversation()?, ClientWorld::new());
    let (store, world) = in_memory();
    let mut view = store.view(ViewPlan::new(&world, [0; 3], 0).deltas(WireParts::new()))?;
    let spoilt = |bytes: &[u8]| {
        let flipped =
            |index: usize| [&bytes[..index], &[bytes[index] ^ 4], &bytes[index + 1..]].concat();
        Vec::from_iter((0..bytes.len()).flat_map(|index| [bytes[..index].to_vec(), flipped(index)]))
    };
    for delta in &deltas {
        let before = client.to_bytes()?;
        for bytes in spoilt(delta) {
            assert_eq!(kind(client.apply(&bytes)), ErrorKind::InvalidInput);
        }
        assert_eq!(client.to_bytes()?, before);
        assert_eq!(kind(view.client_has(delta)), ErrorKind::InvalidInput);
        client.apply(delta)?;
    }
    for bytes in spoilt(&full.holdings()) {
        assert_eq!(kind(view.client_has(&bytes)), ErrorKind::InvalidInput);
    }
    for bytes in spoilt(&full.to_bytes()?) {
        assert_eq!(kind(ClientWorld::from_bytes(&bytes)), ErrorKind::InvalidInput);
    }
    let huge = vec![0; chunkvault::limits::MAX_WIRE_BYTES + 1];
    let four_billion_tags = sealed_for_the_wire(&[0x40, 0xff, 0xff, 0xff, 0xff, 0x0f]);
    assert_eq!(kind(client.apply(&huge)), ErrorKind::OverLimit);
    assert_eq!(
        [huge, four_billion_tags].map(|bytes| kind(view.client_has(&bytes))),
        [ErrorKind::OverLimit; 2]
    );
    assert_eq!(kind(client.apply(&sealed_for_the_wire(&[0x87, 0, 0, 0]))), ErrorKind::TooNew);
    assert_eq!(
        kind(store.view(ViewPlan::new(&world, [0; 3], 0))?.client_has(&full.holdings())),
        ErrorKind::InvalidInput
    );
    Ok(())
}

#[test]
fn forged_messages_never_panic() -> Result<()> {
    let ((deltas, client), mut rng) = (conversation()?, fastrand::Rng::with_seed(29));
    let messages = [deltas, vec![client.holdings(), client.to_bytes()?]].concat();
    let input = fuzzed::framed(&messages);
    for _ in 0..1500 {
        let mut forged = input.clone();
        for _ in 0..rng.usize(1..4) {
            forged[rng.usize(..input.len())] =
                rng.choice([0, 1, 0x7f, 0xff, rng.clone().u8(..)]).unwrap();
        }
        fuzzed::deltas(&forged);
    }
    Ok(())
}

#[test]
fn the_frozen_conversation_still_gives_the_same_world() -> Result<()> {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/fuzz/deltas/conversation");
    let (_, client) = conversation()?;
    let frozen = Vec::from_iter(fuzzed::frames(&std::fs::read(path)?).map(sealed_for_the_wire));
    let [deltas @ .., gone, holdings, saved] = &frozen[..] else { panic!() };
    let mut replayed = ClientWorld::new();
    deltas.iter().try_for_each(|delta| replayed.apply(delta).map(drop))?;
    assert_eq!(replayed.chunk([1, 0, -1]), client.chunk([1, 0, -1]));
    assert_eq!([&client.holdings(), &ClientWorld::from_bytes(saved)?.holdings()], [holdings; 2]);
    assert_eq!(replayed.apply(gone)?.kind, DeltaKind::Gone);
    Ok(())
}
