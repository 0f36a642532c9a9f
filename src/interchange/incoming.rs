//! What the imports of worlds write, and count if it replaces something.

use super::replacing::{Commits, Tally};
use crate::channels::Sample;
use crate::chunks::packed::PackedChunk;
use crate::error::Result;
use crate::runtime::AnyChannel;
use crate::{ChannelKind, Coord, Record, Scope, Transaction};

/// `None` in a dry run, if the scope does not have the channel yet.
pub(super) fn declare_channel<T: Sample>(
    commits: &mut Commits<'_>,
    scope: &Scope,
    name: &str,
    kind: ChannelKind,
    default: T,
) -> Result<Option<AnyChannel>> {
    commits.write(|_, tx, _| tx.declare_channel(scope, name, kind, default))?;
    let declared = commits.store.snapshot()?.any_channels(scope)?;
    Ok(declared.into_iter().find(|channel| channel.info().name == name))
}

pub(super) fn write_record(
    tx: &mut Transaction<'_>,
    record: &Record,
    tally: &mut Tally,
) -> Result<()> {
    let Some(old) = tx.record(&record.key)? else { return tx.import_record(record).map(drop) };
    let record = Record { epoch: old.epoch, ..record.clone() };
    tally.replaced.records += u64::from(!old.same_content(&record));
    tx.overwrite_record(&record)
}

pub(super) fn write_chunk(
    tx: &mut Transaction<'_>,
    scope: &Scope,
    at: Coord,
    chunk: &PackedChunk<'_>,
    tally: &mut Tally,
) -> Result<()> {
    tally.replaced.chunks += u64::from(tx.load_chunk(scope, at, chunk)?);
    Ok(())
}
