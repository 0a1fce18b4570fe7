"""How the code around a change names gradients and common parameters."""

from __future__ import annotations

import posixpath
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from analyzers.rules.base import FileEvent
from analyzers.rules.reading.functions import Function, functions_in

#: How each style spells a variable's gradient.
STYLES: dict[str, Callable[[str], str]] = {
    "x_grad": lambda stem: f"{stem}_grad",
    "grad_x": lambda stem: f"grad_{stem}",
    "dx": lambda stem: f"d{stem}",
}
GRADIENT_NAMES = r"\bgrad_\w|\w_grad(?:_|\b)|\bd[a-zA-Z]\w* ="
#: Frameworks name these, and they hold no variable's gradient.
NOT_VARIABLES = {
    "grad",
    "out",
    "output",
    "outputs",
    "in",
    "fn",
    "req",
    "op",
    "func",
    "mode",
    "requires",
    "needs",
}
#: Names of one parameter.
SYNONYMS = [
    ("train_mode", "is_train", "is_training", "training", "training_mode", "is_train_mode"),
    ("retain_graph", "keep_graph", "retain_variables"),
    ("keepdims", "keepdim", "keep_dims", "keep_dim"),
]
MOST_SIBLINGS = 30


class GradientName(NamedTuple):
    name: str
    style: str
    #: The variable whose gradient it holds.
    stem: str


class Convention(NamedTuple):
    winner: str
    #: What was counted, as a sentence.
    evidence: str


def gradient_names(function: Function) -> Iterator[GradientName]:
    """The locals that are named after the gradient of another variable."""
    if not re.search(
        r"(?i)backward|bwd|vjp|grad|pullback", function.identity if function.node else function.text
    ):
        return
    if function.name.startswith("test") or re.search("(?i)jvp|forward|fwd", function.name):
        return
    known = function.unit.mentions - NOT_VARIABLES
    for name in function.variables:
        if "grad_grad" in name:
            continue
        for style in STYLES:
            if stem := stem_of(name, style, known):
                yield GradientName(name, style, stem)
                break


def stem_of(name: str, style: str, known: frozenset[str]) -> str | None:
    if style == "dx":
        # `dim` is not the gradient of `im`, nor `dtype` of `type`.
        is_word = name in (
            "dim",
            "dims",
            "dtype",
            "dist",
            "diff",
            "down",
            "done",
            "data",
            "dense",
            "dot",
            "do",
            "dt",
        )
        return name[1:] if name[0] == "d" and name[1:] in known and not is_word else None
    words = name.split("_")
    if style == "x_grad":
        stems = ["_".join(words[: words.index("grad")])] if "grad" in words[1:] else []
    else:
        stems = ["_".join(words[1:end]) for end in range(len(words), 1, -1)] if words[0] == "grad" else []
    return next((stem for stem in stems if stem in known), None)


def respelt(name: str, found: GradientName, style: str) -> str:
    """`name`, with any part that spells this gradient in the other style."""
    old, new = (STYLES[one](found.stem) for one in (found.style, style))
    return re.sub(rf"(?:^|(?<=_))(?<!grad_){re.escape(old)}(?=$|_)(?!_grad)", new, name)


def was_named(event: FileEvent, function: Function, name: str) -> bool:
    """Whether the function already had this name in it at the base."""
    return any(
        one.identity == function.identity for one in functions_in(event.path, event.base_text, rf"\b{name}\b")
    )


def learn(event: FileEvent, votes: Callable[[str, str], Iterable[str]]) -> tuple[Counter[str], str] | None:
    """The votes of the file at the base, or else of its folder, if they make a clear convention."""
    counts = Counter(votes(event.path, event.base_text))
    if counts.total() >= 2:
        return (counts, "this file") if is_clear(counts, 2) else None
    if event.base is None:
        return None
    folder, is_python = posixpath.dirname(event.path), event.path.endswith(".py")
    siblings = [
        path
        for path in event.base.snapshot.files(folder)
        if posixpath.dirname(path) == folder
        and path != event.base_path
        and (
            path.endswith(".py") if is_python else path.endswith((".h", ".cc", ".cpp", ".cu", ".cuh", ".hpp"))
        )
    ]
    siblings.sort(key=lambda path: -len(posixpath.commonprefix([path, event.path])))
    for path in siblings[:MOST_SIBLINGS]:
        counts.update(votes(path, event.base.text(path)))
    return (counts, "this folder") if is_clear(counts, 3) else None


def is_clear(counts: Counter[str], least: int) -> bool:
    most = max(counts.values(), default=0)
    return most >= least and most >= 0.8 * counts.total()


def gradient_style(event: FileEvent) -> Convention | None:
    if event.options.naming:
        return Convention(event.options.naming, f"The `naming` setting asks for `{event.options.naming}`.")

    def votes(path: str, text: str) -> list[str]:
        return [
            one.style
            for function in functions_in(path, text, GRADIENT_NAMES)
            for one in gradient_names(function)
        ]

    if not (learnt := learn(event, votes)):
        return None
    counts, place = learnt
    winner, most = counts.most_common(1)[0]
    return Convention(winner, f"In {place}, {most} of {counts.total()} gradients are named like `{winner}`.")


def parameter_name(event: FileEvent, synonyms: tuple[str, ...]) -> Convention | None:
    def votes(path: str, text: str) -> list[str]:
        functions = functions_in(path, text, "|".join(synonyms))
        return [name for function in functions for name in function.parameters if name in synonyms]

    if not (learnt := learn(event, votes)):
        return None
    counts, place = learnt
    winner, most = counts.most_common(1)[0]
    return Convention(winner, f"In {place}, {most} of {counts.total()} such parameters are named `{winner}`.")
