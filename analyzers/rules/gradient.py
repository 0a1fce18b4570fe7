"""What the rules that report the verifier's faults have in common."""

from __future__ import annotations

from collections.abc import Iterator

from analyzers.results import Finding
from analyzers.rules.base import Rule, VerdictEvent

#: Completes an example: a class with one input, around the two lines that differ.
TORCH_EXAMPLE = """\
import torch

class {name}(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x)
        return {forward}

    @staticmethod
    def backward(ctx, grad):
        (x,) = ctx.saved_tensors
        return {backward}
"""


def torch_example(name: str, forward: str, backward: str) -> str:
    return TORCH_EXAMPLE.format(name=name, forward=forward, backward=backward)


class GradientRule(Rule):
    def verdict(self, event: VerdictEvent) -> Iterator[Finding]:
        faults = [fault for fault in event.verification.faults if fault.rule == self.name]
        if not faults:
            return
        from analyzers.repair.findings import first_draft, refine

        findings = [first_draft(event, fault) for fault in faults]
        # They are handed over first, so that they stand even if refining runs out of time.
        yield from findings
        for finding, fault in zip(findings, faults, strict=True):
            refine(finding, event, fault)
