from analyzers.interpreter.arrays import Array
from analyzers.vocabulary.mygrad import LIBRARY, TENSOR, as_tensor
from analyzers.vocabulary.numpy import NUMPY
from tests.conformance import inputs
from tests.conformance.inputs import Table, as_method, each, lines

HEADER = "import mygrad\nfrom mygrad import _numpy_version"
REDUCTIONS = "sum prod mean max min std var"
CASES = [
    *map(
        as_method,
        each(REDUCTIONS, "{}(m)", "{}(t, 1)", "{}(t, (0, -1), keepdims=True)", "{}(ties, 1)", "{}(zero)"),
    ),
    *each("argmax argmin any cumsum cumprod", "m.{}()", "ties.{}(1)"),
    *lines(r"""
        m.std(ddof=1) ;; edge.clip(-1.0, 1.5) ;; t.ravel() ;; t.flatten() ;; row.squeeze() ;; t.swapaxes(0, 1)
        t.reshape(3, -1) ;; t.reshape((3, 4)) ;; t.transpose(1, 0, 2) ;; t.T ;; s.item()
        m.shape, m.ndim, m.size, m.dtype == u.dtype ;; v.data ;; mygrad.asarray(m) ;; mygrad.astensor(m)
        mygrad.Tensor([1, 2]).constant, mygrad.Tensor([1.0], constant=True).constant
        mygrad.Tensor([1.0]).constant
        mygrad.Tensor(v) * w ;; isinstance(m, mygrad.Tensor), isinstance(m.data, mygrad.Tensor)
        _numpy_version.NP_IS_V2
        m.backward(u.data)\nm.backward(u.data)\nm._grad.shape
    """),
]
AWKWARD = [
    *inputs.OPERATORS,
    *map(as_method, each(REDUCTIONS, "{}(j)", "{}(b)", "{}(none, 0)", "{}(m, 2)", "{}(m, ())", "{}(far)")),
    *lines(
        """
        m.dot(v) ;; m.astype(float) * u ;; m.copy() * u ;; m.tolist() ;; m.real
        m.all() ;; m.round() ;; m.strides ;; m.item() ;; m.reshape(4)
        """
    ),
]
TABLE = Table(
    HEADER,
    LIBRARY,
    [TENSOR],
    lambda x: as_tensor(Array(x, NUMPY), constant=False),
    CASES,
    AWKWARD,
    # `abs` takes any array here, and over no axes the core's `std` has no gradient.
    differing=("abs(edge)", "(m).std(())"),
    uncompared="mygrad.Tensor._op",
)
