"""The one GPU that reviewed code sees: an A100, but with so few multiprocessors that rows outnumber them."""

from __future__ import annotations

from typing import Any

from analyzers.interpreter.state import run
from analyzers.interpreter.values import Namespace
from analyzers.vocabulary.torch.objects import Device as Device
from analyzers.vocabulary.torch.table import Table

NAME = "NVIDIA A100"
CAPABILITY = (8, 0)
MULTIPROCESSORS = 4
SHARED_MEMORY = 166_912
REGISTERS = 65_536
WARP = 32


def properties(device: Any = None) -> Namespace:
    return Namespace(
        {
            "name": NAME,
            "major": CAPABILITY[0],
            "minor": CAPABILITY[1],
            "multi_processor_count": MULTIPROCESSORS,
            "max_threads_per_multi_processor": 2048,
            "regs_per_multiprocessor": REGISTERS,
            "shared_memory_per_block": 49_152,
            "shared_memory_per_block_optin": SHARED_MEMORY,
            "total_memory": 40 * 2**30,
            "warp_size": WARP,
        }
    )


TABLE: Table = {
    "cuda.get_device_properties": properties,
    "cuda.get_device_capability": lambda device=None: CAPABILITY,
    "cuda.get_device_name": lambda device=None: NAME,
    "cuda.current_device": lambda: 0,
    "cuda.set_device": lambda device: None,
    "cuda.is_bf16_supported": lambda including_emulation=True: True,
    "utils._triton.has_triton": lambda: run.device_kind == "cuda",
    "xpu.is_available": lambda: False,
}
