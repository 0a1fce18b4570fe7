"""Runs the real action.yml under act, with stand-ins for the actions that it uses."""

import json
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import yaml

from bot.workflows import PLACEHOLDER
from tests.bot.server import TOKEN
from tests.source.repos import Repo, write_files

ROOT = Path(__file__).parents[2]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
SETUP_PYTHON = """\
name: stand-in
description: Gives a Python
inputs: {python-version: {description: unused}, update-environment: {description: unused}}
outputs: {python-path: {description: its path, value: <python>}}
runs: {using: composite, steps: [{run: "true", shell: bash}]}
"""
#: Like setup-python's builds outside a hosted runner's tool cache, it starts only if told where `lib` is.
MOVED_PYTHON = f"""\
#!/bin/sh
case ":$LD_LIBRARY_PATH:" in *":${{0%/bin/*}}/lib:"*) exec {sys.executable} "$@" ;; esac
echo "libpython3.11.so.1.0: cannot open shared object file" >&2
exit 127
"""
PLANT_SHADOWS = """\
      - run: |
          mkdir bot
          echo "raise SystemExit('shadowed')" | tee bot/__init__.py numpy.py pip.py venv.py
"""
READ_OUTPUTS = """\
        id: gradvet
        continue-on-error: true
      - run: |
          echo "errors=${{ steps.gradvet.outputs.errors }} python=$(command -v python3)"
          cat "${{ steps.gradvet.outputs.report }}"
"""
CACHE = """\
name: stand-in
description: Keeps a folder as an archive
inputs: {path: {description: a folder}, key: {description: its name}}
outputs:
  cache-hit:
    description: whether it was there
    value: ${{ steps.only.outputs.cache-hit }}
runs:
  using: composite
  steps:
    - id: only
      shell: bash
      run: |
        folder='${{ inputs.path }}' archive='<store>/${{ inputs.key }}.tar'
        <command>
"""
CACHE_COMMANDS = {
    "restore": '[ -e "$archive" ] || exit 0; mkdir "$folder"; tar -xf "$archive" -C "$folder";'
    ' echo cache-hit=true >> "$GITHUB_OUTPUT"',
    "save": 'tar -cf "$archive" -C "$folder" .',
}


class Act:
    """Each call runs a workflow, in a workspace that tries to shadow the Action's modules."""

    def __init__(self, server, folder):
        assert [name for _, name in socket.if_nameindex()] == ["lo"], "act may run only through .ci/act"
        self.folder, self.store = folder, folder / "store"
        self.store.mkdir()
        for name in (".github", "analyzers", "autograd_core", "bot", "gradvet"):
            shutil.copytree(
                ROOT / name, folder / "action" / name, ignore=shutil.ignore_patterns("__pycache__")
            )
        shutil.copy(ROOT / "action.yml", folder / "action")
        python = folder / "cache" / "bin" / "python"
        write_files(folder / "cache", {"bin/python": MOVED_PYTHON, "lib/libpython": ""})
        python.chmod(0o755)
        caches = {
            f"{name}/action.yml": CACHE.replace("<store>", str(self.store)).replace("<command>", command)
            for name, command in CACHE_COMMANDS.items()
        }
        setup_python, restore, _ = (step["uses"] for step in ACTION["runs"]["steps"] if "uses" in step)
        self.actions = {
            PLACEHOLDER: folder / "action",
            setup_python: Repo(
                folder / "setup", {"action.yml": SETUP_PYTHON.replace("<python>", str(python))}
            ).root,
            restore.replace("/restore", ""): Repo(folder / "caching", caches).root,
        }
        self.workspace = Repo(folder / "workspace", {})
        self.variables = {
            "GITHUB_REPOSITORY": "o/r",
            "GITHUB_SERVER_URL": server.url,
            "GITHUB_API_URL": f"{server.url}/api/v3",
            "PIP_NO_INDEX": "1",
            "PIP_FIND_LINKS": os.environ["GRADVET_WHEELS"],
        }

    def __call__(self, text, name, event):
        text = text.replace("    steps:\n", "    steps:\n" + PLANT_SHADOWS) + READ_OUTPUTS
        self.workspace.write({".github/workflows/gradvet.yml": text})
        (self.folder / "event.json").write_text(json.dumps(event))
        command = [
            *(
                "act",
                name,
                "--eventpath",
                self.folder / "event.json",
                "--platform=ubuntu-latest=-self-hosted",
            ),
            *("--action-offline-mode", "--no-cache-server", "--container-daemon-socket", "-"),
            *("--secret", f"GITHUB_TOKEN={TOKEN}"),
            *(f"--env={name}={value}" for name, value in self.variables.items()),
            *(f"--local-repository={name}={place}" for name, place in self.actions.items()),
        ]
        environment = {"PATH": os.environ["PATH"], "HOME": str(self.folder), "ACT_DISABLE_VERSION_CHECK": "1"}
        result = subprocess.run(
            command, cwd=self.workspace.root, env=environment, capture_output=True, text=True
        )
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout
