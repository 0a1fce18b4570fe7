"""The ways in which evaluation stops. Only `Raised` says anything about the reviewed code."""

from __future__ import annotations

from enum import Enum, auto
from typing import TYPE_CHECKING, Self

from analyzers.syntax.tree import Span

if TYPE_CHECKING:
    from analyzers.interpreter.values import Instance


class Stop(Exception):
    """The interpreter fills in `span` with the innermost expression or statement, if nobody did."""

    def __init__(self, message: str, span: Span | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.span = span

    def bare(self) -> Self:
        """For keeping: without the host's frames, which hold every array that the evaluation made."""
        self.__traceback__ = self.__context__ = self.__cause__ = None
        return self

    def __str__(self) -> str:
        return f"{self.message} ({self.span.path}:{self.span.line})" if self.span else self.message


class Cause(Enum):
    """What an error is about, where that bears on the choice of inputs. No decision reads a message."""

    #: A sequence has another length than the names that it is unpacked into.
    UNPACKING = auto()
    MISSING_ARGUMENT = auto()
    #: An argument is not of the rank or kind that the code says it is.
    MISFIT = auto()
    ATTRIBUTE_OF_NONE = auto()
    NO_SUCH_AXIS = auto()
    #: A matrix is singular, or not positive definite.
    SINGULAR_MATRIX = auto()
    NOT_A_PROBABILITY = auto()


class Raised(Stop):
    """The reviewed code raises the error named `kind`."""

    def __init__(
        self,
        kind: str,
        message: str,
        span: Span | None = None,
        deliberate: bool = False,
        cause: Cause | None = None,
        inferred: bool = False,
    ) -> None:
        super().__init__(f"{kind}: {message}" if message else kind, span)
        self.kind = kind
        self.text = message
        #: The error as the reviewed code holds it, once it does.
        self.value: Instance | None = None
        #: It came from a `raise` or an `assert`: the author rules this input out.
        self.deliberate = deliberate
        self.cause = cause
        #: gradvet's own code failed on these values, so the real thing probably does too. That may steer
        #: the search for inputs, but accuses nobody.
        self.inferred = inferred
        #: For a missing attribute, the name of the class that lacks it.
        self.owner = ""

    @property
    def accuses(self) -> bool:
        """Whether a rule that raises this is known to be at fault."""
        return not (self.deliberate or self.inferred)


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


class TooLarge(OverBudget):
    def __init__(self, count: int, limit: int, span: Span | None) -> None:
        super().__init__(f"it builds a value of more than {limit:,} elements", span)
        self.count = count
