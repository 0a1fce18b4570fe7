"""What takes more than one call to compare with PyTorch: attributes, indexing, views, seeds, sparsity."""

import re

import pytest

from analyzers.vocabulary.torch import ATEN_FUNCTIONAL, LIBRARY, OVERLOADS, TORCH
from analyzers.vocabulary.torch.creation import CLASSES
from analyzers.vocabulary.torch.objects import VALUES
from tests.vocabulary.torch_harness import assert_agrees, assert_raises, run_torch

pytestmark = pytest.mark.frameworks

KEYS = """
    1 | -1, 2 | 0, 1, 2 | ..., None | None, :, 1: | :, ::2 | rows[1] | [1, 0] | [] | () | True | False, 0
    | 0, :, rows | :, rows, 1 | [0, 1], :, [3, 0] | :, rows, rows | ..., mask2 | :, mask | 1, mask | t > 0
    | perm[1:, None], None, perm | :, mask.byte() | [slice(None), 1] | [[0, 1], [1, 2]] | :, :rows[0]
    | :, perm[None]
"""

SNIPPETS = [
    "~mask.byte(), mask.byte() - 1, mask.byte() * 200 * 2, i.char() + j.byte(), i.half() + j.bfloat16()",
    "r = mask.byte(); r -= 2; r, r.gather(1, j % 4), r.amax(0), r.sum(), 2 ** i",
    "x.t().clone().stride(), (x.t() * 2).stride(), torch.zeros_like(t.permute(2, 0, 1)).stride()",
    "(x.t() + y.t().contiguous()).stride(), x.t().float().stride(), x[1:, 2:].storage_offset()",
    "torch.linalg.inv(A).t().view(-1).clone()",
    "F.mse_loss(x, y, size_average=0), F.mse_loss(x, y, reduce=0), mask.any(dim=()), mask.all(dim=())",
    "F.rms_norm(x.float() * 1e-4, [4]), edge.float().nan_to_num()",
    "torch.atan2(x * mask, y * mask)",
    *(f"t[{key.strip()}]" for key in KEYS.split("|")),
    *(f"t[{key.strip()}] = s; t" for key in KEYS.split("|") if not re.search(":, rows|byte", key)),
    "t[0, :, perm] = A; t[1] = v; t[:, 0] = v2[None, None]; t",
    "x[mask] = y[mask] * 2; x[0] += v; x[perm] *= w; x",
    "i[0] = 2.7; i[1, 1] = s; i",
    "x + 1, x - v, 2 * x, x * i, i / 2, i * 0.5, -z, x.float() * s, mask * 2",
    "u.detach().half() + j, 1 - x, 2 / j",
    # Writes show through views, and only through views.
    "r = x.t()[1:].unsqueeze(0); r.mul_(c); x",
    "r = x.view(-1); x.exp_(); r",
    "r = x.t().reshape(-1); r.zero_(); x",
    "r = x.t().contiguous(); r.zero_(); x",
    "A.diagonal().add_(c); A",
    "one, other = x.chunk(2, 1); one.mul_(y[:, 2:]); x",
    "x.double().to(x.device).type_as(y).mul_(2); x.float().mul_(3); x",
    "r = x.detach(); r.numpy()[0] = 5; torch.from_numpy(r.numpy()).mul_(2); r.clone()",
    "r = x.detach().clone(); r.data.mul_(2); r.data += 1; r",
    "r = x.clone(); r.data = y; r * 1",
    "r = torch.empty(0, dtype=x.dtype); torch.mul(x.detach(), 2, out=r); r",
    "r = x.detach().clone(); torch.exp(r[0], out=r[1]); r",
    "r = torch.empty(3, dtype=x.dtype), torch.empty(3, dtype=torch.long); torch.max(x.detach(), 1, out=r); r",
    "r = x.detach(); r.requires_grad = True; r.requires_grad, r.detach().requires_grad, i.requires_grad",
    "x.abs(), z.abs(), z.real, z.imag, z.H * 1, z.mH * 1",
    # einops, with the real library on real tensors as the reference.
    "einops.rearrange(t, 'a b (c d) -> (d a) 1 c b', d=2), einops.rearrange([x, y], 'n ... k -> ... (k n)')",
    "einops.repeat(x, 'a b -> (a r) 2 b', r=3).clone(), einops.einsum(t, x, 'n row k, row j -> k n j')",
    "[einops.reduce(t, 'a b (c 2) -> c a', how) for how in ('sum', 'mean', 'max', 'min', 'prod')]",
    "einops.rearrange(x, 'a b -> b a')[0].zero_(); einops.rearrange(y, 'a b -> (b a)').zero_(); x, y",
    # Sizes, devices and types.
    "lib = torch.nn.modules.utils; lib._pair(2), lib._triple([1, 2, 3]), lib._single(4)",
    "torch.get_autocast_dtype('cpu'), torch.get_autocast_dtype('cuda')",
    "t.shape[1:].numel(), t.size()[0], torch.Size([2, 3]) == (2, 3), t.shape[:1] + (5,), list(t.shape)",
    "isinstance(t.shape, torch.Size), isinstance((2,), torch.Size), isinstance(t.shape, tuple)",
    "x.device == torch.device('cpu'), x.device == torch.device('cuda:0'), x.device.type, x.device.index",
    "isinstance(x.device, torch.device), isinstance(x.dtype, torch.dtype), isinstance(1.0, torch.Tensor)",
    "x.dtype.is_floating_point, z.dtype.is_complex, i.dtype == torch.long, x.layout == torch.strided",
    "torch.Tensor(2, 3).shape, torch.Tensor(x.shape).shape, torch.Tensor(3).shape, torch.Tensor().shape",
    "torch._assert_async(torch.tensor(True), 'text')",
    "torch._assert(True, 'text'), torch._check(x.ndim == 2), torch.cuda.empty_cache()",
    "x.data_ptr() % 16, x[1:].data_ptr() - x.data_ptr(), x.clone().data_ptr() == x.data_ptr()",
    "torch.cuda.manual_seed(1), torch.cuda.manual_seed_all(1)",
    "aten = torch.ops.aten; aten.exp.default(x), aten.view(x, [-1]), aten.tanh_backward.default(x, u)",
    # Draws differ from PyTorch's, but repeat when PyTorch's do.
    "torch.manual_seed(3); r = torch.rand(4); torch.random.manual_seed(3); "
    "torch.equal(r, torch.rand(4)), torch.equal(r, torch.rand(4))",
    "state = torch.get_rng_state(); r = F.dropout(t); torch.set_rng_state(state); "
    "torch.equal(r, F.dropout(t))",
    "state = torch.random.get_rng_state(); r = torch.randn(4); torch.random.set_rng_state(state); "
    "torch.equal(r, torch.randn(4))",
    "g = torch.Generator().manual_seed(1); r = torch.randn(4, generator=g); g.manual_seed(1); "
    "torch.equal(r, torch.randn(4, generator=g)), torch.equal(r, torch.randn(4, generator=g))",
    "r = F.dropout(torch.ones(9999), 0.2); r.unique(), (r.mean() - 1).abs() < 0.05",
    "r = F.dropout2d(torch.ones(9, 9, 2, 2)); r.sum((2, 3)).unique()",
    "r = torch.empty(9999); [(d.mean() - 2).abs() < 0.2 for d in (r.clone().uniform_(1, 3), "
    "r.clone().normal_(2, 1), r.exponential_(0.5), torch.poisson(r * 0 + 2), torch.rand(9999) * 4)]",
]

COO = "S = (x.detach() * mask).to_sparse(); "
CSR = "S = (x.detach() * mask).to_sparse_csr(); "
UNCOALESCED = "S = torch.sparse_coo_tensor(dup, c, (3, 4)); "
SPARSE = [
    COO + "S, S.indices(), S.values(), S._indices(), S._values(), S._nnz(), S.is_coalesced(), S.coalesce()",
    COO + "S.is_sparse, S.layout == torch.sparse_coo, S.sparse_dim(), S.dense_dim(), S.size(), S.dtype",
    COO + "S * 2, 2 * S, S / 2, -S, S + S, y + S, S.abs(), S.sign(), S.clone(), S.detach(), S.float(), S * y",
    COO
    + "S.t(), S.mT._indices(), S.transpose(0, 1)._values(), S.t().is_coalesced(), S.t().coalesce().values()",
    COO + "torch.sparse.mm(S, m), torch.mm(S.t(), y), S @ m, torch.sparse.mm(S, S.t()), y.sparse_mask(S)",
    COO + "S._values().mul_(2); S.to_dense(), S.to_sparse_csr(), S.to_sparse_coo()",
    CSR + "S, S.crow_indices(), S.col_indices(), S.values(), S._nnz(), S.is_sparse, S.is_sparse_csr, S.t()",
    CSR + "torch.sparse_csr_tensor(S.crow_indices(), S.col_indices(), S.values() * 2, S.shape)",
    CSR + "torch.sparse.mm(S, m), torch.sparse.mm(S.t(), y), S.sparse_dim(), S.dense_dim(), S.to_sparse()",
    UNCOALESCED
    + "S.to_dense(), S._indices(), S._values() * 1, S.is_coalesced(), S.coalesce().values(), S._nnz()",
    UNCOALESCED + "(S * 2)._values() * 1, S.t()._indices(), S.detach().abs()._values() * 1",
    "S = torch.sparse_coo_tensor(rows[None], x); "
    "S.to_dense(), S.sparse_dim(), S.dense_dim(), S.coalesce().values()",
    "S = (t.detach() * mask).to_sparse(); [part.coalesce().indices() for part in S], torch.stack([*S])",
    "S = (t.detach() * mask).to_sparse_csr(); S.crow_indices(), S.col_indices(), S.values(), S[1].values()",
    "torch.sparse.DoubleTensor(dup, c.detach(), x.shape), torch.sparse.FloatTensor(dup, c.detach().float())",
]

#: What this PyTorch no longer has, or has no kernel for without a GPU or MKL, and what stands in for it.
REPLACED = {
    "[r.abs() for r in torch.symeig(A, True)]": "[r.abs() for r in torch.linalg.eigh(A, 'U')]",
    "torch.eig(A)[0].pow(2).sum(0)": "torch.view_as_real(torch.linalg.eigvals(A)).pow(2).sum(0)",
    "r = torch.eig(P, True); r[1] * r[0][:, 0] @ r[1].inverse()": "P * 1",
    "A.symeig(upper=False)[0]": "torch.linalg.eigvalsh(A)",
    "torch.solve(b, A).solution, b.solve(A)[1]": "torch.linalg.solve(A, b), torch.linalg.lu_factor(A).LU",
    "torch.gesv(b, A)[0], b.gesv(A)[0]": "torch.linalg.solve(A, b), torch.linalg.solve(A, b)",
    "torch.potrf(P), P.potrf(False)": "torch.linalg.cholesky(P).mT, torch.linalg.cholesky(P)",
    "torch.potrs(b, A.detach()), b.potrs(A.detach(), False)": (
        "torch.cholesky_solve(b, A.detach(), True), torch.cholesky_solve(b, A.detach())"
    ),
    "torch.trtrs(b, A)[0], b.trtrs(A, False)[0]": (
        "torch.linalg.solve_triangular(A, b, upper=True), torch.linalg.solve_triangular(A, b, upper=False)"
    ),
    "torch.add(x, 2, y), x.sub(2, y), x.addcmul(2, y, w)": "x + 2 * y, x - 2 * y, x + 2 * y * w",
    "torch.triangular_solve(b, A.triu().to_sparse_csr())[0]": "torch.triangular_solve(b, A)[0]",
    "x.cuda().pin_memory(), torch.cuda.synchronize(), torch.cuda.device_count()": "x, None, 0",
    "torch.cuda.get_device_properties(0).warp_size, torch.cuda.get_device_capability()": "32, (8, 0)",
    "torch.cuda.get_device_name(), torch.cuda.current_device()": "'NVIDIA A100', 0",
    "torch.cuda.set_device(0), torch.cuda.is_bf16_supported(), torch.xpu.is_available()": "None, True, False",
    "torch.utils._triton.has_triton()": "False",
    "torch.cuda.is_available(), torch.backends.mps.is_available()": "False, False",
    "torch.cuda.device(0) == torch.cuda.device_of(x), torch.cuda.FloatTensor([1])": "x is x, torch.ones(1)",
}

REFUSED = [
    *("1 - mask", "mask - 1", "x - mask", "x @ i.t()", "x.mm(mask.t())", "x.float() @ y.t().half()"),
    *("x.masked_fill(i, 0)", "x.masked_fill(mask.byte(), 0)", "torch.einsum('ij,kj->ik', x, i)", "i ** -1"),
    *("x.logsumexp(dim=())", "F.hardtanh(x, 1.0, -1.0)", "col.expand(3, 4).mul_(x)", "A += A.t(); A"),
    *("(x.t() * 2).view(-1)", "x + c", "torch.cat([x, A])", "x[5]", "x[mask] = i[mask]; x", "~x"),
    "-mask",
    "t[2]",
    "t[0, 0, 0, 0]",
    "t[::-1]",
    "t[mask]",
    "t[v]",
    "x[0] = c; x",
    "x[mask] = v; x",
    "x + c",
    "i.mul_(0.5)",
    "i /= 2; i",
    "v.mul_(x)",
    "v.mT",
    "x.imag",
    "torch.tensor([v, v2])",
    "torch._check(x.ndim == 3)",
    UNCOALESCED + "S.indices()",
    UNCOALESCED + "S.values()",
    "torch.sparse_coo_tensor(dup, v, (3, 4))",
]


@pytest.fixture(autouse=True)
def torch():
    return pytest.importorskip("torch")


@pytest.mark.parametrize("snippet", SNIPPETS)
def test_snippet_agrees(snippet):
    assert_agrees(snippet)


@pytest.mark.parametrize("snippet", SPARSE)
def test_sparse_snippet_agrees(snippet):
    assert_agrees(snippet, aliasing=False)


@pytest.mark.parametrize("snippet", REPLACED)
def test_old_name_agrees_with_its_replacement(snippet):
    assert_agrees(snippet, REPLACED[snippet])


@pytest.mark.parametrize("snippet", REFUSED)
def test_both_raise(snippet):
    with pytest.raises((RuntimeError, ValueError, IndexError, TypeError)):
        run_torch(snippet)
    assert_raises(snippet)


@pytest.mark.parametrize("name", sorted(TORCH.attributes.keys() - {"device", "layout", "requires_grad"}))
def test_attribute_agrees(name):
    assert_agrees(f"(z * 1).{name}")
    if name != "imag":
        assert_agrees(f"x.{name}, i.{name}")


@pytest.mark.parametrize("name", sorted(VALUES))
def test_value_agrees(name, torch):
    value = VALUES[name]
    if hasattr(value, "accepts"):
        assert_agrees(f"[isinstance(thing, torch.{name}) for thing in (x, x.shape, x.dtype, x.device)]")
    elif hasattr(value, "types"):
        real = getattr(torch, name)
        assert (f"torch.{value.name}", *value.types) == (str(real), f"torch.{type(real).__name__}")
    elif "version" in name:
        assert value is None or torch.__version__.startswith(value)
    else:
        assert_agrees(f"torch.{name}" if name != "nan" else "torch.nan != torch.nan")


@pytest.mark.parametrize("name", sorted(CLASSES))
def test_tensor_class_agrees(name):
    assert_agrees(f"r = {name}([[1, 0]]); r, r.type(), isinstance(r, {name}), isinstance(x, {name})")


@pytest.mark.parametrize("name", ATEN_FUNCTIONAL.split())
def test_aten_alias_agrees(name):
    arguments = {"avg_pool2d": "img, [2, 2]", "linear": "x, y", "one_hot": "rows"}.get(name, "x")
    assert_agrees(f"torch.ops.aten.{name}({arguments})")


@pytest.mark.parametrize("overload", OVERLOADS)
def test_aten_overload_agrees(overload):
    other = {"Tensor": "y", "Scalar": "2"}.get(overload, "[1]")
    for name in OVERLOADS[overload].split():
        assert f"torch.{name}.{overload}" in LIBRARY.names
        assert_agrees(f"torch.ops.aten.{name}.{overload}(x, {other})")
