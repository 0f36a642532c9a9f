//! Putting back journal entries of every kind, within one transaction.

use foldhash::HashMap;

use super::agenda::{Agenda, Item, Subject};
use super::chunks::Target;
use super::report::{Conflict, Reversal};
use crate::error::{ErrorKind, Result};
use crate::format::journal::{read_chunk_delta, read_record_delta, read_setting_delta};
use crate::format::key;
use crate::format::record::{RecordRow, content_digest, read_record};
use crate::model::{Entry, Values};
use crate::storage::Step;
use crate::store::records::filing::NewRow;
use crate::store::{Scope, Transaction};

/// The records whose creation was taken back, with the revision that created each.
type Removed = Vec<(u64, String)>;

struct Reverter<'a> {
    agenda: &'a Agenda,
    report: &'a mut Reversal,
    removed: Removed,
    /// `None` for one that was dropped.
    scopes: HashMap<u32, Option<Scope>>,
}

impl Transaction<'_> {
    /// Reverts some of an agenda's items in their order. `go_on` is told how many are done.
    pub(super) fn revert_items(
        &mut self,
        agenda: &Agenda,
        items: &[Item],
        report: &mut Reversal,
        mut go_on: impl FnMut(usize) -> Result<()>,
    ) -> Result<()> {
        let mut reverter =
            Reverter { agenda, report, removed: Vec::new(), scopes: HashMap::default() };
        let mut done = 0;
        for of_row in items.chunk_by(|a, b| (a.revision, a.row) == (b.revision, b.row)) {
            go_on(done)?;
            let Item { revision, row, .. } = of_row[0];
            agenda.past.scan_journal(key::journal(revision, row), revision, |row| {
                for entry in of_row.iter().filter_map(|item| row.entries.get(item.index as usize)) {
                    reverter.revert(self, revision, entry)?;
                }
                Ok(Step::Stop)
            })?;
            done += of_row.len();
        }
        // What was loaded onto a record since would be left without a carrier. Cargo that another
        // step deals with is not ours to judge.
        let is_ours =
            |key: &str| items.len() == agenda.items.len() || !agenda.has(Subject::record(key));
        for (revision, key) in reverter.removed {
            if !agenda.force
                && self.record(&key)?.is_none()
                && self.cargo_of(&key)?.iter().any(|cargo| is_ours(&cargo.key))
            {
                report.conflict(|| Conflict::Record { revision, key });
            }
        }
        Ok(())
    }

    fn revert_record(
        &mut self,
        revision: u64,
        key: &str,
        values: &[u8],
        force: bool,
        report: &mut Reversal,
        removed: &mut Removed,
    ) -> Result<()> {
        let delta = read_record_delta(values)?;
        let (epoch, version, digest) = match self.live_row(key)? {
            Some(RecordRow::Live(record, _)) => {
                (record.epoch, record.version, Some(content_digest(record.storable()?)))
            }
            Some(RecordRow::Deleted(marker)) => (marker.epoch, marker.version, None),
            None => (0, 0, None),
        };
        let has_changed = digest != delta.after_digest;
        let restored = match delta.before.map(|row| read_record(key, &row)).transpose()? {
            _ if has_changed && !force => false,
            Some(RecordRow::Live(mut record, _)) => {
                (record.epoch, record.saved_at) = (record.epoch.max(epoch), self.header.time);
                record.version = version.max(record.version).saturating_add(1);
                match self.refuse_carrier_cycle(&record) {
                    Err(error) if error.kind() == ErrorKind::InvalidInput => false,
                    outcome => {
                        let spot = outcome.and_then(|()| self.spot_for(&record.place))?;
                        self.replace_record(key, None, NewRow::Live(record.storable()?, spot))
                            .map(|()| true)?
                    }
                }
            }
            _ if digest.is_none() => true,
            _ => {
                removed.push((revision, key.into()));
                self.leave_marker(key, epoch, version).map(|()| true)?
            }
        };
        match restored {
            true => {
                (report.reverted, report.forced) =
                    (report.reverted + 1, report.forced + u64::from(has_changed))
            }
            false => report.conflict(|| Conflict::Record { revision, key: key.into() }),
        }
        Ok(())
    }
}

impl Reverter<'_> {
    fn revert(&mut self, tx: &mut Transaction<'_>, revision: u64, entry: &Entry<'_>) -> Result<()> {
        match *entry {
            Entry::Chunk { grid, at, values, .. } => {
                let Some(scope) = self.open_scope(tx, revision, grid)? else { return Ok(()) };
                let (filter, mut delta) = (&self.agenda.filter, read_chunk_delta(values)?);
                delta.channels.retain(|_| filter.types.is_none());
                let (only, force) = (filter.selection(at, &delta), self.agenda.force);
                tx.revert_chunk(
                    &Target { revision, scope: &scope, at, only: only.as_ref(), force },
                    &delta,
                    self.report,
                )
            }
            Entry::Record { key, from, to, values } => {
                for spot in [from, to].into_iter().flatten() {
                    if self.open_scope(tx, revision, spot.scope)?.is_none() {
                        return Ok(());
                    }
                }
                tx.attempt(|tx| {
                    tx.revert_record(
                        revision,
                        key,
                        values,
                        self.agenda.force,
                        self.report,
                        &mut self.removed,
                    )
                })
            }
            Entry::Setting { grid, name, values } => {
                let Some(scope) = self.open_scope(tx, revision, grid)? else { return Ok(()) };
                let Values { before, after } = read_setting_delta(values)?;
                let conflict = || Conflict::Setting { revision, scope: scope.clone() };
                if tx.snapshot.raw_setting(&scope, name)? != after
                    && !self.report.overrules(self.agenda.force, conflict)
                {
                    return Ok(());
                }
                self.report.reverted += 1;
                tx.attempt(|tx| tx.set_raw_setting(&scope, name, before))
            }
            Entry::Scope { .. } => Ok(()),
        }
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
