//! The `chunkvault` command.

mod actors;
mod arguments;
mod buckets;
mod census;
mod cli;
mod commands;
mod console;
mod formats;
#[allow(dead_code, reason = "the library uses the rest")]
#[path = "../../modes.rs"]
mod modes;
mod open;
mod param2;
mod server_process;
mod spool;
#[path = "../../sync.rs"]
mod sync;
mod terrain;
mod text;
mod type_names;
mod values;
mod verbose;

use std::process::ExitCode;
use std::time::Duration;

use clap::Parser;

use cli::{Cli, Command};
use console::{Answer, Console, Failure};

/// How long work gets to stop by itself after Ctrl-C. It cannot while it waits for input.
const GRACE: Duration = Duration::from_secs(2);
const COULD_NOT: u8 = 2;

fn main() -> ExitCode {
    let cli = Cli::parse_from(arguments::joined(std::env::args_os()));
    let console = Console::new(cli.json, cli.as_of);
    let is_server = matches!(cli.command, Command::Luanti(_));
    verbose::show_log(cli.verbose, is_server);
    hide_caught_panics();
    // A server's signals are passed on to it.
    if !is_server {
        cancel_on_interrupt(console.job.clone());
    }
    let outcome = match cli.command.can_read_the_past() {
        true => cli.command.run(&console),
        false => open::refuse_the_past(&console).and_then(|()| cli.command.run(&console)),
    };
    // The command has closed its stores, so it costs them nothing to wait for a reader now.
    let outcome = match console.finish() {
        Ok(()) | Err(Failure::ClosedPipe) => outcome,
        Err(failure) => outcome.and(Err(failure)),
    };
    match outcome {
        Ok(Answer::Yes) | Err(Failure::ClosedPipe) => ExitCode::SUCCESS,
        Ok(Answer::No) => ExitCode::FAILURE,
        Ok(Answer::Status(status)) => status.into(),
        Err(Failure::Message(message)) => {
            console::warn(format_args!("error: {message}"));
            COULD_NOT.into()
        }
    }
}

/// Without this Ctrl-C still leaves the store sound; it only leaves a partial copy behind.
fn cancel_on_interrupt(job: chunkvault::Job) {
    let _ = ctrlc::set_handler(move || {
        job.cancel();
        std::thread::sleep(GRACE);
        console::warn("error: interrupted; what was reported as saved is saved");
        std::process::exit(COULD_NOT.into());
    });
}

/// The storage engine panics on some damaged pages. The library reports those as damage.
fn hide_caught_panics() {
    let default = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if !panic.location().is_some_and(|location| location.file().contains("redb")) {
            default(panic);
        }
    }));
}
