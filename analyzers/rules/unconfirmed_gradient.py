from __future__ import annotations

from collections.abc import Iterator

from analyzers.results import Finding
from analyzers.rules.base import Example, Rule, VerdictEvent

CROSS_ENTROPY = """\
import torch

class CrossEntropy(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, p):
        ctx.save_for_backward(x, p)
        return -(p * x.log_softmax(-1)).sum()

    @staticmethod
    def backward(ctx, grad):
        x, p = ctx.saved_tensors
        return grad * (x.softmax(-1) - p), None
"""
CALLER = "\ndef distil(student, teacher):\n    return CrossEntropy.apply(student, teacher.softmax(-1))\n"


class UnconfirmedGradient(Rule):
    """A rule disagrees with the derivative, but only on inputs that gradvet had to invent.

    It is a question and no accusation: nothing in the repository shows such a call, no small edit mends the
    rule, and it may be right on the inputs that it is meant for. The operator is `unchecked`. The note gives
    the counterexample, what was invented, and the hint that would settle it. A test or a wrapper that calls
    the operator settles it too.
    """

    name = "unconfirmed-gradient"
    severity = "note"
    failing = (Example(CROSS_ENTROPY, says="sums to 1"),)
    passing = (Example(CROSS_ENTROPY + CALLER),)

    def verdict(self, event: VerdictEvent) -> Iterator[Finding]:
        if event.verification.verdict == "unchecked" and event.verification.questions:
            from analyzers.repair.findings import question

            yield question(event, event.verification.questions[0], self.name)
