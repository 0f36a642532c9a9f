//! A store's latest state: its file, and above that what its log has.

use std::fmt::Display;
use std::sync::Arc;

use super::frames::Frames;
use crate::error::{Error, ErrorKind, Result};
use crate::format::FlagPolicy;
use crate::format::log::{Frame, Mark};
use crate::format::meta::{self, Ids, Revisions};
use crate::storage::base::Base;
use crate::storage::file::log_file::{LogFile, LogPlace};
use crate::storage::pending::run::Run;
use crate::storage::pending::stack::Stack;
use crate::storage::reader::FileReader;
use crate::storage::tables::Tables;

/// A live writer's checkpoint spoils an attempt, and they come seldom.
const ATTEMPTS: usize = 16;

#[derive(Clone)]
pub(crate) struct Latest {
    pub(in crate::storage) base: Arc<Base>,
    pub(in crate::storage) logged: Stack,
    /// With those of the log counted as saved.
    pub revisions: Revisions,
    /// What the file itself has saved.
    pub(in crate::storage) in_file: u64,
    /// The last frame that was taken.
    pub(super) last: Option<Frame>,
    /// Whether the file names the log beside it, and all of that was taken.
    pub(in crate::storage) has_whole_log: bool,
}

/// How to read a store.
#[derive(Clone, Copy)]
pub(crate) struct Replay<'a> {
    pub reader: &'a FileReader,
    pub place: &'a LogPlace,
    pub flags: &'a FlagPolicy,
    pub for_writing: bool,
}

impl Latest {
    pub fn tables(&self) -> Tables {
        Tables::above(self.base.clone(), self.logged.clone(), self.revisions.saved)
    }

    pub(super) fn take(&mut self, frame: Frame, rows: Run) {
        self.logged.push(rows.into());
        self.logged.tidy(usize::MAX);
        self.revisions.saved = frame.through;
        self.revisions.reserved = self.revisions.reserved.max(frame.through);
        self.last = Some(frame);
    }

    fn has_same_file_as(&self, other: &Self) -> bool {
        (self.in_file, self.base.log.as_ref().ok()) == (other.in_file, other.base.log.as_ref().ok())
    }
}

impl Replay<'_> {
    /// The state now, going on from one that is `known` if the file has not changed since. What is
    /// wrong with the log comes beside it: the state then has all that came before the fault.
    pub fn latest(&self, known: Option<&Latest>) -> Result<(Latest, Option<Error>)> {
        let mut file = self.file_alone()?;
        for _ in 0..ATTEMPTS {
            let Some(mark) = file.base.log.clone()? else { return Ok((file, None)) };
            let mut latest = match known.filter(|known| known.has_same_file_as(&file)) {
                Some(known) => Latest { base: file.base.clone(), ..known.clone() },
                None => file.clone(),
            };
            let fault = self.catch_up(&mut latest, mark)?;
            latest.has_whole_log = fault.is_none();
            // Only after a checkpoint may a writer have used the frames again, or removed the log.
            file = self.file_alone()?;
            if file.has_same_file_as(&latest) {
                latest.tables().admitted_format(self.flags, self.for_writing)?;
                return Ok((latest, fault));
            }
        }
        Err(Error::new(
            ErrorKind::Busy,
            "the writer changed the file each time that its log was read; try again",
        ))
    }

    /// As [`latest`](Self::latest), where a fault in the log is an error.
    pub fn whole(&self, known: Option<&Latest>) -> Result<Latest> {
        self.latest(known)
            .and_then(|(latest, fault)| fault.map_or(Ok(latest), |fault| Err(with_advice(fault))))
    }

    fn file_alone(&self) -> Result<Latest> {
        let base = self.reader.base()?;
        let tables = Tables::of(base.clone(), 0);
        tables.admitted_format(self.flags, self.for_writing)?;
        let revisions = tables.required(meta::REVISIONS, Revisions::read)?;
        Ok(Latest {
            base,
            logged: Stack::default(),
            revisions,
            in_file: revisions.saved,
            last: None,
            has_whole_log: false,
        })
    }

    /// Takes in the frames that follow, up to the first that is not whole or not durable.
    fn follow(&self, latest: &mut Latest, log: &LogFile, mut last: Frame) -> Result<Frame> {
        let frames = Frames(&*log.disk);
        let mut next = frames.after(&last)?;
        while let Some(frame) = next.filter(|frame| frame.after == latest.revisions.saved)
            && let Some(rows) = frames.rows(&frame)?
        {
            next = frames.after(&frame)?;
            // A frame is synced before the next is written, and a writer saves what it takes.
            if next.is_none() && !self.for_writing && !log.may_show(frame.mark) {
                break;
            }
            latest.take(frame, rows);
            last = frame;
        }
        Ok(last)
    }

    fn catch_up(&self, latest: &mut Latest, mark: Mark) -> Result<Option<Error>> {
        let fault = |latest: &Latest, what: &str| {
            Ok(Some(log_fault(self.place, what, latest.revisions.saved)))
        };
        let Some(file) = self.place.open()? else { return fault(latest, "is missing") };
        let frames = Frames(&*file.disk);
        let Some(first) = frames.at(mark)? else {
            let own = latest.tables().required(meta::IDS, Ids::read)?.store;
            return match frames.store_id()? {
                Some(id) if id != own => fault(latest, "belongs to another store"),
                _ => fault(latest, "is from another moment than the file, or is damaged"),
            };
        };
        let is_known = latest.last.is_some();
        let last = self.follow(latest, &file, latest.last.unwrap_or(first))?;
        latest.last = Some(last);
        // A frame is synced before the next is written, so only the very last can be torn.
        let has_later = match frames.after(&last)? {
            Some(broken) if is_known => frames.after(&broken)?.is_some(),
            None if is_known => false,
            _ => frames
                .search(Some(mark.log))?
                .last()
                .is_some_and(|newest| newest.mark.sequence > last.mark.sequence + 1),
        };
        // Beside a live writer, the frame may have been finished meanwhile.
        if has_later && self.follow(latest, &file, last)?.mark == last.mark {
            return fault(latest, "is damaged");
        }
        Ok(None)
    }
}

pub(super) fn log_fault(place: impl Display, what: &str, revision: u64) -> Error {
    Error::damaged(format_args!("{place} {what}, and may hold commits after revision {revision}"))
}

fn with_advice(fault: Error) -> Error {
    let advice = "put the store's own log back beside it (one that was set aside has a number added to its name), or go on without those commits by a salvage or Options::abandon_log";
    Error::damaged(format_args!("{fault}; {advice}"))
}
