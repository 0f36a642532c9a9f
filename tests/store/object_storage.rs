//! Push and pull. Each scenario runs on a folder, and on the S3 server that `.ci/s3` starts.

use std::sync::{Arc, Barrier};

use chunkvault::object_storage::{PushOptions, push, trim};
use chunkvault::{Area, ErrorKind, Job, Result, Run, Store};

use crate::support::bucket::{Bucket, on_both, set_voxel, town};
use crate::support::*;

fn a_small_change_is_a_small_push(bucket: &Bucket) -> Result<()> {
    let store = town(Store::in_memory()?, [19, 4, 19])?;
    let (whole, scope) = (bucket.push(&store)?, store.scope("town")?);
    store.write(|tx| {
        tx.delete_record("mayor", 0, chunkvault::Cargo::Refuse)?;
        (0..20).try_for_each(|x| {
            if x < 5 {
                tx.delete_chunk(&scope, [x, 1, x]).map(drop)
            } else {
                tx.put_page(&scope, [x, 2, 19 - x], &page(x as u64))
            }
        })
    })?;
    let later = bucket.push(&store)?;
    assert!(
        later.bytes * 100 < whole.bytes * 3 && (later.chunks, later.deletions) == (15, 6),
        "{later:?} after {whole:?}"
    );
    assert_same(&store, &bucket.pull(None)?);
    assert_eq!(bucket.push(&store)?.bytes, 0);
    Ok(())
}

fn a_killed_push_leaves_the_earlier_one(bucket: &Bucket) -> Result<()> {
    let store = town(Store::open(bucket.folder.file("w"))?, [1; 3])?;
    bucket.push(&store)?;
    let earlier = bucket.pull(None)?;
    town(store, [39, 5, 39])?.close()?;
    let objects = || bucket.count_objects();
    let before = objects();
    let mut child = bucket
        .folder
        .command(&format!("push w {} --scope town", bucket.url))
        .envs(bucket.settings.clone())
        .spawn()?;
    eventually(|| objects() >= before + 2);
    child.kill().and_then(|()| child.wait())?;
    assert_same(&earlier, &bucket.pull(None)?);
    Ok(())
}

fn of_two_racing_pushes_one_is_refused(bucket: &Bucket) -> Result<()> {
    bucket.push(&town(Store::in_memory()?, [1; 3])?)?;
    let (owners, both_started) =
        ([bucket.pull(None)?, bucket.pull(None)?], Arc::new(Barrier::new(2)));
    let race = |index: usize| {
        let (store, both_started, once) =
            (&owners[index], both_started.clone(), std::sync::Once::new());
        set_voxel(store, 50 + index as u16)?;
        let job = Job::with_progress(move |_| once.call_once(|| _ = both_started.wait()));
        push(store, &store.scope("town")?, &bucket.remote(), &PushOptions::default(), &job)
    };
    let outcomes = std::thread::scope(|threads| {
        [0, 1].map(|index| threads.spawn(move || race(index))).map(|thread| thread.join().unwrap())
    });
    let loser = outcomes.iter().position(|outcome| outcome.is_err()).unwrap();
    assert!(outcomes[1 - loser].is_ok() && kind(outcomes[loser].clone()) == ErrorKind::Conflict);
    assert_eq!(kind(bucket.push(&owners[loser])), ErrorKind::Fenced);
    assert_same(&owners[1 - loser], &bucket.pull(None)?);
    Ok(())
}

fn a_partial_store_never_pushes_the_rest_away(bucket: &Bucket) -> Result<()> {
    let whole = town(Store::in_memory()?, [5, 0, 5])?;
    bucket.push(&whole)?;
    let part = bucket.pull(Some(Area::around([0; 3], 1)))?;
    assert_eq!(
        part.snapshot()?
            .scope_info(&part.scope("town")?)
            .map(|info| (info.chunks, info.records))?,
        (4, 1)
    );
    set_voxel(&part, 77).and(set_voxel(&whole, 77))?;
    let mut options = PushOptions::default();
    (options.whole, options.mark_uploaded) = (true, true);
    push(&part, &part.scope("town")?, &bucket.remote(), &options, &Job::new())?;
    assert!(part.chunk(&part.scope("town")?, [0; 3])?.unwrap().head().uploaded_at.is_some());
    assert_same(&whole, &bucket.pull(None)?);
    Ok(())
}

fn a_trim_leaves_the_latest_push_whole(bucket: &Bucket) -> Result<()> {
    let (store, mut options) = (town(Store::in_memory()?, [1; 3])?, PushOptions::default());
    bucket.push(&store)?;
    let of_one_push = bucket.count_objects();
    set_voxel(&store, 77)?;
    options.whole = true;
    push(&store, &store.scope("town")?, &bucket.remote(), &options, &Job::new())?;
    assert_eq!(trim(&bucket.remote(), "town", 1, Run::Apply, &Job::new())?.deleted, 1);
    assert_eq!(bucket.count_objects(), of_one_push);
    assert_same(&store, &bucket.pull(None)?);
    Ok(())
}

on_both!(
    a_small_change_is_a_small_push,
    a_killed_push_leaves_the_earlier_one,
    of_two_racing_pushes_one_is_refused,
    a_partial_store_never_pushes_the_rest_away,
    a_trim_leaves_the_latest_push_whole
);

#[test]
fn a_pack_that_fails_its_digest_is_damage() -> Result<()> {
    let bucket = Bucket::in_a_folder();
    bucket.push(&town(Store::in_memory()?, [1; 3])?)?;
    let first_in =
        |folder: std::path::PathBuf| folder.read_dir().unwrap().next().unwrap().unwrap().path();
    std::fs::write(
        first_in(first_in(bucket.folder.file("bucket/scopes")).join("packs")),
        "spoilt",
    )?;
    assert!(message(bucket.pull(None)).contains("digest"));
    Ok(())
}

#[test]
#[ignore = "needs the server that .ci/s3 starts"]
fn on_s3_a_refusal_prints_no_secret() -> Result<()> {
    let mut bucket = Bucket::on_server("ENDPOINT");
    bucket.settings[2].1 = "a-wrong-secret".into();
    let refusal = message(bucket.push(&town(Store::in_memory()?, [1; 3])?));
    assert!(
        refusal.contains("403")
            && bucket.settings[1..3].iter().all(|(_, secret)| !refusal.contains(secret)),
        "{refusal}"
    );
    Ok(())
}

#[test]
#[ignore = "needs the server that .ci/s3 starts"]
fn garage_is_refused_before_anything_is_written() -> Result<()> {
    let bucket = Bucket::on_server("GARAGE");
    let refusal = message(bucket.push(&town(Store::in_memory()?, [1; 3])?));
    assert!(refusal.contains("ignores `If-None-Match`"), "{refusal}");
    assert_eq!(bucket.count_objects(), 0);
    Ok(())
}
