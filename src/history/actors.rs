//! The names of actors, which the public scope keeps on a [shelf](crate::model::Shelf) of their own.

use crate::access::{Snapshot, Transaction};
use crate::error::{Error, Result};
use crate::format::{Table, key};
use crate::limits::check_limit;
use crate::model::Blob;
use crate::runtime::Scope;

const NAMES: &str = "chunkvault/actor/";

fn name_of(actor: u64) -> String {
    format!("{NAMES}{actor}")
}

fn actor_of(name: &str) -> String {
    format!("chunkvault/actor named/{name}")
}

/// Whether a setting, by its key within its grid, is one half of an actor's name.
pub(super) fn is_actors_name(setting: &[u8]) -> bool {
    ["chunkvault/actor/", &actor_of("")]
        .iter()
        .any(|prefix| setting.starts_with(&key::setting_name(prefix)))
}

impl Snapshot {
    fn public_scope(&self) -> Result<Scope> {
        self.find_scope("")?.ok_or_else(|| Table::GridIndex.damage("the public scope is missing"))
    }

    fn actor_note(&self, setting: &str) -> Result<Option<String>> {
        let value = self.raw_setting(&self.public_scope()?, &key::setting_name(setting))?;
        Ok(value.map(|value| String::from_utf8_lossy(&value).into()))
    }

    /// The name that an actor was [given](Transaction::name_actor).
    pub fn actor_name(&self, actor: u64) -> Result<Option<String>> {
        self.actor_note(&name_of(actor))
    }

    /// All the actors that have a name.
    #[cfg(feature = "json")]
    pub(crate) fn named_actors(&self) -> Result<std::collections::BTreeSet<u64>> {
        let text = |name: &mut crate::format::Reader<'_>| name.rest_as_text().map(String::from);
        let names = self.tagged(&self.public_scope()?, key::SETTING_TAG, text, |_| Ok(()))?;
        Ok(names.keys().filter_map(|name| name.strip_prefix(NAMES)?.parse().ok()).collect())
    }

    /// The actor that has just this name.
    pub fn find_actor(&self, name: &str) -> Result<Option<u64>> {
        Ok(self.actor_note(&actor_of(name))?.and_then(|actor| actor.parse().ok()))
    }
}

impl Transaction<'_> {
    /// Gives an actor a name or a UUID, for people and tools to know it by. `None` removes it.
    /// An undo does not, since history goes on showing that actor.
    ///
    /// ```
    /// let store = chunkvault::Store::in_memory()?;
    /// store.write(|tx| tx.name_actor(13, Some("red_fox")))?;
    /// assert_eq!(store.snapshot()?.find_actor("red_fox")?, Some(13));
    /// # Ok::<(), chunkvault::Error>(())
    /// ```
    ///
    /// # Errors
    /// `Conflict` if another actor has the name.
    pub fn name_actor(&mut self, actor: u64, name: Option<&str>) -> Result<()> {
        self.attempt(|tx| {
            check_limit!(
                MAX_KEY_BYTES,
                "the actor's name with its prefix",
                name.map_or(0, |name| actor_of(name).len())
            )?;
            let holder = name.map(|name| tx.snapshot.find_actor(name)).transpose()?.flatten();
            if let Some((other, name)) = holder.filter(|&other| other != actor).zip(name) {
                return Err(Error::conflict(format_args!("actor {other} has the name {name:?}")));
            }
            let (public, old) = (tx.snapshot.public_scope()?, tx.snapshot.actor_name(actor)?);
            let mut set = |setting: String, value: Option<&str>| {
                tx.set_raw_setting(
                    &public,
                    &key::setting_name(&setting),
                    value.map(|value| Blob::from(value.as_bytes())),
                )
            };
            old.filter(|old| Some(&**old) != name)
                .map_or(Ok(()), |old| set(actor_of(&old), None))?;
            name.map_or(Ok(()), |name| set(actor_of(name), Some(&actor.to_string())))?;
            set(name_of(actor), name)
        })
    }
}
