"""`pytest --gradvet`: one check, and a test for each of its operators."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from gradvet.api import check
from gradvet.results import Finding, GradvetError, Operator


class Collection:
    def __init__(self, config: pytest.Config) -> None:
        # `testpaths` says where the tests are, and the operators are elsewhere.
        named = config.args if config.args_source is config.ArgsSource.ARGS else []
        self.is_narrowed = any("::" in one for one in named)
        try:
            self.report = check(*(one.partition("::")[0] for one in named), repo=config.invocation_params.dir)
        except GradvetError as error:
            raise pytest.UsageError(f"gradvet: {error}") from None
        root = Path(self.report.root or config.rootpath)
        self.files: dict[Path, list[Operator | Finding]] = defaultdict(list)
        owned = {id(finding) for one in self.report.operators for finding in one.findings}
        loose = [one for one in self.report.findings if one.fails and id(one) not in owned]
        subjects: list[Operator | Finding] = [*self.report.operators, *loose]
        for subject in subjects:
            self.files[root / subject.path].append(subject)
        self.visited: set[Path] = set()

    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> OperatorFile | None:
        path = file_path.resolve()
        self.visited.add(path)
        subjects = self.files.get(path)
        return OperatorFile.from_parent(parent, path=file_path, subjects=subjects) if subjects else None

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(self, session: pytest.Session, items: list[pytest.Item]) -> None:
        """Adds the files that pytest's own search did not come to."""
        for path in [] if self.is_narrowed else sorted(self.files.keys() - self.visited):
            items += session.genitems(OperatorFile.from_parent(session, path=path, subjects=self.files[path]))

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        terminalreporter.write_line(f"gradvet: {self.report.summary}")


class OperatorFile(pytest.File):
    def __init__(self, *, subjects: list[Operator | Finding], **options: Any) -> None:
        super().__init__(**options)
        self.subjects = subjects

    def collect(self) -> Iterator[pytest.Item]:
        names = [one.name if isinstance(one, Operator) else one.rule for one in self.subjects]
        counts = Counter(names)
        for name, subject in zip(names, self.subjects, strict=True):
            unique = name if counts[name] == 1 else f"{name}[{subject.line}]"
            yield OperatorItem.from_parent(self, name=unique, subject=subject)


class OperatorItem(pytest.Item):
    def __init__(self, *, subject: Operator | Finding, **options: Any) -> None:
        super().__init__(**options)
        self.subject = subject
        self.add_marker("gradvet")
        if isinstance(subject, Operator) and subject.verdict == "unchecked" and not subject.fails:
            self.add_marker(pytest.mark.skip(reason=f"{subject.name} is unchecked: {subject.reason}"))

    def runtest(self) -> None:
        if self.subject.fails:
            pytest.fail(str(self.subject), pytrace=False)
        if isinstance(self.subject, Operator) and self.subject.verdict == "wrong":
            pytest.xfail("it is wrong, but the baseline or `fail-on` lets it pass")

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, max(self.subject.line - 1, 0), f"gradvet: {self.name}"
