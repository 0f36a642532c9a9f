use super::{Inline, InlineItem};
use crate::keys::RuntimeId;

/// Where a chunk's voxels came from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Origin {
    /// The game made it and could make it again.
    Generated,
    /// It came from another store or format.
    Imported,
    /// Its voxels or state were changed here.
    #[default]
    Edited,
}

/// What the store knows about a chunk besides its voxels. Times are UTC milliseconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Head {
    /// Where the voxels came from.
    pub origin: Origin,
    /// The last writer. 0 is a real user.
    pub owner: Option<u64>,
    /// When the chunk was first written.
    pub created_at: i64,
    /// When it was last written.
    pub updated_at: i64,
    /// When its page or its whole list of overrides was last replaced.
    pub voxels_updated_at: Option<i64>,
    /// When it was last marked as uploaded.
    pub uploaded_at: Option<i64>,
    /// The id that another system gave it.
    pub outside_id: Option<u64>,
    pub(crate) id: RuntimeId,
    pub(crate) revision: u64,
    pub(crate) voxel_revision: u64,
    pub(crate) contents: Contents,
}

/// What a chunk has besides its page, so that plain terrain costs one row to read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Contents {
    pub overrides: u32,
    /// Changes with every rewrite of an override, so an outdated row does not pass for the real one.
    pub order_sum: u64,
    pub has_state: bool,
    pub lods: u32,
    /// The state and the LODs, unpacked.
    pub blob_bytes: u32,
    /// A bit for each channel of which it has a page.
    pub channels: u32,
    /// Those of the above that have no row.
    pub inline: Inline,
}

impl Contents {
    /// What the other tables hold of it.
    #[inline]
    pub fn in_rows(self) -> Self {
        let mut rows = Self { inline: Inline::default(), ..self };
        for item in self.inline.items() {
            match item {
                InlineItem::Fill(number, _) => rows.channels &= !(1 << number),
                InlineItem::State(state) => {
                    rows.has_state = false;
                    rows.blob_bytes = rows.blob_bytes.wrapping_sub(state.len() as u32);
                }
            }
        }
        rows
    }

    /// The reverse of [`in_rows`](Self::in_rows). A part that has a row is not taken from `inline`.
    pub fn with_inline(mut self, inline: Inline) -> Self {
        for item in inline.items() {
            match item {
                InlineItem::Fill(number, _) if self.channels >> number & 1 == 0 => {
                    self.channels |= 1 << number;
                }
                InlineItem::State(state) if !self.has_state => {
                    self.has_state = true;
                    self.blob_bytes = self.blob_bytes.wrapping_add(state.len() as u32);
                }
                _ => continue,
            }
            self.inline.push(item);
        }
        self
    }
}

impl Head {
    /// What is stored in place of the revision of a chunk that has no content.
    pub(crate) const NO_CONTENT: u64 = 0;

    /// The chunk's runtime id.
    pub fn id(&self) -> RuntimeId {
        self.id
    }

    /// The revision of the commit that last changed the chunk. Writes to a
    /// [derived](crate::ChannelKind::Derived) channel do not count: after those alone it is 0.
    pub fn revision(&self) -> u64 {
        self.revision
    }

    /// The revision of the commit that last wrote its voxels. Give it to [`Lod::new`](super::Lod::new).
    pub fn voxel_revision(&self) -> u64 {
        self.voxel_revision
    }

    /// How many overrides the stored chunk has.
    pub fn override_count(&self) -> usize {
        self.contents.overrides as usize
    }

    /// Whether the chunk has state.
    pub fn has_state(&self) -> bool {
        self.contents.has_state
    }

    /// How many LOD levels it has.
    pub fn lod_count(&self) -> usize {
        self.contents.lods as usize
    }

    /// False for a chunk that only holds values of [derived](crate::ChannelKind::Derived) channels,
    /// such as light that fell into an empty cell. To a writer, to history and to a remote, such a
    /// chunk is as good as absent.
    pub fn has_content(&self) -> bool {
        self.revision != Self::NO_CONTENT
    }

    /// The revision, if it [has content](Self::has_content).
    pub(crate) fn authored_revision(&self) -> Option<u64> {
        self.has_content().then_some(self.revision)
    }

    pub(crate) fn new(id: RuntimeId, revision: u64, now: i64) -> Self {
        Self {
            origin: Origin::Edited,
            owner: None,
            created_at: now,
            updated_at: now,
            voxels_updated_at: None,
            uploaded_at: None,
            outside_id: None,
            id,
            revision,
            voxel_revision: revision,
            contents: Contents::default(),
        }
    }
}
