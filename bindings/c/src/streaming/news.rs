//! What a view's latest news has besides its `CvViewEvent`.

use std::mem::MaybeUninit;

use chunkvault::streaming::SeenRecord;
use chunkvault::{Record, ViewEvent};

use super::views::CvView;
use crate::arrays::CvOut;
use crate::placing::CvWorldPosition;
use crate::record_handle::CvRecord;
use crate::records::CvRecordFields;
use crate::status::{CvStatus, give, guarded, invalid, required};
use crate::values::CvBytes;

/// A record in a view.
#[repr(C)]
pub struct CvSeenRecord {
    /// Their bytes are valid until the view's next poll.
    fields: CvRecordFields,
    /// Cargo has that of its outermost carrier.
    position: CvWorldPosition,
    /// The same on every server. It can stand for the key in messages.
    key_hash: u64,
}

fn record_of(news: &Option<ViewEvent>) -> Option<&SeenRecord> {
    match news.as_ref()? {
        ViewEvent::RecordEntered(seen)
        | ViewEvent::RecordMoved(seen)
        | ViewEvent::RecordChanged(seen)
        | ViewEvent::RecordLeft(seen) => Some(seen),
        _ => None,
    }
}

/// The bytes to send, valid until the view's next poll. None unless the latest news was a delta.
#[unsafe(no_mangle)]
pub extern "C" fn cv_view_delta_bytes(view: Option<&CvView>) -> CvBytes {
    match view.map(CvView::lock).as_ref().and_then(|watch| watch.latest.as_ref()) {
        Some(ViewEvent::Delta(delta)) => CvBytes::lend(Some(delta.bytes())),
        _ => CvBytes::lend(None::<&[u8]>),
    }
}

/// Fills an array with the voxels that the latest delta changes, each as three `int16_t` within its
/// chunk. `count` is their number, also if not all fit.
#[unsafe(no_mangle)]
pub extern "C" fn cv_view_delta_voxels(
    view: Option<&CvView>,
    mut positions: CvOut,
    bytes: usize,
    count: Option<&mut MaybeUninit<usize>>,
) -> CvStatus {
    guarded(|| {
        required!(view, count);
        let Some(ViewEvent::Delta(delta)) = &view.lock().latest else {
            return Err(invalid("the latest news was no delta"));
        };
        let positions = positions.get::<[i16; 3]>("positions", bytes)?;
        positions.iter_mut().zip(delta.voxels()).for_each(|(out, position)| *out = position);
        give(count, delta.voxels().count())
    })
}

/// Describes the record of the latest news.
#[unsafe(no_mangle)]
pub extern "C" fn cv_view_record(
    view: Option<&CvView>,
    record: Option<&mut MaybeUninit<CvSeenRecord>>,
) -> CvStatus {
    guarded(|| {
        required!(view, record);
        let watch = view.lock();
        let seen =
            record_of(&watch.latest).ok_or_else(|| invalid("the latest news was of no record"))?;
        let (fields, position) = (CvRecordFields::lend(seen), seen.position().into());
        give(record, CvSeenRecord { fields, position, key_hash: seen.key_hash() })
    })
}

/// A copy of your own of the record of the latest news, with its lists. Null for other news.
#[unsafe(no_mangle)]
pub extern "C" fn cv_view_record_copy(view: Option<&CvView>) -> Option<Box<CvRecord>> {
    record_of(&view?.lock().latest).map(|seen| CvRecord::new(Record::clone(seen)).into())
}

/// Fills 4,096 `uint16_t` with the distant page of the latest news.
#[unsafe(no_mangle)]
pub extern "C" fn cv_view_distant_types(
    view: Option<&CvView>,
    mut types: CvOut,
    bytes: usize,
) -> CvStatus {
    guarded(|| {
        required!(view);
        let Some(ViewEvent::Distant(distant)) = &view.lock().latest else {
            return Err(invalid("the latest news brought no distant page"));
        };
        *types.page("types", bytes)? = distant.page.types().to_array();
        Ok(())
    })
}
