//! Templates and their instances. The model test covers reading and writing through them.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use chunkvault::{Area, ErrorKind, Job, Layout, Options, Record, Result, Retention};

use crate::support::disk::SimulatedDisk;
use crate::support::*;

#[test]
fn an_instance_shares_pages_has_its_own_ids_and_inherits_no_records() -> Result<()> {
    let (store, _) = in_memory();
    let template = store.scope("dungeon")?;
    generate(&store, &template, Area::new([0; 3], [0, 0, 3]));
    let mut boss = Record::new("boss", "Boss");
    boss.place = template.place([0; 3])?;
    store.write(|tx| {
        tx.save_record(&boss).and_then(|_| tx.host_grid(&template, "raft", &Layout::default()))
    })?;
    assert!(message(store.write(|tx| tx.fork(&template, "a"))).contains("not a sealed scope"));
    let [a, b] = store
        .write(|tx| {
            tx.seal(&template)
                .and_then(|()| Ok([tx.fork(&template, "a")?, tx.fork(&template, "b")?]))
        })?
        .into_value();

    let [in_a, in_b] = [&a, &b].map(|instance| store.chunk(instance, [0, 0, 1]).unwrap().unwrap());
    assert!(std::ptr::eq(in_a.bytes().unwrap(), in_b.bytes().unwrap()));
    assert_eq!(in_a.head().id(), a.runtime_id([0, 0, 1])?);
    assert_eq!(store.snapshot()?.records(&a).count(), 0);
    assert_eq!(store.snapshot()?.hosted_grids(&a)?[0].key(), "a/raft");
    assert_eq!(kind(store.write(|tx| tx.set_voxel(&template, [0; 3], 1))), ErrorKind::ReadOnly);
    assert_eq!(
        [
            kind(store.write(|tx| tx.unseal(&template))),
            kind(store.write(|tx| tx.drop_scope(&template)))
        ],
        [ErrorKind::Conflict; 2]
    );
    assert!(
        message(store.write(|tx| tx.seal(&a).and_then(|()| tx.fork(&a, "c"))))
            .contains("is an instance")
    );
    store.write(|tx| tx.drop_scope(&a))?;
    assert_eq!(kind(store.chunk(&a, [0, 0, 1])), ErrorKind::NotFound);
    assert_sound(&store);
    Ok(())
}

fn churn(template_area: Area, instances: u32) -> Result<()> {
    const BUDGET: usize = 2 << 20;
    let disk = SimulatedDisk::new();
    // Each dropped key is remembered for a week, and here an instance lives for a day.
    let day = Arc::new(AtomicI64::new(0));
    let today = day.clone();
    let clock = move || today.load(Ordering::Relaxed) * 86_400_000;
    let store = disk.open(&Options::new().memory_budget(BUDGET).clock(clock));
    let (template, mut retention) = (store.scope("dungeon")?, Retention::default());
    retention.max_bytes = Some(16 << 10);
    generate(&store, &template, template_area);
    store.write(|tx| tx.seal(&template).and_then(|()| tx.set_retention(retention)))?;
    let mut sizes = Vec::new();
    for number in 1..=instances {
        day.store(number.into(), Ordering::Relaxed);
        let instance = store.write(|tx| tx.fork(&template, &format!("run/{number}")))?.into_value();
        store.write(|tx| {
            tx.set_voxel(&instance, [0, 0, 16], 9).and_then(|()| tx.delete_chunk(&instance, [1; 3]))
        })?;
        store.write(|tx| tx.drop_scope(&instance))?;
        if number % (instances / 10) == 0 {
            store.tidy(&Job::new()).and_then(|()| store.flush())?;
            let rows: u64 = store.snapshot()?.table_usage()?.iter().map(|table| table.rows).sum();
            sizes.push((rows, store.counters().file_bytes));
            assert!(store.counters().cache_bytes < BUDGET);
        }
    }
    assert!(
        sizes[9].0 < sizes[4].0 + 100
            && sizes[9].1 <= 2 * sizes[..5].iter().map(|size| size.1).max().unwrap(),
        "{sizes:?}"
    );
    assert_sound(&store);
    Ok(())
}

#[test]
fn making_editing_and_dropping_instances_levels_off() -> Result<()> {
    churn(Area::new([0; 3], [7; 3]), 1000)
}

#[test]
#[ignore = "the full size"]
fn ten_thousand_instances_of_a_large_template_level_off() -> Result<()> {
    churn(Area::new([0; 3], [99, 4, 99]), 10_000)
}

#[test]
fn a_prefetch_before_the_fork_is_committed_marks_nothing_absent() -> Result<()> {
    let ((store, world), area) = (in_memory(), Area::new([0; 3], [1; 3]));
    generate(&store, &world, area);
    let instance = store.write(|tx| {
        let instance = tx.seal(&world).and_then(|()| tx.fork(&world, "run"))?;
        store.prefetch(&instance, area)?.wait().map(|()| instance)
    })?;
    assert!(store.chunk(instance.value(), [1; 3])?.is_some());
    Ok(())
}

#[test]
fn a_layout_changes_only_while_that_strands_nothing_and_is_kept() -> Result<()> {
    use chunkvault::{ErrorKind, Layout, Shape, Store};
    let folder = Folder::new();
    let store = Store::open(folder.file("w"))?;
    let (flat, built) = (store.scope("flat")?, store.scope("built")?);
    let (planar, wide) =
        (Layout::new(Shape::Planar, [8.0; 3]), Layout::new(Shape::Lattice, [32.0; 3]));
    store.write(|tx| {
        tx.set_layout(&flat, &planar).and_then(|()| tx.set_voxel(&built, [0, 99, 0], 1))
    })?;
    assert_eq!(kind(store.write(|tx| tx.set_voxel(&flat, [0, 99, 0], 1))), ErrorKind::InvalidInput);
    let custom = Layout::new(Shape::Custom("hex".into()), [1.0; 3]);
    for refused in [&planar, &custom, &Layout::new(Shape::Lattice, [0.0; 3])] {
        assert_eq!(kind(store.write(|tx| tx.set_layout(&built, refused))), ErrorKind::InvalidInput);
    }
    store.write(|tx| tx.set_layout(&built, &wide))?;
    store.close()?;
    let store = Store::open(folder.file("w"))?;
    for (key, layout) in [("flat", planar), ("built", wide)] {
        assert_eq!(store.snapshot()?.scope_info(&store.scope(key)?)?.layout, layout);
    }
    Ok(())
}
