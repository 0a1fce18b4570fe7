"""Pairs each gradient functor in a file with its forward and its higher-order functors."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from analyzers.dialects.operator import Operator, Wanted
from analyzers.dialects.paddle.framework import PADDLE
from analyzers.dialects.paddle.operators import Family, PaddleOperator
from analyzers.syntax.cpp.declarations import Declaration
from analyzers.vocabulary.cpp.sources import File

if TYPE_CHECKING:
    from analyzers.interpreter.project import Project

#: The stem, and which variant or input it is for.
_GRADIENT = re.compile(r"(\w+?)Grad(?:([A-Z]\w*|)Functor|(D[xy]))")
_HIGHER = re.compile(r"(Double|Triple|Grad)Grad")
_COMPLEX = re.compile(r"struct\s+\w+\s*<[^{]*?(ComplexType|complex)<")


def discover(project: Project, path: str, wanted: Wanted) -> Iterator[Operator]:
    file = File.of(project, PADDLE, path)
    structs: dict[str, list[Declaration]] = {}
    for declaration in file.declarations:
        if declaration.kind == "struct":
            structs.setdefault(declaration.names[0], []).append(declaration)
    for name, declarations in structs.items():
        match = _GRADIENT.fullmatch(name)
        if not match or _HIGHER.search(name) or "operator()" not in _text(file, declarations[0]):
            continue
        family = _family(name, match[1], match[2] or match[3] or "", structs)
        members = [each for member in family.names for each in structs.get(member, ())]
        spans = [file.source.span(each.start, each.end) for each in members]
        if not any(wanted(span.line, span.end_line) for span in spans):
            continue
        for_complex = [each for each in declarations if _COMPLEX.search(_text(file, each))]
        for declaration in [declarations[0], *for_complex[:1]]:
            yield PaddleOperator(project, file, declaration, family, is_complex=declaration in for_complex)


def _text(file: File, declaration: Declaration) -> str:
    return file.source.code[declaration.start : declaration.end]


def _family(name: str, stem: str, variant: str, structs: dict[str, list[Declaration]]) -> Family:
    def first(*names: str) -> str:
        return next((each for each in names if each in structs), "")

    # Binary functors shorten their stem, as `Max` for `Maximum`.
    longer = [each for each in structs if variant and re.fullmatch(rf"{stem}[a-z]+Functor", each)]
    return Family(
        first(f"{stem}Functor", f"{stem}CPUFunctor", *longer[:1]),
        name,
        first(f"{stem}GradGradFunctor", f"{stem}DoubleGradFunctor"),
        first(f"{stem}TripleGradFunctor"),
        variant,
        tuple(
            sorted(
                other[len(stem) + 4 : -7] for other in structs if re.fullmatch(rf"{stem}GradNeg\w+", other)
            )
        ),
    )
