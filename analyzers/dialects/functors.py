"""What the C++ dialects share: operators made of elementwise functors."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING

from analyzers.dialects.operator import Operator
from analyzers.interpreter.outcomes import Raised, Unsupported
from analyzers.interpreter.values import Function
from analyzers.syntax.tree import Span
from analyzers.vocabulary.cpp.numbers import SCALARS, Diverged
from analyzers.vocabulary.cpp.scopes import scope_of
from analyzers.vocabulary.cpp.sources import Definition, spans_of

if TYPE_CHECKING:
    from analyzers.interpreter.project import Project


class FunctorOperator(Operator):
    flavor = SCALARS

    def __init__(self, project: Project, name: str, span: Span) -> None:
        super().__init__(project, name, span)
        self.public = True
        self.elementwise = True
        self.higher_order = "none"

    def find_definitions(self) -> list[Definition]:
        """All the source definitions that the forward and the rules may use."""
        raise NotImplementedError

    @cached_property
    def definitions(self) -> list[Definition]:
        return self.find_definitions()

    def reach(self) -> list[Span]:
        try:
            used = spans_of(self.definitions)
        except Unsupported:
            used = []
        return list(dict.fromkeys([self.span, *self.related, *used]))


@contextmanager
def compiled() -> Iterator[None]:
    """What would be a type error in Python is, in code that a compiler took, only a gap in our reading."""
    try:
        yield
    except Raised as error:
        raise Unsupported(f"this C++ is not understood ({error.message})", error.span) from None
    except RecursionError:
        raise Unsupported("its calls nest too deeply") from None
    except Diverged:
        raise Unsupported("a branch on a whole array is not understood") from None


def functions_in(definitions: Iterable[Definition], *methods: str) -> list[Function]:
    """The functions among `definitions`, and these methods of the structs, for blame and for reading."""
    found = [
        function
        for each in definitions
        for function in (
            [m for name in methods for m in each.members.get(name, ())] if each.kind == "struct" else [each]
        )
        if function.kind == "function"
    ]
    return [Function(each.node, scope_of(each.file, each.declaration.namespace), {}) for each in found]
