//! Voxel types as people give them and read them: by number or by name.

use std::collections::BTreeMap;

use chunkvault::games::{self, Block};
use chunkvault::{Area, Job, Scope, Snapshot, Transaction, TypeInfo, Voxel, anvil, luanti};

use crate::census;
use crate::console::{Outcome, fail};
use crate::values::quoted;

const SUGGESTIONS: usize = 5;

pub struct TypeNames {
    scope: Scope,
    palette: BTreeMap<u16, TypeInfo>,
    /// The types that were named here, and are not in the store yet.
    unsaved: Vec<u16>,
    /// How many voxels have each type, once a new name has needed that.
    counts: Vec<u64>,
}

/// A voxel's state as text, if it is a block entity of Minecraft's or a node's of Luanti's.
pub fn state_text(voxel: &Voxel) -> Option<String> {
    let state = voxel.state()?;
    anvil::state_as_text(state).or_else(|| luanti::state_as_text(state))
}

impl TypeNames {
    pub fn of(snapshot: &Snapshot, scope: &Scope) -> Outcome<Self> {
        let palette = snapshot.palette(scope)?;
        Ok(Self { scope: scope.clone(), palette, unsaved: Vec::new(), counts: Vec::new() })
    }

    pub fn name(&self, kind: u16) -> Option<&str> {
        self.palette.get(&kind).map(|info| info.name.as_str())
    }

    /// Its name, or its number where it has none.
    pub fn show(&self, kind: u16) -> String {
        self.name(kind).map_or_else(|| kind.to_string(), String::from)
    }

    /// A voxel for people: its type, and its state as text or else by its length.
    pub fn describe(&self, voxel: &Voxel) -> String {
        let name = self.show(voxel.voxel_type());
        match (state_text(voxel), voxel.state()) {
            (Some(text), _) => format!("{name} {text}"),
            (None, Some(state)) => format!("{name} with {} bytes of state", state.len()),
            (None, None) => name,
        }
    }

    /// The one type to write.
    pub fn exactly(&self, text: &str) -> Outcome<u16> {
        if let Some(kind) =
            self.number(text)?.or(self.types_where(|name| name == text).first().copied())
        {
            return Ok(kind);
        }
        let mut states = self.matching(text)?;
        let count_properties = |name: &str| Parts::of(name).properties.len();
        let is_given_in_full =
            |&kind: &u16| count_properties(&self.show(kind)) == count_properties(text);
        if states.iter().any(is_given_in_full) {
            states.retain(is_given_in_full);
        }
        if let [only] = states[..] {
            return Ok(only);
        }
        let some: Vec<_> =
            states.iter().take(SUGGESTIONS).map(|&kind| quoted(&self.show(kind))).collect();
        fail(format_args!(
            "{} has {} states; give one, such as {}",
            quoted(text),
            states.len(),
            some.join(", ")
        ))
    }

    /// What a fill is to write. The game completes the names that it knows.
    pub fn to_write(&self, text: &str, may_be_new: bool, snapshot: &Snapshot) -> Outcome<Block> {
        if let Some(kind) = self.number(text)? {
            return Ok(Block::Type(kind));
        }
        let wanted = Parts::of(text);
        let lowered = text.to_lowercase();
        let respelled = self.respelled(&lowered).filter(|_| !may_be_new);
        for name in [wanted.joined(), Parts::of(&lowered).joined()].into_iter().chain(respelled) {
            if games::knows_block(snapshot, &self.scope, &name)? {
                return Ok(Block::Named(name));
            }
        }
        if !may_be_new {
            let is_minecrafts = games::knows_block(snapshot, &self.scope, "minecraft:stone")?
                && (without_namespace(text) == text || lowered.starts_with("minecraft:"));
            let advice = match is_minecrafts {
                true => {
                    "Minecraft has no such block either, so check the spelling. --new-type is only \
                    for a mod's block, with its namespace, or for one that is newer than this build"
                }
                false => "--new-type adds a name",
            };
            return self.exactly(text).map(Block::Type).map_err(|failure| failure.advising(advice));
        }
        let known = self.types_where(|name| Parts::of(name) == wanted);
        Ok(known.first().map_or_else(|| Block::Named(wanted.joined()), |&kind| Block::Type(kind)))
    }

    /// A name with its block as the palette spells it, if it can mean only one.
    fn respelled(&self, text: &str) -> Option<String> {
        let wanted = Parts::of(text);
        let states = self.matching(wanted.block).ok()?;
        let mut blocks = states.iter().filter_map(|&kind| Some(Parts::of(self.name(kind)?).block));
        let block = blocks.next()?;
        blocks.all(|other| other == block).then(|| Parts { block, ..wanted }.joined())
    }

    /// As [`exactly`](Self::exactly), but a name that the palette lacks gets a type that has no name
    /// and no voxel, for [`save`](Self::save) to write.
    pub fn exactly_or_new(&mut self, text: &str, snapshot: &Snapshot, job: &Job) -> Outcome<u16> {
        let wanted = Parts::of(text);
        let is_same = |name: &str| Parts::of(name) == wanted;
        if let Some(kind) =
            self.number(text)?.or_else(|| self.types_where(is_same).first().copied())
        {
            return Ok(kind);
        }
        if self.counts.is_empty() {
            self.counts = census::count(snapshot, &self.scope, Area::ALL.into(), job)?;
        }
        let is_free =
            |&kind: &u16| self.name(kind).is_none() && self.counts[usize::from(kind)] == 0;
        let Some(kind) = (1..=u16::MAX).find(is_free) else {
            return fail(format_args!("{} has no type left for {}", self.scope, quoted(text)));
        };
        self.palette.insert(kind, TypeInfo::new(wanted.joined(), None));
        self.unsaved.push(kind);
        Ok(kind)
    }

    pub fn save(&mut self, tx: &mut Transaction<'_>) -> chunkvault::Result<()> {
        self.unsaved
            .drain(..)
            .try_for_each(|kind| tx.set_type(&self.scope, kind, self.palette.get(&kind)))
    }

    /// The types to look for: every state of a block that has the given properties. A name may lack
    /// its namespace, and have any letter case, unless that makes it another type's.
    pub fn matching(&self, text: &str) -> Outcome<Vec<u16>> {
        if let Some(kind) = self.number(text)? {
            return Ok(vec![kind]);
        }
        let lowered = text.to_lowercase();
        let (wanted, loosely) = (Parts::of(text), Parts::of(&lowered));
        let any_data = text.strip_suffix(":*").and_then(|id| id.parse().ok());
        let tries: [&dyn Fn(&str) -> bool; 4] = [
            &|name| any_data.is_some() && old_id(name) == any_data,
            &|name| name == text || wanted.covers(Parts::of(name)),
            &|name| loosely.covers(Parts::of(&name.to_lowercase())),
            &|name| loosely.covers(Parts::of(without_namespace(&name.to_lowercase()))),
        ];
        match tries.into_iter().map(|holds| self.types_where(holds)).find(|found| !found.is_empty())
        {
            Some(found) => Ok(found),
            None => self.unknown(text),
        }
    }

    fn number(&self, text: &str) -> Outcome<Option<u16>> {
        let Ok(number) = text.parse::<i128>() else { return Ok(None) };
        let has_old_ids = self.palette.values().any(|info| old_id(&info.name).is_some());
        match u16::try_from(number) {
            // Both ways, 0 is air.
            Ok(1..) if has_old_ids => fail(format_args!(
                "{text} could be the id of a block from before Minecraft 1.13, or the number of a type in {}; \
                 give {text}:0 for that block with the data 0, {text}:* for it with any data, or a name that \
                 `chunkvault palette` lists",
                self.scope
            )),
            Ok(kind) => Ok(Some(kind)),
            Err(_) => fail(format_args!("{text} is no type: they go from 0 to 65535")),
        }
    }

    fn types_where(&self, holds: impl Fn(&str) -> bool) -> Vec<u16> {
        let found = self.palette.iter().filter(|(_, info)| holds(&info.name));
        found.map(|(number, _)| *number).collect()
    }

    fn unknown<T>(&self, text: &str) -> Outcome<T> {
        let wanted = without_namespace(Parts::of(text).block).to_lowercase();
        let distance =
            |name: &str| strsim::levenshtein(&without_namespace(name).to_lowercase(), &wanted);
        let mut names: Vec<&str> = self.palette.values().map(|info| info.name.as_str()).collect();
        for name in &mut names {
            // Where the block is right, its states are what there is to choose from.
            let block = Parts::of(name).block;
            *name = if distance(block) == 0 { name } else { block };
        }
        names.sort_by_cached_key(|name| (distance(Parts::of(name).block), *name));
        names.dedup();
        let nearest: Vec<String> =
            names.iter().take(SUGGESTIONS).map(|name| quoted(name)).collect();
        let advice = match nearest.is_empty() {
            true => "it names no types, so give a number".into(),
            false => {
                format!("the nearest are {} (`chunkvault palette` lists all)", nearest.join(", "))
            }
        };
        fail(format_args!("{} has no type named {}; {advice}", self.scope, quoted(text)))
    }
}

/// A name such as `minecraft:oak_log[axis=y]`.
#[derive(PartialEq)]
struct Parts<'a> {
    block: &'a str,
    /// Sorted by key.
    properties: Vec<&'a str>,
}

impl<'a> Parts<'a> {
    fn of(name: &'a str) -> Self {
        let (block, rest) = name.split_once('[').unwrap_or((name, ""));
        let properties = rest.trim_end_matches([']', ' ']).split(',').map(str::trim);
        let mut properties: Vec<_> = properties.filter(|property| !property.is_empty()).collect();
        properties.sort_unstable_by_key(|property| property.split_once('='));
        Self { block: block.trim(), properties }
    }

    fn joined(&self) -> String {
        match self.properties.is_empty() {
            true => self.block.into(),
            false => format!("{}[{}]", self.block, self.properties.join(",")),
        }
    }

    fn covers(&self, state: Parts<'_>) -> bool {
        self.block == state.block
            && self.properties.iter().all(|one| state.properties.contains(one))
    }
}

fn without_namespace(name: &str) -> &str {
    name.split_once(':')
        .filter(|(namespace, _)| !namespace.contains('['))
        .map_or(name, |(_, own)| own)
}

/// The id of a Minecraft block from before 1.13, which is named `id:data`.
fn old_id(name: &str) -> Option<u32> {
    let (id, data) = name.split_once(':')?;
    data.parse::<u32>().and(id.parse()).ok()
}
