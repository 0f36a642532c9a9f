//! Lines at round coordinates, with their numbers.

use super::frame::Frame;
use super::style::blend;

/// Room for a label of six digits and a sign.
const LEAST_PIXELS_APART: u64 = 64;
/// The digits and a minus, 3 dots wide and 5 high: an octal digit for each row.
const GLYPHS: [u16; 11] = [
    0o75557, 0o26227, 0o71747, 0o71717, 0o55711, 0o74717, 0o74757, 0o71111, 0o75757, 0o75717,
    0o00700,
];
const DOT_PIXELS: u32 = 2;
const LABEL_HEIGHT: u32 = 7 * DOT_PIXELS;
const BLACK: [u8; 3] = [0; 3];

struct Label {
    left: u32,
    top: u32,
    text: String,
}

impl Label {
    /// With a border of one dot.
    fn width(&self) -> u32 {
        (4 * self.text.len() as u32 + 1) * DOT_PIXELS
    }

    fn has_dot(&self, across: u32, down: u32) -> bool {
        let (Some(across), Some(down @ ..5)) = (across.checked_sub(1), down.checked_sub(1)) else {
            return false;
        };
        let glyph = self.text.as_bytes().get(across as usize / 4).map(|&letter| match letter {
            b'0'..=b'9' => GLYPHS[usize::from(letter - b'0')],
            _ => GLYPHS[10],
        });
        across % 4 < 3 && glyph.is_some_and(|glyph| glyph >> (14 - 3 * down - across % 4) & 1 == 1)
    }
}

pub(super) struct Grid {
    columns: Vec<u32>,
    rows: Vec<u32>,
    labels: Vec<Label>,
}

impl Grid {
    pub fn over(frame: &Frame) -> Self {
        let (low, high, drawn) = (frame.shown.min(), frame.shown.max(), frame.drawn);
        let apart = (LEAST_PIXELS_APART * drawn.voxels_per_pixel).cast_signed();
        let lines = |axis: usize| {
            ((low[axis] + apart - 1).div_euclid(apart)..=high[axis].div_euclid(apart))
                .map(|line| line * apart)
        };
        let (mut grid, mut free_from) =
            (Self { columns: Vec::new(), rows: Vec::new(), labels: Vec::new() }, 0);
        for x in lines(0) {
            let [across, _] = frame.place_of(x, low[2]);
            let label = Label { left: across + 1, top: 0, text: x.to_string() };
            grid.columns.push(across);
            if label.left >= free_from && label.left + label.width() <= drawn.width {
                free_from = label.left + label.width();
                grid.labels.push(label);
            }
        }
        for z in lines(2) {
            let [_, down] = frame.place_of(low[0], z);
            let label = Label { left: 0, top: down + 1, text: z.to_string() };
            grid.rows.push(down);
            if label.top >= LABEL_HEIGHT
                && label.top + LABEL_HEIGHT <= drawn.height
                && label.width() <= drawn.width
            {
                grid.labels.push(label);
            }
        }
        grid
    }

    pub fn paint(&self, row: &mut [[u8; 4]], down: u32) {
        let mut darken = |across: usize| row[across] = blend(row[across], BLACK, 0.4);
        self.columns.iter().for_each(|&across| darken(across as usize));
        if self.rows.contains(&down) {
            row.iter_mut().for_each(|pixel| *pixel = blend(*pixel, BLACK, 0.4));
        }
        for label in
            self.labels.iter().filter(|label| (label.top..label.top + LABEL_HEIGHT).contains(&down))
        {
            for (across, pixel) in (0..label.width()).zip(&mut row[label.left as usize..]) {
                let is_dot = label.has_dot(across / DOT_PIXELS, (down - label.top) / DOT_PIXELS);
                *pixel = if is_dot { [u8::MAX; 4] } else { blend(*pixel, BLACK, 0.7) };
            }
        }
    }
}
