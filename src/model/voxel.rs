use std::fmt::Debug;
use std::hash::Hash;

use super::Blob;
use crate::error::Result;
use crate::limits::check_limit;

/// The value at one position: a type, and perhaps state. Cheap to clone.
///
/// ```
/// use chunkvault::Voxel;
///
/// assert_eq!(Voxel::from(3).state(), None);
/// assert_eq!(Voxel::with_state(54, b"3 torches").voxel_type(), 54);
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Voxel {
    pub(crate) voxel_type: u16,
    pub(crate) state: Option<Blob>,
}

impl Voxel {
    /// A voxel that carries opaque bytes, such as the contents of a chest.
    pub fn with_state(voxel_type: u16, state: impl AsRef<[u8]>) -> Self {
        Self { voxel_type, state: Some(state.as_ref().into()) }
    }

    /// The type. 0 is an ordinary value.
    pub fn voxel_type(&self) -> u16 {
        self.voxel_type
    }

    /// The state. Empty state and no state differ.
    pub fn state(&self) -> Option<&[u8]> {
        self.state.as_deref()
    }

    pub(crate) fn state_bytes(&self) -> usize {
        self.state().map_or(0, <[u8]>::len)
    }

    pub(crate) fn check(&self) -> Result<()> {
        check_limit!(MAX_VOXEL_STATE_BYTES, "the voxel's state", self.state_bytes())
    }
}

impl From<u16> for Voxel {
    fn from(voxel_type: u16) -> Self {
        Self { voxel_type, state: None }
    }
}

/// A voxel that stands above the page, with who wrote it and when.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Override {
    /// The value.
    pub voxel: Voxel,
    /// The actor who wrote it.
    pub author: Option<u64>,
    /// UTC milliseconds; `None` if it was imported without a time.
    pub written_at: Option<i64>,
    /// Its place in the order of writing, within its chunk.
    pub(crate) order: u64,
}

impl Override {
    /// An override with no author and no time, for [`ChunkUpdate`](crate::ChunkUpdate).
    pub fn new(voxel: impl Into<Voxel>) -> Self {
        Self { voxel: voxel.into(), author: None, written_at: None, order: 0 }
    }
}

/// A voxel's value, and whether an override gave it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Resolved {
    pub voxel: Voxel,
    pub author: Option<u64>,
    pub in_page: bool,
}

impl Resolved {
    pub fn of_page(kind: u16) -> Self {
        Self { voxel: kind.into(), author: None, in_page: true }
    }

    pub fn of_override(voxel: Voxel, author: Option<u64>) -> Self {
        Self { voxel, author, in_page: false }
    }

    /// Compares type and state alone, so that folding makes no difference.
    pub fn same_value(a: &Option<Self>, b: &Option<Self>) -> bool {
        a.as_ref().map(|a| &a.voxel) == b.as_ref().map(|b| &b.voxel)
    }
}
