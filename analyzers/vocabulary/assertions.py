"""The ways in which tests assert that values are equal. They go on record, and nothing here judges."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from analyzers.interpreter.arrays import Array, leaves, tensor_of
from analyzers.interpreter.outcomes import Raised, Unsupported
from analyzers.interpreter.state import run
from analyzers.interpreter.values import Object
from analyzers.runtime.recording import Comparison, recorder

#: The least that is allowed between arrays of half precision, whose rounding is not modelled.
HALF_PRECISION = 0.05


@dataclass(eq=False)
class Approximately(Object):
    """`pytest.approx`."""

    expected: Any
    rel: Any = None
    abs: Any = None

    def operate(self, operator: str, other: Any, reflected: bool) -> Any:
        return True if operator == "==" else NotImplemented


def allowance(tolerance: Any) -> float:
    if tolerance is None or isinstance(tolerance, str):
        return 0.0  # Left to a default, which is tight, or else a message.
    return float(tolerance) if isinstance(tolerance, int | float) else float("inf")


def alike(
    left: Any = None, right: Any = None, /, *rest: Any, rtol: Any = None, atol: Any = None, **options: Any
) -> None:
    if (watching := recorder()) is None:
        return
    if left is None and right is None:
        left, right = options.get("actual"), options.get("expected", options.get("desired"))
    left, right = (right, left) if isinstance(left, Approximately) else (left, right)
    if isinstance(right, Approximately):
        right, rtol, atol = right.expected, right.rel, right.abs
    if isinstance(left, dict) and isinstance(right, dict):
        left, right = list(left.values()), [right.get(key) for key in left]
    if isinstance(left, tuple | list) and isinstance(right, tuple | list) and leaves([left, right]):
        for pair in zip(left, right, strict=False):
            alike(*pair, *rest, rtol=rtol, atol=atol)
        return
    # Libraries differ on the order of the tolerances, so one that is given by place counts as both.
    is_half = any(isinstance(one, Array) and one.dtype.bits == 16 for one in (left, right))
    least = max([HALF_PRECISION * is_half, *map(allowance, rest)])
    with suppress(Raised, Unsupported, ValueError):
        sides = tensor_of(left).data, tensor_of(right).data
        watching.compared(
            Comparison(run.span, sides, max(least, allowance(rtol)), max(least, allowance(atol)))
        )


def rounded(
    left: Any, right: Any, /, decimal: Any = 6, *, places: Any = None, delta: Any = None, **text: Any
) -> None:
    digits = decimal if places is None else places
    alike(left, right, atol=delta or (1.5 * 10.0**-digits if isinstance(digits, int) else float("inf")))
