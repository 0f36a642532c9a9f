//! Reads several sorted sequences of changes as one.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;

use super::change::Change;

pub(crate) type Changes<'a> = Box<dyn Iterator<Item = (&'a [u8], &'a Change)> + 'a>;

/// The newest change to each key, in the order of the keys.
pub(crate) struct Merge<'a> {
    /// Newest first, each with the change that it is at.
    sequences: Vec<(&'a Change, Changes<'a>)>,
    /// The key that each is at, and its index.
    heads: BinaryHeap<Reverse<(&'a [u8], usize)>>,
}

impl<'a> Merge<'a> {
    pub fn new(newest_first: impl Iterator<Item = Changes<'a>>) -> Self {
        let mut merge = Self { sequences: Vec::new(), heads: BinaryHeap::new() };
        for mut sequence in newest_first {
            if let Some((key, change)) = sequence.next() {
                merge.heads.push(Reverse((key, merge.sequences.len())));
                merge.sequences.push((change, sequence));
            }
        }
        merge
    }

    pub fn is_empty(&self) -> bool {
        self.heads.is_empty()
    }

    /// The change to the lowest key, if that key is `wanted`.
    #[inline]
    pub fn next_if(
        &mut self,
        wanted: impl FnOnce(&[u8]) -> bool,
    ) -> Option<(&'a [u8], &'a Change)> {
        let &Reverse((key, newest)) = self.heads.peek().filter(|Reverse((key, _))| wanted(key))?;
        let change = self.sequences[newest].0;
        while let Some(mut head) = self.heads.peek_mut().filter(|head| head.0.0 == key) {
            let (current, rest) = &mut self.sequences[head.0.1];
            match rest.next() {
                Some(next) => (head.0.0, *current) = next,
                None => _ = PeekMut::pop(head),
            }
        }
        Some((key, change))
    }
}
