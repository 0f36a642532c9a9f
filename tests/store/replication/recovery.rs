use std::sync::mpsc;

use chunkvault::chunks::PackedChunk;
use chunkvault::maintenance::{Packing, Renumbering, backup, renumber, restore, salvage};
use chunkvault::{Area, ErrorKind, HistoryFilter, Intent, Page, Run};

use super::*;

#[test]
fn the_whole_store_comes_back_with_its_history_and_save_points() -> Result<()> {
    let site = Site::new();
    let store = site.open()?;
    let world = store.scope("")?;
    place(&store, 0, 1)?.wait_replicated()?;
    let pages =
        cells(Area::new([1; 3], [6; 3])).map(|at| (at, PackedChunk::new().page(&page_at(at))));
    store.bulk_load(&world, pages, &Job::new())?;
    store.create_save_point("then")?;
    let grief = store.write_as(&Intent::edit().actor(13), |tx| tx.set_voxel(&world, [0; 3], 2))?;
    store.compact(Packing::Dense, &Job::new())?;
    let last = place(&store, 1, 3)?;
    last.wait_replicated()?;
    let counters = store.counters();
    assert!(last.is_replicated()? && counters.replicated_bytes > 0);
    assert_eq!(
        (counters.replicated_revision, counters.replication_lag),
        (Some(last.revision()), None)
    );

    let copy = site.recovered(Moment::Latest)?;
    assert_same(&store, &copy);
    assert_eq!(copy.snapshot()?.history(&HistoryFilter::new().actor(13)).count(), 1);
    assert_eq!(copy.snapshot()?.as_of("then")?.voxel(&copy.scope("")?, [0; 3])?, Some(1.into()));
    copy.close()?;
    let copy = Store::open(site.folder.file("copy 0"))?;
    assert!(!flags(&copy).contains(&"replica".into()));
    let undone = copy.undo(&[grief.revision()], &Intent::edit(), Run::Apply)?;
    assert!(type_at(&copy, 0) == Some(1) && undone.revisions[0] > last.revision() + (1 << 30));
    assert_sound(&copy);
    store.close()
}

#[test]
fn each_commit_of_a_segment_is_a_moment() -> Result<()> {
    let mut site = Site::new();
    site.bucket = site.bucket.clone().interval(Duration::from_secs(3600));
    let store = site.open()?;
    place(&store, 0, 100)?.wait_replicated()?;
    let commits = Vec::from_iter(
        (1..=8).map(|kind| (site.pass(10), place(&store, 0, kind).unwrap().revision())),
    );
    store.close()?;
    assert_eq!(site.objects("segments").len(), 3);
    for (kind, &(time, revision)) in (1..).zip(&commits).step_by(3) {
        assert_eq!(type_at(&site.recovered(Moment::Revision(revision))?, 0), Some(kind));
        assert_eq!(type_at(&site.recovered(Moment::Time(time + 9))?, 0), Some(kind));
        // One file goes forward, from the middle of a segment.
        let reached = site.recover_into("forward", Moment::Time(time))?;
        assert_eq!((reached.revision, reached.time), (revision, time));
    }
    assert_eq!(kind(site.recover_into("forward", Moment::Revision(2))), ErrorKind::Conflict);
    let names = site.folder.names();
    assert_eq!(kind(site.recover_into("x", Moment::Revision(99))), ErrorKind::NotFound);
    assert!(message(site.recover_into("x", Moment::Time(5))).contains("reaches back only"));
    assert_eq!(kind(site.recover_into("w", Moment::Latest)), ErrorKind::Conflict);
    Store::open(site.folder.file("forward"))?.close()?;
    assert_eq!(kind(site.recover_into("forward", Moment::Latest)), ErrorKind::Conflict);
    assert_eq!(site.folder.names(), names);
    Ok(())
}

#[test]
fn an_idle_store_asks_for_nothing_and_a_restart_sends_nothing() -> Result<()> {
    let site = Site::new();
    let store = site.open()?;
    place(&store, 0, 1)?.wait_replicated()?;
    store.close()?;
    site.take_requests([]);
    let store = site.open()?;
    assert_eq!(site.take_requests(["create", "put"]), [0, 0]);
    store.write(|_| Ok(()))?.wait_replicated()?;
    std::thread::sleep(Duration::from_millis(50));
    assert_eq!(site.take_requests([""]), [0]);
    place(&store, 0, 2)?.wait_replicated()?;
    site.take_requests([]);
    place(&store, 0, 3)?.wait_replicated()?;
    assert_eq!(site.take_requests(["", "create"]), [1, 1]);
    store.close()
}

#[test]
fn what_happened_to_the_file_while_the_server_was_down_is_sent() -> Result<()> {
    let (site, job) = (Site::new(), Job::new());
    let file = |name| site.folder.file(name);
    let store = site.open()?;
    let world = store.scope("")?;
    let noise = |at: [i32; 3]| {
        let mut rng = fastrand::Rng::with_seed(at[0] as u64);
        Page::from_types(&std::array::from_fn(|_| rng.u16(..256)))
    };
    store.bulk_load(
        &world,
        (1..1500).map(|x| ([x, 0, 0], PackedChunk::new().page(noise([x, 0, 0])))),
        &job,
    )?;
    place(&store, 0, 1)?;
    backup(&store.snapshot()?, file("monday"), Packing::Unchanged, &job)?;
    store.close()?;
    let catch_up = |expected| {
        let store = site.open()?;
        store.write(|_| Ok(()))?.wait_replicated()?;
        let copy = site.recovered(Moment::Latest)?;
        assert_eq!(type_at(&copy, 0), Some(expected));
        assert_same(&store, &copy);
        site.recover_into("kept up", Moment::Latest)?;
        assert_same(&store, &Options::new().read_only().open(file("kept up"))?);
        store.clone().close().map(|()| store.counters().replicated_bytes)
    };
    let by_an_admin = |kind| place(&Store::open(file("w"))?, 0, kind).map(drop);

    by_an_admin(2)?;
    let whole = catch_up(2)?;
    by_an_admin(3)?;
    assert!(catch_up(3)? < whole / 2);
    chunkvault::maintenance::compact(file("w"), Packing::Unchanged, &Options::new(), &job)?;
    assert_eq!(catch_up(3)?, 0);
    renumber(file("w"), &Renumbering::new().number(3, 700), &Options::new(), Run::Apply, &job)?;
    catch_up(700)?;
    std::fs::copy(file("w"), file("earlier"))?;
    restore(file("monday"), file("w"), true, &Options::new(), &job)?;
    catch_up(1)?;
    assert_eq!(
        kind(Options::new().replicate(&site.bucket).open(file("earlier"))),
        ErrorKind::Fenced
    );
    by_an_admin(5)?;
    catch_up(5)?;
    restore(file("monday"), file("w"), true, &Options::new(), &job)?;
    renumber(file("w"), &Renumbering::new().number(1, 6), &Options::new(), Run::Apply, &job)?;
    catch_up(6)?;
    by_an_admin(4)?;
    salvage(file("w"), file("saved"), None, &Options::new(), &job)?;
    std::fs::rename(file("saved"), file("w"))?;
    // The bucket may have what the salvage has lost.
    assert_eq!(kind(site.open()), ErrorKind::Fenced);
    Options::new().replicate(&site.bucket.clone().take_over()).open(file("w"))?.close()?;
    catch_up(4).map(drop)
}

#[test]
fn no_other_store_writes_over_a_bucket_by_accident() -> Result<()> {
    let site = Site::new();
    let open =
        |name, bucket: &Bucket| Options::new().replicate(bucket).open(site.folder.file(name));
    let store = site.open()?;
    place(&store, 0, 1)?;
    backup(&store.snapshot()?, site.folder.file("backup"), Packing::Unchanged, &Job::new())?;
    store.close()?;
    std::fs::copy(site.folder.file("w"), site.folder.file("outdated"))?;
    let store = site.open()?;
    place(&store, 0, 2)?.wait_replicated()?;
    site.recover_into("recovered", Moment::Latest)?;
    let objects = site.objects("segments");
    for name in ["backup", "outdated", "recovered"] {
        assert_eq!(kind(open(name, &site.bucket)), ErrorKind::Fenced, "{name}");
    }
    for bucket in [site.bucket.clone(), site.bucket.clone().take_over()] {
        assert_eq!(kind(open("another world", &bucket)), ErrorKind::Conflict);
    }
    assert_eq!(site.objects("segments"), objects);

    open("backup", &site.bucket.clone().take_over())?.close()?;
    assert_eq!(type_at(&site.recovered(Moment::Latest)?, 0), Some(1));
    assert_eq!(kind(place(&store, 0, 3)?.wait_replicated()), ErrorKind::Fenced);
    assert_eq!(kind(place(&Store::in_memory()?, 0, 1)?.wait_replicated()), ErrorKind::InvalidInput);
    Ok(())
}

#[test]
fn a_copy_of_the_file_that_went_another_way_is_refused_until_it_takes_over() -> Result<()> {
    for (own_commits, is_renumbered) in [(1, false), (5, false), (0, true)] {
        let site = Site::new();
        let twin_file = site.folder.file("twin");
        place(&site.open()?, 0, 1)?;
        std::fs::copy(site.folder.file("w"), &twin_file)?;
        place(&site.open()?, 1, 2)?;
        let twin = Options::new().clock(|| 4_000_000_000_000).open(&twin_file)?;
        (0..own_commits).try_for_each(|x| place(&twin, 20 + x, 3).map(drop))?;
        twin.close()?;
        if is_renumbered {
            let table = Renumbering::new().number(1, 9);
            renumber(&twin_file, &table, &Options::new(), Run::Apply, &Job::new())?;
        }
        let open = |bucket: &Bucket| Options::new().replicate(bucket).open(&twin_file);
        assert_eq!(kind(open(&site.bucket)), ErrorKind::Fenced);
        let twin = open(&site.bucket.clone().take_over())?;
        place(&twin, 40, 4)?.wait_replicated()?;
        assert_same(&twin, &site.recovered(Moment::Latest)?);
    }
    Ok(())
}

#[test]
fn a_revision_from_before_a_restore_can_be_recovered() -> Result<()> {
    let (site, job) = (Site::new(), Job::new());
    let store = site.open()?;
    place(&store, 0, 1)?.wait_replicated()?;
    backup(&store.snapshot()?, site.folder.file("monday"), Packing::Unchanged, &job)?;
    place(&store, 0, 2)?;
    let abandoned = place(&store, 0, 3)?.revision();
    store.close()?;
    restore(site.folder.file("monday"), site.folder.file("w"), true, &Options::new(), &job)?;
    site.open()?.close()?;
    assert_eq!(type_at(&site.recovered(Moment::Latest)?, 0), Some(1));
    assert_eq!(type_at(&site.recovered(Moment::Revision(abandoned))?, 0), Some(3));
    assert_eq!(kind(site.recovered(Moment::Revision(abandoned + 1))), ErrorKind::NotFound);
    Ok(())
}

#[test]
fn the_game_goes_on_while_the_bucket_is_down_and_the_host_hears() -> Result<()> {
    for backlog in [1 << 30, 100] {
        let (site, (tell, heard)) = (Site::new(), mpsc::channel());
        let observer = move |failure: Option<&chunkvault::Error>| {
            _ = tell.send(failure.map(|error| error.kind()))
        };
        let options = site
            .options()
            .replicate(&site.bucket.clone().max_backlog(backlog))
            .on_replication_status(observer);
        let store = options.open(site.folder.file("w"))?;
        place(&store, 0, 1)?.wait_replicated()?;
        site.set_down(true);
        assert!(message(place(&store, 1, 1)?.wait_replicated()).contains("it is down"));
        assert_eq!(heard.recv().unwrap(), Some(ErrorKind::Io));
        (2..50).try_for_each(|x| place(&store, x, 1)?.wait_durable())?;
        assert!(
            store.replication_failure().is_some() && store.counters().replication_lag.is_some()
        );
        site.set_down(false);
        wait_through_failures(&place(&store, 50, 1)?)?;
        assert_eq!(heard.recv().unwrap(), None);
        assert_same(&store, &site.recovered(Moment::Latest)?);
        assert_eq!(site.objects("bases").len(), if backlog == 100 { 2 } else { 1 });

        site.set_down(true);
        let unsent = place(&store, 51, 1)?.revision();
        assert!(
            message(store.close())
                .contains(&format!("revisions {unsent} to {unsent} are not in the bucket"))
        );
        let store = site.open()?;
        site.set_down(false);
        wait_through_failures(&store.write(|_| Ok(()))?)?;
        assert_eq!(type_at(&site.recovered(Moment::Latest)?, 51), Some(1));
    }
    Ok(())
}

#[test]
fn the_bucket_keeps_its_retention_and_no_more() -> Result<()> {
    let mut site = Site::new();
    site.bucket = site.bucket.clone().retention(Duration::from_millis(4 * HOUR as u64));
    let (mut times, mut most_objects) = (Vec::new(), 0);
    for kind in 0..30 {
        let store = site.open()?;
        times.push(site.pass(HOUR));
        place(&store, 0, kind)?;
        store.close()?;
        let fences = usize::from(kind) + 1;
        most_objects = most_objects.max(
            ["segments", "bases", "parts"]
                .map(|folder| site.objects(folder).len())
                .iter()
                .sum::<usize>()
                - fences,
        );
    }
    assert!(most_objects < 22, "{most_objects}");
    assert_eq!(type_at(&site.recovered(Moment::Time(times[25]))?, 0), Some(25));
    assert_eq!(kind(site.recovered(Moment::Time(times[20]))), ErrorKind::NotFound);
    Ok(())
}

#[cfg(unix)]
#[test]
fn a_folder_is_as_private_as_its_store() -> Result<()> {
    use std::os::unix::fs::PermissionsExt;
    let site = Site::new();
    Store::open(site.folder.file("w"))?.close()?;
    std::fs::set_permissions(site.folder.file("w"), std::fs::Permissions::from_mode(0o600))?;
    place(&site.open()?, 0, 1)?;
    let bucket = Bucket::folder(site.folder.file("bucket"));
    recover(&bucket, site.folder.file("copy"), Moment::Latest, &Options::new(), &Job::new())?;
    let objects =
        ["segments", "bases", "parts"].into_iter().flat_map(|folder| site.objects(folder));
    for name in objects.chain(["", "parts", "../copy"].map(String::from)) {
        assert_eq!(
            site.folder.file("bucket").join(&name).metadata()?.permissions().mode() & 0o077,
            0,
            "{name}"
        );
    }
    Ok(())
}
