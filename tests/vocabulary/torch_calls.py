"""Argument lists for every function and method, by the last part of its name.

Lists are separated by `|`, and the names in them are `torch_harness.INPUTS`. After `=>` comes what to
compare, where the result `r` is not unique. A list that PyTorch refuses must be refused too.
"""

REAL = "x | s | i | edge | empty"
ANALYTIC = f"{REAL} | z"
PAIR = "x, y | x, v | x, 2.5 | v, x | i, j | i, x | x, s | x, c"
REDUCE = (
    "t | t, 1 | t, -1, True | t, (0, 2) | t, dim=[1], keepdim=True | t, axis=1, keepdims=True | s, 0 | t, 3"
)
ONE_DIM = "t | t, 1 | t, -1, True | t, dim=0, keepdim=True | s | s, 0 | i, 1 | t, 3"
SPREAD = "t | t, 1 | t, False | t, (0, 2), False, True | t, 1, correction=2 | t, unbiased=False | z, 0 | i"
LIKE = "x | i | x, dtype=torch.int32 | i, dtype=torch.float64, device=x.device | s"
SIZES = "2, 3 | (2, 3) | [2], dtype=torch.long | size=(1, 2) | () | x.shape, device='cpu', dtype=float | -1"
SQUARE = "A | As | Z | x"
ADDING = "{0} | {0}, beta=0.5, alpha=-2 | {0}, beta=0"
TRIANGULAR = "b, A | b, As, False | b, A, True, True | b, A, False, False, True | z, Z, transpose=True | c, A"

CALLS = {
    # Elementwise.
    "abs absolute": REAL,
    "neg negative positive sign sgn reciprocal square sqrt rsqrt exp exp2 expm1 log log2 log10 "
    "log1p sigmoid expit sin cos tan sinh cosh tanh sinc angle conj_physical": f"{ANALYTIC} | p",
    "asin arcsin acos arccos atan arctan asinh arcsinh atanh arctanh": f"{ANALYTIC} | u | p",
    "acosh arccosh": "p | j | z",
    "deg2rad rad2deg floor ceil trunc fix erf erfc erfcx ndtr log_ndtr signbit": REAL,
    "isnan isinf isfinite isreal": ANALYTIC,
    "isposinf isneginf": f"{REAL} | mask",
    "logical_not": "mask | i",
    "round": f"{REAL} | x, decimals=1",
    "frac frexp": "x | s",
    "complex polar": "p, y | p, v",
    "add sub subtract rsub": f"{PAIR} | x, y, alpha=0.5 | z, x | mask, mask2",
    "mul multiply true_divide": f"{PAIR} | z, z2 | mask, x | i, 0.5",
    "div divide": f"{PAIR} | x, y, rounding_mode='floor' | i, j, rounding_mode='trunc'"
    " | x, y, rounding_mode='trunc'",
    "floor_divide remainder fmod": f"{PAIR} | i, -3 | i, 0",
    "pow": "p, x | x, 2 | x, 3.0 | p, -0.5 | 2, x | i, 2 | i, j | z, 2 | i, -1",
    "float_power": "p, x | p, 2",
    "addcmul addcdiv": "x, y, w | x, v, w, value=0.3",
    "lerp": "x, y, 0.3 | x, y, u",
    "atan2 arctan2 hypot copysign logaddexp logaddexp2": "x, y | x, v | x, c",
    "nextafter": "x.detach(), y.detach()",
    "ldexp": "x, j",
    "heaviside": "x.round(), y | i, j",
    "maximum minimum fmax fmin": "x, y | x, v | i, j | x, x | edge, edge.flip(0)",
    "clamp clip": "x, -1, 1 | x, min=0 | x, max=0.5 | x, y, w | i, 0, 3 | i, 0.5 | edge, 0, 1 | x, 1, -1 | x",
    "clamp_min clamp_max": "x, 0 | x, y | i, 2",
    "torch.where": "mask, x, y | mask2, x, 0.0 | mask, 1.0, 0.0 | mask, i, 2 | mask | x, x, y"
    " | 2 * mask, x, y",
    "Tensor.where": "x, mask, y | x, mask2, 0.5",
    "nan_to_num": "edge | edge, 1.0, 2.0, -3.0 | x | i | z",
    "eq ne not_equal lt less le less_equal gt greater ge greater_equal": f"{PAIR} | i, 1 | edge, 0",
    "equal": "x, x | x, y | x, v",
    "isclose allclose": "x, x + 1e-9 | x, y | x, y, 0.5, 1.0 | edge, edge, equal_nan=True",
    "logical_and logical_or logical_xor": "mask, mask2 | i, x",
    "bitwise_not": "mask | i",
    "bitwise_and bitwise_or bitwise_xor": "mask, mask2 | i, j | i, 3",
    "bitwise_left_shift bitwise_right_shift gcd lcm": "i, j",
    # Special functions.
    "erfinv ndtri entr": "u | s",
    "logit": "u | u, 0.3",
    "xlogy xlog1py": "x, p | i, p | 2.0, p | x, 2.0",
    "lgamma gammaln digamma psi i0 i0e i1 i1e": "p | x | j",
    "torch.polygamma special.polygamma": "1, p | 0, p | 3, p | -1, p",
    "Tensor.polygamma": "p, 2",
    "mvlgamma multigammaln": "p, 2",
    "igamma igammac gammainc gammaincc zeta": "p.detach().clone(), u",
    "modified_bessel_i0 modified_bessel_i1 bessel_j0 bessel_j1 bessel_y0 bessel_y1 modified_bessel_k0 "
    "modified_bessel_k1 scaled_modified_bessel_k0 scaled_modified_bessel_k1 "
    "spherical_bessel_j0": "p.detach()",
    # Reductions.
    "sum nansum": f"{REDUCE} | mask | i.int(), 0 | t, [] | i, dtype=torch.float64 | edge[3:] | empty, 0"
    " | t, (0, 0)",
    "mean nanmean": f"{REDUCE} | i | edge[3:] | z",
    "amax amin": f"{REDUCE} | x.round(), 1 | i | empty, 0",
    "logsumexp": "t, 1 | t, (0, 2), True | i, 0 | s, 0",
    "any all": "mask | mask, 1 | mask, (0, 1), True | x, 0 | empty",
    "prod argmax argmin": ONE_DIM,
    "max min": f"{ONE_DIM} | x, y | x, other=v | edge, 0 | empty | mask, 1",
    "median": ONE_DIM.replace("| i, 1", ""),
    "aminmax": "t | t, dim=1, keepdim=True",
    "count_nonzero": "i | mask, 1",
    "var std var_mean std_mean": SPREAD,
    "vector_norm": "t | t, 1 | t, 3, (0, 1), True | t, inf, 1 | t, -inf | t, 0, 1 | t, -1.5, 0 | z | x * 0"
    " | i",
    "dist": "x, y | x, v, 1",
    "sort argsort": "t | t, 0 | t, 1, True | i, dim=1, descending=True, stable=True | s | edge",
    "msort": "t",
    "topk": "t, 2 | t, 1, 0 | t, 2, 1, False | t, 0 | t, 5",
    "kthvalue": "t, 2 | t, 1, 0, True | t, 0",
    "quantile": "t, 0.3 | t, u[0], 1 | t, 0.6, 2, True | t, 0.3, keepdim=True"
    " | t, 0.4, 1, interpolation='lower'"
    " | t, 0.4, interpolation='higher' | t, 0.4, interpolation='nearest' | t, 0.4, interpolation='midpoint'",
    "cumsum cumprod": "t, 0 | t, -1 | i, 1 | s, 0 | i, 0, dtype=torch.float64 | t, 3",
    "logcumsumexp cummax cummin": "t, 0 | t, -1 | s, 0 | x.round(), 1",
    "diff": "t | t, 2, 1 | x, 0, 0, y | x, prepend=y, append=w | mask",
    "trapezoid trapz": "x | x, v | x, y, dim=0 | x, dx=0.5",
    "softmax log_softmax softmin": "t, 1 | t, dim=-1 | s, 0 | t | x | x.float(), 0, dtype=torch.float64"
    " | t, 3",
    "unique": "i | i, True, True, True | dup, return_inverse=True, dim=1 | i, return_counts=True",
    "unique_consecutive": "i | i, True, True",
    "bincount": "rows | rows, c.detach() | rows, minlength=6 | i",
    "searchsorted": "v.sort()[0], x | x.sort()[0], y | perm.sort()[0], j, right=True"
    " | v.sort()[0], 0.1, side='right'",
    "bucketize": "x, v.sort()[0] | j, perm.sort()[0], right=True",
    "isin": "i, perm | i, perm, invert=True",
    # Views.
    "view reshape": "t, (6, 4) | t, -1 | t, 4, -1 | s, (1, 1) | t, (5, -1) | t, (-1, -1) | x[1:], [8]"
    " | empty, (4, 0)",
    "view_as reshape_as": "x, y.t() | x, v",
    "flatten": "t | t, 1 | t, 0, 1 | s | x.t() | t, 2, 1",
    "ravel contiguous is_contiguous": "t | x.t() | x[1:] | x[:, ::2] | x[:1].t() | v[::2] | s",
    "unflatten": "t, 2, (2, 2) | t, -1, (-1, 1) | t, 1, (2, 2)",
    "squeeze": "col | col, 0 | col, -1 | col[None] * 1, (0, 2) | s, 0 | col, 2",
    "unsqueeze": "x, 0 | x, -1 | x, 2 | s, 0 | x, 3",
    "atleast_1d atleast_2d atleast_3d": "s | v | x | t | s, v | [s, x]",
    "permute": "t, (2, 0, 1) | t, 0, -1, 1 | t, dims=[1, 0, 2] | t, (0, 1) | t, (0, 0, 1)",
    "transpose swapdims swapaxes": "t, 0, 2 | t, -1, -2 | v, 0, -1 | s, 0, 0 | v, 0, 1",
    "t": "x | v | s | t",
    "adjoint": "t | z * 1 | v",
    "movedim moveaxis": "t, 0, -1 | t, (0, 1), (2, 0)",
    "expand broadcast_to": "col, (3, 4) | col, (2, -1, 4) | col, 3, 2 | s, (2,) | x, (3, 5) | x, (4,)"
    " | v, (-1, 4)",
    "expand_as": "col, x | x, col",
    "broadcast_tensors": "col, v | x, c",
    "select": "t, 1, 2 | t, -1, -1 | t, 0, 2",
    "narrow": "t, 2, 1, 2 | t, -1, -3, 2 | t, 1, 2, 2 | t, 0, 2, 0",
    "split": "t, 1 | t, 3, -1 | t, [1, 2], 1 | t, 9 | empty, 2 | t, [1, 1], 1",
    "split_with_sizes": "t, [1, 3], 2",
    "chunk": "t, 2 | t, 3, -1 | t, 2, 1 | t, 5 | empty, 2 | t, 0",
    "tensor_split": "t, 3, 2 | t, [1, 2], 1 | t, 3",
    "hsplit vsplit": "t, 2 | x, [1] | x, 3",
    "unbind": "t | t, -1 | s",
    "diagonal": "x | x, 1 | t | t, -1, 1, 2 | t, offset=1, dim1=2, dim2=0 | v",
    "Tensor.unfold": "t, 2, 2, 1 | t, 1, 2, 2 | t, 0, 3, 1",
    "as_strided": "x, (2, 3), (1, 2) | x, (2, 2), (4, 1), 5",
    "detach resolve_conj resolve_neg": "x | z | i",
    "conj": "x | z * 1",
    "real imag view_as_real": "z | x",
    "view_as_complex": "m | x",
    # Arranging.
    "clone": "x | i | x, memory_format=torch.contiguous_format",
    "cat concat concatenate": "[x, y] | (x, col), 1 | [x, i], -1 | [x, torch.tensor([])] | [x, v] | [s, s]"
    " | []",
    "stack": "[x, y] | (x, y, w), -1 | [s, s] | [x, y], dim=1 | [x, v]",
    "hstack vstack row_stack column_stack dstack": "[x, y] | [v, v2] | [s, s] | [t, t2]",
    "block_diag": "x, v, s, A",
    "repeat tile": "x, (2, 1) | x, (2, 1, 3) | x, 2, 2 | x, (2,) | s, (3,) | x, (0, 1)",
    "repeat_interleave": "x, 2 | x, 2, 1 | x, rows, 0 | rows | x, rows, 1",
    "flip": "t, [0] | t, (1, -1) | t, 1 | s, [0] | t, [0, 0]",
    "fliplr flipud": "t | v",
    "roll": "t, 1 | t, -1, 1 | t, (1, 2), (0, 2) | t, (1, 2), 0",
    "rot90": "x | t, 2 | t, -1, (2, 1)",
    "diag diagflat tril triu": "x | v | x, 1 | v, -2 | t | mask",
    "diag_embed": "x | v, 1 | x, -1, 0, 2 | x, 1, 2, 0",
    "meshgrid": "v, c | [v, c, s] | v, c, c2, indexing='xy' | v, c, indexing='ij'",
    "sum_to_size": "t, (3, 1) | t, 1, 1, 4 | t, (2, 4)",
    "pad": "x, (1, 2) | t, (1, 0, 0, 2), value=1.5 | x, (-1, 2, 1, -1) | i, (1, 1)"
    " | img, (1, 2, 3, 0), 'reflect'"
    " | seq, (2, 1), 'replicate' | img, (1, 2, 2, 1), 'circular' | seq, (-1, 2), 'circular'"
    " | seq, (-1, 2), 'reflect'"
    " | x, (1,) | seq, (7, 0), 'reflect' | img, (1, 1), 'reflect'",
    "constant_pad_nd": "x, (1, 2) | x, (1, 0, 0, 1), 2.0",
    "pixel_shuffle": "img, 2",
    "pixel_unshuffle": "img[..., 1:, :], 2 | img, 2",
    # Indexing.
    "gather": "x, 0, dup | x, -1, dup | v, 0, rows | x, 1, rows | x, 1, u | x, 0, j | x, 0, -dup"
    " | x[:1], 1, dup | v, 0, dup[:0]",
    "scatter": "x, 0, idx, y | x, 1, idx, 2.5 | x, 1, idx, value=1 | x, 0, dup, 2.0, reduce='add'"
    " | i, 1, idx, j"
    " | x, 0, dup, y.detach(), reduce='multiply' | x, 0, rows, y | x, 0, idx, col | x, 0, idx, i"
    " | mask, 1, idx, 1",
    "scatter_add": "x, 0, dup, y | v, 0, rows, c | x, 0, u, y",
    "scatter_reduce": " | ".join(
        f"x, 0, dup, y, {how!r}, include_self={own}"
        for how in ("sum", "prod", "mean", "amax", "amin")
        for own in (True, False)
    ),
    "index_select": "x, 0, rows | t, -1, rows | x, 1, rows[0] | x, 0, rows.int() | x, 0, idx"
    " | x, 0, rows + 1",
    "index_add": "x, 0, rows, y | x, 1, rows, A, alpha=2 | x, 1, rows, y",
    "index_copy": "x, 0, perm, y | x, 1, perm, A",
    "index_reduce": "x, 0, rows, y, 'amax' | x, 0, rows, y, 'mean', include_self=False",
    "index_fill": "x, 0, rows, 2 | x, 1, -rows, s",
    "index_put": "x, (perm, rows), c | x, (rows,), y, True | x, (mask,), s",
    "take": "x, i | x, j + 9",
    "put": "x, perm, c | x, rows, c, True",
    "take_along_dim": "x, dup[:, :1], 0 | x, j % 4, 1 | x, idx",
    "masked_fill": "x, mask, 2 | x, mask2, s | i, mask, 1.5 | x, mask, -inf | v, mask, 0 | x, mask, y"
    " | x, y, 0",
    "masked_select": "x, mask | x, mask2 | v, mask",
    "masked_scatter": "x, mask, y | x, mask2, t | x, mask, v",
    "slice_scatter": "x, b, 1, 0, 4, 2 | x, y[1:], start=1",
    "select_scatter": "x, c, 1, -1 | x, c, 0, 0",
    "diagonal_scatter": "x, c | x, c, 1 | t, b.t(), 0, 1, 2 | x, v",
    "embedding": "dup, x | dup, x, 0",
    "nonzero": "mask | i, as_tuple=True | s",
    "argwhere": "i",
    "one_hot": "rows | dup, 5 | rows, 2 | c",
    # Products.
    "matmul": "x, m | t, m | v, v2 | x, v | c, t | t, bm | z, z2.t() | x, y | s, s",
    "mm spmm dsmm": "x, m | t, m | x, v | x, y",
    "bmm": "t, bm | x, m | t[:1], bm",
    "mv": "x, v | x, m",
    "dot vdot": "v, v2 | z[0], z2[0] | v, c | x, y",
    "inner vecdot": "x, v | x, y | z, z2",
    "outer ger": "v, c | x, c",
    "kron": "x, A | v, t",
    "addmm": ADDING.format("b, x, m") + " | s, x, m | x, x, m",
    "addmv": ADDING.format("c, x, v"),
    "addr": ADDING.format("x, c, v"),
    "baddbmm": ADDING.format("t, As, t2"),
    "addbmm": ADDING.format("x, As, t2"),
    "multi_dot": "[A, x, m] | [c, x, v]",
    "chain_matmul": "A, x, m",
    "tensordot": "t, x | x, m, 1 | t, bm, ([0, 2], [0, 1]) | v, c, 0 | col, m, 1 | x, y, 1",
    "einsum": "'ij,jk->ik', x, m | '...ij,ij', t, x | 'ii', A | 'b i j, b j k -> b k i', [t, bm]"
    " | 'ij,jk', x, y",
    "cross": "A, As[0] | x, y | t, t2, dim=1 | c, c2",
    "trace": "x | t",
    "linear": "t, x | x, y, c | x, v | x, m",
    "bilinear": "A, x, t | A, x, t, m[0]",
    "cov": "x | v | z, correction=0",
    "cdist": "x, y[:2] | t, t2, 1.0",
    # Linear algebra.
    "torch.norm Tensor.norm": "t | t, 1 | t, 2, 1 | x, 2, (0, 1), True | x, 'nuc' | t, 'fro', (1, 2)"
    " | t, inf | t, dim=1",
    "linalg.norm": "t | v, 1 | x, 2 | x, 1 | x, 'fro' | t, 3, 1, True | t, dim=(0, 2) | t, -inf, (2, 1)"
    " | t, 2 | z",
    "cond": "x | As, 'fro' | A, 1",
    "renorm": "x, 2, 0, 4.0 | t, 1, -1, 5.0 | v, 2, 0, 1.0",
    "matrix_norm": "t | t, 'nuc' | t, -2, (0, 2), True | x, inf | v",
    "inverse inv inv_ex det slogdet matrix_exp": f"{SQUARE} | i[:, :3].t()[:2]",
    "logdet": "P | Ps | -P.detach() | Z",
    "pinverse pinv svdvals matrix_rank": "x | t | m | z",
    "matrix_power": "A, 3 | As, -2 | A, 0",
    "linalg.solve": "A, b | A, c | As, b | As, t[..., 0] | Z, z | A, b.t(), left=False | A * 0, b | x, b",
    "solve_ex": "A, b | As, c",
    "solve_triangular": "A, b, upper=True | As, b, upper=False, unitriangular=True"
    " | A, b.t(), upper=True, left=False"
    " | Z, z, upper=False | A, c, upper=True",
    "triangular_solve": TRIANGULAR,
    "lstsq": "x.t(), m => r.solution, r.rank, r.residuals | x, c => r.solution",
    "cholesky cholesky_ex": "P | Ps, upper=True | H => r[0].abs() | P + A.triu(1)",
    "cholesky_solve": "b, P.tril().detach() | b, Ps.triu().detach(), True | b, A.detach()",
    "cholesky_inverse": "P.tril().detach() | P.triu().detach(), True",
    "lu lu_factor": "A | As | Z",
    "linalg.lu_solve": "*torch.linalg.lu_factor(A), b | *torch.linalg.lu_factor(As), t, adjoint=True"
    " | *torch.linalg.lu_factor(A), b.t(), left=False",
    "lu_solve": "b, *torch.linalg.lu_factor(A)",
    "lu_unpack": "*torch.linalg.lu_factor(As)",
    "eigh": "P => r.eigenvalues, r.eigenvectors.abs() | Ps, 'U' => r[0], r[1].abs() | A => r[0], r[1].abs()"
    " | H => r[0], r[1].abs() | x",
    "eigvalsh": "P | A, 'U' | H",
    "eig": "A => (r.eigenvectors * r.eigenvalues.exp()) @ r.eigenvectors.inverse()",
    "eigvals": "A => r.exp().sum()",
    "linalg.svd": "x, False => r.U.abs(), r.S, r.Vh.abs() | t => r.S, r.U.shape, r.Vh.shape"
    " | z, False => r.U @ r.Vh",
    "svd": "x => r.U.abs(), r.S, r.V.abs() | m, False => r.S, r.U.shape | x, True, False | z => r.U @ r.V.mH",
    "linalg.qr": "m | x | As | m, 'complete' => r.Q.shape, r.R | m.detach(), 'r' | Z",
    "qr": "m | x | m, False => r.Q.shape, r.R",
    # Fourier transforms.
    "fft ifft irfft hfft": "z | x | z, 6 | z, 2, 0, 'ortho' | z, norm='forward'",
    "rfft ihfft": "x | x, 5 | x, 2, 0, 'ortho'",
    "fft2 ifft2 fftn ifftn rfft2 rfftn": "t | t, (2, 5) | t, dim=(0, 1), norm='ortho' | t, (-1, 3), (0, 2)",
    "irfft2 irfftn": "torch.fft.rfft2(t) | torch.fft.rfft2(x), (3, 4), norm='ortho'",
    "fftshift ifftshift": "t | t, 1 | t, (0, 2)",
    "fftfreq rfftfreq": "5 | 4, 0.5 | 4, dtype=torch.float64",
    # Creation.
    "zeros ones": SIZES,
    "empty rand randn": "2, 3 => r.shape, r.dtype | [2], dtype=torch.float64 => r.shape, r.dtype",
    "zeros_like ones_like": f"{LIKE} | x, requires_grad=True => r.requires_grad",
    "empty_like rand_like randn_like": "x => r.shape, r.dtype",
    "new_zeros new_ones": "x, 2, 3 | i, (2,) | x, size=[1], dtype=torch.bool | x, ()",
    "new_empty": "x, (2, 3) => r.shape, r.dtype",
    "full": "(2, 3), 1.5 | [2], 3 | (), True | (2,), 1.5, dtype=torch.long | (2,), s.detach(), dtype=s.dtype",
    "full_like": "x, 2 | i, 2.5 | i, 2.5, dtype=torch.float32",
    "new_full": "x, (2,), 3 | i, (1, 2), 3, dtype=torch.float64",
    "scalar_tensor": "2 | 2.5, dtype=torch.float64",
    "tensor as_tensor asarray": "1.5 | [[1, 2], [3, 4]] | [True] | [] | [1, 2.5], dtype=torch.float64 | i"
    " | [1j]"
    " | x.detach().numpy() | i, dtype=torch.float64 | range(3) | x.shape | [s.detach(), s.detach()]",
    "new_tensor": "x, [1, 2] | i, 2.5",
    "new": "x | x, [1, 2] | i, 2, 3 => r.shape, r.dtype | x, y.size()[1:] => r.shape | x, y",
    "from_numpy": "x.detach().numpy() | np.arange(3) | x",
    "is_tensor": "x | 1.0 | [x] | np.ones(2)",
    "arange": "4 | 1, 4 | 0, 1, 0.3 | 3, 0, -1 | 3.0 | 3, dtype=torch.float64 | rows[0] | 0"
    " | start=1, end=3 | 3, 0",
    "linspace logspace": "0, 1, 5 | -1, 1, 1 | 1, 2, steps=3, dtype=torch.float64",
    "eye": "3 | 2, 3, dtype=torch.bool",
    "tril_indices triu_indices": "3, 4 | 4, 3, -1",
    "randint": "3, (2,) => r.shape, r.dtype | 4, 5, (2, 2) | low=1, high=2, size=[3], dtype=torch.float64",
    "randint_like": "x, 1 | i, 4, 5",
    "randperm": "4 => r.sort()[0]",
    "bernoulli": "mask.double() | x, 1.0 | x",
    "bernoulli_": "x, 1.0 | i, mask.double() | x, 0.0",
    "normal": "x.detach(), 0.0 | 2.0, 0.0, (2, 3) | x, -1.0",
    "normal_": "x, 2.0, 0.0",
    "uniform_": "x, 2.0, 2.0",
    "exponential_": "x.clone() => r.shape, (r > 0).all()",
    "random_": "i, 1 | x, 3, 4",
    "poisson": "x.detach() * 0",
    "multinomial": "torch.eye(3), 1 | torch.eye(3)[1], 4, True",
    # Writes.
    "copy_": "x, y | x, v | i, x | x, i | v, x",
    "fill_": "x, 2 | x, s | i, 2.5 | x, v",
    "zero_": "x | mask | x[1]",
    "fill_diagonal_": "x, 2.0 | v, 1.0",
    "resize_": "x.detach().clone(), (2, 3) | x.detach().clone(), 12",
    "resize_as_": "x.detach().clone(), m.detach()",
    "detach_": "x * 2",
    # Queries and conversions.
    "size stride": "t | t, 1 | t, -1 | s | x.t() | x[:, ::2] | t, 3",
    "dim ndimension numel nelement element_size is_floating_point is_complex get_device tolist": "t | s | i"
    " | z",
    "is_same_size": "x, y | x, v",
    "item is_nonzero": "s | i[0, :1] | mask[0, 0] | x",
    "numpy": "x.detach() | mask",
    "to": "x, torch.float64 | x, torch.float32 | i, x | x, 'cpu' | x, x.device, torch.long"
    " | x, dtype=torch.bool"
    " | x, copy=True | x, torch.float64, False, True | mask, float | x, device=x.device, non_blocking=True",
    "type": "x | i | x, torch.float32 | x, torch.LongTensor | x, 'torch.DoubleTensor' | i, x.type()",
    "type_as": "x, y | i, x | x, mask",
    "bool byte char short int long half bfloat16 float double cfloat cdouble cpu": "p.detach() | j | mask",
    "requires_grad_": "x.detach() => r.requires_grad | x.detach(), False => r.requires_grad | i",
    "finfo": " | ".join(
        f"torch.{name} => r.bits, r.eps, r.max, r.min, r.tiny, r.smallest_normal, r.resolution"
        for name in ("float16", "bfloat16", "float32", "float64", "complex64")
    ),
    "iinfo": "torch.int8 => r.bits, r.min, r.max | torch.long => r.max",
    "promote_types can_cast": "torch.int64, torch.float16 | torch.float64, torch.complex64"
    " | torch.uint8, torch.int8"
    " | torch.bfloat16, torch.float16 | torch.bool, torch.int32 | torch.float32, torch.long",
    "result_type": "i, 1.0 | x, 1j | x.float(), s | i, mask",
    "get_default_dtype": "",
    "broadcast_shapes": "(3, 1), (4,) | x.shape, () | (2,), (3,)",
}
