//! Moving a scope to and from a folder or an S3-compatible bucket. Needs the feature `object-storage`.
//!
//! These calls block, on an async runtime of their own. From async code, call them on a thread that
//! may block. `docs/object-storage.md` gives the layout of the objects.

mod agreement;
mod changed;
pub(crate) mod folder;
mod manifest;
mod packs;
mod pull;
mod push;
mod remote;
pub(crate) mod s3_settings;
mod staging;
mod trim;

pub use pull::{PullOptions, Pulled, pull};
pub use push::{PushOptions, Pushed, push};
pub use remote::Remote;
pub use trim::{Trimmed, trim};
