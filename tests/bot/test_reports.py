import json
import os
import re
from pathlib import Path

import jsonschema
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from analyzers.results import Directive, Edit, Finding, OperatorResult, Report, Suggestion
from analyzers.source.snapshot import Overlay
from bot.console import plain
from bot.reports import FORMATS, charts, print_report, render

SOURCE = Overlay({"my ops.py": "def slope(x):\n    return exp(-x)\n", "other.py": "a\nb\n"})
TABLE = {"columns": ["x", "this code", "true"], "rows": [["0", "1", "-1"]]}
REPORT = Report(
    [
        OperatorResult("Decay", "my ops.py", 1, "torch", "wrong", [1], assumes=["x is a vector"]),
        OperatorResult("Fused", "other.py", 1, "torch", "unchecked", reason="calls a kernel on line 2"),
    ],
    [
        Finding(
            *(
                "wrong-gradient",
                "error",
                "my ops.py",
                2,
                2,
                "Decay",
                "`Decay` has the wrong sign\n100% of probes",
            ),
            evidence={"table": TABLE, "test": "def test_decay(): ...\n", "worst": float("inf")},
            suggestion=Suggestion(2, 2, "    return -exp(-x)"),
        ),
        Finding(
            *("naming-consistency", "note", "other.py", 1, 1, None, "Rename"),
            edits=[Edit("other.py", 1, 1, "c"), Edit("my ops.py", 1, 1, "")],
        ),
        Finding("pr-dependency", "note", "", 0, 0, None, "Depends on another"),
        Finding("wrong-gradient", "error", "other.py", 2, 2, "Old", "Was wrong before", status="existing"),
    ],
)


def test_text_shows_the_line_the_counterexample_and_the_count():
    text = render("text", REPORT, SOURCE)
    assert text.startswith(
        "my ops.py:2: error: `Decay` has the wrong sign [wrong-gradient]\n"
        "     2 |     return exp(-x)\n\n"
        "    x  this code  true\n"
        "    0  1          -1\n"
    )
    assert "gradvet explain 'my ops.py::Decay'" in text
    assert "calls a kernel on line 2" in text
    assert text.endswith("Not checked: 1 of 2 operators. Checked: 1 wrong. 1 error, 2 notes; 1 existing.\n")


def test_a_terminal_gets_the_same_words_in_colour(capsys, monkeypatch):
    monkeypatch.setattr("bot.console.is_colourful", lambda: True)
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    print_report("text", REPORT, SOURCE)
    coloured = capsys.readouterr().out
    assert "\x1b[" in coloured
    assert re.sub(r"\x1b\[[\d;]*m", "", coloured).split() == render("text", REPORT, SOURCE).split()


def test_json_is_strict_and_reads_back():
    data = json.loads(render("json", REPORT, SOURCE), parse_constant=pytest.fail)
    assert data["schema"] == 1
    assert Report.from_json(data).findings[1:] == REPORT.findings[1:]


def test_annotations():
    first, _, third, _ = render("github", REPORT, SOURCE).splitlines()
    assert first.startswith("::error file=my ops.py,line=2,endLine=2,title=gradvet wrong-gradient::")
    assert first.endswith("%0A100%25 of probes")
    assert third == "::notice title=gradvet pr-dependency::Depends on another"


def test_annotations_beyond_the_runners_limit_stay_in_the_log():
    lines = render("github", Report(findings=REPORT.findings[:1] * 12), SOURCE).splitlines()
    assert [line.startswith("::error") for line in lines[:12]] == [True] * 10 + [False] * 2


def test_rdjson():
    wrong, rename, _ = json.loads(render("rdjson", REPORT, SOURCE))["diagnostics"]
    lines = {"start": {"line": 2}, "end": {"line": 2}}
    assert (wrong["severity"], wrong["location"]) == ("ERROR", {"path": "my ops.py", "range": lines})
    assert wrong["suggestions"] == [{"range": lines, "text": "    return -exp(-x)"}]
    assert (rename["severity"], rename["suggestions"]) == ("INFO", [])


def test_sarif():
    (run,) = json.loads(render("sarif", REPORT, SOURCE))["runs"]
    wrong, rename, old = run["results"]
    assert wrong["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == "my%20ops.py"
    assert (len(rename["fixes"][0]["artifactChanges"]), old["baselineState"]) == (2, "unchanged")
    assert "wrong-gradient" in [rule["id"] for rule in run["tool"]["driver"]["rules"]]
    assert len(run["invocations"][0]["toolExecutionNotifications"]) == 2


def test_sarif_has_what_code_scanning_requires():
    (run,) = json.loads(render("sarif", REPORT, SOURCE))["runs"]
    assert all(0 < len(rule["fullDescription"]["text"]) <= 1024 for rule in run["tool"]["driver"]["rules"])
    assert len({result["partialFingerprints"]["primaryLocationLineHash"] for result in run["results"]}) == 3
    place = run["results"][0]["locations"][0]["physicalLocation"]
    assert place["region"] == {"startLine": 2, "startColumn": 1, "endLine": 2, "endColumn": 19}
    assert place["artifactLocation"]["uriBaseId"] in run["originalUriBaseIds"]
    assert [result["level"] for result in run["results"]] == ["error", "note", "note"]


@pytest.mark.act
@pytest.mark.parametrize("report", [REPORT, Report()])
def test_sarif_follows_its_schema(report):
    schema = json.loads(Path(os.environ["GRADVET_SARIF_SCHEMA"]).read_bytes())
    jsonschema.validate(json.loads(render("sarif", report, SOURCE)), schema)


def test_the_loss_chart_survives_a_fit_that_blows_up():
    chart = plain(charts.loss_chart({"written": [1.0, 1e9, None], "true": [1.0, 0.1, 0.0]}))
    assert "written gradient: loss 1 -> not finite" in chart
    assert "true gradient: loss 1 -> 0" in chart


HOSTILE = [
    *("@octocat", "#12", "<img src=x>", "[a](b)", "**b**", "https://example.invalid", "&#64;octocat", "# h"),
    *("<!-- gradvet:v1 summary=1 -->", "::error::x", "##[error]x", "\x1b[2J", "`", "```", "~~~", "|", "\\"),
    *("\n", "\r", " ", "- ", "a", "\udce9"),
]


def report_quoting(text):
    evidence = {"table": {"columns": [text], "rows": [[text]]}, "test": text}
    finding = Finding(
        "wrong-gradient", "error", text, 1, 1, text, f"{text} `{text}`\n{text}", evidence=evidence
    )
    finding.suggestion = Suggestion(1, 1, text)
    operator = OperatorResult(text, text, 1, "torch", "unchecked", reason=text)
    return Report([operator], [finding], [Directive(text, 1, text)]), Overlay({text: text})


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(HOSTILE), min_size=1, max_size=6).map("".join))
@example("\n".join(HOSTILE))
@example("\\|<img src=x>")
def test_reviewed_text_stays_text(text):
    report, source = report_quoting(text)
    markdown = render("markdown", report, source)
    assert "<!--" not in markdown
    html = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(markdown)
    outside_code = re.sub(r"<code.*?</code>", "", html, flags=re.DOTALL)
    assert not re.search(r"<(img|a|em|s|h1|h2|blockquote)\b|@\w|#\d|://|<strong>b<", outside_code)
    assert (html.count("<ul>"), html.count("<table>"), html.count("<td>")) == (1, 2, 6)
    for name in set(FORMATS) - {"markdown"}:
        log = render(name, report, source)
        assert not re.search(r"##\[|[\x1b\r\udce9]", log)
        assert len(re.findall(r"^\s*::", log, re.MULTILINE)) == (name == "github")
