//! Getting a store back from the bucket that it was [replicated](crate::Options::replicate) to: as it was at
//! any moment, or as a standby that is ready to take over.

mod copy;
mod rebuild;
mod recover;
mod standby;

pub use crate::bucket::Bucket;
pub use copy::Moment;
pub use recover::{Recovered, recover};
pub use standby::Standby;
