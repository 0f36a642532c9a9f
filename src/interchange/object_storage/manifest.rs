//! A manifest lists the packs of one push. The manifests since the last whole push form a chain.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Remote;
use super::remote::Listed;
use crate::Coord;
use crate::error::{Error, ErrorKind, Result};
use crate::listing::Cursor;
use crate::storage::Access;

const VERSION: u32 = 1;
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
    #[serde(skip)]
    pub digest: String,
}

#[derive(Serialize, Deserialize)]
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
    pub fn new(
        scope_key: &str,
        latest: Option<&Manifest>,
        is_whole: bool,
        cursor: &Cursor,
        revision: u64,
    ) -> Self {
        Self {
            version: VERSION,
            scope_key: scope_key.into(),
            generation: latest.map_or(0, |latest| latest.generation).saturating_add(1),
            parent: latest.filter(|_| !is_whole).map(|latest| latest.digest.clone()),
            cursor: cursor.to_string(),
            revision,
            packs: Vec::new(),
            digest: String::new(),
        }
    }

    /// Writes it, unless another push has written this generation. Returns its size.
    pub fn publish(&self, remote: &Remote, access: Access) -> Result<u64> {
        let body = serde_json::to_string(self).map_err(Error::invalid)?;
        let digest = blake3::hash(body.as_bytes()).to_hex();
        let object = format!("{digest}\n{body}").into_bytes();
        let refusal =
            || Error::conflict("another push of this scope finished first, so this one is refused");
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

    /// Whether an error in reading a push may only mean that a trim has deleted it meanwhile.
    pub fn was_overtaken(remote: &Remote, scope_key: &str, generation: u64, error: &Error) -> bool {
        [ErrorKind::Damaged, ErrorKind::NotFound].contains(&error.kind())
            && Self::latest_generation(remote, scope_key).is_ok_and(|now| now > Some(generation))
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

    /// The manifests from the last whole push to the latest. None if the scope was never pushed.
    pub fn chain(remote: &Remote, scope_key: &str) -> Result<Vec<Self>> {
        while let Some(latest) = Self::latest_generation(remote, scope_key)? {
            match Self::chain_to(remote, scope_key, latest) {
                Err(error) if Self::was_overtaken(remote, scope_key, latest, &error) => {}
                outcome => return outcome,
            }
        }
        Ok(Vec::new())
    }

    /// The manifests that make up one push, from a whole one on.
    pub fn chain_to(remote: &Remote, scope_key: &str, generation: u64) -> Result<Vec<Self>> {
        let mut next = Some(generation);
        let mut chain: Vec<Self> = Vec::new();
        while let Some(generation) = next {
            let manifest = Self::read(remote, scope_key, generation)?;
            if chain.last().is_some_and(|child| child.parent.as_ref() != Some(&manifest.digest))
                || generation == 0
            {
                return Err(Error::damaged(format_args!(
                    "the manifest {} is not the one that its successor builds on",
                    name(scope_key, generation)
                )));
            }
            next = manifest.parent.as_ref().map(|_| generation - 1);
            chain.push(manifest);
        }
        chain.reverse();
        Ok(chain)
    }

    pub fn pack_bytes(&self) -> u64 {
        self.packs.iter().map(|pack| pack.bytes).fold(0, u64::saturating_add)
    }
}
