use std::fs;

use chunkvault::ErrorKind;

use super::*;

/// A base at revision 1, and a segment for each of the revisions 2 to 5.
fn filled() -> Result<Site> {
    let site = Site::new();
    place(&Store::open(site.folder.file("w"))?, 0, 1)?;
    let store = site.open()?;
    store.write(|_| Ok(()))?.wait_replicated()?;
    (2..=5).try_for_each(|kind| place(&store, 0, kind)?.wait_replicated())?;
    store.close().map(|()| site)
}

#[test]
fn a_missing_damaged_or_foreign_object_is_named_with_what_is_still_possible() -> Result<()> {
    let (site, other) = (filled()?, filled()?);
    let (segments, path) =
        (site.objects("segments"), |site: &Site, name: &str| site.folder.file("bucket").join(name));
    let only = |site: &Site, folder| site.objects(folder).remove(0);
    let cases = [
        (segments[2].clone(), segments[2].clone(), Some(1)),
        (segments[4].clone(), segments[4].clone(), Some(3)),
        (only(&site, "bases"), only(&other, "bases"), None),
        (only(&site, "parts"), only(&other, "parts"), None),
    ];
    let names = site.folder.names();
    for (name, others, possible) in cases {
        let sound = fs::read(path(&site, &name))?;
        let mut flipped = sound.clone();
        flipped[sound.len() / 2] ^= 1;
        let (cut, foreign) = (sound[..sound.len() - 1].to_vec(), fs::read(path(&other, &others))?);
        for bytes in [
            None,
            Some(flipped),
            Some(cut),
            Some(Vec::new()),
            Some(b"<html>".into()),
            Some(foreign),
            Some(fs::read(path(&site, &segments[3]))?),
        ] {
            bytes.map_or_else(
                || fs::remove_file(path(&site, &name)),
                |bytes| fs::write(path(&site, &name), bytes),
            )?;
            let error = site.recover_into("copy", Moment::Latest).unwrap_err();
            assert_eq!((error.kind(), error.current()), (ErrorKind::Damaged, possible), "{error}");
            assert!(error.to_string().contains(&name), "{name}: {error}");
            assert_eq!(site.folder.names(), names);
            if let Some(revision) = possible {
                assert_eq!(
                    site.recover_into("copy", Moment::Revision(revision))?.revision,
                    revision
                );
                fs::remove_file(site.folder.file("copy"))?;
            }
        }
        fs::write(path(&site, &name), sound)?;
    }
    assert_eq!(kind(Site::new().recover_into("copy", Moment::Latest)), ErrorKind::NotFound);
    other.recover_into("theirs", Moment::Latest)?;
    fs::rename(other.folder.file("theirs"), site.folder.file("theirs"))?;
    assert_eq!(kind(site.recover_into("theirs", Moment::Latest)), ErrorKind::Conflict);
    Ok(())
}

#[test]
fn an_older_base_makes_up_for_a_damaged_one() -> Result<()> {
    let site = filled()?;
    site.pass(13 * HOUR);
    place(&site.open()?, 0, 6)?;
    let latest = site.objects("bases").remove(1);
    fs::write(site.folder.file("bucket").join(&latest), "")?;
    let done = site.recover_into("copy", Moment::Latest)?;
    assert!(done.revision == 6 && done.passed_over[0].to_string().contains(&latest));
    Ok(())
}

#[test]
fn a_standby_notices_a_hole_and_does_not_take_over_across_it() -> Result<()> {
    let site = filled()?;
    let standby = chunkvault::replication::Standby::follow(
        &site.bucket,
        site.folder.file("standby"),
        &Options::new(),
    )?;
    site.set_down(true);
    let store = Options::new()
        .replicate(&Bucket::folder(site.folder.file("bucket")))
        .open(site.folder.file("w"))?;
    eventually(|| standby.failure().is_some());
    (6..9).try_for_each(|kind| place(&store, 0, kind)?.wait_replicated())?;
    let lost = site.objects("segments").remove(7);
    fs::remove_file(site.folder.file("bucket").join(&lost))?;
    site.set_down(false);
    eventually(|| {
        standby
            .failure()
            .is_some_and(|failure| failure.to_string().contains(&format!("{lost}: it is missing")))
    });
    assert_eq!(kind(standby.take_over()), ErrorKind::Damaged);
    assert!(standby.failure().is_some());
    place(&store, 0, 9)?.wait_replicated()
}
