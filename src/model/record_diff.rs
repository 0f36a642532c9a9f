use std::collections::{BTreeSet, HashMap};

use super::{Element, ElementId, Record};

/// One way in which a record differs from an earlier one.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "every variant's fields are the list's name and the element's id")]
pub enum RecordDifference {
    /// A field other than the lists, the version and the time, by its name in [`Record`].
    Field(&'static str),
    /// The element is new. It has no id if it was never saved.
    Added { list: String, id: Option<ElementId> },
    /// The element is gone.
    Removed { list: String, id: ElementId },
    /// Its name or data changed.
    Changed { list: String, id: ElementId },
    /// It is one of the fewest elements whose moving explains the new order.
    Moved { list: String, id: ElementId },
}

impl Record {
    /// What changed from this record to `later`, matching elements by id.
    ///
    /// ```
    /// # use chunkvault::*;
    /// let before = Record::new("cow:1", "Cow");
    /// let mut after = before.clone();
    /// after.name = "Daisy".into();
    /// assert_eq!(before.diff(&after).len(), 1);
    /// ```
    pub fn diff(&self, later: &Record) -> Vec<RecordDifference> {
        let mut found: Vec<_> = self.changed_fields(later).map(RecordDifference::Field).collect();
        for name in self.lists.keys().chain(later.lists.keys()).collect::<BTreeSet<_>>() {
            diff_list(name, self.list(name), later.list(name), &mut found);
        }
        found
    }

    pub(crate) fn changed_fields(&self, other: &Record) -> impl Iterator<Item = &'static str> {
        macro_rules! compare {
            ($($field:ident),*) => { [$((stringify!($field), self.$field != other.$field)),*] };
        }
        compare!(
            key,
            kind,
            prefab_id,
            scene_id,
            place,
            pose,
            epoch,
            server_driven,
            owned,
            name,
            state,
            saved_by
        )
        .into_iter()
        .filter_map(|(name, differs)| differs.then_some(name))
    }
}

fn diff_list(list: &str, old: &[Element], new: &[Element], found: &mut Vec<RecordDifference>) {
    let mut unmatched: HashMap<&ElementId, usize> = old
        .iter()
        .enumerate()
        .filter_map(|(index, element)| Some((element.id()?, index)))
        .collect();
    let mut kept = Vec::new();
    for element in new {
        match element.id().and_then(|id| unmatched.remove_entry(id)) {
            Some((id, index)) => {
                if old[index] != *element {
                    found.push(RecordDifference::Changed { list: list.into(), id: id.clone() });
                }
                kept.push((index, id));
            }
            None => {
                found.push(RecordDifference::Added { list: list.into(), id: element.id.clone() })
            }
        }
    }
    for id in old.iter().filter_map(Element::id).filter(|id| unmatched.contains_key(id)) {
        found.push(RecordDifference::Removed { list: list.into(), id: id.clone() });
    }
    let stayed = longest_ascending(&kept.iter().map(|&(index, _)| index).collect::<Vec<_>>());
    for (_, id) in kept.into_iter().filter(|(index, _)| !stayed.contains(index)) {
        found.push(RecordDifference::Moved { list: list.into(), id: id.clone() });
    }
}

/// A longest ascending subsequence of distinct numbers.
fn longest_ascending(numbers: &[usize]) -> BTreeSet<usize> {
    let mut lowest_end_by_length: Vec<usize> = Vec::new();
    let mut previous = HashMap::new();
    for &number in numbers {
        let length = lowest_end_by_length.partition_point(|&end| end < number);
        previous
            .extend(length.checked_sub(1).map(|shorter| (number, lowest_end_by_length[shorter])));
        match lowest_end_by_length.get_mut(length) {
            Some(end) => *end = number,
            None => lowest_end_by_length.push(number),
        }
    }
    let last = lowest_end_by_length.last().copied();
    std::iter::successors(last, |number| previous.get(number).copied()).collect()
}
