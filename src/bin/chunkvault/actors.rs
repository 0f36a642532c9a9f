//! Actors as people give them and read them: by number or by name.

use std::collections::HashMap;

use chunkvault::Snapshot;
use chunkvault::history::CommitInfo;
use serde_json::{Value, json};

use crate::console::{Outcome, fail};
use crate::values::{decimal, quoted, show_time};

/// A number stays a number, even if some actor has it as a name.
pub fn find(snapshot: &Snapshot, text: &str) -> Outcome<u64> {
    if let Ok(number) = text.parse() {
        return Ok(number);
    }
    snapshot.find_actor(text)?.map_or_else(
        || {
            fail(format_args!(
                "no actor is named {}; give the name as `history` prints it, or a number, or name one with `chunkvault actor STORE NUMBER NAME`",
                quoted(text)
            ))
        },
        Ok,
    )
}

pub fn find_if_given(snapshot: &Snapshot, text: Option<&str>) -> Outcome<Option<u64>> {
    text.map(|text| find(snapshot, text)).transpose()
}

/// Looks each name up once.
pub struct ActorNames<'a> {
    snapshot: &'a Snapshot,
    known: HashMap<u64, Option<String>>,
}

impl<'a> ActorNames<'a> {
    pub fn of(snapshot: &'a Snapshot) -> Self {
        Self { snapshot, known: HashMap::new() }
    }

    pub fn sign<'b>(&'b mut self, commit: &'b CommitInfo) -> Outcome<SignedCommit<'b>> {
        if let Some(actor) = commit.actor.filter(|actor| !self.known.contains_key(actor)) {
            self.known.insert(actor, self.snapshot.actor_name(actor)?);
        }
        let name = commit.actor.and_then(|actor| self.known[&actor].as_deref());
        Ok(SignedCommit { commit, name })
    }
}

/// A commit with the name of its actor.
pub struct SignedCommit<'a> {
    commit: &'a CommitInfo,
    name: Option<&'a str>,
}

impl SignedCommit<'_> {
    pub fn value(&self) -> Value {
        let CommitInfo { revision, time, actor, cause, .. } = self.commit;
        let mut value = json!({ "revision": revision, "time": show_time(*time), "actor": decimal(*actor), "cause": cause });
        if let Some(name) = self.name {
            value["actorName"] = name.into();
        }
        value
    }

    pub fn text(&self) -> String {
        let CommitInfo { revision, time, actor, cause, .. } = self.commit;
        let actor = actor.map(|actor| format!(" actor {actor}")).unwrap_or_default();
        let name = self.name.map(|name| format!(" {}", quoted(name))).unwrap_or_default();
        let cause = cause.as_ref().map(|cause| format!(" ({})", quoted(cause))).unwrap_or_default();
        format!("{} revision {revision}{actor}{name}{cause}", show_time(*time))
    }
}
