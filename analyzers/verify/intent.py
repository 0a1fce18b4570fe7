"""Tells a rule that is deliberately not the derivative from one that is wrong, mostly by behaviour."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from analyzers.dialects.inputs import Fixed, Floats, Integers, Mask
from analyzers.dialects.operator import Operator
from analyzers.inputs.cases import Probe, describe
from analyzers.inputs.evidence import comments_in
from analyzers.inputs.naming_clues import EPSILON
from analyzers.inputs.sampling import Data
from analyzers.interpreter.outcomes import Raised, Unsupported
from analyzers.interpreter.state import traced
from analyzers.interpreter.values import Function
from analyzers.runtime.contract import Breach
from analyzers.source.kinds import is_test_file
from analyzers.syntax import tree
from analyzers.verify.compare import Outcome, Status, examine
from analyzers.verify.problems import FirstOrder
from autograd_core import Tensor, pause
from autograd_core.checking.differences import flatten
from autograd_core.primitive import Trait

DECLARES_SURROGATE = re.compile(
    r"straight.?through|\bste\b|surrogate (grad|deriv|func)|pseudo.?(grad|deriv)|fake.?grad|quanti[sz]"
    r"|grad\w* (revers|clip|scal|penalt)|(revers|clip|scal)\w* (the )?grad|guided.?(backprop|relu)"
    r"|\blrp\b|\brelevance\b|deep.?(taylor|lift)"
    r"|(approx\w*|biased|unbiased|synthetic|phantom) grad|gradient estimator|\bspik(es?|ing)\b",
    re.IGNORECASE,
)
OTHER_GEOMETRY = re.compile(
    r"natural (grad|param|variational|to )|riemann\w* grad|tangent.space|\blie.?(group|algebra)|manifold"
    r"|\b(so|se|sim|rxso) ?\(?[23]\b",
    re.IGNORECASE,
)
GAUGE = re.compile(r"subspace|\bgauge|invariant (under|to)", re.IGNORECASE)

Response = Literal["linear", "ignored", "squared", "bent", "random", "unknown"]


@dataclass(frozen=True)
class Intent:
    #: `either` is a disagreement that may well be meant. `unknown` is one that may come from inputs or
    #: upstream gradients which the rule is never given.
    verdict: Literal["surrogate", "either", "unknown"]
    why: str
    #: The author says so, as against it showing in behaviour alone.
    stated: bool = False
    #: The forward is the identity, so the rule is there to make a gradient up.
    attaches: bool = False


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


def prose_of(operator: Operator) -> str:
    """Its name in words, its docstrings, and the comments in its declaration."""
    name = re.sub(
        r"(?<=[a-z])(?=[A-Z][a-z])|(?<=[A-Z])(?=[A-Z][a-z])|(?<=[a-z]{3})(?=[A-Z])|_", " ", operator.name
    )
    return "\n".join([name, operator.name.replace("_", " "), operator.prose, comments_in(operator)])


def stated_intent(operator: Operator) -> Intent | None:
    prose = prose_of(operator)
    if found := DECLARES_SURROGATE.search(prose):
        return Intent("surrogate", f'its name or comments say "{found[0]}"', stated=True)
    if found := OTHER_GEOMETRY.search(prose):
        return Intent("surrogate", f'it speaks of another geometry ("{found[0]}")', stated=True)
    return None


def intent(wrong: Outcome, every: Sequence[Outcome], reaction: Response) -> Intent | None:
    """Why this disagreement may be deliberate. `every` holds all first-order outcomes that were compared."""
    problem = wrong.problem
    operator = problem.operator
    if is_test_file(operator.span.path) and operator.span.column:
        return Intent("surrogate", "a test declares it, and may want a rule that stands out", stated=True)
    if wrong.form == "primal" or not isinstance(problem, FirstOrder):
        return None
    if operator.public:
        return (
            stated_intent(operator)
            if re.search(r"straight.?through|\bste\b", prose_of(operator), re.I)
            else None
        )
    if reaction == "random":
        return Intent("surrogate", "its backward draws random numbers")
    if all(map(is_identity, every)):
        return Intent("surrogate", "its forward is the identity", attaches=True)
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
        return Intent("surrogate", f"its forward is constant in `{label}` almost everywhere")
    if reaction == "bent" and tests_upstream(problem, wrong):
        if is_right_when_gentle(problem, wrong):
            return Intent("surrogate", "its backward clips the upstream gradient or tests its sign")
        return stated_intent(operator) or Intent(
            "either", "the backward is not linear in the upstream gradient"
        )
    if stated := stated_intent(operator):
        return stated
    if name := read_only_by_rule(problem, wrong):
        if isinstance(problem.probe.case.inputs[name], Integers | Mask):
            return Intent("unknown", f"only its backward reads `{name}`, which must fit the other arguments")
        return Intent("surrogate", f"only its backward reads `{name}`")
    if GAUGE.search(prose_of(operator)) and Trait.CHOOSES_BASIS in wrong.forward_trace.traits:
        return Intent(
            "unknown", "its rule is meant only for losses that do not depend on the choice of basis"
        )
    return passed_through(wrong) or softened(wrong, every)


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
            return Intent("surrogate", "its backward passes the gradient straight through")
        return Intent("either", "the backward passes the gradient straight through")
    if rounds and (mostly_flat or (upstream is not None and close(written, upstream * (written != 0)))):
        return Intent("surrogate", "its forward rounds, and its backward does not")
    return None


def softened(wrong: Outcome, every: Sequence[Outcome]) -> Intent | None:
    """A slope that is capped far out, or that leaks where the forward is clamped."""
    written, true = wrong.written[wrong.variable], wrong.reference[wrong.variable]
    operator, first = wrong.problem.operator, every[0]
    if written is None or options(wrong) != options(first):
        return None
    caps = clamps(operator.rules) and not clamps(operator.forwards)
    if caps and first.status is Status.AGREES and wrong.got * wrong.expected > 0:
        return Intent("either", "only the backward clamps, and it is right on ordinary values")
    upstream = next((one for one in wrong.cotangents if one.shape == true.shape), None)
    flat = true == 0
    if upstream is not None and clamps(operator.forwards) and close(written[~flat], true[~flat]):
        leak, full = np.abs(written[flat]), np.abs(upstream[flat])
        if flat.any() and np.all((leak > 0) & (leak < 0.3 * full)):
            return Intent("either", "the backward lets a little through where the forward is clamped")
    return None


def options(outcome: Outcome) -> list[str]:
    inputs = outcome.problem.probe.case.inputs
    return [describe(spec, ()) for spec in inputs.values() if isinstance(spec, Fixed)]


def clamps(functions: Sequence[Function]) -> bool:
    return any(
        isinstance(node, tree.Attribute) and node.name.startswith(("clamp", "clip"))
        for function in functions
        for node in tree.walk(function.node)
    )


def read_only_by_rule(problem: FirstOrder, wrong: Outcome) -> str | None:
    probe = problem.probe
    learned = {problem.variables[place].parameter for place in wrong.compared}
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
