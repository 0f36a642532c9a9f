//! The few statements that a Luanti server's map makes.

use crate::error::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Statement {
    FindTable,
    Begin,
    Commit,
    Rollback,
    Read,
    Write,
    Delete,
    List,
}

pub(super) const NAME: u32 = 19;
pub(super) const BYTES: u32 = 17;
pub(super) const INTEGER: u32 = 23;

/// Without spaces, casts and the last semicolon, in lower case.
const KNOWN: [(&str, Statement); 8] = [
    ("selectrelnamefrompg_classwhererelname='blocks'", Statement::FindTable),
    ("begin", Statement::Begin),
    ("commit", Statement::Commit),
    ("rollback", Statement::Rollback),
    ("selectdatafromblockswhereposx=$1andposy=$2andposz=$3", Statement::Read),
    (
        "insertintoblocks(posx,posy,posz,data)values($1,$2,$3,$4)onconflictonconstraintblocks_pkeydoupdatesetdata=$4",
        Statement::Write,
    ),
    ("deletefromblockswhereposx=$1andposy=$2andposz=$3", Statement::Delete),
    ("selectposx,posy,poszfromblocks", Statement::List),
];
const MAX_QUOTED_LETTERS: usize = 100;

impl Statement {
    pub fn recognise(text: &str) -> Result<Self> {
        let plain = text.to_ascii_lowercase().replace(char::is_whitespace, "");
        let plain = plain.replace("::int4", "").replace("::bytea", "");
        let known =
            KNOWN.iter().find(|(known, _)| plain.strip_suffix(';').unwrap_or(&plain) == *known);
        known.map(|&(_, statement)| statement).ok_or_else(|| {
            let start: String = text.chars().take(MAX_QUOTED_LETTERS).collect();
            Error::invalid(format_args!("this is no database, and serves only a Luanti server's map; it does not know {start:?}"))
        })
    }

    /// The names and types of what it returns.
    pub fn columns(self) -> &'static [(&'static str, u32)] {
        match self {
            Self::FindTable => &[("relname", NAME)],
            Self::Read => &[("data", BYTES)],
            Self::List => &[("posx", INTEGER), ("posy", INTEGER), ("posz", INTEGER)],
            _ => &[],
        }
    }

    pub fn parameters(self) -> &'static [u32] {
        match self {
            Self::Read | Self::Delete => &[INTEGER; 3],
            Self::Write => &[INTEGER, INTEGER, INTEGER, BYTES],
            _ => &[],
        }
    }
}
