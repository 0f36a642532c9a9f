//! A view with its client, and all that the two know from events and deltas alone.

use std::collections::BTreeMap;

use chunkvault::streaming::{ClientWorld, Delta, DeltaKind};
use chunkvault::{
    Area, Cell, Coord, Record, Result, Scope, Snapshot, Store, View, ViewEvent, ViewPlan,
    WireChunk, WireParts, split_voxel,
};

use super::mirror::{Types, drain};
use super::{all, cells};

pub struct Player {
    pub view: View,
    pub client: ClientWorld,
    pub records: BTreeMap<String, (Record, [f64; 3])>,
    pub distant: BTreeMap<(u8, Coord), Types>,
}

fn types_in(chunk: &WireChunk) -> Types {
    let mut types = [0; 4096];
    chunk.resolved_types(&mut types);
    types
}

impl Player {
    pub fn join(store: &Store, plan: ViewPlan, client: ClientWorld) -> Result<Self> {
        let mut view = store.view(plan)?;
        view.client_has(&client.holdings())?;
        Ok(Self { view, client, records: BTreeMap::new(), distant: BTreeMap::new() })
    }

    /// Takes in all news, and returns the deltas.
    pub fn follow(&mut self) -> Vec<Delta> {
        drain(&mut self.view).into_iter().filter_map(|event| self.take(event)).collect()
    }

    pub fn take(&mut self, event: ViewEvent) -> Option<Delta> {
        match event {
            ViewEvent::Delta(delta) => {
                self.apply(&delta);
                return Some(delta);
            }
            ViewEvent::RecordEntered(seen) => {
                let old = self.records.insert(seen.key.clone(), ((*seen).clone(), seen.position()));
                assert!(old.is_none(), "{seen:?} has entered twice");
            }
            ViewEvent::RecordMoved(seen) => {
                let (known, position) = self.records.get_mut(&seen.key).unwrap();
                (known.place, known.pose, *position) =
                    (seen.place.clone(), seen.pose, seen.position());
            }
            ViewEvent::RecordChanged(seen) => {
                *self.records.get_mut(&seen.key).unwrap() = ((*seen).clone(), seen.position());
            }
            ViewEvent::RecordLeft(seen) => {
                assert_eq!(self.records.remove(&seen.key).unwrap().1, seen.position())
            }
            ViewEvent::Distant(found) => {
                let types = found.page.types().to_array();
                assert!(self.distant.insert((found.level, found.at), types) != Some(types));
            }
            ViewEvent::DistantLeft { level, at } => {
                assert!(self.distant.remove(&(level, at)).is_some())
            }
            _ => {}
        }
        None
    }

    /// The delta must do what it says, and name each voxel whose type it changes.
    fn apply(&mut self, delta: &Delta) {
        let shown =
            |client: &ClientWorld| client.chunk(delta.at()).filter(|_| delta.level() == 0).cloned();
        let (before, applied) = (shown(&self.client), self.client.apply(delta.bytes()).unwrap());
        assert_eq!(
            (applied.kind, applied.level, applied.at),
            (delta.kind(), delta.level(), delta.at())
        );
        let Some(after) = shown(&self.client) else { return };
        assert_eq!(Some(after.tag()), delta.tag());
        let Some(before) = before.filter(|_| delta.kind() != DeltaKind::Same) else { return };
        let (mut types, new_types) = (types_in(&before), types_in(&after));
        for [x, y, z] in delta.voxels().filter(|at| at.iter().all(|axis| (0..16).contains(axis))) {
            let index = (x + 16 * y + 256 * z) as usize;
            types[index] = new_types[index];
        }
        assert!(types == new_types && before != after);
    }

    /// The client must have just the generated chunks of the area, with all that `parts` names.
    pub fn assert_has_chunks(
        &self,
        snapshot: &Snapshot,
        scope: &Scope,
        area: Area,
        parts: &WireParts,
    ) -> Result<()> {
        let mut count = 0;
        for at in cells(area) {
            if snapshot.cell(scope, at)? != Cell::Generated {
                continue;
            }
            let mut stored =
                WireChunk::from_bytes(&snapshot.wire_bytes(scope, at, parts)?.unwrap())?;
            let own = self.client.chunk(at).unwrap_or_else(|| panic!("it lacks {at:?}"));
            assert!(types_in(own) == types_in(&stored), "{at:?}");
            stored.overrides.retain(|(at, voxel)| {
                voxel.state().is_some() || at.iter().any(|axis| !(0..16).contains(axis))
            });
            (stored.page, stored.revision) = (own.page.clone(), 0);
            assert_eq!(*own, stored);
            count += 1;
        }
        assert_eq!(self.client.chunks().count(), count);
        Ok(())
    }

    /// It must know just the records in the area, and their cargo.
    pub fn assert_knows_records(
        &self,
        snapshot: &Snapshot,
        scope: &Scope,
        area: Area,
    ) -> Result<()> {
        let mut expected = BTreeMap::new();
        for record in all(snapshot.all_records()) {
            let mut outermost = Some(record.clone());
            while let Some(carrier) = outermost
                .as_ref()
                .map(|own| own.place.saved().carrier_key)
                .filter(|key| !key.is_empty())
            {
                outermost = snapshot.record(carrier)?;
            }
            let Some(outermost) = outermost else { continue };
            if let Some((grid, position)) = snapshot.record_position(&outermost.key)?
                && grid == *scope
                && area.contains(split_voxel(position.map(|axis| axis.floor() as i64))?.0)
            {
                expected.insert(record.key.clone(), (record, position));
            }
        }
        assert_eq!(Vec::from_iter(self.records.keys()), Vec::from_iter(expected.keys()));
        for ((known, seen_at), (stored, position)) in self.records.values().zip(expected.values()) {
            let mut stored = stored.clone();
            (stored.version, stored.saved_at) = (known.version, known.saved_at);
            assert_eq!((known, seen_at), (&stored, position));
        }
        Ok(())
    }
}
