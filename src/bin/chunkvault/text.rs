//! Text that is safe to show on a terminal.

use std::fmt::Display;
use std::io::{self, Write};

/// Text that cannot move a terminal's cursor, change its colours or reorder its line.
pub fn plain(text: impl Display) -> String {
    let is_unsafe =
        |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.to_string()
        .chars()
        .map(|c| if is_unsafe(c) { c.escape_default().to_string() } else { c.into() })
        .collect()
}

/// Standard error may be closed too, and then there is nobody to tell.
pub fn warn(message: impl Display) {
    let _ = writeln!(io::stderr(), "{}", plain(message));
}
