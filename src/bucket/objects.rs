use std::path::Path;

use crate::error::Result;
use crate::modes::Access;

/// What replication needs of a place. A name is a folder, a slash and a file.
pub(crate) trait Objects: Send + Sync {
    /// `None` if there is no such object.
    fn get(&self, name: &str) -> Result<Option<Vec<u8>>>;

    fn has(&self, name: &str) -> Result<bool>;

    /// Fails with `Conflict` if the object exists. After another failure it may have been made all the same.
    fn create(&self, name: &str, bytes: Vec<u8>, access: Access) -> Result<()>;

    fn put(&self, name: &str, bytes: Vec<u8>, access: Access) -> Result<()>;

    /// The files of a folder that sort after `after`, each with its size, in any order.
    fn list(&self, folder: &str, after: &str) -> Result<Vec<(String, u64)>>;

    /// It is no failure if the object has gone already.
    fn delete(&self, name: &str) -> Result<()>;

    /// Where the objects are, if they are files.
    fn folder(&self) -> Option<&Path> {
        None
    }

    /// The most that a file which is made from this object may allow.
    fn access(&self, _name: &str) -> Access {
        Access::OWNER
    }

    /// Fails with `InvalidInput` if [`create`](Self::create) does not refuse what exists.
    fn check_creation(&self) -> Result<()> {
        Ok(())
    }
}
