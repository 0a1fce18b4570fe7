"""Keras on TensorFlow, as source that gradvet interprets and never imports."""

import tensorflow as tf
from _prelude import layer_norm


def _initial(initializer, shape):
    if callable(initializer):
        return initializer(shape)
    if initializer in ("zeros", "zero", "ones", "one"):
        return tf.ones(shape, tf.float32) * float(initializer.startswith("one"))
    assert initializer is None or initializer.endswith(("normal", "uniform"))
    return tf.random.normal(shape, stddev=0.5)


def Constant(value=0.0):
    return lambda shape, dtype=None: tf.ones(shape, tf.float32) * value


def Zeros():
    return Constant(0.0)


def Ones():
    return Constant(1.0)


def RandomNormal(mean=0.0, stddev=0.05, seed=None):
    return lambda shape, dtype=None: tf.random.normal(shape, mean, stddev)


def RandomUniform(minval=-0.05, maxval=0.05, seed=None):
    return lambda shape, dtype=None: tf.random.uniform(shape, minval, maxval)


def get(identifier):
    """Of initializers, regularizers and constraints: each is used as it is given."""
    return identifier


class Layer:
    built = False
    trainable = True
    dtype = compute_dtype = "float32"
    _weights = ()

    def __init__(self, trainable=True, name=None, **options):
        self.trainable, self.name = trainable, name

    def build(self, input_shape):
        pass

    def add_weight(self, name=None, shape=(), initializer=None, dtype=None, trainable=True, **options):
        # Keras 3 takes the shape first.
        shape = name if isinstance(name, (tuple, list)) else shape
        is_learned = trainable and self.trainable
        weight = tf.Variable(_initial(initializer, shape or ()), trainable=is_learned)
        self._weights += (weight,) * is_learned
        return weight

    def add_loss(self, loss):
        pass

    @property
    def trainable_weights(self):
        found = list(self._weights)
        for value in self.__dict__.values():
            for one in value if isinstance(value, list) else [value]:
                found += one.trainable_weights if isinstance(one, Layer) else []
        return found

    trainable_variables = trainable_weights

    def __call__(self, inputs, *args, **kwargs):
        inputs = tf.nest.map_structure(tf.convert_to_tensor, inputs)
        if not self.built:
            self.build(tf.nest.map_structure(lambda x: x.shape, inputs))
            self.built = True
        return self.call(inputs, *args, **kwargs)


class Model(Layer):
    pass


class Sequential(Model):
    def __init__(self, layers=(), name=None):
        self.layers = list(layers)

    def add(self, layer):
        self.layers.append(layer)

    def call(self, inputs, training=None):
        for layer in self.layers:
            inputs = layer(inputs)
        return inputs


class Activation(Layer):
    def __init__(self, activation, **options):
        self.activation = activation

    def call(self, inputs):
        if self.activation in (None, "linear"):
            return inputs
        return (self.activation if callable(self.activation) else getattr(tf.nn, self.activation))(inputs)


class Lambda(Activation):
    pass


class Dense(Layer):
    def __init__(self, units, activation=None, use_bias=True, kernel_initializer=None, **options):
        self.units, self.activation, self.use_bias = units, Activation(activation), use_bias
        self.kernel_initializer = kernel_initializer

    def build(self, input_shape):
        self.kernel = self.add_weight("kernel", (input_shape[-1], self.units), self.kernel_initializer)
        self.bias = self.add_weight("bias", (self.units,), "zeros") if self.use_bias else None

    def call(self, inputs):
        y = tf.tensordot(inputs, self.kernel, 1)
        return self.activation(y + self.bias if self.use_bias else y)


class LayerNormalization(Layer):
    def __init__(self, axis=-1, epsilon=1e-3, name=None):
        assert axis == -1
        self.epsilon = epsilon

    def build(self, input_shape):
        self.gamma = self.add_weight("gamma", (input_shape[-1],), "ones")
        self.beta = self.add_weight("beta", (input_shape[-1],), "zeros")

    def call(self, inputs):
        return layer_norm(inputs, -1, self.epsilon, self.gamma, self.beta)


class Flatten(Layer):
    def call(self, inputs):
        return tf.reshape(inputs, (inputs.shape[0], -1))
