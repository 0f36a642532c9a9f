//! The rows of `grids`, `grid_index`, `settings`, `places` and `directory`.

use super::{Reader, Table, Writer, malformed};
use crate::error::Result;
use crate::keys::{Area, RuntimeId};
use crate::model::{Blob, ChannelInfo, ChannelKind, Grid, Identity, Part, TypeInfo};

/// The row of `grid_index` under a grid's key. It also begins the grid's row, so either can stand
/// in for the other in a salvage.
pub(crate) fn write_identity(out: &mut Writer, identity: &Identity) {
    let Identity { number, key, host, template, geometry } = identity;
    out.flags([host.is_some(), template.is_some(), geometry.is_some()])
        .number(*number)
        .text(key)
        .when(*host, Writer::number)
        .when(*template, Writer::number)
        .when(geometry.as_deref(), Writer::text);
}

pub(crate) fn read_identity(row: &[u8]) -> Result<Identity> {
    Reader::row(Table::GridIndex, row, identity_from)
}

fn identity_from(row: &mut Reader<'_>) -> Result<Identity> {
    let [host, template, geometry] = row.flags()?;
    Ok(Identity {
        number: row.number()?,
        key: row.string()?,
        host: row.when(host, Reader::number)?,
        template: row.when(template, Reader::number)?,
        geometry: row.when(geometry, Reader::string)?,
    })
}

pub(crate) fn write_grid(out: &mut Writer, grid: &Grid) {
    write_identity(out, &grid.identity);
    let has_known = !grid.known.is_empty();
    out.flags([
        grid.planar,
        grid.centred,
        grid.sealed,
        grid.partial,
        grid.has_generator,
        has_known,
    ]);
    out.floats(&grid.cell_size);
    out.number(grid.instances).number(grid.chunks).number(grid.records);
    if has_known {
        out.count(grid.known.len());
        grid.known.iter().for_each(|area| _ = out.coord(area.min()).coord(area.max()));
    }
}

pub(crate) fn read_grid(row: &[u8]) -> Result<Grid> {
    Reader::row(Table::Grids, row, |row| {
        let identity = identity_from(row)?;
        let [planar, centred, sealed, partial, has_generator, has_known] = row.flags()?;
        let cell_size = row.floats()?;
        let (instances, chunks, records) = (row.number()?, row.number()?, row.number()?);
        let area = |row: &mut Reader<'_>| Ok(Area::new(row.coord()?, row.coord()?));
        let known = row.when(has_known, |row| row.list(area))?.unwrap_or_default();
        let grid = Grid {
            identity,
            cell_size,
            planar,
            centred,
            sealed,
            partial,
            known,
            has_generator,
            instances,
            chunks,
            records,
        };
        grid.layout().check().map(|()| grid)
    })
}

/// `None` hides the template's setting from an instance.
pub(crate) fn write_setting(out: &mut Writer, value: Option<&[u8]>) {
    out.when(value, Writer::blob);
}

pub(crate) fn read_setting(row: &[u8]) -> Result<Option<Blob>> {
    Reader::row(Table::Settings, row, |row| row.when(!row.is_empty(), Reader::blob))
}

/// A palette entry, as the value of a setting.
pub(crate) fn type_info(info: &TypeInfo) -> Vec<u8> {
    let mut out = Writer::default();
    out.flags([info.colour.is_some()]).when(info.colour, |out, colour| out.raw(&colour));
    out.raw(info.name.as_bytes()).finish()
}

pub(crate) fn read_type_info(value: &[u8]) -> Result<TypeInfo> {
    Reader::row(Table::Settings, value, |value| {
        let [coloured] = value.flags()?;
        let colour = value.when(coloured, Reader::array)?;
        Ok(TypeInfo::new(value.rest_as_text()?, colour))
    })
}

/// A channel's declaration, as the value of a setting.
pub(crate) fn channel_info(info: &ChannelInfo) -> Vec<u8> {
    let mut out = Writer::default();
    out.flags([info.is_derived()]).byte(info.bits).number(info.default);
    out.raw(info.name.as_bytes()).finish()
}

pub(crate) fn read_channel_info(number: u8, value: &[u8]) -> Result<ChannelInfo> {
    Reader::row(Table::Settings, value, |value| {
        let ([derived], bits, default) = (value.flags()?, value.byte()?, value.number::<u32>()?);
        if ![8, 16, 32].contains(&bits) || u64::from(default) >> bits != 0 {
            return Err(malformed());
        }
        let kind = if derived { ChannelKind::Derived } else { ChannelKind::Authored };
        Ok(ChannelInfo { name: value.rest_as_text()?.into(), bits, kind, default, number })
    })
}

pub(crate) fn write_place(out: &mut Writer, id: RuntimeId) {
    out.raw(&id.0.to_le_bytes());
}

pub(crate) fn read_place(row: &[u8]) -> Result<RuntimeId> {
    Reader::row(Table::Places, row, |row| Ok(RuntimeId(u64::from_le_bytes(row.array()?))))
}

pub(crate) fn write_directory(out: &mut Writer, grid: u32, part: &Part) {
    match part {
        Part::Chunk(at) => out.flags([false]).number(grid).coord(*at),
        Part::Named(name) => out.flags([true]).number(grid).raw(name.as_bytes()),
    };
}

pub(crate) fn read_directory(row: &[u8]) -> Result<(u32, Part)> {
    Reader::row(Table::Directory, row, |row| {
        let ([named], grid) = (row.flags()?, row.number()?);
        Ok((
            grid,
            if named { Part::Named(row.rest_as_text()?.into()) } else { Part::Chunk(row.coord()?) },
        ))
    })
}
