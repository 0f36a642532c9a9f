//! The new pages of a transaction, encoded a batch at a time by whichever thread comes first.

use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use crate::page::Page;

/// Waking a worker takes as long as encoding a few pages.
pub(crate) const BATCH_PAGES: usize = 64;
const USUAL_PAGE_BYTES: usize = 640;

#[derive(Default)]
pub(crate) struct Batch {
    /// They go once they are encoded.
    pages: Mutex<Vec<Page>>,
    encoded: OnceLock<Encodings>,
}

pub(crate) struct Encodings {
    bytes: Vec<u8>,
    /// Where each begins, and where the last ends.
    starts: Vec<usize>,
}

/// A draft's page in a batch.
pub(crate) struct Ticket {
    batch: Arc<Batch>,
    place: usize,
}

impl Ticket {
    pub fn bytes(&self) -> &[u8] {
        let Encodings { bytes, starts } = self.batch.encode();
        &bytes[starts[self.place]..starts[self.place + 1]]
    }
}

impl Batch {
    /// Gives each page's owner its ticket. `None` if there are no pages.
    pub fn of<'a>(
        wanted: impl Iterator<Item = (&'a Page, &'a mut Option<Ticket>)>,
    ) -> Option<Arc<Self>> {
        let (mut batch, mut pages) = (None::<Arc<Self>>, Vec::with_capacity(BATCH_PAGES));
        for (page, ticket) in wanted {
            *ticket =
                Some(Ticket { batch: batch.get_or_insert_default().clone(), place: pages.len() });
            pages.push(page.clone());
        }
        batch.inspect(|batch| *batch.pages.lock() = pages)
    }

    pub fn encode(&self) -> &Encodings {
        self.encoded.get_or_init(|| {
            let mut pages = self.pages.lock();
            let mut bytes = Vec::with_capacity(pages.len() * USUAL_PAGE_BYTES);
            let mut starts = Vec::with_capacity(pages.len() + 1);
            for page in pages.iter() {
                starts.push(bytes.len());
                page.with_encoded(|encoded| bytes.extend_from_slice(encoded));
            }
            starts.push(bytes.len());
            *pages = Vec::new();
            Encodings { bytes, starts }
        })
    }
}
