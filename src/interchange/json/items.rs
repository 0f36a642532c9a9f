//! Finds the chunks, records or edits in a stream, one at a time, whatever they are wrapped in.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::fmt;
use std::io::{self, BufRead, BufReader, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use crate::error::{Error, ErrorKind, Result};
use crate::limits::check_limit;

/// Fields whose values hold the items.
const WRAPPERS: [&str; 6] =
    ["data", "getChunk", "getChunksByDistance", "chunks", "records", "record"];
/// Fields that make an object an item, whatever else it has.
const MARKS: [&str; 5] = ["coordinates", "chunkId", "key", "entry", "edits"];
/// What a wrapper says about the query, and is not meant to be stored.
const QUERY_FIELDS: [&str; 5] = ["limit", "skip", "__typename", "extensions", "location"];
/// Far more than any item has.
const MAX_FIELDS: usize = 1024;

/// An object's fields, still as text, each with the line that its value starts on.
pub(super) struct Item {
    pub line: u64,
    pub fields: Vec<(String, u64, Box<RawValue>)>,
}

pub(super) enum Found {
    Item(Item),
    /// A GraphQL reply says that it failed, so its nulls cannot be trusted.
    Errors(Error),
    /// A field beside those that hold the items.
    Stray(String),
    /// A null in a list of items.
    Null,
}

/// Where the reader is, shared between the bytes going in and the values coming out.
#[derive(Default)]
struct Position {
    newlines: Cell<u64>,
    item_bytes: Cell<usize>,
}

impl Position {
    fn line(&self) -> u64 {
        self.newlines.get() + 1
    }
}

/// Counts lines and enforces the limits, as the parser takes one byte after another.
struct Guard<'a, R> {
    input: R,
    position: &'a Position,
    depth: usize,
    in_string: bool,
    escaped: bool,
}

impl<R: BufRead> Guard<'_, R> {
    #[inline]
    fn admit(&mut self, byte: u8) -> Result<()> {
        let bytes = self.position.item_bytes.get() + 1;
        self.position.item_bytes.set(bytes);
        match (self.in_string, byte) {
            (true, _) if self.escaped => self.escaped = false,
            (true, b'\\') => self.escaped = true,
            (_, b'"') => self.in_string = !self.in_string,
            (true, _) => {}
            (false, b'\n') => self.position.newlines.set(self.position.newlines.get() + 1),
            (false, b'[' | b'{') => {
                self.depth += 1;
                check_limit!(MAX_JSON_DEPTH, "the nesting", self.depth)?;
            }
            (false, b']' | b'}') => self.depth = self.depth.saturating_sub(1),
            (false, 0) => {
                return Err(Error::invalid(
                    "a NUL byte is not JSON; save the file as UTF-8, or as UTF-16 with a byte-order mark",
                ));
            }
            (false, 0x80..) => {
                return Err(Error::invalid(
                    "a character outside a string is not JSON, such as a curly quote, a no-break space or a second byte-order mark",
                ));
            }
            (false, _) => {}
        }
        check_limit!(MAX_JSON_VALUE_BYTES, "one JSON value", bytes)
    }
}

impl<R: BufRead> Read for Guard<'_, R> {
    #[inline]
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let (Some(&byte), Some(slot)) = (self.input.fill_buf()?.first(), out.first_mut()) else {
            return Ok(0);
        };
        self.input.consume(1);
        *slot = byte;
        self.admit(byte).map(|()| 1).map_err(io::Error::other)
    }
}

struct Walk<'a> {
    position: &'a Position,
    take: RefCell<&'a mut dyn FnMut(Found) -> Result<()>>,
    /// Our own error, which serde's cannot carry.
    failure: Cell<Option<Error>>,
}

/// Calls `take` with each item as soon as its last byte has been read.
pub(super) fn read_items(
    input: impl Read,
    take: &mut dyn FnMut(Found) -> Result<()>,
) -> Result<()> {
    let input = BufReader::with_capacity(
        1 << 16,
        DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input),
    );
    let position = Position::default();
    let mut parser = serde_json::Deserializer::from_reader(Guard {
        input,
        position: &position,
        depth: 0,
        in_string: false,
        escaped: false,
    });
    let walk = Walk { position: &position, take: RefCell::new(take), failure: Cell::new(None) };
    loop {
        // `end` fails with a syntax error exactly when another value follows.
        let outcome = match parser.end() {
            Ok(()) => return Ok(()),
            Err(more) if more.is_syntax() => {
                Level { walk: &walk, is_reply_data: false, is_listed: false }
                    .deserialize(&mut parser)
            }
            Err(error) => Err(error),
        };
        outcome.map_err(|error| {
            walk.failure.take().unwrap_or_else(|| explain(error, position.line()))
        })?;
    }
}

fn explain(error: serde_json::Error, line: u64) -> Error {
    if error.is_io() {
        return Error::from(io::Error::from(error)).within(format_args!("line {line}"));
    }
    let text = error.to_string();
    let cause = text.rsplit_once(" at line ").map_or(&*text, |(cause, _)| cause);
    let advice = match cause {
        _ if error.is_eof() => "; the input is cut short",
        "invalid unicode code point" => "; save the file as UTF-8",
        _ => "",
    };
    let column = Some(error.column())
        .filter(|&column| column > 0)
        .map(|column| format!(", column {column}"))
        .unwrap_or_default();
    Error::invalid(format_args!(
        "line {}{column}: {cause:.200}{advice}",
        if error.line() > 0 { error.line() as u64 } else { line }
    ))
}

#[derive(Clone, Copy)]
struct Level<'a, 'b> {
    walk: &'a Walk<'b>,
    /// Under a reply's `data`, a query may have given its result any name.
    is_reply_data: bool,
    is_listed: bool,
}

impl Level<'_, '_> {
    fn hand_over<E: de::Error>(&self, found: Found) -> Result<(), E> {
        self.walk.position.item_bytes.set(0);
        (self.walk.take.borrow_mut())(found).map_err(|error| {
            self.walk.failure.set(Some(error));
            E::custom("stopped")
        })
    }
}

impl<'de> DeserializeSeed<'de> for Level<'_, '_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Level<'_, '_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object or a list of objects")
    }

    fn visit_unit<E: de::Error>(self) -> Result<(), E> {
        if self.is_listed { self.hand_over(Found::Null) } else { Ok(()) }
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<(), A::Error> {
        let element = Level { is_reply_data: false, is_listed: true, ..self };
        while list.next_element_seed(element)?.is_some() {}
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<(), A::Error> {
        let position = self.walk.position;
        let (mut item, mut is_wrapper, mut is_marked) =
            (Item { line: position.line(), fields: Vec::new() }, false, false);
        let mut wrappers = BTreeSet::new();
        while let Some(name) = object.next_key::<String>()? {
            is_marked |= MARKS.contains(&&*name);
            if !is_marked
                && (WRAPPERS.contains(&&*name) || self.is_reply_data && name != "__typename")
            {
                is_wrapper = true;
                wrappers.insert(WRAPPERS.into_iter().find(|wrapper| *wrapper == name));
                let inner = Level { is_reply_data: name == "data", is_listed: false, ..self };
                object.next_value_seed(inner)?;
                continue;
            }
            let (line, value) = (position.line(), object.next_value::<Box<RawValue>>()?);
            if name == "errors" && !is_marked {
                is_wrapper = true;
                reply_error(&value, line)
                    .map_or(Ok(()), |error| self.hand_over(Found::Errors(error)))?;
            } else if item.fields.len() == MAX_FIELDS {
                return Err(de::Error::custom(format_args!(
                    "an object has more than {MAX_FIELDS} fields"
                )));
            } else {
                item.fields.push((name, line, value));
            }
        }
        if (is_wrapper || self.is_reply_data) && !is_marked {
            let names = item.fields.into_iter().map(|(name, ..)| name);
            let mut strays = names.filter(|name| !QUERY_FIELDS.contains(&name.as_str()));
            return strays.try_for_each(|name| self.hand_over(Found::Stray(name)));
        }
        // These came before the field that showed the object to be an item, and are not part of it.
        for name in wrappers.into_iter().flatten() {
            self.hand_over::<A::Error>(Found::Stray(name.into()))?;
        }
        self.hand_over(Found::Item(item))
    }
}

fn reply_error(errors: &RawValue, line: u64) -> Option<Error> {
    #[derive(serde::Deserialize)]
    struct ReplyError {
        message: String,
    }
    let message = match serde_json::from_str::<Option<Vec<ReplyError>>>(errors.get()) {
        Ok(errors) => errors?.into_iter().next()?.message,
        Err(_) => errors.get().into(),
    };
    let message: String = message.chars().take(300).collect();
    Some(Error::new(
        ErrorKind::InvalidInput,
        format_args!("line {line}: the reply has errors, the first being {message:?}"),
    ))
}
