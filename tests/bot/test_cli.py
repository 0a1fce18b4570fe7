"""The commands around the engine: exit status, baselines, fixes and bad input."""

import pytest

from analyzers.results import Edit, Suggestion
from bot.github.site import parse_target
from tests.bot.driving import fault

pytestmark = pytest.mark.usefixtures("engine")


@pytest.mark.parametrize(
    ("settings", "options", "status"),
    [
        ("", [], 0),
        ("", ["--fail-on", "warning"], 1),
        ("fail-on = 'note'", [], 1),
        ("fail-on = 'note'", ["--fail-on", "never"], 0),
        ("fail-on-unchecked = true", [], 1),
        ("", ["--fail-on-unchecked"], 1),
    ],
)
def test_exit_status(repo, gradvet, settings, options, status):
    repo.write({"gradvet.toml": settings, "ops.py": fault("a", "warning") + fault("b", "unchecked")})
    assert gradvet("review", *options).status == gradvet("check", *options).status == status


def test_the_command_line_overrides_the_settings(repo, gradvet, engine, tmp_path):
    repo.write({"gradvet.toml": "seed = 5\nnaming = 'dx'", "../other.toml": "seed = 6"})
    gradvet("review", "--seed", "0", "--deep")
    gradvet("review", "--config", "../other.toml")
    assert [(o.seed, o.deep, o.naming) for _, o, _ in engine.calls] == [(0, True, "dx"), (6, False, None)]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["review", "--base", "nope"], "unknown revision 'nope'"),
        (["review", "--repo", "nowhere"], "nowhere: no such folder"),
        (["review", "--head", "main", "--staged"], "not allowed with"),
        (["review", "--head", "main", "--fix"], "--fix"),
        (["review", "--config", "gone.toml"], "gone.toml: No such file"),
        (["check", "gone.py"], "gone.py: no such file"),
        (["check", "--rev", "main", "--fix"], "--fix"),
        (["check", "--seed", "-1"], "whole number"),
        (["check", "--baseline", "gone.json"], "--write-baseline gone.json"),
        (["check", "--baseline", "ops.py"], "not valid JSON"),
        (["check", "--write-baseline", "ops.py"], "left alone"),
        (["explain", "ops.py"], "PATH::OPERATOR"),
        (["explain", ".::Op"], "is a folder"),
        (["rules", "wrong-gradiant"], "`wrong-gradient`"),
        (["pr", "seven"], "OWNER/REPO#N"),
        (["demo", "--keep", "."], "not empty"),
        (["init", "--uses", "a b"], "OWNER/REPO@COMMIT"),
    ],
)
def test_bad_input_gets_one_line(repo, gradvet, arguments, cause):
    result = gradvet(*arguments)
    assert (result.status, result.out, result.err.count("\n")) == (2, "", 1)
    assert cause in result.err
    assert repo.git("status", "--porcelain") == ""


def test_a_crash_is_one_line_too(repo, gradvet, engine, monkeypatch):
    monkeypatch.delenv("GRADVET_DEBUG")
    engine.alter = lambda report: 1 / 0
    result = gradvet("check")
    assert (result.status, result.err.count("\n")) == (2, 1)


def test_a_baseline_excuses_only_what_it_records(repo, gradvet):
    old = fault("a") + fault("u", "unchecked")
    repo.write({"ops.py": old, "gradvet.toml": "fail-on-unchecked = true"})
    assert gradvet("check", "--write-baseline", "known.json").status == 0
    repo.write({"ops.py": "\n\n" + old})
    assert gradvet("check", "--baseline", "known.json").status == 0
    for new in (fault("b"), fault("a"), fault("v", "unchecked")):
        repo.write({"ops.py": old + new})
        result = gradvet("check", "--baseline", "known.json", "--format", "json")
        assert (result.status, result.json["findings"][0]["status"]) == (1, "existing")


def test_a_baseline_from_a_later_version_is_refused(repo, gradvet):
    repo.write({"known.json": '{"baseline": 2}', "gradvet.toml": "baseline = 'known.json'"})
    assert "version 2" in gradvet("check").err


@pytest.mark.parametrize(
    ("start", "ending", "codec"),
    [("#", "\n", "utf-8"), ("\ufeff#", "\r\n", "utf-8"), ("# coding: cp1252", "\r", "cp1252")],
)
def test_fix_keeps_the_encoding_and_the_line_ends(repo, gradvet, start, ending, codec):
    def saved(sign):
        return ending.join([start, f"a = {sign}1  # error", "# \f€", f"b = {sign}1  # note"]).encode(codec)

    repo.write({"ops.py": saved("-")})
    (repo.root / "ops.py").chmod(0o755)
    result = gradvet("review", "--fix")
    assert (result.status, (repo.root / "ops.py").read_bytes()) == (0, saved(""))
    assert (repo.root / "ops.py").stat().st_mode & 0o777 == 0o755
    assert result.err.count("fixed ops.py") == 2


def test_fixes_that_overlap_are_not_both_applied(repo, gradvet, engine):
    def alter(report):
        for finding in report.findings:
            finding.suggestion = Suggestion(1, 2, f"only_{finding.operator}")
            finding.edits = [Edit("other.py", 1, 1, "")]

    engine.alter = alter
    repo.write({"ops.py": fault("a") + fault("b"), "other.py": "first\nsecond\n"})
    gradvet("check", "--fix")
    assert [(repo.root / name).read_text() for name in ("ops.py", "other.py")] == ["only_a\n", "second\n"]


def test_fix_leaves_unstaged_work_alone(repo, gradvet):
    repo.write({"ops.py": fault("a")})
    repo.git("add", "ops.py")
    repo.write({"ops.py": "unstaged\n"})
    result = gradvet("review", "--staged", "--fix")
    assert (result.status, (repo.root / "ops.py").read_text()) == (1, "unstaged\n")
    assert "not what was reviewed" in result.err


def test_rules(gradvet):
    listed = gradvet("rules", "--format", "json").json
    assert all(rule["summary"] in gradvet("rules").out for rule in listed)
    assert gradvet("rules", "wrong-gradient").out.startswith("wrong-gradient (error)\n")


def test_pr_prints_and_posts_only_when_told(workflow, server, hub):
    hub.login = "writer"
    hub.push({"ops.py": fault("a")})
    result = workflow.run("pr", "o/r#7", "--format", "json")
    assert (result.status, len(result.json["findings"]), server.writes) == (1, 1, [])
    for _ in range(2):
        workflow.run("pr", f"{server.url}/o/r/pull/7/files", "--post")
    assert (len(hub.reviews), len(hub.said("issues"))) == (1, 1)
    assert workflow.run("pr", "o/r#8").status == 2


@pytest.mark.parametrize(
    ("target", "server", "api", "token"),
    [
        ("o/r#7", "", "https://api.github.com", "ours"),
        ("https://github.com/o/r/pull/7#top", "", "https://api.github.com", "ours"),
        ("o/r#7", "https://git.corp.invalid", "https://git.corp.invalid/api/v3", "ours"),
        ("github.com/o/r/pull/7", "https://git.corp.invalid", "https://api.github.com", None),
        ("https://elsewhere.invalid/o/r/pull/7", "", "https://elsewhere.invalid/api/v3", None),
    ],
)
def test_a_token_is_for_its_own_host(target, server, api, token):
    site, number = parse_target(target, {"GH_TOKEN": "ours", "GITHUB_SERVER_URL": server})
    assert (site.repository, number, site.api_url, site.token) == ("o/r", 7, api, token)
