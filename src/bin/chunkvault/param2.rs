//! Luanti keeps how a node is turned in the channel `param2`. A node that a command places must not
//! take that over from the one before it, just as with the engine's own `set_node`.

use chunkvault::{Channel, Result, Scope, Snapshot, Transaction, Voxel, VoxelBox};

/// `None` unless the scope came from Luanti.
pub fn of(snapshot: &Snapshot, scope: &Scope) -> Result<Option<Channel<u8>>> {
    let is_luanti = snapshot.setting(scope, "luanti/schema")?.is_some();
    is_luanti.then(|| snapshot.channel(scope, "param2")).transpose()
}

/// Call it before the edits are written. One that changes only a node's state leaves it turned.
pub fn clear_for(
    tx: &mut Transaction<'_>,
    param2: &Channel<u8>,
    edits: &[([i64; 3], Voxel)],
) -> Result<()> {
    for (at, new) in edits {
        let old = tx.voxel(param2.scope(), *at)?;
        if old.is_some_and(|old| old.voxel_type() != new.voxel_type()) {
            tx.fill(param2, VoxelBox::new(*at, *at), 0)?;
        }
    }
    Ok(())
}
