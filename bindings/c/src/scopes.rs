//! A scope's layout, palette and settings.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use chunkvault::scopes::{ScopeInfo, Unplaced};
use chunkvault::{Layout, Scope, Shape, TypeInfo};

use crate::snapshot::CvSnapshot;
use crate::status::{CvStatus, give, guarded, invalid, required};
use crate::store::CvScope;
use crate::transaction::{CvTransaction, within};
use crate::values::{CvBuffer, CvBytes, CvText, buffer};

/// The shape of a grid's cells, by which poses are read.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct CvLayout {
    cell_size: [f32; 3],
    /// Whether y is always 0.
    is_planar: bool,
    /// Whether poses are measured from a cell's centre.
    centred: bool,
}

/// A scope, or a grid that a scope hosts.
#[repr(C)]
pub struct CvScopeInfo {
    key: CvBytes,
    /// None unless it is a hosted grid.
    host_key: CvBytes,
    /// None unless it is an instance.
    template_key: CvBytes,
    chunks: u64,
    records: u64,
    instances: u64,
    layout: CvLayout,
    sealed: bool,
    partial: bool,
    /// Whether a generator fills its empty land.
    has_generator: bool,
}

/// An entry of a palette.
#[repr(C)]
pub struct CvTypeInfo {
    name: CvBytes,
    voxel_type: u16,
    /// Red, green, blue and alpha. Counts only with `has_colour`.
    colour: [u8; 4],
    has_colour: bool,
}

/// One of a scope's settings.
#[repr(C)]
pub struct CvSetting {
    name: CvBytes,
    value: CvBytes,
}

/// Is given each scope, and returns whether to go on.
pub type CvScopeVisitor = Option<extern "C" fn(user: *mut c_void, info: &CvScopeInfo) -> bool>;
/// Is given each entry of a palette, and returns whether to go on.
pub type CvTypeVisitor = Option<extern "C" fn(user: *mut c_void, info: &CvTypeInfo) -> bool>;
/// Is given each setting, and returns whether to go on.
pub type CvSettingVisitor = Option<extern "C" fn(user: *mut c_void, setting: &CvSetting) -> bool>;

fn lend(info: &ScopeInfo) -> CvScopeInfo {
    let Layout { ref shape, cell_size, centred, .. } = info.layout;
    CvScopeInfo {
        key: CvBytes::lend(Some(info.scope.key())),
        host_key: CvBytes::lend(info.scope.host().map(Scope::key)),
        template_key: CvBytes::lend(info.template.as_ref().map(Scope::key)),
        chunks: info.chunks,
        records: info.records,
        instances: info.instances,
        layout: CvLayout { cell_size, is_planar: *shape == Shape::Planar, centred },
        sealed: info.sealed,
        partial: info.partial,
        has_generator: info.has_generator,
    }
}

/// Visits every scope and hosted grid, or only one if `only` is not null.
#[unsafe(no_mangle)]
pub extern "C" fn cv_snapshot_scopes(
    snapshot: Option<&CvSnapshot>,
    only: Option<&CvScope>,
    visit: CvScopeVisitor,
    user: *mut c_void,
) -> CvStatus {
    guarded(|| {
        required!(snapshot, visit);
        let scopes: &mut dyn Iterator<Item = _> = match only {
            Some(only) => &mut std::iter::once(Ok(only.0.clone())),
            None => &mut snapshot.0.scopes(),
        };
        while let Some(scope) = scopes.next().transpose()?
            && visit(user, &lend(&snapshot.0.scope_info(&scope)?))
        {}
        Ok(())
    })
}

/// Sets the layout of a scope or a hosted grid.
#[unsafe(no_mangle)]
pub extern "C" fn cv_tx_set_layout(
    tx: Option<&mut CvTransaction<'_, '_>>,
    scope: Option<&CvScope>,
    layout: Option<&CvLayout>,
) -> CvStatus {
    within(tx, |tx| {
        required!(scope, layout);
        let shape = if layout.is_planar { Shape::Planar } else { Shape::Lattice };
        let mut own = Layout::new(shape, layout.cell_size);
        own.centred = layout.centred;
        Ok(tx.set_layout(&scope.0, &own)?)
    })
}

/// Visits a scope's palette, by type.
#[unsafe(no_mangle)]
pub extern "C" fn cv_snapshot_palette(
    snapshot: Option<&CvSnapshot>,
    scope: Option<&CvScope>,
    visit: CvTypeVisitor,
    user: *mut c_void,
) -> CvStatus {
    guarded(|| {
        required!(snapshot, scope, visit);
        snapshot.0.palette(&scope.0)?.iter().all(|(&voxel_type, info)| {
            let (name, colour) = (CvBytes::lend(Some(&info.name)), info.colour.unwrap_or_default());
            visit(user, &CvTypeInfo { name, voxel_type, colour, has_colour: info.colour.is_some() })
        });
        Ok(())
    })
}

/// Sets an entry of a scope's palette, or removes it if the name is none.
#[unsafe(no_mangle)]
pub extern "C" fn cv_tx_set_type(
    tx: Option<&mut CvTransaction<'_, '_>>,
    scope: Option<&CvScope>,
    info: Option<&CvTypeInfo>,
) -> CvStatus {
    within(tx, |tx| {
        required!(scope, info);
        let colour = info.has_colour.then_some(info.colour);
        let entry = info.name.text()?.map(|name| TypeInfo::new(name, colour));
        Ok(tx.set_type(&scope.0, info.voxel_type, entry.as_ref())?)
    })
}

/// Reads a setting, such as a world's seed. `value` becomes null if there is none.
#[unsafe(no_mangle)]
pub extern "C" fn cv_snapshot_setting(
    snapshot: Option<&CvSnapshot>,
    scope: Option<&CvScope>,
    name: CvText,
    value: Option<&mut MaybeUninit<Option<Box<CvBuffer>>>>,
) -> CvStatus {
    guarded(|| {
        required!(snapshot, scope, value);
        give(value, buffer(snapshot.0.setting(&scope.0, name.get("name")?)?))
    })
}

/// Visits a scope's settings, by name.
#[unsafe(no_mangle)]
pub extern "C" fn cv_snapshot_settings(
    snapshot: Option<&CvSnapshot>,
    scope: Option<&CvScope>,
    visit: CvSettingVisitor,
    user: *mut c_void,
) -> CvStatus {
    guarded(|| {
        required!(snapshot, scope, visit);
        snapshot.0.settings(&scope.0)?.iter().all(|(name, value)| {
            visit(
                user,
                &CvSetting { name: CvBytes::lend(Some(name)), value: CvBytes::lend(Some(value)) },
            )
        });
        Ok(())
    })
}

/// Sets a setting, or with none removes it.
#[unsafe(no_mangle)]
pub extern "C" fn cv_tx_set_setting(
    tx: Option<&mut CvTransaction<'_, '_>>,
    scope: Option<&CvScope>,
    name: CvText,
    value: CvBytes,
) -> CvStatus {
    within(tx, |tx| {
        required!(scope);
        Ok(tx.set_setting(&scope.0, name.get("name")?, value.get()?)?)
    })
}

/// Records that stand nowhere in the scope, such as players who logged out there, are a conflict.
pub const CV_UNPLACED_REFUSE: u8 = 0;
/// They move to the `refuge`, with what they carry.
pub const CV_UNPLACED_MOVE: u8 = 1;
/// They are deleted.
pub const CV_UNPLACED_DELETE: u8 = 2;

/// Drops a scope with its chunks, records and hosted grids, for good. `unplaced` is one of the
/// `CV_UNPLACED` values. `refuge` is null unless that is `CV_UNPLACED_MOVE`.
#[unsafe(no_mangle)]
pub extern "C" fn cv_tx_drop_scope(
    tx: Option<&mut CvTransaction<'_, '_>>,
    scope: Option<&CvScope>,
    unplaced: u8,
    refuge: Option<&CvScope>,
) -> CvStatus {
    within(tx, |tx| {
        required!(scope);
        let unplaced = match (unplaced, refuge) {
            (CV_UNPLACED_REFUSE, None) => Unplaced::Refuse,
            (CV_UNPLACED_MOVE, Some(refuge)) => Unplaced::MoveTo(&refuge.0),
            (CV_UNPLACED_DELETE, None) => Unplaced::Delete,
            _ => {
                return Err(invalid("unplaced records are refused, deleted, or moved to a refuge"));
            }
        };
        Ok(tx.drop_scope_with(&scope.0, unplaced)?)
    })
}
