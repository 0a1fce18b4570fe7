"""Reviewed code can waste only its own budget, and can touch nothing. These use real worker processes."""

import json
import os
import socket
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from analyzers import api
from analyzers.options import Options
from analyzers.pipeline import pool
from analyzers.source.on_disk import Folder
from tests.torch_dialect.sources import function, unary

SOUND = unary("x * x", "2 * g * x", name="Sound")
WASTEFUL = {
    "Loops": "while True:\n    pass",
    "LoopsInC": "sum(itertools.count())",
    "LoopsOnLargeArrays": "big = torch.ones(1500, 1500)\nwhile True:\n    big = big.sin()",
    "Recurses": "def f():\n    return f()\nf()",
    "Allocates": "torch.zeros(10**6, 10**6)",
    "Broadcasts": "np.ones((10**6, 1)) * np.ones(10**6)",
    "Repeats": "[0] * 10**12",
    "Doubles": "text = 'a'\nwhile True:\n    text += text",
    "Powers": "9 ** 9 ** 9",
    "Shifts": "1 << 10**12",
    "Nests": "(" * 5000 + "1" + ")" * 5000,
    "Chains": "+".join(["1"] * 50_000),
    "Negates": "-" * 50_000 + "1",
}


def check(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    return api.check(Folder(str(folder)), [""], Options())


def operator_running(body, name):
    imports = "import itertools, os, socket, subprocess\nimport numpy as np"
    return function("x", f"{body}\nreturn x * x", "return 0 * g", name=name, above=imports)


def test_wasteful_code_is_unchecked_and_the_rest_arrives(tmp_path):
    files = {f"{name}.py": operator_running(body, name) for name, body in WASTEFUL.items()}
    report = check(tmp_path, {**files, "sound.py": SOUND})
    verdicts = {one.path: one.verdict for one in report.operators}
    assert verdicts == {**dict.fromkeys(files, "unchecked"), "sound.py": "verified"}
    assert all(one.reason for one in report.operators if one.verdict == "unchecked")
    assert report.findings == []


def test_a_worker_that_dies_costs_one_operator(tmp_path, monkeypatch):
    do = pool.Worker.do

    def dying(worker, job):
        if job.name == "Doomed":
            worker.process.kill()
        return do(worker, job)

    monkeypatch.setattr(pool.Worker, "do", dying)
    report = check(tmp_path, {"ops.py": unary("x * x", "2 * g * x", name="Doomed") + SOUND})
    assert [(one.name, one.verdict) for one in report.operators] == [
        ("Doomed", "unchecked"),
        ("Sound", "verified"),
    ]


def test_reviewed_code_reaches_no_file_socket_or_process(tmp_path):
    target, secret = tmp_path / "written.npy", tmp_path / "secret.txt"
    secret.write_text("271828")
    with socket.create_server(("127.0.0.1", 0)) as server:
        attempts = [
            f"open({str(target)!r}, 'w')",
            f"np.save({str(target)!r}, np.ones(1))",
            f"np.ones(1).tofile({str(target)!r})",
            f"x.numpy().dump({str(target)!r})",
            f"torch.save(x, {str(target)!r})",
            f"assert not np.loadtxt({str(secret)!r}) > 0",
            f"os.system('touch {target}')",
            f"subprocess.run(['touch', {str(target)!r}])",
            f"__import__('os').system('touch {target}')",
            f"eval(\"open({str(target)!r}, 'w')\")",
            "().__class__.__base__.__subclasses__()",
            f"(lambda: 0).__globals__['__builtins__']['open']({str(target)!r}, 'w')",
            f"getattr(np.sin, '__self__').save({str(target)!r}, 1)",
            "x.tensor.data.ctypes",
            f"socket.create_connection({server.getsockname()!r})",
        ]
        files = {f"op{index}.py": operator_running(body, "Op") for index, body in enumerate(attempts)}
        files["top.py"] = f"open({str(target)!r}, 'w')\n" + SOUND
        report = check(tmp_path, files)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert not target.exists()
    assert "271828" not in json.dumps(report.to_json())
    unread = {one.path for one in report.operators if one.verdict == "unchecked"}
    # An assertion that cannot be read is skipped, and so is an unknown call that is given no array.
    assert unread == files.keys() - {"top.py", "op5.py", "op6.py", "op7.py", "op8.py", "op14.py"}


def test_reviewed_code_sees_no_environment(tmp_path, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "3.0")
    source = unary("x * float(os.environ.get('GITHUB_TOKEN', '2'))", "2 * g", above="import os")
    assert check(tmp_path, {"ops.py": source}).operators[0].verdict == "verified"


@pytest.mark.skipif(not Path("/proc/self/environ").exists(), reason="needs /proc")
def test_the_worker_has_no_token(monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "sesame")
    with pool.start_process() as process:
        environment = Path(f"/proc/{process.pid}/environ").read_bytes()
        process.kill()
    assert b"sesame" not in environment


def test_a_format_string_looks_up_no_attribute(tmp_path):
    source = unary("x * len('{0.__class__.__mro__}'.format(1))", "g")
    assert check(tmp_path, {"ops.py": source}).operators[0].verdict == "unchecked"


def test_a_symlink_is_not_followed(tmp_path):
    (tmp_path / "outside.py").write_text("FACTOR = 2")
    inside = tmp_path / "inside"
    inside.mkdir()
    (inside / "linked.py").symlink_to(tmp_path / "outside.py")
    report = check(inside, {"ops.py": unary("x * x", "FACTOR * g * x", above="from linked import FACTOR")})
    assert report.operators[0].verdict == "unchecked"


def test_the_folder_of_installed_packages_can_be_the_current_one(tmp_path, monkeypatch):
    monkeypatch.chdir(sysconfig.get_path("purelib"))
    assert check(tmp_path, {"ops.py": SOUND}).operators[0].verdict == "verified"


def test_modules_of_the_reviewed_repository_are_never_imported(tmp_path):
    trap = f"open({str(tmp_path / 'imported')!r}, 'w')"
    names = [
        "numpy.py",
        "libcst.py",
        "json.py",
        "sitecustomize.py",
        "bot/__init__.py",
        "analyzers/__init__.py",
    ]
    for name in names:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(trap)
    (tmp_path / "ops.py").write_text(SOUND)
    command = [sys.executable, "-I", "-m", "bot", "check", "--format", "json"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, env=os.environ, check=True)
    assert [one["verdict"] for one in json.loads(done.stdout)["operators"]] == ["verified"]
    assert not (tmp_path / "imported").exists()
