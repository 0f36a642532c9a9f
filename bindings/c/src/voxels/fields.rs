//! One handle for a scope's types and for a channel of any width.

use std::mem::MaybeUninit;

use chunkvault::{Channel, Scope};

use crate::status::{CvStatus, Outcome, free, give, guarded, invalid, required};
use crate::store::CvScope;

/// What a box is read from or written to: a scope's voxel types, as `uint16_t`, or one of its
/// channels, as `uint8_t`, `uint16_t` or `uint32_t`.
pub enum CvField {
    Types(Scope),
    Bits8(Channel<u8>),
    Bits16(Channel<u16>),
    Bits32(Channel<u32>),
}

/// Runs the same code for a channel of any width.
macro_rules! with_channel {
    ($any:expr, |$channel:ident| $work:expr) => {
        with_channel!($any, |$channel| $work, |_scope| {
            return Err($crate::status::invalid("this takes a channel, not a scope's types"));
        })
    };
    ($any:expr, |$channel:ident| $work:expr, |$scope:ident| $other:expr) => {
        match $any {
            CvField::Types($scope) => $other,
            CvField::Bits8($channel) => $work,
            CvField::Bits16($channel) => $work,
            CvField::Bits32($channel) => $work,
        }
    };
}

/// Runs the same code for types and for channels.
macro_rules! with_field {
    ($any:expr, |$field:ident| $work:expr) => {
        $crate::voxels::fields::with_channel!($any, |$field| $work, |$field| $work)
    };
}
pub(crate) use {with_channel, with_field};

pub(crate) fn narrowed<T: TryFrom<u32>>(value: u32) -> Outcome<T> {
    let bits = 8 * size_of::<T>();
    T::try_from(value).map_err(|_| invalid(format!("{value} does not fit the field's {bits} bits")))
}

/// The field of a scope's voxel types.
#[unsafe(no_mangle)]
pub extern "C" fn cv_scope_types(
    scope: Option<&CvScope>,
    field: Option<&mut MaybeUninit<Box<CvField>>>,
) -> CvStatus {
    guarded(|| {
        required!(scope, field);
        give(field, CvField::Types(scope.0.clone()).into())
    })
}

/// Frees a field's handle.
#[unsafe(no_mangle)]
pub extern "C" fn cv_field_free(field: Option<Box<CvField>>) {
    free(field);
}
