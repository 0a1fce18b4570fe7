"""Every name of `torch.distributed` that gradvet knows does on simulated ranks what it does on gloo."""

import re
from textwrap import indent

import numpy as np
import pytest

from analyzers.interpreter.calls import call
from analyzers.interpreter.project import Project
from analyzers.interpreter.ranks import Ranks
from analyzers.interpreter.state import evaluating
from analyzers.vocabulary.torch.distributed import VALUES
from autograd_core import record
from tests.distributed.gloo import run_script
from tests.support import snapshot_of

SIZES = (2, 3, 4)
HEAD = """\
import torch
import torch.distributed as dist
import torch.distributed._functional_collectives as funcol
import torch.distributed.nn.functional as diff

def own(*shape):
    count = torch.Size(shape).numel()
    return torch.sin(torch.arange(count, dtype=torch.float64) + 10 * dist.get_rank() + 1).reshape(shape)

def blank(*shape):
    return torch.zeros(shape, dtype=torch.float64)

def several(count, *shape):
    return [own(*shape) * (at + 1) for at in range(count)]

def pulled(function, x):
    x.requires_grad_()
    y = function(x)
    y = torch.stack(y) if isinstance(y, (tuple, list)) else y
    (y * own(*y.shape)).sum().backward()
    return [y.detach() + 0, x.grad + 0]

def plain(value):
    if isinstance(value, (tuple, list)):
        return [plain(one) for one in value]
    return value.tolist() if isinstance(value, torch.Tensor) else value
"""
#: `r` is the rank, `n` the number of ranks, `x` a tensor of its own, and `g` the group of the last two ranks.
START = "r, n, x = dist.get_rank(), dist.get_world_size(), own(2, 3)\n"
GROUP = "g = dist.new_group([n - 2, n - 1])\n"
UNEVEN = "sent = [(r + 2 * at) % 3 for at in range(n)]; got = [(at + 2 * r) % 3 for at in range(n)]\n"
SNIPPETS = [
    "y = [dist.is_available(), dist.is_initialized(), dist.get_backend(), dist.Backend.GLOO]",
    "y = [dist.get_rank(g), dist.get_world_size(g), dist.get_rank(dist.group.WORLD)]",
    "w = dist.distributed_c10d._get_default_group(); y = [w.rank(), w.size(), dist.GroupMember.WORLD.size()]",
    "y = r >= n - 2 and [dist.get_group_rank(g, n - 1), dist.get_global_rank(g, 0), g.rank(), g.size()]",
    "y = r >= n - 2 and [dist.get_process_group_ranks(g), dist.distributed_c10d._get_global_rank(g, 1)]",
    *(f"dist.all_reduce(x, dist.ReduceOp.{op}); y = x" for op in ("SUM", "AVG", "PRODUCT", "MAX", "MIN")),
    "y = torch.tensor([r, 2]); dist.all_reduce(y, op=dist.reduce_op.SUM)",
    "dist.all_reduce(x, group=g); y = x",
    "dist.all_reduce(x[1]); y = x",
    "work = dist.all_reduce(x, async_op=True); y = [work.wait(), x]",
    "z = own(4); a = dist.all_reduce(x, async_op=True); b = dist.all_reduce(z, async_op=True)\n"
    "b.wait(); a.wait(); y = [x, z]",
    "x.requires_grad_(); z = x * 2; dist.all_reduce(z); (z * own(2, 3)).sum().backward(); y = [z, x.grad]",
    "dist.reduce(x, 1); y = r == 1 and x",
    "dist.broadcast(x, 1); y = x",
    "dist.broadcast(x, n - 1, g); y = x",
    "if r >= n - 2: dist.broadcast(x, group=g, group_src=0)\ny = x",
    "y = several(n, 2, 3); dist.all_gather(y, x)",
    "y = several(n, 3, 2); dist.all_gather(y, x.t())",
    "y = several(2, 2, 3); dist.all_gather(y, x, g)",
    "y = several(n, 2, 3); y[r] = x; dist.all_gather(y, x, async_op=True).wait()",
    *(
        f"y = blank(2 * n, 3); dist.{name}(y, x)"
        for name in ("all_gather_single", "all_gather_into_tensor", "_all_gather_base")
    ),
    "y = several(n, 2, 3) if r == 1 else None; dist.gather(x, y, 1)",
    "dist.scatter(x, several(n, 2, 3) if r == 1 else None, 1); y = x",
    "dist.reduce_scatter(x, several(n, 2, 3)); y = x",
    *(
        f"dist.{name}(x, own(2 * n, 3)); y = x"
        for name in ("reduce_scatter_single", "reduce_scatter_tensor", "_reduce_scatter_base")
    ),
    "y = several(n, 2); dist.all_to_all(y, several(n, 2))",
    "y = blank(2 * n, 3); dist.all_to_all_single(y, own(2 * n, 3))",
    UNEVEN + "y = blank(sum(got), 2); dist.all_to_all_single(y, own(sum(sent), 2), got, sent)",
    "y = dist.barrier()",
    "y = [None] * n; dist.all_gather_object(y, [r, 'a'])",
    "y = [r, 'a' * r]; dist.broadcast_object_list(y, 1)",
    "y = [dist.send(x, 1) if r == 0 else dist.recv(x, 0) if r == 1 else None, x]",
    "y = blank(2, 3); works = [dist.isend(x, (r + 1) % n), dist.irecv(y, (r - 1) % n)]\n"
    "for work in works: work.wait()",
    "y = blank(2, 3)\n"
    "plans = [dist.P2POp(dist.irecv, y, (r + 1) % n), dist.P2POp(dist.isend, x, (r - 1) % n)]\n"
    "for work in dist.batch_isend_irecv(plans): work.wait()",
    "y = pulled(diff.all_reduce, x)",
    "y = pulled(diff.all_gather, x)",
    "y = pulled(lambda x: diff.broadcast(x * 1, 1), x)",
    "y = pulled(lambda x: diff.reduce(x * 1, 1), x); y = y if r == 1 else y[1]",
    "y = diff._all_gather_base(blank(2 * n, 3), x)",  # On gloo, PyTorch refuses its backward.
    "y = pulled(lambda x: diff.reduce_scatter(blank(3), list(x.unbind())), own(n, 3))",
    "y = pulled(lambda x: diff.all_to_all(several(n, 3), list(x.unbind())), own(n, 3))",
    UNEVEN
    + "y = pulled(lambda x: diff.all_to_all_single(blank(sum(got), 2), x, got, sent), own(sum(sent), 2))",
    "y = pulled(lambda x: funcol.wait_tensor(funcol.all_reduce(x, 'sum', dist.group.WORLD)), x)",
    *(
        f"y = pulled(lambda x: funcol.{name}(x, 1, dist.group.WORLD), x)"
        for name in ("all_gather_single", "all_gather_tensor", "all_gather_tensor_autograd")
    ),
    *(
        f"y = pulled(lambda x: funcol.{name}(x, 'sum', 1, dist.group.WORLD), own(2, 2 * n))"
        for name in ("reduce_scatter_single", "reduce_scatter_tensor", "reduce_scatter_tensor_autograd")
    ),
    *(
        UNEVEN + f"y = pulled(lambda x: funcol.{name}(x, got, sent, dist.group.WORLD), own(sum(sent), 2))"
        for name in ("all_to_all_single", "all_to_all_single_autograd")
    ),
]
BODIES = [START + GROUP * bool(re.search(r"\bg\b", one)) + one + "\nreturn plain(y)" for one in SNIPPETS]
SOURCE = HEAD + "".join(f"\ndef snippet_{at}():\n{indent(body, '    ')}\n" for at, body in enumerate(BODIES))
DRIVER = f"""
import snippets

def on_rank(rank, size):
    store = f"file://{{os.getcwd()}}/store{{size}}"
    dist.init_process_group("gloo", store, timedelta(seconds=60), size, rank)
    found = []
    for at in range({len(SNIPPETS)}):
        try:
            found.append(getattr(snippets, f"snippet_{{at}}")())
        except Exception as error:
            found.append(repr(error))
    json.dump(found, open(f"{{size}}.{{rank}}", "w"))
    dist.barrier()

for size in {SIZES}:
    fork(on_rank, (size,), size)
print(json.dumps([[json.load(open(f"{{size}}.{{rank}}")) for rank in range(size)] for size in {SIZES}]))
"""


@pytest.fixture(scope="module")
def on_gloo(tmp_path_factory):
    pytest.importorskip("torch")
    folder = tmp_path_factory.mktemp("gloo")
    (folder / "snippets.py").write_text(SOURCE)
    return dict(zip(SIZES, run_script(DRIVER, folder), strict=True))


@pytest.fixture(scope="module")
def project():
    return Project(snapshot_of(SOURCE))


def is_close(ours, theirs):
    if isinstance(ours, list) and isinstance(theirs, list):
        return len(ours) == len(theirs) and all(map(is_close, ours, theirs))
    return np.isclose(ours, theirs) if type(ours) is type(theirs) is float else ours == theirs


@pytest.mark.frameworks
@pytest.mark.parametrize("at", range(len(SNIPPETS)), ids=[one[-60:] for one in SNIPPETS])
def test_snippet_agrees_with_gloo(at, on_gloo, project):
    function = project.module("ops.py").find(f"snippet_{at}")

    def on_rank(rank):
        with record():
            return call(function)

    for size in SIZES:
        with evaluating(project, device="cpu"):
            ours = Ranks(size).run(on_rank)
        theirs = [found[at] for found in on_gloo[size]]
        assert is_close(ours, theirs), (ours, theirs)


@pytest.mark.parametrize("name", VALUES)
def test_every_name_has_a_snippet(name):
    module, _, short = name.rpartition(".")
    prefix = {"": "dist|c10d", "nn.functional": "diff", "_functional_collectives": "funcol"}[module]
    assert re.search(rf"({prefix})\.{short}\b", SOURCE)
