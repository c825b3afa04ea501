"""Operators between layers: keras.ops in Keras 3, and TensorFlow's functions in Keras 2."""

import numpy as np
import tensorflow as tf


def python_operators(net):
    x, y = net.x(3, 4), net.x(1, 4)
    net.check(
        x + y, 2 - x, x * 0.5, x / y, 3 / x, -x, abs(x), x**2, abs(x) ** 1.3, x // 0.7, x % 0.7
    )
    net.check(x < y, x <= 0.2, x > y, x >= 0, (x > 0) & (y > 0), (x > 0) | (y > 0), ~(x > 0))
    net.check(x + np.float32([1, 2, 3, 4]), x @ net.x(4, 2), x @ net.values(4, 2))
    net.check(x[:, 1], x[:, ::-1, 1:3], x[:, None, -2:], x[..., -1], x[0])


def by_name(module, names, *arguments, **keywords):
    return [getattr(module, name)(*arguments, **keywords) for name in names.split()]


def keras_ops(net):
    ops, x, y, image = net.keras.ops, net.x(3, 4), net.x(1, 4), net.x(4, 6, 4)
    ids = net.feed(np.int32([[2, 0], [1, -1]]))
    net.check(
        by_name(ops, "abs sign ceil cos erf floor sin reciprocal square round copy exp tanh", x),
        by_name(ops, "log log2 log10 log1p rsqrt sqrt", abs(x)),
        by_name(ops, "relu relu6 sigmoid silu gelu hard_sigmoid softplus stop_gradient", x),
        by_name(ops, "ones_like zeros_like ravel transpose flip argmax cumsum", x),
        by_name(ops, "maximum minimum true_divide arctan2 equal not_equal", x, y),
        by_name(ops, "sum mean max min amax amin prod var std logsumexp", x, 1, keepdims=True),
        by_name(ops, "sum average argmin softmax log_softmax normalize cumsum flip", x, 1),
        by_name(ops, "all any", x > 0, (1, 2)),
        by_name(ops, "leaky_relu elu celu soft_shrink hard_shrink squareplus", x, 0.7),
        by_name(ops, "concatenate stack", [x, x * 2], -2),
        by_name(ops, "space_to_depth depth_to_space", image, 2),
        net.keras.activations.relu(x, 0.1, 2.0, 0.3),
        [ops.threshold(x, 0.5, -1.0), ops.glu(x), ops.round(x, 1), ops.logical_xor(x > 0, y > 0)],
        [ops.divide_no_nan(x, ops.relu(y)), ops.clip(x, -0.5, 2), ops.clip(x, 0, float("inf"))],
        [ops.where(x > 0, y, 2.0), ops.cast(x, "int32"), ids * 0.5, ids + 1, ops.top_k(x, 2)],
        [ops.dot(x, net.values(4)), ops.einsum("bij,bkj->bki", x, y), ops.reshape(x, (-1, 2, 6))],
        [ops.transpose(x, (0, 2, 1)), ops.swapaxes(x, 1, -1), ops.moveaxis(image, -1, 1)],
        [ops.expand_dims(x, (1, -1)), ops.squeeze(y, 1), ops.unstack(x, axis=1)],
        [ops.split(x, 2, -1), ops.split(x, [1, 3], 2), ops.slice(x, (0, 1, 1), (1, 2, 2))],
        ops.pad(x, ((0, 0), (1, 2), (0, 1)), constant_values=3),
        ops.pad(x, ((0, 0), (1, 2), (0, 1)), "reflect"),
        [
            ops.tile(x, (2, 3)),
            ops.repeat(x, 2, 1),
            ops.take(x, ids, 2),
            ops.roll(x, (1, -3), (1, 2)),
        ],
        [
            ops.broadcast_to(y, (2, 5, 4)),
            ops.convert_to_tensor(x),
            ops.one_hot(abs(ids), 3, 1),
            ops.image.resize(image, (7, 3)),
        ],
    )


def tensorflow_functions(net):
    x, y, image = net.x(3, 4), net.x(1, 4), net.x(4, 6, 4)
    ids, batch = net.feed(np.int32([[2, 0], [1, 1]])), tf.shape(x)[0]
    reductions = "sum mean max min prod variance std logsumexp".replace(" ", " reduce_")
    net.check(
        by_name(tf.math, "sign ceil cos erf floor sin reciprocal square round exp tanh", x),
        by_name(tf.math, "log log1p rsqrt sqrt", abs(x)),
        by_name(tf.nn, "relu relu6 sigmoid silu gelu elu selu softplus softsign leaky_relu", x),
        by_name(tf, "identity stop_gradient ones_like zeros_like transpose argmax cumsum", x),
        by_name(
            tf.math, "not_equal subtract maximum minimum divide squared_difference equal", x, y
        ),
        by_name(tf.math, "reduce_" + reductions, x, 1, keepdims=True),
        by_name(tf.math, "argmin softmax log_softmax l2_normalize", x, 1),
        by_name(tf, "reduce_all reduce_any", x > 0, (1, 2)),
        by_name(tf, "concat stack", [x, x * 2], -2),
        by_name(tf.nn, "space_to_depth depth_to_space", image, 2),
        [tf.nn.gelu(x, True), tf.math.divide_no_nan(x, tf.nn.relu(y)), tf.add_n([x, x * 3])],
        [tf.clip_by_value(x, -0.5, 2), tf.where(x > 0, y, 2.0), tf.cast(x, "int32")],
        [tf.math.top_k(x, 2), tf.matmul(x, y, transpose_b=True), tf.reshape(x, (batch, 2, -1))],
        [
            tf.transpose(x, (0, 2, 1)),
            tf.expand_dims(x, -2),
            tf.squeeze(y, 1),
            tf.unstack(x, axis=1),
        ],
        [tf.split(x, 2, -1), tf.split(x, [1, 3], 2), tf.slice(x, (0, 1, 1), (-1, 2, 2))],
        tf.strided_slice(x, (0, 0, 3), (0, 3, 0), (1, 2, -1), end_mask=1),
        tf.pad(x, ((0, 0), (1, 2), (0, 1)), constant_values=3),
        tf.pad(x, ((0, 0), (1, 2), (0, 1)), "SYMMETRIC"),
        [
            tf.tile(x, (1, 2, 3)),
            tf.repeat(x, 2, 1),
            tf.gather(x, ids, batch_dims=1),
            x[: batch - 1],
        ],
        [tf.reverse(x, [1]), tf.roll(x, 1, 2), tf.cumsum(x, 1, True, True)],
        [tf.broadcast_to(y, (batch, 5, 4)), tf.one_hot(ids, 3, 2.0, -1.0, 1)],
        [tf.image.resize(image, (7, 3)), tf.image.resize(image, tf.shape(x)[1:], "nearest")],
    )


def functions(net):
    (keras_ops if net.is_keras3 else tensorflow_functions)(net)
