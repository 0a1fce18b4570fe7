"""The numbers behind an explanation's charts: a derivative along one input, and the losses of a fit."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from math import inf

import numpy as np

from analyzers.dialects.inputs import Floats
from analyzers.dialects.sampling import Data, domain_of
from analyzers.inputs.cases import Probe
from analyzers.interpreter.outcomes import Raised, Unsupported
from analyzers.repair.shrinking import examine_like, first_order_of, upstream_of
from analyzers.runtime.contract import Breach
from analyzers.verify.compare import STEP, Outcome, Status, core_derivative
from analyzers.verify.differences import ProblemDifferences
from analyzers.verify.faults import Verification
from analyzers.verify.problems import FirstOrder, Gradients
from autograd_core import SGD, Estimator, EventHandler, Tensor, attach, ops, pause, record
from autograd_core.checking.differences import width

Series = dict[str, list[float | None]]
POINTS = 80
#: How far a curve goes along an input that has no bound.
REACH = 4.0
EPOCHS = 60
LEARNING_RATES = (0.3, 0.1, 0.03, 0.01, 1e-3, 1e-4)
#: How far a fit keeps from the ends of an input's domain.
MARGIN = 1e-3


def model_outcome(verification: Verification, any_order: bool) -> Outcome | None:
    """An ordinary probe on which the rule ran: the one that shows a fault, if there is one."""
    shown = [fault.outcome for fault in verification.faults if fault.outcome and fault.severity != "note"]
    usable = (
        outcome
        for outcome in [*shown, *verification.outcomes]
        if outcome.status > Status.RULE_FAILS
        and outcome.problem.probe.kind == "generic"
        and outcome.form != "primal"
        and outcome.parameter is not None
        and (any_order or outcome.problem.order == 1)
    )
    return next(usable, None)


def finite(value: float) -> float | None:
    return float(value) if np.isfinite(value) else None


def interval_of(problem: FirstOrder, variable: int) -> tuple[float, float] | None:
    spec = problem.probe.case.slots[problem.places[variable]].spec
    return domain_of(spec).interval if isinstance(spec, Floats) else None


def derivative_curves(verification: Verification, model: Outcome) -> Series:
    """Moves one element of one input, and follows that element's gradient."""
    problem, variable = first_order_of(model.problem), model.variable
    data, probe = problem.point[variable], problem.probe
    element = model.element or (0,) * data.ndim
    here = float(data[element].real)
    low, high = interval_of(problem, variable) or (here - 0.1, here + 0.1)
    low, high = (
        (min(-REACH, high - REACH) if low == -inf else low),
        (max(REACH, low + REACH) if high == inf else high),
    )
    upstream = upstream_of(model)
    if verification.operator.elementwise:
        upstream = [np.ones_like(one) for one in upstream]
    curves: Series = {"x": [], "written": [], "true": []}
    for x in np.linspace(low, high, POINTS + 2)[1:-1]:
        values, moved = list(probe.values), np.array(data)
        moved[element] += x - here
        values[problem.places[variable]] = moved
        outcome = examine_like(verification, model, replace(probe, values=values, upstream=upstream))
        for name, value in zip(curves, (x, *slopes_at(outcome, variable, element)), strict=True):
            curves[name].append(finite(value))
    return curves


def slopes_at(outcome: Outcome, variable: int, element: tuple[int, ...]) -> tuple[float, float]:
    if outcome.status <= Status.RULE_FAILS:
        return np.nan, np.nan
    written, true = outcome.written[variable], float(outcome.reference[variable][element].real)
    if outcome.by_differences:
        point, data = outcome.problem.point, outcome.problem.point[variable]
        offset = int(np.ravel_multi_index(element, data.shape)) * width(data) // data.size if element else 0
        differences = ProblemDifferences(outcome.problem, outcome.outputs, outcome.cotangents)
        true = differences.slopes(differences.axis(sum(map(width, point[:variable])) + offset), STEP).central
    return 0.0 if written is None else float(written[element].real), true


class StayInDomain(EventHandler):
    def __init__(self, intervals: dict[str, tuple[float, float]]) -> None:
        self.intervals = intervals

    def batch_end(self, estimator: Estimator) -> None:
        for name, (low, high) in self.intervals.items():
            inside = np.clip(estimator.parameters[name].data, low + MARGIN, high - MARGIN)
            estimator.parameters[name] = Tensor(inside, requires_grad=True)


class Fit:
    """Descends from a probe's inputs towards the output of other inputs of the same kind."""

    def __init__(self, outcome: Outcome) -> None:
        self.problem = problem = first_order_of(outcome.problem)
        self.moving = {problem.variables[place].label: place for place in outcome.compared}
        other = Probe.drawn(problem.probe.case, problem.probe.seed + 1).values
        # Halfway between two members of a domain is nearly always a member, and near enough to be reached.
        goal = {
            label: (problem.point[at] + other[problem.places[at]]) / 2 for label, at in self.moving.items()
        }
        self.target = [output.data for output in self.outputs(self.inputs(goal))]

    def inputs(self, moved: dict[str, Data]) -> list[Tensor]:
        pairs = zip(self.problem.variables, self.problem.point, strict=True)
        return [Tensor(moved.get(variable.label, data), requires_grad=True) for variable, data in pairs]

    def outputs(self, inputs: Sequence[Tensor]) -> list[Tensor]:
        with record():
            return self.problem.truth(inputs)

    def model(self, parameters: dict[str, Tensor], written: bool) -> list[Tensor]:
        inputs = self.inputs({label: tensor.data for label, tensor in parameters.items()})
        outputs = self.outputs(inputs)

        def gradients(given: Sequence[Tensor | None]) -> Gradients:
            upstream = [ops.zeros_like(y) if g is None else g for g, y in zip(given, outputs, strict=True)]
            with pause():
                found: Gradients = (
                    self.problem.written([Tensor(x.data) for x in inputs], upstream)
                    if written
                    else [Tensor(data) for data in core_derivative(self.problem, outputs, upstream, inputs)]
                )
            return [found[place] for place in self.moving.values()]

        return attach(outputs, [parameters[label] for label in self.moving], gradients)

    def losses(self, written: bool, rate: float) -> list[float | None]:
        def loss(outputs: list[Tensor], targets: list[Data]) -> Tensor:
            squares = [ops.sum(ops.abs(y - t) ** 2) for y, t in zip(outputs, targets, strict=True)]
            return ops.sum(ops.stack(squares))

        problem = self.problem
        start = {label: problem.point[place] for label, place in self.moving.items()}
        intervals = {
            label: interval
            for label, place in self.moving.items()
            if (interval := interval_of(problem, place)) and start[label].dtype.kind == "f"
        }
        estimator = Estimator(lambda parameters, _: self.model(parameters, written), loss, start, SGD(rate))
        # A fit that runs away may reach inputs that the operator refuses; its curve ends there.
        with suppress(Raised, Unsupported, Breach, ValueError):
            estimator.fit([(None, self.target)], EPOCHS, [StayInDomain(intervals)])
        losses = [finite(epoch["loss"]) for epoch in estimator.history if "loss" in epoch]
        return losses + [None] * (EPOCHS - len(losses))


def fit_losses(outcome: Outcome) -> Series:
    """Both fits take the largest step at which the true gradient descends steadily."""
    try:
        fit = Fit(outcome)
    except (Raised, Unsupported, Breach):
        return {}
    for rate in LEARNING_RATES if fit.moving else ():
        true = fit.losses(False, rate)
        known = [loss for loss in true if loss is not None]
        if rate == LEARNING_RATES[-1] or (len(known) == EPOCHS and max(np.diff(known)) <= 1e-9 * known[0]):
            return {"written": fit.losses(True, rate), "true": true}
    return {}
