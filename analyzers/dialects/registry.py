"""Where a dialect in another package imports its entry's class from."""

from analyzers.catalog import DIALECTS, VOCABULARIES, DialectEntry

__all__ = ["DIALECTS", "VOCABULARIES", "DialectEntry"]
