//! What the games' formats make of a [cell](crate::Cell) that is not generated. None of them can
//! say that a cell is unknown, and none may get air in its place.

use crate::error::{Error, ErrorKind, Result};
use crate::{Area, Scope, Snapshot};

/// For an export that has to give every voxel of a box.
pub(super) fn refuse_unknown(snapshot: &Snapshot, scope: &Scope, area: Area) -> Result<()> {
    if !snapshot.is_partial(scope)? {
        return Ok(());
    }
    for at in area.cells_by_row() {
        if snapshot.is_unknown(scope, at)? {
            let message = format_args!(
                "{} is not here, and the export would have air in its place; pull it first, or mark {scope} as whole if there is no more of it",
                scope.chunk_name(at)
            );
            return Err(Error::new(ErrorKind::NotPulled, message));
        }
    }
    Ok(())
}

/// The cells of a box that a generator is still to fill.
#[cfg(any(feature = "schematic", feature = "vox"))]
pub(super) fn awaiting_terrain(
    snapshot: &Snapshot,
    scope: &Scope,
    area: Area,
) -> Result<std::collections::BTreeSet<crate::Coord>> {
    let mut cells = std::collections::BTreeSet::new();
    if snapshot.has_generator(scope)? {
        cells.extend(area.cells_by_row());
        for chunk in snapshot.chunks(scope, area) {
            let chunk = chunk?;
            if chunk.is_whole() {
                cells.remove(&chunk.at());
            }
        }
    }
    Ok(cells)
}
