"""Runs cases on a real framework: `python oracle.py FRAMEWORK`, with one JSON request and reply a line.

It is a process of its own, and imports nothing of gradvet's, because Chainer and MXNet need a NumPy that is
too old for gradvet, and because some kernels abort on bad input.
"""

import contextlib
import json
import os
import signal
import sys
import warnings

import numpy as np

#: Seconds after which a case is taken to hang.
PATIENCE = 60


def encode(array):
    array = np.asarray(array)
    parts = [array.real, array.imag] if array.dtype.kind == "c" else [array]
    return {"dtype": array.dtype.name, "shape": array.shape, "parts": [part.tolist() for part in parts]}


def decode(message):
    array = np.zeros(message["shape"], message["dtype"])
    targets = [array.real, array.imag] if array.dtype.kind == "c" else [array]
    for target, part in zip(targets, message["parts"], strict=True):
        target[...] = np.reshape(part, array.shape)
    return array


def weights(array, place):
    """The upstream gradient of the output at `place`. What is not finite gets none."""
    return np.where(np.isfinite(array), np.cos(np.arange(array.size) + place + 1.0).reshape(array.shape), 0.0)


def flatten(value):
    if isinstance(value, list | tuple):
        return ["[", *(leaf for item in value for leaf in flatten(item)), "]"]
    return [value]


class Framework:
    """A subclass has `kind`, the class of its arrays, `array` to make one, and `gradients`."""

    def recording(self, inputs):
        return contextlib.nullcontext()

    def value(self, x):
        return x.numpy()


class TensorFlow(Framework):
    def __init__(self):
        import tensorflow

        self.tf, self.kind, self.array = tensorflow, tensorflow.Tensor, tensorflow.constant

    def recording(self, inputs):
        self.tape = self.tf.GradientTape()
        with self.tape:
            self.tape.watch(inputs)
        return self.tape

    def gradients(self, outputs, upstream, inputs):
        found = self.tape.gradient(outputs, inputs, [self.array(one) for one in upstream])
        return [one if one is None else self.tf.convert_to_tensor(one).numpy() for one in found]


class Keras(TensorFlow):
    def __init__(self):
        os.environ["KERAS_BACKEND"] = "tensorflow"
        super().__init__()
        __import__("keras").config.set_floatx("float64")


class MLX(Framework):
    def __init__(self):
        import mlx.core

        self.mx, self.kind = mlx.core, mlx.core.array

    def array(self, value):
        return self.mx.array(value, getattr(self.mx, value.dtype.name) if value.dtype.kind in "fi" else None)

    def value(self, x):
        return np.array(x)

    def gradients(self, outputs, upstream, inputs):
        return map(self.value, self.mx.vjp(self.again, inputs, [self.array(one) for one in upstream])[1])


class Paddle(Framework):
    def __init__(self):
        import paddle

        self.paddle, self.kind = paddle, paddle.Tensor

    def array(self, value):
        return self.paddle.to_tensor(value, stop_gradient=value.dtype.kind != "f")

    def gradients(self, outputs, upstream, inputs):
        total = sum((y * self.paddle.to_tensor(g)).sum() for y, g in zip(outputs, upstream, strict=True))
        total.backward()
        return [x.grad if x.grad is None else x.grad.numpy() for x in inputs]


class PyTensor(Framework):
    def __init__(self):
        os.environ["PYTENSOR_FLAGS"] = "cxx=,mode=FAST_COMPILE,on_unused_input=ignore"
        import pytensor.tensor

        self.pytensor, self.kind = pytensor, pytensor.graph.Variable
        self.mode = pytensor.compile.Mode("py", None)

    def array(self, value):
        return self.pytensor.shared(value, shape=[1 if size == 1 else None for size in value.shape])

    def value(self, x):
        value = self.pytensor.function([], x, mode=self.mode)()
        return value.toarray() if hasattr(value, "toarray") else value

    def gradients(self, outputs, upstream, inputs):
        total = sum((y * g).sum() for y, g in zip(outputs, upstream, strict=True))
        return map(self.value, self.pytensor.grad(total, inputs, disconnected_inputs="ignore"))


class MyGrad(Framework):
    def __init__(self):
        import mygrad

        self.kind = self.array = mygrad.Tensor

    def value(self, x):
        return x.data

    def gradients(self, outputs, upstream, inputs):
        sum((y * g).sum() for y, g in zip(outputs, upstream, strict=True)).backward()
        return [x.grad for x in inputs]


class Tinygrad(Framework):
    def __init__(self):
        os.environ.update(DEV="PYTHON", CACHELEVEL="0")  # Its emulator needs no compiler.
        import tinygrad

        self.tensor, self.kind = tinygrad.Tensor, tinygrad.UOp

    def array(self, value):
        return self.tensor(value).uop

    def value(self, x):
        return self.tensor(x).clone().numpy()

    def gradients(self, outputs, upstream, inputs):
        total = sum((self.tensor(y) * self.tensor(g)).sum() for y, g in zip(outputs, upstream, strict=True))
        total = total + 0 * sum(self.tensor(x).sum() for x in inputs)  # It raises for an input not reached.
        return [self.value(one.uop) for one in total.gradient(*map(self.tensor, inputs))]


class Chainer(Framework):
    def __init__(self):
        import chainer

        self.chainer = chainer
        self.kind = self.array = chainer.Variable

    def value(self, x):
        return x.array

    def gradients(self, outputs, upstream, inputs):
        add_up = self.chainer.functions.sum
        totals = [add_up(y * g) for y, g in zip(outputs, upstream, strict=True)]
        return [one if one is None else one.array for one in self.chainer.grad(totals, inputs)]


class MXNet(Framework):
    def __init__(self):
        os.environ["MXNET_ENGINE_TYPE"] = "NaiveEngine"  # An error then belongs to the call that made it.
        import mxnet

        self.mx, self.kind = mxnet, mxnet.nd.NDArray

    def array(self, value):
        return self.mx.nd.array(value, dtype=value.dtype)

    def recording(self, inputs):
        for x in inputs:
            x.attach_grad()
        return self.mx.autograd.record(train_mode=False) if inputs else contextlib.nullcontext()

    def value(self, x):
        return x.asnumpy()

    def gradients(self, outputs, upstream, inputs):
        self.mx.autograd.backward(outputs, [self.array(one) for one in upstream])
        return [x.grad.asnumpy() for x in inputs]


def answer(framework, source, values, varied):
    """Calls the function `case` in `source`, and differentiates it for the inputs named in `varied`."""
    scope, arrays = {}, {name: framework.array(decode(value)) for name, value in values.items()}
    exec(source, scope)
    inputs = [arrays[name] for name in varied]
    try:
        with framework.recording(inputs):
            leaves = flatten(scope["case"](**arrays))
        found = [framework.value(x) if isinstance(x, framework.kind) else x for x in leaves]
    except Exception as error:
        return {"raises": type(error).__name__, "message": str(error)[:300]}
    reply = {"leaves": [x if isinstance(x, str | None) else encode(x) for x in found], "gradients": None}
    reply["own"] = [isinstance(x, framework.kind) for x in leaves]
    places = [at for at, x in enumerate(found) if reply["own"][at] and np.asarray(x).dtype.kind == "f"]
    upstream = [weights(np.asarray(found[at]), at).astype(found[at].dtype) for at in places]

    def again(*fresh):
        """For a framework that differentiates functions, and not values."""
        results = flatten(scope["case"](**{**arrays, **dict(zip(varied, fresh, strict=True))}))
        return [results[at] for at in places]

    framework.again = again
    if places and inputs:
        with contextlib.suppress(Exception):  # It has no gradient for this.
            gradients = framework.gradients([leaves[at] for at in places], upstream, inputs)
            reply["gradients"] = [encode(0.0 if one is None else one) for one in gradients]
    return reply


if __name__ == "__main__":
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # Frameworks print.
    chosen = {one.__name__.lower(): one for one in (*Framework.__subclasses__(), Keras)}[sys.argv[1]]()
    warnings.simplefilter("ignore")
    print(json.dumps(getattr(sys.modules[sys.argv[1]], "__file__", "") or ""), file=replies, flush=True)
    for line in sys.stdin:
        signal.alarm(PATIENCE)
        print(json.dumps(answer(chosen, **json.loads(line))), file=replies, flush=True)
        signal.alarm(0)
