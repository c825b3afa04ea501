"""Each case is a stream of runs, so that the state counts. Its type is that of the weights."""

from collections.abc import Sequence

import numpy as np
from builder import CircleOptions, Quantization, Tensor, constant, schema, variable
from draft import CLAMPS, Activation, Draft
from registry import cases
from weights import quantized_weights

RUNS = 3
STORED = ("float32", "int8", "uint8")


def weights(d: Draft, *shape: int) -> Tensor:
    if d.dtype == "float32":
        return floats(d, *shape)
    return quantized_weights(d, shape, d.dtype)


def floats(d: Draft, *shape: int) -> Tensor:
    return constant(d.values(shape, "float32", -1, 1))


def stream(d: Draft, shape: Sequence[int], dtype: str = "float32") -> Tensor:
    d.is_stream = True
    return d.input(d.values([RUNS, *shape], dtype), d.grid(dtype))


def leading_axes(d: Draft, batch: int, time_major: bool) -> list[int]:
    if d.operator in ("RNN", "LSTM"):
        return [batch]
    return [d.integer(1, 4), batch][:: 1 if time_major else -1]


def bounded_activation(d: Draft) -> int:
    """Near 1, the last bit of tanh would decide how a hybrid layer rounds its state."""
    return d.choice([*CLAMPS[2:], *[Activation.TANH] * (d.dtype == "float32")])


def rnn_operands(d: Draft, batch: int, depth: int, units: int) -> list[Tensor]:
    state = variable("float32", [batch, units])
    return [weights(d, units, depth), weights(d, units, units), floats(d, units), state]


@cases("RNN", "UNIDIRECTIONAL_SEQUENCE_RNN", types=STORED, count=3)
def rnn(d: Draft) -> None:
    options = schema.RNNOptionsT() if d.operator == "RNN" else schema.SequenceRNNOptionsT()
    options.fusedActivationFunction = bounded_activation(d)
    options.timeMajor, options.asymmetricQuantizeInputs = d.chance(), d.chance()
    batch, depth, units = d.shape(3, 3)
    x = stream(d, [*leading_axes(d, batch, options.timeMajor), depth])
    d.add([x, *rnn_operands(d, batch, depth, units)], d.output("float32"), options)


def draw_second_input(d: Draft, x: Tensor) -> tuple[Tensor | None, bool]:
    """Also whether it has weights of its own."""
    if d.chance(0.4):
        return None, False
    return stream(d, x.shape), d.chance()


@cases("BIDIRECTIONAL_SEQUENCE_RNN", types=STORED[:2], count=6)
def bidirectional_rnn(d: Draft) -> None:
    options = schema.BidirectionalSequenceRNNOptionsT(
        d.chance(), bounded_activation(d), d.chance(), d.chance()
    )
    options.timeMajor &= d.dtype == "float32"  # LiteRT's hybrid kernel would repeat the sequence.
    batch, depth, *sizes = d.shape(4, 4)
    x = stream(d, [*leading_axes(d, batch, options.timeMajor), depth])
    second, is_weighted = draw_second_input(d, x)
    if not options.timeMajor:  # LiteRT would pass over a second input without weights.
        is_weighted = second is not None
    inputs = [x, *(t for units in sizes for t in rnn_operands(d, batch, depth, units)), second]
    inputs += [weights(d, units, depth) if is_weighted else None for units in sizes]
    d.add(inputs, [d.output("float32") for _ in range(2 - options.mergeOutputs)], options)


@cases("SVDF", types=STORED, count=3)
def svdf(d: Draft) -> None:
    batch, depth, units, rank, memory = d.shape(5, 5, 4)
    filters = units * rank
    inputs = [stream(d, [batch, depth]), weights(d, filters, depth), weights(d, filters, memory)]
    inputs += [floats(d, units) if d.chance() else None]
    inputs += [variable("float32", [batch, filters * memory])]
    d.add(inputs, d.output("float32"), schema.SVDFOptionsT(rank, d.choice(CLAMPS), d.chance()))


@cases("SVDF", types=["int8"], count=4)
def integer_svdf(d: Draft) -> None:
    batch, depth, units, rank, memory = d.shape(5, 5, 4)
    inputs = [
        stream(d, [batch, depth], "int8"),
        quantized_weights(d, [units * rank, depth], "int8"),
        constant(d.values([units * rank, memory], "int16", -999, 999), Quantization(1e-3)),
        constant(d.values([units], "int32"), Quantization(1e-6)),
        variable("int16", [batch, units * rank * memory], Quantization(1e-3)),
    ]
    d.add(inputs, d.output("int8", d.grid(span=30)), schema.SVDFOptionsT(rank, Activation.RELU))


class LstmForm:
    """Which of the optional parts an LSTM has."""

    def __init__(self, d: Draft) -> None:
        self.d = d
        is_plain = d.chance(0.35)
        self.is_coupled, self.has_peepholes, self.has_projection, self.has_norm = (
            not is_plain and d.chance() for _ in range(4)
        )
        self.cells = d.integer(3, 9)
        self.size = d.integer(1, 6) if self.has_projection else self.cells

    def per_gate(self, make, present: bool = True, count: int = 4) -> list[Tensor | None]:
        return [make() if present and (i or not self.is_coupled) else None for i in range(count)]

    def operands(self, depth: int, matrix, vector, bias) -> list[Tensor | None]:
        return [
            *self.per_gate(lambda: matrix(self.cells, depth)),
            *self.per_gate(lambda: matrix(self.cells, self.size)),
            *self.per_gate(lambda: vector(self.cells), self.has_peepholes, 3),
            *self.per_gate(lambda: bias(self.cells)),
            matrix(self.size, self.cells) if self.has_projection else None,
            bias(self.size) if self.has_projection and self.d.chance() else None,
        ]

    def float_operands(self, depth: int) -> list[Tensor | None]:
        def stored(*shape: int) -> Tensor:
            return weights(self.d, *shape)

        return self.operands(depth, stored, stored, lambda size: floats(self.d, size))

    def float_states(self, batch: int) -> list[Tensor]:
        return [variable("float32", [batch, size]) for size in (self.size, self.cells)]


def lstm_options(d: Draft):
    options = {
        "LSTM": schema.LSTMOptionsT,
        "UNIDIRECTIONAL_SEQUENCE_LSTM": schema.UnidirectionalSequenceLSTMOptionsT,
        "BIDIRECTIONAL_SEQUENCE_LSTM": schema.BidirectionalSequenceLSTMOptionsT,
    }[d.operator](Activation.TANH, d.choice([0, 0.8]), d.choice([0, 0.5]))
    options.timeMajor, options.asymmetricQuantizeInputs = d.chance(), d.chance()
    return options


@cases("LSTM", "UNIDIRECTIONAL_SEQUENCE_LSTM", types=STORED[:2], count=10)
def lstm(d: Draft) -> None:
    form, options, (batch, depth) = LstmForm(d), lstm_options(d), d.shape(2, 2)
    options.fusedActivationFunction = d.choice([Activation.TANH] * 3 + [Activation.RELU6])
    inputs = [stream(d, [*leading_axes(d, batch, options.timeMajor), depth])]
    inputs += form.float_operands(depth) + form.float_states(batch)
    inputs += form.per_gate(lambda: floats(d, form.cells)) if form.has_norm else []
    d.add(inputs, d.output("float32"), options)


@cases("UNIDIRECTIONAL_SEQUENCE_LSTM")
def diagonal_lstm(d: Draft) -> None:
    form, options, (batch, depth) = LstmForm(d), lstm_options(d), d.shape(2, 2)
    form.has_projection, form.size, options.diagonalRecurrentTensors = False, form.cells, True
    inputs = [stream(d, [*leading_axes(d, batch, options.timeMajor), depth])]
    inputs += form.float_operands(depth) + form.float_states(batch)
    inputs[5:9] = form.per_gate(lambda: floats(d, form.cells))
    d.add(inputs, d.output(), options)


@cases("BIDIRECTIONAL_SEQUENCE_LSTM", types=STORED[:2], count=6)
def bidirectional_lstm(d: Draft) -> None:
    form, options, (batch, depth) = LstmForm(d), lstm_options(d), d.shape(2, 2)
    options.mergeOutputs = d.chance()
    if options.mergeOutputs and not options.timeMajor:
        batch = 1  # LiteRT looks for the other samples' states in the wrong place.
    x = stream(d, [*leading_axes(d, batch, options.timeMajor), depth])
    second, is_weighted = draw_second_input(d, x)
    inputs = [x, *form.float_operands(depth), *form.float_operands(depth)]
    inputs += [*form.float_states(batch), *form.float_states(batch), second]
    for _ in range(2):
        inputs += form.per_gate(lambda: weights(d, form.cells, depth), is_weighted)
    d.add(inputs, [d.output("float32") for _ in range(2 - options.mergeOutputs)], options)


@cases("LSTM", "UNIDIRECTIONAL_SEQUENCE_LSTM", types=["int8"], count=12)
def integer_lstm(d: Draft) -> None:
    form, options, (batch, depth) = LstmForm(d), lstm_options(d), d.shape(2, 2)
    hidden = grid = d.grid(span=2)
    if form.has_projection:  # LiteRT saturates this on the wrong side, so it must hold all values.
        hidden = Quantization(d.real(0.01, 0.02), d.integer(-20, 20))
    if form.has_peepholes:  # LiteRT takes their length from the output.
        form.size = form.cells

    def vector(size: int) -> Tensor:
        return quantized_weights(d, [size], "int16")

    def bias(size: int) -> Tensor:
        return constant(d.values([size], "int32"), Quantization(1e-4))

    inputs = [stream(d, [*leading_axes(d, batch, options.timeMajor), depth], "int8")]
    inputs += form.operands(depth, lambda *shape: weights(d, *shape), vector, bias)
    inputs += [variable("int8", [batch, form.size], grid)]
    inputs += [variable("int16", [batch, form.cells], Quantization(2.0 ** d.integer(-14, -9)))]
    inputs += form.per_gate(lambda: vector(form.cells), form.has_norm)
    gates = [Tensor("int16", [], d.grid("int16", 32)) for _ in range(4)]
    d.add(inputs, d.output("int8", grid), options, [*gates, Tensor("int8", [], hidden)])


@cases("LSTM", types=("float32", "uint8"), count=4)
def basic_lstm(d: Draft) -> None:
    batch, depth, cells = d.shape(3, 3, 9)
    wide = "int16" if d.dtype == "uint8" else d.dtype
    unit, cell, sums, stored = (
        Quantization(*grid) if d.dtype == "uint8" else None
        for grid in [(2**-7, 128), (2**-11, 0), (2**-12, 0), (0.01, d.integer(100, 150))]
    )
    bias = d.values([4 * cells], "int32" if unit else None)
    inputs = [
        d.input(d.values([batch, depth]), unit),
        d.input(d.values([batch, cells]), unit),
        constant(d.values([4 * cells, depth + cells]), stored),
        constant(bias, unit and Quantization(0.01 / 128)),
        d.input(d.values([batch, cells], wide), cell),
    ]
    outputs = [d.output(d.dtype, unit), d.output(wide, cell)]
    outputs += [d.output(d.dtype, unit), d.output(wide, sums)]
    options = schema.LSTMOptionsT(Activation.TANH, kernelType=schema.LSTMKernelType.BASIC)
    d.add(inputs, outputs, options)


@cases("GRU", count=6)
def gru(d: Draft) -> None:
    """Held to Keras's equations."""
    steps, batch, depth, units = d.shape(4, 4)
    x, state = d.values([steps, batch, depth]), d.values([batch, units], low=-1, high=1)
    recurrent, old_bias = floats(d, 3 * units, units), floats(d, 3 * units)
    fresh_weights, fresh_bias = floats(d, 3 * units, depth), floats(d, 3 * units)
    states = [state]
    for row in x:
        fresh = np.split(row @ fresh_weights.data.T + fresh_bias.data, 3, 1)
        old = np.split(states[-1] @ recurrent.data.T + old_bias.data, 3, 1)
        update, reset = (1 / (1 + np.exp(-fresh[i] - old[i])) for i in range(2))
        states.append(update * states[-1] + (1 - update) * np.tanh(fresh[2] + reset * old[2]))
    returns_all, time_major = d.chance(), d.chance()
    y = np.stack(states[1:] if returns_all else states[-1:])
    if not time_major:
        x, y = x.swapaxes(0, 1), y.swapaxes(0, 1)
    inputs = [d.input(x), recurrent, old_bias, fresh_weights, fresh_bias, d.operand(state)]
    d.add(inputs, d.output(shape=y.shape), CircleOptions(np.int8([0, returns_all, time_major])))
    d.oracle = lambda *_: [y]
