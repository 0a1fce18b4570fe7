"""A counterexample as a table for people and as data for programs."""

from __future__ import annotations

from typing import Any

import numpy as np

from analyzers.dialects.inputs import Fixed
from analyzers.dialects.sampling import Data
from analyzers.inputs.cases import describe
from analyzers.repair.shrinking import EvenlyWeighted, upstream_of
from analyzers.verify.compare import Outcome, Status

#: The elements of an array that fit in a cell, and that go into the data.
SHOWN = 9
KEPT = 400
LONGEST_OPTION = 30


def number_text(value: complex) -> str:
    if isinstance(value, complex):
        return f"{number_text(value.real)}{'-' if value.imag < 0 else '+'}{number_text(abs(value.imag))}j"
    return "NaN" if np.isnan(value) else f"{value + 0.0:.5g}"


def array_text(array: Data) -> str:
    if array.size == 1:
        return number_text(array.item())
    if array.size > SHOWN:
        same = np.all(array == array.flat[0])
        return f"{f'all {number_text(array.flat[0].item())}, ' if same else ''}shape {array.shape}"
    return nested_text(array.tolist())


def nested_text(items: Any) -> str:
    return f"[{', '.join(map(nested_text, items))}]" if isinstance(items, list) else number_text(items)


def as_json(value: Any) -> Any:
    """JSON has no NaN, infinity or complex number, so those become text."""
    if isinstance(value, np.ndarray):
        return as_json(value.tolist()) if value.size <= KEPT else {"shape": list(value.shape)}
    if isinstance(value, list | tuple):
        return [as_json(item) for item in value]
    if isinstance(value, complex) or (isinstance(value, float) and not np.isfinite(value)):
        return str(value).strip("()")
    return value if value is None or isinstance(value, int | float | str) else describe(Fixed(value), ())


def options_of(outcome: Outcome) -> dict[str, Fixed]:
    inputs = outcome.problem.probe.case.inputs
    return {name: spec for name, spec in inputs.items() if isinstance(spec, Fixed)}


def table_of(outcome: Outcome) -> dict[str, Any]:
    probe, upstream = outcome.problem.probe, upstream_of(outcome)
    arrays = {slot.label: value for slot, value in zip(probe.case.slots, probe.values, strict=True)}
    cells = {label: array_text(value) for label, value in arrays.items()}
    options = {name: describe(spec, ()) for name, spec in options_of(outcome).items()}
    cells |= {name: text for name, text in options.items() if len(text) <= LONGEST_OPTION}
    if outcome.form != "primal":
        cells["upstream"] = ", ".join(map(array_text, upstream))
    if outcome.problem.order > 1 and not (
        isinstance(outcome.problem, EvenlyWeighted) and outcome.problem.weight == 1
    ):
        cells["next upstream"] = ", ".join(map(array_text, outcome.cotangents))
    pairs = [*cells.items(), *results_of(outcome)]
    return {"columns": [name for name, _ in pairs], "rows": [[text for _, text in pairs]]}


def results_of(outcome: Outcome) -> list[tuple[str, str]]:
    if outcome.status not in (Status.WRONG, Status.NOT_FINITE):
        return []
    got, expected, place = number_text(outcome.got), number_text(outcome.expected), []
    if outcome.form in ("value", "primal", "kink"):
        wanted = (outcome.outputs if outcome.form == "primal" else outcome.reference)[outcome.variable]
        written = outcome.written[outcome.variable] if outcome.form == "value" else None
        # Elsewhere in the array the core's derivative is unconfirmed, which matters only off smooth points.
        smooth = outcome.problem.probe.kind == "generic" and not outcome.by_differences
        if written is not None and smooth and wanted.size <= SHOWN:
            got, expected = array_text(written), array_text(wanted)
        elif wanted.size > 1 or wanted.dtype.kind == "c":
            part = ("imaginary part" if outcome.imaginary else "real part") * (wanted.dtype.kind == "c")
            place = [("element", f"{list(outcome.element)} {part}".strip())]
    if outcome.form != "primal" and outcome.written[outcome.variable] is None:
        got = "None"
    return [*place, ("this code", got), ("true", expected)]


def evidence_of(outcome: Outcome) -> dict[str, Any]:
    problem, probe = outcome.problem, outcome.problem.probe
    inputs = {slot.label: as_json(value) for slot, value in zip(probe.case.slots, probe.values, strict=True)}
    evidence = {
        "table": table_of(outcome),
        "order": problem.order,
        "mode": problem.mode,
        "inputs": inputs | {name: as_json(spec.value) for name, spec in options_of(outcome).items()},
        "upstream": as_json(upstream_of(outcome)),
    }
    if problem.order > 1:
        evidence["next_upstream"] = as_json(outcome.cotangents)
    if outcome.status in (Status.WRONG, Status.NOT_FINITE):
        evidence |= {
            "variable": None if outcome.form == "primal" else problem.variables[outcome.variable].label,
            "element": list(outcome.element),
            "written": as_json(outcome.got),
            "true": as_json(outcome.expected),
        }
    return evidence
