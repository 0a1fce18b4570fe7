from analyzers.interpreter.arrays import Array
from analyzers.vocabulary.keras_ops import LIBRARY
from analyzers.vocabulary.tensorflow import TENSORFLOW
from tests.conformance import inputs
from tests.conformance.inputs import Table, lines, under
from tests.conformance.tables import shared

CASES = [
    *shared.CASES,
    *inputs.unary(under("xp", "absolute round log_softmax relu softplus")),
    *lines("""
        xp.cumsum(m, 1) ;; xp.shape(m), xp.ndim(m) ;; xp.cast(m > 0, 'float64') ;; xp.cast(i, m.dtype)
        xp.convert_to_tensor(v) * w ;; xp.clip(edge, x_min=0.0, x_max=1.0)
    """),
]
TABLE = Table(
    "from keras import ops as xp",
    LIBRARY,
    [],
    lambda x: Array(x, TENSORFLOW),
    CASES,
    shared.AWKWARD,
    differing=("xp.erf(far)",),  # TensorFlow gives NaN at infinity.
    tolerance=1e-6,
)
