//! Runtime ids and part ids.

use std::mem::MaybeUninit;

use chunkvault::{RuntimeId, ids};

use crate::status::{CvStatus, give, guarded, invalid, required};
use crate::store::{CvScope, CvStore};
use crate::values::{CvBuffer, CvCoord, CvText, buffer};

/// The id of a chunk in the scope or hosted grid with this key. "" is the public scope.
#[unsafe(no_mangle)]
pub extern "C" fn cv_id_of_chunk(
    key: CvText,
    at: CvCoord,
    id: Option<&mut MaybeUninit<u64>>,
) -> CvStatus {
    guarded(|| {
        required!(id);
        give(id, RuntimeId::of_chunk(key.get("key")?, at.into())?.0)
    })
}

/// The id of a named part of a scope, such as "interior".
#[unsafe(no_mangle)]
pub extern "C" fn cv_id_of_part(
    scope_key: CvText,
    part: CvText,
    id: Option<&mut MaybeUninit<u64>>,
) -> CvStatus {
    guarded(|| {
        required!(id);
        give(id, RuntimeId::of_part(scope_key.get("scope_key")?, part.get("part")?)?.0)
    })
}

/// Reads an id as a public chunk's.
#[unsafe(no_mangle)]
pub extern "C" fn cv_id_unpack(id: u64) -> CvCoord {
    RuntimeId(id).unpack().into()
}

/// Formats `c/<x>/<y>/<z>`, with `<grid key>/` in front unless `grid_key` is null.
#[unsafe(no_mangle)]
pub extern "C" fn cv_format_part_id(
    grid_key: CvText,
    at: CvCoord,
    text: Option<&mut MaybeUninit<Option<Box<CvBuffer>>>>,
) -> CvStatus {
    guarded(|| {
        required!(text);
        let id = match grid_key.optional("grid_key")? {
            Some(key) => ids::PartId::hosted(key, at.into()),
            None => ids::PartId::root(at.into()),
        };
        give(text, buffer(Some(id.to_string())))
    })
}

/// Formats `rt_<id>`.
#[unsafe(no_mangle)]
pub extern "C" fn cv_format_container_id(
    id: u64,
    text: Option<&mut MaybeUninit<Option<Box<CvBuffer>>>>,
) -> CvStatus {
    guarded(|| {
        required!(text);
        give(text, buffer(Some(RuntimeId(id).container_id())))
    })
}

/// Parses `c/<x>/<y>/<z>`.
#[unsafe(no_mangle)]
pub extern "C" fn cv_parse_part_id(
    text: CvText,
    at: Option<&mut MaybeUninit<CvCoord>>,
) -> CvStatus {
    guarded(|| {
        required!(at);
        give(
            at,
            ids::parse_part_id(text.get("text")?)
                .ok_or_else(|| invalid("this is no part id"))?
                .into(),
        )
    })
}

/// Parses `<grid key>/c/<x>/<y>/<z>`. The key is the first `key_length` bytes of the text.
#[unsafe(no_mangle)]
pub extern "C" fn cv_parse_hosted_part_id(
    text: CvText,
    key_length: Option<&mut MaybeUninit<usize>>,
    at: Option<&mut MaybeUninit<CvCoord>>,
) -> CvStatus {
    guarded(|| {
        required!(key_length, at);
        let (key, found) = ids::parse_hosted_part_id(text.get("text")?)
            .ok_or_else(|| invalid("this is no hosted part id"))?;
        give(key_length, key.len()).and(give(at, found.into()))
    })
}

/// Parses `rt_<id>`.
#[unsafe(no_mangle)]
pub extern "C" fn cv_parse_container_id(
    text: CvText,
    id: Option<&mut MaybeUninit<u64>>,
) -> CvStatus {
    guarded(|| {
        required!(id);
        give(
            id,
            RuntimeId::from_container_id(text.get("text")?)
                .ok_or_else(|| invalid("this is no container id"))?
                .0,
        )
    })
}

/// The chunk that has an id. `scope` becomes null if the store knows none.
#[unsafe(no_mangle)]
pub extern "C" fn cv_locate(
    store: Option<&CvStore>,
    id: u64,
    scope: Option<&mut MaybeUninit<Option<Box<CvScope>>>>,
    at: Option<&mut MaybeUninit<CvCoord>>,
) -> CvStatus {
    guarded(|| {
        required!(store, scope, at);
        let found = store.0.snapshot()?.locate(RuntimeId(id))?.filter(|found| found.at.is_some());
        give(at, found.as_ref().and_then(|found| found.at).unwrap_or_default().into())?;
        give(scope, found.map(|found| CvScope(found.scope).into()))
    })
}
