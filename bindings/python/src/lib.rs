//! The native half of the Python package, on the public Rust API alone. Plain values, such as records
//! and reports, are dataclasses in the Python half.

mod arrays;
mod chunk;
mod closing;
mod edits;
mod failure;
mod fields;
mod formats;
mod games;
mod history;
mod jobs;
mod listing;
mod luanti_nodes;
mod maintenance;
mod nbt;
mod reader;
mod records;
mod renumber;
mod save_points;
mod shapes;
mod store;
mod transaction;
mod values;
mod writes;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::{
        chunk::Chunk,
        fields::{Channel, Scope},
        formats::{draw_map, export_json, export_vox, import_json, import_vox},
        games::{
            export_anvil, export_luanti, export_schematic, import_anvil, import_luanti,
            import_schematic,
        },
        listing::Listing,
        luanti_nodes::{add_luanti_nodes_mod, set_luanti_nodes},
        maintenance::{backup, compact, copy_voxels, prune, verify},
        nbt::read_nbt,
        reader::{Reader, Snapshot},
        renumber::renumber,
        save_points::{restore_record, restore_scope},
        shapes::{Brush, VoxelBox},
        store::Store,
        transaction::Transaction,
    };

    #[pymodule_init]
    fn init(module: &pyo3::Bound<'_, pyo3::types::PyModule>) -> pyo3::PyResult<()> {
        crate::closing::close_all_at_exit(module.py())
    }
}
