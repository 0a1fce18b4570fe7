"""What the bot says on a pull request, and that it says it once."""

import json
import os
from pathlib import Path

import pytest

from analyzers.results import Directive, Edit, Finding, Suggestion
from tests.bot.driving import PADDING, fault
from tests.bot.hub import BOT

pytestmark = pytest.mark.usefixtures("engine")


def test_one_review_and_one_summary(workflow, hub):
    result = workflow.push({"ops.py": PADDING + fault("minor", "note") + fault("major")})
    assert result.status == 1
    (review,) = hub.reviews
    assert (review["commit_id"], review["event"]) == (hub.head, "COMMENT")
    assert [(comment["path"], comment["line"]) for comment in review["comments"]] == [
        ("ops.py", 32),
        ("ops.py", 31),
    ]
    assert "`wrong-gradient`" in hub.said("pulls")[0]
    assert "```suggestion\nmajor = 1  # error\n```" in hub.said("pulls")[0]
    assert "| `major` | `ops.py:32` | **wrong** | 1 |" in workflow.summary
    assert hub.statuses == []
    outputs = workflow.outputs
    assert [outputs[name] for name in ("findings", "errors", "notes", "wrong", "verified")] == list("21120")
    assert len(json.loads(Path(outputs["report"]).read_text())["findings"]) == 2


def test_a_rerun_writes_nothing(workflow, server):
    workflow.push({"ops.py": PADDING + fault("a")})
    assert workflow.pull_request().status == 1
    assert server.writes == []


def test_a_change_with_no_gradient_code_is_not_fetched(workflow, server, engine):
    assert workflow.push({"README.md": "Words\n"}).status == 0
    assert (server.writes, server.fetched, engine.calls) == ([], False, [])
    assert workflow.outputs["operators"] == "0"


def test_plain_python_gets_no_comment(workflow, server):
    assert workflow.push({"ops.py": PADDING + "plain = 0\n"}).status == 0
    assert server.writes == []


def test_dropping_all_gradient_code_retires_what_was_said(workflow, hub):
    workflow.push({"ops.py": PADDING + fault("a")})
    workflow.push({"ops.py": PADDING, "README.md": "Words\n"}, "--amend")
    assert hub.said("pulls") == []
    assert "No gradient code" in workflow.summary


def test_a_thread_with_replies_is_edited_and_a_relapse_is_said_again(workflow, hub):
    workflow.push({"ops.py": PADDING + fault("a")})
    hub.comment("Thanks", "author", "pulls", in_reply_to_id=hub.comments["pulls"][0]["id"])
    workflow.push({"ops.py": PADDING + "a = 1  # error\n"})
    (retired,) = hub.said("pulls")
    assert f"No longer reported at {hub.head[:7]}" in retired
    assert "suggestion" not in retired
    workflow.push({"ops.py": PADDING + fault("a")})
    assert len(hub.reviews) == 2


def test_new_words_for_the_same_finding_are_edited_in(workflow, hub, engine):
    workflow.push({"ops.py": PADDING + fault("a")})
    engine.alter = lambda report: setattr(report.findings[0], "message", "Off by two")
    workflow.pull_request()
    assert len(hub.reviews) == 1
    assert "Off by two" in hub.said("pulls")[0]


def test_the_cap_keeps_the_worst_and_holds_across_runs(workflow, hub):
    workflow.configure("max-comments = 2")
    workflow.push({"ops.py": PADDING + fault("a", "note") + fault("b") + fault("c")})
    workflow.pull_request()
    assert [comment["line"] for comment in hub.comments["pulls"]] == [32, 33]
    assert "+ a = 1  # note" in workflow.summary


def test_what_has_no_place_in_the_diff_goes_in_the_summary(workflow, hub, engine):
    def alter(report):
        report.findings[0].status = "existing"
        report.findings.append(Finding("backward-contract", "warning", "ops.py", 2, 3, "far", "Far away"))
        report.findings.append(Finding("pr-dependency", "note", "", 0, 0, None, "Waits for another"))
        report.directives.append(Directive("ops.py", 31, "gradvet: surrogate"))

    engine.alter = alter
    assert workflow.push({"ops.py": PADDING + fault("old")}).status == 0
    assert hub.reviews == []
    for words in ("Far away", "Waits for another", "Already there", "`gradvet: surrogate`"):
        assert words in workflow.summary


@pytest.mark.parametrize(
    ("fix", "lines", "block"),
    [
        ({"suggestion": Suggestion(30, 31, "x = '```'")}, (30, 31), "````suggestion\nx = '```'\n````"),
        ({"suggestion": Suggestion(31, 31, "")}, (None, 31), "```suggestion\n```"),
        ({"suggestion": Suggestion(20, 31, "x")}, (None, 31), "```diff"),
        ({"suggestion": None, "edits": [Edit("ops.py", n, n, "x") for n in (1, 31)]}, (None, 31), "```diff"),
        ({"suggestion": None, "line": 5}, (28, 31), "is wrong"),
    ],
)
def test_a_suggestion_stands_on_exactly_its_lines(workflow, hub, engine, fix, lines, block):
    engine.alter = lambda report: vars(report.findings[0]).update(fix)
    workflow.push({"ops.py": PADDING + fault("a")})
    (comment,) = hub.comments["pulls"]
    assert (comment.get("start_line"), comment["line"]) == lines
    assert block in comment["body"]


def test_a_flood_fits_in_one_comment(workflow):
    workflow.push({"ops.py": "".join(fault(f"operator_{number}") for number in range(900))})
    assert "900 errors" in workflow.summary
    assert "more than fits here" in workflow.summary


@pytest.mark.parametrize("forger", ["author", "other-app[bot]"])
def test_a_pasted_marker_is_not_ours(workflow, hub, forger):
    workflow.push({"ops.py": PADDING + fault("a")})
    name = hub.said("pulls")[0].split("finding=")[1][:12]
    for comment in (*hub.comments["pulls"], *hub.comments["issues"]):
        comment["user"]["login"] = forger
    hub.comment(f"<!-- gradvet:v1 reply=issues-1 dismissed={name} -->\n", forger)
    assert workflow.pull_request().status == 1
    assert (len(hub.said("pulls")), len(hub.said("issues"))) == (1, 1)


def test_what_two_racing_runs_wrote_twice_is_tidied(workflow, hub):
    workflow.push({"ops.py": PADDING + fault("a")})
    for place in ("issues", "pulls"):
        hub.comment(hub.said(place)[0], BOT, place)
    workflow.pull_request()
    assert (len(hub.said("pulls")), len(hub.said("issues"))) == (1, 1)


def test_an_apps_token_is_told_which_setting_it_needs(workflow, hub):
    hub.login = "our-app[bot]"
    assert 'bot-login = "our-app[bot]"' in workflow.push({"ops.py": fault("a")}).err


def test_labels_follow_the_outcome(workflow, hub):
    workflow.configure('operator-label = "Operator"\nwrong-label = "needs work"')
    workflow.push({"ops.py": fault("a")})
    assert hub.labels == ["Operator", "needs work"]
    workflow.push({"ops.py": "a = 1  # error\n"})
    assert hub.labels == ["Operator"]


def test_settings_come_from_the_base(workflow, engine):
    workflow.configure("seed = 5")
    assert workflow.push({"gradvet.toml": 'fail-on = "never"', "ops.py": fault("a")}).status == 1
    assert engine.calls[0][1].seed == 5


def test_the_baseline_comes_from_the_base(workflow):
    def baseline(*names):
        rows = [{"rule": "wrong-gradient", "path": "ops.py", "operator": name, "key": ""} for name in names]
        return json.dumps({"baseline": 1, "findings": rows, "unchecked": []})

    workflow.configure('baseline = "known"', known=baseline("a"))
    assert workflow.push({"ops.py": fault("a")}).status == 0
    assert workflow.push({"ops.py": fault("a") + fault("b"), "known": baseline("a", "b")}).status == 1


def test_the_old_side_is_the_merge_base(workflow, hub, engine):
    hub.base = hub.repo.commit({"later.py": fault("theirs")})
    hub.repo.git("checkout", "-b", "topic", "HEAD~")
    workflow.push({"ops.py": fault("a")})
    assert [file.path for file in engine.calls[0][0].files] == ["ops.py"]


def test_the_engine_can_ask_about_other_pull_requests(workflow, hub, engine):
    hub.body, hub.other_pulls = (
        "Depends on #1",
        {1: {"state": "open"}, 2: {"state": "closed", "merged": True}},
    )
    workflow.push({"ops.py": fault("a")})
    prose = engine.calls[0][2]
    assert (prose.body, list(map(prose.state_of, (1, 2, 3)))) == ("Depends on #1", ["open", "merged", None])


def test_the_token_is_gone_from_the_environment_before_the_engine_runs(workflow, engine):
    seen = []
    engine.alter = lambda report: seen.append(repr([dict(os.environ), engine.calls[0][0].head.locator()]))
    workflow.push({"ops.py": fault("a")})
    assert workflow.environment["GITHUB_TOKEN"] not in seen[0]
    assert "Authorization" not in seen[0]
