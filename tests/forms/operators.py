"""Right operators in each form, with the edit that breaks each. `run(x)` calls it, for the real framework."""

EQUINOX = "import equinox as eqx\nimport jax.numpy as jnp\n"
KERAS = "from keras import ops\n"
MLX = "import mlx.core as mx\n"
TF = "import tensorflow as tf\n"

#: The source, what to replace, and what with.
FORMS = {
    "equinox vjp": (
        EQUINOX
        + """
@eqx.filter_custom_vjp
def wave(x, rate=2.0, *, shift=0.5):
    return jnp.cos(rate * x + shift)
@wave.def_fwd
def wave_fwd(perturbed, x, rate=2.0, *, shift=0.5):
    return wave(x, rate, shift=shift), rate * x + shift
@wave.def_bwd
def wave_bwd(angle, g, perturbed, x, rate=2.0, *, shift=0.5):
    return -g * rate * jnp.sin(angle)
def run(x):
    return wave(x, 3.0, shift=0.25)
""",
        "-g * rate",
        "-g",
    ),
    "equinox vjp of a pair": (
        EQUINOX
        + """
@eqx.filter_custom_vjp
def product(pair):
    a, b = pair
    return a * b
@product.def_fwd
def product_fwd(perturbed, pair):
    return product(pair), None
@product.def_bwd
def product_bwd(residuals, g, perturbed, pair):
    a, b = pair
    return g * b, g * a
def run(x):
    return product((x, jnp.sin(x)))
""",
        "g * b, g * a",
        "g * a, g * b",
    ),
    "equinox jvp": (
        EQUINOX
        + """
@eqx.filter_custom_jvp
def grow(x, *, rate=2.0):
    return jnp.exp(rate * x)
@grow.def_jvp
def grow_jvp(primals, tangents, *, rate=2.0):
    (x,), (t,) = primals, tangents
    y = grow(x, rate=rate)
    return y, rate * y * t
def run(x):
    return grow(x, rate=0.5)
""",
        "rate * y * t",
        "y * t",
    ),
    "equinox jvp with a constant": (
        EQUINOX
        + """
@eqx.filter_custom_jvp
def times(a, b):
    return a * b
@times.def_jvp
def times_jvp(primals, tangents):
    a, b = primals
    ta, tb = tangents
    return a * b, (0 if ta is None else ta * b) + (0 if tb is None else tb * a)
def run(x):
    return times(x, jnp.arange(3.0))
""",
        "(0 if tb is None else tb * a)",
        "tb * a",
    ),
    "keras": (
        KERAS
        + """
@ops.custom_gradient
def soft(x):
    def grad(*args, upstream=None):
        if upstream is None:
            (upstream,) = args
        return ops.multiply(upstream, ops.sigmoid(x))
    return ops.log(1 + ops.exp(x)), grad
def run(x):
    return soft(x)
""",
        "sigmoid(x)",
        "sigmoid(-x)",
    ),
    "mlx vjp": (
        MLX
        + """
@mx.custom_function
def decay(x, rate):
    return mx.exp(-rate * x)
@decay.vjp
def decay_vjp(primals, g, y):
    x, rate = primals
    return -rate * y * g, -x * y * g
def run(x):
    return decay(x, mx.sin(x))
""",
        "-x * y",
        "x * y",
    ),
    "mlx with an option": (
        MLX
        + """
@mx.custom_function
def scaled(x, scale=2.0):
    return scale * mx.sin(x)
@scaled.vjp
def scaled_vjp(x, g, y, scale=2.0):
    return g * scale * mx.cos(x)
def run(x):
    return scaled(x, scale=3.0)
""",
        "g * scale",
        "g * 2.0",
    ),
    "mlx with both rules": (
        MLX
        + """
@mx.custom_function
def cube(x):
    return x**3
@cube.vjp
def cube_vjp(x, g, y):
    return 3 * x * x * g
@cube.jvp
def cube_jvp(x, t):
    return 3 * x * x * t
def run(x):
    return mx.jvp(cube, [x], [x])[1][0]
""",
        "3 * x * x * t",
        "2 * x * x * t",
    ),
    "a variable": (
        TF
        + """
weights = tf.Variable([1.5, -2.0, 0.5])
@tf.custom_gradient
def weigh(x):
    def grad(g, variables):
        return tf.reduce_sum(g) * weights + 0 * x, [g * tf.reduce_sum(tf.reshape(x, (-1, 3)), 0)]
    return tf.reduce_sum(weights * x), grad
def run(x):
    return weigh(x)
""",
        "[g * tf",
        "[tf",
    ),
    "a layer's variable": (
        TF
        + """
class Gain(tf.keras.layers.Layer):
    def build(self, shape):
        self.gain = self.add_weight(shape=(), initializer="ones")
    def call(self, x):
        @tf.custom_gradient
        def amplify(x):
            def grad(g, variables=None):
                return g * self.gain, [tf.reduce_sum(g * x)]
            return self.gain * x, grad
        return amplify(x)
def run(x):
    return Gain()(x)
""",
        "g, variables=None",
        "g",
    ),
}
