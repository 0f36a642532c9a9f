//! Lists whose elements keep their identity when they are reordered.

use std::collections::HashSet;
use std::fmt;

use crate::error::{Error, Result};
use crate::limits::check_limit;

const MINTED_MASK: u64 = (1 << 48) - 1;
const LEGACY_ID_CONTEXT: &str = "chunkvault 2026-12 element id";
/// Two honest draws collide about once in 2^48, so this many means a broken random source.
const MINT_ATTEMPTS: u32 = 64;

/// The identity of an element within its list.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ElementId {
    /// 48 bits, shown as 12 lowercase hex digits.
    Minted(u64),
    /// The name that the element had at first.
    Derived(String),
}

impl ElementId {
    /// Reads a minted id.
    ///
    /// # Errors
    /// `InvalidInput` unless the text is exactly 12 lowercase hex digits.
    pub fn parse_minted(text: &str) -> Result<Self> {
        let canonical = |bits: &u64| Self::Minted(*bits).to_string() == text && text.len() == 12;
        let bits = u64::from_str_radix(text, 16).ok().filter(canonical);
        bits.map(Self::Minted).ok_or_else(|| {
            Error::invalid(format_args!("id {text:?} is malformed: not 12 lowercase hex digits"))
        })
    }
}

impl fmt::Display for ElementId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Minted(bits) => write!(f, "{bits:012x}"),
            Self::Derived(name) => f.write_str(name),
        }
    }
}

/// One entry of an [`ElementList`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Element {
    pub(crate) id: Option<ElementId>,
    /// A name for people. Changing it does not change the id.
    pub name: Option<String>,
    /// The game's bytes.
    pub data: Vec<u8>,
}

impl Element {
    /// An element whose id is minted when its record is saved.
    pub fn new(data: impl Into<Vec<u8>>) -> Self {
        Self { id: None, name: None, data: data.into() }
    }

    /// An element whose id is its present name.
    pub fn derived(name: &str, data: impl Into<Vec<u8>>) -> Self {
        Self { name: Some(name.into()), ..Self::with_id(ElementId::Derived(name.into()), data) }
    }

    /// An element that already has an id.
    pub fn with_id(id: ElementId, data: impl Into<Vec<u8>>) -> Self {
        Self { id: Some(id), ..Self::new(data) }
    }

    /// The id. Every element that was read from a store has one.
    pub fn id(&self) -> Option<&ElementId> {
        self.id.as_ref()
    }

    pub(crate) fn minted_id(&self) -> Option<u64> {
        match self.id {
            Some(ElementId::Minted(bits)) => Some(bits),
            _ => None,
        }
    }

    /// The id, unless it is one that says nothing about the content.
    pub(crate) fn derived_id(&self) -> Option<&ElementId> {
        self.id().filter(|id| matches!(id, ElementId::Derived(_)))
    }
}

/// An ordered list in a record, such as an inventory. It reads as a slice of elements.
///
/// The calls that take an id fail with `NotFound` if no element has it, and then change nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ElementList(Vec<Element>);

impl ElementList {
    /// Appends an element.
    pub fn push(&mut self, element: Element) {
        self.0.push(element);
    }

    /// The element with this id.
    pub fn find(&self, id: &ElementId) -> Option<&Element> {
        self.0.iter().find(|element| element.id() == Some(id))
    }

    /// The element with this id, to change its name or data.
    pub fn update(&mut self, id: &ElementId) -> Result<&mut Element> {
        let index = self.index_of(id)?;
        Ok(&mut self.0[index])
    }

    /// Takes an element out. It keeps its id, also in another list.
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let store = Store::in_memory()?;
    /// let mut chest = Record::new("chest:1", "Chest");
    /// chest.list_mut("items").push(Element::new("sword"));
    /// let mut chest = store.write(|tx| tx.save_record(&chest))?.into_value();
    ///
    /// let id = chest.list("items")[0].id().expect("saving gave it one").clone();
    /// assert_eq!(chest.list_mut("items").remove(&id)?.data, b"sword");
    /// # Ok::<(), Error>(())
    /// ```
    pub fn remove(&mut self, id: &ElementId) -> Result<Element> {
        Ok(self.0.remove(self.index_of(id)?))
    }

    /// The data of each element, to change in place.
    pub fn data_mut(&mut self) -> impl Iterator<Item = &mut Vec<u8>> {
        self.0.iter_mut().map(|element| &mut element.data)
    }

    /// Keeps the elements for which `keep` is true.
    pub fn retain(&mut self, keep: impl FnMut(&Element) -> bool) {
        self.0.retain(keep);
    }

    /// Inserts after the element `after`, or first.
    pub fn insert_after(&mut self, after: Option<&ElementId>, element: Element) -> Result<()> {
        self.0.insert(self.slot_after(after)?, element);
        Ok(())
    }

    /// Moves an element to just after the element `after`, or to the front.
    pub fn move_after(&mut self, id: &ElementId, after: Option<&ElementId>) -> Result<()> {
        let (from, slot) = (self.index_of(id)?, self.slot_after(after)?);
        let element = self.0.remove(from);
        self.0.insert(slot - usize::from(from < slot), element);
        Ok(())
    }

    /// Inserts at an index, or last if the list is shorter.
    pub(crate) fn insert_near(&mut self, index: usize, element: Element) {
        self.0.insert(index.min(self.0.len()), element);
    }

    pub(super) fn forget_minted_ids(&mut self) {
        for element in self.0.iter_mut().filter(|element| element.minted_id().is_some()) {
            element.id = None;
        }
    }

    fn slot_after(&self, after: Option<&ElementId>) -> Result<usize> {
        after.map_or(Ok(0), |id| Ok(self.index_of(id)? + 1))
    }

    fn index_of(&self, id: &ElementId) -> Result<usize> {
        let index = self.0.iter().position(|element| element.id() == Some(id));
        index.ok_or_else(|| Error::not_found(format_args!("no element has the id {id}")))
    }

    /// Gives each element without an id one from `draw(index, attempt)`, and counts them.
    pub(crate) fn mint(
        &mut self,
        mut draw: impl FnMut(usize, u32) -> Result<u64>,
    ) -> Result<usize> {
        if self.0.iter().all(|element| element.id.is_some()) {
            return Ok(0);
        }
        let mut taken: HashSet<ElementId> = self.0.iter().filter_map(|e| e.id.clone()).collect();
        let mut minted = 0;
        for (index, element) in self.0.iter_mut().enumerate().filter(|(_, e)| e.id.is_none()) {
            for attempt in 0..MINT_ATTEMPTS {
                let id = ElementId::Minted(draw(index, attempt)? & MINTED_MASK);
                if taken.insert(id.clone()) {
                    element.id = Some(id);
                    minted += 1;
                    break;
                }
            }
        }
        Ok(minted)
    }

    /// The one validator of ids, for writing and for reading.
    pub(crate) fn check(&self) -> Result<()> {
        let mut seen = HashSet::with_capacity(self.0.len());
        for element in &self.0 {
            let id = element.id().ok_or_else(|| Error::invalid("an element has no id"))?;
            let sound = match id {
                ElementId::Minted(bits) => *bits <= MINTED_MASK,
                ElementId::Derived(name) => {
                    check_limit!(MAX_KEY_BYTES, "a derived id", name.len())?;
                    !name.is_empty()
                }
            };
            // By their text, so that a derived id cannot pass for a minted one.
            let text = id.to_string();
            if !sound || !seen.insert(text) {
                let fault = if sound { "repeated" } else { "malformed" };
                return Err(Error::invalid(format_args!("id {:?} is {fault}", id.to_string())));
            }
            let name = element.name.as_deref().unwrap_or_default();
            check_limit!(MAX_KEY_BYTES, "an element's name", name.len())?;
        }
        Ok(())
    }
}

/// The id of an element that was saved before there were ids.
pub(super) fn legacy_id(record_key: &str, list: &str, index: usize, attempt: u32) -> u64 {
    let mut hasher = blake3::Hasher::new_derive_key(LEGACY_ID_CONTEXT);
    for text in [record_key, list] {
        hasher.update(&(text.len() as u64).to_le_bytes()).update(text.as_bytes());
    }
    hasher.update(&(index as u64).to_le_bytes()).update(&u64::from(attempt).to_le_bytes());
    let [a, b, c, d, e, f, ..] = *hasher.finalize().as_bytes();
    u64::from_be_bytes([0, 0, a, b, c, d, e, f])
}

impl std::ops::Deref for ElementList {
    type Target = [Element];

    fn deref(&self) -> &[Element] {
        &self.0
    }
}

impl<'a> IntoIterator for &'a ElementList {
    type Item = &'a Element;
    type IntoIter = std::slice::Iter<'a, Element>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.iter()
    }
}

impl FromIterator<Element> for ElementList {
    fn from_iter<I: IntoIterator<Item = Element>>(elements: I) -> Self {
        Self(elements.into_iter().collect())
    }
}
