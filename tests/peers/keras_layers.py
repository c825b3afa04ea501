"""Each function adds a family of Keras layers to a net, with settings away from their defaults."""

import numpy as np

FIRST = {"data_format": "channels_first"}
SAME = {"padding": "same"}


def activations(net):
    k, x = net.layers, net.x(3, 4)
    names = "elu exponential gelu hard_sigmoid linear mish relu relu6 selu sigmoid softmax softplus"
    names += " softsign swish tanh leaky_relu log_softmax"
    if net.is_keras3:
        names += " celu glu hard_shrink hard_swish hard_tanh log_sigmoid soft_shrink sparse_plus"
        names += " sparse_sigmoid squareplus tanh_shrink"
    else:
        net.each(x, k.ThresholdedReLU(0.4))
    net.each(x, *map(k.Activation, names.split()))
    net.each(x, k.ReLU(), k.ReLU(6), k.ReLU(1.5, 0.2, 0.5), k.ReLU(None, 0.1), k.ReLU(threshold=1))
    net.each(x, k.LeakyReLU(), k.LeakyReLU(0.05), k.ELU(0.4), k.PReLU(), k.PReLU(shared_axes=[1]))
    net.each(x, k.Softmax(1), k.Softmax([1, 2]), k.Dense(3, activation=k.LeakyReLU(0.1)))


def convolutions(net):
    k = net.layers
    net.each(
        net.x(9, 4),
        k.Conv1D(3, 3, padding="causal", dilation_rate=2, activation="tanh"),
        k.Conv1D(3, 4, 2, "causal", use_bias=False),
        k.Conv1DTranspose(3, 2, 3),
        k.Conv1DTranspose(3, 3, 2, **SAME),
        k.DepthwiseConv1D(3, 2, depth_multiplier=2, **SAME),
        k.SeparableConv1D(5, 3, dilation_rate=2, depth_multiplier=2),
    )
    net.each(
        net.x(7, 6, 4),
        k.Conv2D(5, (3, 2), (2, 3), activation="relu", **SAME),
        k.Conv2D(6, 3, dilation_rate=(2, 1), groups=2, use_bias=False),
        k.Conv2D(2, (3, 2), activation="softmax", **(FIRST if net.is_keras3 else {})),
        k.DepthwiseConv2D((2, 3), 2, depth_multiplier=3, **SAME),
        k.DepthwiseConv2D(3, dilation_rate=2, use_bias=False),
        k.SeparableConv2D(3, (3, 2), 2, depth_multiplier=2, activation="elu", **SAME),
        k.Conv2DTranspose(3, (4, 3), (2, 3), activation="sigmoid", **SAME),
        k.Conv2DTranspose(3, (3, 1), 2, use_bias=False),
        k.Conv2DTranspose(2, 3, (2, 3), output_padding=(1, 2)),
        k.Conv2DTranspose(2, (3, 4), 2, output_padding=(0, 1), **SAME),
    )
    net.each(
        net.x(4, 5, 3, 4),
        k.Conv3D(3, (2, 3, 2), (2, 1, 2), **SAME),
        k.Conv3D(6, 2, groups=2),
        k.Conv3DTranspose(2, (3, 2, 2), (2, 2, 1), **SAME),
        k.Conv3DTranspose(2, 2, (1, 3, 2)),
    )
    open_image = net.feed(net.values(2, 5, 8, 3), (None, None, 3))
    net.each(open_image, k.Conv2D(2, 3, 2, **SAME), k.Conv2DTranspose(2, 3, 2, **SAME))
    net.each(open_image, k.Conv2DTranspose(2, (3, 2), 2), k.UpSampling2D(), k.CenterCrop(2, 5))


def pools(net):
    for rank, x in enumerate([net.x(9, 4), net.x(7, 6, 4), net.x(4, 5, 3, 4)], 1):
        for kind in ("Max", "Average"):
            pool = getattr(net.layers, f"{kind}Pooling{rank}D")
            net.each(x, pool(2), pool((3, 2, 3)[:rank], (2, 1, 2)[:rank], **SAME))
            whole = getattr(net.layers, f"Global{kind}Pooling{rank}D")
            net.each(x, whole(), whole(keepdims=True, **FIRST))
            if net.is_keras3:
                adaptive = getattr(net.layers, f"Adaptive{kind}Pooling{rank}D")
                net.each(x, pool(2, 1, **FIRST), adaptive((3, 2, 2)[:rank]))


def images(net):
    k, image = net.layers, net.x(7, 6, 3)
    net.each(net.x(9, 4), k.ZeroPadding1D((1, 2)), k.Cropping1D((2, 0)), k.UpSampling1D(3))
    net.each(
        image,
        k.ZeroPadding2D(((0, 1), (2, 3))),
        k.ZeroPadding2D((1, 2), **FIRST),
        k.Cropping2D(((1, 0), (2, 1))),
        k.UpSampling2D((3, 2)),
        k.UpSampling2D((2, 3), interpolation="bilinear", **FIRST),
        k.Resizing(4, 9),
        k.Resizing(10, 5, "nearest"),
        k.Resizing(3, 8, crop_to_aspect_ratio=True),
        k.CenterCrop(4, 3),
        k.CenterCrop(9, 4),
        k.RandomCrop(3, 4),
    )
    amounts = ((1, 0), (0, 2), (1, 1))
    volume = net.x(4, 5, 3, 4)
    net.each(volume, k.ZeroPadding3D(amounts), k.Cropping3D(amounts), k.UpSampling3D((1, 3, 2)))
    if net.is_keras3:
        net.each(image, k.Resizing(4, 9, pad_to_aspect_ratio=True, fill_value=2))


def training_only(net):
    k, image = net.layers, net.x(7, 6, 3)
    names = "Dropout SpatialDropout2D AlphaDropout GaussianDropout GaussianNoise"
    names += " ActivityRegularization RandomBrightness RandomContrast RandomRotation RandomZoom"
    if net.is_keras3:
        names += " CutMix MixUp RandomColorDegeneration RandomElasticTransform RandomErasing"
        names += " RandomGaussianBlur RandomGrayscale RandomHue RandomInvert RandomPerspective"
        names += " RandomSaturation RandomSharpness RandomShear"
        net.each(image, k.AugMix(), k.RandAugment(), k.RandomPosterization(4))
        net.each(image, k.RandomColorJitter(brightness_factor=0.3))
    else:
        names += " RandomHeight RandomWidth"
    net.each(image, *(getattr(k, name)(0.3) for name in names.split()))
    net.each(image, k.Identity(), k.RandomFlip(), k.RandomTranslation(0.2, 0.3))
    net.check(k.SpatialDropout1D(0.5)(net.x(9, 4)), k.SpatialDropout3D(0.5)(net.x(4, 5, 3, 4)))


def weighted(net):
    k, x = net.layers, net.x(3, 5, 4)
    net.each(
        x,
        k.Dense(3, "relu"),
        k.Dense(2, use_bias=False),
        k.EinsumDense("abcd,cde->abe", (3, 2), "tanh", "e"),
        k.EinsumDense("...x,xyz->...zy", (2, 3), bias_axes="zy"),
        k.EinsumDense("abcd,bde->abce", (3, 5, 2), bias_axes="be"),
        k.BatchNormalization(),
        k.BatchNormalization(1, epsilon=0.1, center=False, renorm=True),
        k.BatchNormalization(scale=False),
        k.LayerNormalization(epsilon=0.2),
        k.LayerNormalization([1, 3], center=False),
        k.GroupNormalization(2, epsilon=0.1),
        k.GroupNormalization(-1, 1, scale=False),
        k.UnitNormalization([1, 2]),
        k.Normalization(),
        k.Normalization(2, [1, 2, 3, 4, 5], [5, 4, 3, 2, 1], invert=True),
        k.Normalization(None, 0.5, 3.0),
        k.Rescaling(0.3, -1),
        k.Rescaling([1, 2, 3, 4]),
    )
    ids = net.feed(net.random.integers(0, 6, (2, 5), np.int32))
    net.each(ids, k.Embedding(6, 3), k.CategoryEncoding(7), k.CategoryEncoding(6, "count"))
    net.each(net.feed(np.float32([[2], [0]])), k.Embedding(3, 2), k.CategoryEncoding(3, "one_hot"))
    bounds = [-1.0, 0.0, 0.5]
    net.each(net.x(5), k.Discretization(bounds), k.Discretization(bounds, output_mode="multi_hot"))
    if net.is_keras3:
        from keras.src.applications import convnext, inception_resnet_v2

        net.each(x, k.RMSNormalization(epsilon=0.3), k.RMSNormalization([2, 3]))
        net.each(x, k.LayerNormalization(rms_scaling=True), k.SpectralNormalization(k.Dense(4)))
        net.each(x, convnext.LayerScale(0.1, 4), convnext.StochasticDepth(0.3))
        net.check(inception_resnet_v2.CustomScaleLayer(0.17)([x, k.Dense(4)(x)]))
    else:
        net.each(x, k.LocallyConnected2D(2, (2, 3), (1, 2), activation="tanh"))
        net.each(net.x(7, 2), k.LocallyConnected1D(3, 2, 3, use_bias=False))
        net.each(x, k.BatchNormalization([1, 3]), k.experimental.SyncBatchNormalization())


def structure(net):
    k, x, vector = net.layers, net.x(3, 4), net.x(4)
    y, volume = k.Dense(4)(x), net.x(3, 5, 4)
    net.each(volume, k.Flatten(), k.Flatten(**FIRST), k.Reshape((-1, 6)), k.Permute((3, 1, 2)))
    net.each(net.feed(net.values(2, 6, 4), (None, 4)), k.Flatten(), k.Reshape((-1, 2)))
    net.each(vector, k.RepeatVector(3), k.Flatten())
    net.each([x, y, vector], k.Add(), k.Multiply(), k.Average(), k.Maximum(), k.Minimum())
    net.each([x, y], k.Subtract(), k.Concatenate(), k.Concatenate(1), k.Dot(1), k.Dot(-1, True))
    net.check(k.Dot((1, 2))([vector, x]), k.Dot(1)([vector, vector]), k.Dot((3, 2))([volume, x]))


def recurrent(net):
    k, x, state = net.layers, net.x(5, 3), net.x(4)
    every = {"return_sequences": True, "return_state": True}
    net.each(
        x,
        k.SimpleRNN(4, "relu", use_bias=False, unroll=True),
        k.LSTM(4, "softsign", "hard_sigmoid", go_backwards=True, **every),
        k.GRU(4, reset_after=False, recurrent_dropout=0.2, **every),
        k.RNN([k.LSTMCell(2), k.GRUCell(3), k.SimpleRNNCell(4)], return_sequences=True),
        k.Bidirectional(k.GRU(4, use_bias=False), "ave"),
        k.Bidirectional(k.SimpleRNN(2, return_sequences=True), "mul"),
        k.Bidirectional(k.SimpleRNN(2, return_sequences=True), None),
        k.Bidirectional(k.GRU(2), backward_layer=k.LSTM(3, go_backwards=True)),
        k.TimeDistributed(k.Dense(2)),
    )
    other = k.Dense(4)(state)
    net.check(k.LSTM(4, **every)(x, initial_state=[state, other]))
    net.check(k.Bidirectional(k.GRU(4, **every), "sum")(x, initial_state=[state, other]))
    net.check(k.GRUCell(4)(net.x(3), [state])[0])
    net.each(net.feed(net.values(2, 4, 3), (None, 3)), k.LSTM(2, **every), k.GRU(2))
    net.each(net.x(70, 1), k.SimpleRNN(2, return_sequences=True))
    net.each(net.x(2, 5, 3), k.ConvLSTM1D(2, 2, 2, **every), k.TimeDistributed(k.Conv1D(2, 3)))
    net.each(net.x(2, 4, 3, 2), k.ConvLSTM2D(2, (3, 2), go_backwards=True, **SAME))
    net.each(net.x(2, 3, 3, 2, 2), k.ConvLSTM3D(1, 2))
    if not net.is_keras3:
        net.each(x, k.LSTM(2, time_major=True, return_sequences=True))


def attention(net):
    k, query, value, key = net.layers, net.x(3, 4), net.x(5, 6), net.x(5, 4)
    allowed = net.feed(net.random.random((2, 3, 5)) > 0.3)
    scores = {"return_attention_scores": True}
    net.check(
        k.Attention(use_scale=True)([query, value, key], **scores),
        k.Attention(True, "concat")([key, key], use_causal_mask=True),
        k.AdditiveAttention()([query, key * 2, key]),
        k.MultiHeadAttention(2, 3, 5)(query, value, key, attention_mask=allowed, **scores),
        k.MultiHeadAttention(2, 3, use_bias=False, output_shape=(2, 3))(query, value),
        k.MultiHeadAttention(1, 2, attention_axes=(1, 2))(net.x(3, 2, 4), net.x(2, 5, 3)),
        k.MultiHeadAttention(2, 2, attention_axes=2)(net.x(3, 2, 4), net.x(3, 5, 4)),
    )
    text = net.feed(net.values(2, 4, 3), (None, 3))
    net.check(k.MultiHeadAttention(2, 2)(text, text, use_causal_mask=True))
    if net.is_keras3:
        net.check(
            k.GroupQueryAttention(3, 4, 2)(query, key, use_causal_mask=True, **scores),
            k.MultiHeadAttention(2, 3, use_gate=True, sliding_window=2)(key, value),
        )


def masks(net):
    k = net.layers
    ids = net.feed(np.int32([[0, 3, 0, 1, 2], [4, 1, 2, 0, 0]]))
    values = net.values(2, 5, 3)
    values[0, 1] = values[1, 4] = 2
    words, steps = k.Embedding(5, 3, mask_zero=True)(ids), k.Masking(2.0)(net.feed(values))
    sequences = {"return_sequences": True}
    net.each(
        k.Dropout(0.1)(k.LayerNormalization()(k.Dense(3)(words))),
        k.LSTM(2, return_state=True, **sequences),
        k.GRU(2, go_backwards=True),
        k.Bidirectional(k.SimpleRNN(2, **sequences)),
    )
    net.check(k.SimpleRNN(3, **sequences)(words, initial_state=net.x(3)))
    pair = [words, steps]
    passed_on = [k.Add()(pair), k.Multiply()(pair), k.Maximum()(pair), k.Concatenate()(pair)]
    passed_on += [k.Concatenate(1)(pair), k.Add()([words, net.x(5, 3)])]
    passed_on += [k.SimpleRNN(2, **sequences)(steps), k.TimeDistributed(k.Dense(2))(words)]
    # On copies, since Keras 3 takes the masks off this layer's inputs.
    copies = [k.Dense(3)(x) for x in pair]
    passed_on += [k.MultiHeadAttention(2, 2)(*copies), k.Attention()(pair)]
    passed_on += [k.Conv1D(2, 1)(words), net.keras.Sequential([k.Dense(2)])(words)]
    net.check([[y, k.GlobalAveragePooling1D()(y)] for y in passed_on])


def lookups(net):
    k, ids = net.layers, net.feed(np.int64([[7, 0, -5, 12], [3, 9, 4, 7]]))
    words = {"vocabulary": [12, 7, 3]}
    net.each(ids, k.IntegerLookup(num_oov_indices=3, mask_token=0, **words))
    net.each(ids, k.IntegerLookup(**words), k.IntegerLookup(output_mode="count", **words))


FAMILIES = [activations, convolutions, pools, images, training_only, weighted, structure]
FAMILIES += [recurrent, attention, masks, lookups]
