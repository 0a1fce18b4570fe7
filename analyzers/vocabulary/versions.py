"""The libraries that parse version numbers, with which code picks a path for the installed framework."""

from __future__ import annotations

import re
from typing import Any

from analyzers.interpreter.arrays import Record
from analyzers.interpreter.library import Library
from analyzers.interpreter.outcomes import Unsupported
from analyzers.vocabulary.lifting import known

PARSERS = """
    distutils.version.LooseVersion distutils.version.StrictVersion packaging.version.Version
    packaging.version.parse pkg_resources.parse_version
"""


def parse(text: Any) -> Record:
    """Only the release counts: `2.1.0rc1` is taken for `2.1.0`."""
    release = (
        re.match(r"v?(\d{1,9})(?:\.(\d{1,9}))?(?:\.(\d{1,9}))?", text)
        if isinstance(known(text), str)
        else None
    )
    if release is None:
        raise Unsupported("this version is not understood")
    return Record([int(part or 0) for part in release.groups()], ("major", "minor", "micro"))


LIBRARY = Library()
LIBRARY.define("", dict.fromkeys(PARSERS.split(), parse))
