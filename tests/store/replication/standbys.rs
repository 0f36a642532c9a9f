use chunkvault::ErrorKind;
use chunkvault::replication::Standby;

use super::*;

fn follow(site: &Site, name: &str) -> Result<Standby> {
    Standby::follow(&site.bucket, site.folder.file(name), &site.options())
}

#[test]
fn a_standby_follows_without_listing_and_takes_over() -> Result<()> {
    let site = Site::new();
    let old = site.open()?;
    place(&old, 0, 1)?.wait_replicated()?;
    old.close()?;
    let (old, standby) = (site.open()?, follow(&site, "standby")?);
    place(&old, 0, 1000)?.wait_replicated()?;
    site.take_requests([]);
    for kind in 2..6 {
        place(&old, 0, kind)?;
        eventually(|| type_at(&standby.store(), 0) == Some(kind));
    }
    eventually(|| site.requests.lock().iter().any(|request| request.starts_with("has")));
    assert_eq!(site.take_requests(["list"]), [0]);
    assert_eq!(kind(Store::open(site.folder.file("standby"))), ErrorKind::InUse);

    place(&old, 1, 7)?.wait_replicated()?;
    site.set_down(true);
    assert_eq!(kind(standby.take_over()), ErrorKind::Io);
    eventually(|| standby.failure().is_some());
    site.set_down(false);
    let new = standby.take_over()?;
    assert_eq!((type_at(&new, 1), kind(standby.take_over())), (Some(7), ErrorKind::Closed));

    let unsent = place(&old, 2, 8)?;
    assert_eq!(kind(wait_through_failures(&unsent)), ErrorKind::Fenced);
    assert_eq!(
        [kind(place(&old, 3, 9)), kind(old.close()), kind(site.open())],
        [ErrorKind::Fenced; 3]
    );
    assert_eq!(type_at(&Store::open(site.folder.file("w"))?, 2), Some(8));

    let next = place(&new, 4, 10)?;
    next.wait_replicated()?;
    assert!(next.revision() > unsent.revision() + (1 << 30));
    assert_eq!(site.objects("bases").len(), 1);
    assert_same(&new, &site.recovered(Moment::Latest)?);
    assert_eq!(type_at(&new, 2), None);
    new.close()
}

/// Makes commits until the bucket has let go of all that it has now.
fn outlive_the_retention(site: &Site, store: &Store) -> Result<()> {
    let base = site.objects("bases").pop().unwrap();
    let mut kinds = 0..;
    eventually(|| {
        site.pass(25 * HOUR);
        place(store, 100, kinds.next().unwrap()).unwrap().wait_replicated().unwrap();
        site.objects("bases")[0] > base && kinds.start > 20
    });
    place(store, 100, 60_000)?.wait_replicated()
}

#[test]
fn those_who_slept_through_a_trim_cannot_write_and_can_catch_up() -> Result<()> {
    let site = Site::new();
    let old = site.open()?;
    place(&old, 0, 1)?.wait_replicated()?;
    let is_asleep = Arc::new(AtomicBool::new(false));
    let sleeps = is_asleep.clone();
    let sleepy = intercepted(
        &site.bucket,
        Arc::new(move |_, _, request| {
            eventually(|| !sleeps.load(Ordering::Relaxed));
            request()
        }),
    );
    let sleeper = Standby::follow(&sleepy, site.folder.file("sleeper"), &Options::new())?;
    site.recover_into("stopped", Moment::Latest)?;
    is_asleep.store(true, Ordering::Relaxed);
    let new = follow(&site, "standby")?.take_over()?;
    outlive_the_retention(&site, &new)?;

    assert_eq!(kind(place(&old, 0, 2)?.wait_replicated()), ErrorKind::Fenced);
    is_asleep.store(false, Ordering::Relaxed);
    eventually(|| type_at(&sleeper.store(), 100) == Some(60_000));
    let newest = follow(&site, "stopped")?.take_over()?;
    assert_same(&new, &newest);
    assert_eq!(kind(place(&new, 0, 3)?.wait_replicated()), ErrorKind::Fenced);
    Ok(())
}

#[test]
fn of_two_standbys_only_the_later_goes_on() -> Result<()> {
    let site = Site::new();
    place(&site.open()?, 0, 1)?;
    let (first, second) = (follow(&site, "first")?, follow(&site, "second")?);
    let first = first.take_over()?;
    place(&first, 1, 2)?.wait_replicated()?;
    let second = second.take_over()?;
    assert_eq!(kind(place(&first, 2, 3)?.wait_replicated()), ErrorKind::Fenced);
    place(&second, 3, 4)?.wait_replicated()?;
    assert_eq!([0, 1, 2, 3].map(|x| type_at(&second, x)), [Some(1), Some(2), None, Some(4)]);
    Ok(())
}

#[test]
fn a_reader_of_the_standby_outlasts_what_an_admin_did_to_the_writer() -> Result<()> {
    let site = Site::new();
    place(&site.open()?, 0, 1)?;
    let standby = follow(&site, "standby")?;
    let reader = Options::new().read_only().open(site.folder.file("standby"))?;
    assert_eq!(type_at(&reader, 0), Some(1));
    place(&Store::open(site.folder.file("w"))?, 0, 2)?;
    site.open()?.close()?;
    eventually(|| type_at(&reader, 0) == Some(2));

    let (update, job) = (chunkvault::maintenance::Renumbering::new().number(2, 9), Job::new());
    chunkvault::maintenance::renumber(
        site.folder.file("w"),
        &update,
        &Options::new(),
        chunkvault::Run::Apply,
        &job,
    )?;
    site.open()?.close()?;
    eventually(|| type_at(&standby.store(), 0) == Some(9));
    assert_eq!(kind(reader.refresh()), ErrorKind::StartAgain);
    Ok(())
}

#[test]
fn a_distant_standby_takes_over_from_a_writer_that_sends_without_a_break() -> Result<()> {
    let site = Site::new();
    let old = site.open()?;
    place(&old, 0, 1)?.wait_replicated()?;
    let sent = Arc::<AtomicU64>::default();
    let seen = sent.clone();
    // Each of its attempts arrives only after the writer's next segments, unless that one pauses.
    let distant = intercepted(
        &Bucket::folder(site.folder.file("bucket")),
        Arc::new(move |kind, _, request| {
            let (before, since) = (seen.load(Ordering::Relaxed), std::time::Instant::now());
            eventually(|| {
                kind != "create"
                    || seen.load(Ordering::Relaxed) > before + 1
                    || since.elapsed() > Duration::from_millis(500)
            });
            request()
        }),
    );
    let standby = Standby::follow(&distant, site.folder.file("standby"), &site.options())?;
    let (new, refusal) = std::thread::scope(|threads| {
        let writing = threads.spawn(|| {
            (1..5000).try_for_each(|x| {
                place(&old, x, 7)?.wait_replicated()?;
                sent.store(x as u64, Ordering::Relaxed);
                Ok(())
            })
        });
        eventually(|| sent.load(Ordering::Relaxed) > 0);
        (standby.take_over(), writing.join().unwrap())
    });
    assert_eq!(kind(refusal), ErrorKind::Fenced);
    assert_eq!(type_at(&new?, sent.load(Ordering::Relaxed) as i64), Some(7));
    assert!(!site.folder.file("bucket/pause").exists());
    Ok(())
}
