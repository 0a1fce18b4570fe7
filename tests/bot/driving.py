"""Runs the bot as a user or a workflow would, with a scripted engine where calculus is not the point."""

import json
import re
from dataclasses import dataclass

from analyzers.results import Finding, OperatorResult, Report, Suggestion
from tests.bot.hub import NUMBER, user
from tests.bot.server import TOKEN

PADDING = "".join(f"line_{number} = {number}\n" for number in range(30))


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def fault(name, severity="error"):
    return f"{name} = -1  # {severity}\n"


class ScriptedEngine:
    """Finds what `fault` wrote, and offers to drop the minus."""

    def __init__(self):
        self.calls = []
        #: May change each report before the bot sees it.
        self.alter = lambda report: None

    def review(self, change, options, pull_request=None, progress=None, runner=None):
        self.calls.append((change, options, pull_request))
        return self._report(change.head, [file.path for file in change.files if file.path])

    def check(self, snapshot, paths, options, progress=None, autograd=False):
        return self._report(snapshot, [path for under in paths for path in snapshot.files(under)])

    def _report(self, snapshot, paths):
        report = Report()
        for path in paths:
            for number, line in enumerate(snapshot.read(path).split("\n"), 1):
                if match := re.fullmatch(r"(\w+) = (-?)1  # (\w+)", line):
                    name, minus, word = match.groups()
                    verdict = "unchecked" if word == "unchecked" else "wrong" if minus else "verified"
                    report.operators.append(OperatorResult(name, path, number, "torch", verdict, [1]))
                    if verdict == "wrong":
                        finding = Finding(
                            "wrong-gradient", word, path, number, number, name, f"`{name}` is wrong"
                        )
                        finding.suggestion = Suggestion(number, number, line.replace("-", ""))
                        report.findings.append(finding)
        report.findings.sort(key=lambda finding: ["error", "warning", "note"].index(finding.severity))
        self.alter(report)
        return report


class Workflow:
    """Sends `gradvet action` the events that GitHub would."""

    def __init__(self, server, folder, gradvet, monkeypatch):
        self.server, self.hub, self.folder = server, server.hub, folder
        self._gradvet, self._monkeypatch = gradvet, monkeypatch
        self.environment = {
            "GITHUB_TOKEN": TOKEN,
            "GITHUB_REPOSITORY": "o/r",
            "GITHUB_SERVER_URL": server.url,
            "GITHUB_API_URL": f"{server.url}/api/v3",
            "GITHUB_RUN_ID": "1",
            "GITHUB_EVENT_PATH": str(folder / "event.json"),
            "GITHUB_OUTPUT": str(folder / "outputs"),
            "GITHUB_STEP_SUMMARY": str(folder / "summary.md"),
            "RUNNER_TEMP": str(folder),
            "no_proxy": "127.0.0.1",
        }

    def run(self, *arguments):
        self.server.requests.clear()
        for name, value in self.environment.items():
            self._monkeypatch.setenv(name, value)
        result = self._gradvet(*arguments)
        assert TOKEN not in result.out + result.err
        return result

    def send(self, name, event, *arguments):
        (self.folder / "event.json").write_text(json.dumps(event))
        self.environment["GITHUB_EVENT_NAME"] = name
        return self.run("action", *arguments)

    def pull_request(self, action="synchronize", *arguments, **fields):
        event = {"action": action, "number": NUMBER, "pull_request": self.hub.pull(), **fields}
        return self.send("pull_request", event, *arguments)

    def push(self, files, *options):
        self.hub.push(files, *options)
        return self.pull_request()

    def label(self, name, by="writer"):
        self.hub.label(name, by)
        return self.pull_request("labeled", label={"name": name}, sender=user(by))

    def unlabel(self, name):
        self.hub.labels.remove(name)
        return self.pull_request("unlabeled", label={"name": name})

    def comment(self, body, by="writer", action="created"):
        issue = {"number": NUMBER, "pull_request": {}}
        event = {"action": action, "issue": issue, "comment": self.hub.comment(body, by)}
        return self.send("issue_comment", event)

    def configure(self, settings, **files):
        """Commits settings to the base, before the pull request has any commit."""
        self.hub.push({"gradvet.toml": settings, **files})
        self.hub.base = self.hub.head

    @property
    def summary(self):
        (summary,) = [body for body in self.hub.said("issues") if body.startswith("<!-- gradvet:v1 summary")]
        return summary

    @property
    def outputs(self):
        return dict(line.split("=", 1) for line in (self.folder / "outputs").read_text().splitlines())
