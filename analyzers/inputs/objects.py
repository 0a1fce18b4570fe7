"""Objects and functions for the arguments that no caller shows."""

from __future__ import annotations

import re
from collections.abc import Iterator, Set
from contextlib import suppress
from functools import partial
from typing import Any

from analyzers.catalog import PYTHON
from analyzers.dialects.operator import Operator
from analyzers.interpreter.arrays import Array, leaves
from analyzers.interpreter.attributes import find_attribute
from analyzers.interpreter.calls import call
from analyzers.interpreter.outcomes import OutOfTime, Raised, Stop, Unsupported
from analyzers.interpreter.project import Project
from analyzers.interpreter.state import Entered, Evaluation, run
from analyzers.interpreter.values import MISSING, Builtin, Class, Value
from analyzers.limits import WITNESS_ELEMENTS, WITNESS_STEPS
from analyzers.vocabulary import enums
from autograd_core import ops


def classes_named(operator: Operator, names: list[str]) -> Iterator[Class]:
    span = operator.span
    for name in dict.fromkeys(names) if span.path.endswith(PYTHON) else ():
        found = operator.project.module(span.path).find(name)
        if isinstance(found, Class) and not found.node.span.holds(span):
            yield found


def listed_values(operator: Operator, annotation: str) -> list[Value]:
    """The strings of a `Literal`, or the members of an enumeration."""
    if "Literal[" in annotation:
        return re.findall(r"""["'](\w+)["']""", annotation)
    classes = classes_named(operator, re.findall(r"(?<![\w.])[A-Z]\w*", annotation))
    return [one for cls in classes if "__members__" in cls.members for one in enums.members(cls)]


def objects_that_fit(operator: Operator, annotation: str, members: Set[str]) -> Iterator[Value]:
    """Default instances, of its annotation or of the file's classes, that have all that is used of it."""
    if not members or not operator.span.path.endswith(PYTHON):
        return
    units = operator.project.module(operator.span.path).units
    own = [one for one in units if re.search("^class ", one.code, re.M) and members <= one.mentions]
    names = [*re.findall(r"\w+", annotation), *(name for one in own for name in one.defines)]
    for cls in classes_named(operator, names):
        instance = default_instance(operator.project, cls)
        with suppress(Raised, Unsupported):
            if instance is not None and all(find_attribute(instance, one) is not MISSING for one in members):
                yield instance


def default_instance(project: Project, cls: Class) -> Value:
    """None if it cannot be made, or is as large as a whole model."""
    try:
        with Entered(Evaluation(project, WITNESS_STEPS, elements=WITNESS_ELEMENTS), counts=False):
            instance: Value = call(cls)
    except OutOfTime:
        raise
    except Stop:
        return None
    project.world.keep(instance)
    return instance


def smooth(name: str, is_packed: bool, /, *arguments: Any, **keywords: Any) -> Array | tuple[Array]:
    """Like a layer: it has its first array's shape, keeps rows apart, and depends on every array."""
    arrays = [one for one in leaves([arguments, keywords]) if one.dtype.kind == "f"]
    if not arrays or run.span is None:
        raise Raised("TypeError", f"`{name}`, which no caller shows, is given no array", inferred=True)
    run.trace.guessed.setdefault(run.span, f"`{name}` is a smooth function that gradvet made up")
    total = arrays[0].tensor
    for weight, other in enumerate((one.tensor for one in arrays[1:]), 2):
        total = total + ops.sin(other if other.shape == total.shape else ops.sum(other)) / weight
    result = arrays[0].like(ops.sin(total))
    return (result,) if is_packed else result


def made_up_functions(name: str) -> list[Builtin]:
    """A layer gives an array, or a tuple that starts with one."""
    return [Builtin(name, partial(smooth, name, is_packed)) for is_packed in (False, True)]
