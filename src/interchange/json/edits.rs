use std::collections::BTreeSet;
use std::io::Read;

use super::items::{Found, read_items};
use super::node::{Node, Object, Parsed, note_unknown};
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
/// `take` with each as soon as it has arrived. A `voxelType` that is a name goes through `type_of`.
///
/// ```
/// use chunkvault::{Error, Store, json};
///
/// let store = Store::in_memory()?;
/// let world = store.scope("")?;
/// let lines = r#"{"actor": "7", "edits": [{"at": [1, 2, 3], "voxelType": "stone"}]}"#;
/// let type_of = |name: &str| if name == "stone" { Ok(3) } else { Err(Error::aborted("no such type")) };
/// json::read_edits(lines.as_bytes(), type_of, |line| {
///     store.write_as(&line.intent, |tx| tx.set_voxels(&world, line.edits)).map(drop)
/// })?;
/// assert_eq!(store.voxel(&world, [1, 2, 3])?, Some(3.into()));
/// # Ok::<(), Error>(())
/// ```
///
/// # Errors
/// `InvalidInput` or `OverLimit` with the line and the field, also for an error of `type_of`. Any
/// that `take` returns.
pub fn read_edits(
    input: impl Read,
    mut type_of: impl FnMut(&str) -> Result<u16>,
    mut take: impl FnMut(EditLine) -> Result<()>,
) -> Result<()> {
    let (mut named, mut unknown) = (BTreeSet::new(), BTreeSet::new());
    read_items(input, &mut |found| match found {
        Found::Errors(error) => Err(error),
        Found::Null => Ok(()),
        Found::Stray(name) => {
            note_unknown("", &name, &mut unknown);
            Ok(())
        }
        Found::Item(item) => {
            let (intent, edits) =
                item.parse(|object| parse_line(object, &mut type_of, &mut unknown))?;
            let unknown_fields = unknown.difference(&named).cloned().collect();
            named.clone_from(&unknown);
            take(EditLine { line: item.line, intent, edits, unknown_fields })
        }
    })
}

type Edits = Vec<([i64; 3], Voxel)>;

fn parse_line(
    line: &mut Object<'_>,
    type_of: &mut dyn FnMut(&str) -> Result<u16>,
    unknown: &mut BTreeSet<String>,
) -> Parsed<(Intent, Edits)> {
    let edit = |node: Node<'_>| {
        let mut edit = node.object()?;
        edit.note_beside_axes::<3>("at", unknown);
        let at = edit.required("at", |node| node.vector(Node::integer))?;
        let kind = edit.required("voxelType", |node| match node.text() {
            Ok(name) if name.parse::<f64>().is_err() => {
                type_of(&name).map_err(|cause| node.fault(cause))
            }
            _ => node.voxel_type(),
        })?;
        let state = edit.optional("state", Node::bytes)?;
        let parsed = (at, state.map_or(kind.into(), |state| Voxel::with_state(kind, state)));
        edit.finish("edits.", unknown);
        Ok(parsed)
    };
    let edits = line.required("edits", |node| node.list(edit))?;
    let intent = Intent::edit().actor(line.optional("actor", Node::integer::<u64>)?);
    let intent = line.optional("cause", Node::text)?.into_iter().fold(intent, Intent::cause);
    line.finish("", unknown);
    Ok((intent, edits))
}
