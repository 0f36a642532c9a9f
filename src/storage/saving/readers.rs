//! Watches for a reader, in any process, that keeps the file from reusing space.

use std::time::Instant;

use crate::storage::file::ownership::Ownership;

/// Commits to the file, each of which has made it grow.
const SAVES_BEFORE_WARNING: u64 = 100;

#[derive(Default)]
pub(super) struct ReaderWatch {
    /// The oldest state that was being read at the last look, and the count of saves when it was
    /// first seen.
    oldest: Option<(u64, u64)>,
    /// Since when that state is known to be outdated.
    pub outdated_since: Option<Instant>,
    has_warned: bool,
}

impl ReaderWatch {
    /// Returns true once for each reader that the host should hear of.
    pub fn look(&mut self, ownership: &Ownership, saves: u64) -> bool {
        let state = ownership.oldest_read(self.oldest.map_or(0, |(state, _)| state));
        let Some((_, saves_then)) = self.oldest.filter(|(oldest, _)| Some(*oldest) == state) else {
            *self = Self { oldest: state.map(|state| (state, saves)), ..Self::default() };
            return false;
        };
        if saves > saves_then {
            self.outdated_since.get_or_insert_with(Instant::now);
        }
        saves - saves_then >= SAVES_BEFORE_WARNING && !std::mem::replace(&mut self.has_warned, true)
    }
}
