"""Finds the tests that reach an operator, and the order to which they differentiate it.

It reads text and outlines, and parses nothing. Where it cannot tell, it leans towards "tested".
"""

from analyzers.coverage.search import tested_order

__all__ = ["tested_order"]
