"""The disagreements that are no fault of the rule. Each becomes an assumption of the verdict.

An excuse has an operator that it spares and one like it that it does not, and both are tests.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from analyzers.dialects.inputs import Fixed, Integers
from analyzers.inputs import naming_clues as clues
from analyzers.inputs.cases import Feature
from analyzers.inputs.evidence import Support
from analyzers.interpreter.outcomes import OutOfTime, Stop
from analyzers.interpreter.state import Entered, Trace, run
from analyzers.runtime.recording import history
from analyzers.syntax import tree
from analyzers.verify.compare import ABSOLUTE, RELATIVE, Outcome, Status, evaluated, examine
from analyzers.verify.faults import Premise
from analyzers.verify.intent import close, iterates
from analyzers.verify.problems import FirstOrder, Problem
from analyzers.verify.search import has_guard
from analyzers.verify.trials import VARIANT_STEPS, Trial, Trials
from autograd_core import Tensor, ops, pause, record
from autograd_core.checking.differences import flatten
from autograd_core.primitive import Trait

#: A clamp beyond this, in a forward that calls `exp`, is there to prevent overflow.
EXP_GUARD = 20
#: Enough passes for a bisection to reach the precision of a float.
CONVERGED = 60

#: The parameters, the forward and the backward of a PyTorch operator, with `; ` between statements.
Sample = tuple[str, str, str]


@dataclass(frozen=True)
class Excuse:
    name: str
    #: The assumption in words, if the excuse applies.
    applies: Callable[[Trial, Trials], str | None]
    spared: Sample
    accused: Sample
    premise: Premise = Premise.EXCUSE


def repeated_indices(outcome: Outcome) -> list[str]:
    probe = outcome.problem.probe
    return [
        slot.label
        for slot, data in zip(probe.case.slots, probe.values, strict=True)
        if isinstance(slot.spec, Integers) and len(set(data.flat)) < data.size
    ]


def detached_factor(trial: Trial, trials: Trials) -> str | None:
    """With some option the forward detaches a value, and the rule is the derivative with that held fixed."""
    outcome, problem = trial.outcome, trial.outcome.problem
    if not (trials.base_agrees and outcome.status is Status.WRONG and isinstance(problem, FirstOrder)):
        return None
    nodes = tree.walk(*outcome.forward_trace.executed)
    if not any(isinstance(node, tree.Attribute) and node.name == "detach" for node in nodes):
        return None
    with Entered(replace(run, heeds_detach=True, steps=0, trace=Trace())):
        held = evaluated(
            FirstOrder(problem.operator, problem.probe, problem.mode), set(trials.differentiated)
        )
    pairs = [(held.written[at], held.reference[at]) for at in held.compared]
    if pairs and all(given is not None and true.any() and close(given, true) for given, true in pairs):
        return "what its forward detaches is meant to be constant"
    return None


def overwritten_element(trial: Trial, trials: Trials) -> str | None:
    """A repeated index overwrote an element, which frameworks leave undefined."""
    outcome, probe = trial.outcome, trial.outcome.problem.probe
    # An axis of size 1 leaves an index nothing but 0 to hold, and a short one little more.
    cramped = 1 in probe.case.main or (trial.variant.sort == "shape" and not probe.condition)
    repeats = probe.feature is Feature.REPEATED_INDEX or (cramped and repeated_indices(outcome))
    return (
        "no index is repeated"
        if repeats and outcome.status is Status.WRONG and not outcome.expected
        else None
    )


def safeguard(trial: Trial, trials: Trials) -> str | None:
    """The forward clamps at an epsilon from 0 or 1 here, or far out so that `exp` cannot overflow."""
    outcome, problem, forward = trial.outcome, trial.outcome.problem, trial.outcome.forward_trace
    if problem.operator.public or problem.probe.kind == "extreme" or outcome.form == "primal":
        return None
    if outcome.status is not Status.WRONG:
        return None
    if has_guard(forward) and is_right_where_not_flat(outcome):
        return "no value lies beyond the edge that the forward clamps it to"
    if not trials.agreed:
        return None
    is_far = abs(problem.point[outcome.variable][outcome.element]) > EXP_GUARD
    applies = forward.meets_guard or (is_far and not outcome.expected and Trait.EXPONENTIAL in forward.traits)
    return "no value is so small or large that the forward's safeguard takes over" if applies else None


def is_right_where_not_flat(outcome: Outcome) -> bool:
    pairs = [(outcome.written[at], outcome.reference[at]) for at in outcome.compared]
    return not outcome.expected and all(
        written is not None and np.allclose(written[true != 0], true[true != 0], RELATIVE, ABSOLUTE)
        for written, true in pairs
    )


def large_epsilon(trial: Trial, trials: Trials) -> str | None:
    """An epsilon that is clamped at, that ends a loop, or that only the rule feels, is meant to be small."""
    variant, outcome, problem = trial.variant, trial.outcome, trial.outcome.problem
    names = [name for name in variant.changed if clues.EPSILON.search(name)]
    if variant.support is not Support.POSSIBLE or not names or not trials.agreed:
        return None
    usual = problem.probe.case.changed({name: trials.base.inputs[name] for name in names})
    if outcome.expected and not iterates(outcome) and len(usual.slots) == len(problem.probe.values):
        other = examine(
            FirstOrder(problem.operator, replace(problem.probe, case=usual), problem.mode), confirm=False
        )
        if not close(flatten(other.outputs), flatten(outcome.outputs)):
            return None
    return f"it is not used when {variant.condition}"


def unconverged_solver(trial: Trial, trials: Trials) -> str | None:
    """An implicit rule is the derivative of the solution, so its solver is run to the end."""
    problem = trial.outcome.problem
    if trial.variant.support is Support.POSSIBLE and any(one.outcome.by_differences for one in trials.agreed):
        return f"it is not used when {trial.variant.condition}" if trial.variant.sort == "option" else None
    counts = {name: one for name, one in trials.options(problem.probe.case).items() if type(one) is int}
    for name, count in counts.items() if trial.outcome.status is Status.WRONG else ():
        if name not in trials.converges and not counts_passes(trial.outcome, name, count):
            trials.converges[name] = False
        elif name not in trials.converges:
            trials.is_solver = True
        # Once it has helped it is tried on each probe, for as long as the budget lasts.
        if name not in trials.converges or (trials.converges[name] and not trials.spent(VARIANT_STEPS)):
            case = problem.probe.case.changed({name: Fixed(max(CONVERGED, 4 * count))})
            longer = trials.probe(replace(trial.variant, case=case), replace(problem.probe, case=case), True)
            trials.converges.setdefault(name, longer.status is Status.AGREES)
            if longer.status is not Status.AGREES:
                trials.done.pop()
                continue
        if trials.converges[name]:
            return f"`{name}` is large enough for the forward to converge"
    return None


def counts_passes(outcome: Outcome, name: str, count: int) -> bool:
    """Whether one more of this option is more steps for the forward."""
    problem = outcome.problem
    probe = replace(problem.probe, case=problem.probe.case.changed({name: Fixed(count + 1)}))
    return work_of(FirstOrder(problem.operator, probe, problem.mode)) > work_of(problem) > 0


def work_of(problem: Problem) -> int:
    """The steps that the forward takes; 0 if it stops."""
    start = run.steps
    try:
        with pause():
            problem.truth([Tensor(data) for data in problem.point])
    except OutOfTime:
        raise
    except Stop:
        return 0
    return run.steps - start


def outside_domain(trial: Trial, trials: Trials) -> str | None:
    """The forward divides by a zero that the probe put there, and only by luck ends with a finite value."""
    problem = trial.outcome.problem
    if problem.probe.kind != "special" or problem.operator.public or trial.outcome.forward_trace.sides:
        return None  # A forward that tests for it has made it part of the domain.
    with record():
        steps = history(problem.truth([Tensor(data, requires_grad=True) for data in problem.point]))
    divides = any(one.origin and one.origin[0] is ops.divide and np.isinf(one.data).any() for one in steps)
    return "nothing that the forward divides by is zero" if divides else None


def padding_row(trial: Trial, trials: Trials) -> str | None:
    """By PyTorch's convention, the row of an embedding table that `padding_idx` names is not learned."""
    outcome, probe = trial.outcome, trial.outcome.problem.probe
    written = outcome.written[outcome.variable] if outcome.form != "primal" else None
    for name, row in trials.options(probe.case).items():
        if written is not None and written.ndim == 2 and type(row) is int and clues.PADDING_ROW.search(name):
            true = np.array(outcome.reference[outcome.variable])
            true[row : row + 1 or None] = 0
            return f"the row that `{name}` names is not learned" if close(written, true) else None
    return None


FIXED_POINT = "ctx.y = x\nfor _ in range(steps):\n    ctx.y = x + 0.2 * ctx.y.cos()\nreturn ctx.y"
SCATTER = "ctx.save_for_backward(index); return x.new_zeros(x.shape).index_copy(0, index, x)"
CAPPED = "ctx.y = x.clamp(max={}).exp(); return ctx.y"
NORMALISE = "ctx.n = x.norm() + eps; ctx.save_for_backward(x); return x / ctx.n"
DECAY = "ctx.save_for_backward(x, weight); ctx.y = torch.exp(-(1 + x * x) / weight); return ctx.y"
LOOKUP = "ctx.save_for_backward(index); ctx.shape, ctx.row = table.shape, padding_idx; return table[index]"
ROWS = (
    "d = g.new_zeros(ctx.shape).index_add_(0, ctx.saved_tensors[0].view(-1), g.reshape(-1, ctx.shape[1])); "
)

WEIGHTED = "ctx.x = x; ctx.w = x.detach().cos() if weighted else 1; return x * x * ctx.w"
EXCUSES = (
    Excuse(
        "detached-factor",
        detached_factor,
        ("x, weighted=False", WEIGHTED, "return 2 * g * ctx.x * ctx.w, None"),
        ("x, weighted=False", WEIGHTED, "return 2 * g * ctx.x, None"),
        Premise.DOMAIN,
    ),
    Excuse(
        "overwritten-element",
        overwritten_element,
        ("x, index", SCATTER, "return g[ctx.saved_tensors[0]], None"),
        ("x, index", SCATTER, "return -g[ctx.saved_tensors[0]], None"),
    ),
    Excuse(
        "safeguard",
        safeguard,
        ("x", CAPPED.format(80.0), "return g * ctx.y"),
        ("x", CAPPED.format(1.0), "return g * ctx.y"),
        Premise.DOMAIN,
    ),
    Excuse(
        "large-epsilon",
        large_epsilon,
        (
            "x, eps=1e-8",
            "ctx.eps = eps; ctx.x = x; return x.norm()",
            "return g * ctx.x / (ctx.x.norm() + ctx.eps), None",
        ),
        (
            "x, eps=1e-6",
            NORMALISE,
            "(x,) = ctx.saved_tensors; return g / ctx.n - x * (g * x).sum() / ctx.n**3, None",
        ),
    ),
    Excuse(
        "unconverged-solver",
        unconverged_solver,
        ("x, steps=2", FIXED_POINT, "return g / (1 + 0.2 * ctx.y.sin()), None"),
        ("x, steps=2", FIXED_POINT, "return g / (1 - 0.2 * ctx.y.sin()), None"),
        Premise.DOMAIN,
    ),
    Excuse(
        "outside-domain",
        outside_domain,
        (
            "x, weight",
            DECAY,
            "x, w = ctx.saved_tensors; return -2 * x * g * ctx.y / w, g * ctx.y * (1 + x * x) / w**2",
        ),
        (
            "x",
            "ctx.save_for_backward(x); ctx.y = x.prod(); return ctx.y",
            "return g * ctx.y / ctx.saved_tensors[0]",
        ),
        Premise.DOMAIN,
    ),
    Excuse(
        "padding-row",
        padding_row,
        ("table, index, padding_idx=0", LOOKUP, ROWS + "d[ctx.row] = 0; return d, None, None"),
        ("table, index, padding_idx=0", LOOKUP, ROWS + "d[ctx.row] = 0; return 2 * d, None, None"),
        Premise.DOMAIN,
    ),
)
