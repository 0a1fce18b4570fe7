"""`tf.custom_gradient`, and TensorFlow Probability's decorator that takes the rules of both modes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from analyzers.dialects.jax.custom import Backward, CustomFunction, WithGradient
from analyzers.dialects.jax.functions import FunctionOperator
from analyzers.dialects.jax.keyworded import names_of
from analyzers.dialects.operator import Arguments, Pullback
from analyzers.dialects.returns import return_span
from analyzers.dialects.tensorflow.registered import CONVENTIONS
from analyzers.dialects.tensorflow.variables import Variable, supply, variables_of
from analyzers.interpreter.arrays import Array
from analyzers.interpreter.calls import call, invoke
from analyzers.interpreter.outcomes import Unsupported
from analyzers.interpreter.values import MISSING, Builtin
from analyzers.runtime.contract import Breach, Miscount, Offence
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
    #: While its operator is probed: the variables that the forward reads, and then their gradients.
    variables: Sequence[Array] = ()
    variable_gradients: Sequence[Any] = ()

    def ask(self, rule: Any, arguments: list[Any], cotangents: Any) -> Any:
        if not self.variables:
            return call(rule, *flatten(cotangents))
        result = invoke(rule, flatten(cotangents), {"variables": list(self.variables)})
        if not isinstance(known(result), tuple | list) or len(result) != 2:
            raise Breach(
                "does not return the gradients of its inputs and of its variables as a pair",
                return_span(rule),
            )
        self.variable_gradients = known(result[1])
        if not isinstance(self.variable_gradients, list) or len(result[1]) != len(self.variables):
            raise Breach("does not return a list with one gradient for each variable", return_span(rule))
        return result[0]

    def completed(self, arguments: list[Any], keywords: dict[str, Any]) -> list[Any]:
        """An argument that is left to its default is no input, and gets no gradient."""
        return super().completed(arguments, keywords)[: len(arguments) + len(keywords)]

    def pull(self, arguments: list[Any]) -> tuple[Any, Backward]:
        outputs, rule = self.run(arguments)
        takes_variables = "variables" in names_of(rule, "plain", "keyword")
        if recorder() and takes_variables:
            raise Unsupported(
                "in a caller, gradients for the variables that a forward reads are not modelled"
            )
        if self.variables and (source := unwrapped(rule)) and not (takes_variables or names_of(rule, "**")):
            message = "takes no `variables`, which TensorFlow requires when the forward reads a variable"
            raise Breach(message, source.node.span, kind=Offence.DECLARATION)
        if len(self.variables) > 1:
            raise Unsupported(
                "its forward reads several variables, and TensorFlow passes them in no fixed order"
            )

        def backward(cotangents: Any) -> list[Any]:
            result = known(self.ask(rule, arguments, cotangents))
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


class KerasGradient(CustomGradient):
    def ask(self, rule: Any, arguments: list[Any], cotangents: Any) -> Any:
        """A rule that cannot take `upstream` by position is written for the PyTorch backend."""
        source = unwrapped(rule)
        if (
            source
            and "upstream" not in source.defaults
            and "upstream"
            in [*names_of(rule, "plain")[len(flatten(cotangents)) :], *names_of(rule, "keyword")]
        ):
            return invoke(rule, list(arguments), {"upstream": cotangents})
        return super().ask(rule, arguments, cotangents)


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
    variables: Sequence[Variable] = ()

    def prepare(self) -> None:
        super().prepare()
        if isinstance(self.function, CustomGradient):
            self.higher_order = "optional"
            self.variables = list(variables_of(self.forwards[0].node, self.scope))
            self.parameters += [one.parameter for one in self.variables]
            if self.variables:
                self.called_as = []  # Its callers do not pass them.

    def given(self, arguments: Arguments) -> list[Any]:
        given = super().given(arguments)
        supply(self.variables, arguments)
        return given

    def vjp(self, arguments: Arguments, needed: frozenset[str]) -> tuple[Any, Pullback]:
        function, names = self.function, [one.parameter.name for one in self.variables]
        if not isinstance(function, CustomGradient) or not names:
            return super().vjp(arguments, needed)
        function.variables = [arguments[name] for name in names]
        outputs, pull = super().vjp(arguments, needed)
        return (
            outputs,
            lambda upstream: pull(upstream) | dict(zip(names, function.variable_gradients, strict=True)),
        )
