"""Scopes whose statements run only when one of their names is needed."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from analyzers.catalog import library_modules
from analyzers.interpreter import evaluation, execution, operations
from analyzers.interpreter.attributes import find_attribute
from analyzers.interpreter.library import Prelude, is_read_from_source, lookup
from analyzers.interpreter.outcomes import OverBudget, Raised, Unsupported
from analyzers.interpreter.state import Entered, Evaluation, run
from analyzers.interpreter.storage import recorded
from analyzers.interpreter.values import MISSING, Module, Opaque, Scope
from analyzers.syntax import tree
from analyzers.syntax.outline import Unit, outline
from analyzers.syntax.python import ParseError, lower

if TYPE_CHECKING:
    from analyzers.interpreter.project import Project


class Guarded(NamedTuple):
    """A simple statement, with the `if` tests around it and the answers that lead to it."""

    statement: tree.Stmt
    guards: tuple[tuple[tree.Expr, bool], ...] = ()
    #: It stands in a `try`, whose handler may hold a fallback.
    attempted: bool = False


def usefulness(value: Any) -> int:
    """Ranks the alternatives for a name: a placeholder, a name with no source, anything else."""
    if value is None or value is False or isinstance(value, Opaque):
        return 0
    unknown = (
        isinstance(value, Module) and value.path is None and not library_modules(value.name.split(".")[0])
    )
    return 1 if unknown else 2


def flatten(
    statements: Sequence[tree.Stmt], guards: tuple[tuple[tree.Expr, bool], ...] = ()
) -> Iterator[Guarded]:
    for statement in statements:
        if isinstance(statement, tree.If):
            yield from flatten(statement.body, (*guards, (statement.test, True)))
            yield from flatten(statement.otherwise, (*guards, (statement.test, False)))
        elif isinstance(statement, tree.Try):
            # Handlers hold fallbacks, so they come first and lose to what the body binds.
            for handler in statement.handlers:
                yield from flatten(handler.body, guards)
            for guarded in flatten([*statement.body, *statement.otherwise], guards):
                yield guarded._replace(attempted=True)
        elif isinstance(statement, tree.With) and statement.target is None:
            yield from flatten(statement.body, guards)
        else:
            yield Guarded(statement, guards)


def amended_name(statement: tree.Stmt) -> str | None:
    node: tree.Node | None = None
    if isinstance(statement, tree.Define) and statement.decorators:
        node = statement.decorators[0]
    elif isinstance(statement, tree.Assign):
        node = statement.targets[0]
    elif isinstance(statement, tree.Evaluate):
        node = statement.value
    if isinstance(node, tree.Call):
        node = node.function
    if isinstance(node, tree.Attribute | tree.Subscript) and isinstance(node.owner, tree.Name):
        return node.owner.name
    return None


class StatementScope(Scope):
    """Where one lazy statement runs: it sees each name as the statements above it left it."""

    __slots__ = ("before", "home")

    def __init__(self, home: LazyScope, before: tree.Span) -> None:
        super().__init__(home)
        self.home = home
        self.before: tree.Span | None = before

    def resolve(self, name: str) -> Any:
        if self.before is None:
            return MISSING
        value = self.home.latest(name, self.before)
        if value is MISSING and self.home.binders(name) and name not in self.home.given:
            return self.home.inherited(name)
        return self.home.given.get(name, MISSING) if value is MISSING else value


class LazyScope(Scope):
    def __init__(self, parent: Scope | None) -> None:
        super().__init__(parent)
        #: What each statement that has run bound; None while it is running.
        self.results: dict[tree.Stmt, dict[str, Any] | None] = {}
        #: The names that were looked up. `values` holds only what functions assign as `global`.
        self.resolved: dict[str, Any] = {}
        self.answers: dict[tree.Expr, bool | None] = {}
        #: Whether its statements run once, so that what they bind outlives an evaluation.
        self.lasts = True

    @cached_property
    def given(self) -> dict[str, Any]:
        """The values of names before any statement binds them."""
        return {}

    def binders(self, name: str) -> list[Guarded]:
        raise NotImplementedError

    def amenders(self, name: str) -> list[Guarded]:
        raise NotImplementedError

    def inherited(self, name: str) -> Any:
        return self.parent.find(name) if self.parent else MISSING

    def resolve(self, name: str) -> Any:
        if name in self.resolved:
            return self.resolved[name]
        value = self.latest(name, None)
        if value is MISSING:
            return self.given.get(name, MISSING)
        if not isinstance(value, Opaque):
            self.resolved[name] = value
        return value

    def latest(self, name: str, before: tree.Span | None) -> Any:
        """The last binding. Of several that may apply, any is a path that real code takes."""
        possible: list[Any] = []
        for binder in reversed(self.binders(name)):
            if before is not None and binder.statement.span[1:3] >= before[1:3]:
                continue
            taken = self.is_taken(binder)
            value = MISSING if taken is False else self.bound_by(binder.statement).get(name, MISSING)
            if value is MISSING:
                continue
            if not isinstance(binder.statement, tree.Import):
                self.amend(name)
            possible.append(value)
            if taken and not (binder.attempted and usefulness(value) < 2):
                break
        return max(possible, key=usefulness, default=MISSING)

    def amend(self, name: str) -> None:
        for amender in self.amenders(name):
            if amender.statement not in self.results and self.is_taken(amender) is not False:
                self.bound_by(amender.statement)

    def is_taken(self, guarded: Guarded) -> bool | None:
        taken: bool | None = True
        for test, answer in guarded.guards:
            given = self.answer_to(test)
            if given is None:
                taken = None
            elif given != answer:
                return False
        return taken

    def answer_to(self, test: tree.Expr) -> bool | None:
        """None if it cannot be decided, as while it is being decided."""
        if test not in self.answers:
            self.answers[test] = None
            try:
                with self.on_import(), suppress(Raised, Unsupported):
                    value = evaluation.evaluate(test, StatementScope(self, test.span))
                    self.answers[test] = operations.truth(value)
            except OverBudget:
                del self.answers[test]
                raise
        return self.answers[test]

    def bound_by(self, statement: tree.Stmt) -> dict[str, Any]:
        """Runs the statement if it has not run, and gives the names that it bound."""
        if statement in self.results:
            circular = Opaque("a definition depends on itself")
            done = self.results[statement]
            return dict.fromkeys(tree.bound_names(statement), circular) if done is None else done
        self.results[statement] = None
        scope = StatementScope(self, statement.span)
        with self.on_import():
            try:
                execution.execute([statement], scope)
            except (Raised, Unsupported) as stop:
                scope.values = dict.fromkeys(tree.bound_names(statement), Opaque(str(stop)))
            finally:
                del self.results[statement]
            # Functions that it defined must see the scope as it ends up, and assign their globals there.
            bound, scope.values, scope.before = scope.values, self.values, None
            self.results[statement] = bound
            if self.project and self.lasts:
                self.project.world.keep(self.values, *bound.values())
        return bound

    @contextmanager
    def on_import(self) -> Iterator[None]:
        """Around code that runs late. Which evaluation needed it first must not matter."""
        if self.project is None or not self.lasts:
            with Entered(Evaluation(self.project, depth=run.depth, transparent=run.transparent)):
                yield
            return
        with (
            self.project.world.defining(),
            recorded(),
            Entered(
                Evaluation(self.project, depth=run.depth, elements=run.elements, resize=run.resize), False
            ),
        ):
            yield


class BlockScope(LazyScope):
    """The body of a function or class that is not called, but declares an operator."""

    def __init__(self, parent: Scope, owner: tree.Lambda | tree.ClassBody) -> None:
        super().__init__(parent)
        self.owner = owner
        #: The class that `owner` is a method of.
        self.holder: tree.ClassBody | None = None
        self.statements = list(flatten(owner.body))

    @cached_property
    def given(self) -> dict[str, Any]:
        given: dict[str, Any] = {}
        for parameter in self.owner.parameters if isinstance(self.owner, tree.Lambda) else []:
            given[parameter.name] = Opaque(
                f"`{parameter.name}` is an argument of the enclosing `{self.owner.name}`"
            )
            if parameter.default is not None and self.parent is not None:
                given[parameter.name] = evaluation.evaluate_or_opaque(parameter.default, self.parent)
        return given

    def binders(self, name: str) -> list[Guarded]:
        return [one for one in self.statements if name in tree.bound_names(one.statement)]

    def amenders(self, name: str) -> list[Guarded]:
        return [one for one in self.statements if amended_name(one.statement) == name]

    def supply(self, arguments: dict[str, Any]) -> None:
        """Gives the enclosing function's parameters values, and forgets what was computed from others."""
        self.given.update(arguments)
        self.values.clear()
        self.resolved.clear()
        self.answers.clear()
        self.lasts = False
        self.results = {
            statement: bound
            for statement, bound in self.results.items()
            if not isinstance(statement, tree.Assign | tree.Update | tree.Declare)
        }


class ModuleScope(LazyScope):
    def __init__(self, project: Project, path: str, name: str, text: str) -> None:
        super().__init__(None)
        self.project = project
        self.path = path
        self.name = name
        self.text = text
        self.units = outline(path or ".py", text)
        self.defining: dict[str, list[Unit]] = {}
        self.amending: dict[str, list[Unit]] = {}
        self.searching: set[str] = set()
        #: The resolved names that are not its own, such as Python's built-in ones.
        self.borrowed: set[str] = set()
        project.world.keep(self.values)
        self.given = {"__name__": name, "__file__": path, "__package__": name.rpartition(".")[0]}
        for unit in self.units:
            for defined in unit.defines:
                self.defining.setdefault(defined, []).append(unit)
            for amended in unit.amends:
                self.amending.setdefault(amended, []).append(unit)

    def lower(self, unit: Unit) -> list[tree.Stmt]:
        try:
            return lower(self.path, unit.line, unit.text)
        except ParseError as error:
            raise Unsupported(error.message, tree.Span.of_lines(self.path, error.line, error.line)) from None

    def binders(self, name: str) -> list[Guarded]:
        found = [one for unit in self.defining.get(name, ()) for one in flatten(self.lower(unit))]
        return [one for one in found if name in tree.bound_names(one.statement)]

    def amenders(self, name: str) -> list[Guarded]:
        found: list[Guarded] = []
        for unit in self.amending.get(name, ()):
            with suppress(Unsupported):
                found += flatten(self.lower(unit))
        return found

    def closed_guard(self, span: tree.Span) -> tree.Span | None:
        """The test of the module-level `if` that keeps this definition from being made."""
        units = (one for one in self.units if one.line <= span.line <= one.end_line)
        around = (
            one for unit in units for one in flatten(self.lower(unit)) if one.statement.span.holds(span)
        )
        return next((one.guards[0][0].span for one in around if self.is_taken(one) is False), None)

    def replacement(self, name: str) -> Any:
        """What the vocabulary puts in place of this module's own name, or MISSING."""
        known = lookup(f"{self.name}.{name}")
        if known is MISSING or isinstance(known, Prelude):
            return MISSING
        units = self.defining.get(name, [])
        if units and all(one.code.startswith(("from functools ", "from operator ")) for one in units):
            return MISSING
        # A library's `max` does not hide Python's in a module that never binds the name.
        is_builtin = not units and "*" not in self.defining and lookup(f"builtins.{name}") is not MISSING
        return (
            MISSING if is_builtin or any(is_read_from_source(self.name, one.code) for one in units) else known
        )

    def latest(self, name: str, before: tree.Span | None) -> Any:
        known = self.replacement(name)
        return super().latest(name, before) if known is MISSING else known

    def own(self, name: str) -> Any:
        """The name as another module would import it."""
        if name in self.values:
            return self.values[name]
        value = super().resolve(name) if name not in self.borrowed else MISSING
        return self.starred(name) if value is MISSING else value

    def starred(self, name: str) -> Any:
        if name in self.searching or name.startswith("<") or self.project is None:
            return MISSING
        self.searching.add(name)
        try:
            for binder in reversed(self.binders("*")):
                assert isinstance(binder.statement, tree.Import)
                source = self.project.source_of(binder.statement)
                value = find_attribute(source, name)
                if value != Module(f"{source.name}.{name}"):
                    return value
            return MISSING
        finally:
            self.searching.discard(name)

    def inherited(self, name: str) -> Any:
        value = self.starred(name)
        return lookup(f"builtins.{name}") if value is MISSING else value

    def resolve(self, name: str) -> Any:
        value = super().resolve(name)
        if value is MISSING and (value := self.inherited(name)) is not MISSING:
            self.resolved[name] = value
            self.borrowed.add(name)
        return value
