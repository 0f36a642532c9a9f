//! What can be said of any row, whatever its table.

use super::grid::{
    read_channel_info, read_directory, read_grid, read_identity, read_place, read_setting,
    read_type_info,
};
use super::journal::{
    read_chunk_delta, read_entries, read_header, read_record_delta, read_setting_delta,
};
use super::record::{RecordRow, read_record};
use super::save_point::{Earlier, KeptKey, SWEEP, Sweep, read_point};
use super::{Format, Reader, Table, chunk, file, key, malformed, meta, pyramid};
use crate::error::Result;
use crate::model::Entry;
use crate::page::{Page, Samples};

/// Decodes a row in full, by itself.
pub(crate) fn check(table: Table, key: &[u8], row: &[u8]) -> Result<()> {
    let empty = || Reader::row(table, row, |_| Ok(()));
    match table {
        Table::Meta => check_meta(key, row),
        Table::Grids => match *key == *key::grid(read_grid(row)?.identity.number) {
            true => Ok(()),
            false => Err(table.damage(malformed())),
        },
        Table::GridIndex if key.first() == Some(&0) => read_identity(row).map(drop),
        Table::GridIndex => Reader::row(table, key, |key| key.raw(9)).and_then(|_| empty()),
        Table::Settings => match (key.get(4), read_setting(row)?) {
            (Some(&key::TYPE_TAG), Some(value)) => read_type_info(&value).map(drop),
            (Some(&key::CHANNEL_TAG), Some(value)) => {
                let number =
                    Reader::row(table, key.get(5..).unwrap_or_default(), Reader::channel_number)?;
                read_channel_info(number, &value).map(drop)
            }
            (Some(&key::FILE_TAG), Some(value)) => file::read_file_row(&value).map(drop),
            (Some(&(key::TYPE_TAG | key::SETTING_TAG | key::FILE_TAG)), _) => Ok(()),
            _ => Err(table.damage(malformed())),
        },
        Table::Parts => {
            let part = chunk::read_part(key::parse_chunk(table, key)?.1, row)?;
            part.and_then(|part| part.page)
                .map(Page::decode)
                .transpose()
                .map(drop)
                .map_err(|error| table.damage(error))
        }
        Table::Places => {
            Reader::row(table, key, Reader::place).and_then(|_| read_place(row)).map(drop)
        }
        Table::Directory => {
            Reader::row(table, key, Reader::be_u64).and_then(|_| read_directory(row)).map(drop)
        }
        Table::Overrides => {
            key::parse_override(key).and_then(|_| chunk::read_override(row)).map(drop)
        }
        Table::Blobs => match key::parse_blob(key)?.1 {
            Some(level) => chunk::read_lod(level, row).map(drop),
            None => chunk::read_state(row).map(drop),
        },
        Table::Records => read_record(record_key(key)?, row).map(drop),
        Table::RecordsByPlace | Table::RecordsByHolder => {
            key::parse_record_index(table, key).and_then(|_| empty())
        }
        Table::Journal => {
            let entries = if key::parse_journal(key)?.1 == 0 { read_header(row)?.1 } else { row };
            read_entries(entries)?.iter().try_for_each(check_values)
        }
        Table::JournalByChunk | Table::JournalByActor => {
            key::parse_newest_first(table, key).and_then(|_| empty())
        }
        Table::Channels => {
            key::parse_channel_page(key)?;
            Samples::decode(row).map(drop).map_err(|error| table.damage(error))
        }
        Table::Files => file::check(key, row),
        Table::Terrain => {
            key::parse_chunk(table, key)?;
            Page::decode(row).map(drop).map_err(|error| table.damage(error))
        }
        Table::Pyramid => pyramid::check(key, row),
        Table::SavePoints => read_point(key, row).map(drop),
        Table::Kept if key == SWEEP => Sweep::read(row).map(drop),
        Table::Kept => match (KeptKey::parse(key)?, Earlier::read(row)?) {
            (kept, Earlier::Value(value)) => check(kept.table, &kept.key, value),
            (_, Earlier::Absent | Earlier::Damaged) => Ok(()),
        },
        Table::Remote => {
            key::parse_chunk(table, key).and_then(|_| chunk::read_sync_mark(row)).map(drop)
        }
    }
}

pub(crate) fn record_key(key: &[u8]) -> Result<&str> {
    Reader::row(Table::Records, key, Reader::rest_as_text)
}

fn check_meta(key: &[u8], row: &[u8]) -> Result<()> {
    match key {
        meta::FORMAT | meta::FORMAT_COPY => Format::read(row).map(drop),
        meta::IDS => meta::Ids::read(row).map(drop),
        meta::REVISIONS => meta::Revisions::read(row).map(drop),
        meta::JOURNAL => meta::read_journal_state(row).map(drop),
        meta::BACKUP => meta::BackupSeal::read(row).map(drop),
        meta::REPLICA => super::stream::Position::read(row).map(drop),
        meta::NEXT_GRID => meta::read_number::<u32>(row).map(drop),
        _ if key.starts_with(meta::GONE) => meta::read_time(row).map(drop),
        _ if key.starts_with(meta::DROPPED) => meta::parse_dropped(key).map(drop),
        _ if key.starts_with(meta::LOST) || key.starts_with(meta::PIN) => {
            meta::read_number::<u64>(row).map(drop)
        }
        _ => Err(Table::Meta.damage("it has a row that this format does not")),
    }
}

fn check_values(entry: &Entry<'_>) -> Result<()> {
    match *entry {
        _ if entry.values().is_empty() => Ok(()),
        Entry::Chunk { values, .. } => read_chunk_delta(values).map(drop),
        Entry::Setting { values, .. } => read_setting_delta(values).map(drop),
        Entry::Record { key, values, .. } => read_record_delta(values)?
            .before
            .map(|row| read_record(key, &row))
            .transpose()
            .map(drop),
        Entry::Scope { .. } => Ok(()),
    }
}

/// The grid that takes this row with it when it is dropped.
pub(crate) fn owner(table: Table, key: &[u8], row: &[u8]) -> Result<Option<u32>> {
    let number_at = |offset: usize| {
        Reader(key.get(offset..).unwrap_or_default())
            .be_u32()
            .map(Some)
            .map_err(|error| table.damage(error))
    };
    match table {
        _ if table.sweep_turn().is_some() => number_at(0),
        Table::RecordsByHolder => {
            number_at(key.len() - key::parse_record_index(table, key)?.len() - 4)
        }
        Table::Directory => Ok(Some(read_directory(row)?.0)),
        Table::Records => Ok(match read_record(record_key(key)?, row)? {
            RecordRow::Live(_, spot) => Some(spot.scope),
            RecordRow::Deleted(_) => None,
        }),
        _ => Ok(None),
    }
}
