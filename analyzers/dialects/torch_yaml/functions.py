"""`torch::autograd::Function` in C++, where it is written in ATen's operators."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any

from analyzers.dialects.functors import functions_in
from analyzers.dialects.operator import Arguments, Operator, Parameter, Pullback, Wanted
from analyzers.dialects.torch_yaml.aten import Aten
from analyzers.dialects.torch_yaml.checkout import Checkout
from analyzers.dialects.torch_yaml.formulas import in_aten
from analyzers.interpreter.arrays import Array, leaves
from analyzers.interpreter.calls import call
from analyzers.interpreter.outcomes import Unsupported
from analyzers.interpreter.values import MISSING, Object
from analyzers.runtime.contract import Breach, Conventions, Miscount, Offence
from analyzers.syntax.cpp.headers import Slot
from analyzers.syntax.cpp.tokens import spell
from analyzers.syntax.tree import Span
from analyzers.vocabulary.cpp.entities import Struct
from analyzers.vocabulary.cpp.reach import reached
from analyzers.vocabulary.cpp.scopes import scope_of
from analyzers.vocabulary.cpp.sources import Definition, File, spans_of
from analyzers.vocabulary.cpp.values import builtins
from analyzers.vocabulary.torch import TORCH
from autograd_core import ops

if TYPE_CHECKING:
    from analyzers.interpreter.project import Project

_DERIVED = re.compile(r"[^{;]*:\s*(?:public\s+)?(?:\w+::)*Function\s*<")
#: A pattern of a parameter's C++ type, and the annotation that says the same in Python.
_ANNOTATIONS = {
    "_list|TensorList|<.*Tensor": "",
    "IntArrayRef|vector<int": "list[int]",
    "Tensor|Variable": "Tensor",
    "bool": "bool",
    "double|float|Scalar": "float",
    "int|long|size_t": "int",
}


def discover(project: Project, path: str, wanted: Wanted) -> Iterator[Operator]:
    checkout = Checkout.around(project, path) or Checkout.of(project, "")
    file = Aten(checkout).natives.file(path)
    parts: dict[str, list[Span]] = {}
    names = {each.names[0] for each in file.declarations if _is_function(file, each.start, each.kind)}
    # Its methods may be defined apart from it, in the source file that goes with its header.
    names |= {each.owner for each in file.declarations if each.owner and each.names == ("backward",)}
    for each in file.declarations:
        if (name := each.owner or next(iter(each.names), "")) in names:
            parts.setdefault(name, []).append(file.source.span(each.start, each.end))
    for name, spans in parts.items():
        if any(wanted(span.line, span.end_line) for span in spans):
            operator = FunctionOperator(Aten(checkout).natives.file(path), name, spans)
            if operator.is_written:
                yield operator


def _is_function(file: File, start: int, kind: str) -> bool:
    return kind == "struct" and _DERIVED.match(file.source.code, start) is not None


def _parameter(slot: Slot) -> Parameter:
    written = spell(slot.type).replace(" ", "")
    inner = re.sub(r".*optional<(.*)>.*", r"\1", written)
    annotation = next((name for pattern, name in _ANNOTATIONS.items() if re.search(pattern, inner)), "")
    if not annotation:
        raise Unsupported(f"an argument of type `{spell(slot.type)}` is not understood")
    annotation += " | None" * (inner != written)
    return Parameter(slot.name, annotation=annotation, differentiable=annotation.startswith("Tensor"))


class _Context(Object):
    def __init__(self, needed: list[bool]) -> None:
        self.saved: list[Any] = []
        self.constant: list[Array] = []
        self.members = {
            "saved_data": {},
            **builtins(
                {
                    "save_for_backward": self.save,
                    "get_saved_variables": lambda: list(self.saved),
                    "needs_input_grad": lambda index: needed[index],
                    "mark_non_differentiable": lambda tensors: self.constant.extend(leaves(tensors)),
                    "set_materialize_grads": lambda flag: None,
                }
            ),
        }

    def save(self, tensors: Any) -> None:
        self.saved = _as_list(tensors)

    def attribute(self, name: str) -> Any:
        return self.members.get(name, MISSING)


def _as_list(value: Any) -> list[Any]:
    return [None if each == [] else each for each in (value if isinstance(value, list | tuple) else [value])]


class FunctionOperator(Operator):
    dialect = "torch-cpp"
    flavor = TORCH
    conventions = Conventions(sums_broadcast=True)

    def __init__(self, file: File, name: str, spans: list[Span]) -> None:
        super().__init__(file.project, name, spans[0])
        self.file, self.related = file, spans[1:]
        self.higher_order, self.has_own_tests = "none", False  # No name leads from Python's tests to it.

    @cached_property
    def parts(self) -> list[Definition]:
        own = [each for each in self.file.declarations if self.name in (each.owner, *each.names[:1])]
        return [*self.file.find(self.name, own[0].namespace)]

    @cached_property
    def struct(self) -> Struct:
        return Struct(self.parts, scope_of(self.file, self.parts[0].declaration.namespace))

    def methods(self, name: str) -> list[Definition]:
        return [each for each in self.struct.own(name) if each.kind == "function" and each.header.body]

    @property
    def is_written(self) -> bool:
        """Whether this file holds its backward, and does not only declare it."""
        with suppress(Unsupported):
            structs = [each for each in self.parts if each.kind == "struct"]
            is_ours = any(_DERIVED.match(spell(each.tokens)) for each in structs)
            return is_ours and any(each.file is self.file for each in self.methods("backward"))
        return True

    @cached_property
    def helpers(self) -> list[Definition]:
        bodies = [*self.methods("forward"), *self.methods("backward")]
        return [
            one for each in bodies for one in reached(each.file, each.header.body, each.declaration.namespace)
        ]

    def reach(self) -> list[Span]:
        with suppress(Unsupported):
            return [self.span, *self.related, *spans_of(self.helpers)]
        return [self.span, *self.related]

    def prepare(self) -> None:
        forwards, backwards = self.methods("forward"), self.methods("backward")
        if len(forwards) != 1 or len(backwards) != 1:
            raise Unsupported("it has not exactly one forward and one backward here", self.span)
        self.parameters = [_parameter(slot) for slot in forwards[0].header.parameters[1:]]
        self.forwards, self.rules = functions_in(forwards), functions_in(backwards)

    def _run(self, arguments: Arguments, needed: frozenset[str]) -> tuple[list[Any], _Context]:
        # `needs_input_grad` counts the tensors alone.
        context = _Context(
            [name in needed for name, value in self._given(arguments) if isinstance(value, Array)]
        )
        with in_aten():
            result = call(
                self.struct.attribute("forward"), context, *(value for _, value in self._given(arguments))
            )
        return _as_list(result), context

    def _given(self, arguments: Arguments) -> list[tuple[str, Any]]:
        return [(each.name, arguments[each.name]) for each in self.parameters]

    def forward(self, arguments: Arguments) -> Any:
        return _live(*self._run(arguments, frozenset()))

    def vjp(self, arguments: Arguments, needed: frozenset[str]) -> tuple[Any, Pullback]:
        outputs, context = self._run(arguments, needed)
        live, span = _live(outputs, context), self.rules[0].node.span

        def pull(upstream: Sequence[Array | None]) -> Arguments:
            given = dict(zip(map(id, leaves(live)), upstream, strict=True))
            filled = [
                each and (given.get(id(each)) or each.like(ops.zeros_like(each.tensor))) for each in outputs
            ]
            with in_aten():
                results = _as_list(call(self.struct.attribute("backward"), context, filled))
            count = len(self.parameters)
            if len(results) < count or any(each is not None for each in results[count:]):
                raise Miscount(len(results), count, span)
            gradients = {each.name: result for each, result in zip(self.parameters, results, strict=False)}
            for name, result in gradients.items():
                if result is not None and not isinstance(arguments[name], Array):
                    raise Breach(
                        f"gives a gradient to `{name}`, which is no tensor", span, kind=Offence.NOT_AN_ARRAY
                    )
            return {name: result for name, result in gradients.items() if result is not None}

        return live, pull


def _live(outputs: list[Any], context: _Context) -> Any:
    found = [each for each in outputs if not any(each is constant for constant in context.constant)]
    return found[0] if len(found) == 1 else tuple(found)
