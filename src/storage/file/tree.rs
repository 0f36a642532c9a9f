//! Reads just enough of redb's bytes to follow its checksums: the header has those of two lists of
//! tables, a list those of its tables' roots, and a branch those of its children.

#![deny(clippy::indexing_slicing, clippy::unwrap_used)]

use xxhash_rust::xxh3::xxh3_128;

pub(super) const HEADER_BYTES: usize = 320;
const SLOT_STARTS: [usize; 2] = [64, 192];
const SLOT_CHECKED_BYTES: usize = 112;
const PRIMARY_BIT: u8 = 1;
const TWO_PHASE_BIT: u8 = 4;
const LEAF: u8 = 1;
const BRANCH: u8 = 2;

/// A file page, as the one above it vouches for it.
#[derive(Clone, Copy)]
pub(super) struct Link {
    number: u64,
    checksum: u128,
    pub tree: Tree,
}

#[derive(Clone, Copy)]
pub(super) struct Tree {
    /// Whether its rows are tables.
    lists_tables: bool,
    /// Whether it is redb's own, or is needed by every commit.
    pub is_vital: bool,
    key_bytes: Option<u32>,
    value_bytes: Option<u32>,
}

/// What lies below a sound page.
pub(super) enum Below {
    Rows,
    Pages(Vec<Link>),
    Tables(Vec<Link>),
}

/// Where the pages lie in the file.
#[derive(Clone, Copy)]
pub(super) struct Layout {
    page_bytes: u64,
    region_header_pages: u64,
    region_data_pages: u64,
}

pub(super) struct Header {
    pub layout: Layout,
    /// The lists of tables of the latest commit.
    pub latest: Vec<Link>,
    /// Those of the one before, which redb takes if the latest never reached the disk.
    pub earlier: Vec<Link>,
}

fn array<const N: usize>(bytes: &[u8], at: usize) -> Option<[u8; N]> {
    bytes.get(at..)?.first_chunk().copied()
}

fn le32(bytes: &[u8], at: usize) -> Option<u32> {
    array(bytes, at).map(u32::from_le_bytes)
}

impl Header {
    /// `None` where redb does not trust the file either, and checks all of it or refuses it.
    pub fn read(bytes: &[u8]) -> Option<Self> {
        let flags = *bytes.get(9).filter(|&flags| flags & TWO_PHASE_BIT != 0)?;
        let layout = Layout {
            page_bytes: le32(bytes, 12)?.into(),
            region_header_pages: le32(bytes, 16)?.into(),
            region_data_pages: le32(bytes, 20)?.into(),
        };
        let [first, second] = SLOT_STARTS.map(|start| lists_of(bytes.get(start..)?));
        let (latest, earlier) =
            if flags & PRIMARY_BIT == 0 { (first, second) } else { (second, first) };
        Some(Self {
            layout,
            latest: latest.unwrap_or_default(),
            earlier: earlier.unwrap_or_default(),
        })
    }
}

/// `None` if the slot is damaged.
fn lists_of(slot: &[u8]) -> Option<Vec<Link>> {
    let checksum = u128::from_le_bytes(array(slot, SLOT_CHECKED_BYTES)?);
    (xxh3_128(slot.get(..SLOT_CHECKED_BYTES)?) == checksum).then_some(())?;
    let list = |present_at: usize, root_at: usize, is_vital: bool| {
        let tree = Tree { lists_tables: true, is_vital, key_bytes: None, value_bytes: None };
        Link::root(slot, root_at, tree).filter(|_| slot.get(present_at) != Some(&0))
    };
    Some(list(1, 8, false).into_iter().chain(list(2, 40, true)).collect())
}

impl Link {
    fn root(bytes: &[u8], at: usize, tree: Tree) -> Option<Self> {
        let number = u64::from_le_bytes(array(bytes, at)?);
        Some(Self { number, checksum: u128::from_le_bytes(array(bytes, at + 8)?), tree })
    }

    /// Its offset and its size.
    pub fn place(&self, layout: Layout) -> (u64, u64) {
        let order = self.number >> 59;
        let index = self.number & 0xf_ffff >> order;
        let region = self.number >> 20 & 0xf_ffff;
        let region_start = 1 + region * (layout.region_header_pages + layout.region_data_pages);
        let first_page = region_start + layout.region_header_pages + (index << order);
        (first_page.saturating_mul(layout.page_bytes), layout.page_bytes << order)
    }

    /// `None` if these are not the page's bytes.
    pub fn follow(&self, page: &[u8]) -> Option<Below> {
        let count = usize::from(u16::from_le_bytes(array(page, 2)?));
        let is_sound = |end: usize| (xxh3_128(page.get(..end)?) == self.checksum).then_some(());
        match *page.first()? {
            LEAF => {
                let leaf = Leaf { page, count, tree: self.tree };
                is_sound(leaf.value_end(count.checked_sub(1)?)?)?;
                if self.tree.lists_tables {
                    leaf.tables().map(Below::Tables)
                } else {
                    Some(Below::Rows)
                }
            }
            BRANCH => {
                let numbers_at = 8 + 16 * (count + 1);
                let keys_at = numbers_at + 8 * (count + 1);
                is_sound(match self.tree.key_bytes {
                    Some(bytes) => keys_at + count * bytes as usize,
                    None => le32(page, keys_at + 4 * count.checked_sub(1)?)? as usize,
                })?;
                let child = |index: usize| {
                    let number = u64::from_le_bytes(array(page, numbers_at + 8 * index)?);
                    let checksum = u128::from_le_bytes(array(page, 8 + 16 * index)?);
                    Some(Self { number, checksum, tree: self.tree })
                };
                (0..=count).map(child).collect::<Option<_>>().map(Below::Pages)
            }
            _ => None,
        }
    }
}

struct Leaf<'a> {
    page: &'a [u8],
    count: usize,
    tree: Tree,
}

impl Leaf<'_> {
    /// The size of the list of ends, which only keys or values of any length have.
    fn ends_bytes(&self, fixed: Option<u32>) -> usize {
        if fixed.is_some() { 0 } else { 4 * self.count }
    }

    fn keys_start(&self) -> usize {
        4 + self.ends_bytes(self.tree.key_bytes) + self.ends_bytes(self.tree.value_bytes)
    }

    fn key_end(&self, index: usize) -> Option<usize> {
        match self.tree.key_bytes {
            Some(bytes) => Some(self.keys_start() + (index + 1) * bytes as usize),
            None => le32(self.page, 4 + 4 * index).map(|end| end as usize),
        }
    }

    fn value_end(&self, index: usize) -> Option<usize> {
        let ends_at = 4 + self.ends_bytes(self.tree.key_bytes);
        match self.tree.value_bytes {
            Some(bytes) => Some(self.key_end(self.count - 1)? + (index + 1) * bytes as usize),
            None => le32(self.page, ends_at + 4 * index).map(|end| end as usize),
        }
    }

    /// The roots of those that have rows.
    fn tables(&self) -> Option<Vec<Link>> {
        let (mut roots, mut key_start) = (Vec::new(), self.keys_start());
        let mut value_start = self.key_end(self.count - 1)?;
        for index in 0..self.count {
            let name = self.page.get(key_start..self.key_end(index)?)?;
            let table = self.page.get(value_start..self.value_end(index)?)?;
            (key_start, value_start) = (key_start + name.len(), value_start + table.len());
            let width = |at: usize| le32(table, at + 1).filter(|_| table.get(at) != Some(&0));
            let tree = Tree {
                lists_tables: false,
                is_vital: self.tree.is_vital || name == b"meta",
                key_bytes: width(42),
                value_bytes: width(47),
            };
            if *table.get(9)? != 0 {
                roots.push(Link::root(table, 10, tree)?);
            }
        }
        Some(roots)
    }
}
