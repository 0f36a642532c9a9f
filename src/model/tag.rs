use std::fmt;

use crate::keys::Coord;

/// Names what a client has of a chunk or of a distant page. It is a hash of that content, so it
/// changes with light as with types, and means the same after a restore and on another server.
///
/// ```
/// use chunkvault::WireChunk;
///
/// let mut chunk = WireChunk::new([0, 0, 0]);
/// let dark = chunk.tag();
/// chunk.set_channel("light", &[15_u8; 4096]);
/// assert_ne!(chunk.tag(), dark);
/// ```
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Tag(pub u64);

impl fmt::Debug for Tag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Tag({:016x})", self.0)
    }
}

/// A chunk, which has level 0, or a page of a pyramid.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Site {
    pub level: u8,
    pub at: Coord,
}

impl Site {
    pub fn of_chunk(at: Coord) -> Self {
        Self { level: 0, at }
    }
}

impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [x, y, z] = self.at;
        match self.level {
            0 => write!(f, "chunk {x},{y},{z}"),
            level => write!(f, "page {x},{y},{z} of level {level}"),
        }
    }
}

/// What a [delta](crate::streaming::Delta) does on the client.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DeltaKind {
    /// All that the client has is out of sight, until a later delta vouches for it.
    Start,
    /// It brings the whole chunk.
    Whole,
    /// It brings what has changed.
    Patch,
    /// The chunk that the client has kept is still right, and is in sight again.
    Same,
    /// The chunk is out of sight. The client keeps it, in case it comes back.
    Left,
    /// The client forgets the chunk: it was deleted, or left long ago.
    Gone,
}
