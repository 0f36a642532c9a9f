//! Writes the server's blocks as chunks and records.

use foldhash::HashSet;
use parking_lot::RwLock;

use crate::error::{Error, Result};
use crate::interchange::LUANTI_SCHEMA;
use crate::interchange::luanti::block::{Block, Header, OPAQUE_MAGIC};
use crate::interchange::luanti::block_maker::has_nodes;
use crate::interchange::luanti::convert::{Converter, Prepared};
use crate::interchange::luanti::database::Schema;
use crate::interchange::luanti::objects::Object;
use crate::interchange::luanti::{AIR, CHANNELS, land};
use crate::limits::MAX_KEY_BYTES;
use crate::maintenance::TypeAssigner;
use crate::runtime::AnyChannel;
use crate::{
    Area, ChannelKind, ChunkUpdate, Coord, Intent, Record, Scope, Snapshot, Store, Transaction,
    TypeInfo,
};

/// Of the commits that the server makes.
pub(super) const CAUSE: &str = "luanti";

/// Gives a store what an import would have.
pub(super) fn furnish(store: &Store) -> Result<()> {
    let scope = store.scope("")?;
    let furnished = store.write_as(&Intent::imported(), |tx| {
        if tx.setting(&scope, LUANTI_SCHEMA)?.is_none() {
            if tx.snapshot().scope_info(&scope)?.chunks > 0 {
                return Err(Error::invalid(
                    "its public scope has chunks, and is no Luanti world; export it to one first",
                ));
            }
            tx.set_setting(&scope, LUANTI_SCHEMA, Some(Schema::Pos.columns().as_bytes()))?;
            tx.set_type(&scope, 0, Some(&TypeInfo::new(AIR, None)))?;
        }
        tx.note_generator(&scope)?;
        CHANNELS.iter().try_for_each(|name| {
            tx.declare_channel(&scope, name, ChannelKind::Authored, 0_u8).map(drop)
        })
    });
    furnished.map(drop)
}

/// What is known of the scope's names. A transaction that does not commit leaves it wrong.
pub(super) struct Names {
    assigner: TypeAssigner,
    types: foldhash::HashMap<String, u16>,
}

impl Names {
    pub fn of(snapshot: &Snapshot, scope: &Scope) -> Result<Self> {
        let mut assigner = TypeAssigner::new(snapshot, scope)?;
        assigner.are_imports_named = true;
        let types = assigner
            .palette()
            .iter()
            .rev()
            .map(|(&kind, info)| (info.name.clone(), kind))
            .collect();
        Ok(Self { assigner, types })
    }
}

/// One transaction's blocks.
pub(super) struct BlocksIn<'a> {
    tx: Transaction<'static>,
    /// As the transaction found it.
    before: Snapshot,
    written: HashSet<Coord>,
    converter: Converter<'a>,
    names: &'a mut Names,
}

impl<'a> BlocksIn<'a> {
    pub fn begin(
        store: &Store,
        scope: &'a Scope,
        names: &'a mut Names,
        keeps_history: bool,
    ) -> Result<Self> {
        // The server stands still until this is durable, so it is saved as a game's commit is.
        let intent = Intent { is_job: false, ..Intent::imported() };
        let tx = store.begin(&intent.recorded(keeps_history).cause(CAUSE))?;
        let before = store.snapshot()?;
        let channel = |name| -> Result<AnyChannel> { Ok(before.channel::<u8>(scope, name)?.0) };
        let channels = [Some(channel(CHANNELS[0])?), Some(channel(CHANNELS[1])?)];
        let converter = Converter { scope, channels, types: RwLock::default() };
        Ok(Self { tx, before, written: HashSet::default(), converter, names })
    }

    pub fn into_transaction(self) -> Transaction<'static> {
        self.tx
    }

    /// `None` deletes the block.
    pub fn put(&mut self, at: Coord, bytes: Option<&[u8]>) -> Result<()> {
        let scope = self.converter.scope;
        let outcome = self.old_objects(at).and_then(|old_objects| match bytes {
            Some(bytes) => self.write(at, bytes, &old_objects),
            None => self
                .tx
                .delete_chunk(scope, at)
                .and_then(|_| replace_objects(&mut self.tx, &old_objects, &[])),
        });
        outcome.map_err(|error| error.within(format_args!("block {},{},{}", at[0], at[1], at[2])))
    }

    fn old_objects(&mut self, at: Coord) -> Result<Vec<Record>> {
        // A snapshot of the transaction sorts its rows, so it is taken only for a block that comes twice.
        let latest = (!self.written.insert(at)).then(|| self.tx.snapshot());
        let records = latest
            .as_ref()
            .unwrap_or(&self.before)
            .records_in_area(self.converter.scope, Area::new(at, at));
        let mut records = records.collect::<Result<Vec<_>>>()?;
        records.retain(|record| Object::of_record(record, at).is_some());
        Ok(records)
    }

    fn write(&mut self, at: Coord, bytes: &[u8], old_objects: &[Record]) -> Result<()> {
        let block = Block::decode(bytes).and_then(|block| match block.has_more {
            _ if !land::is_within_reach(at) => Err(land::beyond_the_edge()),
            _ if block.names.iter().any(|(_, name)| name.len() > MAX_KEY_BYTES) => {
                Err(Error::invalid("the name of one of its nodes is too long"))
            }
            true => Err(Error::invalid("it goes on after its timers")),
            false => Ok(block),
        });
        let types = block.as_ref().map_or(Ok(Vec::new()), |block| self.types_of(block))?;
        let prepared = block.and_then(|block| self.converter.prepare(at, block, &types));
        let prepared =
            prepared.and_then(|mut prepared| prepared.faults.pop().map_or(Ok(prepared), Err));
        let (tx, scope) = (&mut self.tx, self.converter.scope);
        let Prepared { chunk, records, .. } = match prepared {
            Ok(prepared) => prepared,
            Err(fault) => {
                keep_as_it_came(tx, &self.converter, at, bytes, &fault)?;
                return replace_objects(tx, old_objects, &[]);
            }
        };
        let old = tx.chunk_to_write(scope, at)?.is_some_and(crate::Chunk::is_whole);
        let header = tx.chunk_state(scope, at)?.and_then(|state| Header::of_state(&state));
        if old && header.is_none_or(Header::is_generated) {
            return tx
                .revise_chunk(scope, at, &chunk)
                .and_then(|()| replace_objects(tx, old_objects, &records));
        }
        // New land is nobody's edit. It would fill history, and a rollback would cut holes into it.
        tx.load_unrecorded(scope, at, &chunk)?;
        tx.unrecorded(|tx| replace_objects(tx, old_objects, &records))
    }

    fn types_of(&mut self, block: &Block) -> Result<Vec<u16>> {
        let Names { assigner, types } = &mut *self.names;
        let mut type_of = |(_, name): &(u16, String)| {
            if let Some(&kind) = types.get(name) {
                return Ok(kind);
            }
            let kind = assigner.assign(&self.before, &TypeInfo::new(name, None), None)?;
            // No undo may take the name from the land that is not in history.
            self.tx.unrecorded(|tx| assigner.save(tx))?;
            types.insert(name.clone(), kind);
            Ok(kind)
        };
        block.names.iter().map(&mut type_of).collect()
    }
}

fn keep_as_it_came(
    tx: &mut Transaction<'_>,
    converter: &Converter<'_>,
    at: Coord,
    bytes: &[u8],
    fault: &Error,
) -> Result<()> {
    let (scope, state) = (converter.scope, [OPAQUE_MAGIC, bytes].concat());
    let had_nodes = tx.chunk(scope, at)?.is_some_and(|chunk| has_nodes(&chunk));
    if !had_nodes && tx.chunk_state(scope, at)?.as_deref() == Some(&state) {
        return Ok(());
    }
    log::warn!(
        "{} is kept as it came, and only the server can read it: {fault}",
        scope.chunk_name(at)
    );
    let mut update = ChunkUpdate::new().no_page().state(Some(&state));
    update
        .channels
        .extend(converter.channels.iter().flatten().map(|channel| (channel.clone(), None)));
    tx.update_chunk(scope, at, update)
}

fn replace_objects(tx: &mut Transaction<'_>, old: &[Record], new: &[Record]) -> Result<()> {
    let mut gone = HashSet::from_iter(old.iter().map(|record| &*record.key));
    for record in new {
        let mut record = record.clone();
        // An admin may have moved the object of this key to another block.
        while !gone.remove(&*record.key) && tx.record(&record.key)?.is_some() {
            record.key.push('+');
        }
        record.epoch = tx.record(&record.key)?.map_or(0, |old| old.epoch);
        tx.overwrite_record(&record)?;
    }
    gone.into_iter().try_for_each(|key| tx.discard_record(key))
}
