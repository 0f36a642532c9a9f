"""An exception for each kind of error."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ._values import Reversal


class Error(Exception):
    """Anything that the store refuses or fails to do."""


class DamagedError(Error):
    """Stored bytes are not what was written."""


class TooNewError(Error):
    """The file needs a newer build, or has a flag of the game's that was not passed."""


class WrongVersionError(Error):
    """The store is of another version of the game."""


class NotAStoreError(Error):
    """The file is empty or belongs to another program."""


class NotFoundError(Error, LookupError):
    """The file, scope or thing to change does not exist."""


class InUseError(Error):
    """Another writer has the file."""


class ConflictError(Error):
    """A condition does not hold. For an undo or a rollback that was refused, `reversal` is its report."""

    reversal: Reversal | None = None


class FencedError(Error):
    """A record was saved or deleted from an epoch that has ended."""


class NotPulledError(Error):
    """The write is to a cell that a partial scope does not know."""


class IdClashError(Error):
    """Two places claim one runtime id."""


class OverLimitError(Error, ValueError):
    """A value passes a limit."""


class InvalidInputError(Error, ValueError):
    """An argument or an imported value is not valid."""


class DiskFullError(Error, OSError):
    """The disk or the quota is full."""


class IoError(Error, OSError):
    """The operating system reported another error."""


class ReadOnlyError(Error):
    """The store or scope does not take this write."""


class ClosedError(Error):
    """The store or snapshot was closed, or belongs to the process that this one was forked from."""


def of_kind(kind: str, message: str) -> Error:
    """The kinds that only a game's own calls can meet are a plain Error."""
    named = {own.__name__: own for own in Error.__subclasses__() if own.__module__ == __name__}
    return named.get(f"{kind}Error", Error)(message)
