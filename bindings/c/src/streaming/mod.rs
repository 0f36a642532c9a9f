//! Streaming a world to players.

mod pyramid;
mod views;
mod wire;
