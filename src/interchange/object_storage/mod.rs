//! Moving scopes to and from a folder or an S3-compatible bucket. Needs the feature `object-storage`.
//!
//! These calls block, on an async runtime of their own. From async code, call them on a thread that
//! may block. `docs/format.md` gives the layout of the objects.

mod agreement;
mod arrival;
mod bucket;
mod changed;
mod company;
mod entering;
mod files;
mod local;
mod manifest;
mod outdated;
mod packs;
mod pull;
mod pull_options;
mod push;
mod pushed;
mod pushes;
mod remote;
pub(crate) mod s3_settings;
mod sending;
mod staging;
mod trim;

pub use pull::{Pulled, pull};
pub use pull_options::PullOptions;
pub use push::{PushOptions, push};
pub use pushed::Pushed;
pub use remote::Remote;
pub use trim::{Trimmed, trim};
