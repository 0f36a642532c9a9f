//! What a client knows from a view's events alone, and a pyramid worked out voxel by voxel.

use std::collections::BTreeMap;

use chunkvault::{
    Area, Cell, Chunk, Coord, Result, Scope, Snapshot, View, ViewEvent, WireChunk, WireParts,
};

use super::{all, cells};

pub type Types = [u16; 4096];

pub fn types_of(chunk: &Chunk) -> Types {
    let mut types = [0; 4096];
    chunk.resolved_types(&mut types);
    types
}

/// All events up to the moment when the view has nothing left to load.
pub fn drain(view: &mut View) -> Vec<ViewEvent> {
    let mut events = Vec::new();
    loop {
        view.wait();
        events.extend(std::iter::from_fn(|| view.poll().unwrap()));
        if view.pending() == 0 {
            events.extend(std::iter::from_fn(|| view.poll().unwrap()));
            if view.pending() == 0 {
                return events;
            }
        }
    }
}

/// `None` for a cell that is not generated.
#[derive(Default)]
pub struct Mirror(pub BTreeMap<Coord, Option<Types>>);

impl Mirror {
    pub fn follow(&mut self, view: &mut View) {
        for event in drain(view) {
            match event {
                ViewEvent::Ready(chunk) => {
                    assert!(self.0.insert(chunk.at(), Some(types_of(&chunk))).flatten().is_none())
                }
                ViewEvent::Changed(chunk, changed) => {
                    let known = self.0.get_mut(&chunk.at()).unwrap().as_mut().unwrap();
                    *known = if changed.types { types_of(&chunk) } else { *known };
                }
                ViewEvent::Ungenerated(at) => assert!(self.0.insert(at, None) != Some(None)),
                ViewEvent::Left(at) => assert!(self.0.remove(&at).is_some()),
                other => panic!("{other:?}"),
            }
        }
    }

    /// It must also agree with each chunk that is sent over the wire.
    pub fn assert_shows(&self, snapshot: &Snapshot, scope: &Scope, area: Area) -> Result<()> {
        assert_eq!(self.0.len(), cells(area).count());
        for at in cells(area) {
            let sent = snapshot
                .wire_bytes(scope, at, &WireParts::new())?
                .map(|bytes| WireChunk::from_bytes(&bytes).unwrap());
            let types = sent.filter(|sent| sent.page.is_some()).map(|sent| {
                let mut types = [0; 4096];
                sent.resolved_types(&mut types);
                types
            });
            let is_generated = snapshot.cell(scope, at)? == Cell::Generated;
            assert!(self.0[&at] == types.filter(|_| is_generated), "{at:?}");
            assert!(
                types
                    == snapshot
                        .chunk(scope, at)?
                        .filter(|chunk| chunk.types().is_some())
                        .as_ref()
                        .map(types_of)
            );
        }
        Ok(())
    }
}

/// The documented rule, without the product's tricks.
pub fn seen_from_above(eight: [u16; 8]) -> u16 {
    let of_layer = |layer: [usize; 4]| {
        let kinds = layer.map(|corner| eight[corner]);
        let count = |kind: &u16| kinds.iter().filter(|other| *other == kind).count();
        kinds.into_iter().filter(|&kind| kind != 0).rev().max_by_key(count)
    };
    of_layer([2, 3, 6, 7]).or(of_layer([0, 1, 4, 5])).unwrap_or(0)
}

/// Each page that does not say that it is behind must be right. Returns how many do say so.
pub fn assert_pyramid(
    snapshot: &Snapshot,
    scope: &Scope,
    rule: fn([u16; 8]) -> u16,
) -> Result<usize> {
    let chunks = all(snapshot.chunks(scope, Area::ALL));
    let (mut pages, mut behind): (BTreeMap<Coord, Types>, _) =
        (chunks.iter().map(|chunk| (chunk.at(), types_of(chunk))).collect(), 0);
    for level in 1..=snapshot.pyramid_levels(scope)? {
        for (at, types) in std::mem::take(&mut pages) {
            let above = pages.entry(at.map(|axis| axis.div_euclid(2))).or_insert([0; 4096]);
            let [left, low, near] = at.map(|axis| 8 * axis.rem_euclid(2) as usize);
            for [x, y, z] in (0..512).map(|cell| [cell % 8, cell / 8 % 8, cell / 64]) {
                let eight = std::array::from_fn(|i| {
                    types[2 * x + i % 2 + 16 * (2 * y + i / 2 % 2) + 256 * (2 * z + i / 4)]
                });
                above[left + x + 16 * (low + y) + 256 * (near + z)] =
                    if eight == [0; 8] { 0 } else { rule(eight) };
            }
        }
        let listed: BTreeMap<_, _> = all(snapshot.pyramid(scope, level, Area::ALL))
            .into_iter()
            .map(|found| (found.at, found))
            .collect();
        for at in pages.keys().chain(listed.keys()) {
            let found = snapshot.pyramid_page(scope, level, *at)?;
            let types = found.page.as_ref().map_or([0; 4096], |page| page.types().to_array());
            assert!(
                found.is_behind || types == *pages.get(at).unwrap_or(&[0; 4096]),
                "{at:?} of level {level}"
            );
            match listed.get(at) {
                Some(listed) => {
                    assert!((&listed.page, listed.is_behind) == (&found.page, found.is_behind))
                }
                None => assert!(found.page.is_none()),
            }
            behind += usize::from(found.is_behind);
        }
    }
    Ok(behind)
}
