"""Events, labels, and commands in comments."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.comment_commands import may_hold_commands, parse_commands
from tests.bot.driving import fault
from tests.bot.hub import NUMBER

FAULTY = {"ops.py": fault("a")}


@pytest.fixture
def faulty(hub, engine):
    hub.push(FAULTY)


def finished_run(hub, **changes):
    run = {"event": "pull_request", "conclusion": "failure", "head_sha": hub.head, "head_branch": "topic"}
    return {
        "workflow_run": {**run, "head_repository": {"full_name": "fork/r"}, "pull_requests": [], **changes}
    }


def test_workflow_run_finds_a_forks_pull_request(workflow, hub, faulty):
    assert workflow.send("workflow_run", finished_run(hub)).status == 1
    assert (len(hub.reviews), hub.statuses) == (1, [(hub.head, "failure")])


@pytest.mark.parametrize(
    "change",
    [
        {"head_sha": "0" * 40},
        {"event": "push"},
        {"conclusion": "skipped"},
        {"head_repository": {"full_name": "fork/x"}},
    ],
)
def test_workflow_run_leaves_other_runs_alone(workflow, server, hub, faulty, change):
    assert (workflow.send("workflow_run", finished_run(hub, **change)).status, server.writes) == (0, [])


def test_a_run_that_cannot_finish_sets_an_error_status(workflow, hub, engine):
    workflow.configure("sede = 1")
    hub.push(FAULTY)
    result = workflow.send("workflow_run", finished_run(hub))
    assert (result.status, hub.statuses) == (2, [(hub.head, "error")])
    assert "did you mean `seed`" in result.err


def test_dispatch_and_pull_request_target(workflow, hub, faulty):
    assert "pull-request" in workflow.send("workflow_dispatch", {"inputs": None}).err
    assert workflow.send("workflow_dispatch", {"inputs": {"pull-request": "#7"}}).status == 1
    assert workflow.send("pull_request_target", {"action": "opened", "pull_request": hub.pull()}).status == 1
    assert len(hub.reviews) == 1


@pytest.mark.parametrize(("name", "event"), [("push", {}), ("pull_request", {}), ("issue_comment", [])])
def test_an_event_that_makes_no_sense_gets_one_line(workflow, name, event):
    result = workflow.send(name, event)
    assert (result.status, result.err.count("\n")) == (2, 1)


def test_a_dry_run_writes_nothing(workflow, server, faulty):
    result = workflow.pull_request("opened", "--dry-run")
    assert (result.status, server.writes) == (1, [])
    assert "::error " in result.out


def test_closing_causes_no_work(workflow, server, engine, faulty):
    assert (workflow.pull_request("closed").status, engine.calls, server.requests) == (0, [], [])


def test_a_required_label(workflow, hub, engine):
    workflow.configure('require-label = true\ntrigger-label = "Check Me"')
    assert (workflow.push(FAULTY).status, workflow.label("gradvet").status, engine.calls) == (0, 0, [])
    assert workflow.label("check me").status == workflow.pull_request().status == 1


def test_the_deep_label(workflow, engine, faulty):
    workflow.label("gradvet")
    workflow.label("gradvet:deep")
    assert [options.deep for _, options, _ in engine.calls] == [False, True]


@pytest.mark.parametrize(("by", "status"), [("writer", 0), ("triager", 1)])
def test_the_skip_label_needs_write_access(workflow, faulty, by, status):
    assert workflow.label("gradvet:skip", by).status == workflow.pull_request().status == status


def test_a_skipped_pull_request_says_so_when_asked(workflow, hub, engine, faulty):
    hub.label("gradvet:skip", "writer")
    workflow.comment("/gradvet review", "author")
    assert engine.calls == []
    assert "turns reviews off" in hub.said("issues")[0]


@pytest.mark.parametrize(("by", "allowed"), [("author", True), ("triager", True), ("stranger", False)])
def test_who_may_ask_for_a_review(workflow, hub, faulty, by, allowed):
    workflow.comment("/gradvet review", by)
    assert (len(hub.reviews), len(hub.statuses)) == (allowed, allowed)
    assert [reaction for _, reaction in hub.reactions] == ["eyes" if allowed else "confused"]


def test_comments_that_are_no_command_cost_no_request(workflow, server):
    plain_issue = {"action": "created", "issue": {"number": 3}, "comment": {"body": "/gradvet review"}}
    for send in (
        lambda: workflow.comment("/gradvet review", "helpful[bot]"),
        lambda: workflow.comment("/gradvet review", action="edited"),
        lambda: workflow.comment("> /gradvet review\n\nLooks good"),
        lambda: workflow.send("issue_comment", plain_issue),
    ):
        assert (send().status, server.requests) == (0, [])


@pytest.mark.parametrize(
    ("by", "command", "labels", "answer"),
    [
        ("triager", "ADD [operator,  Needs   Work]", ["automerge", "Operator", "needs work"], None),
        ("triager", "remove [automerge]", [], None),
        ("triager", "update [needs work]", ["needs work"], None),
        ("triager", "update []", [], None),
        ("triager", "update", ["automerge"], "takes labels"),
        ("triager", "replace [automerge, Operator]", ["Operator"], None),
        ("triager", "replace [Operator, needs work]", ["automerge"], "does not have"),
        (
            "triager",
            "update [Operator, need work]",
            ["automerge"],
            "The labels are: `needs work`, `automerge`",
        ),
        ("triager", "add [gradvet:skip]", ["automerge"], "needs write access"),
        ("writer", "add [gradvet:skip]", ["automerge", "gradvet:skip"], None),
        ("author", "add [Operator]", ["automerge", "Operator"], None),
        ("author", "add [needs work]", ["automerge"], "needs triage access"),
        ("author", "update [Operator]", ["automerge"], "`automerge` needs triage access"),
        ("stranger", "add [Operator]", ["automerge"], "Commands are for"),
        ("author", "reveiw", ["automerge"], "Did you mean `review`?"),
        ("author", "help", ["automerge"], "`@label-bot replace [old, new]`"),
    ],
)
def test_label_verbs(workflow, hub, by, command, labels, answer):
    workflow.configure('command-prefix = "@label-bot"\nauthor-labels = ["operator"]')
    hub.label("automerge", "admin")
    assert workflow.comment(f"@label-bot {command}", by).status == 0
    assert hub.labels == labels
    assert [answer in body for body in hub.said("issues")] == ([True] if answer else [])


def test_adding_the_trigger_label_reviews_in_the_same_run(workflow, hub, engine, faulty):
    workflow.comment("/gradvet add [gradvet:deep]", "triager")
    assert (len(hub.reviews), engine.calls[0][1].deep) == (1, True)


def test_running_a_commands_job_again_answers_once(workflow, hub):
    workflow.comment("/gradvet help")
    workflow.run("action")
    assert len(hub.said("issues")) == 1


@pytest.mark.parametrize("selector", ["{name}", "a", "wrong-gradient a because it is intended"])
def test_a_dismissal_lasts(workflow, hub, engine, selector):
    workflow.push({"ops.py": fault("a") + fault("b", "note")})
    command = "/gradvet dismiss " + selector.format(name=hub.said("pulls")[0].split("finding=")[1][:12])
    workflow.comment(command, "triager")
    assert "needs write access" in hub.said("issues")[-1]
    assert (workflow.comment(command).status, hub.statuses) == (0, [(hub.head, "success")])
    assert workflow.push({"ops.py": "\n" + fault("a") + fault("b", "note")}).status == 0
    assert ["`b` is wrong" in body for body in hub.said("pulls")] == [True]
    assert "1 finding dismissed" in workflow.summary


def test_dismiss_in_a_thread_means_that_finding(workflow, hub, engine):
    workflow.push({"ops.py": fault("a") + fault("b")})
    workflow.comment("/gradvet dismiss")
    assert "Name one of these" in hub.said("issues")[-1]
    reply = hub.comment("/gradvet dismiss", "writer", "pulls", in_reply_to_id=hub.comments["pulls"][1]["id"])
    event = {"action": "created", "pull_request": {"number": NUMBER}, "comment": reply}
    workflow.send("pull_request_review_comment", event)
    assert ["Dismissed" in body for body in hub.said("pulls")] == [False, True]


@pytest.mark.parametrize(
    ("body", "verbs"),
    [
        ("/gradvet review", ["review"]),
        ("Thanks!\r\n  /GradVet Review please\r\n/gradvet explain `Swish`", ["review", "explain"]),
        ("/gradvet", ["help"]),
        ("See [this](link). /gradvet add [a]", ["add"]),
        ("```\ncode\n```\n/gradvet review", ["review"]),
        ("You could say /gradvet review", []),
        ("/gradvetting review", []),
        ("> /gradvet add [a]", []),
        ("    /gradvet review", []),
        ("Say ` /gradvet add [a]` or ``\n/gradvet review``", []),
        ("````\n```\n/gradvet review\n````", []),
        ("- ~~~text\n  /gradvet review", []),
        ("<!--\n/gradvet review\n-->", []),
        ("<pre>\n/gradvet review\n</pre>", []),
    ],
)
def test_what_counts_as_a_command(body, verbs):
    assert [command.verb for command in parse_commands(body, "/gradvet")] == verbs


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.sampled_from(["/gradvet", " add", " [a", "]", *"`\n\r>, \0é", "```", "<!--", "-->", "<pre>"]))
)
def test_no_comment_breaks_the_parser_or_speaks_from_a_quote(pieces):
    body = "".join(pieces)
    commands = parse_commands(body, "/gradvet")
    assert all(name for command in commands for name in command.labels)
    assert may_hold_commands(body) or not commands
    assert parse_commands("".join(f"> {line}\n" for line in body.splitlines()), "/gradvet") == []
