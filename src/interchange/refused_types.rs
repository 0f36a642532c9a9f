//! The error of an export whose format cannot name some of the types that it meets.

use std::collections::BTreeSet;

use crate::Scope;
use crate::error::{Error, Result};

const MAX_LISTED: usize = 200;

#[derive(Default)]
pub(super) struct RefusedTypes(pub BTreeSet<String>);

impl RefusedTypes {
    pub fn named(&mut self, name: &str) {
        self.0.insert(format!("{name:?}"));
    }

    pub fn unnamed(&mut self, kind: u16) {
        self.0.insert(format!("{} (no name)", kind));
    }

    /// `wanted` says which names the format has.
    pub fn check(&self, scope: &Scope, wanted: &str) -> Result<()> {
        if self.0.is_empty() {
            return Ok(());
        }
        let listed: Vec<&str> = self.0.iter().take(MAX_LISTED).map(String::as_str).collect();
        Err(Error::invalid(format_args!(
            "{scope} has {} types that cannot be exported: {}{}. {wanted}; name them so in its palette, or replace them",
            self.0.len(),
            listed.join(", "),
            if listed.len() < self.0.len() { ", and more" } else { "" },
        )))
    }
}
