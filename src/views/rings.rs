//! One view's distant pages, and what the host has heard of them.

use std::cmp::Reverse;
use std::collections::VecDeque;
use std::sync::Arc;

use foldhash::fast::RandomState;
use foldhash::{HashMap, HashSet};
use indexmap::IndexSet;

use super::events::{DistantPage, ViewEvent};
use super::plan::{Ring, squared_distance};
use crate::deltas::versions::Version;
use crate::keys::{Area, Coord};
use crate::model::{Site, Tag};

#[derive(Default)]
struct Distant {
    /// `None` while it is empty, or not read yet.
    now: Option<Arc<Version>>,
    told: Option<Tag>,
    has_news: bool,
}

pub(super) enum RingNews {
    Page(Arc<Version>),
    Left(Site),
    Emptied(Site),
    Limited(bool),
}

impl From<RingNews> for ViewEvent {
    fn from(news: RingNews) -> Self {
        match news {
            RingNews::Page(version) => {
                let Site { level, at } = version.site;
                match version.content.page.clone() {
                    Some(page) => Self::Distant(DistantPage { level, at, page, tag: version.tag }),
                    None => Self::DistantLeft { level, at },
                }
            }
            RingNews::Left(Site { level, at }) | RingNews::Emptied(Site { level, at }) => {
                Self::DistantLeft { level, at }
            }
            RingNews::Limited(true) => Self::DistantLimited,
            RingNews::Limited(false) => Self::DistantUnlimited,
        }
    }
}

#[derive(Default)]
pub(super) struct Rings {
    shapes: Vec<Ring>,
    /// Every site of the shapes.
    pages: HashMap<Site, Distant>,
    /// For the loader, the nearest last.
    wanted: IndexSet<Site, RandomState>,
    is_reading: bool,
    /// Those that are wanted, but have no room.
    withheld: HashSet<Site>,
    told_limited: bool,
    left: VecDeque<Site>,
    news: VecDeque<Site>,
}

impl Rings {
    pub fn move_to(&mut self, centre: Coord, shapes: Vec<Ring>) {
        if shapes == self.shapes {
            return;
        }
        let old = std::mem::replace(&mut self.shapes, shapes);
        for site in Vec::from_iter(only_in(&old, &self.shapes)) {
            self.wanted.swap_remove(&site);
            self.withheld.remove(&site);
            if self.pages.remove(&site).is_some_and(|page| page.told.is_some()) {
                self.left.push_back(site);
            }
        }
        for site in only_in(&self.shapes, &old) {
            self.pages.entry(site).or_default();
            self.wanted.insert(site);
        }
        self.sort(centre);
    }

    fn sort(&mut self, centre: Coord) {
        self.wanted.sort_by_cached_key(|site| {
            Reverse((site.level, squared_distance(centre.map(|axis| axis >> site.level), site.at)))
        });
    }

    /// Has a page read again, if it is one of ours.
    pub fn want(&mut self, site: Site) {
        if self.pages.contains_key(&site) && !self.withheld.contains(&site) {
            self.wanted.insert(site);
        }
    }

    pub fn want_all(&mut self) {
        self.wanted.extend(self.pages.keys().filter(|site| !self.withheld.contains(*site)));
    }

    pub fn has_wanted(&self) -> bool {
        !self.wanted.is_empty()
    }

    pub fn pending(&self) -> usize {
        self.wanted.len() + usize::from(self.is_reading)
    }

    pub fn is_limited(&self) -> bool {
        !self.withheld.is_empty()
    }

    pub fn want_withheld(&mut self, centre: Coord) {
        self.wanted.extend(self.withheld.drain());
        self.sort(centre);
    }

    /// The next site to read. Without room, only the pages that it has are kept up to date.
    pub fn begin_reading(&mut self, has_room: bool) -> Option<Site> {
        while let Some(site) = self.wanted.pop() {
            if has_room || self.pages.get(&site).is_some_and(|page| page.now.is_some()) {
                self.is_reading = true;
                return Some(site);
            }
            self.withheld.insert(site);
        }
        None
    }

    pub fn end_reading(&mut self, site: Site, now: Option<Arc<Version>>) {
        self.is_reading = false;
        let Some(page) = self.pages.get_mut(&site) else { return };
        page.now = now;
        let is_news = page.now.as_ref().map(|now| now.tag) != page.told;
        if is_news && !std::mem::replace(&mut page.has_news, true) {
            self.news.push_back(site);
        }
        // A view that moves and is never polled would gather the pages that it has left.
        if self.news.len() > 2 * self.pages.len() + 64 {
            let with_news = self.pages.iter().filter(|(_, page)| page.has_news);
            self.news = with_news.map(|(&site, _)| site).collect();
        }
    }

    pub fn next_news(&mut self) -> Option<RingNews> {
        if let Some(site) = self.left.pop_front() {
            return Some(RingNews::Left(site));
        }
        while let Some(site) = self.news.pop_front() {
            let Some(page) = self.pages.get_mut(&site) else { continue };
            page.has_news = false;
            let tag = page.now.as_ref().map(|now| now.tag);
            if std::mem::replace(&mut page.told, tag) != tag {
                return Some(page.now.clone().map_or(RingNews::Emptied(site), RingNews::Page));
            }
        }
        let is_settled = self.pending() == 0 || self.pages.is_empty();
        (is_settled && self.told_limited != self.is_limited()).then(|| {
            self.told_limited = self.is_limited();
            RingNews::Limited(self.told_limited)
        })
    }
}

/// The sites of one set of rings that the other lacks. Some may come twice.
fn only_in<'a>(rings: &'a [Ring], others: &'a [Ring]) -> impl Iterator<Item = Site> {
    rings.iter().flat_map(|ring| {
        let other = others.iter().find(|other| other.level == ring.level);
        let outside = Area::difference(Some(ring.area), other.map(|other| other.area));
        let in_its_hole = Area::difference(other.and_then(|other| other.hole), ring.hole);
        let sites = outside.chain(in_its_hole).filter(|&at| ring.contains(at));
        sites.map(|at| Site { level: ring.level, at })
    })
}
