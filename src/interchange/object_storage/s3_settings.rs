//! Decides whether the settings for S3 are complete. It is pure: it builds no client.

use std::collections::HashMap;

use object_store::ClientConfigKey;
use object_store::aws::AmazonS3ConfigKey as Key;
use url::Url;

use crate::error::{Error, Result};

/// Sources of credentials that take two settings.
const PAIRS: [[(Key, &str); 2]; 3] = [
    [(Key::AccessKeyId, "AWS_ACCESS_KEY_ID"), (Key::SecretAccessKey, "AWS_SECRET_ACCESS_KEY")],
    [(Key::WebIdentityTokenFile, "AWS_WEB_IDENTITY_TOKEN_FILE"), (Key::RoleArn, "AWS_ROLE_ARN")],
    [
        (Key::ContainerCredentialsFullUri, "AWS_CONTAINER_CREDENTIALS_FULL_URI"),
        (Key::ContainerAuthorizationTokenFile, "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"),
    ],
];

/// The settings that the client knows, each with the name that it was given under.
pub(crate) struct S3Settings(HashMap<Key, (String, String)>);

impl S3Settings {
    pub fn check(given: impl IntoIterator<Item = (String, String)>) -> Result<Self> {
        let mut settings = Self(HashMap::new());
        for (name, value) in given {
            if !name.starts_with("AWS_") || value.is_empty() {
                continue;
            }
            if let Ok(key) = name.to_ascii_lowercase().parse() {
                check_form(&name, &value)?;
                settings.0.insert(key, (name, value));
            }
        }
        settings.check_credentials()?;
        settings.check_plain_http()?;
        Ok(settings)
    }

    pub fn values(&self) -> impl Iterator<Item = (Key, &str)> {
        self.0.iter().map(|(key, (_, value))| (*key, &**value))
    }

    pub fn secrets(&self) -> Vec<String> {
        let keys = [Key::AccessKeyId, Key::SecretAccessKey, Key::Token];
        keys.iter().filter_map(|key| Some(self.0.get(key)?.1.clone())).collect()
    }

    fn has(&self, key: Key) -> bool {
        self.0.contains_key(&key)
    }

    /// Reads a switch as the client does.
    fn is_on(&self, key: Key) -> Result<bool> {
        let Some((name, value)) = self.0.get(&key) else { return Ok(false) };
        match &*value.to_ascii_lowercase() {
            "1" | "true" | "on" | "yes" | "y" => Ok(true),
            "0" | "false" | "off" | "no" | "n" => Ok(false),
            _ => Err(Error::invalid(format_args!("{name} must be true or false"))),
        }
    }

    /// The client passes over a source that is half given, and in the end asks the cloud's metadata
    /// address. So one source must be whole.
    fn check_credentials(&self) -> Result<()> {
        let has_source = self.is_on(Key::SkipSignature)?
            || self.has(Key::ContainerCredentialsRelativeUri)
            || self.has(Key::MetadataEndpoint)
            || PAIRS.iter().any(|[(first, _), (second, _)]| self.has(*first) && self.has(*second));
        // Half of the keys hides every other source.
        let must_be_whole = if has_source { &PAIRS[..1] } else { &PAIRS[..] };
        for &[first, second] in must_be_whole {
            for [(given, given_name), (needed, needed_name)] in [[first, second], [second, first]] {
                if self.has(given) && !self.has(needed) {
                    return Err(Error::invalid(format_args!(
                        "{given_name} gives no credentials without {needed_name}; set that too"
                    )));
                }
            }
        }
        if has_source {
            return Ok(());
        }
        let cause =
            if self.has(Key::SkipSignature) { "AWS_SKIP_SIGNATURE is off, so " } else { "" };
        Err(Error::invalid(format_args!(
            "{cause}S3 needs credentials: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and AWS_ENDPOINT unless it is Amazon's"
        )))
    }

    fn check_plain_http(&self) -> Result<()> {
        let is_allowed = self.is_on(Key::Client(ClientConfigKey::AllowHttp))?;
        if let Some((name, value)) = self.0.get(&Key::S3Endpoint).or(self.0.get(&Key::Endpoint))
            && Url::parse(value).is_ok_and(|url| url.scheme() == "http")
            && !is_allowed
        {
            return Err(Error::invalid(format_args!(
                "{name} begins with http://, which is not encrypted; use https://, or set AWS_ALLOW_HTTP=true"
            )));
        }
        Ok(())
    }
}

fn check_form(name: &str, value: &str) -> Result<()> {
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
    if name.starts_with("AWS_ENDPOINT") && !Url::parse(value).is_ok_and(is_endpoint) {
        return Err(Error::invalid(format_args!("{name} must look like https://host:port")));
    }
    Ok(())
}
