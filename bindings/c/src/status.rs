//! Status codes, and the guard that every call runs in.

use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::mem::MaybeUninit;
use std::panic::{AssertUnwindSafe, catch_unwind};

use chunkvault::ErrorKind;

/// How a call ended. A later release may add codes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(i32)]
pub enum CvStatus {
    /// It worked.
    Ok = 0,
    /// Stored bytes are not what was written.
    Damaged = 1,
    /// The file needs a newer build.
    TooNew = 2,
    /// The file is empty or belongs to another program.
    NotAStore = 3,
    /// The file, scope or thing to change does not exist.
    NotFound = 4,
    /// Another writer has the file.
    InUse = 5,
    /// A condition does not hold.
    Conflict = 6,
    /// A record was saved or deleted from an epoch that has ended.
    Fenced = 7,
    /// A cursor cannot be continued. Read everything afresh.
    StartAgain = 8,
    /// The write needs a format flag that is not allowed.
    FlagNotAllowed = 9,
    /// Two places claim one runtime id.
    IdClash = 10,
    /// A value passes a limit.
    OverLimit = 11,
    /// An argument is null, or not valid.
    InvalidInput = 12,
    /// The call would have had to wait.
    Busy = 13,
    /// The disk is full.
    DiskFull = 14,
    /// The operating system reported another error.
    Io = 15,
    /// The store or scope does not take this write.
    ReadOnly = 16,
    /// The store was closed.
    Closed = 17,
    /// A wait ran out of time.
    TimedOut = 18,
    /// The work was cancelled.
    Cancelled = 19,
    /// A transaction's callback gave up.
    Aborted = 20,
    /// A fault in the library itself.
    Internal = 21,
    /// Code panicked on one of the store's own threads.
    Panicked = 22,
    /// The write is to a cell that a partial scope does not know.
    NotPulled = 23,
    /// The store is of another version of the game.
    WrongVersion = 24,
}

#[derive(Clone, Debug)]
pub(crate) struct Failure(pub CvStatus, pub String);

pub(crate) type Outcome<T = ()> = Result<T, Failure>;

impl From<chunkvault::Error> for Failure {
    fn from(error: chunkvault::Error) -> Self {
        macro_rules! same_names {
            ($($name:ident)*) => {
                match error.kind() {
                    $(ErrorKind::$name => CvStatus::$name,)*
                    _ => CvStatus::Internal,
                }
            };
        }
        let status = same_names!(
            Damaged TooNew NotAStore NotFound InUse Conflict Fenced StartAgain FlagNotAllowed IdClash
            OverLimit InvalidInput Busy DiskFull Io ReadOnly Closed TimedOut Cancelled Aborted Panicked
            NotPulled WrongVersion
        );
        Self(status, error.to_string())
    }
}

impl Failure {
    /// Keeps the message, which tells how far a job came, under the status of what stopped it.
    pub(crate) fn with_status_of(self, cause: Option<Self>) -> Self {
        Self(cause.map_or(self.0, |cause| cause.0), self.1)
    }
}

pub(crate) fn invalid(message: impl Into<String>) -> Failure {
    Failure(CvStatus::InvalidInput, message.into())
}

/// Unwraps each named argument, or refuses the call with that argument's name.
macro_rules! required {
    ($($name:ident),*) => {
        $(let $name = $name.ok_or_else(|| $crate::status::invalid(concat!("`", stringify!($name), "` is null")))?;)*
    };
}
pub(crate) use required;

/// Fills an out parameter.
pub(crate) fn give<T>(out: &mut MaybeUninit<T>, value: T) -> Outcome {
    out.write(value);
    Ok(())
}

/// Fills an out parameter that may be null.
pub(crate) fn give_if_asked<T>(out: Option<&mut MaybeUninit<T>>, value: T) -> Outcome {
    out.map_or(Ok(()), |out| give(out, value))
}

thread_local!(static LAST_ERROR: RefCell<CString> = RefCell::default());

/// Runs a call so that no panic leaves it, and keeps the message if it fails.
pub(crate) fn guarded(call: impl FnOnce() -> Outcome) -> CvStatus {
    let panicked =
        |_| Err(Failure(CvStatus::Internal, "chunkvault panicked; please report this".into()));
    let Err(Failure(status, message)) =
        catch_unwind(AssertUnwindSafe(call)).unwrap_or_else(panicked)
    else {
        return CvStatus::Ok;
    };
    let message = CString::new(message.replace('\0', "\\0")).unwrap_or_default();
    // A thread that is ending has no place for the message any more.
    let _ = LAST_ERROR.try_with(|last| last.replace(message));
    status
}

/// Drops a handle so that no panic leaves the call.
pub(crate) fn free<T>(handle: Option<Box<T>>) {
    let _ = catch_unwind(AssertUnwindSafe(|| drop(handle)));
}

/// The message of this thread's last failed call, in UTF-8. It is valid until the next one fails.
#[unsafe(no_mangle)]
pub extern "C" fn cv_last_error() -> *const c_char {
    LAST_ERROR.try_with(|last| last.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}
