"""With a loss L of a sum over two ranks, DDP's mean needs 2 dL/dx on each. A raw all-reduce gives dL/dx."""

import pytest

from tests.support import review_sources

LOSS = """
import torch
import torch.distributed as dist
import torch.distributed.nn

class Spread(torch.nn.Module):
    def __init__(self, gather=False):
        super().__init__()
        self.gather = gather

    def total(self, x):
        total = x.sin().sum(0)
        if self.gather:
            REDUCE
        return total

    def forward(self, x):
        return self.total(x).square().sum()
"""
TRAIN = "import torch\nmodel = torch.nn.parallel.DistributedDataParallel(model)\n"
RAW, AWARE = "dist.all_reduce(total)", "total = torch.distributed.nn.all_reduce(total)"
GATHER = "parts = [torch.zeros_like(total) for _ in range(2)]; dist.all_gather(parts, total); "


def findings(line, train=TRAIN, path="losses.py"):
    before, after = ({path: LOSS.replace("REDUCE", one), "train.py": train} for one in ("pass", line))
    return review_sources(before, after).findings


def test_a_raw_reduction_in_a_helper_of_a_loss():
    (finding,) = findings(RAW)
    assert (finding.rule, finding.operator, finding.line) == ("lost-gradient", "Spread.forward", 13)
    assert "train.py:2 averages" in finding.message


def test_a_gather_that_loses_a_part_needs_no_word_on_training():
    (finding,) = findings(GATHER + "total = total + sum(parts)", train="")
    assert finding.rule == "lost-gradient"


@pytest.mark.parametrize(
    "arguments",
    [
        (AWARE,),
        (RAW, ""),
        (RAW, TRAIN + "loss = loss * world_size\n"),
        (RAW, TRAIN, "statistics.py"),
        ("dist.all_reduce(total, group=dist.group.WORLD)",),
        ("dist.all_reduce(total.clone())",),
        (GATHER + "parts[dist.get_rank()] = total; total = sum(parts)",),
    ],
)
def test_nothing_is_said(arguments):
    assert findings(*arguments) == []
