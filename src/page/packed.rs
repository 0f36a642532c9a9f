//! A channel's page that is encoded ahead, for a bulk load.

use smallvec::SmallVec;

use super::{Effort, Samples};
use crate::error::Result;

/// A page of a channel, as its row has it.
#[derive(Clone)]
pub(crate) struct PackedSamples(SmallVec<[u8; 16]>);

impl PackedSamples {
    pub fn of(page: &Samples) -> Self {
        match page.only_value() {
            Some(only) => Self::filled(page.width(), only),
            None => Self(page.encode(Effort::Fast).into()),
        }
    }

    pub fn filled(width: usize, value: u32) -> Self {
        Self(Samples::encode_uniform(width, value).collect())
    }

    pub fn only_value(&self) -> Option<u32> {
        Samples::uniform_value(&self.0).map(|(_, value)| value)
    }

    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn unpack(&self) -> Result<Samples> {
        Samples::decode(&self.0)
    }
}
