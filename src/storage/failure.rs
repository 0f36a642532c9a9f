//! Turns redb's errors and panics into ours.

use std::any::Any;
use std::io;
use std::panic::{self, AssertUnwindSafe};

use crate::background::panic_text;
use crate::error::{Error, ErrorKind, Result};

/// redb's results, with `?` to our error. A trait, so that no redb type enters the public API.
pub(super) trait Ours<T> {
    fn ours(self) -> Result<T>;
}

impl<T, E: Into<redb::Error>> Ours<T> for Result<T, E> {
    #[inline]
    fn ours(self) -> Result<T> {
        self.map_err(|error| translate(error.into()))
    }
}

#[cold]
fn translate(error: redb::Error) -> Error {
    use redb::Error as Redb;
    match error {
        Redb::DatabaseAlreadyOpen | Redb::LockProtocolMismatch => in_use(),
        Redb::DatabaseClosed => Error::closed(),
        Redb::Io(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
            Error::damaged("the file is damaged: it refers to a place past its end")
        }
        Redb::Io(error) if error.kind() == io::ErrorKind::InvalidData => not_a_store(),
        Redb::Io(error) => error.into(),
        Redb::PreviousIo => Error::new(ErrorKind::Io, "the disk failed a moment ago; try again"),
        Redb::Backend(_) | Redb::Unsupported => Error::new(ErrorKind::Io, error),
        Redb::Corrupted(detail) => Error::damaged(format_args!("the file is damaged: {detail}")),
        other => Error::damaged(format_args!("the file is damaged: {other}")),
    }
}

pub(super) fn in_use() -> Error {
    let advice = "stop that program, or make the change through it";
    Error::new(ErrorKind::InUse, format_args!("the store is in use by another writer; {advice}"))
}

pub(super) fn not_a_store() -> Error {
    Error::new(
        ErrorKind::NotAStore,
        "this is not a chunkvault store, or its first bytes are damaged",
    )
}

/// A panic that came from outside redb, on its way through.
struct Foreign(Box<dyn Any + Send>);

/// redb trusts the pages that it reads, and panics on some damaged ones.
#[inline]
pub(super) fn guarded<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|payload| {
        match payload.downcast::<Foreign>() {
            Ok(foreign) => panic::resume_unwind(foreign.0),
            Err(payload) => Err(Error::damaged(format_args!(
                "a page of the file is damaged ({})",
                panic_text(&*payload)
            ))),
        }
    })
}

/// For a call out of [`guarded`] work into code that is not redb's, whose panic is no damage.
#[inline]
pub(super) fn unguarded<T>(work: impl FnOnce() -> T) -> T {
    panic::catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|payload| panic::resume_unwind(Box::new(Foreign(payload))))
}
