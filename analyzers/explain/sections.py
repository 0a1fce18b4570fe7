"""The text of an explanation."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from analyzers.interpreter.arrays import Array
from analyzers.repair.algebra import Printer
from analyzers.repair.deriving import UPSTREAM, Derivation, Unprintable, plain_number, prefixed
from analyzers.results import OperatorResult
from analyzers.syntax import tree
from analyzers.verify.compare import Outcome, Status
from analyzers.verify.faults import Verification
from analyzers.verify.witnessed import exact_probe
from analyzers.witness.runs import Showing
from autograd_core import Tensor

MOST_LINES = 12
MOST_OPS = 30
LONGEST_FORMULA = 300
KINDS = {
    "generic": "at ordinary points",
    "special": "at zeros, ties and thresholds",
    "extreme": "at very large or small values",
    "single": "in float32",
}
STATUSES = {
    Status.AGREES: "agree",
    Status.WRONG: "disagree",
    Status.NOT_FINITE: "not finite",
    Status.RULE_FAILS: "the rule stops",
    Status.UNCLEAR: "prove nothing",
    Status.FORWARD_FAILS: "the forward declines",
    Status.FORWARD_NOT_FINITE: "the forward is not finite",
}
SHOWINGS = {
    Showing.NOTHING: "not compared",
    Showing.AGREES: "the caller's gradients agree",
    Showing.DIFFERS: "the caller's gradients differ",
    Showing.FAILS: "the rule stops",
}
MODES = {"vjp": "reverse mode", "jvp": "forward mode"}


def sections_of(verification: Verification, result: OperatorResult) -> dict[str, list[str]]:
    summary = f"`{result.name}` ({result.dialect}) at {result.path}:{result.line} is {result.verdict}"
    sections = {
        "Operator": [summary + (f": {result.reason}" if result.reason else "")],
        "What was read": at_most(list(read(verification)), "functions"),
        "Calls": at_most(list(dict.fromkeys(calls(verification))), "calls"),
        "Inputs tried": inputs_tried(verification.outcomes),
        "Assumptions": verification.assumes,
        "Not reached": verification.unreached,
        "Derived gradient": list(derived(verification)),
        "Comparison by order": list(comparison(verification.outcomes)),
    }
    return {heading: lines for heading, lines in sections.items() if lines}


def at_most(lines: list[str], what: str, limit: int = MOST_LINES) -> list[str]:
    return (
        lines if len(lines) <= limit else [*lines[: limit - 1], f"and {len(lines) - limit + 1} more {what}"]
    )


def calls(verification: Verification) -> Iterator[str]:
    for run in verification.runs:
        for call in run.calls:
            invented = " and ".join(f"`{name}`" for name in sorted(run.invented(call)))
            note = f", with {invented} invented" if invented else ""
            arguments = exact_probe(run, call).case.describe()
            yield f"{run.place(call)}: {arguments}{note}; {SHOWINGS[run.showing]}"


def read(verification: Verification) -> Iterator[str]:
    operator = verification.operator
    roles = {one.node: "forward" for one in operator.forwards} | {one.node: "rule" for one in operator.rules}
    inner = {node for function in roles for node in tree.walk(function)}
    helpers = sorted(verification.entered - inner, key=lambda node: node.span)
    for node, role in [*roles.items(), *((node, "helper") for node in helpers)]:
        if node.span.path:
            name = "" if node.name.startswith("<") or not node.name else f" `{node.name}`"
            yield f"{role}{name} at {node.span.path}:{node.span.line}"


def inputs_tried(outcomes: Sequence[Outcome]) -> list[str]:
    if not outcomes:
        return []
    probes = [outcome.problem.probe for outcome in outcomes]
    kinds = Counter[str](probe.kind for probe in probes)
    counts = ", ".join(f"{kinds[kind]} {words}" for kind, words in KINDS.items() if kind in kinds)
    # Cases that differ only in their shapes share their inputs.
    calls = {id(probe.case.inputs): probe.case for probe in reversed(probes)}
    first_seen = dict.fromkeys(calls[id(probe.case.inputs)].describe() for probe in probes)
    shapes = ", ".join(at_most(list(dict.fromkeys(str(probe.case.main) for probe in probes)), "shapes"))
    return [f"{len(probes)} probes: {counts}", *at_most(list(first_seen), "calls"), f"shapes: {shapes}"]


def derived(verification: Verification) -> Iterator[str]:
    usable = (
        outcome
        for outcome in verification.outcomes
        if outcome.problem.order == 1 and outcome.problem.probe.kind == "generic" and outcome.cotangents
    )
    outcome = next(usable, None)
    if outcome is None:
        return
    if outcome.by_differences:
        yield "The core cannot follow this forward, so finite differences were the reference."
        return
    derivation = Derivation.of(outcome)
    if derivation is None:
        return
    probe, flavor = outcome.problem.probe, verification.operator.flavor
    arrays = {slot.label: data for slot, data in zip(probe.case.slots, probe.values, strict=True)}
    arrays |= {UPSTREAM: outcome.cotangents[0], "output": outcome.outputs[0]}
    known = [(label, Array(Tensor(data), flavor)) for label, data in arrays.items()]
    yield f"For {probe.case.describe()}:"
    for place in outcome.compared or range(len(outcome.problem.variables)):
        label = outcome.problem.variables[place].label
        try:
            text, _ = Printer(prefixed(""), plain_number, has_power=True).formula(
                derivation.formula(derivation.gradients[label], known)
            )
        except Unprintable:
            text = ""
        if text and len(text) <= LONGEST_FORMULA:
            yield f"dL/d{label} = {text}"
        else:
            yield f"dL/d{label} is the result of:"
            yield from ("  " + line for line in at_most(list(steps(derivation, label)), "steps", MOST_OPS))


def steps(derivation: Derivation, label: str) -> Iterator[str]:
    program = derivation.program
    numbers = {name: f"{data.item():g}" for name, data in program.constants.items() if data.ndim == 0}
    for op in program.ops_for([derivation.gradients[label]]):
        options = [
            f"{key}={value}"
            for key, value in op.attributes.items()
            if len(str(value)) < 30 and "\n" not in str(value)
        ]
        arguments = [*(numbers.get(name, name) for name in op.inputs), *options]
        yield f"{', '.join(op.outputs)} = {op.type}({', '.join(arguments)})"


def comparison(outcomes: Sequence[Outcome]) -> Iterator[str]:
    groups: dict[tuple[int, str], list[Outcome]] = {}
    for outcome in outcomes:
        groups.setdefault((outcome.problem.order, outcome.problem.mode), []).append(outcome)
    for (order, mode), group in sorted(groups.items()):
        statuses = Counter(outcome.status for outcome in group)
        counts = ", ".join(
            f"{words}: {statuses[status]}" for status, words in STATUSES.items() if status in statuses
        )
        errors = [error for outcome in group for error in relative_errors(outcome)]
        largest = f"; largest relative error at ordinary points {max(errors):.2g}" if errors else ""
        yield f"order {order}, {MODES[mode]}: {len(group)} probes ({counts}){largest}"


def relative_errors(outcome: Outcome) -> Iterator[float]:
    if outcome.problem.probe.kind != "generic" or outcome.by_differences or outcome.status is Status.UNCLEAR:
        return
    for place in outcome.compared:
        written, true = outcome.written[place], outcome.reference[place]
        error = np.abs(true if written is None else written - true).max(initial=0)
        scale = np.abs(true).max(initial=0)
        if scale > 1e-9 and np.isfinite(error / scale):
            yield float(error / scale)
