"""A function with custom rules, as JAX and the frameworks that follow it call them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial, reduce
from typing import Any, ClassVar

from analyzers.dialects.operator import Parameter, parameters_of
from analyzers.dialects.returns import return_span
from analyzers.interpreter.arrays import Array, leaves, map_leaves
from analyzers.interpreter.calls import call, invoke
from analyzers.interpreter.containers import iterate
from analyzers.interpreter.operations import binary
from analyzers.interpreter.outcomes import Raised, Unsupported
from analyzers.interpreter.state import run
from analyzers.interpreter.values import MISSING, Builtin, Object, Partial
from analyzers.runtime.contract import Breach, Conventions, Miscount
from analyzers.runtime.engine import FlatPullback, apply_custom, is_inexact, transpose
from analyzers.runtime.recording import recorder
from analyzers.syntax.tree import Span
from analyzers.vocabulary.jax.avals import Zero
from analyzers.vocabulary.jax.flavor import zeros_like
from analyzers.vocabulary.jax.linearity import Flaw, following, is_tangent
from analyzers.vocabulary.jax.primitives import Primitive
from analyzers.vocabulary.jax.staging import is_tracer
from analyzers.vocabulary.jax.transforms import CONVENTIONS, IN_FORWARD_MODE
from analyzers.vocabulary.jax.trees import is_module, known_leaves, map_tree
from analyzers.vocabulary.lifting import known, to_ints
from analyzers.vocabulary.wrappers import Wrapped, unwrapped

#: From the cotangents, nested like the outputs, to one gradient for each differentiable argument.
Backward = Callable[[Any], list[Any]]


def without_zeros(value: Any) -> Any:
    """`value` with None for each symbolic zero."""
    if isinstance(value, dict):
        return {key: without_zeros(item) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return [without_zeros(item) for item in value]
    return None if isinstance(known(value), Zero) else value


def per_leaf(model: Any, values: Any) -> list[Any]:
    """One entry of `values` for each array in `model`. None stands for a whole subtree."""
    if isinstance(model, Array) or not leaves(model):
        return [values] * len(leaves(model))
    if isinstance(model, dict):
        values = [values.get(key) for key in model] if isinstance(values, dict) else values
        model = list(model.values())
    parts = [None] * len(model) if values is None else values
    if not isinstance(parts, list | tuple) or len(parts) != len(model):
        raise Breach("returns results that are not nested like the values that they belong to")
    return [one for item, part in zip(model, parts, strict=True) for one in per_leaf(item, part)]


def nested_like(model: Any, flat: Sequence[Array | None]) -> Any:
    remaining = iter(flat)
    return map_leaves(lambda leaf: next(remaining) or leaf.like(zeros_like(leaf).tensor), model)


def pair(result: Any, rule: Any, second: str) -> tuple[Any, Any]:
    if not isinstance(known(result), tuple | list) or len(result) != 2:
        raise Breach(f"does not return a pair of the output and {second}", return_span(rule))
    return known(result[0]), result[1]


def named_parameters(function: Any) -> list[Parameter]:
    """Those of a function that are still open after `partial`."""
    bound, keywords = 0, set[str]()
    while isinstance(function, Partial | Wrapped | CustomFunction):
        if isinstance(function, Partial):
            bound, keywords = bound + len(function.arguments), keywords | set(function.keywords)
        function = function.function if isinstance(function, Partial) else function.inner
    source = unwrapped(function)
    plain = {one.name for one in source.node.parameters if one.kind == "plain"} if source else set()
    return [one for one in parameters_of(source, bound) if one.name in plain - keywords] if source else []


@dataclass(eq=False)
class CustomFunction(Object):
    inner: Any
    nondiff_argnums: Any = ()
    nondiff_argnames: Any = ()
    jvp: Any = None
    #: With `defjvps`: one rule or None for each argument.
    jvps: list[Any] | None = None
    fwd: Any = None
    bwd: Any = None
    symbolic_zeros: bool = False
    #: The statement that gave it its rules.
    declared_at: Span | None = None
    #: Why the framework would not accept the declaration.
    refusal: Breach | None = None
    attributes: dict[str, Any] = field(default_factory=dict)
    conventions: ClassVar[Conventions] = CONVENTIONS

    @property
    def modes(self) -> tuple[Any, ...]:
        has_jvp = self.jvp is not None or self.jvps is not None
        return ("vjp",) * (self.bwd is not None) + ("jvp",) * has_jvp

    def parameters(self) -> list[Parameter]:
        return named_parameters(self.inner)

    @property
    def static(self) -> list[int]:
        names = [one.name for one in named_parameters(self.inner)] if self.nondiff_argnames else []
        return sorted({*to_ints(self.nondiff_argnums), *map(names.index, iterate(self.nondiff_argnames))})

    def dynamic(self, arguments: Sequence[Any]) -> list[Any]:
        static = self.static
        return [value for place, value in enumerate(arguments) if place not in static]

    def constants(self, arguments: Sequence[Any]) -> list[Any]:
        return [arguments[place] for place in self.static if place < len(arguments)]

    def completed(self, arguments: list[Any], keywords: dict[str, Any]) -> list[Any]:
        """Rules see every argument by position, defaults included."""
        rest, unused = [], dict(keywords)
        for parameter in self.parameters()[len(arguments) :]:
            rest.append(unused.pop(parameter.name, parameter.default))
            if rest[-1] is MISSING:
                raise Raised("TypeError", f"the argument `{parameter.name}` is missing")
        if unused:
            raise Unsupported("these keywords of a function with a custom rule are not understood")
        return [*arguments, *rest]

    def forward(self, arguments: list[Any]) -> Any:
        return invoke(self.inner, arguments, {})

    def zero(self, primal: Any) -> Any:
        def one(leaf: Any) -> Any:
            if not isinstance(leaf, Array | int | float | complex):
                return None
            return leaf.like(zeros_like(leaf).tensor) if isinstance(leaf, Array) else zeros_like(leaf)

        return map_tree(one, primal)

    def filled(self, primal: Any, tangent: Any) -> Any:
        return self.zero(primal) if tangent is None else tangent

    def summed(self, primals: list[Any], outputs: Any, terms: list[Any]) -> Any:
        return reduce(partial(map_tree, partial(binary, "+")), terms) if terms else None

    def pushed(self, arguments: list[Any], tangents: list[Any]) -> tuple[Any, Any]:
        primals = self.dynamic(arguments)
        filled = [self.filled(x, t) for x, t in zip(primals, tangents, strict=True)]
        if self.jvps is None:
            result = call(self.jvp, *self.constants(arguments), tuple(primals), tuple(filled))
            return pair(result, self.jvp, "its tangent")
        outputs, rules = self.call(arguments, {}), zip(self.jvps, filled, strict=False)
        terms = [call(rule, tangent, outputs, *primals) for rule, tangent in rules if rule is not None]
        return outputs, self.summed(primals, outputs, terms)

    def push(self, arguments: list[Any], tangents: list[Any]) -> tuple[Any, Any, Flaw | None]:
        """The outputs, their tangents, and what keeps the rule from being transposed.

        `tangents` has one for each differentiable argument, or None where it is constant.
        """
        with following(filter(is_inexact, leaves(tangents))) as descent:
            outputs, pushed = self.pushed(arguments, tangents)
        return outputs, without_zeros(pushed), descent.flaw_in(one.tensor for one in leaves(pushed))

    def check_transpose(self, flaw: Flaw) -> None:
        """Raises if the framework's reverse mode needs the forward-mode rule to be linear."""

    def cotangents(self, outputs: Any, flat: Sequence[Array | None]) -> Any:
        """What the backward is given, from one cotangent or None for each array among the outputs."""
        return nested_like(outputs, flat)

    def pull_for(self, arguments: list[Any], live: list[Array]) -> tuple[Any, Backward]:
        """`pull`, when only the `live` arrays among the arguments are differentiated."""
        return self.pull(arguments)

    def pull(self, arguments: list[Any]) -> tuple[Any, Backward]:
        outputs, residuals = pair(invoke(self.fwd, list(arguments), {}), self.fwd, "the residuals")

        def backward(cotangents: Any) -> list[Any]:
            result = call(self.bwd, *self.constants(arguments), residuals, cotangents)
            return self.counted(known(result), self.dynamic(arguments), self.bwd)

        return outputs, backward

    def counted(self, result: Any, inputs: list[Any], rule: Any) -> list[Any]:
        if not isinstance(result, tuple | list):
            raise Breach("does not return a tuple with one gradient for each argument", return_span(rule))
        if len(result) != len(inputs):
            message = f"returns a tuple of {len(result)} for {len(inputs)} differentiable argument(s)"
            raise Miscount(len(result), len(inputs), return_span(rule), message)
        return [without_zeros(one) for one in result]

    def call(self, arguments: list[Any], keywords: dict[str, Any]) -> Any:
        given = self.completed(arguments, keywords)
        dynamic = self.dynamic(given)
        inputs = leaves(dynamic)
        if any(map(is_module, known_leaves(dynamic))):
            raise Unsupported("a module as the argument of a custom rule is not modelled")
        # A function that a rule applies to tangents is transposed as it is written.
        if not self.modes or ("vjp" not in self.modes and is_tangent(inputs)):
            return self.forward(given)

        live = [one for one in inputs if one.tensor.requires_grad]
        has_static_tracer = any(map(is_tracer, leaves(self.constants(given))))

        def reverse(cotangents: list[Array | None]) -> list[Any]:
            if has_static_tracer:
                raise Breach("gets a tracer among its `nondiff_argnums` under `jit`, which JAX refuses")
            outputs, backward = self.pull_for(given, live)
            return per_leaf(dynamic, backward(self.cotangents(outputs, cotangents)))

        def linear(tangents: list[Array]) -> list[Any]:
            remaining = iter(tangents)
            nested = [map_leaves(lambda leaf: next(remaining), x) for x in dynamic]
            moving = [any(leaf is one for leaf in leaves(x) for one in live) for x in dynamic]
            outputs, pushed, flaw = self.push(
                given, [t if m else None for t, m in zip(nested, moving, strict=True)]
            )
            if flaw is not None and recorder() is not None and not IN_FORWARD_MODE.get():
                self.check_transpose(flaw)
            return per_leaf(outputs, pushed)

        pull: FlatPullback = reverse if "vjp" in self.modes else transpose(linear, inputs, self.conventions)
        return apply_custom(inputs, lambda: self.forward(given), lambda outputs: pull, self.conventions)

    def defjvp(self, jvp: Any, symbolic_zeros: bool = False) -> Any:
        self.jvp, self.jvps, self.symbolic_zeros = jvp, None, symbolic_zeros
        return jvp

    def defjvps(self, *jvps: Any) -> None:
        self.jvp, self.jvps, self.declared_at = None, list(jvps), run.span

    def defvjp(self, fwd: Any, bwd: Any, symbolic_zeros: bool = False, optimize_remat: bool = False) -> None:
        self.fwd, self.bwd, self.symbolic_zeros = fwd, bwd, symbolic_zeros

    def attribute(self, name: str) -> Any:
        methods: dict[str, Callable[..., Any]] = {
            "defjvp": self.defjvp,
            "defjvps": self.defjvps,
            "defvjp": self.defvjp,
        }
        if name == "fun":
            return self.inner
        if name == "primitive":
            return Primitive("custom_transforms", self.inner)
        return Builtin(name, methods[name]) if name in methods else self.attributes.get(name, MISSING)

    def set_attribute(self, name: str, value: Any) -> None:
        self.attributes[name] = value


class WithGradient(CustomFunction):
    """The function returns its output together with the function that pulls gradients back."""

    @property
    def modes(self) -> tuple[Any, ...]:
        return ("vjp",)

    def run(self, arguments: list[Any]) -> tuple[Any, Any]:
        return pair(invoke(self.inner, arguments, {}), self.inner, "its gradient function")

    def forward(self, arguments: list[Any]) -> Any:
        return self.run(arguments)[0]

    def pull(self, arguments: list[Any]) -> tuple[Any, Backward]:
        outputs, rule = self.run(arguments)

        def backward(cotangents: Any) -> list[Any]:
            result = known(call(rule, cotangents))
            alone = len(arguments) == 1 and not (isinstance(result, tuple | list) and len(result) == 1)
            return self.counted([result] if alone else result, arguments, rule)

        return outputs, backward
