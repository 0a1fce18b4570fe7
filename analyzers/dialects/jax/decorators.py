"""What `jax.custom_jvp`, `custom_vjp` and `custom_gradient` make, and how JAX's engine calls their rules."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from analyzers.dialects.jax import contract
from analyzers.dialects.jax.custom import Backward, CustomFunction, WithGradient, pair
from analyzers.dialects.returns import return_span
from analyzers.interpreter.arrays import Array, leaves
from analyzers.interpreter.calls import call, invoke
from analyzers.interpreter.outcomes import Unsupported
from analyzers.interpreter.state import run
from analyzers.interpreter.values import MISSING, Builtin, Namespace
from analyzers.runtime.contract import Breach, Miscount, Offence
from analyzers.runtime.engine import is_inexact, without_unused
from analyzers.vocabulary.jax.avals import aval_of, float0_like, symbolic_zero
from analyzers.vocabulary.jax.eras import era_of
from analyzers.vocabulary.jax.flavor import zeros_like
from analyzers.vocabulary.jax.linearity import Flaw
from analyzers.vocabulary.jax.trees import in_order, map_known, map_tree
from analyzers.vocabulary.lifting import known

#: The methods that each decorator's result has.
METHODS = {"custom_jvp": ("defjvp", "defjvps"), "custom_vjp": ("defvjp",)}


def is_strict() -> bool:
    return era_of(run.project).is_strict


@dataclass(eq=False)
class JaxFunction(CustomFunction):
    """JAX flattens every tree that it passes between the caller and the rules, which sorts dictionaries."""

    decorator: str = ""

    def entered(self, arguments: list[Any]) -> list[Any]:
        static = self.static
        return [value if place in static else in_order(value) for place, value in enumerate(arguments)]

    def forward(self, arguments: list[Any]) -> Any:
        return in_order(super().forward(self.entered(arguments)))

    def zero(self, primal: Any) -> Any:
        def one(leaf: Any) -> Any:
            if not isinstance(leaf, contract.NUMERIC):
                return None
            if self.symbolic_zeros:
                return symbolic_zero(leaf)
            return float0_like(leaf) if aval_of(leaf).dtype.kind in "bi" and is_strict() else zeros_like(leaf)

        return map_tree(one, primal)

    def filled(self, primal: Any, tangent: Any) -> Any:
        def one(leaf: Any, given: Any) -> Any:
            return given if isinstance(leaf, Array) and is_inexact(leaf) and given else self.zero(leaf)

        return self.zero(primal) if tangent is None else map_tree(one, primal, tangent)

    def pushed(self, arguments: list[Any], tangents: list[Any]) -> tuple[Any, Any]:
        arguments = self.entered(arguments)
        if not is_strict():
            outputs, pushed = in_order(super().pushed(arguments, tangents))
            return outputs, pushed
        primals, span = self.dynamic(arguments), return_span(self.jvp)
        contract.check_arguments(primals, return_span(self.inner))
        if self.jvps is not None and len(self.jvps) != len(primals):
            message = f"has {len(self.jvps)} rule(s) in `defjvps` for {len(primals)} argument(s)"
            raise Miscount(len(self.jvps), len(primals), self.declared_at, message)
        outputs, pushed = in_order(super().pushed(arguments, tangents))
        if self.jvps is not None and not any(self.jvps):
            raise Unsupported("`defjvps` without any rule is not modelled")
        contract.check_tangents(outputs, pushed, primals, span)
        return outputs, pushed

    def summed(self, primals: list[Any], outputs: Any, terms: list[Any]) -> Any:
        for term in terms if is_strict() else ():
            # Terms are added without broadcasting.
            contract.check_tangents(outputs, term, primals, self.declared_at)
        if len(terms) > 1 and is_strict() and not all(map(is_inexact, leaves(outputs))):
            raise Breach(
                "has several rules in `defjvps`, whose float0 tangents cannot be added", self.declared_at
            )
        return super().summed(primals, outputs, terms)

    def check_transpose(self, flaw: Flaw) -> None:
        if is_strict():
            raise contract.not_linear(flaw)

    def started(self, arguments: list[Any], live: list[Array]) -> tuple[Any, Callable[[Any], Any], Any]:
        """The outputs, the function from their cotangents to what the rule returns, and that rule."""

        def primal(leaf: Any) -> Namespace:
            return Namespace({"value": leaf, "perturbed": any(leaf is one for one in live)})

        given, static = list(arguments), self.static
        for place in set(range(len(given))) - set(static) if self.symbolic_zeros else ():
            given[place] = map_tree(primal, given[place])
        outputs, residuals = in_order(pair(invoke(self.fwd, given, {}), self.fwd, "the residuals"))
        if is_strict():
            contract.check_residuals(residuals, arguments, return_span(self.fwd))
        return outputs, partial(call, self.bwd, *self.constants(arguments), residuals), self.bwd

    def pull_for(self, arguments: list[Any], live: list[Array]) -> tuple[Any, Backward]:
        arguments = self.entered(arguments)
        inputs = self.dynamic(arguments)
        if is_strict():
            contract.check_arguments(inputs, return_span(self.inner))
        outputs, ask, rule = self.started(arguments, live)

        def backward(cotangents: Any) -> list[Any]:
            result = known(ask(cotangents))
            gradients = self.counted(result, inputs, rule)
            if not is_strict():
                return gradients
            pairs = zip(inputs, result, strict=True)
            return [contract.gradients_for(one, gradient, live, return_span(rule)) for one, gradient in pairs]

        return outputs, backward

    def cotangents(self, outputs: Any, flat: Sequence[Array | None]) -> Any:
        if self.symbolic_zeros and any(used := without_unused(flat)):
            flat = used
        remaining = iter(flat)
        return map_known(
            lambda leaf: (next(remaining) if isinstance(leaf, Array) else None) or self.zero(leaf), outputs
        )

    def refuse(self, message: str) -> None:
        if is_strict():
            self.refusal = self.refusal or Breach(message, run.span, kind=Offence.DECLARATION)

    def defjvps(self, *jvps: Any) -> None:
        if self.static:
            self.refuse("is declared with both `defjvps` and `nondiff_argnums`, which JAX refuses")
        super().defjvps(*jvps)

    def defvjp(self, fwd: Any, bwd: Any, symbolic_zeros: bool = False, optimize_remat: bool = False) -> None:
        if symbolic_zeros and optimize_remat:
            self.refuse("is declared with both `symbolic_zeros` and `optimize_remat`, which JAX refuses")
        super().defvjp(fwd, bwd, symbolic_zeros)

    def attribute(self, name: str) -> Any:
        is_foreign = self.decorator in METHODS and name not in METHODS[self.decorator]
        if is_foreign and any(name in names for names in METHODS.values()):
            if isinstance(self.inner, JaxFunction):
                return self.inner.attribute(name)
            self.refuse(f"is declared with `{name}`, which a `{self.decorator}` does not have")
        return super().attribute(name)


class JaxWithGradient(JaxFunction, WithGradient):
    def started(self, arguments: list[Any], live: list[Array]) -> tuple[Any, Callable[[Any], Any], Any]:
        outputs, rule = self.run(arguments)

        def ask(cotangents: Any) -> Any:
            result = known(call(rule, cotangents))
            alone = len(arguments) == 1 and not (isinstance(result, tuple | list) and len(result) == 1)
            return [result] if alone else result

        return in_order(outputs), ask, rule


def decorated(
    decorator: str, fun: Any = MISSING, nondiff_argnums: Any = (), nondiff_argnames: Any = ()
) -> Any:
    if fun is MISSING:

        def late(fun: Any) -> Any:
            function = decorated(decorator, fun, nondiff_argnums, nondiff_argnames)
            function.refuse(f"is declared by calling `{decorator}` without its function; use `partial`")
            return function

        return Builtin(f"jax.{decorator}", late)
    # JAX takes a zero for no places at all.
    function = JaxFunction(fun, nondiff_argnums or (), nondiff_argnames or (), decorator=decorator)
    if isinstance(function.nondiff_argnums, int):
        function.refuse("is declared with an integer as `nondiff_argnums`, which must be a sequence")
    return function
