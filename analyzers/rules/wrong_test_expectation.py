from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from analyzers.results import Finding, Suggestion
from analyzers.rules.base import Example, FileEvent, Rule

if TYPE_CHECKING:
    from analyzers.coverage.blocks import Block
    from analyzers.rules.reading.expectations import WrongExpectation

#: A test is run only if it takes a gradient and compares something, or hands a function to a helper.
TAKES_GRADIENT = re.compile(r"\.grad\b|(?:grad|gradient|[jv][jv]p|jacfwd|jacrev|hessian)\(")
COMPARES = re.compile(r"(?i)close\(|equal\(|==")
HANDS_OVER = re.compile(r"(?s)(?=.*(?:\n\s+def |lambda ))(?=.*(?:check|assert|verify|compare)\w*\()")
#: Decorators are not applied, and these change what the test means.
ALTERED = re.compile(r"^\s*@.*(?:patch|raises)", re.MULTILINE)

TEST = """
import torch

def test_tanh():
    x = torch.linspace(-2, 2, 9, requires_grad=True)
    torch.tanh(x).sum().backward()
    expected = FORMULA
    assert torch.allclose(x.grad, expected)
"""


class WrongTestExpectation(Rule):
    """A test's closed-form derivative is wrong.

    Such a test either fails, or passes because the code has the same fault. gradvet interprets the
    test with its helpers and fixtures, and finds each place where it compares a gradient with a value that
    no differentiation gave. Where a small change to the formula makes every row of the test right, that is
    the fix.

    The rule is silent beyond the first statement that cannot be interpreted, at zero and at thresholds, on
    surrogates, on numbers that hold for one seed only, and on differences within the test's tolerance. It
    also speaks in `gradvet check`, for a test file that is named.
    """

    name = "wrong-test-expectation"
    severity = "error"
    failing = (
        Example(
            {"test_ops.py": TEST.replace("FORMULA", "1 + torch.tanh(x) ** 2")},
            says="test_tanh",
            at="expected =",
        ),
    )
    passing = (Example({"test_ops.py": TEST.replace("FORMULA", "1 - torch.tanh(x) ** 2")}),)

    def file(self, event: FileEvent) -> Iterator[Finding]:
        if not event.path.endswith(".py") or "def test" not in event.text:
            return
        from analyzers.coverage.blocks import blocks_of

        added = event.added()
        for block in blocks_of(event.path, event.text):
            is_new = event.change is None or not added.isdisjoint(range(block.line, block.end_line + 1))
            code = block.code
            is_promising = (TAKES_GRADIENT.search(code) and COMPARES.search(code)) or HANDS_OVER.match(code)
            if (
                block.is_test
                and is_new
                and is_promising
                and not block.is_skipped
                and not ALTERED.search(code)
            ):
                yield from self.examine(event, block)

    def examine(self, event: FileEvent, block: Block) -> Iterator[Finding]:
        from analyzers.rules.reading.expectations import wrong_expectations

        for wrong in wrong_expectations(event.project, event.path, block):
            yield self.report(event, block, wrong, self.was_wrong(event, block, wrong))

    def was_wrong(self, event: FileEvent, block: Block, wrong: WrongExpectation) -> bool:
        """Whether the test expected a wrong derivative of that order at the base."""
        from analyzers.coverage.blocks import blocks_of
        from analyzers.rules.reading.expectations import wrong_expectations

        path = event.base_path
        return (
            event.base is not None
            and path is not None
            and any(
                old.order == wrong.order
                for test in blocks_of(path, event.base_text)
                if test.names == block.names
                for old in wrong_expectations(event.base, path, test)
            )
        )

    def report(self, event: FileEvent, block: Block, wrong: WrongExpectation, is_old: bool) -> Finding:
        from analyzers.rules.reading.curves import ORDINALS

        found, what = wrong.mismatch, ORDINALS.get(wrong.order, "derivative")
        where = f"At x = {found.x:.5g} it" if found.x == found.x else "It"
        message = (
            f"The {what} that `{block.name}` expects {found.wording}\n"
            f"{where} expects {found.claimed:.5g}, but the true value is {found.true:.5g}."
        )
        if wrong.accomplice:
            message += f" `{wrong.accomplice}` gives the same wrong value, so the test passes."
        about = {
            "order": wrong.order,
            "accomplice": wrong.accomplice,
            "test_lines": [block.line, block.end_line],
        }
        edits = [] if is_old else wrong.find_fix()
        return self.finding(
            event.path,
            wrong.span.line,
            wrong.span.end_line,
            message,
            status="existing" if is_old else "new",
            key=f"{block.name}:{wrong.order}",
            evidence=found.table("this test") | about,
            suggestion=Suggestion(edits[0].line, edits[0].end_line, edits[0].text) if edits else None,
        )
