//! The rows of `save_points`, and of `kept`, which has what other rows were at those points.

use super::{Key, Reader, Table, Writer, key, malformed, meta};
use crate::error::Result;
use crate::model::SavePoint;

/// A row of `kept` that is there while the rows of dropped points are being freed.
pub(crate) const SWEEP: &[u8] = &[];

/// Whether save points keep the earlier values of a row. They show the present journal up to their
/// revision, so that a purge and retention reach them too. A pyramid is only derived.
pub(crate) fn is_kept(table: Table, key: &[u8]) -> bool {
    let is_of_the_world = |prefix: &&[u8]| key.starts_with(prefix);
    match table {
        Table::Meta => {
            [meta::DROPPED, meta::GONE, meta::LOST, meta::PIN].iter().any(is_of_the_world)
        }
        _ => has_kept_rows(table),
    }
}

pub(crate) fn has_kept_rows(table: Table) -> bool {
    let is_journal =
        matches!(table, Table::Journal | Table::JournalByChunk | Table::JournalByActor);
    !is_journal && !matches!(table, Table::Pyramid | Table::SavePoints | Table::Kept)
}

pub(crate) fn point_key(revision: u64) -> Key {
    key::join(&[&revision.to_be_bytes()])
}

pub(crate) fn parse_point_key(key: &[u8]) -> Result<u64> {
    Reader::row(Table::SavePoints, key, Reader::be_u64)
}

pub(crate) fn write_point(out: &mut Writer, point: &SavePoint) {
    out.flags([point.is_scheduled]).signed(point.time).raw(point.name.as_bytes());
}

pub(crate) fn read_point(key: &[u8], row: &[u8]) -> Result<SavePoint> {
    let revision = parse_point_key(key)?;
    Reader::row(Table::SavePoints, row, |row| {
        let ([is_scheduled], time) = (row.flags()?, row.signed()?);
        Ok(SavePoint { name: row.rest_as_text()?.into(), revision, time, is_scheduled })
    })
}

/// Below the keys in `kept` of this row and of all later ones. Its zeros are escaped, so that the
/// rows keep their order although a revision follows.
pub(crate) fn kept_from(table: Table, key: &[u8]) -> Key {
    let mut escaped = Key::with_capacity(2 * key.len() + 11);
    escaped.push(table as u8);
    for &byte in key {
        escaped.push(byte);
        if byte == 0 {
            escaped.push(u8::MAX);
        }
    }
    escaped
}

/// The key of what a row was at the save point of a revision.
pub(crate) fn kept_key(table: Table, key: &[u8], revision: u64) -> Key {
    let mut kept = kept_from(table, key);
    kept.extend_from_slice(&[0, 0]);
    kept.extend_from_slice(&revision.to_be_bytes());
    kept
}

/// What a key of `kept` names.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct KeptKey {
    pub table: Table,
    pub key: Key,
    pub revision: u64,
}

impl KeptKey {
    pub fn parse(kept: &[u8]) -> Result<Self> {
        Reader::row(Table::Kept, kept, |kept| {
            let table = *Table::ALL.get(usize::from(kept.byte()?)).ok_or_else(malformed)?;
            let mut key = Key::new();
            loop {
                match kept.byte()? {
                    0 => match kept.byte()? {
                        0 => break,
                        u8::MAX => key.push(0),
                        _ => return Err(malformed()),
                    },
                    byte => key.push(byte),
                }
            }
            let revision = kept.be_u64()?;
            is_kept(table, &key).then_some(Self { table, key, revision }).ok_or_else(malformed)
        })
    }

    pub fn is_of(&self, table: Table, key: &[u8]) -> bool {
        self.table == table && *self.key == *key
    }
}

/// What a row was.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Earlier<'a> {
    Absent,
    Value(&'a [u8]),
    /// It failed its checksum when it was replaced.
    Damaged,
}

impl<'a> Earlier<'a> {
    pub fn of(value: Option<&'a [u8]>) -> Self {
        value.map_or(Self::Absent, Self::Value)
    }

    pub fn to_row(self) -> Vec<u8> {
        match self {
            Self::Absent => vec![0],
            Self::Value(value) => [&[1], value].concat(),
            Self::Damaged => vec![2],
        }
    }

    pub fn read(row: &'a [u8]) -> Result<Self> {
        match row {
            [0] => Ok(Self::Absent),
            [1, value @ ..] => Ok(Self::Value(value)),
            [2] => Ok(Self::Damaged),
            _ => Err(Table::Kept.damage(malformed())),
        }
    }

    /// `None` if there was no such row in `table`.
    pub fn value(self, table: Table) -> Option<Result<&'a [u8]>> {
        match self {
            Self::Absent => None,
            Self::Value(value) => Some(Ok(value)),
            Self::Damaged => Some(Err(table.damage("a row had failed its checksum by then"))),
        }
    }
}

/// The row under [`SWEEP`].
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Sweep {
    /// The commit that last dropped a point.
    pub asked_at: u64,
    /// The key in `kept` that it goes on from.
    pub next: Key,
}

impl Sweep {
    pub fn write(&self, out: &mut Writer) {
        out.number(self.asked_at).raw(&self.next);
    }

    pub fn read(row: &[u8]) -> Result<Self> {
        Reader::row(Table::Kept, row, |row| {
            Ok(Self { asked_at: row.number()?, next: row.rest().into() })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn kept_keys_have_the_order_of_their_rows() -> Result<()> {
        let keys: [&[u8]; 7] = [&[], &[0], &[0, 0], &[0, 1], &[0, 255], &[1], &[255, 0]];
        let mut last = Key::new();
        for key in keys {
            assert!(kept_from(Table::Records, key) > last);
            for revision in [0, 255, u64::MAX] {
                let kept = kept_key(Table::Records, key, revision);
                let named = KeptKey { table: Table::Records, key: key.into(), revision };
                assert_eq!(KeptKey::parse(&kept)?, named);
                assert!(kept > last && kept > kept_from(Table::Records, key));
                last = kept;
            }
        }
        Ok(())
    }
}
