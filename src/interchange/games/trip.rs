//! One copy, as all of its parts see it.

use super::Allow;
use super::game::{Game, Journey};

/// The two ends of a copy.
pub(super) struct Trip<'a> {
    pub journey: Journey<'a>,
    pub origin: Box<dyn Game>,
    pub game: Box<dyn Game>,
    pub allow: Allow,
}
