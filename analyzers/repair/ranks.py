"""The finding for a fault that shows on several ranks: its message, and a table with a row for each rank."""

from __future__ import annotations

from fractions import Fraction
from typing import Any

import numpy as np

from analyzers.events import VerdictEvent
from analyzers.ranks.conventions import Result, Shown, agree
from analyzers.repair.counterexample import as_json, number_text
from analyzers.repair.signature import code_of, digest
from analyzers.repair.wording import if_meant
from analyzers.results import Finding
from analyzers.runtime.contract import Offence
from analyzers.testgen.ranks import test_on_gloo
from analyzers.verify.faults import Fault

HANG = "A real run would hang, or fail in the backend."


def finding_on_ranks(event: VerdictEvent, fault: Fault, shown: Shown) -> Finding:
    name, span = event.operator.name, fault.span
    pattern, predicate = pattern_of(shown)
    if fault.rule == "collective-mismatch" and shown.stop:
        part = "backward" if shown.backward else "forward"
        headline, lines = (
            f"The ranks disagree in the {part} of `{name}`",
            [f"Here {shown.stop.message}. {HANG}"],
        )
    elif fault.rule == "nonfinite-gradient":
        lines = ["The code handles that on one rank, but not on all at once."]
        headline = f"Gradient of `{name}` is not finite"
    elif fault.breach and fault.offence is Offence.OVERWRITES:
        lines = ["What was computed from the first result is then differentiated with the second."]
        headline = f"The forward of `{name}` {fault.breach.message}"
    elif fault.breach:
        headline, lines = f"The backward of `{name}` {fault.breach.message.rstrip('.')}", []
    else:
        which = f" for `{shown.label}`" * (len(shown.labels) > 1 and not fault.witness)
        headline, lines = f"Gradient of `{name}`{which} {predicate}", explanation(fault, shown)
    headline += f" on {shown.forward.mesh.size} ranks" + f" when {fault.condition}" * bool(fault.condition)
    lines += if_meant(event.verification, fault)
    if fault.grounds is None:
        headline = f"Unconfirmed: {headline}"
        if shown.invented:
            lines.append(f"No caller shows such a call, so gradvet invented {', '.join(shown.invented)}.")
    finding = Finding(fault.rule, fault.severity, span.path, span.line, span.end_line, name, "")
    finding.message, finding.evidence = (
        "\n".join([headline, *lines]),
        {"pattern": pattern, **evidence_of(shown)},
    )
    finding.status, finding.key, finding.grounds = fault.status, fault.key, fault.grounds
    finding.evidence["signature"] = {
        "code": digest(code_of(event.operator)),
        "behaviour": digest(shown.symptoms),
    }
    if fault.grounds and not shown.is_of_a_caller and (test := test_on_gloo(event.operator, shown)):
        finding.evidence["test"] = test
    return finding


def explanation(fault: Fault, shown: Shown) -> list[str]:
    convention = shown.convention.describe()
    if fault.facts.witnessed and not shown.is_of_a_caller:
        return [
            f"The project trains with data parallelism ({fault.witness}), and the backward keeps only what"
            " this rank's own loss contributes.",
            "Unless it sums the ranks' upstream gradients first, the terms between ranks are lost, or a loss"
            " that all ranks share gets a gradient that is too small by the number of ranks.",
        ]
    if fault.facts.witnessed:
        return [
            f"That is {fault.witness}, where each rank uses the output in its own way.",
            f"The backward is right only if {fault.rescue}. Here it must sum the ranks' upstream gradients.",
        ]
    lines = [f"It follows no convention for distributed gradients. The nearest is that {convention}."]
    if fault.facts.regression or shown.scene.condition:
        when = "Before this change" if fault.facts.regression else "Otherwise"
        lines = [f"{when} it {'was' if fault.facts.regression else 'is'} right where {convention}."]
    elif fault.doubt and fault.rescue:
        lines = [f"That is where {convention}."]
    lines += [f"It is right when {fault.rescue}."] * bool(fault.rescue)
    return lines + [f"It also shows {fault.witness}."] * bool(fault.witness)


def pattern_of(shown: Shown) -> tuple[str, str]:
    """Its name, and its words to follow "Gradient of `op`"."""
    if shown.label is None:
        return "value", ""
    ratio = shown.ratio(shown.label)
    if not np.isfinite(shown.pooled(shown.label)[0]).all():
        return "value", "depends on memory that is not written yet, or is not finite"
    if ratio and np.isclose(ratio, -1):
        return "sign", "has the wrong sign"
    if ratio:
        simple = Fraction(ratio).limit_denominator(100)
        return (
            "factor",
            f"is off by a factor of {simple if np.isclose(float(simple), ratio) else number_text(ratio)}",
        )
    return "value", "is wrong"


def evidence_of(shown: Shown) -> dict[str, Any]:
    evidence: dict[str, Any] = {"order": 1, "mode": "vjp", "ranks": shown.forward.mesh.size}
    if shown.result is not Result.DIFFERS or (label := shown.label) is None:
        return evidence
    rows, written, true = [], [], []
    for rank, some in enumerate(shown.wanted):
        given, wanted = shown.written(rank, label), some[label]
        if not wanted.size:
            continue
        element = np.unravel_index(np.argmin(agree(given, wanted)), wanted.shape)
        numbers = shown.forward.variables[rank][label].data[element], given[element], wanted[element]
        place = f"{[int(one) for one in element]} of {wanted.shape}"
        rows.append([str(rank), place, *(number_text(float(one)) for one in numbers)])
        written.append(as_json(float(given[element])))
        true.append(as_json(float(wanted[element])))
    table = {"columns": ["rank", "element", label, "this code", "true"], "rows": rows}
    return evidence | {"table": table, "variable": label, "by_rank": {"written": written, "true": true}}
