"""Triton's random numbers, a function of a seed and an offset: Philox 4x32 (Salmon et al., 2011)."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from analyzers.interpreter.state import run
from analyzers.vocabulary.triton.blocks import Block, aligned, to_block
from analyzers.vocabulary.triton.dtypes import FLOAT32, UINT32
from analyzers.vocabulary.triton.shapes import to_constant
from autograd_core import Tensor

MULTIPLIERS = (0xD2511F53, 0xCD9E8D57)
KEY_STEPS = (0x9E3779B9, 0xBB67AE85)
LOW = 0xFFFFFFFF
#: The largest float32 that takes every non-negative int32 to below 1.
TO_UNIT = np.float32(4.6566127342e-10)
SMALLEST_UNIFORM = 1e-7
Four = tuple[Block, ...]


def philox(seed: Any, c0: Any, c1: Any, c2: Any, c3: Any, n_rounds: Any = 10) -> Four:
    tensors = aligned(*(to_block(one).tensor for one in (seed, c0, c1, c2, c3)))
    key, *counters = np.broadcast_arrays(*(one.data.astype(np.uint64) for one in tensors))
    (a, b, c, d), keys = (one & LOW for one in counters), [key & LOW, key >> 32]
    for _ in range(to_constant(n_rounds)):
        run.spend()
        first, second = a * np.uint64(MULTIPLIERS[0]), c * np.uint64(MULTIPLIERS[1])
        a, b, c, d = (second >> 32) ^ b ^ keys[0], second & LOW, (first >> 32) ^ d ^ keys[1], first & LOW
        keys = [(one + np.uint64(step)) & LOW for one, step in zip(keys, KEY_STEPS, strict=True)]
    return tuple(Block(Tensor(one), UINT32) for one in (a, b, c, d))


def randint4x(seed: Any, offset: Any, n_rounds: Any = 10) -> Four:
    block = to_block(offset)
    high = Block(Tensor(block.tensor.data >> 32), UINT32) if block.type.bits > 32 else 0
    return philox(seed, block, high, 0, 0, n_rounds)


def uint_to_uniform_float(x: Block) -> Block:
    signed = x.tensor.data.astype(np.int32)
    return Block(Tensor(np.where(signed < 0, ~signed, signed).astype(np.float32) * TO_UNIT), FLOAT32)


def rand4x(seed: Any, offsets: Any, n_rounds: Any = 10) -> Four:
    return tuple(map(uint_to_uniform_float, randint4x(seed, offsets, n_rounds)))


def pair_uniform_to_normal(u1: Block, u2: Block) -> Four:
    radius = np.sqrt(-2 * np.log(np.maximum(u1.tensor.data, SMALLEST_UNIFORM)))
    angle = 2 * np.pi * u2.tensor.data
    return tuple(Block(Tensor(radius * turn(angle)), FLOAT32) for turn in (np.cos, np.sin))


def randn4x(seed: Any, offset: Any, n_rounds: Any = 10) -> Four:
    a, b, c, d = rand4x(seed, offset, n_rounds)
    return *pair_uniform_to_normal(a, b), *pair_uniform_to_normal(c, d)


def first_of(draw: Callable[..., Four]) -> Callable[..., Block]:
    return lambda seed, offset, n_rounds=10: draw(seed, offset, n_rounds)[0]


TABLE: dict[str, Callable[..., Any]] = {
    "philox": philox,
    "randint4x": randint4x,
    "randint": first_of(randint4x),
    "rand4x": rand4x,
    "rand": first_of(rand4x),
    "randn4x": randn4x,
    "randn": first_of(randn4x),
    "uint_to_uniform_float": uint_to_uniform_float,
    "pair_uniform_to_normal": pair_uniform_to_normal,
}
