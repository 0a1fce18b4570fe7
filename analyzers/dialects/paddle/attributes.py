"""The values that a functor's attributes are tried with.

A header does not say what the public API allows, so this goes by Paddle's names for attributes.
"""

from __future__ import annotations

import re
from collections.abc import Collection

#: Attributes that only make sense together, as the API sets them.
_TOGETHER: list[dict[str, tuple[float, ...]]] = [
    {"threshold": (6.0,), "scale": (6.0,), "offset": (3.0,)},
    {"t_min": (-0.8, -2.0, 0.0), "t_max": (1.2, 0.5)},
    {"threshold": (1.0, -0.6, 0.0), "value": (0.0, 0.7)},
]
_ALONE = {
    "threshold": (0.5, 1.2),
    "lambda": (0.5, 1.2, 0.0),
    "eps": (1e-6, 0.1, 0.0),
    "factor": (3.0, 2.0, 0.5, -1.5, 1.0),
}
_ANY = (0.7, 1.6, -0.5, 0.0)
#: Past its threshold a smooth function is taken for linear, which is true only if that is large.
_LINEAR_FROM = 20.0


def values_for(name: str, names: Collection[str], forward: str) -> tuple[float, ...]:
    """`names` are all the attributes of the functor, and `forward` is its code."""
    for group in _TOGETHER:
        if name in group and all(each in names for each in group):
            return group[name]
    if name == "threshold" and re.search(r"\bexp", forward):
        return (_LINEAR_FROM,)
    # An attribute of a forward that divides may be the divisor.
    return tuple(value for value in _ALONE.get(name, _ANY) if value or name in _ALONE or "/" not in forward)
