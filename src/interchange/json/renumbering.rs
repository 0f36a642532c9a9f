//! Reads a table of new numbers for types.

use std::fmt;
use std::io::Read;

use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::de::{self, Deserializer as _, MapAccess, Visitor};
use serde_json::Value;

use crate::error::{Error, Result};
use crate::limits::check_limit;
use crate::maintenance::Renumbering;

/// Reads an object such as `{"300": 400, "oldname": 401}`. A key of digits is a type's number, and any
/// other its name.
///
/// ```
/// let swap = chunkvault::json::read_renumbering(&br#"{"3": 4, "4": 3}"#[..])?;
/// # Ok::<(), chunkvault::Error>(())
/// ```
///
/// # Errors
/// `InvalidInput`, which names the line; `OverLimit`; and those of `input`.
pub fn read_renumbering(input: impl Read) -> Result<Renumbering> {
    let (most, mut text) = (crate::limits::MAX_BLOB_BYTES as u64, Vec::new());
    let mut decoding = DecodeReaderBytesBuilder::new();
    decoding
        .utf8_passthru(true)
        .strip_bom(true)
        .build(input)
        .take(most + 1)
        .read_to_end(&mut text)?;
    check_limit!(MAX_BLOB_BYTES, "the table", text.len())?;
    let mut json = serde_json::Deserializer::from_slice(&text);
    let table = json.deserialize_map(Table).and_then(|table| json.end().map(|()| table));
    table.map_err(Error::invalid)
}

/// Unlike a map, it sees a key that comes twice.
struct Table;

impl<'de> Visitor<'de> for Table {
    type Value = Renumbering;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(r#"a table such as {"300": 400, "oldname": 401}"#)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Renumbering, A::Error> {
        let mut table = Renumbering::new();
        while let Some((from, to)) = entries.next_entry::<String, Value>()? {
            let number = |text: &str| {
                let wrong = |_| {
                    de::Error::custom(format_args!("{text} is no type: those go from 0 to 65535"))
                };
                text.trim().parse::<u16>().map_err(wrong)
            };
            let to = to.as_str().map_or_else(|| number(&to.to_string()), number)?;
            let digits = from.trim().trim_start_matches('-');
            table = match !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit()) {
                true => table.number(number(&from)?, to),
                false => table.name(&from, to),
            };
        }
        Ok(table)
    }
}
