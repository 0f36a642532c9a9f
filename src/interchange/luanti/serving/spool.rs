//! The blocks of one save, as they came.

use std::io::{self, BufReader, Read, Seek, SeekFrom, Write};
use std::path::Path;

use foldhash::HashMap;
use tempfile::SpooledTempFile;
use zerocopy::little_endian::I32;
use zerocopy::{FromZeros, IntoBytes};

use crate::Coord;
use crate::error::{Error, Result};
use crate::limits::check_limit;

/// Past this they go to a file that has no name.
const MEMORY_BYTES: usize = 4 << 20;
const DELETED: i32 = -1;

/// A block's place, and its bytes unless it is deleted.
pub(super) type Change = (Coord, Option<Vec<u8>>);

pub(super) struct Spool {
    file: SpooledTempFile,
    bytes: u64,
    /// Where the latest change of each block begins.
    latest: HashMap<Coord, u64>,
}

impl Spool {
    pub fn within(folder: &Path) -> Self {
        Self {
            file: tempfile::spooled_tempfile_in(MEMORY_BYTES, folder),
            bytes: 0,
            latest: HashMap::default(),
        }
    }

    pub fn push(&mut self, at @ [x, y, z]: Coord, block: Option<&[u8]>) -> Result<()> {
        let head = [x, y, z, block.map_or(DELETED, |block| block.len() as i32)].map(I32::new);
        let entry = [head.as_bytes(), block.unwrap_or_default()].concat();
        self.file.write_all(&entry)?;
        self.latest.insert(at, self.bytes);
        self.bytes += entry.len() as u64;
        Ok(())
    }

    pub fn find(&mut self, at: Coord) -> Result<Option<Change>> {
        let Some(&start) = self.latest.get(&at) else { return Ok(None) };
        self.file.seek(SeekFrom::Start(start))?;
        let change = read_change(&mut self.file);
        self.file.seek(SeekFrom::End(0))?;
        change
    }

    pub fn places(&self) -> impl Iterator<Item = Coord> {
        self.latest.keys().copied()
    }

    pub fn into_reader(mut self) -> Result<impl Read> {
        self.file.rewind()?;
        Ok(BufReader::new(self.file))
    }
}

/// `None` at the end.
pub(super) fn read_change(from: &mut impl Read) -> Result<Option<Change>> {
    let mut head = <[I32; 4]>::new_zeroed();
    match from.read_exact(head.as_mut_bytes()) {
        Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => return Ok(None),
        outcome => outcome?,
    }
    let [x, y, z, length] = head.map(I32::get);
    if length == DELETED {
        return Ok(Some(([x, y, z], None)));
    }
    let length =
        usize::try_from(length).map_err(|_| Error::damaged("a spooled block has no length"))?;
    check_limit!(MAX_LUANTI_BLOCK_BYTES, "a spooled block", length)?;
    let mut block = vec![0; length];
    from.read_exact(&mut block)?;
    Ok(Some(([x, y, z], Some(block))))
}
