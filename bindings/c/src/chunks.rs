//! Reading chunks.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use chunkvault::chunks::Origin;
use chunkvault::listing::Listing;
use chunkvault::{Chunk, Residence};

use crate::status::{CvStatus, Outcome, free, give, guarded, required};
use crate::store::{CvScope, CvStore};
use crate::values::{
    CV_ORIGIN_EDITED, CV_ORIGIN_GENERATED, CV_ORIGIN_IMPORTED, CvBuffer, CvCoord, CvVoxel, buffer,
};

/// One chunk at one revision. It never changes, and stays valid after its store is closed.
pub struct CvChunk(pub(crate) Chunk);

/// What the store knows about a chunk besides its voxels. Times are UTC milliseconds.
#[repr(C)]
pub struct CvHead {
    id: u64,
    revision: u64,
    /// Give this to `cv_tx_set_lod`.
    voxel_revision: u64,
    /// Counts only with `has_owner`.
    owner: u64,
    created_at: i64,
    updated_at: i64,
    at: CvCoord,
    override_count: u32,
    lod_count: u32,
    /// One of the `CV_ORIGIN` values.
    origin: u8,
    has_owner: bool,
    has_state: bool,
}

/// Is given each chunk of a read, and returns whether to go on.
pub type CvChunkVisitor = Option<extern "C" fn(user: *mut c_void, chunk: &CvChunk) -> bool>;
/// Is given each override of a chunk, and returns whether to go on.
pub type CvOverrideVisitor =
    Option<extern "C" fn(user: *mut c_void, x: i16, y: i16, z: i16, voxel: &CvVoxel) -> bool>;

pub(crate) fn visit_all<T>(items: Listing<T>, mut visit: impl FnMut(T) -> bool) -> Outcome {
    for item in items {
        if !visit(item?) {
            break;
        }
    }
    Ok(())
}

/// Reads a chunk. `chunk` becomes null if there is none.
#[unsafe(no_mangle)]
pub extern "C" fn cv_chunk(
    store: Option<&CvStore>,
    scope: Option<&CvScope>,
    at: CvCoord,
    chunk: Option<&mut MaybeUninit<Option<Box<CvChunk>>>>,
) -> CvStatus {
    guarded(|| {
        required!(store, scope, chunk);
        give(chunk, store.0.chunk(&scope.0, at.into())?.map(|found| CvChunk(found).into()))
    })
}

/// As `cv_chunk`, but never touches the disk. `is_loaded` is false where only the disk knows.
#[unsafe(no_mangle)]
pub extern "C" fn cv_try_chunk(
    store: Option<&CvStore>,
    scope: Option<&CvScope>,
    at: CvCoord,
    is_loaded: Option<&mut MaybeUninit<bool>>,
    chunk: Option<&mut MaybeUninit<Option<Box<CvChunk>>>>,
) -> CvStatus {
    guarded(|| {
        required!(store, scope, is_loaded, chunk);
        let residence = store.0.try_chunk(&scope.0, at.into())?;
        give(is_loaded, !matches!(residence, Residence::NotLoaded))?;
        give(
            chunk,
            if let Residence::Resident(found) = residence {
                Some(CvChunk(found).into())
            } else {
                None
            },
        )
    })
}

/// Visits the chunks within a Chebyshev distance, nearest first, all at one revision.
#[unsafe(no_mangle)]
pub extern "C" fn cv_chunks_near(
    store: Option<&CvStore>,
    scope: Option<&CvScope>,
    centre: CvCoord,
    radius: u32,
    visit: CvChunkVisitor,
    user: *mut c_void,
) -> CvStatus {
    guarded(|| {
        required!(store, scope, visit);
        visit_all(store.0.snapshot()?.near(&scope.0, centre.into(), radius), |chunk| {
            visit(user, &CvChunk(chunk))
        })
    })
}

/// Reads a chunk's state. `state` becomes null if there is none.
#[unsafe(no_mangle)]
pub extern "C" fn cv_chunk_state(
    store: Option<&CvStore>,
    scope: Option<&CvScope>,
    at: CvCoord,
    state: Option<&mut MaybeUninit<Option<Box<CvBuffer>>>>,
) -> CvStatus {
    guarded(|| {
        required!(store, scope, state);
        give(state, buffer(store.0.snapshot()?.chunk_state(&scope.0, at.into())?))
    })
}

/// The chunk's head.
#[unsafe(no_mangle)]
pub extern "C" fn cv_chunk_head(
    chunk: Option<&CvChunk>,
    head: Option<&mut MaybeUninit<CvHead>>,
) -> CvStatus {
    guarded(|| {
        required!(chunk, head);
        let own = chunk.0.head();
        let origin = match own.origin {
            Origin::Generated => CV_ORIGIN_GENERATED,
            Origin::Imported => CV_ORIGIN_IMPORTED,
            _ => CV_ORIGIN_EDITED,
        };
        let plain = CvHead {
            id: own.id().0,
            revision: own.revision(),
            voxel_revision: own.voxel_revision(),
            owner: own.owner.unwrap_or_default(),
            created_at: own.created_at,
            updated_at: own.updated_at,
            at: chunk.0.at().into(),
            override_count: own.override_count() as u32,
            lod_count: own.lod_count() as u32,
            origin,
            has_owner: own.owner.is_some(),
            has_state: own.has_state(),
        };
        give(head, plain)
    })
}

/// The override at a position, else the page's type. `voxel` is set only if `is_present`, and its
/// state is valid for as long as the chunk is.
#[unsafe(no_mangle)]
pub extern "C" fn cv_chunk_voxel(
    chunk: Option<&CvChunk>,
    x: i16,
    y: i16,
    z: i16,
    is_present: Option<&mut MaybeUninit<bool>>,
    voxel: Option<&mut MaybeUninit<CvVoxel>>,
) -> CvStatus {
    guarded(|| {
        required!(chunk, is_present, voxel);
        // The copy shares its state with the chunk.
        let found = chunk.0.voxel([x, y, z]).map(|found| voxel.write(CvVoxel::lend(&found)));
        give(is_present, found.is_some())
    })
}

/// Visits the overrides, ordered by x, y, z.
#[unsafe(no_mangle)]
pub extern "C" fn cv_chunk_overrides(
    chunk: Option<&CvChunk>,
    visit: CvOverrideVisitor,
    user: *mut c_void,
) -> CvStatus {
    guarded(|| {
        required!(chunk, visit);
        chunk
            .0
            .overrides()
            .all(|([x, y, z], entry)| visit(user, x, y, z, &CvVoxel::lend(&entry.voxel)));
        Ok(())
    })
}

/// A handle of your own to a chunk, such as one that a visitor was lent. No voxel is copied.
#[unsafe(no_mangle)]
pub extern "C" fn cv_chunk_keep(chunk: Option<&CvChunk>) -> Option<Box<CvChunk>> {
    chunk.map(|chunk| CvChunk(chunk.0.clone()).into())
}

/// Frees a chunk's handle.
#[unsafe(no_mangle)]
pub extern "C" fn cv_chunk_free(chunk: Option<Box<CvChunk>>) {
    free(chunk);
}
