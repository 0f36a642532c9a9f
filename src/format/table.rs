use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::error::{Error, Result};

/// The tables. Their numbers go into the checksums, so a new one is added at the end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Table {
    Meta,
    Grids,
    GridIndex,
    Settings,
    Parts,
    Places,
    Directory,
    Overrides,
    Blobs,
    Records,
    RecordsByPlace,
    RecordsByHolder,
    Journal,
    JournalByChunk,
    JournalByActor,
    Remote,
}

impl Table {
    pub const ALL: [Self; 16] = [
        Self::Meta,
        Self::Grids,
        Self::GridIndex,
        Self::Settings,
        Self::Parts,
        Self::Places,
        Self::Directory,
        Self::Overrides,
        Self::Blobs,
        Self::Records,
        Self::RecordsByPlace,
        Self::RecordsByHolder,
        Self::Journal,
        Self::JournalByChunk,
        Self::JournalByActor,
        Self::Remote,
    ];

    pub const fn name(self) -> &'static str {
        match self {
            Self::Meta => "meta",
            Self::Grids => "grids",
            Self::GridIndex => "grid_index",
            Self::Settings => "settings",
            Self::Parts => "parts",
            Self::Places => "places",
            Self::Directory => "directory",
            Self::Overrides => "overrides",
            Self::Blobs => "blobs",
            Self::Records => "records",
            Self::RecordsByPlace => "records_by_place",
            Self::RecordsByHolder => "records_by_holder",
            Self::Journal => "journal",
            Self::JournalByChunk => "journal_by_chunk",
            Self::JournalByActor => "journal_by_actor",
            Self::Remote => "remote",
        }
    }

    /// Replaces `stored` with the value and its checksum.
    pub fn seal(self, key: &[u8], value: &[u8], stored: &mut Vec<u8>) {
        stored.clear();
        stored.extend_from_slice(value);
        stored.extend_from_slice(&self.checksum(key, value));
    }

    /// The value of a stored row, if its checksum holds.
    #[inline]
    pub fn unseal<'a>(self, key: &[u8], stored: &'a [u8]) -> Result<&'a [u8]> {
        match stored.split_last_chunk() {
            Some((value, checksum)) if *checksum == self.checksum(key, value) => Ok(value),
            _ => Err(self.damage("a row fails its checksum")),
        }
    }

    #[cold]
    pub fn damage(self, what: impl std::fmt::Display) -> Error {
        Error::damaged(format_args!("table {} is damaged: {what}", self.name()))
    }

    #[inline]
    fn checksum(self, key: &[u8], value: &[u8]) -> [u8; 4] {
        let of_key = xxh3_64_with_seed(key, self as u64);
        ((xxh3_64_with_seed(value, 0) ^ of_key) as u32).to_le_bytes()
    }
}
