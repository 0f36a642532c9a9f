//! Finding the chunk that a record was saved in, without a store.

use super::{Coord, Geometry, PACKABLE, RuntimeId, distance, parse_hosted_part_id, parse_part_id};
use crate::error::Result;
use crate::limits::check_limit;

/// The four fields of a saved record that say where it is. A field that is missing is empty.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SavedPlace<'a> {
    /// The scope; empty for the public one.
    pub scope_key: &'a str,
    /// `rt_` and a runtime id, or the name of a static container.
    pub container_id: &'a str,
    /// The part id, where it was saved.
    pub part_id: &'a str,
    /// The key of the record that carries this one.
    pub carrier_key: &'a str,
}

impl<'a> SavedPlace<'a> {
    /// The chunk of the scope's own grid. The part id counts only if it derives the container id;
    /// failing that, a public record's id is unpacked.
    pub fn root_chunk(&self) -> Option<Coord> {
        let id = self.runtime_id()?;
        let derives = |at: &Coord| {
            PACKABLE.contains(*at) && RuntimeId::of_chunk(self.scope_key, *at).ok() == Some(id)
        };
        let unpacked = || self.scope_key.is_empty().then(|| id.unpack());
        parse_part_id(self.part_id).filter(derives).or_else(unpacked)
    }

    /// The key of the hosted grid and the chunk in it, if the part id derives the container id.
    pub fn hosted_chunk(&self) -> Option<(&'a str, Coord)> {
        self.hosted_chunk_with(|_| None)
    }

    /// As [`hosted_chunk`](Self::hosted_chunk), but where `geometry_of` knows the grid, that
    /// geometry alone decides.
    pub fn hosted_chunk_with<'g>(
        &self,
        geometry_of: impl FnOnce(&str) -> Option<&'g dyn Geometry>,
    ) -> Option<(&'a str, Coord)> {
        let id = self.runtime_id()?;
        let (key, cell) = parse_hosted_part_id(self.part_id)?;
        let derives = match geometry_of(key) {
            Some(geometry) => geometry.normalize(cell) == cell && geometry.id_of(key, cell) == id,
            None => PACKABLE.contains(cell) && RuntimeId::hashed(key, cell) == id,
        };
        derives.then_some((key, cell))
    }

    fn runtime_id(&self) -> Option<RuntimeId> {
        RuntimeId::from_container_id(self.container_id).filter(|_| self.carrier_key.is_empty())
    }
}

/// Searches for the chunk with this id within `radius` of `hint`, nearest first. `planar` fixes y
/// at 0. Cells outside [`PACKABLE`] are not tried.
///
/// ```
/// # use chunkvault::*;
/// let id = RuntimeId::of_chunk("nether", [11, 4, -2])?;
/// assert_eq!(ids::find_near("nether", id, [10, 4, 0], 3, false)?, Some([11, 4, -2]));
/// # Ok::<(), Error>(())
/// ```
///
/// # Errors
/// `OverLimit` past [`MAX_SEARCH_RADIUS_CHUNKS`](crate::limits::MAX_SEARCH_RADIUS_CHUNKS).
pub fn find_near(
    key: &str,
    id: RuntimeId,
    hint: Coord,
    radius: u32,
    planar: bool,
) -> Result<Option<Coord>> {
    check_limit!(MAX_SEARCH_RADIUS_CHUNKS, "the search radius", radius as usize)?;
    let centre = if planar { [hint[0], 0, hint[2]] } else { hint };
    if key.is_empty() {
        let at = id.unpack();
        return Ok((distance(at, centre) <= radius && (!planar || at[1] == 0)).then_some(at));
    }
    let shift = |[x, y, z]: Coord| {
        Some([centre[0].checked_add(x)?, centre[1].checked_add(y)?, centre[2].checked_add(z)?])
    };
    Ok((0..=radius.cast_signed())
        .flat_map(|reach| shell(reach, planar))
        .filter_map(shift)
        .find(|&at| PACKABLE.contains(at) && RuntimeId::hashed(key, at) == id))
}

/// The offsets at exactly this distance, ascending, x outermost.
fn shell(reach: i32, planar: bool) -> impl Iterator<Item = Coord> {
    let height = if planar { 0 } else { reach };
    (-reach..=reach).flat_map(move |x| {
        (-height..=height).flat_map(move |y| {
            let on_face = x.abs() == reach || y.abs() == reach;
            let step = if on_face { 1 } else { 2 * reach as usize };
            (-reach..=reach).step_by(step).map(move |z| [x, y, z])
        })
    })
}
