"""What a framework's engine demands of a written rule, and what it tolerates."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, auto

from analyzers.interpreter.outcomes import Stop
from analyzers.syntax.tree import Span

#: Ends a reason for `unchecked` when a primitive's forward is unknown.
FORWARD_HINT = "declare it above the rule with `# gradvet: forward lambda x: ...`"


class Offence(Enum):
    """How a rule breaks its contract. Decisions read this, and never the message."""

    #: It gives too many or too few results.
    COUNT = auto()
    #: It gives a gradient to an argument that is no array, or gives one that is no array.
    NOT_AN_ARRAY = auto()
    SHAPE = auto()
    #: It gives a complex gradient to a real argument.
    COMPLEX = auto()
    RAISES = auto()
    IGNORES_UPSTREAM = auto()
    SQUARES_UPSTREAM = auto()
    #: A forward-mode rule is not linear in its tangents.
    NOT_LINEAR = auto()
    OVERWRITES = auto()
    #: Its result depends on memory that nothing wrote.
    UNWRITTEN = auto()
    #: A kernel reaches outside a storage, or its result depends on the order of its programs.
    STRAYS = auto()
    RACES = auto()
    #: An input that needs a gradient gets none.
    LOSES_GRADIENT = auto()
    #: The framework refuses the declaration itself, so no call can work.
    DECLARATION = auto()
    OTHER = auto()


class Breach(Stop):
    """The written rule breaks its engine's contract, as by returning too few gradients.

    The message is worded to follow "The backward of `op`". Baselines store its first word.
    """

    def __init__(
        self, message: str, span: Span | None = None, certain: bool = True, kind: Offence = Offence.OTHER
    ) -> None:
        super().__init__(message, span)
        #: False if it may be meant, which makes it a warning.
        self.certain = certain
        self.kind = kind


class Miscount(Breach):
    def __init__(self, returned: int, wanted: int, span: Span | None = None, message: str = "") -> None:
        plain = f"returns {returned} gradient{'s' * (returned != 1)} for {wanted} input{'s' * (wanted != 1)}"
        super().__init__(message or plain, span, kind=Offence.COUNT)
        self.returned, self.wanted = returned, wanted


class WrongShape(Breach):
    """Unlike other breaches, this one may come from inputs that the author never promised to take."""

    def __init__(
        self, message: str, span: Span | None = None, certain: bool = True, kind: Offence = Offence.SHAPE
    ) -> None:
        super().__init__(message, span, certain, kind)
        #: The shape that it has and the one that it should have, where the breach is about one array.
        self.shapes: tuple[tuple[int, ...], tuple[int, ...]] | None = None

    def reworded(self, message: str) -> WrongShape:
        breach = WrongShape(message, self.span, self.certain, self.kind)
        breach.shapes = self.shapes
        return breach


@dataclass(frozen=True)
class Conventions:
    """What a framework's engine does and tolerates."""

    #: It sums a gradient that has the broadcast shape down to the input's shape.
    sums_broadcast: bool = False
    #: It broadcasts a gradient or tangent that is too small.
    broadcasts_results: bool = False
    #: Complex gradients are dL/dRe + i dL/dIm, as in PyTorch; otherwise the conjugate of that, as in JAX.
    conjugates: bool = True
    #: It takes the real part of a complex gradient for a real input, instead of raising.
    drops_imaginary: bool = True
    #: A rule must not write to the upstream gradient, the inputs or the outputs.
    shares_buffers: bool = True
    #: Inputs and upstream gradients come with any strides, and a kept graph may be run backward again.
    has_strides: bool = False
