"""`six`, which code written for both Python 2 and 3 uses."""

from __future__ import annotations

from functools import partial
from typing import Any

from analyzers.interpreter.classes import linearize, refuse, set_metaclass
from analyzers.interpreter.library import Library, lookup
from analyzers.interpreter.outcomes import Unsupported
from analyzers.interpreter.values import Builtin, Class, host_class


def add_metaclass(metaclass: Any, cls: Class) -> Class:
    try:
        set_metaclass(cls, metaclass)
    except Unsupported as stop:
        refuse(cls, str(stop))
    return cls


def with_metaclass(metaclass: Any, *bases: Any) -> Class:
    base = host_class("with_metaclass", {}, is_shared=False)
    base.bases = list(bases)
    base.lineage = linearize(base)
    return add_metaclass(metaclass, base)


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
        "add_metaclass": lambda metaclass: Builtin("six.add_metaclass", partial(add_metaclass, metaclass)),
        "iteritems": lambda table: list(dict.items(table)),
        "iterkeys": lambda table: list(dict.keys(table)),
        "itervalues": lambda table: list(dict.values(table)),
        "with_metaclass": with_metaclass,
    },
)
