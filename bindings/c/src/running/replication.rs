//! Replicating a store, recovering it, and a standby.

use std::mem::MaybeUninit;
use std::time::Duration;

use chunkvault::replication::{Bucket, Moment, Standby, recover};

use super::job::{CvJob, job_of};
use super::options::CvOptions;
use crate::changes::CvCommit;
use crate::status::{CvStatus, Failure, Outcome, free, give, guarded, invalid, required};
use crate::store::CvStore;
use crate::values::CvText;

/// A place that one store is replicated to, and how. It holds all of the store, so guard it as a backup.
pub struct CvBucket(Bucket);
/// A copy that keeps up with a bucket, on a thread of its own.
pub struct CvStandby(Standby);

/// How often commits that nobody waits for are sent, and a standby asks for them. 1,000 by default.
pub const CV_BUCKET_INTERVAL_MS: u32 = 0;
/// How far back any moment can be recovered. A day by default.
pub const CV_BUCKET_RETENTION_MS: u32 = 1;
/// The bytes of commits that may wait beside the store while the bucket is down. 1 GiB by default.
pub const CV_BUCKET_MAX_BACKLOG: u32 = 2;
/// With 1, the bucket goes on from this store's state although another copy of its world wrote last.
pub const CV_BUCKET_TAKE_OVER: u32 = 3;

/// The last commit that reached the bucket.
pub const CV_MOMENT_LATEST: u8 = 0;
/// Just after the commit with a revision.
pub const CV_MOMENT_REVISION: u8 = 1;
/// A time, in UTC milliseconds.
pub const CV_MOMENT_TIME: u8 = 2;

#[cfg(feature = "object-storage")]
fn from_url(url: &str, settings: Option<&str>) -> Outcome<Bucket> {
    let text = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
        name.into_string().ok().zip(value.into_string().ok())
    };
    let Some(settings) = settings else {
        return Ok(Bucket::from_url(url, std::env::vars_os().filter_map(text))?);
    };
    let pair =
        |line: &str| line.split_once('=').map(|(name, value)| (name.to_owned(), value.to_owned()));
    let settings: Option<Vec<_>> =
        settings.lines().filter(|line| !line.is_empty()).map(pair).collect();
    Ok(Bucket::from_url(
        url,
        settings.ok_or_else(|| invalid("each line of `settings` must be NAME=VALUE"))?,
    )?)
}

#[cfg(not(feature = "object-storage"))]
fn from_url(_: &str, _: Option<&str>) -> Outcome<Bucket> {
    Err(invalid(
        "this build takes only a folder's path as a bucket; for URLs, build it with `--features object-storage`",
    ))
}

/// Names a folder by its path; or, in a library with the feature `object-storage`, `s3://bucket/prefix`.
/// `settings` has lines such as `AWS_ENDPOINT=https://...`, and null takes those of the environment.
#[unsafe(no_mangle)]
pub extern "C" fn cv_bucket_new(
    place: CvText,
    settings: CvText,
    bucket: Option<&mut MaybeUninit<Box<CvBucket>>>,
) -> CvStatus {
    guarded(|| {
        required!(bucket);
        let place = place.get("place")?;
        let named = if place.contains("://") {
            from_url(place, settings.optional("settings")?)?
        } else {
            Bucket::folder(place)
        };
        give(bucket, CvBucket(named).into())
    })
}

/// Sets one of the `CV_BUCKET` values.
#[unsafe(no_mangle)]
pub extern "C" fn cv_bucket_set(
    bucket: Option<&mut CvBucket>,
    setting: u32,
    value: u64,
) -> CvStatus {
    guarded(|| {
        required!(bucket);
        let old = bucket.0.clone();
        bucket.0 = match setting {
            CV_BUCKET_INTERVAL_MS => old.interval(Duration::from_millis(value)),
            CV_BUCKET_RETENTION_MS => old.retention(Duration::from_millis(value)),
            CV_BUCKET_MAX_BACKLOG => old.max_backlog(value),
            CV_BUCKET_TAKE_OVER if value != 0 => old.take_over(),
            CV_BUCKET_TAKE_OVER => return Err(invalid("that setting can only be turned on")),
            _ => return Err(invalid(format!("{setting} is no `CV_BUCKET` value"))),
        };
        Ok(())
    })
}

/// Frees a bucket's handle.
#[unsafe(no_mangle)]
pub extern "C" fn cv_bucket_free(bucket: Option<Box<CvBucket>>) {
    free(bucket);
}

/// Keeps a copy of the whole store in a bucket, about a second behind. Opening then fails with
/// `CV_STATUS_FENCED` if another copy of the world has taken over.
#[unsafe(no_mangle)]
pub extern "C" fn cv_options_replicate(
    options: Option<&mut CvOptions>,
    bucket: Option<&CvBucket>,
) -> CvStatus {
    guarded(|| {
        required!(options, bucket);
        options.0 = options.0.clone().replicate(&bucket.0);
        Ok(())
    })
}

/// As `cv_commit_wait_durable`, until the commit is in the bucket too.
#[unsafe(no_mangle)]
pub extern "C" fn cv_commit_wait_replicated(
    commit: Option<&CvCommit>,
    timeout_ms: u64,
) -> CvStatus {
    guarded(|| {
        required!(commit);
        if timeout_ms > 0 {
            return Ok(commit.0.wait_replicated_for(Duration::from_millis(timeout_ms))?);
        }
        let not_yet = || Failure(CvStatus::TimedOut, "the commit is not in the bucket yet".into());
        commit.0.is_replicated()?.then_some(()).ok_or_else(not_yet)
    })
}

/// Fails, with the bucket's error, for as long as replication is failing. Only `CV_STATUS_FENCED` is final.
#[unsafe(no_mangle)]
pub extern "C" fn cv_replication_status(store: Option<&CvStore>) -> CvStatus {
    guarded(|| {
        required!(store);
        Ok(store.0.replication_failure().map_or(Ok(()), Err)?)
    })
}

/// Makes a store from a bucket, or brings one from an earlier recovery up to date. `moment` is a `CV_MOMENT`
/// value, and `at` its revision or time. `job` may be null.
#[unsafe(no_mangle)]
pub extern "C" fn cv_recover(
    bucket: Option<&CvBucket>,
    path: CvText,
    moment: u8,
    at: i64,
    options: Option<&CvOptions>,
    job: Option<&CvJob>,
    revision: Option<&mut MaybeUninit<u64>>,
) -> CvStatus {
    guarded(|| {
        required!(bucket, options, revision);
        let moment = match moment {
            CV_MOMENT_LATEST => Moment::Latest,
            CV_MOMENT_REVISION => Moment::Revision(at.cast_unsigned()),
            CV_MOMENT_TIME => Moment::Time(at),
            other => return Err(invalid(format!("{other} is no `CV_MOMENT` value"))),
        };
        give(
            revision,
            recover(&bucket.0, path.get("path")?, moment, &options.0, &job_of(job))?.revision,
        )
    })
}

/// Recovers the latest commit, and then keeps the file up to date. `options` are those of the store that it
/// may become. `job` may be null.
#[unsafe(no_mangle)]
pub extern "C" fn cv_standby_follow(
    bucket: Option<&CvBucket>,
    path: CvText,
    options: Option<&CvOptions>,
    job: Option<&CvJob>,
    standby: Option<&mut MaybeUninit<Box<CvStandby>>>,
) -> CvStatus {
    guarded(|| {
        required!(bucket, options, standby);
        let options = options.0.clone().job(&job_of(job));
        give(standby, CvStandby(Standby::follow(&bucket.0, path.get("path")?, &options)?).into())
    })
}

/// The copy, for reading. Ask again for each piece of work, since it may have become another store.
#[unsafe(no_mangle)]
pub extern "C" fn cv_standby_store(
    standby: Option<&CvStandby>,
    store: Option<&mut MaybeUninit<Box<CvStore>>>,
) -> CvStatus {
    guarded(|| {
        required!(standby, store);
        give(store, CvStore(standby.0.store()).into())
    })
}

/// Fails for as long as the standby cannot keep up.
#[unsafe(no_mangle)]
pub extern "C" fn cv_standby_status(standby: Option<&CvStandby>) -> CvStatus {
    guarded(|| {
        required!(standby);
        Ok(standby.0.failure().map_or(Ok(()), Err)?)
    })
}

/// Fences the old writer out, and opens the copy for writing, replicated to the same bucket. After a
/// failure of the bucket it can be asked again.
#[unsafe(no_mangle)]
pub extern "C" fn cv_standby_take_over(
    standby: Option<&CvStandby>,
    store: Option<&mut MaybeUninit<Box<CvStore>>>,
) -> CvStatus {
    guarded(|| {
        required!(standby, store);
        give(store, CvStore(standby.0.take_over()?).into())
    })
}

/// Stops following, and frees the standby.
#[unsafe(no_mangle)]
pub extern "C" fn cv_standby_free(standby: Option<Box<CvStandby>>) {
    free(standby);
}
