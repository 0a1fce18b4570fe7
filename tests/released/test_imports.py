"""The documented imports, and the names in each package's `__all__`, take the calls that they took."""

import ast
import dataclasses
import inspect
from importlib import import_module

import pytest

from tests.released.reading import SNAPSHOT

#: A line is `module`, `module:name` or `module:name(parameters)`. A `*` before the name puts it in `__all__`.
LINES = (SNAPSHOT / "imports.txt").read_text().splitlines()


def resolve(module, path):
    value = module
    for name in path.split("."):
        is_field = dataclasses.is_dataclass(value) and name in value.__dataclass_fields__
        value = None if is_field else getattr(value, name)
    return value


def check_calls(function, parameters):
    """Raises if some call that fitted `parameters` no longer fits, or now means something else."""
    released = ast.parse(f"def released({parameters}): ...").body[0].args
    today = inspect.signature(function)
    by_place = [one.arg for one in released.posonlyargs + released.args]
    keywords = [one.arg for one in released.kwonlyargs]
    needed = len(by_place) - len(released.defaults)
    needed_keywords = [
        name for name, default in zip(keywords, released.kw_defaults, strict=True) if not default
    ]
    today.bind(*by_place[:needed], **dict.fromkeys(needed_keywords))
    extra = ["more"] * 9 if released.vararg else []
    keywords += ["any_keyword"] if released.kwarg else []
    bound = today.bind(*by_place, *extra, **dict.fromkeys(keywords)).arguments
    for one in released.args:
        if one.arg in today.parameters and bound.get(one.arg) != one.arg:
            raise TypeError(f"`{one.arg}` has moved")
    named = {one.arg: None for one in released.args if one.arg != "self"}
    today.bind(*by_place[: len(by_place) - len(named)], **named, **dict.fromkeys(keywords))


@pytest.mark.parametrize("module_name", sorted({line.partition(":")[0] for line in LINES}))
def test_module(module_name):
    module, broken = import_module(module_name), []
    for line in LINES:
        if line.startswith(f"{module_name}:"):
            name, bracket, parameters = line.partition(":")[2].partition("(")
            try:
                value = resolve(module, name.lstrip("*"))
                if name.startswith("*") and name[1:] not in module.__all__:
                    raise AttributeError("not in __all__")
                if bracket:
                    check_calls(value, parameters[:-1])
            except (AttributeError, TypeError) as error:
                broken.append(f"{line}: {error}")
    assert broken == []


@pytest.mark.parametrize(
    "today",
    [
        lambda a, *, c=0: 0,
        lambda a, b, *, c=0: 0,
        lambda b, a=0, *, c=0: 0,
        lambda a, renamed=0, *, c=0: 0,
        lambda a, new=0, b=0, *, c=0: 0,
        lambda a, b=0: 0,
        lambda a, b=0, *, c=0, new: 0,
    ],
)
def test_a_break_is_noticed(today):
    check_calls(lambda a, b=0, new=0, c=0: 0, "a, b=..., *, c=...")
    with pytest.raises(TypeError):
        check_calls(today, "a, b=..., *, c=...")
