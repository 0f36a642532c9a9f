//! For the fuzzer: what a decoder accepts, its encoder must write so that it reads back the same.
#![allow(clippy::unwrap_used)]

use std::fmt::Debug;

use super::record::RecordRow;
use super::{Format, Table, Writer, chunk, grid, journal, key, meta, record, row};
use crate::error::Result;
use crate::model::Entry;
use crate::page::{Effort, Samples};

fn again<T: PartialEq + Debug>(
    bytes: &[u8],
    read: impl Fn(&[u8]) -> Result<T>,
    write: impl FnOnce(&mut Writer, &T),
) {
    let (first, mut out) = (read(bytes).unwrap(), Writer::default());
    write(&mut out, &first);
    assert_eq!(read(&out.0).unwrap(), first);
}

/// Returns whether the row decodes.
///
/// # Panics
/// If it does, but does not survive being written and read again.
pub fn round_trip_row(table: u8, key: &[u8], value: &[u8]) -> bool {
    let Some(&table) =
        Table::ALL.get(usize::from(table)).filter(|&&table| row::check(table, key, value).is_ok())
    else {
        return false;
    };
    row::owner(table, key, value).ok();
    match table {
        Table::Meta if key == meta::FORMAT => {
            again(value, Format::read, |out, format| _ = out.raw(&format.to_row()))
        }
        Table::Meta if key == meta::JOURNAL => {
            again(value, meta::read_journal_state, meta::write_journal_state)
        }
        Table::Meta if key == meta::REVISIONS => {
            again(value, meta::Revisions::read, |out, revisions| _ = out.raw(&revisions.to_row()))
        }
        Table::Grids => again(value, grid::read_grid, grid::write_grid),
        Table::GridIndex if key.first() == Some(&0) => {
            again(value, grid::read_identity, grid::write_identity)
        }
        Table::Settings => again(value, grid::read_setting, |out, value| {
            grid::write_setting(out, value.as_deref())
        }),
        Table::Parts => {
            let (number, at) = key::parse_chunk(table, key).unwrap();
            assert_eq!(*key::chunk(number, at), *key);
            let read = |row: &[u8]| {
                Ok(chunk::read_part(at, row)?
                    .map(|part| (part.head, part.page.map(<[u8]>::to_vec))))
            };
            again(value, read, |out, part| {
                part.iter()
                    .for_each(|(head, page)| chunk::write_part(out, at, head, page.as_deref()))
            });
        }
        Table::Places => again(value, grid::read_place, |out, id| grid::write_place(out, *id)),
        Table::Directory => again(value, grid::read_directory, |out, (number, part)| {
            grid::write_directory(out, *number, part)
        }),
        Table::Overrides => again(value, chunk::read_override, chunk::write_override),
        Table::Blobs => match key::parse_blob(key).unwrap().1 {
            Some(level) => again(value, |row| chunk::read_lod(level, row), chunk::write_lod),
            None => again(value, chunk::read_state, |out, state| chunk::write_state(out, state)),
        },
        Table::Records => again(
            value,
            |value| record::read_record(row::record_key(key)?, value),
            |out, row| match row {
                RecordRow::Live(live, spot) => {
                    record::write_record(out, live.storable().unwrap(), *spot)
                }
                RecordRow::Deleted(marker) => record::write_marker(out, *marker),
            },
        ),
        Table::Journal => journal_row(key::parse_journal(key).unwrap().1 == 0, value),
        Table::Remote => again(value, chunk::read_sync_mark, chunk::write_sync_mark),
        Table::Pyramid if key.len() == 4 => again(value, super::pyramid::read_plan, |out, plan| {
            _ = super::pyramid::write_plan(out, plan)
        }),
        Table::Channels => {
            again(value, Samples::decode, |out, page| _ = out.raw(&page.encode(Effort::Fast)))
        }
        _ => {}
    }
    true
}

fn journal_row(is_first: bool, value: &[u8]) {
    fn read(is_first: bool, row: &[u8]) -> (Option<crate::model::CommitHeader>, Vec<Entry<'_>>) {
        let (header, entries) = if is_first {
            journal::read_header(row).map(|(header, rest)| (Some(header), rest)).unwrap()
        } else {
            (None, row)
        };
        (header, journal::read_entries(entries).unwrap())
    }
    let (header, entries) = read(is_first, value);
    let mut row = journal::RowWriter::new(header.as_ref());
    for entry in &entries {
        row.push(entry);
        if let Entry::Chunk { values: values @ [_, ..], .. } = entry {
            let (delta, mut out) = (journal::read_chunk_delta(values).unwrap(), Writer::default());
            journal::write_chunk_delta(&mut out, &delta);
            let second = journal::read_chunk_delta(&out.0).unwrap();
            assert_eq!(
                (second.voxel_edits(None), second.state, second.old_lods, second.channels),
                (delta.voxel_edits(None), delta.state, delta.old_lods, delta.channels)
            );
        }
    }
    assert_eq!(read(is_first, &row.finish()), (header, entries));
}
