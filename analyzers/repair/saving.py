"""Mends a forward that never saves the tensors which its backward unpacks."""

from __future__ import annotations

from collections.abc import Iterator

from analyzers.catalog import PYTHON
from analyzers.repair.source import Source, Splice
from analyzers.repair.watching import Watch
from analyzers.syntax import tree

SAVED = (".saved_tensors", ".saved_variables")


def saving_edits(watch: Watch) -> Iterator[Splice]:
    """It takes the backward's names for the forward's. The confirmation tells whether they are."""
    operator = watch.outcome.problem.operator
    forward = operator.forwards[0].node if operator.forwards and watch.outcome.stop else None
    if forward is None or not forward.parameters or not forward.span.path.endswith(PYTHON):
        return
    source, last = Source(operator.project, forward.span.path), forward.body[-1]
    if "save_for_backward" in source.of(forward) or not isinstance(last, tree.Return):
        return
    for one in watch.rule:
        if isinstance(one, tree.Assign) and (tree.dotted(one.value) or "").endswith(SAVED):
            names = ", ".join(name for name in tree.target_names(one.targets[0]) if name != "_")
            start = source.starts[last.span.line - 1]
            indent = source.text[start : start + last.span.column]
            yield source.insertion(
                start, f"{indent}{forward.parameters[0].name}.save_for_backward({names})\n"
            )
