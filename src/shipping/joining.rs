//! Whether a store that has just been opened may write to a stream, and how it goes on from there.

use crate::access::Snapshot;
use crate::bucket::stream::Stream;
use crate::error::{Error, ErrorKind, Result};
use crate::format::Table;
use crate::format::log::push_row;
use crate::format::meta::{self, Ids, Succession};
use crate::format::stream::{CommitRows, Content, Segment, State};
use crate::storage::Tables;

/// Each start of a writer adds one that has no commits.
const SEGMENTS_LOOKED_BACK: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Link {
    /// The store's next commits follow the stream's last.
    Seamless,
    /// The store has commits that the stream lacks, such as the last before a crash, or an admin's.
    Ahead,
    /// The store does not descend from the stream's state: it is new there, or was restored or renumbered.
    Cut,
}

/// What a store was at when its tap was opened.
pub(super) struct Start {
    pub state: State,
    /// The revisions that opening skipped, if it did, as the commit that would have done so.
    pub skip: Option<CommitRows>,
}

impl Start {
    pub fn of(tables: &Tables, now: i64) -> Result<Self> {
        let revision = tables.revision();
        let state = tables.required(meta::JOURNAL, |row| Ok(State::new(revision, row)))?;
        let key = meta::lost(revision.saturating_sub(1));
        let skip = tables.get(Table::Meta, &key, meta::read_number::<u64>)?.map(|first| {
            let mut rows = Vec::new();
            push_row(&mut rows, Table::Meta, &key, &meta::number(first));
            CommitRows { after: first.saturating_sub(1), revision, time: now, rows }
        });
        Ok(Self { state, skip })
    }

    pub fn link_to(&self, last: &Segment, store: &Snapshot, stream: &Stream) -> Result<Link> {
        let (ids, reached) = (store.core.ids, last.state.revision);
        if !last.writer.has_world_of(ids) {
            return Err(Error::conflict(
                "it holds another world; recover that, or give this store a place of its own",
            ));
        }
        let is_own = last.writer == ids && last.content != Content::Fence { is_cut: true };
        let refusal = if !last.writer.has_place_of(ids) {
            "another copy of this world writes to it".into()
        } else if is_own && (reached > self.state.revision || store.was_lost(reached)?) {
            format!("it has revision {reached}, which this store lacks")
        } else if last.writer != ids && !self.succeeds(ids, last) {
            "this is an older copy of the store that writes to it".into()
        } else if !is_own {
            return Ok(Link::Cut);
        } else if let Some(link) = self.link_to_own(last, store, stream)? {
            return Ok(link);
        } else {
            "this store has other commits than it, as a copy of its file would".into()
        };
        let advice = "recover from it, or replace its state with this store's (`replicate --take-over`, Bucket::take_over)";
        let refusal = Error::new(ErrorKind::Fenced, format_args!("{refusal}; {advice}"));
        if stream.bucket.takes_over { Ok(Link::Cut) } else { Err(refusal) }
    }

    fn succeeds(&self, ids: Ids, last: &Segment) -> bool {
        match ids.succession_to(last.writer) {
            Some(Succession::Restored) => true,
            Some(Succession::Renumbered) => self.state.revision >= last.state.revision,
            None => false,
        }
    }

    /// `None` if the store has gone another way than the stream.
    fn link_to_own(
        &self,
        last: &Segment,
        store: &Snapshot,
        stream: &Stream,
    ) -> Result<Option<Link>> {
        let skipped_from = self.skip.as_ref().map(|skip| skip.after);
        if [Some(self.state.revision), skipped_from].contains(&Some(last.state.revision)) {
            return Ok((last.state.journal == self.state.journal).then_some(Link::Seamless));
        }
        Ok((!has_other_commits(last, store, stream)?).then_some(Link::Ahead))
    }
}

/// Goes by the time of the stream's latest commit that the store's journal has.
fn has_other_commits(last: &Segment, store: &Snapshot, stream: &Stream) -> Result<bool> {
    for number in (1..=last.number).rev().take(SEGMENTS_LOOKED_BACK) {
        let commits = match stream.segment(number) {
            Ok(Some((Segment { content: Content::Commits(commits), .. }, _))) => commits,
            Ok(Some((Segment { content: Content::Fence { is_cut: false }, .. }, _))) => continue,
            Ok(Some((Segment { content: Content::Base { replaces: false, .. }, .. }, _))) => {
                continue;
            }
            Err(error) if error.kind() != ErrorKind::Damaged => return Err(error),
            // What came before a cut, or before a base that replaced it, need not be the store's past.
            _ => break,
        };
        for commit in commits.iter().rev() {
            // Damage in the journal is for its readers to report.
            if let Ok(Some(header)) = store.commit_header(commit.revision) {
                return Ok(header.time != commit.time);
            }
        }
    }
    Ok(false)
}
