//! Shows the library's log on standard error.

use log::{LevelFilter, Log, Metadata, Record};

use crate::console;

struct ToStandardError;

impl Log for ToStandardError {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.target().starts_with("chunkvault")
    }

    fn log(&self, record: &Record<'_>) {
        if self.enabled(record.metadata()) {
            console::warn(format_args!("[{}] {}", record.level(), record.args()));
        }
    }

    fn flush(&self) {}
}

/// `times` is how often `-v` was given. A server's warnings have no report to go into.
pub fn show_log(times: u8, is_server: bool) {
    let level = match times {
        0 if is_server => LevelFilter::Warn,
        0 => return,
        1 => LevelFilter::Info,
        _ => LevelFilter::Debug,
    };
    if log::set_logger(&ToStandardError).is_ok() {
        log::set_max_level(level);
    }
}
