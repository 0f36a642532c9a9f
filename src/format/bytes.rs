//! The few encodings that rows are made of.

use super::Table;
use crate::error::{Error, Result};
use crate::keys::Coord;
use crate::limits::{MAX_RECORD_BYTES, check_limit};
use crate::model::Blob;

/// Shorter blobs seldom shrink.
const PACK_FROM_BYTES: usize = 96;
/// LZ4 cannot expand its input more than this.
const MAX_LZ4_RATIO: usize = 255;

#[cold]
pub(crate) fn malformed() -> Error {
    Error::damaged("a row does not decode")
}

#[derive(Default)]
pub(crate) struct Writer(pub Vec<u8>);

impl Writer {
    pub fn byte(&mut self, byte: u8) -> &mut Self {
        self.0.push(byte);
        self
    }

    /// A bit for each flag, the first lowest.
    pub fn flags<const N: usize>(&mut self, flags: [bool; N]) -> &mut Self {
        const { assert!(N <= 8) };
        self.byte(flags.iter().rev().fold(0, |bits, &flag| bits << 1 | u8::from(flag)))
    }

    pub fn raw(&mut self, bytes: &[u8]) -> &mut Self {
        self.0.extend_from_slice(bytes);
        self
    }

    /// LEB128.
    pub fn number(&mut self, number: impl Into<u64>) -> &mut Self {
        let mut rest: u64 = number.into();
        while rest >= 0x80 {
            self.0.push(rest as u8 | 0x80);
            rest >>= 7;
        }
        self.byte(rest as u8)
    }

    pub fn count(&mut self, count: usize) -> &mut Self {
        self.number(count as u64)
    }

    /// Zigzag, then LEB128.
    pub fn signed(&mut self, number: impl Into<i64>) -> &mut Self {
        let number: i64 = number.into();
        self.number((number << 1 ^ number >> 63).cast_unsigned())
    }

    pub fn coord(&mut self, [x, y, z]: Coord) -> &mut Self {
        self.signed(x).signed(y).signed(z)
    }

    pub fn floats(&mut self, numbers: &[f32]) -> &mut Self {
        self.0.extend(numbers.iter().flat_map(|number| number.to_le_bytes()));
        self
    }

    pub fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        self.count(bytes.len()).raw(bytes)
    }

    pub fn text(&mut self, text: &str) -> &mut Self {
        self.bytes(text.as_bytes())
    }

    /// Bytes that are packed with LZ4 where that saves an eighth.
    pub fn blob(&mut self, bytes: &[u8]) -> &mut Self {
        let packed = (bytes.len() >= PACK_FROM_BYTES).then(|| lz4_flex::block::compress(bytes));
        match packed.filter(|packed| packed.len() <= bytes.len() - bytes.len() / 8) {
            Some(packed) => self.count(bytes.len() << 1 | 1).bytes(&packed),
            None => self.count(bytes.len() << 1).raw(bytes),
        }
    }

    /// Writes a value whose presence a flag has announced.
    pub fn when<T>(
        &mut self,
        value: Option<T>,
        write: impl FnOnce(&mut Self, T) -> &mut Self,
    ) -> &mut Self {
        match value {
            Some(value) => write(self, value),
            None => self,
        }
    }

    /// The bytes that `write` adds, in place of all earlier ones.
    #[inline]
    pub fn only(&mut self, write: impl FnOnce(&mut Self)) -> &[u8] {
        self.0.clear();
        write(self);
        &self.0
    }

    pub fn finish(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.0)
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    /// Decodes a whole row. Bytes left over, or a value that a write would refuse, are damage.
    #[inline]
    pub fn row<T>(
        table: Table,
        row: &'a [u8],
        read: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let mut reader = Self(row);
        let value = read(&mut reader).map_err(|error| table.damage(error))?;
        if reader.is_empty() { Ok(value) } else { Err(table.damage("a row is too long")) }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn rest(&mut self) -> &'a [u8] {
        std::mem::take(&mut self.0)
    }

    #[inline]
    pub fn raw(&mut self, length: usize) -> Result<&'a [u8]> {
        self.0.split_off(..length).ok_or_else(malformed)
    }

    #[inline]
    pub fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        self.raw(N)?.try_into().map_err(|_| malformed())
    }

    #[inline]
    pub fn byte(&mut self) -> Result<u8> {
        self.0.split_off_first().copied().ok_or_else(malformed)
    }

    /// A bit beyond the `N` known ones is refused: it would announce a field that we would drop.
    #[inline]
    pub fn flags<const N: usize>(&mut self) -> Result<[bool; N]> {
        let bits = u32::from(self.byte()?);
        if bits >> N != 0 {
            return Err(malformed());
        }
        Ok(std::array::from_fn(|bit| bits >> bit & 1 == 1))
    }

    #[inline]
    pub fn number<T: TryFrom<u64>>(&mut self) -> Result<T> {
        let mut number = 0;
        for shift in (0..u64::BITS).step_by(7) {
            let byte = u64::from(self.byte()?);
            number |= (byte & 0x7f) << shift;
            if byte < 0x80 {
                let whole = byte << shift >> shift == byte;
                return T::try_from(number).ok().filter(|_| whole).ok_or_else(malformed);
            }
        }
        Err(malformed())
    }

    #[inline]
    pub fn signed<T: TryFrom<i64>>(&mut self) -> Result<T> {
        let zigzag: u64 = self.number()?;
        T::try_from((zigzag >> 1).cast_signed() ^ -(zigzag & 1).cast_signed())
            .map_err(|_| malformed())
    }

    pub fn coord(&mut self) -> Result<Coord> {
        Ok([self.signed()?, self.signed()?, self.signed()?])
    }

    pub fn floats<const N: usize>(&mut self) -> Result<[f32; N]> {
        let mut numbers = [0.0; N];
        for number in &mut numbers {
            *number = f32::from_le_bytes(self.array()?);
        }
        Ok(numbers)
    }

    pub fn bytes(&mut self) -> Result<&'a [u8]> {
        let length = self.number()?;
        self.raw(length)
    }

    pub fn text(&mut self) -> Result<&'a str> {
        str::from_utf8(self.bytes()?).map_err(|_| malformed())
    }

    pub fn string(&mut self) -> Result<String> {
        self.text().map(String::from)
    }

    pub fn rest_as_text(&mut self) -> Result<&'a str> {
        str::from_utf8(self.rest()).map_err(|_| malformed())
    }

    /// A blob of at most [`MAX_BLOB_BYTES`](crate::limits::MAX_BLOB_BYTES).
    pub fn blob(&mut self) -> Result<Blob> {
        let blob = self.blob_up_to(MAX_RECORD_BYTES)?;
        check_limit!(MAX_BLOB_BYTES, "a stored value", blob.len())?;
        Ok(blob.into())
    }

    pub fn blob_up_to(&mut self, limit: usize) -> Result<std::borrow::Cow<'a, [u8]>> {
        let tagged: usize = self.number()?;
        let length = tagged >> 1;
        if tagged & 1 == 0 {
            return self.raw(length).map(Into::into);
        }
        let packed = self.bytes()?;
        if length > limit.min(packed.len().saturating_mul(MAX_LZ4_RATIO)) {
            return Err(malformed());
        }
        let bytes = lz4_flex::block::decompress(packed, length).ok();
        bytes.filter(|bytes| bytes.len() == length).map(Into::into).ok_or_else(malformed)
    }

    #[inline]
    pub fn when<T>(
        &mut self,
        present: bool,
        read: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<Option<T>> {
        present.then(|| read(self)).transpose()
    }

    /// A count, then that many items. Nothing is reserved on the word of the count.
    pub fn list<T, C: FromIterator<T>>(
        &mut self,
        mut read: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<C> {
        (0..self.number::<u64>()?).map(|_| read(self)).collect()
    }
}
