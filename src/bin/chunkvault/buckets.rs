//! The bucket that a command names.

use std::time::Duration;

use chunkvault::replication::Bucket;

use crate::console::Outcome;
use crate::values;

pub const PLACE_HELP: &str = "A folder, file:///a/folder, or s3://bucket/prefix with AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and perhaps AWS_ENDPOINT set";

#[cfg(feature = "object-storage")]
pub fn environment() -> impl Iterator<Item = (String, String)> {
    std::env::vars_os()
        .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()))
}

pub fn at(place: &str) -> Outcome<Bucket> {
    if !place.contains("://") {
        return Ok(Bucket::folder(place));
    }
    #[cfg(feature = "object-storage")]
    return Ok(Bucket::from_url(place, environment())?);
    #[cfg(not(feature = "object-storage"))]
    crate::console::fail(
        "this build takes only a folder's path as a bucket; for URLs, build it with `--features cli`",
    )
}

/// For the commands that write to a bucket.
#[derive(clap::Args)]
pub struct Keeping {
    /// How far back the bucket can be recovered; what is older is deleted [default: 24h]
    #[arg(long, value_name = "TIME", value_parser = values::duration)]
    retention: Option<Duration>,
}

impl Keeping {
    pub fn bucket(&self, place: &str) -> Outcome<Bucket> {
        let bucket = at(place)?;
        Ok(self.retention.into_iter().fold(bucket, Bucket::retention))
    }
}
