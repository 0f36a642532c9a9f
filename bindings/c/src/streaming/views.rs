//! The chunks around a player.

use std::mem::MaybeUninit;
use std::sync::{PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use chunkvault::channels::ChannelInfo;
use chunkvault::{Coord, View, ViewEvent, ViewPlan};

use super::client::delta_kind;
use super::wire::CvWireParts;
use crate::arrays::{CvIn, CvOut};
use crate::chunks::CvChunk;
use crate::status::{CvStatus, free, give, guarded, required};
use crate::store::{CvScope, CvStore};
use crate::values::CvCoord;
use crate::voxels::fields::{CvField, with_channel};

/// What a view is to keep ready. It is not for two threads while it is changed.
#[derive(Clone)]
pub struct CvViewPlan {
    plan: ViewPlan,
    channels: Vec<ChannelInfo>,
}

/// The chunks around a player or a camera. It loads them in the background, nearest first, keeps
/// them resident while it lives, and has news of them for the tick.
pub struct CvView(RwLock<Watch>);

pub(super) struct Watch {
    view: View,
    channels: Vec<ChannelInfo>,
    pub latest: Option<ViewEvent>,
}

impl CvView {
    pub(super) fn lock(&self) -> RwLockWriteGuard<'_, Watch> {
        self.0.write().unwrap_or_else(PoisonError::into_inner)
    }

    /// So that a loading screen can ask while another thread waits.
    fn shared(&self) -> RwLockReadGuard<'_, Watch> {
        self.0.read().unwrap_or_else(PoisonError::into_inner)
    }
}

/// There is no more news. A later release may add kinds; skip those that you do not know.
pub const CV_VIEW_NOTHING: u8 = 0;
/// A chunk with a page has come into the view, or has got its page.
pub const CV_VIEW_READY: u8 = 1;
/// A chunk that was ready has changed.
pub const CV_VIEW_CHANGED: u8 = 2;
/// There is no page here: make one with `cv_tx_generate_page`.
pub const CV_VIEW_UNGENERATED: u8 = 3;
/// A partial scope has no chunk here, and does not know whether the remote has one.
pub const CV_VIEW_NOT_PULLED: u8 = 4;
/// A cell that was reported is no longer held.
pub const CV_VIEW_LEFT: u8 = 5;
/// The views together do not fit the memory budget, so all keep to one distance from their centres.
/// `at.x` is that distance, in chunks.
pub const CV_VIEW_LIMITED: u8 = 6;
/// A view that was limited has all its cells again.
pub const CV_VIEW_UNLIMITED: u8 = 7;
/// Bytes for the client: send all that `cv_view_delta_bytes` gives, in order.
pub const CV_VIEW_DELTA: u8 = 8;
/// A record is in the view now. `cv_view_record` describes it, as for the next three.
pub const CV_VIEW_RECORD_ENTERED: u8 = 9;
/// A record's place or pose has changed, and nothing else.
pub const CV_VIEW_RECORD_MOVED: u8 = 10;
/// Something else of a record has changed. It may have moved too.
pub const CV_VIEW_RECORD_CHANGED: u8 = 11;
/// A record has gone out of the view, or was deleted.
pub const CV_VIEW_RECORD_LEFT: u8 = 12;
/// A distant page has come into the view, or has changed. `cv_view_distant_types` has its types.
pub const CV_VIEW_DISTANT: u8 = 13;
/// A distant page has gone out of its ring, or has become empty.
pub const CV_VIEW_DISTANT_LEFT: u8 = 14;
/// The view lacks its farthest distant pages, because those of all views fill their share of memory.
pub const CV_VIEW_DISTANT_LIMITED: u8 = 15;
/// It has them all again.
pub const CV_VIEW_DISTANT_UNLIMITED: u8 = 16;

/// News from a view. The four fields after `kind` say what has changed, for `CV_VIEW_CHANGED`.
#[derive(Default)]
#[repr(C)]
pub struct CvViewEvent {
    at: CvCoord,
    /// One of the `CV_VIEW` values.
    kind: u8,
    /// The page or an override: the chunk needs a new mesh.
    types: bool,
    state: bool,
    lods: bool,
    /// Bit n stands for the nth channel that was added to the plan.
    channels: u32,
    /// For a distant page and for its deltas, its level.
    level: u8,
    /// For a delta, one of the `CV_DELTA` values.
    delta_kind: u8,
    /// For a distant page and for a delta, the tag of what is there now, or 0.
    tag: u64,
}

impl CvViewEvent {
    /// `None` for a kind that C does not know yet.
    fn of(event: &ViewEvent, channels: &[ChannelInfo]) -> Option<Self> {
        let plain = |kind, at: Coord| Self { kind, at: at.into(), ..Self::default() };
        Some(match event {
            ViewEvent::Ready(chunk) => plain(CV_VIEW_READY, chunk.at()),
            ViewEvent::Changed(chunk, changed) => {
                let bits = (0..u32::BITS)
                    .zip(channels)
                    .map(|(bit, info)| u32::from(changed.channel(info)) << bit);
                let (types, state, lods) = (changed.types, changed.state, changed.lods);
                Self {
                    types,
                    state,
                    lods,
                    channels: bits.sum(),
                    ..plain(CV_VIEW_CHANGED, chunk.at())
                }
            }
            ViewEvent::Ungenerated(at) => plain(CV_VIEW_UNGENERATED, *at),
            ViewEvent::NotPulled(at) => plain(CV_VIEW_NOT_PULLED, *at),
            ViewEvent::Left(at) => plain(CV_VIEW_LEFT, *at),
            ViewEvent::Limited(radius) => {
                plain(CV_VIEW_LIMITED, [(*radius).try_into().unwrap_or(i32::MAX), 0, 0])
            }
            ViewEvent::Unlimited => plain(CV_VIEW_UNLIMITED, [0; 3]),
            ViewEvent::Delta(delta) => Self {
                level: delta.level(),
                delta_kind: delta_kind(delta.kind()),
                tag: delta.tag().map_or(0, |tag| tag.0),
                ..plain(CV_VIEW_DELTA, delta.at())
            },
            ViewEvent::RecordEntered(seen) => plain(CV_VIEW_RECORD_ENTERED, seen.chunk()),
            ViewEvent::RecordMoved(seen) => plain(CV_VIEW_RECORD_MOVED, seen.chunk()),
            ViewEvent::RecordChanged(seen) => plain(CV_VIEW_RECORD_CHANGED, seen.chunk()),
            ViewEvent::RecordLeft(seen) => plain(CV_VIEW_RECORD_LEFT, seen.chunk()),
            ViewEvent::Distant(page) => {
                Self { level: page.level, tag: page.tag.0, ..plain(CV_VIEW_DISTANT, page.at) }
            }
            ViewEvent::DistantLeft { level, at } => {
                Self { level: *level, ..plain(CV_VIEW_DISTANT_LEFT, *at) }
            }
            ViewEvent::DistantLimited => plain(CV_VIEW_DISTANT_LIMITED, [0; 3]),
            ViewEvent::DistantUnlimited => plain(CV_VIEW_DISTANT_UNLIMITED, [0; 3]),
            _ => return None,
        })
    }
}

/// Plans for the chunks within `radius` of `centre`, and `vertical` along y, with their pages and
/// overrides, and if asked their state and their records.
#[unsafe(no_mangle)]
pub extern "C" fn cv_view_plan_new(
    scope: Option<&CvScope>,
    centre: CvCoord,
    radius: u32,
    vertical: u32,
    state: bool,
    records: bool,
    plan: Option<&mut MaybeUninit<Box<CvViewPlan>>>,
) -> CvStatus {
    guarded(|| {
        required!(scope, plan);
        let own = ViewPlan::new(&scope.0, centre.into(), radius).vertical(vertical);
        let own = if state { own.state() } else { own };
        let own = if records { own.records() } else { own };
        give(plan, CvViewPlan { plan: own, channels: Vec::new() }.into())
    })
}

/// Adds each chunk's page of a channel.
#[unsafe(no_mangle)]
pub extern "C" fn cv_view_plan_channel(
    plan: Option<&mut CvViewPlan>,
    channel: Option<&CvField>,
) -> CvStatus {
    guarded(|| {
        required!(plan, channel);
        with_channel!(channel, |own| {
            plan.plan = plan.plan.clone().channel(own);
            plan.channels.push(own.info().clone());
        });
        Ok(())
    })
}

/// Adds the records, with news of each that enters, moves, changes or leaves.
#[unsafe(no_mangle)]
pub extern "C" fn cv_view_plan_watch_records(plan: Option<&mut CvViewPlan>) -> CvStatus {
    guarded(|| {
        required!(plan);
        plan.plan = plan.plan.clone().watch_records();
        Ok(())
    })
}

/// Adds deltas, which keep a `CvClientWorld`'s copy of these parts up to date.
#[unsafe(no_mangle)]
pub extern "C" fn cv_view_plan_deltas(
    plan: Option<&mut CvViewPlan>,
    parts: Option<&CvWireParts>,
) -> CvStatus {
    guarded(|| {
        required!(plan, parts);
        plan.plan = plan.plan.clone().deltas(parts.0.clone());
        Ok(())
    })
}

/// Adds a ring of distant terrain: the pages of one level of the scope's pyramid within `radius` pages
/// of the centre, and `vertical` along y.
#[unsafe(no_mangle)]
pub extern "C" fn cv_view_plan_distant(
    plan: Option<&mut CvViewPlan>,
    level: u8,
    radius: u32,
    vertical: u32,
) -> CvStatus {
    guarded(|| {
        required!(plan);
        plan.plan = plan.plan.clone().distant(level, radius, vertical);
        Ok(())
    })
}

/// Frees a plan.
#[unsafe(no_mangle)]
pub extern "C" fn cv_view_plan_free(plan: Option<Box<CvViewPlan>>) {
    free(plan);
}

/// Opens a view, and starts the loading.
#[unsafe(no_mangle)]
pub extern "C" fn cv_view(
    store: Option<&CvStore>,
    plan: Option<&CvViewPlan>,
    view: Option<&mut MaybeUninit<Box<CvView>>>,
) -> CvStatus {
    guarded(|| {
        required!(store, plan, view);
        let CvViewPlan { plan, channels } = plan.clone();
        give(
            view,
            CvView(Watch { view: store.0.view(plan)?, channels, latest: None }.into()).into(),
        )
    })
}

/// Moves the centre. That costs as much as the cells that enter and leave, so call it every tick.
#[unsafe(no_mangle)]
pub extern "C" fn cv_view_move_to(view: Option<&CvView>, centre: CvCoord) -> CvStatus {
    guarded(|| {
        required!(view);
        view.lock().view.move_to(centre.into());
        Ok(())
    })
}

/// Gives the view another plan, such as one with another radius or another scope. It keeps its id, and
/// its client is not sent what it has already.
#[unsafe(no_mangle)]
pub extern "C" fn cv_view_set_plan(view: Option<&CvView>, plan: Option<&CvViewPlan>) -> CvStatus {
    guarded(|| {
        required!(view, plan);
        let (mut watch, CvViewPlan { plan, channels }) = (view.lock(), plan.clone());
        watch.view.set_plan(plan)?;
        watch.channels = channels;
        Ok(())
    })
}

/// Tells the view what its client has, by the bytes of `cv_client_holdings`. Call it when a client
/// connects, and whenever it has refused a delta. It is safe on anything that a client may send.
#[unsafe(no_mangle)]
pub extern "C" fn cv_view_client_has(view: Option<&CvView>, data: CvIn, bytes: usize) -> CvStatus {
    guarded(|| {
        required!(view);
        Ok(view.lock().view.client_has(data.get("data", bytes)?)?)
    })
}

/// Tells the views of one open store apart. 0 for null.
#[unsafe(no_mangle)]
pub extern "C" fn cv_view_id(view: Option<&CvView>) -> u64 {
    view.map_or(0, |view| view.shared().view.id().0)
}

/// Fills an array of `uint64_t` with the ids of the views that have reported a cell and still hold it.
/// `count` is their number, also if not all fit.
#[unsafe(no_mangle)]
pub extern "C" fn cv_views_holding(
    store: Option<&CvStore>,
    scope: Option<&CvScope>,
    at: CvCoord,
    mut ids: CvOut,
    bytes: usize,
    count: Option<&mut MaybeUninit<usize>>,
) -> CvStatus {
    guarded(|| {
        required!(store, scope, count);
        let holding = store.0.views_holding(&scope.0, at.into())?;
        ids.get::<u64>("ids", bytes)?.iter_mut().zip(&holding).for_each(|(out, id)| *out = id.0);
        give(count, holding.len())
    })
}

/// The next piece of news. It never touches the disk. After a chunk that cannot be read, the view goes on.
#[unsafe(no_mangle)]
pub extern "C" fn cv_view_poll(
    view: Option<&CvView>,
    event: Option<&mut MaybeUninit<CvViewEvent>>,
) -> CvStatus {
    guarded(|| {
        required!(view, event);
        let watch = &mut *view.lock();
        watch.latest = None;
        while let Some(polled) = watch.view.poll()? {
            if let Some(news) = CvViewEvent::of(&polled, &watch.channels) {
                watch.latest = Some(polled);
                return give(event, news);
            }
        }
        give(event, CvViewEvent { kind: CV_VIEW_NOTHING, ..CvViewEvent::default() })
    })
}

/// A handle of your own to the chunk of the latest news, if that was ready or changed. Otherwise null.
#[unsafe(no_mangle)]
pub extern "C" fn cv_view_chunk(view: Option<&CvView>) -> Option<Box<CvChunk>> {
    match view?.lock().latest.as_ref()? {
        ViewEvent::Ready(chunk) | ViewEvent::Changed(chunk, _) => {
            Some(CvChunk(chunk.clone()).into())
        }
        _ => None,
    }
}

/// How many of its cells are still to be loaded, for a loading screen. 0 for null.
#[unsafe(no_mangle)]
pub extern "C" fn cv_view_pending(view: Option<&CvView>) -> u64 {
    view.map_or(0, |view| view.shared().view.pending() as u64)
}

/// Waits until all is loaded that can be. It is for tools and for logging in, not for the tick.
#[unsafe(no_mangle)]
pub extern "C" fn cv_view_wait(view: Option<&CvView>) -> CvStatus {
    guarded(|| {
        required!(view);
        view.shared().view.wait();
        Ok(())
    })
}

/// Frees a view, and lets go of its chunks.
#[unsafe(no_mangle)]
pub extern "C" fn cv_view_free(view: Option<Box<CvView>>) {
    free(view);
}
