"""The shapes that an author writes down with named axes, such as `q: (batch, heads, dim)`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from math import prod

from analyzers.dialects.inputs import Fixed, Floats, Input, Integers, Mask
from analyzers.dialects.operator import Operator
from analyzers.dialects.shapes import Sizes, relation_to
from analyzers.inputs import naming_clues as clues
from analyzers.inputs.cases import Case
from analyzers.inputs.evidence import Evidence
from analyzers.inputs.usage import shape_owner
from analyzers.syntax import tree

#: Each axis as it is written: a name, a number, or a sum of products of those.
Axes = list[str]

AXIS = r"(?:\.\.\.|\*\w*|\w+(?: ?[+*] ?\w+)*)"
LISTED = re.compile(rf"[(\[] ?({AXIS}(?:(?: ?, ?| x ){AXIS})*),? ?[)\]]|\b(\w+(?: x \w+)+)\b")
TYPE_WORDS = {"tensor", "optional", "int", "float", "bool", "str", "array", "ndarray", "none", "default"}
#: A longer axis than this is no small probe.
LONGEST = 64


def first_shape(text: str) -> Axes | None:
    for match in LISTED.finditer(text):
        axes = re.split(r" ?, ?| x ", match[1] or match[2])
        is_call = (
            bool(match[1])
            and text[: match.start()][-1:].isalnum()
            and not text[: match.start()].endswith("shape")
        )
        is_aside = len(axes) == 1 and not re.search(r"shape|size|,\s*[)\]]$", text[: match.end()])
        is_range = all(map(str.isdigit, axes)) and "0" in axes
        if not (is_call or is_aside or is_range) and TYPE_WORDS.isdisjoint(map(str.lower, axes)):
            return axes
    return None


def written_shapes(operator: Operator, name: str) -> Iterator[Axes | None]:
    """From its annotation, its docstring entry, a comment, and the names that its shape is unpacked into."""
    annotation = next(one.annotation for one in operator.parameters if one.name == name)
    if quoted := re.search(r"""\[[\w.]+, *["']([^"']+)["']""", annotation):
        yield quoted[1].replace("#", "").split()
    yield first_shape(" ".join(clues.about(name, operator.prose).partition(name)[2].split()))
    for function in (one.node for one in operator.forwards if one.node.span.path):
        lines = operator.project.text(function.span.path).split("\n")
        for line in lines[function.span.line - 1 : function.span.end_line]:
            code, _, comment = line.partition("#")
            # A comment after a parameter is about that, and any other says what it is about.
            if re.fullmatch(rf"\s*{name}\b[^(]*,\s*", code):
                yield first_shape(comment)
            elif subject := re.match(rf"[\w\s,]*?\b{name}\b[\w\s,.]*(?=[:=(\[])", comment):
                yield first_shape(comment[subject.end() :])
        for node in tree.walk(*function.body):
            target = node.targets[0] if isinstance(node, tree.Assign) else None
            if isinstance(node, tree.Assign) and isinstance(target, tree.Collection):
                owner, names = shape_owner(node.value), [tree.dotted(item) or "" for item in target.items]
                if owner is not None and tree.dotted(owner) == name and all(names):
                    yield [f"{name}{place}" if one == "_" else one for place, one in enumerate(names)]


def as_written(operator: Operator, evidence: Evidence, case: Case) -> Case | None:
    """`case` with the shapes that are written down. Axes of one name are of one size, and others differ."""
    sizes: dict[str, int] = {}
    fresh = (size if size < 7 else 2 + size % 5 for size in count(2))

    def size_of(word: str) -> int:
        word = word.strip().lower()
        if not word.isdigit() and word not in sizes:
            sizes[word] = next(fresh)
        return int(word) if word.isdigit() else sizes[word]

    def measured(axes: Axes) -> Sizes:
        named = ("batch" if axis.startswith(("*", ".")) else axis for axis in axes)
        return tuple(sum(prod(map(size_of, term.split("*"))) for term in axis.split("+")) for axis in named)

    shapes = {
        name: measured(axes)
        for name in case.inputs
        if name not in evidence.settled and (axes := next(filter(None, written_shapes(operator, name)), None))
    }
    shapes = {name: shape for name, shape in shapes.items() if max(shape) <= LONGEST}
    if not shapes:
        return None
    main = shapes.get(evidence.primary or "", case.main)
    changes: dict[str, Input] = {}
    for name, spec in case.inputs.items():
        arrays = (
            one.input for one in evidence.choices[name] if isinstance(one.input, Floats | Integers | Mask)
        )
        array = spec if isinstance(spec, Floats | Integers | Mask) else next(arrays, None)
        if name in shapes and array is not None:
            changes[name] = replace(array, shape=relation_to(main, shapes[name]))
        elif name.lower() in sizes and name not in evidence.settled:
            changes[name] = Fixed(sizes[name.lower()])
    return replace(case.changed(changes), main=main)
