//! Pages of one value, such as air, for all the chunks that have them to share.

use std::sync::{Arc, OnceLock};

use super::type_page::Decoded;
use super::wide::Wide;
use super::{PAGE_BYTES, Page, Samples, Types, codec};
use crate::error::Result;

/// A value has one slot, which the first to come keeps. Few values ever fill whole chunks.
const SLOTS: usize = 251;

pub(crate) struct UniformPages {
    narrow: [OnceLock<Page>; 256],
    wide: [OnceLock<Page>; SLOTS],
    samples: [OnceLock<Samples>; SLOTS],
}

impl UniformPages {
    pub fn new() -> Box<Self> {
        Box::new(Self {
            narrow: [const { OnceLock::new() }; _],
            wide: [const { OnceLock::new() }; _],
            samples: [const { OnceLock::new() }; _],
        })
    }

    pub fn decode(&self, encoded: &[u8]) -> Result<Page> {
        Page::uniform_type(encoded).map_or_else(|| Page::decode(encoded), |only| Ok(self.of(only)))
    }

    pub fn share(&self, page: Page) -> Page {
        let by_types = || match page.types() {
            _ if !page.is_whole() => None,
            Types::Bytes { types } => codec::only_type(types).map(u16::from),
            Types::Indexed { palette: &[only], .. } => Some(only),
            _ => None,
        };
        let only = page.encoded.as_deref().map_or_else(by_types, Page::uniform_type);
        only.map_or(page, |only| self.of(only))
    }

    pub fn decode_samples(&self, encoded: &[u8]) -> Result<Samples> {
        match Samples::uniform_value(encoded) {
            Some((width, value)) => Ok(self.samples_of(width, value)),
            None => Samples::decode(encoded),
        }
    }

    pub fn samples_of(&self, width: usize, value: u32) -> Samples {
        let slot = &self.samples[(value as usize).wrapping_mul(4).wrapping_add(width) % SLOTS];
        let shared = slot.get_or_init(|| Samples::filled(width, value).shared());
        match (shared.width(), shared.get(0)) == (width, value) {
            true => shared.clone(),
            false => Samples::filled(width, value),
        }
    }

    fn of(&self, only: u16) -> Page {
        if let Ok(byte) = u8::try_from(only) {
            let slot = &self.narrow[usize::from(byte)];
            return slot.get_or_init(|| Page::new(&[byte; PAGE_BYTES])).clone();
        }
        let make = || {
            let wide = Some(Arc::new(Wide::uniform(only)));
            let mut page = Page::from(Decoded { wide, ..self.of(0).decoded().clone() });
            page.encoded();
            page
        };
        let shared = self.wide[usize::from(only) % SLOTS].get_or_init(make);
        if shared.types().get(0) == only { shared.clone() } else { make() }
    }
}
