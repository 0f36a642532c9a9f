//! Checks the name of a block state against a version, completes it, and converts it to another.

use std::collections::BTreeMap;
use std::fmt::Display;

use super::facts::{self, Form, Shown};
use crate::anvil::versions::{Era, MINECRAFT_1_18_2};
use crate::error::{Error, Result};
use crate::interchange::block_names::{AIR, BlockName, join, numbered};
use crate::interchange::games::game::{Passage, Version};

/// The DataVersion from which a block has had a new name, with the old one and the new.
const RENAMES: [(i32, &str, &str); 6] = [
    (1802, "sign", "oak_sign"),
    (1802, "wall_sign", "oak_wall_sign"),
    (1802, "stone_slab", "smooth_stone_slab"),
    (2680, "grass_path", "dirt_path"),
    (3692, "grass", "short_grass"),
    (4541, "chain", "iron_chain"),
];

/// In 1.16 the sides of walls went from the first of each pair to the second.
const WALL_SIDES: [(&str, &str); 3] = [("false", "none"), ("true", "low"), ("true", "tall")];

/// A state of one of the game's own blocks.
#[derive(Clone)]
pub(super) struct State<'a> {
    /// Without `minecraft:`.
    pub block: &'a str,
    pub properties: BTreeMap<&'a str, &'a str>,
}

impl<'a> State<'a> {
    /// `None` for a name of another namespace.
    pub fn of(name: &'a str) -> Result<Option<Self>> {
        let namespace = name.split_once(':').map(|(namespace, _)| namespace);
        if !namespace.is_some_and(|namespace| namespace.eq_ignore_ascii_case("minecraft")) {
            return Ok(None);
        }
        if name.bytes().any(|byte| byte.is_ascii_uppercase()) {
            return Err(Error::invalid(
                "Minecraft's names have no capitals; write it in lower case",
            ));
        }
        let parsed = BlockName::parse(name).ok_or_else(malformed)?;
        let block = parsed.block.trim_start_matches("minecraft:");
        Ok(Some(Self { block, properties: parsed.properties.into_iter().collect() }))
    }

    pub fn name(&self) -> String {
        join(self.block, &mut Vec::from_iter(self.properties.clone()))
    }

    fn fits(&self, form: &Form) -> bool {
        self.properties.iter().all(|(key, value)| form.allows(key, value))
    }

    fn form_in(&self, version: i32) -> Option<&'static Form> {
        facts::forms_in(self.block, version).find(|form| self.fits(form))
    }

    /// Without a version, the form that an export would give it, or else its newest.
    pub fn form(&self, version: Version) -> Option<&'static Form> {
        let newest = || facts::forms(self.block).rfind(|form| self.fits(form));
        match version {
            Some(version) => self.form_in(version),
            None => self.form_in(MINECRAFT_1_18_2).or_else(newest),
        }
    }

    pub fn complete(&mut self, form: &Form) {
        for (key, default) in form.defaults() {
            self.properties.entry(key).or_insert(default);
        }
    }

    /// Says what is wrong with it in a version that has no form for it.
    fn refusal(&self, version: i32) -> Error {
        let (block, shown) = (self.block, Shown(version));
        let Some(form) = facts::forms_in(block, version).next() else {
            let renamed = RENAMES.iter().find_map(|&(since, old, new)| match version >= since {
                true => (block == old).then_some(new),
                false => (block == new).then_some(old),
            });
            let advice = match (renamed, facts::forms(block).next()) {
                (Some(other), _) => format!("there it is minecraft:{other}"),
                (None, Some(first)) if first.since() > version => format!(
                    "it came with {}, so take another block, or upgrade the world in the game",
                    Shown(first.since())
                ),
                (None, _) => "check the spelling, or take another block".into(),
            };
            return Error::invalid(format_args!("{shown} has no such block; {advice}"));
        };
        let wrong = self.properties.iter().find(|(key, value)| !form.allows(key, value));
        let (key, value) = wrong.map_or(("", ""), |(key, value)| (*key, *value));
        let advice = match form.values(key) {
            Some(values) => format!("give one of {}", values.join(", ")),
            None if form.properties.is_empty() => "it has no properties".into(),
            None => {
                format!("it has {}", Vec::from_iter(form.defaults().map(|one| one.0)).join(", "))
            }
        };
        Error::invalid(format_args!("in {shown} this block cannot have {key}={value}; {advice}"))
    }

    /// With the name that it has in `to`. `None` if that name was another block's then.
    fn renamed(mut self, from: Version, to: i32) -> Option<Self> {
        for (since, old, new) in RENAMES {
            let was_new = from.map_or(self.block == new, |from| from >= since);
            match (was_new, to >= since) {
                (false, true) if self.block == old => self.block = new,
                (true, false) if self.block == new => self.block = old,
                (true, false) if self.block == old => return None,
                _ => {}
            }
        }
        // In 1.17 a cauldron with water became a block of its own.
        let has_water = self.properties.get("level").is_some_and(|level| *level != "0");
        match (self.block, facts::forms_in("water_cauldron", to).next().is_some()) {
            ("cauldron", true) if has_water => self.block = "water_cauldron",
            ("water_cauldron", false) => self.block = "cauldron",
            _ => {}
        }
        Some(self)
    }

    /// With the properties of a form. One that the form lacks can go if it has its default value.
    fn adapted(&self, form: &Form) -> Option<Self> {
        let mut adapted = Self { block: self.block, properties: BTreeMap::new() };
        for (&key, &value) in &self.properties {
            if form.values(key).is_none() {
                facts::forms(self.block)
                    .flat_map(Form::defaults)
                    .find(|&one| one == (key, value))?;
                continue;
            }
            let sides = WALL_SIDES.iter().filter(|_| self.block.ends_with("_wall"));
            let respelled = sides.flat_map(|&(old, new)| [(old, new), (new, old)]);
            let respelled = respelled.filter(|(given, _)| *given == value).map(|(_, other)| other);
            let value = [value].into_iter().chain(respelled).find(|one| form.allows(key, one))?;
            adapted.properties.insert(key, value);
        }
        adapted.complete(form);
        Some(adapted)
    }

    fn in_version(self, from: Version, to: i32) -> Result<Self> {
        let Some(state) = self.renamed(from, to) else {
            return Err(Error::invalid(format_args!(
                "in {} that is the name of another block; replace it, or upgrade the world in the game",
                Shown(to)
            )));
        };
        let adapted = || facts::forms_in(state.block, to).find_map(|form| state.adapted(form));
        match state.form_in(to).and_then(|form| state.adapted(form)).or_else(adapted) {
            Some(adapted) => Ok(adapted),
            None if facts::is_beyond(to) => Ok(state),
            None => Err(state.refusal(to)),
        }
    }
}

fn malformed() -> Error {
    Error::invalid("it is no name of a block; write it as namespace:block[key=value,key=value]")
}

/// Before 1.13 blocks have numbers, and since then names. Neither is converted into the other.
fn check_era(is_numbered: bool, version: i32) -> Result<()> {
    let refuse =
        |cause: &dyn Display| Err(Error::invalid(format_args!("{} {cause}", Shown(version))));
    match (is_numbered, Era::of(version) == Era::Numbers) {
        (false, true) => refuse(
            &"has numbered blocks; give one as id:data, such as 1:0, or upgrade the world in the game",
        ),
        (true, false) => refuse(
            &"has named blocks; give a name, such as minecraft:stone, or upgrade the old world in the game",
        ),
        _ => Ok(()),
    }
}

/// Refuses a `minecraft:` name that a version from 1.13 on does not have.
pub(crate) fn check(name: &str, version: i32) -> Result<()> {
    match State::of(name)? {
        Some(state) if state.form_in(version).is_none() && !facts::is_beyond(version) => {
            Err(state.refusal(version))
        }
        _ => Ok(()),
    }
}

/// Within one version a name stays as it is, whatever it is.
pub(super) fn converted(name: &str, Passage { from, to }: Passage) -> Result<String> {
    let Some(to) = to.filter(|_| from != to && name != AIR) else { return Ok(name.into()) };
    check_era(numbered(name).is_some(), to)?;
    let Some(mut state) = State::of(name)? else { return Ok(name.into()) };
    match from {
        None if state.form_in(to).is_some() => return Ok(name.into()),
        None => {}
        Some(from) => state.form_in(from).into_iter().for_each(|form| state.complete(form)),
    }
    Ok(state.in_version(from, to)?.name())
}

/// With `minecraft:`, unless it has a namespace.
pub(super) fn qualified(text: &str) -> String {
    let has_namespace = text.split('[').next().is_some_and(|block| block.contains(':'));
    if has_namespace { text.into() } else { format!("minecraft:{text}") }
}

/// The id of `id:*`, which stands for a block from before 1.13 with any data.
pub(super) fn any_data_of(text: &str) -> Option<u32> {
    text.strip_suffix(":*")?.parse().ok()
}

/// The full name of a block as a person gave it. What that leaves out is as in the block `old`, where
/// that can be, and else the default. `palette` has the scope's names, which tell of mods' blocks.
pub(super) fn completed(
    text: &str,
    old: Option<&str>,
    version: Version,
    palette: &[String],
) -> Result<String> {
    let old_data = || old.and_then(numbered).map_or(0, |[_, data]| data);
    let numbers = numbered(text).or_else(|| Some([any_data_of(text)?, old_data()]));
    let name = qualified(text);
    if numbers == Some([0, 0]) || name == AIR {
        return Ok(AIR.into());
    }
    version.map_or(Ok(()), |version| check_era(numbers.is_some(), version))?;
    if let Some([id, data]) = numbers {
        return Ok(format!("{id}:{data}"));
    }
    let old = old.and_then(BlockName::parse).map_or_else(Vec::new, |old| old.properties);
    let Some(given) = State::of(&name)? else { return completed_by_palette(&name, &old, palette) };
    // From 26.3 on, a world has default states by their bare names.
    if old.is_empty() && given.form(version).is_some() && palette.contains(&name) {
        return Ok(name);
    }
    let mut state = given.clone();
    if let Some(version) = version.filter(|&version| given.form_in(version).is_none()) {
        state = state.in_version(None, version)?;
        let is_known = facts::forms_in(state.block, version).next().is_some();
        if is_known && state.form_in(version).is_none() && !palette.contains(&name) {
            return Err(state.refusal(version));
        }
        state.properties.retain(|key, _| given.properties.contains_key(key));
    }
    let Some(form) = state.form(version) else { return completed_by_palette(&name, &old, palette) };
    for (key, value) in old.into_iter().filter(|(key, value)| form.allows(key, value)) {
        state.properties.entry(key).or_insert(value);
    }
    state.complete(form);
    Ok(state.name())
}

/// The states that the palette has of a name's block.
pub(super) fn states_like<'a>(name: &BlockName<'_>, palette: &'a [String]) -> Vec<BlockName<'a>> {
    let states = palette.iter().filter(|own| own.starts_with(name.block));
    states.filter_map(|own| BlockName::parse(own)).filter(|own| own.block == name.block).collect()
}

/// For a block that the table lacks. It has no defaults, so a property must have one value or be given.
fn completed_by_palette(name: &str, old: &[(&str, &str)], palette: &[String]) -> Result<String> {
    let given = BlockName::parse(name).ok_or_else(malformed)?;
    let known = states_like(&given, palette);
    let mut values = BTreeMap::<&str, Vec<&str>>::new();
    for &(key, value) in known.iter().flat_map(|state| &state.properties) {
        let values = values.entry(key).or_default();
        values.extend((!values.contains(&value)).then_some(value));
    }
    let mut properties = given.properties.clone();
    values.retain(|key, _| given.properties.iter().all(|(own, _)| own != key));
    for (key, values) in values {
        properties.push(match (old.iter().find(|(own, _)| *own == key), &values[..]) {
            (Some(&kept), _) => kept,
            (None, &[only]) => (key, only),
            (None, _) => {
                return Err(Error::invalid(format_args!(
                    "its default for {key} is not known; give one of {}",
                    values.join(", ")
                )));
            }
        });
    }
    Ok(join(given.block, &mut properties))
}
