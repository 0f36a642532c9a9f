use crate::page::Samples;

/// How a channel's values come to be, which decides what a write to it means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ChannelKind {
    /// They are content, such as a distance field or a colour. A write is an edit like that of a
    /// type: it is recorded, and moves the chunk's revisions and origin.
    Authored,
    /// The game can work them out again, as it can light. A write is never recorded and never a
    /// conflict, and leaves the chunk's head alone.
    Derived,
}

/// What a scope has declared about a channel.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ChannelInfo {
    /// Its name, by which channels are matched between scopes.
    pub name: String,
    /// The bits of a value: 8, 16 or 32.
    pub bits: u8,
    /// Whether it is authored or derived.
    pub kind: ChannelKind,
    /// The value of a voxel that was never written.
    pub default: u32,
    /// Its place among the scope's channels.
    pub(crate) number: u8,
}

impl ChannelInfo {
    pub(crate) fn width(&self) -> usize {
        usize::from(self.bits / 8)
    }

    /// Its bit in a set of channels.
    pub(crate) fn bit(&self) -> u32 {
        1 << self.number
    }

    pub(crate) fn is_derived(&self) -> bool {
        self.kind == ChannelKind::Derived
    }

    /// A page that has only the default is never stored.
    pub(crate) fn is_default(&self, page: &Samples) -> bool {
        page.only_value() == Some(self.default)
    }

    pub(crate) fn describe(&self) -> String {
        let kind = if self.is_derived() { "derived" } else { "authored" };
        format!("{kind}, of {} bits, with the default {}", self.bits, self.default)
    }
}

/// The numbers of a set's channels, ascending.
pub(crate) fn channel_numbers(mut set: u32) -> impl Iterator<Item = u8> {
    std::iter::from_fn(move || {
        let number = (set != 0).then(|| set.trailing_zeros() as u8)?;
        set &= set - 1;
        Some(number)
    })
}
