//! The rows of `pyramid`: for each grid its plan, a mark for each chunk that has changed, and pages.

use super::{Key, Reader, Table, Writer, key, malformed};
use crate::error::Result;
use crate::keys::Coord;
use crate::limits::MAX_PYRAMID_LEVELS;
use crate::page::Page;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Plan {
    /// 0 while the pyramid is being removed.
    pub levels: u8,
    /// The tag of the game's own rule.
    pub rule: Option<String>,
    /// Whether the pages that an instance lacks are its template's.
    pub inherits: bool,
    pub stage: Stage,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Stage {
    /// The rows of an earlier pyramid are being deleted.
    Clearing,
    /// The chunks from this Morton code on are still to be taken in.
    Building(u128),
    Built,
}

pub(crate) fn plan_key(grid: u32) -> Key {
    key::grid(grid)
}

/// The prefix of a level's pages. Level 0 has the marks.
pub(crate) fn level(grid: u32, level: u8) -> Key {
    key::join(&[&key::grid(grid), &[level]])
}

pub(crate) fn cell(grid: u32, level: u8, at: Coord) -> Key {
    key::join(&[&key::grid(grid), &[level], &key::cell(at)])
}

pub(crate) fn write_plan<'w>(out: &'w mut Writer, plan: &Plan) -> &'w mut Writer {
    let next = if let Stage::Building(next) = plan.stage { Some(next) } else { None };
    out.flags([plan.inherits, plan.rule.is_some(), plan.stage == Stage::Clearing, next.is_some()])
        .byte(plan.levels);
    out.when(plan.rule.as_deref(), Writer::text)
        .when(next, |out, next| out.raw(&key::code_bytes(next)))
}

pub(crate) fn read_plan(row: &[u8]) -> Result<Plan> {
    Reader::row(Table::Pyramid, row, |row| {
        let ([inherits, rule, clearing, building], levels) = (row.flags()?, row.byte()?);
        let rule = row.when(rule, Reader::string)?;
        let stage = match (clearing, row.when(building, Reader::code)?) {
            _ if usize::from(levels) > MAX_PYRAMID_LEVELS => return Err(malformed()),
            (true, None) => Stage::Clearing,
            (false, Some(next)) if levels > 0 => Stage::Building(next),
            (false, None) if levels > 0 => Stage::Built,
            _ => return Err(malformed()),
        };
        Ok(Plan { levels, rule, inherits, stage })
    })
}

/// The revision that last changed the chunk.
pub(crate) fn read_mark(row: &[u8]) -> Result<u64> {
    Reader::row(Table::Pyramid, row, Reader::number)
}

/// `None` for an empty row, which hides a template's page.
pub(crate) fn read_page(row: &[u8]) -> Result<Option<Page>> {
    (!row.is_empty())
        .then(|| Page::decode(row))
        .transpose()
        .map_err(|error| Table::Pyramid.damage(error))
}

/// The grid, and unless it is the plan's key, the level and the cell.
pub(crate) fn parse_key(key: &[u8]) -> Result<(u32, Option<(u8, Coord)>)> {
    Reader::row(Table::Pyramid, key, |key| {
        Ok((key.be_u32()?, key.when(!key.is_empty(), |key| Ok((key.byte()?, key.cell()?)))?))
    })
}

pub(super) fn check(key: &[u8], row: &[u8]) -> Result<()> {
    match parse_key(key)?.1 {
        None => read_plan(row).map(drop),
        Some((0, _)) => read_mark(row).map(drop),
        Some(_) => read_page(row).map(drop),
    }
}
