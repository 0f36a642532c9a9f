//! The steps of sending. Any may fail, and the next round then takes up the same one.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use super::bases::{Uploaded, upload};
use super::chain::{Chain, Head};
use super::joining::{Link, Start};
use super::renewal::Renewal;
use crate::bucket::stream::{Stream, base_name};
use crate::error::{ErrorKind, Result};
use crate::format::stream::{Base, CommitRows, Content, State};
use crate::job::Job;
use crate::runtime::Core;
use crate::storage::{Drained, Tables, Tap};

/// A segment ends with the commit that takes it past this.
const SEGMENT_BYTES: usize = 4 << 20;

/// What the segment that is being sent is for.
enum Purpose {
    Fence,
    Commits,
    Base { base: Base, earlier_parts: Vec<String> },
}

/// The store's commits from some revision on.
struct Feed {
    start: Start,
    tap: Arc<Tap>,
    /// Those that were taken out of the tap, oldest first.
    ready: VecDeque<CommitRows>,
    drained: Option<Drained>,
}

impl Feed {
    /// Also gives the revision that it starts after.
    fn open(core: &Core, stream: &Stream) -> Result<(Self, Tables)> {
        let (tables, tap) = core.engine.tap(stream.bucket.max_backlog)?;
        let start = Start::of(&tables, core.now())?;
        Ok((Self { start, tap, ready: VecDeque::new(), drained: None }, tables))
    }

    fn has_taken_commits(&self) -> bool {
        !self.ready.is_empty() || self.drained.as_ref().is_some_and(|drained| drained.bytes > 0)
    }

    /// As many of the taken commits as fit a segment.
    fn next_commits(&mut self, boundary: Option<u64>) -> Result<Vec<CommitRows>> {
        let (mut commits, mut bytes) = (Vec::new(), 0);
        while bytes < SEGMENT_BYTES
            && let Some(commit) =
                self.ready.pop_front().map(Ok).or_else(|| self.drained.as_mut()?.next())
        {
            let commit = commit?;
            bytes = if boundary == Some(commit.revision) {
                usize::MAX
            } else {
                bytes + commit.rows.len()
            };
            commits.push(commit);
        }
        Ok(commits)
    }
}

pub(super) struct Shipper {
    core: Arc<Core>,
    job: Job,
    chain: Chain,
    feed: Feed,
    /// `None` until the bucket has been found to be this store's.
    link: Option<Link>,
    /// Whether this run's fence is in the stream. It is sent once there is something to follow it.
    has_fenced: bool,
    sending: Option<Purpose>,
    renewal: Renewal,
}

impl Shipper {
    pub fn new(core: &Arc<Core>, stream: Stream, job: Job) -> Result<Self> {
        Ok(Self {
            core: core.clone(),
            feed: Feed::open(core, &stream)?.0,
            renewal: Renewal::new(core.clone(), stream.clone(), job.clone()),
            chain: Chain::new(stream, core.ids)?,
            job,
            link: None,
            has_fenced: false,
            sending: None,
        })
    }

    /// Sends all that is durable. The last round also sees a new base through.
    pub fn round(&mut self, is_last: bool) -> Result<()> {
        let mut has_drained = false;
        loop {
            self.job.step("replicating", 0, 0)?;
            self.finish_sending()?;
            let Some(link) = self.link else {
                self.join()?;
                continue;
            };
            let is_seamless = link == Link::Seamless;
            if is_seamless && !self.feed.has_taken_commits() {
                if !std::mem::replace(&mut has_drained, true) {
                    let drained = self.feed.tap.drain();
                    self.feed.drained = self.unless_commits_are_lost(drained);
                } else if let Some((base, earlier_parts)) = self.renewal.take_finished(is_last) {
                    self.prepare_base(base, earlier_parts, self.chain.head.state)?;
                } else {
                    break;
                }
            } else if !self.has_fenced {
                self.prepare(
                    Content::Fence { is_cut: link == Link::Cut },
                    self.chain.head.state,
                    Purpose::Fence,
                );
            } else if is_seamless {
                self.prepare_commits();
            } else {
                self.prepare_whole_store()?;
                has_drained = false;
            }
        }
        if is_last {
            self.renewal.wait();
        }
        Ok(())
    }

    fn join(&mut self) -> Result<()> {
        let (stream, start) = (&self.chain.stream, &self.feed.start);
        let may_replace = stream.bucket.takes_over;
        stream.check_creation()?;
        let survey = stream.survey()?;
        let number = survey.last_segment().unwrap_or(0);
        let (head, link) = match (number > 0).then(|| stream.required_segment(number)) {
            None => (Head::default(), Link::Cut),
            Some(Err(error)) if may_replace && error.kind() == ErrorKind::Damaged => {
                (Head { number, ..Head::default() }, Link::Cut)
            }
            Some(found) => {
                let (last, digest) = found?;
                let link = start.link_to(&last, &self.core.snapshot()?, stream);
                (
                    Head { number, digest, state: last.state },
                    link.map_err(|error| error.within(&stream.bucket.name))?,
                )
            }
        };
        let skip = start.skip.clone().filter(|skip| skip.after == head.state.revision);
        self.feed.ready = skip.into_iter().collect();
        self.renewal.resume(&survey);
        (self.chain.head, self.link) = (head, Some(link));
        self.announce();
        Ok(())
    }

    fn announce(&self) {
        let replicated =
            Some(self.chain.head.state.revision).filter(|_| self.link != Some(Link::Cut));
        if let Some(backlog) = &self.core.backlog {
            backlog
                .change(|progress| (progress.has_joined, progress.replicated) = (true, replicated));
        }
    }

    /// Commits that could not be kept are made up for by a base.
    fn unless_commits_are_lost<T>(&mut self, outcome: Result<T>) -> Option<T> {
        let give_up = |error| {
            log::warn!(
                "{}: {error}; all that has changed will be sent anew",
                self.chain.stream.bucket.name
            );
            self.link = Some(Link::Ahead);
        };
        outcome.map_err(give_up).ok()
    }

    fn prepare(&mut self, content: Content, state: State, purpose: Purpose) {
        self.chain.prepare(content, state, self.core.now());
        self.sending = Some(purpose);
    }

    fn prepare_commits(&mut self) {
        let commits = self.feed.next_commits(self.renewal.boundary());
        if let Some(commits) = self.unless_commits_are_lost(commits) {
            let state = commits.iter().fold(self.chain.head.state, State::after);
            self.prepare(Content::Commits(commits), state, Purpose::Commits);
        }
    }

    fn prepare_whole_store(&mut self) -> Result<()> {
        self.renewal.wait();
        let stream = &self.chain.stream;
        let ((feed, tables), time) = (Feed::open(&self.core, stream)?, self.core.now());
        let (revision, state) = (tables.revision(), feed.start.state);
        self.feed = feed;
        let Uploaded { parts, bytes, earlier_parts } =
            upload(&tables, stream, &mut self.renewal.known, &self.job)?;
        drop(tables);
        // A crash must never take back what the bucket has.
        self.core.engine.wait_durable(revision, Duration::MAX)?;
        let segment = self.chain.head.number + 1;
        self.prepare_base(Base { revision, time, segment, bytes, parts }, earlier_parts, state)
    }

    fn prepare_base(&mut self, base: Base, earlier_parts: Vec<String>, state: State) -> Result<()> {
        let (number, (bytes, digest)) = (self.chain.head.number + 1, base.encode());
        self.chain.stream.put(&base_name(number), bytes)?;
        let content = Content::Base { digest, replaces: base.segment == number };
        self.prepare(content, state, Purpose::Base { base, earlier_parts });
        Ok(())
    }

    fn finish_sending(&mut self) -> Result<()> {
        if matches!(self.sending, Some(Purpose::Fence)) {
            return self.finish_fence();
        }
        self.chain.send()?;
        match self.sending.take() {
            Some(Purpose::Commits) => {
                self.announce();
                self.renewal.note_commits(self.chain.head, self.chain.last_bytes);
                self.renewal.start_if_due(self.chain.head)
            }
            Some(Purpose::Base { base, earlier_parts }) => {
                self.link = Some(Link::Seamless);
                self.announce();
                self.renewal.note_base(&base, earlier_parts)
            }
            _ => Ok(()),
        }
    }

    /// If the stream has moved on since it was joined, it is joined anew: the mover may have been this
    /// store's last run. And a name that was free may have been trimmed, which later ones give away.
    fn finish_fence(&mut self) -> Result<()> {
        self.has_fenced = match self.chain.send() {
            Ok(()) => self.chain.stream.list_segments(self.chain.head.number)?.is_empty(),
            Err(error) if error.kind() == ErrorKind::Fenced => false,
            Err(error) => return Err(error),
        };
        (self.sending, self.link) = (None, self.link.filter(|_| self.has_fenced));
        Ok(())
    }
}
