"""Tells a rule that is deliberately not the derivative from one that is wrong, by its behaviour."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from analyzers.dialects.inputs import Fixed, Floats, Integers, Mask
from analyzers.dialects.sampling import Data
from analyzers.inputs.cases import Probe, describe
from analyzers.inputs.naming_clues import EPSILON
from analyzers.interpreter.outcomes import Raised, Unsupported
from analyzers.interpreter.state import traced
from analyzers.runtime.contract import Breach
from analyzers.source.kinds import is_test_file
from analyzers.syntax import tree
from analyzers.verify.compare import Outcome, Status, evaluated, examine
from analyzers.verify.problems import FirstOrder
from analyzers.verify.statements import suggestive_name
from autograd_core import Tensor, pause
from autograd_core.checking.differences import flatten
from autograd_core.primitive import Trait

#: How often an interval is halved in the search for a jump.
HALVINGS = 16
#: The share by which a solver's usual tolerance can put a gradient off.
NEARLY = 0.05

Response = Literal["linear", "ignored", "squared", "bent", "random", "unknown"]


@dataclass(frozen=True)
class Intent:
    why: str
    #: It shows plainly. Otherwise the disagreement may well be meant, or come from inputs that do not fit.
    is_plain: bool = True
    #: The rule is there to make a gradient up, so it need not use the upstream one.
    attaches: bool = False
    #: Many exact rules look like this too, so a slip outweighs it.
    is_faint: bool = False


def written_at(problem: FirstOrder, cotangents: Sequence[Data]) -> list[Data]:
    with pause():
        gradients = problem.written(
            [Tensor(data) for data in problem.point], [Tensor(one) for one in cotangents]
        )
    return [
        np.zeros_like(x) if one is None else one.data for one, x in zip(gradients, problem.point, strict=True)
    ]


def close(left: Data, right: Data) -> bool:
    return left.shape == right.shape and bool(np.allclose(left, right, rtol=1e-6, atol=1e-10, equal_nan=True))


def response(problem: FirstOrder, cotangents: Sequence[Data], variable: int) -> Response:
    """How one written gradient depends on the upstream gradient."""
    try:
        with traced() as forward, pause():
            problem.truth([Tensor(data) for data in problem.point])
        with traced() as both:
            once = written_at(problem, cotangents)[variable]
        if both.draws > forward.draws:
            return "random"
        thrice, negated = (written_at(problem, [k * one for one in cotangents])[variable] for k in (3, -1))
    except (Raised, Unsupported, Breach):
        return "unknown"
    return classify(once, thrice, negated)


def classify(once: Data, thrice: Data, negated: Data) -> Response:
    """From the gradient for an upstream gradient, for three times it, and for its negative."""
    if close(thrice, 3 * once) and close(negated, -once):
        return "linear"
    if close(thrice, once) and close(negated, once):
        return "ignored"
    return "squared" if close(thrice, 9 * once) and close(negated, once) else "bent"


def intent(wrong: Outcome, every: Sequence[Outcome], reaction: Response) -> Intent | None:
    """Why this disagreement may be deliberate. `every` holds all first-order outcomes that were compared."""
    problem = wrong.problem
    operator = problem.operator
    if is_test_file(operator.span.path) and operator.span.column:
        return Intent("a test declares it, and may want a rule that stands out")
    if wrong.form == "primal" or not isinstance(problem, FirstOrder) or operator.public:
        return None
    if reaction == "random":
        return Intent("its backward draws random numbers")
    if draws_for_rule(problem, wrong):
        return Intent("its forward draws random numbers that only its backward uses")
    if all(map(is_identity, every)):
        return Intent("its forward is the identity", attaches=True)
    label = problem.variables[wrong.variable].label
    slopes = [
        outcome.reference[place]
        for outcome in every
        if outcome.problem.probe.kind == "generic" and not outcome.by_differences
        for place, variable in enumerate(outcome.problem.variables)
        if variable.label == label
    ]
    if (
        slopes
        and not wrong.by_differences
        and np.mean([not slope.any() for slope in slopes]) > 0.7
        and not wrong.expected
    ):
        return Intent(f"its forward is constant in `{label}` almost everywhere")
    if reaction == "ignored" and has_own_update(problem, wrong):
        return Intent(f"it gives `{label}` an update of its own", is_plain=False, attaches=True)
    if reaction == "bent" and tests_upstream(problem, wrong):
        if is_right_when_gentle(problem, wrong):
            return Intent("its backward clips the upstream gradient or tests its sign")
        return Intent("the backward is not linear in the upstream gradient", is_plain=False)
    # A rule that is the derivative on ordinary values stands in for nothing.
    is_ever_off = every[0].status is not Status.AGREES
    if (found := passed_through(wrong)) and (found.is_plain or is_ever_off):
        return found
    if found := softened(wrong, every):
        return found
    if stops_early(wrong):
        return Intent("it iterates to a tolerance, and is nearly right", is_plain=False, is_faint=True)
    if name := read_only_by_rule(problem, wrong):
        return Intent(f"only its backward reads `{name}`", is_plain=False)
    if Trait.CHOOSES_BASIS in wrong.forward_trace.traits and is_right_for_values(wrong):
        return Intent(
            "its rule may be meant only for losses that do not depend on the choice of basis",
            is_plain=False,
            is_faint=True,
        )
    if is_ever_off and not is_partly_exact(wrong) and jumps(problem):
        return Intent("its forward jumps, and the rule may stand in for that", is_plain=False, is_faint=True)
    name = suggestive_name(operator)
    return Intent(f'its name says "{name}"', is_plain=False) if name else None


def draws_for_rule(problem: FirstOrder, wrong: Outcome) -> bool:
    """Other draws give the same outputs and another gradient, so the rule is an estimator."""
    if not wrong.forward_trace.draws:
        return False
    probe = replace(problem.probe, seed=problem.probe.seed + 1, upstream=wrong.cotangents)
    other = evaluated(FirstOrder(problem.operator, probe, problem.mode), set())
    mine, others = wrong.written[wrong.variable], other.written[wrong.variable] if other.written else None
    is_same = other.stop is None and close(flatten(other.outputs), flatten(wrong.outputs))
    return is_same and mine is not None and others is not None and not close(mine, others)


def has_own_update(problem: FirstOrder, wrong: Outcome) -> bool:
    """It takes care to scale one gradient by the upstream one, and gives another input something else."""
    probe = replace(problem.probe, upstream=[np.ones_like(one) for one in wrong.cotangents])
    at_one = examine(FirstOrder(problem.operator, probe, problem.mode), confirm=False)
    others = [(wrong.written[at], wrong.reference[at]) for at in wrong.compared if at != wrong.variable]
    is_careful = any(one is not None and np.any(true) and close(one, true) for one, true in others)
    return is_careful and at_one.status is Status.WRONG


def iterates(outcome: Outcome) -> bool:
    loops = [loop for loop, passes in outcome.trace.loops.items() if passes > 1]
    return any(isinstance(node, tree.While | tree.Jump) for node in tree.walk(*loops))


def stops_early(wrong: Outcome) -> bool:
    """A loop ends when it is content, and the gradient is only as good as that makes it."""
    written, true = wrong.written[wrong.variable], wrong.reference[wrong.variable]
    if not iterates(wrong) or written is None:
        return False
    is_near = np.linalg.norm(written - true) < NEARLY * np.linalg.norm(true)
    return bool(is_near or abs(wrong.got - wrong.expected) < NEARLY * abs(wrong.expected))


def is_partly_exact(wrong: Outcome) -> bool:
    written, true = wrong.written[wrong.variable], wrong.reference[wrong.variable]
    return written is not None and bool(np.any(np.isclose(written, true, rtol=1e-9, atol=0) & (true != 0)))


def is_right_for_values(wrong: Outcome) -> bool:
    """Whether a decomposition's rule is right when only its spectrum is used."""
    upstream = [one * (one.ndim < max(map(np.ndim, wrong.cotangents))) for one in wrong.cotangents]
    problem = FirstOrder(
        wrong.problem.operator, replace(wrong.problem.probe, upstream=upstream), wrong.problem.mode
    )
    return any(map(np.any, upstream)) and examine(problem, confirm=False).status is Status.AGREES


def jumps(problem: FirstOrder) -> bool:
    """Whether the outputs still change by much over a short part of a line through the probe."""
    if any(map(np.iscomplexobj, problem.point)):
        return False  # A branch cut is no step that a rule would stand in for.
    direction = [np.roll(data, 1) * 0.9 - data for data in problem.point]

    def at(distance: float) -> Data:
        with pause():
            moved = [
                Tensor(data + distance * step) for data, step in zip(problem.point, direction, strict=True)
            ]
            return flatten([one.data for one in problem.truth(moved)])

    def gap(left: tuple[float, Data], right: tuple[float, Data]) -> float:
        return float(np.abs(left[1] - right[1]).max(initial=0))

    try:
        ends = [(0.0, at(0.0)), (0.7, at(0.7))]
        gaps = [gap(*ends)]
        for _ in range(HALVINGS):
            half = (ends[0][0] + ends[1][0]) / 2
            middle = half, at(half)
            ends = max([ends[0], middle], [middle, ends[1]], key=lambda pair: gap(*pair))
            gaps.append(gap(*ends))
    except (Raised, Unsupported, Breach, ValueError):
        return False
    # Over a slope the change shrinks with the interval, and at a pole it grows.
    return gaps[-1] > 0 and bool(np.allclose(gaps[-5:], gaps[-1], rtol=0.2, atol=0))


def is_identity(outcome: Outcome) -> bool:
    return any(close(output, data) for output in outcome.outputs for data in outcome.problem.probe.values)


def tests_upstream(problem: FirstOrder, wrong: Outcome) -> bool:
    """A slip such as `g + f(x)` or `f(x) / g` bends the rule too, but a zero upstream gradient shows it."""
    try:
        at_zero = written_at(problem, [0 * one for one in wrong.cotangents])[wrong.variable]
        small, smaller = (
            written_at(problem, [k * one for one in wrong.cotangents])[wrong.variable] for k in (2e-9, 1e-9)
        )
    except (Raised, Unsupported, Breach):
        return False
    linear_near_zero = bool(np.allclose(small, 2 * smaller, rtol=1e-10, atol=0))
    return not np.any(at_zero) and (linear_near_zero or close(small, smaller))


def is_right_when_gentle(problem: FirstOrder, wrong: Outcome) -> bool:
    """Clipping and sign tests leave a small, positive upstream gradient alone, or at least its sign."""
    gentle = replace(problem.probe, upstream=[1e-4 * np.abs(one) for one in wrong.cotangents])
    outcome = examine(FirstOrder(problem.operator, gentle, problem.mode), confirm=False)
    written = outcome.written[wrong.variable] if outcome.written else None
    if outcome.status is Status.AGREES or written is None:
        return outcome.status is Status.AGREES
    true = outcome.reference[wrong.variable]
    return close(np.sign(written), np.sign(true)) and bool(np.abs(written).max() > 100 * np.abs(true).max())


def passed_through(wrong: Outcome) -> Intent | None:
    written, true = wrong.written[wrong.variable], wrong.reference[wrong.variable]
    upstream = next((one for one in wrong.cotangents if one.shape == true.shape), None)
    rounds = Trait.PIECEWISE_CONSTANT in wrong.forward_trace.traits or bool(wrong.forward_trace.draws)
    if written is None:
        return None
    mostly_flat = np.mean((true == 0) & (written != 0)) > 0.5
    if upstream is not None and close(written, upstream):
        if close(true, upstream * (true != 0)) or mostly_flat or rounds:
            return Intent("its backward passes the gradient straight through")
        # To scale only the forward is a known trick, and always one edit from the derivative.
        is_scaled = close(true * upstream.flat[0], upstream * true.flat[0])
        return Intent(
            "the backward passes the gradient straight through", is_plain=False, is_faint=not is_scaled
        )
    if rounds and (mostly_flat or (upstream is not None and close(written, upstream * (written != 0)))):
        return Intent("its forward rounds, and its backward does not")
    return None


def softened(wrong: Outcome, every: Sequence[Outcome]) -> Intent | None:
    """A slope that is capped far out, or that leaks where the forward is clamped."""
    written, true = wrong.written[wrong.variable], wrong.reference[wrong.variable]
    first = every[0]
    if written is None or options(wrong) != options(first):
        return None
    clamps = bool(wrong.forward_trace.thresholds) and not wrong.forward_trace.sides
    caps = bool(wrong.trace.thresholds - {0.0}) and not wrong.forward_trace.thresholds - {0.0}
    if caps and first.status is Status.AGREES and wrong.got * wrong.expected > 0:
        return Intent("only the backward clamps, and it is right on ordinary values", is_plain=False)
    upstream = next((one for one in wrong.cotangents if one.shape == true.shape), None)
    flat = true == 0
    if upstream is not None and clamps and close(written[~flat], true[~flat]):
        leak, full = np.abs(written[flat]), np.abs(upstream[flat])
        if flat.any() and np.all((leak > 0) & (leak < 0.3 * full)):
            return Intent("the backward lets a little through where the forward is clamped", is_plain=False)
    return None


def options(outcome: Outcome) -> list[str]:
    inputs = outcome.problem.probe.case.inputs
    return [describe(spec, ()) for spec in inputs.values() if isinstance(spec, Fixed)]


def read_only_by_rule(problem: FirstOrder, wrong: Outcome) -> str | None:
    probe = problem.probe
    learned = {problem.variables[at].parameter for at in wrong.compared if np.any(wrong.reference[at])}
    # An option that the forward computes with may still make no difference at this probe.
    computed_with = {
        tree.dotted(operand)
        for function in problem.operator.forwards
        for node in tree.walk(function.node)
        if isinstance(node, tree.Binary | tree.Compare)
        for operand in tree.children(node)
    }
    # An epsilon regularises a rule without making it a surrogate.
    others_read = learned | computed_with | set(filter(EPSILON.search, probe.case.inputs))
    for name in [name for name in probe.case.inputs if name not in others_read]:
        others = [other for factor in (0.03, 30.0) if (other := rescaled(probe, name, factor))]
        try:
            problems = [FirstOrder(problem.operator, other, problem.mode) for other in others]
            with pause():
                outputs = [
                    [one.data for one in other.truth([Tensor(x) for x in other.point])] for other in problems
                ]
            if problems and all(close(flatten(some), flatten(wrong.outputs)) for some in outputs):
                gradients = [written_at(other, wrong.cotangents)[wrong.variable] for other in problems]
                if not np.allclose(gradients[0], gradients[-1], rtol=0.01):
                    return name
        except (Raised, Unsupported, Breach):
            continue
    return None


def rescaled(probe: Probe, name: str, factor: float) -> Probe | None:
    spec = probe.case.inputs[name]
    if isinstance(spec, Fixed) and type(spec.value) in (int, float):
        return replace(probe, case=probe.case.changed({name: Fixed(spec.value * factor)}))
    if not isinstance(spec, Floats | Integers | Mask):
        return None
    values = [
        np.asarray(x * factor + factor if isinstance(spec, Floats) else np.roll(x, 1 + (factor > 1)))
        if slot.parameter == name
        else x
        for slot, x in zip(probe.case.slots, probe.values, strict=True)
    ]
    return replace(probe, values=values)
