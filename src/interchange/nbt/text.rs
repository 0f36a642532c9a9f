//! NBT as the text that Minecraft's commands use.

use super::read::decode_text;
use super::{BYTE, BYTES, COMPOUND, Compound, DOUBLE, FLOAT, INTS, LIST, LONG, LONGS, SHORT, Tag};

/// Each level is read once more than the one above it, so the deepest are left unsaid.
const MAX_DEPTH: usize = 32;

/// `None` if the bytes are no NBT file.
pub(crate) fn as_text(file: &[u8]) -> Option<String> {
    let mut text = String::new();
    write_fields(&mut text, Compound::of_file(file).ok()?.0, 0);
    Some(text)
}

fn write_fields<'a>(
    text: &mut String,
    fields: impl IntoIterator<Item = (&'a [u8], Tag<'a>)>,
    depth: usize,
) {
    text.push('{');
    for (index, (name, tag)) in fields.into_iter().enumerate() {
        text.push_str(if index > 0 { ", " } else { "" });
        let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-.+".contains(byte);
        match !name.is_empty() && name.iter().all(is_plain) {
            true => text.push_str(&String::from_utf8_lossy(name)),
            false => write_quoted(text, name),
        }
        text.push_str(": ");
        write_value(text, tag, depth + 1);
    }
    text.push('}');
}

fn write_quoted(text: &mut String, bytes: &[u8]) {
    let string = decode_text(bytes).unwrap_or_else(|| String::from_utf8_lossy(bytes));
    text.extend(["\"", &string.replace('\\', "\\\\").replace('"', "\\\""), "\""]);
}

fn write_value(text: &mut String, tag: Tag<'_>, depth: usize) {
    let (integer, number) = (tag.integer().unwrap_or(0), tag.number().unwrap_or(0.0));
    let array = |letter: char, kind: u8, width: usize| {
        let items = tag.body.get(4..).unwrap_or_default().chunks(width);
        let mut text = format!("[{letter};");
        for (index, body) in items.enumerate() {
            text.push_str(if index > 0 { ", " } else { " " });
            write_value(&mut text, Tag { kind, body }, depth);
        }
        text + "]"
    };
    let written = match tag.kind {
        COMPOUND | LIST if depth > MAX_DEPTH => "…".into(),
        COMPOUND => return write_fields(text, tag.fields(), depth),
        LIST => {
            text.push('[');
            for (index, item) in tag.items().enumerate() {
                text.push_str(if index > 0 { ", " } else { "" });
                write_value(text, item, depth + 1);
            }
            "]".into()
        }
        super::STRING => return write_quoted(text, tag.body.get(2..).unwrap_or_default()),
        BYTE => format!("{integer}b"),
        SHORT => format!("{integer}s"),
        LONG => format!("{integer}L"),
        FLOAT => format!("{:?}f", number as f32),
        DOUBLE => format!("{number:?}d"),
        BYTES => array('B', BYTE, 1),
        INTS => array('I', super::INT, 4),
        LONGS => array('L', LONG, 8),
        _ => integer.to_string(),
    };
    text.push_str(&written);
}
