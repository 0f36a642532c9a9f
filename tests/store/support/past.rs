//! Random save points and compactions, beside the model's steps.

use std::collections::BTreeMap;

use chunkvault::maintenance::{Packing, restore_scope};
use chunkvault::{Intent, Job, Result, Run, Snapshot, Store};

use super::dice::Dice;
use super::model::Model;
use super::world::World;

/// The world at each save point.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Past(pub BTreeMap<String, World>);

impl Past {
    pub fn read(snapshot: &Snapshot) -> Result<Self> {
        let read = |name: String| Ok((name.clone(), World::read(&snapshot.as_of(&name)?)?));
        let points = snapshot.save_points()?.into_iter();
        points.map(|point| read(point.name)).collect::<Result<_>>().map(Self)
    }

    pub fn assert_in(&self, snapshot: &Snapshot) -> Result<()> {
        assert_eq!(snapshot.save_points()?.len(), self.0.len());
        self.0.iter().try_for_each(|(name, world)| world.assert_in(&snapshot.as_of(name)?))
    }

    /// Makes the point of that name, or drops it if it is there. One commit, which waits for nothing.
    pub fn toggle(&mut self, store: &Store, model: &Model, name: &str) -> Result<u64> {
        if self.0.remove(name).is_some() {
            return Ok(store.drop_save_point(name)?.revision());
        }
        self.0.insert(name.into(), model.world.clone());
        Ok(store.create_save_point(name)?.revision())
    }

    /// Changes no world.
    pub fn tidy_or_compact(store: &Store, dice: &mut Dice) -> Result<()> {
        match dice.below(4) {
            0 => store.compact(Packing::Dense, &Job::new()),
            1 => store.compact(Packing::Unchanged, &Job::new()),
            _ => store.tidy(&Job::new()),
        }
    }

    /// Brings the public scope's chunks back, and then undoes that.
    pub fn restore_and_undo(&self, store: &Store, model: &mut Model, name: &str) -> Result<()> {
        let Some(then) = self.0.get(name) else { return Ok(()) };
        let chunks = |world: &World| world.by_value().scopes[""].chunks.clone();
        let (point, intent) = (store.snapshot()?.as_of(name)?, Intent::edit());
        let done = restore_scope(&point, store, "", None, &intent, Run::Apply, &Job::new())?;
        assert_eq!(chunks(&World::read(&store.snapshot()?)?), chunks(then));
        store.undo(&done.revisions, &intent, Run::Apply)?;
        let undone = World::read(&store.snapshot()?)?;
        assert_eq!(chunks(&undone), chunks(&model.world));
        model.resume(undone);
        Ok(())
    }
}
