from analyzers.rules.gradient import GradientRule


class NonfiniteGradient(GradientRule):
    """A written derivative disagrees with the forward."""

    name = "nonfinite-gradient"
    severity = "warning"
