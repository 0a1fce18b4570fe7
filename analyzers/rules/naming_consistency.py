from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import groupby
from typing import TYPE_CHECKING

from analyzers.results import Edit, Finding, Suggestion
from analyzers.rules.base import Example, FileEvent, Rule

if TYPE_CHECKING:
    from analyzers.rules.reading.functions import Function

#: Old and new names.
Renames = dict[str, str]

ENGINE = """
def record(train_mode=True):
    return Scope(True, train_mode)

def pause(train_mode=False):
    return Scope(False, train_mode)
"""
BACKWARD = """
def backward(heads, NAME=True):
    run_backward(heads, NAME)
"""
RULES = """
def product_backward(x, w, upstream):
    x_grad, w_grad = upstream * w, upstream * x
    return x_grad, w_grad
"""
SQUARE = """
def square_backward(x, upstream):
    NAME = 2 * x * upstream
    return NAME
"""


class NamingConsistency(Rule):
    """A new name breaks the convention of the code around it.

    Two kinds of name are compared with the file as it was before the change, or, if that has fewer than
    two of them, with its folder:

    - local variables that hold a gradient: `x_grad`, `grad_x` or `dx`. The `naming` setting overrides
      what is learnt.
    - parameters with well-known synonyms, such as `is_train` among `train_mode`.

    A convention needs four names in five. The fix renames every use, and the rule is silent where the new
    name is already taken, or a use cannot be followed, as through `locals()`.
    """

    name = "naming-consistency"
    severity = "note"
    failing = (
        Example(
            {"autograd.py": RULES + SQUARE.replace("NAME", "grad_x")},
            {"autograd.py": RULES},
            says="`grad_x` should be `x_grad`",
            at="grad_x =",
        ),
        Example(
            {"autograd.py": ENGINE + BACKWARD.replace("NAME", "is_train")},
            {"autograd.py": ENGINE},
            says="`is_train` should be `train_mode`",
        ),
    )
    passing = (
        Example({"autograd.py": RULES + SQUARE.replace("NAME", "x_grad")}, {"autograd.py": RULES}),
        Example({"autograd.py": ENGINE + BACKWARD.replace("NAME", "train_mode")}, {"autograd.py": ENGINE}),
        Example({"autograd.py": SQUARE.replace("NAME", "grad_x")}),
    )

    def file(self, event: FileEvent) -> Iterator[Finding]:
        if event.change is None or event.path.endswith(".yaml"):
            return
        from analyzers.rules.reading.conventions import GRADIENT_NAMES, SYNONYMS
        from analyzers.rules.reading.functions import functions_in

        added, sources = event.added(), event.text.split("\n")
        new_text = "\n".join(sources[line - 1] for line in added if line <= len(sources))
        needles = "|".join([GRADIENT_NAMES, *(name for group in SYNONYMS for name in group)])
        names = set(re.findall(r"\w+", new_text))
        if not re.search(needles, new_text):
            return
        functions = functions_in(event.path, event.text, needles, frozenset(added))
        for _, group in groupby(functions, key=lambda function: function.unit):
            plans = [plan for function in group for plan in self.plans(event, function, names)]
            if plans:
                yield self.report(event, plans)

    def plans(
        self, event: FileEvent, function: Function, new_words: set[str]
    ) -> Iterator[tuple[Function, Renames, str]]:
        """What to rename in one function, and why."""
        from analyzers.rules.reading import conventions

        def is_new(name: str) -> bool:
            is_added = name in new_words and {line for line, _ in function.uses(name)} <= event.added()
            return is_added and not conventions.was_named(event, function, name)

        def is_safe(renames: Renames) -> bool:
            return (
                bool(renames)
                and len({*renames.values()}) == len(renames)
                and all(map(function.is_renamable, renames))
                and all(map(function.is_free, renames.values()))
            )

        gradients = [one for one in conventions.gradient_names(function) if is_new(one.name)]
        if gradients and (style := conventions.gradient_style(event)):
            renames = {
                name: new
                for found in gradients
                for name in [found.name, *function.variables]
                if (new := conventions.respelt(name, found, style.winner)) != name and is_new(name)
            }
            if is_safe(renames):
                yield function, renames, style.evidence
        for synonyms in conventions.SYNONYMS:
            for name in sorted({*function.parameters} & {*synonyms}):
                usual = conventions.parameter_name(event, synonyms) if is_new(name) else None
                if usual and usual.winner != name and is_safe({name: usual.winner}):
                    yield function, {name: usual.winner}, usual.evidence

    def report(self, event: FileEvent, plans: list[tuple[Function, Renames, str]]) -> Finding:
        from analyzers.rules.reading.functions import replaced

        changes = {event.path: dict[tuple[int, int], tuple[str, str]]()}
        for function, renames, _ in plans:
            for old, new in renames.items():
                changes[event.path] |= dict.fromkeys(function.uses(old), (old, new))
                for path, at in keyword_uses(event, function, old) if old in function.parameters else ():
                    changes.setdefault(path, {})[at] = old, new
        function, renames, evidence = plans[0]
        old, new = next(iter(renames.items()))
        others = [
            name for name in dict.fromkeys(name for _, some, _ in plans for name in some) if name != old
        ]
        message = f"`{old}` should be `{new}`\n{evidence}"
        if others:
            message += f" The fix also renames {', '.join(f'`{name}`' for name in others)}."
        sources = event.text.split("\n")
        line = next(
            (at for at, column in function.uses(old) if not re.search("#|//", sources[at - 1][:column])),
            function.line,
        )
        finding = self.finding(event.path, line, line, message, key=f"{function.identity}:{old}")
        finding.evidence["renames"] = [
            {"old": was, "new": now, "line": one.line, "end_line": one.line + one.text.count("\n")}
            for one, some, _ in plans
            for was, now in some.items()
        ]
        lines = {path: replaced(event.project.text(path), some) for path, some in changes.items()}
        own = lines[event.path]
        if len(lines) == 1 and function.unit.line <= min(own) and max(own) <= function.unit.end_line:
            text = "\n".join(own.get(at, sources[at - 1]) for at in range(min(own), max(own) + 1))
            finding.suggestion = Suggestion(min(own), max(own), text)
        else:
            finding.edits = [
                Edit(path, at, at, text) for path, some in lines.items() for at, text in sorted(some.items())
            ]
        return finding


def keyword_uses(event: FileEvent, function: Function, name: str) -> Iterator[tuple[str, tuple[int, int]]]:
    """Where the changed files pass a new parameter by keyword. No older code can."""
    from analyzers.rules.reading.functions import keywords_in

    callee = min(function.unit.defines, default="") if function.name == "__init__" else function.name
    for file in event.change.files if event.change and function.node else ():
        if file.path and file.path.endswith(".py"):
            yield from (
                (file.path, at) for at in keywords_in(file.path, event.project.text(file.path), callee, name)
            )
