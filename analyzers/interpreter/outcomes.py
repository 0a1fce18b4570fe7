"""The ways in which evaluation stops. Only `Raised` says anything about the reviewed code."""

from __future__ import annotations

from analyzers.syntax.tree import Span


class Stop(Exception):
    """The interpreter fills in `span` with the innermost expression or statement, if nobody did."""

    def __init__(self, message: str, span: Span | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.span = span

    def __str__(self) -> str:
        return f"{self.message} ({self.span.path}:{self.span.line})" if self.span else self.message


class Raised(Stop):
    """The reviewed code raises the error named `kind`."""

    def __init__(self, kind: str, message: str, span: Span | None = None, deliberate: bool = False) -> None:
        super().__init__(f"{kind}: {message}" if message else kind, span)
        self.kind = kind
        #: It came from a `raise` or an `assert`: the author rules this input out.
        self.deliberate = deliberate


class Unsupported(Stop):
    """gradvet cannot interpret this. It never becomes a finding."""


class OutOfReach(Unsupported):
    """The code uses something whose source gradvet does not have, so other inputs will rarely help."""

    def __init__(self, name: str) -> None:
        super().__init__(f"`{name}` is outside the repository and gradvet's vocabulary")


class OverBudget(Stop):
    """A limit on steps, depth, size or time was reached."""


class OutOfTime(OverBudget):
    """The job's processor time is used up."""
