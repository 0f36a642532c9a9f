//! NBT as plain values.

use super::read::decode_text;
use super::{BYTES, COMPOUND, Compound, DOUBLE, FLOAT, INTS, LIST, LONGS, STRING, Tag};

/// A value within the state of a block entity or an entity. It is for reading: numbers do not keep
/// their width.
#[derive(Clone, Debug, PartialEq)]
pub enum Nbt {
    /// A whole number, or a flag.
    Integer(i64),
    /// A float or a double.
    Float(f64),
    /// A string.
    Text(String),
    /// An array of bytes.
    Bytes(Vec<u8>),
    /// A list, or an array of wider numbers.
    List(Vec<Nbt>),
    /// Named values, in their order.
    Compound(Vec<(String, Nbt)>),
}

impl Nbt {
    /// Reads a voxel's or a record's state. `None` if it is not NBT.
    ///
    /// ```
    /// use chunkvault::anvil::Nbt;
    ///
    /// let furnace = Nbt::of_state(b"\x0a\0\0\x01\0\x03Lit\x01\0");
    /// assert_eq!(furnace, Some(Nbt::Compound(vec![("Lit".into(), Nbt::Integer(1))])));
    /// ```
    pub fn of_state(state: &[u8]) -> Option<Self> {
        Some(Self::of_fields(Compound::of_file(state).ok()?.0))
    }

    fn of_fields<'a>(fields: impl IntoIterator<Item = (&'a [u8], Tag<'a>)>) -> Self {
        Self::Compound(fields.into_iter().map(|(name, tag)| (text(name), Self::of(tag))).collect())
    }

    fn of(tag: Tag<'_>) -> Self {
        match tag.kind {
            COMPOUND => Self::of_fields(tag.fields()),
            LIST => Self::List(tag.items().map(Self::of).collect()),
            STRING => Self::Text(text(tag.body.get(2..).unwrap_or_default())),
            BYTES => Self::Bytes(tag.bytes().unwrap_or_default().into()),
            INTS => Self::List(
                tag.ints().into_iter().flatten().map(|int| Self::Integer(int.into())).collect(),
            ),
            LONGS => {
                let longs = tag.longs().unwrap_or_default().iter();
                Self::List(longs.map(|long| Self::Integer(i64::from_be_bytes(*long))).collect())
            }
            FLOAT | DOUBLE => Self::Float(tag.number().unwrap_or_default()),
            _ => Self::Integer(tag.integer().unwrap_or_default()),
        }
    }
}

fn text(bytes: &[u8]) -> String {
    decode_text(bytes).unwrap_or_else(|| String::from_utf8_lossy(bytes)).into()
}
