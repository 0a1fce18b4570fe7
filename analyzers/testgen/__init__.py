"""Writes a pytest test of an operator's gradient, on the inputs that the verifier found."""

from analyzers.testgen.writing import test_for

__all__ = ["test_for"]
