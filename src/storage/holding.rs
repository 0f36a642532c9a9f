//! A claim on some stretches of [held](super::held) rows.

use std::sync::Arc;

use super::held::Held;
use super::tables::{Step, Tables};
use crate::error::Result;
use crate::format::{Key, Span, Table};

/// Keeps some stretches held until it is dropped.
#[derive(Default)]
pub(crate) struct Holding {
    held: Option<Arc<Held>>,
    starts: Vec<(Table, Key)>,
}

impl Holding {
    /// Returns false if the file has changed since `tables` were taken: try again with new ones. A
    /// store that follows another process holds nothing.
    pub fn add(&mut self, tables: &Tables, table: Table, span: Span) -> Result<bool> {
        let base = &tables.published.base;
        let Some((held, revision)) = base.held.get() else { return Ok(true) };
        if !held.join(table, &span.start) {
            let mut rows = Vec::new();
            Tables::of(base.clone(), *revision).scan(table, &span, |key, row| {
                rows.push((key.into(), row.into()));
                Ok(Step::Next)
            })?;
            if !held.insert(table, &span, rows, *revision) {
                return Ok(false);
            }
        }
        self.held.get_or_insert_with(|| held.clone());
        self.starts.push((table, span.start));
        Ok(true)
    }
}

impl Drop for Holding {
    fn drop(&mut self) {
        if let Some(held) = &self.held {
            held.release(&self.starts);
        }
    }
}
