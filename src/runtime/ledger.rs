//! The committed state that every transaction needs, kept so that none has to ask the disk for it.

use foldhash::HashMap;

use super::id_filter::IdFilter;
use super::scope::Scope;
use crate::commit::changes::Address;
use crate::error::Result;
use crate::format::{Format, meta};
use crate::keys::Coord;
use crate::model::{Grid, JournalState};
use crate::storage::Tables;

/// Past this many, the ledger forgets its grids and reads them again as they are needed.
const MAX_REMEMBERED_GRIDS: usize = 1024;
/// Of all [`NewLand`] together. They take about 2 MiB, and cover up to eight million chunks.
const MAX_CUBES: usize = 1 << 14;

#[derive(Default)]
pub(crate) struct Ledger {
    pub journal: JournalState,
    pub format: Format,
    pub grids: HashMap<u32, Grid>,
    pub scopes: HashMap<String, Scope>,
    /// `None` for a grid that had chunks, or has outgrown it.
    new_land: HashMap<u32, Option<NewLand>>,
    cubes: usize,
    pub ids: KnownIds,
}

/// What is known of the directory without reading it.
#[derive(Default)]
pub(crate) enum KnownIds {
    #[default]
    NotAsked,
    /// It was too large to read at once, or damaged.
    Nothing,
    /// Every id in it, and perhaps more.
    All(IdFilter),
}

/// For a grid that had no chunks, the cells that may have got one since: a bit each, in cubes of 8³.
/// It spares a bulk load or a generator the search for a chunk that is not there.
type NewLand = HashMap<Coord, [u64; 8]>;

/// A cell's cube, the word in that, and the bit in the word.
fn place_of(at @ [x, y, z]: Coord) -> (Coord, usize, u64) {
    (at.map(|axis| axis >> 3), (z & 7) as usize, 1 << ((x & 7) + 8 * (y & 7)))
}

impl Ledger {
    pub fn read(tables: &Tables) -> Result<Self> {
        Ok(Self {
            journal: tables.required(meta::JOURNAL, meta::read_journal_state)?,
            format: tables.required(meta::FORMAT, Format::read)?,
            ..Self::default()
        })
    }

    pub fn remember_scope(&mut self, scope: &Scope) {
        self.scopes.insert(scope.key().into(), scope.clone());
    }

    /// Only between transactions.
    pub fn keep_small(&mut self) {
        if self.grids.len().max(self.scopes.len()).max(self.new_land.len()) > MAX_REMEMBERED_GRIDS {
            self.grids.clear();
            self.scopes.clear();
            self.new_land.clear();
            self.cubes = 0;
        }
    }

    /// Whether a cell is known to have no chunk.
    #[inline]
    pub fn is_new_land(&mut self, (grid, at): Address) -> bool {
        let (cube, word, bit) = place_of(at);
        match self.new_land.get(&grid) {
            Some(Some(cubes)) => cubes.get(&cube).is_none_or(|cube| cube[word] & bit == 0),
            Some(None) => false,
            None => {
                let is_empty = |grid: &Grid| grid.chunks == 0 && grid.identity.template.is_none();
                let is_empty = self.grids.get(&grid).is_some_and(is_empty);
                self.new_land.insert(grid, is_empty.then(NewLand::default));
                is_empty
            }
        }
    }

    /// A transaction gives a cell a chunk. It does no harm if that is never committed.
    pub fn note_chunk(&mut self, (grid, at): Address) {
        let land = self.new_land.entry(grid).or_default();
        let Some(cubes) = land else { return };
        let (cube, word, bit) = place_of(at);
        let earlier = cubes.len();
        cubes.entry(cube).or_default()[word] |= bit;
        self.cubes += cubes.len() - earlier;
        if self.cubes > MAX_CUBES {
            self.cubes -= cubes.len();
            *land = None;
        }
    }
}
