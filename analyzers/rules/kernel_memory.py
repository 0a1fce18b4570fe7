from collections.abc import Iterator

from analyzers.results import Finding
from analyzers.rules.base import Example, Rule, VerdictEvent

EXAMPLE = """\
import torch
import triton
import triton.language as tl

@triton.jit
def double(X, Y, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(Y + at, 2 * tl.load(X + at, mask=at < n){mask})

def doubled(x):
    y = torch.empty(x.shape, dtype=x.dtype, device=x.device)
    double[(triton.cdiv(x.numel(), 64),)](x.contiguous(), y, x.numel(), BLOCK=64)
    return y

class Double(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        return doubled(x)

    @staticmethod
    def backward(ctx, grad):
        return doubled(grad)
"""


class KernelMemory(Rule):
    """A Triton kernel reaches outside a tensor's memory, or its result depends on unwritten memory or a race.

    A race is two programs of one launch that use the same element, not both atomically, where the outcome
    changes with their order. It counts, as unwritten memory does, only if it reaches an output or a
    gradient. The finding stands on the load or store, and names the smallest launch found to show it.
    """

    name = "kernel-memory"
    severity = "error"
    failing = (Example(EXAMPLE.format(mask=""), says="writes outside `Y`", at="tl.store"),)
    passing = (Example(EXAMPLE.format(mask=", mask=at < n")),)

    def verdict(self, event: VerdictEvent) -> Iterator[Finding]:
        faults = [fault for fault in event.verification.faults if fault.rule == self.name]
        if faults:
            from analyzers.repair.findings import first_draft, refine_misuse

            for fault in faults:
                yield (finding := first_draft(event, fault))
                refine_misuse(finding, event, fault)
