//! A chunk's parts that are so small that a row of their own would be mostly key.
#![deny(clippy::indexing_slicing, clippy::unwrap_used)]

const CAPACITY: usize = 15;
const STATE_TAG: u8 = 0x80;

/// A short state, and channels that have one value throughout. They lie in the head's row until
/// they are next written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Inline {
    /// Zeros past `length`.
    bytes: [u8; CAPACITY],
    length: u8,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum InlineItem<'a> {
    State(&'a [u8]),
    /// A channel's number, and its value in 1, 2 or 4 bytes, little-endian.
    Fill(u8, &'a [u8]),
}

impl InlineItem<'_> {
    /// A bit of its own: the channel's, or one above those.
    fn bit(self) -> u64 {
        match self {
            Self::State(_) => 1 << 32,
            Self::Fill(number, _) => 1 << number,
        }
    }
}

fn split_item(bytes: &[u8]) -> Option<(InlineItem<'_>, &[u8])> {
    match bytes.split_first()? {
        (&tag @ STATE_TAG.., rest) => {
            let (state, rest) = rest.split_at_checked((tag - STATE_TAG).into())?;
            Some((InlineItem::State(state), rest))
        }
        (&tag @ ..96, rest) => {
            let (value, rest) = rest.split_at_checked(1 << (tag >> 5))?;
            Some((InlineItem::Fill(tag & 31, value), rest))
        }
        _ => None,
    }
}

impl Inline {
    /// `None` unless the bytes are whole items, of which no two are for the same part.
    pub fn from_bytes(mut bytes: &[u8]) -> Option<Self> {
        let (mut inline, mut seen) = (Self::default(), 0);
        inline.bytes.get_mut(..bytes.len())?.copy_from_slice(bytes);
        inline.length = bytes.len() as u8;
        while !bytes.is_empty() {
            let item;
            (item, bytes) = split_item(bytes).filter(|(item, _)| seen & item.bit() == 0)?;
            seen |= item.bit();
        }
        Some(inline)
    }

    pub fn as_bytes(&self) -> &[u8] {
        self.bytes.get(..self.length.into()).unwrap_or_default()
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.length == 0
    }

    pub fn items(&self) -> impl Iterator<Item = InlineItem<'_>> {
        let mut rest = self.as_bytes();
        std::iter::from_fn(move || {
            let item;
            (item, rest) = split_item(rest)?;
            Some(item)
        })
    }

    /// Returns whether there was room. It must not have that part already.
    pub fn push(&mut self, item: InlineItem<'_>) -> bool {
        let (tag, body) = match item {
            InlineItem::State(state) => (STATE_TAG | state.len() as u8, state),
            InlineItem::Fill(number, value) => ((value.len() as u8 / 2) << 5 | number, value),
        };
        let start = usize::from(self.length);
        let Some([first, rest @ ..]) = self.bytes.get_mut(start..=start + body.len()) else {
            return false;
        };
        *first = tag;
        rest.copy_from_slice(body);
        self.length += 1 + body.len() as u8;
        true
    }

    pub fn retain(&mut self, mut keep: impl FnMut(InlineItem<'_>) -> bool) {
        if !self.is_empty() {
            let old = std::mem::take(self);
            old.items().filter(|&item| keep(item)).for_each(|item| _ = self.push(item));
        }
    }

    pub fn state(&self) -> Option<&[u8]> {
        self.items()
            .find_map(|item| if let InlineItem::State(state) = item { Some(state) } else { None })
    }

    /// Each channel's number, the bytes of one of its values, and the value.
    pub fn fills(&self) -> impl Iterator<Item = (u8, usize, u32)> {
        self.items().filter_map(|item| {
            let InlineItem::Fill(number, bytes) = item else { return None };
            Some((
                number,
                bytes.len(),
                bytes.iter().rfold(0, |value, &byte| value << 8 | u32::from(byte)),
            ))
        })
    }

    pub fn fill(&self, channel: u8) -> Option<(usize, u32)> {
        self.fills().find(|(number, ..)| *number == channel).map(|(_, width, value)| (width, value))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_bytes_are_pinned_and_what_does_not_fit_is_refused() {
        let mut inline = Inline::default();
        assert!(
            inline.push(InlineItem::Fill(31, &[1, 2, 3, 4]))
                && inline.push(InlineItem::Fill(2, &[5, 6]))
        );
        assert!(
            !inline.push(InlineItem::State(b"seventh"))
                && inline.push(InlineItem::State(b"desert"))
        );
        assert_eq!(inline.as_bytes(), b"\x5f\x01\x02\x03\x04\x22\x05\x06\x86desert");
        assert_eq!(Inline::from_bytes(inline.as_bytes()), Some(inline));
        assert_eq!(
            [inline.fill(31), inline.fill(2), inline.fill(0)],
            [Some((4, 0x0403_0201)), Some((2, 0x605)), None]
        );
        inline.retain(|item| matches!(item, InlineItem::State(_)));
        assert_eq!(Some(inline), Inline::from_bytes(b"\x86desert"));
        for broken in [
            &b"\x22\x05"[..],
            b"\x01\x07\x21\x07\x07",
            b"\x80\x80",
            b"\x60\0\0\0\0\0\0\0\0",
            &[0x8f; 16],
        ] {
            assert_eq!(Inline::from_bytes(broken), None);
        }
    }
}
