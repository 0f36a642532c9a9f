//! The fuzzers' checks live with the tests, which replay every input that once failed.

#[path = "../../tests/store/support/bulk.rs"]
mod bulk;
#[path = "../../tests/store/support/dice.rs"]
mod dice;
#[path = "../../tests/store/support/disk.rs"]
#[allow(dead_code, reason = "the tests use the rest")]
mod disk;
#[path = "../../tests/store/support/fuzzed.rs"]
mod fuzzed;
#[path = "../../tests/store/support/fuzzed_worlds.rs"]
mod fuzzed_worlds;
#[path = "../../tests/store/support/logged.rs"]
#[allow(dead_code, reason = "the tests use the rest")]
mod logged;
#[path = "../../tests/store/support/model.rs"]
#[allow(dead_code, reason = "the tests use the rest")]
mod model;
#[path = "../../tests/store/support/world.rs"]
mod world;

pub use fuzzed::*;
pub use fuzzed_worlds::*;
