//! One view's account of what its client has, and the deltas that are due to it.

use std::collections::VecDeque;
use std::sync::Arc;

use foldhash::HashMap;

use super::delta::Delta;
use super::spare::Spare;
use super::versions::{Version, Versions};
use crate::chunks::wire::WireParts;
use crate::error::Result;
use crate::format::delta as bytes;
use crate::model::{Chunk, DeltaKind, Site};
use crate::runtime::{Core, Scope};

/// Where a sender's chunks come from, and which parts of them it sends.
#[derive(Clone, Copy)]
pub(crate) struct Supply<'a> {
    pub core: &'a Arc<Core>,
    pub versions: &'a Versions,
    pub scope: &'a Scope,
    pub parts: &'a WireParts,
}

impl Supply<'_> {
    /// `None` if the chunk has lost its terrain meanwhile. The view will hear of that.
    fn version_of(&self, chunk: &Chunk) -> Result<Option<Arc<Version>>> {
        let Self { core, versions, scope, parts } = *self;
        if !parts.state && !parts.lods {
            return versions.of_chunk(core, scope, chunk, parts, None).map(Some);
        }
        // Those two are rows, so the chunk must be the one of the snapshot that they are read from.
        let snapshot = core.snapshot()?;
        let chunk = snapshot.chunk_with(scope, chunk.at(), parts.as_changed().channels)?;
        let chunk = chunk.filter(|chunk| scope.is_generated(Some(chunk)));
        chunk
            .map(|chunk| versions.of_chunk(core, scope, &chunk, parts, Some(&snapshot)))
            .transpose()
    }
}

/// The server alone decides what a client keeps, so the two never disagree on it.
pub(crate) struct Sender {
    in_sight: HashMap<Site, Arc<Version>>,
    spare: Spare,
    due: VecDeque<Result<Delta>>,
}

impl Sender {
    pub fn new() -> Self {
        let mut sender =
            Self { in_sight: HashMap::default(), spare: Spare::default(), due: VecDeque::new() };
        sender.send(DeltaKind::Start, Site::default(), bytes::start());
        sender
    }

    #[inline]
    pub fn next_due(&mut self) -> Option<Result<Delta>> {
        self.due.pop_front()
    }

    /// Starts again from what the client says that it has.
    pub fn take_holdings(&mut self, holdings: &[u8]) -> Result<()> {
        let tags = bytes::read_holdings(holdings)?;
        let mut in_sight =
            Vec::from_iter(std::mem::replace(self, Self::new()).in_sight.into_values());
        tags.into_iter().for_each(|(site, tag)| self.spare.add(site, tag));
        in_sight.sort_unstable_by_key(|version| version.site);
        in_sight.into_iter().for_each(|version| self.show(version));
        Ok(())
    }

    pub fn show_chunk(&mut self, supply: Supply<'_>, chunk: &Chunk) {
        if let Some(base) = self.in_sight.get_mut(&Site::of_chunk(chunk.at()))
            && let Some((version, delta)) = base.known_step_to(chunk)
        {
            *base = version;
            return self.due.extend(delta.map(Ok));
        }
        match supply.version_of(chunk) {
            Ok(version) => version.into_iter().for_each(|version| self.show(version)),
            Err(error) => {
                // Better no chunk than an outdated one.
                self.hide(Site::of_chunk(chunk.at()));
                self.due.push_back(Err(error.at_damage(supply.scope.chunk_name(chunk.at()))));
            }
        }
    }

    pub fn show(&mut self, version: Arc<Version>) {
        let site = version.site;
        let delta = match self.in_sight.get(&site) {
            Some(base) => base.delta_to(&version),
            None => match self.spare.take(site) {
                Some(tag) if tag == version.tag => {
                    Ok(Some(Delta::new(DeltaKind::Same, site, Some(tag), bytes::same(site, tag))))
                }
                _ => version.whole().map(Some),
            },
        };
        match delta {
            Ok(delta) => {
                self.in_sight.insert(site, version);
                self.due.extend(delta.map(Ok));
            }
            Err(error) => {
                self.hide(site);
                self.due.push_back(Err(error.within(site)));
            }
        }
    }

    /// The site has left the view.
    pub fn hide(&mut self, site: Site) {
        if let Some(version) = self.in_sight.remove(&site) {
            self.spare.add(site, version.tag);
            self.send(DeltaKind::Left, site, bytes::left(site));
        }
    }

    pub fn hide_all(&mut self) {
        let mut sites = Vec::from_iter(self.in_sight.keys().copied());
        sites.sort_unstable();
        sites.into_iter().for_each(|site| self.hide(site));
    }

    /// There is nothing at the site.
    pub fn remove(&mut self, site: Site) {
        if self.in_sight.remove(&site).is_some() || self.spare.take(site).is_some() {
            self.send(DeltaKind::Gone, site, bytes::gone(site));
        }
    }

    /// Has the client forget the chunk that left first, if it keeps more than `most` out of sight.
    pub fn trim(&mut self, most: usize) {
        if self.spare.len() > most
            && let Some(site) = self.spare.take_oldest()
        {
            self.send(DeltaKind::Gone, site, bytes::gone(site));
        }
    }

    fn send(&mut self, kind: DeltaKind, site: Site, bytes: Vec<u8>) {
        self.due.push_back(Ok(Delta::new(kind, site, None, bytes)));
    }
}
