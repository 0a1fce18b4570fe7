import functools
import inspect

import torch

PROFILING = False


def push(label):
    if PROFILING:
        torch.cuda.nvtx.range_push(label)


def label_of(function):
    module = inspect.getmodule(function)
    return f"{module.__name__}.{function.__name__}"


def traced(function, message=None):
    label = message or label_of(function)

    @functools.wraps(function)
    def wrapper(*args):
        push(label)
        try:
            return function(*args)
        finally:
            torch.cuda.nvtx.range_pop()

    return wrapper


class Cos(torch.autograd.Function):
    @staticmethod
    @traced
    def forward(ctx, x):
        ctx.save_for_backward(x)
        return x.cos()

    @staticmethod
    @traced
    def backward(ctx, grad):
        return grad * ctx.saved_tensors[0].sin()
