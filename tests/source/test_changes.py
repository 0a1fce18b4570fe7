import pytest

from analyzers.errors import GradvetError
from analyzers.source.change import Hunk
from analyzers.source.diffing import diff_texts, open_change
from analyzers.source.opening import open_repository
from tests.source.repos import Repo

TEXT = "".join(f"line_{number} = {number}\n" for number in range(1, 11))
EDITED = TEXT.replace("= 2\n", "= -2\n").replace("= 4\n", "= -4\n")
HUNKS = [Hunk(2, 1, 2, 1), Hunk(4, 1, 4, 1)]


def described(root, **sides):
    change = open_change(open_repository(str(root)), **sides)
    return {(file.path, file.old_path): file.hunks for file in change.files}


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path / "repo", {"ops.py": TEXT, "gone.py": "gone = 1\n"})


@pytest.fixture(params=["revision", "staged", "working tree"])
def change_to(request, repo):
    """Makes the same change in each of the three ways."""

    def make(files):
        if request.param == "revision":
            repo.branch(files)
            return described(repo.root, head="topic")
        repo.write(files)
        if request.param == "staged":
            repo.git("add", "--all")
        return described(repo.root, staged=request.param == "staged")

    return make


def test_renames_deletions_and_new_files(change_to):
    assert change_to({"ops.py": None, "dé jà/new.py": EDITED, "gone.py": None, "extra.py": "a\nb"}) == {
        ("dé jà/new.py", "ops.py"): HUNKS,
        (None, "gone.py"): [Hunk(1, 1, 0, 0)],
        ("extra.py", None): [Hunk(0, 0, 1, 2)],
    }


def test_new_line_ends_and_a_mark_change_no_line(change_to):
    assert change_to({"ops.py": "\ufeff" + EDITED.replace("\n", "\r\n")}) == {("ops.py", "ops.py"): HUNKS}


def test_symlinks_and_submodules_are_not_files(repo, change_to):
    Repo(repo.root / "module", {"inner.py": TEXT})
    (repo.root / "link.py").symlink_to("ops.py")
    (repo.root / "gone.py").unlink()
    (repo.root / "gone.py").symlink_to("ops.py")
    assert change_to({}) == {(None, "gone.py"): [Hunk(1, 1, 0, 0)]}


def test_the_users_diff_settings_change_nothing(repo, change_to, tmp_path, monkeypatch):
    witness = tmp_path / "ran"
    settings = tmp_path / "gitconfig"
    settings.write_text(
        f"[diff]\nexternal = touch {witness}\nnoprefix = true\nrenames = false\ninterHunkContext = 9\n"
        f"context = 9\nrelative = true\norderFile = /missing\n"
        f'[diff "odd"]\ntextconv = touch {witness}\nbinary = true\n'
        "[color]\nui = always\n[grep]\nlineNumber = true\npatternType = perl\n[core]\nquotePath = true\n"
    )
    repo.commit({".gitattributes": "*.py diff=odd\n"})
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(settings))
    monkeypatch.setenv("GIT_EXTERNAL_DIFF", f"touch {witness}")
    monkeypatch.setenv("GIT_DIFF_OPTS", "--unified=5")
    assert change_to({"ops.py": None, "é.py": EDITED}) == {("é.py", "ops.py"): HUNKS}
    assert open_change(open_repository(str(repo.root))).head.search(["line_1"], [".py"]) == ["é.py"]
    assert not witness.exists()


def test_the_base_is_the_merge_base(repo):
    repo.branch({"ops.py": EDITED})
    repo.git("checkout", "main")
    repo.commit({"later.py": "x\n"})
    assert described(repo.root, head="topic") == {("ops.py", "ops.py"): HUNKS}


def test_staged_leaves_out_commits_and_unstaged_work(repo):
    repo.branch({"earlier.py": "x\n"})
    repo.write({"ops.py": EDITED})
    repo.git("add", "ops.py")
    repo.write({"ops.py": "unstaged\n"})
    assert described(repo.root, staged=True) == {("ops.py", "ops.py"): HUNKS}


def test_a_file_that_was_only_saved_again_has_not_changed(repo):
    repo.write({"ops.py": None})
    repo.write({"ops.py": TEXT})
    assert described(repo.root) == {}


def test_before_the_first_commit_everything_is_new(tmp_path):
    Repo(tmp_path).write({"ops.py": "x\n"})
    assert described(tmp_path) == {("ops.py", None): [Hunk(0, 0, 1, 1)]}


def test_a_shallow_clone_gets_the_command_that_mends_it(repo, tmp_path):
    repo.branch({"ops.py": EDITED})
    repo.git("clone", "--depth=1", "--no-single-branch", repo.root.as_uri(), tmp_path / "shallow")
    with pytest.raises(GradvetError, match="git fetch --unshallow"):
        described(tmp_path / "shallow", base="origin/main")
    repo.git("-C", tmp_path / "shallow", "fetch", "--unshallow")
    assert described(tmp_path / "shallow", base="origin/main") == {("ops.py", "ops.py"): HUNKS}


def test_a_bare_clone_needs_a_head(repo, tmp_path):
    repo.git("clone", "--bare", ".", tmp_path / "bare.git")
    with pytest.raises(GradvetError, match="--head"):
        described(tmp_path / "bare.git")


def test_outside_git_there_is_no_change(tmp_path):
    with pytest.raises(GradvetError, match="not in a git repository"):
        described(tmp_path)


def test_an_empty_side_starts_at_the_line_before_the_gap():
    assert diff_texts("a\nb\nc\n", "a\nc\nd") == [Hunk(2, 1, 1, 0), Hunk(3, 0, 3, 1)]
    assert diff_texts("a", "a\n") == []


def test_a_large_file_that_the_clone_left_out_does_not_stop_the_diff(tmp_path):
    repo = Repo(tmp_path / "partial", {"ops.py": TEXT, "weights.bin": "0" * 999})
    blob = repo.git("rev-parse", "HEAD:weights.bin")
    repo.branch({"ops.py": EDITED, "weights.bin": None, "other.bin": "0" * 998})
    (repo.root / ".git/objects" / blob[:2] / blob[2:]).unlink()
    change = open_change(open_repository(str(repo.root)), base="main", head="topic")
    assert change.file("ops.py").hunks == HUNKS
