use super::{Chunk, ChunkData};

/// Caps the overrides that one reply carries. No read truncates by itself: pass each chunk of the
/// reply through [`spend`](Self::spend), in order.
#[derive(Clone, Debug)]
pub struct OverrideBudget {
    per_chunk: usize,
    left: usize,
}

impl OverrideBudget {
    /// At most `per_chunk` overrides in a chunk, and `in_all` in the reply.
    pub fn new(per_chunk: usize, in_all: usize) -> Self {
        Self { per_chunk, left: in_all }
    }

    /// The chunk with as many of its earliest-written overrides as the budget still allows.
    pub fn spend(&mut self, chunk: Chunk) -> Chunk {
        let (allowed, count) = (self.per_chunk.min(self.left), chunk.overrides().len());
        self.left -= allowed.min(count);
        if count <= allowed {
            return chunk;
        }
        let mut cut = ChunkData::new(chunk.at(), *chunk.head(), chunk.0.home, chunk.0.page.clone());
        for (position, entry) in chunk.overrides_as_written().into_iter().take(allowed) {
            cut.insert(position, entry.clone());
        }
        // The head goes on describing the stored chunk, which is how truncation shows.
        cut.head = *chunk.head();
        cut.into()
    }
}

impl Default for OverrideBudget {
    /// 65,536 a chunk and 262,144 in all.
    fn default() -> Self {
        Self::new(1 << 16, 1 << 18)
    }
}
