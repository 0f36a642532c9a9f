//! A rollback or an undo that is too large for one transaction.
//!
//! Each step also stores how far the work has come, so the same request takes up where a crash or a
//! cancelled job left off.

use std::ops::Range;

use super::Revert;
use super::agenda::{Agenda, Item, Subject};
use super::report::Reversal;
use crate::error::Result;
use crate::format::grid::{read_setting, write_setting};
use crate::format::{Key, Reader, Table, Writer, key};
use crate::job::Job;
use crate::model::{Intent, PUBLIC_GRID};
use crate::store::{Run, Snapshot, Store, Transaction};

const STEP_ITEMS: usize = 256;
const STEP_BYTES: usize = 1 << 20;

/// How far a request has come.
#[derive(Clone, Copy)]
pub(super) struct Bookmark {
    request: [u8; 32],
    /// The latest revision when the work began.
    began_at: u64,
    last_done: Subject,
}

fn bookmark_key() -> Key {
    key::setting(PUBLIC_GRID, &key::setting_name("chunkvault/revert"))
}

impl Bookmark {
    pub fn find(snapshot: &Snapshot, request: [u8; 32]) -> Result<Option<Self>> {
        let value = snapshot.tables.get(Table::Settings, &bookmark_key(), read_setting)?.flatten();
        let read = |row: &mut Reader<'_>| {
            Ok(Self {
                request: row.array()?,
                began_at: row.number()?,
                last_done: Subject(row.array()?),
            })
        };
        // A host may have put a setting of its own under the name.
        let found = value.and_then(|value| Reader::row(Table::Settings, &value, read).ok());
        Ok(found.filter(|found| found.request == request))
    }

    /// It is no content, so the journal does not hear of it.
    fn save(&self, tx: &mut Transaction<'_>) {
        let value = Writer::default()
            .raw(&self.request)
            .number(self.began_at)
            .raw(&self.last_done.0)
            .finish();
        tx.put(Table::Settings, bookmark_key(), |out| write_setting(out, Some(&value)));
    }

    /// A subject with later matches is gone through again from the top, which comes out the same.
    fn covers(&self, of_subject: &[Item]) -> bool {
        of_subject[0].subject <= self.last_done && of_subject[0].revision <= self.began_at
    }
}

pub(super) struct Steps<'a> {
    store: &'a Store,
    agenda: &'a Agenda,
    intent: &'a Intent,
    job: &'a Job,
    runs: Vec<Range<usize>>,
    bookmark: Bookmark,
}

impl<'a> Steps<'a> {
    pub fn new(
        store: &'a Store,
        agenda: &'a mut Agenda,
        request: &'a Revert,
        job: &'a Job,
        resumed: Option<Bookmark>,
    ) -> Self {
        agenda.group_by_subject();
        let most = request.step_items.unwrap_or(STEP_ITEMS);
        let (mut runs, mut start, mut bytes) = (Vec::<Range<usize>>::new(), 0, 0);
        for of_subject in agenda.items.chunk_by(|a, b| a.subject == b.subject) {
            let end = start + of_subject.len();
            if resumed.is_none_or(|bookmark| !bookmark.covers(of_subject)) {
                match runs.last_mut() {
                    Some(run) if run.end == start && run.len() < most && bytes < STEP_BYTES => {
                        run.end = end
                    }
                    _ => {
                        runs.push(start..end);
                        bytes = 0;
                    }
                }
                bytes += of_subject.iter().map(|item| item.value_bytes as usize).sum::<usize>();
            }
            start = end;
        }
        let fresh = Bookmark {
            request: request.digest(),
            began_at: agenda.past.revision(),
            last_done: Subject([0; 17]),
        };
        Self {
            store,
            agenda,
            intent: &request.intent,
            job,
            runs,
            bookmark: resumed.unwrap_or(fresh),
        }
    }

    pub fn take(&mut self, run: Run) -> Result<Reversal> {
        let (agenda, mut report) = (self.agenda, self.agenda.blank_report.clone());
        let stage = if run == Run::Dry { "looking for conflicts" } else { "reverting" };
        for (number, range) in self.runs.iter().enumerate() {
            self.job.step(stage, range.start as u64, agenda.items.len() as u64)?;
            let items = &agenda.items[range.clone()];
            if run == Run::Dry {
                self.store.core.rehearse(self.intent, |tx| {
                    tx.revert_items(agenda, items, &mut report, |_| Ok(()))
                })?;
                continue;
            }
            let last_done = &mut self.bookmark.last_done;
            *last_done = items[items.len() - 1].subject.max(*last_done);
            let commit = self.store.write_as(self.intent, |tx| {
                match number + 1 < self.runs.len() {
                    true => self.bookmark.save(tx),
                    false => tx.delete(Table::Settings, bookmark_key()),
                }
                tx.revert_items(agenda, items, &mut report, |_| Ok(()))
            })?;
            report.revisions.push(commit.revision());
            report.commit = Some(commit);
        }
        Ok(report)
    }
}
