//! What the report of a Minecraft import has beyond that of any other.

/// What an [import](super::import) found in a Minecraft world, over all its dimensions.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct ImportDetails {
    /// Minecraft chunks that were read.
    pub columns: u64,
    /// Those of them that hold more than air.
    pub columns_with_blocks: u64,
    /// Those with blocks that the game had not finished generating. They are imported as they are.
    pub unfinished_columns: u64,
    /// Blocks other than air.
    pub blocks: u64,
    /// Distinct block states other than air, counted in each dimension.
    pub states: u64,
    /// Block entities, each now the state of its voxel.
    pub block_entities: u64,
    /// The files that were kept as they are, such as `level.dat`.
    pub files: u64,
}

impl ImportDetails {
    pub(super) fn add(&mut self, other: Self) {
        self.columns += other.columns;
        self.columns_with_blocks += other.columns_with_blocks;
        self.unfinished_columns += other.unfinished_columns;
        self.blocks += other.blocks;
        self.states += other.states;
        self.block_entities += other.block_entities;
        self.files += other.files;
    }
}
