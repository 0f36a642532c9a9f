//! Gives each row that holds types the new numbers.

use std::collections::BTreeSet;

use super::mappings::{Mapping, Mappings};
use super::records::Records;
use super::request::Renumbering;
use crate::compaction::{Edit, Rewrite};
use crate::error::Result;
use crate::format::chunk::{read_override, read_part, write_override, write_part};
use crate::format::journal::{
    RowWriter, read_chunk_delta, read_entries, read_header, read_record_delta, read_setting_delta,
    write_chunk_delta, write_record_delta,
};
use crate::format::pyramid::{self, Plan, Stage, read_plan, write_plan};
use crate::format::save_point::{Earlier, KeptKey, SWEEP, kept_key};
use crate::format::{Flag, FlagPolicy, Format, Key, Table, Writer, key, row};
use crate::model::{Entry, Voxel};
use crate::page::Page;

pub(super) struct Rows<'a> {
    pub request: &'a Renumbering,
    pub mappings: &'a Mappings,
    pub records: Records<'a>,
    /// The families whose pyramids cannot simply take the new numbers.
    pub merging: BTreeSet<u32>,
    /// The grid whose pyramid is being left behind.
    pub cleared_grid: Option<u32>,
    /// The keys in `kept` that the names of merged types have got.
    pub kept_names: BTreeSet<Key>,
    pub flags: &'a FlagPolicy,
    pub has_wide_pages: bool,
}

impl Rewrite for Rows<'_> {
    fn row(&mut self, table: Table, key: &[u8], value: &[u8]) -> Result<Edit> {
        let changed = match table {
            Table::Parts => self.part(key, value)?,
            Table::Terrain => self.encoded_page(key::parse_chunk(table, key)?.0, value)?,
            Table::Overrides => self.override_row(key::parse_override(key)?.0.grid, value)?,
            Table::Records => self.records.new_row(row::record_key(key)?, value)?,
            Table::Journal => Some(self.journal_row(key, value)?),
            Table::Settings => return Ok(moved(key, self.setting_key(key), value)),
            Table::Pyramid => return self.pyramid_row(key, value),
            Table::Kept if key != SWEEP => return self.kept_row(key, value),
            _ => None,
        };
        Ok(changed.map_or(Edit::Keep, Edit::Replace))
    }

    fn format(&mut self, mut format: Format) -> Format {
        if self.has_wide_pages {
            format.set(Flag::WidePages);
        }
        let version = self.request.version.unwrap_or(format.game_version());
        format.with_game_version(version)
    }
}

fn moved(key: &[u8], new_key: Option<Key>, value: &[u8]) -> Edit {
    match new_key {
        Some(new_key) if *new_key == *key => Edit::Keep,
        Some(new_key) => Edit::Move(new_key, value.into()),
        None => Edit::Remove,
    }
}

impl<'a> Rows<'a> {
    fn mapping(&self, grid: u32) -> Option<&'a Mapping> {
        self.mappings.of_grid(grid)
    }

    /// Returns whether that changed it.
    fn renumber_page(&mut self, mapping: &Mapping, page: &mut Page) -> Result<bool> {
        let Some(new) = page.renumbered(&mapping.table) else { return Ok(false) };
        if new.is_wide() && !self.has_wide_pages {
            self.flags.allow_setting(Flag::WidePages.name())?;
            self.has_wide_pages = true;
        }
        *page = new;
        Ok(true)
    }

    fn renumber_voxel(&self, mapping: &Mapping, voxel: &mut Voxel) -> Result<()> {
        if let Some((hook, state)) = self.request.state_hook.as_ref().zip(voxel.state()) {
            *voxel = Voxel::with_state(voxel.voxel_type, hook(voxel.voxel_type, state)?);
        }
        voxel.voxel_type = mapping.table[usize::from(voxel.voxel_type)];
        voxel.check()
    }

    fn encoded_page(&mut self, grid: u32, encoded: &[u8]) -> Result<Option<Vec<u8>>> {
        let Some(mapping) = self.mapping(grid).filter(|mapping| !mapping.moves.is_empty()) else {
            return Ok(None);
        };
        let mut page = Page::decode(encoded)?;
        Ok(self.renumber_page(mapping, &mut page)?.then(|| match Page::is_dense(encoded) {
            true => page.encode_densely(),
            false => page.with_encoded(<[u8]>::to_vec),
        }))
    }

    fn part(&mut self, key: &[u8], row: &[u8]) -> Result<Option<Vec<u8>>> {
        let (grid, at) = key::parse_chunk(Table::Parts, key)?;
        let Some((head, page)) = read_part(at, row)?.and_then(|part| Some((part.head, part.page?)))
        else {
            return Ok(None);
        };
        Ok(self.encoded_page(grid, page)?.map(|page| {
            let mut out = Writer::default();
            write_part(&mut out, at, &head, Some(&page));
            out.0
        }))
    }

    fn override_row(&self, grid: u32, row: &[u8]) -> Result<Option<Vec<u8>>> {
        let Some(mapping) = self.mapping(grid) else { return Ok(None) };
        let (mut entry, mut out) = (read_override(row)?, Writer::default());
        self.renumber_voxel(mapping, &mut entry.voxel)?;
        write_override(&mut out, &entry);
        Ok(Some(out.0))
    }

    /// `None` for an entry of a palette that another replaces.
    fn setting_name(&self, grid: u32, name: &[u8]) -> Option<Key> {
        match key::parse_type_name(name).zip(self.mapping(grid)) {
            Some((kind, mapping)) => mapping.entry_for(kind).map(key::type_name),
            None => Some(name.into()),
        }
    }

    fn names_others(&self, grid: u32, kind: u16) -> bool {
        self.mapping(grid).is_some_and(|mapping| mapping.names_others(kind))
    }

    fn setting_key(&self, key: &[u8]) -> Option<Key> {
        let Some((grid, kind)) = key::parse_type_setting(key) else { return Some(key.into()) };
        self.setting_name(grid, &key::type_name(kind)).map(|name| key::setting(grid, &name))
    }

    fn kept_row(&mut self, key: &[u8], row: &[u8]) -> Result<Edit> {
        let kept = KeptKey::parse(key)?;
        Ok(match Earlier::read(row)? {
            earlier if kept.table == Table::Settings => {
                let merged = key::parse_type_setting(&kept.key)
                    .filter(|&(grid, kind)| self.names_others(grid, kind));
                let revision = match merged {
                    // The name has to hold for as long as the grid has been there.
                    Some((grid, _)) if earlier == Earlier::Absent => {
                        self.mappings.unborn_at.get(&grid).map(|&unborn| unborn.min(kept.revision))
                    }
                    _ => Some(kept.revision),
                };
                let new_key = self.setting_key(&kept.key).zip(revision);
                let new_key = new_key.map(|(key, revision)| kept_key(kept.table, &key, revision));
                // Two absences may have come to one point.
                let is_new =
                    |new_key: &Key| merged.is_none() || self.kept_names.insert(new_key.clone());
                moved(key, new_key.filter(is_new), row)
            }
            Earlier::Value(value) => match self.row(kept.table, &kept.key, value)? {
                Edit::Replace(value) => Edit::Replace(Earlier::Value(&value).to_row()),
                _ => Edit::Keep,
            },
            Earlier::Absent | Earlier::Damaged => Edit::Keep,
        })
    }

    /// The default rule only asks which types are alike and which are 0, so it survives all but a merge.
    fn pyramid_row(&mut self, key: &[u8], row: &[u8]) -> Result<Edit> {
        let (grid, cell) = pyramid::parse_key(key)?;
        if self.mapping(grid).is_none_or(|mapping| mapping.moves.is_empty()) {
            return Ok(Edit::Keep);
        }
        match cell {
            None => {
                let (plan, family) = (read_plan(row)?, self.mappings.family_of.get(&grid));
                if plan.rule.is_none()
                    && !family.is_some_and(|family| self.merging.contains(family))
                {
                    return Ok(Edit::Keep);
                }
                self.cleared_grid = Some(grid);
                let unbuilt = Plan { inherits: false, stage: Stage::Clearing, ..plan };
                Ok(Edit::Replace(write_plan(&mut Writer::default(), &unbuilt).finish()))
            }
            Some(_) if self.cleared_grid == Some(grid) => Ok(Edit::Remove),
            Some((1.., _)) if !row.is_empty() => {
                Ok(self.encoded_page(grid, row)?.map_or(Edit::Keep, Edit::Replace))
            }
            Some(_) => Ok(Edit::Keep),
        }
    }

    fn journal_row(&mut self, key: &[u8], row: &[u8]) -> Result<Vec<u8>> {
        let (header, entries) = match key::parse_journal(key)?.1 {
            0 => read_header(row).map(|(header, entries)| (Some(header), entries))?,
            _ => (None, row),
        };
        let (mut out, mut new) = (RowWriter::new(header.as_ref()), Writer::default());
        for entry in read_entries(entries)? {
            new.0.clear();
            match entry {
                Entry::Chunk { grid, at, deleted, derived, values: values @ [_, ..] } => {
                    let Some(mapping) = self.mapping(grid) else {
                        out.push(&entry);
                        continue;
                    };
                    self.chunk_delta(mapping, values, &mut new)?;
                    out.push(&Entry::Chunk { grid, at, deleted, derived, values: &new.0 });
                }
                Entry::Record { key, from, to, values: values @ [_, ..] } => {
                    self.record_delta(key, values, &mut new)?;
                    out.push(&Entry::Record { key, from, to, values: &new.0 });
                }
                Entry::Setting { grid, name, values } => {
                    // No undo may take away a name that older voxels have come to depend on.
                    let is_first_name = !values.is_empty()
                        && key::parse_type_name(name)
                            .is_some_and(|kind| self.names_others(grid, kind))
                        && read_setting_delta(values)?.before.is_none();
                    let values = if is_first_name { &[][..] } else { values };
                    if let Some(name) = self.setting_name(grid, name) {
                        out.push(&Entry::Setting { grid, name: &name, values });
                    }
                }
                entry => out.push(&entry),
            }
        }
        Ok(out.finish())
    }

    fn chunk_delta(&mut self, mapping: &Mapping, values: &[u8], out: &mut Writer) -> Result<()> {
        let mut delta = read_chunk_delta(values)?;
        let pages = delta.pages.iter_mut().flat_map(|pages| [&mut pages.before, &mut pages.after]);
        for page in pages.flatten() {
            self.renumber_page(mapping, page)?;
        }
        for value in
            delta.edits.iter_mut().flat_map(|edit| [&mut edit.before, &mut edit.after]).flatten()
        {
            self.renumber_voxel(mapping, &mut value.voxel)?;
        }
        write_chunk_delta(out, &delta);
        Ok(())
    }

    fn record_delta(&self, key: &str, values: &[u8], out: &mut Writer) -> Result<()> {
        let mut delta = read_record_delta(values)?;
        if let Some(before) = &delta.before
            && let Some(new) = self.records.new_row(key, before)?
        {
            delta.before = Some(new.into());
        }
        delta.after_digest = delta.after_digest.map(|old| self.records.new_digest(key, old));
        write_record_delta(out, &delta);
        Ok(())
    }
}
