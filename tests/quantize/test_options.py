"""What the pass promises its user: methods, floors, reports and products. Expected values come from NumPy."""

import numpy as np
import pytest
from quantizing import constant, evaluate, model_from, normal, run, save_inputs, sqnr_db


class Network:
    """Three dense layers. `unevenness` spreads the scales of the first one's channels, which the second undoes."""

    def __init__(self, folder, unevenness=1):
        factors = np.geomspace(1, unevenness, 32, dtype=np.float32)
        self.weights = [
            normal(32, 32, seed=1) * factors[:, None],
            normal(32, 32, seed=2) / factors,
            normal(4, 32, seed=3),
        ]
        self.biases = [normal(32, seed=4) * factors, normal(32, seed=5), normal(4, seed=6)]
        text = "%x = input f32[1,32]\n"
        for index, (source, result) in enumerate([("x", "first"), ("first", "second"), ("second", "scores")]):
            text += (
                f"%w{index} = const {constant(self.weights[index])}\n%b{index} = const {constant(self.biases[index])}\n"
            )
            activation = "NONE" if result == "scores" else "RELU"
            text += f"%{result} = fully_connected %{source}, %w{index}, %b{index} "
            text += f"{{fused_activation_function={activation}}}\n"
        self.folder, self.path = folder, model_from(text + "output %scores\n", folder)
        self.samples = np.random.default_rng(7).random((200, 32), np.float32)
        self.calibration = save_inputs(
            folder / "calibration.npz", self.samples, labels=self.scores(self.samples).argmax(1)
        )

    def scores(self, x):
        for weights, bias in zip(self.weights[:2], self.biases[:2], strict=True):
            x = np.maximum(x @ weights.T + bias, 0)
        return x @ self.weights[2].T + self.biases[2]

    def quantize(self, **options):
        return run(
            "pass", self.path, self.folder / "out" / "net.tflite", **{"calibration": self.calibration, **options}
        )

    def decibels(self, **options):
        unseen = np.random.default_rng(8).random((200, 32), np.float32)
        return sqnr_db(
            self.scores(unseen), evaluate(self.quantize(**options).path, save_inputs(self.folder / "t.npz", unseen))
        )


@pytest.fixture
def net(tmp_path):
    return Network(tmp_path)


@pytest.mark.parametrize(
    "options", [{"mode": "int8"}, {"mode": "int16x8"}, {"mode": "dynamic-range", "calibration": None}]
)
def test_equalisation_rescues_uneven_channels(tmp_path, options):
    net = Network(tmp_path, unevenness=300)
    assert net.decibels(**options) > max(30, net.decibels(**options, equalize=False, min_sqnr_db=-100) + 10)


def test_bias_correction_removes_the_mean_error(net):
    options = {"mode": "int16x8", "equalize": False, "learn_rounding": False}
    assert net.decibels(**options) > net.decibels(**options, correct_bias=False) + 2


def test_values_that_a_later_relu_drops_are_not_taken_for_errors(tmp_path):
    text = "%x = input f32[1,8]\n%w = const f32[8,8]\n%b = const f32[8]\n%h = fully_connected %x, %w, %b\n"
    model = model_from(text + "%y = relu %h\noutput %y\n", tmp_path)
    data = save_inputs(tmp_path / "data.npz", normal(100, 8))
    result = run("pass", model, tmp_path / "int8.tflite", calibration=data)
    assert sqnr_db(evaluate(model, data), evaluate(result.path, data)) > 30
    assert min(layer["sqnr_db"] for layer in result.details["layers"]) > 30


def test_outliers_are_left_out_unless_they_are_real(net):
    clean = net.decibels()
    net.samples[[3, 4, 77]] *= 30
    save_inputs(net.calibration, net.samples)
    assert net.decibels() > clean - 1.5
    assert net.decibels(drop_outliers=False, min_sqnr_db=-100) < clean - 10
    assert "(3, 4, 77)" in net.quantize().stderr


def test_widely_varying_loudness_is_not_taken_for_outliers(net):
    save_inputs(net.calibration, net.samples * np.exp(normal(200, 1)))
    assert "outlier_samples" not in net.quantize().details


def test_a_floor_widens_layers_only_if_it_must(net):
    def decibels_and_types(**options):
        result = net.quantize(**options)
        types = [layer["precision"] for layer in result.details["layers"]]
        return sqnr_db(net.scores(net.samples), evaluate(result.path, net.calibration)), types

    plain, _ = decibels_and_types()
    reached, types = decibels_and_types(min_sqnr_db=plain + 3)
    assert reached >= plain + 3
    assert types.count("int8") < 3 and types.count("float32") < 3
    assert decibels_and_types(min_sqnr_db=plain - 10) == (plain, ["int8"] * 3)


@pytest.mark.parametrize("options", [{"min_sqnr_db": 120}, {"min_sqnr_db": 70, "fallback": "int16"}])
def test_a_floor_out_of_reach_says_what_was_reached(net, options):
    result = net.quantize(status=4, **options)
    assert "out of reach" in result.report["error"]
    assert " dB" in result.report["error"]
    assert not result.path.exists()


def test_a_floor_counts_the_rounding_of_integer_inputs_and_outputs(tmp_path):
    model = model_from("%x = input f32[1,64]\n%s = mul %x, %x\n%y = add %s, %x\noutput %y\n", tmp_path)
    data = save_inputs(tmp_path / "data.npz", normal(50, 64))

    def quantize(**options):
        return run("pass", model, tmp_path / "out.tflite", calibration=data, **options)

    # 255 steps leave any signal under 60 dB, however wide the layers between them are.
    assert quantize(min_sqnr_db=60).details["result"]["sqnr_db"] >= 60
    assert "out of reach" in quantize(min_sqnr_db=60, io="int8", status=4).report["error"]
    assert quantize(mode="int16x8", io="int8").details["result"]["sqnr_db"] < 60


@pytest.mark.parametrize("floor", ["min_agreement", "min_accuracy"])
def test_a_floor_on_the_top_class(tmp_path, floor):
    net = Network(tmp_path, unevenness=3000)
    wanted = net.scores(net.samples).argmax(1)

    def agreement(**options):
        path = net.quantize(equalize=False, min_sqnr_db=-100, **options).path
        return np.mean(evaluate(path, net.calibration).argmax(1) == wanted)

    assert agreement() < 0.97 <= agreement(**{floor: 0.97})


def test_the_report_puts_the_worst_layer_first(tmp_path):
    details = Network(tmp_path, unevenness=300).quantize(equalize=False, min_sqnr_db=-100).details
    assert [layer["name"] for layer in details["layers"]][-1] == "scores"
    sensitivities = [layer["sensitivity_db"] for layer in details["layers"]]
    assert sensitivities == sorted(sensitivities)
    assert sensitivities[0] < sensitivities[-1] - 10
    assert (details["result"]["samples"], details["result"]["held_out"], details["result"]["float_accuracy"]) == (
        40,
        True,
        1,
    )


@pytest.mark.parametrize("options", [{"exclude": "sec*"}, {"include": ["first", "scores"]}])
def test_operators_are_chosen_by_name(net, options):
    assert [entry["name"] for entry in net.quantize(strict=True, **options).details["left_in_float"]] == ["second"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"exclude": "secnod"}, "did you mean 'second'"),
        ({"calibration": None}, "need calibration"),
        ({"mode": "float16", "io": "int8"}, "io can only be float32"),
        ({"mode": "weight-only", "block_size": 32}, "needs weights: int4"),
        ({"mode": "float16", "calibration": None, "min_sqnr_db": 30}, "needs calibration"),
    ],
)
def test_mistaken_options_are_named(net, options, message):
    assert message in net.quantize(status=2, **options).stderr


def test_an_operator_with_no_kernel_is_listed_or_refused(tmp_path):
    model = model_from("%x = input f32[1,4]\n%s = sin %x\n%y = add %s, %x\noutput %y\n", tmp_path)
    data = save_inputs(tmp_path / "data.npz", normal(4, 4))
    result = run("pass", model, tmp_path / "a.tflite", calibration=data)
    assert result.details["left_in_float"] == [{"name": "s", "type": "SIN", "reason": "it has no int8 kernel"}]
    assert "SIN" in run("pass", model, tmp_path / "b.tflite", status=4, calibration=data, strict=True).report["error"]


def test_blocks_follow_weights_that_vary_along_a_row(tmp_path):
    weights, x = normal(8, 128) * np.repeat([1, 0.01], 64), normal(20, 128, seed=1) * np.repeat([0.01, 1], 64)
    model = model_from(
        f"%x = input f32[1,128]\n%w = const {constant(weights)}\n%y = fully_connected %x, %w, _\noutput %y\n", tmp_path
    )
    data = save_inputs(tmp_path / "data.npz", x)

    def decibels(**options):
        packed = run("weight-only", model, tmp_path / "int4.tflite", weights="int4", **options).path
        return sqnr_db(x @ weights.T, evaluate(run("float32", packed, tmp_path / "back.tflite").path, data))

    assert decibels(block_size=32) > 18 > 6 > decibels()


@pytest.mark.parametrize(
    ("size", "is_held", "options"),
    [
        (1e-4, True, {"mode": "float16"}),
        (1e-6, False, {"mode": "float16"}),
        (1e4, True, {"mode": "float16"}),
        (1e5, False, {"mode": "float16"}),
        (1e5, True, {"mode": "weight-only", "weights": "int4", "block_size": 32}),
        (1e6, False, {"mode": "weight-only", "weights": "int4", "block_size": 32}),
    ],
)
def test_weights_that_half_floats_cannot_hold_or_scale_stay_as_they_are(tmp_path, size, is_held, options):
    weights = constant(normal(32, 32) * size)
    model = model_from(
        f"%x = input f32[1,32]\n%w = const {weights}\n%y = fully_connected %x, %w, _\noutput %y\n", tmp_path
    )
    result = run("pass", model, tmp_path / "small.tflite", **options)
    assert ("stays in float32" not in result.stderr) == is_held
    assert (result.path.stat().st_size < model.stat().st_size) == is_held


@pytest.mark.parametrize("stored", ["u8[1,2]<0.5,0>(254,4)", "i8[1,2]<0.5,7>(-2,4)"])
def test_dynamic_range_weights_widen_as_their_kernel_reads_them(tmp_path, stored):
    model = model_from(f"%x = input f32[1,2]\n%y = fully_connected %x, {stored}, _\noutput %y\n", tmp_path)
    widened = run("pass", model, tmp_path / "wide.tflite", mode="float32").path
    rows = save_inputs(tmp_path / "rows.npz", np.eye(2, dtype=np.float32))
    assert evaluate(widened, rows).ravel().tolist() == [-1, 2]


def test_a_large_layer_gives_the_same_before_and_after_its_weights_are_kept_packed(tmp_path):
    weights, x = np.linspace(-1, 1, 515, dtype=np.float32), normal(1, 3, 515)
    text = f"""%x = input f32[3,515]
        %row = const {constant(weights[None])}
        %w = tile %row, [515,1]
        %y = fully_connected %x, %w, _
        output %y"""
    folded = run("optimize", model_from(text, tmp_path), tmp_path / "folded.tflite", max_growth="2MiB")
    assert folded.report["after"]["ops"] == 1
    results = evaluate(folded.path, save_inputs(tmp_path / "x.npz", np.repeat(x, 8, axis=0))).reshape(8, 3, 515)
    assert (results == results[0]).all()
    assert sqnr_db(np.repeat((x[0] @ weights)[:, None], 515, axis=1), results[0]) > 100


def test_each_operator_is_written_as_a_pair(net):
    folder = net.quantize(op_pairs=True, equalize=False).path.with_suffix(".ops")
    names = [f"00{index}_FULLY_CONNECTED.{form}.tflite" for index in (1, 2, 3) for form in ("float", "quantized")]
    assert sorted(path.name for path in folder.iterdir()) == names

    first_layer = np.maximum(net.samples @ net.weights[0].T + net.biases[0], 0)
    assert sqnr_db(first_layer, evaluate(folder / names[0], net.calibration)) > 100
    steps = evaluate(folder / names[1], net.calibration)
    assert steps.dtype == np.int8
    assert np.corrcoef(steps.ravel(), first_layer.ravel())[0, 1] > 0.999


def test_the_bytes_do_not_depend_on_the_number_of_jobs(net, tflpipe):
    for jobs in (1, 3):
        tflpipe(
            "run", "int8", net.path, "-o", f"{jobs}.tflite", "--set", f"calibration={net.calibration}", "--jobs", jobs
        )
    assert (net.folder / "1.tflite").read_bytes() == (net.folder / "3.tflite").read_bytes()
