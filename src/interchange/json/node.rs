//! Reads values out of JSON text, and names the line and the field of what it cannot read.

use std::collections::BTreeSet;
use std::fmt;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_PAD_INDIFFERENT;
use indexmap::IndexMap;
use serde::de::{self, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use super::items::Item;
use crate::error::Error;

/// Above this a float has lost digits.
const MAX_EXACT_FLOAT: f64 = (1_u64 << 53) as f64;
pub(super) const MAX_UNKNOWN_FIELDS: usize = 100;
const AXES: [&str; 4] = ["x", "y", "z", "w"];

pub(super) struct Fault {
    /// Where in memory the offending text starts, from which its line follows.
    address: usize,
    path: String,
    cause: String,
}

pub(super) type Parsed<T> = Result<T, Fault>;

impl Fault {
    fn under(mut self, step: impl fmt::Display) -> Self {
        let dot = if self.path.is_empty() || self.path.starts_with('[') { "" } else { "." };
        self.path = format!("{step}{dot}{}", self.path);
        self
    }
}

impl Item {
    /// Parses the item. A fault comes back with its line and its field.
    pub fn parse<T>(&self, parse: impl FnOnce(&mut Object<'_>) -> Parsed<T>) -> Result<T, Error> {
        let fields = self.fields.iter().map(|(name, _, value)| (name.clone(), Node(value.get())));
        Object::new(Node(""), fields).and_then(|mut object| parse(&mut object)).map_err(|fault| {
            let line = self.fields.iter().find_map(|(_, line, value)| {
                let before = value
                    .get()
                    .as_bytes()
                    .get(..fault.address.checked_sub(value.get().as_ptr().addr())?)?;
                Some(line + before.iter().filter(|&&byte| byte == b'\n').count() as u64)
            });
            let field = if fault.path.is_empty() {
                String::new()
            } else {
                format!(", field {}", fault.path)
            };
            Error::invalid(format_args!(
                "line {}{field}: {}",
                line.unwrap_or(self.line),
                fault.cause
            ))
        })
    }
}

/// The text of one well-formed value.
#[derive(Clone, Copy)]
pub(super) struct Node<'a>(&'a str);

impl<'a> Node<'a> {
    pub fn fault(self, cause: impl fmt::Display) -> Fault {
        Fault { address: self.0.as_ptr().addr(), path: String::new(), cause: cause.to_string() }
    }

    fn unexpected(self, wanted: impl fmt::Display) -> Fault {
        let shown: String =
            self.0.chars().take(40).map(|c| if c.is_control() { ' ' } else { c }).collect();
        self.fault(format_args!(
            "expected {wanted}, found {shown}{}",
            if self.0.chars().nth(40).is_some() { "..." } else { "" }
        ))
    }

    /// A string, or a number as it is written.
    pub fn text(self) -> Parsed<String> {
        match self.0.as_bytes().first() {
            Some(b'"') => serde_json::from_str(self.0)
                .map_err(|_| self.fault("the text has a \\u escape that is half of a pair")),
            Some(b'-' | b'0'..=b'9') => Ok(self.0.into()),
            _ => Err(self.unexpected("text")),
        }
    }

    pub fn boolean(self) -> Parsed<bool> {
        self.0.parse().map_err(|_| self.unexpected("true or false"))
    }

    /// A whole number, also as a string or as `3.0`.
    pub fn integer<T: TryFrom<i128>>(self) -> Parsed<T> {
        let text = self.0.trim_matches('"');
        let exact = |float: &f64| float.fract() == 0.0 && float.abs() < MAX_EXACT_FLOAT;
        let number = text
            .parse::<i128>()
            .ok()
            .or_else(|| text.parse().ok().filter(exact).map(|float: f64| float as i128));
        let number = number.ok_or_else(|| self.unexpected("a whole number in full"))?;
        let signed = if T::try_from(-1).is_ok() { "a signed" } else { "an unsigned" };
        T::try_from(number).map_err(|_| {
            self.fault(format_args!(
                "{number} does not fit {signed} {}-bit number",
                8 * size_of::<T>()
            ))
        })
    }

    pub fn voxel_type(self) -> Parsed<u16> {
        let number = self.integer::<i64>()?;
        let refusal = |_| self.fault(format_args!("{number} is no type: they go from 0 to 65535"));
        number.try_into().map_err(refusal)
    }

    /// The borrowed chunk JSON writes the types above 32,767 as negative numbers, and so did the
    /// palettes of the first release's full exports.
    pub fn voxel_type_of_either_sign(self) -> Parsed<u16> {
        self.integer().map(i16::cast_unsigned).or_else(|_| self.voxel_type())
    }

    pub fn float(self) -> Parsed<f32> {
        let number =
            self.0.trim_matches('"').parse().ok().filter(|number: &f32| number.is_finite());
        number.ok_or_else(|| self.unexpected("a number that fits a 32-bit float"))
    }

    pub fn bytes(self) -> Parsed<Vec<u8>> {
        if !self.0.starts_with('"') {
            return Err(self.unexpected("base64 text"));
        }
        STANDARD_PAD_INDIFFERENT
            .decode(self.text()?)
            .map_err(|error| self.fault(format_args!("this is not base64: {error}")))
    }

    /// RFC 3339, or Unix milliseconds.
    pub fn time(self) -> Parsed<i64> {
        let time = match self.0.starts_with('"') {
            true => self.text()?.parse::<jiff::Timestamp>().ok(),
            false => self
                .integer()
                .ok()
                .and_then(|millis| jiff::Timestamp::from_millisecond(millis).ok()),
        };
        let millis = time.map(|time| time.as_nanosecond().div_euclid(1_000_000) as i64);
        millis.ok_or_else(|| {
            self.unexpected("a time with its zone, such as 2026-08-27T15:49:06.103Z")
        })
    }

    pub fn list<T>(self, parse: impl FnMut(Node<'a>) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut fault = None;
        let items = serde_json::Deserializer::from_str(self.0)
            .deserialize_seq(Elements { parse, fault: &mut fault });
        items.map_err(|_| fault.unwrap_or_else(|| self.unexpected("a list")))
    }

    /// `[x, y, z]` or `{"x": .., "y": .., "z": ..}`, and so on for four.
    pub fn vector<T, const N: usize>(self, parse: fn(Node<'a>) -> Parsed<T>) -> Parsed<[T; N]> {
        let numbers = match self.0.as_bytes().first() {
            Some(b'[') => self.list(parse)?,
            Some(b'{') => {
                let mut object = self.object()?;
                AXES.into_iter()
                    .take(N)
                    .map(|axis| object.required(axis, parse))
                    .collect::<Parsed<_>>()?
            }
            _ => Vec::new(),
        };
        numbers.try_into().map_err(|_| self.unexpected(format_args!("{N} numbers")))
    }

    pub fn object(self) -> Parsed<Object<'a>> {
        let fields = serde_json::Deserializer::from_str(self.0)
            .deserialize_map(Fields)
            .map_err(|_| self.unexpected("an object"))?;
        Object::new(self, fields.into_iter())
    }
}

/// The fields that have not been taken yet.
pub(super) struct Object<'a> {
    node: Node<'a>,
    fields: IndexMap<String, Node<'a>, foldhash::fast::RandomState>,
}

impl<'a> Object<'a> {
    fn new(node: Node<'a>, given: impl Iterator<Item = (String, Node<'a>)>) -> Parsed<Self> {
        let mut fields = IndexMap::default();
        for (name, value) in given {
            if let (index, Some(_)) = fields.insert_full(name, value) {
                return Err(value
                    .fault("it is given twice")
                    .under(shown(fields.keys()[index].as_str())));
            }
        }
        Ok(Self { node, fields })
    }

    pub fn has(&self, name: &str) -> bool {
        self.fields.contains_key(name)
    }

    pub fn fault(&self, cause: impl fmt::Display) -> Fault {
        self.node.fault(cause)
    }

    /// `None` if the field is missing, and `Some(None)` if it is null.
    pub fn nullable<T>(
        &mut self,
        name: &str,
        parse: impl FnOnce(Node<'a>) -> Parsed<T>,
    ) -> Parsed<Option<Option<T>>> {
        let value = self
            .fields
            .swap_remove(name)
            .map(|node| (node.0 != "null").then(|| parse(node)).transpose());
        value.transpose().map_err(|fault| fault.under(name))
    }

    pub fn optional<T>(
        &mut self,
        name: &str,
        parse: impl FnOnce(Node<'a>) -> Parsed<T>,
    ) -> Parsed<Option<T>> {
        self.nullable(name, parse).map(Option::flatten)
    }

    pub fn or_default<T: Default>(
        &mut self,
        name: &str,
        parse: impl FnOnce(Node<'a>) -> Parsed<T>,
    ) -> Parsed<T> {
        self.optional(name, parse).map(Option::unwrap_or_default)
    }

    pub fn required<T>(
        &mut self,
        name: &str,
        parse: impl FnOnce(Node<'a>) -> Parsed<T>,
    ) -> Parsed<T> {
        self.optional(name, parse)?.ok_or_else(|| {
            let lookalike = self.fields.keys().find(|other| other.eq_ignore_ascii_case(name));
            let hint = lookalike
                .map(|other| format!("; there is {other:?}, but names are case-sensitive"))
                .unwrap_or_default();
            self.fault(format_args!("it is missing{hint}")).under(name)
        })
    }

    /// Parses every field, for an object that is a map.
    pub fn entries<T>(self, mut parse: impl FnMut(&str, Node<'a>) -> Parsed<T>) -> Parsed<Vec<T>> {
        self.fields
            .into_iter()
            .map(|(name, node)| parse(&name, node).map_err(|fault| fault.under(shown(&name))))
            .collect()
    }

    /// Notes what a vector in the form of an object has besides its `N` axes. Call it before taking the field.
    pub fn note_beside_axes<const N: usize>(&self, name: &str, unknown: &mut BTreeSet<String>) {
        let has_more = |node: &&Node<'_>| node.0.bytes().filter(|&byte| byte == b':').count() > N;
        if let Some(Ok(mut vector)) =
            self.fields.get(name).filter(has_more).map(|node| node.object())
        {
            AXES.iter().take(N).for_each(|axis| _ = vector.fields.swap_remove(*axis));
            vector.finish(&format!("{name}."), unknown);
        }
    }

    /// Notes the names of the fields that nobody took.
    pub fn finish(&self, within: &str, unknown: &mut BTreeSet<String>) {
        for name in self.fields.keys().filter(|name| *name != "__typename") {
            note_unknown(within, name, unknown);
        }
    }
}

pub(super) fn note_unknown(within: &str, name: &str, unknown: &mut BTreeSet<String>) {
    if unknown.len() < MAX_UNKNOWN_FIELDS {
        unknown.insert(format!("{within}{}", shown(name)));
    }
}

fn shown(name: &str) -> String {
    name.escape_debug().take(80).collect()
}

struct Fields;

impl<'a> Visitor<'a> for Fields {
    type Value = Vec<(String, Node<'a>)>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut object: A) -> Result<Self::Value, A::Error> {
        let entries =
            std::iter::from_fn(|| object.next_entry::<String, &'a RawValue>().transpose());
        entries.map(|entry| entry.map(|(name, value)| (name, Node(value.get())))).collect()
    }
}

/// Parses each element as it comes, so that a long list of the wrong thing fails at its first.
struct Elements<'f, P> {
    parse: P,
    fault: &'f mut Option<Fault>,
}

impl<'a, T, P: FnMut(Node<'a>) -> Parsed<T>> Visitor<'a> for Elements<'_, P> {
    type Value = Vec<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list")
    }

    fn visit_seq<A: SeqAccess<'a>>(mut self, mut list: A) -> Result<Vec<T>, A::Error> {
        let mut items = Vec::new();
        while let Some(value) = list.next_element::<&'a RawValue>()? {
            match (self.parse)(Node(value.get())) {
                Ok(item) => items.push(item),
                Err(fault) => {
                    *self.fault = Some(fault.under(format_args!("[{}]", items.len())));
                    return Err(de::Error::custom("stopped"));
                }
            }
        }
        Ok(items)
    }
}
