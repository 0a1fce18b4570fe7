"""Digests by which a baseline tells the fault that it recorded from another in the same place."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from hashlib import sha256

import numpy as np

from analyzers.catalog import PYTHON
from analyzers.dialects.operator import Operator
from analyzers.repair.trying import has_reference, matches
from analyzers.verify.compare import Outcome, Status
from analyzers.verify.faults import Fault, Verification

FAILING = (Status.RULE_FAILS, Status.WRONG, Status.NOT_FINITE)


def signature_of(verification: Verification, fault: Fault) -> dict[str, str]:
    probes = [
        one
        for one in verification.outcomes
        if one.status in FAILING
        and (one.problem.mode, one.problem.order) == (fault.mode, fault.order)
        and (fault.outcome is None or one.status is fault.outcome.status)
    ]
    shown = [fault.outcome] if fault.outcome else []
    symptoms = {text for one in [*shown, *probes] for text in symptoms_of(verification.operator, one, fault)}
    code = digest(code_of(verification.operator))
    # A fault that no probe shows has only its text to be known by.
    return {"code": code, "behaviour": digest(symptoms) if symptoms else code}


def digest(parts: Iterable[str]) -> str:
    return sha256("\0".join(sorted(parts)).encode(errors="backslashreplace")).hexdigest()[:16]


def code_of(operator: Operator) -> set[str]:
    texts = set()
    for span in [operator.span, *operator.related, *operator.reach()]:
        lines = operator.project.text(span.path).split("\n")[span.line - 1 : span.end_line]
        comment = "#" if span.path.endswith((*PYTHON, ".yaml")) else "//"
        texts.add("\n".join(line.rstrip() for line in lines if line.partition(comment)[0].strip()))
    return texts


def symptoms_of(operator: Operator, outcome: Outcome, fault: Fault) -> Iterator[str]:
    """How far off each wrong gradient is, coarsely enough that the order of the arithmetic does not show."""
    shapes = [one.shape for one in outcome.problem.probe.values]
    if outcome.status is not Status.WRONG:
        yield f"{outcome.status.name} {outcome.problem.probe.kind} {shapes} {type(outcome.stop).__name__}"
    elif outcome.form != "value" or not has_reference(outcome):
        yield f"{outcome.form} {outcome.variable} {outcome.got + 0.0:.3g} {outcome.expected + 0.0:.3g}"
    else:
        for at in outcome.compared:
            true, written = outcome.reference[at], outcome.written[at]
            written = np.zeros_like(true) if written is None else written
            rule = operator.rule_span(fault.mode, outcome.problem.variables[at].parameter, fault.order)
            own = operator.rule_span(fault.mode, (fault.outcome or outcome).parameter, fault.order)
            if rule == own and not matches(written, true):
                yield f"{at} {shapes} {np.abs(written - true).sum():.3g} {np.abs(written).sum():.3g}"
