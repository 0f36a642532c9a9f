//! Ordered tables of rows: pending changes over a redb snapshot, the writer thread, and recovery.
//! It knows no voxels, and it alone names redb.

mod backend;
mod base;
mod change;
mod disk;
mod engine;
mod failure;
mod follower;
mod layer;
mod locks;
mod medium;
mod merge;
mod new_file;
mod notifier;
mod overlay;
mod reader;
mod rescue;
mod saver;
mod view;
mod writer;

pub(crate) use change::Deferred;
pub use disk::Disk;
pub(crate) use disk::MemoryDisk;
pub(crate) use engine::{Engine, Mode, Settings, StatusObserver};
pub(crate) use layer::Layer;
pub(crate) use medium::{Medium, Source};
pub(crate) use new_file::NewFile;
pub(crate) use reader::FileReader;
pub(crate) use rescue::Rescued;
pub(crate) use view::{Step, View};
