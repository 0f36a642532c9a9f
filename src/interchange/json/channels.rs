//! Channels as JSON has them: little-endian values, x fastest.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::node::{Node, Parsed};
use crate::channels::ChannelInfo;
use crate::page::{Effort, Samples, by_width};
use crate::{ChannelKind, PAGE_BYTES};

/// A chunk's pages by their channels' names.
pub(super) type NamedPages = BTreeMap<String, Samples>;

pub(super) fn declaration(info: &ChannelInfo) -> Value {
    json!({ "name": info.name, "bits": info.bits, "derived": info.is_derived(), "default": info.default })
}

pub(super) fn parse_declaration(
    node: Node<'_>,
    unknown: &mut BTreeSet<String>,
) -> Parsed<ChannelInfo> {
    let mut object = node.object()?;
    let bits = object.required("bits", |node| match node.integer()? {
        bits @ (8 | 16 | 32) => Ok(bits),
        bits => Err(node.fault(format_args!("a channel has 8, 16 or 32 bits, not {bits}"))),
    })?;
    let default = object.or_default("default", |node| match node.integer::<u32>()? {
        default if u64::from(default) >> bits == 0 => Ok(default),
        default => Err(node.fault(format_args!("{default} does not fit {bits} bits"))),
    })?;
    let kind = match object.or_default("derived", Node::boolean)? {
        true => ChannelKind::Derived,
        false => ChannelKind::Authored,
    };
    let name = object.required("name", Node::text)?;
    object.finish("channels.", unknown);
    Ok(ChannelInfo { name, bits, kind, default, number: 0 })
}

pub(super) fn page_bytes(page: &Samples, packed: bool) -> Vec<u8> {
    if packed {
        return page.encode(Effort::Dense);
    }
    let value = |index| page.get(index).to_le_bytes().into_iter().take(page.width());
    (0..PAGE_BYTES).flat_map(value).collect()
}

pub(super) fn parse_pages(node: Node<'_>, packed: bool) -> Parsed<NamedPages> {
    let page = |node: Node<'_>| {
        let bytes = node.bytes()?;
        let width = bytes.len() / PAGE_BYTES;
        if packed {
            return Samples::decode(&bytes).map_err(|error| node.fault(error));
        } else if ![1, 2, 4].contains(&width) || bytes.len() % PAGE_BYTES != 0 {
            let sizes = "a page of a channel has 4096, 8192 or 16384 bytes";
            return Err(node.fault(format_args!("{sizes}, and this has {}", bytes.len())));
        }
        let values: [u32; PAGE_BYTES] = std::array::from_fn(|index| {
            bytes[index * width..][..width]
                .iter()
                .rev()
                .fold(0, |value, &byte| value << 8 | u32::from(byte))
        });
        Ok(by_width!(width, T => Samples::new(&values.map(|value| value as T))))
    };
    let pages = node.object()?.entries(|name, node| Ok((name.into(), page(node)?)))?;
    Ok(pages.into_iter().collect())
}
