"""Whatever `check` finds after a change, `review` finds.

`GRADVET_SEEDS=2000` tries that many fresh seeds, from `GRADVET_FIRST_SEED` or else a random one.
"""

import os
import random

import pytest

from analyzers import api
from analyzers.options import Options
from analyzers.pipeline import users
from analyzers.pipeline.session import Session
from analyzers.results import GRADIENT_RULES
from tests.pipeline.repositories import Repository
from tests.support import change_of, run_here

COUNT = int(os.environ.get("GRADVET_SEEDS", 0))
FIRST = int(os.environ.get("GRADVET_FIRST_SEED", random.randrange(10**9) if COUNT else 0))
SEEDS = range(FIRST, FIRST + (COUNT or 12))
OPTIONS = Options(select=list(GRADIENT_RULES))


def selected(change):
    """The operators that a review would verify."""
    names = []

    def discover(request, jobs):
        session = Session(request)
        names.extend(one.name for job in jobs if job.kind == "discover" for one in session.handle(job).jobs)
        return iter(())

    api.review(change, OPTIONS, runner=discover)
    return names


def outcome(report):
    verdicts = [one.verdict for one in report.operators if one.name == "Target"]
    return verdicts, [(one.rule, one.status) for one in report.findings]


@pytest.mark.parametrize("seed", SEEDS)
def test_review_finds_what_check_finds(seed, monkeypatch):
    repository = Repository(seed)
    change = change_of(repository.base, repository.head, repository.renames)
    # Fixes and second derivatives are slow, and decide nothing here.
    for step in ("repair.findings.refine", "verify.verifier.Measurement.go_higher"):
        monkeypatch.setattr(f"analyzers.{step}", lambda *_: None)
    checked = outcome(api.check(change.head, [repository.ops], OPTIONS, runner=run_here))
    assert checked[0] in (["wrong"], ["unchecked"])
    assert outcome(api.review(change, OPTIONS, runner=run_here)) == checked
    # Either walk must do alone.
    for most in (10**6, 0):
        for limit in ("MOST_FILES", "MOST_WORDS", "MOST_SEARCHES"):
            monkeypatch.setattr(users, limit, most)
        assert selected(change) == ["Target"]
