//! What all writes by box and brush have in common: going from chunk to chunk, and storing what changed.

use crate::access::Transaction;
use crate::channels::field::Source;
use crate::chunks::cells::has_content;
use crate::chunks::drafting::Visibility::Noted;
use crate::error::{Error, Result};
use crate::format::Flag;
use crate::keys::{Area, Coord, VoxelBox};
use crate::model::{Brush, Cell, Chunk, Unpaged};
use crate::page::{Canvas, PAGE_BYTES, Sample, Samples, Window, position_of};
use crate::runtime::Scope;

/// Up to this many voxels that reach into a generator's land are kept as overrides, so that the
/// chunk has no page until it has its terrain. More would take too much room that way.
const MAX_EARLY_OVERRIDES: usize = PAGE_BYTES / 4;

/// Whether what a stroke writes depends on what is there.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Writes {
    Always,
    ByOldValue,
}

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
    /// The cells that this transaction's brushes have left out, wholly or in part: for
    /// [`Unpaged::Skip`], or because a [replace](Self::replace) cannot know what is not generated.
    pub fn skipped(&self) -> impl ExactSizeIterator<Item = (&Scope, Coord)> {
        self.skipped.iter().map(|(scope, at)| (scope, *at))
    }

    /// Lets `draw` decide on each chunk under a brush. Returns how many voxels changed.
    pub(crate) fn paint<T: Sample>(
        &mut self,
        source: Source<'_>,
        brush: Brush,
        writes: Writes,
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
            let cell = self.cell_of(source.scope, at, chunk.as_ref())?;
            (stroke.at, stroke.written) = (at, cover);
            if cell != Cell::Generated {
                if cell == Cell::Unknown
                    && brush.unpaged != Unpaged::Skip
                    && writes == Writes::ByOldValue
                {
                    // It is refused like any other write, whatever it would have found.
                    self.admit_empty_cell(source.scope, at)?;
                }
                let open = self.open_voxels(source, chunk.as_ref(), brush.unpaged, writes)?;
                stroke.written.iter_mut().zip(open).for_each(|(is, is_open)| *is &= is_open);
                if stroke.written != cover {
                    self.skipped.insert((source.scope.clone(), at));
                }
                if stroke.written == [false; PAGE_BYTES] {
                    continue;
                }
            }
            source.copy(chunk.as_ref(), &Window::PAGE, &mut stroke.old)?;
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

    /// The voxels that a stroke may write in a cell that is not generated.
    fn open_voxels(
        &mut self,
        source: Source<'_>,
        chunk: Option<&Chunk>,
        unpaged: Unpaged,
        writes: Writes,
    ) -> Result<Cover> {
        let is_terrain_to_come = match unpaged {
            Unpaged::Skip => return Ok([source.channel.is_some() && has_content(chunk); _]),

            Unpaged::Zeros => false,
            Unpaged::Keep => self.has_generator(source.scope)?,
            Unpaged::Overrides => true,
        };
        Ok(match chunk {
            _ if writes == Writes::Always || !is_terrain_to_come => [true; _],
            None => [false; _],
            Some(chunk) if source.channel.is_some() => [source.is_stored_in(chunk); _],
            Some(chunk) => chunk.0.written(),
        })
    }
}

/// Where the types of a stroke are stored.
#[derive(Clone, Copy, PartialEq)]
enum Landing {
    Page,
    /// In a page that gets 0 wherever nothing is written.
    WholePage,
    Overrides,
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
        let count = self.keep_news(chunk.as_ref(), written);
        if count == 0 {
            return Ok(0);
        }
        let landing = self.landing(tx, chunk.as_ref(), count.into())?;
        if landing == Landing::Overrides {
            drop(chunk);
            return self.store_as_overrides(tx, written).map(|()| count);
        }
        let mut canvas = Canvas::of(chunk.as_ref().and_then(|chunk| chunk.0.page.as_ref()));
        overlay(&mut canvas.types, self.new, written);
        for (is_written, &is_new) in canvas.written.iter_mut().zip(&*written) {
            *is_written |= is_new | (landing == Landing::WholePage);
        }
        let outdated = chunk.map(|chunk| chunk.0.overridden(written)).unwrap_or_default();
        tx.edit(self.scope, self.at, Noted, |editor| {
            editor.changed_in_bulk();
            outdated.into_iter().for_each(|position| editor.remove_override(position));
            canvas.to_page().into_iter().for_each(|page| editor.patch_page(page));
            Ok(count)
        })
    }

    /// As [`keep_changes`], but where a voxel has no value yet, even a 0 is news.
    fn keep_news(&self, chunk: Option<&Chunk>, written: &mut Cover) -> u16 {
        if chunk.is_some_and(Chunk::is_whole) {
            return keep_changes(written, self.old, self.new);
        }
        let has_value = chunk.map_or([false; _], |chunk| chunk.0.written());
        for (index, is_written) in written.iter_mut().enumerate() {
            *is_written &= !has_value[index] | (self.old[index] != self.new[index]);
        }
        written.iter().map(|&is_written| u16::from(is_written)).sum()
    }

    fn landing(
        &self,
        tx: &mut Transaction<'_>,
        chunk: Option<&Chunk>,
        count: usize,
    ) -> Result<Landing> {
        let has_page = chunk.is_some_and(|chunk| chunk.0.page.is_some());
        let overrides = count + chunk.map_or(0, |chunk| chunk.overrides().len());
        let (has_generator, may_be_sparse) =
            (tx.has_generator(self.scope)?, tx.may_use(Flag::Land));
        Ok(match self.unpaged {
            Unpaged::Zeros => Landing::WholePage,
            _ if has_page || count == PAGE_BYTES && self.unpaged == Unpaged::Keep => Landing::Page,
            Unpaged::Overrides => Landing::Overrides,
            _ if has_generator && (overrides <= MAX_EARLY_OVERRIDES || !may_be_sparse) => {
                Landing::Overrides
            }
            _ if may_be_sparse => Landing::Page,
            _ => Landing::WholePage,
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

pub(crate) fn refuse_off_the_plane(scope: &Scope, planar: bool, area: Area) -> Result<()> {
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
