from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from analyzers.catalog import PYTHON
from analyzers.results import Finding, Suggestion
from analyzers.rules.base import Example, FileEvent, Rule, VerdictEvent
from analyzers.rules.reading.comments import Comment, comments_in
from analyzers.syntax.outline import Unit, outline

if TYPE_CHECKING:
    from analyzers.rules.reading.claims import Refutation

HAS_CLAIM = re.compile(r"(?:\w['\u2032\u2033]+(?:\(\w\))? *|\bd\S* ?/ ?d[a-z]\b.*|/ ?d[a-z]\^?[23] *)=")
NOT_THE_DERIVATIVE = re.compile(r"surrogate|straight.?through|\bSTE\b|pseudo|revers(?:al|e)", re.IGNORECASE)
FORMULA_ENDS = r'(?=[ `]*(?:$|[=;,"]|\.(?!\d)|\*/))'
LABEL = re.compile(r"\bd[Ll](?:oss)? ?/ ?d_?(\w+)")
#: The incoming gradient of a rule in MXNet, with nothing but names between it and its label.
INCOMING = re.compile(r"ograds\[0\] *[:=][\w ]*\(? *" + LABEL.pattern + r"\)? *$")

SQUARE = """
import torch

class Square(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x)
        return x * x

    @staticmethod
    def backward(ctx, grad):
        (x,) = ctx.saved_tensors
        # COMMENT
        return grad * 2 * x
"""


class DerivativeComment(Rule):
    """A comment's formula or `dL/d...` label contradicts the calculus or the code.

    A formula such as `f''(x) = -sin(x)`, `dy/dx = 1 - y^2` or `d/dx tanh(x) = sech^2(x)` is compared
    with the true derivative of the `f(x) = ...` or `y = ...` above it. Where the comments define neither,
    the function is the operator's forward, if that takes one array and works element by element. Where a
    small change makes the formula right, that is the fix.

    A label is checked where the code fixes its meaning: `dL/dw` on an assignment to `grad_x`, `dL/dx` on
    the upstream gradient, and `dL/dy_grad` on what a second-order rule receives, which is `dL/dx_grad`.

    It is silent on a formula that is right in any reading (`x^1/2` may be a root), on one with a condition
    or an unknown name, on one that the change only reindents, and on surrogates. It also speaks in
    `gradvet check`.
    """

    name = "derivative-comment"
    severity = "note"
    failing = (
        Example(SQUARE.replace("COMMENT", "f(x) = x^2, so f'(x) = x/2"), says="f'(x) = x/2", at="# f(x)"),
        Example(SQUARE.replace("COMMENT", "dy/dx = -2x"), says="wrong sign", at="# dy/dx"),
        Example(SQUARE.replace("COMMENT", "grad: dL/dx"), says="upstream", at="# grad"),
    )
    passing = (
        Example(SQUARE.replace("COMMENT", "f(x) = x^2, so f'(x) = 2x")),
        Example(SQUARE.replace("COMMENT", "grad: dL/dy, and dL/dx = grad * dy/dx")),
        Example(SQUARE.replace("COMMENT", "dy/dx = -2x"), SQUARE.replace("COMMENT", "dy/dx=-2x")),
        Example(SQUARE.replace("COMMENT", "f'(x) = 0 when the input is clamped")),
    )

    def file(self, event: FileEvent) -> Iterator[Finding]:
        lines = event.reworded() if event.change else None
        sources = event.text.split("\n")
        spoken = (
            [sources[line - 1] for line in lines if line <= len(sources)] if lines is not None else sources
        )
        if not any(HAS_CLAIM.search(text) or INCOMING.search(text) for text in spoken if len(text) < 300):
            return
        for unit, comments in comments_by_unit(event):
            new = [one for one in comments if lines is None or one.line in lines]
            if any(HAS_CLAIM.search(one.text) for one in new) and not NOT_THE_DERIVATIVE.search(unit.text):
                from analyzers.rules.reading.claims import refutations

                yield from (self.refuted(event, event.path, one) for one in refutations(comments, lines))
            if event.change:
                yield from self.incoming_labels(event, unit, comments, new)

    def verdict(self, event: VerdictEvent) -> Iterator[Finding]:
        operator = event.operator
        for path in dict.fromkeys(span.path for span in [operator.span, *operator.related]):
            lines = event.reworded(path) if event.change else None
            spans = [
                span
                for span in [operator.span, *operator.related, *(one.node.span for one in operator.rules)]
                if span.path == path
            ]
            comments = [
                comment
                for comment in (comments_in(path, event.project.text(path)) if lines != set() else ())
                if any(span.line <= comment.line <= span.end_line for span in spans)
            ]
            if any(HAS_CLAIM.search(one.text) for one in comments if lines is None or one.line in lines):
                from analyzers.rules.reading.claims import refutations
                from analyzers.rules.reading.forwards import curve_of

                if forward := curve_of(event.verification):
                    wrong = [one for one in refutations(comments, lines, forward) if not one.function]
                    yield from (self.refuted(event, path, one, operator.name) for one in wrong)
            if lines and path.endswith(PYTHON):
                yield from self.variable_labels(event, path, [one for one in comments if one.line in lines])

    def refuted(self, event: FileEvent, path: str, wrong: Refutation, operator: str | None = None) -> Finding:
        from analyzers.rules.reading.curves import ORDINALS

        claim, found = wrong.claim, wrong.mismatch
        message = (
            f"The comment's `{claim.head} = {wrong.formula}` {found.wording}\n"
            f"At {claim.variable} = {found.x:g} it gives {found.claimed:.5g}, "
            f"but the {ORDINALS[claim.order]} of `{wrong.function or operator}` is {found.true:.5g}."
        )
        line, key = claim.comment.line, f"{wrong.function}:{claim.head}"
        evidence = found.table("comment") | {"order": claim.order}
        text = corrected(event.project.text(path).split("\n")[line - 1], wrong.corrections)
        suggestion = Suggestion(line, line, text) if text else None
        return self.finding(
            path, line, line, message, operator, key=key, evidence=evidence, suggestion=suggestion
        )

    def incoming_labels(
        self, event: FileEvent, unit: Unit, comments: list[Comment], new: list[Comment]
    ) -> Iterator[Finding]:
        """In an `FGradient` of a backward operator, what comes in is the gradient of that one's result."""
        registered = re.match(r"\w+\(\s*(\w+)", unit.text)
        notes = " ".join(one.text for one in comments)
        if not registered or not re.search(r"\bf\(x\)|inputs\[\d\] *: *(?:x\b|dL/dy\b)", notes):
            return
        is_second = "_backward" in registered[1] and registered[1].count("backward") == 1
        for comment in new:
            label = INCOMING.match(comment.text)
            if label and is_second and re.fullmatch(r"y_?grad|grad_?y", label[1]):
                right = label[1].replace("y", "x")
                why = "A second-order rule receives the gradient of what the backward returns, and that is"
                yield self.mislabelled(
                    event, event.path, comment, label, right, f"{why} `{right}`.", registered[1]
                )
            elif label and "backward" not in registered[1] and label[1] == "x":
                why = "`ograds[0]` is the upstream gradient, which belongs to the output."
                yield self.mislabelled(event, event.path, comment, label, "y", why, registered[1])

    def variable_labels(self, event: VerdictEvent, path: str, comments: list[Comment]) -> Iterator[Finding]:
        operator, sources = event.operator, event.project.text(path).split("\n")
        inputs = {parameter.name for parameter in operator.parameters}
        for comment in comments:
            labels = list(LABEL.finditer(comment.text))
            rule = next(
                (
                    one.node
                    for one in operator.rules
                    if one.node.span.line <= comment.line <= one.node.span.end_line
                ),
                None,
            )
            if len(labels) != 1 or labels[0][1] not in inputs or rule is None or rule.span.path != path:
                continue
            label, text = labels[0], comment.text
            named = re.match(r"(\w+) *(?::|=|is) *$", text[: label.start()])
            takes_upstream = operator.dialect == "torch" and rule.name == "backward"
            if named and takes_upstream and named[1] in [one.name for one in rule.parameters[1:]]:
                if label[1] != "y" and not text[label.end() :].strip(" ."):
                    why = f"`{named[1]}` is the upstream gradient, which belongs to the output."
                    yield self.mislabelled(
                        event, path, comment, label, "y" if "y" not in inputs else "out", why, operator.name
                    )
            elif re.fullmatch(r"(?:[Cc]ompute |[Cc]alculate )?", text[: label.start()]) and not text[
                label.end() :
            ].strip(" .:"):
                code = "".join(sources[comment.line - (comment.kind == "trailing") :][:1])
                target = re.match(r"\s*(grad_(\w+)|(\w+)_grad) = ", code)
                stem = target and (target[2] or target[3])
                if target and stem and stem in inputs - {label[1]}:
                    why = f"It labels `{target[1]}`, the gradient of `{stem}`."
                    yield self.mislabelled(event, path, comment, label, stem, why, operator.name)

    def mislabelled(
        self,
        event: FileEvent,
        path: str,
        comment: Comment,
        label: re.Match[str],
        right: str,
        why: str,
        owner: str,
    ) -> Finding:
        written = LABEL.search(label[0])
        assert written is not None
        better = written[0].removesuffix(written[1]) + right
        line = comment.line
        source = event.project.text(path).split("\n")[line - 1]
        return self.finding(
            path,
            line,
            line,
            f"`{written[0]}` in this comment should be `{better}`\n{why}",
            key=f"{owner}:{written[0]}",
            suggestion=Suggestion(line, line, source.replace(written[0], better, 1)),
        )


def corrected(line: str, corrections: list[tuple[str, str]]) -> str | None:
    """None unless each formula stands once in the line, just as it was read."""
    for old, new in corrections:
        places = list(re.finditer(rf"(?<==)([ `]*){re.escape(old)}{FORMULA_ENDS}", line))
        if len(places) != 1:
            return None
        line = line[: places[0].end(1)] + new + line[places[0].end() :]
    return line if corrections else None


def comments_by_unit(event: FileEvent) -> Iterator[tuple[Unit, list[Comment]]]:
    """Each top-level statement, with the comments in it and above it."""
    comments, place = comments_in(event.path, event.text), 0
    for unit in outline(event.path, event.text):
        start = place
        while place < len(comments) and comments[place].line <= unit.end_line:
            place += 1
        yield unit, comments[start:place]
