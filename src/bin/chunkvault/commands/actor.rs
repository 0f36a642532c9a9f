//! Giving an actor a name.

use std::path::PathBuf;

use chunkvault::Intent;
use serde_json::json;

use crate::console::{Answer, Console, Outcome, fail};
use crate::values::{decimal, quoted, shell_word};
use crate::{actors, open};

#[derive(clap::Args)]
pub struct Actor {
    /// The store's file
    store: PathBuf,
    /// The actor's number, or the name that it has
    actor: String,
    /// The name to give it [default: only show the one that it has]
    name: Option<String>,
    /// Take its name away
    #[arg(long, conflicts_with = "name")]
    forget: bool,
}

impl Actor {
    pub fn run(self, console: &Console) -> Outcome {
        if self.name.as_ref().is_some_and(|name| name.is_empty() || name.parse::<u64>().is_ok()) {
            return fail(
                "a name cannot be empty, nor a number, which always means the actor of that number",
            );
        }
        let is_change = self.name.is_some() || self.forget;
        if is_change {
            open::refuse_the_past(console)?;
        }
        let (store, _) = open::to_run(console, &self.store, is_change)?;
        let actor = actors::find(&open::snapshot(console, &store)?, &self.actor)?;
        if let Some(name) = &self.name
            && let Some(other) = store.snapshot()?.find_actor(name)?.filter(|&other| other != actor)
        {
            return fail(format_args!(
                "actor {other} has the name {}; choose another, or free it first with `chunkvault actor {} {other} --forget`",
                quoted(name),
                shell_word(&self.store)
            ));
        }
        if is_change {
            let intent = Intent::edit().cause("actor");
            store.write_as(&intent, |tx| tx.name_actor(actor, self.name.as_deref()))?;
        }
        let name = open::snapshot(console, &store)?.actor_name(actor)?;
        store.close()?;
        let line = match &name {
            Some(name) => format!("Actor {actor} is named {}.", quoted(name)),
            None => format!("Actor {actor} has no name."),
        };
        let answer: Answer = (is_change || name.is_some()).into();
        console.report(answer, json!({ "actor": decimal(Some(actor)), "actorName": name }), [line])
    }
}
