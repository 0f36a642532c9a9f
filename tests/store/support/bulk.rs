//! The model's wide pages, channels and brushes, done to the plain model one voxel at a time.

use std::collections::BTreeMap;
use std::sync::Arc;

use chunkvault::boxes::Field;
use chunkvault::{
    Brush, ChannelKind, Coord, Leave, Page, Position, Result, Scope, Transaction, Unpaged,
    VoxelBox, split_voxel,
};

use super::dice::{Dice, page};
use super::world::{CELLS, DISTANCE, LIGHT, PlainChunk, PlainPage, PlainScope, Unwritten};

const VALUES: [u16; 6] = [0, 1, 2, FAR, 300, u16::MAX];
/// The default of the distance.
const FAR: u16 = 7;

#[derive(Clone, Copy, PartialEq)]
enum Layer {
    Types,
    Distance,
    Light,
}

fn place_of(at: [i64; 3]) -> (Coord, Position, usize) {
    let (chunk, position @ [x, y, z]) = split_voxel(at).unwrap();
    (chunk, position, (x + 16 * y + 256 * z) as usize)
}

/// In the order of its buffer.
pub fn voxels_of(voxels: VoxelBox) -> impl Iterator<Item = [i64; 3]> {
    let along = move |axis: usize| voxels.min()[axis]..=voxels.max()[axis];
    along(2).flat_map(move |z| along(1).flat_map(move |y| along(0).map(move |x| [x, y, z])))
}

impl Layer {
    fn default(self) -> u16 {
        if self == Self::Distance { FAR } else { 0 }
    }

    /// `None` for a type that was never written.
    fn get(self, plain: &PlainScope, at: [i64; 3]) -> Option<u16> {
        let (cell, position, index) = place_of(at);
        let (chunk, value) = (plain.chunks.get(&cell), |page: &PlainPage| page.0[index]);
        match self {
            Self::Types => {
                let above = chunk?.overrides.get(&position).map(|voxel| voxel.voxel_type());
                above.or(chunk?
                    .page
                    .as_ref()
                    .map(value)
                    .filter(|_| !chunk.unwrap().unwritten.has(index)))
            }
            Self::Distance => {
                chunk.and_then(|chunk| chunk.distance.as_ref()).map(value).or(Some(FAR))
            }
            Self::Light => plain.light.get(&cell).map(value).or(Some(0)),
        }
    }

    fn set(self, plain: &mut PlainScope, at: [i64; 3], value: u16, landing: Unpaged) {
        let ((cell, position, index), blank) =
            (place_of(at), || PlainPage([self.default(); 4096].into()));
        let page = match self {
            Self::Light => plain.light.entry(cell).or_insert_with(blank),
            Self::Distance => {
                plain.chunks.entry(cell).or_default().distance.get_or_insert_with(blank)
            }
            Self::Types => {
                let chunk = plain.chunks.entry(cell).or_default();
                chunk.overrides.remove(&position);
                match landing {
                    Unpaged::Overrides => {
                        return drop(chunk.overrides.insert(position, value.into()));
                    }
                    Unpaged::Zeros => chunk.unwritten = Unwritten::default(),
                    _ if chunk.page.is_none() => chunk.unwritten = Unwritten::of(0..4096),
                    _ => {}
                }
                chunk.unwritten.remove(index);
                chunk.page.get_or_insert_with(blank)
            }
        };
        Arc::make_mut(&mut page.0)[index] = value;
    }

    /// Whether a brush leaves a voxel out because its cell is not generated.
    fn skips(
        self,
        plain: &PlainScope,
        at: [i64; 3],
        unpaged: Unpaged,
        is_conditional: bool,
    ) -> bool {
        let cell = place_of(at).0;
        let has_value = match self {
            Self::Types => self.get(plain, at).is_some(),
            Self::Distance => plain.chunks.get(&cell).is_some_and(|chunk| chunk.distance.is_some()),
            Self::Light => plain.light.contains_key(&cell),
        };
        match unpaged {
            _ if plain.is_generated(cell) => false,
            Unpaged::Skip => self == Self::Types || !plain.chunks.contains_key(&cell),
            Unpaged::Zeros => false,
            Unpaged::Keep => is_conditional && !has_value && plain.has_generator,
            _ => is_conditional && !has_value,
        }
    }
}

/// How so many types are stored in a cell: as overrides, in a whole page, or with `Keep` in any page.
fn landing(plain: &PlainScope, cell: Coord, unpaged: Unpaged, count: usize) -> Unpaged {
    let chunk = plain.chunks.get(&cell).cloned().unwrap_or_default();
    match unpaged {
        Unpaged::Zeros => Unpaged::Zeros,
        _ if chunk.page.is_some() => Unpaged::Keep,
        Unpaged::Keep if plain.has_generator && count + chunk.overrides.len() <= 1024 => {
            Unpaged::Overrides
        }
        unpaged => unpaged,
    }
}

pub fn change(
    tx: &mut Transaction<'_>,
    scope: &Scope,
    plain: &mut PlainScope,
    dice: &mut Dice,
    has_actor: bool,
) -> Result<()> {
    let (at, layer) = (
        dice.pick(&CELLS),
        dice.pick(&[Layer::Types, Layer::Types, Layer::Distance, Layer::Light]),
    );
    let (is_whole_page, bytes) = (dice.below(4) == 0, page(dice.below(256) as u64));
    // The last has more kinds than a palette takes.
    let (factor, noise) = dice.pick(&[(1, 0), (301, 0), (0, 0), (301, 1)]);
    let values =
        std::array::from_fn(|index| u16::from(bytes[index]) * factor + index as u16 * noise);
    let given = Some(PlainPage(values.into()));
    match layer {
        Layer::Types if is_whole_page => {
            let chunk = plain.chunks.entry(at).or_default();
            (chunk.page, chunk.unwritten, chunk.overrides) =
                (given, Default::default(), Default::default());
            tx.put_page(scope, at, Page::from_types(&values))?;
        }
        Layer::Types if dice.below(8) == 1 => {
            let chunk = plain.chunks.entry(at).or_default();
            let is_new = !chunk.is_whole();
            assert_eq!(tx.generate_page(scope, at, Page::from_types(&values))?, is_new);
            let (old, unwritten) = (chunk.page.take(), std::mem::take(&mut chunk.unwritten));
            let own =
                |index| old.as_ref().filter(|_| !unwritten.has(index)).map(|page| page.0[index]);
            chunk.page = Some(PlainPage(
                std::array::from_fn(|index| own(index).unwrap_or(values[index])).into(),
            ));
            plain.has_generator |= is_new;
        }
        Layer::Types if dice.below(8) == 0 => {
            plain.chunks.get_mut(&at).into_iter().for_each(|chunk| chunk.fold());
            tx.fold(scope, at)?;
        }
        Layer::Types if dice.below(4) == 3 => scatter(tx, scope, plain, dice, has_actor)?,
        Layer::Types => brush(tx, scope, layer, plain, dice)?,
        Layer::Distance => {
            let channel = tx.declare_channel(scope, DISTANCE, ChannelKind::Authored, FAR)?;
            if is_whole_page {
                plain.chunks.entry(at).or_default().distance = given;
                tx.put_channel(&channel, at, &values)?;
            } else {
                brush(tx, &channel, layer, plain, dice)?;
            }
        }
        Layer::Light => {
            let channel = tx.declare_channel(scope, LIGHT, ChannelKind::Derived, 0_u8)?;
            if is_whole_page {
                plain.light.insert(at, PlainPage(values.map(|value| value % 256).into()));
                tx.put_channel(&channel, at, &values.map(|value| value as u8))?;
            } else {
                brush(tx, &channel, layer, plain, dice)?;
            }
        }
    }
    plain.light.retain(|_, page| *page.0 != [0; 4096]);
    plain
        .chunks
        .values_mut()
        .for_each(|chunk| _ = chunk.distance.take_if(|page| *page.0 == [FAR; 4096]));
    Ok(())
}

fn scatter(
    tx: &mut Transaction<'_>,
    scope: &Scope,
    plain: &mut PlainScope,
    dice: &mut Dice,
    has_actor: bool,
) -> Result<()> {
    let (cell, count) = (dice.pick(&CELLS), dice.pick(&[1, 3, 90]));
    let mut rng = fastrand::Rng::with_seed(dice.below(256) as u64);
    let voxels = Vec::from_iter((0..count).map(|_| {
        let anywhere = [(); 3].map(|()| rng.i64(0..16));
        let within = rng.choice([[0; 3], [3, 4, 5], anywhere]).unwrap();
        (
            [0, 1, 2].map(|axis| i64::from(cell[axis]) * 16 + within[axis]),
            rng.choice(VALUES).unwrap(),
        )
    }));
    tx.set_voxels(scope, voxels.clone())?;
    let chunk = plain.chunks.get(&cell).filter(|chunk| chunk.page.is_some() && !has_actor);
    let is_there = |chunk: &PlainChunk, &(at, kind): &([i64; 3], u16)| {
        let has_state =
            chunk.overrides.get(&place_of(at).1).is_some_and(|old| old.state().is_some());
        !has_state && Layer::Types.get(plain, at) == Some(kind)
    };
    let landing = match chunk {
        Some(chunk) if voxels.iter().all(|voxel| is_there(chunk, voxel)) => return Ok(()),
        Some(_) => Unpaged::Keep,
        None => Unpaged::Overrides,
    };
    voxels.into_iter().for_each(|(at, kind)| Layer::Types.set(plain, at, kind, landing));
    Ok(())
}

/// Fills the empty cells as an import does, whose small parts lie in the head's row.
pub fn import(tx: &mut Transaction<'_>, scope: &Scope, plain: &mut PlainScope) -> Result<()> {
    let distance = tx.declare_channel(scope, DISTANCE, ChannelKind::Authored, FAR)?;
    let light = tx.declare_channel(scope, LIGHT, ChannelKind::Derived, 0_u8)?;
    let mut rng = fastrand::Rng::with_seed(tx.revision());
    for at in CELLS {
        if tx.chunk(scope, at)?.is_some() {
            continue;
        }
        let mut values = |usual: [u16; 3]| match usual.get(rng.usize(..4)) {
            Some(&only) => [only; 4096],
            None => page(rng.u64(..256)).map(u16::from),
        };
        let (types, lit, far) = (values([0, 1, 300]), values([0, 15, 15]), values([FAR, FAR, 300]));
        let types = rng.bool().then_some(types);
        let state = rng
            .choice([None, None, Some(&b""[..]), Some(b"swamp"), Some(b"deep lukewarm ocean")])
            .unwrap();
        let mut packed = chunkvault::chunks::PackedChunk::new()
            .channel(&light, &lit.map(|value| value as u8))
            .channel(&distance, &far);
        if let Some(types) = &types {
            packed = packed.page(Page::from_types(types));
        }
        if let Some(state) = state {
            packed = packed.state(state);
        }
        tx.load_chunk(scope, at, &packed)?;
        let plain_page = |values: [u16; 4096]| PlainPage(values.into());
        let chunk = PlainChunk {
            page: types.map(plain_page),
            state: state.map(Vec::from),
            distance: (far != [FAR; 4096]).then(|| plain_page(far)),
            ..PlainChunk::default()
        };
        plain.light.extend((lit != [0; 4096]).then(|| (at, plain_page(lit))));
        plain.chunks.extend((chunk != PlainChunk::default()).then_some((at, chunk)));
    }
    Ok(())
}

fn brush<F: Field<Value: Into<u16> + TryFrom<u16>>>(
    tx: &mut Transaction<'_>,
    field: &F,
    layer: Layer,
    plain: &mut PlainScope,
    dice: &mut Dice,
) -> Result<()> {
    let cut =
        |value: u16| F::Value::try_from(value).or(F::Value::try_from(value % 256)).ok().unwrap();
    let [value, other] = [(); 2].map(|()| cut(dice.pick(&VALUES)));
    let (cell, offset) = (dice.pick(&CELLS), dice.pick(&[[0, 0, 0], [15, 15, 15], [3, 4, 5]]));
    let centre = [0, 1, 2].map(|axis| i64::from(cell[axis]) * 16 + offset[axis]);
    let (radius, is_sphere) = (dice.pick(&[0, 1, 3, 4]), dice.below(2) == 0);
    let unpaged = dice.pick(&[
        Unpaged::Keep,
        Unpaged::Keep,
        Unpaged::Zeros,
        Unpaged::Skip,
        Unpaged::Overrides,
    ]);
    let frame = match dice.below(12) {
        0 if !is_sphere => VoxelBox::of_chunk(cell),
        _ => VoxelBox::new(centre, centre).grown(radius),
    };
    let limits = match dice.below(4) {
        0 => VoxelBox::new(frame.min(), [centre[0], frame.max()[1], centre[2] + 1]),
        _ => frame,
    };
    let brush = if is_sphere { Brush::sphere(centre, radius) } else { frame.into() }
        .within(limits)
        .unpaged(unpaged);
    let is_odd = |at: [i64; 3]| (at[0] + at[1] * at[2]) % 2 != 0;
    let pattern = |at: [i64; 3]| if at[0] % 3 == 0 { value } else { other };
    let (buffer, mask): (Vec<_>, Vec<_>) =
        voxels_of(frame).map(|at| (pattern(at), is_odd(at))).unzip();
    let action = dice.below(6);
    let changed = match action {
        0 | 1 => tx.fill(field, brush, value),
        2 => tx.replace(field, brush, &[other, cut(1)], value),
        3 => tx.write_box(field, brush, &buffer, Leave::Value(other)),
        4 => tx.write_box(field, brush, &buffer, Leave::Masked(&mask)),
        _ => tx.edit_box(field, brush, |part, values| {
            voxels_of(part)
                .zip(values)
                .filter(|(at, _)| is_odd(*at))
                .for_each(|(_, own)| *own = value)
        }),
    }?;

    let mut news = BTreeMap::<Coord, Vec<_>>::new();
    for at in voxels_of(frame).filter(|&at| limits.contains(at)) {
        let distance: i64 = (0..3).map(|axis| (at[axis] - centre[axis]).pow(2)).sum();
        let old = layer.get(plain, at);
        let shown = cut(old.unwrap_or(0));
        let new = match action {
            _ if is_sphere && distance > i64::from(radius).pow(2) => None,
            _ if layer.skips(plain, at, unpaged, [2, 5].contains(&action)) => None,
            0 | 1 => Some(value),
            2 => [other, cut(1)].contains(&shown).then_some(value),
            3 => Some(pattern(at)).filter(|&new| new != other),
            4 => (!is_odd(at)).then(|| pattern(at)),
            _ => (is_odd(at) && shown != value).then_some(value),
        };
        if let Some(new) = new.map(Into::into).filter(|&new| Some(new) != old) {
            news.entry(place_of(at).0).or_default().push((at, new));
        }
    }
    assert_eq!(changed, news.values().flatten().count() as u64);
    for (cell, voxels) in news {
        let landing = landing(plain, cell, unpaged, voxels.len());
        voxels.into_iter().for_each(|(at, new)| layer.set(plain, at, new, landing));
    }
    let mut read = vec![value; frame.grown(1).volume()];
    _ = tx.read_box(field, frame.grown(1), &mut read)?;
    assert!(
        voxels_of(frame.grown(1))
            .zip(read)
            .all(|(at, read)| layer.get(plain, at).unwrap_or(0) == read.into())
    );
    Ok(())
}
