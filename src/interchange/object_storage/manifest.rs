//! A manifest lists what one push sent of one scope.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::Remote;
use super::remote::Listed;
use crate::Coord;
use crate::error::{Error, ErrorKind, Result};
use crate::modes::Access;

/// Version 2 adds pushes of several scopes, and takes the files out of the settings.
pub(super) const VERSION: u32 = 2;
const MAX_MANIFEST_BYTES: u64 = 256 << 20;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Manifest {
    pub version: u32,
    pub scope_key: String,
    pub generation: u64,
    /// The digest of the manifest that this one adds to. `None` for a whole push.
    pub parent: Option<String>,
    /// Where the pusher's change feed stood. It names the pusher's store too.
    pub cursor: String,
    pub revision: u64,
    pub packs: Vec<Pack>,
    /// That of `parent`, which is the one before unless a push was given up between them.
    #[serde(default)]
    pub parent_generation: Option<u64>,
    /// The digest of the scope's lines as of this push, which are sent only when it changes.
    #[serde(default)]
    pub definitions: Option<String>,
    /// The list of the world's files.
    #[serde(default)]
    pub files: Option<Pack>,
    #[serde(default)]
    pub group: Option<Group>,
    /// The keys of a world's further dimensions, which a pull brings whether or not this push has them.
    #[serde(default)]
    pub dimensions: Vec<String>,
    /// The keys of all the scopes that have ever been in one push with this one.
    #[serde(default)]
    pub partners: BTreeSet<String>,
    #[serde(default)]
    pub game_version: u32,
    #[serde(skip)]
    pub digest: String,
}

/// A push of several scopes. It takes effect for all of them with one object, its decision.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Group {
    pub id: String,
    /// The key of each scope, and the generation of its manifest.
    pub members: Vec<(String, u64)>,
    /// Those that are pulled together. Any other went along because records had moved.
    pub together: Vec<String>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Pack {
    pub digest: String,
    pub bytes: u64,
    /// The grid's key and the corners of a box that holds all that is in the pack. `None` for a
    /// pack that every pull needs.
    pub within: Option<(String, Coord, Coord)>,
}

/// A scope's key can be any text, so its folder is named by a digest.
pub(super) fn folder(scope_key: &str) -> String {
    format!("scopes/{}", &blake3::hash(scope_key.as_bytes()).to_hex()[..32])
}

fn name(scope_key: &str, generation: u64) -> String {
    format!("{}/manifests/{generation:020}", folder(scope_key))
}

impl Manifest {
    /// Whether its scope's settings may hold the world's files, the private ones too.
    pub fn has_files_in_settings(&self) -> bool {
        self.version == 1
    }

    /// Writes it, unless another push has written this generation. Returns its size.
    pub fn publish(&self, remote: &Remote, access: Access) -> Result<u64> {
        let body = serde_json::to_string(self).map_err(Error::invalid)?;
        let digest = blake3::hash(body.as_bytes()).to_hex();
        let object = format!("{digest}\n{body}").into_bytes();
        let refusal = Self::lost_race;
        let (scope_key, bytes) = (&*self.scope_key, object.len() as u64);
        if let Err(error) = remote.create(&name(scope_key, self.generation), object, access) {
            if error.kind() != ErrorKind::Conflict {
                return Err(error);
            }
            // A server may store it and yet answer with an error. The retry then meets our own.
            match Self::read(remote, scope_key, self.generation) {
                Ok(found) if found.digest == digest.as_str() => {}
                Err(error) if error.kind() == ErrorKind::Io => {
                    return Err(error.within("it is not known whether this push took effect"));
                }
                _ => return Err(refusal()),
            }
        }
        // The name may have been free only because later pushes came, and a trim deleted it.
        if Self::latest_generation(remote, scope_key)? > Some(self.generation) {
            match Self::read(remote, scope_key, self.generation + 1) {
                Ok(next) if next.parent.as_deref() == Some(digest.as_str()) => {}
                Err(error) if error.kind() == ErrorKind::Io => return Err(error),
                _ => return Err(refusal()),
            }
        }
        Ok(bytes)
    }

    pub fn lost_race() -> Error {
        Error::conflict("another push of this scope finished first, so this one is refused")
    }

    pub fn never_pushed(scope_key: &str) -> Error {
        Error::not_found(format_args!("no push of scope {scope_key:?} is at that URL"))
    }

    /// A scope's manifests, by generation.
    pub fn list(remote: &Remote, scope_key: &str) -> Result<BTreeMap<u64, Listed>> {
        let objects = remote.list(&format!("{}/manifests", folder(scope_key)))?;
        Ok(objects
            .into_iter()
            .filter_map(|found| Some((found.name.parse().ok()?, found)))
            .collect())
    }

    pub fn latest_generation(remote: &Remote, scope_key: &str) -> Result<Option<u64>> {
        Ok(Self::list(remote, scope_key)?.into_keys().next_back())
    }

    pub fn read(remote: &Remote, scope_key: &str, generation: u64) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        let damaged = |what: &str| {
            Error::damaged(format_args!("the manifest {} {what}", name(scope_key, generation)))
        };
        let object = remote
            .get(&name(scope_key, generation), MAX_MANIFEST_BYTES)?
            .ok_or_else(|| damaged("is missing"))?;
        let parts = str::from_utf8(&object).ok().and_then(|text| text.split_once('\n'));
        let sound = parts
            .filter(|(digest, body)| *digest == blake3::hash(body.as_bytes()).to_hex().as_str());
        let (digest, body) = sound.ok_or_else(|| damaged("does not match its digest"))?;
        if serde_json::from_str::<Versioned>(body).is_ok_and(|found| found.version > VERSION) {
            return Err(Error::new(
                ErrorKind::TooNew,
                "the scope was pushed by a newer build; use one",
            ));
        }
        let manifest = serde_json::from_str::<Self>(body)
            .ok()
            .filter(|found| (&*found.scope_key, found.generation) == (scope_key, generation));
        Ok(Self { digest: digest.into(), ..manifest.ok_or_else(|| damaged("does not decode"))? })
    }

    /// The manifests that make up this one's push, from a whole one on.
    pub fn chain(self, remote: &Remote) -> Result<Vec<Self>> {
        let mut chain = vec![self];
        while let Some(child) = chain.last().filter(|child| child.parent.is_some()) {
            let generation = child.parent_generation.unwrap_or(child.generation.saturating_sub(1));
            let is_earlier = (1..child.generation).contains(&generation);
            let parent =
                is_earlier.then(|| Self::read(remote, &child.scope_key, generation)).transpose()?;
            let Some(parent) =
                parent.filter(|parent| child.parent.as_ref() == Some(&parent.digest))
            else {
                return Err(Error::damaged(format_args!(
                    "the manifest {} is not the one that its successor builds on",
                    name(&child.scope_key, generation)
                )));
            };
            chain.push(parent);
        }
        chain.reverse();
        Ok(chain)
    }

    pub fn pack_bytes(&self) -> u64 {
        self.packs.iter().map(|pack| pack.bytes).fold(0, u64::saturating_add)
    }
}
