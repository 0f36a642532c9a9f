//! Turns one column into its chunks in the files of terrain, entities and points of interest.

use super::entities::{self, Item};
use super::region_file::deflate;
use super::sections::Style;
use super::source::Source;
use super::stored::StoredColumn;
use super::terrain::{Terrain, entity_chunk, has_its_light};
use super::{Tally, blank};
use crate::anvil::column::{ChunkTags, ENTITIES};
use crate::anvil::game::check_state;
use crate::anvil::kept::{ANCHOR_Y, Part};
use crate::anvil::versions::{ENTITY_FILES_FROM, Era, OPTIONAL_LIGHT_FROM};
use crate::areas::unread::Unread;
use crate::error::{Error, Result};
use crate::interchange::cells;
use crate::interchange::games::game::Passage;
use crate::interchange::nbt::Tag;
use crate::page::index_of;
use crate::{Area, Chunk, Coord, Record};

const UNFINISHED: &str =
    "Edited columns that the game had not finished generating, and may generate over";

const UNGENERATED: &str =
    "Columns that are not generated yet, and are left out with what reached into them";

const OLD_LIGHT: &str =
    "Edited columns from before 1.14, whose light is as it was, and daylight in new sections";

/// What a thread needs to know of a column.
#[derive(Default)]
pub(super) struct Task {
    pub position: [i32; 2],
    pub chunks: Vec<Unread>,
    pub records: Vec<(Coord, Record)>,
    /// Light reaches 15 blocks, so an edit next door may have changed it.
    pub is_beside_edit: bool,
}

/// The chunks are deflated. With `is_doomed` they are only looked through for types to refuse.
pub(super) fn convert(
    source: &Source<'_>,
    task: &Task,
    is_doomed: bool,
    tally: &mut Tally,
) -> Result<[Option<Part>; 3]> {
    let column = StoredColumn::read(source, task.position, &task.chunks, &mut tally.refused)?;
    let kept_terrain = column.kept_nbt(0).map(ChunkTags::read).transpose()?;
    let is_edited = column.is_edited(kept_terrain.as_ref());
    if column.has_terrain() {
        let version = kept_terrain.as_ref().map_or(source.data_version, |tags| tags.data_version);
        let ([x, z], (bottom, top)) = (task.position, source.height(version).into_inner());
        cells::refuse_unknown(
            source.snapshot,
            source.scope,
            Area::new([x, bottom, z], [x, top, z]),
        )?;
    }
    // Minecraft generates whole columns, and would never fill one that it is given as finished.
    let is_generated = !source.has_generator
        || kept_terrain.is_some()
        || column.chunks.values().any(Chunk::is_whole);
    tally.warn(UNGENERATED, (!is_generated && column.has_terrain()).into());
    let blank_terrain = (kept_terrain.is_none() && column.has_terrain() && is_generated)
        .then(|| blank::terrain(source.data_version, source.height(source.data_version)));
    let terrain =
        kept_terrain.map(Ok).or(blank_terrain.as_deref().map(ChunkTags::read)).transpose()?;
    let data_version = terrain.as_ref().map_or(source.data_version, |tags| tags.data_version);
    if blank_terrain.is_some() {
        refuse_relabelling(source, &column, task)?;
    }

    let items = task.records.iter().filter_map(|(at, record)| entities::entity(record, *at));
    let has_entity_file = data_version >= ENTITY_FILES_FROM || column.kept_nbt(1).is_some();
    let listed = terrain.as_ref().and_then(|tags| tags.fields.any(&ENTITIES)).and_then(Tag::ints);
    let listed: foldhash::HashSet<i32> = listed.into_iter().flatten().collect();
    let (within, apart): (Vec<_>, Vec<_>) =
        items.partition(|item| !has_entity_file || listed.contains(&item.digest));

    let mut nbt = [None, None, column.kept_nbt(2).filter(|_| !is_edited).map(Vec::from)];
    if let Some(kept) = &terrain {
        let is_light_right =
            !is_edited && !task.is_beside_edit && has_its_light(source, &column, kept);
        // Before 1.14 the game does not work light out again, so the old is better than none.
        let keeps_old_light =
            data_version < OPTIONAL_LIGHT_FROM && source.light.is_some() && blank_terrain.is_none();
        let has_light = is_light_right || keeps_old_light;
        let era = column.kept.as_ref().filter(|_| blank_terrain.is_none()).map(|kept| kept.era);
        let style = Style::like(era.unwrap_or(Era::of(data_version)), data_version, &kept.sections);
        if is_edited && style.era != Era::Numbers && Era::of(data_version) != Era::Numbers {
            check_names(&column, data_version, tally);
        }
        let block_entities = block_entities(&column, tally);
        tally.report.columns += 1;
        tally.report.edited_columns += u64::from(is_edited);
        tally.report.block_entities += block_entities.len() as u64;
        tally.report.entities += within.len() as u64;
        tally.warn(UNFINISHED, (is_edited && !kept.is_finished()).into());
        tally.note(
            "Columns without their light, which the game works out again",
            (!has_light && data_version >= OPTIONAL_LIGHT_FROM).into(),
        );
        tally.note(OLD_LIGHT, (is_edited && data_version < OPTIONAL_LIGHT_FROM).into());
        let terrain = Terrain { source, column: &column, kept, style, is_edited, has_light };
        nbt[0] = Some(terrain.write(block_entities, within, tally));
    }
    if column.kept_nbt(1).is_some() || !apart.is_empty() {
        let blank = blank::entities(data_version);
        let kept = ChunkTags::read(column.kept_nbt(1).unwrap_or(&blank))?;
        tally.report.entities += apart.len() as u64;
        nbt[1] = Some(entity_chunk(&kept, task.position, apart));
    }

    let written_at = column.chunks.values().map(|chunk| chunk.head().updated_at / 1000).max();
    let mut parts = [None, None, None];
    for (index, nbt) in nbt.into_iter().enumerate().filter(|_| !is_doomed) {
        let Some(nbt) = nbt else { continue };
        let kept = column.kept.as_ref().and_then(|kept| kept.parts[index].as_ref());
        let saved_at = kept.filter(|_| !is_edited).map(|part| part.saved_at);
        parts[index] = Some(Part {
            saved_at: saved_at
                .unwrap_or(written_at.and_then(|time| time.try_into().ok()).unwrap_or(0)),
            nbt: deflate(&nbt)?,
        });
    }
    Ok(parts)
}

/// A version that was asked for does not convert block entities and entities.
fn refuse_relabelling(source: &Source<'_>, column: &StoredColumn<'_>, task: &Task) -> Result<()> {
    let Some(built_in) = source.built_in.filter(|&own| own != source.data_version) else {
        return Ok(());
    };
    let passage = Passage { from: Some(built_in), to: Some(source.data_version) };
    let overrides = column.chunks.values().flat_map(Chunk::overrides);
    let states = overrides.filter_map(|(_, entry)| entry.voxel.state());
    let mut states = states.chain(task.records.iter().map(|(_, record)| &record.state[..]));
    match states.all(|state| check_state(state, passage).is_ok()) {
        true => Ok(()),
        false => Err(Error::invalid(format_args!(
            "its block entities or entities are of DataVersion {built_in}, and cannot be converted to {}; \
             export it without --data-version, and let the game upgrade it",
            source.data_version
        ))),
    }
}

/// The game would make air of a block that it does not know, with only a line in its log.
fn check_names(column: &StoredColumn<'_>, data_version: i32, tally: &mut Tally) {
    for state in column.sections.values().flat_map(|section| &section.states) {
        if let Err(cause) = state.check(data_version) {
            tally.refused.because(&state.name, cause);
        }
    }
}

fn block_entities(column: &StoredColumn<'_>, tally: &mut Tally) -> Vec<Item> {
    let mut items = Vec::new();
    for (&y, chunk) in &column.chunks {
        let is_ours = y == ANCHOR_Y && column.kept.is_some();
        tally.warn("Chunks whose state is left out", (chunk.head().has_state() && !is_ours).into());
        for (position, entry) in chunk.overrides() {
            if index_of(position).is_none() {
                tally.warn("Overrides outside their chunk's 16³, which are left out", 1);
            } else if let Some(state) = entry.voxel.state() {
                let at = [0, 1, 2]
                    .map(|axis| i64::from(chunk.at()[axis]) * 16 + i64::from(position[axis]));
                let item = entities::block_entity(state, at);
                tally.warn(
                    "Voxels whose state is no block entity, and is left out",
                    item.is_none().into(),
                );
                items.extend(item);
            }
        }
    }
    items
}
