//! Which conflicts are overruled.

use foldhash::HashMap;

use super::OnConflict;
use super::agenda::{Agenda, Thing};

/// Says which records and settings are put back although they have changed since.
pub(super) struct Forcing<'a> {
    pub agenda: &'a Agenda,
    /// Goes on from [`Agenda::recorded_later`].
    pub recorded_lately: HashMap<Thing, u64>,
}

impl Forcing<'_> {
    pub fn applies(&self, thing: Thing, revision: u64) -> bool {
        match self.agenda.on_conflict {
            OnConflict::Refuse | OnConflict::Skip => false,
            OnConflict::Force => true,
            OnConflict::ForceUnrecorded => {
                let latest =
                    self.recorded_lately.get(&thing).or(self.agenda.recorded_later.get(&thing));
                latest.is_none_or(|&latest| latest < revision)
            }
        }
    }
}
