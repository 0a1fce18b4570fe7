"""Runs one snippet in real PyTorch and in the interpreter, and compares all that can be observed."""

import ast
import warnings
from dataclasses import dataclass
from textwrap import dedent, indent

import numpy as np

from analyzers.interpreter.arrays import DTYPES, Array, Converted, DType, Record, leaves
from analyzers.interpreter.calls import invoke
from analyzers.interpreter.outcomes import Raised
from analyzers.runtime.engine import pull_back
from analyzers.vocabulary.torch import TORCH
from analyzers.vocabulary.torch.sparse import layout_of
from autograd_core import Tensor, ops, record
from tests.support import evaluate_source

HEADER = "import einops, numpy as np, torch, torch.nn.functional as F\nfrom math import inf, nan\n"


def _inputs():
    rng = np.random.default_rng(0)

    def normal(*shape):
        return rng.normal(size=shape)

    def complex_normal(*shape):
        return normal(*shape) + 1j * normal(*shape)

    root, roots, complex_root = normal(3, 3), normal(2, 3, 3), complex_normal(3, 3)
    return {
        **{name: 2 * normal(3, 4) for name in ("x", "y", "w")},
        **{name: normal(4) for name in ("v", "v2")},
        **{name: normal(3) for name in ("c", "c2")},
        **{name: normal(2, 3, 4) for name in ("t", "t2")},
        **{name: rng.uniform(0.1, 0.9, (3, 4)) for name in ("u", "u2")},
        **{name: complex_normal(3, 4) for name in ("z", "z2")},
        "s": np.array(0.7),
        "p": rng.uniform(1.2, 3, (3, 4)),
        "m": normal(4, 2),
        "b": normal(3, 2),
        "bm": normal(2, 4, 5),
        "col": normal(3, 1),
        "A": normal(3, 3),
        "As": normal(2, 3, 3),
        "Z": complex_normal(3, 3),
        "P": root @ root.T + np.eye(3),
        "Ps": roots @ roots.mT + np.eye(3),
        "H": complex_root @ complex_root.conj().T + np.eye(3),
        "seq": normal(2, 4, 7),
        "img": normal(2, 4, 5, 6),
        "vol": normal(1, 4, 4, 5, 4),
        "k1": normal(4, 4, 3),
        "k2": normal(4, 4, 3, 2),
        "k3": normal(4, 4, 2, 3, 2),
        "edge": np.array([0.0, np.inf, -np.inf, np.nan, -1.5, 2.5]),
        "empty": np.zeros((0, 4)),
        "i": np.array([[3, -2, 0, 7], [1, 1, -5, 2], [4, 6, 6, -1]]),
        "j": np.array([[2, 3, 1, 2], [1, 4, 2, 3], [5, 1, 2, 2]]),
        "idx": np.array([[0, 2, 1], [2, 0, 1]]),
        "dup": np.array([[0, 2, 0], [0, 2, 1]]),
        "rows": np.array([2, 0, 2]),
        "perm": np.array([2, 0, 1]),
        "mask": np.array([[1, 0, 1, 1], [0, 0, 1, 0], [1, 1, 0, 1]], bool),
        "mask2": np.array([1, 0, 0, 1], bool),
    }


#: The names that a snippet may use.
INPUTS = _inputs()


@dataclass
class Outcome:
    result: object
    #: The inputs after the call, and again after the results were overwritten, which shows what is a view.
    inputs: list
    overwritten: list | None
    gradients: list | None


def program(snippet):
    """The source of a function whose result is the snippet's last line, and the names of its inputs."""
    *statements, last = dedent(snippet).strip().replace("; ", "\n").split("\n")
    body = "\n".join([*statements, f"return {last}"])
    nodes = ast.walk(ast.parse(body))
    names = sorted({node.id for node in nodes if isinstance(node, ast.Name)} & INPUTS.keys())
    return f"{HEADER}def snippet({', '.join(names)}):\n{indent(body, '    ')}\n", names


def cotangent(data):
    weights = np.cos(np.arange(data.size) + 1.0).reshape(data.shape)
    return weights + 1j * weights**2 if data.dtype.kind == "c" else weights


def run_torch(snippet, differentiate=False):
    import torch

    def describe(value):
        if isinstance(value, torch.Tensor):
            data = value.detach().to_dense().resolve_conj().resolve_neg()
            data = (data.float() if data.dtype == torch.bfloat16 else data).numpy().copy()
            return {"data": data, "dtype": describe(value.dtype), "layout": str(value.layout)[6:]}
        if isinstance(value, np.ndarray):
            return {"data": value.copy(), "dtype": value.dtype.name, "layout": "strided"}
        if isinstance(value, tuple | list):
            return [*getattr(value, "__match_args__", ()), *map(describe, value)]
        return str(value).removeprefix("torch.") if isinstance(value, torch.dtype) else value

    def tensors(value):
        if isinstance(value, tuple | list):
            return [tensor for item in value for tensor in tensors(item)]
        return [value] if isinstance(value, torch.Tensor) and value.layout == torch.strided else []

    source, names = program(snippet)
    scope = {}
    exec(source, scope)
    starts = [
        torch.tensor(INPUTS[n], requires_grad=differentiate and INPUTS[n].dtype.kind in "fc") for n in names
    ]
    inputs = [start.clone() for start in starts]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        result = scope["snippet"](*inputs)
    outcome = Outcome(describe(result), describe(inputs), None, None)
    if differentiate:
        outputs = [tensor for tensor in tensors(result) if tensor.requires_grad]
        wanted = [start for start in starts if start.requires_grad]
        seeds = [torch.tensor(cotangent(describe(output)["data"])).to(output.dtype) for output in outputs]
        found = torch.autograd.grad(outputs, wanted, seeds, allow_unused=True, materialize_grads=True)
        outcome.gradients = [describe(gradient)["data"] for gradient in found]
    else:
        for tensor in tensors(result):
            tensor.detach().zero_()
        outcome.overwritten = describe(inputs)
    return outcome


def run_gradvet(snippet, differentiate=False):
    def describe(value):
        if isinstance(value, Array):
            return {"data": value.data, "dtype": value.dtype.name, "layout": layout_of(value).name}
        if isinstance(value, tuple | list):
            return [*(value.names if isinstance(value, Record) else ()), *map(describe, value)]
        assert value is None or type(value) in (DType, bool, int, float, complex, str), f"{value!r} escapes"
        return value.name if isinstance(value, DType) else value

    source, names = program(snippet)
    function = evaluate_source(source, "snippet")
    starts = [
        Tensor(INPUTS[name], requires_grad=differentiate and INPUTS[name].dtype.kind in "fc")
        for name in names
    ]
    with record(), np.errstate(all="ignore"):
        inputs = [Array(ops.identity(start), TORCH, DTYPES[start.dtype.name]) for start in starts]
        result = invoke(function, inputs, {})
        outcome = Outcome(describe(result), describe(inputs), None, None)
        arrays = [array for array in leaves(result) if array.flavor is TORCH]
        arrays = [array for array in arrays if layout_of(array).name == "strided"]
        if differentiate:
            pairs = [(array.tensor, Tensor(cotangent(array.data))) for array in arrays]
            wanted = [start for start in starts if start.requires_grad]
            outcome.gradients = [
                np.zeros_like(start.data) if gradient is None else gradient.data
                for start, gradient in zip(wanted, pull_back(pairs, wanted), strict=True)
            ]
        elif not any(isinstance(array, Converted) for array in arrays):
            for array in arrays:
                array.write(Tensor(0))
            outcome.overwritten = describe(inputs)
    return outcome


def assert_same(actual, expected, what):
    if isinstance(expected, dict):
        assert isinstance(actual, dict), f"{what}: {actual!r} is not a tensor"
        for key in ("dtype", "layout"):
            assert actual[key] == expected[key], f"{what}: {key} {actual[key]}, not {expected[key]}"
        digits = {"float16": 2e-3, "bfloat16": 2e-2}.get(expected["dtype"], 1e-6)
        assert_close(actual["data"], expected["data"], what, digits)
    elif isinstance(expected, list):
        assert isinstance(actual, list) and len(actual) == len(expected), f"{what}: {actual}, not {expected}"
        for one, other in zip(actual, expected, strict=True):
            assert_same(one, other, what)
    else:
        is_same = np.isclose(actual, expected, 1e-9, 0) if isinstance(expected, float) else actual == expected
        assert is_same and isinstance(expected, type(actual)), f"{what}: {actual!r}, not {expected!r}"


def assert_close(actual, expected, what, tolerance=1e-6):
    assert actual.shape == expected.shape, f"{what}: shape {actual.shape}, not {expected.shape}"
    is_close = np.allclose(actual, expected, tolerance, tolerance, equal_nan=True)
    assert is_close, f"{what}: {actual.ravel()[:8]}, not {expected.ravel()[:8]}"


def assert_raises(snippet):
    try:
        run_gradvet(snippet)
    except Raised:
        return
    raise AssertionError(f"{snippet}: PyTorch raises, but gradvet does not")


def assert_agrees(snippet, reference=None, gradient=True, aliasing=True):
    """`reference` is what PyTorch runs, if that is not `snippet` itself."""
    reference = reference or snippet
    expected, actual = run_torch(reference), run_gradvet(snippet)
    assert_same(actual.result, expected.result, f"{snippet}: result")
    assert_same(actual.inputs, expected.inputs, f"{snippet}: inputs")
    if aliasing and actual.overwritten is not None:
        assert_same(actual.overwritten, expected.overwritten, f"{snippet}: aliasing")
    if not gradient or "edge" in snippet:
        return
    try:
        gradients = run_torch(reference, differentiate=True).gradients
    except RuntimeError:
        return  # nothing to differentiate, or PyTorch has no rule
    for one, other in zip(run_gradvet(snippet, differentiate=True).gradients, gradients, strict=True):
        assert_close(one, other, f"{snippet}: gradient", 1e-5)
