//! The list of commands. Each one's arguments are beside its code.

use std::io::Write;

use clap::{CommandFactory, Parser, Subcommand};

use crate::commands::{
    actor, bulk, copy, demo, edit, export, history, import, inspect, lookup, luanti, maintain, map,
    nodes, prune, remote, renumber, replication, revert, save_points, scopes,
};
use crate::console::{Answer, Console, Outcome};

const CONVENTIONS: &str = "\
Coordinates are X,Y,Z and may be negative. A box is X,Y,Z:X,Y,Z with both corners included: --box in chunks,
and --voxels in world voxels. X,Z:X,Z is a box of every height.
Commands that read work beside a running server. Commands that write need the file to themselves.
Exit status: 0 done, 1 the answer is no, 2 could not do it.

Example:
  chunkvault demo demo.vault";

/// Tools for chunkvault stores of voxel worlds.
#[derive(Parser)]
#[command(name = "chunkvault", version, after_help = CONVENTIONS)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    /// Print the result as one JSON value
    #[arg(long, global = true)]
    pub json: bool,
    /// Read a save point in place of the present: its name, or a time for the latest one up to then
    #[arg(long, global = true, value_name = "NAME|TIME")]
    pub as_of: Option<String>,
    /// Show what the store does in the background, on standard error; twice for more
    #[arg(short, long, global = true, action = clap::ArgAction::Count)]
    pub verbose: u8,
}

macro_rules! commands {
    ($($(#[$about:meta])* $name:ident($arguments:ty) $example:literal,)*) => {
        #[derive(Subcommand)]
        pub enum Command {
            $($(#[$about])* #[command(after_help = concat!("Example:\n  chunkvault ", $example))] $name($arguments),)*
        }

        impl Command {
            pub fn run(self, console: &Console) -> Outcome {
                match self {
                    $(Self::$name(arguments) => arguments.run(console),)*
                }
            }
        }
    };
}

commands! {
    /// Generate terrain, play a short game on it, reopen it and check every edit
    Demo(demo::Demo) "demo demo.vault",
    /// Import chunk or record JSON, a Minecraft or Luanti world, a .schem or a .vox file
    Import(import::Import) "import world.vault saves/MyWorld --scope survival",
    /// Write chunks or records as JSON Lines, a world for Minecraft or Luanti, or a box as a .schem or .vox file
    Export(export::Export) "export world.vault --box -2,0,-2:2,5,2 -o spawn.jsonl",
    /// Print one chunk as JSON
    Get(lookup::Get) "get world.vault --at -3,0,12",
    /// Print the chunks around a place as JSON, nearest first
    Near(lookup::Near) "near world.vault --at 0,4,0 --distance 2 --limit 10",
    /// Print the voxel at a world coordinate as JSON
    Voxel(lookup::VoxelAt) "voxel world.vault --at -40,70,12",
    /// List the overrides of a chunk, or of those around it
    Overrides(lookup::Overrides) "overrides world.vault --at 0,4,0 --since 2h",
    /// Print a record and where it is as JSON
    Record(lookup::RecordByKey) "record world.vault player:1",
    /// Print a chunk's ids as JSON; needs no store
    Id(lookup::Id) "id --at 5,0,-3 --scope world/alpha",
    /// Print the place that has a runtime id as JSON
    Locate(lookup::Locate) "locate world.vault rt_10460405154685705915",
    /// Apply lines of voxel edits, and print each one's revision once it is durable
    Edit(edit::Edit) "edit world.vault edits.jsonl\n\nwhere each line is a transaction, in world voxels:\n  {\"actor\": \"7\", \"edits\": [{\"at\": [1, 70, -3], \"voxelType\": 3, \"state\": null}]}",
    /// Fill a box of voxels with a type, or replace one there; a dry run without --apply
    Fill(bulk::Fill) "fill world.vault --voxels -8,60,-8:8,64,8 --type minecraft:glass --replace minecraft:sand --apply",
    /// List the voxels of a type, with their state
    Find(bulk::Find) "find world.vault --type minecraft:spawner --limit 20",
    /// Count the voxels of each type
    Count(bulk::Count) "count world.vault --voxels -100,-64,-100:100,0,100",
    /// List a scope's type names
    Palette(inspect::Palette) "palette world.vault --scope survival",
    /// Show the scopes, their counts, and where the bytes went
    Stats(inspect::Stats) "stats world.vault",
    /// Draw a world from above as a PNG; the top of a box cuts away what is above it
    Map(map::Map) "map world.vault -o world.png",
    /// Compare the content of two stores
    Diff(inspect::Diff) "diff world.vault backup.vault",
    /// Check every page, row and index
    Verify(maintain::Verify) "verify world.vault",
    /// Copy all that is sound in a damaged store to a new one
    Salvage(maintain::Salvage) "salvage world.vault saved.vault --fill-from backup.vault",
    /// Make a verified copy of one revision, also beside a running server
    Backup(maintain::Backup) "backup world.vault backup.vault",
    /// Bring back a whole store, a scope or a box from a backup
    Restore(copy::Restore) "restore backup.vault world.vault --box 0,0,0:3,7,3 --apply",
    /// Name the present moment, list those that have names, or restore from one
    Savepoint(save_points::SavePoints) "savepoint world.vault restore monday --box 0,0,0:3,7,3 --apply",
    /// Give types new numbers, in history and save points too; a dry run without --apply
    Renumber(renumber::Renumber) "renumber world.vault '{\"300\": 400, \"oldname\": 401}' --to-version 2 --apply",
    /// Give a store's free space back
    Compact(maintain::Compact) "compact world.vault --dense",
    /// List recorded edits, newest first
    History(history::History) "history world.vault --actor 13 --from 2h",
    /// Show or set the name of an actor, by which --actor and --as then know it
    Actor(actor::Actor) "actor world.vault 13 alice",
    /// Revert the matching edits; a dry run without --apply
    Rollback(revert::Rollback) "rollback world.vault --actor 13 --from 2h --apply",
    /// Undo commits, a rollback included
    Undo(revert::Undo) "undo world.vault 4182",
    /// Remove the recorded values of old commits; a dry run without --apply
    Purge(history::Purge) "purge world.vault --cause piston --older-than 7d --apply",
    /// Show or set how much history is kept
    Retention(history::SetRetention) "retention world.vault --max-age 30d --max-size 2GiB --apply",
    /// List what changed since a revision or a cursor
    Changes(history::Changes) "changes world.vault --since 4182",
    /// Copy a box to another place, scope or store; a dry run without --apply if it would overwrite
    Copy(copy::CopyBox) "copy world.vault world.vault --box 0,3,0:1,5,1 --to 40,3,0 --records rekey",
    /// Run an unmodified Luanti server with a store as its map
    Luanti(luanti::Luanti) "luanti worlds/myworld -- luantiserver --port 30000",
    /// Tell a Luanti world's scope how the nodes of its game and mods are turned
    Nodes(nodes::Nodes) "nodes --add-mod worlds/myworld\n  (start the server on that world once)\n  chunkvault nodes world.vault worlds/myworld/chunkvault_nodes.txt",
    /// List, seal, fork and drop scopes
    Scope(scopes::Scopes) "scope world.vault fork dungeon dungeon/7",
    /// Delete chunks that the game can generate again; a dry run without --apply
    Prune(prune::Prune) "prune world.vault --outside -32,-8,-32:32,24,32 --older-than 30d --apply",
    /// Bring a bucket up to date with a whole store that no server has open
    Replicate(replication::Replicate) "replicate world.vault s3://worlds/eu-1",
    /// Make a store from such a bucket, keep it up to date as a standby, or take over
    Recover(replication::Recover) "recover s3://worlds/eu-1 world.vault --to '10m ago'",
    /// Send a scope to a folder or an S3-compatible bucket
    Push(remote::Push) "push world.vault s3://worlds/eu --scope survival",
    /// Fetch a scope, or a box of it, from there
    Pull(remote::Pull) "pull s3://worlds/eu world.vault --scope survival",
    /// Delete old pushes there; a dry run without --apply
    Trim(remote::Trim) "trim s3://worlds/eu --scope survival --keep 30 --apply",
    /// Print a script that completes these commands in a shell
    Completions(Completions) "completions bash > ~/.local/share/bash-completion/completions/chunkvault",
}

impl Command {
    /// Any other would write, or show the present although `--as-of` was given.
    pub fn can_read_the_past(&self) -> bool {
        use Command::*;
        let looks_up =
            matches!(self, Get(_) | Near(_) | Voxel(_) | Overrides(_) | Record(_) | Locate(_));
        let surveys = matches!(
            self,
            Find(_) | Count(_) | Palette(_) | Stats(_) | Map(_) | Diff(_) | Verify(_)
        );
        let lists = matches!(self, History(_) | Changes(_) | Actor(_) | Scope(_));
        looks_up || surveys || lists || matches!(self, Export(_) | Backup(_) | Copy(_) | Restore(_))
    }
}

#[derive(clap::Args)]
pub struct Completions {
    /// The shell
    #[arg(ignore_case = true)]
    shell: clap_complete::Shell,
}

impl Completions {
    fn run(self, console: &Console) -> Outcome {
        // The generator panics if its writer fails.
        let (mut script, mut out) = (Vec::new(), console.out());
        clap_complete::generate(self.shell, &mut Cli::command(), "chunkvault", &mut script);
        out.write_all(&script).and_then(|()| out.flush())?;
        Ok(Answer::Yes)
    }
}
