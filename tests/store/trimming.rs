//! Deleting old pushes.

use std::path::PathBuf;
use std::sync::{Arc, Once};
use std::time::{Duration, SystemTime};

use chunkvault::object_storage::{PullOptions, PushOptions, Remote, pull, push, trim};
use chunkvault::{Area, ErrorKind, Job, Result, Run, Store};

use crate::support::*;

struct Pusher {
    store: Store,
    folder: Folder,
}

impl Pusher {
    /// Has made a push for each of these, which says whether it is whole.
    fn after(pushes: &[bool]) -> Result<Arc<Self>> {
        let (store, world) = in_memory();
        generate(&store, &world, Area::new([0; 3], [3, 0, 0]));
        let pusher = Self { store, folder: Folder::new() };
        pushes.iter().try_for_each(|&whole| pusher.change_and_push(whole, &Job::new()))?;
        Ok(Arc::new(pusher))
    }

    fn remote(&self) -> Remote {
        Remote::new(&self.folder.url(), []).unwrap()
    }

    fn change_and_push(&self, whole: bool, job: &Job) -> Result<()> {
        let (world, mut options) = (self.store.scope("")?, PushOptions::default());
        let voxel_type = 300 + self.store.counters().revision as u16;
        self.store.write(|tx| tx.set_voxel(&world, [0; 3], voxel_type))?;
        options.whole = whole;
        push(&self.store, &world, &self.remote(), &options, job).map(drop)
    }

    /// How many pushes stay, and how many go.
    fn trim(&self, keep: u64) -> Result<(u64, u64)> {
        trim(&self.remote(), "", keep, Run::Apply, &Job::new())
            .map(|done| (done.kept, done.deleted))
    }

    /// Returns the number of the push.
    fn assert_pulls_whole(&self, job: &Job) -> Result<u64> {
        let fresh = Store::in_memory()?;
        let pulled = pull(&fresh, "", &self.remote(), &PullOptions::default(), job)?;
        assert_same(&self.store, &fresh);
        Ok(pulled.generation)
    }

    fn objects(&self, kind: &str) -> Vec<PathBuf> {
        let list = |folder: PathBuf| folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
        list(list(self.folder.file("bucket/scopes")).next().unwrap().join(kind)).collect()
    }

    fn bytes(&self) -> u64 {
        let objects = [self.objects("packs"), self.objects("manifests")].concat();
        objects.iter().map(|path| path.metadata().unwrap().len()).sum()
    }

    /// A job at whose first step a whole push and a trim happen.
    fn overtaken_job(self: &Arc<Self>, pushes: usize) -> Job {
        let (pusher, once) = (self.clone(), Once::new());
        Job::with_progress(move |_| {
            once.call_once(|| {
                (0..pushes).for_each(|_| pusher.change_and_push(true, &Job::new()).unwrap());
                assert_eq!(pusher.trim(1).unwrap().0, 1);
            })
        })
    }
}

#[test]
fn the_last_pushes_stay_with_what_they_build_on() -> Result<()> {
    let pusher = Pusher::after(&[true, false, true, false, true, false])?;
    let (before, command) = (pusher.bytes(), format!("trim {} --keep 3", pusher.folder.url()));
    let dry = pusher.folder.json(&command);
    assert!(dry["kept"] == 4 && dry["deleted"] == 2 && pusher.bytes() == before, "{dry}");
    assert_eq!(pusher.folder.json(&format!("{command} --apply"))["bytes"], dry["bytes"]);
    assert_eq!(dry["bytes"], before - pusher.bytes());
    assert_eq!([pusher.trim(9)?, pusher.trim(1)?], [(4, 0), (2, 2)]);
    pusher.change_and_push(false, &Job::new())?;
    assert_eq!(pusher.assert_pulls_whole(&Job::new())?, 7);

    pusher.change_and_push(true, &Job::new())?;
    pusher.trim(1)?;
    assert_eq!(pusher.objects("packs").len(), Pusher::after(&[true])?.objects("packs").len());
    assert_eq!(kind(pusher.trim(0)), ErrorKind::InvalidInput);
    assert_eq!(
        kind(trim(&pusher.remote(), "other", 1, Run::Dry, &Job::new())),
        ErrorKind::NotFound
    );
    Ok(())
}

#[test]
fn a_pull_whose_push_is_trimmed_away_takes_the_newer_one() -> Result<()> {
    let pusher = Pusher::after(&[true, false])?;
    assert_eq!(pusher.assert_pulls_whole(&pusher.overtaken_job(1))?, 3);
    Ok(())
}

#[test]
fn a_slow_push_whose_number_a_trim_has_freed_is_refused() -> Result<()> {
    let pusher = Pusher::after(&[true])?;
    assert_eq!(kind(pusher.change_and_push(false, &pusher.overtaken_job(2))), ErrorKind::Conflict);
    assert_eq!(pusher.assert_pulls_whole(&Job::new())?, 3);
    Ok(())
}

#[test]
fn a_pack_that_no_push_names_goes_once_no_push_can_need_it() -> Result<()> {
    let pusher = Pusher::after(&[true])?;
    let stray = pusher.objects("packs")[0].with_file_name("0".repeat(64));
    let file = std::fs::File::create(&stray)?;
    assert!(pusher.trim(1).is_ok() && stray.exists());
    file.set_modified(SystemTime::now() - Duration::from_secs(2 * 3600))?;
    assert!(pusher.trim(1).is_ok() && !stray.exists());
    pusher.assert_pulls_whole(&Job::new()).map(drop)
}

#[test]
fn a_trim_that_is_broken_off_harms_nothing_and_can_be_run_again() -> Result<()> {
    let pusher = Pusher::after(&[true, false, true])?;
    for steps in 0.. {
        let outcome = trim(&pusher.remote(), "", 1, Run::Apply, &cancelled_after(steps));
        pusher.assert_pulls_whole(&Job::new())?;
        if outcome.is_ok() {
            assert!(steps > 2 && pusher.objects("manifests").len() == 1);
            break;
        }
        assert_eq!(kind(outcome), ErrorKind::Cancelled);
    }
    Ok(())
}
