//! The kinds of value that a channel can have.

use super::{PAGE_BYTES, Voxels};

/// What a [channel](crate::Channel) holds for each voxel: `u8`, `u16` or `u32`.
pub trait Sample: sealed::Bits {}

pub(super) mod sealed {
    pub trait Bits: bytemuck::Pod + Ord + Into<u32> + std::fmt::Debug + Send + Sync {
        /// The low bits.
        fn cut(value: u32) -> Self;
        fn plus(self, other: Self) -> Self;
        fn minus(self, other: Self) -> Self;
        /// Takes small numbers of either sign to small numbers.
        fn zigzag(self) -> Self;
        fn unzigzag(self) -> Self;
    }
}

/// The index and the new value of each voxel in which two pages differ, in order.
pub(crate) fn differences<'a, T: Sample>(
    old: &'a [T; PAGE_BYTES],
    new: &'a [T; PAGE_BYTES],
) -> impl Iterator<Item = (usize, T)> {
    let rows = old.as_chunks::<16>().0.iter().zip(new.as_chunks::<16>().0).enumerate();
    rows.filter(|(_, (old, new))| old != new).flat_map(|(row, (old, new))| {
        (0..16).filter(|&x| old[x] != new[x]).map(move |x| (16 * row + x, new[x]))
    })
}

/// One byte of each value, the lowest being 0.
pub(super) fn plane<T: Sample>(values: &[T; PAGE_BYTES], byte: usize) -> Voxels {
    let mut plane = [0; PAGE_BYTES];
    for (out, &value) in plane.iter_mut().zip(values) {
        *out = (value.into() >> (8 * byte)) as u8;
    }
    plane
}

/// Fills zeroed values from their byte planes, lowest first.
#[inline(always)]
pub(super) fn join_planes<T: Sample>(
    values: &mut [T; PAGE_BYTES],
    mut next_plane: impl FnMut(&mut Voxels) -> Option<()>,
) -> Option<()> {
    if let Ok(bytes) = <&mut Voxels>::try_from(bytemuck::cast_slice_mut(values)) {
        return next_plane(bytes);
    }
    let mut plane = [0; PAGE_BYTES];
    for byte in 0..size_of::<T>() {
        next_plane(&mut plane)?;
        for (value, &part) in values.iter_mut().zip(&plane) {
            *value = value.plus(T::cut(u32::from(part) << (8 * byte)));
        }
    }
    Some(())
}

macro_rules! samples {
    ($($sample:ty),*) => {$(
        impl Sample for $sample {}

        impl sealed::Bits for $sample {
            #[inline(always)]
            fn cut(value: u32) -> Self {
                value as Self
            }

            #[inline(always)]
            fn plus(self, other: Self) -> Self {
                self.wrapping_add(other)
            }

            #[inline(always)]
            fn minus(self, other: Self) -> Self {
                self.wrapping_sub(other)
            }

            #[inline(always)]
            fn zigzag(self) -> Self {
                self << 1 ^ (self.cast_signed() >> (Self::BITS - 1)).cast_unsigned()
            }

            #[inline(always)]
            fn unzigzag(self) -> Self {
                self >> 1 ^ (self & 1).wrapping_neg()
            }
        }
    )*};
}

samples!(u8, u16, u32);
