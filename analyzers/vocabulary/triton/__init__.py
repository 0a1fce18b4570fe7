"""Triton's names. `kernels` says how a launch runs, and `blocks` what its values are."""

from __future__ import annotations

from functools import partial
from math import prod
from typing import Any

from analyzers.interpreter.arrays import Array
from analyzers.interpreter.containers import to_index
from analyzers.interpreter.launches import Tuning
from analyzers.interpreter.library import Library, Prelude
from analyzers.interpreter.state import run
from analyzers.interpreter.values import Builtin, Instance, Namespace
from analyzers.vocabulary.torch import gpu
from analyzers.vocabulary.triton import control, elementwise, pointers, reductions, sampling, shapes
from analyzers.vocabulary.triton.blocks import METHODS, Block, binary
from analyzers.vocabulary.triton.dtypes import TYPES, Constexpr, PointerType, Type, plain, to_type
from analyzers.vocabulary.triton.kernels import DESCRIPTOR, Kernel, jit
from analyzers.vocabulary.wrappers import SILENT, identity

VERSION = "3.5.1"
LANGUAGE = {
    name: function
    for family in (control, elementwise, pointers, reductions, sampling, shapes)
    for name, function in family.TABLE.items()
}
METHODS |= LANGUAGE | {
    "to": elementwise.cast,
    "logical_and": partial(binary, "and"),
    "logical_or": partial(binary, "or"),
}


def next_power_of_2(n: Any) -> int:
    size = to_index(plain(n))
    length = 1 << (size - 1).bit_length() if size > 0 else 0
    note_rounding(size, length)
    return length


def cdiv(x: Any, y: Any) -> Any:
    note_rounding(plain(x), plain(y))
    return elementwise.cdiv(x, y)


def note_rounding(size: Any, length: Any) -> None:
    if isinstance(size, int) and isinstance(length, int) and length and size % length:
        run.trace.launched().rounded.add((size, length))


def chosen(configs: list[Instance]) -> Instance:
    """The configuration that this evaluation stands for: the smallest blocks, the largest, or between."""
    settings = (one.attributes["kwargs"].values() for one in configs)
    sizes = [prod(value for value in values if type(value) is int and value) for values in settings]
    launches, order = run.trace.launched(), sorted(range(len(configs)), key=sizes.__getitem__)
    launches.configurations = max(launches.configurations, len(set(sizes)))
    return configs[order[{Tuning.LARGEST: -1, Tuning.MIDDLE: len(order) // 2}.get(run.tuning, 0)]]


def descriptor(base: Array, shape: Any, strides: Any, block_shape: Any) -> Namespace:
    return Namespace(
        {"base": base, "shape": shape, "strides": strides, "block_shape": block_shape}, (DESCRIPTOR,)
    )


def kind(name: str, make: Any, cls: type) -> Builtin:
    return Builtin(name, make, accepts=lambda value: isinstance(value, cls))


LIBRARY = Library(
    {
        "triton.__version__": VERSION,
        **{f"triton.language.{name}": one for name, one in TYPES.items()},
        "triton.language.PropagateNan.ALL": True,
        "triton.language.PropagateNan.NONE": False,
        "triton.language.constexpr": kind("triton.language.constexpr", Constexpr, Constexpr),
        "triton.language.tensor": kind("triton.language.tensor", None, Block),
        "triton.language.dtype": kind("triton.language.dtype", None, Type),
        "triton.runtime.JITFunction": kind("triton.runtime.JITFunction", jit, Kernel),
        "triton.set_allocator": SILENT,
        **{
            f"triton.runtime.{name}": Prelude("triton_tuning", name)
            for name in ("Config", "KernelInterface", "Autotuner", "Heuristics", "autotune", "heuristics")
        },
    },
    aliases={
        "triton": ("triton.runtime",),
        **{f"triton.runtime.{module}": ("triton.runtime",) for module in ("autotuner", "jit")},
        "triton.runtime.driver.driver": ("triton.runtime.driver",),
        **{f"triton.language.{module}": ("triton.language",) for module in ("core", "standard", "random")},
        # Before version 3, libdevice's functions were in `math`.
        "triton.language.math": ("triton.language", "triton.language.extra.libdevice"),
        "triton.language.libdevice": ("triton.language.extra.libdevice",),
        "triton.language.extra.cuda.libdevice": ("triton.language.extra.libdevice",),
        "triton.language._experimental_make_tensor_descriptor": ("triton.language.make_tensor_descriptor",),
    },
)
LIBRARY.define(
    "triton.language", LANGUAGE | {"pointer_type": lambda element_ty: PointerType(to_type(element_ty))}
)
LIBRARY.define("triton.language.extra.libdevice", elementwise.LIBDEVICE)
LIBRARY.define(
    "triton",
    {
        "jit": jit,
        "constexpr_function": identity,
        "cdiv": cdiv,
        "next_power_of_2": next_power_of_2,
        "runtime._chosen": chosen,
        "runtime.driver.active.get_current_device": lambda: 0,
        "runtime.driver.active.get_current_target": lambda: Namespace(
            {"backend": "cuda", "arch": 10 * gpu.CAPABILITY[0] + gpu.CAPABILITY[1], "warp_size": gpu.WARP}
        ),
        "runtime.driver.active.get_active_torch_device": lambda: gpu.Device("cuda"),
        "runtime.driver.active.utils.get_device_properties": lambda device: {
            "max_shared_mem": gpu.SHARED_MEMORY,
            "max_num_regs": gpu.REGISTERS,
            "multiprocessor_count": gpu.MULTIPROCESSORS,
            "warpSize": gpu.WARP,
        },
    },
)
LIBRARY.define(
    "",
    {
        DESCRIPTOR: descriptor,
        f"{DESCRIPTOR}.from_tensor": lambda tensor, block_shape: descriptor(
            tensor, tensor.shape, tensor.strides, block_shape
        ),
    },
)
