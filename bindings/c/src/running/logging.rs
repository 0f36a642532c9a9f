//! The log. Its lines wait for the host, so that no thread of a store's ever runs the host's logger.

use std::collections::VecDeque;
use std::ffi::c_void;
use std::sync::{Mutex, MutexGuard, PoisonError};

use log::{LevelFilter, Log, Metadata, Record};

use crate::status::{CvStatus, guarded, invalid, required};
use crate::values::CvBytes;

/// Nothing is kept. This is the default.
pub const CV_LOG_OFF: u8 = 0;
/// Saving or other work in the background has failed.
pub const CV_LOG_ERROR: u8 = 1;
/// Recovery after a crash, a slow save, and the like.
pub const CV_LOG_WARN: u8 = 2;
/// Opening, closing, and what retention removed.
pub const CV_LOG_INFO: u8 = 3;
/// Each further attempt that fails.
pub const CV_LOG_DEBUG: u8 = 4;

const KEPT_LINES: usize = 1024;

struct Waiting(Mutex<VecDeque<(u8, String)>>);
static WAITING: Waiting = Waiting(Mutex::new(VecDeque::new()));

impl Waiting {
    fn lines(&self) -> MutexGuard<'_, VecDeque<(u8, String)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn take(&self) -> Option<(u8, String)> {
        self.lines().pop_front()
    }
}

impl Log for Waiting {
    fn enabled(&self, about: &Metadata<'_>) -> bool {
        about.target().starts_with("chunkvault")
    }

    fn log(&self, record: &Record<'_>) {
        if self.enabled(record.metadata()) {
            let (line, mut lines) =
                ((record.level() as u8, record.args().to_string()), self.lines());
            if lines.len() == KEPT_LINES {
                lines.pop_front();
            }
            lines.push_back(line);
        }
    }

    fn flush(&self) {}
}

/// A line of the log. It begins with its store's path.
#[repr(C)]
pub struct CvLogLine {
    text: CvBytes,
    /// One of the `CV_LOG` values.
    level: u8,
}

/// Is given each line, and returns whether to go on.
pub type CvLogVisitor = Option<extern "C" fn(user: *mut c_void, line: &CvLogLine) -> bool>;

/// Keeps the lines of all stores, up to one of the `CV_LOG` levels, for `cv_take_log`.
#[unsafe(no_mangle)]
pub extern "C" fn cv_set_log_level(level: u8) -> CvStatus {
    guarded(|| {
        log::set_max_level(match level {
            CV_LOG_OFF => LevelFilter::Off,
            CV_LOG_ERROR => LevelFilter::Error,
            CV_LOG_WARN => LevelFilter::Warn,
            CV_LOG_INFO => LevelFilter::Info,
            CV_LOG_DEBUG => LevelFilter::Debug,
            other => return Err(invalid(format!("{other} is no `CV_LOG` value"))),
        });
        // It fails from the second call on, when the logger is in place already.
        let _ = log::set_logger(&WAITING);
        Ok(())
    })
}

/// Visits the lines that are waiting, oldest first, and forgets them. Only the last 1,024 wait.
#[unsafe(no_mangle)]
pub extern "C" fn cv_take_log(visit: CvLogVisitor, user: *mut c_void) -> CvStatus {
    guarded(|| {
        required!(visit);
        while let Some((level, text)) = WAITING.take()
            && visit(user, &CvLogLine { text: CvBytes::lend(Some(&text)), level })
        {}
        Ok(())
    })
}
