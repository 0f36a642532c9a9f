//! The `map` command.

use std::path::PathBuf;

use chunkvault::{Area, map};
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
}

impl Map {
    pub fn run(self, console: &Console) -> Outcome {
        if !formats::has_extension(&self.output, "png") {
            formats::refuse_as_output(&self.output, "a PNG file (.png)")?;
        }
        let (_store, snapshot, scope) = self.place.read(console)?;
        let voxels = self.region.voxels().unwrap_or(Area::ALL.into());
        let drawn = open::write_file(console, &self.place.store, &self.output, |out| {
            map::draw_voxels(out, &snapshot, &scope, voxels, self.size, &console.job)
        })?;
        let (width, height, scale, [x, z]) =
            (drawn.width, drawn.height, drawn.voxels_per_pixel, drawn.corner);
        let value = json!({ "width": width, "height": height, "voxelsPerPixel": scale, "corner": { "x": x, "z": z } });
        let line = format!(
            "Wrote {}: {width} × {height} pixels at 1:{scale}, with x {x}, z {z} at the top left.",
            self.output.display()
        );
        console.report(Answer::Yes, value, [line])
    }
}
