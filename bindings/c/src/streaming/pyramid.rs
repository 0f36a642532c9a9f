//! Coarser copies of a scope's types, for distant terrain.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use chunkvault::Area;

use crate::arrays::CvOut;
use crate::chunks::visit_all;
use crate::running::job::{CvJob, job_of};
use crate::snapshot::CvSnapshot;
use crate::status::{CvStatus, give, guarded, required};
use crate::store::{CvScope, CvStore};
use crate::values::CvCoord;

/// A page of a pyramid. At level n it covers 2^n chunks each way.
#[repr(C)]
pub struct CvPyramidPage {
    /// 4,096 types, or null where all are 0.
    types: *const u16,
    /// The tag of those, or 0.
    tag: u64,
    /// The coordinate of any of its chunks, shifted right by the level.
    at: CvCoord,
    /// Whether a chunk beneath it has changed and is not taken in yet.
    is_behind: bool,
}

/// Is given each page, and returns whether to go on.
pub type CvPyramidVisitor = Option<extern "C" fn(user: *mut c_void, page: &CvPyramidPage) -> bool>;

/// Gives a scope a pyramid, which the store then keeps up in the background. With 0 `levels` it
/// removes it. `job` may be null.
#[unsafe(no_mangle)]
pub extern "C" fn cv_build_pyramid(
    store: Option<&CvStore>,
    scope: Option<&CvScope>,
    levels: u8,
    job: Option<&CvJob>,
) -> CvStatus {
    guarded(|| {
        required!(store, scope);
        Ok(store.0.build_pyramid(&scope.0, levels, None, &job_of(job))?)
    })
}

/// How many levels a scope's pyramid has: 0 if it has none.
#[unsafe(no_mangle)]
pub extern "C" fn cv_snapshot_pyramid_levels(
    snapshot: Option<&CvSnapshot>,
    scope: Option<&CvScope>,
    levels: Option<&mut MaybeUninit<u8>>,
) -> CvStatus {
    guarded(|| {
        required!(snapshot, scope, levels);
        give(levels, snapshot.0.pyramid_levels(&scope.0)?)
    })
}

/// Fills 4,096 `uint16_t` with the page at a level, from 1 on, and at a coordinate of that level.
#[unsafe(no_mangle)]
pub extern "C" fn cv_snapshot_pyramid_page(
    snapshot: Option<&CvSnapshot>,
    scope: Option<&CvScope>,
    level: u8,
    at: CvCoord,
    mut types: CvOut,
    bytes: usize,
    is_behind: Option<&mut MaybeUninit<bool>>,
) -> CvStatus {
    guarded(|| {
        required!(snapshot, scope, is_behind);
        let found = snapshot.0.pyramid_page(&scope.0, level, at.into())?;
        *types.page("types", bytes)? = found.page.map_or([0; 4096], |page| page.types().to_array());
        give(is_behind, found.is_behind)
    })
}

/// Visits the pages of a level that cover a box of chunks, but for those that are empty and not behind.
#[unsafe(no_mangle)]
pub extern "C" fn cv_snapshot_pyramid(
    snapshot: Option<&CvSnapshot>,
    scope: Option<&CvScope>,
    level: u8,
    corner: CvCoord,
    opposite: CvCoord,
    visit: CvPyramidVisitor,
    user: *mut c_void,
) -> CvStatus {
    guarded(|| {
        required!(snapshot, scope, visit);
        let pages = snapshot.0.pyramid(&scope.0, level, Area::new(corner.into(), opposite.into()));
        visit_all(pages, |found| {
            let tag = found.tag().map_or(0, |tag| tag.0);
            let types = found.page.map(|page| page.types().to_array());
            let types = types.as_ref().map_or(std::ptr::null(), |types| types.as_ptr());
            visit(
                user,
                &CvPyramidPage { types, tag, at: found.at.into(), is_behind: found.is_behind },
            )
        })
    })
}
