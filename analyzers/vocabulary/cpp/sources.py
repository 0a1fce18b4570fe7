"""Finds the definitions of C++ names by text, through a file's includes, and expands their macros."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from analyzers.interpreter.outcomes import Unsupported
from analyzers.interpreter.values import MISSING
from analyzers.syntax import tree
from analyzers.syntax.cpp.declarations import Declaration, declarations_of
from analyzers.syntax.cpp.headers import Header, Slot, read_function, read_struct
from analyzers.syntax.cpp.lowering import lower_expression, lower_function
from analyzers.syntax.cpp.macros import Lookup, Macro, MacroError, expand
from analyzers.syntax.cpp.preprocess import Preprocessed, preprocess
from analyzers.syntax.cpp.tokens import Tokens, cover, declarations_in, spell, tokenize
from analyzers.syntax.tree import Span
from analyzers.vocabulary.cpp import standard

if TYPE_CHECKING:
    from analyzers.interpreter.project import Project

_INCLUDE = re.compile(r'#\s*include\s*"([^"\n]+)"')
_DEFINE = re.compile(r"#\s*define\s+([A-Z]\w*)")
#: A framework's headers include most of the framework; what lies further off than this is left out.
MOST_INCLUDES = 80


@dataclass(eq=False)
class Framework:
    """What a dialect knows about its framework's C++."""

    #: Its API, which is never read from source.
    names: dict[str, Any]
    #: The namespaces that qualify those names and the standard ones.
    namespaces: frozenset[str]
    #: Methods that it adds to host values and arrays, as in `standard.METHODS`.
    methods: dict[str, Callable[..., Any]] = field(default_factory=dict)
    #: Macros that are never read from source, and ones that stand in where the source has none.
    macros: Lookup = lambda name: None
    spare_macros: Lookup = lambda name: None
    #: Names that stand in where the source has none.
    spare_name: Callable[[str], Any] = lambda name: MISSING
    #: Names that mean the framework's own even where the source has a definition.
    own_name: Callable[[str], Any] = lambda name: MISSING
    #: Takes the name of any other method, its owner and its arguments. NotImplemented hands it to the owner.
    spare_method: Callable[..., Any] | None = None
    #: Whether includes from other folders are followed, and the files that are taken to be included.
    follows_includes: bool = True
    implied_includes: tuple[str, ...] = ()
    #: The part of a file's text that is this C++.
    code_in: Callable[[str], str] = str

    def is_extension(self, method: str) -> bool:
        return method in self.methods or method in standard.METHODS or self.spare_method is not None

    def lookup(self, name: str, *tables: dict[str, Any]) -> Any:
        while True:
            for table in tables:
                if name in table:
                    return table[name]
            qualifier, separator, name = name.partition("::")
            if not separator or qualifier not in ("", "std", *self.namespaces):
                return MISSING

    def known(self, name: str) -> Any:
        return self.lookup(name, self.names, standard.NAMES)


@dataclass(eq=False)
class Definition:
    """One declaration with its macros expanded, at the top of a file or in a struct."""

    file: File
    declaration: Declaration
    tokens: Tokens
    #: The macros that it uses, where the source defines them.
    macros: Sequence[Span] = ()

    @property
    def name(self) -> str:
        return self.declaration.names[0] if self.declaration.names else ""

    @property
    def kind(self) -> str:
        return self.declaration.kind

    @property
    def span(self) -> Span:
        return cover(self.tokens)

    @cached_property
    def header(self) -> Header:
        if self.kind == "struct":
            return read_struct(self.tokens, self.name)
        header = read_function(self.tokens, self.name)
        for declared in self.file.prototypes(self.name):
            if [spell(each.type) for each in declared] == [spell(each.type) for each in header.parameters]:
                pairs = zip(header.parameters, declared, strict=True)
                header.parameters = [
                    own._replace(default=own.default or other.default) for own, other in pairs
                ]
        return header

    @cached_property
    def node(self) -> tree.Lambda:
        return lower_function(self.header, self.file.framework.is_extension)

    @cached_property
    def members(self) -> dict[str, list[Definition]]:
        members: dict[str, list[Definition]] = {}
        for found, tokens in declarations_in(self.header.body):
            member = Definition(self.file, found._replace(namespace=self.declaration.namespace), tokens)
            for name in found.names:
                members.setdefault(name, []).append(member)
        return members


class File:
    """One C++ file of a project, and what it can see."""

    def __init__(self, project: Project, framework: Framework, path: str) -> None:
        self.project = project
        self.framework = framework
        self.path = path
        self.text = framework.code_in(project.text(path))
        #: The scope of each namespace, as seen from this file.
        self.scopes: dict[tuple[str, ...], Any] = {}
        self._definitions: dict[Declaration, list[Definition]] = {}
        self._macros: dict[str, tuple[Macro | None, Span | None]] = {}
        self._found: dict[tuple[str, tuple[str, ...], bool], list[Definition]] = {}
        self._lowered: dict[tuple[Any, ...], tree.Expr] = {}

    @staticmethod
    def of(project: Project, framework: Framework, path: str) -> File:
        key = (framework, path)
        if key not in project.cache:
            project.cache[key] = File(project, framework, path)
        file: File = project.cache[key]
        return file

    def other(self, path: str) -> File:
        return File.of(self.project, self.framework, path)

    @cached_property
    def source(self) -> Preprocessed:
        return preprocess(self.path, self.text)

    @cached_property
    def declarations(self) -> list[Declaration]:
        return declarations_of(self.source)

    @cached_property
    def _index(self) -> dict[str, list[Declaration]]:
        index: dict[str, list[Declaration]] = {}
        for declaration in self.declarations:
            for name in (*declaration.names, declaration.owner):
                if name and declaration.kind != "registration":
                    index.setdefault(name, []).append(declaration)
        return index

    @cached_property
    def _macro_names(self) -> frozenset[str]:
        return frozenset(_DEFINE.findall(self.text))

    @cached_property
    def _includes(self) -> list[str]:
        folders = self.path.split("/")[:-1]
        above = ["/".join(folders[:end]) for end in range(len(folders), -1, -1)]
        found = []
        for name in (*self.framework.implied_includes, *_INCLUDE.findall(self.text)):
            paths = (posixpath.normpath(posixpath.join(folder, name)) for folder in above)
            path = next(
                (path for path in paths if path[0] not in "./" and self.project.snapshot.exists(path)), ""
            )
            if path and (self.framework.follows_includes or posixpath.dirname(path) == above[0]):
                found.append(path)
        return found

    def visible(self) -> Iterator[File]:
        """This file, then its includes from near to far, then the source file that goes with this header."""
        files = [self]
        for file in files:
            yield file
            if len(files) < MOST_INCLUDES:
                files += [
                    other for other in dict.fromkeys(map(self.other, file._includes)) if other not in files
                ]
        companion = re.sub(r"(-inl)?\.h$", ".cc", self.path)
        if companion != self.path and self.project.snapshot.exists(companion):
            yield self.other(companion)

    def prototypes(self, name: str) -> Iterator[list[Slot]]:
        """The parameters of a function where this source file's header gives some of them defaults."""
        path = re.sub(r"\.c(pp|c)$", ".h", self.path)
        if path != self.path and self.project.snapshot.exists(path):
            header = self.other(path)
            for each in re.finditer(rf"\b{re.escape(name)}\([^;{{=]*=[^;{{]*;", header.text):
                tokens = tokenize(header.source, header.source.code, *each.span())
                yield read_function(tokens, name).parameters if tokens else []

    def _macro(self, name: str) -> tuple[Macro | None, Span | None]:
        known = self.framework.macros(name) or standard.MACROS(name)
        if known or not re.fullmatch(r"[A-Z][A-Z0-9_]+", name) or self.framework.known(name) is not MISSING:
            return known, None
        for file in self.visible():
            if name in file._macro_names and (define := file.source.defines.get(name)):
                body = tokenize(file.source, file.source.masked, define.body, define.end)
                return Macro(define.parameters, body), file.source.span(define.start, define.end)
        return self.framework.spare_macros(name), None

    def expanded(self, declaration: Declaration) -> Definition:
        used: dict[Span | None, None] = {}

        def lookup(name: str) -> Macro | None:
            if name not in self._macros:
                self._macros[name] = self._macro(name)
            macro, span = self._macros[name]
            used[span] = None
            return macro

        tokens = tokenize(self.source, self.source.code, declaration.start, declaration.end)
        try:
            return Definition(self, declaration, expand(tokens, lookup), [span for span in used if span])
        except MacroError as error:
            raise Unsupported(str(error), cover(tokens)) from None

    def definitions(self, declaration: Declaration) -> list[Definition]:
        """What a declaration defines; a macro may stand for several things."""
        if declaration not in self._definitions:
            whole = self.expanded(declaration)
            self._definitions[declaration] = [
                Definition(
                    self,
                    part._replace(namespace=declaration.namespace + part.namespace),
                    tokens,
                    whole.macros,
                )
                for part, tokens in declarations_in(whole.tokens)
                if part.kind not in ("macro", "registration", "other")
            ]
        return self._definitions[declaration]

    def find(self, name: str, namespace: tuple[str, ...], nearby: bool = False) -> list[Definition]:
        """What `name` means in `namespace`, with those members of a struct that are defined outside it.

        `nearby` keeps to this file and the enclosing namespaces.
        """
        key = (name, namespace, nearby)
        if key not in self._found:
            *qualifiers, last = name.removeprefix("::").split("::")
            if name.startswith("::") and not qualifiers:
                namespace, nearby = (), True
            found: list[Definition] = []
            for file in [self] if nearby else self.visible():
                if all(word in file.text for word in (*qualifiers[-1:], last)):
                    found += file._own(last, tuple(qualifiers), namespace, nearby)
                if any(last in definition.declaration.names for definition in found):
                    break
            else:
                found = []
            self._found[key] = found
        return self._found[key]

    def _own(
        self, name: str, qualifiers: tuple[str, ...], within: tuple[str, ...], nearby: bool
    ) -> list[Definition]:
        groups: dict[tuple[str, ...], list[Declaration]] = {}
        for declaration in self._index.get(name, ()):
            home = declaration.namespace
            if declaration.owner and declaration.owner != name:
                home += (declaration.owner,)
            elif declaration.kind == "enum" and qualifiers[-1:] == declaration.names[:1]:
                home += qualifiers[-1:]
            if home[len(home) - len(qualifiers) :] == qualifiers and (
                qualifiers or home == declaration.namespace
            ):
                groups.setdefault(home, []).append(declaration)
        enclosing = [home for home in groups if within[: len(home)] == home]
        # Any other namespace may have been opened by `using namespace`.
        homes = sorted(enclosing, key=len)[-1:] or ([] if nearby else list(groups)[:1])
        return [
            definition
            for home in homes
            for declaration in groups[home]
            for definition in self.definitions(declaration)
            if name in (*definition.declaration.names, definition.declaration.owner)
        ]

    def lower(self, tokens: Tokens) -> tree.Expr:
        """An expression or a type. The same tokens give the same node."""
        key = tuple(tokens)
        if key not in self._lowered:
            self._lowered[key] = lower_expression(tokens, self.framework.is_extension)
        return self._lowered[key]


def spans_of(definitions: Iterable[Definition]) -> list[Span]:
    return [span for definition in definitions for span in (definition.span, *definition.macros)]
