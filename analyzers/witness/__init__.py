"""Runs the code that reaches an operator (wrappers, modules, tests, examples) and records its calls."""
