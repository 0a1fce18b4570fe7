from analyzers.interpreter.arrays import Array
from analyzers.vocabulary.mlx import LIBRARY, METHODS, MLX
from tests.conformance import inputs
from tests.conformance.inputs import Table, each, lines
from tests.conformance.tables import shared

CASES = [
    *shared.CASES,
    *each(METHODS, "u.{}()"),
    *each("sum mean max min", "m.{}(1, keepdims=True)"),
    *each("float16 float32 float64 int32 int64", "i.astype(xp.{})"),
    *lines("""
        xp.erfinv(u) ;; xp.arctan2(m, u) ;; xp.all(b) ;; xp.any(m > 0, 1) ;; xp.argmax(m) ;; xp.argmin(m, 1)
        xp.moveaxis(t, 0, -1) ;; xp.split(m, 3, 1) ;; xp.tril(q) ;; xp.triu(q, 1) ;; xp.take(m, i, 1)
        xp.take_along_axis(v, i, 0) ;; xp.full((2,), 1.5) ;; xp.arange(3) ;; xp.array([1.5, 2.0]) * s
        xp.e, xp.inf, xp.pi ;; xp.compile(lambda x: 2 * x)(v) ;; t.T ;; m.shape, m.ndim, m.size
        v.astype(m.dtype) ;; t.reshape(3, -1) ;; t.transpose(1, 0, 2) ;; t.swapaxes(0, 1) ;; row.squeeze()
    """),
]
TABLE = Table(
    "import mlx.core as xp",
    LIBRARY,
    [MLX],
    lambda x: Array(x, MLX),
    CASES,
    [*inputs.OPERATORS, *shared.AWKWARD],
    # MLX checks no bounds, gives NaN the sign 0, and refuses an empty sum here. Its `+=` reaches other names.
    differing=("v[5]", "xp.sign(far)", "xp.logsumexp(none, 0)", "y = m * 1\nsame = y\ny += 1\nsame"),
    tolerance=5e-6,
)
