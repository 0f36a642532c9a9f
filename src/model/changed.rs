use super::ChannelInfo;

/// Which parts of a chunk were written, in a [`ViewEvent`](crate::ViewEvent). A store that follows
/// another process cannot tell, and names them all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ChangedParts {
    /// The page or an override: the chunk needs a new mesh.
    pub types: bool,
    /// The chunk's state.
    pub state: bool,
    /// A LOD.
    pub lods: bool,
    pub(crate) channels: u32,
}

impl ChangedParts {
    pub(crate) const ANY: Self = Self { types: true, state: true, lods: true, channels: u32::MAX };

    /// Whether its page of this [channel](crate::Channel::info) was.
    pub fn channel(&self, channel: &ChannelInfo) -> bool {
        self.channels & channel.bit() != 0
    }

    /// Whether its page of any channel was.
    pub fn any_channel(&self) -> bool {
        self.channels != 0
    }

    pub(crate) fn overlaps(&self, other: Self) -> bool {
        self.types && other.types
            || self.state && other.state
            || self.lods && other.lods
            || self.channels & other.channels != 0
    }

    pub(crate) fn add(&mut self, other: Self) {
        self.types |= other.types;
        self.state |= other.state;
        self.lods |= other.lods;
        self.channels |= other.channels;
    }
}
