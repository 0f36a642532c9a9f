//! Works out what a renumbering means for each grid.
//!
//! A template and its instances show the same rows, so they form a family that has one mapping.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::request::Renumbering;
use crate::access::Snapshot;
use crate::error::{Error, Result};
use crate::format::grid::{read_grid, read_setting, read_type_info};
use crate::format::{Span, Table, key};
use crate::model::Identity;
use crate::storage::{Step, Tables};

/// For each type that changes, its new number.
pub(super) type Moves = BTreeMap<u16, u16>;
/// For each type, the names that the members of a family have for it.
type Names = BTreeMap<u16, BTreeSet<String>>;

pub(super) struct Mapping {
    pub moves: Moves,
    /// The same, for every type.
    pub table: Rc<[u16]>,
    pub names: Names,
    /// For each new number, the type whose name it gets.
    heirs: BTreeMap<u16, u16>,
}

impl Mapping {
    /// Where a type's entry in the palette goes. `None` if another's takes its place.
    pub fn entry_for(&self, kind: u16) -> Option<u16> {
        let to = self.table[usize::from(kind)];
        self.heirs.get(&to).is_none_or(|&heir| heir == kind).then_some(to)
    }

    /// Whether a type's name will also stand for others, which may be older than it.
    pub fn names_others(&self, kind: u16) -> bool {
        let Some(to) = self.entry_for(kind) else { return false };
        let is_moved_there = |(&from, &target): (&u16, &u16)| from != kind && target == to;
        let is_there = to != kind && !self.moves.contains_key(&to) && self.names.contains_key(&to);
        is_there || self.moves.iter().any(is_moved_there)
    }
}

pub(super) struct Mappings {
    /// The family of each grid that exists, or that a save point has.
    pub family_of: BTreeMap<u32, u32>,
    /// For each grid, the revision of the last save point from before it was made.
    pub unborn_at: BTreeMap<u32, u64>,
    /// Of the families that are renumbered.
    pub families: BTreeMap<u32, Mapping>,
    /// For the grids of which only history is left.
    others: Option<Mapping>,
}

impl Mappings {
    pub fn of_grid(&self, grid: u32) -> Option<&Mapping> {
        match self.family_of.get(&grid) {
            Some(family) => self.families.get(family),
            None => self.others.as_ref(),
        }
    }

    pub fn new(snapshot: &Snapshot, request: &Renumbering) -> Result<Self> {
        let (by_number, by_name) = (unique(&request.by_number)?, unique(&request.by_name)?);
        let grids = Grids::read(snapshot)?;
        grids.check_request(snapshot, request)?;
        let (mut families, mut tables) = (BTreeMap::new(), SharedTables::default());
        for identity in grids.identities.values().filter(|identity| identity.template.is_none()) {
            if !grids.is_within(identity, request) {
                continue;
            }
            let names = grids.names_of(identity.number);
            let hosts = identity.host.filter(|_| names.is_empty()).map(|host| grids.names_of(host));
            let moves = resolve(&by_number, &by_name, hosts.as_ref().unwrap_or(&names))
                .map_err(|error| error.within(format_args!("scope {:?}", identity.key)))?;
            families.insert(identity.number, tables.mapping(moves, names));
        }
        let is_known = |name: &String| {
            let of_hosts =
                grids.identities.values().filter(|grid| families.contains_key(&grid.number));
            let mut sources = of_hosts.flat_map(|grid| [Some(grid.number), grid.host]).flatten();
            sources.any(|grid| {
                grids
                    .names
                    .get(&grid)
                    .is_some_and(|names| names.values().any(|names| names.contains(name)))
            })
        };
        if let Some(name) = by_name.keys().find(|name| !is_known(name)) {
            return Err(Error::not_found(format_args!("no type is named {name:?}")));
        }
        let others = resolve(&by_number, &by_name, &Names::new())?;
        Ok(Self {
            family_of: grids.identities.values().map(|grid| (grid.number, family(grid))).collect(),
            unborn_at: grids.unborn_at.clone(),
            families,
            others: request.scope_key.is_none().then(|| tables.mapping(others, Names::new())),
        })
    }
}

fn family(identity: &Identity) -> u32 {
    identity.template.unwrap_or(identity.number)
}

fn unique<K: Ord + Clone + std::fmt::Debug>(pairs: &[(K, u16)]) -> Result<BTreeMap<K, u16>> {
    let mut found = BTreeMap::new();
    match pairs.iter().find(|(from, to)| found.insert(from.clone(), *to).is_some()) {
        Some((from, _)) => Err(Error::invalid(format_args!("the type {from:?} is mapped twice"))),
        None => Ok(found),
    }
}

fn resolve(by_number: &Moves, by_name: &BTreeMap<String, u16>, names: &Names) -> Result<Moves> {
    let mut moves = by_number.clone();
    for (&kind, names) in names {
        let Some((name, &to)) = names.iter().find_map(|name| by_name.get_key_value(name)) else {
            continue;
        };
        if let Some(other) = names.iter().find(|other| by_name.get(*other) != Some(&to)) {
            return Err(Error::invalid(format_args!(
                "among it and its instances, the type {kind} is both {name:?} and {other:?}; map it by number"
            )));
        }
        if moves.insert(kind, to).is_some() {
            return Err(Error::invalid(format_args!(
                "the type {kind} is mapped twice, also as {name:?}"
            )));
        }
    }
    moves.retain(|from, to| from != to);
    if moves.contains_key(&0) {
        return Err(Error::invalid("the type 0 stands for nothing, and cannot get another number"));
    }
    Ok(moves)
}

/// Many scopes have the same moves, and a table is large.
#[derive(Default)]
struct SharedTables(BTreeMap<Moves, Rc<[u16]>>);

impl SharedTables {
    fn mapping(&mut self, moves: Moves, names: Names) -> Mapping {
        let whole =
            || (0..=u16::MAX).map(|kind| moves.get(&kind).copied().unwrap_or(kind)).collect();
        let table = self.0.entry(moves.clone()).or_insert_with(whole).clone();
        // A type that stays keeps its name. Else the lowest that comes with a name gives it.
        let rank = |kind: u16, to: u16| {
            (to == 0 && kind != 0, !names.contains_key(&kind), kind != to, kind)
        };
        let mut heirs = BTreeMap::new();
        for (&from, &to) in &moves {
            let heir = heirs.entry(to).or_insert(if moves.contains_key(&to) { from } else { to });
            if rank(from, to) < rank(*heir, to) {
                *heir = from;
            }
        }
        Mapping { moves, table, names, heirs }
    }
}

/// Each grid as it is now, or else as the latest save point has it.
#[derive(Default)]
struct Grids {
    identities: BTreeMap<u32, Identity>,
    /// By family.
    names: BTreeMap<u32, Names>,
    unborn_at: BTreeMap<u32, u64>,
}

impl Grids {
    fn read(snapshot: &Snapshot) -> Result<Self> {
        let mut grids = Self::default();
        grids.add_new(&snapshot.tables)?;
        for point in snapshot.save_points()?.iter().rev() {
            let then = snapshot.as_of(&point.name)?.tables;
            for &grid in grids.identities.keys() {
                if !grids.unborn_at.contains_key(&grid)
                    && !then.contains(Table::Grids, &key::grid(grid))?
                {
                    grids.unborn_at.insert(grid, point.revision);
                }
            }
            grids.add_new(&then)?;
        }
        Ok(grids)
    }

    fn add_new(&mut self, tables: &Tables) -> Result<()> {
        tables.scan(Table::Grids, &Span::all(), |_, row| {
            let identity = read_grid(row)?.identity;
            if self.identities.contains_key(&identity.number) {
                return Ok(Step::Next);
            }
            let names = self.names.entry(family(&identity)).or_default();
            let palette = Span::prefix(&key::setting(identity.number, &[key::TYPE_TAG]));
            tables.scan(Table::Settings, &palette, |key, row| {
                if let Some((value, (_, kind))) =
                    read_setting(row)?.zip(key::parse_type_setting(key))
                {
                    names.entry(kind).or_default().insert(read_type_info(&value)?.name);
                }
                Ok(Step::Next)
            })?;
            self.identities.insert(identity.number, identity);
            Ok(Step::Next)
        })
    }

    fn names_of(&self, grid: u32) -> Names {
        let family = self.identities.get(&grid).map_or(grid, family);
        self.names.get(&family).cloned().unwrap_or_default()
    }

    fn check_request(&self, snapshot: &Snapshot, request: &Renumbering) -> Result<()> {
        let Some(key) = &request.scope_key else { return Ok(()) };
        let missing = || Error::not_found(format_args!("there is no scope {key:?}"));
        let scope = snapshot.find_scope(key)?.ok_or_else(missing)?;
        match scope.identity().template.and_then(|template| self.identities.get(&template)) {
            Some(template) => Err(Error::invalid(format_args!(
                "{scope} shares its chunks with its template {:?}; renumber that",
                template.key
            ))),
            None => Ok(()),
        }
    }

    /// It goes by the key, since a restore from a save point does.
    fn is_within(&self, identity: &Identity, request: &Renumbering) -> bool {
        let host = identity.host.and_then(|host| self.identities.get(&host));
        let template = host.and_then(|host| self.identities.get(&host.template?));
        let is_named = |key: &String| {
            [Some(identity), host, template].into_iter().flatten().any(|grid| grid.key == *key)
        };
        request.scope_key.as_ref().is_none_or(is_named)
    }
}
