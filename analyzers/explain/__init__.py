"""One operator in depth: what was read, tried, assumed and found."""

from __future__ import annotations

from analyzers.explain.sections import sections_of
from analyzers.explain.series import derivative_curves, fit_losses, model_outcome
from analyzers.repair.wording import ORDINALS
from analyzers.results import Explanation, Report
from analyzers.rules.base import VerdictEvent
from analyzers.testgen import test_for


def explain_operator(
    event: VerdictEvent, report: Report, curves: bool = False, train: bool = False
) -> Explanation:
    verification = event.verification
    explanation = Explanation(report, sections_of(verification, event.result))
    shown = (finding.evidence.get("test") for finding in report.findings if finding.severity == "error")
    explanation.test = next(filter(None, shown), None) or test_for(
        verification, order=max(verification.orders, default=1)
    )
    if curves and (outcome := model_outcome(verification, any_order=True)):
        explanation.curves = derivative_curves(verification, outcome)
        order, label = outcome.problem.order, outcome.problem.variables[outcome.variable].label
        what = f"{ORDINALS.get(order, 'First')} derivative along `{label}`"
        explanation.sections["Plot"] = [f"{what}, with everything else held still."]
    if train and (outcome := model_outcome(verification, any_order=False)):
        explanation.losses = fit_losses(outcome)
    return explanation
