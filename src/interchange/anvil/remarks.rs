//! What an import skipped, guessed or did not understand, gathered for its report.

use std::collections::{BTreeMap, BTreeSet};

use super::Imported;

const MAX_NAMES: usize = 100;
const MAX_NAME_CHARS: usize = 80;

#[derive(Default)]
pub(super) struct Remarks {
    counts: BTreeMap<&'static str, u64>,
    /// Unknown fields of sections, which may hold blocks.
    pub section_fields: Names,
    pub chunk_fields: Names,
    are_kept: bool,
}

#[derive(Default)]
pub(super) struct Names(BTreeSet<String>);

impl Names {
    pub fn add(&mut self, name: &str) {
        if self.0.len() < MAX_NAMES {
            self.0.insert(name.chars().take(MAX_NAME_CHARS).collect());
        }
    }

    fn sentence(&self, start: &str) -> Option<String> {
        let names: Vec<&str> = self.0.iter().map(String::as_str).collect();
        let more = if names.len() == MAX_NAMES { ", and perhaps more" } else { "" };
        (!names.is_empty()).then(|| format!("{start}: {}{more}.", names.join(", ")))
    }
}

impl Remarks {
    pub fn count(&mut self, remark: &'static str, count: u64) {
        if count > 0 {
            *self.counts.entry(remark).or_default() += count;
        }
    }

    /// Unknown fields are kept for an export, and not left out.
    pub fn keep_unknown_fields(&mut self) {
        self.chunk_fields.0.clear();
        self.are_kept = true;
    }

    pub fn absorb(&mut self, other: Self) {
        self.are_kept |= other.are_kept;
        other.counts.into_iter().for_each(|(remark, count)| self.count(remark, count));
        other.section_fields.0.iter().for_each(|name| self.section_fields.add(name));
        other.chunk_fields.0.iter().for_each(|name| self.chunk_fields.add(name));
    }

    pub fn add_to(self, report: &mut Imported) {
        report
            .notes
            .extend(self.counts.iter().map(|(remark, count)| format!("{remark}: {count}.")));
        report.notes.extend(self.chunk_fields.sentence("Unknown fields of chunks are left out"));
        let fate = if self.are_kept { "only kept for an export" } else { "left out" };
        report.warnings.extend(self.section_fields.sentence(&format!(
            "Sections have unknown fields, which are {fate}, so blocks may be missing or wrong"
        )));
    }
}
