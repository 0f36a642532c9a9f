//! Voxel types as people give them: by number or by name.

use std::collections::BTreeMap;

use chunkvault::{Scope, Snapshot, TypeInfo};

use crate::console::{Outcome, fail};
use crate::values::quoted;

const SUGGESTIONS: usize = 5;

pub struct TypeNames {
    scope: Scope,
    palette: BTreeMap<i16, TypeInfo>,
}

impl TypeNames {
    pub fn of(snapshot: &Snapshot, scope: &Scope) -> Outcome<Self> {
        Ok(Self { scope: scope.clone(), palette: snapshot.palette(scope)? })
    }

    /// Its name, or its number where it has none.
    pub fn show(&self, kind: u16) -> String {
        let number = kind.cast_signed();
        self.palette.get(&number).map_or_else(|| number.to_string(), |info| info.name.clone())
    }

    /// The one type to write.
    pub fn exactly(&self, text: &str) -> Outcome<u16> {
        let is_named = |(_, info): &(&i16, &TypeInfo)| info.name == text;
        let named = self.palette.iter().find(is_named).map(|(number, _)| number.cast_unsigned());
        if let Some(kind) = number(text)?.or(named) {
            return Ok(kind);
        }
        match self.matching(text)?[..] {
            [only] => Ok(only),
            ref states => {
                let some = states.iter().take(SUGGESTIONS).map(|&kind| quoted(&self.show(kind)));
                let some = some.collect::<Vec<_>>().join(", ");
                fail(format_args!(
                    "{} has {} states; give one, such as {some}",
                    quoted(text),
                    states.len()
                ))
            }
        }
    }

    /// The types to look for. A name without properties stands for every state of its block.
    pub fn matching(&self, text: &str) -> Outcome<Vec<u16>> {
        if let Some(kind) = number(text)? {
            return Ok(vec![kind]);
        }
        let is_match = |info: &TypeInfo| info.name == text || block_of(&info.name) == text;
        let found = self.palette.iter().filter(|(_, info)| is_match(info));
        let found: Vec<u16> = found.map(|(number, _)| number.cast_unsigned()).collect();
        if found.is_empty() { self.unknown(text) } else { Ok(found) }
    }

    fn unknown<T>(&self, text: &str) -> Outcome<T> {
        let mut names: Vec<&str> = self.palette.values().map(|info| block_of(&info.name)).collect();
        let without_namespace = |name: &str| name.rsplit(':').next().unwrap_or(name).to_lowercase();
        let wanted = without_namespace(block_of(text));
        names.sort_by_cached_key(|name| {
            (strsim::levenshtein(&without_namespace(name), &wanted), *name)
        });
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

fn block_of(name: &str) -> &str {
    name.split_once('[').map_or(name, |(block, _)| block)
}

/// The types above 32,767 may be given with either sign.
fn number(text: &str) -> Outcome<Option<u16>> {
    match text.parse::<i128>() {
        Ok(number @ -32_768..=65_535) => Ok(Some(number as u16)),
        Ok(number) => fail(format_args!("a type has 16 bits, which {number} does not fit")),
        Err(_) => Ok(None),
    }
}
