"""One call of a `torch.library` operator, which has its own ways with lists, defaults and keywords."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from analyzers.dialects.operator import Parameter
from analyzers.dialects.returns import return_span
from analyzers.dialects.torch.calling import Invocation, Rules, as_results, is_tensor, needs_gradient
from analyzers.dialects.torch.context import Context
from analyzers.interpreter.arrays import Array, leaves
from analyzers.interpreter.calls import call, invoke
from analyzers.interpreter.outcomes import Raised
from analyzers.runtime.contract import Breach, Miscount, Offence
from analyzers.vocabulary.lifting import known


def is_tensor_list(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(map(is_tensor, value))


def flat(values: Sequence[Any]) -> list[Any]:
    return [item for value in values for item in (value if is_tensor_list(value) else [value])]


def nested(items: Iterator[Any], models: Sequence[Any]) -> list[Any]:
    """The reverse of `flat(models)`."""
    return [[next(items) for _ in model] if is_tensor_list(model) else next(items) for model in models]


def is_default(value: Any, parameter: Parameter) -> bool:
    return isinstance(value, int | float | str | None) and bool(value == parameter.default)


class RegisteredInvocation(Invocation):
    def __init__(
        self,
        rules: Rules,
        context: Context,
        parameters: Sequence[Parameter],
        arguments: list[Any],
        keywords: dict[str, Any],
    ) -> None:
        """`arguments` and the keyword-only `keywords` have their defaults filled in."""
        self.arguments = [list(one) if isinstance(one, tuple) and leaves(one) else one for one in arguments]
        # The dispatcher drops trailing defaults, so the engine never learns of them.
        self.passed = self.arguments[:]
        while 0 < len(self.passed) <= len(parameters) and is_default(
            self.passed[-1], parameters[len(self.passed) - 1]
        ):
            self.passed.pop()
        super().__init__(rules, context, flat(self.passed), keywords)
        context.attributes["needs_input_grad"] = tuple(nested(map(needs_gradient, self.inputs), self.passed))
        self.returned: list[Any] = []

    def compute(self) -> Any:
        return invoke(self.rules.forward, self.arguments, self.keywords)

    def set_up(self, outputs: Any) -> None:
        if self.rules.setup:
            extra = {"keyword_only_inputs": self.keywords} if self.keywords else {}
            call(self.rules.setup, ctx=self.context, inputs=tuple(self.arguments), output=outputs, **extra)

    def flattened(self, outputs: Any) -> list[Any]:
        self.returned = as_results(outputs)
        return flat(self.returned)

    def outputs(self) -> Any:
        outputs = nested(iter(self.results), self.returned)
        return outputs[0] if self.is_single else tuple(outputs)

    def check_forward(self, is_tracked: bool) -> None:
        storages = [array.storage for array in leaves(self.arguments)]
        for out in leaves(self.results) if self.rules.forbids_aliases else ():
            if out.storage in storages:
                message = "an output of a custom operator shares memory with an input or another output"
                raise Raised("RuntimeError", message, return_span(self.rules.forward))
            storages.append(out.storage)
        super().check_forward(is_tracked)

    def pulled(self, upstream: list[Array | None]) -> list[Any]:
        gradients = super().pulled(nested(iter(upstream), self.returned))
        if not any(map(is_tensor_list, [*self.passed, *self.returned])):
            return gradients
        span = return_span(self.rules.backward)
        if len(gradients) != len(self.passed):
            raise Miscount(len(gradients), len(self.passed), span)
        found: list[Any] = []
        for place, (value, gradient) in enumerate(zip(self.passed, gradients, strict=True), 1):
            if is_tensor_list(value) and not (
                isinstance(known(gradient), list) and len(gradient) == len(value)
            ):
                message = f"returns no list of {len(value)} gradients for argument {place}, a list of tensors"
                raise Breach(message, span, kind=Offence.COUNT)
            found += gradient if is_tensor_list(value) else [gradient]
        return found

    def by_argument(self, gradients: list[Array | None]) -> list[Any]:
        return nested(iter(gradients), self.passed)
