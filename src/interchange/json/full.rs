//! The full export: all that a store holds but its history.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;

use serde::Serialize;
use serde_json::json;

use super::export::{Detail, Form, write_chunk_as, write_value};
use super::shapes::{Base64, RecordShape, coordinates};
use super::{FULL_VERSION, channels, files, names};
use crate::error::Result;
use crate::files::Files;
use crate::format::Flag;
use crate::scopes::ScopeInfo;
use crate::{Area, Chunk, Coord, FlagGuards, Job, Record, Scope, Shape, Snapshot};

/// Writes the whole store as JSON Lines that [`import`](super::import) reads back, and counts its
/// chunks and records. With `only`, it writes that scope and its hosted grids alone, and an
/// instance then comes with all that it inherits. Of the actors' names, a scope other than the
/// public one brings those of its owners and authors. A world's private files stay behind, unless
/// `detail` asks for them.
///
/// ```
/// # use chunkvault::*;
/// # let store = Store::in_memory()?;
/// let mut lines = Vec::new();
/// json::export_store(&mut lines, &store.snapshot()?, None, json::Detail::All, &Job::new())?;
/// json::import(&Store::in_memory()?, &*lines, &importing::ImportOptions::new(), Run::Apply, &Job::new())?;
/// # Ok::<(), Error>(())
/// ```
///
/// # Errors
/// `Cancelled`, `Damaged`, and those of `out`.
pub fn export_store(
    out: impl Write,
    snapshot: &Snapshot,
    only: Option<&Scope>,
    detail: Detail,
    job: &Job,
) -> Result<u64> {
    let mut writer = EntryWriter { out, snapshot, detail, packed: false };
    let scopes: Vec<Scope> = match only {
        Some(scope) => snapshot.with_hosted_grids(scope)?,
        None => snapshot.scopes().collect::<Result<_>>()?,
    };
    let which =
        if detail == Detail::WithPrivateFiles { Files::WithPrivate } else { Files::Defining };
    let mut has_files = false;
    for scope in &scopes {
        has_files = has_files || !snapshot.luggage(scope, which)?.files.is_empty();
    }
    writer.begin(has_files)?;
    // The names are kept in the public scope, so they go in before that can be sealed.
    let has_public = only.is_none_or(|scope| scope.key().is_empty());
    if has_public {
        writer.actors(snapshot.named_actors()?)?;
    }
    let mut actors = BTreeSet::new();
    let mut grids: Vec<ScopeInfo> =
        scopes.iter().map(|scope| snapshot.scope_info(scope)).collect::<Result<_>>()?;
    grids.iter_mut().filter(|_| only.is_some()).for_each(|grid| grid.template = None);
    // An instance can be made only from a template that is whole and sealed, and a host comes before its grids.
    let in_instance =
        |grid: &ScopeInfo| only.is_none() && grid.scope.root().identity().template.is_some();
    grids.sort_by_cached_key(|grid| {
        (in_instance(grid), grid.scope.host().is_some(), grid.scope.key().to_owned())
    });
    let (total, mut count) = (grids.iter().map(|grid| grid.chunks + grid.records).sum(), 0);
    let mut step = || job.step("exporting", count, total).map(|()| count += 1);
    for stage in grids.chunk_by(|a, b| in_instance(a) == in_instance(b)) {
        for grid in stage {
            writer.scope(grid)?;
            writer.land(&grid.scope, &snapshot.known_areas(&grid.scope)?)?;
            files::write(&mut writer.out, snapshot, grid, which, job)?;
            writer.chunks(grid, &mut |chunk| {
                if !has_public {
                    actors.extend(chunk.head().owner);
                    actors.extend(chunk.overrides().filter_map(|(_, entry)| entry.author));
                }
                step()
            })?;
            writer.parts(&grid.scope)?;
        }
        for grid in
            stage.iter().filter(|grid| grid.scope.host().is_none() || only == Some(&grid.scope))
        {
            snapshot
                .records(&grid.scope)
                .try_for_each(|record| step().and_then(|()| writer.record(&record?)))?;
            if grid.sealed && grid.scope.host().is_none() {
                writer.line(&json!({ "entry": "seal", "scopeKey": grid.scope.key() }))?;
            }
        }
    }
    if only.is_none() && detail != Detail::Canonical {
        snapshot.deleted_records().try_for_each(|marker| {
            marker.and_then(|(key, epoch)| writer.deleted_record(&key, epoch))
        })?;
    }
    writer.actors(actors)?;
    writer.end().map(|()| count)
}

/// Writes the lines of a full export.
pub(crate) struct EntryWriter<'a, W> {
    pub out: W,
    pub snapshot: &'a Snapshot,
    pub detail: Detail,
    /// Whether pages are in the dense codec.
    pub packed: bool,
}

impl<W: Write> EntryWriter<'_, W> {
    fn line(&mut self, value: &impl Serialize) -> Result<()> {
        write_value(&mut self.out, value)?;
        Ok(self.out.write_all(b"\n")?)
    }

    pub fn begin(&mut self, has_files: bool) -> Result<()> {
        let flags = self.snapshot.format_flags()?;
        let guards = |guards: &FlagGuards| {
            if *guards == FlagGuards::Writing { "writing" } else { "reading" }
        };
        let flags: BTreeMap<_, _> = flags
            .iter()
            .rev()
            .filter_map(|(name, guarded)| Some((name.strip_prefix("host:")?, guards(guarded))))
            .collect();
        let is_new =
            self.snapshot.has_flag(Flag::WidePages)? || self.snapshot.has_flag(Flag::Channels)?;
        let version = if has_files || self.snapshot.has_flag(Flag::Land)? {
            FULL_VERSION
        } else {
            1 + u32::from(is_new)
        };
        let mut line = json!({ "entry": "store", "version": version, "hostFlags": flags });
        if let game_version @ 1.. = self.snapshot.game_version()? {
            line["gameVersion"] = game_version.into();
        }
        self.line(&line)
    }

    pub fn end(&mut self) -> Result<()> {
        self.line(&json!({ "entry": "end" }))
    }

    pub fn scope(
        &mut self,
        ScopeInfo { scope, layout, template, partial, .. }: &ScopeInfo,
    ) -> Result<()> {
        let (palette, settings) = (self.snapshot.palette(scope)?, self.snapshot.settings(scope)?);
        let palette = palette.iter().map(|(number, info)| names::palette_entry(*number, info));

        let mut line = json!({
            "entry": "scope",
            "scopeKey": scope.key(),
            "host": scope.host().map(Scope::key),
            "template": template.as_ref().map(Scope::key),
            "geometry": if let Shape::Custom(tag) = &layout.shape { Some(tag) } else { None },
            "planar": layout.shape == Shape::Planar,
            "cellSize": layout.cell_size,
            "centred": layout.centred,
            "partial": partial,
            "palette": palette.collect::<Vec<_>>(),
            "settings": settings.iter().map(|(name, value)| (name, Base64(value))).collect::<BTreeMap<_, _>>(),
        });
        let declared = self.snapshot.channels(scope)?;
        if !declared.is_empty() {
            line["channels"] = declared.iter().map(channels::declaration).collect();
        }
        self.line(&line)
    }

    /// Those of them that have a name.
    fn actors(&mut self, actors: BTreeSet<u64>) -> Result<()> {
        for actor in actors {
            if let Some(name) = self.snapshot.actor_name(actor)? {
                self.line(&json!({ "entry": "actor", "actor": actor.to_string(), "name": name }))?;
            }
        }
        Ok(())
    }

    /// Whether a scope has a generator, and which of its empty cells are `known`.
    pub fn land(&mut self, scope: &Scope, known: &[Area]) -> Result<()> {
        if !self.snapshot.has_flag(Flag::Land)? {
            return Ok(());
        }
        self.line(&super::land::line(scope, self.snapshot.has_generator(scope)?, known))
    }

    /// Of an instance, only what differs from its template.
    fn chunks(
        &mut self,
        grid: &ScopeInfo,
        step: &mut impl FnMut(&Chunk) -> Result<()>,
    ) -> Result<()> {
        let (snapshot, scope) = (self.snapshot, &grid.scope);
        for chunk in snapshot.chunks(scope, Area::ALL) {
            let chunk = chunk?;
            step(&chunk)?;
            let inherited = grid
                .template
                .as_ref()
                .map(|template| snapshot.head(template, chunk.at()))
                .transpose()?
                .flatten();
            let stamp = |head: &crate::chunks::Head| (head.revision(), head.uploaded_at);
            // A write to a derived channel leaves no stamp.
            let has_channels = |head: &crate::chunks::Head| head.contents.channels != 0;
            let is_own = chunk.0.home.grid == scope.number();
            let has_own_channels =
                is_own && inherited.iter().chain([chunk.head()]).any(has_channels);
            if is_own && inherited.is_some() && !chunk.head().has_content() {
                self.deleted_chunk(scope, chunk.at())?;
            }
            if has_own_channels
                || is_own && !chunk.head().has_content()
                || inherited.as_ref().map(stamp) != Some(stamp(chunk.head()))
            {
                self.chunk(scope, &chunk)?;
            }
        }
        for found in grid.template.iter().flat_map(|template| snapshot.heads(template, Area::ALL)) {
            let at = found?.0;
            if snapshot.head(scope, at)?.is_none() {
                self.deleted_chunk(scope, at)?;
            }
        }
        Ok(())
    }

    /// The places that are registered and hold no chunk.
    fn parts(&mut self, scope: &Scope) -> Result<()> {
        for part in self.snapshot.parts(scope) {
            let part = part?;
            if part.at.map(|at| self.snapshot.head(scope, at)).transpose()?.flatten().is_none() {
                self.line(&json!({ "entry": "part", "scopeKey": scope.key(), "partId": part.part_id, "coordinates": part.at.map(coordinates) }))?;
            }
        }
        Ok(())
    }

    pub fn chunk(&mut self, scope: &Scope, chunk: &Chunk) -> Result<()> {
        let form = if self.packed { Form::Packed } else { Form::Entry };
        write_chunk_as(&mut self.out, self.snapshot, scope, chunk, form, self.detail)?;
        Ok(self.out.write_all(b"\n")?)
    }

    pub fn deleted_chunk(&mut self, scope: &Scope, at: Coord) -> Result<()> {
        self.line(&json!({ "entry": "deletedChunk", "scopeKey": scope.key(), "coordinates": coordinates(at) }))
    }

    pub fn record(&mut self, record: &Record) -> Result<()> {
        self.line(&RecordShape::new(record, Some("record"), self.detail == Detail::Canonical))
    }

    pub fn deleted_record(&mut self, key: &str, epoch: u32) -> Result<()> {
        self.line(&json!({ "entry": "deletedRecord", "key": key, "epoch": epoch }))
    }
}
