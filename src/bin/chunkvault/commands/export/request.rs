//! What `export` is asked for.

use std::path::PathBuf;

use chunkvault::{Area, VoxelBox};
use clap::Args;

use crate::values;

#[derive(Args)]
pub struct Export {
    /// The store's file
    pub(super) store: PathBuf,
    /// The key of a scope or of a hosted grid [default: the public scope; with --full, all]
    #[arg(long, value_name = "KEY")]
    pub(super) scope: Option<String>,
    /// Only this box of chunks
    #[arg(long = "box", value_name = "X,Y,Z:X,Y,Z", value_parser = values::area, allow_hyphen_values = true)]
    pub(super) area: Option<Area>,
    /// For a .vox or .schem file: this box of world voxels
    #[arg(long, value_name = "X,Y,Z:X,Y,Z", value_parser = values::voxel_box, allow_hyphen_values = true, conflicts_with_all = ["area", "records", "full"])]
    pub(super) voxels: Option<VoxelBox>,
    /// Records instead of chunks
    #[arg(long)]
    pub(super) records: bool,
    /// With --records: those of every scope, ordered by key
    #[arg(long, requires = "records", conflicts_with_all = ["scope", "area"])]
    pub(super) all_scopes: bool,
    /// All that the store holds but its history, for `import` to read back
    #[arg(long, conflicts_with_all = ["records", "area"])]
    pub(super) full: bool,
    /// Leave out times and versions, for version control
    #[arg(long)]
    pub(super) canonical: bool,
    /// With --full: also a world's private files, such as players' data and passwords
    #[arg(long, requires = "full", conflicts_with = "canonical")]
    pub(super) private_files: bool,
    /// A world for this game, in the new folder that --output names
    #[arg(long, value_enum, ignore_case = true, requires = "output", conflicts_with_all = ["area", "voxels", "records", "full", "canonical"])]
    pub(super) format: Option<Game>,
    /// Minecraft's DataVersion for what has none of its own, such as 3955 for 1.21.1 [default: the scope's newest, or 2975]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(i32).range(0..))]
    pub(super) data_version: Option<i32>,
    /// For a .schem file: the format's version
    #[arg(long, value_name = "2|3", default_value_t = 3, value_parser = clap::value_parser!(u8).range(2..=3))]
    pub(super) schem_version: u8,
    /// Write to this file; one that ends in .vox gets the box for MagicaVoxel, and .schem for WorldEdit [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    pub(super) output: Option<PathBuf>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Game {
    /// Minecraft Java Edition
    #[value(alias = "minecraft")]
    Anvil,
    /// Luanti, formerly Minetest
    #[value(alias = "minetest")]
    Luanti,
}
