use std::fmt;
use std::sync::Arc;

use object_store::aws::{AmazonS3, AmazonS3Builder, AmazonS3ConfigKey};
use object_store::local::LocalFileSystem;
use object_store::path::Path;
use object_store::{ObjectStore, ObjectStoreExt, PutMode};
use tokio::runtime::Runtime;
use url::Url;

use crate::error::{Error, ErrorKind, Result};

/// One of these must be set. Without any, the client would ask the cloud's metadata address.
const CREDENTIAL_SOURCES: [AmazonS3ConfigKey; 6] = [
    AmazonS3ConfigKey::AccessKeyId,
    AmazonS3ConfigKey::SkipSignature,
    AmazonS3ConfigKey::WebIdentityTokenFile,
    AmazonS3ConfigKey::ContainerCredentialsRelativeUri,
    AmazonS3ConfigKey::ContainerCredentialsFullUri,
    AmazonS3ConfigKey::MetadataEndpoint,
];
const SECRETS: [AmazonS3ConfigKey; 3] =
    [AmazonS3ConfigKey::AccessKeyId, AmazonS3ConfigKey::SecretAccessKey, AmazonS3ConfigKey::Token];

/// A place in object storage that holds pushed scopes.
pub struct Remote {
    objects: Arc<dyn ObjectStore>,
    root: Path,
    /// Cut from every message, since a server's reply can quote a request.
    secrets: Vec<String>,
    runtime: Runtime,
}

impl Remote {
    /// Names a remote: `file:///a/folder` or `s3://bucket/prefix`. Nothing is contacted yet.
    ///
    /// `settings` are those of the `object_store` crate for S3, named as its environment variables
    /// are: `AWS_ENDPOINT`, `AWS_ACCESS_KEY_ID`, `AWS_SECRET_ACCESS_KEY`, `AWS_REGION`,
    /// `AWS_ALLOW_HTTP` and so on. Others are ignored, so the whole environment can be passed.
    ///
    /// # Errors
    /// `InvalidInput` for another kind of URL, one with a password in it, or S3 without credentials.
    pub fn new(url: &str, settings: impl IntoIterator<Item = (String, String)>) -> Result<Self> {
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
        let mut secrets = Vec::new();
        let (objects, root): (Arc<dyn ObjectStore>, _) = match url.scheme() {
            "file" => {
                let folder = url.to_file_path().map_err(|()| wrong_form())?;
                (
                    Arc::new(LocalFileSystem::new().with_fsync(true)),
                    Path::from_absolute_path(folder),
                )
            }
            "s3" => (Arc::new(s3(&url, settings, &mut secrets)?), Path::from_url_path(url.path())),
            _ => return Err(wrong_form()),
        };
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        Ok(Self { objects, root: root.map_err(Error::invalid)?, secrets, runtime })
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

    pub(super) fn put(&self, name: &str, bytes: Vec<u8>) -> Result<()> {
        self.block_on(self.objects.put(&self.path(name), bytes.into())).map(drop)
    }

    /// Fails with `Conflict` if the object exists.
    pub(super) fn create(&self, name: &str, bytes: Vec<u8>) -> Result<()> {
        self.block_on(self.objects.put_opts(&self.path(name), bytes.into(), PutMode::Create.into()))
            .map(drop)
    }

    /// The names of the objects in a folder.
    pub(super) fn list(&self, folder: &str) -> Result<Vec<String>> {
        let listed = self.block_on(self.objects.list_with_delimiter(Some(&self.path(folder))))?;
        Ok(listed
            .objects
            .iter()
            .filter_map(|object| object.location.filename().map(String::from))
            .collect())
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

fn s3(
    url: &Url,
    settings: impl IntoIterator<Item = (String, String)>,
    secrets: &mut Vec<String>,
) -> Result<AmazonS3> {
    let (mut builder, mut has_credentials) = (AmazonS3Builder::new().with_url(url.as_str()), false);
    for (name, value) in
        settings.into_iter().filter(|(name, value)| name.starts_with("AWS_") && !value.is_empty())
    {
        let Ok(key) = name.to_ascii_lowercase().parse::<AmazonS3ConfigKey>() else { continue };
        // The client puts these into headers, and panics on what a header cannot hold.
        if value.chars().any(char::is_control) {
            return Err(Error::invalid(format_args!(
                "{name} holds a line break or another control character"
            )));
        }
        let is_endpoint = |url: Url| {
            ["http", "https"].contains(&url.scheme())
                && url.password().is_none()
                && !value.contains(' ')
        };
        if name.starts_with("AWS_ENDPOINT") && !Url::parse(&value).is_ok_and(is_endpoint) {
            return Err(Error::invalid(format_args!("{name} must look like https://host:port")));
        }
        has_credentials |= CREDENTIAL_SOURCES.contains(&key) && value != "false";
        secrets.extend(SECRETS.contains(&key).then(|| value.clone()));
        builder = builder.with_config(key, value);
    }
    if !has_credentials {
        return Err(Error::invalid(
            "S3 needs credentials: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and AWS_ENDPOINT unless it is Amazon's",
        ));
    }
    builder.build().map_err(|error| Error::invalid(redacted(&error, secrets)))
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
