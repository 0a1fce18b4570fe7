"""Runs an operator's C++ in `aten/src/ATen/native`: composite functions, and kernels on a TensorIterator."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from analyzers.dialects.torch_yaml.checkout import Checkout, Native
from analyzers.dialects.torch_yaml.iterators import TensorIterator
from analyzers.interpreter.calls import invoke
from analyzers.interpreter.outcomes import Unsupported
from analyzers.interpreter.values import Function, Scope
from analyzers.vocabulary.cpp.entities import Overloads
from analyzers.vocabulary.cpp.scopes import scope_of
from analyzers.vocabulary.cpp.sources import Definition, File, Framework

_COMPOSITE = (
    "CompositeImplicitAutograd",
    "CompositeExplicitAutograd",
    "CompositeExplicitAutogradNonFunctional",
)
_STRUCTURED = re.compile(r"TORCH_(IMPL|META)_FUNC2?\((\w+)(?:, *(\w+))?\)")
#: The stub, and the kernel that one kind of device registers for it.
REGISTRATION = re.compile(r"REGISTER_\w*DISPATCH\(\s*(\w+),\s*&(\w+)")


def with_plain_heads(text: str) -> str:
    """The functions of structured operators get names of their own. Nothing moves."""

    def head(found: re.Match[str]) -> str:
        name = found[2] if found[1] == "IMPL" else f"meta_{found[2]}_{found[3] or ''}"
        return f"void {name}".ljust(len(found[0]))

    return _STRUCTURED.sub(head, text) if "_FUNC" in text else text


def composite(native: Native) -> str | None:
    return next((native.dispatch[key] for key in _COMPOSITE if key in native.dispatch), None)


class Natives:
    def __init__(self, checkout: Checkout, framework: Callable[[], Framework], device: str) -> None:
        """`device` is a dispatch key."""
        self.checkout, self.framework, self.device = checkout, framework, device
        self._found: dict[str, list[Definition]] = {}
        #: The kernels under review, by their stub or else their own name.
        self.kernels: dict[str, Definition] = {}

    def file(self, path: str) -> File:
        return File.of(self.checkout.project, self.framework(), path)

    def mentioning(self, name: str, folder: str = "") -> list[str]:
        """The files that stand right in a folder of ATen's."""
        project, folder = self.checkout.project, self.checkout.native_folder + folder
        if (key := (Natives, name, folder)) not in project.cache:
            paths = project.snapshot.search([name], [".cpp"], [folder], words=True)
            project.cache[key] = [path for path in paths if path.rpartition("/")[0] == folder]
        found: list[str] = project.cache[key]
        return found

    def users(self, name: str) -> list[str]:
        """The files that mention a name, of those that hold this device's operators."""
        return [*self.mentioning(name), *(self.mentioning(name, "/cuda") if self.device == "CUDA" else ())]

    def definitions(self, name: str) -> list[Definition]:
        if name not in self._found:
            head = re.compile(rf"^\w[^(\n]*[ &]{name}\s*\(|_FUNC\({name}\)|^{name}\(", re.MULTILINE)
            paths = [path for path in self.users(name) if head.search(self.checkout.project.text(path))]
            self._found[name] = [
                each
                for path in paths
                for each in self.file(path).find(name, ("at", "native"), nearby=True)
                if each.kind == "function"
            ]
        return self._found[name]

    def implementation(self, native: Native) -> Callable[[dict[str, Any]], Any] | None:
        """Only what may be readable is looked for: code that is the same for every device, or elementwise."""
        dispatch = native.dispatch
        if delegate := native.field("structured_delegate"):
            name, dot, overload = delegate.partition(".")
            for out in self.checkout.natives(name):
                is_elementwise = out.field("structured_inherits") == "TensorIteratorBase"
                if out.schema.overload == dot + overload and is_elementwise and self.device in out.dispatch:
                    return partial(self._structured, native, out.dispatch[self.device])
            return None
        is_shared = dispatch.get("CPU") == dispatch.get("CUDA") or "pointwise" in native.text
        is_backward = "backward" in native.schema.name and bool(self.kernels)
        own = dispatch.get(self.device)
        function = (own if is_backward else None) or composite(native) or (own if is_shared else None)
        return partial(self._plain, function) if function else None

    def _defined(self, name: str) -> list[Definition]:
        if found := self.definitions(name):
            return found
        raise Unsupported(f"no definition of `{name}` was found")

    def _plain(self, name: str, named: dict[str, Any]) -> Any:
        return invoke(callable_of(self._defined(name)), list(named.values()), {})

    def _structured(self, native: Native, name: str, named: dict[str, Any]) -> Any:
        """The meta function builds the iterator that the operator is, and the other one runs it."""
        body, this = self._defined(name)[0], TensorIterator()
        schema, arguments = native.schema, list(named.values())
        files = [body.file, *map(self.file, self.mentioning(schema.name) if self.device != "CPU" else ())]
        meta = f"meta_{schema.name}_{schema.overload[1:]}"
        found = (each.find(meta, ("at", "meta"), nearby=True) for each in files)
        if not (metas := next(filter(None, found), None)):
            raise Unsupported(f"the meta function of `{schema.name}` was not found")
        for definition in (metas[0], body):
            scope = Scope(scope_of(definition.file, definition.declaration.namespace), this.members())
            invoke(Function(definition.node, scope, {}), arguments + this.outputs, {})
        return this.outputs[0] if len(this.outputs) == 1 else tuple(this.outputs)

    def run_stub(self, stub: str, device: Any, *arguments: Any) -> Any:
        kernel = self.kernels.get(stub) or next(self._registered(stub), None)
        if kernel is None:
            raise Unsupported(f"no kernel was found for `{stub}`")
        return invoke(callable_of([kernel]), list(arguments), {})

    def _registered(self, stub: str) -> Iterator[Definition]:
        for path in self.mentioning(stub, "/cpu"):
            for each, kernel in REGISTRATION.findall(self.checkout.project.text(path)):
                yield from self.file(path).find(kernel, ("at", "native")) if each == stub else ()

    def operators_calling(self, stub: str) -> set[str]:
        return {
            operator
            for file in map(self.file, self.users(stub))
            for each in file.declarations
            if each.kind == "function" and re.search(rf"\b{stub}\b", file.source.code[each.start : each.end])
            for operator in self.checkout.implemented_by(each.names[0])
        }


def callable_of(definitions: list[Definition]) -> Overloads:
    return Overloads(definitions, scope_of(definitions[0].file, definitions[0].declaration.namespace))
