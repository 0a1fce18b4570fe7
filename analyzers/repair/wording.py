"""The message of a gradient finding. Its first line is the headline."""

from __future__ import annotations

import numpy as np

from analyzers.catalog import PYTHON
from analyzers.repair.counterexample import array_text
from analyzers.repair.patterns import Pattern, right_options, wrong_side
from analyzers.runtime.contract import Offence
from analyzers.verify.compare import Outcome, Status
from analyzers.verify.faults import Fault, Verification

ORDINALS = {2: "Second", 3: "Third"}
ONCE = (
    "That matters only if it is differentiated twice, as in a gradient penalty. To get an error there "
    "instead of a wrong number, decorate the backward with `@torch.autograd.function.once_differentiable`."
)


def message_of(verification: Verification, fault: Fault, pattern: Pattern, promised: bool = False) -> str:
    """`promised` says that a test differentiates the operator to the fault's order."""
    operator, outcome = verification.operator, fault.outcome
    if fault.severity == "note" and fault.order > 1 and not promised:
        advice = ONCE if operator.dialect == "torch" else ONCE.partition(" To get")[0]
        times = "twice" if fault.order == 2 else f"{fault.order} times"
        what = f"differentiating it {fault.breach.message}" if fault.breach else "its own derivative is wrong"
        return f"The backward of `{operator.name}` is right, but cannot be differentiated {times}\n" + (
            f"{what.capitalize()[0]}{what[1:]}. {advice}"
        )
    lines = [headline(verification, fault, pattern)]
    if fault.launch:
        lines.append(f"The smallest launch found to show it is `{fault.launch}`.")
    if fault.witness:
        lines.append(f"That is {fault.witness}.")
    if fault.breach and pattern.predicate:
        lines.append(f"The gradient {pattern.predicate}.")
    if fault.condition and outcome and (right := right_options(verification, outcome)):
        lines.append(f"Of the values tried, it is only right when {right}.")
    if fault.rule == "nonfinite-gradient":
        lines.append("The output and the true derivative are both finite there.")
    if fault.offence is Offence.OVERWRITES:
        lines.append("Other code may still read that array. Work on a copy, or out of place.")
    if promised:
        lines.append(f"A test differentiates it to order {fault.order}.")
    return "\n".join([*lines, *if_meant(verification, fault)])


def if_meant(verification: Verification, fault: Fault) -> list[str]:
    marker = "#" if verification.operator.span.path.endswith((*PYTHON, ".yaml")) else "//"
    advice = f"If so, put the comment `{marker} gradvet: surrogate` on the operator."
    return [f"It may be meant: {fault.doubt}. {advice}"] if fault.doubt else []


def question_of(verification: Verification, fault: Fault, pattern: Pattern) -> str:
    lines = [f"Unconfirmed: {headline(verification, fault, pattern)}", *if_meant(verification, fault)]
    if fault.outcome is not None and not fault.doubt:
        case = fault.outcome.problem.probe.case
        lines.append(f"No caller shows such inputs, so gradvet invented them: `{case.describe()}`.")
        lines += [f"It is right when {fault.rescue}."] * bool(fault.rescue)
        lines.append(f"To settle it, correct this comment and put it on the operator: `{case.hint()}`")
    return "\n".join(lines)


def headline(verification: Verification, fault: Fault, pattern: Pattern) -> str:
    name, outcome, condition = verification.operator.name, fault.outcome, fault.condition
    if fault.breach or outcome is None or outcome.form == "primal":
        rule = "backward" if fault.mode == "vjp" else "forward-mode rule"
        rule = rule if fault.order == 1 else f"{ORDINALS[fault.order].lower()}-order {rule}"
        does = fault.breach.message.rstrip(".") if fault.breach else pattern.predicate
        text = f"{'A kernel' if fault.rule == 'kernel-memory' else 'The ' + rule} of `{name}` {does}"
    elif fault.rule == "nonfinite-gradient" or outcome.status is Status.NOT_FINITE:
        text = f"{subject(name, fault, outcome)} {breakdown(outcome)}"
    else:
        text = f"{subject(name, fault, outcome)} {pattern.predicate}"
        condition = condition or (wrong_side(verification, outcome) if pattern.name == "value" else "")
    if outcome and not condition and not fault.breach and verification.operator.elementwise:
        text += at_point(outcome)
    return f"{text}{', ' if ' when ' in text else ' '}when {condition}" if condition else text


def subject(name: str, fault: Fault, outcome: Outcome) -> str:
    variables = outcome.problem.variables
    variable = variables[outcome.variable]
    what = "Gradient" if fault.mode == "vjp" else "Forward-mode derivative"
    what = what if fault.order == 1 else f"{ORDINALS[fault.order]} derivative"
    if variable.parameter is None:
        return f"{what} of `{name}` for the incoming gradient"
    several = sum(one.parameter is not None for one in variables) > 1
    return f"{what} of `{name}`" + (f" for `{variable.label}`" if several else "")


def breakdown(outcome: Outcome) -> str:
    what = "is NaN" if np.isnan(outcome.got) else "is infinite" if np.isinf(outcome.got) else ""
    return (what or "loses all its precision") + (" in float32" * (outcome.problem.probe.kind == "single"))


def at_point(outcome: Outcome) -> str:
    """Where a fault is that ordinary inputs do not show."""
    problem = outcome.problem
    if problem.probe.kind == "generic" or outcome.form == "primal":
        return ""
    shape = problem.point[outcome.variable].shape
    places = [
        f"`{slot.label}` = {array_text(np.asarray(data[outcome.element]))}"
        for slot, data in zip(problem.probe.case.slots, problem.probe.values, strict=True)
        if data.shape == shape
    ]
    return f" at {places[0]}" if len(places) == 1 else ""
