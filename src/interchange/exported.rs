//! The report of an export to a game's own format.

use std::collections::BTreeMap;
use std::fmt::Debug;

use super::refused_types::RefusedTypes;
use crate::error::Result;
use crate::runtime::AnyChannel;
use crate::{Scope, Snapshot};

/// What an export to a game's own format wrote, and what it left out.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Exported {
    /// The keys of the scopes that were written.
    pub scopes: Vec<String>,
    /// Minecraft chunks.
    pub columns: u64,
    /// Those of them that are new, or not as they were imported.
    pub edited_columns: u64,
    /// Luanti's map blocks, or the chunks that a schematic was read from.
    pub chunks: u64,
    /// Voxels whose state was written: block entities, or nodes with metadata or a timer.
    pub block_entities: u64,
    /// Records that were written as entities or objects.
    pub entities: u64,
    /// Files that an import had kept, such as `level.dat`.
    pub files: u64,
    /// What was changed on the way, in sentences for people.
    pub notes: Vec<String>,
    /// What is left out, or what the game will drop, in sentences for people.
    pub warnings: Vec<String>,
}

/// A report in the making, or one thread's share of it.
#[derive(Default)]
pub(super) struct Tally {
    pub report: Exported,
    pub refused: RefusedTypes,
    /// By whether it is a warning, and its words.
    counts: BTreeMap<(bool, &'static str), u64>,
}

impl Tally {
    fn count(&mut self, remark: (bool, &'static str), count: u64) {
        if count > 0 {
            *self.counts.entry(remark).or_default() += count;
        }
    }

    pub fn note(&mut self, remark: &'static str, count: u64) {
        self.count((false, remark), count);
    }

    pub fn warn(&mut self, remark: &'static str, count: u64) {
        self.count((true, remark), count);
    }

    pub fn absorb(&mut self, other: Self) {
        self.report.columns += other.report.columns;
        self.report.edited_columns += other.report.edited_columns;
        self.report.chunks += other.report.chunks;
        self.report.block_entities += other.report.block_entities;
        self.report.entities += other.report.entities;
        self.refused.0.extend(other.refused.0);
        other.counts.into_iter().for_each(|(remark, count)| self.count(remark, count));
    }

    /// Names what a scope has beyond the channels and the number of records that were written.
    pub fn end_scope(
        &mut self,
        snapshot: &Snapshot,
        scope: &Scope,
        channels: &[Option<&AnyChannel>],
        records: u64,
    ) -> Result<()> {
        let (info, warnings) = (snapshot.scope_info(scope)?, &mut self.report.warnings);
        for declared in snapshot.channels(scope)? {
            if !channels.iter().flatten().any(|written| written.info().name == declared.name) {
                warnings.push(format!("The channel {:?} of {scope} is left out.", declared.name));
            }
        }
        for grid in snapshot.hosted_grids(scope)? {
            warnings.push(format!("{scope} hosts {grid}, which is left out."));
        }
        if info.partial {
            warnings
                .push(format!("This store holds only a part of {scope}, and so does the export."));
        }
        let left_out = info.records.saturating_sub(records);
        self.warn(
            "Records that are left out, as the game's format has no place for them",
            left_out,
        );
        self.report.scopes.push(scope.key().into());
        Ok(())
    }

    pub fn finish(mut self) -> Exported {
        for ((is_warning, remark), count) in self.counts {
            let list = if is_warning { &mut self.report.warnings } else { &mut self.report.notes };
            list.push(format!("{remark}: {count}."));
        }
        self.report
    }
}
