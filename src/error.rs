//! The one error type.

use std::any::Any;
use std::fmt::{self, Display};
use std::io;
use std::sync::Arc;

/// The result of every call that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What kind of thing went wrong: the part of an [`Error`] to match on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// Stored bytes are not what was written.
    Damaged,
    /// The file needs a newer build, or a format flag that this program does not know.
    TooNew,
    /// The file is empty or belongs to another program.
    NotAStore,
    /// The file, scope or thing to change does not exist.
    NotFound,
    /// Another writer has the file.
    InUse,
    /// A condition does not hold. See [`Error::current`].
    Conflict,
    /// A record was saved or deleted from an epoch that has ended, or another store has taken over the bucket.
    Fenced,
    /// The write is to a cell that a partial scope does not [know](crate::Cell::Unknown).
    NotPulled,
    /// A cursor cannot be continued: the journal no longer reaches it, a crash took back its
    /// revision, or it belongs to another store. Read everything afresh.
    StartAgain,
    /// The write needs a format flag that the host has not allowed.
    FlagNotAllowed,
    /// Two places claim one runtime id.
    IdClash,
    /// A value passes one of the [`limits`](crate::limits).
    OverLimit,
    /// An argument or an imported value is not valid.
    InvalidInput,
    /// The call would have had to wait.
    Busy,
    /// The disk or the quota is full.
    DiskFull,
    /// The operating system reported another error.
    Io,
    /// The store or scope does not take this write.
    ReadOnly,
    /// The store was closed, or was opened before this process was forked.
    Closed,
    /// A wait ran out of time.
    TimedOut,
    /// The caller cancelled the job.
    Cancelled,
    /// The caller's own code gave up, with [`Error::aborted`].
    Aborted,
    /// Code panicked on one of the store's own threads, such as the host's clock or geometry.
    Panicked,
    /// The store is of another [version of the game](crate::Options::game_version). See [`Error::current`].
    WrongVersion,
}

/// A failure, with a [kind](Error::kind) for programs and a message for people.
#[derive(Clone)]
pub struct Error(Arc<Detail>);

#[derive(Clone)]
struct Detail {
    kind: ErrorKind,
    message: String,
    current: Option<u64>,
    /// Whether the message of damage says which table it is in.
    names_table: bool,
    /// What a refused job has to report. Its module gives it back by its type.
    report: Option<Arc<dyn Any + Send + Sync>>,
    source: Option<Arc<dyn std::error::Error + Send + Sync>>,
}

impl Error {
    /// Wraps the caller's own error, to return it from a transaction and so undo the transaction.
    /// [`source`](std::error::Error::source) gives it back.
    ///
    /// ```
    /// use std::error::Error as _;
    ///
    /// let store = chunkvault::Store::in_memory()?;
    /// let refusal = store.write::<()>(|_| Err(chunkvault::Error::aborted(std::fmt::Error))).unwrap_err();
    /// assert!(refusal.source().is_some_and(|own| own.is::<std::fmt::Error>()));
    /// # Ok::<(), chunkvault::Error>(())
    /// ```
    pub fn aborted(cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        let cause = cause.into();
        Self::new(ErrorKind::Aborted, &cause).edit(|detail| detail.source = Some(cause.into()))
    }

    /// What kind of failure this is.
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let store = Store::in_memory()?;
    /// # let world = store.scope("")?;
    /// let refusal = store.write(|tx| tx.put_page(&world, [1 << 20, 0, 0], &[1; 4096])).unwrap_err();
    /// assert_eq!(refusal.kind(), ErrorKind::InvalidInput);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// For a [`Conflict`](ErrorKind::Conflict) over a chunk's revision or a record's version, the one
    /// that the store holds, or `None` if the chunk or record is absent. For
    /// [`WrongVersion`](ErrorKind::WrongVersion), the store's version. For a failed [recovery](crate::replication::recover), the revision that it can reach.
    /// `None` for any other failure.
    pub fn current(&self) -> Option<u64> {
        self.0.current
    }

    #[cold]
    pub(crate) fn new(kind: ErrorKind, message: impl Display) -> Self {
        Self(Arc::new(Detail {
            kind,
            message: message.to_string(),
            current: None,
            names_table: false,
            report: None,
            source: None,
        }))
    }

    pub(crate) fn invalid(message: impl Display) -> Self {
        Self::new(ErrorKind::InvalidInput, message)
    }

    pub(crate) fn damaged(message: impl Display) -> Self {
        Self::new(ErrorKind::Damaged, message)
    }

    pub(crate) fn not_found(message: impl Display) -> Self {
        Self::new(ErrorKind::NotFound, message)
    }

    pub(crate) fn conflict(message: impl Display) -> Self {
        Self::new(ErrorKind::Conflict, message)
    }

    pub(crate) fn read_only(message: impl Display) -> Self {
        Self::new(ErrorKind::ReadOnly, message)
    }

    pub(crate) fn closed() -> Self {
        Self::new(ErrorKind::Closed, "the store is closed")
    }

    pub(crate) fn with_current(self, current: Option<u64>) -> Self {
        self.edit(|detail| detail.current = current)
    }

    pub(crate) fn with_report(self, report: impl Any + Send + Sync) -> Self {
        self.edit(|detail| detail.report = Some(Arc::new(report)))
    }

    pub(crate) fn report<T: Any>(&self) -> Option<&T> {
        self.0.report.as_deref()?.downcast_ref()
    }

    pub(crate) fn naming_its_table(self) -> Self {
        self.edit(|detail| detail.names_table = true)
    }

    pub(crate) fn names_table(&self) -> bool {
        self.0.names_table
    }

    /// Puts the place of the failure in front of its message.
    pub(crate) fn within(self, place: impl Display) -> Self {
        self.edit(|detail| detail.message = format!("{place}: {}", detail.message))
    }

    /// Names the place of damage. Other failures have causes of their own.
    pub(crate) fn at_damage(self, place: impl Display) -> Self {
        if self.kind() == ErrorKind::Damaged { self.within(place) } else { self }
    }

    fn edit(mut self, change: impl FnOnce(&mut Detail)) -> Self {
        change(Arc::make_mut(&mut self.0));
        self
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        // Our own errors travel through `Read` and redb's backend inside an `io::Error`.
        let error = match error.downcast::<Error>() {
            Ok(own) => return own,
            Err(error) => error,
        };
        let kind = match error.kind() {
            io::ErrorKind::StorageFull
            | io::ErrorKind::QuotaExceeded
            | io::ErrorKind::FileTooLarge => ErrorKind::DiskFull,
            io::ErrorKind::NotFound => ErrorKind::NotFound,
            _ => ErrorKind::Io,
        };
        Self::new(kind, &error).edit(|detail| detail.source = Some(Arc::new(error)))
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {}", self.0.kind, self.0.message)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.0.source.as_deref().map(|source| source as _)
    }
}
