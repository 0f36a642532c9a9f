//! A turned copy of a real world against a straight one.

use chunkvault::games::{self, Allow};
use chunkvault::maintenance::VoxelCopy;
use chunkvault::{Area, Axis, Job, Result, Run, Store, VoxelBox, anvil};

use super::ROUNDS;
use crate::terrain::worlds_folder;
use crate::{medians, verdict};

/// Terrain, and a showcase with thousands of states that turn and many block entities.
const WORLDS: [&str; 2] = ["gomc-1.18.1", "chunker-1.20.5-built"];

pub fn run() -> Result<()> {
    let mut worst = 0.0_f64;
    for name in WORLDS {
        let (store, job) = (Store::in_memory()?, Job::new());
        let source = worlds_folder().join("anvil").join(name);
        anvil::import(&store, source, &Default::default(), Run::Apply, &job)?;
        let (snapshot, world) = (store.snapshot()?, store.scope("")?);
        let voxels = VoxelBox::from(Area::new([-8, -4, -8], [7, 11, 7]));
        // Each round has a new store, in which every name is still to be made.
        let copy = |quarters: i32| {
            let target = Store::in_memory()?;
            let plan = VoxelCopy::new(&world, voxels, &target.scope("")?, [5, -64, 3])
                .turned(Axis::Y, quarters);
            let allow = Allow::new().drop_state(true);
            let done = games::copy_voxels(&snapshot, &target, &plan, allow, Run::Apply, &job)?;
            assert!(done.changed > 0, "the box misses {name}");
            target.close()
        };
        let [straight, turned] = medians(ROUNDS, [&mut |_| copy(0), &mut |_| copy(1)])?;
        println!("  {name}: straight {:.0} ms, turned {:.0} ms", straight * 1e3, turned * 1e3);
        worst = worst.max(turned / straight);
    }
    verdict("a turned copy, over a straight one, for the worse world", worst, ..=1.5);
    Ok(())
}
