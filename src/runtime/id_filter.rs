//! A Bloom filter of the directory, which spares a bulk load a random read for each new chunk.

use xxhash_rust::xxh3::xxh3_64;

const FIRST_WORDS: usize = 1 << 10;
const IDS_A_WORD: usize = 4;
/// Each stage is this many times as large as the one before, so that there are few to ask.
const GROWTH: usize = 4;

pub(crate) struct IdFilter {
    /// New ids go into the last.
    stages: Vec<Vec<u64>>,
    ids_in_last: usize,
    /// No stage gets larger. Past that the filter only says yes more often.
    most_words: usize,
}

/// A key's word among so many, and its bits in that.
#[inline]
fn place_of(hash: u64, words: usize) -> (usize, u64) {
    let bits = [0, 6, 12, 18].iter().fold(0, |bits, shift| bits | 1 << (hash >> shift & 63));
    ((hash >> 32) as usize % words, bits)
}

impl IdFilter {
    pub fn new(most_bytes: usize) -> Self {
        let most_words = most_bytes / size_of::<u64>() / GROWTH * (GROWTH - 1);
        Self { stages: vec![vec![0; FIRST_WORDS]], ids_in_last: 0, most_words }
    }

    pub fn insert(&mut self, key: &[u8]) {
        let words = self.stages.last().map_or(0, Vec::len);
        if self.ids_in_last >= words * IDS_A_WORD && words * GROWTH <= self.most_words {
            self.stages.push(vec![0; words * GROWTH]);
            self.ids_in_last = 0;
        }
        if let Some(last) = self.stages.last_mut() {
            let (word, bits) = place_of(xxh3_64(key), last.len());
            last[word] |= bits;
            self.ids_in_last += 1;
        }
    }

    pub fn may_have(&self, key: &[u8]) -> bool {
        let hash = xxh3_64(key);
        self.stages.iter().any(|stage| {
            let (word, bits) = place_of(hash, stage.len());
            stage[word] & bits == bits
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_forgets_no_id_and_stays_within_its_bytes() {
        for (most_bytes, most_false) in [(1 << 20, 3000), (1 << 16, 100_000)] {
            let (mut filter, key) = (IdFilter::new(most_bytes), u64::to_be_bytes);
            (0..100_000).for_each(|id| filter.insert(&key(id)));
            assert!((0..100_000).all(|id| filter.may_have(&key(id))));
            assert!(
                (100_000..200_000).filter(|&id| filter.may_have(&key(id))).count() < most_false
            );
            assert!(8 * filter.stages.iter().map(Vec::len).sum::<usize>() <= most_bytes);
        }
    }
}
