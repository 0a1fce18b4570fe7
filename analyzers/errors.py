"""The one error that ends a run."""


class GradvetError(Exception):
    """The run cannot go on. The message is one line that names the cause and, where known, the cure."""
