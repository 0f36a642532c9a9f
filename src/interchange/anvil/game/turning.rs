//! Turns and mirrors a block state by its properties. Mods follow the game's own words for those.

use std::collections::BTreeMap;

use super::compass::{Compass, cannot_tilt};
use super::names::State;
use crate::error::Result;
use crate::interchange::block_names::{BlockName, join};
use crate::interchange::games::game::Version;

/// Values that change places in a mirror: of stairs' shapes, hinges, chests' halves and shelves.
const HANDS: [(&str, &str); 3] =
    [("left", "right"), ("inner_left", "inner_right"), ("outer_left", "outer_right")];
/// Values that change places upside down.
const LEVELS: [(&str, &str); 3] = [("top", "bottom"), ("upper", "lower"), ("floor", "ceiling")];
const AXES: [(&str, [i32; 3]); 3] = [("x", [1, 0, 0]), ("y", [0, 1, 0]), ("z", [0, 0, 1])];
/// The order of the two ends in the name of a rail's shape.
const RAIL_ENDS: [&str; 4] = ["north", "south", "east", "west"];

/// `version` is the one that the name is from.
pub(super) fn turned(name: &str, compass: Compass, version: Version) -> Result<String> {
    let Some(parsed) = BlockName::parse(name) else { return Ok(name.into()) };
    let mut state = State::of(name).ok().flatten();
    let form = state.as_ref().and_then(|state| state.form(version).or(state.form(None)));
    // What a name leaves out has its default, which may be a direction too.
    let given = match (&mut state, form) {
        (Some(state), Some(form)) => {
            state.complete(form);
            state.properties.clone()
        }
        _ => parsed.properties.iter().copied().collect(),
    };
    let mut properties = BTreeMap::new();
    for (&key, &value) in &given {
        let (key, value) = match compass.direction(key) {
            Some(side) if given.contains_key(side) => (side, value.into()),
            // A wall's post and a vine's hold on the ceiling have no opposite.
            Some(_) if !compass.is_tilted() => (key, value.into()),
            Some(_) => return Err(cannot_tilt()),
            None => (key, turned_value(key, value, compass)?),
        };
        if form.is_some_and(|form| !form.allows(key, &value)) {
            return Err(cannot_tilt());
        }
        properties.insert(key, value);
    }
    if properties.iter().all(|(key, value)| given.get(key) == Some(&value.as_str())) {
        return Ok(name.into());
    }
    let pairs = properties.iter().map(|(key, value)| (*key, value.as_str()));
    Ok(join(parsed.block, &mut pairs.collect::<Vec<_>>()))
}

fn opposite(pairs: &[(&'static str, &'static str)], value: &str) -> Option<&'static str> {
    let mut both_ways = pairs.iter().flat_map(|&(one, other)| [(one, other), (other, one)]);
    both_ways.find(|(own, _)| *own == value).map(|(_, other)| other)
}

pub(super) fn turned_value(key: &str, value: &str, compass: Compass) -> Result<String> {
    if let Some(direction) = compass.direction(value) {
        return Ok(direction.into());
    }
    if let Some((_, axis)) = AXES.iter().find(|(name, _)| *name == value && key.ends_with("axis")) {
        let turned = compass.0.apply(*axis).map(i32::abs);
        return Ok(AXES.iter().find(|(_, axis)| *axis == turned).map_or(value, |one| one.0).into());
    }
    if let ("rotation", Ok(sixteenths @ 0..16)) = (key, value.parse()) {
        return Ok(compass.angle(sixteenths, 16)?.to_string());
    }
    if let Some(turned) = value.split_once('_').and_then(|words| turned_pair(key, words, compass)) {
        return turned;
    }
    let swapped = match (opposite(&HANDS, value), opposite(&LEVELS, value)) {
        (None, None) if key == "hanging" && compass.is_upside_down() => {
            opposite(&[("true", "false")], value)
        }
        (None, None) => None,
        _ if compass.is_tilted() => return Err(cannot_tilt()),
        (Some(other), _) => compass.swaps_hands().then_some(other),
        (_, Some(other)) => compass.is_upside_down().then_some(other),
    };
    Ok(swapped.unwrap_or(value).into())
}

/// A rail's shape, or the front and top of a jigsaw or a crafter. `None` if the words are neither.
fn turned_pair(
    key: &str,
    (first, second): (&str, &str),
    compass: Compass,
) -> Option<Result<String>> {
    let second = compass.direction(second)?;
    if first == "ascending" {
        let downhill = opposite(&[("north", "south"), ("east", "west")], second);
        return Some(match downhill.filter(|_| !compass.is_tilted()) {
            Some(downhill) if compass.is_upside_down() => Ok(format!("ascending_{downhill}")),
            Some(_) => Ok(format!("ascending_{second}")),
            None => Err(cannot_tilt()),
        });
    }
    let mut words = [compass.direction(first)?, second];
    if key != "orientation" {
        words.sort_by_key(|word| RAIL_ENDS.iter().position(|end| end == word));
    } else if words[1] == "down" {
        // What faces sideways always has its top up.
        words[1] = "up";
    }
    Some(Ok(words.join("_")))
}
