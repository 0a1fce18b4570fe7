from analyzers.rules.gradient import GradientRule


class BackwardContract(GradientRule):
    """A written derivative disagrees with the forward."""

    name = "backward-contract"
    severity = "error"
