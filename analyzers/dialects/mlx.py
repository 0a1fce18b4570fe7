"""MLX: `custom_function` with a `vjp` or a `jvp`."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

from analyzers.dialects.jax.custom import Backward, nested_like
from analyzers.dialects.jax.functions import FunctionOperator
from analyzers.dialects.jax.keyworded import Keyworded
from analyzers.dialects.jax.registrations import decorated_with
from analyzers.dialects.operator import Operator, Wanted
from analyzers.dialects.returns import return_span
from analyzers.interpreter.arrays import Array, leaves
from analyzers.interpreter.calls import invoke
from analyzers.interpreter.library import Library
from analyzers.interpreter.outcomes import Unsupported
from analyzers.interpreter.values import MISSING, Builtin
from analyzers.runtime.contract import Miscount
from analyzers.syntax import tree
from analyzers.vocabulary.jax.trees import known_leaves
from analyzers.vocabulary.lifting import known
from analyzers.vocabulary.mlx import MLX

if TYPE_CHECKING:
    from analyzers.interpreter.project import Project

__all__ = ["LIBRARY", "discover"]

#: Each method that takes a rule, and where the rule is kept. One for `vmap` is not checked.
RULES = {"vjp": "bwd", "jvp": "jvp"}


def packed(values: list[Any]) -> Any:
    return values[0] if len(values) == 1 else tuple(values)


class MlxFunction(Keyworded):
    def attribute(self, name: str) -> Any:
        return Builtin(name, partial(self.take, name)) if name in (*RULES, "vmap") else MISSING

    def take(self, name: str, f: Any) -> MlxFunction:
        if name in RULES:
            setattr(self, RULES[name], f)
        return self

    def pushed(self, arguments: list[Any], tangents: list[Any]) -> tuple[Any, Any]:
        primals = self.by_position(arguments)
        filled = [self.filled(x, t) for x, t in zip(primals, tangents, strict=True)]
        pushed = invoke(self.jvp, [packed(primals), packed(filled)], self.by_name(arguments, self.jvp))
        return self.call(arguments, {}), pushed

    def pull(self, arguments: list[Any]) -> tuple[Any, Backward]:
        primals, outputs = self.by_position(arguments), self.call(arguments, {})

        def backward(cotangents: Any) -> list[Any]:
            keywords = self.by_name(arguments, self.bwd)
            return self.counted(
                known(invoke(self.bwd, [packed(primals), cotangents, outputs], keywords)), primals, self.bwd
            )

        return outputs, backward

    def counted(self, result: Any, inputs: list[Any], rule: Any) -> list[Any]:
        """The engine drops whatever is no array, and hands the arrays out in order."""
        gradients, arrays = leaves(list(map(known, known_leaves(result)))), leaves(inputs)
        if len(gradients) >= len(arrays):
            return list(nested_like(inputs, gradients))
        parts = list(result) if isinstance(result, tuple | list) else [result]
        if len(parts) != len(inputs):
            raise Miscount(len(gradients), len(arrays), return_span(rule))
        owed = [part for part, one in zip(parts, inputs, strict=True) if leaves(one)]
        if not all(isinstance(part, Array) for part in owed[: len(gradients)]):
            raise Unsupported("a None before another array's gradient is not modelled", return_span(rule))
        return parts


class MlxOperator(FunctionOperator):
    dialect = "mlx"
    flavor = MLX

    def resolve(self) -> Any:
        self.scope.amend(self.name)
        return super().resolve()

    def prepare(self) -> None:
        super().prepare()
        self.higher_order = "optional"


LIBRARY = Library()
LIBRARY.define("mlx.core", {"custom_function": lambda f: MlxFunction(f)})


def discover(project: Project, path: str, wanted: Wanted) -> Iterator[Operator]:
    # The rules stand apart from the function, and any one of them may be what is wanted.
    for statement, scope in project.sites(path, r"\bcustom_function\b", lambda line, end_line: True):
        if name := decorated_with(statement, "custom_function"):
            operator = MlxOperator(project, name, statement, scope)
            rules = [one.statement for one in scope.amenders(name)]
            operator.related = [one.span for one in rules]
            spelled = (node.name for node in tree.walk(*rules) if isinstance(node, tree.Attribute))
            if RULES.keys() & set(spelled):
                yield operator
