"""Checkpoints: one .npz file of plain arrays and JSON, replaced atomically."""

from __future__ import annotations

import json
import os
import tempfile
import zipfile
import zlib
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from autograd_core.tensor import Array, Tensor
from autograd_core.training.events import EventHandler
from autograd_core.training.handlers import require_positive

if TYPE_CHECKING:
    from autograd_core.training.estimator import Estimator

FORMAT_VERSION = 1

_PROGRESS_TYPES = {
    "epoch": int,
    "step": int,
    "seed": int,
    "history": list,
    "optimizer": str,
    "learning_rate": float,
}
# RuntimeError is how zipfile reports a flipped bit that reads as encryption or an unknown compression.
_DAMAGE = (
    OSError,
    ValueError,
    LookupError,
    TypeError,
    EOFError,
    RuntimeError,
    zipfile.BadZipFile,
    zlib.error,
)


class CheckpointError(ValueError):
    """A checkpoint is missing, damaged, or belongs to another model."""


def save_checkpoint(estimator: Estimator, path: str | os.PathLike[str]) -> None:
    """Write everything that training needs in order to go on. A failure leaves the old file whole."""
    path = Path(path)
    progress = {
        "version": FORMAT_VERSION,
        "epoch": estimator.epoch,
        "step": estimator.step,
        "seed": int(estimator.seed),
        "history": estimator.history,
        "optimizer": type(estimator.optimizer).__name__,
        "learning_rate": float(estimator.optimizer.learning_rate),
    }
    arrays = {f"parameter/{name}": x.data for name, x in estimator.parameters.items()}
    arrays |= {f"optimizer/{name}": value for name, value in estimator.optimizer.state.items()}
    # Naming every entry exposes a damaged zip directory, which has no checksum of its own.
    arrays["progress"] = np.array(json.dumps({**progress, "entries": sorted(arrays)}, default=float))
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=f".{path.name}.") as staging:
        draft = Path(staging, path.name)
        with draft.open("wb") as file:
            np.savez(file, **arrays)  # type: ignore[arg-type]
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, path)


def load_checkpoint(estimator: Estimator, path: str | os.PathLike[str]) -> None:
    """Restore a saved run. On an error, neither the estimator nor the file has changed."""
    progress, arrays = _read(Path(path))
    parameters, state = (
        {name.removeprefix(prefix): value for name, value in arrays.items() if name.startswith(prefix)}
        for prefix in ("parameter/", "optimizer/")
    )
    saved = progress["optimizer"], _layout(parameters)
    current = type(estimator.optimizer).__name__, _layout(estimator.parameters)
    if saved != current:
        raise CheckpointError(
            f"{path} holds {saved[0]} with {saved[1]}, "
            f"but this estimator has {current[0]} with {current[1]}; "
            "use the same model and optimizer, or another path"
        )
    estimator.parameters = {
        name: Tensor(parameters[name], requires_grad=True) for name in estimator.parameters
    }
    estimator.optimizer.state = state
    estimator.optimizer.learning_rate = progress["learning_rate"]
    estimator.epoch, estimator.step, estimator.seed = progress["epoch"], progress["step"], progress["seed"]
    estimator.history = progress["history"]


def _layout(parameters: dict[str, Array] | dict[str, Tensor]) -> dict[str, str]:
    return {name: f"{x.dtype}{list(x.shape)}" for name, x in parameters.items()}


def _read(path: Path) -> tuple[dict[str, Any], dict[str, Array]]:
    if not path.is_file():
        raise CheckpointError(f"there is no checkpoint file at {path}; check the path")
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            if archive.zip is None or archive.zip.testzip() is not None:
                raise ValueError("a checksum is wrong")
            arrays = dict(archive)
        progress = json.loads(str(arrays.pop("progress")))
        version = progress["version"]
        if version == FORMAT_VERSION and not (
            progress["entries"] == sorted(arrays)
            and all(isinstance(progress[key], kind) for key, kind in _PROGRESS_TYPES.items())
        ):
            raise ValueError("an entry is missing or of the wrong type")
    except _DAMAGE as error:
        raise CheckpointError(
            f"{path} is damaged or is not a checkpoint ({error}); restore a copy, or delete it to start again"
        ) from error
    if version != FORMAT_VERSION:
        raise CheckpointError(
            f"{path} has format version {version}, and this release reads version {FORMAT_VERSION}; "
            "load it with the release that wrote it"
        )
    return progress, arrays


class CheckpointHandler(EventHandler):
    """Saves after every `period` epochs. With `resume`, training goes on from the file if it exists."""

    # Outermost: restores before any other handler begins, and saves after all have ended.
    priority = 100

    def __init__(self, path: str | os.PathLike[str], period: int = 1, resume: bool = True) -> None:
        self.path = Path(path)
        self.period = require_positive("period", period)
        self.resume = resume

    def train_begin(self, estimator: Estimator) -> None:
        # An estimator that has already trained is ahead of its file, not behind it.
        if self.resume and estimator.step == 0 and self.path.exists():
            load_checkpoint(estimator, self.path)

    def epoch_end(self, estimator: Estimator) -> None:
        if estimator.epoch % self.period == 0 or estimator.stop_training:
            save_checkpoint(estimator, self.path)
