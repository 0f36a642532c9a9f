use std::fmt;

use super::Coord;

/// A chunk's part id, to display: `c/<x>/<y>/<z>`, after the grid's key if the grid is hosted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PartId<'a> {
    grid_key: Option<&'a str>,
    at: Coord,
}

impl<'a> PartId<'a> {
    /// The part id of a chunk in a scope's own grid.
    pub fn root(at: Coord) -> Self {
        Self { grid_key: None, at }
    }

    /// The part id of a chunk in a hosted grid.
    pub fn hosted(grid_key: &'a str, at: Coord) -> Self {
        Self { grid_key: Some(grid_key), at }
    }
}

impl fmt::Display for PartId<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(key) = self.grid_key {
            write!(f, "{key}/")?;
        }
        let [x, y, z] = self.at;
        write!(f, "c/{x}/{y}/{z}")
    }
}

/// Reads `c/<x>/<y>/<z>`. A field is an optional sign and ASCII digits that fit `i32`.
///
/// ```
/// # use chunkvault::*;
/// assert_eq!(ids::parse_part_id("c/1/-2/3"), Some([1, -2, 3]));
/// ```
pub fn parse_part_id(text: &str) -> Option<Coord> {
    let mut fields = text.strip_prefix("c/")?.split('/');
    let mut next = || fields.next()?.parse::<i32>().ok();
    let at = [next()?, next()?, next()?];
    fields.next().is_none().then_some(at)
}

/// Reads `<grid key>/c/<x>/<y>/<z>`. The key is not empty and may hold slashes.
///
/// ```
/// # use chunkvault::*;
/// assert_eq!(ids::parse_hosted_part_id("ship:1/c/0/0/2"), Some(("ship:1", [0, 0, 2])));
/// ```
pub fn parse_hosted_part_id(text: &str) -> Option<(&str, Coord)> {
    let (slash, _) = text.rmatch_indices('/').nth(3)?;
    let (key, rest) = text.split_at(slash);
    let at = parse_part_id(rest.strip_prefix('/')?)?;
    (!key.is_empty()).then_some((key, at))
}
