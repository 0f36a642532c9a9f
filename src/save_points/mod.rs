//! Named moments of a store, which can be read and restored from while the game runs.
//!
//! [`Store::create_save_point`](crate::Store::create_save_point) makes one, and a [`Schedule`] makes
//! them as time goes by.

mod reads;
mod sweep;
mod writes;

pub use crate::model::{SavePoint, Schedule};
