//! The records in one view's cells, and what the host has heard of them.

use std::collections::VecDeque;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::events::ViewEvent;
use super::sighting::SeenRecord;
use crate::commit::changes::Address;
use crate::keys::Coord;

/// What a commit has made of a record.
#[derive(Clone)]
pub(super) struct RecordUpdate {
    pub key: Arc<str>,
    /// The chunk that it was in, if that is sure.
    pub from: Option<Address>,
    /// `None` if it is in no chunk now.
    pub now: Option<SeenRecord>,
}

#[derive(Default)]
struct Entry {
    now: Option<SeenRecord>,
    told: Option<SeenRecord>,
    has_news: bool,
}

#[derive(Default)]
pub(super) struct Watch {
    entries: HashMap<Arc<str>, Entry>,
    /// The keys in each cell that has been listed. From then on, commits keep it up to date.
    cells: HashMap<Coord, Vec<Arc<str>>>,
    /// The listed cells that commits have failed to keep up to date.
    outdated: HashSet<Coord>,
    /// While the loader lists a cell: that cell, and the updates that its snapshot may lack.
    listing: Option<(Coord, Vec<RecordUpdate>)>,
    news: VecDeque<Arc<str>>,
}

impl Watch {
    /// Returns whether the cell needs a listing. The loader takes its snapshot after this.
    pub fn begin_listing(&mut self, at: Coord) -> bool {
        let is_needed = self.outdated.remove(&at) || !self.cells.contains_key(&at);
        self.listing = is_needed.then(|| (at, Vec::new()));
        is_needed
    }

    /// With the cell's records, unless there is no listing after all.
    pub fn end_listing(&mut self, (grid, at): Address, listed: Option<Vec<SeenRecord>>) {
        let Some(((_, overtaking), listed)) = self.listing.take().zip(listed) else { return };
        for key in self.cells.insert(at, Vec::new()).unwrap_or_default() {
            self.set(&key, None);
        }
        listed.into_iter().for_each(|seen| self.set(&seen.shared_key().clone(), Some(seen)));
        overtaking.iter().for_each(|update| self.update(grid, update));
    }

    pub fn outdate(&mut self, at: Coord) {
        self.outdated.insert(at);
    }

    pub fn unload(&mut self, at: Coord) {
        // Should the cell come back before its listing ends, that has missed the updates in between.
        self.listing.take_if(|(listed, _)| *listed == at);
        self.outdated.remove(&at);
        for key in self.cells.remove(&at).unwrap_or_default() {
            self.set(&key, None);
        }
    }

    /// `grid` is the view's.
    pub fn update(&mut self, grid: u32, update: &RecordUpdate) {
        self.listing.iter_mut().for_each(|(_, overtaking)| overtaking.push(update.clone()));
        let is_in_view =
            |seen: &&SeenRecord| seen.address().0 == grid && self.cells.contains_key(&seen.chunk());
        self.set(&update.key, update.now.as_ref().filter(is_in_view).cloned());
    }

    /// The keys of those that belong to a scope.
    pub fn keys_of(&self, scope_key: &str) -> impl Iterator<Item = &Arc<str>> {
        let seen = self.entries.values().filter_map(|entry| entry.now.as_ref());
        seen.filter(move |seen| seen.place.scope_key == scope_key).map(SeenRecord::shared_key)
    }

    fn set(&mut self, key: &Arc<str>, now: Option<SeenRecord>) {
        let entry = match self.entries.get_mut(key) {
            Some(entry) => entry,
            None if now.is_none() => return,
            None => self.entries.entry(key.clone()).or_default(),
        };
        let [from, to] = [&entry.now, &now].map(|seen| seen.as_ref().map(SeenRecord::chunk));
        if from != to {
            if let Some(keys) = from.and_then(|from| self.cells.get_mut(&from)) {
                keys.retain(|other| other != key);
            }
            if let Some(keys) = to.and_then(|to| self.cells.get_mut(&to)) {
                keys.push(key.clone());
            }
        }
        entry.now = now;
        if entry.now.is_none() && entry.told.is_none() {
            self.entries.remove(key);
        } else if !std::mem::replace(&mut entry.has_news, true) {
            self.news.push_back(key.clone());
        }
        // A view that is never polled would gather the keys of all that have passed through.
        if self.news.len() > 2 * self.entries.len() + 64 {
            let with_news = self.entries.iter().filter(|(_, entry)| entry.has_news);
            self.news = with_news.map(|(key, _)| key.clone()).collect();
        }
    }

    pub fn next_event(&mut self) -> Option<ViewEvent> {
        while let Some(key) = self.news.pop_front() {
            if let Some(event) = self.look_at(key) {
                return Some(event);
            }
        }
        None
    }

    fn look_at(&mut self, key: Arc<str>) -> Option<ViewEvent> {
        let entry = self.entries.get_mut(&key).filter(|entry| entry.has_news)?;
        let Some(now) = entry.now.clone() else {
            return self.entries.remove(&key)?.told.map(ViewEvent::RecordLeft);
        };
        // A record of another kind has taken the key. It enters with the next poll.
        if let Some(old) = entry.told.take_if(|told| told.kind != now.kind) {
            self.news.push_front(key);
            return Some(ViewEvent::RecordLeft(old));
        }
        entry.has_news = false;
        match entry.told.replace(now.clone()) {
            None => Some(ViewEvent::RecordEntered(now)),
            Some(old) if now.has_changed_from(&old) => Some(ViewEvent::RecordChanged(now)),
            Some(old) => now.has_moved_from(&old).then_some(ViewEvent::RecordMoved(now)),
        }
    }
}
