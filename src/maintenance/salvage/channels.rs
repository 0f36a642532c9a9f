//! Which channels the saved rows speak of, so that heads and declarations can be made to agree.

use std::collections::BTreeMap;

use super::state::Salvage;
use crate::error::Result;
use crate::format::grid::{channel_info, write_setting};
use crate::format::{Span, Table, Writer, key};
use crate::keys::Coord;
use crate::maintenance::damage::Damage;
use crate::model::{ChannelInfo, ChannelKind, Grid};
use crate::page::Samples;
use crate::storage::{Step, Tables};

/// The bytes of a value, for each grid and channel that is in use.
#[derive(Default)]
pub(super) struct UsedChannels(BTreeMap<(u32, u8), usize>);

impl UsedChannels {
    pub fn find(saved: &Tables) -> Result<Self> {
        let mut used = Self::default();
        saved.scan(Table::Channels, &Span::all(), |key, row| {
            let (grid, number, _) = key::parse_channel_page(key)?;
            used.note(grid, number, Samples::width_of(row).unwrap_or(1));
            Ok(Step::SkipTo(key::join(&[&key::grid(grid), &[number + 1]])))
        })?;
        Ok(used)
    }

    pub fn note(&mut self, grid: u32, number: u8, width: usize) {
        self.0.entry((grid, number)).or_insert(width);
    }

    /// The set of channels of which a chunk has a page.
    pub fn of_chunk(&self, saved: &Tables, grid: u32, at: Coord) -> Result<u32> {
        let mut set = 0;
        for (&(_, number), _) in self.0.range((grid, 0)..=(grid, u8::MAX)) {
            let is_there = saved.contains(Table::Channels, &key::channel_page(grid, number, at))?;
            set |= u32::from(is_there) << number;
        }
        Ok(set)
    }

    /// Declares anew those whose declarations are lost, so that their values can be read.
    pub fn declare_lost(
        &self,
        salvage: &mut Salvage<'_>,
        saved: &Tables,
        grids: &BTreeMap<u32, Grid>,
    ) -> Result<()> {
        for (&(grid, number), &width) in &self.0 {
            let Some(Grid { identity, .. }) = grids.get(&grid) else { continue };
            let key_in = |grid: u32| key::setting(grid, &key::channel_name(number));
            let is_declared_by = |grid: u32| saved.contains(Table::Settings, &key_in(grid));
            if is_declared_by(grid)? || identity.template.map_or(Ok(false), is_declared_by)? {
                continue;
            }
            let (name, bits) = (format!("recovered/{number}"), 8 * width as u8);
            let loss = format!("a channel's name, kind and default are lost; it is now {name:?}");
            salvage.lose(Damage::of_row(saved, Table::Settings, &key_in(grid), loss));
            let info = ChannelInfo { name, bits, kind: ChannelKind::Authored, default: 0, number };
            let mut row = Writer::default();
            write_setting(&mut row, Some(&channel_info(&info)));
            salvage.file.put(Table::Settings, &key_in(grid), &row.0)?;
        }
        Ok(())
    }
}
