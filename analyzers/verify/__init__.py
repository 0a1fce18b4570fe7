"""Finds inputs for an operator, compares its rules with the reference, and judges the result."""
