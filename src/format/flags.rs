//! The format version and the feature flags, which keep old code away from new data.

use std::collections::BTreeSet;

use super::{Reader, Table, Writer};
use crate::error::{Error, ErrorKind, Result};

const VERSION: u32 = 1;

pub(crate) const ELEMENT_IDS: &str = "element-ids";
pub(crate) const INSTANCES: &str = "instances";
pub(crate) const DENSE_PAGES: &str = "dense-pages";
const OUR_FLAGS: [&str; 3] = [ELEMENT_IDS, INSTANCES, DENSE_PAGES];

const HOST_PREFIX: &str = "host:";

pub(crate) fn host_flag(name: &str) -> String {
    format!("{HOST_PREFIX}{name}")
}

/// What a program that does not know a flag must stay away from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FlagGuards {
    /// It may not open the store at all.
    Reading,
    /// It may open the store read-only.
    Writing,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Format {
    pub version: u32,
    pub to_read: BTreeSet<String>,
    pub to_write: BTreeSet<String>,
}

impl Default for Format {
    fn default() -> Self {
        Self { version: VERSION, to_read: BTreeSet::new(), to_write: BTreeSet::new() }
    }
}

impl Format {
    pub fn to_row(&self) -> Vec<u8> {
        let mut out = Writer::default();
        out.raw(&self.version.to_le_bytes());
        for flags in [&self.to_read, &self.to_write] {
            flags.iter().fold(out.count(flags.len()), |out, flag| out.text(flag));
        }
        out.finish()
    }

    pub fn read(row: &[u8]) -> Result<Self> {
        // A later version may lay out the rest of this row differently.
        let version = row.first_chunk().map_or(VERSION, |bytes| u32::from_le_bytes(*bytes));
        if version > VERSION {
            return Err(too_new(format_args!(
                "it has format version {version}, and this build reads up to {VERSION}"
            )));
        }
        Reader::row(Table::Meta, row, |row| {
            let version = u32::from_le_bytes(row.array()?);
            Ok(Self {
                version,
                to_read: row.list(Reader::string)?,
                to_write: row.list(Reader::string)?,
            })
        })
    }

    pub fn flags_mut(&mut self, guards: FlagGuards) -> &mut BTreeSet<String> {
        match guards {
            FlagGuards::Reading => &mut self.to_read,
            FlagGuards::Writing => &mut self.to_write,
        }
    }
}

/// Which flags this program knows, and which it may set.
#[derive(Clone, Debug, Default)]
pub(crate) struct FlagPolicy {
    pub host_flags: BTreeSet<String>,
    pub pass_host_flags: bool,
    /// `None` allows all.
    pub allowed: Option<BTreeSet<String>>,
}

impl FlagPolicy {
    pub fn admit(&self, format: &Format, writing: bool) -> Result<()> {
        if let Some(flag) = format.to_read.iter().find(|flag| !self.knows(flag)) {
            return Err(too_new(format_args!("reading it needs the format flag {flag:?}")));
        }
        match format.to_write.iter().find(|flag| writing && !self.knows(flag)) {
            Some(flag) => Err(too_new(format_args!(
                "it can be read, but writing it needs the format flag {flag:?}"
            ))),
            None => Ok(()),
        }
    }

    pub fn check(&self) -> Result<()> {
        match self.allowed.iter().flatten().find(|flag| !OUR_FLAGS.contains(&flag.as_str())) {
            Some(flag) => Err(Error::invalid(format_args!(
                "allow_flags names {flag:?}, which is none of {OUR_FLAGS:?}"
            ))),
            None => Ok(()),
        }
    }

    pub fn allow_setting(&self, flag: &str) -> Result<()> {
        let fault = if !self.knows(flag) {
            "Options::host_flag has not declared"
        } else if !flag.starts_with(HOST_PREFIX)
            && self.allowed.as_ref().is_some_and(|allowed| !allowed.contains(flag))
        {
            "Options::allow_flags does not list"
        } else {
            return Ok(());
        };
        let message = format_args!("this would set the format flag {flag:?}, which {fault}");
        Err(Error::new(ErrorKind::FlagNotAllowed, message))
    }

    fn knows(&self, flag: &str) -> bool {
        OUR_FLAGS.contains(&flag)
            || self.host_flags.contains(flag)
            || self.pass_host_flags && flag.starts_with(HOST_PREFIX)
    }
}

fn too_new(reason: std::fmt::Arguments<'_>) -> Error {
    Error::new(ErrorKind::TooNew, format_args!("the store is too new: {reason}; use a newer build"))
}
