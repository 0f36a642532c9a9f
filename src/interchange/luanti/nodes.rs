//! What a map does not say of its nodes: how each uses `param2`, and what it keeps in its metadata. The
//! stock game's list is built in, as `mods/nodes.lua` has written it. That mod writes any other game's.

use std::fs;
use std::path::Path;

use foldhash::HashMap;

use super::param2::{Param2, Symmetry};
use super::write_mod;
use crate::error::{Error, Result};
use crate::{Scope, Snapshot, Transaction};

const STOCK: &str = include_str!("stock_nodes.txt");
/// The setting with a scope's own list.
pub(crate) const NODES: &str = "luanti/nodes";
/// Where the mod writes it, within the world's folder.
pub(super) const NODES_FILE: &str = "chunkvault_nodes.txt";

pub(super) struct Node {
    pub param2: Param2,
    /// `None` if its shape has no mirror image.
    pub symmetry: Option<Symmetry>,
    /// The node that is its mirror image, if that is another.
    pub twin: Option<String>,
    /// A door has the side of its hinge in its metadata too, and works only upright.
    pub is_door: bool,
    /// On a floor or a ceiling it can lie both ways.
    pub turns_when_vertical: bool,
    /// Nodes with the same kind can take over each other's metadata and timer. `None` if it has no use for any.
    pub metadata: Option<String>,
}

impl Node {
    fn parse<'a>(mut words: impl Iterator<Item = &'a str>) -> Result<Self> {
        let unknown = |word: &str| Error::invalid(format_args!("{word:?} is not known"));
        let kind =
            words.next().ok_or_else(|| Error::invalid("a paramtype2 must follow the name"))?;
        let mut node = Self {
            param2: Param2::named(kind).ok_or_else(|| unknown(kind))?,
            symmetry: None,
            twin: None,
            is_door: false,
            turns_when_vertical: false,
            metadata: None,
        };
        for word in words {
            match word.split_once('=') {
                Some(("mirror", "door")) => {
                    node.symmetry = Symmetry::named("x");
                    node.is_door = true;
                }
                Some(("mirror", name)) => {
                    node.symmetry = Some(Symmetry::named(name).ok_or_else(|| unknown(word))?)
                }
                Some(("twin", name)) => node.twin = Some(name.into()),
                Some(("vertical", "turns")) => node.turns_when_vertical = true,
                Some(("metadata", kind)) => node.metadata = Some(kind.into()),
                _ => return Err(unknown(word)),
            }
        }
        Ok(node)
    }
}

#[derive(Default)]
pub(super) struct Nodes(HashMap<String, Node>);

impl Nodes {
    /// The stock game's, and over them the scope's own.
    pub fn of(snapshot: &Snapshot, scope: &Scope) -> Result<Self> {
        let mut nodes = Self::default();
        nodes.add(STOCK.as_bytes())?;
        if let Some(list) = snapshot.setting(scope, NODES)? {
            nodes.add(&list).map_err(|error| error.within(format_args!("the setting {NODES}")))?;
        }
        Ok(nodes)
    }

    /// Returns how many the list has.
    pub fn add(&mut self, list: &[u8]) -> Result<u64> {
        let mut count = 0;
        for (number, line) in (1..).zip(String::from_utf8_lossy(list).lines()) {
            let mut words = line.trim_start_matches('\u{feff}').split_whitespace();
            let Some(name) = words.next() else { continue };
            let node = Node::parse(words).map_err(|error| {
                error.within(format_args!("line {number} of the list of nodes"))
            })?;
            self.0.insert(name.into(), node);
            count += 1;
        }
        Ok(count)
    }

    pub fn get(&self, name: &str) -> Option<&Node> {
        self.0.get(name)
    }

    /// Whether the node `new` can make sense of the metadata and the timer of `old`.
    pub fn shares_metadata(&self, old: &str, new: &str) -> bool {
        let kind = |name| self.get(name).map(|node| node.metadata.as_deref());
        match (kind(old), kind(new)) {
            (_, Some(None)) => false,
            (Some(old), Some(new)) if old == new => true,
            // Such as a chest and a locked one, which have code of their own.
            _ => first_word(old) == first_word(new),
        }
    }
}

fn first_word(name: &str) -> Option<&str> {
    name.rsplit(':').next()?.split('_').next()
}

/// Puts the mod `chunkvault_nodes` into a world's folder. At each start of the server it writes
/// `chunkvault_nodes.txt` there, which an [`import`](super::import) takes, as does [`set_nodes`].
///
/// ```no_run
/// chunkvault::luanti::add_nodes_mod("worlds/myworld")?;
/// # Ok::<(), chunkvault::Error>(())
/// ```
///
/// # Errors
/// `InvalidInput` if the folder has no `world.mt`. `Io`.
pub fn add_nodes_mod(world: impl AsRef<Path>) -> Result<()> {
    let world = world.as_ref();
    let write = |name: &Path, text: &str| {
        if !world.join(super::database::SETTINGS_FILE).is_file() {
            return Err(Error::invalid("it has no world.mt, so it is no world of Luanti's"));
        }
        let path = world.join(name);
        fs::create_dir_all(path.parent().unwrap_or(world))?;
        Ok(fs::write(path, text)?)
    };
    write_mod("chunkvault_nodes", include_str!("mods/nodes.lua"), write)
        .map_err(|error| error.within(world.display()))
}

/// Gives a scope the list that [our mod](add_nodes_mod) has written for its game, so that
/// [edits](crate::games) can turn those nodes. Returns how many it has.
///
/// ```
/// # let store = chunkvault::Store::in_memory()?;
/// # let world = store.scope("")?;
/// let list = b"furniture:chair facedir mirror=x\n";
/// store.write(|tx| chunkvault::luanti::set_nodes(tx, &world, list))?;
/// # Ok::<(), chunkvault::Error>(())
/// ```
///
/// # Errors
/// `InvalidInput` with the line that cannot be read.
pub fn set_nodes(tx: &mut Transaction<'_>, scope: &Scope, list: &[u8]) -> Result<u64> {
    let count = Nodes::default().add(list)?;
    tx.set_setting(scope, NODES, Some(list)).map(|()| count)
}
