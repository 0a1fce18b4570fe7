from analyzers.rules.base import Example
from analyzers.rules.gradient import GradientRule, torch_example


class BackwardContract(GradientRule):
    """A rule breaks what its framework's engine expects of it.

    It raises on inputs that the forward takes, returns the wrong number or shape of gradients, ignores the
    upstream gradient or uses it twice, or drops a gradient when only some inputs need one. Overwriting
    the upstream gradient, an input or the output is an error where a caller still needs them, and
    otherwise a note.

    Each engine's leniency is copied: PyTorch forgives extra trailing `None`s and sums a broadcast gradient
    itself, and HIPS autograd does neither. Most of these checks need no reference, so they also run on
    surrogates and where the forward cannot be read.
    """

    name = "backward-contract"
    severity = "error"
    failing = (
        Example(torch_example("Sine", "torch.sin(x)", "torch.cos(x)"), says="ignores the upstream gradient"),
        Example(torch_example("Sine", "torch.sin(x)", "grad * torch.cos(x), grad"), says="2 gradients for 1"),
        Example(torch_example("Sine", "torch.sin(x)", "grad.mul_(torch.cos(x))"), says="overwrites"),
    )
    passing = (
        Example(torch_example("Sine", "torch.sin(x)", "grad * torch.cos(x)")),
        Example(torch_example("Sine", "torch.sin(x)", "grad * torch.cos(x), None")),
    )
