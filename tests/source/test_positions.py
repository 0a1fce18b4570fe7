"""The places of nodes are those that libcst's own provider gives."""

from pathlib import Path

import libcst as cst
import pytest
from libcst.metadata import MetadataWrapper, PositionProvider

from analyzers.syntax.positions import Positions

ODD = 'if (a):\r\n\tb = ("é" \\\r\n "x"); c = [\r\n]  # d\r\n@e\r\nclass F: g = f"""{h!r:>{i}}\r\n"""\r\n'


@pytest.mark.parametrize("text", [ODD, Path(__file__).read_text("utf-8"), "x\n"], ids=len)
def test_they_are_libcsts(text):
    wrapper = MetadataWrapper(cst.parse_module(text))
    positions, expected = Positions(wrapper.module), wrapper.resolve(PositionProvider)
    assert expected
    for node, place in expected.items():
        assert positions.of(node) == (place.start.line, place.start.column, place.end.line, place.end.column)
