"""Follows the tangents through a forward-mode rule, to tell whether `jax.grad` can transpose it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from analyzers.interpreter.arrays import Array
from analyzers.interpreter.state import run
from analyzers.syntax.tree import Span
from autograd_core import Tensor, ops
from autograd_core.modes import TRACER, Scope
from autograd_core.program.tracing import Tracer

#: The core's primitives that are linear in all their operands together.
LINEAR = frozenset(
    """
    add astype broadcast_to concatenate conj cumsum dft diagonal getitem identity imag index_put negative
    real reshape subtract sum sum_to transpose
    """.split()  # noqa: SIM905
)
#: Those that are linear in any one of these groups of operands, while the others are constant.
PARTLY_LINEAR: dict[str, list[set[int]]] = {
    "divide": [{0}],
    "linear_recurrence": [{1}],
    "matmul": [{0}, {1}],
    "multiply": [{0}, {1}],
    "solve": [{1}],
    "where": [{1, 2}],
}


class Flaw(NamedTuple):
    """The first step that has no transpose. `deed` completes "The rule ..."."""

    deed: str
    span: Span | None


class Descent(Tracer):
    """What descends from the tangents of one running rule. The core tells it of every primitive."""

    def __init__(self, tangents: Iterable[Tensor]) -> None:
        self.symbolic = False
        self.outer = TRACER.get()
        #: Holding each tensor keeps its id from being reused.
        self.flaws: dict[int, tuple[Tensor, Flaw | None]] = {id(one): (one, None) for one in tangents}
        self.is_trusting = False

    def note(
        self, type: str, inputs: Sequence[Tensor], outputs: Sequence[Tensor], attributes: dict[str, Any]
    ) -> None:
        if self.outer is not None:
            self.outer.note(type, inputs, outputs, attributes)
        places = {place for place, one in enumerate(inputs) if id(one) in self.flaws}
        if places:
            self.descend(inputs, outputs, _deed(type, places, outputs))

    def descend(self, inputs: Sequence[Tensor], outputs: Sequence[Tensor], deed: str | None) -> None:
        flaw = self.flaw_in(inputs) or (Flaw(deed, run.span) if deed and not self.is_trusting else None)
        self.flaws.update((id(one), (one, flaw)) for one in outputs)

    def flaw_in(self, tensors: Iterable[Tensor]) -> Flaw | None:
        """A flaw matters only in what a rule returns: JAX drops the rest before it transposes."""
        return next(filter(None, (self.flaws[id(one)][1] for one in tensors if id(one) in self.flaws)), None)


def _deed(primitive: str, places: set[int], outputs: Sequence[Tensor]) -> str | None:
    if any(one.data.dtype.kind not in "fc" for one in outputs):
        return "tests the value of a tangent"
    if primitive in LINEAR or any(places <= group for group in PARTLY_LINEAR.get(primitive, ())):
        return None
    if primitive in ("multiply", "matmul"):
        return "multiplies two tangents"
    if primitive == "divide":
        return "divides by a tangent"
    what = "a function with a reverse-mode rule" if primitive == "attach" else f"`{primitive}`"
    return f"applies {what} to a tangent"


@contextmanager
def following(tangents: Iterable[Array]) -> Iterator[Descent]:
    descent = Descent(one.tensor for one in tangents)
    with Scope((TRACER, descent)):
        yield descent


def _running() -> Iterator[Descent]:
    descent = TRACER.get()
    while isinstance(descent, Descent):
        yield descent
        descent = descent.outer


def is_tangent(arrays: Sequence[Array]) -> bool:
    """Whether one of these was computed from a tangent of a running rule."""
    return any(id(one.tensor) in descent.flaws for descent in _running() for one in arrays)


def spoiled(result: Array, source: Array, deed: str) -> Array:
    """`result`, which has no transpose if `source` descends from a tangent. For steps that the core lacks."""
    for descent in _running():
        if id(source.tensor) in descent.flaws:
            result = result.like(ops.identity(result.tensor))
            descent.descend([source.tensor], [result.tensor], deed)
    return result


@contextmanager
def trusted() -> Iterator[None]:
    """Around work that JAX does in another way, and knows to be linear."""
    before = [(descent, descent.is_trusting) for descent in _running()]
    for descent, _ in before:
        descent.is_trusting = True
    try:
        yield
    finally:
        for descent, was_trusting in before:
            descent.is_trusting = was_trusting
