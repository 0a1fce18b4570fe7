"""Equinox's `filter_custom_jvp` and `filter_custom_vjp`, which pass anything that is no array through."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from analyzers.dialects.jax import contract
from analyzers.dialects.jax.custom import Backward, pair
from analyzers.dialects.jax.keyworded import Keyworded, names_of
from analyzers.dialects.returns import return_span
from analyzers.interpreter.arrays import Array, leaves
from analyzers.interpreter.calls import invoke
from analyzers.interpreter.outcomes import Unsupported
from analyzers.interpreter.values import MISSING, Builtin
from analyzers.runtime.contract import Breach, Offence
from analyzers.runtime.engine import is_inexact
from analyzers.vocabulary.jax.linearity import Flaw
from analyzers.vocabulary.jax.trees import children, in_order, map_known
from analyzers.vocabulary.lifting import known


class Filtered(Keyworded):
    def setters(self) -> dict[str, Callable[..., None]]:
        raise NotImplementedError

    def attribute(self, name: str) -> Any:
        if name in ("defjvp", "defvjp"):
            raise Unsupported(f"Equinox's deprecated `{name}` is not modelled")
        setter = self.setters().get(name)
        return Builtin(name, setter) if setter else self.attributes.get(name, MISSING)


class FilteredJvp(Filtered):
    def setters(self) -> dict[str, Callable[..., None]]:
        return {"def_jvp": lambda fn_jvp: setattr(self, "jvp", fn_jvp)}

    def pushed(self, arguments: list[Any], tangents: list[Any]) -> tuple[Any, Any]:
        primals = self.by_position(arguments)
        filled = [self.filled(x, t) for x, t in zip(primals, tangents, strict=True)]
        result = invoke(
            self.jvp, in_order([tuple(primals), tuple(filled)]), self.by_name(arguments, self.jvp)
        )
        return pair(result, self.jvp, "its tangent")

    def check_transpose(self, flaw: Flaw) -> None:
        raise contract.not_linear(flaw)


class FilteredVjp(Filtered):
    """Only its first argument is differentiated."""

    fixed = (10**6, 0)

    def setters(self) -> dict[str, Callable[..., None]]:
        return {
            "def_fwd": lambda fn_fwd: setattr(self, "fwd", fn_fwd),
            "def_bwd": lambda fn_bwd: setattr(self, "bwd", fn_bwd),
        }

    @property
    def modes(self) -> tuple[Any, ...]:
        return ("vjp",) if self.fwd and self.bwd else ()

    def taken_by_position(self) -> int | None:
        return None if names_of(self.bwd, "*") else len(names_of(self.bwd, "plain")) - 3

    def dynamic(self, arguments: Any) -> list[Any]:
        return list(arguments[:1])

    def constants(self, arguments: Any) -> list[Any]:
        return []  # Unlike JAX's static arguments, they may be traced.

    @property
    def static(self) -> list[int]:
        return list(range(1, len(self.parameters())))

    def pull_for(self, arguments: list[Any], live: list[Array]) -> tuple[Any, Backward]:
        first, *rest = self.by_position(arguments)
        given = [in_order(first), *rest]
        perturbed = map_known(lambda leaf: any(leaf is one for one in live), first)
        result = invoke(self.fwd, [perturbed, *given], self.by_name(arguments, self.fwd))
        outputs, residuals = pair(result, self.fwd, "the residuals")

        def backward(cotangents: Any) -> list[Any]:
            floats = map_known(
                lambda one: one if isinstance(one, Array) and is_inexact(one) else None, cotangents
            )
            keywords = self.by_name(arguments, self.bwd)
            gradient = known(invoke(self.bwd, [residuals, floats, perturbed, *given], keywords))
            if leaves(first) and len(children(first) or ()) != len(children(gradient) or ()):
                message = "returns a gradient that is not nested like its first argument"
                raise Breach(message, return_span(self.bwd), kind=Offence.COUNT)
            return [contract.gradients_for(first, gradient, live, return_span(self.bwd))]

        return outputs, backward
