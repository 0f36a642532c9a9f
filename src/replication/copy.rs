//! Brings a file up to a moment of a stream: by its segments, and by a base where those do not lead on.

use std::path::{Path, PathBuf};

use super::rebuild::Rebuild;
use crate::bucket::Bucket;
use crate::bucket::stream::{BATCH, Stream, Survey, all_at_once, base_name, segment_name};
use crate::error::{Error, ErrorKind, Result};
use crate::format::meta::Ids;
use crate::format::stream::{Base, Content, Digest, Position, Segment};
use crate::job::Job;
use crate::runtime::Options;
use crate::storage::{Mode, Replica};

/// A standby saves what it has taken in at least after so many.
const MAX_UNLISTED_SEGMENTS: u64 = 256;

/// What to [recover](super::recover).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Moment {
    /// The last commit that reached the bucket.
    #[default]
    Latest,
    /// Just after this commit.
    Revision(u64),
    /// Just before the first commit that is later than this, in UTC milliseconds.
    Time(i64),
}

impl Moment {
    fn is_before(self, revision: u64, time: i64) -> bool {
        match self {
            Self::Latest => false,
            Self::Revision(wanted) => wanted < revision,
            Self::Time(wanted) => wanted < time,
        }
    }
}

/// What taking in segments has stopped at.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Stop {
    Moment,
    End,
    /// The next segment is a base that replaces the state.
    Base,
}

pub(super) struct StreamCopy {
    pub stream: Stream,
    pub path: PathBuf,
    pub options: Options,
    /// `None` while there is no file, and after a failure.
    replica: Option<Replica>,
    /// The latest base that the replica has passed. As long as that is there, so are the segments that it needs.
    pub known_base: Option<u64>,
    /// It takes nothing from this segment on.
    pub ends_before: u64,
    /// The faults that another base has made up for.
    pub passed_over: Vec<Error>,
}

impl StreamCopy {
    pub fn new(bucket: &Bucket, path: &Path, options: &Options) -> Result<Self> {
        options.flags.check()?;
        let mut options = options.clone();
        options.mode = Mode::Write;
        let path = std::path::absolute(path)?;
        let stream = Stream::new(bucket, Some(&path));
        Ok(Self {
            stream,
            path,
            options,
            replica: None,
            known_base: None,
            ends_before: u64::MAX,
            passed_over: Vec::new(),
        })
    }

    pub fn replica(&mut self) -> Result<&mut Replica> {
        let open = || {
            let opened = Replica::open(&self.path, self.options.storage_settings());
            opened.map_err(|error| error.within(self.path.display()))
        };
        let replica = self.replica.take().map_or_else(open, Ok)?;
        Ok(self.replica.insert(replica))
    }

    pub fn close(&mut self) -> Result<()> {
        self.replica.take().map_or(Ok(()), |replica| replica.close().map(drop))
    }

    /// Lists the bucket, so that it also notices what is missing there.
    pub fn update(&mut self, moment: Moment, job: &Job) -> Result<Position> {
        let mut survey = self.stream.survey()?;
        loop {
            let outcome = self.update_by(&survey, moment, job);
            if outcome.as_ref().is_err_and(|error| error.kind() == ErrorKind::Damaged) {
                // What is missing may have been trimmed meanwhile, and then there is a newer base.
                let earlier = std::mem::replace(&mut survey, self.stream.survey()?);
                if survey.bases != earlier.bases {
                    continue;
                }
            }
            return outcome;
        }
    }

    fn update_by(&mut self, survey: &Survey, moment: Moment, job: &Job) -> Result<Position> {
        let name = self.stream.bucket.name.clone();
        let last = survey.last_segment();
        let last = last.ok_or_else(|| {
            Error::not_found(format_args!("no store has been replicated to {name}"))
        })?;
        let newest = self.newest_segment(last)?;
        let mut has_file = self.path.try_exists()?;
        if has_file {
            self.check_kinship(newest.as_ref(), last, moment)?;
        }
        let newest_revision = newest.map_or(0, |segment| segment.state.revision);
        let (mut bases, mut faults) = (survey.bases.clone(), Vec::new());
        bases.retain(|&base| base < self.ends_before);
        loop {
            let mut stop = None;
            if has_file {
                match self.advance(moment, last, newest_revision, job) {
                    Ok(Stop::Moment | Stop::End) => break,
                    Ok(Stop::Base) => stop = Some(Stop::Base),
                    Err(fault) if fault.kind() == ErrorKind::Damaged => faults.push(fault),
                    Err(error) => return Err(error),
                }
            }
            let position =
                has_file.then(|| self.replica().map(|replica| replica.position)).transpose()?;
            // A base may have been made since the listing.
            let next = position.filter(|_| stop.is_some()).map(|position| position.segment + 1);
            if let Some(next) =
                next.filter(|next| !survey.bases.contains(next) && !bases.contains(next))
            {
                bases.push(next);
                bases.sort_unstable();
            }
            if !self.rebuild(&mut bases, moment, next, &mut faults, job)? {
                return Err(self.explain(faults, position, survey));
            }
            has_file = true;
        }
        self.passed_over.extend(faults);
        let position = self.replica()?.position;
        let passed = survey.bases.iter().rfind(|&&base| base <= position.segment);
        self.known_base = self.known_base.max(passed.copied());
        Ok(position)
    }

    /// `None` if it is damaged, which matters only to a recovery that needs it.
    fn newest_segment(&self, last: u64) -> Result<Option<Segment>> {
        match self.stream.segment(last) {
            Err(error) if error.kind() == ErrorKind::Damaged => Ok(None),
            found => Ok(found?.map(|(segment, _)| segment)),
        }
    }

    fn check_kinship(&mut self, newest: Option<&Segment>, last: u64, moment: Moment) -> Result<()> {
        let Replica { ids, position, .. } = *self.replica()?;
        let fault = if newest.is_some_and(|newest| !newest.writer.has_world_of(ids)) {
            "is of another world than the bucket"
        } else if position.segment > last {
            "has more than the bucket"
        } else if moment.is_before(position.revision, position.time) {
            "is past that moment"
        } else {
            return Ok(());
        };
        Err(Error::conflict(format_args!(
            "{} {fault}; recover into a new file",
            self.path.display()
        )))
    }

    /// Takes in the segments that follow, and saves them. Those up to `last` are known to have been made.
    pub fn advance(
        &mut self,
        moment: Moment,
        last: u64,
        newest_revision: u64,
        job: &Job,
    ) -> Result<Stop> {
        self.replica()?;
        let mut replica = self.replica.take().ok_or_else(Error::closed)?;
        let outcome = self.take_segments(&mut replica, moment, last, job);
        replica.save(newest_revision).map_err(|error| error.within(self.path.display()))?;
        self.replica = Some(replica);
        outcome
    }

    fn take_segments(
        &mut self,
        replica: &mut Replica,
        moment: Moment,
        last: u64,
        job: &Job,
    ) -> Result<Stop> {
        let first = replica.position.segment;
        loop {
            let next = replica.position.segment + 1;
            job.step("replaying commits", next - 1 - first, last.saturating_sub(first))?;
            let numbers = Vec::from_iter((next..=last.max(next)).take(BATCH));
            let segments = all_at_once(&numbers, |&number| self.stream.segment(number));
            self.stream.narrow(&self.path);
            for (&number, found) in numbers.iter().zip(segments) {
                if moment == Moment::Revision(replica.position.revision) {
                    return Ok(Stop::Moment);
                }
                let stop = match found? {
                    Some((segment, digest)) => {
                        self.take_segment(replica, segment, digest, moment)?
                    }
                    None if number > last => Some(Stop::End),
                    None => return Err(self.stream.missing(&segment_name(number))),
                };
                // A busy writer may never let the end be reached.
                let has_all_that_was_listed = (number == last).then_some(Stop::End);
                if let Some(stop) = stop.or(has_all_that_was_listed) {
                    return Ok(stop);
                }
            }
            if next >= first + MAX_UNLISTED_SEGMENTS && next > last {
                return Ok(Stop::End);
            }
        }
    }

    fn take_segment(
        &mut self,
        replica: &mut Replica,
        segment: Segment,
        digest: Digest,
        moment: Moment,
    ) -> Result<Option<Stop>> {
        let name = segment_name(segment.number);
        if segment.number >= self.ends_before {
            return Ok(Some(Stop::Moment));
        }
        if segment.previous != replica.position.digest {
            return Err(self.stream.damage(&name, "it belongs to another stream"));
        }
        match segment.content {
            Content::Fence { is_cut } => replica.position.is_cut = is_cut,
            Content::Base { replaces: false, .. } => self.known_base = Some(segment.number),
            Content::Base { replaces: true, .. } => {
                let is_too_late = moment.is_before(segment.state.revision, segment.time);
                return Ok(Some(if is_too_late { Stop::Moment } else { Stop::Base }));
            }
            Content::Commits(commits) => {
                let known = replica.position.revision;
                for commit in commits.iter().skip_while(|commit| commit.revision <= known) {
                    if moment.is_before(commit.revision, commit.time) {
                        return Ok(Some(Stop::Moment));
                    }
                    if commit.after != replica.position.revision {
                        return Err(self
                            .stream
                            .damage(&name, "its commits do not follow those before"));
                    }
                    replica.take(commit).map_err(|error| error.at_damage(&name))?;
                }
            }
        }
        (replica.position.segment, replica.position.digest) = (segment.number, digest);
        Ok(None)
    }

    /// Starts anew from the latest of the `bases` that is sound, not after the moment, and beyond what the
    /// file has. It takes out those that it has tried, and returns whether one would do.
    fn rebuild(
        &mut self,
        bases: &mut Vec<u64>,
        moment: Moment,
        stopped_at: Option<u64>,
        faults: &mut Vec<Error>,
        job: &Job,
    ) -> Result<bool> {
        let reached = self.replica.as_ref().map_or(0, |replica| replica.position.segment);
        while let Some(number) = bases.pop_if(|number| *number > reached) {
            let outcome = self.stream.base(number).and_then(|found| {
                let is_of_use = |(base, _): &(Base, Segment)| {
                    base.segment > reached && !moment.is_before(base.revision, base.time)
                };
                let Some((base, segment)) = found.filter(is_of_use) else { return Ok(false) };
                self.start_from(number, &base, segment.writer, stopped_at == Some(number), job)
                    .map(|()| true)
            });
            match outcome {
                Ok(false) => {}
                Err(fault) if fault.kind() == ErrorKind::Damaged => faults.push(fault),
                outcome => return outcome,
            }
        }
        Ok(false)
    }

    fn start_from(
        &mut self,
        number: u64,
        base: &Base,
        writer: Ids,
        is_next: bool,
        job: &Job,
    ) -> Result<()> {
        // With its id, the store keeps its readers and their cursors.
        let descends = |replica: &&Replica| is_next && !replica.position.is_cut;
        let ids = self
            .replica
            .as_ref()
            .filter(descends)
            .map_or_else(|| writer.renewed(), |replica| Ok(replica.ids))?;
        if self.replica.as_ref().is_some_and(|replica| !replica.ids.has_world_of(writer)) {
            return Err(self.stream.damage(&base_name(number), "it belongs to another stream"));
        }
        let rebuild =
            Rebuild { stream: &self.stream, number, base, ids, flags: &self.options.flags, job };
        match self.replica.is_some() {
            true => {
                let file = rebuild.beside(&self.path.canonicalize()?)?;
                file.publish_over(self.replica.take().ok_or_else(Error::closed)?.close()?)
            }
            false => rebuild.beside(&self.path)?.publish(),
        }?;
        self.known_base = Some(number);
        Ok(())
    }

    fn explain(&self, mut faults: Vec<Error>, reached: Option<Position>, survey: &Survey) -> Error {
        let oldest =
            || survey.bases.iter().find_map(|&number| self.stream.base(number).ok().flatten());
        let fault = match (faults.pop(), reached) {
            (Some(fault), _) => fault,
            (None, Some(position)) => self.stream.missing(&base_name(position.segment + 1)),
            (None, None) => match oldest() {
                Some((base, _)) => {
                    let (name, revision) = (&self.stream.bucket.name, base.revision);
                    return Error::not_found(format_args!(
                        "{name} reaches back only to revision {revision}"
                    ));
                }
                None => self.missing_base(survey),
            },
        };
        let revision = reached.map(|position| position.revision);
        let outlook = match revision {
            Some(revision) => format!("recovery is possible up to revision {revision}"),
            None => "no revision can be recovered".into(),
        };
        Error::damaged(format_args!("{fault}; {outlook}")).with_current(revision)
    }

    /// Names what the first base lacks, of a stream that has no valid one.
    fn missing_base(&self, survey: &Survey) -> Error {
        let last = survey.last_segment().unwrap_or(0);
        if let Some(&number) = survey.bases.iter().find(|&&number| number < last) {
            return self.stream.missing(&segment_name(number));
        }
        let mut numbers = survey.latest_segments.iter().map(|&(number, _)| number).take(BATCH);
        let fault = numbers.find_map(|number| self.stream.base(number).err());
        fault
            .unwrap_or_else(|| self.stream.damage("bases", "the store has not been sent whole yet"))
    }
}
