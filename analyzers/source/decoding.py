"""Bytes to text and back, as the file's own tools would read it."""

from __future__ import annotations

import codecs
import re
from encodings import aliases, normalize_encoding

from analyzers.source.notebooks import NOTEBOOK, as_python

_MARKS = (
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
# PEP 263: on the first line, or on the second after a blank line or a comment.
_DECLARATION = re.compile(
    rb"(?:[ \t\f]*(?:#[^\r\n]*)?(?:\r\n?|\n))??[ \t\f]*#[^\r\n]*?coding[:=][ \t]*([-\w.]+)"
)
# Looking a codec up imports a module, so a file may only choose among the standard names.
_CODECS = frozenset(aliases.aliases.values()) | {"koi8_u", "cp874", "cp737", "iso8859_1"}


def decode(data: bytes) -> str:
    """The text with `\\n` line ends and no byte order mark."""
    text = decode_exactly(data)[0]
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def source_of(path: str, data: bytes) -> str:
    """What gradvet reads the file as."""
    return as_python(decode(data)) if path.endswith(NOTEBOOK) else decode(data)


def decode_exactly(data: bytes) -> tuple[str, bytes, str]:
    """The text with its own line ends, the byte order mark, and the codec that writes it back."""
    mark, codec = next((pair for pair in _MARKS if data.startswith(pair[0])), (b"", _declared(data)))
    body = data[len(mark) :]
    for candidate in (codec, "utf-8"):
        try:
            return body.decode(candidate), mark, candidate
        except (UnicodeError, LookupError):
            continue
    return body.decode("latin-1"), mark, "latin-1"


def _declared(data: bytes) -> str:
    match = _DECLARATION.match(data[:1024])
    if not match:
        return "utf-8"
    name = re.sub(r"_(unix|dos|mac)$", "", normalize_encoding(match[1].decode("ascii").lower()))
    name = aliases.aliases.get(name, name)
    # A declaration that could be read as ASCII is not in a wide encoding, whatever it says.
    return name if name in _CODECS and not name.startswith(("utf_16", "utf_32")) else "utf-8"
