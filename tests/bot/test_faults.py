"""GitHub at its worst: nothing is lost, and nothing is posted twice."""

import subprocess
import time

import pytest

from bot.github import connection
from tests.bot import openapi
from tests.bot.driving import PADDING, fault
from tests.bot.server import TOKEN, Fault

pytestmark = pytest.mark.usefixtures("engine")

FAULTY = {"ops.py": PADDING + fault("a")}


@pytest.mark.parametrize(
    "trouble",
    [
        Fault("POST .*/reviews"),
        Fault("POST .*/reviews", after=True),
        Fault("POST .*/reviews", "drop", after=True),
        Fault("POST .*/reviews", "hang", after=True),
        Fault("POST .*/comments", times=2),
        Fault("POST .*/comments", after=True),
        Fault("GET .*/files", 500, times=3),
        Fault("GET .*/compare", "hang"),
        Fault("FETCH"),
    ],
    ids=str,
)
def test_everything_arrives_once(workflow, server, hub, monkeypatch, trouble):
    if trouble.status == "hang":
        monkeypatch.setattr(connection, "TIMEOUT_SECONDS", 2)
    server.faults.append(trouble)
    assert workflow.push(FAULTY).status == 1
    assert (trouble.times, len(hub.reviews), len(hub.said("pulls")), len(hub.said("issues"))) == (0, 1, 1, 1)


@pytest.mark.parametrize(
    ("status", "headers", "message", "wait"),
    [
        (429, {"Retry-After": 7}, "Slow down", 7),
        (403, {"Retry-After": 9}, "Slow down", 9),
        (403, {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": 1}, "Slow down", 1),
        (403, {}, "You have exceeded a secondary rate limit", 60),
    ],
)
def test_rate_limits_are_waited_out(workflow, server, hub, pauses, status, headers, message, wait):
    server.faults.append(Fault("POST .*/reviews", status, headers=headers, message=message))
    workflow.push(FAULTY)
    assert (pauses, len(hub.reviews)) == ([wait], 1)


def test_a_long_rate_limit_is_not_waited_for(workflow, server, pauses):
    headers = {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": int(time.time()) + 3000}
    server.faults.append(Fault("GET", 403, headers=headers))
    result = workflow.push(FAULTY)
    assert (result.status, pauses) == (2, [])
    assert "rate limit" in result.err


@pytest.mark.parametrize("status", [422, 502])
def test_a_review_that_cannot_be_posted_goes_in_the_summary(workflow, server, hub, status):
    server.faults.append(Fault("POST .*/reviews", status, times=connection.ATTEMPTS))
    assert workflow.push(FAULTY).status == 1
    assert hub.reviews == []
    assert "+ a = 1  # error" in workflow.summary


def test_after_a_422_the_safe_anchors_are_tried_alone(workflow, server, hub):
    hub.without_patch.add("big.py")
    server.faults.append(Fault("POST .*/reviews", 422))
    workflow.push({**FAULTY, "big.py": fault("b")})
    assert [comment["path"] for comment in hub.comments["pulls"]] == ["ops.py"]
    assert "+ b = 1  # error" in workflow.summary


def test_missing_patches_and_renames(workflow, hub):
    hub.without_patch.add("big.py")
    workflow.push({"ops.py": None, "new name.py": FAULTY["ops.py"], "big.py": fault("b")})
    assert [(c["path"], c["line"]) for c in hub.comments["pulls"]] == [("big.py", 1), ("new name.py", 31)]


def test_every_page_is_read(workflow, server, hub):
    server.page_size = 2
    for place in ("issues", "pulls") * 3:
        hub.comment("Chatter", "author", place)
    workflow.push({**FAULTY, **{f"{number}.md": "Words\n" for number in range(5)}})
    workflow.pull_request()
    assert (len(hub.reviews), server.writes) == (1, [])


def test_a_file_list_that_stops_short_is_not_believed(workflow, monkeypatch, engine):
    monkeypatch.setattr("bot.github.reviewing.MOST_LISTED_FILES", 2)
    workflow.push({"a.md": "Words\n", "b.md": "More\n"})
    assert len(engine.calls) == 1


def test_a_lost_answer_to_a_deletion_is_harmless(workflow, server, hub):
    workflow.push(FAULTY)
    server.faults.append(Fault("DELETE", after=True))
    result = workflow.push({"ops.py": PADDING + "a = 1  # error\n"})
    assert (result.status, result.err, hub.said("pulls")) == (0, "", [])


def test_nothing_is_posted_once_the_head_has_moved(workflow, server, hub, engine):
    engine.alter = lambda report: hub.push({"README.md": "Words\n"})
    result = workflow.push(FAULTY)
    assert (result.status, server.writes) == (1, [])
    assert "moved" in result.err


def test_a_late_run_still_judges_its_own_commit(workflow, server, hub):
    hub.push(FAULTY)
    event = {"action": "synchronize", "pull_request": hub.pull()}
    hub.push({"ops.py": PADDING})
    assert (workflow.send("pull_request", event).status, server.writes) == (1, [])


@pytest.mark.parametrize(("fail_on", "status"), [("error", 1), ("never", 0)])
def test_a_read_only_token_falls_back_to_annotations(workflow, server, hub, fail_on, status):
    server.read_only = True
    hub.push(FAULTY)
    result = workflow.pull_request("opened", "--fail-on", fail_on)
    assert result.status == status
    assert (
        "\n::error file=ops.py,line=31,endLine=31,title=gradvet wrong-gradient::`a` is wrong\n" in result.out
    )
    assert "`a` is wrong" in (workflow.folder / "summary.md").read_text()


@pytest.mark.parametrize("token", ["expired", ""])
def test_a_bad_token_gets_one_line_that_names_the_permission(workflow, token):
    workflow.environment["GITHUB_TOKEN"] = token
    result = workflow.push(FAULTY)
    assert (result.status, result.err.count("\n")) == (2, 1)
    assert "pull-requests: write" in result.err


@pytest.mark.parametrize("request_", ["GET .*/compare", "FETCH"])
def test_a_token_that_cannot_read_contents_is_told_so(workflow, server, request_):
    server.faults.append(Fault(request_, 403, message=f"No, {TOKEN}"))
    result = workflow.push(FAULTY)
    assert result.status == 2
    assert "contents: read" in result.err


def test_the_token_is_on_no_command_line(workflow, monkeypatch):
    commands, start = [], subprocess.Popen.__init__

    def record(self, command, **options):
        commands.append(str(command))
        start(self, command, **options)

    monkeypatch.setattr(subprocess.Popen, "__init__", record)
    workflow.push(FAULTY)
    assert any("'fetch'" in command for command in commands)
    assert not any(TOKEN in command or "Authorization" in command for command in commands)


def test_any_git_url_will_do(workflow, hub):
    workflow.environment["GITHUB_SERVER_URL"] = workflow.folder.as_uri()
    workflow.push(FAULTY)
    assert len(hub.reviews) == 1


@pytest.mark.act
def test_the_description_is_enforced():
    reviews = "/repos/o/r/pulls/7/reviews"
    assert openapi.violations("POST", reviews, {}, {"event": "COMMENT"}) == []
    assert openapi.violations("POST", reviews, {}, {"event": "REMARK"})
    assert openapi.violations("POST", reviews, {}, {"comments": [{"path": "a", "body": "b", "lines": 1}]})
    assert openapi.violations("GET", reviews, {"pages": "1"}, None)
    assert openapi.violations("DELETE", reviews, {}, None)
