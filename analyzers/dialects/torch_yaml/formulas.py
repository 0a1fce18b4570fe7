"""Runs an entry: its forward, and its formulas with the names that PyTorch's generator gives them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import compress, pairwise
from typing import Any

from analyzers.dialects.operator import Arguments, Pullback
from analyzers.dialects.torch_yaml.aten import Aten
from analyzers.dialects.torch_yaml.entries import Entry
from analyzers.dialects.torch_yaml.settings import settings_of
from analyzers.interpreter.arrays import DTYPES, Array, leaves, map_leaves
from analyzers.interpreter.calls import call
from analyzers.interpreter.outcomes import Cause, Raised, Unsupported
from analyzers.interpreter.state import run
from analyzers.interpreter.values import Function, Object, Scope
from analyzers.runtime.engine import is_inexact
from analyzers.syntax import tree
from analyzers.syntax.cpp.tokens import Tokens, cover
from analyzers.vocabulary.cpp.numbers import Diverged
from analyzers.vocabulary.cpp.reach import reached
from analyzers.vocabulary.cpp.scopes import scope_of
from analyzers.vocabulary.cpp.sources import Definition, File
from autograd_core import ops

NAMESPACE = ("torch", "autograd", "generated", "details")
_AUTOMATIC = ("auto_linear", "auto_element_wise")


@contextmanager
def in_aten() -> Iterator[None]:
    """In code that a compiler took, an error is a gap in our reading, unless it is one of ATen's own."""
    try:
        with run.mode(guesses=False):
            yield
    except Raised as error:
        if (error.kind == "RuntimeError" or error.cause is Cause.NO_SUCH_AXIS) and not error.inferred:
            raise
        raise Unsupported(f"this C++ is not understood ({error.message})", error.span) from None
    except RecursionError:
        raise Unsupported("its calls nest too deeply") from None
    except Diverged:
        raise Unsupported("a branch on a whole array is not understood") from None


@dataclass(eq=False)
class Saved(Object):
    """An argument of a backward operator that is an output of the forward, and so follows its inputs."""

    forward: Formulas
    output: str
    arguments: Arguments
    #: The forward's arguments that the backward takes too, with the backward's names for them.
    shared: dict[str, str]

    def value(self, given: Arguments) -> Any:
        arguments = map_leaves(
            _copy, self.arguments | {own: given[name] for own, name in self.shared.items()}
        )
        return self.forward.outputs(arguments)[self.output]


class Formulas:
    def __init__(self, aten: Aten, entry: Entry) -> None:
        self.aten, self.entry, self.schema = aten, entry, entry.schema
        self.is_foreach = self.schema.name.startswith("_foreach_")

    @cached_property
    def helpers(self) -> File:
        return File.of(self.aten.checkout.project, self.aten.framework, self.aten.checkout.helpers)

    @cached_property
    def definitions(self) -> list[Definition]:
        """The C++ that the formulas use, in `FunctionsManual.cpp` and in ATen."""
        formulas = [*self.entry.backward.values(), *self.entry.forward.values()]
        found = [each for tokens in formulas for each in reached(self.helpers, tokens, NAMESPACE)]
        words = {token.text for tokens in [*formulas, *(each.tokens for each in found)] for token in tokens}
        for word in sorted(words - {each.name for each in found}):
            for each in self.aten.composites(word.removesuffix("_symint")):
                found += [each, *reached(each.file, each.tokens, each.declaration.namespace)]
        return list(dict.fromkeys(found))

    @cached_property
    def backward(self) -> dict[tuple[str, ...], Function]:
        return {names: self._function(tokens) for names, tokens in self.entry.backward.items()}

    @cached_property
    def forward(self) -> dict[tuple[str, ...], Function]:
        return {names: self._function(tokens) for names, tokens in self.entry.forward.items()}

    @property
    def can_be_differentiated(self) -> bool:
        """Whether each backward operator that the formulas call is source that was read, or has an entry."""
        checkout, read = self.aten.checkout, {each.name for each in self.definitions}
        pieces = [
            *self.entry.backward.values(),
            *(each.header.body for each in self.definitions if each.kind == "function"),
        ]
        called = {
            one.text.removesuffix("_symint")
            for tokens in pieces
            for one, after in pairwise(tokens)
            if after.text == "("
        }
        return all(
            name in read or name in checkout.listing.differentiable or "backward" not in name
            for name in called
        ) and called.isdisjoint(("detach", "not_implemented", "data_ptr"))

    def _function(self, tokens: Tokens) -> Function:
        span = cover(tokens)
        node = tree.Lambda(span, self.entry.name, [], [tree.Return(span, self.helpers.lower(tokens))])
        return Function(node, scope_of(self.helpers, NAMESPACE), {})

    def given(self, arguments: Arguments) -> Arguments:
        """The schema's arguments."""
        named = {each.name: arguments[each.name] for each in self.schema.arguments}
        if arguments.get("half_precision"):
            named = map_leaves(lambda x: x.cast(DTYPES["bfloat16"]) if x.dtype.kind == "f" else x, named)
        return {name: each.value(named) if isinstance(each, Saved) else each for name, each in named.items()}

    def outputs(self, named: Arguments) -> dict[str, Any]:
        schema = self.schema
        if schema.is_in_place:
            named = {**named, "self": _copy(named["self"])}
        if named.get("reduction") and isinstance(grad := named.get("grad_output"), Array) and grad.ndim:
            raise Raised("RuntimeError", "a reduced loss has one number as its gradient", deliberate=True)
        with in_aten():
            result = self.aten.apply(schema, named)
        return dict(zip(schema.outputs, result if schema.outputs[1:] else [result], strict=True))

    def live(self, outputs: dict[str, Any]) -> Any:
        found = tuple(outputs[name] for name in self.entry.live_outputs)
        return found[0] if len(found) == 1 else found

    def _known(self, named: Arguments, outputs: dict[str, Any]) -> dict[str, Any]:
        values = list(outputs.values())
        numbered = {f"result{index}": each for index, each in enumerate(values)}
        renamed = {f"{name}_return": each for name, each in outputs.items() if name in named}
        return {"result": values[0], **numbered, **outputs, **renamed, **named}

    def _compute(self, formula: Function, names: dict[str, Any], count: int) -> list[Any]:
        with in_aten(), settings_of(names):
            value = call(Function(formula.node, Scope(formula.scope, names), {}))
        results = [value] if count == 1 else value or [None] * count
        if not isinstance(results, list | tuple) or len(results) != count:
            raise Unsupported("the result of this formula is not understood", formula.node.span)
        return [None if each == [] else each for each in results]

    def pullback(
        self, arguments: Arguments, named: Arguments, outputs: dict[str, Any], needed: frozenset[str]
    ) -> Pullback:
        def pull(upstream: Sequence[Array | None]) -> Arguments:
            known = {**arguments, **self._known(named, outputs), **self._upstream(outputs, upstream)}
            gradients: Arguments = {}
            for array in leaves([named[name] for name in needed if name in named]):
                array.extra = {**(array.extra or {}), "is_needed": True}
            for names, formula in self.backward.items():
                mask = [name in needed and any(map(is_inexact, leaves(named[name]))) for name in names]
                if not any(mask):
                    continue
                if self.is_foreach:
                    rows = [
                        self._compute(formula, {**known, "i": i}, len(names)) for i in range(len(upstream))
                    ]
                    results: list[Any] = list(zip(*rows, strict=True))
                else:
                    results = self._compute(formula, {**known, "grad_input_mask": mask}, len(names))
                for name, each in compress(zip(names, results, strict=True), mask):
                    # The entry promises a gradient, so an undefined one is zero.
                    gradients[name] = map_leaves(_zero, named[name]) if each is None else each
            return gradients

        return pull

    def _upstream(self, outputs: dict[str, Any], upstream: Sequence[Array | None]) -> dict[str, Any]:
        if self.schema.returns_list:
            return {"grads": list(upstream)}
        supply = iter(upstream)
        grads = {name: outputs[name] and next(supply) for name in self.entry.live_outputs}
        inputs = {each.name for each in self.schema.arguments}
        named = {f"grad_{name}": each for name, each in grads.items() if f"grad_{name}" not in inputs}
        return {**named, "grad": next(iter(grads.values())), "grads": list(grads.values())}

    def jvp(self, arguments: Arguments, tangents: Arguments) -> tuple[Any, Any]:
        named = self.given(arguments)
        outputs = self.outputs(named)
        directions = {
            name: map_leaves(_copy, tangents[name]) if name in tangents else map_leaves(_zero, value)
            for name, value in named.items()
            if name in self.entry.differentiated
        }
        for name in directions.keys() & tangents.keys():
            for array, tangent in zip(leaves(named[name]), leaves(directions[name]), strict=True):
                array.extra = {"tangent": tangent}
        known = {**arguments, **self._known(named, outputs)}
        found: dict[str, Any] = {}
        for names, formula in self.forward.items():
            results = self._tangents(formula, known, directions, len(names))
            found |= zip(self.entry.live_outputs if names == ("result",) else names, results, strict=False)
        live = self.entry.live_outputs
        if any(found.get(name) is None and any(map(is_inexact, leaves(outputs[name]))) for name in live):
            raise Unsupported("a result has no forward-mode formula", self.entry.span)
        return self.live(outputs), self.live({name: found.get(name) for name in live})

    def _tangents(
        self, formula: Function, known: dict[str, Any], directions: Arguments, count: int
    ) -> list[Any]:
        named = {each.name: known[each.name] for each in self.schema.arguments}
        if automatic(formula) == "auto_linear":
            moved = self.outputs(named | directions)
            return [moved[name] for name in self.entry.live_outputs]
        if automatic(formula):
            # The conjugate of the backward formula at the conjugate of the tangent.
            names, backward = next(iter(self.backward.items()))
            return [_conj(self._compute(backward, {**known, "grad": _conj(directions[names[0]])}, 1)[0])]
        if not self.is_foreach:
            return self._compute(formula, known | self._dual(named, directions, known), count)
        rows = [
            {**known, "i": i, **self._dual(_at(named, i), _at(directions, i), known)}
            for i in range(len(known["result"]))
        ]
        return [[self._compute(formula, row, 1)[0] for row in rows]]

    def _dual(self, named: Arguments, directions: Arguments, known: dict[str, Any]) -> dict[str, Any]:
        names = {f"{prefix}{name}_p": value for name, value in named.items() for prefix in ("", "original_")}
        for name, tangent in directions.items():
            names |= {f"{name}_t": tangent, f"original_{name}_t": map_leaves(_copy, tangent)}
        return names | ({"self_p": known["result"]} if self.schema.is_in_place else {})


def automatic(formula: Function) -> str:
    """`auto_linear` or `auto_element_wise`, if the formula is just that."""
    statement = formula.node.body[0]
    name = tree.dotted(statement.value) if isinstance(statement, tree.Return) and statement.value else None
    return name if name in _AUTOMATIC else ""


def _at(named: Arguments, index: int) -> Arguments:
    return {name: value[index] if isinstance(value, list) else value for name, value in named.items()}


def _copy(array: Array) -> Array:
    return array if array.sparsity else array.like(array.tensor)


def _zero(array: Array) -> Array:
    return array.like(ops.zeros_like(array.tensor))


def _conj(value: Any) -> Any:
    return value.like(ops.conj(value.tensor)) if isinstance(value, Array) else value
