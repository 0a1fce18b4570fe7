import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from analyzers.errors import GradvetError
from analyzers.source.decoding import decode
from analyzers.source.on_disk import Folder, WorkingTree
from analyzers.source.opening import open_paths, open_repository, reopen
from analyzers.source.stored import Index, Revision
from tests.source.repos import Repo, write_files

ODD = "sp ace/naïve [1]*\t'q\".py"
FILES = {"pkg/ops.py": "sinh = 1\n", "pkg/deep/kernel.cc": "arcsinh\n", ODD: "sinh\n", ":top.py": "-x\n"}


@pytest.fixture(scope="module")
def repo(tmp_path_factory):
    outside = tmp_path_factory.mktemp("outside")
    write_files(outside, {"secret.py": "sinh\n"})
    repo = Repo(tmp_path_factory.mktemp("repo"))
    (repo.root / "link.py").symlink_to(outside / "secret.py")
    (repo.root / "linked").symlink_to(outside)
    repo.commit(FILES)
    repo.git("clone", "--bare", ".", outside / "bare.git")
    repo.bare = outside / "bare.git"
    return repo


@pytest.fixture(params=["revision", "bare", "index", "working tree", "folder"])
def snapshot(request, repo):
    repository = open_repository(str(repo.bare if request.param == "bare" else repo.root))
    return {
        "index": lambda: Index(repository),
        "working tree": lambda: WorkingTree(repository),
        "folder": lambda: Folder(str(repo.root)),
    }.get(request.param, lambda: Revision(repository, repository.commit("main")))()


def test_lists_and_reads(snapshot):
    assert snapshot.files() == sorted(FILES)
    assert snapshot.files("pkg/deep") == snapshot.files("pkg/deep/kernel.cc") == ["pkg/deep/kernel.cc"]
    assert snapshot.files("pk") == []
    assert {path: snapshot.read(path) for path in FILES} == FILES


def test_only_plain_files_inside_the_root_exist(snapshot, repo):
    outside = f"../{repo.bare.parent.name}/secret.py"
    absolute = str(repo.bare.parent / "secret.py")
    for path in [
        "link.py",
        "linked/secret.py",
        outside,
        absolute,
        "pkg",
        "",
        ".git/HEAD",
        "pkg/ops.py/x",
        "a\0",
    ]:
        assert not snapshot.exists(path)
        assert snapshot.read(path) is None
    assert snapshot.files("linked") == []


def test_searches(snapshot):
    assert snapshot.search(["sinh"], [".py", ".cc"]) == ["pkg/deep/kernel.cc", "pkg/ops.py", ODD]
    assert snapshot.search(["sinh"], [".py", ".cc"], words=True) == ["pkg/ops.py", ODD]
    assert snapshot.search(["sinh"], [".py"], under=["pkg", ":top.py", "gone"]) == ["pkg/ops.py"]
    assert snapshot.search(["s.nh", "-x"], [".py"]) == [":top.py"]
    assert snapshot.search([f"name{n}" for n in range(500)] + ["arc"], [".cc"]) == ["pkg/deep/kernel.cc"]
    assert snapshot.search([], [".py"]) == []


def test_reopens_in_a_process_with_no_environment(snapshot):
    program = (
        "import json, sys; sys.path.insert(0, sys.argv[2]); from analyzers.source.opening import reopen;"
        "s = reopen(json.loads(sys.argv[1]));"
        "print(json.dumps([s.read(p) for p in s.search(['sinh'], ['.py'])]))"
    )
    command = [sys.executable, "-I", "-c", program, json.dumps(snapshot.locator()), Path(__file__).parents[2]]
    output = subprocess.run(command, env={}, capture_output=True, check=True).stdout
    assert json.loads(output) == ["sinh = 1\n", "sinh\n"]


@pytest.mark.parametrize(
    ("data", "text"),
    [
        (b"a\r\nb\rc\n", "a\nb\nc\n"),
        (b"\xef\xbb\xbfx = '\xc3\xa9'\n", "x = 'é'\n"),
        ("x = 'é'\r\n".encode("utf-16"), "x = 'é'\n"),
        (b"# -*- coding: cp1251 -*-\n'\xe6'", "# -*- coding: cp1251 -*-\n'ж'"),
        (b"#!python\r\n# coding=GBK\r\n'\xcc\xdd'", "#!python\n# coding=GBK\n'梯'"),
        (b"x = 1\n# coding: cp1251\n'\xc3\xa9'", "x = 1\n# coding: cp1251\n'é'"),
        (b"# coding: zlib\n'\xc3\xa9'", "# coding: zlib\n'é'"),
        (b"# coding: no-such\n'\xc3\xa9'", "# coding: no-such\n'é'"),
        (b"// caf\xe9\n", "// café\n"),
    ],
)
def test_decodes(data, text):
    assert decode(data) == text


def test_an_ignored_folder_is_seen_only_when_named(tmp_path, monkeypatch):
    repo = Repo(tmp_path, {".gitignore": ".venv\n*_gen.py\n", "own.py": "sinh\n"})
    library = ".venv/site-packages/lib"
    repo.write({f"{library}/{name}.py": "sinh\n" for name in ("__init__", "ops")} | {"kept_gen.py": "sinh\n"})
    repo.git("add", "--force", "kept_gen.py")
    monkeypatch.chdir(tmp_path)
    assert open_paths([])[0].search(["sinh"], [".py"]) == ["kept_gen.py", "own.py"]
    snapshot, paths = open_paths([f"{library}/ops.py"])
    assert paths == [f"{library}/ops.py"]
    assert snapshot.search(["sinh"], [".py"], [library]) == [f"{library}/__init__.py", f"{library}/ops.py"]


@pytest.mark.parametrize(
    ("cwd", "path", "root", "relative"),
    [
        ("", "site/lib/sub/ops.py", "", "site/lib/sub/ops.py"),
        ("site/lib/sub", "ops.py", "site", "lib/sub/ops.py"),
        ("site/lib", ".", "site", "lib"),
        ("other", "../site/lib/sub", "site", "lib/sub"),
        ("site", "../other/loose.py", "other", "loose.py"),
    ],
)
def test_outside_git_the_root_holds_the_top_package(tmp_path, monkeypatch, cwd, path, root, relative):
    write_files(tmp_path, {"site/lib/__init__.py": "", "site/lib/sub/ops.py": "", "other/loose.py": ""})
    monkeypatch.chdir(tmp_path / cwd)
    snapshot, paths = open_paths([path])
    assert (snapshot.root, paths) == (os.path.realpath(tmp_path / root), [relative])


def test_other_installed_packages_can_be_read_but_are_not_searched(tmp_path):
    write_files(
        tmp_path / "site-packages", dict.fromkeys(["lib/__init__.py", "lib/ops.py", "big/a.py"], "sinh")
    )
    snapshot = reopen(open_paths([str(tmp_path / "site-packages/lib/ops.py")])[0].locator())
    assert snapshot.search(["sinh"], [".py"]) == ["lib/__init__.py", "lib/ops.py"]
    assert snapshot.read("big/a.py") == "sinh"


def test_reading_a_folder_lists_nothing(tmp_path, monkeypatch):
    write_files(tmp_path, {"lib/ops.py": "x\n"})
    with monkeypatch.context() as patch:
        patch.delattr(os, "scandir")
        assert Folder(str(tmp_path)).read("lib/ops.py") == "x\n"


def test_paths_start_from_the_current_folder_or_the_repo(repo, monkeypatch):
    monkeypatch.chdir(repo.root / "pkg")
    assert open_paths(["ops.py"])[1] == open_paths(["ops.py"], rev="main")[1] == ["pkg/ops.py"]
    assert (
        open_paths(["pkg/"], str(repo.bare), "main")[1] == open_paths(["pkg"], str(repo.root))[1] == ["pkg"]
    )
    assert open_paths([], str(repo.bare))[1] == [""]


@pytest.mark.parametrize(
    ("paths", "rev", "message"),
    [
        (["gone.py"], None, "gone.py: no such file"),
        (["gone.py"], "main", "gone.py: no such file or folder at main"),
        (["link.py"], None, "symbolic link"),
        ([], "nope", "unknown revision 'nope'"),
        ([], "--output=x", "unknown revision"),
        ([], "@{upstream}", "unknown revision"),
    ],
)
def test_bad_input_names_its_cause(repo, paths, rev, message):
    with pytest.raises(GradvetError, match=message):
        open_paths(paths, str(repo.root), rev)
