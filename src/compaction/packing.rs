//! How a copy stores its pages.

use crate::error::{Error, Result};
use crate::format::chunk::{read_part, write_part};
use crate::format::save_point::{Earlier, KeptKey, SWEEP};
use crate::format::{Table, Writer, key, pyramid};
use crate::page::{Effort, Page, Samples};

/// How a copy stores its pages.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Packing {
    /// Each as it is.
    #[default]
    Unchanged,
    /// In the dense codec, for a cold world: about half the size, and tens of times slower to read.
    /// It sets the flag `dense-pages`. A chunk that is written later goes back to the fast codec.
    Dense,
}

/// A row with its page in the dense codec, unless it needs no change.
pub(super) fn packed_densely(table: Table, key: &[u8], row: &[u8]) -> Result<Option<Vec<u8>>> {
    match table {
        Table::Parts => pack_part(key, row),
        Table::Channels => pack_samples(row).map(Some),
        Table::Pyramid if matches!(pyramid::parse_key(key)?.1, Some((1.., _))) => {
            Ok(pyramid::read_page(row)?.map(|page| page.encode_densely()))
        }
        Table::Kept if key != SWEEP => {
            let (kept, Earlier::Value(row)) = (KeptKey::parse(key)?, Earlier::read(row)?) else {
                return Ok(None);
            };
            Ok(packed_densely(kept.table, &kept.key, row)?.map(|row| Earlier::Value(&row).to_row()))
        }
        _ => Ok(None),
    }
}

fn pack_part(key: &[u8], row: &[u8]) -> Result<Option<Vec<u8>>> {
    let at = key::parse_chunk(Table::Parts, key)?.1;
    let Some((head, encoded)) = read_part(at, row)?.and_then(|part| Some((part.head, part.page?)))
    else {
        return Ok(None);
    };
    if Page::is_dense(encoded) {
        return Ok(None);
    }
    let page = Page::decode(encoded)?;
    let (dense, mut out) = (page.encode_densely(), Writer::default());
    // The digest covers the new bytes only, and this may become the only copy of the page.
    if Page::decode(&dense)? != page {
        return Err(not_surviving());
    }
    write_part(&mut out, at, &head, Some(&dense));
    Ok(Some(out.0))
}

fn pack_samples(row: &[u8]) -> Result<Vec<u8>> {
    let page = Samples::decode(row)?;
    let dense = page.encode(Effort::Dense);
    if Samples::decode(&dense)? == page { Ok(dense) } else { Err(not_surviving()) }
}

fn not_surviving() -> Error {
    Error::damaged("a page does not survive the dense codec")
}
