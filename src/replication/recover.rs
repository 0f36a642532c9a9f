use std::path::Path;

use tempfile::TempPath;

use super::copy::{Moment, StreamCopy};
use crate::bucket::Bucket;
use crate::bucket::stream::Stream;
use crate::error::{Error, ErrorKind, Result};
use crate::job::Job;
use crate::runtime::Options;
use crate::sync::sync_name;

/// What a recovery has reached.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Recovered {
    /// The store's last commit.
    pub revision: u64,
    /// When the store was at that revision, in UTC milliseconds.
    pub time: i64,
    /// Objects that are missing or damaged, and that others have made up for.
    pub passed_over: Vec<Error>,
}

/// Makes a store from a bucket, with its history and its save points. Each object is checked against its digest,
/// and the file gets its name only when it is whole. If the file is from an earlier recovery and has
/// not been opened for writing, it is brought up to the moment.
///
/// It only reads the bucket, so the writer is not disturbed. The result is a store of its own: cursors from
/// the old one get `StartAgain`, and its commits repeat no revision of the old one's.
///
/// ```
/// # use chunkvault::{*, replication::*};
/// # let folder = tempfile::tempdir()?;
/// # let (bucket, path) = (Bucket::folder(folder.path().join("bucket")), folder.path().join("new.vault"));
/// # Options::new().replicate(&bucket).open_in_memory()?.close()?;
/// let done = recover(&bucket, &path, Moment::Latest, &Options::new(), &Job::new())?;
/// println!("back at revision {}", done.revision);
/// # Ok::<(), Error>(())
/// ```
///
/// # Errors
/// `Damaged` names an object that is missing, damaged or foreign, and [`Error::current`] is the revision up to which
/// recovery is possible. `NotFound` if the bucket does not have the moment. `Conflict` if the file is some other store, or is
/// past the moment. `TooNew`, `WrongVersion`, `InUse`, `Cancelled`, or the bucket's own.
pub fn recover(
    bucket: &Bucket,
    path: impl AsRef<Path>,
    moment: Moment,
    options: &Options,
    job: &Job,
) -> Result<Recovered> {
    let path = std::path::absolute(path)?;
    if path.try_exists()? {
        return update(bucket, &path, moment, u64::MAX, options, job);
    }
    let (Some(folder), Some(name)) =
        (path.parent().filter(|folder| folder.is_dir()), path.file_name())
    else {
        return Err(Error::not_found(format_args!("there is no folder for {}", path.display())));
    };
    let workshop = tempfile::Builder::new().prefix(name).suffix(".partial").tempdir_in(folder)?;
    let unfinished = workshop.path().join(name);
    let recovered = match update(bucket, &unfinished, moment, u64::MAX, options, job) {
        Err(miss) if miss.kind() == ErrorKind::NotFound && miss.current().is_some() => {
            let cut = cut_after(bucket, moment)?.ok_or(miss)?;
            std::fs::remove_file(&unfinished)?;
            update(bucket, &unfinished, moment, cut, options, job)?
        }
        outcome => outcome?,
    };
    let named = TempPath::try_from_path(unfinished)?.persist_noclobber(&path);
    named.map_err(|failure| Error::from(failure.error).within(path.display()))?;
    sync_name(&path)?;
    Ok(recovered)
}

/// The latest base before which the stream had reached a revision. A restore takes it back to lower ones.
fn cut_after(bucket: &Bucket, moment: Moment) -> Result<Option<u64>> {
    let (Moment::Revision(wanted), stream) = (moment, Stream::new(bucket, None)) else {
        return Ok(None);
    };
    for &base in stream.list_bases()?.iter().skip(1).rev() {
        let Some((own, _)) = stream.segment(base)? else { continue };
        let before = stream.segment(base - 1)?.map(|(segment, _)| segment.state.revision);
        if own.state.revision < wanted && Some(wanted) <= before {
            return Ok(Some(base));
        }
    }
    Ok(None)
}

fn update(
    bucket: &Bucket,
    path: &Path,
    moment: Moment,
    ends_before: u64,
    options: &Options,
    job: &Job,
) -> Result<Recovered> {
    let mut copy = StreamCopy::new(bucket, path, options)?;
    copy.ends_before = ends_before;
    let reached = copy.update(moment, job)?;
    copy.close()?;
    match moment {
        Moment::Revision(wanted) if wanted != reached.revision => {
            let (name, nearest) = (&bucket.name, reached.revision);
            let message = format_args!(
                "{name} does not have revision {wanted}; the latest before it is {nearest}"
            );
            Err(Error::not_found(message).with_current(Some(nearest)))
        }
        _ => Ok(Recovered {
            revision: reached.revision,
            time: reached.time,
            passed_over: copy.passed_over,
        }),
    }
}
