"""Where each node of a libcst module stands.

libcst's own provider counts lines and columns for every space and comma, which takes as long as parsing.
This notes only the numbers of tokens, and works out the places that are asked for.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from itertools import accumulate

import libcst as cst
from libcst._nodes.internal import CodegenState

NEWLINE = re.compile(r"\r\n?|\n")


class Positions(CodegenState):
    def __init__(self, module: cst.Module) -> None:
        super().__init__(module.default_indent, module.default_newline)
        #: Each node's first token, and the one after its last.
        self.extents: dict[cst.CSTNode, tuple[int, int]] = {}
        self.starts: list[int] = []
        self.open: list[tuple[cst.CSTNode, int, cst.CSTNode | None, cst.CSTNode | None]] = []
        module._codegen(self)
        self.offsets = [0, *accumulate(map(len, self.tokens))]
        self.lines = [0, *(match.end() for match in NEWLINE.finditer("".join(self.tokens)))]

    def of(self, node: cst.CSTNode) -> tuple[int, int, int, int]:
        """Its first line and column, and its last."""
        first, after = self.extents[node]
        start, end = self.offsets[first], self.offsets[after]
        line, end_line = bisect_right(self.lines, start), bisect_right(self.lines, end)
        return line, start - self.lines[line - 1], end_line, end - self.lines[end_line - 1]

    def pop_trailing_newline(self) -> None:
        """It stays, since nodes end after it."""

    def before_codegen(self, node: cst.CSTNode) -> None:
        self.starts.append(len(self.tokens))

    def after_codegen(self, node: cst.CSTNode) -> None:
        self.extents.setdefault(node, (self.starts.pop(), len(self.tokens)))

    def record_syntactic_position(  # type: ignore[override]
        self, node: cst.CSTNode, *, start_node: cst.CSTNode | None = None, end_node: cst.CSTNode | None = None
    ) -> Positions:
        """A node marks what it writes between its parentheses and blanks, by `with` and this."""
        self.open.append((node, len(self.tokens), start_node, end_node))
        return self

    def __enter__(self) -> None:
        pass

    def __exit__(self, *error: object) -> None:
        node, start, first, last = self.open.pop()
        self.extents[node] = (
            start if first is None else self.extents[first][0],
            len(self.tokens) if last is None else self.extents[last][1],
        )
