"""Operators with kernels that are right, for tests to plant faults in."""

HEAD = "import torch\nimport triton\nimport triton.language as tl\n"

#: One program for each row, and a weight gradient that all of them add to.
NORM_KERNELS = (
    HEAD
    + """
@triton.jit
def norm_forward(X, W, Y, R, n, eps, BLOCK: tl.constexpr):
    row, cols = tl.program_id(0), tl.arange(0, BLOCK)
    x = tl.load(X + row * n + cols, mask=cols < n, other=0.0)
    r = tl.rsqrt(tl.sum(x * x) / n + eps)
    tl.store(R + row, r)
    tl.store(Y + row * n + cols, x * r * tl.load(W + cols, mask=cols < n), mask=cols < n)

@triton.jit
def norm_backward(X, W, R, DY, DX, DW, n, BLOCK: tl.constexpr):
    row, cols = tl.program_id(0), tl.arange(0, BLOCK)
    live = cols < n
    r = tl.load(R + row)
    unit = tl.load(X + row * n + cols, mask=live, other=0.0) * r
    dy = tl.load(DY + row * n + cols, mask=live, other=0.0)
    scaled = dy * tl.load(W + cols, mask=live, other=0.0)
    dx = r * (scaled - unit * tl.sum(scaled * unit) / n)
    tl.store(DX + row * n + cols, dx, mask=live)
    tl.atomic_add(DW + cols, dy * unit, mask=live)
"""
)
NORM_FUNCTION = """
class Norm(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, weight, eps):
        x, weight = x.contiguous(), weight.contiguous()
        rows, n = x.shape
        y, r = torch.empty_like(x), x.new_empty(rows)
        norm_forward[(rows,)](x, weight, y, r, n, eps, triton.next_power_of_2(n))
        ctx.save_for_backward(x, weight, r)
        return y

    @staticmethod
    def backward(ctx, dy):
        dy = dy.contiguous()
        x, weight, r = ctx.saved_tensors
        rows, n = x.shape
        dx, dw = torch.empty_like(x), torch.zeros_like(weight)
        norm_backward[(rows,)](x, weight, r, dy, dx, dw, n, triton.next_power_of_2(n))
        return dx, dw, None

class RMSNorm(torch.nn.Module):
    def __init__(self, width):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.ones(width))

    def forward(self, x):
        return Norm.apply(x, self.weight, 1e-6)
"""
NORM = NORM_KERNELS + NORM_FUNCTION

#: A loss that works its gradient out in the forward, in a loop over tuned blocks, and ignores some labels.
LOSS = (
    HEAD
    + """
@triton.autotune([triton.Config({"BLOCK": size}) for size in (16, 64)], key=["n"])
@triton.jit
def fused(X, T, LOSS, DX, n, BLOCK: tl.constexpr):
    row = tl.program_id(0)
    label = tl.load(T + row)
    if label == -100:
        return
    total = 0.0
    for start in range(0, n, BLOCK):
        cols = start + tl.arange(0, BLOCK)
        total += tl.sum(tl.exp(tl.load(X + row * n + cols, mask=cols < n, other=-float("inf")) / 50))
    tl.store(LOSS + row, tl.log(total) - tl.load(X + row * n + label))
    for start in range(0, n, BLOCK):
        at = start + tl.arange(0, BLOCK)
        share = tl.exp(tl.load(X + row * n + at, mask=at < n) / 50) / total
        tl.store(DX + row * n + at, share / 50 - (at == label), mask=at < n)

class Loss(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, labels):
        rows, n = x.shape
        loss, dx = x.new_zeros(rows), x.new_zeros(rows, n)
        fused[(rows,)](x.contiguous(), labels.long(), loss, dx, n)
        ctx.save_for_backward(dx)
        return loss.sum()

    @staticmethod
    def backward(ctx, grad):
        return grad * ctx.saved_tensors[0], None
"""
)

#: An activation that a string chooses inside the kernel, behind the decorators of a real project.
ACTIVATION = (
    HEAD
    + """
import functools

def guarded(function):
    @functools.wraps(function)
    def wrapper(*args):
        with torch.cuda.device(args[1].device):
            return function(*(one.contiguous() if torch.is_tensor(one) else one for one in args))
    return wrapper

@triton.heuristics({"BLOCK": lambda args: min(triton.next_power_of_2(args["n"]), 128)})
@triton.jit
def activate(X, G, OUT, n, KIND: tl.constexpr, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    x, one = tl.load(X + at, mask=at < n), 1.0
    if G is None:
        value = tl.sin(x) if KIND == "sine" else tl.exp(x / 200)
    elif KIND == "sine":
        value = tl.cos(x) * one.to(x.dtype) * tl.load(G + at, mask=at < n)
    else:
        value = tl.exp(x / 200) / 200 * tl.load(G + at, mask=at < n)
    tl.store(OUT + at, value, mask=at < n)

def launch(x, grad, kind):
    out = torch.empty_like(x)
    activate[lambda meta: (triton.cdiv(x.numel(), meta["BLOCK"]),)](x, grad, out, x.numel(), kind)
    return out

class Activation(torch.autograd.Function):
    @staticmethod
    @guarded
    @torch.amp.custom_fwd(device_type="cuda")
    def forward(ctx, x, kind="exp"):
        ctx.save_for_backward(x)
        ctx.kind = kind
        return launch(x, None, kind)

    @staticmethod
    @guarded
    def backward(ctx, grad):
        return launch(ctx.saved_tensors[0], grad, ctx.kind), None
"""
)


def edited(source, old, new):
    assert source.count(old) == 1, old
    return source.replace(old, new)
