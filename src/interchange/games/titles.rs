//! Telling which game a scope is of.

use super::game::Game;
use crate::error::{Error, Result};
use crate::{Scope, Snapshot};

struct NoGame;

impl Game for NoGame {
    fn can_refuse(&self) -> bool {
        false
    }
}

/// One of the games, before it has read a scope.
#[derive(Clone, Copy)]
struct Title {
    name: &'static str,
    open: fn(&Snapshot, &Scope) -> Result<Box<dyn Game>>,
}

#[cfg(feature = "luanti")]
const LUANTI: Title = Title { name: "Luanti", open: crate::luanti::game::open };

#[cfg(feature = "anvil")]
const MINECRAFT: Title = Title { name: "Minecraft", open: crate::anvil::game::open };

fn recognise(snapshot: &Snapshot, scope: &Scope) -> Result<Option<Title>> {
    #[cfg(feature = "luanti")]
    if crate::luanti::game::is_luanti(snapshot, scope)? {
        return Ok(Some(LUANTI));
    }
    #[cfg(feature = "anvil")]
    if crate::anvil::game::is_minecraft(snapshot, scope)? {
        return Ok(Some(MINECRAFT));
    }
    Ok(None)
}

fn open(game: Option<Title>, snapshot: &Snapshot, scope: &Scope) -> Result<Box<dyn Game>> {
    game.map_or(Ok(Box::new(NoGame)), |game| (game.open)(snapshot, scope))
}

pub(crate) fn of(snapshot: &Snapshot, scope: &Scope) -> Result<Box<dyn Game>> {
    open(recognise(snapshot, scope)?, snapshot, scope)
}

/// The game of a scope that gets another's blocks. One that has none, such as a new scope, takes theirs.
fn receiving(theirs: Option<Title>, target: &Snapshot, into: &Scope) -> Result<Box<dyn Game>> {
    let own = recognise(target, into)?;
    if let Some((theirs, own)) = theirs.zip(own).filter(|(theirs, own)| theirs.name != own.name) {
        let (theirs, own) = (theirs.name, own.name);
        return Err(Error::invalid(format_args!(
            "the blocks are {theirs}'s, and the target, {into}, is {own}'s, which has other names; \
             put them into a world of {theirs}'s or into a new scope"
        )));
    }
    open(own.or(theirs), target, into)
}

/// The game of a copy's target.
pub(super) fn of_target(
    source: &Snapshot,
    from: &Scope,
    target: &Snapshot,
    into: &Scope,
) -> Result<Box<dyn Game>> {
    receiving(recognise(source, from)?, target, into)
}

/// The game of a scope that Minecraft's blocks are pasted into.
#[cfg(feature = "schematic")]
pub(crate) fn or_minecraft(snapshot: &Snapshot, scope: &Scope) -> Result<Box<dyn Game>> {
    receiving(Some(MINECRAFT), snapshot, scope)
}
