//! A world's `world.mt`, which says where its map is. Replacing that file is what moves a world in or out.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use crate::error::{Error, Result};
use crate::interchange::luanti::database::SETTINGS_FILE;
use crate::sync::{sync_file, sync_name};

/// Tells our connection from one to a real database.
pub(super) const MARK: &str = "application_name=chunkvault";
/// A server that is started by itself ends with a message that quotes this.
const AT_REST: &str = "service=start-this-world-with-chunkvault-luanti";
const BACKEND: &str = "backend";
const CONNECTION: &str = "pgsql_connection";
/// What opens and closes a value of several lines.
const LONG_VALUE: &str = "\"\"\"";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Backend {
    Sqlite,
    Vault,
}

pub(super) struct WorldSettings(pub Vec<u8>);

impl WorldSettings {
    pub fn read(world: &Path) -> Result<Option<Self>> {
        match fs::read(world.join(SETTINGS_FILE)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Ok(text) if text.contains(&0) => Err(Error::invalid(
                "world.mt is not text that the server can read; save it as UTF-8",
            )),
            text => Ok(Some(Self(text?))),
        }
    }

    /// Each line, with its name and value if it sets one.
    fn lines(&self) -> impl Iterator<Item = (&[u8], Option<(String, String)>)> {
        let mut is_in_long_value = false;
        self.0.split_inclusive(|&byte| byte == b'\n').map(move |line| {
            let words = String::from_utf8_lossy(line);
            let words = words.trim_start_matches('\u{feff}').trim();
            if is_in_long_value {
                is_in_long_value = words != LONG_VALUE;
                return (line, None);
            }
            let entry = words.split_once('=').filter(|_| !words.starts_with('#'));
            is_in_long_value = entry.is_some_and(|(_, value)| value.trim() == LONG_VALUE);
            (line, entry.map(|(name, value)| (name.trim().into(), value.trim().into())))
        })
    }

    fn value(&self, wanted: &str) -> Option<String> {
        self.lines()
            .filter_map(|(_, entry)| entry)
            .filter(|(name, _)| name == wanted)
            .last()
            .map(|(_, value)| value)
    }

    pub fn backend(&self) -> Result<Backend> {
        match self.value(BACKEND).as_deref() {
            None | Some("sqlite3") => Ok(Backend::Sqlite),
            Some("postgresql")
                if self.value(CONNECTION).is_some_and(|value| value.contains(MARK)) =>
            {
                Ok(Backend::Vault)
            }
            Some(other) => Err(Error::invalid(format_args!(
                "its map is in the backend {other}; convert it with `luantiserver --migrate sqlite3` first"
            ))),
        }
    }

    fn with_map(&self, lines: &str) -> Self {
        let is_of_the_map = |entry: &Option<(String, String)>| {
            entry.as_ref().is_some_and(|(name, _)| [BACKEND, CONNECTION].contains(&&**name))
        };
        let others = self.lines().filter(|(_, entry)| !is_of_the_map(entry));
        let mut text: Vec<u8> = others.flat_map(|(line, _)| line).copied().collect();
        text.extend(text.last().filter(|&&last| last != b'\n').map(|_| b'\n'));
        Self([&text, lines.as_bytes()].concat())
    }

    pub fn on_sqlite(&self) -> Self {
        self.with_map("backend = sqlite3\n")
    }

    /// Without an address, nothing serves it now.
    pub fn on_the_vault(&self, address: Option<&str>) -> Self {
        let at_rest = format!("{AT_REST} {MARK}");
        self.with_map(&format!(
            "backend = postgresql\n{CONNECTION} = {}\n",
            address.unwrap_or(&at_rest)
        ))
    }

    /// At once, and with the mode and the owner that the file has.
    pub fn write(&self, world: &Path) -> Result<()> {
        let path = world.join(SETTINGS_FILE);
        let path = path.canonicalize().unwrap_or(path);
        let mut file = tempfile::Builder::new()
            .prefix(".world.mt")
            .tempfile_in(path.parent().unwrap_or(world))?;
        if let Ok(old) = path.metadata() {
            #[cfg(unix)]
            {
                use std::os::unix::fs::{MetadataExt, fchown};
                let _ = fchown(file.as_file(), Some(old.uid()), Some(old.gid()));
            }
            file.as_file().set_permissions(old.permissions())?;
        }
        file.write_all(&self.0)?;
        sync_file(file.as_file())?;
        file.persist(&path).map_err(|failure| failure.error)?;
        Ok(sync_name(&path)?)
    }
}
