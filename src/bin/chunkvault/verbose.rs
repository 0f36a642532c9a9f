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

/// `times` is how often `-v` was given.
pub fn show_log(times: u8) {
    if times > 0 && log::set_logger(&ToStandardError).is_ok() {
        log::set_max_level(if times == 1 { LevelFilter::Info } else { LevelFilter::Debug });
    }
}
