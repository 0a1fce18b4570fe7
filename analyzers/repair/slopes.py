"""Mends a second-order graph that gets the slope by dividing the backward's result by the upstream gradient.

That is NaN where the upstream gradient is zero. The backward operator gives the slope itself, for ones.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from analyzers.interpreter.arrays import Array
from analyzers.repair.source import Source, Splice
from analyzers.repair.watching import Watch
from analyzers.syntax import tree

BACKWARD = re.compile(r"^\w+\(\s*(_backward_\w+)", re.MULTILINE)
SLOPE = """\
nnvm::NodeEntry{{MakeNode("{backward}", {n}->attrs.name + "_slope",
{{nnvm::NodeEntry{{MakeNode("ones_like", {n}->attrs.name + "_ones",
                          {{{n}->inputs[0]}}, nullptr, &{n})}},
 {saved}}}, nullptr, &{n})}}"""
MOST_SAVED = 3


def slope_edits(watch: Watch) -> Iterator[Splice]:
    operator = watch.outcome.problem.operator
    rules = [one.node for one in operator.rules]
    calls = (one for one in watch.undefined if isinstance(one, tree.Call) and watch.function_of(one) in rules)
    division = next(calls, None)
    value = watch.values[division] if division else None
    if division is None or not isinstance(value, Array) or value.flavor.name != "NodeEntry":
        return
    source, node = (
        Source(operator.project, division.span.path),
        watch.function_of(division).parameters[0].name,
    )
    start, end = source.extent(division)
    line = source.text[source.starts[division.span.line - 1] : start]
    indent = "\n" + " " * (len(line) - len(line.lstrip()) + 4)
    for backward in BACKWARD.findall(source.text, 0, start)[-1:]:
        for count in range(1, MOST_SAVED + 1):
            saved = ", ".join(f"{node}->inputs[{place + 1}]" for place in range(count))
            text = SLOPE.format(backward=backward, n=node, saved=saved)
            yield Splice(source.path, start, end, text.replace("\n", indent))
