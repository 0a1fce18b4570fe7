"""Distributed operators as projects write them. What is right follows from each collective's transpose."""

from textwrap import indent

IMPORTS = "import torch\nimport torch.distributed as dist\n"
HELPERS = """
def summed(x, group=None):
    x = x.clone(memory_format=torch.contiguous_format)
    dist.all_reduce(x, group=group)
    return x

def gathered(x, group=None):
    parts = [torch.empty_like(x.contiguous()) for _ in range(dist.get_world_size(group))]
    dist.all_gather(parts, x.contiguous(), group=group)
    return torch.cat(parts)

def own(x, group=None):
    return x.chunk(dist.get_world_size(group))[dist.get_rank(group)].clone()
"""


def function(forward, backward, parameters="x", name="Op"):
    """A body of one line is an expression. Each further parameter is kept on `ctx`, and gets no gradient."""
    others = [one.partition("=")[0] for one in parameters.split(", ")[1:]]
    kept = "".join(f"ctx.{one} = {one}\n" for one in others)
    forward = forward if "\n" in forward else f"return {forward}"
    backward = backward if "\n" in backward else f"return {backward}{', None' * len(others)}"
    return (
        f"\nclass {name}(torch.autograd.Function):\n"
        f"    @staticmethod\n    def forward(ctx, {parameters}):\n{indent(kept + forward, ' ' * 8)}\n\n"
        f"    @staticmethod\n    def backward(ctx, g):\n{indent(backward, ' ' * 8)}\n"
    )


def source(*arguments, **options):
    return IMPORTS + HELPERS + function(*arguments, **options)


def exchange(sent, received):
    return (
        f"out = {{x}}.new_empty((sum({received}), *{{x}}.shape[1:]))\n"
        f"dist.all_to_all_single(out, {{x}}.contiguous(), {received}, {sent})\nreturn out"
    )


OWN, ONE_LOSS = "each rank has its own inputs", "all ranks compute one loss from the same output"
EXACT, REPLICATED = f"{OWN}, and their losses add up", "`x` is replicated, and the ranks' losses add up"
W = "dist.get_world_size()"
SPLITS = "x, input_splits, output_splits"
THERE = exchange("input_splits", "output_splits").format(x="x")
#: The forward, the backward, the parameters, and the convention.
RIGHT = {
    "copy": ("x.clone()", "summed(g)", "x", REPLICATED),
    "reduce": ("summed(x)", "g", "x", f"{OWN}, and {ONE_LOSS}"),
    "reduce both ways": ("summed(x)", "summed(g)", "x", EXACT),
    "split": ("own(x)", "gathered(g)", "x", REPLICATED),
    "gather": ("gathered(x)", "own(g)", "x", f"{OWN}, and {ONE_LOSS}"),
    "gather and sum": ("gathered(x, group)", "own(summed(g, ctx.group), ctx.group)", "x, group", EXACT),
    "reduce-scatter": ("own(summed(x))", "gathered(g)", "x", EXACT),
    "gather for a mean": (
        "gathered(x)",
        f"own(g) * {W}",
        "x",
        f"{OWN}, {ONE_LOSS}, and gradients are multiplied by the number of ranks",
    ),
    "split for a mean": (
        "own(x)",
        f"gathered(g) / {W}",
        "x",
        "`x` is replicated, the ranks' losses add up, and the gradient of `x` is averaged",
    ),
    "uneven all-to-all": (
        THERE,
        exchange("ctx.output_splits", "ctx.input_splits").format(x="g") + ", None, None",
        SPLITS,
        EXACT,
    ),
}
#: The forward, the backward, the parameters, and the words of the finding.
WRONG = {
    "sign": ("summed(x)", "-summed(g)", "x", "has the wrong sign on 2 ranks"),
    "right on two ranks only": ("gathered(x)", "own(g) * 2", "x", "on 3 ranks"),
    "the first rank's slice": ("gathered(x)", f"summed(g).chunk({W})[0]", "x", "is wrong on 2 ranks"),
    "sliced before the sum": ("gathered(x)", "summed(own(g))", "x", "is wrong on 2 ranks"),
    "global rank in a group": (
        "gathered(x, group)",
        "summed(g, ctx.group).chunk(dist.get_world_size(ctx.group))[dist.get_rank()]",
        "x, group",
        "when its group is not the whole world",
    ),
    "the world for a group": (
        "summed(x, group)",
        "summed(g)",
        "x, group",
        "when its group is not the whole world",
    ),
    "strided upstream": (
        "summed(x)",
        "summed(g.as_strided(g.shape, torch.empty(g.shape).stride()))",
        "x",
        "when the upstream gradient is not contiguous",
    ),
    "shared buffer": (
        "out = BUFFERS.setdefault(tuple(x.shape), torch.empty_like(x))\nout.copy_(summed(x))\nreturn out[:]",
        "summed(g)",
        "x",
        "returns memory that its next call overwrites",
    ),
    "no gradient for the group": (
        "summed(x, group)",
        "g = summed(g, ctx.group)\nreturn g",
        "x, group",
        "returns 1",
    ),
}


def module(forward, backward, parameters):
    return source(forward, backward, parameters) + "\nBUFFERS = {}\n"
