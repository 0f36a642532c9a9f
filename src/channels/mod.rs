//! The declarations and the pages of [channels](crate::Channel).

pub(crate) mod declaring;
pub(crate) mod field;
pub(crate) mod reads;
pub(crate) mod writes;

pub use crate::model::ChannelInfo;
pub use crate::page::Sample;
pub use reads::ChannelPage;
