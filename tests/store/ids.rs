//! Ids, bit for bit, and the directory that leads back from them.

use chunkvault::chunks::PackedChunk;
use chunkvault::ids::{
    Geometry, PlanarLattice, SavedPlace, find_near, parse_hosted_part_id, parse_part_id,
};
use chunkvault::{Coord, ErrorKind, Intent, Job, Layout, Options, Result, RuntimeId, Shape, Store};
use serde_json::{Value, json};

use crate::support::*;

#[test]
fn every_vector_holds() {
    let vectors: Value = serde_json::from_str(&sample("ids.json")).unwrap();
    for vector in vectors["runtimeIds"].as_array().unwrap() {
        let (key, at) = (
            vector["key"].as_str().unwrap(),
            serde_json::from_value(vector["coord"].clone()).unwrap(),
        );
        let id = RuntimeId::of_chunk(key, at).ok();
        assert_eq!(json!(id.map(|id| id.to_string())), vector["id"], "{vector}");
        assert!(!key.is_empty() || id.is_none_or(|id| id.unpack() == at));
    }
    let check = |name: &str, parse: fn(&str) -> Value| {
        vectors[name]
            .as_object()
            .unwrap()
            .iter()
            .for_each(|(text, expected)| assert_eq!(parse(text), *expected, "{text:?}"));
    };
    check("partIds", |text| json!(parse_part_id(text)));
    check("hostedPartIds", |text| json!(parse_hosted_part_id(text)));
    check("containerIds", |text| {
        json!(RuntimeId::from_container_id(text).map(|id| id.to_string()))
    });
    assert_eq!(RuntimeId::from_container_id("rt_1\0"), None);
    assert_eq!(RuntimeId(1 << 63 | 5).unpack(), [0, 0, 5]);
}

#[test]
fn parsing_and_deriving_allocate_nothing() {
    let allocated = allocation_counter::measure(|| {
        let (key, at) = parse_hosted_part_id("planet/7/c/+1/-2/3").unwrap();
        assert_ne!(RuntimeId::of_chunk(key, at).ok(), RuntimeId::from_container_id("rt_7"));
    });
    assert_eq!(allocated.count_total, 0);
}

#[test]
fn a_record_is_placed_only_by_a_part_id_that_derives_its_id() -> Result<()> {
    let id = RuntimeId::of_chunk("world/alpha", [5, 0, -3])?.container_id();
    let place = SavedPlace {
        scope_key: "world/alpha",
        container_id: &id,
        part_id: "c/+05/-0/-3",
        carrier_key: "",
    };
    assert_eq!(place.root_chunk(), Some([5, 0, -3]));
    assert_eq!(SavedPlace { part_id: "c/6/0/-3", ..place }.root_chunk(), None);
    assert_eq!(SavedPlace { carrier_key: "ship", ..place }.root_chunk(), None);
    assert_eq!(
        SavedPlace { container_id: "rt_11", part_id: "c/1/1/1", ..SavedPlace::default() }
            .root_chunk(),
        Some([0, 0, 11])
    );

    let id = RuntimeId::of_chunk("planet/7", [1, 2, 3])?.container_id();
    let hosted = SavedPlace { container_id: &id, part_id: "planet/7/c/1/2/3", ..place };
    assert_eq!(hosted.hosted_chunk(), Some(("planet/7", [1, 2, 3])));
    assert_eq!(hosted.hosted_chunk_with(|_| Some(&PlanarLattice)), None);
    Ok(())
}

#[test]
fn a_search_near_a_hint_stops_at_its_radius() -> Result<()> {
    let id = RuntimeId::of_chunk("a", [5, 0, -3])?;
    assert_eq!(find_near("a", id, [2, 1, 0], 3, false)?, Some([5, 0, -3]));
    assert_eq!(find_near("a", id, [2, 1, 0], 2, false)?, None);
    assert_eq!(find_near("a", id, [4, 99, -3], 1, true)?, Some([5, 0, -3]));
    assert_eq!(find_near("a", id, [i32::MAX; 3], 2, false)?, None);
    assert_eq!(kind(find_near("a", id, [0; 3], u32::MAX, false)), ErrorKind::OverLimit);
    Ok(())
}

#[test]
fn an_id_leads_to_its_place_after_a_reopen() -> Result<()> {
    let folder = Folder::new();
    let ids = Store::open(folder.file("w"))?.write(|tx| {
        let space = tx.scope("space")?;
        let planet = tx.host_grid(&space, "planet/7", &Layout::default())?;
        tx.put_page(&space, [i32::MAX, 0, 0], &page(1))?;
        tx.put_page(&planet, [1, 2, 3], &page(2))?;
        Ok([
            space.runtime_id([i32::MAX, 0, 0])?,
            tx.register(&space, [9, 9, 9])?,
            tx.register_part(&space, "interior")?,
            planet.runtime_id([1, 2, 3])?,
        ])
    })?;
    let snapshot_owner = Store::open(folder.file("w"))?;
    let snapshot = snapshot_owner.snapshot()?;
    let found = ids.value().map(|id| snapshot.locate(id).unwrap().unwrap());
    assert_eq!(
        found.each_ref().map(|found| &*found.part_id),
        ["c/2147483647/0/0", "c/9/9/9", "interior", "planet/7/c/1/2/3"]
    );
    assert_eq!(all(snapshot.parts(&found[0].scope)), found[..3]);
    assert_eq!(found[3].scope.host(), Some(&found[0].scope));
    assert_eq!(snapshot.chunk_by_id(found[3].id)?.unwrap().1.bytes(), Some(&page(2)));
    assert_eq!(snapshot.locate(RuntimeId(11))?, None);
    Ok(())
}

/// Takes the ids of public chunks, and wraps around after four cells.
struct Ring;

impl Geometry for Ring {
    fn normalize(&self, [_, _, z]: Coord) -> Coord {
        [0, 0, z.rem_euclid(4)]
    }

    fn id_of(&self, _: &str, [_, _, z]: Coord) -> RuntimeId {
        RuntimeId(z as u64)
    }
}

#[test]
fn an_id_that_is_claimed_twice_is_refused_with_both_names() -> Result<()> {
    let store = Options::new().geometry("ring", Ring).open_in_memory()?;
    let world = store.scope("")?;
    let ring = store
        .write(|tx| tx.create_scope("ring", &Layout::new(Shape::Custom("ring".into()), [1.0; 3])))?
        .into_value();
    let put = |scope, z| store.write(|tx| tx.put_page(scope, [0, 0, z], &page(1)));
    put(&world, 1)?;
    put(&ring, 2)?;
    for clash in [put(&ring, 1).unwrap_err(), put(&world, 2).unwrap_err()] {
        assert_eq!(clash.kind(), ErrorKind::IdClash);
        assert!(
            clash.to_string().contains("the public scope")
                && clash.to_string().contains("scope \"ring\"")
        );
    }
    assert!(message(put(&ring, 7)).contains("normal form"));
    Ok(())
}

#[test]
fn a_bulk_load_meets_the_ids_that_were_taken_before_it_and_since() -> Result<()> {
    let store = Options::new().geometry("ring", Ring).open_in_memory()?;
    let layout = Layout::new(Shape::Custom("ring".into()), [1.0; 3]);
    let rings =
        store.write(|tx| Ok([tx.create_scope("a", &layout)?, tx.create_scope("b", &layout)?]))?;
    let [first, second] = rings.value();
    let chunk = || PackedChunk::new().page(&page(1));
    let load = |scope, z| store.bulk_load(scope, [([0, 0, z], chunk())], &Job::new());
    store.write(|tx| tx.put_page(first, [0; 3], &page(1)))?;
    // The first load of all sees this deletion, which is then taken back.
    let mut tx = store.begin(&Intent::imported())?;
    tx.delete_chunk(first, [0; 3])?;
    tx.load_chunk(first, [0, 0, 1], &chunk())?;
    drop(tx);
    load(first, 1)?;
    store.write(|tx| tx.register(first, [0, 0, 2]))?;
    assert_eq!([0, 1, 2].map(|z| kind(load(second, z))), [ErrorKind::IdClash; 3]);
    assert_eq!(load(second, 3)?.chunks, 1);
    Ok(())
}
