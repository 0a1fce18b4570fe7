from analyzers.rules.base import Example
from analyzers.rules.gradient import GradientRule, torch_example


class WrongGradient(GradientRule):
    """A backward or forward-mode rule is not the derivative of the forward.

    The reference is the derivative of the forward as written, confirmed by finite differences from both
    sides. At a kink or a tie, any finite value between the one-sided slopes is accepted, and so is a
    constant that is merely rounded. The finding names the pattern, shows a small counterexample, and
    offers a fix if one passes the same check.

    It is a warning where the difference may be meant, or shows only at a kink or on inputs that nothing
    suggests. For a gradient that is deliberately not the derivative, add the comment
    `# gradvet: surrogate`. To rule inputs out, add `# gradvet: inputs ...`.
    """

    name = "wrong-gradient"
    severity = "error"
    failing = (
        Example(
            torch_example("Cosine", "torch.cos(x)", "grad * torch.sin(x)"),
            says="Gradient of `Cosine` has the wrong sign",
            at="torch.sin(x)",
        ),
        Example(torch_example("Square", "x * x", "grad * x"), says="off by a factor of 1/2", at="grad * x"),
    )
    passing = (
        Example(torch_example("Cosine", "torch.cos(x)", "-grad * torch.sin(x)")),
        Example(torch_example("Quantize", "torch.round(x)", "grad")),
    )
