"""Paddle's `PyLayer` classes."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from analyzers.dialects.classes import has_rule, subclasses
from analyzers.dialects.contexts import ContextOperator, saving
from analyzers.dialects.operator import Arguments, Operator, Wanted
from analyzers.interpreter.arrays import Array
from analyzers.interpreter.library import Library
from analyzers.interpreter.values import Builtin, Instance, Module
from analyzers.vocabulary.paddle import PADDLE
from analyzers.vocabulary.wrappers import SILENT

if TYPE_CHECKING:
    from analyzers.interpreter.project import Project

PYLAYER = "paddle.autograd.PyLayer"
SAVED = "<saved>"

LIBRARY = Library(
    {
        **{f"paddle.autograd.{version}PyLayer": Module(PYLAYER) for version in ("", "Eager", "Legacy")},
        f"{PYLAYER}.save_for_backward": saving(SAVED),
        f"{PYLAYER}.saved_tensor": Builtin("saved_tensor", lambda ctx: ctx.attributes.get(SAVED), "instance"),
        f"{PYLAYER}.mark_not_inplace": SILENT,
        f"{PYLAYER}.set_materialize_grads": SILENT,
    },
    aliases={"paddle.autograd.py_layer": ("paddle.autograd",)},
)


class PyLayerOperator(ContextOperator):
    dialect = "paddle-pylayer"
    flavor = PADDLE
    pads_gradients = True

    def context(self, arguments: Arguments, inputs: list[Array], needed: list[bool]) -> Instance:
        for x, is_needed in zip(inputs, needed, strict=True):
            x.extra = {"stop_gradient": not is_needed}
        return Instance(self.cls)


def discover(project: Project, path: str, wanted: Wanted) -> Iterator[Operator]:
    for cls in subclasses(project, path, wanted, PYLAYER):
        if has_rule(cls, "backward"):
            operator = PyLayerOperator(project, cls)
            operator.called_as = [f"{cls.name}.apply"]
            yield operator
