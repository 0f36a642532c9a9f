//! A rollback rehearses its chunks while the game goes on. Whatever the game does meanwhile, the result
//! is that of a rollback which began afterwards.

use std::sync::atomic::{AtomicBool, Ordering};

use chunkvault::maintenance::verify;
use chunkvault::{
    Area, ChannelKind, HistoryFilter, Intent, Job, Options, Readable, Record, Result, Revert, Run,
    Scope, Store, Transaction,
};

const CHUNKS: i32 = 60;

type Meddling = fn(&mut Transaction<'_>, &Scope) -> Result<()>;

const MEDDLINGS: [(&str, Meddling); 8] = [
    ("nothing", |_, _| Ok(())),
    ("an edit of the same voxel", |tx, world| tx.set_voxel(world, [0, 0, 0], 5)),
    ("an edit beside it", |tx, world| tx.set_voxel(world, [1, 0, 0], 5)),
    ("an edit of a chunk that is to go", |tx, world| tx.set_voxel(world, [17, 0, 0], 5)),
    ("a record in a chunk that is to go", |tx, world| {
        let mut record = Record::new("sheep", "Mob");
        record.place = world.place([1, 0, 0])?;
        tx.save_record(&record).map(drop)
    }),
    ("light", |tx, world| {
        let light = tx.declare_channel(world, "light", ChannelKind::Derived, 0_u8)?;
        tx.put_channel(&light, [0, 0, 0], &[15; 4096])
    }),
    ("a fold", |tx, world| tx.fold(world, [0, 0, 0]).map(drop)),
    ("a seal", |tx, world| tx.seal(world)),
];

/// The griefer has edited a third of the chunks, made a third, and deleted a third.
fn griefed(options: &Options) -> Result<(Store, Scope)> {
    let store = options.open_in_memory()?;
    let world = store.scope("hashed")?;
    store.write_as(&Intent::imported(), |tx| {
        (0..CHUNKS)
            .filter(|x| x % 3 != 1)
            .try_for_each(|x| tx.put_page(&world, [x, 0, 0], &[1; 4096]))
    })?;
    for x in 0..CHUNKS {
        store.write_as(&Intent::edit().actor(13), |tx| match x % 3 {
            2 => tx.delete_chunk(&world, [x, 0, 0]).map(drop),
            _ => tx.set_voxel(&world, [16 * i64::from(x), 0, 0], 66),
        })?;
    }
    Ok((store, world))
}

fn outcome(store: &Store, world: &Scope, job: &Job) -> Result<String> {
    let request = Revert::rollback(&HistoryFilter::new().actor(13), &Intent::edit());
    let report = store.revert(&request, Run::Apply, job)?;
    assert_eq!(verify(store, &Job::new())?.damage_count, 0);
    let snapshot = store.snapshot()?;
    let mut text = format!("{:?} {} {:?}\n", report.revisions, report.reverted, report.conflicts);
    for head in snapshot.heads(world, Area::ALL) {
        let (at, head) = head?;
        let voxels = [0, 1].map(|x| store.voxel(world, [16 * i64::from(at[0]) + x, 0, 0]).unwrap());
        text += &format!(
            "{head:?} {voxels:?} {:?}\n",
            store.chunk(world, at)?.map(|chunk| *chunk.head())
        );
    }
    let places = Vec::from_iter((0..CHUNKS).map(|x| snapshot.locate(world.runtime_id([x, 0, 0])?)));
    Ok(text + &format!("{places:?} {:?} {:?}", snapshot.scope_info(world)?, store.record("sheep")?))
}

#[test]
fn what_the_game_commits_during_the_rehearsal_counts_as_before_the_rollback() -> Result<()> {
    let options = Options::new().clock(|| 1000);
    for (name, meddle) in MEDDLINGS {
        let (store, world) = griefed(&options)?;
        store.write(|tx| meddle(tx, &world))?;
        let expected = outcome(&store, &world, &Job::new())?;

        let (store, world) = griefed(&options)?;
        let (game, scope, has_meddled) = (store.clone(), world.clone(), AtomicBool::new(false));
        let job = Job::with_progress(move |progress| {
            let is_last_batch = progress.stage == "rehearsing" && progress.done == progress.total;
            if is_last_batch && !has_meddled.swap(true, Ordering::Relaxed) {
                game.write(|tx| meddle(tx, &scope)).unwrap();
            }
        });
        assert_eq!(outcome(&store, &world, &job)?, expected, "{name}");
    }
    Ok(())
}

#[test]
fn a_game_that_never_leaves_a_chunk_alone_loses_no_edit() -> Result<()> {
    let (store, world) = griefed(&Options::new())?;
    let (game, scope) = (store.clone(), world.clone());
    let is_done = AtomicBool::new(false);
    let last = std::thread::scope(|threads| {
        let player = threads.spawn(|| {
            let mut count = 0;
            while !is_done.load(Ordering::Relaxed) && count < 4000 {
                count += 1;
                game.write(|tx| {
                    tx.set_voxel(&scope, [count % 16, count / 16 % 16, count / 256], 9)
                })
                .unwrap();
            }
            count
        });
        let report = store.rollback(&HistoryFilter::new().actor(13), &Intent::edit(), Run::Apply);
        is_done.store(true, Ordering::Relaxed);
        assert_eq!(report.unwrap().conflict_count, 0);
        player.join().unwrap()
    });
    assert_eq!(store.voxel(&world, [0, 0, 0])?, Some(1.into()));
    assert_eq!(store.chunk(&world, [0, 0, 0])?.unwrap().overrides().len() as i64, last);
    assert_eq!(verify(&store, &Job::new())?.damage_count, 0);
    Ok(())
}
