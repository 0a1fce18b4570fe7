"""The outside world: the command line, the Action, settings and reports."""
