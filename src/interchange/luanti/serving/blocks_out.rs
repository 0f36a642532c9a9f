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
        Ok(Self { store: store.clone(), scope, maker, compressor: Compressor::new(ZSTD_LEVEL)? })
    }

    pub fn read(&mut self, at: Coord) -> Result<Option<Vec<u8>>> {
        // The server keeps what it has loaded, so our cache would only hold it twice.
        let snapshot = Snapshot { cached: false, ..self.store.snapshot()? };
        let Some(chunk) = snapshot.chunk(&self.scope, at)? else { return Ok(None) };
        if !has_nodes(&chunk) {
            return opaque_block(&snapshot, &self.scope, &chunk);
        }
        let mut block = self.maker.block(&snapshot, chunk.clone(), &mut Tally::default())?;
        if !unnamed_ids(&block).is_empty() {
            self.maker = maker_for(&snapshot, &self.scope)?;
            block = self.maker.block(&snapshot, chunk, &mut Tally::default())?;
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
