//! Putting back what one commit did to one chunk.

use super::patches::unpatch;
use super::report::{Conflict, Reversal};
use super::types::{Target, TypePlan, Unwritten};
use crate::access::Transaction;
use crate::channels::field::Sealed;
use crate::chunks::cells::has_content;
use crate::chunks::drafting::Visibility::Noted;
use crate::error::Result;
use crate::format::{Flag, Table};
use crate::keys::join_voxel;
use crate::model::{ChannelPatch, ChunkDelta, Selection, Values};
use crate::page::{PAGE_BYTES, Samples, Window, by_width, position_of};
use crate::runtime::AnyChannel;

impl Transaction<'_> {
    pub(super) fn revert_chunk(
        &mut self,
        target: &Target<'_>,
        delta: &ChunkDelta,
        report: &mut Reversal,
    ) -> Result<()> {
        let &Target { revision, scope, at, only, force } = target;
        let current = self.chunk_to_write(scope, at)?.cloned();
        let types = TypePlan::new(target, current.as_ref(), delta, report);
        let mut state = delta.state.as_ref().filter(|_| only.is_none());
        if let Some(Values { after, .. }) = state {
            let with_state = current.as_ref().filter(|chunk| chunk.head().has_state());
            if with_state
                .map(|chunk| self.snapshot.state_at(chunk.head(), chunk.0.home))
                .transpose()?
                != *after
            {
                let conflict = || Conflict::ChunkState { revision, scope: scope.clone(), at };
                state = state.filter(|_| report.overrules(force, conflict));
            }
        }
        let has_channels =
            current.as_ref().is_some_and(|chunk| chunk.head().contents.channels != 0);
        let declared = match has_channels || !delta.channels.is_empty() {
            true => self.snapshot.any_channels(scope)?,
            false => Vec::new(),
        };
        let mut channels = Vec::new();
        for patch in &delta.channels {
            channels.extend(self.unpatch_channel(target, &declared, patch, report)?);
        }
        let had_chunk = has_content(current.as_ref());
        drop(current);
        let whole = types.whole;
        let has_values = types.count > 0 || state.is_some() || !channels.is_empty();
        if !has_values && !(whole && (had_chunk || delta.deleted)) {
            return Ok(());
        }
        report.reverted += types.count as u64 + u64::from(state.is_some());
        let authored = declared.iter().map(AnyChannel::info).filter(|info| !info.is_derived());
        let authored = authored.fold(0, |set, info| set | info.bit());
        let terrain =
            if types.has_first_writes(delta) { self.snapshot.terrain(scope, at)? } else { None };
        let unwritten = Unwritten { terrain, may_be_sparse: self.may_use(Flag::Land) };
        self.attempt(|tx| {
            let is_empty = tx.edit(scope, at, Noted, |editor| {
                if types.count > 0 || whole && delta.pages.is_some() {
                    types.apply(editor, delta, unwritten)?;
                }
                for (channel, page) in channels {
                    editor.changed_voxels(false);
                    let info = channel.info();
                    editor.set_channel(info, Some(page).filter(|page| !info.is_default(page)))?;
                }
                if let Some(state) = state {
                    editor.changed_content(false);
                    editor.set_state(state.before.clone())?;
                }
                if let Some(birth) = delta.birth.filter(|_| !had_chunk) {
                    (editor.chunk.head.created_at, editor.chunk.head.outside_id) = birth;
                }
                for (level, lod) in delta.old_lods.iter().filter(|_| whole) {
                    editor.set_lod(*level, lod.as_ref())?;
                }
                Ok(editor.chunk.is_empty(authored))
            })?;
            if is_empty && !delta.existed {
                tx.delete_chunk(scope, at)?;
            }
            Ok(())
        })
    }

    /// The channel's page with the patch taken off, unless that changes nothing.
    fn unpatch_channel<'a>(
        &mut self,
        target: &Target<'_>,
        declared: &'a [AnyChannel],
        patch: &ChannelPatch,
        report: &mut Reversal,
    ) -> Result<Option<(&'a AnyChannel, Samples)>> {
        let &Target { revision, scope, at, only, force } = target;
        let unfit = || Table::Journal.damage("an entry does not fit the channels of its scope");
        let channel = declared.iter().find(|channel| channel.info().number == patch.number);
        let channel = channel.ok_or_else(unfit)?;
        let chunk = self.chunk_with(scope, at, channel.info().bit())?;
        let (voxels, page) = by_width!(channel.info().width(), T => {
            let (before, after) = patch.before.values().zip(patch.after.values()).ok_or_else(unfit)?;
            let mut now: [T; PAGE_BYTES] = [0; _];
            channel.source().copy(chunk.as_ref(), &Window::PAGE, &mut now)?;
            let voxels = unpatch(&mut now, [before, after], only.unwrap_or(Selection::PAGE).cover(), force);
            (voxels, Samples::new(&now))
        });
        for index in voxels.conflicts {
            report.overrules(force, || Conflict::Channel {
                revision,
                scope: scope.clone(),
                channel: channel.info().name.clone(),
                at: join_voxel(at, position_of(index)),
            });
        }
        report.reverted += voxels.count as u64;
        Ok((voxels.count > 0).then_some((channel, page)))
    }
}
