use std::collections::BTreeSet;
use std::io::Read;

use super::items::{Found, read_items};
use super::node::{Node, Object, Parsed, note_unknown};
use super::parse;
use crate::error::Result;
use crate::{Intent, Voxel};

/// One transaction of voxel edits.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct EditLine {
    /// The line of the input that it starts on.
    pub line: u64,
    /// Its actor and cause.
    pub intent: Intent,
    /// World voxel coordinates and their values, for [`set_voxels`](crate::Transaction::set_voxels).
    pub edits: Vec<([i64; 3], Voxel)>,
    /// The names of fields that were not understood, and that no earlier line had.
    pub unknown_fields: Vec<String>,
}

/// Reads lines such as `{"actor": "7", "edits": [{"at": [1, 2, 3], "voxelType": 3}]}`, and calls
/// `take` with each as soon as it has arrived.
///
/// # Errors
/// `InvalidInput` or `OverLimit` with the line and the field, and any that `take` returns.
pub fn read_edits(input: impl Read, mut take: impl FnMut(EditLine) -> Result<()>) -> Result<()> {
    let (mut named, mut unknown) = (BTreeSet::new(), BTreeSet::new());
    read_items(input, &mut |found| match found {
        Found::Errors(error) => Err(error),
        Found::Null => Ok(()),
        Found::Stray(name) => {
            note_unknown("", &name, &mut unknown);
            Ok(())
        }
        Found::Item(item) => {
            let (intent, edits) = item.parse(|object| parse_line(object, &mut unknown))?;
            let unknown_fields = unknown.difference(&named).cloned().collect();
            named.clone_from(&unknown);
            take(EditLine { line: item.line, intent, edits, unknown_fields })
        }
    })
}

type Edits = Vec<([i64; 3], Voxel)>;

fn parse_line(line: &mut Object<'_>, unknown: &mut BTreeSet<String>) -> Parsed<(Intent, Edits)> {
    let edit = |node: Node<'_>| {
        let mut edit = node.object()?;
        edit.note_beside_axes::<3>("at", unknown);
        let parsed =
            (edit.required("at", |node| node.vector(Node::integer))?, parse::voxel(&mut edit)?);
        edit.finish("edits.", unknown);
        Ok(parsed)
    };
    let edits = line.required("edits", |node| node.list(edit))?;
    let intent = Intent::edit().actor(line.optional("actor", Node::integer::<u64>)?);
    let intent = line.optional("cause", Node::text)?.into_iter().fold(intent, Intent::cause);
    line.finish("", unknown);
    Ok((intent, edits))
}
