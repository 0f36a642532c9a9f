//! Writes converted blocks in place of their earlier import, and keeps the report.

use std::path::Path;

use super::ImportDetails;
use super::convert::{Batch, Converter, Decoded, Prepared};
use super::objects::SAVED_BY;
use crate::error::{Error, Result};
use crate::importing::Imported;
use crate::interchange::incoming::{write_chunk, write_record};
use crate::interchange::naming::Naming;
use crate::interchange::replacing::{Commits, Tally};
use crate::{Area, Coord, Scope, Transaction};

pub(super) struct Writer<'a> {
    pub commits: Commits<'a>,
    pub report: Imported<ImportDetails>,
    converter: &'a Converter<'a>,
    file: &'a Path,
    naming: Naming,
    had_records: bool,
}

impl<'a> Writer<'a> {
    pub fn new(commits: Commits<'a>, converter: &'a Converter<'a>, file: &'a Path) -> Result<Self> {
        let scope = converter.scope;

        Ok(Self {
            naming: Naming::new(&commits, scope, super::AIR)?,
            had_records: commits.store.snapshot()?.scope_info(scope.root())?.records > 0,
            commits,
            report: Imported::default(),
            converter,
            file,
        })
    }

    /// Returns what it is done with.
    pub fn write(&mut self, mut batch: Batch<'a>) -> Result<Vec<Result<Prepared<'a>>>> {
        loop {
            batch.faults.into_iter().for_each(|fault| self.note_fault(fault));
            let distinct = batch.distinct.into_iter().map(|block| self.with_types(block));
            let distinct = distinct.collect::<Result<Vec<_>>>()?;
            self.commit(&distinct, &batch.blocks)?;
            let Some(rest) = batch.rest else { return Ok(distinct) };
            batch = self.converter.convert(rest);
        }
    }

    /// The inner error is the block's own.
    fn with_types(&mut self, block: Result<Decoded<'a>>) -> Result<Result<Prepared<'a>>> {
        let (at, block) = match block {
            Ok(Decoded::Waiting(at, block)) => (at, *block),
            Ok(Decoded::Ready(prepared)) => return Ok(Ok(prepared)),
            Err(fault) => return Ok(Err(fault)),
        };
        let types = match self.converter.types_of(&block) {
            Some(types) => types,
            None => {
                let names = block.names.iter().map(|(_, name)| name.as_str());
                let named = self.naming.assign(&mut self.commits, names)?;
                let types = named.iter().map(|&(_, kind)| kind).collect();
                self.converter.types.write().extend(named);
                types
            }
        };
        Ok(self.converter.prepare(at, block, &types))
    }

    fn commit(
        &mut self,
        distinct: &[Result<Prepared<'_>>],
        blocks: &[(Coord, usize)],
    ) -> Result<()> {
        let mut sound = Vec::with_capacity(blocks.len());
        for &(at @ [x, y, z], index) in blocks {
            let block = distinct[index].as_ref();
            for fault in block.map_or_else(std::slice::from_ref, |block| &block.faults) {
                self.note_fault(fault.clone().within(format_args!("block {x},{y},{z}")));
            }
            let Ok(block) = block else { continue };
            self.report.chunks += 1;
            self.report.details.nodes += block.solid;
            self.report.details.nodes_with_state += block.chunk.overrides.len() as u64;
            self.report.records += block.records.len() as u64;
            sound.push((at, block));
        }
        let (scope, had_records) = (self.converter.scope, self.had_records);
        self.commits.write(|_, tx, tally| {
            for &(at, block) in &sound {
                write_chunk(tx, scope, at, &block.chunk, tally)?;
                if had_records {
                    discard_objects_that_are_gone(tx, scope, at, block, tally)?;
                }
                block.records.iter().try_for_each(|record| write_record(tx, record, tally))?;
            }
            Ok(())
        })
    }

    fn note_fault(&mut self, fault: Error) {
        self.report.note_unreadable(fault.within(self.file.display()));
    }
}

fn discard_objects_that_are_gone(
    tx: &mut Transaction<'_>,
    scope: &Scope,
    at: Coord,
    block: &Prepared<'_>,
    tally: &mut Tally,
) -> Result<()> {
    for old in tx.snapshot().records_in_area(scope, Area::new(at, at)) {
        let old = old?;
        let is_gone =
            old.saved_by == SAVED_BY && block.records.iter().all(|new| new.key != old.key);
        if is_gone && tx.cargo_of(&old.key)?.is_empty() {
            tx.discard_record(&old.key)?;
            tally.replaced.records += 1;
        }
    }
    Ok(())
}
