"""The values of PyTorch that are not tensors: sizes, dtypes, devices, layouts and limits."""

from __future__ import annotations

import math
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np

from analyzers.interpreter.arrays import DTYPES, Array, DType
from analyzers.interpreter.operations import truth
from analyzers.interpreter.outcomes import Raised
from analyzers.interpreter.state import run
from analyzers.interpreter.values import MISSING, Builtin, Namespace, Object
from analyzers.vocabulary.lifting import known, to_ints
from analyzers.vocabulary.torch.table import (
    DEFAULT_DTYPES,
    Table,
    modelled,
    nominal_dtype,
    promoted,
    to_dtype,
)


class Size(tuple[int, ...]):
    """A shape. `torch.Tensor(shape)` tells it from a tuple of numbers."""

    def __getitem__(self, key: Any) -> Any:
        item = super().__getitem__(key)
        return Size(item) if isinstance(key, slice) else item


class Symbol(Object):
    """A named constant. Two of one class are equal if their names are."""

    def __init__(self, type_name: str, name: str) -> None:
        self.types = (f"torch.{type_name}",)
        self.name = name

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Symbol) and (self.types, self.name) == (other.types, other.name)

    def __hash__(self) -> int:
        return hash(self.name)


class Device(Symbol):
    """Every tensor is on the evaluation's one device, and moving one does nothing."""

    def __init__(self, type: Any, index: Any = None) -> None:
        name = type.name if isinstance(type, Device) else known(type)
        super().__init__("device", name.partition(":")[0] if isinstance(name, str) else "cuda")

    def attribute(self, name: str) -> Any:
        run.trace.reads_device |= name == "type"
        return {"type": self.name, "index": None if self.name == "cpu" else 0}.get(name, MISSING)

    def manage(self) -> AbstractContextManager[Any]:
        return nullcontext()


def is_on(kind: str) -> bool:
    run.trace.reads_device = True
    return run.device_kind == kind


CPU = Device("cpu")
LAYOUTS = {name: Symbol("layout", name) for name in ("strided", "sparse_coo", "sparse_csr", "sparse_csc")}
STRIDED, COO, CSR, CSC = LAYOUTS.values()
MEMORY_FORMATS = ("contiguous_format", "preserve_format", "channels_last", "channels_last_3d")

#: The name of a dtype's conversion method, which with a capital and `Tensor` is also its class's.
CLASS_DTYPES = {
    "bool": DTYPES["bool"],
    "byte": DTYPES["uint8"],
    "char": DTYPES["int8"],
    "short": DTYPES["int16"],
    "int": DTYPES["int32"],
    "long": DTYPES["int64"],
    "half": DTYPES["float16"],
    "bfloat16": DTYPES["bfloat16"],
    "float": DTYPES["float32"],
    "double": DTYPES["float64"],
}
CONVERSIONS = {**CLASS_DTYPES, "cfloat": DTYPES["complex64"], "cdouble": DTYPES["complex128"]}
CLASS_NAMES = {
    dtype: f"torch.{name.title().replace('Bf', 'BF')}Tensor" for name, dtype in CLASS_DTYPES.items()
}


def finfo(type: Any = DEFAULT_DTYPES["f"]) -> Namespace:
    dtype = to_dtype(type)
    if dtype.kind not in "fc":
        raise Raised("TypeError", "`finfo` needs a floating point dtype; use `iinfo`")
    if dtype.name == "bfloat16":
        bits, eps, largest, tiny, resolution = 16, 2.0**-7, (2 - 2.0**-7) * 2.0**127, 2.0**-126, 0.01
    else:
        info = np.finfo(dtype.name)
        bits, eps, largest, tiny = info.bits, float(info.eps), float(info.max), float(info.tiny)
        resolution = 10.0**-info.precision
    limits = {"eps": eps, "max": largest, "min": -largest, "tiny": tiny, "smallest_normal": tiny}
    return Namespace({"bits": bits, "resolution": resolution, **limits})


def _iinfo(type: Any) -> Namespace:
    info = np.iinfo(to_dtype(type).name)
    return Namespace({"bits": info.bits, "max": int(info.max), "min": int(info.min)})


def _rank(dtype: DType) -> int:
    return "bifc".index(dtype.kind)


def _result_type(tensor: Any, other: Any) -> DType:
    arrays = [operand for operand in (tensor, other) if isinstance(operand, Array)]
    numbers = [operand for operand in (tensor, other) if isinstance(operand, int | float | complex)]
    modelled(len(arrays) + len(numbers) == 2, "`result_type` of such values")
    kinds = [array.dtype.kind for array in arrays] + [np.dtype(type(number)).kind for number in numbers]
    return nominal_dtype(max(kinds, key="bifc".index), arrays)


def _broadcast_shapes(*shapes: Any) -> Size:
    return Size(np.broadcast_shapes(*map(to_ints, shapes)))


def _check(condition: Any, message: Any = None, /) -> None:
    if not truth(condition):
        raise Raised("RuntimeError", "a check fails", deliberate=True)


def _type(name: str, function: Any, accepts: Any) -> Builtin:
    return Builtin(f"torch.{name}", function, accepts=accepts)


def _no_constructor(*arguments: Any) -> None:
    raise Raised("TypeError", "instances of this type cannot be created")


VALUES: dict[str, Any] = {
    **DTYPES,
    **{name: dtype for name, dtype in CONVERSIONS.items() if name not in ("byte", "char")},
    **LAYOUTS,
    **{name: Symbol("memory_format", name) for name in MEMORY_FORMATS},
    "pi": math.pi,
    "e": math.e,
    "inf": math.inf,
    "nan": math.nan,
    "newaxis": None,
    "__version__": "2.13.0",
    "version.cuda": None,
    "version.hip": None,
    "Size": _type("Size", lambda sizes=(): Size(to_ints(sizes)), lambda value: isinstance(value, Size)),
    "device": _type("device", Device, lambda value: isinstance(value, Device)),
    "dtype": _type("dtype", _no_constructor, lambda value: isinstance(value, DType)),
}

TABLE: Table = {
    "torch.finfo": finfo,
    "torch.iinfo": _iinfo,
    "torch.promote_types": lambda type1, type2: promoted(to_dtype(type1), to_dtype(type2)),
    "torch.result_type": _result_type,
    "torch.can_cast": lambda from_, to: _rank(to_dtype(from_)) <= _rank(to_dtype(to)),
    "torch.get_default_dtype": lambda: DEFAULT_DTYPES["f"],
    "torch.broadcast_shapes": _broadcast_shapes,
    "cuda.is_available": lambda: is_on("cuda"),
    "backends.mps.is_available": lambda: False,
    "torch._assert torch._assert_async torch._check": _check,
    "cuda.device_count": lambda: int(is_on("cuda")),
    "cuda.synchronize cuda.empty_cache": lambda device=None: None,
    "cuda.device cuda.device_of": lambda device: CPU,
}
