from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from analyzers.results import Finding
from analyzers.rules.base import Example, FileEvent, Rule

if TYPE_CHECKING:
    from analyzers.coverage.blocks import Block
    from analyzers.rules.reading.expectations import WrongExpectation

#: A test is replayed only if it takes a gradient and compares something, or hands over a formula.
TAKES_GRADIENT = re.compile(r"\.grad\b|\b(?:e|elementwise_)?grad\(")
COMPARES = re.compile(r"(?i)close\(|equal\(|==")
HANDS_OVER = re.compile(r"(?s)(?=.*(?:\n\s+def |lambda ))(?=.*(?:check|assert|verify|compare)\w*\()")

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

    Such a test either fails, or passes because the code has the same fault. The test's arithmetic is
    replayed on gradvet's core. Two forms are understood:

    - It takes a gradient (`backward`, `autograd.grad`, `jax.grad`) and compares that with a formula.
    - It hands a function and its derivative to a helper, as in `check_second_order(x, f, grad_grad)`.
      The names give the order.

    The function must work element by element, and come from a known library or from the repository. The
    rule is silent on kinks, on surrogates, and on differences within the test's tolerance. It also speaks
    in `gradvet check`, for a test file that is named.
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
            if block.is_test and is_new and is_promising and not re.search(r"xfail|expectedFailure", code):
                yield from self.examine(event, block)

    def examine(self, event: FileEvent, block: Block) -> Iterator[Finding]:
        from analyzers.rules.reading.expectations import wrong_expectations
        from analyzers.rules.reading.functions import parsed_function

        test = parsed_function(block.text, block.line)
        seen = set()
        for wrong in wrong_expectations(event.project, event.path, test) if test else ():
            line, end_line = wrong.node.lineno, wrong.node.end_lineno or wrong.node.lineno
            if line not in seen:
                seen.add(line)
                is_old = event.change is not None and self.was_wrong(event, block, wrong)
                yield self.report(event, block, wrong, line, end_line, is_old)

    def was_wrong(self, event: FileEvent, block: Block, wrong: WrongExpectation) -> bool:
        """Whether the test expected the same wrong value at the base."""
        from analyzers.coverage.blocks import blocks_of
        from analyzers.rules.reading.expectations import wrong_expectations
        from analyzers.rules.reading.functions import parsed_function

        if event.base is None or not event.base_text:
            return False
        olds = [one for one in blocks_of(event.path, event.base_text) if one.names == block.names]
        return any(
            old.order == wrong.order
            for test in filter(None, (parsed_function(one.text, one.line) for one in olds))
            for old in wrong_expectations(event.base, event.base_path or event.path, test)
        )

    def report(
        self, event: FileEvent, block: Block, wrong: WrongExpectation, line: int, end_line: int, is_old: bool
    ) -> Finding:
        from analyzers.rules.reading.curves import ORDINALS

        found, what = wrong.mismatch, ORDINALS.get(wrong.order, "derivative")
        where = f"At x = {found.x:.5g} it" if found.x == found.x else "It"
        message = (
            f"The {what} that `{block.name}` expects {found.wording}\n"
            f"{where} expects {found.claimed:.5g}, but the true value is {found.true:.5g}."
        )
        if wrong.accomplice:
            message += f" `{wrong.accomplice}` gives the same wrong value, so the test passes."
        return self.finding(
            event.path,
            line,
            end_line,
            message,
            status="existing" if is_old else "new",
            key=f"{block.name}:{wrong.order}",
            evidence=found.table("this test"),
        )
