//! Finding the rows of an area, in spatial order.

use std::ops::Range;
use std::sync::Arc;

use crate::access::snapshot::GridReader;
use crate::error::{Error, Result};
use crate::format::chunk::DELETED;
use crate::format::{Reader, Span, Table, key};
use crate::keys::{Area, Coord, morton};
use crate::storage::{Step, Tables};

/// A seek costs about as much as stepping over this many rows.
const ROWS_PER_SEEK: u128 = 8;
const USUAL_ROW_BYTES: usize = 640;

impl Tables {
    /// Visits the rows whose keys are `prefix`, a cell in `area`, and anything more, from the key
    /// `from` on. It skips the stretches of the spatial order that lie outside the area. A damaged
    /// row comes as an error, at a coordinate that cannot be trusted.
    pub(crate) fn scan_area(
        &self,
        table: Table,
        prefix: &[u8],
        area: Area,
        from: &[u8],
        mut visit: impl FnMut(Coord, &[u8], Result<&[u8]>) -> Result<Step>,
    ) -> Result<()> {
        let cell_key = |code: u128| key::join(&[prefix, &key::code_bytes(code)]);
        let span = Span::through(
            cell_key(morton::encode(area.min())),
            &cell_key(morton::encode(area.max())),
        );
        let (mut next_inside, mut stepped) = (0, 0);
        self.scan_past_damage(table, &span.from(from), |key, row| {
            let code = Reader(key.get(prefix.len()..).unwrap_or_default()).code();
            let code = match (code, &row) {
                (Ok(code), Ok(_)) => code,
                (code, Err(_)) => return visit(code.map_or([0; 3], morton::decode), key, row),
                (Err(error), Ok(_)) => return Err(table.damage(error)),
            };
            if code >= next_inside {
                let at = morton::decode(code);
                if area.contains(at) {
                    return visit(at, key, row);
                }
                let Some(next) = morton::next_inside(code, area) else { return Ok(Step::Stop) };
                (next_inside, stepped) = (next, 0);
            }
            stepped += 1;
            let is_near = next_inside - code <= ROWS_PER_SEEK && stepped <= ROWS_PER_SEEK;
            Ok(if is_near { Step::Next } else { Step::SkipTo(cell_key(next_inside)) })
        })
    }
}

/// Copies of some rows of `parts`.
#[derive(Default)]
pub(crate) struct PartRows {
    pub bytes: Arc<Vec<Vec<u8>>>,
    pub found: Vec<Found>,
}

#[derive(Clone)]
pub(crate) struct Found {
    pub at: Coord,
    /// The scope's own grid, or its template.
    pub grid: u32,
    pub row: Row,
}

#[derive(Clone)]
pub(crate) enum Row {
    /// Which of the batches of bytes it is in, and where.
    Copied(usize, Range<usize>),
    /// There was no room to keep it, so it must be read again.
    NotKept,
    Damaged(Error),
}

impl GridReader<'_> {
    /// The next rows of the area, about `limit` of them, from the Morton code `from` on, and the
    /// code to go on from. An instance's rows are merged with its template's.
    pub fn part_rows(
        &self,
        area: Area,
        from: u128,
        limit: usize,
    ) -> Result<(PartRows, Option<u128>)> {
        let mut bytes =
            Vec::with_capacity(area.volume().min(limit as u128) as usize * USUAL_ROW_BYTES);
        let mut gather = |grid: u32, until: Option<u128>| {
            let (mut found, mut resume) = (Vec::with_capacity(limit), None);
            let start = key::join(&[&key::grid(grid), &key::code_bytes(from)]);
            self.snapshot
                .tables
                .scan_area(Table::Parts, &key::grid(grid), area, &start, |at, _, row| {
                    let row = match row {
                        Ok(row) => row,
                        // In an instance the wrong one of two rows might show in the damaged one's place.
                        Err(error) if self.template.is_some() => {
                            return Err(error.within(self.scope.chunk_name(at)));
                        }
                        Err(error) => {
                            found.push(Found {
                                at,
                                grid,
                                row: Row::Damaged(error.within(self.scope.chunk_name(at))),
                            });
                            return Ok(Step::Next);
                        }
                    };
                    if until.is_some_and(|until| morton::encode(at) >= until) {
                        return Ok(Step::Stop);
                    }
                    found.push(Found {
                        at,
                        grid,
                        row: Row::Copied(0, bytes.len()..bytes.len() + row.len()),
                    });
                    bytes.extend_from_slice(row);
                    if found.len() < limit {
                        return Ok(Step::Next);
                    }
                    resume = (at != area.max()).then(|| morton::encode(at) + 1);
                    Ok(Step::Stop)
                })
                .map_err(|error| error.at_damage(self.scope))?;
            Ok::<_, Error>((found, resume))
        };
        let (found, resume) = match self.template {
            None => gather(self.scope.number(), None)?,
            Some(template) => {
                let (inherited, until) = gather(template, None)?;
                let (mut found, resume) = gather(self.scope.number(), until)?;
                let resume = resume.or(until);
                found.extend(
                    inherited
                        .into_iter()
                        .filter(|row| resume.is_none_or(|end| morton::encode(row.at) < end)),
                );
                // The sort is stable, so of two rows the instance's own comes first and stays.
                found.sort_by_cached_key(|row| morton::encode(row.at));
                found.dedup_by_key(|row| row.at);
                found.retain(|row| !matches!(&row.row, Row::Copied(_, range) if bytes[range.clone()] == *DELETED));
                (found, resume)
            }
        };
        Ok((PartRows { bytes: vec![bytes].into(), found }, resume))
    }

    /// Decodes a row that was found.
    pub fn with_row<T>(
        &self,
        rows: &[Vec<u8>],
        found: &Found,
        decode: impl FnOnce(&[u8]) -> Result<Option<T>>,
    ) -> Result<T> {
        let decoded = match &found.row {
            Row::Damaged(error) => return Err(error.clone()),
            Row::Copied(batch, range) => decode(&rows[*batch][range.clone()]),
            Row::NotKept => self
                .snapshot
                .tables
                .get(Table::Parts, &key::chunk(found.grid, found.at), decode)
                .map(Option::flatten),
        };
        let present = decoded
            .and_then(|chunk| chunk.ok_or_else(|| Table::Parts.damage("a row is empty or gone")));
        present.map_err(|error| error.at_damage(self.scope.chunk_name(found.at)))
    }
}
