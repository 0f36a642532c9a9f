use std::fmt;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use super::folder::Folder;
use super::objects::Objects;

/// A place that one store is [replicated](crate::Options::replicate) to, and how. It holds all of the
/// store, a world's private files too, so guard it as you would a backup.
///
/// ```
/// # use chunkvault::replication::Bucket;
/// # use std::time::Duration;
/// let bucket = Bucket::folder("/mnt/other-disk/world").retention(Duration::from_secs(7 * 86_400));
/// ```
#[derive(Clone)]
#[must_use]
pub struct Bucket {
    pub(crate) objects: Arc<dyn Objects>,
    /// For messages. It has no secret.
    pub(crate) name: Arc<str>,
    pub(crate) interval: Duration,
    pub(crate) retention: Duration,
    pub(crate) max_backlog: u64,
    pub(crate) takes_over: bool,
}

impl Bucket {
    /// A folder, which is made when it is first needed. For S3 there is `Bucket::from_url`, with the
    /// feature `object-storage`.
    pub fn folder(path: impl AsRef<Path>) -> Self {
        let path = std::path::absolute(&path).unwrap_or_else(|_| path.as_ref().into());
        Self::of(&path.display().to_string(), Arc::new(Folder(path)))
    }

    pub(crate) fn of(name: &str, objects: Arc<dyn Objects>) -> Self {
        Self {
            objects,
            name: name.into(),
            interval: Duration::from_secs(1),
            retention: Duration::from_secs(24 * 3600),
            max_backlog: 1 << 30,
            takes_over: false,
        }
    }

    /// How often commits that nobody waits for are sent, and how often a standby asks for them. A second by default.
    pub fn interval(mut self, interval: Duration) -> Self {
        self.interval = interval.max(Duration::from_millis(1));
        self
    }

    /// How far back any moment can be recovered: a day by default. The writer deletes what is older.
    pub fn retention(mut self, retention: Duration) -> Self {
        self.retention = retention;
        self
    }

    /// How many bytes of commits may wait beside the store while the bucket is down: 1 GiB by default.
    /// Past that they are let go, and what has changed is later found by reading the whole store.
    pub fn max_backlog(mut self, bytes: u64) -> Self {
        self.max_backlog = bytes;
        self
    }

    /// Lets a store become the bucket's writer although another copy of its world wrote there last, or got
    /// further. That copy is fenced, and the bucket goes on from **this store's state**. It is for going back
    /// on purpose, once. To lose no commit, use [`Standby::take_over`](crate::replication::Standby::take_over).
    pub fn take_over(mut self) -> Self {
        self.takes_over = true;
        self
    }
}

impl fmt::Debug for Bucket {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Bucket").field(&self.name).finish()
    }
}
