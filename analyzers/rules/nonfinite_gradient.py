from analyzers.rules.base import Example
from analyzers.rules.gradient import GradientRule, torch_example


class NonfiniteGradient(GradientRule):
    """A rule gives NaN or infinity, or loses all precision, where the true derivative is finite.

    The usual causes are 0/0 at a zero input or a zero upstream gradient, and an exponential that overflows
    before it is divided. Inputs from 1e-20 to 1e3 are tried, and one pass in float32 looks for overflow.
    The finding stands on the operation that first makes the value. Nothing is said where the output or
    its derivative is itself not finite, as for a square root at zero.

    It is also said of a [function with no hand-written rule](plain.md), as when `where` drops a branch
    whose slope is infinite.
    """

    name = "nonfinite-gradient"
    severity = "warning"
    failing = (
        Example(
            torch_example("Cube", "x**3", "3 * grad * x**3 / x"), says="is NaN at `x` = 0", at="x**3 / x"
        ),
    )
    passing = (
        Example(torch_example("Cube", "x**3", "3 * grad * x**2")),
        Example(torch_example("Root", "torch.sqrt(x)", "grad / (2 * torch.sqrt(x))")),
    )
