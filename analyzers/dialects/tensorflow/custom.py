"""`tf.custom_gradient`, and TensorFlow Probability's decorator that takes the rules of both modes."""

from __future__ import annotations

from typing import Any

from analyzers.dialects.jax.custom import Backward, CustomFunction, WithGradient
from analyzers.dialects.jax.functions import FunctionOperator
from analyzers.dialects.returns import return_span
from analyzers.dialects.tensorflow.registered import CONVENTIONS
from analyzers.interpreter.arrays import Array
from analyzers.interpreter.calls import call
from analyzers.interpreter.outcomes import Unsupported
from analyzers.interpreter.values import MISSING, Builtin
from analyzers.runtime.contract import Miscount
from analyzers.runtime.recording import recorder
from analyzers.vocabulary.jax.trees import structure
from analyzers.vocabulary.lifting import known
from analyzers.vocabulary.tensorflow import IS_NONE, TENSORFLOW, flatten
from analyzers.vocabulary.tensorflow.flavor import tensor
from analyzers.vocabulary.wrappers import unwrapped


def regrouped(result: Any, inputs: list[Any], rule: Any) -> list[Any]:
    """The engine flattens the gradients, so only their number has to match."""
    gradients, count = flatten(result), len(flatten(inputs))
    if len(gradients) != count:
        raise Miscount(len(gradients), count, return_span(rule))
    nested: list[Any] = structure(inputs, IS_NONE).unflatten(gradients)
    return nested


class CustomGradient(WithGradient):
    conventions = CONVENTIONS

    def completed(self, arguments: list[Any], keywords: dict[str, Any]) -> list[Any]:
        """An argument that is left to its default is no input, and gets no gradient."""
        return super().completed(arguments, keywords)[: len(arguments) + len(keywords)]

    def pull(self, arguments: list[Any]) -> tuple[Any, Backward]:
        outputs, rule = self.run(arguments)
        if (
            recorder()
            and (source := unwrapped(rule))
            and any(one.name == "variables" for one in source.node.parameters)
        ):
            raise Unsupported("gradients for the variables that a forward reads are not modelled")

        def backward(cotangents: Any) -> list[Any]:
            result = known(call(rule, *flatten(cotangents)))
            # An option may be passed by keyword, and then it gets no gradient either.
            least = max(
                (place + 1 for place, one in enumerate(arguments) if isinstance(one, Array)), default=0
            )
            counts = [
                n for n in range(least, len(arguments)) if len(flatten(arguments[:n])) == len(flatten(result))
            ]
            gradients = regrouped(result, arguments[: counts[0]] if counts else arguments, rule)
            return gradients + [None] * (len(arguments) - len(gradients))

        return outputs, backward


class BothModes(CustomFunction):
    conventions = CONVENTIONS

    def counted(self, result: Any, inputs: list[Any], rule: Any) -> list[Any]:
        given = [one for one in inputs if one is not None]
        if len(given) < len(inputs) and len(flatten(result)) == len(flatten(given)):
            gradients = iter(regrouped(result, given, rule))
            return [None if one is None else next(gradients) for one in inputs]
        return regrouped(result, inputs, rule)

    def zero(self, primal: Any) -> Any:
        found = super().zero(primal)
        return tensor(found) if isinstance(found, Array) else found


def custom_gradient(f: Any = MISSING) -> Any:
    return Builtin("tensorflow.custom_gradient", CustomGradient) if f is MISSING else CustomGradient(f)


def both_modes(
    vjp_fwd: Any = None, vjp_bwd: Any = None, jvp_fn: Any = None, nondiff_argnums: Any = ()
) -> Builtin:
    return Builtin(
        "custom_gradient", lambda f: BothModes(f, nondiff_argnums, jvp=jvp_fn, fwd=vjp_fwd, bwd=vjp_bwd)
    )


class CustomOperator(FunctionOperator):
    dialect = "tensorflow"
    flavor = TENSORFLOW

    def prepare(self) -> None:
        super().prepare()
        if isinstance(self.function, CustomGradient):
            self.higher_order = "optional"
