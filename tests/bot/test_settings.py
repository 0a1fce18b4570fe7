from dataclasses import fields
from pathlib import Path

import pytest

from analyzers.errors import GradvetError
from analyzers.source.on_disk import Folder
from bot.settings import Settings, load_settings
from tests.source.repos import write_files

TEXT = 'fail-on = "warning"\nignore = ["nonfinite-gradient"]\nexclude = ["vendored/é/*"]\n'
MEANING = Settings(fail_on="warning", ignore=["nonfinite-gradient"], exclude=["vendored/é/*"])


@pytest.fixture
def load(tmp_path):
    def load(files):
        write_files(tmp_path, files)
        return load_settings(Folder(str(tmp_path)).read)

    return load


@pytest.mark.parametrize(
    "files",
    [
        {"gradvet.toml": TEXT},
        {"gradvet.toml": "\ufeff" + TEXT.replace("\n", "\r\n")},
        {"gradvet.toml": TEXT.encode("utf-16")},
        {"gradvet.toml": TEXT.encode("cp1252")},
        {"gradvet.toml": "[tool.gradvet]\n" + TEXT},
        {"gradvet.toml": "[gradvet]\n" + TEXT},
        {"gradvet.toml": "fail_on='Warning'\nignore='nonfinite_gradient'\nexclude='.\\vendored\\é\\*'"},
        {"pyproject.toml": "[project]\nname = 'x'\n[tool.ruff]\nignore = ['E']\n[tool.gradvet]\n" + TEXT},
        {"gradvet.toml": TEXT, "pyproject.toml": "[tool.gradvet]\nseed = 3"},
    ],
)
def test_files_as_people_save_them_read_the_same(load, files):
    assert load(files) == MEANING


def test_a_pyproject_that_is_not_about_us_may_be_broken(load):
    assert load({"pyproject.toml": "[tool.other"}) == Settings()


def test_severities(load):
    settings = load({"gradvet.toml": "[severity]\nwrong-gradient = 'note'"})
    assert settings.options().severity == {"wrong-gradient": "note"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("failon = 'note'", "gradvet.toml: unknown setting `failon`; did you mean `fail-on`"),
        ("ignore = ['wrong-gradiant']", "did you mean `wrong-gradient`"),
        ("fail-on = 'fatal'", "one of error, warning, note, never"),
        ("deep = 'false'", "true or false"),
        ("seed = true", "whole number"),
        ("exclude = 3", "must be a list"),
        ("command-prefix = 'hey bot'", "starts with / or @"),
        ("fail-on = 'note'\nfail_on = 'never'", "set twice"),
        ("[severity]\nseed = 1", "move that line above"),
        ("\nnaming = \u201cdx\u201d", "line 2.*plain"),
        ("seed =\u00a01", "retype the spaces"),
        ("gradvet = 1", "go in a table"),
    ],
)
def test_a_mistake_is_named(load, text, message):
    with pytest.raises(GradvetError, match=message):
        load({"gradvet.toml": text})


def test_the_manual_lists_every_setting():
    manual = (Path(__file__).parents[2] / "docs" / "settings.md").read_text(encoding="utf-8")
    assert [
        field.name for field in fields(Settings) if f"| `{field.name.replace('_', '-')}` |" not in manual
    ] == []
