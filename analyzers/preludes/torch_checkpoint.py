"""What operators that recompute their forward take from PyTorch, as source."""

from contextlib import contextmanager

import torch


def checkpoint(function, *args, use_reentrant=None, preserve_rng_state=True, context_fn=None, **kwargs):
    return function(*args, **kwargs)


def detach_variable(inputs):
    return tuple(x.detach().requires_grad_(x.requires_grad) if torch.is_tensor(x) else x for x in inputs)


def check_backward_validity(inputs):
    pass


def get_device_states(*args):
    return [0], [torch.get_rng_state()]


def set_device_states(devices, states, device_type=None):
    for state in states:
        torch.set_rng_state(state)


@contextmanager
def fork_rng(devices=None, enabled=True, device_type="cuda"):
    state = torch.get_rng_state()
    yield
    if enabled:
        torch.set_rng_state(state)
