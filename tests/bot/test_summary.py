"""What a reader sees at a glance, during a run and after it."""

import io
import sys
import threading

import pytest

from analyzers.results import OperatorResult, Report
from bot import console
from bot.reports.wording import remarks, tally
from tests.bot.operators import PROJECT, RIGHT
from tests.support import check_source, review_sources
from tests.torch_dialect.sources import function


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ("verified verified", "2 operators: 2 verified. No findings."),
        ("verified unchecked", "Not checked: 1 of 2 operators. Checked: 1 verified. No findings there."),
        ("unchecked unchecked", "Not checked: 2 of 2 operators."),
        ("verified file hint", "Not checked: 1 file, 1 hint. Checked: 1 verified. No findings there."),
    ],
)
def test_what_was_not_checked_comes_first(rows, words):
    operators = [
        OperatorResult("it", "ops.py", 1, "torch", "unchecked", subject=row)
        if row in ("file", "hint")
        else OperatorResult("it", "ops.py", 1, "torch", row)
        for row in rows.split()
    ]
    assert tally(Report(operators)) == words


@pytest.mark.parametrize(
    ("files", "said"),
    [
        (
            {"slopes.py": RIGHT.replace("(-x)", "(0 - x)")},
            ["listed because it uses `slopes.py:4`, which this change affects"],
        ),
        (
            {"model.py": "from ops import Decay\ndef run(x):\n    return Decay.apply(x)\n"},
            ["listed because a call of it changed"],
        ),
        ({"ops.py": PROJECT["ops.py"].replace("(-x)", "(0 - x)")}, []),
    ],
)
def test_an_untouched_operator_says_why_it_is_listed(files, said):
    (operator,) = review_sources(PROJECT, PROJECT | files, select=["pr-checklist"]).operators
    assert remarks(operator) == said


def test_a_reason_quotes_the_codes_own_error():
    source = function("x", "raise ValueError('expected a packed batch')", "return g")
    assert "expected a packed batch" in check_source(source).operators[0].reason


def test_a_long_run_shows_progress_on_a_terminal(monkeypatch):
    shown = threading.Event()

    class Terminal(io.StringIO):
        def isatty(self):
            return True

        def write(self, text):
            if "3/7" in text and "Decay" in text:
                shown.set()
            return super().write(text)

    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", Terminal())
    with console.progress_bar() as progress:
        progress(3, 7, "Decay")
    assert sys.stderr.getvalue() == ""
    monkeypatch.setattr(console, "_SECONDS_BEFORE_A_BAR", 0)
    with console.progress_bar() as progress:
        progress(3, 7, "Decay")
        assert shown.wait(30)
