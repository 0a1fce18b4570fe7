"""gradvet's own JSON."""

from __future__ import annotations

import json
import math

from analyzers.results import Report
from analyzers.source.snapshot import Snapshot


def render(report: Report, source: Snapshot) -> str:
    return dump(report.to_json())


def dump(data: object) -> str:
    """Strict JSON. An escape that changes no value hides `##[` from the log of GitHub's runner."""
    return json.dumps(_finite(data), indent=2).replace("##[", "#\\u0023[") + "\n"


def _finite(value: object) -> object:
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return value
