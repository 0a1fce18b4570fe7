"""The small changes to a formula's text among which the right formula most often is."""

from __future__ import annotations

import re
from collections.abc import Iterator

from analyzers.repair.tables import SIBLINGS

TOKEN = re.compile(r"\*\*|\d+\.?\d*(?:[eE][-+]?\d+)?|\w+|\S")
OTHER_OPERATOR = {"+": "-", "-": "+", "*": "/", "/": "*"}
LONGEST = 200


def retouched(text: str, correction: float | None) -> Iterator[str]:
    """`correction` is the factor that would make it right, if one would."""
    if len(text) > LONGEST or "#" in text:
        return
    tokens = list(TOKEN.finditer(text))
    whole = f"({text})" if is_sum(tokens) else text
    if correction == -1:
        yield whole[1:].lstrip() if whole.startswith("-") else f"-{whole}"
    for place, token in enumerate(tokens):
        is_binary = place > 0 and ends_operand(tokens[place - 1][0])
        for new in others_for(token[0], is_binary, correction):
            yield text[: token.start()] + new + text[token.end() :]
    if correction and round(correction, 2) == correction:
        yield f"{correction:g} * {whole}"
    elif correction and round(1 / correction, 4).is_integer():
        yield f"{whole} / {1 / correction:.0f}"


def others_for(token: str, is_binary: bool, correction: float | None) -> list[str]:
    if token in OTHER_OPERATOR:
        return [OTHER_OPERATOR[token]] if is_binary else [""] * (token == "-")
    if not re.fullmatch(r"\d+\.?\d*", token):
        return SIBLINGS.get(token, [])[:2]
    value = float(token)
    scaled = [value * correction, value / correction] if correction else []
    numbers = [round(one, 4) for one in [*scaled, value + 1, value - 1]]
    return [f"{one:g}" for one in dict.fromkeys(numbers) if one > 0 and round(one, 2) == one]


def ends_operand(token: str) -> bool:
    return token[-1].isalnum() or token[-1] in ")]_'."


def is_sum(tokens: list[re.Match[str]]) -> bool:
    """Whether anything outside its brackets binds less tightly than a product."""
    depth = 0
    for place, token in enumerate(one[0] for one in tokens):
        depth += (token in "([") - (token in ")]")
        is_loose = token in ("+", "-", "if", "<", ">", "%", ",")
        if not depth and place and is_loose and ends_operand(tokens[place - 1][0]):
            return True
    return False
