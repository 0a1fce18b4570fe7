"""Values as text: `str`, `repr` and the three ways of formatting."""

from __future__ import annotations

import re
from string import Formatter
from typing import Any

from analyzers.interpreter import attributes, calls, containers
from analyzers.interpreter.arrays import Array, DType, Record
from analyzers.interpreter.outcomes import Raised, Unsupported
from analyzers.interpreter.state import check_size, run
from analyzers.interpreter.values import MISSING, Class, Instance, Module, Value

#: Stands for a value whose text is not modelled, such as an array. Nearly all such text is a message.
UNKNOWN = "<value>"
PERCENT = re.compile(r"%(?:\((\w+)\))?([-+ #\d.]*)([a-zA-Z%])")


def to_text(value: Any, quoted: bool = False) -> str:
    """`str` of a value, or its `repr` if `quoted`."""
    run.spend()
    for name in ("__repr__",) if quoted else ("__str__", "__repr__"):
        if (method := containers.special(value, name)) is not MISSING:
            return to_text(calls.call(method))
    if value is None or isinstance(value, str | int | float | complex | range):
        return repr(value) if quoted else str(value)
    if isinstance(value, Record) and isinstance(value.owner, Class):
        return f"{value.owner.name}({listing(dict(zip(value.names, value, strict=False)))})"
    if isinstance(value, tuple | list):
        inner = ", ".join(to_text(item, quoted=True) for item in value)
        return f"[{inner}]" if isinstance(value, list) else f"({inner}{',' * (len(value) == 1)})"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{to_text(key, True)}: {to_text(value[key], True)}" for key in value) + "}"
    if isinstance(value, DType | Module | Class):
        return value.name
    return str(value.data.item()) if isinstance(value, Array) and value.ndim == 0 else UNKNOWN


def to_literal(value: Value) -> str:
    """Like `repr`, but it runs none of the reviewed code, so it can be used outside an evaluation."""
    if isinstance(value, tuple | list):
        inner = ", ".join(map(to_literal, value))
        return f"[{inner}]" if isinstance(value, list) else f"({inner}{',' * (len(value) == 1)})"
    if isinstance(value, Instance):
        return to_literal(value.payload) if isinstance(value, int | str) else UNKNOWN
    return (
        value.name
        if isinstance(value, Class)
        else UNKNOWN
        if isinstance(value, dict)
        else to_text(value, quoted=True)
    )


def listing(fields: dict[str, Any]) -> str:
    return ", ".join(f"{name}={to_text(item, quoted=True)}" for name, item in fields.items())


def for_message(value: Value) -> str:
    """One line, even if the value's own `__str__` cannot be run."""
    try:
        return " ".join(to_text(value).split())
    except (Raised, Unsupported):
        return ""


def check_widths(spec: str) -> None:
    for digits in re.findall(r"\d+", spec):
        check_size(float(digits))


def formatted(value: Any, spec: str = "", conversion: str | None = None) -> str:
    if conversion:
        value = to_text(value, quoted=conversion != "s")
    if (method := containers.special(value, "__format__")) is not MISSING:
        return to_text(calls.call(method, spec))
    if isinstance(value, Array) and value.ndim == 0:
        value = value.data.item()
    if not spec or not isinstance(value, str | int | float | complex):
        return to_text(value)
    check_widths(spec)
    try:
        return format(value, spec)
    except (ValueError, OverflowError):
        raise Unsupported(f"the format `{spec[:20]}` is not understood") from None


def format_fields(template: str, /, *arguments: Any, **keywords: Any) -> str:
    """`str.format`. The host's version would look up attributes on the host."""
    unnumbered = iter(range(len(template)))

    def fill(text: str) -> str:
        parts = []
        for literal, field, spec, conversion in Formatter().parse(text):
            parts.append(literal)
            if field is not None:
                key, *path = re.split(r"(?=[.\[])", field)
                key = key or str(next(unnumbered))
                value = arguments[int(key)] if key.isdigit() else keywords[key]
                for step in path:
                    if step[0] == ".":
                        value = attributes.get_attribute(value, step[1:])
                    else:
                        value = containers.get_item(
                            value, int(step[1:-1]) if step[1:-1].isdigit() else step[1:-1]
                        )
                parts.append(formatted(value, fill(spec or ""), conversion))
        check_size(sum(map(len, parts)))
        return "".join(parts)

    return fill(template)


def format_percent(template: str, values: Any) -> str:
    items = iter(values if isinstance(values, tuple) else (values,))

    def fill(match: re.Match[str]) -> str:
        key, flags, kind = match.groups()
        if kind == "%":
            return "%"
        value = containers.get_item(values, key) if key else next(items, MISSING)
        if value is MISSING:
            raise Unsupported("this use of `%` on a string is not understood")
        check_widths(flags)
        if isinstance(value, Array) and value.ndim == 0:
            value = value.data.item()
        if kind in "sra" or not isinstance(value, int | float):
            value, kind = to_text(value, quoted=kind in "ra"), "s"
        return f"%{flags}{kind}" % (value,)

    return PERCENT.sub(fill, template)
