//! The `nodes` command.

use std::path::PathBuf;

use chunkvault::{Intent, luanti};
use clap::Args;
use serde_json::json;

use crate::console::{Answer, Console, Outcome, fail};
use crate::open;

#[derive(Args)]
pub struct Nodes {
    /// The store's file
    #[arg(required_unless_present = "add_mod", requires = "list")]
    store: Option<PathBuf>,
    /// The chunkvault_nodes.txt that the mod has written
    list: Option<PathBuf>,
    /// The key of the world's scope [default: the public scope]
    #[arg(long, value_name = "KEY", default_value = "", hide_default_value = true)]
    scope: String,
    /// Put the mod that writes the list into this world's folder
    #[arg(long, value_name = "WORLD", conflicts_with_all = ["store", "scope"])]
    add_mod: Option<PathBuf>,
}

impl Nodes {
    pub fn run(self, console: &Console) -> Outcome {
        if let Some(world) = &self.add_mod {
            luanti::add_nodes_mod(world)?;
            let list = world.join("chunkvault_nodes.txt");
            let line =
                format!("Start the server on that world once. It writes {}.", list.display());
            return console.report(Answer::Yes, json!({ "list": list.to_string_lossy() }), [line]);
        }
        let (Some(store), Some(file)) = (&self.store, &self.list) else {
            return fail("give a store and a list, or --add-mod");
        };
        let list = std::fs::read(file)
            .or_else(|error| fail(format_args!("{}: {error}", file.display())))?;
        let (store, _) = open::to_run(console, store, true)?;
        let scope = open::scope(&store.snapshot()?, &self.scope)?;
        let intent = Intent::edit().cause("nodes");
        let count =
            store.write_as(&intent, |tx| luanti::set_nodes(tx, &scope, &list))?.into_value();
        store.close()?;
        let line = format!("Copies in {scope} can now turn these {count} nodes.");
        console.report(Answer::Yes, json!({ "nodes": count }), [line])
    }
}
