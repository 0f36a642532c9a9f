//! The `luanti` command.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;

use chunkvault::Options;
use chunkvault::luanti::{LiveWorld, leave};
use chunkvault::save_points::Schedule;
use serde_json::json;

use crate::buckets::Keeping;
use crate::console::{Answer, Console, Failure, Outcome, fail};
use crate::{open, server_process, values};

#[derive(clap::Args)]
pub struct Luanti {
    /// The world's folder. Its map becomes WORLD/map.vault, and map.sqlite is kept as it was
    world: PathBuf,
    /// The server and its arguments, after `--`. It is given `--world WORLD`
    #[arg(last = true, required_unless_present = "leave", conflicts_with = "leave")]
    server: Vec<OsString>,
    /// Put the world back on map.sqlite, with all that was played since
    #[arg(long)]
    leave: bool,
    /// How many save points to keep, how far apart; or `none`
    #[arg(long, value_name = "COUNTxTIME,...", default_value = "24x1h,30x1d", value_parser = schedule)]
    save_points: Schedule,
    /// Keep no earlier values of nodes, so that `history` and `rollback` see nothing of this run
    #[arg(long)]
    no_history: bool,
    /// Do not give free space back while the server runs
    #[arg(long)]
    no_compact: bool,
    /// The memory for the store's caches
    #[arg(long, value_name = "SIZE", default_value = "48MiB", value_parser = values::byte_size)]
    memory: u64,
    /// Keep a copy of the world in this folder or at this URL, about a second behind
    #[arg(long, value_name = "URL")]
    replicate: Option<String>,
    #[command(flatten)]
    keeping: Keeping,
}

fn schedule(text: &str) -> Result<Schedule, String> {
    let text = text.trim().to_lowercase();
    let mut tiers = text.split(',').filter(|_| text != "none");
    tiers.try_fold(Schedule::none(), |schedule, tier| {
        let parts = tier
            .split_once('x')
            .and_then(|(count, every)| Some((count.trim().parse().ok()?, every)));
        let (count, every) =
            parts.ok_or("expected counts and lengths of time, such as 24x1h,30x1d; or none")?;
        Ok(schedule.keep(count, values::duration(every)?))
    })
}

impl Luanti {
    pub fn run(self, console: &Console) -> Outcome {
        let options =
            open::options(console).memory_budget(self.memory.try_into().unwrap_or(usize::MAX));
        let Some((program, arguments)) = self.server.split_first() else {
            return self.leave(console, &options);
        };
        if arguments.iter().any(|argument| {
            ["--world", "--worldname", "--migrate"].iter().any(|own| argument == own)
        }) {
            return fail(
                "leave out --world, --worldname and --migrate: the server is given this world, and --leave moves its map",
            );
        }
        let bucket = self.replicate.as_ref().map(|place| self.keeping.bucket(place)).transpose()?;
        let options =
            bucket.iter().fold(options.auto_compact(!self.no_compact), Options::replicate);
        let game = arguments
            .iter()
            .skip_while(|argument| *argument != "--gameid")
            .nth(1)
            .and_then(|game| game.to_str());
        let mut world = LiveWorld::open(&self.world, game, &options, &console.job)?;
        console.end_progress();
        world.store().schedule_save_points(self.save_points.clone())?;
        world.keep_history(!self.no_history);
        world.serve()?;
        let status = server_process::run(
            Command::new(program).args(arguments).arg("--world").arg(&self.world),
        );
        world.close()?;
        status.map(Answer::Status).map_err(|error| {
            Failure::from(error).within(format_args!("starting {}", program.display()))
        })
    }

    fn leave(&self, console: &Console, options: &Options) -> Outcome {
        let done = leave(&self.world, options, &console.job)?;
        done.warnings.iter().for_each(|warning| console.warn(warning));
        let line = format!(
            "The world is on map.sqlite again, with {} blocks. The store and its history are kept as map.vault.old.",
            done.chunks
        );
        console.report(
            Answer::Yes,
            json!({ "blocks": done.chunks, "warnings": done.warnings }),
            [line],
        )
    }
}
