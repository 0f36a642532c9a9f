//! Deletes what no moment within the retention needs.

use foldhash::HashSet;

use crate::bucket::stream::{Stream, base_name, part_name, segment_name};
use crate::error::{ErrorKind, Result};
use crate::format::stream::FENCE_BYTES;

/// Keeps the latest base that is older than `since`, and all that follows it.
///
/// `parts` must have been listed before this writer's last segment was sent. They then include none that
/// a successor has uploaded and is yet to name in a base.
pub(super) fn trim(stream: &Stream, since: i64, parts: Vec<String>) -> Result<()> {
    let (mut bases, mut needed) = (stream.list_bases()?, HashSet::default());
    let mut first_segment = None;
    while let Some(number) = bases.pop() {
        let base = match stream.base(number) {
            Ok(Some((base, _))) => base,
            Ok(None) => continue,
            // Nothing can be recovered from it, and it goes with the first that is older than a sound one.
            Err(error) if error.kind() == ErrorKind::Damaged => {
                log::warn!("{error}");
                continue;
            }
            Err(error) => return Err(error),
        };
        needed.extend(base.parts.into_iter().map(part_name));
        if base.time <= since {
            first_segment = Some(base.segment);
            break;
        }
    }
    if needed.is_empty() {
        return Ok(());
    }
    // Bases go first, since a standby notices by them that it has been left behind.
    stream.delete_all(&Vec::from_iter(bases.into_iter().map(base_name)))?;
    if let Some(first) = first_segment {
        let is_due = |&(number, bytes): &(u64, u64)| number < first && bytes > FENCE_BYTES as u64;
        let due = stream.list_segments(0)?.into_iter().filter(is_due);
        stream.delete_all(&Vec::from_iter(due.map(|(number, _)| segment_name(number))))?;
    }
    stream.delete_all(&Vec::from_iter(parts.into_iter().filter(|name| !needed.contains(name))))
}
