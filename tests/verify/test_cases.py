"""Small operators that each show a kind of fault or false alarm that public code has.

The expected verdicts come from the real frameworks, and are model-labelled.
"""

import csv
from pathlib import Path

import pytest

from tests.support import check_source

ACCEPTED = {
    "verified": {"verified"},
    "wrong": {"wrong"},
    "spared": {"verified", "surrogate", "unchecked"},
    "not-verified": {"wrong", "unchecked"},
}
ROWS = [
    pytest.param(table.parent / row["file"], row, id=f"{row['file']}::{row['operator']}")
    for table in sorted(Path(__file__).parent.glob("cases/*/expected.tsv"))
    for row in csv.DictReader(table.read_text().splitlines(), delimiter="\t", quoting=csv.QUOTE_NONE)
]


@pytest.mark.parametrize(("path", "row"), ROWS)
def test_a_case_gets_its_verdict(path, row):
    operators = check_source(path.read_text(), select=["pr-checklist"]).operators
    fits = [one.verdict in ACCEPTED[row["expect"]] for one in operators if row["operator"] in ("*", one.name)]
    assert any(fits) if row["expect"] in ("wrong", "not-verified") else fits and all(fits), row["why"]
