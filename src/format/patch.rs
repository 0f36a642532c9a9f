//! The body of a delta that brings only what has changed in a chunk.

use super::runs::{apply_runs, runs_between};
use super::wire::{read_blob, read_lods, read_position, read_voxel, write_lods};
use super::wire::{write_position, write_voxel};
use super::{Reader, Writer, malformed};
use crate::error::Result;
use crate::keys::Position;
use crate::limits::check_limit;
use crate::model::{Voxel, WireChunk};
use crate::page::{Effort, PAGE_BYTES, Page, RowMasks, Samples, by_width, differences, index_of};

/// Shorter runs are not worth encoding a page to compare them with.
const TRY_PAGE_FROM_BYTES: usize = 24;

/// The voxels whose type or state a patch changes.
#[derive(Clone, Default)]
pub(crate) struct ChangedVoxels {
    pub in_page: Option<Box<RowMasks>>,
    pub outside: Vec<Position>,
}

impl ChangedVoxels {
    fn add_index(&mut self, index: usize) {
        let rows = self.in_page.get_or_insert_with(|| Box::new([0; _]));
        rows.get_mut(index / 16).into_iter().for_each(|row| *row |= 1 << (index % 16));
    }

    fn add(&mut self, position: Position) {
        match index_of(position) {
            Some(index) => self.add_index(index),
            None => self.outside.push(position),
        }
    }
}

pub(crate) struct Patch {
    pub body: Vec<u8>,
    /// Then the body is nothing but runs.
    pub has_only_types: bool,
    pub voxels: ChangedVoxels,
}

/// The new values of a page, in the shorter of two forms.
enum NewValues {
    Runs(Vec<u8>),
    Page(Vec<u8>),
}

impl NewValues {
    /// `None` if there are no runs.
    fn shorter(runs: Vec<u8>, page: impl FnOnce() -> Vec<u8>) -> Option<Self> {
        let page = (runs.len() >= TRY_PAGE_FROM_BYTES).then(page);
        match page.filter(|page| page.len() < runs.len()) {
            Some(page) => Some(Self::Page(page)),
            None => (!runs.is_empty()).then_some(Self::Runs(runs)),
        }
    }

    fn write<'a>(&self, out: &'a mut Writer) -> &'a mut Writer {
        let (Self::Runs(bytes) | Self::Page(bytes)) = self;
        out.count(bytes.len() << 1 | usize::from(matches!(self, Self::Page(_)))).raw(bytes)
    }

    fn read(row: &mut Reader<'_>) -> Result<Self> {
        let tagged: usize = row.number()?;
        let bytes = row.raw(tagged >> 1)?.to_vec();
        Ok(if tagged & 1 == 1 { Self::Page(bytes) } else { Self::Runs(bytes) })
    }
}

impl Patch {
    /// Both have whole pages, and the same channels.
    pub fn between(old: &WireChunk, new: &WireChunk) -> Self {
        let mut voxels = ChangedVoxels::default();
        let (mut old_types, mut new_types) = ([0; PAGE_BYTES], [0; PAGE_BYTES]);
        old.resolved_types(&mut old_types);
        new.resolved_types(&mut new_types);
        differences(&old_types, &new_types).for_each(|(index, _)| voxels.add_index(index));
        let types = NewValues::shorter(runs_between(&old_types, &new_types), || {
            Page::from_types(&new_types).with_encoded(<[u8]>::to_vec)
        });

        let (old_extras, new_extras) = (old.extras(), new.extras());
        let removed = Vec::from_iter(old_extras.keys().filter(|at| !new_extras.contains_key(*at)));
        let is_new = |(at, voxel): &(&Position, &&Voxel)| old_extras.get(*at) != Some(voxel);
        let set = Vec::from_iter(new_extras.iter().filter(is_new));
        removed.iter().chain(set.iter().map(|(at, _)| at)).for_each(|at| voxels.add(**at));

        let pairs = old.channels.values().zip(new.channels.values()).enumerate();
        let channels = Vec::from_iter(
            pairs.filter_map(|(place, (old, new))| Some((place, channel_between(old, new)?))),
        );
        let has_extras = !removed.is_empty() || !set.is_empty();
        let (has_state, has_lods) = (old.state != new.state, old.lods != new.lods);
        let has_channels = !channels.is_empty();
        let types = match types {
            Some(NewValues::Runs(body))
                if !(has_extras || has_state || has_lods || has_channels) =>
            {
                return Self { body, has_only_types: true, voxels };
            }
            types => types,
        };

        let mut out = Writer::default();
        out.flags([types.is_some(), has_extras, has_state, has_lods, has_channels]);
        out.when(types, |out, types| types.write(out));
        if has_extras {
            removed
                .iter()
                .fold(out.count(removed.len()), |out, at| write_position(out, **at, false));
            set.iter().fold(out.count(set.len()), |out, (at, voxel)| write_voxel(out, **at, voxel));
        }
        if has_state {
            out.flags([new.state.is_some()]).when(new.state.as_deref(), Writer::bytes);
        }
        out.when(has_lods.then_some(&*new.lods), write_lods);
        out.when(has_channels.then_some(channels.len()), Writer::count);
        for (place, values) in channels {
            values.write(out.count(place));
        }
        Self { body: out.0, has_only_types: false, voxels }
    }
}

fn channel_between(old: &Samples, new: &Samples) -> Option<NewValues> {
    let runs = by_width!(new.width(), T => runs_between::<T>(old.values()?, new.values()?));
    NewValues::shorter(runs, || new.encode(Effort::Fast))
}

/// The chunk that a patch makes of `base`.
pub(crate) fn patched(base: &WireChunk, body: &[u8], has_only_types: bool) -> Result<WireChunk> {
    let (mut chunk, mut row) = (base.flattened(), Reader(body));
    if has_only_types {
        return patch_types(&mut chunk, body).map(|()| chunk);
    }
    let [types, extras, state, lods, channels] = row.flags()?;
    match row.when(types, NewValues::read)? {
        Some(NewValues::Runs(runs)) => patch_types(&mut chunk, &runs)?,
        Some(NewValues::Page(page)) => chunk.page = Some(Page::decode(&page)?.made_whole()),
        None => {}
    }
    if extras {
        patch_extras(&mut chunk, &mut row)?;
    }
    if state {
        let [is_present] = row.flags()?;
        chunk.state = row.when(is_present, read_blob)?;
    }
    if lods {
        chunk.lods = read_lods(&mut row)?;
    }
    let count = row.when(channels, Reader::number)?.unwrap_or(0);
    check_limit!(MAX_CHANNELS, "the number of channels", count)?;
    for _ in 0..count {
        let page = chunk.channels.values_mut().nth(row.number()?).ok_or_else(malformed)?;
        *page = patched_channel(page, NewValues::read(&mut row)?)?;
    }
    row.is_empty().then_some(chunk).ok_or_else(malformed)
}

fn patch_types(chunk: &mut WireChunk, runs: &[u8]) -> Result<()> {
    let mut types = chunk.page.as_ref().map_or([0; PAGE_BYTES], |page| page.types().to_array());
    apply_runs(runs, &mut types)?;
    chunk.page = Some(Page::from_types(&types));
    Ok(())
}

fn patch_extras(chunk: &mut WireChunk, row: &mut Reader<'_>) -> Result<()> {
    let mut extras = std::collections::BTreeMap::from_iter(chunk.overrides.drain(..));
    let count = |row: &mut Reader<'_>| {
        let count = row.number()?;
        check_limit!(MAX_CHUNK_OVERRIDES, "the number of overrides", count).map(|()| count)
    };
    for _ in 0..count(row)? {
        extras.remove(&read_position(row)?.0);
    }
    for _ in 0..count(row)? {
        extras.extend([read_voxel(row)?]);
    }
    check_limit!(MAX_CHUNK_OVERRIDES, "the number of overrides", extras.len())?;
    chunk.overrides.extend(extras);
    Ok(())
}

fn patched_channel(old: &Samples, new: NewValues) -> Result<Samples> {
    match new {
        NewValues::Page(page) => Some(Samples::decode(&page)?)
            .filter(|new| new.width() == old.width())
            .ok_or_else(malformed),
        NewValues::Runs(runs) => by_width!(old.width(), T => {
            let mut values = *old.values::<T>().ok_or_else(malformed)?;
            apply_runs(&runs, &mut values).map(|()| Samples::new(&values))
        }),
    }
}
