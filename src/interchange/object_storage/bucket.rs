//! An S3-compatible server as a place to replicate to.

use std::sync::Arc;

use object_store::RetryConfig;

use super::remote::Remote;
use crate::bucket::Bucket;
use crate::bucket::objects::Objects;
use crate::error::Result;
use crate::format::stream::MAX_OBJECT_BYTES;
use crate::modes::Access;

/// Enough for a connection that has gone stale. Replication tries again by itself, and tells the host.
const RETRIES: usize = 2;

impl Bucket {
    /// `s3://bucket/prefix` or `file:///a/folder`, with the settings that [`Remote::new`] takes. Nothing
    /// is contacted yet. Needs the feature `object-storage`.
    ///
    /// ```no_run
    /// let bucket = chunkvault::replication::Bucket::from_url("s3://worlds/eu-1", std::env::vars())?;
    /// # Ok::<(), chunkvault::Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of [`Remote::new`].
    pub fn from_url(
        url: &str,
        settings: impl IntoIterator<Item = (String, String)>,
    ) -> Result<Self> {
        let retries = RetryConfig { max_retries: RETRIES, ..RetryConfig::default() };
        let remote = Remote::retrying(url, settings, retries)?;
        Ok(match &remote.folder {
            Some(folder) => Self::folder(folder),
            None => Self::of(url, Arc::new(Server(remote))),
        })
    }
}

struct Server(Remote);

impl Objects for Server {
    fn get(&self, name: &str) -> Result<Option<Vec<u8>>> {
        self.0.get(name, MAX_OBJECT_BYTES as u64)
    }

    fn has(&self, name: &str) -> Result<bool> {
        self.0.has(name)
    }

    fn create(&self, name: &str, bytes: Vec<u8>, access: Access) -> Result<()> {
        self.0.create(name, bytes, access)
    }

    fn put(&self, name: &str, bytes: Vec<u8>, access: Access) -> Result<()> {
        self.0.put(name, bytes, access)
    }

    fn list(&self, folder: &str, after: &str) -> Result<Vec<(String, u64)>> {
        self.0.list_after(folder, after)
    }

    fn delete(&self, name: &str) -> Result<()> {
        self.0.delete_named(name)
    }

    fn check_creation(&self) -> Result<()> {
        self.0.require_conditional_writes()
    }
}
