//! A grid's palette, and the app's own settings.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::access::{Snapshot, Transaction};
use crate::error::{Error, Result};
use crate::format::grid::{read_setting, read_type_info, type_info, write_setting};
use crate::format::key::{self, SETTING_TAG, TYPE_TAG};
use crate::format::{Reader, Span, Table, journal};
use crate::limits::check_limit;
use crate::model::{Blob, Entry, Shelf, TypeInfo, Values, early_censuses};
use crate::runtime::Scope;
use crate::storage::Step;

impl Snapshot {
    /// The names and colours of a scope's voxel types.
    pub fn palette(&self, scope: &Scope) -> Result<BTreeMap<u16, TypeInfo>> {
        self.tagged(
            scope,
            TYPE_TAG,
            |name| name.be_i16().map(i16::cast_unsigned),
            |value| read_type_info(&value),
        )
    }

    pub(crate) fn type_info(&self, scope: &Scope, voxel_type: u16) -> Result<Option<TypeInfo>> {
        let value = self.raw_setting(scope, &key::type_name(voxel_type))?;
        value.map(|value| read_type_info(&value)).transpose()
    }

    /// All of the app's settings for a scope.
    pub fn settings(&self, scope: &Scope) -> Result<BTreeMap<String, Arc<[u8]>>> {
        let mut all =
            self.tagged(scope, SETTING_TAG, |name| name.rest_as_text().map(String::from), Ok)?;
        for (name, census) in early_censuses(all.keys()) {
            all.entry(name).or_insert_with(|| census.as_bytes().into());
        }
        all.retain(|name, _| Shelf::of(name) == Shelf::Setting);
        Ok(all)
    }

    /// One of the app's settings for a scope.
    pub fn setting(&self, scope: &Scope, name: &str) -> Result<Option<Arc<[u8]>>> {
        match Shelf::of(name) {
            Shelf::Setting => self.raw_setting(scope, &key::setting_name(name)),
            _ => Ok(None),
        }
    }

    /// One of the store's own [notes](Shelf::Note) about a scope. An instance has none of its template's.
    #[cfg(any(feature = "anvil", feature = "luanti", feature = "object-storage"))]
    pub(crate) fn note(&self, scope: &Scope, name: &str) -> Result<Option<Blob>> {
        let key = key::setting(scope.number(), &key::setting_name(name));
        Ok(self.tables.get(Table::Settings, &key, read_setting)?.flatten())
    }

    pub(crate) fn raw_setting(&self, scope: &Scope, name: &[u8]) -> Result<Option<Blob>> {
        for grid in [Some(scope.number()), self.reader(scope)?.template].into_iter().flatten() {
            let found = self.tables.get(Table::Settings, &key::setting(grid, name), read_setting);
            if let Some(value) = found.map_err(|error| error.at_damage(scope))? {
                return Ok(value);
            }
        }
        Ok(None)
    }

    pub(crate) fn tagged<N: Ord, V>(
        &self,
        scope: &Scope,
        tag: u8,
        read_name: impl for<'a> Fn(&mut Reader<'a>) -> Result<N>,
        read_value: impl Fn(Blob) -> Result<V>,
    ) -> Result<BTreeMap<N, V>> {
        let mut found = BTreeMap::new();
        for grid in [self.reader(scope)?.template, Some(scope.number())].into_iter().flatten() {
            let prefix = key::setting(grid, &[tag]);
            let scanned = self.tables.scan(Table::Settings, &Span::prefix(&prefix), |key, row| {
                let name = Reader::row(Table::Settings, &key[prefix.len()..], &read_name)?;
                match read_setting(row)? {
                    Some(value) => found.insert(name, read_value(value)?),
                    None => found.remove(&name),
                };
                Ok(Step::Next)
            });
            scanned.map_err(|error| error.at_damage(scope))?;
        }
        Ok(found)
    }
}

impl Transaction<'_> {
    /// One of the app's settings for a scope, with this transaction's writes.
    pub fn setting(&self, scope: &Scope, name: &str) -> Result<Option<Arc<[u8]>>> {
        self.peek_grid(scope)?;
        self.snapshot.setting(scope, name)
    }

    /// Names a voxel type in a scope's palette, or with `None` removes its name.
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let store = Store::in_memory()?;
    /// # let world = store.scope("")?;
    /// let granite = TypeInfo::new("granite", Some([150, 105, 85, 255]));
    /// store.write(|tx| tx.set_type(&world, 1200, Some(&granite)))?;
    /// assert_eq!(store.snapshot()?.palette(&world)?[&1200], granite);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn set_type(
        &mut self,
        scope: &Scope,
        voxel_type: u16,
        info: Option<&TypeInfo>,
    ) -> Result<()> {
        self.attempt(|tx| {
            check_limit!(MAX_KEY_BYTES, "the type's name", info.map_or(0, |info| info.name.len()))?;
            tx.set_raw_setting(
                scope,
                &key::type_name(voxel_type),
                info.map(|info| type_info(info).into()),
            )
        })
    }

    /// Sets one of the app's settings for a scope, such as its seed, or with `None` removes it.
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let store = Store::in_memory()?;
    /// # let world = store.scope("")?;
    /// store.write(|tx| tx.set_setting(&world, "seed", Some(&42_u64.to_le_bytes())))?;
    /// assert!(store.snapshot()?.setting(&world, "seed")?.is_some());
    /// # Ok::<(), Error>(())
    /// ```
    pub fn set_setting(&mut self, scope: &Scope, name: &str, value: Option<&[u8]>) -> Result<()> {
        self.attempt(|tx| {
            if Shelf::of(name) != Shelf::Setting {
                return Err(Error::invalid(format_args!("the name {name:?} is the store's own")));
            }
            check_limit!(MAX_KEY_BYTES, "the setting's name", name.len())?;
            check_limit!(MAX_BLOB_BYTES, "the setting", value.map_or(0, <[u8]>::len))?;
            tx.set_raw_setting(scope, &key::setting_name(name), value.map(Blob::from))
        })
    }

    #[cfg(any(feature = "anvil", feature = "luanti", feature = "object-storage"))]
    pub(crate) fn set_note(&mut self, scope: &Scope, name: &str, value: Option<&[u8]>) {
        let key = key::setting(scope.number(), &key::setting_name(name));
        match value {
            Some(_) => self.put(Table::Settings, key, |out| write_setting(out, value)),
            None => self.delete(Table::Settings, key),
        }
    }

    pub(crate) fn set_raw_setting(
        &mut self,
        scope: &Scope,
        name: &[u8],
        after: Option<Blob>,
    ) -> Result<()> {
        self.writable(scope)?;
        let before = self.snapshot.raw_setting(scope, name)?;
        if before == after {
            return Ok(());
        }
        if name.first() == Some(&key::FILE_TAG) {
            self.note_file_change(scope, name, [before.as_ref(), after.as_ref()])?;
        }
        let row_key = key::setting(scope.number(), name);
        if after.is_some() || scope.identity().template.is_some() {
            self.put(Table::Settings, row_key, |out| write_setting(out, after.as_deref()));
        } else {
            self.delete(Table::Settings, row_key);
        }
        self.written_bytes += after.as_deref().map_or(0, <[u8]>::len);
        let values = self.values(|out| _ = journal::write_blobs(out, &Values { before, after }));
        self.journal.push(&Entry::Setting { grid: scope.number(), name, values: &values });
        Ok(())
    }
}
