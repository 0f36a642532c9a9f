//! The rows of `files`, and the value of the setting that names a file.

use super::{Key, Reader, Table, Writer, key, malformed};
use crate::error::Result;
use crate::model::{Blob, FileId, FileRow, Loose};

/// Every block of a file but the last has this size.
pub(crate) const BLOCK_BYTES: usize = 256 << 10;
const BLOCK: u8 = 0;
pub(crate) const LOOSE: u8 = 1;

pub(crate) fn blocks_of(id: FileId) -> Key {
    key::join(&[&[BLOCK], &id])
}

pub(crate) fn block_key(id: FileId, index: u32) -> Key {
    key::join(&[&blocks_of(id), &index.to_be_bytes()])
}

pub(crate) fn read_block(row: &[u8]) -> Result<Blob> {
    Reader::row(Table::Files, row, Reader::blob)
}

pub(crate) fn loose_key(id: FileId) -> Key {
    key::join(&[&[LOOSE], &id])
}

pub(crate) fn write_loose(out: &mut Writer, loose: &Loose) {
    if let Loose::Replaced { revision, key } = loose {
        out.number(*revision).raw(key);
    }
}

pub(crate) fn read_loose(key: &[u8], row: &[u8]) -> Result<(FileId, Loose)> {
    let id = Reader::row(Table::Files, key.get(1..).unwrap_or_default(), Reader::array)?;
    Reader::row(Table::Files, row, |row| match row.is_empty() {
        true => Ok((id, Loose::Unowned)),
        false => Ok((id, Loose::Replaced { revision: row.number()?, key: row.rest().into() })),
    })
}

pub(crate) fn file_row(file: &FileRow) -> Vec<u8> {
    Writer::default().number(file.owner).raw(&file.id).number(file.bytes).raw(&file.digest).finish()
}

pub(crate) fn read_file_row(value: &[u8]) -> Result<FileRow> {
    Reader::row(Table::Settings, value, |value| {
        let (owner, id) = (value.number()?, value.array()?);
        Ok(FileRow { owner, id, bytes: value.number()?, digest: value.array()? })
    })
}

pub(super) fn check(key: &[u8], row: &[u8]) -> Result<()> {
    match key {
        [BLOCK, rest @ ..] if rest.len() == size_of::<FileId>() + 4 => read_block(row).map(drop),
        [LOOSE, ..] => read_loose(key, row).map(drop),
        _ => Err(Table::Files.damage(malformed())),
    }
}
