"""Reviews one pull request: decides whether to fetch, fetches, and runs the engine. Writes nothing."""

from __future__ import annotations

import argparse
import os
from dataclasses import dataclass, field, replace
from functools import cache, cached_property

from analyzers import api
from analyzers.errors import GradvetError
from analyzers.options import Options, PullRequest
from analyzers.pipeline.pool import run_jobs
from analyzers.results import Explanation, Finding, Report
from analyzers.source.change import Change
from analyzers.source.diffing import between
from analyzers.source.snapshot import Overlay
from analyzers.source.stored import Revision
from bot.baseline import Baseline, failure
from bot.findings import by_fingerprint
from bot.github.client import MOST_LISTED_FILES, ChangedFile, Client, Pull
from bot.github.fetching import fetch, find_merge_base
from bot.settings import Settings, load_settings


@dataclass
class Outcome:
    """A review as the pull request sees it: what was dismissed is left out."""

    report: Report
    change: Change
    findings: dict[str, Finding] = field(default_factory=dict)
    dismissed: dict[str, Finding] = field(default_factory=dict)
    #: Why the run fails, or None.
    failure: str | None = None


class Reviewer:
    def __init__(
        self,
        client: Client,
        pull: Pull,
        arguments: argparse.Namespace,
        scratch: str,
        runner: api.Runner = run_jobs,
    ) -> None:
        """`scratch` is a folder that lasts as long as the outcome is in use."""
        self.client = client
        self.pull = pull
        #: The list of files is about the newest head, so it cannot vouch for any other.
        self.trusts_file_list = True
        self._arguments = arguments
        self._scratch = scratch
        self._runner = runner
        self._base: Revision | None = None

    @property
    def settings(self) -> Settings:
        """From the tip of the base branch. Until something is fetched, they come through the API."""
        return self._fetched_settings if self._base else self._early_settings

    @cached_property
    def _tip(self) -> str:
        return self.client.base_tip(self.pull)

    @cached_property
    def _early_settings(self) -> Settings:
        return load_settings(lambda name: self.client.read(name, self._tip)).overridden(self._arguments)

    @cached_property
    def _fetched_settings(self) -> Settings:
        return load_settings((self._base or Overlay({})).read).overridden(self._arguments)

    @cached_property
    def files(self) -> list[ChangedFile] | None:
        return self.client.files(self.pull.number)

    @cached_property
    def change(self) -> Change:
        site, folder = self.client.site, os.path.join(self._scratch, str(self.pull.number))
        merge_base = self.client.merge_base(self.pull) or find_merge_base(
            site, self.pull.base, self.pull.head, f"{folder}-history.git"
        )
        repository = fetch(site, [self.pull.head, merge_base, self._tip], f"{folder}.git")
        self._base = Revision(repository, self._tip)
        return between(repository, merge_base, self.pull.head)

    @cached_property
    def _is_relevant(self) -> bool:
        if not self.trusts_file_list or self.files is None or len(self.files) >= MOST_LISTED_FILES:
            return True
        return any(
            api.may_hold_gradient_code(path) for file in self.files for path in (file.path, file.old_path)
        )

    def _options(self) -> Options:
        options = self.settings.options()
        return replace(options, deep=options.deep or self.pull.has_label(self.settings.deep_label))

    @cached_property
    def _report(self) -> Report:
        change = self.change
        prose = PullRequest(self.pull.title, self.pull.body, cache(self.client.state_of))
        return self._baseline.apply(api.review(change, self._options(), prose, runner=self._runner))

    @cached_property
    def _baseline(self) -> Baseline:
        return Baseline.configured(self.settings, self._base or Overlay({}))

    def outcome(self, dismissed: frozenset[str] = frozenset()) -> Outcome:
        """The engine runs once, however often this is called."""
        if not self._is_relevant:
            return Outcome(Report(), Change(Overlay({}), Overlay({}), []))
        named = by_fingerprint(self._report.findings)
        kept = {name: finding for name, finding in named.items() if name not in dismissed}
        gone = {name: finding for name, finding in named.items() if name in dismissed}
        report = replace(self._report, findings=list(kept.values()))
        return Outcome(report, self.change, kept, gone, failure(report, self.settings, self._baseline))

    def explain(self, target: str) -> Explanation:
        """`target` is an operator that the pull request touches, or any `PATH::OPERATOR`."""
        path, separator, name = target.partition("::")
        if not (separator and self.change.head.exists(path)):
            operators = self.outcome().report.operators
            matches = [operator for operator in operators if operator.name == target]
            matches = matches or [
                operator for operator in operators if operator.name.lower() == target.lower()
            ]
            if len(matches) != 1:
                known = ", ".join(f"`{op.path}::{op.name}`" for op in (matches or operators)[:20]) or "none"
                raise GradvetError(
                    f"`{target}` does not name one operator. This pull request touches: {known}."
                )
            path, name = matches[0].path, matches[0].name
        return api.explain(self.change.head, path, name, self._options())
