"""The outside world: the command line, the Action, settings and reports."""

__version__ = "0.1.0"
