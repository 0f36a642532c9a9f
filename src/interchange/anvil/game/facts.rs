//! Which blocks each version has, and with which properties: `blocks.txt`, as a table.

use std::fmt;
use std::ops::RangeInclusive;
use std::sync::{Arc, LazyLock};

use foldhash::HashMap;

static FACTS: LazyLock<Facts> = LazyLock::new(|| Facts::read(include_str!("blocks.txt")));

#[derive(Default)]
struct Facts {
    releases: Vec<(i32, &'static str)>,
    /// Ascending. Between two of them lie snapshots, of which the table says nothing.
    spans: Vec<RangeInclusive<i32>>,
    /// By name without `minecraft:`, oldest first.
    blocks: HashMap<&'static str, Vec<Arc<Form>>>,
}

/// A block's properties over a range of versions.
pub(super) struct Form {
    versions: RangeInclusive<i32>,
    /// Each with its values, the default first.
    pub properties: Vec<(&'static str, Vec<&'static str>)>,
}

impl Form {
    pub fn values(&self, key: &str) -> Option<&[&'static str]> {
        self.properties.iter().find(|(own, _)| *own == key).map(|(_, values)| &values[..])
    }

    pub fn allows(&self, key: &str, value: &str) -> bool {
        self.values(key).is_some_and(|values| values.contains(&value))
    }

    pub fn defaults(&self) -> impl Iterator<Item = (&'static str, &'static str)> {
        self.properties.iter().map(|(key, values)| (*key, values[0]))
    }

    pub fn since(&self) -> i32 {
        *self.versions.start()
    }
}

impl Facts {
    fn read(table: &'static str) -> Self {
        let mut facts = Self::default();
        let mut form = None;
        let number = |word: &str| word.parse::<i32>().unwrap_or_default();
        for line in table.lines() {
            match line.split(' ').collect::<Vec<_>>()[..] {
                ["release", name, version] => facts.releases.push((number(version), name)),
                ["span", first, last] => facts.spans.push(number(first)..=number(last)),
                ["blocks", first, last, ref properties @ ..] => {
                    let pairs = properties.iter().filter_map(|property| property.split_once('='));
                    form = Some(Arc::new(Form {
                        versions: number(first)..=number(last),
                        properties: pairs
                            .map(|(key, all)| (key, all.split(',').collect()))
                            .collect(),
                    }));
                }
                ["", ref names @ ..] => {
                    for name in names {
                        facts.blocks.entry(name).or_default().extend(form.clone());
                    }
                }
                _ => {}
            }
        }
        facts
    }
}

/// All that a block has had, oldest first. `block` is without `minecraft:`.
pub(super) fn forms(block: &str) -> impl DoubleEndedIterator<Item = &'static Form> + use<> {
    FACTS.blocks.get(block).into_iter().flatten().map(|form| &**form)
}

/// The forms that a block may have in a version, newest first. A snapshot may be like the release
/// before it or like the one after, and what is newer than the table is like its newest.
pub(super) fn forms_in(block: &str, version: i32) -> impl Iterator<Item = &'static Form> + use<> {
    let spans = &FACTS.spans;
    let before = spans.iter().rfind(|span| *span.start() <= version).map(|span| *span.start());
    let after = spans.iter().find(|span| *span.end() >= version).map(|span| *span.start());
    let is_near = move |form: &&Form| {
        [before, after].into_iter().flatten().any(|near| form.versions.contains(&near))
    };
    forms(block).rev().filter(is_near)
}

/// Whether a version is newer than the table, and so may have blocks that are not in it.
pub(super) fn is_beyond(version: i32) -> bool {
    FACTS.spans.last().is_none_or(|newest| version > *newest.end())
}

/// The name of the release of Minecraft that has a DataVersion.
///
/// ```
/// assert_eq!(chunkvault::anvil::release_name(3700), Some("1.20.4"));
/// ```
pub fn release_name(data_version: i32) -> Option<&'static str> {
    FACTS.releases.iter().find(|(own, _)| *own == data_version).map(|(_, name)| *name)
}

/// A DataVersion for people.
pub(super) struct Shown(pub i32);

impl fmt::Display for Shown {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (release_name(self.0), self.0) {
            (Some(name), version) => write!(f, "Minecraft {name} (DataVersion {version})"),
            (None, 0) => write!(f, "Minecraft before 1.9"),
            (None, version) => write!(f, "Minecraft's DataVersion {version}"),
        }
    }
}
