"""Checks requests against GitHub's published OpenAPI description.

The description is not in this repository. `.ci/act` gets it, and names it in GRADVET_OPENAPI.
"""

import json
import os
import re
from functools import cache
from pathlib import Path

from jsonschema import Draft4Validator


@cache
def description():
    path = os.environ.get("GRADVET_OPENAPI")
    return json.loads(Path(path).read_bytes()) if path else None


def violations(method, path, query, body):
    """Stricter than GitHub, which passes over parameters and fields that it does not know."""
    if description() is None:
        return []
    operation = _operation(method.lower(), path)
    if operation is None:
        return [f"{method} {path} is not in the description"]
    parameters = [_expanded(parameter) for parameter in operation.get("parameters", [])]
    declared = {parameter["name"]: parameter for parameter in parameters if parameter["in"] == "query"}
    schema = {
        "properties": {name: parameter["schema"] for name, parameter in declared.items()},
        "additionalProperties": False,
    }
    values = {name: int(value) if value.isdecimal() else value for name, value in query.items()}
    errors = list(Draft4Validator(schema).iter_errors(values))
    wanted = operation.get("requestBody")
    if body is not None or (wanted and wanted.get("required")):
        schema = _expanded(wanted["content"]["application/json"]["schema"]) if wanted else {"type": "null"}
        errors += Draft4Validator(schema).iter_errors(body)
    return [f"{method} {path}: {error.message}" for error in errors]


@cache
def _routes():
    def pattern(template):
        spanning = ("path", "ref") if "/git/" in template else ("path",)
        return re.sub(r"\{([\w-]+)\}", lambda match: ".+" if match[1] in spanning else "[^/]+", template)

    # As on GitHub, a literal segment wins over a parameter.
    templates = sorted(description()["paths"], key=lambda template: template.count("{"))
    return [(re.compile(pattern(template)), description()["paths"][template]) for template in templates]


def _operation(method, path):
    return next(
        (item[method] for pattern, item in _routes() if method in item and pattern.fullmatch(path)), None
    )


def _expanded(node):
    """Plain JSON Schema: references followed, `nullable` spelled out, and unknown fields refused."""
    if isinstance(node, list):
        return [_expanded(item) for item in node]
    if not isinstance(node, dict):
        return node
    if "$ref" in node:
        _, section, kind, name = node["$ref"].split("/")
        return _expanded(description()[section][kind][name])
    node = {key: _expanded(value) for key, value in node.items()}
    if node.get("type") == "object" and "properties" in node:
        node.setdefault("additionalProperties", False)
    if node.get("nullable") is True and "type" in node:
        node["type"] = [node["type"], "null"]
    return node
