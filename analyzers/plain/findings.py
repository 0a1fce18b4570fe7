"""Words a flaw, with its counterexample, its fix and a test to paste."""

from __future__ import annotations

import re
from typing import Any

import numpy as np

from analyzers.dialects.sampling import Data
from analyzers.inputs.cases import is_plain
from analyzers.interpreter.arrays import Array
from analyzers.interpreter.texts import to_literal
from analyzers.plain.examination import Examination, Flaw
from analyzers.plain.fixes import Mending
from analyzers.repair.source import line_edits
from analyzers.results import Finding, Suggestion
from analyzers.syntax import tree
from analyzers.witness.entries import MethodEntry

LONGEST_QUOTE = 60
MOST_ELEMENTS = 200
HEADLINES = {
    "nonfinite": "The gradient of `{name}` for `{parameter}` is {value}",
    "kink": "The gradient of `{name}` for `{parameter}` is not its derivative",
    "cut": "`{name}` loses its gradient for `{parameter}`",
    "collective": "`{name}` loses its gradient for `{parameter}` in a collective",
    "overwrite": "The backward pass through `{name}` raises",
}
REASONS = {
    "kink": "The slopes that the framework picks at this tie, and at others, do not add up to it.",
    "cut": "This line copies the numbers out of a tensor, and the graph does not follow.",
    "collective": "This collective records no history. Those of `torch.distributed.nn.functional` do.",
    "overwrite": "This line changes in place a tensor that the backward needs.",
}
GROUNDS = {
    "regression": "Before this change the gradient was there, and finite.",
    "derivative": "The function's value is finite there, and it has a derivative.",
    "guard": "The function's value is finite there, and the code guards that very point.",
    "witnessed": "{witness} differentiates through it.",
}
AVERAGED = (
    "Each rank gets the gradient of its own loss alone, and {witness} averages the gradients, "
    "so the other ranks' terms are lost."
)


def finding_of(examination: Examination, flaw: Flaw) -> Finding:
    subject, outcome, span = examination.subject, flaw.outcome, flaw.span
    gradient = outcome.gradients[flaw.place] if outcome.gradients else np.zeros(0)
    words = {"name": subject.name, "parameter": flaw.parameter, "witness": flaw.witness}
    headline = HEADLINES[flaw.kind].format(value="NaN" if np.isnan(gradient).any() else "infinite", **words)
    if outcome.sample.condition:
        headline += f" when {outcome.sample.condition}"
    elif outcome.sample.witness and flaw.kind == "nonfinite":
        headline += f" as {outcome.sample.witness} calls it"
    grounds = (AVERAGED if flaw.kind == "collective" and flaw.witness else GROUNDS[flaw.grounds]).format(
        **words
    )
    lines = [headline, REASONS.get(flaw.kind) or reason_for(flaw), grounds[0].upper() + grounds[1:]]
    finding = Finding(
        flaw.rule, "warning", span.path, span.line, span.end_line, subject.name, "\n".join(lines)
    )
    finding.key, finding.grounds, finding.operator_path = (
        f"{flaw.kind}:{flaw.parameter}",
        flaw.grounds,
        subject.path,
    )
    finding.evidence = {"plain": "own" if subject.span.holds(span) else "called", "table": table_of(flaw)}
    if test := test_for(flaw):
        finding.evidence["test"] = test
    return finding


def offer_fix(finding: Finding, examination: Examination, flaw: Flaw) -> None:
    edits = line_edits(examination.subject.project, Mending(examination, flaw).splices())
    if len(edits) == 1:
        finding.line, finding.end_line = edits[0].line, edits[0].end_line
        finding.suggestion = Suggestion(edits[0].line, edits[0].end_line, edits[0].text)
    else:
        finding.edits = edits


def reason_for(flaw: Flaw) -> str:
    cause = flaw.causes[0]
    text = " ".join(tree.source_of(flaw.span, flaw.outcome.subject.project.text(flaw.span.path)).split())
    quoted = f"`{text}`" if len(text) <= LONGEST_QUOTE and "`" not in text else "This expression"
    dropped = " Its result is dropped, but a zero gradient times that is NaN." * cause.is_dropped
    others = sorted(
        {one.site.span.line for one in flaw.causes if one.site.span.path == flaw.span.path} - {flaw.span.line}
    )
    also = f" The same happens on line{'s' * bool(others[1:])} {', '.join(map(str, others))}." * bool(others)
    return f"{quoted} or its slope is not finite there.{dropped}{also}"


def shown(data: Data) -> str:
    if data.size > 9:
        return f"all {data.flat[0]:g}, shape {data.shape}" if np.ptp(data) == 0 else f"shape {data.shape}"
    text = np.array2string(data, separator=", ", formatter={"float_kind": "{:.4g}".format})
    return " ".join(text.split())


def table_of(flaw: Flaw) -> dict[str, object]:
    outcome = flaw.outcome
    cells = {
        name: shown(value.data) if isinstance(value, Array) else to_literal(value)
        for name, value in outcome.sample.arguments.items()
    }
    if outcome.gradients:
        gradient = outcome.gradients[flaw.place]
        count = f"{np.sum(~np.isfinite(gradient))} of {gradient.size} not finite"
        cells["its gradient"] = count if gradient.size > 9 and flaw.kind == "nonfinite" else shown(gradient)
    return {"columns": list(cells), "rows": [list(cells.values())]}


def test_for(flaw: Flaw) -> str | None:
    """None if an argument cannot be written down, or it takes several ranks."""
    subject, arguments = flaw.outcome.subject, flaw.outcome.sample.arguments
    entry, is_torch = subject.entry, subject.framework == "torch"
    module, owner = subject.project.module(subject.path).name, entry.caller.owner
    is_written = (
        one.data.size <= MOST_ELEMENTS if isinstance(one, Array) else is_plain(one)
        for one in arguments.values()
    )
    is_importable = all(part.isidentifier() for part in module.split("."))
    if flaw.kind == "collective" or not (
        all(is_written) and is_importable and isinstance(arguments[flaw.parameter], Array)
    ):
        return None

    def literal(value: Any) -> str:
        if not isinstance(value, Array):
            return re.sub(r"^(-?inf|nan)$", r'float("\1")', to_literal(value))
        numbers = re.sub(r"-?inf", lambda found: f'float("{found[0]}")', repr(value.data.tolist()))
        return f"{'torch.tensor' if is_torch else 'jnp.array'}({numbers})"

    def call(callee: str, names: list[str]) -> str:
        given = (
            f"{one}={'x' if one == flaw.parameter else literal(arguments[one])}"
            for one in names
            if one in arguments
        )
        return f"{callee}({', '.join(given)})"

    if isinstance(entry, MethodEntry):
        made = call(owner, entry.options) if entry.is_bound else owner
        expression = call(f"{made}.{entry.caller.member}", entry.names)
    else:
        expression = call(owner, list(arguments))
    template = TORCH_TEST if is_torch else JAX_TEST
    check = CHECKS[subject.framework][flaw.kind in ("kink", "cut")]
    name = subject.name.replace(".", "_").lower().strip("_")
    values = {"call": expression, "x": literal(arguments[flaw.parameter]), "check": check}
    return template.format(module=module, owner=owner, name=name, **values)


TORCH_TEST = """\
import torch
from torch.utils._pytree import tree_leaves

from {module} import {owner}


def test_{name}_gradient():
    def total(x):
        results = [y for y in tree_leaves({call}) if torch.is_tensor(y)]
        return sum(y[y.isfinite()].sum() for y in results)

    x = {x}.requires_grad_()
    {check}
"""
JAX_TEST = """\
import jax
import jax.numpy as jnp
from jax.test_util import check_grads

from {module} import {owner}


def test_{name}_gradient():
    def total(x):
        results = jax.tree_util.tree_leaves({call})
        return sum(jnp.where(jnp.isfinite(y), y, 0).sum() for y in results)

    x = {x}
    {check}
"""
#: That the gradient is finite, and that it is the derivative.
CHECKS = {
    "torch": (
        "assert torch.autograd.grad(total(x.clone()), x)[0].isfinite().all()",
        "assert torch.autograd.gradcheck(total, (x,), eps=1e-2, atol=1e-2, rtol=5e-2)",
    ),
    "jax": (
        "assert jnp.isfinite(jax.grad(total)(x)).all()",
        'check_grads(total, (x,), 1, ["rev"], eps=1e-2, atol=1e-2, rtol=5e-2)',
    ),
}
