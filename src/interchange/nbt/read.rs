//! Reading NBT without copying it. A file is checked once, so the values within cannot fail.

use std::borrow::Cow;

use super::{
    BYTE, BYTES, COMPOUND, DOUBLE, END, FLOAT, INT, INTS, LIST, LONG, LONGS, SHORT, STRING,
};
use crate::error::{Error, Result};
use crate::limits::{MAX_NBT_DEPTH, MAX_NBT_TAGS, check_limit};

/// As many as a section has.
const USUAL_FIELDS: usize = 6;

/// A value of any type.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Tag<'a> {
    pub kind: u8,
    pub body: &'a [u8],
}

/// A compound's fields, in their order.
#[derive(Clone, Default)]
pub(crate) struct Compound<'a>(pub Vec<(&'a [u8], Tag<'a>)>);

#[derive(Clone, Copy)]
enum Fault {
    CutShort,
    UnknownType(u8),
    TooDeep,
    TooMany,
}

struct Cursor<'a> {
    rest: &'a [u8],
    tags: usize,
}

impl<'a> Cursor<'a> {
    fn new(rest: &'a [u8]) -> Self {
        Self { rest, tags: 0 }
    }

    #[inline]
    fn take(&mut self, length: usize) -> Result<&'a [u8], Fault> {
        self.rest.split_off(..length).ok_or(Fault::CutShort)
    }

    #[inline]
    fn array<const N: usize>(&mut self) -> Result<[u8; N], Fault> {
        self.take(N)?.try_into().map_err(|_| Fault::CutShort)
    }

    #[inline]
    fn count(&mut self) -> Result<usize, Fault> {
        self.array().map(|bytes| u32::from_be_bytes(bytes) as usize)
    }

    #[inline]
    fn text(&mut self) -> Result<&'a [u8], Fault> {
        let length = u16::from_be_bytes(self.array()?);
        self.take(length.into())
    }

    #[inline]
    fn field(&mut self, depth: usize) -> Result<Option<(&'a [u8], Tag<'a>)>, Fault> {
        match self.array()? {
            [END] => Ok(None),
            [kind] => Ok(Some((self.text()?, self.value(kind, depth)?))),
        }
    }

    /// The fields up to the end of a compound that has been checked.
    fn compound(&mut self) -> Compound<'a> {
        let mut fields = Vec::with_capacity(USUAL_FIELDS);
        while let Ok(Some(field)) = self.field(0) {
            fields.push(field);
        }
        Compound(fields)
    }

    #[inline(always)]
    fn value(&mut self, kind: u8, depth: usize) -> Result<Tag<'a>, Fault> {
        let start = self.rest;
        self.pass(kind, depth)?;
        Ok(Tag { kind, body: start.split_at(start.len() - self.rest.len()).0 })
    }

    #[inline(always)]
    fn pass(&mut self, kind: u8, depth: usize) -> Result<(), Fault> {
        self.tags += 1;
        let length = match kind {
            STRING => u16::from_be_bytes(self.array()?).into(),
            LIST | COMPOUND => {
                (self.rest, self.tags) =
                    Self::pass_children(self.rest, self.tags, kind, depth + 1)?;
                return Ok(());
            }
            BYTE => 1,
            SHORT => 2,
            INT | FLOAT => 4,
            LONG | DOUBLE => 8,
            BYTES => self.count()?,
            INTS => self.count()?.saturating_mul(4),
            LONGS => self.count()?.saturating_mul(8),
            _ => return Err(Fault::UnknownType(kind)),
        };
        self.take(length).map(drop)
    }

    /// It takes the cursor apart, so that its parts can stay in registers.
    fn pass_children(
        rest: &'a [u8],
        tags: usize,
        kind: u8,
        depth: usize,
    ) -> Result<(&'a [u8], usize), Fault> {
        let mut cursor = Self { rest, tags };
        if depth > MAX_NBT_DEPTH {
            return Err(Fault::TooDeep);
        }
        if kind == COMPOUND {
            while let [kind @ 1..=u8::MAX] = cursor.array()? {
                cursor.text()?;
                cursor.pass(kind, depth)?;
            }
        } else {
            let ([kind], count) = (cursor.array()?, cursor.count()?);
            for _ in 0..count {
                cursor.pass(kind, depth)?;
            }
        }
        cursor.check_tags().map(|()| (cursor.rest, cursor.tags))
    }

    #[inline]
    fn check_tags(&self) -> Result<(), Fault> {
        if self.tags > MAX_NBT_TAGS { Err(Fault::TooMany) } else { Ok(()) }
    }
}

impl<'a> Compound<'a> {
    /// The compound that a file consists of. Bytes after it are ignored, as the game does.
    pub fn of_file(file: &'a [u8]) -> Result<Self> {
        let Some((&COMPOUND, rest)) = file.split_first() else {
            return Err(Error::invalid("it is not NBT"));
        };
        let (mut cursor, mut fields) = (Cursor::new(rest), Vec::with_capacity(16));
        let mut read = || {
            cursor.text()?;
            while let Some(field) = cursor.field(1)? {
                cursor.check_tags()?;
                fields.push(field);
            }
            Ok(())
        };
        match read() {
            Ok(()) => Ok(()),
            Err(Fault::CutShort) => Err(Error::invalid("its NBT is cut short")),
            Err(Fault::UnknownType(kind)) => Err(Error::invalid(format_args!(
                "its NBT has a value of type {kind}, which does not exist"
            ))),
            Err(Fault::TooDeep) => {
                check_limit!(MAX_NBT_DEPTH, "the nesting of its NBT", MAX_NBT_DEPTH + 1)
            }
            Err(Fault::TooMany) => {
                check_limit!(MAX_NBT_TAGS, "the number of its NBT tags", MAX_NBT_TAGS + 1)
            }
        }?;
        Ok(Self(fields))
    }

    /// Of two fields with one name the later counts, as in the game.
    pub fn get(&self, name: &str) -> Option<Tag<'a>> {
        self.0.iter().rfind(|(own, _)| *own == name.as_bytes()).map(|(_, tag)| *tag)
    }

    /// The first of several spellings that is there.
    pub fn any(&self, names: &[&str]) -> Option<Tag<'a>> {
        names.iter().find_map(|name| self.get(name))
    }

    pub fn int(&self, name: &str) -> Option<i32> {
        self.get(name)?.integer()?.try_into().ok()
    }

    pub fn text(&self, name: &str) -> Option<Cow<'a, str>> {
        self.get(name)?.text()
    }

    pub fn compound(&self, name: &str) -> Option<Self> {
        self.get(name)?.compound()
    }
}

impl<'a> Tag<'a> {
    fn body_of(self, kind: u8) -> Option<&'a [u8]> {
        (self.kind == kind).then_some(self.body)
    }

    /// A whole number of any width.
    pub fn integer(self) -> Option<i64> {
        match self.kind {
            BYTE => self.body.try_into().ok().map(i8::from_be_bytes).map(i64::from),
            SHORT => self.body.try_into().ok().map(i16::from_be_bytes).map(i64::from),
            INT => self.body.try_into().ok().map(i32::from_be_bytes).map(i64::from),
            LONG => self.body.try_into().ok().map(i64::from_be_bytes),
            _ => None,
        }
    }

    pub fn number(self) -> Option<f64> {
        match self.kind {
            FLOAT => self.body.try_into().ok().map(f32::from_be_bytes).map(f64::from),
            DOUBLE => self.body.try_into().ok().map(f64::from_be_bytes),
            _ => self.integer().map(|number| number as f64),
        }
    }

    #[inline]
    pub fn text(self) -> Option<Cow<'a, str>> {
        decode_text(self.body_of(STRING)?.get(2..)?)
    }

    pub fn bytes(self) -> Option<&'a [u8]> {
        self.body_of(BYTES)?.get(4..)
    }

    pub fn ints(self) -> Option<impl ExactSizeIterator<Item = i32> + use<'a>> {
        Some(self.body_of(INTS)?.get(4..)?.as_chunks().0.iter().map(|int| i32::from_be_bytes(*int)))
    }

    /// Big-endian.
    pub fn longs(self) -> Option<&'a [[u8; 8]]> {
        Some(self.body_of(LONGS)?.get(4..)?.as_chunks().0)
    }

    /// None, unless it is a list.
    pub fn items(self) -> impl Iterator<Item = Tag<'a>> {
        let mut cursor = Cursor::new(self.body_of(LIST).unwrap_or_default());
        let ([kind], count) = (cursor.array().unwrap_or([END]), cursor.count().unwrap_or(0));
        (0..count).map_while(move |_| cursor.value(kind, 0).ok())
    }

    /// 0, unless it is a list.
    pub fn item_count(self) -> usize {
        let items = self.body_of(LIST).and_then(|body| body.get(1..)).unwrap_or_default();
        Cursor::new(items).count().unwrap_or(0)
    }

    /// As [`items`](Self::items) with [`compound`](Self::compound), in one pass.
    pub fn compounds(self) -> impl Iterator<Item = Option<Compound<'a>>> {
        let mut cursor = Cursor::new(self.body_of(LIST).unwrap_or_default());
        let ([kind], count) = (cursor.array().unwrap_or([END]), cursor.count().unwrap_or(0));
        (0..count).map(move |_| (kind == COMPOUND).then(|| cursor.compound()))
    }

    /// None, unless it is a compound.
    #[inline]
    pub fn fields(self) -> impl Iterator<Item = (&'a [u8], Tag<'a>)> {
        let mut cursor = Cursor::new(self.body_of(COMPOUND).unwrap_or_default());
        std::iter::from_fn(move || cursor.field(0).ok()?)
    }

    pub fn compound(self) -> Option<Compound<'a>> {
        (self.kind == COMPOUND).then(|| Cursor::new(self.body).compound())
    }

    /// A compound as a file of its own, with an empty name.
    pub fn to_file(self) -> Vec<u8> {
        [&[self.kind, 0, 0], self.body].concat()
    }
}

/// Java's modified UTF-8, or the plain kind that some other programs write.
#[inline]
pub(crate) fn decode_text(bytes: &[u8]) -> Option<Cow<'_, str>> {
    cesu8::from_java_cesu8(bytes).ok()
}
