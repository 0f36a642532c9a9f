//! Handles to channels.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::error::{Error, Result};
use crate::model::ChannelInfo;
use crate::page::Sample;
use crate::runtime::Scope;

/// A handle to one of a scope's channels: a further value for each voxel, such as light or the
/// distance to a surface. Cheap to clone. It is good for the open store that gave it out.
///
/// ```
/// use chunkvault::{Brush, ChannelKind, Store};
///
/// let store = Store::in_memory()?;
/// let world = store.scope("")?;
/// let declared = store.write(|tx| tx.declare_channel(&world, "light", ChannelKind::Derived, 0_u8))?;
/// let light = declared.into_value();
/// store.write(|tx| tx.fill(&light, Brush::sphere([8, 8, 8], 3), 14))?;
/// let page = store.channel_page(&light, [0, 0, 0])?.expect("the lamp lit it");
/// assert_eq!((page[8 + 16 * 8 + 256 * 8], page[0]), (14, 0));
/// # Ok::<(), chunkvault::Error>(())
/// ```
#[derive(Clone)]
pub struct Channel<T>(pub(crate) AnyChannel, PhantomData<fn() -> T>);

/// A channel of any width.
#[derive(Clone)]
pub(crate) struct AnyChannel(Arc<Declared>);

struct Declared {
    scope: Scope,
    info: ChannelInfo,
    /// Until a commit is seen to have it, the transaction that declared it may yet fail.
    is_committed: AtomicBool,
}

impl<T: Sample> Channel<T> {
    pub(crate) fn new(any: AnyChannel) -> Result<Self> {
        match any.info().width() == size_of::<T>() {
            true => Ok(Self(any, PhantomData)),
            false => Err(Error::invalid(format_args!(
                "{any} has {} bits a voxel, not {}",
                any.info().bits,
                8 * size_of::<T>()
            ))),
        }
    }

    /// The scope or hosted grid that declared it.
    pub fn scope(&self) -> &Scope {
        self.0.scope()
    }

    /// Its name, width, kind and default.
    pub fn info(&self) -> &ChannelInfo {
        self.0.info()
    }
}

impl AnyChannel {
    pub fn new(scope: &Scope, info: ChannelInfo, is_committed: bool) -> Self {
        Self(Declared { scope: scope.clone(), info, is_committed: is_committed.into() }.into())
    }

    #[inline]
    pub fn scope(&self) -> &Scope {
        &self.0.scope
    }

    #[inline]
    pub fn info(&self) -> &ChannelInfo {
        &self.0.info
    }

    pub fn note_committed(&self) {
        self.0.is_committed.store(true, Ordering::Relaxed);
    }

    /// Whether it can be used without looking for its declaration.
    #[inline]
    pub fn is_committed(&self) -> bool {
        self.0.is_committed.load(Ordering::Relaxed)
    }
}

impl fmt::Display for AnyChannel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "channel {:?} of {}", self.info().name, self.scope())
    }
}

impl fmt::Debug for AnyChannel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Channel").field(self.scope()).field(self.info()).finish()
    }
}

impl<T> fmt::Debug for Channel<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
