//! Putting back journal entries of every kind, within one transaction.

use foldhash::HashMap;

use super::OnConflict;
use super::agenda::{Agenda, Item};
use super::forcing::Forcing;
use super::later::{LaterEdits, written};
use super::plan::RecordPlan;
use super::records::Reach;
use super::report::{Conflict, Reversal};
use super::types::Target;
use crate::access::Transaction;
use crate::error::Result;
use crate::format::journal::{read_chunk_delta, read_setting_delta};
use crate::format::key::TYPE_TAG;
use crate::model::{ChunkDelta, Entry, Selection, Values};
use crate::runtime::Scope;

struct Reverter<'a> {
    agenda: &'a Agenda,
    report: &'a mut Reversal,
    forcing: &'a Forcing<'a>,
    records: RecordPlan<'a>,
    later: LaterEdits,
    /// By grid and revision, whether the types that were named then may be in use.
    painted: HashMap<(u32, u64), bool>,
    /// `None` for one that was dropped.
    scopes: HashMap<u32, Option<Scope>>,
}

impl Transaction<'_> {
    /// Reverts some of an agenda's items in their order. `is_whole` if they have all of its records.
    pub(super) fn revert_items(
        &mut self,
        agenda: &Agenda,
        items: &[Item],
        report: &mut Reversal,
        is_whole: bool,
    ) -> Result<()> {
        let mut forcing = Forcing { agenda, recorded_lately: HashMap::default() };
        if agenda.on_conflict == OnConflict::ForceUnrecorded
            && items.iter().any(|item| !item.thing.is_chunk())
        {
            forcing.recorded_lately =
                self.snapshot.recorded_after(agenda, agenda.past.revision())?;
        }
        let (later, painted, scopes) = Default::default();
        let records = RecordPlan::new(agenda, &forcing);
        let mut reverter =
            Reverter { agenda, report, forcing: &forcing, records, later, painted, scopes };
        agenda.read(items, |item, entry| reverter.revert(self, item, entry))?;
        let Reverter { records, report, .. } = reverter;
        self.attempt(|tx| records.write(tx, report, is_whole))
    }
}

impl Reverter<'_> {
    fn revert(&mut self, tx: &mut Transaction<'_>, item: &Item, entry: &Entry<'_>) -> Result<()> {
        let revision = item.revision;
        match *entry {
            Entry::Chunk { grid, at, values, .. } => {
                let Some(scope) = self.open_scope(tx, revision, grid)? else { return Ok(()) };
                let (filter, mut delta) = (&self.agenda.filter, read_chunk_delta(values)?);
                delta.channels.retain(|_| filter.types.is_none());
                let (only, force) =
                    (filter.selection(at, &delta), self.agenda.on_conflict == OnConflict::Force);
                let target = Target { revision, scope: &scope, at, only: only.as_ref(), force };
                match self.agenda.on_conflict {
                    OnConflict::ForceUnrecorded => self.force_unrecorded(tx, &target, &delta),
                    _ => tx.revert_chunk(&target, &delta, self.report),
                }
            }
            Entry::Record { key, from, to, values } => {
                let mut reach = if item.is_items_only { Reach::Items } else { Reach::Whole };
                for spot in [from, to].into_iter().flatten() {
                    if reach == Reach::Whole && self.open_scope(tx, revision, spot.scope)?.is_none()
                    {
                        reach = Reach::Items;
                    }
                }
                self.records.take_back(tx, revision, key, values, reach, self.report)
            }
            Entry::Setting { grid, name, values } => {
                let Some(scope) = self.open_scope(tx, revision, grid)? else { return Ok(()) };
                let Values { before, after } = read_setting_delta(values)?;
                let names_a_type = name.first() == Some(&TYPE_TAG) && before.is_none();
                if names_a_type && self.may_have_painted(tx, revision, grid)? {
                    return Ok(());
                }
                let force = self.forcing.applies(item.thing, revision);
                let conflict = || Conflict::Setting { revision, scope: scope.clone() };
                if tx.snapshot.raw_setting(&scope, name)? != after
                    && !self.report.overrules(force, conflict)
                {
                    return Ok(());
                }
                self.report.reverted += 1;
                tx.attempt(|tx| tx.set_raw_setting(&scope, name, before))
            }
            Entry::Scope { .. } => Ok(()),
        }
    }

    /// Forces all of an entry but what recorded commits have written since.
    fn force_unrecorded(
        &mut self,
        tx: &mut Transaction<'_>,
        target: &Target<'_>,
        delta: &ChunkDelta,
    ) -> Result<()> {
        let spared = self.later.after(
            &tx.snapshot,
            self.agenda,
            target.revision,
            (target.scope.number(), target.at),
        )?;
        if spared.all || spared.voxels.is_empty() && !spared.state {
            return tx.revert_chunk(&Target { force: !spared.all, ..*target }, delta, self.report);
        }
        let own = written(delta, target.only);
        let (kept, forced): (Vec<_>, Vec<_>) =
            own.into_iter().partition(|position| spared.voxels.contains(position));
        let has_state = delta.state.is_some() && target.only.is_none();
        if kept.is_empty() && !(has_state && spared.state) {
            return tx.revert_chunk(&Target { force: true, ..*target }, delta, self.report);
        }
        for (positions, force) in [(forced, true), (kept, false)] {
            let part = Selection::of_positions(positions.into_iter());
            tx.revert_chunk(&Target { only: Some(&part), force, ..*target }, delta, self.report)?;
        }
        if has_state {
            let state =
                ChunkDelta { existed: true, state: delta.state.clone(), ..ChunkDelta::default() };
            tx.revert_chunk(&Target { force: !spared.state, ..*target }, &state, self.report)?;
        }
        Ok(())
    }

    fn may_have_painted(&mut self, tx: &Transaction<'_>, revision: u64, grid: u32) -> Result<bool> {
        if let Some(&known) = self.painted.get(&(grid, revision)) {
            return Ok(known);
        }
        let found = tx.snapshot.may_have_painted(self.agenda, revision, grid)?;
        self.painted.insert((grid, revision), found);
        Ok(found)
    }

    /// The scope, unless it takes no writes now, which is a conflict.
    fn open_scope(
        &mut self,
        tx: &mut Transaction<'_>,
        revision: u64,
        grid: u32,
    ) -> Result<Option<Scope>> {
        let scope = match self.scopes.get(&grid) {
            Some(known) => known.clone(),
            None => self.scopes.entry(grid).or_insert(tx.snapshot.scope_by_number(grid)?).clone(),
        };
        if let Some(scope) = &scope
            && !tx.grid(scope.root())?.sealed
        {
            return Ok(Some(scope.clone()));
        }
        self.report.conflict(|| Conflict::Scope { revision, scope });
        Ok(None)
    }
}
