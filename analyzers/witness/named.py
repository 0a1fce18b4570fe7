"""`gradvet: caller NAME`: code that calls the operator in a way that names do not show."""

from __future__ import annotations

from collections.abc import Iterator

from analyzers.dialects.hints import comments_on
from analyzers.dialects.operator import Operator
from analyzers.interpreter.outcomes import Unsupported
from analyzers.source.kinds import is_test_file
from analyzers.witness.callers import ENTRIES, Caller, is_import, methods_of, users_of


def named_callers(operator: Operator) -> Iterator[Caller]:
    project = operator.project
    for span, comment in comments_on(project, [operator.span, *operator.related], "caller"):
        path, _, name = comment.rest.rpartition("::")
        owner, _, member = name.partition(".")
        paths = [path] if path else [span.path, *users_of(project, (owner,))] if owner.isidentifier() else []
        found = (
            (one, unit)
            for one in paths
            if one.endswith(".py") and project.snapshot.exists(one)
            for unit in project.module(one).defining.get(owner, ())
            if not is_import(unit)
        )
        path, unit = next(found, ("", None))
        if unit is None:
            raise Unsupported(
                f"the `gradvet: caller` comment names `{comment.rest[:80]}`, which is not found", span
            )
        if is_test_file(path) and (member or owner).startswith("test"):
            yield Caller("test", path, unit, owner, member)
        elif f"class {owner}" in unit.code:
            entry = member or next((one for one in ENTRIES if one in methods_of(unit)), ENTRIES[0])
            yield Caller("module" if entry in ENTRIES else "method", path, unit, owner, entry)
        else:
            yield Caller("function", path, unit, owner)
