//! The chunks around a player.

use std::mem::MaybeUninit;
use std::sync::{Mutex, MutexGuard, PoisonError};

use chunkvault::channels::ChannelInfo;
use chunkvault::{Chunk, View, ViewEvent, ViewPlan};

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
pub struct CvView(Mutex<Watch>);

struct Watch {
    view: View,
    channels: Vec<ChannelInfo>,
    latest: Option<Chunk>,
}

impl CvView {
    fn lock(&self) -> MutexGuard<'_, Watch> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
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

/// News from a view. The fields after `kind` say what has changed, for `CV_VIEW_CHANGED`.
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

/// The next piece of news. It never touches the disk. After a chunk that cannot be read, the view goes on.
#[unsafe(no_mangle)]
pub extern "C" fn cv_view_poll(
    view: Option<&CvView>,
    event: Option<&mut MaybeUninit<CvViewEvent>>,
) -> CvStatus {
    guarded(|| {
        required!(view, event);
        let (mut watch, mut news) = (view.lock(), CvViewEvent::default());
        let (kind, at, chunk) = loop {
            break match watch.view.poll()? {
                None => (CV_VIEW_NOTHING, [0; 3], None),
                Some(ViewEvent::Ready(chunk)) => (CV_VIEW_READY, chunk.at(), Some(chunk)),
                Some(ViewEvent::Changed(chunk, changed)) => {
                    (news.types, news.state, news.lods) =
                        (changed.types, changed.state, changed.lods);
                    for (bit, info) in (0..u32::BITS).zip(&watch.channels) {
                        news.channels |= u32::from(changed.channel(info)) << bit;
                    }
                    (CV_VIEW_CHANGED, chunk.at(), Some(chunk))
                }
                Some(ViewEvent::Ungenerated(at)) => (CV_VIEW_UNGENERATED, at, None),
                Some(ViewEvent::NotPulled(at)) => (CV_VIEW_NOT_PULLED, at, None),
                Some(ViewEvent::Left(at)) => (CV_VIEW_LEFT, at, None),
                Some(ViewEvent::Limited(radius)) => {
                    (CV_VIEW_LIMITED, [radius.try_into().unwrap_or(i32::MAX), 0, 0], None)
                }
                Some(ViewEvent::Unlimited) => (CV_VIEW_UNLIMITED, [0; 3], None),
                Some(_) => continue,
            };
        };
        watch.latest = chunk;
        give(event, CvViewEvent { kind, at: at.into(), ..news })
    })
}

/// A handle of your own to the chunk of the latest news, if that was ready or changed. Otherwise null.
#[unsafe(no_mangle)]
pub extern "C" fn cv_view_chunk(view: Option<&CvView>) -> Option<Box<CvChunk>> {
    view?.lock().latest.clone().map(|chunk| CvChunk(chunk).into())
}

/// How many of its cells are still to be loaded, for a loading screen. 0 for null.
#[unsafe(no_mangle)]
pub extern "C" fn cv_view_pending(view: Option<&CvView>) -> u64 {
    view.map_or(0, |view| view.lock().view.pending() as u64)
}

/// Waits until all is loaded that can be. It is for tools and for logging in, not for the tick.
#[unsafe(no_mangle)]
pub extern "C" fn cv_view_wait(view: Option<&CvView>) -> CvStatus {
    guarded(|| {
        required!(view);
        view.lock().view.wait();
        Ok(())
    })
}

/// Frees a view, and lets go of its chunks.
#[unsafe(no_mangle)]
pub extern "C" fn cv_view_free(view: Option<Box<CvView>>) {
    free(view);
}
