//! Counts the voxels that a renumbering is about to change.

use std::collections::{BTreeMap, BTreeSet};

use super::mappings::{Mapping, Mappings};
use crate::error::Result;
use crate::format::chunk::{read_override, read_part};
use crate::format::{Span, Table, key};
use crate::job::Job;
use crate::maintenance::ROWS_PER_STEP;
use crate::model::Home;
use crate::page::{PAGE_BYTES, Page, index_of};
use crate::storage::{Step, Tables};

/// A type that gets a new number.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RenumberedType {
    /// Its old number.
    pub from: u16,
    /// Its new number.
    pub to: u16,
    /// Its name before, if it had one.
    pub name: Option<String>,
    /// The voxels that have it now. Those that instances share with a template count once.
    pub voxels: u64,
}

pub(super) struct Census {
    pub types: Vec<RenumberedType>,
    /// The families in which voxels become 0, or the same as others.
    pub merging: BTreeSet<u32>,
}

impl Census {
    pub fn take(tables: &Tables, mappings: &Mappings, job: &Job) -> Result<Self> {
        let mut members = BTreeMap::<u32, Vec<u32>>::new();
        for (&grid, &family) in &mappings.family_of {
            if tables.contains(Table::Grids, &key::grid(grid))? {
                members.entry(family).or_default().push(grid);
            }
        }
        let mut counter = Counter { tables, job, counts: vec![0; 1 << 16], chunks: 0 };
        let (mut totals, mut merging) = (BTreeMap::new(), BTreeSet::new());
        for (family, grids) in members {
            let mapping = mappings.families.get(&family);
            let Some(mapping) = mapping.filter(|mapping| !mapping.moves.is_empty()) else {
                continue;
            };
            counter.counts.fill(0);
            grids.into_iter().try_for_each(|grid| counter.count_grid(grid))?;
            for (&from, &to) in &mapping.moves {
                let name = mapping.names.get(&from).and_then(|names| names.first()).cloned();
                *totals.entry((from, to, name)).or_default() += counter.counts[usize::from(from)];
            }
            merging.extend(counter.has_merge(mapping).then_some(family));
        }
        let line = |((from, to, name), voxels)| RenumberedType { from, to, name, voxels };
        Ok(Self { types: totals.into_iter().map(line).collect(), merging })
    }
}

struct Counter<'a> {
    tables: &'a Tables,
    job: &'a Job,
    counts: Vec<u64>,
    chunks: u64,
}

impl Counter<'_> {
    fn count_grid(&mut self, grid: u32) -> Result<()> {
        let tables = self.tables;
        tables.scan(Table::Parts, &Span::prefix(&key::grid(grid)), |key, row| {
            if self.chunks.is_multiple_of(ROWS_PER_STEP) {
                self.job.step("counting", self.chunks, tables.stored_rows_of(Table::Parts)?)?;
            }
            self.chunks += 1;
            let Some(part) = read_part(key::parse_chunk(Table::Parts, key)?.1, row)? else {
                return Ok(Step::Next);
            };
            let page = part.page.map(Page::decode).transpose()?;
            page.iter().for_each(|page| self.count_page(page));
            if part.head.override_count() > 0 {
                self.count_overrides(Home { grid, id: part.head.id }, page.as_ref())?;
            }
            Ok(Step::Next)
        })
    }

    fn count_page(&mut self, page: &Page) {
        let types: [u16; PAGE_BYTES] = page.types().to_array();
        for row in types.as_chunks::<16>().0 {
            if *row == [row[0]; 16] {
                self.counts[usize::from(row[0])] += 16;
            } else {
                row.iter().for_each(|&kind| self.counts[usize::from(kind)] += 1);
            }
        }
    }

    fn count_overrides(&mut self, home: Home, page: Option<&Page>) -> Result<()> {
        self.tables.scan(Table::Overrides, &Span::prefix(&key::home(home)), |key, row| {
            self.counts[usize::from(read_override(row)?.voxel.voxel_type)] += 1;
            if let Some((page, index)) = page.zip(index_of(key::parse_override(key)?.1)) {
                self.counts[usize::from(page.types().get(index))] -= 1;
            }
            Ok(Step::Next)
        })
    }

    fn has_merge(&self, mapping: &Mapping) -> bool {
        let is_used = |kind: u16| self.counts[usize::from(kind)] > 0;
        let mut taken = BTreeSet::new();
        mapping.moves.iter().filter(|(from, _)| is_used(**from)).any(|(_, &to)| {
            let stays = is_used(to) && !mapping.moves.contains_key(&to);
            to == 0 || stays || !taken.insert(to)
        })
    }
}
