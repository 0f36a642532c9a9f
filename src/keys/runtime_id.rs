use std::fmt::{self, Write};

use sha2::{Digest, Sha256};

use super::{Area, Coord, PartId};
use crate::error::{Error, Result};

/// The coordinates that a public runtime id can hold: -2^20 to 2^20 - 1 on each axis.
pub const PACKABLE: Area = Area::cube(-(1 << 20), (1 << 20) - 1);

const FIELD_BITS: u32 = 21;

/// The 64-bit name of a chunk or of another part of a scope.
///
/// It displays as unsigned decimal. Write it to JSON as a string: most ids do not fit a double.
///
/// ```
/// use chunkvault::RuntimeId;
///
/// let id = RuntimeId::of_chunk("world/alpha", [1, 0, -2])?;
/// assert_eq!(id.container_id(), "rt_7764605123837071696");
/// assert_eq!(RuntimeId::of_chunk("", [1, 2, 3])?.unpack(), [1, 2, 3]);
/// # Ok::<(), chunkvault::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RuntimeId(pub u64);

impl RuntimeId {
    /// The id of a chunk: packed for the public scope (`""`), else a hash of the key and the part
    /// id. For a hosted grid, pass the grid's key.
    ///
    /// ```
    /// # use chunkvault::*;
    /// let id = RuntimeId::of_chunk("", [1, 2, 3])?;
    /// assert_eq!((id.unpack(), RuntimeId::from_container_id(&id.container_id())), ([1, 2, 3], Some(id)));
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// `InvalidInput` for a public chunk outside [`PACKABLE`].
    pub fn of_chunk(key: &str, at: Coord) -> Result<Self> {
        if !key.is_empty() {
            return Ok(Self::hashed(key, at));
        }
        Self::packed(at).ok_or_else(|| {
            Error::invalid(format_args!(
                "chunk {at:?} lies outside the public scope, which ends at -1048576 and 1048575; \
                 a named scope takes any 32-bit coordinate"
            ))
        })
    }

    /// The id of a named part of a scope, such as `interior`.
    ///
    /// # Errors
    /// `InvalidInput` if the scope key or the part is empty.
    pub fn of_part(scope_key: &str, part: &str) -> Result<Self> {
        if scope_key.is_empty() || part.is_empty() {
            return Err(Error::invalid("a named part needs a name, and a scope that has one"));
        }
        Ok(hash(format_args!("{scope_key}/{part}")))
    }

    /// The first 8 bytes of the text's SHA-256, big-endian; 0 becomes 1.
    pub fn of_text(text: &str) -> Self {
        hash(format_args!("{text}"))
    }

    /// Reads the id as a public chunk's. Every id unpacks, whether or not it was packed.
    pub fn unpack(self) -> Coord {
        let spare = i32::BITS - FIELD_BITS;
        [2, 1, 0].map(|field| ((self.0 >> (field * FIELD_BITS)) as i32) << spare >> spare)
    }

    /// `rt_` and the id.
    pub fn container_id(self) -> String {
        format!("rt_{self}")
    }

    /// Reads `rt_` and ASCII digits. Nothing else passes: no sign, space or trailing NUL.
    pub fn from_container_id(text: &str) -> Option<Self> {
        let digits = text.strip_prefix("rt_").filter(|digits| !digits.starts_with('+'))?;
        digits.parse().ok().map(Self)
    }

    pub(crate) fn packed(at: Coord) -> Option<Self> {
        let field = |axis: i32| u64::from(axis.cast_unsigned()) & ((1 << FIELD_BITS) - 1);
        let id = at.into_iter().fold(0, |id, axis| id << FIELD_BITS | field(axis));
        PACKABLE.contains(at).then_some(Self(id))
    }

    pub(crate) fn hashed(key: &str, at: Coord) -> Self {
        hash(format_args!("{key}/{}", PartId::root(at)))
    }
}

impl fmt::Display for RuntimeId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Formats straight into the digest, so that no string is built.
fn hash(text: fmt::Arguments<'_>) -> RuntimeId {
    struct Sink(Sha256);
    impl Write for Sink {
        fn write_str(&mut self, piece: &str) -> fmt::Result {
            self.0.update(piece);
            Ok(())
        }
    }
    let mut sink = Sink(Sha256::new());
    // Neither the sink nor the formatting of strings and integers can fail.
    let _ = sink.write_fmt(text);
    let [a, b, c, d, e, f, g, h, ..]: [u8; 32] = sink.0.finalize().into();
    RuntimeId(u64::from_be_bytes([a, b, c, d, e, f, g, h]).max(1))
}
