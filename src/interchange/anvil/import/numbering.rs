//! Gives numbers to block states and biomes as they turn up.

use foldhash::{HashMap, HashSet};
use parking_lot::RwLock;
use xxhash_rust::xxh3::xxh3_64;

use super::split::Split;
use crate::anvil::kept::BIOME_NAMES;
use crate::error::{Error, ErrorKind, Result};
use crate::interchange::block_names::{AIR, is_air};
use crate::interchange::naming::Naming;
use crate::interchange::replacing::{Commits, set_setting};
use crate::interchange::world_files::settings_within;
use crate::{Scope, Snapshot};

/// What the converting threads look up. Only the writing thread adds to it, in the order of the
/// columns, so the numbers do not depend on which thread is faster.
#[derive(Default)]
pub(super) struct Numbers {
    pub types: HashMap<String, u16>,
    pub biomes: HashMap<String, u16>,
}

fn states(split: &Split) -> impl Iterator<Item = &String> {
    split
        .terrain
        .iter()
        .flat_map(|column| column.sections.values())
        .flat_map(|blocks| &blocks.states)
        .map(|state| &state.name)
}

fn biomes(split: &Split) -> impl Iterator<Item = &String> {
    split.biomes.iter().flat_map(|(_, cells)| cells).flat_map(|cells| &cells.names)
}

impl Numbers {
    pub fn has_all_of(&self, split: &Split) -> bool {
        states(split).all(|state| self.types.contains_key(state))
            && biomes(split).all(|biome| self.biomes.contains_key(biome))
    }

    /// Those other than air.
    pub fn count_states(&self) -> u64 {
        self.types.keys().filter(|state| !is_air(state)).count() as u64
    }
}

pub(crate) fn biome_names(snapshot: &Snapshot, scope: &Scope) -> Result<HashMap<u16, String>> {
    let named = settings_within(snapshot, scope, BIOME_NAMES)?.into_iter();
    let read = |(number, name): (String, std::sync::Arc<[u8]>)| {
        let name =
            str::from_utf8(&name).ok().filter(|name| name.len() <= crate::limits::MAX_KEY_BYTES)?;
        Some((number.parse().ok().filter(|&number| number > 0)?, name.into()))
    };
    Ok(named.filter_map(read).collect())
}

pub(super) struct Numbering<'a> {
    scope: &'a Scope,
    numbers: &'a RwLock<Numbers>,
    types: Naming,
    taken_biomes: HashSet<u16>,
}

impl<'a> Numbering<'a> {
    pub fn new(
        commits: &mut Commits<'_>,
        scope: &'a Scope,
        numbers: &'a RwLock<Numbers>,
    ) -> Result<Self> {
        let biomes = biome_names(&commits.store.snapshot()?, scope)?;
        let taken_biomes = biomes.keys().copied().chain([0]).collect();
        let mut types = Naming::new(commits, scope, AIR)?;
        *numbers.write() = Numbers {
            types: types.assign(commits, [AIR])?.into_iter().collect(),
            biomes: biomes.into_iter().map(|(number, name)| (name, number)).collect(),
        };
        Ok(Self { scope, numbers, types, taken_biomes })
    }

    pub fn add_all_of(&mut self, split: &Split, commits: &mut Commits<'_>) -> Result<()> {
        let known = self.numbers.read();
        let new_states = states(split).filter(|state| !known.types.contains_key(*state));
        let types = self.types.assign(commits, new_states.map(String::as_str))?;
        let mut new_biomes = HashMap::default();
        for name in biomes(split).filter(|name| !known.biomes.contains_key(*name)) {
            if !new_biomes.contains_key(name) {
                new_biomes.insert(name.clone(), self.name_biome(name, commits)?);
            }
        }
        drop(known);
        let mut numbers = self.numbers.write();
        numbers.types.extend(types);
        numbers.biomes.extend(new_biomes);
        Ok(())
    }

    /// The store's own copy does not translate a channel's values. So the number comes from the
    /// name, and is as a rule the same everywhere.
    fn name_biome(&mut self, name: &str, commits: &mut Commits<'_>) -> Result<u16> {
        let wanted = xxh3_64(name.as_bytes()) as u16;
        let mut candidates = (0..=u16::MAX).map(|step| wanted.wrapping_add(step));
        let Some(number) = candidates.find(|&number| self.taken_biomes.insert(number)) else {
            let message = format_args!("{} has no number left for the biome {name:?}", self.scope);
            return Err(Error::new(ErrorKind::OverLimit, message));
        };
        let setting = format!("{BIOME_NAMES}{number}");
        set_setting(commits, self.scope, &setting, Some(name.as_bytes())).map(|()| number)
    }
}
