//! The chunks that a client keeps out of sight.

use std::collections::BTreeMap;

use foldhash::HashMap;

use crate::model::{Site, Tag};

#[derive(Default)]
pub(super) struct Spare {
    /// With each tag its key in `by_age`.
    tags: HashMap<Site, (Tag, u64)>,
    by_age: BTreeMap<u64, Site>,
    added: u64,
}

impl Spare {
    pub fn len(&self) -> usize {
        self.tags.len()
    }

    pub fn add(&mut self, site: Site, tag: Tag) {
        self.take(site);
        self.added += 1;
        self.tags.insert(site, (tag, self.added));
        self.by_age.insert(self.added, site);
    }

    pub fn take(&mut self, site: Site) -> Option<Tag> {
        let (tag, age) = self.tags.remove(&site)?;
        self.by_age.remove(&age);
        Some(tag)
    }

    pub fn take_oldest(&mut self) -> Option<Site> {
        let (_, site) = self.by_age.pop_first()?;
        self.tags.remove(&site);
        Some(site)
    }
}
