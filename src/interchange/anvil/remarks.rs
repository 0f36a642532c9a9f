//! What an import skipped, guessed or did not understand, gathered for its report.

use std::collections::{BTreeMap, BTreeSet};

use super::ImportDetails;
use crate::importing::Imported;

const MAX_NAMES: usize = 100;
const MAX_NAME_CHARS: usize = 80;

#[derive(Default)]
pub(super) struct Remarks {
    counts: BTreeMap<&'static str, u64>,
    /// Unknown fields of sections, which may hold blocks.
    pub section_fields: Names,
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

    pub fn absorb(&mut self, other: Self) {
        other.counts.into_iter().for_each(|(remark, count)| self.count(remark, count));
        other.section_fields.0.iter().for_each(|name| self.section_fields.add(name));
    }

    pub fn add_to(self, report: &mut Imported<ImportDetails>) {
        report
            .notes
            .extend(self.counts.iter().map(|(remark, count)| format!("{remark}: {count}.")));
        report.warnings.extend(self.section_fields.sentence(
"Sections have unknown fields, which are only kept for an export, so blocks may be missing or wrong"));
    }
}
