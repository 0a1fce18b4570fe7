import asyncio
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from autograd_core import (
    Tensor,
    is_recording,
    is_training,
    ops,
    pause,
    predict_mode,
    record,
    set_recording,
    set_training,
    train_mode,
)


def state():
    return is_recording(), is_training()


def test_the_states_are_independent_and_nest():
    assert state() == (False, False)
    with record():
        assert state() == (True, True)
        with predict_mode():
            assert state() == (True, False)
        with pause():
            assert state() == (False, False)
            with train_mode():
                assert state() == (False, True)
        with pause(train_mode=True):
            assert state() == (False, True)
        assert state() == (True, True)
    with record(train_mode=False):
        assert state() == (True, False)


def test_setters_return_the_previous_value():
    assert [set_recording(True), set_training(True), set_recording(False), set_training(False)] == [
        False,
        False,
        True,
        True,
    ]


def test_an_exception_restores_the_states():
    with pytest.raises(KeyError), record():
        raise KeyError
    assert state() == (False, False)


def test_states_are_local_to_a_thread():
    def in_thread():
        set_recording(True)
        return is_recording()

    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(in_thread).result()
    assert state() == (False, False)


def test_states_are_local_to_a_task():
    async def under(scope):
        with scope:
            await asyncio.sleep(0)
            return state()

    async def both():
        return await asyncio.gather(under(record()), under(train_mode()))

    assert asyncio.run(both()) == [(True, True), (False, True)]


def test_only_recording_makes_results_require_gradients():
    x = Tensor(1.0, requires_grad=True)
    assert not (x * 2).requires_grad
    with record():
        assert [y.requires_grad for y in (x * 2, ops.floor(x), x > 0, x.detach())] == [
            True,
            True,
            False,
            False,
        ]


def test_dropout_follows_training():
    x = np.ones(1000)
    with record(train_mode=False):
        assert (ops.dropout(x, 0.75).data == 1).all()
    with train_mode():
        dropped = ops.dropout(x, 0.75, rng=0).data
        assert (dropped == ops.dropout(x, 0.75, rng=0).data).all()
    assert set(dropped) == {0, 4}
    assert dropped.mean() == pytest.approx(1, abs=0.2)


def test_batch_norm_follows_training():
    x = np.array([[1.0], [3.0]])
    assert ops.batch_norm(x, [1.0], [4.0], eps=0).data.tolist() == [[0], [1]]
    with train_mode():
        assert ops.batch_norm(x, [1.0], [4.0], eps=0).data.tolist() == [[-1], [1]]
