//! The store's behaviour, a file for each subject. They are one program, so that linking stays quick.

mod admin_tools;
mod anvil;
mod areas;
mod background;
mod backups;
mod begin;
mod box_commands;
mod boxes;
mod bulk_load;
mod cells;
mod channels;
mod chunks;
mod command_line;
mod compaction;
mod copies;
mod copy_modes;
mod cursors;
mod damage;
mod deltas;
mod elements;
mod failing_disk;
mod feed;
mod flipped_bits;
mod format_flags;
mod frozen;
#[cfg(feature = "object-storage")]
mod frozen_files;
mod frozen_flags;
mod frozen_years;
mod fuzz_inputs;
#[cfg(feature = "object-storage")]
mod handovers;
mod history;
mod ids;
mod imports;
mod instances;
mod items;
mod json;
mod large_changes;
mod large_files;
mod living_world;
mod logging;
mod long_history;
mod lost_file;
mod model;
#[cfg(feature = "object-storage")]
mod object_storage;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod odd_systems;
mod other_processes;
#[cfg(feature = "object-storage")]
mod partial_scopes;
mod power_cuts;
mod pyramids;
mod real_worlds;
mod records;
mod remote_cache;
mod renumbering;
mod replication;
mod restore_undo;
mod resumed_reverts;
mod rollback_beside_a_game;
#[cfg(feature = "object-storage")]
mod s3_faults;
mod save_points;
mod scattered;
mod stalled_output;
mod stray_logs;
mod support;
mod threads;
#[cfg(feature = "object-storage")]
mod trimming;
#[cfg(feature = "object-storage")]
mod unknown_cells;
mod views;
mod vox;
mod voxel_copies;
mod watching;
mod wide_pages;
mod wire;
mod write_ahead_log;
