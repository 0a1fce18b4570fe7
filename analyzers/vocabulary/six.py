"""`six`, which code written for both Python 2 and 3 uses."""

from __future__ import annotations

from analyzers.interpreter.library import Library, lookup
from analyzers.interpreter.values import Builtin
from analyzers.vocabulary.wrappers import identity

LIBRARY = Library(
    {
        "six.PY2": False,
        "six.PY3": True,
        "six.integer_types": (lookup("builtins.int"),),
        "six.string_types": (lookup("builtins.str"),),
    },
    aliases={"six.moves": ("builtins", "functools", "itertools")},
)
LIBRARY.define(
    "six",
    {
        "add_metaclass": lambda metaclass: Builtin("six.add_metaclass", identity),
        "iteritems": lambda table: list(dict.items(table)),
        "iterkeys": lambda table: list(dict.keys(table)),
        "itervalues": lambda table: list(dict.values(table)),
        "with_metaclass": lambda metaclass, *bases: bases[0] if bases else lookup("builtins.object"),
    },
)
