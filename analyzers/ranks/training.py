"""Whether a project averages its gradients over all ranks, as data-parallel training does."""

from __future__ import annotations

import re

from analyzers.interpreter.project import Project
from analyzers.source.kinds import is_product, is_test_file

WORDS = ["DistributedDataParallel", "FullyShardedDataParallel", "fully_shard", "DDPStrategy", "ddp"]
#: PyTorch's wrappers when they are called for the default group, and Lightning's strategy when it is chosen.
AVERAGES = re.compile(
    r"^[^#\n]*?(?:\b(?:DistributedDataParallel|FullyShardedDataParallel|DDP|FSDP|fully_shard|DDPStrategy)\("
    r"(?!(?:[^()]|\([^()]*\))*?(?:process_group|mesh)\s*=)"
    r"|\.DDPStrategy[\"']|\bstrategy\s*=\s*[\"']ddp)",
    re.MULTILINE,
)
SIZE_WORDS = ["world_size", "get_world_size", "num_processes"]
SCALES = re.compile(
    rf"^[^#\n]*?(?:loss\w*(?:\(.*\))?\s*\*=?\s*[\w.]*(?:{'|'.join(SIZE_WORDS)})"
    rf"|(?:{'|'.join(SIZE_WORDS)})(?:\(\))?\s*\*\s*[\w.]*loss)",
    re.MULTILINE,
)
MOST_FILES = 60


def averaging_site(project: Project) -> str | None:
    """As in "train.py:40". None also if a loss is multiplied by the number of ranks, to undo the mean."""
    site = first_site(project, WORDS, AVERAGES)
    return None if site is None or first_site(project, SIZE_WORDS, SCALES) else site


def first_site(project: Project, words: list[str], pattern: re.Pattern[str]) -> str | None:
    paths = [one for one in project.snapshot.search(words, [".py"], words=True) if not is_test_file(one)]
    for path in sorted(paths, key=lambda one: not is_product(one))[:MOST_FILES]:
        text = project.text(path)
        if found := pattern.search(text):
            return f"{path}:{text.count(chr(10), 0, found.end()) + 1}"
    return None
