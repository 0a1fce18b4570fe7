"""As a required check: no event passes a faulty commit, and nothing but a fault blocks a merge."""

import json
import os
import shutil
from pathlib import Path

import pytest

from bot.github import connection
from bot.github.fetching import fetch
from bot.github.site import Site
from tests.bot.driving import PADDING, fault
from tests.bot.hub import NUMBER
from tests.bot.server import Fault
from tests.bot.test_triggers import finished_run
from tests.source.repos import Repo

pytestmark = pytest.mark.usefixtures("engine")

FAULTY = {"ops.py": PADDING + fault("a")}


@pytest.mark.parametrize(
    ("action", "fields"),
    [
        ("labeled", {"label": {"name": "Operator"}}),
        ("unlabeled", {"label": {"name": "gradvet"}}),
        ("unlabeled", {}),
        ("assigned", {}),
    ],
)
def test_an_event_with_no_news_keeps_the_check_red_and_posts_nothing(workflow, server, hub, action, fields):
    hub.push(FAULTY)
    result = workflow.pull_request(action, **fields)
    assert (result.status, workflow.outputs["errors"], server.writes) == (1, "1", [])
    assert "::error file=ops.py" in result.out


def test_taking_off_the_required_label_does_not_pass_the_commit(workflow, hub):
    workflow.configure("require-label = true")
    hub.push(FAULTY)
    assert workflow.label("gradvet").status == workflow.send("workflow_run", finished_run(hub)).status == 1
    assert workflow.unlabel("gradvet").status == workflow.label("Operator").status == 1
    workflow.send("workflow_run", finished_run(hub))
    assert {state for _, state in hub.statuses} == {"failure"}
    assert workflow.push({"more.py": "\n"}).status == 0


def test_taking_off_the_deep_label_does_not_soften_the_review(workflow, hub, engine):
    hub.push(FAULTY)
    workflow.label("gradvet:deep")
    workflow.unlabel("gradvet:deep")
    workflow.push({"more.py": "\n"})
    assert [options.deep for _, options, _ in engine.calls] == [True, True, False]


def test_a_label_does_not_undo_a_review_that_was_asked_for(workflow, hub):
    workflow.configure("require-label = true")
    hub.push(FAULTY)
    workflow.comment("/gradvet review")
    workflow.label("Operator")
    workflow.send("workflow_run", finished_run(hub))
    assert hub.statuses == [(hub.head, "failure")]


def test_the_job_keeps_an_earlier_status_up_to_date(workflow, hub):
    workflow.push(FAULTY)
    assert hub.statuses == []
    workflow.comment("/gradvet review")
    assert (workflow.label("gradvet:skip").status, workflow.unlabel("gradvet:skip").status) == (0, 1)
    assert [state for _, state in hub.statuses] == ["failure", "success", "failure"]
    assert set(hub.status_names) == {"gradvet"}


def test_the_status_can_have_a_name_of_its_own(workflow, hub):
    hub.push(FAULTY)
    workflow.send("workflow_run", finished_run(hub), "--status-name", "gradvet/review")
    assert hub.status_names == ["gradvet/review"]


def test_a_run_that_reviews_nothing_says_so(workflow, hub):
    workflow.push(FAULTY)
    assert workflow.outputs["reviewed"] == "true"
    workflow.label("gradvet:skip")
    assert workflow.outputs["reviewed"] == "false"
    (run,) = json.loads(Path(workflow.outputs["sarif"]).read_text())["runs"]
    assert [note["level"] for note in run["invocations"][0]["toolExecutionNotifications"]] == ["warning"]


def queued(hub, files):
    """The event for `files` on top of another pull request, whose own fault is not this one's."""
    hub.repo.git("checkout", "--detach", hub.base)
    ahead = hub.repo.commit({"ahead.py": fault("ahead")})
    branch = f"refs/heads/gh-readonly-queue/main/pr-{NUMBER}-{ahead}"
    return {"merge_group": {"head_ref": branch, "base_sha": ahead, "head_sha": hub.repo.commit(files)}}


def test_a_merge_queue_reviews_its_own_commit(workflow, server, hub):
    hub.push({"README.md": "Words\n"})
    event = queued(hub, FAULTY)
    assert (workflow.send("merge_group", event).status, workflow.outputs["errors"]) == (1, "1")
    assert (hub.statuses, len(server.writes)) == ([(event["merge_group"]["head_sha"], "failure")], 1)


@pytest.mark.parametrize("command", ["dismiss", "add [gradvet:skip]"])
def test_a_merge_queue_honours_what_maintainers_decided(workflow, hub, command):
    workflow.push(FAULTY)
    workflow.comment(f"/gradvet {command}")
    event = queued(hub, FAULTY)
    assert workflow.send("merge_group", event).status == 0
    assert hub.statuses[-1] == (event["merge_group"]["head_sha"], "success")


@pytest.mark.parametrize(
    ("settings", "operators"), [("fail-on = 'never'", "1"), ("require-label = true", "0")]
)
def test_settings_come_from_the_tip_of_the_base_branch(workflow, hub, settings, operators):
    hub.push(FAULTY)
    hub.repo.git("checkout", "-b", "moved", hub.base)
    hub.tip = hub.repo.commit({"gradvet.toml": settings})
    assert (workflow.pull_request().status, workflow.outputs["operators"]) == (0, operators)


def test_a_deleted_base_branch_leaves_its_last_known_settings(workflow, server):
    workflow.configure("fail-on = 'never'")
    server.faults.append(Fault("GET .*/git/ref", 404))
    assert (workflow.push(FAULTY).status, workflow.outputs["errors"]) == (0, "1")


@pytest.mark.parametrize("request_", ["GET .*/files", "GET .*/(files|compare)"])
def test_a_diff_too_heavy_for_github_is_reviewed_from_git(workflow, server, hub, request_):
    hub.repo.git("config", "uploadpack.allowFilter", "true")
    hub.push(FAULTY)
    hub.repo.git("checkout", "-b", "moved", hub.base)
    hub.base = hub.repo.commit({"ops.py": FAULTY["ops.py"] + "later = 1\n"})
    server.faults.append(Fault(request_, 422, times=9, message="this diff is taking too long to generate"))
    assert workflow.pull_request().status == 1
    assert [(comment["path"], comment["line"]) for comment in hub.comments["pulls"]] == [("ops.py", 31)]


@pytest.mark.parametrize("status", [301, 302, 307, 308])
def test_redirects_are_followed(workflow, server, hub, status):
    moved = {"Location": f"{server.url}/api/v3/repos/o/r/pulls/{NUMBER}/reviews?"}
    server.faults.append(Fault("POST .*/reviews", status, headers=moved))
    assert (workflow.push(FAULTY).status, len(hub.reviews)) == (1, 1)


@pytest.mark.parametrize(("status", "origin"), [(307, "localhost"), (301, "localhost"), (307, "127.0.0.1")])
def test_a_redirect_elsewhere_or_in_a_circle_ends_in_annotations(workflow, server, hub, status, origin):
    moved = {"Location": f"http://{origin}:{server.server_port}/api/v3/repos/o/r/pulls/{NUMBER}/reviews"}
    times = 9 if origin == "127.0.0.1" else 1
    server.faults.append(Fault("POST .*/reviews", status, times, headers=moved))
    result = workflow.push(FAULTY)
    assert (result.status, hub.reviews) == (1, [])
    assert "redirect" in result.err
    assert "::error file=ops.py" in result.out


def test_waits_for_a_secondary_rate_limit_grow(workflow, server, pauses):
    server.faults.append(Fault("POST .*/reviews", 403, times=3, message="A secondary rate limit"))
    workflow.push(FAULTY)
    assert pauses == [60, 120, 180]


def test_writes_are_spaced(workflow, monkeypatch):
    naps = []
    monkeypatch.setattr(connection, "SECONDS_BETWEEN_WRITES", 3600)
    monkeypatch.setattr("time.sleep", naps.append)
    workflow.push(FAULTY)
    assert len([nap for nap in naps if nap > 3000]) == len(workflow.server.writes) - 1 == 1


def test_a_command_in_a_forks_thread_is_told_where_to_go(workflow, server, hub):
    server.read_only = True
    comment = hub.comment("/gradvet help", "writer", "pulls")
    event = {"action": "created", "pull_request": {"number": NUMBER}, "comment": comment}
    assert "in the conversation" in workflow.send("pull_request_review_comment", event).err


@pytest.fixture
def old_git(tmp_path, monkeypatch):
    """Says that it is 2.27, and like that version refuses our `git diff`."""
    script = tmp_path / "bin" / "git"
    script.parent.mkdir()
    script.write_text(
        '#!/bin/sh\ncase " $* " in\n*" --version "*) echo git version 2.27.0 ;;\n'
        '*" --no-relative "*) echo usage: git diff >&2; exit 129 ;;\n'
        f'*) exec {shutil.which("git")} "$@" ;;\nesac\n'
    )
    script.chmod(0o755)
    monkeypatch.setenv("PATH", f"{script.parent}{os.pathsep}{os.environ['PATH']}")


def test_an_old_git_is_named(workflow, hub, gradvet, old_git):
    for result in (workflow.push(FAULTY), gradvet("review", "--repo", hub.repo.root, "--base", hub.base)):
        assert result.status == 2
        assert "git 2.27 is too old; gradvet needs git 2.31 or later" in result.err


def test_a_fetch_takes_the_object_format_from_the_commits(tmp_path):
    remote = Repo(tmp_path / "o" / "r")
    shutil.rmtree(remote.root / ".git")
    remote.git("init", "--template=", "--object-format=sha256")
    commit = remote.commit(FAULTY)
    site = Site(tmp_path.as_uri(), "", "o/r", None)
    assert fetch(site, [commit], str(tmp_path / "copy.git")).find_commit(commit) == commit
