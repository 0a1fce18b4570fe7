"""Lines of a kernel, with the source that launches them. gradvet and real Triton both run that source.

A case's last part is its result. Two programs run it, each on its own 16 by 16 blocks: the floats `x`, `y`
and `p` (positive), and the integers `i` and `j` (not zero). `M` and `K` are memory that it may write.
"""

HEADER = """
import torch
import triton
import triton.language as tl
from triton.language.extra import libdevice

@triton.jit
def larger(a, b):
    return tl.maximum(a, b)

@triton.jit
def affine(a, b, c, d):
    return a * c, b * c + d

def launch(kernel):
    steps = torch.arange(512, dtype=torch.float64)
    X, Y = torch.sin(steps * 1.7 + 0.3).float() * 2, torch.cos(steps * 0.9).float()
    I = (torch.arange(512) * 7 % 23 - 11).int()
    J = torch.where(I % 3 == 0, 3, I % 5 - 6).int()
    M, K, OUT = Y.clone(), I.clone(), torch.zeros(2, 1030, dtype=torch.float64)
    kernel[(2,)](X, Y, I, J, M, K, OUT, -7)
    return OUT.flatten().tolist() + M.tolist() + K.tolist()
"""
KERNEL = """
@triton.jit
def kernel{number}(X, Y, I, J, M, K, OUT, n):
    pid = tl.program_id(0)
    r = tl.arange(0, 16)
    at = pid * 256 + r[:, None] * 16 + r[None, :]
    x, y, i, j = tl.load(X + at), tl.load(Y + at), tl.load(I + at), tl.load(J + at)
    p = x * x + 0.5
    {lines}
    OUT += pid * 1030
    tl.store(OUT + 1024, result.dtype.primitive_bitwidth)
    tl.store(OUT + 1025, result.dtype.is_floating())
    tl.store(OUT + 1026, len(result.shape))
    wide = result.to(tl.float64) + tl.zeros((1,), tl.float64)
    tl.store(OUT + 1027, wide.shape[0])
    flat = tl.ravel(wide)
    tl.store(OUT + tl.arange(0, flat.shape[0]), flat)
"""


def source_of(case, number=0):
    *before, last = case.split("; ")
    return KERNEL.format(number=number, lines="\n    ".join([*before, f"result = {last}"]))


DESCRIPTOR = "d = tl.make_tensor_descriptor(M + pid * 256, [13, 12], [16, 1], [16, 16])"
CASES = [
    # Where Triton's operators are not Python's.
    *("i // j", "i % j", "n // 2 + i", "n % 2 + i", "x % y", "i / j", "-i", "~i", "i << 2", "i >> 1"),
    *("i & j", "i | j", "i ^ j", "(x > 0) & (y <= 0)", "(i == j) | (i >= 3)", "(i != j) ^ (x < y)"),
    *("i * 1000000000", "i.to(tl.int64) * 1000000000", "i.to(tl.uint8) + 200", "i.to(tl.int8) * 50"),
    *(
        "i.to(tl.uint32) >> 4",
        "i + 0.5",
        "i * x",
        "x.to(tl.float64) * y",
        "i.to(tl.int16) + j",
        "(x > 0) * y",
    ),
    *("(x > 0) + i", "2 - x", "1 / p", "(3 * x).to(tl.int32)", "i.to(tl.int1)", "tl.cast(i, tl.float32)"),
    *("i.to(tl.uint32, bitcast=True)", "x.to(M.dtype.element_ty)", "x.T", "r[None, :]"),
    *(f"tl.{name}(x)" for name in ("abs", "ceil", "floor", "cos", "sin", "erf", "exp", "exp2", "sigmoid")),
    *(f"tl.{name}(p)" for name in ("log", "log2", "sqrt", "sqrt_rn", "rsqrt", "math.rsqrt")),
    *(f"tl.{name}(x, p)" for name in ("div_rn", "fdiv", "add", "sub", "mul", "maximum", "minimum")),
    *("tl.abs(i)", "tl.fma(x, y, p)", "tl.clamp(x, -0.5, 0.7)", "tl.maximum(i, 0)", "tl.cdiv(i + 11, 4)"),
    *("tl.maximum(tl.sqrt(x), y)", "tl.minimum(tl.sqrt(x), y, tl.PropagateNan.ALL)"),
    *("tl.where(x > 0, i, y)", "tl.where(i > 0, 1, 0)", "tl.where(r > 3, x, 0.0)"),
    "a, b = tl.swizzle2d(r[:, None], r[None, :], 16, 16, 3); a * 16 + b",
    # Reductions and scans
    *("tl.sum(x)", "tl.sum(x, 0)", "tl.sum(x, axis=-1, keep_dims=True)", "tl.sum(x > 0, 1)", "x.sum(1)"),
    *("tl.sum(i.to(tl.int8), 0)", "tl.max(x, 1)", "tl.min(x)", "tl.max(i, 0, keep_dims=True)"),
    *("tl.argmax(i // 4, 1)", "tl.argmin(x, 0)", "a, b = tl.max(x, 1, return_indices=True); a + b"),
    "tl.histogram(tl.reshape(tl.abs(i), 256), 16)",
    *("tl.cumsum(x, 1)", "tl.cumsum(i, 0, reverse=True)", "tl.cumprod(y, 1)", "tl.reduce(x, 1, larger)"),
    "a, b = tl.associative_scan((y, x), 1, affine); a + b",
    "a, b = tl.associative_scan((y, x), 0, affine, reverse=True); a + b",
    *("tl.sort(tl.sum(i, 0))", "tl.sort(tl.sum(i, 0), descending=True)", "tl.softmax(x)"),
    *("tl.softmax(x, 1, keep_dims=True)", "tl.dot(x, y)", "tl.dot(x, y, p)"),
    "tl.dot(i.to(tl.int8), j.to(tl.int8))",
    "tl.dot(tl.broadcast_to(x[None, :, :], 2, 16, 16), tl.permute(tl.join(x, y), 2, 0, 1))",
    # Shapes
    *("tl.num_programs(0) + pid + tl.program_id(1)", "tl.arange(4, 12)", "tl.full((2, 4), 3, tl.int64)"),
    *("tl.zeros((4,), tl.float32)", "tl.zeros_like(i)", "a, b = tl.broadcast(r, x); a + b"),
    *("tl.broadcast_to(r[:, None], (16, 4))", "tl.reshape(x, (4, 64))", "x.reshape(2, 8, 16)", "tl.ravel(x)"),
    *("tl.sum(tl.view(x, (256,)))", "tl.expand_dims(r, 1)", "tl.expand_dims(x, (0, -1))", "tl.trans(x)"),
    *("tl.permute(x.reshape(2, 8, 16), (2, 0, 1))", "tl.join(x, y)", "tl.interleave(x, y)"),
    *("a, b = tl.split(x.reshape(128, 2)); a - b", "tl.cat(r, r + 3)", "tl.flip(i, 1)"),
    "tl.gather(x, (i + 11) % 16, 1)",
    # Memory
    *("tl.load(X + at - 999 * (i > 0), mask=i <= 0)", "tl.load(X + at, mask=r < 5, other=-y)"),
    *("tl.load(I + pid)", "tl.load(tl.where(i > 0, X + at, X + 3))", "tl.store(M + at, i, mask=x > 0); x"),
    *("tl.store(K + at, 3 * x); tl.load(K + at)", "tl.store(M + at, 1.5); x"),
    *("tl.atomic_add(M + at % 5, x, mask=i > 0); x", "tl.atomic_add(K + pid, 4)"),
    *(f"tl.atomic_{name}(K + at, j)" for name in ("max", "min", "and", "or", "xor", "xchg")),
    *("tl.atomic_max(M + at % 7, x); x", "tl.atomic_cas(K + pid, -11, 5)", "tl.atomic_add(K, 1)"),
    *(f"{DESCRIPTOR}; d.load([1, 4])", f"{DESCRIPTOR}; d.store([2, 4], x); x"),
    f"{DESCRIPTOR}; tl.store_tensor_descriptor(d, [0, 0], x); tl.load_tensor_descriptor(d, [3, 0])",
    # Loops and hints
    *(f"for k in {loop}: x = x * 0.5 + k; x" for loop in ("range(pid + 2)", "tl.range(5, n, -3)")),
    *("for k in tl.static_range(1, 4): x += k; x", "if pid == 1: x = y; x", "y if pid > 0 else x"),
    *(f"tl.{name}(r, 1)" for name in ("multiple_of", "max_contiguous", "max_constancy")),
    *("tl.static_assert(True); tl.assume(n < 0); tl.debug_barrier(); tl.device_assert(n < 0); x",),
    "tl.static_print('a'); tl.device_print('a', pid); x",
    # Random numbers
    *(f"tl.{name}(123, at)" for name in ("rand", "randn", "randint")),
    *(
        f"a, b, c, d = tl.{name}(n, at); tl.join(tl.join(a, b), tl.join(c, d))"
        for name in ("rand4x", "randn4x")
    ),
    *("a, b, c, d = tl.randint4x(5, at.to(tl.int64) << 30); d", "tl.uint_to_uniform_float(i * 100000)"),
    "u = at.to(tl.uint32); a, b, c, d = tl.philox(9, u, u + 1, u * 0, u, 7); a ^ b ^ c ^ d",
    "a, b = tl.pair_uniform_to_normal(p / 5, y); a - b",
]

BLOCK_POINTER = "b = tl.make_block_ptr(M + pid * 256, (13, 12), (16, 1), (1, 4), (16, 16), (1, 0))"
INSIDE = "(r[:, None] < 12) & (r[None, :] < 8)"
#: What Triton's interpreter lacks or gets wrong, each with a case that means the same to the compiler.
EQUIVALENTS = {
    "(x > 0) and (y > 0)": "(x > 0) & (y > 0)",
    "(x > 0) or (y > 0)": "(x > 0) | (y > 0)",
    "not (x > 0)": "x <= 0",
    "min(i, j) + max(i, 2)": "tl.minimum(i, j) + tl.maximum(i, 2)",
    f"{BLOCK_POINTER}; tl.load(b, boundary_check=(0, 1))": f"tl.load(M + at + 20, mask={INSIDE})",
    f"{BLOCK_POINTER}; tl.store(b, x, boundary_check=(0, 1)); x": f"tl.store(M + at + 20, x, {INSIDE}); x",
    f"{BLOCK_POINTER}; tl.load(tl.advance(b, (-1, -4)))": "y",
}
