//! Reading by distance and by box.

use chunkvault::{Area, Chunk, Coord, ErrorKind, Intent, Options, Residence, Result};

use crate::support::*;

fn coordinates(chunks: impl Iterator<Item = Result<Chunk>>) -> Vec<Coord> {
    chunks.map(|chunk| chunk.unwrap().at()).collect()
}

fn nearest_first(mut cells: Vec<Coord>, centre: Coord, radius: u32) -> Vec<Coord> {
    let distance = |at: &Coord| (0..3).map(|axis| at[axis].abs_diff(centre[axis])).max().unwrap();
    cells.retain(|at| distance(at) <= radius);
    cells.sort_by_key(|at| (distance(at), *at));
    cells
}

#[test]
fn the_ends_of_every_range_are_exact_or_a_typed_error() -> Result<()> {
    let (store, world) = in_memory();
    let ends = [i32::MIN, -(1 << 20) - 1, -(1 << 20), -1, 0, (1 << 20) - 1, 1 << 20, i32::MAX];
    for scope in [world, store.scope("wide")?] {
        let mut stored = Vec::new();
        for at in ends
            .into_iter()
            .flat_map(|x| ends.into_iter().flat_map(move |z| [[x, 0, z], [z, x, x]]))
        {
            let outcome = store.write(|tx| tx.put_page(&scope, at, &page_at(at)));
            if scope.key().is_empty() && !chunkvault::ids::PACKABLE.contains(at) {
                assert_eq!(
                    [kind(outcome), kind(store.chunk(&scope, at))],
                    [ErrorKind::InvalidInput; 2]
                );
            } else if outcome.map(|_| !stored.contains(&at))? {
                stored.push(at);
            }
        }
        store.flush()?;
        for (centre, radius) in ends
            .into_iter()
            .flat_map(|end| [0, 1, 1 << 21, u32::MAX].map(|radius| ([end, 0, end], radius)))
        {
            let found = all(store.snapshot()?.near(&scope, centre, radius));
            assert!(found.iter().all(|chunk| chunk.bytes() == Some(&page_at(chunk.at()))));
            assert_eq!(
                coordinates(found.into_iter().map(Ok)),
                nearest_first(stored.clone(), centre, radius)
            );
        }
        assert_eq!(kind(store.voxel(&scope, [i64::MAX, 0, 0])), ErrorKind::InvalidInput);
    }
    Ok(())
}

#[test]
fn radius_8_gives_every_chunk_and_no_page_of_results_repeats_one() -> Result<()> {
    for workers in [0, 3] {
        let store = Options::new().worker_threads(workers).open_in_memory()?;
        let (world, area) = (store.scope("")?, Area::new([-10, -3, -10], [10, 3, 10]));
        store
            .write_as(&Intent::imported(), |tx| {
                cells(area).try_for_each(|at| tx.put_page(&world, at, &[1; 4096]))
            })?
            .wait_durable()?;
        let (snapshot, expected) =
            (store.snapshot()?, nearest_first(cells(area).collect(), [1, 0, -1], 8));
        let near = || snapshot.near(&world, [1, 0, -1], 8);
        assert_eq!((coordinates(near()), expected.len()), (expected.clone(), 17 * 7 * 17));
        let (mut paged, mut cursor) = (Vec::new(), near().cursor());
        for _ in 0..8 {
            let mut listing = near().after(&cursor)?;
            paged.extend(coordinates(listing.by_ref().take(300)));
            cursor = listing.cursor();
        }
        assert_eq!(paged, expected);
    }
    Ok(())
}

#[test]
fn a_box_gives_just_the_chunks_in_it() -> Result<()> {
    let ((store, world), mut rng) = (in_memory(), fastrand::Rng::with_seed(7));
    let mut corner = move || [(); 3].map(|()| rng.i32(-20..20));
    let stored: std::collections::BTreeSet<Coord> =
        std::iter::repeat_with(&mut corner).take(3000).collect();
    store
        .write_as(&Intent::imported(), |tx| {
            stored.iter().try_for_each(|&at| tx.put_page(&world, at, &[1; 4096]))
        })?
        .wait_durable()?;
    for _ in 0..60 {
        let area = Area::new(corner(), corner());
        let mut found = coordinates(store.snapshot()?.chunks(&world, area));
        found.sort();
        assert!(found.iter().eq(stored.iter().filter(|at| area.contains(**at))));
    }
    Ok(())
}

#[test]
fn a_scan_visits_each_chunk_once_and_those_that_are_kept_stay_as_they_were() -> Result<()> {
    for workers in [0, 3] {
        let store = Options::new().worker_threads(workers).open_in_memory()?;
        let (template, area) = (store.scope("template")?, Area::new([-6; 3], [5; 3]));
        generate(&store, &template, area);
        let instance = store
            .write(|tx| {
                tx.put_page(&template, [1, 1, 1], &[7; 4096])?;
                tx.set_voxel(&template, [0, 0, 0], 9)?;
                tx.seal(&template)?;
                let instance = tx.fork(&template, "instance")?;
                tx.delete_chunk(&instance, [2, 2, 2])?;
                tx.set_voxel(&instance, [48, 0, 0], 8).map(|()| instance)
            })?
            .into_value();

        let snapshot = store.snapshot()?;
        let content = |chunk: &Chunk| (chunk.at(), chunk.head().id(), chunk.resolved_bytes());
        for (scope, area) in
            [(&template, Area::ALL), (&instance, Area::ALL), (&instance, Area::new([0; 3], [9; 3]))]
        {
            let states =
                snapshot.scan(scope, area, |(seen, kept): &mut (Vec<_>, Vec<Chunk>), chunk| {
                    if chunk.at()[0] % 3 == 0 {
                        kept.push(chunk.clone())
                    } else {
                        seen.push(content(chunk))
                    }
                    Ok(())
                })?;
            assert_eq!(states.len(), workers + 1);
            let mut found: Vec<_> = states
                .into_iter()
                .flat_map(|(seen, kept)| [seen, kept.iter().map(content).collect()].concat())
                .collect();
            let mut expected: Vec<_> =
                all(snapshot.chunks(scope, area)).iter().map(content).collect();
            [&mut found, &mut expected].into_iter().for_each(|chunks| chunks.sort());
            assert!(found == expected && !found.is_empty());
        }
        let refused = snapshot.scan(&template, Area::ALL, |(): &mut (), chunk| match chunk.at() {
            [4, 4, 4] => Err(chunkvault::Error::aborted("enough")),
            _ => Ok(()),
        });
        assert_eq!(kind(refused), ErrorKind::Aborted);

        let write_inside = |(): &mut (), _: &Chunk| {
            assert_eq!(kind(store.write(|_| Ok(()))), ErrorKind::InvalidInput);
            Ok(())
        };
        let states = store.write(|tx| tx.snapshot().scan(&template, Area::ALL, write_inside))?;
        assert_eq!(states.value().len(), 1);
    }
    Ok(())
}

#[test]
fn a_load_visits_each_chunk_once_and_leaves_it_resident() -> Result<()> {
    let keep = |kept: &mut Vec<Chunk>, chunk: &Chunk| {
        kept.push(chunk.clone());
        Ok(())
    };
    let contents = |chunks: Vec<Chunk>| {
        let content = |chunk: Chunk| (chunk.at(), chunk.head().id(), chunk.resolved_bytes());
        let mut contents: Vec<_> = chunks.into_iter().map(content).collect();
        contents.sort();
        contents
    };
    for workers in [0, 3] {
        let store = Options::new().worker_threads(workers).open_in_memory()?;
        let template = store.scope("template")?;
        let instance = store
            .write_as(&Intent::imported(), |tx| {
                for x in -9..9 {
                    for at in (-9..9).flat_map(|z| [[x, 0, z], [x, 1, z]]) {
                        tx.put_page(&template, at, &page_at(at))?;
                    }
                }
                tx.set_voxel(&template, [0, 0, 0], 9)?;
                tx.seal(&template)?;
                let instance = tx.fork(&template, "instance")?;
                tx.delete_chunk(&instance, [2, 1, 2])?;
                tx.set_voxel(&instance, [48, 0, 0], 8).map(|()| instance)
            })?
            .into_value();

        // What an old snapshot loads must not hide a later commit.
        let snapshot = store.snapshot()?;
        store.write_as(&Intent::imported(), |tx| tx.put_page(&instance, [3, 1, 3], &[7; 4096]))?;
        snapshot.load(&instance, Area::around([3, 1, 3], 0), keep)?;
        assert_eq!(store.voxel(&instance, [48, 16, 48])?, Some(7.into()));

        let snapshot = store.snapshot()?;
        for (scope, area) in [
            (&instance, Area::around([-8, 0, -8], 1)),
            (&instance, Area::around([1, 0, 1], 7)),
            (&template, Area::ALL),
        ] {
            let expected = contents(all(snapshot.chunks(scope, area)));
            let resident = || -> Vec<Chunk> {
                let look = |(at, ..): &(Coord, _, _)| match store.try_chunk(scope, *at).unwrap() {
                    Residence::Resident(chunk) => Some(chunk),
                    _ => None,
                };
                expected.iter().filter_map(look).collect()
            };
            assert!(resident().len() < expected.len());
            let first = snapshot.load(scope, area, keep)?.concat();
            assert!(contents(first.clone()) == expected && contents(resident()) == expected);

            let pages = |chunks: &[Chunk]| -> std::collections::BTreeSet<_> {
                chunks.iter().map(|chunk| chunk.bytes().map(std::ptr::from_ref)).collect()
            };
            let again = snapshot.load(scope, area, keep)?.concat();
            assert!(pages(&again) == pages(&first), "resident pages were decoded again");
        }
        let refuse = |(): &mut (), _: &Chunk| Err(chunkvault::Error::aborted("enough"));
        assert_eq!(kind(snapshot.load(&template, Area::ALL, refuse)), ErrorKind::Aborted);

        let abandoned = store.write(|tx| {
            tx.put_page(&instance, [0, 5, 0], &[7; 4096])?;
            assert_eq!(tx.snapshot().load(&instance, Area::ALL, keep)?.len(), 1);
            Err::<(), _>(chunkvault::Error::aborted("never mind"))
        });
        assert!(abandoned.is_err() && store.chunk(&instance, [0, 5, 0])?.is_none());
    }
    Ok(())
}
