import pytest

from analyzers import api
from bot.cli import main
from bot.github import connection
from tests.bot.driving import PADDING, Result, ScriptedEngine, Workflow
from tests.bot.hub import Hub
from tests.bot.server import Server
from tests.source.repos import Repo


@pytest.fixture
def gradvet(capsys, monkeypatch):
    monkeypatch.setenv("GRADVET_DEBUG", "1")

    def run(*arguments):
        capsys.readouterr()
        return Result(main([str(argument) for argument in arguments]), *capsys.readouterr())

    return run


@pytest.fixture
def engine(monkeypatch):
    scripted = ScriptedEngine()
    monkeypatch.setattr(api, "review", scripted.review)
    monkeypatch.setattr(api, "check", scripted.check)
    return scripted


@pytest.fixture
def repo(tmp_path, monkeypatch):
    repo = Repo(tmp_path / "o" / "r", {"ops.py": PADDING})
    monkeypatch.chdir(repo.root)
    return repo


@pytest.fixture
def hub(repo):
    return Hub(repo)


@pytest.fixture
def server(hub, monkeypatch):
    monkeypatch.setattr(connection, "SECONDS_BETWEEN_WRITES", 0)
    server = Server(hub)
    yield server
    server.close()
    assert server.violations == []


@pytest.fixture
def pauses(monkeypatch):
    waits = []
    monkeypatch.setattr(connection, "pause", waits.append)
    return waits


@pytest.fixture
def workflow(server, tmp_path, gradvet, monkeypatch, pauses):
    monkeypatch.chdir(tmp_path)  # The Action has no checkout.
    return Workflow(server, tmp_path, gradvet, monkeypatch)
