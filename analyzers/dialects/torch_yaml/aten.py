"""ATen's dispatcher: finds what computes an operator, in the vocabulary or else in the repository."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, cached_property, partial
from typing import Any

from analyzers.dialects.torch_yaml import decompositions
from analyzers.dialects.torch_yaml.checkout import Checkout
from analyzers.dialects.torch_yaml.framework import ATEN, MEMORY_FORMAT, SPARE_HELPERS
from analyzers.dialects.torch_yaml.iterators import fill
from analyzers.dialects.torch_yaml.modules import Modules
from analyzers.dialects.torch_yaml.natives import Natives, callable_of, composite
from analyzers.dialects.torch_yaml.schemas import Options, Schema, common_names, dtype_among
from analyzers.dialects.torch_yaml.trusted import trusted_backward
from analyzers.interpreter.arrays import Array
from analyzers.interpreter.calls import invoke
from analyzers.interpreter.library import lookup
from analyzers.interpreter.outcomes import OverBudget, Unsupported
from analyzers.interpreter.state import run
from analyzers.interpreter.values import MISSING, Builtin
from analyzers.limits import CALL_DEPTH
from analyzers.vocabulary.aten import BY_NAME
from analyzers.vocabulary.cpp.sources import Definition, Framework
from analyzers.vocabulary.torch import TORCH

#: Takes every argument of a schema, by name.
Implementation = Callable[[dict[str, Any]], Any]

#: ATen writes `linalg_inv` for Python's `linalg.inv`.
_SUBMODULES = ("linalg", "special", "fft")
_REDUCTIONS = ("none", "mean", "sum")
_QUALIFIER = re.compile(r"(::)?((at|torch)::)?(native::)?")


@cache
def in_python(name: str) -> Builtin | None:
    """The vocabulary's function for an ATen name, with Python's signature."""
    module, _, rest = name.partition("_")
    found = lookup(f"torch.{module}.{rest}") if module in _SUBMODULES else lookup(f"torch.ops.aten.{name}")
    return found if isinstance(found, Builtin) else None


@cache
def _shape_of_call(function: Builtin) -> tuple[int, list[str]]:
    """How many arguments it takes by position, and which only by keyword."""
    declared = inspect.signature(function.function).parameters.values()
    if any(each.kind is each.VAR_POSITIONAL for each in declared):
        return 0, []
    count = sum(each.kind is each.POSITIONAL_OR_KEYWORD for each in declared)
    return count, [each.name for each in declared if each.kind is each.KEYWORD_ONLY]


def _by_position(function: Builtin, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    """C++ passes by position what Python takes by keyword only."""
    keywords = keywords | dtype_among(arguments)
    positional = [each for each in arguments if not isinstance(each, Options)]
    count, keyword_only = _shape_of_call(function)
    if count < len(positional) <= count + len(keyword_only):
        keywords |= zip(keyword_only, positional[count:], strict=False)
        del positional[count:]
    return invoke(function, positional, keywords)


def _by_schema(function: Builtin, schema: Schema, named: dict[str, Any]) -> Any:
    positional, keywords = [], {}
    for each in schema.arguments:
        value = named[each.name]
        if each.name == "reduction" and function.name.startswith("torch.nn.functional"):
            keywords[each.name] = _REDUCTIONS[value]
        elif each.default is MISSING and not each.keyword_only:
            positional.append(value)
        # Python's signature may order the optional arguments otherwise, or lack some.
        elif isinstance(value, Array) or value != each.taking(each.default):
            keywords[each.name] = value
    return invoke(function, positional, keywords)


class Aten:
    """Each operator under review has one, so that what it learns affects no other."""

    def __init__(self, checkout: Checkout, device: str = "CPU") -> None:
        self.checkout = checkout
        self.natives = Natives(checkout, lambda: self.framework, device)
        #: The operators whose implementation is under review, and so stands alone.
        self.pinned: dict[str, Callable[[Schema], Implementation | None]] = {}
        #: The calls of these operators are kept here.
        self.watched: dict[str, list[tuple[Schema, dict[str, Any]]]] = {}
        self._working: dict[Schema, Implementation] = {}
        self._active: list[Schema] = []

    @cached_property
    def framework(self) -> Framework:
        stub = Builtin("a stub", lambda name: Builtin(name, partial(self.natives.run_stub, name)))
        return replace(
            ATEN,
            names={**ATEN.names, "gradvet_stub": stub},
            spare_name=self._spare_name,
            spare_method=self._spare_method,
            own_name=self._qualified,
        )

    @cached_property
    def python(self) -> Modules:
        return decompositions.python_of(self.checkout, self.function)

    def _qualified(self, name: str) -> Any:
        """`at::f` is the operator, even in the file that defines `at::native::f`."""
        found = re.fullmatch(r"(?:::)?(?:at|torch)::(\w+)", name)
        return self.function(found[1]) if found else MISSING

    def _spare_name(self, name: str) -> Any:
        short = _QUALIFIER.sub("", name, 1)
        if name.endswith("::blendv"):  # Kernels call it through an alias of their own.
            return ATEN.names["Vectorized"].attribute("blendv")
        if kernel := self.natives.kernels.get(short):
            return callable_of([kernel])
        return SPARE_HELPERS.get(short) or self.function(short)

    def _spare_method(self, name: str, owner: Any, *arguments: Any, **keywords: Any) -> Any:
        if not isinstance(owner, Array) or owner.flavor is not TORCH:
            return NotImplemented
        name = name.removesuffix("_symint").removeprefix("sym_")
        if name not in TORCH.methods and self.function(name) is MISSING:
            return NotImplemented
        return self._call(name, _as_method(name), owner, *arguments, **keywords)

    def function(self, name: str) -> Any:
        """The operator of this name, or MISSING."""
        name = name.removesuffix("_symint")
        if in_python(name) or self.checkout.natives(name):
            return Builtin(name, partial(self._call, name, in_python(name)))
        if name.endswith("_out") and (function := self.function(name[:-4])) is not MISSING:
            return Builtin(name, partial(self._call_out, name, function))
        return MISSING

    def _call_out(self, name: str, function: Builtin, out: Array, *arguments: Any) -> Array:
        for native in self.checkout.natives(function.name) if function.name in self.pinned else ():
            named = native.schema.bind([*arguments, out], {})
            if named is not None and (implementation := self.natives.implementation(native)):
                implementation(named)
                return out
        fill(out, invoke(function, list(arguments), {}))
        return out

    def _call(self, name: str, plain: Builtin | None, /, *arguments: Any, **keywords: Any) -> Any:
        arguments = tuple(each for each in arguments if each is not MEMORY_FORMAT)
        stop = Unsupported(f"this call of `{name}` fits none of its schemas")
        if plain and name not in self.pinned and name not in self.watched and name not in BY_NAME:
            try:
                return _by_position(plain, arguments, keywords)
            except Unsupported as error:
                stop = error
        for native in self.checkout.natives(name):
            if (named := native.schema.bind(arguments, keywords)) is not None:
                return self.apply(native.schema, named)
        if plain and name in BY_NAME:
            return _by_position(plain, arguments, keywords)
        raise stop

    def apply(self, schema: Schema, named: dict[str, Any]) -> Any:
        if schema.name in self.watched:
            self.watched[schema.name].append((schema, named))
        if len(self._active) > CALL_DEPTH // 4:
            raise OverBudget("its calls nest too deeply", run.span)
        self._active.append(schema)
        try:
            return self._working[schema](named) if schema in self._working else self._find(schema, named)
        finally:
            self._active.pop()

    def _find(self, schema: Schema, named: dict[str, Any]) -> Any:
        """The first implementation that can be run is kept."""
        stops = []
        for implementation in self.implementations(schema) if self._active.count(schema) == 1 else ():
            try:
                result = _checked(schema, implementation, named)
            except Unsupported as stop:
                stops.append(stop)
            else:
                self._working[schema] = partial(_checked, schema, implementation)
                return result
        raise stops[0] if stops else Unsupported(f"`{schema.name}` has no code that gradvet can read")

    def implementations(self, schema: Schema) -> Iterator[Implementation]:
        name = schema.name
        if name in self.pinned:
            yield from filter(None, [self.pinned[name](schema)])
            return
        if name in BY_NAME:
            yield lambda named: invoke(Builtin(name, BY_NAME[name]), [], common_names(named))
        if function := in_python(name):
            yield partial(_by_schema, function, schema)
        if schema.is_in_place:
            yield partial(self._in_place, schema)
        if name.startswith("_foreach_"):
            yield partial(self._for_each, schema)
            return
        # A composite backward is the very code that runs, where a decomposition only claims to match it.
        sources = [self.in_python, self.in_cpp][:: -1 if self.composites(name) else 1]
        yield from filter(None, (source(schema) for source in sources))
        yield from filter(None, [trusted_backward(self.checkout, schema, self.apply)])

    def in_python(self, schema: Schema) -> Implementation | None:
        found = next(decompositions.decompositions_of(self.checkout, schema), None)
        return self.as_python(found, schema) if found else None

    def as_python(self, decomposition: decompositions.Decomposition, schema: Schema) -> Implementation:
        return lambda named: decompositions.as_python_calls(
            decompositions.function_of(self.python, decomposition), schema, named
        )

    def in_cpp(self, schema: Schema) -> Implementation | None:
        own = [each for each in self.checkout.natives(schema.name) if each.schema.overload == schema.overload]
        return self.natives.implementation(own[0]) if own else None

    def composites(self, name: str) -> list[Definition]:
        """The C++ of a backward that is written in other operators, and that the vocabulary does not know."""
        if "backward" not in name or name in BY_NAME or name in self.pinned or in_python(name):
            return []
        functions = dict.fromkeys(filter(None, map(composite, self.checkout.natives(name))))
        return [each for function in functions for each in self.natives.definitions(function)]

    def _in_place(self, schema: Schema, named: dict[str, Any]) -> Any:
        result = self.apply(_without_underscore(schema), named)
        target = named[schema.arguments[0].name]
        fill(target, result)
        return target

    def _for_each(self, schema: Schema, named: dict[str, Any]) -> Any:
        if (function := self.function(schema.name.removeprefix("_foreach_"))) is MISSING:
            raise Unsupported(f"`{schema.name}` has no code that gradvet can read")
        count = len(next(value for value in named.values() if isinstance(value, list)))
        columns = [value if isinstance(value, list) else [value] * count for value in named.values()]
        return [invoke(function, list(row), {}) for row in zip(*columns, strict=True)]


@cache
def _as_method(name: str) -> Builtin | None:
    return Builtin(f"torch.Tensor.{name}", TORCH.methods[name]) if name in TORCH.methods else None


@cache
def _without_underscore(schema: Schema) -> Schema:
    return replace(schema, name=schema.name[:-1])


def _checked(schema: Schema, implementation: Implementation, named: dict[str, Any]) -> Any:
    result = implementation(named)
    several = isinstance(result, list | tuple)
    if several != (schema.returns_list or len(schema.outputs) > 1) or (
        several and not schema.returns_list and len(result) != len(schema.outputs)
    ):
        raise Unsupported(f"what gradvet knows as `{schema.name}` has other results than its schema")
    return list(result) if schema.returns_list else tuple(result) if several else result
