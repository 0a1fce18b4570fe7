"""What gradvet 0.1.0 promised. `stored/` holds what its users keep, and `snapshot/` what it offered.

Neither folder is ever regenerated: a failure here means that a user's program or file has stopped working.
Additions pass, and no test reads the wording of a message.
"""

import shutil
from functools import partial

import pytest

from analyzers import api
from tests.bot.conftest import gradvet, hub, pauses, repo, server, workflow
from tests.released.reading import STORED
from tests.support import run_here

__all__ = ["gradvet", "hub", "pauses", "repo", "server", "workflow"]


@pytest.fixture(autouse=True)
def without_workers(monkeypatch):
    """Starting them would be most of the time that these tests take."""
    for name in ("check", "explain", "review"):
        monkeypatch.setattr(api, name, partial(getattr(api, name), runner=run_here))


@pytest.fixture
def unpack(tmp_path, monkeypatch):
    """Copies stored files to a folder outside this repository, since paths in reports start at its root."""
    folder = tmp_path / "user"
    folder.mkdir()
    monkeypatch.chdir(folder)

    def copy(*names):
        for name in names:
            shutil.copy(STORED / name, folder)

    return copy
