"""Small git repositories for tests."""

import os
import subprocess

IDENTITY = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]


class Repo:
    def __init__(self, root, files=None):
        self.root = root
        root.mkdir(parents=True, exist_ok=True)
        self.git("init", "--template=", "--initial-branch=main")
        if files is not None:
            self.commit(files)

    def git(self, *arguments):
        environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        environment |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
        command = ["git", *IDENTITY, *map(str, arguments)]
        result = subprocess.run(command, cwd=self.root, env=environment, capture_output=True, check=True)
        return result.stdout.decode(errors="replace").removesuffix("\n")

    def write(self, files):
        """None deletes a file."""
        write_files(self.root, files)

    def commit(self, files, *options):
        self.write(files)
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "-m", "A change", *options)
        return self.git("rev-parse", "HEAD")

    def branch(self, files, name="topic"):
        self.git("checkout", "-b", name)
        return self.commit(files)


def write_files(root, files):
    for name, content in files.items():
        path = root / name
        if content is None:
            path.unlink()
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
