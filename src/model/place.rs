use crate::keys::{RuntimeId, SavedPlace};

/// Where a record is: a scope, and in it nowhere, a container or a carrier.
///
/// The place of a chunk or a named part comes from [`Scope::place`](crate::Scope::place) and
/// [`Scope::part_place`](crate::Scope::part_place). The default is nowhere in the public scope.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Place {
    pub(crate) scope_key: String,
    pub(crate) container_id: String,
    pub(crate) part_id: String,
    pub(crate) carrier_key: String,
}

/// What a record is listed under.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Holder<'a> {
    Runtime(RuntimeId),
    Static(&'a str),
    Carrier(&'a str),
}

impl Place {
    /// In a scope, but in no container: a player who is logged out, say.
    pub fn nowhere(scope_key: &str) -> Self {
        SavedPlace { scope_key, ..SavedPlace::default() }.into()
    }

    /// In a static container such as `plaza`, or in a plain runtime container such as `rt_11`.
    pub fn container(scope_key: &str, container_id: &str) -> Self {
        SavedPlace { scope_key, container_id, ..SavedPlace::default() }.into()
    }

    /// Inside another record.
    ///
    /// ```
    /// # use chunkvault::*;
    /// let mut rider = Record::new("player:7", "Player");
    /// rider.place = Place::carried("", "boat:2");
    /// ```
    pub fn carried(scope_key: &str, carrier_key: &str) -> Self {
        SavedPlace { scope_key, carrier_key, ..SavedPlace::default() }.into()
    }

    /// The four fields as they are saved.
    pub fn saved(&self) -> SavedPlace<'_> {
        SavedPlace {
            scope_key: &self.scope_key,
            container_id: &self.container_id,
            part_id: &self.part_id,
            carrier_key: &self.carrier_key,
        }
    }

    /// A carrier beats a container, so a record is in exactly one place.
    pub(crate) fn holder(&self) -> Option<Holder<'_>> {
        if !self.carrier_key.is_empty() {
            return Some(Holder::Carrier(&self.carrier_key));
        }
        let runtime = RuntimeId::from_container_id(&self.container_id).map(Holder::Runtime);
        runtime.or((!self.container_id.is_empty()).then_some(Holder::Static(&self.container_id)))
    }
}

impl From<SavedPlace<'_>> for Place {
    fn from(saved: SavedPlace<'_>) -> Self {
        Self {
            scope_key: saved.scope_key.into(),
            container_id: saved.container_id.into(),
            part_id: saved.part_id.into(),
            carrier_key: saved.carrier_key.into(),
        }
    }
}
