//! Push and pull. Each scenario runs on a folder, and on the S3 server that `.ci/s3` starts.

use std::sync::{Arc, Barrier};

use chunkvault::object_storage::{PullOptions, PushOptions, Pushed, Remote, pull, push, trim};
use chunkvault::{Area, ErrorKind, Job, Record, Result, Run, Store};

use crate::support::*;

struct Bucket {
    url: String,
    settings: Vec<(String, String)>,
    folder: Folder,
}

impl Bucket {
    fn in_a_folder() -> Self {
        let folder = Folder::new();
        Self {
            url: format!("file://{}/bucket", folder.path().display()),
            settings: Vec::new(),
            folder,
        }
    }

    fn on_s3() -> Self {
        let given = |name: &str| {
            std::env::var(format!("CHUNKVAULT_TEST_S3_{name}")).expect("run this through .ci/s3")
        };
        let settings = [
            ("AWS_ENDPOINT", given("ENDPOINT")),
            ("AWS_ACCESS_KEY_ID", given("KEY")),
            ("AWS_SECRET_ACCESS_KEY", given("SECRET")),
            ("AWS_ALLOW_HTTP", "true".into()),
        ];
        Self {
            url: format!("s3://worlds/{}", fastrand::u64(..)),
            settings: settings.map(|(name, value)| (name.into(), value)).into(),
            folder: Folder::new(),
        }
    }

    fn remote(&self) -> Remote {
        Remote::new(&self.url, self.settings.clone()).unwrap()
    }

    fn push(&self, store: &Store) -> Result<Pushed> {
        push(store, &store.scope("town")?, &self.remote(), &PushOptions::default(), &Job::new())
    }

    fn pull(&self, area: Option<Area>) -> Result<Store> {
        let (store, mut options) = (Store::in_memory()?, PullOptions::default());
        options.area = area;
        pull(&store, "town", &self.remote(), &options, &Job::new()).map(|_| store)
    }
}

fn town(store: Store, far_corner: [i32; 3]) -> Result<Store> {
    let (town, mut mayor) = (store.scope("town")?, Record::new("mayor", "Villager"));
    generate(&store, &town, Area::new([0; 3], far_corner));
    mayor.place = town.place([0; 3])?;
    store.write(|tx| tx.save_record(&mayor))?;
    Ok(store)
}

fn set_voxel(store: &Store, voxel_type: u16) -> Result<()> {
    store
        .write(|tx| tx.scope("town").and_then(|town| tx.set_voxel(&town, [0; 3], voxel_type)))
        .map(drop)
}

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
    let objects = || count_objects(bucket);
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

fn count_objects(bucket: &Bucket) -> usize {
    let settings = bucket.settings.iter().map(|(name, value)| (name.to_lowercase(), value.clone()));
    let (objects, root) =
        object_store::parse_url_opts(&bucket.url.parse().unwrap(), settings).unwrap();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let list = |folder| runtime.block_on(objects.list_with_delimiter(Some(&folder))).unwrap();
    let (mut folders, mut count) = (vec![root], 0);
    while let Some(listed) = folders.pop().map(list) {
        count += listed.objects.len();
        folders.extend(listed.common_prefixes);
    }
    count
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
    let of_one_push = count_objects(bucket);
    set_voxel(&store, 77)?;
    options.whole = true;
    push(&store, &store.scope("town")?, &bucket.remote(), &options, &Job::new())?;
    assert_eq!(trim(&bucket.remote(), "town", 1, Run::Apply, &Job::new())?.deleted, 1);
    assert_eq!(count_objects(bucket), of_one_push);
    assert_same(&store, &bucket.pull(None)?);
    Ok(())
}

macro_rules! on_both {
    ($($scenario:ident),*) => {
        mod in_a_folder {
            $(#[test]
            fn $scenario() -> chunkvault::Result<()> {
                super::$scenario(&super::Bucket::in_a_folder())
            })*
        }

        mod on_s3 {
            $(#[test]
            #[ignore = "needs the server that .ci/s3 starts"]
            fn $scenario() -> chunkvault::Result<()> {
                super::$scenario(&super::Bucket::on_s3())
            })*
        }
    };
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
    let mut bucket = Bucket::on_s3();
    bucket.settings[2].1 = "a-wrong-secret".into();
    let refusal = message(bucket.push(&town(Store::in_memory()?, [1; 3])?));
    assert!(
        refusal.contains("403")
            && bucket.settings[1..3].iter().all(|(_, secret)| !refusal.contains(secret)),
        "{refusal}"
    );
    Ok(())
}
