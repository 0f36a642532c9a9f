//! Arrays that the caller lends for one call.

use std::ffi::c_void;

use bytemuck::Pod;

use crate::status::{Outcome, invalid};

/// An array to read. The next argument is its size in bytes.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct CvIn(*const c_void);

/// An array to fill. The next argument is its size in bytes.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct CvOut(*mut c_void);

fn count_of<T>(name: &str, start: *const c_void, bytes: usize) -> Outcome<usize> {
    let width = size_of::<T>();
    let fault = if start.is_null() {
        "is null".into()
    } else if !start.cast::<T>().is_aligned() {
        format!("is not aligned for values of {width} bytes")
    } else if !bytes.is_multiple_of(width) || isize::try_from(bytes).is_err() {
        format!("has {bytes} bytes, which are no whole number of values of {width}")
    } else {
        return Ok(bytes / width);
    };
    Err(invalid(format!("`{name}` {fault}")))
}

fn no_page(name: &str, count: usize) -> crate::status::Failure {
    invalid(format!("`{name}` has {count} values, and a page has 4,096"))
}

impl CvIn {
    pub(crate) fn get<T: Pod>(&self, name: &str, bytes: usize) -> Outcome<&[T]> {
        if bytes == 0 {
            return Ok(&[]);
        }
        let count = count_of::<T>(name, self.0, bytes)?;
        // SAFETY: only C makes a `CvIn`, and promises these bytes for the call. They are aligned,
        // and any bits are a `T`.
        Ok(unsafe { std::slice::from_raw_parts(self.0.cast(), count) })
    }

    pub(crate) fn page<T: Pod>(&self, name: &str, bytes: usize) -> Outcome<&[T; 4096]> {
        let values = self.get(name, bytes)?;
        values.try_into().map_err(|_| no_page(name, values.len()))
    }
}

impl CvOut {
    pub(crate) fn get<T: Pod>(&mut self, name: &str, bytes: usize) -> Outcome<&mut [T]> {
        if bytes == 0 {
            return Ok(&mut []);
        }
        let count = count_of::<T>(name, self.0, bytes)?;
        // SAFETY: as for `CvIn`, and the caller leaves the bytes alone during the call.
        Ok(unsafe { std::slice::from_raw_parts_mut(self.0.cast(), count) })
    }

    pub(crate) fn page<T: Pod>(&mut self, name: &str, bytes: usize) -> Outcome<&mut [T; 4096]> {
        let values = self.get(name, bytes)?;
        let count = values.len();
        values.try_into().map_err(|_| no_page(name, count))
    }
}
