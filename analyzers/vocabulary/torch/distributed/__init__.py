"""`torch.distributed` on simulated ranks. Its differentiable forms are source, in `analyzers/preludes`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from analyzers.interpreter.library import Prelude
from analyzers.interpreter.values import MISSING, Builtin, Object
from analyzers.vocabulary.torch.distributed import collectives, groups
from analyzers.vocabulary.torch.distributed.exchange import REDUCE_OPS

PACKAGE = "torch.distributed"
DIFFERENTIABLE = """
    all_gather _all_gather_base all_reduce all_to_all all_to_all_single broadcast reduce reduce_scatter
"""
FUNCTIONAL = """
    wait_tensor all_reduce all_gather_single all_gather_tensor all_gather_tensor_autograd
    reduce_scatter_single reduce_scatter_tensor reduce_scatter_tensor_autograd
    all_to_all_single all_to_all_single_autograd
"""


@dataclass(frozen=True, eq=False)
class Constants(Object):
    members: dict[str, Any]

    def attribute(self, name: str) -> Any:
        return self.members.get(name, MISSING)


VALUES: dict[str, Any] = {
    **{
        name: Builtin(f"{PACKAGE}.{name}", function)
        for names, function in (groups.TABLE | collectives.TABLE).items()
        for name in names.split()
    },
    **dict.fromkeys(["ReduceOp", "reduce_op"], Constants(REDUCE_OPS)),
    **dict.fromkeys(["group", "GroupMember"], Constants({"WORLD": groups.WORLD})),
    "Backend": Constants({"GLOO": "gloo", "NCCL": "nccl", "MPI": "mpi"}),
    **{f"nn.functional.{name}": Prelude("torch_distributed_nn", name) for name in DIFFERENTIABLE.split()},
    **{
        f"_functional_collectives.{name}": Prelude("torch_functional_collectives", name)
        for name in FUNCTIONAL.split()
    },
}
NAMES = {f"{PACKAGE}.{name}": value for name, value in VALUES.items()}
NAMES["torch.ops._c10d_functional.wait_tensor"] = VALUES["_functional_collectives.wait_tensor"]
ALIASES = {f"{PACKAGE}.distributed_c10d": (PACKAGE,), f"{PACKAGE}.nn": (f"{PACKAGE}.nn.functional",)}
