//! What is not generated or not known, as JSON has it.

use serde_json::{Value, json};

use super::node::{Node, Object, Parsed};
use crate::error::Result;
use crate::page::Canvas;
use crate::{Area, PAGE_BYTES, Page, Scope, Transaction};

/// A scope's line `land`.
pub(super) struct GivenLand {
    pub scope_key: String,
    has_generator: bool,
    known: Vec<Area>,
}

impl GivenLand {
    pub fn parse(item: &mut Object<'_>) -> Parsed<Self> {
        let area = |node: Node<'_>| {
            let [a, b, c, x, y, z] = <[i32; 6]>::try_from(node.list(Node::integer)?)
                .map_err(|_| node.fault("a box is six numbers"))?;
            Ok(Area::new([a, b, c], [x, y, z]))
        };
        Ok(Self {
            scope_key: item.required("scopeKey", Node::text)?,
            has_generator: item.or_default("hasGenerator", Node::boolean)?,
            known: item.or_default("known", |node| node.list(area))?,
        })
    }

    pub fn apply(&self, tx: &mut Transaction<'_>, scope: &Scope) -> Result<()> {
        match self.has_generator {
            true => tx.note_generator(scope)?,
            false => tx.set_has_generator(scope, false)?,
        }
        self.known.iter().try_for_each(|&area| tx.know_area(scope, area))
    }
}

pub(super) fn line(scope: &Scope, has_generator: bool, known: &[Area]) -> Value {
    let known: Vec<_> = known.iter().map(|area| [area.min(), area.max()].concat()).collect();
    json!({ "entry": "land", "scopeKey": scope.key(), "hasGenerator": has_generator, "known": known })
}

/// A bit for each voxel, the lowest first, unless all are written.
pub(super) fn written_bits(page: &Page) -> Option<Vec<u8>> {
    let byte = |flags: &[bool]| flags.iter().rev().fold(0, |bits, &is| bits << 1 | u8::from(is));
    (!page.is_whole()).then(|| Canvas::of(Some(page)).written.chunks(8).map(byte).collect())
}

pub(super) fn parse_written_bits(node: Node<'_>) -> Parsed<[u8; PAGE_BYTES / 8]> {
    let wrong_size = |_| node.fault(format_args!("it must have {} bytes", PAGE_BYTES / 8));
    node.bytes()?.try_into().map_err(wrong_size)
}

/// A voxel that a script has given a type counts as written, whatever its bit says.
pub(super) fn only_written(page: &Page, bits: &[u8; PAGE_BYTES / 8]) -> Option<Page> {
    let types = page.types().to_array();
    let written =
        std::array::from_fn(|index| types[index] != 0 || bits[index / 8] >> (index % 8) & 1 == 1);
    Canvas { types, written }.to_page()
}
