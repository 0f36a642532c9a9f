use std::collections::HashSet;
use std::fmt;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use futures_util::TryStreamExt;
use object_store::aws::AmazonS3Builder;
use object_store::local::LocalFileSystem;
use object_store::path::Path;
use object_store::{ObjectStore, ObjectStoreExt, PutMode, RetryConfig};
use tokio::runtime::Runtime;
use url::Url;

use super::s3_settings::S3Settings;
use crate::bucket::folder::write_object;
use crate::error::{Error, ErrorKind, Result};
use crate::modes::Access;

/// An empty object that a server must refuse to create again.
const PROBE: &str = "conditional-writes";

/// An object, as a listing gives it.
pub(super) struct Listed {
    pub name: String,
    pub bytes: u64,
    /// UTC milliseconds, by the remote's clock.
    pub written_at: i64,
    location: Path,
}

/// A place in object storage that holds pushed scopes.
pub struct Remote {
    objects: Arc<dyn ObjectStore>,
    root: Path,
    /// The same place, if it is a folder.
    pub(super) folder: Option<PathBuf>,
    /// Cut from every message, since a server's reply can quote a request.
    secrets: Vec<String>,
    runtime: Runtime,
    /// Set once the server has refused to create an object twice.
    is_proven: OnceLock<()>,
}

impl Remote {
    /// Names a remote: `file:///a/folder` or `s3://bucket/prefix`. Nothing is contacted yet.
    ///
    /// `settings` are those of the `object_store` crate for S3, named as its environment variables
    /// are: `AWS_ENDPOINT`, `AWS_ACCESS_KEY_ID`, `AWS_SECRET_ACCESS_KEY`, `AWS_REGION`,
    /// `AWS_ALLOW_HTTP` and so on. Others are ignored, so the whole environment can be passed.
    ///
    /// ```no_run
    /// # use chunkvault::*;
    /// let remote = object_storage::Remote::new("s3://worlds/live", std::env::vars())?;
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// `InvalidInput` for another kind of URL, one with a password in it, S3 without a whole source
    /// of credentials, or an `http://` endpoint without `AWS_ALLOW_HTTP`.
    pub fn new(url: &str, settings: impl IntoIterator<Item = (String, String)>) -> Result<Self> {
        Self::retrying(url, settings, RetryConfig::default())
    }

    pub(super) fn retrying(
        url: &str,
        settings: impl IntoIterator<Item = (String, String)>,
        retries: RetryConfig,
    ) -> Result<Self> {
        let wrong_form =
            || Error::invalid("the URL must look like file:///a/folder or s3://bucket/prefix");
        let url = Url::parse(url).map_err(|_| wrong_form())?;
        if !url.username().is_empty()
            || url.password().is_some()
            || url.query().is_some()
            || url.fragment().is_some()
        {
            return Err(Error::invalid(
                "the URL may not hold a user, a password or a query; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY",
            ));
        }
        let (mut secrets, mut folder) = (Vec::new(), None);
        let (objects, root): (Arc<dyn ObjectStore>, _) = match url.scheme() {
            "file" => {
                let folder = folder.insert(url.to_file_path().map_err(|()| wrong_form())?);
                (Arc::new(LocalFileSystem::new()), Path::from_absolute_path(folder))
            }
            "s3" => {
                let settings = S3Settings::check(settings)?;
                secrets = settings.secrets();
                let mut builder = AmazonS3Builder::new().with_url(url.as_str()).with_retry(retries);
                for (key, value) in settings.values() {
                    builder = builder.with_config(key, value);
                }
                let client =
                    builder.build().map_err(|error| Error::invalid(redacted(&error, &secrets)))?;
                (Arc::new(client), Path::from_url_path(url.path()))
            }
            _ => return Err(wrong_form()),
        };
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        Ok(Self {
            objects,
            root: root.map_err(Error::invalid)?,
            folder,
            secrets,
            runtime,
            is_proven: OnceLock::new(),
        })
    }

    fn path(&self, name: &str) -> Path {
        self.root.parts().chain(name.split('/').map(Into::into)).collect()
    }

    /// `None` if there is no such object.
    pub(super) fn get(&self, name: &str, max_bytes: u64) -> Result<Option<Vec<u8>>> {
        let found = match self.block_on(self.objects.get(&self.path(name))) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            found => found?,
        };
        if found.meta.size > max_bytes {
            return Err(Error::damaged(format_args!("the object {name} is larger than it can be")));
        }
        Ok(Some(self.block_on(found.bytes())?.into()))
    }

    pub(super) fn has(&self, name: &str) -> Result<bool> {
        match self.block_on(self.objects.head(&self.path(name))) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
            found => found.map(|_| true),
        }
    }

    pub(super) fn put(&self, name: &str, bytes: Vec<u8>, access: Access) -> Result<()> {
        self.write(name, bytes, PutMode::Overwrite, access)
    }

    /// Fails with `Conflict` if the object exists.
    pub(super) fn create(&self, name: &str, bytes: Vec<u8>, access: Access) -> Result<()> {
        self.write(name, bytes, PutMode::Create, access)
    }

    /// Only a server that refuses to create what exists lets one of two racing writers win.
    pub(super) fn require_conditional_writes(&self) -> Result<()> {
        if self.folder.is_some() || self.is_proven.get().is_some() {
            return Ok(());
        }
        for _ in 0..2 {
            match self.create(PROBE, Vec::new(), Access::ANY) {
                Err(error) if error.kind() == ErrorKind::Conflict => {
                    self.is_proven.get_or_init(|| ());
                    return Ok(());
                }
                outcome => outcome?,
            }
        }
        let refusal = "this server ignores `If-None-Match`, so two writers that race would both succeed and one would be lost; use one that has conditional writes, such as MinIO or Amazon S3";
        self.delete_named(PROBE).map_err(|error| error.within(refusal))?;
        Err(Error::invalid(refusal))
    }

    fn write(&self, name: &str, bytes: Vec<u8>, mode: PutMode, access: Access) -> Result<()> {
        if let Some(folder) = &self.folder {
            return write_object(&folder.join(name), &bytes, mode == PutMode::Overwrite, access)
                .map_err(|error| match error.kind() {
                    ErrorKind::Conflict => error,
                    _ => Error::new(ErrorKind::Io, format_args!("{}: {error}", folder.display())),
                });
        }
        self.block_on(self.objects.put_opts(&self.path(name), bytes.into(), mode.into())).map(drop)
    }

    /// The objects in a folder.
    pub(super) fn list(&self, folder: &str) -> Result<Vec<Listed>> {
        let listed = self.block_on(self.objects.list_with_delimiter(Some(&self.path(folder))))?;
        let describe = |object: object_store::ObjectMeta| Listed {
            name: object.location.filename().unwrap_or_default().into(),
            bytes: object.size,
            written_at: object.last_modified.timestamp_millis(),
            location: object.location,
        };
        Ok(listed.objects.into_iter().map(describe).collect())
    }

    /// The names and sizes of the objects in a folder that sort after one. The server skips the others.
    pub(super) fn list_after(&self, folder: &str, after: &str) -> Result<Vec<(String, u64)>> {
        let folder = self.path(folder);
        let objects = match after {
            "" => self.objects.list(Some(&folder)),
            after => self.objects.list_with_offset(Some(&folder), &folder.clone().join(after)),
        };
        let describe = |object: object_store::ObjectMeta| {
            (object.location.filename().unwrap_or_default().into(), object.size)
        };
        self.block_on(objects.map_ok(describe).try_collect())
    }

    /// The folders in a folder, each with that before its name.
    pub(super) fn list_folders(&self, folder: &str) -> Result<HashSet<String>> {
        let listed = self.block_on(self.objects.list_with_delimiter(Some(&self.path(folder))))?;
        let names = listed.common_prefixes.iter().filter_map(Path::filename);
        Ok(names.map(|name| format!("{folder}/{name}")).collect())
    }

    /// It is no failure if the object has gone already.
    pub(super) fn delete(&self, object: &Listed) -> Result<()> {
        self.delete_at(&object.location)
    }

    pub(super) fn delete_named(&self, name: &str) -> Result<()> {
        self.delete_at(&self.path(name))
    }

    fn delete_at(&self, location: &Path) -> Result<()> {
        match self.block_on(self.objects.delete(location)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            outcome => outcome,
        }
    }

    fn block_on<T>(&self, request: impl Future<Output = object_store::Result<T>>) -> Result<T> {
        self.runtime.block_on(request).map_err(|error| {
            let kind = match error {
                object_store::Error::NotFound { .. } => ErrorKind::NotFound,
                object_store::Error::AlreadyExists { .. }
                | object_store::Error::Precondition { .. } => ErrorKind::Conflict,
                _ => ErrorKind::Io,
            };
            Error::new(kind, redacted(&error, &self.secrets))
        })
    }
}

fn redacted(error: &object_store::Error, secrets: &[String]) -> String {
    secrets
        .iter()
        .fold(error.to_string(), |text, secret| text.replace(secret, "[secret]"))
        .replace(char::is_control, " ")
}

impl fmt::Debug for Remote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Remote").field("root", &self.root).finish_non_exhaustive()
    }
}
