from analyzers.rules.base import Example
from analyzers.rules.gradient import GradientRule

GLOBAL_SUM = """\
import torch
import torch.distributed as dist

class GlobalSum(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        total = x.clone()
        dist.all_reduce(total)
        return total

    @staticmethod
    def backward(ctx, grad):
        grad = grad.clone(memory_format=torch.contiguous_format)
        if {}:
            dist.all_reduce(grad)
        return grad
"""


class CollectiveMismatch(GradientRule):
    """The ranks of a distributed operator disagree on a collective, so a real run would hang or fail.

    The forward and the backward run on [simulated ranks](distributed.md). All members of a group must reach
    the same collective next, with the same reduction and root, and each must be sent as many elements as it
    expects, of the dtype that it expects.
    """

    name = "collective-mismatch"
    severity = "error"
    failing = (
        Example(GLOBAL_SUM.format("dist.get_rank() == 0"), says="rank 1 never does", at="all_reduce(grad)"),
    )
    passing = (Example(GLOBAL_SUM.format("dist.get_world_size() > 1")),)
