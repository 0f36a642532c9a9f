//! Gives the server its blocks.

use zstd::bulk::Compressor;

use crate::error::Result;
use crate::interchange::exported::Tally;
use crate::interchange::luanti::block::Block;
use crate::interchange::luanti::block_maker::{BlockMaker, has_nodes, opaque_block};
use crate::{Coord, Scope, Snapshot, Store};

/// A block only crosses a socket, so the least work is best.
const ZSTD_LEVEL: i32 = -50;
/// The server shows it as an unknown node.
const UNNAMED: &str = "chunkvault:unnamed";

pub(super) struct BlocksOut {
    store: Store,
    scope: Scope,
    maker: BlockMaker,
    compressor: Compressor<'static>,
    /// The last three places that were asked for, the latest first.
    trail: [Coord; 3],
    ready: Option<Ready>,
}

/// A block that was made before it was asked for.
struct Ready {
    at: Coord,
    revision: u64,
    block: Option<Vec<u8>>,
}

fn maker_for(snapshot: &Snapshot, scope: &Scope) -> Result<BlockMaker> {
    let mut maker = BlockMaker::new(snapshot, scope, true)?;
    maker.has_records = true;
    Ok(maker)
}

fn unnamed_ids(block: &Block) -> Vec<u16> {
    let highest = block.ids.iter().fold(0, |highest, &id| highest.max(id));
    if block.names.len() > usize::from(highest) {
        return Vec::new();
    }
    (0..=highest).filter(|id| block.names.iter().all(|(named, _)| named != id)).collect()
}

impl BlocksOut {
    pub fn new(store: &Store) -> Result<Self> {
        let scope = store.scope("")?;
        let maker = maker_for(&store.snapshot()?, &scope)?;
        let compressor = Compressor::new(ZSTD_LEVEL)?;
        Ok(Self {
            store: store.clone(),
            scope,
            maker,
            compressor,
            trail: Default::default(),
            ready: None,
        })
    }

    /// The server keeps what it has loaded, so our cache would only hold it twice.
    fn snapshot(&self) -> Result<Snapshot> {
        Ok(Snapshot { cached: false, ..self.store.snapshot()? })
    }

    pub fn read(&mut self, at: Coord) -> Result<Option<Vec<u8>>> {
        let snapshot = self.snapshot()?;
        self.trail = [at, self.trail[0], self.trail[1]];
        match self.ready.take() {
            Some(ready) if (ready.at, ready.revision) == (at, snapshot.revision()) => {
                Ok(ready.block)
            }
            _ => self.make(&snapshot, at),
        }
    }

    /// If the server is reading along a line, makes the next block while it unpacks the last.
    pub fn read_ahead(&mut self) {
        let [last, second, third] = self.trail;
        let beyond = |from: Coord, to: Coord| [0, 1, 2].map(|axis| 2 * to[axis] - from[axis]);
        if beyond(third, second) != last || last == second {
            return;
        }
        let at = beyond(second, last);
        // A failure comes again, and is reported, if the block is asked for.
        self.ready = self.snapshot().ok().and_then(|snapshot| {
            Some(Ready { at, revision: snapshot.revision(), block: self.make(&snapshot, at).ok()? })
        });
    }

    fn make(&mut self, snapshot: &Snapshot, at: Coord) -> Result<Option<Vec<u8>>> {
        let Some(chunk) = snapshot.chunk(&self.scope, at)? else { return Ok(None) };
        if !has_nodes(&chunk) {
            return opaque_block(snapshot, &self.scope, &chunk);
        }
        let mut block = self.maker.block(snapshot, chunk.clone(), &mut Tally::default())?;
        if !unnamed_ids(&block).is_empty() {
            self.maker = maker_for(snapshot, &self.scope)?;
            block = self.maker.block(snapshot, chunk, &mut Tally::default())?;
            for id in unnamed_ids(&block) {
                log::warn!(
                    "{} has a type without a name, which becomes {UNNAMED}",
                    self.scope.chunk_name(at)
                );
                block.names.push((id, UNNAMED.into()));
            }
        }
        block.encode(&mut self.compressor).map(Some)
    }

    pub fn each_place(&self, mut visit: impl FnMut(Coord) -> Result<()>) -> Result<()> {
        for found in self.store.snapshot()?.heads(&self.scope, crate::Area::ALL) {
            let (at, head) = found?;
            if head.has_content() {
                visit(at)?;
            }
        }
        Ok(())
    }
}
