//! What all writes by box and brush have in common: going from chunk to chunk, and storing what changed.

use super::field::Source;
use crate::error::{Error, Result};
use crate::keys::{Area, Coord, VoxelBox};
use crate::model::{Brush, Chunk, Unpaged};
use crate::page::{PAGE_BYTES, Page, Sample, Samples, Window, index_of, position_of};
use crate::store::chunks::drafting::Visibility::Noted;
use crate::store::{Scope, Transaction};

/// A flag for each voxel of a page.
pub(super) type Cover = [bool; PAGE_BYTES];

/// One chunk under a brush.
pub(crate) struct Stroke<T> {
    pub at: Coord,
    /// What the brush's bounds cover of the chunk.
    pub part: VoxelBox,
    /// The values now, with the overrides applied.
    pub old: [T; PAGE_BYTES],
    /// The values to write. They count only where `written` is set.
    pub new: [T; PAGE_BYTES],
    /// At first, the voxels under the brush.
    pub written: Cover,
}

impl Transaction<'_> {
    /// Lets `draw` decide on each chunk under a brush. Returns how many voxels changed.
    pub(crate) fn paint<T: Sample>(
        &mut self,
        source: Source<'_>,
        brush: Brush,
        draw: &mut dyn FnMut(&mut Stroke<T>),
    ) -> Result<u64> {
        source.admit(&self.snapshot)?;
        let planar = self.writable(source.scope)?.planar;
        let Some(bounds) = brush.bounds() else { return Ok(0) };
        let area = source.chunks_of(bounds)?;
        refuse_off_the_plane(source.scope, planar, area)?;
        let blank = [T::cut(0); PAGE_BYTES];
        let mut stroke =
            Stroke { at: area.min(), part: bounds, old: blank, new: blank, written: [false; _] };
        let mut changed = 0;
        for at in area.cells_by_row() {
            let Some(cover) = brush.cover(at) else { continue };
            let chunk = self.chunk_with(source.scope, at, source.wanted())?;
            let has_page = chunk.as_ref().is_some_and(|chunk| match source.channel {
                Some(_) => chunk.head().authored_revision().is_some(),
                None => chunk.0.page.is_some(),
            });
            if !has_page && brush.unpaged == Unpaged::Skip {
                continue;
            }
            source.copy(chunk.as_ref(), &Window::PAGE, &mut stroke.old)?;
            (stroke.at, stroke.written) = (at, cover);
            stroke.part = bounds.intersection(VoxelBox::of_chunk(at)).unwrap_or(bounds);
            draw(&mut stroke);
            changed += u64::from(match source.channel {
                Some(channel) => {
                    let count = keep_changes(&mut stroke.written, &stroke.old, &stroke.new);
                    if count > 0 {
                        overlay(&mut stroke.old, &stroke.new, &stroke.written);
                        self.put_samples(channel, at, Some(Samples::new(&stroke.old)))?;
                    }
                    count
                }
                None => {
                    let [old, new] = [&stroke.old, &stroke.new].map(bytemuck::cast_ref);
                    let types =
                        TypeStroke { scope: source.scope, at, old, new, unpaged: brush.unpaged };
                    self.attempt(|tx| types.store(tx, chunk, &mut stroke.written))?
                }
            });
        }
        Ok(changed)
    }
}

struct TypeStroke<'a> {
    scope: &'a Scope,
    at: Coord,
    old: &'a [u16; PAGE_BYTES],
    new: &'a [u16; PAGE_BYTES],
    unpaged: Unpaged,
}

impl TypeStroke<'_> {
    fn store(
        &self,
        tx: &mut Transaction<'_>,
        chunk: Option<Chunk>,
        written: &mut Cover,
    ) -> Result<u16> {
        let page = chunk.as_ref().and_then(|chunk| chunk.0.page.as_ref());
        let count = match page {
            Some(_) => keep_changes(written, self.old, self.new),
            // Without a page a voxel has no value, so even a 0 is news, unless an override has it.
            None => {
                let overridden = chunk.as_ref().map(|chunk| chunk.0.overridden(written));
                for index in overridden.into_iter().flatten().filter_map(index_of) {
                    written[index] = self.old[index] != self.new[index];
                }
                written.iter().map(|&is_written| u16::from(is_written)).sum()
            }
        };
        if count == 0 {
            return Ok(0);
        }
        if page.is_none() && self.unpaged == Unpaged::Overrides {
            drop(chunk);
            return self.store_as_overrides(tx, written).map(|()| count);
        }
        let mut types = page.map_or([0; PAGE_BYTES], |page| page.types().to_array());
        overlay(&mut types, self.new, written);
        let outdated = chunk.map(|chunk| chunk.0.overridden(written)).unwrap_or_default();
        tx.edit(self.scope, self.at, Noted, |editor| {
            editor.changed_in_bulk();
            outdated.into_iter().for_each(|position| editor.remove_override(position));
            editor.patch_page(Page::from_types(&types));
            Ok(count)
        })
    }

    fn store_as_overrides(&self, tx: &mut Transaction<'_>, written: &Cover) -> Result<()> {
        tx.edit(self.scope, self.at, Noted, |editor| {
            editor.changed_in_bulk();
            for index in (0..PAGE_BYTES).filter(|&index| written[index]) {
                let entry = editor.written_now(self.new[index].into());
                editor.set_override(position_of(index), entry)?;
            }
            Ok(())
        })
    }
}

pub(super) fn refuse_off_the_plane(scope: &Scope, planar: bool, area: Area) -> Result<()> {
    match planar && (area.min()[1], area.max()[1]) != (0, 0) {
        true => Err(Error::invalid(format_args!("{scope} is planar, so y goes from 0 to 15 only"))),
        false => Ok(()),
    }
}

/// Clears the flags of the voxels that would stay as they are, and counts the others.
pub(crate) fn keep_changes<T: Sample>(
    written: &mut Cover,
    old: &[T; PAGE_BYTES],
    new: &[T; PAGE_BYTES],
) -> u16 {
    let mut count = 0;
    for ((is_written, old), new) in written.iter_mut().zip(old).zip(new) {
        *is_written &= old != new;
        count += u16::from(*is_written);
    }
    count
}

pub(crate) fn overlay<T: Sample>(
    page: &mut [T; PAGE_BYTES],
    new: &[T; PAGE_BYTES],
    written: &Cover,
) {
    for ((value, &new), &is_written) in page.iter_mut().zip(new).zip(written) {
        *value = if is_written { new } else { *value };
    }
}
