"""JAX: functions with custom rules, and primitives with their forward-mode and transpose rules."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

from analyzers.dialects.hints import comments_on
from analyzers.dialects.jax.decorators import JaxWithGradient, decorated
from analyzers.dialects.jax.filtered import FilteredJvp, FilteredVjp
from analyzers.dialects.jax.functions import FunctionOperator
from analyzers.dialects.jax.primitives import PrimitiveOperator, linear_jvp
from analyzers.dialects.jax.promises import SIGNATURES
from analyzers.dialects.jax.registrations import PATTERN, Registration, decorated_with, registration_in
from analyzers.dialects.operator import Operator, Wanted
from analyzers.interpreter.containers import iterate
from analyzers.interpreter.library import Library
from analyzers.runtime.checkers import check_function
from analyzers.vocabulary.jax.transforms import arrays
from analyzers.vocabulary.lifting import to_int

if TYPE_CHECKING:
    from analyzers.interpreter.project import Project

__all__ = ["LIBRARY", "discover"]


def check_grads(f: Any, args: Any, order: Any, *options: Any, **named: Any) -> None:
    check_function(f, arrays(list(iterate(args))), {}, to_int(order))


LIBRARY = Library(aliases={"jax.custom_derivatives": ("jax",)})
LIBRARY.define(
    "jax",
    {
        **{name: partial(decorated, name) for name in ("custom_jvp", "custom_vjp", "custom_transforms")},
        "test_util.check_grads": check_grads,
        "core.linear_jvp": linear_jvp,
        "custom_gradient": JaxWithGradient,
    },
)
for module in ("equinox", "equinox._ad"):  # The second is how its own source imports them.
    LIBRARY.define(
        module,
        {"filter_custom_jvp": lambda fn: FilteredJvp(fn), "filter_custom_vjp": lambda fn: FilteredVjp(fn)},
    )


def discover(project: Project, path: str, wanted: Wanted) -> Iterator[Operator]:
    text = project.text(path)
    has_functions = re.search(r"custom_[jv][jv]p", text) is not None
    has_closures = (
        re.search(r"\bjax\.custom_gradient|from jax\S* import [^\n]*custom_gradient", text) is not None
    )
    found: list[Operator] = []
    primitives: set[str] = set()
    for statement, scope in project.sites(path, PATTERN + r"|\bcustom_gradient\b" * has_closures, wanted):
        one = registration_in(statement, scope)
        if one is None or not one.name:
            if has_closures and (name := decorated_with(statement, "custom_gradient")):
                found.append(FunctionOperator(project, name, statement, scope))
        elif one.form != "method":
            primitives.add(one.name)
        elif has_functions:
            found.append(FunctionOperator(project, one.name.rpartition(".")[2], statement, scope, one.target))
    found += primitive_operators(project, path, primitives)
    yield from sorted(found, key=lambda operator: operator.span.line)


def primitive_operators(project: Project, path: str, names: set[str]) -> Iterator[Operator]:
    """A primitive's rules are registered in several statements, of which only one need be wanted."""
    heads = {name.partition(".")[0] for name in names}
    units = project.module(path).units if names else []
    lines = {one.line for one in units if re.search(PATTERN, one.code) and heads & one.mentions}
    groups: dict[tuple[int, str], list[Registration]] = {}
    for statement, scope in project.sites(path, PATTERN, lambda line, end_line: line in lines):
        one = registration_in(statement, scope)
        if one is not None and one.form != "method" and one.name in names:
            groups.setdefault((id(scope), one.name), []).append(one)
    for group in groups.values():
        operator = PrimitiveOperator(project, group)
        # Comparisons, bit operations and their like have no gradient to check.
        is_idle = all(one.form == "defjvp_zero" for one in group) and operator.name not in SIGNATURES
        if not is_idle or comments_on(project, [operator.span], "forward"):
            yield operator
