import os

import numpy as np
import pytest

from autograd_core import (
    SGD,
    Adam,
    CheckpointError,
    CheckpointHandler,
    EarlyStoppingHandler,
    Estimator,
    EventHandler,
    LoggingHandler,
    ValidationHandler,
    is_training,
    load_checkpoint,
    ops,
    save_checkpoint,
)
from autograd_core.training import checkpoints
from autograd_core.training.events import subscriptions

INPUTS = np.random.default_rng(0).normal(size=(10, 2))
TARGETS = INPUTS @ [2.0, -1.0]
DATA = [(INPUTS[:7], TARGETS[:7]), (INPUTS[7:], TARGETS[7:])]


def regression(optimizer=None, dropout=0.0, size=2):
    return Estimator(
        lambda parameters, x: ops.dropout(x, dropout) @ parameters["w"],
        lambda prediction, target: (prediction - target) ** 2,
        {"w": np.zeros(size)},
        optimizer,
        metrics={
            "error": lambda prediction, target: abs(prediction - target),
            "training": lambda *_: is_training(),
        },
    )


@pytest.mark.parametrize("optimizer", [SGD(0.2), SGD(0.1, momentum=0.5), Adam(0.1)])
def test_fit_finds_the_weights(optimizer):
    estimator = regression(optimizer)
    assert len(estimator.fit(DATA, epochs=150)) == 150
    np.testing.assert_allclose(estimator.parameters["w"].data, [2, -1], atol=1e-4)


def test_evaluate_weighs_batches_by_size_and_predicts():
    expected = {"loss": np.mean(TARGETS**2), "error": np.mean(abs(TARGETS)), "training": 0}
    assert regression(dropout=0.5).evaluate(DATA) == pytest.approx(expected)


def test_only_overridden_hooks_are_called_in_order():
    seen = []

    class Watcher(EventHandler):
        def batch_end(self, estimator):
            seen.append(estimator.step)

        def epoch_end(self, estimator):
            seen.append("val_loss" in estimator.history[-1])

    assert [hook for hook, methods in subscriptions([Watcher()]).items() if methods] == [
        "batch_end",
        "epoch_end",
    ]
    lines = []
    regression().fit(DATA, 2, [LoggingHandler(lines.append, period=2), Watcher(), ValidationHandler(DATA)])
    assert seen == [1, 2, True, 3, 4, True]
    assert len(lines) == 1 and lines[0].startswith("epoch 2: loss ") and "val_error" in lines[0]


def test_early_stopping_survives_a_restart(tmp_path):
    opposite = [(INPUTS, -TARGETS)]  # only gets worse
    for epochs, expected in [(2, 2), (50, 4), (50, 4)]:
        handlers = [
            EarlyStoppingHandler(patience=3),
            ValidationHandler(opposite),
            CheckpointHandler(tmp_path / "run.npz"),
        ]
        assert len(regression().fit(DATA, epochs, handlers)) == expected


def test_early_stopping_warns_of_a_metric_that_never_comes():
    with pytest.warns(UserWarning, match="ValidationHandler"):
        regression().fit(DATA, 1, [EarlyStoppingHandler()])


@pytest.mark.parametrize("optimizer", [lambda: Adam(0.1), lambda: SGD(0.05, momentum=0.9)])
def test_resuming_equals_not_stopping(tmp_path, optimizer):
    straight, interrupted, resumed = (regression(optimizer(), dropout=0.3) for _ in range(3))
    straight.fit(DATA, 6)
    interrupted.fit(DATA, 3, [CheckpointHandler(tmp_path / "run.npz", period=2)])
    lines = []
    resumed.fit(DATA, 6, [CheckpointHandler(tmp_path / "run.npz"), LoggingHandler(lines.append)])
    assert len(lines) == 4
    assert resumed.history == straight.history
    assert resumed.parameters["w"].data.tolist() == straight.parameters["w"].data.tolist()


@pytest.fixture
def saved(tmp_path):
    estimator = regression(Adam())
    estimator.fit(DATA)
    save_checkpoint(estimator, tmp_path / "run.npz")
    return estimator, tmp_path / "run.npz"


def test_a_failed_save_keeps_the_old_file(saved, monkeypatch):
    estimator, path = saved
    before = path.read_bytes()
    estimator.fit(DATA, 2)

    def full_disk(descriptor):
        raise OSError("no space left")

    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="no space"):
        save_checkpoint(estimator, path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def test_damage_is_reported_or_harmless(saved):
    estimator, path = saved
    whole, refusals = path.read_bytes(), 0
    flips = [whole[:i] + bytes([whole[i] ^ 0x41]) + whole[i + 1 :] for i in range(0, len(whole), 11)]
    for damaged in [b"", b"text", whole[:-30], *flips]:
        path.write_bytes(damaged)
        fresh = regression(Adam())
        try:
            load_checkpoint(fresh, path)
        except CheckpointError as error:
            assert "delete it to start again" in str(error)
            assert fresh.step == 0
            refusals += 1
        else:
            np.testing.assert_equal(fresh.optimizer.state, estimator.optimizer.state)
            np.testing.assert_equal(fresh.parameters["w"].data, estimator.parameters["w"].data)
    assert refusals > len(flips) / 2


def test_a_checkpoint_of_another_kind_is_refused(saved, monkeypatch):
    _, path = saved
    for other in (regression(SGD()), regression(Adam(), size=3)):
        with pytest.raises(CheckpointError, match="same model and optimizer"):
            load_checkpoint(other, path)
    with pytest.raises(CheckpointError, match="no checkpoint file"):
        load_checkpoint(regression(), path.with_name("missing"))
    monkeypatch.setattr(checkpoints, "FORMAT_VERSION", 2)
    with pytest.raises(CheckpointError, match="format version 1"):
        load_checkpoint(regression(Adam()), path)


def test_bad_data_is_named():
    with pytest.raises(ValueError, match="iterator lasts for one epoch"):
        regression().fit(iter(DATA), 2)
    with pytest.raises(ValueError, match="pair"):
        regression().fit((INPUTS, TARGETS))
