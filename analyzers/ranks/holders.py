"""Stands in for a project's own object that holds a process group, such as a mesh or a layout."""

from __future__ import annotations

import re
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from analyzers.inputs.naming_clues import kind_by_name
from analyzers.interpreter.arrays import leaves
from analyzers.interpreter.outcomes import Unsupported
from analyzers.interpreter.state import run
from analyzers.interpreter.values import MISSING, Builtin
from analyzers.ranks.roles import Answer, Supplied, role_of
from analyzers.syntax.tree import source_of
from analyzers.vocabulary.torch.distributed.groups import GROUP, Group

if TYPE_CHECKING:
    from analyzers.ranks.mesh import Mesh


@dataclass(frozen=True, eq=False, kw_only=True)
class Holder(Group):
    """It answers what is named for a group, its size, a rank or an axis.

    Any other part of it is a holder again, so whichever part reaches a collective is the group. Nothing else
    can be done with such a part. One that is given as a group has no such parts.
    """

    mesh: Mesh = field(repr=False)
    given: Supplied
    #: How many axes the main argument has.
    ndim: int
    name: str

    @property
    def types(self) -> tuple[str, ...]:  # type: ignore[override]
        return (GROUP,) if self.given.role == "group" else ()

    @property
    def why(self) -> str:
        return f"`{self.name}` is an object or function that no caller shows"

    @property
    def members(self) -> tuple[int, ...]:
        return self.mesh.group(self.given.stem).members

    def attribute(self, name: str) -> Any:
        found, groups, label = super().attribute(name), self.mesh.groups, f"{self.name}.{name}"
        if found is not MISSING:
            return found
        if named := role_of(name):
            groups.accessors[label] = None
            value = self.mesh.answer(named[0], self.group_for(*named))
            return Builtin(label, lambda *which, **options: value) if is_called(name) else value
        if self.types:
            return MISSING
        if kind_by_name(name) == "axis" and not is_called(name):
            axis = len(groups.made_up) % max(self.ndim, 1) if self.given.role == "holder" else 0
            return groups.made_up.setdefault(label, axis)
        return (self.mesh.width,) * self.ndim if name == "shape" else replace(self, name=label)

    def group_for(self, role: Answer, stem: str) -> Group:
        """The first group that it is asked about is its own."""
        groups, own = self.mesh.groups, self.given.stem
        key = own if not stem or groups.first_asked.setdefault(own, stem) == stem else stem
        return self.mesh.group(key) if role == "group" or key in groups.keys else self.mesh.on_axis(0)

    def item(self, key: Any) -> Any:
        if self.types:
            raise Unsupported(self.why)
        return self

    def call(self, arguments: list[Any], keywords: dict[str, Any]) -> Any:
        if leaves([arguments, keywords]):
            raise Unsupported(self.why)
        return self.item(None)

    def truth(self) -> bool:
        if not self.types and "." in self.name:
            raise Unsupported(self.why)
        return True

    def operate(self, operator: str, other: Any, reflected: bool) -> Any:
        if not self.types:
            raise Unsupported(self.why)
        return NotImplemented


def is_called(name: str) -> bool:
    """Whether the running statement calls something of this name."""
    span, project = run.span, run.project
    text = source_of(span, project.text(span.path)) if span and span.path and project else ""
    return re.search(rf"\b{re.escape(name)}\(", text) is not None
