//! When to take which step of saving. Pure.

use std::fmt::Debug;
use std::time::Duration;

/// A store that has had nothing to save for this long goes back to being one file.
pub(super) const LOG_LINGERS: Duration = Duration::from_secs(3);
/// The checkpoint comes before the log is ended, so that a commit which arrives then need not wait.
const CHECKPOINT_WHEN_IDLE: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Step {
    Append,
    SaveToFile { wants_log: bool },
    BeginCheckpoint,
    EndCheckpoint,
    Merge,
}

/// What the options say about saving.
#[derive(Clone, Copy)]
pub(in crate::storage) struct Pace {
    pub interval: Duration,
    /// The budget for the rows that are not in the file.
    pub pending_bytes: usize,
    pub may_log: bool,
}

impl Pace {
    /// Whether so much should be saved before the interval is over. Bulk loads go in larger steps.
    pub fn is_worth_saving(self, bytes: usize, bulk_bytes: usize) -> bool {
        let goes_to_the_log = self.may_log && bulk_bytes < bytes / 2;
        bytes >= self.pending_bytes / if goes_to_the_log { 16 } else { 8 }
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct Situation {
    /// The age of the oldest commit that the writer has not taken.
    pub waiting_for: Option<Duration>,
    /// The size of those commits, and how much of it bulk loads have added.
    pub waiting_bytes: usize,
    pub bulk_bytes: usize,
    /// Whether they bring new land, of which more is to come.
    pub has_load: bool,
    pub is_awaited: bool,
    /// Whether the writer has taken commits that are not durable.
    pub has_taken_commits: bool,
    pub since_last_save: Duration,
    /// Whether the store is closing, or is being flushed.
    pub wants_one_file: bool,
    /// Whether something has failed that only a save straight into the file mends.
    pub must_settle: bool,
    /// Whether half of the revisions that the file has reserved are used up.
    pub is_short_of_revisions: bool,
    pub log: Option<Log>,
    pub checkpoint: Checkpoint,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Log {
    /// What it holds that no checkpoint has taken.
    pub bytes: usize,
    pub is_half_full: bool,
    pub needs_merging: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Checkpoint {
    #[default]
    None,
    UnderWay,
    Finished,
}

impl Situation {
    pub fn next_step(&self, pace: Pace) -> Option<Step> {
        if self.must_be_one_file() {
            Some(Step::SaveToFile { wants_log: false })
        } else if self.checkpoint == Checkpoint::Finished {
            Some(Step::EndCheckpoint)
        } else if self.is_checkpoint_due(pace) {
            Some(Step::BeginCheckpoint)
        } else if self.is_save_due(pace) {
            Some(self.way_to_save(pace))
        } else {
            self.log.is_some_and(|log| log.needs_merging).then_some(Step::Merge)
        }
    }

    fn has_commits(&self) -> bool {
        self.waiting_for.is_some() || self.has_taken_commits
    }

    fn is_idle_for(&self, time: Duration) -> bool {
        !self.has_commits() && self.since_last_save >= time
    }

    fn must_be_one_file(&self) -> bool {
        let is_log_spent =
            self.log.is_some_and(|log| log.bytes == 0) && self.checkpoint == Checkpoint::None;
        let is_asked_to = self.wants_one_file && (self.log.is_some() || self.has_commits());
        self.must_settle || is_asked_to || is_log_spent && self.is_idle_for(LOG_LINGERS)
    }

    fn is_checkpoint_due(&self, pace: Pace) -> bool {
        let Some(log) = self.log.filter(|log| log.bytes > 0) else { return false };
        let is_full = log.bytes >= pace.pending_bytes / 8 * 3 || log.is_half_full;
        let is_wanted =
            is_full || self.is_short_of_revisions || self.is_idle_for(CHECKPOINT_WHEN_IDLE);
        is_wanted && self.checkpoint == Checkpoint::None
    }

    fn is_large(&self, pace: Pace) -> bool {
        let is_load_wanted =
            self.has_load && self.is_awaited && self.bulk_bytes >= pace.pending_bytes / 64;
        is_load_wanted || pace.is_worth_saving(self.waiting_bytes, self.bulk_bytes)
    }

    fn is_save_due(&self, pace: Pace) -> bool {
        let is_urgent = self.is_large(pace) || self.is_awaited;
        self.has_taken_commits
            || self.waiting_for.is_some_and(|age| is_urgent || age >= pace.interval)
    }

    fn way_to_save(&self, pace: Pace) -> Step {
        let is_mostly_bulk = self.bulk_bytes >= self.waiting_bytes / 2;
        // A bulk load's rows would only be written twice.
        if is_mostly_bulk && self.is_large(pace) {
            return Step::SaveToFile { wants_log: self.log.is_some() };
        }
        if self.log.is_some() {
            return Step::Append;
        }
        // One that is a little too slow to fill a step needs no log either.
        let is_slow_bulk = is_mostly_bulk && self.bulk_bytes >= pace.pending_bytes / 32;
        Step::SaveToFile { wants_log: !is_slow_bulk }
    }
}

#[cfg(test)]
mod tests {
    use super::Step::*;
    use super::*;

    const PACE: Pace =
        Pace { interval: Duration::from_millis(100), pending_bytes: 3200, may_log: true };
    const TO_FILE: Option<Step> = Some(SaveToFile { wants_log: false });
    const TO_FILE_THEN_LOG: Option<Step> = Some(SaveToFile { wants_log: true });

    #[test]
    fn each_situation_has_its_step() {
        let idle = Situation::default();
        let log = |bytes| Some(Log { bytes, ..Log::default() });
        let fresh = Situation { waiting_for: Some(Duration::ZERO), waiting_bytes: 10, ..idle };
        let due = Situation { waiting_for: Some(PACE.interval), ..fresh };
        let logging = Situation { log: log(10), ..fresh };
        let quiet = |seconds, bytes| Situation {
            since_last_save: Duration::from_secs(seconds),
            log: log(bytes),
            ..idle
        };
        let bulk = |bytes, rest| Situation { waiting_bytes: bytes, bulk_bytes: bytes, ..rest };
        let half_full = Some(Log { bytes: 10, is_half_full: true, needs_merging: false });
        let many_runs = Some(Log { bytes: 10, is_half_full: false, needs_merging: true });
        let under_way = Checkpoint::UnderWay;
        for (case, situation, step) in [
            ("nothing to do", idle, None),
            ("a fresh commit", fresh, None),
            ("the interval is over", due, TO_FILE_THEN_LOG),
            ("the same with a log", Situation { log: log(0), ..due }, Some(Append)),
            ("someone waits", Situation { is_awaited: true, ..logging }, Some(Append)),
            ("a save has failed", Situation { has_taken_commits: true, ..idle }, TO_FILE_THEN_LOG),
            ("many edits", Situation { waiting_bytes: 200, ..logging }, Some(Append)),
            ("as many bytes of a bulk load", bulk(200, logging), None),
            ("a bulk load fills a step", bulk(400, fresh), TO_FILE),
            ("the same beside a log", bulk(400, logging), TO_FILE_THEN_LOG),
            (
                "a bulk load nears its end",
                Situation { has_load: true, is_awaited: true, ..bulk(50, fresh) },
                TO_FILE,
            ),
            ("a slow bulk load", bulk(100, due), TO_FILE),
            ("a trickle of generated chunks", bulk(50, due), TO_FILE_THEN_LOG),
            ("much is logged", Situation { log: log(1200), ..due }, Some(BeginCheckpoint)),
            ("the log is half full", Situation { log: half_full, ..idle }, Some(BeginCheckpoint)),
            (
                "revisions run out",
                Situation { is_short_of_revisions: true, ..logging },
                Some(BeginCheckpoint),
            ),
            (
                "one checkpoint at a time",
                Situation { log: half_full, checkpoint: under_way, ..due },
                Some(Append),
            ),
            (
                "it has finished",
                Situation { checkpoint: Checkpoint::Finished, ..logging },
                Some(EndCheckpoint),
            ),
            ("many runs", Situation { log: many_runs, ..fresh }, Some(Merge)),
            ("a save comes before a merge", Situation { log: many_runs, ..due }, Some(Append)),
            ("a short pause", quiet(1, 10), None),
            ("a longer one", quiet(2, 10), Some(BeginCheckpoint)),
            ("the empty log lingers", quiet(2, 0), None),
            ("and goes", quiet(3, 0), TO_FILE),
            (
                "but not during a checkpoint",
                Situation { checkpoint: under_way, ..quiet(3, 0) },
                None,
            ),
            ("closing with commits", Situation { wants_one_file: true, ..fresh }, TO_FILE),
            ("closing with a log", Situation { wants_one_file: true, ..quiet(0, 0) }, TO_FILE),
            ("closing with neither", Situation { wants_one_file: true, ..idle }, None),
            ("the log has failed", Situation { must_settle: true, ..logging }, TO_FILE),
        ] {
            assert_eq!(situation.next_step(PACE), step, "{case}");
        }
    }
}
