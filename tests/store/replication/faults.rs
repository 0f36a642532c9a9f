//! The model's game, on a bucket that loses answers, is late, and fails after a write has landed.

use chunkvault::ErrorKind;
use chunkvault::replication::Standby;

use super::*;
use crate::model::dice;
use crate::support::model::Model;
use crate::support::past::Past;
use crate::support::world::World;

fn faulty(bucket: &Bucket, seed: u64) -> Bucket {
    let rng = Mutex::new(fastrand::Rng::with_seed(seed));
    let failure = || Err(std::io::Error::other("the answer was lost").into());
    intercepted(
        bucket,
        Arc::new(move |_, _, request| {
            let fate = rng.lock().u8(..30);
            match fate {
                0 => failure(),
                1 | 2 => request().and(failure()),
                3 => {
                    std::thread::sleep(Duration::from_millis(10));
                    request()
                }
                _ => request(),
            }
        }),
    )
}

fn retried<T>(mut attempt: impl FnMut() -> Result<T>) -> Result<T> {
    loop {
        match attempt() {
            Err(error) if error.kind() == ErrorKind::Io => {}
            outcome => return outcome,
        }
    }
}

fn run(seed: u64) -> Result<()> {
    let (site, mut model, mut past, mut dice) =
        (Site::new(), Model::new(), Past::default(), dice(seed, 1 << 14));
    // A short retention has bases made and the bucket trimmed all the time.
    let retention = Duration::from_secs(if seed.is_multiple_of(2) { 0 } else { 1 << 40 });
    let bucket = faulty(&site.bucket, seed).retention(retention).max_backlog(if seed % 4 == 3 {
        2000
    } else {
        1 << 30
    });
    let (options, mut path) = (model.options().replicate(&bucket), site.folder.file("w"));
    let mut store = options.open(&path)?;
    let mut moments = Vec::new();
    for round in 0..3 {
        wait_through_failures(&store.write(|_| Ok(()))?)?;
        let standby_path = site.folder.file(&format!("standby {round}"));
        let standby = retried(|| Standby::follow(&bucket, &standby_path, &options))?;
        for _ in 0..25 {
            model.step(&store, &mut dice)?;
            match dice.below(12) {
                0 | 1 => _ = past.toggle(&store, &model, dice.pick(&["one", "two"]))?,
                2 => Past::tidy_or_compact(&store, &mut dice)?,
                3 => moments.push((store.snapshot()?.revision(), model.world.clone())),
                4 => wait_through_failures(&store.write(|_| Ok(()))?)?,
                _ => {}
            }
        }
        if dice.below(2) == 0 {
            // It may close with commits unsent.
            let _ = store.close();
            store = options.open(&path)?;
        }
        wait_through_failures(&store.write(|_| Ok(()))?)?;
        let (old, new) = (store, retried(|| standby.take_over())?);
        let late = place(&old, 1 << 20, 1).and_then(|commit| wait_through_failures(&commit));
        assert_eq!(kind(late), ErrorKind::Fenced);
        (store, path) = (new, standby_path);
        model.world.assert_in(&store.snapshot()?)?;
        past.assert_in(&store.snapshot()?)?;
        assert_sound(&store);
    }
    wait_through_failures(&store.write(|_| Ok(()))?)?;
    let _ = store.close();
    let copy = site.recovered(Moment::Latest)?;
    model.world.assert_in(&copy.snapshot()?)?;
    past.assert_in(&copy.snapshot()?)?;
    for (revision, world) in moments.iter().rev().take(3) {
        match site.recovered(Moment::Revision(*revision)) {
            Ok(copy) => assert_eq!(World::read(&copy.snapshot()?)?.by_value(), world.by_value()),
            // It was trimmed, or went into a base with other commits.
            Err(error) => assert_eq!(error.kind(), ErrorKind::NotFound),
        }
    }
    Ok(())
}

#[test]
fn standbys_and_recoveries_agree_with_the_model_through_a_faulty_bucket() {
    let first = size_from_env("CHUNKVAULT_SEED", 0);
    for seed in first..first + size_from_env("CHUNKVAULT_MODEL_RUNS", 8) {
        println!("CHUNKVAULT_SEED={seed}");
        run(seed).unwrap();
    }
}
