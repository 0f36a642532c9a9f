//! A section's palette that an export would not write the same, kept in a few bytes.

use crate::format::{Reader, Writer};
use crate::interchange::nbt::{self, Out, Tag};

/// The two unnamed fields that stand for the palette in a kept section.
#[derive(Default)]
pub(super) struct OwnPalette(pub Vec<u8>);

impl OwnPalette {
    /// `used` has the entries that blocks have, as they first appear. `unusual`, which is ascending,
    /// has those that an export would spell otherwise.
    pub fn new(palette: Tag<'_>, used: &[u16], unusual: &[u16]) -> Self {
        let mut ranks = vec![0_u32; palette.item_count()];
        (1..).zip(used).for_each(|(rank, &entry)| ranks[usize::from(entry)] = rank);
        let (mut order, mut spelled) = (Writer(Vec::with_capacity(ranks.len())), Vec::new());
        for ((place, rank), entry) in (0..=u16::MAX).zip(ranks).zip(palette.items()) {
            let is_spelled = rank == 0 || unusual.binary_search(&place).is_ok();
            order.number(rank << 1 | u32::from(is_spelled));
            spelled.extend(is_spelled.then_some(entry));
        }
        let mut out = Out(Vec::with_capacity(64));
        let kind = spelled.first().map_or(nbt::END, |entry| entry.kind);
        out.bytes("", &order.0).list("", kind, spelled.len());
        spelled.iter().for_each(|entry| _ = out.raw(entry.body));
        Self(out.0)
    }
}

/// The palette as it came.
pub(super) struct Restored<'a> {
    pub kind: u8,
    pub entries: Vec<&'a [u8]>,
    /// Where it has each of the section's states.
    pub places: Vec<u16>,
}

/// `usual` has the entry that an export would write for each of the section's states. `None` if the
/// kept fields do not fit those.
pub(super) fn restore<'a>(
    [order, spelled]: [Tag<'a>; 2],
    usual: &[Option<&'a [u8]>],
) -> Option<Restored<'a>> {
    let (mut order, mut spelled) = (Reader(order.bytes()?), spelled.items());
    let (mut entries, mut places) = (Vec::with_capacity(usual.len() + 1), vec![None; usual.len()]);
    let mut kind = None;
    while !order.is_empty() {
        let code: usize = order.number().ok()?;
        let state = (code >> 1).checked_sub(1);
        if let Some(state) = state {
            *places.get_mut(state)? = Some(u16::try_from(entries.len()).ok()?);
        }
        let entry = match code & 1 {
            1 => spelled.next()?,
            _ => Tag { kind: nbt::COMPOUND, body: (*usual.get(state?)?)? },
        };
        if *kind.get_or_insert(entry.kind) != entry.kind || entries.len() == usize::from(u16::MAX) {
            return None;
        }
        entries.push(entry.body);
    }
    Some(Restored { kind: kind?, entries, places: places.into_iter().collect::<Option<_>>()? })
}
