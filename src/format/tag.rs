//! What goes into a chunk's tag. Server and client each work it out, so it is part of the format.

use xxhash_rust::xxh3::xxh3_64;

use super::Writer;
use super::wire::{write_lods, write_voxel};
use crate::model::{Tag, WireChunk};
use crate::page::{PAGE_BYTES, Sample, by_width};

/// Of the values in little-endian order.
fn digest<T: Sample>(values: &[T; PAGE_BYTES]) -> [u8; 8] {
    let bytes: &[u8] = bytemuck::cast_slice(values);
    if cfg!(target_endian = "little") {
        return xxh3_64(bytes).to_le_bytes();
    }
    let swapped = bytes.chunks(size_of::<T>()).flat_map(|value| value.iter().rev().copied());
    xxh3_64(&Vec::from_iter(swapped)).to_le_bytes()
}

impl WireChunk {
    /// The [`Tag`] of its content. Its coordinate and revision do not count, nor whether a type is
    /// in the page or in an override.
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let store = Store::in_memory()?;
    /// # let world = store.scope("")?;
    /// # store.write(|tx| tx.put_page(&world, [0, 0, 0], &[1; 4096]))?;
    /// let bytes = store.snapshot()?.wire_bytes(&world, [0, 0, 0], &WireParts::new())?.expect("it exists");
    /// println!("ETag: {:x}", WireChunk::from_bytes(&bytes)?.tag().0);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn tag(&self) -> Tag {
        let (mut out, mut types) = (Writer(Vec::with_capacity(64)), [0; PAGE_BYTES]);
        self.resolved_types(&mut types);
        let written = self.written();
        out.flags([written.is_some(), self.state.is_some()]).raw(&digest(&types));
        out.when(written, |out, written| out.raw(&digest(&written.map(u8::from))));
        let extras = self.extras();
        out.count(extras.len());
        for (position, voxel) in extras {
            write_voxel(&mut out, position, voxel);
        }
        out.when(self.state.as_deref(), Writer::bytes);
        write_lods(&mut out, &self.lods);
        for (name, page) in &self.channels {
            let values = by_width!(page.width(), T => page.values::<T>().map(digest));
            out.text(name).count(page.width()).raw(&values.unwrap_or_default());
        }
        Tag(xxh3_64(&out.0))
    }
}
