"""What `custom_jvp`, `custom_vjp` and `custom_gradient` make, and how the engine calls their rules."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, ClassVar

from analyzers.dialects.operator import Parameter, parameters_of
from analyzers.dialects.returns import return_span
from analyzers.interpreter.arrays import Array, leaves, map_leaves
from analyzers.interpreter.calls import call, invoke
from analyzers.interpreter.containers import iterate
from analyzers.interpreter.operations import binary
from analyzers.interpreter.outcomes import Raised, Unsupported
from analyzers.interpreter.values import MISSING, Builtin, Namespace, Object, Partial
from analyzers.runtime.contract import Breach, Conventions, Miscount
from analyzers.runtime.engine import FlatPullback, apply_custom, transpose
from analyzers.vocabulary.jax.avals import Zero, symbolic_zero
from analyzers.vocabulary.jax.flavor import zeros_like
from analyzers.vocabulary.jax.primitives import Primitive
from analyzers.vocabulary.jax.transforms import CONVENTIONS
from analyzers.vocabulary.jax.trees import map_tree
from analyzers.vocabulary.lifting import known, to_ints
from analyzers.vocabulary.wrappers import Wrapped, unwrapped
from autograd_core import Tensor

#: From the cotangents, nested like the outputs, to one gradient for each differentiable argument.
Backward = Callable[[Any], list[Any]]

#: The tangents of the forward-mode rules that are running.
_tangents: list[Tensor] = []


@contextmanager
def pushing(tangents: Any) -> Iterator[None]:
    count = len(_tangents)
    _tangents.extend(leaf.tensor for leaf in leaves(tangents))
    try:
        yield
    finally:
        del _tangents[count:]


def is_tangent(arrays: Sequence[Array]) -> bool:
    """Whether one of these was computed from a tangent of a running rule."""
    sought, seen = set(map(id, _tangents)), set()
    pending = [array.tensor for array in arrays] if sought else []
    while pending:
        tensor = pending.pop()
        if id(tensor) in sought:
            return True
        if id(tensor) not in seen and tensor.origin is not None:
            seen.add(id(tensor))
            pending.extend(tensor.origin[1])
    return False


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
    attributes: dict[str, Any] = field(default_factory=dict)
    conventions: ClassVar[Conventions] = CONVENTIONS

    @property
    def modes(self) -> tuple[Any, ...]:
        has_jvp = self.jvp is not None or self.jvps is not None
        return ("vjp",) * (self.bwd is not None) + ("jvp",) * has_jvp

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
        for parameter in named_parameters(self.inner)[len(arguments) :]:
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
            if self.symbolic_zeros:
                return symbolic_zero(leaf)
            return leaf.like(zeros_like(leaf).tensor) if isinstance(leaf, Array) else zeros_like(leaf)

        return map_tree(one, primal)

    def push(self, arguments: list[Any], tangents: list[Any]) -> tuple[Any, Any]:
        """`tangents` has one for each differentiable argument, or None where it is constant."""
        primals = self.dynamic(arguments)
        filled = [self.zero(x) if t is None else t for x, t in zip(primals, tangents, strict=True)]
        with pushing(tangents):
            if self.jvps is None:
                result = call(self.jvp, *self.constants(arguments), tuple(primals), tuple(filled))
                outputs, pushed = pair(result, self.jvp, "its tangent")
                return outputs, without_zeros(pushed)
            outputs, total = self.call(arguments, {}), None
            for rule, tangent in zip(self.jvps, filled, strict=False):
                if rule is not None:
                    term = call(rule, tangent, outputs, *primals)
                    total = term if total is None else map_tree(lambda a, b: binary("+", a, b), total, term)
            return outputs, total

    def pull(self, arguments: list[Any]) -> tuple[Any, Backward]:
        given, static = list(arguments), self.static
        for place in set(range(len(given))) - set(static) if self.symbolic_zeros else ():
            given[place] = map_tree(lambda leaf: Namespace({"value": leaf, "perturbed": True}), given[place])
        outputs, residuals = pair(invoke(self.fwd, given, {}), self.fwd, "the residuals")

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
        # A function that a rule applies to tangents is transposed as it is written.
        if not self.modes or ("vjp" not in self.modes and is_tangent(inputs)):
            return self.forward(given)

        def reverse(cotangents: list[Array | None]) -> list[Any]:
            outputs, backward = self.pull(given)
            return per_leaf(dynamic, backward(nested_like(outputs, cotangents)))

        def linear(tangents: list[Array]) -> list[Any]:
            remaining = iter(tangents)
            nested = [map_leaves(lambda leaf: next(remaining), x) if leaves(x) else None for x in dynamic]
            return per_leaf(*self.push(given, nested))

        pull: FlatPullback = reverse if "vjp" in self.modes else transpose(linear, inputs, self.conventions)
        return apply_custom(inputs, lambda: self.forward(given), lambda outputs: pull, self.conventions)

    def defjvp(self, jvp: Any, symbolic_zeros: bool = False) -> Any:
        self.jvp, self.jvps, self.symbolic_zeros = jvp, None, symbolic_zeros
        return jvp

    def defjvps(self, *jvps: Any) -> None:
        self.jvp, self.jvps = None, list(jvps)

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


def custom_function(fun: Any = MISSING, nondiff_argnums: Any = (), nondiff_argnames: Any = ()) -> Any:
    if fun is MISSING:
        return Builtin("jax.custom_jvp", lambda fun: CustomFunction(fun, nondiff_argnums, nondiff_argnames))
    return CustomFunction(fun, nondiff_argnums, nondiff_argnames)
