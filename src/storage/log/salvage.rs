//! Takes what is sound in a damaged log.

use super::frames::Frames;
use super::replay::{Latest, log_fault};
use crate::error::Result;
use crate::format::Table;
use crate::format::meta::{self, Ids, Revisions};
use crate::storage::file::log_file::LogPlace;
use crate::storage::pending::layer::Layer;
use crate::storage::pending::stack::Stack;
use crate::storage::reader::FileReader;
use crate::storage::tables::Tables;

/// The file with every sound frame, also those behind a damaged one, and a
/// sentence for each stretch of commits that is lost.
pub(crate) fn salvaged(reader: &FileReader, place: &LogPlace) -> Result<(Tables, Vec<String>)> {
    let (base, mut losses) = (reader.base()?, Vec::new());
    let file = Tables::of(base.clone(), 0);
    let mark = match base.log.clone() {
        Ok(None) => return Ok((file, losses)),
        mark => mark.ok().flatten(),
    };
    let found = file.required(meta::REVISIONS, Revisions::read).ok();
    let revisions = found.unwrap_or_default();
    let mut latest = Latest {
        base,
        logged: Stack::default(),
        revisions,
        in_file: revisions.saved,
        last: None,
        has_whole_log: false,
    };
    let Some(log) = place.open()? else {
        return Ok((file, vec![log_fault(place, "is missing", revisions.saved).to_string()]));
    };
    let (frames, own) = (Frames(&*log.disk), file.required(meta::IDS, Ids::read).ok());
    let is_own = mark.is_some() || frames.store_id()? == own.map(|ids| ids.store);
    let mut all = if is_own { frames.search(mark.map(|mark| mark.log))? } else { Vec::new() };
    // Without the file's revision, only the frames after its mark are sure to be newer than it.
    if found.is_none() {
        all.retain(|frame| mark.is_some_and(|mark| frame.mark.sequence > mark.sequence));
        latest.revisions.saved = all.first().map_or(0, |first| first.after);
    }
    let is_anchored =
        mark.map_or(Ok(!all.is_empty()), |mark| frames.at(mark).map(|found| found.is_some()))?;
    let mut gaps = Layer::default();
    let newest = all.last().map(|frame| frame.mark);
    for frame in all {
        let reached = latest.revisions.saved;
        if frame.after >= reached
            && frame.through > reached
            && let Some(rows) = frames.rows(&frame)?
            && (Some(frame.mark) != newest || log.may_show(frame.mark))
        {
            if frame.after > reached {
                gaps.put(Table::Meta, &meta::lost(frame.after), &meta::number(reached + 1));
                losses.push(format!(
                        "{place} is damaged: revisions {} to {} are lost, and what only they wrote is as it was before",
                        reached + 1,
                        frame.after
                    ));
            }
            latest.take(frame, rows);
        }
    }
    if !is_anchored && latest.last.is_none() {
        losses.push(
            log_fault(place, "is not the one that the file names, or is damaged", revisions.saved)
                .to_string(),
        );
    }
    gaps.put(Table::Meta, meta::REVISIONS, &latest.revisions.to_row());
    latest.logged.append(&gaps.into_stack());
    Ok((latest.tables(), losses))
}
