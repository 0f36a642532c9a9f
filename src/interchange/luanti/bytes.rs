//! Luanti's numbers, which are big-endian, and its strings.
#![deny(clippy::indexing_slicing, clippy::unwrap_used)]

use crate::error::{Error, Result};

pub(super) struct Input<'a>(pub &'a [u8]);

fn cut_short() -> Error {
    Error::invalid("it is cut short")
}

impl<'a> Input<'a> {
    pub fn take(&mut self, length: usize) -> Result<&'a [u8]> {
        self.0.split_off(..length).ok_or_else(cut_short)
    }

    pub fn array<const N: usize>(&mut self) -> Result<&'a [u8; N]> {
        self.take(N)?.try_into().map_err(|_| cut_short())
    }

    pub fn u8(&mut self) -> Result<u8> {
        self.array().copied().map(u8::from_be_bytes)
    }

    pub fn u16(&mut self) -> Result<u16> {
        self.array().copied().map(u16::from_be_bytes)
    }

    pub fn u32(&mut self) -> Result<u32> {
        self.array().copied().map(u32::from_be_bytes)
    }

    pub fn string(&mut self) -> Result<&'a [u8]> {
        let length = self.u16()?;
        self.take(length.into())
    }

    pub fn long_string(&mut self) -> Result<&'a [u8]> {
        let length = self.u32()?;
        self.take(length as usize)
    }

    /// With its line break.
    pub fn line(&mut self) -> Result<&'a [u8]> {
        let length = self.0.iter().position(|&byte| byte == b'\n').ok_or_else(cut_short)?;
        self.take(length + 1)
    }
}

/// A count or a length of 16 bits.
pub(super) fn write_count(out: &mut Vec<u8>, count: usize, what: &str) -> Result<()> {
    let count = u16::try_from(count).map_err(|_| {
        Error::invalid(format_args!("{what} comes to {count}, and Luanti has room for 65535"))
    })?;
    out.extend(count.to_be_bytes());
    Ok(())
}
