//! What Minecraft's blocks and land need of an edit.

mod block_entities;
mod compass;
mod facts;
mod heights;
mod land;
mod links;
mod names;
mod travellers;
mod turning;
mod turning_numbered;

use foldhash::HashMap;

use super::import::biome_names;
use super::kept::{BIOME, BIOME_NAMES, DATA_VERSION, LIGHT};
use super::versions::NEWEST_KNOWN;
use crate::error::Result;
use crate::interchange::block_names::{BlockName, numbered};
use crate::interchange::games::game::{
    Carried, ChannelRule, Game, Journey, Land, Passage, Saved, Traveller, Version,
};
use crate::interchange::games::height::Height;
use crate::interchange::games::motion::Motion;
use crate::keys::Orientation;
use crate::{Area, Coord, Record, Scope, Snapshot, Transaction};
pub(super) use block_entities::check as check_state;
use compass::Compass;
pub use facts::release_name;
use heights::Dimension;
use land::Columns;
pub use land::column_versions;
use links::{Holder, Relinker};
pub(super) use names::check as check_name;

struct Minecraft {
    scope: Scope,
    columns: Columns,
    palette: Vec<String>,
    biome_names: HashMap<u16, String>,
    arrival: Arrival,
}

/// What a copy into the scope brings.
#[derive(Default)]
struct Arrival {
    dimension: String,
    version: Version,
    /// The scope's number for each of the source's.
    biomes: HashMap<u16, u16>,
    /// Settings that the scope lacks.
    settings: Vec<(String, String)>,
}

/// Whether a scope came from Minecraft, or has its names.
pub(crate) fn is_minecraft(snapshot: &Snapshot, scope: &Scope) -> Result<bool> {
    Ok(snapshot.setting(scope, DATA_VERSION)?.is_some()
        || snapshot.palette(scope)?.values().any(|info| info.name.starts_with("minecraft:")))
}

pub(crate) fn open(snapshot: &Snapshot, scope: &Scope) -> Result<Box<dyn Game>> {
    Ok(Box::new(Minecraft {
        scope: scope.clone(),
        columns: Columns::of(snapshot, scope)?,
        palette: snapshot.palette(scope)?.into_values().map(|info| info.name).collect(),

        biome_names: biome_names(snapshot, scope)?,
        arrival: Arrival::default(),
    }))
}

impl Minecraft {
    /// A biome has the same number in most scopes, but the target may lack its name, or use the number.
    fn number_biomes(&mut self, theirs: HashMap<u16, String>) {
        let mut theirs = Vec::from_iter(theirs);
        theirs.sort_unstable();
        for (number, name) in theirs {
            let names = &mut self.biome_names;
            let has_name = |own: &u16| names.get(own) == Some(&name);
            let known = Some(number)
                .filter(has_name)
                .or_else(|| names.keys().copied().filter(has_name).min());
            let free =
                || [number].into_iter().chain(1..=u16::MAX).find(|own| !names.contains_key(own));
            let Some(own) = known.or_else(free) else { continue };
            if known.is_none() {
                self.arrival.settings.push((format!("{BIOME_NAMES}{own}"), name.clone()));
                names.insert(own, name);
            }
            self.arrival.biomes.insert(number, own);
        }
    }
}

impl Game for Minecraft {
    fn names_its_imports(&self) -> bool {
        self.columns.is_world
    }

    fn land(&self, at: Coord) -> Result<Land> {
        self.columns.land(at)
    }

    fn has_terrain(&self, at: Coord) -> Result<bool> {
        self.columns.has_terrain(at)
    }

    fn height(&self, at: Coord) -> Result<Option<Height>> {
        self.columns.height(at)
    }

    fn usual_height(&self) -> Result<Option<Height>> {
        self.columns.usual_height()
    }

    fn saved(&self, at: Coord) -> Result<Saved> {
        self.columns.saved(at)
    }

    fn usual_version(&self) -> Version {
        self.columns.usual_version
    }

    fn knows_block(&self, text: &str) -> bool {
        let is_known = |name: BlockName<'_>| {
            let own = name.block.strip_prefix("minecraft:");
            own.is_some_and(|block| facts::forms(block).next().is_some())
                || !names::states_like(&name, &self.palette).is_empty()
        };
        numbered(text).is_some()
            || names::any_data_of(text).is_some()
            || BlockName::parse(&names::qualified(text)).is_some_and(is_known)
    }

    fn name_for(&self, text: &str, old: Option<&str>, version: Version) -> Result<String> {
        names::completed(text, old, version, &self.palette)
    }

    fn converted(&self, name: &str, passage: Passage) -> Result<String> {
        names::converted(name, passage)
    }

    fn turned(&self, name: &str, turn: Orientation) -> Result<String> {
        match numbered(name) {
            Some(pair) => {
                Ok(format!("{}:{}", pair[0], turning_numbered::turned(pair, Compass(turn))?))
            }
            None => turning::turned(name, Compass(turn), self.arrival.version),
        }
    }

    fn state_after_replace(&self, state: &[u8], old: &str, new: &str) -> Option<Vec<u8>> {
        block_entities::after_replace(state, old, new)
    }

    fn begin_copy(&mut self, journey: &Journey<'_>) -> Result<()> {
        self.arrival.dimension = Dimension::of(journey.source, journey.from)?.name;
        self.arrival.version = journey.version;
        if let (None, Some(version)) = (self.columns.usual_version, journey.version) {
            let version = version.min(NEWEST_KNOWN);
            self.columns.usual_version = Some(version);
            self.arrival.settings.push((DATA_VERSION.into(), version.to_string()));
        }
        self.number_biomes(biome_names(journey.source, journey.from)?);
        Ok(())
    }

    fn prepare_copy(&self, tx: &mut Transaction<'_>) -> Result<()> {
        let mut settings = self.arrival.settings.iter();
        settings
            .try_for_each(|(name, value)| tx.set_setting(&self.scope, name, Some(value.as_bytes())))
    }

    fn check_state(&self, state: &[u8], passage: Passage) -> Result<()> {
        block_entities::check(state, passage)
    }

    fn carried_state(&self, state: &[u8], motion: &Motion) -> Vec<u8> {
        let dimensions = [&*self.arrival.dimension, &*self.columns.dimension.name];
        let relinker =
            Relinker { motion, ids: &HashMap::default(), dimensions, has_flat_frames: true };
        // Only an entity can be refused.
        relinker.rewrite(state, Holder::BlockEntity).ok().flatten().unwrap_or_else(|| state.into())
    }

    fn channel_rule(&self, name: &str) -> ChannelRule {
        match name {
            // The source has none in its sky, and an export from before 1.14 needs the target's own.
            LIGHT if self.columns.is_world => ChannelRule::Leave,
            BIOME if !self.arrival.biomes.is_empty() => ChannelRule::Carry,
            _ => ChannelRule::Copy,
        }
    }

    /// Biomes are not converted, so a column of another version keeps its own.
    fn carry_channel(&self, carried: Carried<'_>) -> Result<()> {
        let version = carried.into.map(|at| self.version(at)).transpose()?;
        if version.is_some_and(|version| version != self.arrival.version) {
            carried.values.fill(None);
        }
        let mut last = (None, None);
        for value in carried.values {
            if *value != last.0 {
                let own = value.and_then(|theirs| self.arrival.biomes.get(&(theirs as u16)));
                last = (*value, own.map(|&own| own.into()));
            }
            *value = last.1;
        }
        Ok(())
    }

    fn has_columns(&self) -> bool {
        self.columns.is_world
    }

    fn is_self_contained(&self, area: Area) -> Result<bool> {
        self.columns.are_whole(area)
    }

    fn entity_voxel(&self, record: &Record, at: Coord) -> Option<[i64; 3]> {
        travellers::voxel(record, at)
    }

    fn entity_key(&self, new_id: u128) -> String {
        travellers::key(new_id)
    }

    fn carry_entities(&self, travellers: &mut [Traveller], motion: &Motion) -> Result<()> {
        travellers::carry(
            travellers,
            motion,
            [&self.arrival.dimension, &self.columns.dimension.name],
            &self.scope,
        )
    }
}
