from analyzers.rules.gradient import GradientRule


class WrongHigherOrder(GradientRule):
    """A written derivative disagrees with the forward."""

    name = "wrong-higher-order"
    severity = "error"
