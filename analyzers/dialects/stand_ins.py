"""`gradvet: assume NAME = EXPRESSION`: what a call that cannot be read is taken to compute."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any

from analyzers.dialects.hints import comments_on, interpreted
from analyzers.dialects.operator import Operator
from analyzers.interpreter.attributes import find_attribute
from analyzers.interpreter.outcomes import Unsupported
from analyzers.interpreter.values import MISSING, Object, Opaque

ASSUMPTION = re.compile(r"(\w+(?:\.\w+)*)\s*=(?!=)\s*(.+)")


@dataclass(eq=False)
class Amended(Object):
    """A module or object with one attribute replaced."""

    original: Any
    name: str
    value: Any

    def attribute(self, name: str) -> Any:
        if name == self.name:
            return self.value
        return self.original if isinstance(self.original, Opaque) else find_attribute(self.original, name)


def amended(original: Any, names: list[str], value: Any) -> Any:
    if not names:
        return value
    inner = original if isinstance(original, Opaque) or not names[1:] else find_attribute(original, names[0])
    return Amended(original, names[0], amended(inner, names[1:], value))


def install_stand_ins(operator: Operator) -> list[str]:
    """Binds them in the file of each comment, which the operator has to itself. Gives their names."""
    installed = []
    for span, comment in comments_on(operator.project, [operator.span, *operator.related], "assume"):
        match, usage = ASSUMPTION.fullmatch(comment.rest), "write it as `ext.forward = lambda x: x.sin()`"
        if match is None or not span.path.endswith(".py"):
            raise Unsupported(f"the `gradvet: assume` comment is not understood: in Python, {usage}", span)
        module, (root, *rest) = operator.project.module(span.path), match[1].split(".")
        if (original := module.find(root)) is MISSING:
            raise Unsupported(f"the `gradvet: assume` comment names `{root}`, which its file lacks", span)
        module.values[root] = amended(original, rest, interpreted(operator.project, span, match[2], "assume"))
        installed.append(match[1])
    return installed
