//! Writing chunks and records.

use std::io::{self, Write};

use serde::Serialize;

use super::shapes::{
    Base64, ChunkShape, ChunkTimes, Decimal, LodShape, OverrideShape, RecordShape, Time,
    coordinates,
};
use super::{APP_ID, channels, land, names, wide};
use crate::chunks::Origin;
use crate::error::{Error, Result};

use crate::{Area, Chunk, Job, Override, Page, Record, Scope, Snapshot, SyncState};

/// How much an export has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Detail {
    /// With times and versions.
    #[default]
    All,
    /// Without them, and with overrides by position: for version control.
    Canonical,
    /// As `All`, and a full export also has a world's private [files](Snapshot::files).
    WithPrivateFiles,
}

#[derive(Clone, Copy)]
pub(super) enum Form<'a> {
    /// The API's shape, and beside it what that cannot hold.
    Api { app_id: &'a str },
    /// A line of a full export.
    Entry,
    /// A line of a pack in object storage.
    #[cfg_attr(not(feature = "object-storage"), allow(dead_code))]
    Packed,
}

/// Writes one chunk as one JSON object, with its state, LODs and channels as `snapshot` has them.
///
/// ```
/// # use chunkvault::*;
/// # let store = Store::in_memory()?;
/// # let world = store.scope("")?;
/// let (snapshot, mut reply) = (store.snapshot()?, Vec::new());
/// if let Some(chunk) = snapshot.chunk(&world, [0, 4, 0])? {
///     json::write_chunk(&mut reply, &snapshot, &world, &chunk)?;
/// }
/// # Ok::<(), Error>(())
/// ```
///
/// # Errors
/// Those of the snapshot's reads, and of `out`.
pub fn write_chunk(
    mut out: impl Write,
    snapshot: &Snapshot,
    scope: &Scope,
    chunk: &Chunk,
) -> Result<()> {
    write_chunk_as(
        &mut out,
        snapshot,
        scope,
        chunk,
        Form::Api { app_id: &app_id(snapshot, scope)? },
        Detail::All,
    )
}

/// Writes one record as one JSON object.
///
/// ```
/// # use chunkvault::*;
/// let mut text = Vec::new();
/// json::write_record(&mut text, &Record::new("cow:1", "Cow"))?;
/// # Ok::<(), Error>(())
/// ```
///
/// # Errors
/// Those of `out`.
pub fn write_record(mut out: impl Write, record: &Record) -> Result<()> {
    write_value(&mut out, &RecordShape::new(record, None, false))
}

/// Writes the chunks of a box as JSON Lines, in storage order, and counts them. It never truncates.
/// A chunk that holds only derived channels is left out.
///
/// ```
/// # use chunkvault::*;
/// # let store = Store::in_memory()?;
/// # let world = store.scope("")?;
/// let spawn = Area::around([0, 4, 0], 2);
/// json::export_chunks(std::io::stdout(), &store.snapshot()?, &world, spawn, json::Detail::All, &Job::new())?;
/// # Ok::<(), Error>(())
/// ```
///
/// # Errors
/// `Cancelled`, `Damaged`, and those of `out`.
pub fn export_chunks(
    mut out: impl Write,
    snapshot: &Snapshot,
    scope: &Scope,
    area: Area,
    detail: Detail,
    job: &Job,
) -> Result<u64> {
    let (app_id, total, mut count) =
        (app_id(snapshot, scope)?, snapshot.scope_info(scope)?.chunks, 0);
    for chunk in snapshot.chunks(scope, area) {
        job.step("exporting", count, if area == Area::ALL { total } else { 0 })?;
        let chunk = chunk?;
        // Its line would be that of an empty chunk, and an import of it would clear a real one.
        if !chunk.head().has_content() {
            continue;
        }
        write_chunk_as(&mut out, snapshot, scope, &chunk, Form::Api { app_id: &app_id }, detail)?;
        out.write_all(b"\n")?;
        count += 1;
    }
    Ok(count)
}

/// Writes records, such as those of a [`Listing`](crate::listing::Listing), as JSON Lines, and counts them.
///
/// ```
/// # use chunkvault::*;
/// # let store = Store::in_memory()?;
/// # let world = store.scope("")?;
/// json::export_records(std::io::stdout(), store.snapshot()?.records(&world), json::Detail::All, &Job::new())?;
/// # Ok::<(), Error>(())
/// ```
///
/// # Errors
/// `Cancelled`, any among `records`, and those of `out`.
pub fn export_records(
    mut out: impl Write,
    records: impl IntoIterator<Item = Result<Record>>,
    detail: Detail,
    job: &Job,
) -> Result<u64> {
    records.into_iter().try_fold(0, |count, record| {
        job.step("exporting", count, 0)?;
        write_value(&mut out, &RecordShape::new(&record?, None, detail == Detail::Canonical))?;
        Ok(out.write_all(b"\n").map(|()| count + 1)?)
    })
}

fn app_id(snapshot: &Snapshot, scope: &Scope) -> Result<String> {
    Ok(String::from_utf8_lossy(snapshot.setting(scope, APP_ID)?.as_deref().unwrap_or(b"0")).into())
}

pub(super) fn write_value(out: &mut dyn Write, value: &impl Serialize) -> Result<()> {
    serde_json::to_writer(out, value).map_err(|error| {
        if error.is_io() { io::Error::from(error).into() } else { Error::invalid(error) }
    })
}

pub(super) fn write_chunk_as(
    out: &mut dyn Write,
    snapshot: &Snapshot,
    scope: &Scope,
    chunk: &Chunk,
    form: Form<'_>,
    detail: Detail,
) -> Result<()> {
    let (head, at) = (chunk.head(), chunk.at());
    let (is_entry, has_times) = (!matches!(form, Form::Api { .. }), detail != Detail::Canonical);
    let state = if head.has_state() { snapshot.chunk_state(scope, at)? } else { None };
    let lods = if head.lod_count() > 0 { snapshot.lods(scope, at, ..)? } else { Vec::new() };
    let sync_state = if matches!(form, Form::Entry) && has_times {
        snapshot.sync_state(scope, at)?
    } else {
        SyncState::Unknown
    };
    let (page, is_packed) = (chunk.0.page.as_ref(), matches!(form, Form::Packed));
    let packed = is_packed.then(|| page.map(Page::encode_densely));
    let wide = page.filter(|page| page.is_wide() && !is_packed).map(wide::to_bytes);
    let written = page.filter(|_| !is_packed).and_then(land::written_bits);
    let declared = snapshot.channels(scope)?;
    let has_channels = !declared.is_empty();
    let pages = has_channels.then(|| snapshot.named_pages(scope, chunk)).transpose()?;
    let pages: Option<Vec<_>> = pages.map(|pages| {
        pages
            .into_iter()
            .map(|(name, page)| (name, channels::page_bytes(&page, is_packed)))
            .collect()
    });
    let pages =
        || Some(pages.as_ref()?.iter().map(|(name, bytes)| (&**name, Base64(bytes))).collect());
    let high = if is_entry { Vec::new() } else { wide::high_types(chunk) };
    let mut overrides: Vec<(_, &Override)> =
        high.iter().map(|(position, entry)| (*position, entry)).collect();
    overrides.extend(chunk.overrides_as_written());
    if !has_times {
        overrides.sort_unstable_by_key(|(position, _)| *position);
    }
    let overrides = overrides.into_iter().map(|(position, entry)| OverrideShape {
        voxel_coord: position.into(),
        voxel_type: entry.voxel.voxel_type().cast_signed(),
        state: entry.voxel.state().map(Base64),
        updated_at: entry.written_at.filter(|_| has_times).map(Time),
        author: entry.author.filter(|_| is_entry).map(Decimal),
    });
    let lods = lods.iter().map(|lod| LodShape {
        level: lod.level(),
        data: Base64(lod.data()),
        stale: is_entry && lod.is_stale(head),
    });
    let bytes = chunk.types().filter(|_| !is_packed).map(wide::low_types);
    // In a full export these are in the scope's own line.
    let palette = if is_entry { Vec::new() } else { names::used_by(snapshot, scope, chunk)? };
    let declared_channels = declared.iter().filter(|_| !is_entry).map(channels::declaration);
    let has_bytes = !is_entry || !is_packed && wide.is_none();
    let shape = ChunkShape {
        entry: is_entry.then_some("chunk"),
        scope_key: is_entry.then(|| scope.key()),
        chunk_id: Decimal(head.outside_id.unwrap_or(head.id().0)),
        app_id: if let Form::Api { app_id } = form { Some(app_id) } else { None },
        coordinates: coordinates(at),
        wide_voxels: wide.as_deref().map(Base64),
        written_voxels: written.as_deref().map(Base64),
        voxels: has_bytes.then(|| bytes.as_ref().map(|page| Base64(page))),
        packed_voxels: packed.as_ref().map(|page| page.as_deref().map(Base64)),
        voxel_states: overrides.collect(),
        voxel_states_truncated: chunk.is_truncated(),
        owner: head.owner.map(Decimal),
        times: has_times.then(|| ChunkTimes {
            created_at: Time(head.created_at),
            updated_at: Time(head.updated_at),
            voxels_updated_at: head.voxels_updated_at.map(Time),
            cdn_uploaded_at: head.uploaded_at.map(Time),
        }),
        chunk_state: state.as_deref().map(Base64),
        lods: (lods.len() > 0).then(|| lods.collect()),
        origin: is_entry.then_some(match head.origin {
            Origin::Generated => "generated",
            Origin::Imported => "imported",
            Origin::Edited => "edited",
        }),
        sync_tag: if let SyncState::InSync { tag } = &sync_state {
            Some(Base64(tag))
        } else {
            None
        },
        palette,
        declared_channels: declared_channels.collect(),
        channels: if is_packed { None } else { pages() },
        packed_channels: if is_packed { pages() } else { None },
        derived_only: !head.has_content(),
    };
    write_value(out, &shape)
}
