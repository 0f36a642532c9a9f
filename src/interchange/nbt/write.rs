//! Writing NBT, field by field.

use super::{BYTE, BYTES, COMPOUND, END, INT, INTS, LIST, LONG, STRING, Tag};

#[derive(Default)]
pub(crate) struct Out(pub Vec<u8>);

impl Out {
    /// Begins a file, whose compound [`end`](Self::end) closes.
    pub fn file() -> Self {
        Self::file_of(0)
    }

    /// As [`file`](Self::file), for one of about this size.
    pub fn file_of(bytes: usize) -> Self {
        let mut out = Self(Vec::with_capacity(bytes));
        out.raw(&[COMPOUND, 0, 0]);
        out
    }

    pub fn raw(&mut self, bytes: &[u8]) -> &mut Self {
        self.0.extend_from_slice(bytes);
        self
    }

    /// Begins a field, whose body must follow. `name` is encoded already.
    pub fn field(&mut self, kind: u8, name: impl AsRef<[u8]>) -> &mut Self {
        let name = name.as_ref();
        self.raw(&[kind]).raw(&(name.len() as u16).to_be_bytes()).raw(name)
    }

    pub fn count(&mut self, count: usize) -> &mut Self {
        self.raw(&(count as u32).to_be_bytes())
    }

    /// A string's body. Callers keep to names, which are far below its limit of 65,535 bytes.
    pub fn string(&mut self, text: &str) -> &mut Self {
        let bytes = cesu8::to_java_cesu8(text);
        debug_assert!(u16::try_from(bytes.len()).is_ok());
        self.raw(&(bytes.len() as u16).to_be_bytes()).raw(&bytes)
    }

    pub fn tag(&mut self, name: impl AsRef<[u8]>, tag: Tag<'_>) -> &mut Self {
        self.field(tag.kind, name).raw(tag.body)
    }

    pub fn byte(&mut self, name: impl AsRef<[u8]>, value: i8) -> &mut Self {
        self.field(BYTE, name).raw(&value.to_be_bytes())
    }

    pub fn int(&mut self, name: impl AsRef<[u8]>, value: i32) -> &mut Self {
        self.field(INT, name).raw(&value.to_be_bytes())
    }

    pub fn long(&mut self, name: &str, value: i64) -> &mut Self {
        self.field(LONG, name).raw(&value.to_be_bytes())
    }

    pub fn text(&mut self, name: &str, value: &str) -> &mut Self {
        self.raw(&[STRING]).string(name).string(value)
    }

    pub fn bytes(&mut self, name: impl AsRef<[u8]>, values: &[u8]) -> &mut Self {
        self.field(BYTES, name).count(values.len()).raw(values)
    }

    pub fn ints(&mut self, name: impl AsRef<[u8]>, values: &[i32]) -> &mut Self {
        self.field(INTS, name).count(values.len());
        self.0.extend(values.iter().flat_map(|value| value.to_be_bytes()));
        self
    }

    /// Begins a list, whose items' bodies must follow. An empty one has no type, as in the game.
    pub fn list(&mut self, name: impl AsRef<[u8]>, kind: u8, count: usize) -> &mut Self {
        self.field(LIST, name).raw(&[if count == 0 { END } else { kind }]).count(count)
    }

    pub fn begin(&mut self, name: impl AsRef<[u8]>) -> &mut Self {
        self.field(COMPOUND, name)
    }

    /// Ends a compound.
    pub fn end(&mut self) -> &mut Self {
        self.raw(&[END])
    }
}
