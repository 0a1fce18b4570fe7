"""What the core raises, beyond ValueError for shapes and IndexError for indices."""


class GraphError(RuntimeError):
    """A gradient was asked of something that was not recorded, or not connected."""


class NotDifferentiableError(NotImplementedError):
    """A gradient was wanted for an argument that has no derivative rule."""


class RankError(ValueError):
    """Subscripts name another number of axes than their operands have."""
