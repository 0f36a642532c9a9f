//! Declaring and finding channels, and their pages.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use chunkvault::channels::{ChannelPage, Sample};
use chunkvault::{Area, ChannelKind};

use super::fields::{CvField, narrowed, with_channel};
use crate::arrays::CvIn;
use crate::snapshot::CvSnapshot;
use crate::status::{CvStatus, Failure, free, give, guarded, invalid, required};
use crate::store::{CvPrefetch, CvScope, CvStore};
use crate::transaction::{CvTransaction, within};
use crate::values::{CvBytes, CvCoord, CvText};

/// A channel's declaration.
#[repr(C)]
pub struct CvChannelInfo {
    name: CvBytes,
    default_value: u32,
    bits: u8,
    is_derived: bool,
}

/// Is given each channel of a scope, and returns whether to go on.
pub type CvChannelVisitor = Option<extern "C" fn(user: *mut c_void, info: &CvChannelInfo) -> bool>;

/// One chunk's values of a channel. They never change, and stay valid after the store is closed.
pub struct CvChannelPage(Box<dyn Values>);

trait Values {
    fn bytes(&self) -> &[u8];
}

impl<T: Sample> Values for ChannelPage<T> {
    fn bytes(&self) -> &[u8] {
        bytemuck::cast_slice(&self[..])
    }
}

fn no_width(bits: u8) -> Failure {
    invalid(format!("a channel has 8, 16 or 32 bits a voxel, not {bits}"))
}

/// Declares a channel of 8, 16 or 32 bits a voxel. Doing so again in the same way changes nothing.
/// A derived one, such as light, stays out of history.
#[unsafe(no_mangle)]
pub extern "C" fn cv_tx_declare_channel(
    tx: Option<&mut CvTransaction<'_, '_>>,
    scope: Option<&CvScope>,
    name: CvText,
    bits: u8,
    is_derived: bool,
    default_value: u32,
    channel: Option<&mut MaybeUninit<Box<CvField>>>,
) -> CvStatus {
    within(tx, |tx| {
        required!(scope, channel);
        let (scope, name, default) = (&scope.0, name.get("name")?, default_value);
        let kind = if is_derived { ChannelKind::Derived } else { ChannelKind::Authored };
        let declared = match bits {
            8 => CvField::Bits8(tx.declare_channel(scope, name, kind, narrowed(default)?)?),
            16 => CvField::Bits16(tx.declare_channel(scope, name, kind, narrowed(default)?)?),
            32 => CvField::Bits32(tx.declare_channel(scope, name, kind, default)?),
            other => return Err(no_width(other)),
        };
        give(channel, declared.into())
    })
}

/// The channel with this name, which must have this many bits a voxel.
#[unsafe(no_mangle)]
pub extern "C" fn cv_snapshot_channel(
    snapshot: Option<&CvSnapshot>,
    scope: Option<&CvScope>,
    name: CvText,
    bits: u8,
    channel: Option<&mut MaybeUninit<Box<CvField>>>,
) -> CvStatus {
    guarded(|| {
        required!(snapshot, scope, channel);
        let (snapshot, scope, name) = (&snapshot.0, &scope.0, name.get("name")?);
        let found = match bits {
            8 => CvField::Bits8(snapshot.channel(scope, name)?),
            16 => CvField::Bits16(snapshot.channel(scope, name)?),
            32 => CvField::Bits32(snapshot.channel(scope, name)?),
            other => return Err(no_width(other)),
        };
        give(channel, found.into())
    })
}

/// Visits a scope's channels, in the order of their declaration.
#[unsafe(no_mangle)]
pub extern "C" fn cv_snapshot_channels(
    snapshot: Option<&CvSnapshot>,
    scope: Option<&CvScope>,
    visit: CvChannelVisitor,
    user: *mut c_void,
) -> CvStatus {
    guarded(|| {
        required!(snapshot, scope, visit);
        snapshot.0.channels(&scope.0)?.iter().all(|info| {
            let lent = CvChannelInfo {
                name: CvBytes::lend(Some(&info.name)),
                default_value: info.default,
                bits: info.bits,
                is_derived: info.kind == ChannelKind::Derived,
            };
            visit(user, &lent)
        });
        Ok(())
    })
}

/// Replaces one chunk's 4,096 values of a channel.
#[unsafe(no_mangle)]
pub extern "C" fn cv_tx_put_channel(
    tx: Option<&mut CvTransaction<'_, '_>>,
    channel: Option<&CvField>,
    at: CvCoord,
    values: CvIn,
    bytes: usize,
) -> CvStatus {
    within(tx, |tx| {
        required!(channel);
        Ok(with_channel!(channel, |own| tx.put_channel(
            own,
            at.into(),
            values.page("values", bytes)?
        ))?)
    })
}

/// Borrows one chunk's values of a channel. `page` becomes null where all have the default.
#[unsafe(no_mangle)]
pub extern "C" fn cv_channel_page(
    store: Option<&CvStore>,
    channel: Option<&CvField>,
    at: CvCoord,
    page: Option<&mut MaybeUninit<Option<Box<CvChannelPage>>>>,
) -> CvStatus {
    guarded(|| {
        required!(store, channel, page);
        let found = with_channel!(channel, |own| {
            store.0.channel_page(own, at.into())?.map(|found| CvChannelPage(Box::new(found)))
        });
        give(page, found.map(Box::new))
    })
}

/// The page's 4,096 values, without a copy. They are valid until it is freed. None for null.
#[unsafe(no_mangle)]
pub extern "C" fn cv_channel_page_values(page: Option<&CvChannelPage>) -> CvBytes {
    CvBytes::lend(page.map(|page| page.0.bytes()))
}

/// Frees a channel's page.
#[unsafe(no_mangle)]
pub extern "C" fn cv_channel_page_free(page: Option<Box<CvChannelPage>>) {
    free(page);
}

/// As `cv_prefetch`, with the chunks' pages of a channel.
#[unsafe(no_mangle)]
pub extern "C" fn cv_prefetch_channel(
    store: Option<&CvStore>,
    channel: Option<&CvField>,
    corner: CvCoord,
    opposite: CvCoord,
    prefetch: Option<&mut MaybeUninit<Box<CvPrefetch>>>,
) -> CvStatus {
    guarded(|| {
        required!(store, channel, prefetch);
        let area = Area::new(corner.into(), opposite.into());
        let started = with_channel!(channel, |own| store.0.prefetch_channel(own, area))?;
        give(prefetch, CvPrefetch(started).into())
    })
}
