"""The libraries that parse version numbers, with which code picks a path for the installed framework."""

from __future__ import annotations

import re
from typing import Any

from analyzers.interpreter.arrays import Record
from analyzers.interpreter.library import Library
from analyzers.interpreter.outcomes import Unsupported
from analyzers.interpreter.plumbing import is_unknown, result_of
from analyzers.interpreter.values import Opaque

PARSERS = """
    distutils.version.LooseVersion distutils.version.StrictVersion packaging.version.Version
    packaging.version.parse pkg_resources.parse_version
"""


def parse(text: Any) -> Record | Opaque:
    """Only the release counts: `2.1.0rc1` is taken for `2.1.0`."""
    if is_unknown(text):
        return result_of(text, [])
    release = (
        re.match(r"v?(\d{1,9})(?:\.(\d{1,9}))?(?:\.(\d{1,9}))?", text) if isinstance(text, str) else None
    )
    if release is None:
        raise Unsupported("this version is not understood")
    return Record([int(part or 0) for part in release.groups()], ("major", "minor", "micro"))


LIBRARY = Library()
LIBRARY.define("", dict.fromkeys(PARSERS.split(), parse))
