//! What is to happen to one row.

use std::sync::{Arc, LazyLock};

use crate::model::Blob;

/// As much as fits beside the tag, without making a [`Change`] any larger.
const SHORT_BYTES: usize = 22;
/// What the allocator and the reference count add to a value.
const ALLOCATION_BYTES: usize = 32;

#[derive(Clone)]
pub(crate) enum Change {
    Delete,
    Short(u8, [u8; SHORT_BYTES]),
    Long(Blob),
    Deferred(Deferred),
}

type Make = Box<dyn FnOnce() -> Vec<u8> + Send>;

/// A value that takes time to make. The first thread that needs it makes it.
#[derive(Clone)]
pub(crate) struct Deferred {
    value: Arc<LazyLock<Vec<u8>, Make>>,
    held_bytes: usize,
}

impl Deferred {
    /// `held_bytes` is the memory that `make` holds, and that the value will.
    pub fn new(held_bytes: usize, make: impl FnOnce() -> Vec<u8> + Send + 'static) -> Self {
        Self { value: Arc::new(LazyLock::new(Box::new(make))), held_bytes }
    }

    pub fn value(&self) -> &[u8] {
        &self.value
    }
}

impl Change {
    #[inline]
    pub fn put(value: &[u8]) -> Self {
        let mut short = [0; SHORT_BYTES];
        match short.get_mut(..value.len()) {
            Some(room) => room.copy_from_slice(value),
            None => return Self::Long(value.into()),
        }
        Self::Short(value.len() as u8, short)
    }

    /// `None` for a deletion.
    #[inline]
    pub fn value(&self) -> Option<&[u8]> {
        match self {
            Self::Delete => None,
            Self::Short(length, bytes) => Some(&bytes[..usize::from(*length)]),
            Self::Long(bytes) => Some(bytes),
            Self::Deferred(deferred) => Some(deferred.value()),
        }
    }

    /// The memory that it holds outside itself.
    pub fn held_bytes(&self) -> usize {
        match self {
            Self::Delete | Self::Short(..) => 0,
            Self::Long(bytes) => ALLOCATION_BYTES + bytes.len(),
            Self::Deferred(deferred) => ALLOCATION_BYTES + deferred.held_bytes,
        }
    }

    /// The value's length, as far as it is known without making it.
    pub fn known_length(&self) -> usize {
        if let Self::Deferred(_) = self { 0 } else { self.value().map_or(0, <[u8]>::len) }
    }
}
