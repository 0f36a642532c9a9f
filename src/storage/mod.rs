//! Ordered tables of rows: pending changes over a redb snapshot, the log, the writer, and recovery.
//! It knows no voxels, and it alone names redb.

mod base;
mod engine;
mod failure;
mod file;
mod follower;
mod held;
mod holding;
mod log;
mod new_file;
mod notifier;
mod past;
mod pending;
mod reader;
mod replacing;
mod replica;
mod rescue;
mod saver;
mod saving;
mod shared;
mod tables;
mod tap;

pub(crate) use engine::{Engine, Traffic};
pub use file::disk::Disk;
pub(crate) use file::disk::MemoryDisk;
pub(crate) use file::handover::Handover;
pub(crate) use file::medium::{Medium, Source};
pub(crate) use holding::Holding;
pub(crate) use log::replay::Replay;
pub(crate) use log::salvage::salvaged;
pub(crate) use new_file::NewFile;
pub(crate) use pending::late::{Estimate, Sink, Unwritten};
pub(crate) use pending::layer::Layer;
pub(crate) use reader::FileReader;
pub(crate) use replica::{Replica, TAKE_OVER_REVISIONS};
pub(crate) use rescue::Rescued;
pub(crate) use shared::{Mode, Settings, StatusObserver};
pub(crate) use tables::{Step, Tables};
pub(crate) use tap::{Drained, Tap};
