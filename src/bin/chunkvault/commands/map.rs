//! The `map` command.

use std::io::Write;
use std::path::{Path, PathBuf};

use chunkvault::Area;
use chunkvault::map::{self, Drawn, Style};
use clap::Args;
use serde_json::json;

use super::{InScope, Region};
use crate::console::{Answer, Console, Outcome};
use crate::{formats, open};

#[derive(Args)]
pub struct Map {
    #[command(flatten)]
    place: InScope,
    /// The picture's file
    #[arg(short, long, value_name = "FILE.png")]
    output: PathBuf,
    #[command(flatten)]
    region: Region,
    /// The most pixels on a side, up to 8192; a larger world is scaled down
    #[arg(long, value_name = "PIXELS", default_value_t = 2048, value_parser = clap::value_parser!(u32).range(1..))]
    size: u32,
    /// Draw the first floor below this y that has room above it: 100 suits the Nether, and less a cave
    #[arg(long, value_name = "Y", allow_negative_numbers = true)]
    ceiling: Option<i64>,
    /// Draw lines with their x and z
    #[arg(long)]
    grid: bool,
    /// Tint the columns that have changed since a save point: its name, or a time for the latest one up to then
    #[arg(long, alias = "since", value_name = "NAME|TIME")]
    changed_since: Option<String>,
}

impl Map {
    pub fn run(self, console: &Console) -> Outcome {
        let (store, snapshot, scope) = self.place.read(console)?;
        let voxels = self.region.voxels().unwrap_or(Area::ALL.into());
        let style = self.ceiling.into_iter().fold(Style::new().max_side(self.size), Style::ceiling);
        let style = if self.grid { style.grid() } else { style };
        let mut style =
            if self.region.voxels().is_none() { style.without_outliers() } else { style };
        if let Some(moment) = &self.changed_since {
            let present = store.snapshot()?;
            style = style.changed_since(present.as_of(&open::save_point(&present, moment)?.name)?);
        }
        let drawn = write(console, &self.place.store, &self.output, |out| {
            map::draw(out, &snapshot, &scope, voxels, &style, &console.job)
        })?;
        let value = json!({
            "width": drawn.width, "height": drawn.height, "voxelsPerPixel": drawn.voxels_per_pixel,
            "corner": { "x": drawn.corner[0], "z": drawn.corner[1] },
            "zUp": drawn.is_z_up, "chunksLeftOut": drawn.chunks_left_out,
        });
        console.report(Answer::Yes, value, [describe(&self.output, drawn)])
    }
}

pub fn write(
    console: &Console,
    store: &Path,
    path: &Path,
    draw: impl FnOnce(&mut dyn Write) -> chunkvault::Result<Drawn>,
) -> Outcome<Drawn> {
    if !formats::has_extension(path, "png") {
        formats::refuse_as_output(path, "a PNG file (.png)")?;
    }
    let drawn = open::write_file(console, store, path, draw)?;
    if drawn.chunks_left_out > 0 {
        console.warn(format_args!(
            "{} chunks lie far from the rest, and are not drawn; `chunkvault stats` has the bounds, and `map --box` draws any part",
            drawn.chunks_left_out
        ));
    }
    Ok(drawn)
}

pub fn describe(
    path: &Path,
    Drawn { width, height, voxels_per_pixel, corner: [x, z], .. }: Drawn,
) -> String {
    format!(
        "Wrote {}: {width} × {height} pixels at 1:{voxels_per_pixel}, with x {x}, z {z} at the top left.",
        path.display()
    )
}
