"""TensorFlow: `RegisterGradient`, `custom_gradient`, and its wrappers in Keras and TensorFlow Probability."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from analyzers.dialects.jax.registrations import decorated_with, last_name
from analyzers.dialects.operator import Operator, Wanted
from analyzers.dialects.tensorflow.custom import CustomOperator, KerasGradient, both_modes, custom_gradient
from analyzers.dialects.tensorflow.registered import RegisteredOperator
from analyzers.interpreter.library import Library
from analyzers.syntax import tree
from analyzers.vocabulary import keras_ops
from analyzers.vocabulary.tensorflow import PROBABILITY
from analyzers.vocabulary.wrappers import passes_through

if TYPE_CHECKING:
    from analyzers.interpreter.project import Project

__all__ = ["LIBRARY", "discover"]

LIBRARY = Library(dict(keras_ops.LIBRARY.names), aliases={"keras.src.ops": ("keras.ops",)})
LIBRARY.define("keras.ops", {"custom_gradient": lambda f: KerasGradient(f)})
LIBRARY.define("tensorflow", {"custom_gradient": custom_gradient, "RegisterGradient": passes_through})
LIBRARY.define(PROBABILITY, {"custom_gradient.custom_gradient": both_modes})


def discover(project: Project, path: str, wanted: Wanted) -> Iterator[Operator]:
    is_jax = "jax.custom_gradient" in project.text(path)
    for statement, scope in project.sites(path, r"\b(RegisterGradient|custom_gradient)\b", wanted):
        if not is_jax and (name := decorated_with(statement, "custom_gradient")):
            yield CustomOperator(project, name, statement, scope)
        elif isinstance(statement, tree.Define) and isinstance(statement.value, tree.Lambda):
            for decorator in statement.decorators:
                if isinstance(decorator, tree.Call) and last_name(decorator.function) == "RegisterGradient":
                    given = next(iter(decorator.arguments), None)
                    op = given.value if isinstance(given, tree.Constant) else statement.value.name
                    yield RegisteredOperator(project, str(op), statement, scope)
