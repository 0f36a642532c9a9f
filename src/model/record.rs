use std::collections::BTreeMap;
use std::fmt::Debug;

use super::element::legacy_id;
use super::{Element, ElementId, ElementList, Place};
use crate::error::{Error, Result};
use crate::limits::check_limit;

/// What an element or a list counts towards a record's limit, besides its bytes.
const ELEMENT_BYTES: usize = 32;

/// Position, rotation and velocity, local to the record's container.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Pose {
    /// x, y, z.
    pub position: [f32; 3],
    /// A quaternion: x, y, z, w. The identity by default.
    pub rotation: [f32; 4],
    /// x, y, z.
    pub velocity: [f32; 3],
}

impl Default for Pose {
    fn default() -> Self {
        Self { position: [0.0; 3], rotation: [0.0, 0.0, 0.0, 1.0], velocity: [0.0; 3] }
    }
}

/// A saved entity or other game object.
///
/// ```
/// use chunkvault::{Element, Record};
///
/// let mut chest = Record::new("chest:1", "Chest");
/// chest.list_mut("inventory").push(Element::new("torch"));
/// assert_eq!(chest.list("inventory").len(), 1);
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Record {
    /// Unique in the store, and not empty.
    pub key: String,
    /// What it is. A key keeps its kind until the record is deleted.
    pub kind: String,
    /// The game's number for the kind.
    pub prefab_id: i64,
    /// The game's number for an object that was placed in a scene.
    pub scene_id: i64,
    /// Where it is.
    pub place: Place,
    /// Where it is within that place. Every number must be finite.
    pub pose: Pose,
    /// The write fence: a save from an earlier epoch than the stored one is refused.
    pub epoch: u32,
    /// Kept as given.
    pub server_driven: bool,
    /// Kept as given.
    pub owned: bool,
    /// A name for people.
    pub name: String,
    /// The game's bytes.
    pub state: Vec<u8>,
    /// Lists by name.
    pub lists: BTreeMap<String, ElementList>,
    /// 0 until it is saved, and one more with each save. The store sets it, and knows an old copy by it.
    pub version: u64,
    /// UTC milliseconds. The store sets it.
    pub saved_at: i64,
    /// Who saved it, such as a server's name.
    pub saved_by: String,
    pub(crate) fence: Fence,
}

/// Copies of a record with a version up to this one may not be saved: they are from before its key
/// was used again, or before a rollback moved its items. 0 keeps none out.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Fence(pub u64);

/// It is the store's note about a key, and no part of a record's value.
impl PartialEq for Fence {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

/// What a deleted record leaves behind, to fence late saves.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct DeleteMarker {
    pub epoch: u32,
    pub version: u64,
    pub deleted_at: i64,
}

/// A record that passed [`Record::storable`]. Nothing else can be encoded.
#[derive(Clone, Copy)]
pub(crate) struct Storable<'a>(&'a Record);

impl<'a> Storable<'a> {
    pub fn record(self) -> &'a Record {
        self.0
    }

    pub fn elements(
        self,
        list: &'a ElementList,
    ) -> impl Iterator<Item = (&'a ElementId, &'a Element)> {
        list.iter().filter_map(|element| Some((element.id()?, element)))
    }
}

impl Record {
    /// A record that is nowhere in the public scope, at rest, with no state.
    pub fn new(key: impl Into<String>, kind: impl Into<String>) -> Self {
        Self { key: key.into(), kind: kind.into(), ..Self::default() }
    }

    /// The elements of a list; none if there is no such list.
    pub fn list(&self, name: &str) -> &[Element] {
        self.lists.get(name).map_or(&[], |list| list)
    }

    /// A list to change, made if need be.
    pub fn list_mut(&mut self, name: &str) -> &mut ElementList {
        self.lists.entry(name.into()).or_default()
    }

    /// Gives every element of these records that has no id the one that follows from its record's
    /// key, its list and its index, so that each import of the same old data agrees. Returns how
    /// many it gave.
    pub fn mint_legacy_ids<'a>(records: impl IntoIterator<Item = &'a mut Record>) -> usize {
        let mut minted = 0;
        for Record { key, lists, .. } in records {
            for (name, list) in lists {
                let count = list.mint(|index, attempt| Ok(legacy_id(key, name, index, attempt)));
                minted += count.unwrap_or_default();
            }
        }
        minted
    }

    /// Whether two records differ at most in minted ids, version and time. List order counts.
    pub fn same_content(&self, other: &Record) -> bool {
        fn blind(element: &Element) -> impl PartialEq {
            (element.derived_id(), &element.name, &element.data)
        }
        let same_list =
            |(a, b): (&ElementList, &ElementList)| a.iter().map(blind).eq(b.iter().map(blind));
        self.changed_fields(other).next().is_none()
            && self.lists.keys().eq(other.lists.keys())
            && self.lists.values().zip(other.lists.values()).all(same_list)
    }

    /// The state and the elements, which are all that can be large.
    pub(crate) fn bulk_bytes(&self) -> usize {
        let elements = self.lists.values().flat_map(|list| list.iter());
        self.state.len() + elements.map(|element| ELEMENT_BYTES + element.data.len()).sum::<usize>()
    }

    /// The elements with minted ids, each with its list and its index. A derived id is only a name,
    /// which any number of records may have.
    pub(crate) fn items(&self) -> impl Iterator<Item = (u64, &str, usize, &Element)> {
        self.lists.iter().flat_map(|(name, list)| {
            list.iter().enumerate().filter_map(move |(index, element)| {
                Some((element.minted_id()?, &**name, index, element))
            })
        })
    }

    /// Makes its items new ones, for a copy that is to live beside the original.
    pub(crate) fn forget_minted_ids(&mut self) {
        self.lists.values_mut().for_each(ElementList::forget_minted_ids);
    }

    pub(crate) fn has_elements(&self) -> bool {
        self.lists.values().any(|list| !list.is_empty())
    }

    pub(crate) fn storable(&self) -> Result<Storable<'_>> {
        self.check().map(|()| Storable(self))
    }

    fn check(&self) -> Result<()> {
        if self.key.is_empty() {
            return Err(Error::invalid("a record needs a key"));
        }
        let Pose { position, rotation, velocity } = &self.pose;
        if !position.iter().chain(rotation).chain(velocity).all(|number| number.is_finite()) {
            return Err(Error::invalid("the pose holds a number that is not finite"));
        }
        let Place { scope_key, container_id, part_id, carrier_key } = &self.place;
        for (what, text) in [
            ("the key", &self.key),
            ("the kind", &self.kind),
            ("the name", &self.name),
            ("the writer's name", &self.saved_by),
            ("the scope key", scope_key),
            ("the container id", container_id),
            ("the carrier's key", carrier_key),
        ] {
            check_limit!(MAX_KEY_BYTES, what, text.len())?;
        }
        let mut bytes = self.state.len() + part_id.len();
        for (name, list) in &self.lists {
            check_limit!(MAX_KEY_BYTES, "a list's name", name.len())?;
            list.check().map_err(|error| error.within(format_args!("list {name:?}")))?;
            let size = |element: &Element| {
                let id = element.derived_id().map_or(0, |id| id.to_string().len());
                ELEMENT_BYTES
                    + id
                    + element.data.len()
                    + element.name.as_deref().map_or(0, str::len)
            };
            bytes += ELEMENT_BYTES + name.len() + list.iter().map(size).sum::<usize>();
        }
        check_limit!(MAX_RECORD_BYTES, "the record", bytes)
    }
}

pub(crate) fn record_name(key: &str) -> impl std::fmt::Display {
    std::fmt::from_fn(move |f| write!(f, "record {key:?}"))
}
