//! The format version and the feature flags, which keep old code away from new data.

use std::collections::BTreeSet;
use std::fmt::Debug;

use super::flag::FlagGuards;
use super::{Reader, Table, Writer};
use crate::error::{Error, ErrorKind, Result};
use crate::format::Flag;

const VERSION: u32 = 1;

fn is_ours(name: &str) -> bool {
    Flag::ALL.iter().any(|flag| flag.name() == name)
}

const HOST_PREFIX: &str = "host:";
/// Followed by the number, unless that is 0.
const GAME_VERSION_PREFIX: &str = "game-version:";

pub(crate) fn host_flag(name: &str) -> String {
    format!("{HOST_PREFIX}{name}")
}

fn game_version_in(flag: &str) -> Option<u32> {
    flag.strip_prefix(GAME_VERSION_PREFIX)?.parse().ok()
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

    /// For a store whose own format is lost.
    pub fn with_every_flag() -> Self {
        let mut format = Self::default();
        Flag::ALL
            .into_iter()
            .filter(|flag| ![Flag::Log, Flag::Replica].contains(flag))
            .for_each(|flag| _ = format.set(flag));
        format
    }

    pub fn has(&self, flag: Flag) -> bool {
        self.to_read.contains(flag.name()) || self.to_write.contains(flag.name())
    }

    /// Returns whether the flag is new.
    pub fn set(&mut self, flag: Flag) -> bool {
        self.flags_mut(flag.guards()).insert(flag.name().into())
    }

    /// For the two flags that are about the file and not the world, and so can be cleared.
    pub fn with(mut self, flag: Flag, is_set: bool) -> Self {
        self.to_read.remove(flag.name());
        self.to_read.extend(is_set.then(|| flag.name().into()));
        self
    }

    pub fn game_version(&self) -> u32 {
        self.to_read.iter().find_map(|flag| game_version_in(flag)).unwrap_or(0)
    }

    pub fn with_game_version(mut self, version: u32) -> Self {
        self.to_read.retain(|flag| game_version_in(flag).is_none());
        self.to_read.extend((version > 0).then(|| format!("{GAME_VERSION_PREFIX}{version}")));
        self
    }

    pub fn expect_game_version(&self, expected: u32) -> Result<()> {
        let found = self.game_version();
        if found == expected {
            return Ok(());
        }
        let advice =
            if found < expected { "renumber it first" } else { "use a newer build of the game" };
        let message = format_args!(
            "the store is of version {found} of the game, not of {expected}; {advice}"
        );
        Err(Error::new(ErrorKind::WrongVersion, message).with_current(Some(found.into())))
    }

    /// Whether a file of this format has the table.
    pub fn has_table(&self, table: Table) -> bool {
        table.flag().is_none_or(|flag| self.has(flag))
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
    pub stated_game_version: Option<u32>,
    /// `None` allows all.
    pub allowed: Option<BTreeSet<String>>,
}

impl FlagPolicy {
    pub fn admit(&self, format: &Format, writing: bool) -> Result<()> {
        if let Some(flag) = format.to_read.iter().find(|flag| !self.knows(flag)) {
            return Err(too_new(format_args!("reading it needs the format flag {flag:?}")));
        }
        self.game_version().map_or(Ok(()), |version| format.expect_game_version(version))?;
        match format.to_write.iter().find(|flag| writing && !self.knows(flag)) {
            Some(flag) => Err(too_new(format_args!(
                "it can be read, but writing it needs the format flag {flag:?}"
            ))),
            None => Ok(()),
        }
    }

    /// `None` admits any.
    pub fn game_version(&self) -> Option<u32> {
        self.stated_game_version.or((!self.pass_host_flags).then_some(0))
    }

    pub fn check(&self) -> Result<()> {
        match self.allowed.iter().flatten().find(|flag| !is_ours(flag)) {
            Some(flag) => Err(Error::invalid(format_args!(
                "allow_flags names {flag:?}, which is none of {:?}",
                Flag::ALL.map(Flag::name)
            ))),
            None => Ok(()),
        }
    }

    pub fn allows(&self, flag: Flag) -> bool {
        self.allowed.as_ref().is_none_or(|allowed| allowed.contains(flag.name()))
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
        is_ours(flag)
            || game_version_in(flag).is_some()
            || self.host_flags.contains(flag)
            || self.pass_host_flags && flag.starts_with(HOST_PREFIX)
    }
}

fn too_new(reason: std::fmt::Arguments<'_>) -> Error {
    Error::new(ErrorKind::TooNew, format_args!("the store is too new: {reason}; use a newer build"))
}
