"""Operators whose `forward` saves state on an object, and whose `backward` returns a gradient per array."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from analyzers.dialects.classes import ClassOperator, Signature, as_gradient, one_for_each, required
from analyzers.dialects.operator import Arguments, Pullback
from analyzers.interpreter.arrays import Array, leaves, map_leaves
from analyzers.interpreter.attributes import get_attribute
from analyzers.interpreter.calls import invoke
from analyzers.interpreter.values import Builtin, Instance
from analyzers.runtime.engine import is_inexact, without_gradient
from analyzers.syntax import tree


def saving(attribute: str) -> Builtin:
    """`save_for_backward`, for a framework that offers what was saved as this attribute."""
    return Builtin(
        "save_for_backward", lambda context, *saved: context.attributes.update({attribute: saved}), "instance"
    )


class ContextOperator(ClassOperator):
    #: Whether the engine takes a missing gradient at the end for None.
    pads_gradients = False

    def prepare(self) -> None:
        self.forwards, self.rules = [required(self.cls, "forward")], [required(self.cls, "backward")]
        self.signature = Signature(self.forwards[0], skip=1)
        self.parameters = [*self.signature.parameters]
        self.higher_order = "none"
        self.take_options()
        self.prose += "".join(tree.docstring(one.node.body) for one in [*self.forwards, *self.rules])

    def context(self, arguments: Arguments, inputs: list[Array], needed: list[bool]) -> Instance:
        """The object that `forward` receives first. `needed` says which inputs require a gradient."""
        context: Instance = self.instantiate(arguments)
        return context

    def run(self, name: str, context: Instance, arguments: list[Any], keywords: Arguments) -> Any:
        """Calls `forward` or `backward`, which may be a static method."""
        is_static = required(self.cls, name).binds is None
        return invoke(get_attribute(context, name), [*[context][:is_static], *arguments], keywords)

    def apply(self, arguments: Arguments, needed: frozenset[str]) -> tuple[Instance, Arguments, list[Array]]:
        """The context after the forward, the arguments that hold arrays, and the outputs."""
        names = [one.name for one in self.signature.parameters]
        inputs = {name: arguments[name] for name in names if leaves(arguments.get(name))}
        wanted = [name in needed and is_inexact(x) for name, value in inputs.items() for x in leaves(value)]
        context = self.context(arguments, leaves(inputs), wanted)
        with without_gradient():
            outputs = self.run("forward", context, *self.signature.split(arguments))
        return context, inputs, leaves(outputs)

    def forward(self, arguments: Arguments) -> Any:
        return self.apply(arguments, frozenset())[2]

    def vjp(self, arguments: Arguments, needed: frozenset[str]) -> tuple[Any, Pullback]:
        context, inputs, outputs = self.apply(arguments, needed)

        def pull(cotangents: Sequence[Array | None]) -> Arguments:
            upstream = [
                g or output.like(output.tensor * 0) for g, output in zip(cotangents, outputs, strict=True)
            ]
            returned = self.run("backward", context, upstream, {})
            count = len(leaves(inputs))
            counts = range(count, 0, -1) if self.pads_gradients else [count]
            results = one_for_each(returned if isinstance(returned, tuple | list) else [returned], *counts)
            supply = iter(results)
            gradients: Arguments = map_leaves(lambda x: as_gradient(next(supply, None), self.flavor), inputs)
            return gradients

        return outputs, pull
