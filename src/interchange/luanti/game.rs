//! What Luanti's nodes and land need of an edit.

use crate::error::Result;
use crate::interchange::games::game::Game;
use crate::{Brush, Channel, Scope, Snapshot, Transaction};

struct Luanti {
    /// `None` in a scope that a copy is about to give its first nodes.
    param2: Option<Channel<u8>>,
}

pub(crate) fn open(snapshot: &Snapshot, scope: &Scope) -> Result<Box<dyn Game>> {
    let has_param2 = snapshot.channels(scope)?.iter().any(|info| info.name == "param2");
    let param2 = has_param2.then(|| snapshot.channel(scope, "param2")).transpose()?;
    Ok(Box::new(Luanti { param2 }))
}

impl Game for Luanti {
    fn names_its_imports(&self) -> bool {
        true
    }

    /// A new node is not turned as the one before it was, just as with the engine's own `set_node`.
    fn before_fill(&self, tx: &mut Transaction<'_>, brush: Brush) -> Result<()> {
        self.param2.iter().try_for_each(|param2| tx.fill(param2, brush, 0).map(drop))
    }
}
