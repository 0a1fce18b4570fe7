from analyzers.rules.gradient import GradientRule


class WrongGradient(GradientRule):
    """A written derivative disagrees with the forward."""

    name = "wrong-gradient"
    severity = "error"
