"""The usual mends, each kept only if the values stay as they were and the gradient is back."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice, pairwise

import numpy as np

from analyzers.interpreter.outcomes import OutOfTime, Stop
from analyzers.interpreter.project import Project
from analyzers.plain.causes import Cause, cause_of
from analyzers.plain.engine import Outcome, evaluate, spelling
from analyzers.plain.examination import Examination, Flaw
from analyzers.plain.functions import functions_in
from analyzers.plain.slopes import misses_slope
from analyzers.plain.subjects import Subject
from analyzers.repair.source import ATOM, Source, Splice, level_of, spliced
from analyzers.source.snapshot import Overlay
from analyzers.syntax import tree

MOST_CAUSES = 4
MOST_EDITS = 6
#: An operand that is written three times must be short.
LONGEST_REPEAT = 24
#: These are harmless at zero, and the others at one.
SAFE_AT_ZERO = (
    "exp",
    "exp2",
    "expm1",
    "sinh",
    "cosh",
    "acos",
    "asin",
    "arccos",
    "arcsin",
    "atanh",
    "arctanh",
)


class Mending:
    def __init__(self, examination: Examination, flaw: Flaw) -> None:
        self.examination, self.flaw, self.subject = examination, flaw, examination.subject
        self.source = Source(self.subject.project, flaw.span.path)

    def splices(self) -> list[Splice]:
        """Empty if none is found."""
        flaw = self.flaw
        if flaw.kind == "nonfinite":
            chosen: list[Splice] = []
            for cause in (
                flaw.causes[:MOST_CAUSES]
                if all(c.site.span.path == flaw.span.path for c in flaw.causes)
                else ()
            ):
                edits = islice(self.safe_operands(cause), MOST_EDITS)
                chosen += next(([one] for one in edits if self.calms([*chosen, one], cause)), [])
            candidates = [chosen] if chosen else []
        else:
            statements = [one for one in flaw.outcome.trace.executed if one.span == flaw.span]
            edit = {"cut": self.stacked, "overwrite": self.out_of_place}.get(flaw.kind)
            candidates = [[one] for statement in statements if edit for one in edit(statement)]
        return next(filter(self.mends, candidates), [])

    def edited(self, splices: list[Splice]) -> Subject | None:
        ordered = sorted(splices)
        if any(one.end > other.start for one, other in pairwise(ordered)):
            return None
        old, path = self.subject.project, self.subject.path
        project = Project(Overlay({self.source.path: spliced(self.source.text, splices)}, old.snapshot))
        try:
            return Subject(project, path, functions_in(path, project.text(path))[self.subject.name])
        except OutOfTime:
            raise
        except Stop:
            return None

    def calms(self, splices: list[Splice], cause: Cause) -> bool:
        """Whether the value stays, and fewer expressions on that line spoil the gradient."""
        subject = self.edited(splices)
        after = subject and evaluate(subject, self.flaw.outcome.sample)
        if not after or not is_unchanged(self.flaw.outcome, after):
            return False
        left = {one.site for step in after.culprits[self.flaw.place] if (one := cause_of(after, step))}
        line = cause.site.span.line
        return sum(one.span.line == line for one in left) < sum(
            one.site.span.line == line for one in self.flaw.causes
        )

    def mends(self, splices: list[Splice]) -> bool:
        subject, flaw = self.edited(splices), self.flaw
        if subject is None:
            return False
        for outcome in [flaw.outcome, *self.examination.outcomes]:
            after = evaluate(subject, outcome.sample)
            is_due = outcome is flaw.outcome or outcome.has_gradients
            if not is_unchanged(outcome, after) or (is_due and not after.has_gradients):
                return False
            if outcome is flaw.outcome and misses_slope(after, flaw.place):
                return False
        return True

    def replaced(self, node: tree.Node, text: str) -> Splice:
        return Splice(self.source.path, *self.source.extent(node), text)

    def library(self) -> str:
        """How the file spells the module that has `where`."""
        found = re.search(
            r"import (?:jax\.)?numpy as (\w+)", "".join(re.findall(r".*jax.*\n", self.source.text))
        )
        return "torch" if self.subject.framework == "torch" else found[1] if found else "jnp"

    def safe_operands(self, cause: Cause) -> Iterator[Splice]:
        site, source = cause.site, self.source
        operand = operand_of(site, self.library())
        if operand is None or "\n" in source.of(operand):
            return
        value, safe = source.of(operand), "0.0" if spelling(site) in SAFE_AT_ZERO else "1.0"
        calls = [
            node
            for node in tree.walk(*self.flaw.outcome.trace.executed)
            if isinstance(node, tree.Call) and spelling(node) == "where" and len(node.arguments) == 3
            if node.span.path == site.span.path and node.span.end_line >= site.span.line
        ]
        for call in sorted(set(calls), key=lambda one: (not one.span.holds(site.span), one.span)):
            where, condition = source.of(call.function), source.of(call.arguments[0])
            is_second = site in tree.walk(call.arguments[2])
            for first, second in ((value, safe), (safe, value))[:: -1 if is_second else 1]:
                if "\n" not in condition:
                    yield self.replaced(operand, f"{where}({condition}, {first}, {second})")
        if spelling(site) == "sqrt" and len(value) <= LONGEST_REPEAT:
            where, condition = (
                f"{self.library()}.where",
                f"{value if level_of(operand) > 2 else f'({value})'} == 0",
            )
            root = f"{self.library()}.sqrt({where}({condition}, 1.0, {value}))"
            yield self.replaced(site, f"{where}({condition}, 0.0, {root})")

    def stacked(self, statement: tree.Stmt) -> Iterator[Splice]:
        for node in tree.walk(statement):
            if (
                isinstance(node, tree.Call)
                and tree.dotted(node.function) == "torch.tensor"
                and node.arguments
            ):
                data = node.arguments[0]
                options = ", ".join(
                    self.source.of(one) for one in node.keywords if one.name in ("device", "dtype")
                )
                if isinstance(data, tree.Collection | tree.Comprehension):
                    yield self.replaced(
                        node, f"torch.stack({self.source.of(data)})" + f".to({options})" * bool(options)
                    )
            elif (
                isinstance(node, tree.Call)
                and isinstance(node.function, tree.Attribute)
                and node.function.name == "item"
            ):
                owner = node.function.owner
                yield self.replaced(node, self.source.piece(owner).within(ATOM))

    def out_of_place(self, statement: tree.Stmt) -> Iterator[Splice]:
        source = self.source
        if isinstance(statement, tree.Update) and isinstance(statement.target, tree.Name):
            name, value = statement.target.name, source.piece(statement.value).within(ATOM)
            yield self.replaced(statement, f"{name} = {name} {statement.operator} {value}")
        for node in tree.walk(statement):
            if isinstance(node, tree.Attribute) and re.fullmatch(r"[a-z]\w*_", node.name):
                is_bare = isinstance(statement, tree.Evaluate) and isinstance(node.owner, tree.Name)
                yield self.replaced(node, f"{source.of(node.owner)} = " * is_bare + source.of(node)[:-1])
        target = statement.target if isinstance(statement, tree.Update) else None
        target = statement.targets[0] if isinstance(statement, tree.Assign) else target
        if isinstance(target, tree.Subscript) and isinstance(target.owner, tree.Name):
            name, start = target.owner.name, source.extent(statement)[0]
            indent = source.text[start - statement.span.column : start]
            if not indent.strip():
                yield source.insertion(start, f"{name} = {name}.clone()\n{indent}")


def operand_of(site: tree.Node, library: str) -> tree.Expr | None:
    """The one whose value makes it singular."""
    if isinstance(site, tree.Binary):
        return site.right if site.operator == "/" else site.left
    if not isinstance(site, tree.Call):
        return None
    operands = list(site.arguments)
    if isinstance(site.function, tree.Attribute) and tree.dotted(site.function.owner) not in (
        library,
        "lax",
        "jax.lax",
    ):
        operands.insert(0, site.function.owner)
    return next(iter(operands[int("div" in spelling(site)) :]), None)


def is_unchanged(before: Outcome, after: Outcome) -> bool:
    is_alike = after.refusal is None and [y.shape for y in before.outputs] == [y.shape for y in after.outputs]
    return is_alike and np.allclose(before.values, after.values, rtol=1e-6, atol=0)
