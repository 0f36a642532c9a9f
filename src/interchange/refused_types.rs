//! The error of an export whose format cannot name some of the types that it meets.

use std::collections::BTreeMap;
#[cfg(feature = "anvil")]
use std::fmt::Display;

use crate::Scope;
use crate::error::{Error, Result};

const MAX_LISTED: usize = 200;

/// Each type as it is shown, with remarks such as where it was met.
#[derive(Default)]
pub(super) struct RefusedTypes(pub BTreeMap<String, Vec<String>>);

impl RefusedTypes {
    pub fn named(&mut self, name: &str) {
        self.0.entry(format!("{name:?}")).or_default();
    }

    pub fn unnamed(&mut self, kind: u16) {
        self.0.entry(format!("{kind} (no name)")).or_default();
    }

    #[cfg(feature = "anvil")]
    pub fn because(&mut self, name: &str, cause: impl Display) {
        self.0.insert(format!("{name:?}"), vec![cause.to_string()]);
    }

    /// Takes those that were met in one place.
    #[cfg(feature = "anvil")]
    pub fn absorb(&mut self, other: Self, place: impl Display) {
        for (kind, mut remarks) in other.0 {
            remarks.insert(0, place.to_string());
            self.0.entry(kind).or_insert(remarks);
        }
    }

    /// `wanted` says which names the format has.
    pub fn check(&self, scope: &Scope, wanted: &str) -> Result<()> {
        if self.0.is_empty() {
            return Ok(());
        }
        let show = |(kind, remarks): (&String, &Vec<String>)| match remarks.is_empty() {
            true => kind.clone(),
            false => format!("{kind} ({})", remarks.join(": ")),
        };
        let listed: Vec<String> = self.0.iter().take(MAX_LISTED).map(show).collect();
        Err(Error::invalid(format_args!(
            "{scope} has {} types that cannot be exported: {}{}. {wanted}; name them so in its palette, or replace them",
            self.0.len(),
            listed.join(", "),
            if listed.len() < self.0.len() { ", and more" } else { "" },
        )))
    }
}
