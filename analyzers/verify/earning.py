"""Why agreement may not be enough for `verified`: nothing was at stake, or changed code did not run."""

from __future__ import annotations

from collections.abc import Iterator

from analyzers.catalog import PYTHON
from analyzers.dialects.operator import Operator
from analyzers.interpreter.outcomes import Unsupported
from analyzers.interpreter.state import Trace
from analyzers.source.change import Change
from analyzers.syntax import tree
from analyzers.verify.bookkeeping import bearing
from analyzers.verify.compare import Status
from analyzers.verify.coverage import branches, described, is_counted, missed_blocks
from analyzers.verify.families import is_at_stake
from analyzers.verify.faults import Verification
from analyzers.verify.intent import is_identity
from analyzers.verify.kernel_fit import misfits
from analyzers.verify.trials import Trials

MOST_LINES = 6


def gaps(result: Verification, every: list[Trials], change: Change | None) -> Iterator[str]:
    operator, agreeing = result.operator, result.agreeing
    if not operator.public:
        yield from only_a_shortcut(result)
        for trials in (one for one in every if one.agreed and one.base_agrees):
            for name in sorted(trials.differentiated & {one.parameter for one in trials.base.slots}):
                if not any(is_at_stake(one.outcome, name) for one in trials.agreed):
                    yield f"the true gradient for `{name}` is zero on every probe, so nothing was at stake"
            for name in sorted(trials.differentiated & {*misfits(trials.agreed[0].outcome, trials.evidence)}):
                yield f"its kernels use only a part of the invented `{name}`, so the inputs may not fit"
        for loop, passes in agreeing.loops.items():
            if passes == 1 and is_counted(loop) and result.trace.loops.get(loop, 1) == 1:
                where = place(operator, loop.span)
                yield f"it agrees where the loop on {where} runs once, and no probe made it run again"
    yield from changes_not_run(operator, agreeing, change)


def changes_not_run(operator: Operator, agreeing: Trace, change: Change | None) -> Iterator[str]:
    if change is not None and (missed := list(dict.fromkeys(unrun(operator, agreeing, change)))):
        lines = ", ".join(place(operator, span) for span in missed[:MOST_LINES])
        more = f" and {len(missed) - MOST_LINES} more" * (len(missed) > MOST_LINES)
        yield f"the probes that ran agree, but none ran the changed code on {lines}{more}"


def place(operator: Operator, span: tree.Span) -> str:
    return f"line {span.line}" + ("" if span.path == operator.span.path else f" of {span.path}")


def only_a_shortcut(result: Verification) -> Iterator[str]:
    """Its only readable path returns its input."""
    compared = [outcome for outcome in result.outcomes if outcome.status > Status.RULE_FAILS]
    if all(map(is_identity, compared)):
        stops = (one.stop for one in result.outcomes if isinstance(one.stop, Unsupported))
        yield from (result.located(stop) for stop in stops)
        operator, agreeing = result.operator, result.agreeing
        own, blocks = {one.node for one in operator.forwards + operator.rules}, missed_blocks(agreeing)
        matters = bearing(own, agreeing.entered) if blocks else set()
        missed = described(operator, branches([one for one in blocks if matters & {*one}]))
        yield from (f"it returns its input on every probe, and none reached {one}" for one in missed)


def unrun(operator: Operator, agreeing: Trace, change: Change) -> Iterator[tree.Span]:
    """The code that no agreeing probe ran, and that the change adds or that leads to something it adds."""

    def is_added(span: tree.Span) -> bool:
        file = change.file(span.path)
        return file is not None and not file.added.isdisjoint(range(span.line, span.end_line + 1))

    ran = {function.span for function in agreeing.entered}

    def leads_to_change(span: tree.Span) -> bool:
        others = operator.project.reach([span])[1:] if span.path.endswith(PYTHON) else []
        return any(
            is_added(one) and not any(map(one.holds, ran)) and is_function(operator, one) for one in others
        )

    functions = {*agreeing.entered, *(one.node for one in operator.rules if one.node in agreeing.entered)}
    for function in sorted((one for one in functions if one.span.path), key=lambda one: one.span):
        for node in skipped(function.body, agreeing):
            if is_added(node.span) or leads_to_change(node.span):
                yield node.span


def is_function(operator: Operator, span: tree.Span) -> bool:
    lines = operator.project.text(span.path).split("\n", span.line)
    return lines[span.line - 1].startswith(("def ", "@"))


def skipped(body: list[tree.Stmt], trace: Trace) -> Iterator[tree.Node]:
    """What computes something and did not run. A block that ends by raising only rules inputs out."""
    if body and isinstance(body[-1], tree.Raise) and body[-1] not in trace.executed:
        body = [one for one in body if one in trace.executed]
    for statement in body:
        if statement not in trace.executed:
            yield from [statement] if tree.computes(statement) else []
            continue
        blocks = tree.blocks(statement)
        if isinstance(statement, tree.Try):
            blocks = [statement.body, statement.otherwise]  # A handler is for what does not happen here.
        for block in blocks:
            yield from skipped(block, trace)
        for node in tree.walk(statement) if not blocks and not isinstance(statement, tree.Define) else ():
            # A C++ kernel chooses among lambdas.
            if isinstance(node, tree.Lambda) and not node.span.path.endswith(PYTHON):
                yield from filter(tree.computes, node.body if node not in trace.entered else ())
            if isinstance(node, tree.Conditional) and (node.then in trace.taken) != (
                node.otherwise in trace.taken
            ):
                other = node.otherwise if node.then in trace.taken else node.then
                yield from [other] if not isinstance(other, tree.Constant | tree.Name) else []
