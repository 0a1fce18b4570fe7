"""`--fix` and `--write-baseline` change what they say, and nothing else."""

import errno
import os
import tempfile

import pytest

from analyzers.results import Suggestion
from tests.bot.driving import fault
from tests.support import review_sources

WRONG, RIGHT = fault("a"), fault("a").replace("-", "")
#: In cp932, characters that Python would write back with other bytes.
TWICE_SPELT = b"# \xfb\xfc\x87\x90\xfa\x5b"


def test_lines_that_do_not_change_keep_their_bytes(repo, gradvet, engine):
    def saved(line):
        return b"# coding: cp932\n%b\n%b\n%b\r\n%b" % (TWICE_SPELT, line.strip().encode(), *[TWICE_SPELT] * 2)

    def widen(report):
        for finding in report.findings:
            finding.suggestion = Suggestion(3, 5, RIGHT + "\n".join([TWICE_SPELT.decode("cp932")] * 2))

    for alter in (engine.alter, widen):
        engine.alter = alter
        repo.write({"ops.py": saved(WRONG)})
        assert (gradvet("check", "--fix").status, (repo.root / "ops.py").read_bytes()) == (0, saved(RIGHT))


def test_a_wide_encoding_survives(repo, gradvet, engine):
    repo.write({"ops.py": f"# \u0a0d\r\n{WRONG}".encode("utf-16")})
    gradvet("check", "--fix")
    assert (repo.root / "ops.py").read_bytes() == f"# \u0a0d\r\n{RIGHT}".encode("utf-16")


def test_a_hard_link_stays_one_file(repo, gradvet, engine, tmp_path):
    repo.write({"ops.py": WRONG})
    os.link(repo.root / "ops.py", tmp_path / "link")
    gradvet("check", "--fix")
    assert (tmp_path / "link").read_text() == RIGHT


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_the_owner_stays(repo, gradvet, engine):
    repo.write({"ops.py": WRONG})
    path = repo.root / "ops.py"
    os.chown(path, 1234, 4321)
    gradvet("check", "--fix")
    assert (path.read_text(), path.stat().st_uid, path.stat().st_gid) == (RIGHT, 1234, 4321)


def test_a_read_only_file_is_left_alone(repo, gradvet, engine):
    repo.write({"ops.py": WRONG, "more.py": fault("b")})
    (repo.root / "ops.py").chmod(0o444)
    result = gradvet("check", "--fix")
    assert (result.status, (repo.root / "ops.py").read_text()) == (1, WRONG)
    assert "ops.py is read-only" in result.err
    assert "fixed more.py:1" in result.err


def refuse_new_files(monkeypatch, code):
    make = tempfile.mkstemp

    def mkstemp(dir, prefix):
        if dir.endswith("second"):
            raise OSError(code, os.strerror(code), f"{dir}/{prefix}x")
        return make(dir=dir, prefix=prefix)

    monkeypatch.setattr(tempfile, "mkstemp", mkstemp)


def test_a_file_in_a_read_only_folder_is_fixed_in_place(repo, gradvet, engine, monkeypatch):
    repo.write({"second/ops.py": WRONG})
    refuse_new_files(monkeypatch, errno.EACCES)
    assert (gradvet("check", "--fix").status, (repo.root / "second/ops.py").read_text()) == (0, RIGHT)


def test_a_round_that_fails_midway_is_undone(repo, gradvet, engine, monkeypatch):
    repo.commit({"first/ops.py": fault("b"), "second/ops.py": WRONG})
    refuse_new_files(monkeypatch, errno.ENOSPC)
    monkeypatch.delenv("GRADVET_DEBUG")
    result = gradvet("check", "--fix")
    assert (result.status, repo.git("status", "--porcelain")) == (2, "")
    assert "cannot write second/ops.py: No space left" in result.err


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ('{"baseline": 0.91, "ours": 0.95}', 2),
        ('{"baseline": 1, "ours": 2}', 2),
        ('{"baseline": 1, "findings": [], "unchecked": [], "notes": "mine"}', 2),
        ('{"baseline": 2, "findings": [], "unchecked": []}', 2),
        ('CONFIG = {"baseline": 1}', 2),
        ('{"unchecked": [], "findings": [], "baseline": 1}', 0),
        ('{\n  "baseline": 1,\n  "findings": [\n<<<<<<< HEAD\n', 0),
        ("\n", 0),
    ],
)
def test_only_a_baseline_is_overwritten(repo, gradvet, engine, text, status):
    repo.write({"file.json": text})
    assert gradvet("check", "--write-baseline", "file.json").status == status
    assert ((repo.root / "file.json").read_text() == text) == (status == 2)


@pytest.mark.parametrize(
    ("use", "renames"),
    [
        ("print(grad_x)", True),
        ("(lambda grad_x: grad_x)(grad_x=1)", False),
        ('"{grad_x}".format(**locals())', False),
    ],
)
def test_a_rename_is_offered_only_where_every_use_can_be_followed(use, renames):
    new = f"def square_backward(x, upstream):\n    grad_x = 2 * x * upstream\n    {use}\n    return grad_x\n"
    report = review_sources({}, {"autograd.py": new}, select=["naming-consistency"], naming="x_grad")
    assert bool(report.findings) == renames
