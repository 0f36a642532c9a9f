//! Points, boxes and brushes, in world voxels.

use chunkvault::{Brush, Unpaged, VoxelBox};

use crate::status::{Outcome, invalid};

/// A voxel's world coordinate.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct CvPoint {
    x: i64,
    y: i64,
    z: i64,
}

impl From<CvPoint> for [i64; 3] {
    fn from(CvPoint { x, y, z }: CvPoint) -> Self {
        [x, y, z]
    }
}

impl From<[i64; 3]> for CvPoint {
    fn from([x, y, z]: [i64; 3]) -> Self {
        Self { x, y, z }
    }
}

/// A box of voxels, with both its corners. In an array for it x runs fastest, then y, then z.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct CvVoxelBox {
    corner: CvPoint,
    opposite: CvPoint,
}

impl From<&CvVoxelBox> for VoxelBox {
    fn from(voxels: &CvVoxelBox) -> Self {
        Self::new(voxels.corner.into(), voxels.opposite.into())
    }
}

/// In a cell that is not generated, the brush's voxels are written and no others. The generator fills
/// the rest when it comes, and in a scope that has none the rest reads as 0.
pub const CV_UNPAGED_KEEP: u8 = 0;
/// Such a cell is left alone, and reported by `cv_commit_skipped`. So is an unknown one.
pub const CV_UNPAGED_SKIP: u8 = 1;
/// As `CV_UNPAGED_KEEP`, but the voxels always become overrides, with author and time.
pub const CV_UNPAGED_OVERRIDES: u8 = 2;
/// The rest of the cell becomes 0, so that it is generated.
pub const CV_UNPAGED_ZEROS: u8 = 3;

/// The voxels that a bulk edit may write: a box, or a sphere.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct CvBrush {
    /// Counts only without `is_sphere`.
    voxels: CvVoxelBox,
    /// With `has_within`, what lies outside this is left out.
    within: CvVoxelBox,
    centre: CvPoint,
    radius: u32,
    is_sphere: bool,
    has_within: bool,
    /// One of the `CV_UNPAGED` values.
    unpaged: u8,
}

impl CvBrush {
    pub(crate) fn get(&self) -> Outcome<Brush> {
        let shape = match self.is_sphere {
            true => Brush::sphere(self.centre.into(), self.radius),
            false => VoxelBox::from(&self.voxels).into(),
        };
        let brush = if self.has_within { shape.within((&self.within).into()) } else { shape };
        Ok(brush.unpaged(match self.unpaged {
            CV_UNPAGED_KEEP => Unpaged::Keep,
            CV_UNPAGED_ZEROS => Unpaged::Zeros,
            CV_UNPAGED_SKIP => Unpaged::Skip,
            CV_UNPAGED_OVERRIDES => Unpaged::Overrides,
            other => return Err(invalid(format!("{other} is no `CV_UNPAGED` value"))),
        }))
    }

    pub(crate) fn cut_to(self, part: VoxelBox) -> Self {
        let within = CvVoxelBox { corner: part.min().into(), opposite: part.max().into() };
        Self { within, has_within: true, ..self }
    }
}
