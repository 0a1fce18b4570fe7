"""Runs gradvet in this process on sources given as text."""

from textwrap import dedent

import numpy as np

from analyzers.interpreter.outcomes import Unsupported
from analyzers.interpreter.project import Project
from analyzers.interpreter.state import run
from analyzers.interpreter.values import Opaque
from analyzers.source.snapshot import Overlay


def snapshot_of(sources):
    files = {"ops.py": sources} if isinstance(sources, str) else sources
    return Overlay({path: dedent(text).lstrip("\n") for path, text in files.items()})


def evaluate_source(sources, name="result", path="ops.py"):
    """The value of a module-level name. What stops its evaluation is raised as `Unsupported`."""
    run.reset()
    with np.errstate(all="ignore"):
        value = Project(snapshot_of(sources)).module(path).find(name)
    if isinstance(value, Opaque):
        raise Unsupported(value.why)
    return value
