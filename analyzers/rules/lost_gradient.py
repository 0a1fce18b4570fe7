from analyzers.rules.base import Example, Rule

BOUNDS = """
import torch

def bounds(centre: torch.Tensor):
    middle = centre.mean()
    return torch.stack([middle - 1, middle + 1])
"""
GATE = """
import torch

def gate(x: torch.Tensor):
    y = torch.sigmoid(x)
    y = y * 2
    return y
"""
CONTRAST = """
import torch
import torch.distributed as dist

def contrastive_loss(features: torch.Tensor):
    gathered = [torch.zeros_like(features) for _ in range(dist.get_world_size())]
    dist.all_gather(gathered, features)
    everyone = torch.cat(gathered)
    return (everyone @ everyone.T).logsumexp(-1).mean()
"""


class LostGradient(Rule):
    """A function with no hand-written rule loses its gradient by accident.

    - `torch.tensor([a, b])`, `.item()` or `float()` cuts the graph.
    - A tensor that the backward needs is changed in place, so the backward raises.
    - A collective of `torch.distributed`, which records no history, cuts the gradient of a loss.
    - Kinks that cancel at zero get slopes that do not add up to the derivative.

    The first two are reported only if the base had that gradient, or a test or an example asks for it. Code
    that uses `detach`, `no_grad` or `stop_gradient` means to cut. See [plain functions](plain.md).
    """

    name = "lost-gradient"
    severity = "warning"
    failing = (
        Example(BOUNDS.replace("stack", "tensor"), BOUNDS, says="`centre`", at="torch.tensor"),
        Example(GATE.replace("y = y * 2", "y *= 2"), GATE, says="raises", at="y *= 2"),
        Example(CONTRAST, says="collective", at="all_gather"),
    )
    passing = (
        Example(BOUNDS.replace("stack", "tensor")),
        Example(BOUNDS.replace("stack", "tensor").replace("mean()", "mean().detach()"), BOUNDS),
        Example(
            CONTRAST.replace("    everyone =", "    gathered[dist.get_rank()] = features\n    everyone =")
        ),
    )
