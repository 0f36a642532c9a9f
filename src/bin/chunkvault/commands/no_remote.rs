//! Stands in for push, pull and trim in a build without object storage.

use std::ffi::OsString;

use crate::console::{Console, Outcome, fail};

pub type Push = NotBuilt;
pub type Pull = NotBuilt;
pub type Trim = NotBuilt;

#[derive(clap::Args)]
pub struct NotBuilt {
    /// This build lacks the command. Build with `--features cli` to get it
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<OsString>,
}

impl NotBuilt {
    pub fn run(self, _: &Console) -> Outcome {
        fail(
            "this build has no object storage; to get push, pull and trim, build it with `--features cli`",
        )
    }
}
