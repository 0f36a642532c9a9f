//! Streaming a world to players.

mod client;
mod news;
mod pyramid;
mod views;
mod wire;
