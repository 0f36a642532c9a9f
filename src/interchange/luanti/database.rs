//! A world's `map.sqlite`, in both of its schemas.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use rusqlite::types::ValueRef;
use rusqlite::{Connection, ErrorCode, OpenFlags, Row, params};
use tempfile::TempDir;

use super::land::{REACH, beyond_the_edge};
use super::live::{Watch, beside};
use crate::Coord;
use crate::error::{Error, ErrorKind, Result};
use crate::limits::check_limit;

pub(super) const MAP_FILE: &str = "map.sqlite";
/// Begins the name of a map that another has taken the place of.
pub(super) const SET_ASIDE_MAP: &str = "map.sqlite.old";
pub(super) const SETTINGS_FILE: &str = "world.mt";
pub(super) const UNREADABLE_REST: &str = "the rest of the map cannot be read";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Schema {
    /// One number for the three axes. Every version reads it.
    Pos,
    /// From Luanti 5.12 on.
    Xyz,
}

impl Schema {
    pub fn columns(self) -> &'static str {
        match self {
            Self::Pos => "pos",
            Self::Xyz => "x, y, z",
        }
    }
}

fn explain(error: rusqlite::Error) -> Error {
    let kind = match error.sqlite_error_code() {
        Some(ErrorCode::DiskFull) => ErrorKind::DiskFull,
        Some(ErrorCode::SystemIoFailure | ErrorCode::CannotOpen | ErrorCode::ReadOnly) => {
            ErrorKind::Io
        }
        _ => ErrorKind::InvalidInput,
    };
    Error::new(kind, format_args!("SQLite says: {error}"))
}

/// Told that the file cannot change, SQLite takes no lock and makes no file beside it.
fn open_untouched(file: &Path) -> Result<Connection> {
    let bytes = file.as_os_str().as_encoded_bytes().iter();
    let escaped: String = bytes.map(|byte| format!("%{byte:02x}")).collect();
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY
        | OpenFlags::SQLITE_OPEN_NO_MUTEX
        | OpenFlags::SQLITE_OPEN_URI;
    Connection::open_with_flags(format!("file:{escaped}?immutable=1"), flags).map_err(explain)
}

pub(super) fn private_folder() -> io::Result<TempDir> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    builder.prefix("chunkvault-map.").tempdir()
}

/// SQLite cannot read a write-ahead log without writing beside it, so it gets a copy.
fn open_with_log(file: &Path, scratch: &TempDir) -> Result<Connection> {
    let copy = scratch.path().join(MAP_FILE);
    for ending in ["", "-wal"] {
        let mut from = File::open(beside(file, ending))?;
        let mut to = File::create_new(beside(&copy, ending))?;
        io::copy(&mut from, &mut to).map_err(|error| Error::from(error).within(copy.display()))?;
    }
    Connection::open(copy).map_err(explain)
}

pub(super) struct MapReader {
    connection: Connection,
    /// Has the copy that the connection reads, if it reads one.
    _scratch: Option<TempDir>,
    pub watch: Watch,
    pub schema: Schema,
    pub file: PathBuf,
    /// The folder, if it has a `world.mt` and this is its map.
    pub world: Option<PathBuf>,
    pub warnings: Vec<String>,
}

impl MapReader {
    /// From a world's folder, its `world.mt` or a database.
    pub fn open(source: &Path) -> Result<Self> {
        let source = source.canonicalize()?;
        let file = match source.is_dir() {
            true => source.join(MAP_FILE),
            false if source.ends_with(SETTINGS_FILE) => source.with_file_name(MAP_FILE),
            false => source,
        };
        let (settings, mut warnings) = (file.with_file_name(SETTINGS_FILE), Vec::new());
        let is_world = file.ends_with(MAP_FILE) && settings.is_file();
        let settings = if is_world { fs::read(settings)? } else { Vec::new() };
        for line in String::from_utf8_lossy(&settings).trim_start_matches('\u{feff}').lines() {
            match line.split_once('=').map(|(key, value)| (key.trim(), value.trim())) {
                Some(("backend", other)) if other != "sqlite3" => {
                    return Err(Error::invalid(format_args!(
                        "its map is in the backend {other}, and only sqlite3 is read; \
                         convert it with `luantiserver --migrate sqlite3`"
                    )));
                }
                Some(("readonly_backend", other)) => warnings.push(format!(
                    "The world has more blocks in a readonly_backend ({other}), which are not imported."
                )),
                _ => {}
            }
        }
        if !file.is_file() {
            return Err(Error::invalid("there is no map.sqlite here; has the world been played?"));
        }
        let watch = Watch::begin(&file, is_world)?;
        let scratch = watch.has_log().then(private_folder).transpose()?;
        let connection = match &scratch {
            Some(scratch) => open_with_log(&file, scratch)?,
            None => open_untouched(&file)?,
        };
        // A view could compute rows without end.
        let has = |column: &str| {
            let query = "SELECT count(*) FROM sqlite_master, pragma_table_info('blocks') AS info \
                WHERE sqlite_master.type = 'table' AND sqlite_master.name = 'blocks' AND info.name = ?";
            connection.query_row(query, [column], |row| row.get::<_, bool>(0)).map_err(explain)
        };
        if !has("data")? {
            return Err(Error::invalid("it has no table of blocks, so it is no map of Luanti's"));
        }
        let schema = if has("z")? { Schema::Xyz } else { Schema::Pos };
        let world = file.parent().filter(|_| is_world).map(Path::to_owned);
        watch.check()?;
        Ok(Self { connection, _scratch: scratch, watch, schema, file, world, warnings })
    }

    /// Near enough for showing progress, or 0.
    pub fn estimate_count(&self) -> u64 {
        let count = self.connection.query_row("SELECT count(*) FROM blocks", [], |row| row.get(0));
        count.unwrap_or(0)
    }

    /// Gives each block to `take`, or why it cannot be had. Damage to the table ends the reading.
    pub fn each(&self, mut take: impl FnMut(Result<(Coord, &[u8])>) -> Result<()>) -> Result<()> {
        let query = format!("SELECT data, {} FROM blocks", self.schema.columns());
        let mut statement = self.connection.prepare(&query).map_err(explain)?;
        let mut rows = statement.query([]).map_err(explain)?;
        loop {
            match rows.next().map_err(explain) {
                Ok(Some(row)) => take(self.block_in(row))?,
                Ok(None) => return Ok(()),
                Err(error) if error.kind() == ErrorKind::InvalidInput => {
                    return take(Err(error.within(UNREADABLE_REST)));
                }
                Err(error) => return Err(error),
            }
        }
    }

    fn block_in<'a>(&self, row: &'a Row<'_>) -> Result<(Coord, &'a [u8])> {
        let number = |column| {
            row.get::<_, i64>(column).map_err(|error| explain(error).within("a block's place"))
        };
        let axes = match self.schema {
            Schema::Xyz => [number(1)?, number(2)?, number(3)?],
            Schema::Pos => {
                // It is a sum of signed numbers, and no bit fields until they are made positive.
                let fields = number(1)?.saturating_add(0x8_0080_0800);
                [fields & 0xfff, fields >> 12 & 0xfff, fields >> 24].map(|axis| axis - 0x800)
            }
        };
        let at @ [x, y, z] = axes.map(|axis| axis.try_into().unwrap_or(i32::MAX));
        if !at.iter().all(|axis| REACH.contains(axis)) {
            let [x, y, z] = axes;
            return Err(beyond_the_edge().within(format_args!("block {x},{y},{z}")));
        }
        let data = match row.get_ref(0).map_err(explain)? {
            ValueRef::Blob(data) | ValueRef::Text(data) => {
                check_limit!(MAX_LUANTI_BLOCK_BYTES, "its size", data.len()).map(|()| (at, data))
            }
            _ => Err(Error::invalid("it has no data")),
        };
        data.map_err(|error| error.within(format_args!("block {x},{y},{z}")))
    }
}

pub(super) struct MapWriter {
    connection: Connection,
    schema: Schema,
}

impl MapWriter {
    /// The file must be empty. It needs no journal, since it is thrown away unless all goes well.
    pub fn create(file: &Path, schema: Schema) -> Result<Self> {
        let table = match schema {
            Schema::Pos => "pos INT PRIMARY KEY, data BLOB",
            Schema::Xyz => {
                "x INTEGER, y INTEGER, z INTEGER, data BLOB NOT NULL, PRIMARY KEY (x, z, y)"
            }
        };
        let connection = Connection::open(file).map_err(explain)?;
        let start = format!(
            "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; CREATE TABLE blocks ({table}); BEGIN"
        );
        connection.execute_batch(&start).map_err(explain)?;
        Ok(Self { connection, schema })
    }

    pub fn add<'a>(&self, blocks: impl Iterator<Item = (Coord, &'a [u8])>) -> Result<()> {
        let query = match self.schema {
            Schema::Pos => "INSERT INTO blocks VALUES (?3 * 16777216 + ?2 * 4096 + ?1, ?4)",
            Schema::Xyz => "INSERT INTO blocks VALUES (?1, ?2, ?3, ?4)",
        };
        let mut statement = self.connection.prepare_cached(query).map_err(explain)?;
        for ([x, y, z], data) in blocks {
            statement.execute(params![x, y, z, data]).map_err(explain)?;
        }
        Ok(())
    }

    pub fn finish(self) -> Result<()> {
        self.connection.execute_batch("COMMIT").map_err(explain)?;
        self.connection.close().map_err(|(_, error)| explain(error))
    }
}
