"""LSTM, RNN and SVDF against NumPy and TensorFlow, over several calls so that their state counts."""

import functools
import itertools

import judge
import numpy as np
import pytest
from eval.numpy_net import NumpyNet, judged
from judge import Net, Type

CALLS = 3
BATCH, STEPS, INPUTS, CELLS, PROJECTED = 2, 4, 7, 10, 6
GATES = range(4)


def stacked(calls):
    return [np.stack(values) for values in zip(*calls, strict=True)]


def check(net, folder, steps=0, from_exact=0):
    """Integers may be `steps` from TensorFlow's, and `from_exact` from NumPy's real values."""
    path, calls = net.save(folder / "recurrent.tflite"), [net.sample_inputs(seed) for seed in range(CALLS)]

    def run_tensorflow():
        runner = judge.interpreter(path)
        return stacked(judge.invoke(runner, inputs) for inputs in calls)

    actual = judge.run_evaluator(path, stacked(calls))
    if isinstance(net, NumpyNet):
        assert net.problems(stacked(map(net.call, calls)), actual, from_exact) == [None] * len(actual)
    else:
        assert judge.mismatches(judge.in_child(run_tensorflow), actual, steps=steps) == []
    assert all(len(np.unique(values)) > 5 for values in actual)


class Floats:
    """Makes the operands of float layers, whose weights may be int8."""

    def __init__(self, net, weight_dtype):
        self.net, self.rng, self.weight_dtype = net, np.random.default_rng(2), weight_dtype

    def vector(self, *shape):
        return self.net.constant(self.rng.uniform(-0.7, 0.7, shape), "float32")

    def weights(self, *shape):
        if self.weight_dtype == "float32":
            return self.vector(*shape)
        return self.net.constant(self.rng.integers(-127, 128, shape), "int8", (self.rng.uniform(0.003, 0.006), 0))

    def state(self, size):
        return self.net.variable("float32", [BATCH, size])

    def input(self, time_major=None):
        leading = [BATCH] if time_major is None else [STEPS, BATCH] if time_major else [BATCH, STEPS]
        return self.net.input("float32", [*leading, INPUTS])

    def add(self, kind, inputs, outputs=1, **options):
        self.net.output(*self.net.op(kind, inputs, [Type()] * outputs, **options))


def lstm_weights(make, coupled, peepholes, projects):
    """Inputs 1 to 17 of an LSTM. `make` has a function for each of weights, peephole and bias."""
    size = PROJECTED if projects else CELLS

    def each(gates, operand):
        return [None if coupled and gate == 0 else operand() for gate in gates]

    return [
        *each(GATES, lambda: make["weights"](CELLS, INPUTS)),
        *each(GATES, lambda: make["weights"](CELLS, size)),
        *(each(range(3), lambda: make["peephole"](CELLS)) if peepholes else [None] * 3),
        *each(GATES, lambda: make["bias"](CELLS)),
        *([make["weights"](size, CELLS), make["bias"](size)] if projects else [None] * 2),
    ]


def variants(count):
    return itertools.product([False, True], repeat=count)


def lstms(floats, kind):
    make = {"weights": floats.weights, "peephole": floats.weights, "bias": floats.vector}
    for index, (coupled, peepholes, projects, normalizes) in enumerate(variants(4)):
        options = {} if kind == "LSTM" else {"time_major": index % 3 == 0}
        inputs = [floats.input(**options), *lstm_weights(make, coupled, peepholes, projects)]
        inputs += [floats.state(PROJECTED if projects else CELLS), floats.state(CELLS)]
        inputs += [None if coupled and gate == 0 else floats.vector(CELLS) for gate in GATES if normalizes]
        options |= {"fused_activation_function": "RELU" if index == 5 else "TANH", "cell_clip": index % 3 * 0.4}
        floats.add(kind, inputs, proj_clip=index % 5 * 0.3, asymmetric_quantize_inputs=index % 7 < 3, **options)


def bidirectional_lstms(floats):
    make = {"weights": floats.weights, "peephole": floats.weights, "bias": floats.vector}
    for time_major, merged, projects in variants(3):
        # TensorFlow leaves part of a merged, batch-major output unwritten.
        if merged and not time_major:
            continue
        inputs = [floats.input(time_major)]
        inputs += lstm_weights(make, merged, time_major, projects) + lstm_weights(make, merged, time_major, projects)
        inputs += [floats.state(size) for size in [PROJECTED if projects else CELLS, CELLS] * 2] + [None] * 9
        options = {"time_major": time_major, "merge_outputs": merged, "fused_activation_function": "TANH"}
        floats.add("BIDIRECTIONAL_SEQUENCE_LSTM", inputs, 1 if merged else 2, **options)


def rnns(floats):

    def direction(units):
        return [floats.weights(units, INPUTS), floats.weights(units, units), floats.vector(units), floats.state(units)]

    for time_major, merged in variants(2):
        options = {"fused_activation_function": "TANH" if merged else "RELU", "asymmetric_quantize_inputs": merged}
        floats.add("RNN", [floats.input(), *direction(CELLS)], **options)
        options["time_major"] = time_major
        floats.add("UNIDIRECTIONAL_SEQUENCE_RNN", [floats.input(time_major), *direction(CELLS)], **options)
        # TensorFlow's dynamic-range, time-major kernel for both directions disagrees with its own for one.
        if time_major and floats.weight_dtype == "int8":
            continue
        inputs = [floats.input(time_major), *direction(CELLS), *direction(PROJECTED), None, None, None]
        floats.add("BIDIRECTIONAL_SEQUENCE_RNN", inputs, 1 if merged else 2, merge_outputs=merged, **options)


def svdfs(floats):
    for rank, memory, activation in [(1, 1, "NONE"), (2, 2, "RELU"), (3, 5, "NONE")]:
        filters = CELLS * rank
        inputs = [floats.input(), floats.weights(filters, INPUTS), floats.weights(filters, memory)]
        inputs += [floats.vector(CELLS) if rank > 1 else None, floats.state(filters * memory)]
        floats.add("SVDF", inputs, rank=rank, fused_activation_function=activation, asymmetric_quantize_inputs=rank > 2)


FLOAT_LAYERS = {
    "lstm": functools.partial(lstms, kind="LSTM"),
    "sequence lstm": functools.partial(lstms, kind="UNIDIRECTIONAL_SEQUENCE_LSTM"),
    "bidirectional lstm": bidirectional_lstms,
    "rnn": rnns,
    "svdf": svdfs,
}


@judged(*FLOAT_LAYERS)
def test_float_layers(new_net, form, tmp_path):
    floats = Floats(new_net(), "float32")
    FLOAT_LAYERS[form](floats)
    check(floats.net, tmp_path)


@pytest.mark.judge
@pytest.mark.parametrize("layers", FLOAT_LAYERS)
def test_dynamic_range_layers(layers, tmp_path):
    floats = Floats(Net(), "int8")
    FLOAT_LAYERS[layers](floats)
    check(floats.net, tmp_path)


def integer_lstm(net, rng, kind, coupled, peepholes, projects, normalizes, **clips):
    def constant(dtype, top, scale):
        return lambda *shape: net.constant(rng.integers(-top, top, shape), dtype, (scale * rng.uniform(1, 2), 0))

    make = {
        "weights": constant("int8", 127, 0.004),
        "peephole": constant("int16", 30000, 1e-5),
        "bias": constant("int32", 4000, 4e-5),
    }
    state = (0.012, -7)
    batch = 1 if kind == "LSTM" and peepholes and projects else BATCH
    inputs = [net.input("int8", [batch, INPUTS] if kind == "LSTM" else [batch, STEPS, INPUTS], (0.01, 11))]
    inputs += lstm_weights(make, coupled, peepholes, projects)
    inputs += [net.variable("int8", [batch, PROJECTED if projects else CELLS], state)]
    inputs += [net.variable("int16", [batch, CELLS], (2.0 ** rng.integers(-13, -9), 0))]
    gain = constant("int16", 30000, 2e-5)
    inputs += [gain(CELLS) if normalizes and not (coupled and gate == 0) else None for gate in GATES]
    inner = [Type("int16", [0], (2e-4, 0))] * 4 + [Type("int8", [0], (0.004, 50) if projects else state)]
    options = {"fused_activation_function": "TANH", "cell_clip": 0.8 * peepholes, "proj_clip": 0.9 * coupled}
    net.output(net.op(kind, inputs, Type("int8", [], state), intermediates=inner, **options | clips))


@pytest.mark.judge
@pytest.mark.parametrize(
    ("kind", "forms", "seed", "steps"),
    [
        ("LSTM", list(variants(4)), 3, 0),
        ("UNIDIRECTIONAL_SEQUENCE_LSTM", list(filter(any, variants(4))), 3, 0),
        # The plain form follows TFLite Micro, whose sigmoid differs; test_networks.py holds it to the bit.
        ("UNIDIRECTIONAL_SEQUENCE_LSTM", [[False] * 4] * 8, 4, 1),
    ],
    ids=["one step", "sequence", "plain sequence"],
)
def test_integer_lstm(kind, forms, seed, steps, tmp_path):
    net, rng = Net(), np.random.default_rng(seed)
    for form in forms:
        integer_lstm(net, rng, kind, *form)
    check(net, tmp_path, steps)


@pytest.mark.judge
@pytest.mark.parametrize("clip", ["cell_clip", "proj_clip"])
def test_a_clip_of_less_than_a_step_is_none(clip, tmp_path):
    net = Net()
    integer_lstm(net, np.random.default_rng(3), "LSTM", False, False, True, False, **{clip: 1e-5})
    check(net, tmp_path)


@pytest.mark.parametrize("kind", ["LSTM", "UNIDIRECTIONAL_SEQUENCE_LSTM"])
def test_an_integer_lstm_follows_the_real_one(kind, tmp_path):
    net, rng, state = NumpyNet(), np.random.default_rng(3), (1 / 128, -7)

    def constant(dtype, top, scale):
        return lambda *shape: net.constant(rng.integers(-top, top, shape), dtype, (scale, 0))

    # The kernels take a bias to have the scale of the input times that of its weights.
    make = {"weights": constant("int8", 127, 0.002), "peephole": constant("int16", 30000, 1e-5)}
    make["bias"] = constant("int32", 30000, 0.02 * 0.002)
    for coupled, peepholes in variants(2):
        inputs = [net.input("int8", [BATCH, INPUTS] if kind == "LSTM" else [BATCH, STEPS, INPUTS], (0.02, 11))]
        inputs += lstm_weights(make, coupled, peepholes, projects=False)
        inputs += [net.variable("int8", [BATCH, CELLS], state), net.variable("int16", [BATCH, CELLS], (2**-11, 0))]
        inner = [Type("int16", [0], (2**-12, 0))] * 4 + [Type("int8", [0], state)]
        options = {"fused_activation_function": "TANH", "intermediates": inner}
        net.output(net.op(kind, inputs + [None] * 4, Type("int8", [], state), **options))
    # Half a step is the result's own rounding. The rest is that of the state, which these weights shrink at each step.
    check(net, tmp_path, from_exact=1)


@judged("int8")
def test_integer_svdf(new_net, form, tmp_path):
    net, rng = new_net(), np.random.default_rng(5)
    for rank, memory in [(1, 2), (2, 5)]:
        inputs = [
            net.input(form, [BATCH, INPUTS], (0.01, 9)),
            net.constant(rng.integers(-127, 128, [CELLS * rank, INPUTS]), "int8", (0.005, 0)),
            net.constant(rng.integers(-9000, 9000, [CELLS * rank, memory]), "int16", (1e-4, 0)),
            net.constant(rng.integers(-(10**7), 10**7, CELLS), "int32", (3e-8, 0)),
            net.variable("int16", [BATCH, CELLS * rank * memory], (3e-4, 0)),
        ]
        # LiteRT demands RELU here, and does not apply it.
        options = {"rank": rank, "fused_activation_function": "RELU" if new_net is Net else "NONE"}
        net.output(net.op("SVDF", inputs, Type(form, [], (0.02, -20)), **options))
    # Half a step for the result, and under a tenth for ten states that are each rounded to 3e-4.
    check(net, tmp_path, from_exact=0.6)
