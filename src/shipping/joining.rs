//! Whether a store that has just been opened may write to a stream, and how it goes on from there.

use crate::access::Snapshot;
use crate::error::{Error, ErrorKind, Result};
use crate::format::Table;
use crate::format::log::push_row;
use crate::format::meta;
use crate::format::stream::{CommitRows, Content, Segment, State};
use crate::storage::Tables;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Link {
    /// The store's next commits follow the stream's last.
    Seamless,
    /// The store has commits that the stream lacks, such as the last before a crash, or an admin's.
    Ahead,
    /// The store does not descend from the stream's state: it is new there, or was restored, salvaged or renumbered.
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

    pub fn link_to(&self, last: &Segment, store: &Snapshot, may_replace: bool) -> Result<Link> {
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
        } else {
            return Ok(if is_own { self.link_to_own(last.state) } else { Link::Cut });
        };
        let advice = "recover from it, or replace its state with this store's (`replicate --take-over`, Bucket::replace_writer)";
        let refusal = Error::new(ErrorKind::Fenced, format_args!("{refusal}; {advice}"));
        if may_replace { Ok(Link::Cut) } else { Err(refusal) }
    }

    fn link_to_own(&self, last: State) -> Link {
        let skipped_from = self.skip.as_ref().map(|skip| skip.after);
        let has_no_commit_between =
            [Some(self.state.revision), skipped_from].contains(&Some(last.revision));
        match (has_no_commit_between, last.journal == self.state.journal) {
            (true, true) => Link::Seamless,
            (true, false) => Link::Cut,
            (false, _) => Link::Ahead,
        }
    }
}
