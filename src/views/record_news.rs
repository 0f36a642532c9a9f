//! Tells the views that watch records what commits have done to them. Each record is read once for all.

use std::sync::Arc;

use foldhash::fast::RandomState;
use indexmap::IndexMap;

use super::shared::{Shared, Views};
use super::sighting::Lookout;
use super::watch::RecordUpdate;
use crate::access::Snapshot;
use crate::commit::changes::{Address, Changes};
use crate::error::{Error, Result};
use crate::format::journal::{read_entries, read_header};
use crate::format::key;
use crate::keys::Area;
use crate::model::{Entry, ScopeEvent, Spot};
use crate::storage::Step;

/// The records that some commits have written within sight of a view.
struct Written {
    /// The views that watch records, each with its area.
    watchers: Vec<(Arc<Shared>, Area)>,
    /// With each key the chunk that the record was in, if that is sure.
    keys: IndexMap<Arc<str>, Option<Address>, RandomState>,
}

fn is_within(view: &Shared, area: Area, (grid, at): Address) -> bool {
    grid == view.plan.scope.number() && area.contains(at)
}

impl Views {
    /// The commit is the latest, and stays so until this returns.
    pub(super) fn tell_records_of(&self, changes: &Changes) {
        let Some(mut written) = self.watchers() else { return };
        let mut tell = || {
            for (number, row) in changes.journal.iter().enumerate() {
                let entries = if number == 0 { read_header(row)?.1 } else { row };
                read_entries(entries)?.iter().for_each(|entry| written.note(entry));
            }
            if !written.keys.is_empty() {
                written.tell(self, &self.core.snapshot()?);
            }
            Ok::<_, Error>(())
        };
        if tell().is_err() {
            written.list_again(|_| true);
        }
    }

    /// For a store that follows another process, once it shows `latest`.
    pub fn tell_records_since(&self, from: u64, latest: &Snapshot) {
        let Some(mut written) = self.watchers() else { return };
        let mut read = || -> Result<bool> {
            latest.scan_journal(key::journal(from + 1, 0), latest.revision(), |row| {
                row.entries.iter().for_each(|entry| written.note(entry));
                Ok(Step::Next)
            })?;
            Ok(latest.journal_state()?.floor <= from)
        };
        match read() {
            Ok(true) => written.tell(self, latest),
            _ => written.list_again(|_| true),
        }
    }

    /// A view that moves after this lists its new cells from a snapshot that has the commits.
    fn watchers(&self) -> Option<Written> {
        let open = self.open.read();
        let watching = open.iter().filter(|view| view.plan.watches_records);
        let watchers = Vec::from_iter(
            watching.filter_map(|view| Some((view.clone(), view.state.lock().area?))),
        );
        (!watchers.is_empty()).then(|| Written { watchers, keys: IndexMap::default() })
    }
}

impl Written {
    fn note(&mut self, entry: &Entry<'_>) {
        match *entry {
            Entry::Record { key, from, to, .. }
                if [from, to].into_iter().flatten().any(|spot| self.may_be_seen(spot)) =>
            {
                self.keys.entry(key.into()).or_insert(from.and_then(|spot| spot.chunk));
            }
            // Its layout says where the records are.
            Entry::Scope { key, event: ScopeEvent::Changed, .. } => {
                self.list_again(|view| view.plan.scope.key() == key)
            }
            // Its records go without an entry, and some may be cargo in another scope.
            Entry::Scope { key, event: ScopeEvent::Dropped, .. } => {
                for (view, _) in &self.watchers {
                    let state = view.state.lock();
                    self.keys.extend(state.records.keys_of(key).map(|key| (key.clone(), None)));
                }
            }
            _ => {}
        }
    }

    /// A spot without a chunk may be on a carrier that has one.
    fn may_be_seen(&self, spot: Spot) -> bool {
        spot.chunk.is_none_or(|chunk| {
            self.watchers.iter().any(|(view, area)| is_within(view, *area, chunk))
        })
    }

    fn tell(&mut self, views: &Views, snapshot: &Snapshot) {
        let (mut lookout, mut updates) = (Lookout::new(snapshot, &views.versions.near), Vec::new());
        let mut faults = Vec::new();
        // The list grows by the cargo, which moves without a write.
        while let Some((key, &from)) = self.keys.get_index(updates.len()) {
            let key = key.clone();
            let found = lookout.find(&key).and_then(|now| Ok((now, lookout.cargo_keys(&key)?)));
            let (now, cargo) = found.map_err(|error| faults.push(error)).unwrap_or_default();
            for key in cargo {
                self.keys.entry(key.into()).or_insert(None);
            }
            updates.push(RecordUpdate { key, from, now });
        }
        for (view, _) in &self.watchers {
            let mut state = view.state.lock();
            let Some(area) = state.area else { continue };
            let is_in_area = |address| is_within(view, area, address);
            for update in &updates {
                let is_here = update.now.as_ref().is_some_and(|now| is_in_area(now.address()));
                if is_here || update.from.is_none_or(is_in_area) {
                    state.records.update(view.plan.scope.number(), update);
                }
            }
            faults.iter().for_each(|fault| _ = state.keep_fault(fault.clone()));
        }
    }

    fn list_again(&self, is_concerned: impl Fn(&Shared) -> bool) {
        for (view, _) in self.watchers.iter().filter(|(view, _)| is_concerned(view)) {
            let mut state = view.state.lock();
            for at in Vec::from_iter(state.cells.keys().copied()) {
                state.records.outdate(at);
                state.want(at);
            }
            view.start_loading(&mut state);
        }
    }
}
