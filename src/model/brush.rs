use crate::keys::{Coord, VoxelBox};
use crate::page::{PAGE_BYTES, Within};

/// The voxels that a [fill](crate::Transaction::fill) or another bulk edit may write: a box or a
/// sphere. A plain [`VoxelBox`] serves as one too.
///
/// ```
/// use chunkvault::{Brush, Unpaged};
///
/// let crater = Brush::sphere([100, 64, -20], 6).unpaged(Unpaged::Skip);
/// assert_eq!(crater.bounds().map(|bounds| bounds.size()), Some([13; 3]));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Brush {
    /// Around the whole shape, however it was clipped.
    pub(crate) frame: VoxelBox,
    bounds: Option<VoxelBox>,
    sphere: Option<([i64; 3], u32)>,
    pub(crate) unpaged: Unpaged,
}

/// What a [`Brush`] does in a [cell](crate::Cell) that is not generated.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Unpaged {
    /// Its voxels are written, and no others. The [generator](crate::Transaction::generate_page)
    /// fills the rest when it comes, and in a scope that has none the rest reads as 0.
    #[default]
    Keep,
    /// The rest of the cell becomes 0, so that it is generated.
    Zeros,
    /// The cell is left as it is, and [reported](crate::Transaction::skipped). So is an unknown one. A
    /// write to a channel skips only the cells that have no [content](crate::chunks::Head::has_content).
    Skip,
    /// As `Keep`, but the voxels always become overrides, with author and time.
    Overrides,
}

impl Brush {
    /// The voxels that are at most `radius` from `centre`.
    pub fn sphere(centre: [i64; 3], radius: u32) -> Self {
        Self {
            sphere: Some((centre, radius)),
            ..VoxelBox::new(centre, centre).grown(radius).into()
        }
    }

    /// Sets what happens in cells that are not generated.
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let store = Store::in_memory()?;
    /// # let world = store.scope("")?;
    /// let leaves = Brush::sphere([15, 70, 8], 3).unpaged(Unpaged::Overrides);
    /// store.write_as(&Intent::generated(), |tx| tx.fill(&world, leaves, 18))?;
    /// assert!(store.chunk(&world, [1, 4, 0])?.is_some_and(|next_door| next_door.types().is_none()));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn unpaged(self, unpaged: Unpaged) -> Self {
        Self { unpaged, ..self }
    }

    /// Leaves out what lies outside a box, such as a claim or the world's floor.
    ///
    /// ```
    /// # use chunkvault::*;
    /// let dome = Brush::sphere([0, 64, 0], 10).within(VoxelBox::new([-10, 64, -10], [10, 74, 10]));
    /// assert_eq!(dome.bounds().map(|bounds| bounds.size()), Some([21, 11, 21]));
    /// ```
    pub fn within(self, limits: VoxelBox) -> Self {
        Self { bounds: self.bounds.and_then(|bounds| bounds.intersection(limits)), ..self }
    }

    /// The box around it, unless [`within`](Self::within) has left nothing.
    pub fn bounds(&self) -> Option<VoxelBox> {
        self.bounds
    }

    /// A flag for each voxel of a chunk that its bounds touch, unless it misses them all.
    pub(crate) fn cover(&self, at: Coord) -> Option<[bool; PAGE_BYTES]> {
        let part = Within::of(self.bounds?, at);
        let Some((centre, radius)) = self.sphere else { return Some(part.cover()) };
        let [x, y, z]: [i64; 3] = std::array::from_fn(|i| centre[i] - i64::from(at[i]) * 16);
        let squared = |place: usize, centre: i64| (place as i64).abs_diff(centre).pow(2);
        let (mut cover, mut is_hit) = ([false; PAGE_BYTES], false);
        for slice in part.start[2]..part.end[2] {
            let left = u64::from(radius).pow(2) - squared(slice, z);
            for row in part.start[1]..part.end[1] {
                let Some(left) = left.checked_sub(squared(row, y)) else { continue };
                let reach = left.isqrt() as i64;
                let [start, end] = [x - reach, x + reach + 1]
                    .map(|end| end.clamp(part.start[0] as i64, part.end[0] as i64) as u8);
                cover.as_chunks_mut::<16>().0[row + 16 * slice] =
                    std::array::from_fn(|x| (start..end).contains(&(x as u8)));
                is_hit |= start < end;
            }
        }
        is_hit.then_some(cover)
    }
}

impl From<VoxelBox> for Brush {
    fn from(voxels: VoxelBox) -> Self {
        Self { frame: voxels, bounds: Some(voxels), sphere: None, unpaged: Unpaged::default() }
    }
}
