//! A scope changes hands through a remote, and nothing is lost, doubled or sent twice.

use chunkvault::files::Files;
use chunkvault::object_storage::{PullOptions, Pulled, PushOptions, Pushed, pull, push, trim};
use chunkvault::{Area, ErrorKind, Job, Result, Run, Store};

use crate::support::bucket::{Bucket, on_both, set_voxel, town};
use crate::support::*;

fn push_scopes(bucket: &Bucket, store: &Store, keys: &[&str], job: &Job) -> Result<Pushed> {
    let mut options = PushOptions::default();
    options.with = keys[1..].iter().map(|key| store.scope(key)).collect::<Result<_>>()?;
    push(store, &store.scope(keys[0])?, &bucket.remote(), &options, job)
}

fn pull_into(bucket: &Bucket, store: &Store, key: &str, area: Option<Area>) -> Result<Pulled> {
    let mut options = PullOptions::default();
    options.area = area;
    pull(store, key, &bucket.remote(), &options, &Job::new())
}

fn town_and_mine() -> Result<Store> {
    let store = town(Store::in_memory()?, [1; 3])?;
    generate(&store, &store.scope("mine")?, Area::around([0; 3], 0));
    Ok(store)
}

fn move_mayor(store: &Store, scope_key: &str) -> Result<()> {
    let mut mayor = store.snapshot()?.record("mayor")?.unwrap();
    mayor.place = store.scope(scope_key)?.place([0; 3])?;
    store.write(|tx| tx.save_record(&mayor)).map(drop)
}

fn set_setting(store: &Store, value: &str) -> Result<()> {
    let town = store.scope("town")?;
    store.write(|tx| tx.set_setting(&town, "seed", Some(value.as_bytes()))).map(drop)
}

fn noise(seed: u64, bytes: usize) -> Vec<u8> {
    let mut noise = vec![0; bytes];
    fastrand::Rng::with_seed(seed).fill(&mut noise);
    noise
}

fn several_scopes_go_as_one_and_come_in_one_commit(bucket: &Bucket) -> Result<()> {
    let (store, other) = (town_and_mine()?, Store::in_memory()?);
    push_scopes(bucket, &store, &["town", "mine"], &Job::new())?;
    let pulled = pull_into(bucket, &other, "mine", None)?;
    assert_eq!(
        (pulled.scopes, pulled.written.revisions.len()),
        (vec!["mine".into(), "town".into()], 1)
    );
    assert_same(&store, &other);

    move_mayor(&store, "mine")?;
    push_scopes(bucket, &store, &["town", "mine"], &Job::new())?;
    pull_into(bucket, &other, "town", None)?;
    assert_same(&store, &other);
    Ok(())
}

fn a_player_who_changes_scope_between_two_pushes_exists_once(bucket: &Bucket) -> Result<()> {
    let store = town_and_mine()?;
    bucket.push(&store)?;
    push_scopes(bucket, &store, &["mine"], &Job::new())?;
    move_mayor(&store, "mine")?;
    assert_eq!(bucket.push(&store)?.scopes, ["town", "mine"]);
    for order in [["town", "mine"], ["mine", "town"]] {
        let other = Store::in_memory()?;
        order.iter().try_for_each(|key| pull_into(bucket, &other, key, None).map(drop))?;
        assert_same(&store, &other);
    }
    Ok(())
}

fn the_first_push_of_a_new_owner_fences_the_old_one(bucket: &Bucket) -> Result<()> {
    let old = town(Store::in_memory()?, [1; 3])?;
    bucket.push(&old)?;
    let new = bucket.pull(None)?;
    assert_eq!(bucket.push(&new).map(|pushed| (pushed.generation, pushed.chunks))?, (2, 0));
    set_voxel(&old, 50)?;
    assert_eq!(kind(bucket.push(&old)), ErrorKind::Fenced);
    set_voxel(&new, 51)?;
    bucket.push(&new)?;
    assert_same(&new, &bucket.pull(None)?);
    Ok(())
}

fn only_the_pieces_of_a_file_that_changed_go_again(bucket: &Bucket) -> Result<()> {
    let (store, mut players) = (town(Store::in_memory()?, [1; 3])?, noise(1, 3 << 20));
    let mut options = PushOptions::default();
    options.files = Files::WithPrivate;
    let push_all = |options: &PushOptions| {
        push(&store, &store.scope("town")?, &bucket.remote(), options, &Job::new())
    };
    put_file(&store, "town", "luanti/players.sqlite", &players);
    assert!(push_all(&options)?.bytes > 3 << 20);
    set_voxel(&store, 50)?;
    assert!(push_all(&options)?.bytes < 16 << 10);

    players[2_000_000] ^= 1;
    put_file(&store, "town", "luanti/players.sqlite", &players);
    options.whole = true;
    assert!(push_all(&options)?.bytes < 11 << 17);
    assert_eq!(trim(&bucket.remote(), "town", 1, Run::Apply, &Job::new())?.deleted, 2);
    assert!(files_of(&bucket.pull(None)?, "town")["luanti/players.sqlite"] == players);
    Ok(())
}

fn of_two_racing_pushes_of_several_scopes_one_takes_effect_whole(bucket: &Bucket) -> Result<()> {
    push_scopes(bucket, &town_and_mine()?, &["town", "mine"], &Job::new())?;
    for round in 0..5 {
        let owners = [bucket.pull(None)?, bucket.pull(None)?];
        let both_started = std::sync::Arc::new(std::sync::Barrier::new(2));
        let race = |index: usize| {
            let (store, both_started, once) =
                (&owners[index], both_started.clone(), std::sync::Once::new());
            let kind = 50 + 2 * round + index as u16;
            set_voxel(store, kind)?;
            store
                .write(|tx| tx.scope("mine").and_then(|mine| tx.set_voxel(&mine, [0; 3], kind)))?;
            let job = Job::with_progress(move |_| once.call_once(|| _ = both_started.wait()));
            push_scopes(bucket, store, &[["town", "mine"], ["mine", "town"]][index], &job)
        };
        let won = std::thread::scope(|threads| {
            [0, 1]
                .map(|index| threads.spawn(move || race(index)))
                .map(|thread| thread.join().unwrap().is_ok())
        });
        assert_ne!(won[0], won[1]);
        assert_same(&owners[usize::from(won[1])], &bucket.pull(None)?);
    }
    Ok(())
}

on_both!(
    several_scopes_go_as_one_and_come_in_one_commit,
    a_player_who_changes_scope_between_two_pushes_exists_once,
    the_first_push_of_a_new_owner_fences_the_old_one,
    only_the_pieces_of_a_file_that_changed_go_again,
    of_two_racing_pushes_of_several_scopes_one_takes_effect_whole
);

#[test]
fn a_push_of_several_scopes_that_lacks_its_last_object_has_no_effect() -> Result<()> {
    let (bucket, store) = (Bucket::in_a_folder(), town_and_mine()?);
    let decisions = || {
        Vec::from_iter(
            bucket
                .folder
                .file("bucket/pushes")
                .read_dir()
                .unwrap()
                .map(|entry| entry.unwrap().path()),
        )
    };
    push_scopes(&bucket, &store, &["town", "mine"], &Job::new())?;
    let (earlier, first) = (bucket.pull(None)?, decisions());
    move_mayor(&store, "mine")?;
    push_scopes(&bucket, &store, &["town", "mine"], &Job::new())?;
    decisions().iter().filter(|path| !first.contains(path)).try_for_each(std::fs::remove_file)?;
    assert_same(&earlier, &bucket.pull(None)?);

    push_scopes(&bucket, &store, &["town", "mine"], &Job::new())?;
    pull_into(&bucket, &earlier, "town", None)?;
    assert_same(&store, &earlier);
    trim(&bucket.remote(), "town", 1, Run::Apply, &Job::new())?;
    assert_same(&store, &bucket.pull(None)?);
    Ok(())
}

/// Each scope is pushed and pulled by itself, and then the mayor goes into the mine.
fn after_a_move(bucket: &Bucket) -> Result<[Store; 2]> {
    let (store, other) = (town_and_mine()?, Store::in_memory()?);
    for key in ["town", "mine"] {
        push_scopes(bucket, &store, &[key], &Job::new())?;
        pull_into(bucket, &other, key, None)?;
    }
    move_mayor(&store, "mine").map(|()| [store, other])
}

#[test]
fn a_scope_that_a_player_has_moved_to_goes_along_after_a_whole_push_and_without_history()
-> Result<()> {
    for forgets in [false, true] {
        let bucket = Bucket::in_a_folder();
        let [store, other] = after_a_move(&bucket)?;
        if forgets {
            let mut retention = chunkvault::Retention::default();
            retention.max_bytes = Some(1);
            set_voxel(&store, 50).and(store.write(|tx| tx.set_retention(retention)))?;
            store.tidy(&Job::new())?;
        }
        assert_eq!(
            bucket.push(&store).map(|pushed| (pushed.whole, pushed.scopes.len()))?,
            (forgets, 2)
        );
        let mut options = PushOptions::default();
        options.whole = true;
        push(&store, &store.scope("town")?, &bucket.remote(), &options, &Job::new())?;
        pull_into(&bucket, &other, "town", None)?;
        assert_same(&store, &other);
    }
    Ok(())
}

#[test]
fn such_a_scope_is_named_where_it_cannot_go_or_come_along() -> Result<()> {
    let bucket = Bucket::in_a_folder();
    let [store, other] = after_a_move(&bucket)?;
    bucket.push(&store)?;
    other.write(|tx| tx.scope("mine").and_then(|mine| tx.set_voxel(&mine, [0; 3], 50)))?;
    assert_eq!(pull_into(&bucket, &other, "town", None)?.partners_left, ["mine"]);

    let mut options = PushOptions::default();
    (options.take_over, options.with) = (true, vec![other.scope("mine")?]);
    push(&other, &other.scope("town")?, &bucket.remote(), &options, &Job::new())?;
    options.with.clear();
    let pushed = push(&store, &store.scope("town")?, &bucket.remote(), &options, &Job::new())?;
    assert_eq!(pushed.partners_left, ["mine"]);
    Ok(())
}

#[test]
fn a_pull_that_is_broken_off_at_any_step_changes_nothing() -> Result<()> {
    let (bucket, store) = (Bucket::in_a_folder(), town_and_mine()?);
    put_file(&store, "town", "luanti/map_meta.txt", b"seed = 1");
    push_scopes(&bucket, &store, &["town", "mine"], &Job::new())?;
    let (earlier, other) = (bucket.pull(None)?, bucket.pull(None)?);
    move_mayor(&store, "mine").and(set_voxel(&store, 50))?;
    put_file(&store, "town", "luanti/map_meta.txt", b"seed = 2");
    bucket.push(&store)?;
    for steps in 0.. {
        match pull(
            &other,
            "town",
            &bucket.remote(),
            &PullOptions::default(),
            &cancelled_after(steps),
        ) {
            Ok(_) => {
                assert!(steps > 4);
                break;
            }
            outcome => assert_eq!(kind(outcome), ErrorKind::Cancelled),
        }
        assert_same(&earlier, &other);
    }
    assert_same(&store, &other);
    other.tidy(&Job::new())?;
    assert_sound(&other);
    Ok(())
}

#[test]
fn a_setting_or_a_file_that_was_changed_here_is_a_conflict_or_is_sent() -> Result<()> {
    let (bucket, owner) = (Bucket::in_a_folder(), town(Store::in_memory()?, [2, 0, 2])?);
    set_setting(&owner, "1")?;
    put_file(&owner, "town", "luanti/map_meta.txt", b"1");
    bucket.push(&owner)?;

    let (with_setting, with_file) = (bucket.pull(None)?, bucket.pull(None)?);
    set_setting(&with_setting, "2")?;
    put_file(&with_file, "town", "luanti/map_meta.txt", b"2");
    assert!(
        message(pull_into(&bucket, &with_setting, "town", None)).contains("the setting \"seed\"")
    );
    assert!(message(pull_into(&bucket, &with_file, "town", None)).contains("map_meta.txt"));

    pull_into(&bucket, &with_setting, "town", Some(Area::around([0; 3], 0)))?;
    bucket.push(&with_setting)?;
    pull_into(&bucket, &owner, "town", None)?;
    assert_eq!(*owner.snapshot()?.setting(&owner.scope("town")?, "seed")?.unwrap(), *b"2");
    Ok(())
}

#[test]
fn a_pull_fetches_and_rewrites_only_what_has_changed() -> Result<()> {
    let (bucket, owner, other) =
        (Bucket::in_a_folder(), town(Store::in_memory()?, [9, 4, 9])?, Store::in_memory()?);
    bucket.push(&owner)?;
    let first = pull_into(&bucket, &other, "town", None)?;
    let (town, revision) = (other.scope("town")?, other.counters().revision);
    let rewritten = || {
        Ok::<_, chunkvault::Error>(
            all(other.snapshot()?.heads(&town, Area::ALL))
                .iter()
                .filter(|(_, head)| head.revision() > revision)
                .count(),
        )
    };

    assert_eq!(pull_into(&bucket, &other, "town", None)?.bytes, 0);
    assert_eq!(other.counters().revision, revision);
    set_voxel(&owner, 50)?;
    bucket.push(&owner)?;
    assert!(pull_into(&bucket, &other, "town", None)?.bytes * 50 < first.bytes);
    assert_eq!(rewritten()?, 1);

    let mut options = PushOptions::default();
    options.whole = true;
    push(&owner, &owner.scope("town")?, &bucket.remote(), &options, &Job::new())?;
    pull_into(&bucket, &other, "town", None)?;
    assert_eq!(rewritten()?, 1);
    assert_same(&owner, &other);
    Ok(())
}

#[test]
fn an_edit_of_a_chunk_that_another_store_has_pushed_since_is_refused() -> Result<()> {
    let (bucket, owner) = (Bucket::in_a_folder(), town(Store::in_memory()?, [2, 0, 2])?);
    bucket.push(&owner)?;
    let part = bucket.pull(Some(Area::around([0; 3], 0)))?;
    set_voxel(&owner, 50)?;
    bucket.push(&owner)?;
    pull_into(&bucket, &part, "town", Some(Area::around([2, 0, 2], 0)))?;
    set_voxel(&part, 51)?;
    assert!(message(bucket.push(&part)).contains("another store has pushed it"));
    assert_same(&owner, &bucket.pull(None)?);
    Ok(())
}

#[test]
fn the_names_of_actors_and_the_stores_own_notes_are_no_settings() -> Result<()> {
    let (bucket, owner) = (Bucket::in_a_folder(), town(Store::in_memory()?, [1; 3])?);
    owner.write(|tx| tx.name_actor(7, Some("red_fox")))?;
    push_scopes(&bucket, &owner, &["town", ""], &Job::new())?;
    let other = bucket.pull(None)?;
    assert_eq!(other.snapshot()?.actor_name(7)?, None);
    for (store, key) in [(&owner, ""), (&other, "town")] {
        let scope = store.scope(key)?;
        assert!(store.snapshot()?.settings(&scope)?.is_empty());
        let own = store.write(|tx| tx.set_setting(&scope, "chunkvault/pulled", Some(b"")));
        assert_eq!(kind(own), ErrorKind::InvalidInput);
    }
    Ok(())
}

#[test]
#[ignore = "the full size"]
fn a_pull_that_is_too_large_for_a_transaction_enters_in_steps_and_ends_whole() -> Result<()> {
    let (bucket, owner) = (Bucket::in_a_folder(), town(Store::in_memory()?, [1; 3])?);
    let (scope, state) = (owner.scope("town")?, vec![7; 1 << 20]);
    for x in 0..(chunkvault::limits::MAX_TRANSACTION_BYTES >> 20) as i32 + 8 {
        owner.write(|tx| tx.set_chunk_state(&scope, [x, 9, 0], Some(&state)))?;
    }
    bucket.push(&owner)?;
    let other = Store::in_memory()?;
    assert!(pull_into(&bucket, &other, "town", None)?.written.revisions.len() > 1);
    assert!(!other.snapshot()?.scope_info(&other.scope("town")?)?.partial);
    assert_same(&owner, &other);
    Ok(())
}
