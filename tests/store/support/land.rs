//! Edits, undos and a generator in any order, against a model that knows no order: a voxel has its
//! latest edit, or else its terrain.

use std::collections::{BTreeMap, BTreeSet};

use chunkvault::{
    Area, Brush, Cell, Coord, Intent, Options, Page, Result, Run, Scope, Store, View, ViewEvent,
    ViewPlan, VoxelBox, split_voxel,
};

use super::dice::{Dice, page};
use super::{cells, voxels_of};

type Edits = BTreeMap<[i64; 3], u16>;

fn area() -> Area {
    Area::new([0; 3], [1, 0, 1])
}

fn terrain(at: Coord) -> [u16; 4096] {
    page((1 + at[0] + 2 * at[2]) as u64).map(|kind| u16::from(kind) * 100)
}

pub struct Land {
    store: Store,
    scope: Scope,
    view: View,
    /// The cells that the view has last called ungenerated.
    wanted: BTreeSet<Coord>,
    generated: BTreeSet<Coord>,
    edits: Edits,
    /// Each commit that can be undone, with the edits before it.
    undoable: Vec<(Option<u64>, Edits)>,
}

impl Land {
    pub fn new(options: &Options) -> Result<Self> {
        let store = options.open_in_memory()?;
        let scope = store.scope("land")?;
        let view = store.view(ViewPlan::new(&scope, [0; 3], 2).vertical(0))?;
        let (wanted, generated, edits, undoable) = Default::default();
        Ok(Self { store, scope, view, wanted, generated, edits, undoable })
    }

    pub fn step(&mut self, dice: &mut Dice) -> Result<()> {
        let at = [dice.below(2) as i32, 0, dice.below(2) as i32];
        match dice.below(12) {
            0 => self.generate(at)?,
            // It shows that there is a generator, and leaves the area alone.
            1 => self.generate([2, 0, 2])?,
            2 => drop(self.store.write(|tx| tx.fold(&self.scope, at))?),
            3..=5 => self.undo()?,
            6 if !self.generated.is_empty() => self.replace(dice)?,
            _ => self.fill(dice)?,
        }
        self.assert_holds()
    }

    /// Generates just what the view asks for, as a game does, and then takes every edit back.
    pub fn finish(mut self) -> Result<()> {
        self.generate([2, 0, 2])?;
        loop {
            self.follow_view()?;
            for at in cells(area()).filter(|at| self.wanted.contains(at)).collect::<Vec<_>>() {
                self.generate(at)?;
            }
            assert!(
                self.store
                    .read_box(&self.scope, area().into(), &mut [0; 4 * 4096])?
                    .absent()
                    .is_empty()
            );
            let voxels = voxels_of(area().into());
            let is_there = |at| {
                self.edits.contains_key(&at) || self.generated.contains(&split_voxel(at).unwrap().0)
            };
            assert_eq!(
                voxels.filter(|&at| !is_there(at)).count(),
                0,
                "the view hides land that is missing"
            );
            self.assert_holds()?;
            if self.undoable.is_empty() {
                return Ok(());
            }
            self.undo()?;
        }
    }

    fn follow_view(&mut self) -> Result<()> {
        loop {
            self.view.wait();
            match self.view.poll()? {
                Some(ViewEvent::Ungenerated(at)) => _ = self.wanted.insert(at),
                Some(ViewEvent::Ready(chunk)) => _ = self.wanted.remove(&chunk.at()),
                None if self.view.pending() == 0 => return Ok(()),
                _ => {}
            }
        }
    }

    fn generate(&mut self, at: Coord) -> Result<()> {
        let page = Page::from_types(&terrain(at));
        let commit = self
            .store
            .write_as(&Intent::generated(), |tx| tx.generate_page(&self.scope, at, page))?;
        self.generated.extend(commit.value().then_some(at));
        Ok(())
    }

    /// A brush, and the voxels under it.
    fn brush(dice: &mut Dice) -> (Brush, Vec<[i64; 3]>) {
        let centre = [dice.pick(&[3, 14, 16, 24]), 8, dice.pick(&[8, 15, 30])];
        let radius = dice.pick(&[0, 2, 5, 9, 16]);
        let voxels =
            VoxelBox::new(centre, centre).grown(radius).intersection(area().into()).unwrap();
        (voxels.into(), voxels_of(voxels).collect())
    }

    fn fill(&mut self, dice: &mut Dice) -> Result<()> {
        let ((brush, voxels), kind) = (Self::brush(dice), dice.pick(&[0, 0, 100, 7]));
        let commit = match voxels[..] {
            [only] => self.store.write(|tx| tx.set_voxel(&self.scope, only, kind))?,
            _ => self.store.write(|tx| tx.fill(&self.scope, brush, kind).map(drop))?,
        };
        self.undoable.push((commit.changed().then(|| commit.revision()), self.edits.clone()));
        self.edits.extend(voxels.into_iter().map(|at| (at, kind)));
        Ok(())
    }

    fn replace(&mut self, dice: &mut Dice) -> Result<()> {
        let ((brush, voxels), values) = (Self::brush(dice), self.values());
        let commit = self.store.write(|tx| tx.replace(&self.scope, brush, &[0], 9))?;
        let missing = voxels.iter().filter(|at| !values.contains_key(*at));
        let missing: BTreeSet<_> = missing.map(|&at| split_voxel(at).unwrap().0).collect();
        assert_eq!(BTreeSet::from_iter(commit.skipped().iter().map(|(_, at)| *at)), missing);
        self.undoable.push((commit.changed().then(|| commit.revision()), self.edits.clone()));
        self.edits
            .extend(voxels.into_iter().filter(|at| values.get(at) == Some(&0)).map(|at| (at, 9)));
        Ok(())
    }

    fn undo(&mut self) -> Result<()> {
        let Some((revision, before)) = self.undoable.pop() else { return Ok(()) };
        self.edits = before;
        self.store.undo(revision.as_slice(), &Intent::edit(), Run::Apply).map(drop)
    }

    fn values(&self) -> Edits {
        let land = self
            .generated
            .iter()
            .flat_map(|&at| voxels_of(VoxelBox::of_chunk(at)).zip(terrain(at)));
        land.chain(self.edits.clone()).collect()
    }

    fn assert_holds(&self) -> Result<()> {
        let values = self.values();
        for cell in cells(area()) {
            let chunk = self.store.chunk(&self.scope, cell)?;
            let mut is_complete = true;
            for at in voxels_of(VoxelBox::of_chunk(cell)) {
                let found =
                    chunk.as_ref().and_then(|chunk| chunk.voxel(split_voxel(at).unwrap().1));
                assert_eq!(
                    found.map(|voxel| voxel.voxel_type()),
                    values.get(&at).copied(),
                    "{at:?}"
                );
                is_complete &= values.contains_key(&at);
            }
            if !is_complete && !self.generated.is_empty() {
                assert_eq!(self.store.cell(&self.scope, cell)?, Cell::Ungenerated);
            }
        }
        Ok(())
    }
}
