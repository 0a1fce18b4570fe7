"""Imports by a name that is computed, with which projects look for back ends and optional packages.

What is installed is the repository and the packages that have a vocabulary.
"""

from __future__ import annotations

from typing import Any

from analyzers.catalog import library_modules
from analyzers.interpreter.library import Library
from analyzers.interpreter.outcomes import Unsupported
from analyzers.interpreter.state import run
from analyzers.interpreter.values import Module, Namespace
from analyzers.syntax import tree
from analyzers.vocabulary.lifting import known


def import_module(name: Any, package: Any = None) -> Module:
    if not isinstance(known(name), str) or name.startswith(".") or run.project is None or run.span is None:
        raise Unsupported("this import is not understood")
    return run.project.source_of(tree.Import(run.span, name, name))


def built_in_import(name: Any, globals: Any = None, locals: Any = None, fromlist: Any = ()) -> Module:
    module = import_module(name)
    return module if fromlist else import_module(name.partition(".")[0])


def find_spec(name: Any, package: Any = None) -> Namespace | None:
    is_there = import_module(name).path is not None or library_modules(name.partition(".")[0])
    return Namespace({"name": name}) if is_there else None


def loaded_module(name: Any, default: Any = None) -> Module:
    """`sys.modules.get`, for the repository's own modules."""
    if (module := import_module(name)).path is None:
        raise Unsupported(f"whether `{name}` has been imported is not known")
    return module


def define(library: Library) -> None:
    library.define("importlib", {"import_module": import_module, "util.find_spec": find_spec})
    library.define("sys", {"modules.get": loaded_module})
    library.define("builtins", {"__import__": built_in_import})
