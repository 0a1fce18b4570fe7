"""Where TensorFlow departs from NumPy. The values follow from each function's definition."""

import math

import numpy as np
import pytest

from tests.support import evaluate_source

HEADER = """
import tensorflow as tf
from tensorflow.python.ops import array_ops, gen_array_ops, gen_math_ops, gen_nn_ops, math_ops
v = tf.constant([1.0, 2.0, 4.0])
m = tf.constant([[1.0, 2.0], [3.0, 4.0]])
z = tf.constant(1 + 2j)
"""
VALUES = {
    "tf.cumsum(v, exclusive=True, reverse=True)": [6.0, 4.0, 0.0],
    "tf.math.cumprod(v, exclusive=True)": [1.0, 1.0, 2.0],
    "tf.math.cumulative_logsumexp(tf.math.log(v))": np.log([1, 3, 7]),
    "tf.norm(m)": math.sqrt(30),
    "tf.linalg.norm(-m, ord=1, axis=1, keepdims=True)": [[3.0], [7.0]],
    "tf.nn.l2_normalize(m, axis=1)[1]": [0.6, 0.8],
    "tf.clip_by_norm(m[1], 2.5)": [1.5, 2.0],
    "tf.clip_by_norm(m[1], 9.0)": [3.0, 4.0],
    "tf.reduce_sum(m, [])": [[1.0, 2.0], [3.0, 4.0]],
    "tf.reduce_mean(tf.constant([1, 2]))": 1,
    "tf.math.reduce_euclidean_norm(m, 0, keepdims=True)": np.sqrt([[10, 20]]),
    "tf.math.segment_max(-v, [0, 0, 2])": [-1.0, 0.0, -4.0],
    "tf.math.segment_prod(v, [0, 2, 2])": [1.0, 1.0, 8.0],
    "tf.math.segment_mean(v, [0, 0, 2])": [1.5, 0.0, 4.0],
    "tf.math.unsorted_segment_sum(v, [1, -1, 1], 3)": [0.0, 5.0, 0.0],
    "tf.math.divide_no_nan(v, v - 2)": [-1.0, 0.0, 2.0],
    "tf.math.multiply_no_nan(1 / (v - 2), v - 2)": [1.0, 0.0, 1.0],
    "tf.math.xdivy(v - 1, v - 1)": [0.0, 1.0, 1.0],
    "tf.math.xlogy(v - 1, v - 1)": [0.0, 0.0, 3 * math.log(3)],
    "tf.math.floormod(-v, 3.0)": [2.0, 1.0, 2.0],
    "tf.round(v + 0.5)": [2.0, 2.0, 4.0],
    "tf.math.squared_difference(z, 2 * z)": 5 + 0j,
    "tf.math.polyval([2.0, 1.0], v)": [3.0, 5.0, 9.0],
    "tf.clip_by_value(v, 1.5, 3.0)": [1.5, 2.0, 3.0],
    "tf.nn.leaky_relu(-v)": [-0.2, -0.4, -0.8],
    "tf.nn.gelu(v[0])": (1 + math.erf(0.5**0.5)) / 2,
    "tf.nn.softmax(tf.math.log(m))": [[1 / 3, 2 / 3], [3 / 7, 4 / 7]],
    "gen_math_ops.tanh_grad(z, z)": (1 + 2j) * (4 - 4j),
    "gen_math_ops.sigmoid_grad(z, z)": (1 + 2j) * (4 - 2j),
    "gen_math_ops.reciprocal_grad(z, z)": (1 + 2j) * (3 + 4j),
    "gen_math_ops.sqrt_grad(z, z)": (1 + 2j) / (2 - 4j),
    "gen_nn_ops.elu_grad(v, v - 1.5)": [0.5, 2.0, 4.0],
    "gen_array_ops.broadcast_gradient_args([2, 1], [4, 2, 3])[0]": [0, 2],
    "math_ops.reduced_shape([2, 3, 4], [-1, 0])": [1, 3, 1],
    "array_ops.where([True, False], m, -m)": [[1.0, 2.0], [-3.0, -4.0]],
    "tf.where([True, False], m, -m)": [[1.0, -2.0], [3.0, -4.0]],
    "tf.where(v > 1)": [[1], [2]],
    "tf.gather(m, [1, 1], axis=1)": [[2.0, 2.0], [4.0, 4.0]],
    "tf.matmul(m, m, transpose_a=True)": [[10.0, 14.0], [14.0, 20.0]],
    "tf.linalg.band_part(m, 0, -1)": [[1.0, 2.0], [0.0, 4.0]],
    "tf.linalg.triangular_solve(m, m, adjoint=True)": [[-1.25, -1.0], [0.75, 1.0]],
    "tf.concat([tf.shape(m), [], [5]], 0)": [2, 2, 5],
    "tf.zeros(m.shape[:1] + [1])": [[0.0], [0.0]],
    "tf.while_loop(lambda i, x: i < 3, lambda i, x: (i + 1, 2 * x), (0, v))[1]": [8.0, 16.0, 32.0],
    "tf.nest.flatten({'b': m, 'a': (None, v)})[1]": [1.0, 2.0, 4.0],
}


@pytest.mark.parametrize("case", VALUES)
def test_value(case):
    found, expected = evaluate_source(f"{HEADER}result = {case}").data, np.asarray(VALUES[case])
    assert (found.shape, found.dtype.kind) == (expected.shape, expected.dtype.kind)
    np.testing.assert_allclose(found, expected, rtol=1e-12)
