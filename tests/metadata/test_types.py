"""After a change of types, an app that follows TFLITE_METADATA, or copies raw pixels, gets the same results."""

import numpy as np
import pytest
from harness import SHARED, run_report
from metadata.described import CLASSIFIER, IMAGENET, Described, classifier, content, picture

PIXELS = np.random.default_rng(0).integers(0, 256, (16, 6, 6, 3)).astype(np.uint8)
# Each has the same pixels, so that none lies outside the calibrated ranges.
DIM = np.stack([np.roll(PIXELS[0] // 2 + 40, shift, axis=0) for shift in range(16)])
SCALINGS = [{"mean": [127.5], "std": [127.5]}, {"mean": [0], "std": [255]}, {"mean": [-20], "std": [64]}, IMAGENET]


def normalized(pixels, scaling):
    return ((pixels - np.array(scaling["mean"], float)) / scaling["std"]).astype(np.float32)


def pictured(folder, scaling, **changes):
    """The model and what it gives for DIM, which is also to calibrate it, so that ranges do not show the scaling."""
    model = Described(folder, CLASSIFIER, classifier(input_tensor_metadata=[picture(**scaling) | changes]))
    np.save(folder / "dim.npy", normalized(DIM, scaling))
    return model, model.compute(normalized(DIM, scaling))


def assert_close(actual, expected):
    assert np.abs(actual - expected).max() < 0.03 * np.abs(expected).max()


def assert_takes_raw_pixels(model, expected):
    edge = model.inspect()["inputs"][0]
    assert edge["dtype"] == "uint8"
    assert_close(model.compute(DIM), expected)
    steps = edge["quantization"]
    stored = normalized(DIM, model.normalization()) / steps["scales"] + steps["zero_points"]
    np.testing.assert_allclose(stored, DIM, atol=0.01)
    assert model.inputs()[0]["stats"] == {"max": [255], "min": [0]}


@pytest.mark.parametrize("scaling", SCALINGS)
@pytest.mark.parametrize("mode", ["int8", "int16x8"])
def test_quantising_to_uint8_takes_raw_pixels(tmp_path, scaling, mode):
    model, expected = pictured(tmp_path, scaling)
    model.run("quantize", mode=mode, calibration="dim.npy", io="uint8")
    assert_takes_raw_pixels(model, expected)
    assert model.inputs()[0]["description"] == "A photo. It is 6 x 6 pixels."
    if mode == "int8":
        operators = model.inspect()["subgraphs"][0]["operators"]
        assert "float32" not in {op["outputs"][0]["dtype"] for op in operators}
        assert model.outputs()[0]["stats"] == {"max": [255], "min": [0]}


@pytest.mark.parametrize("scaling", SCALINGS)
@pytest.mark.parametrize("io", [None, "float32", "int8"])
def test_set_io_type_to_uint8_takes_raw_pixels(tmp_path, scaling, io):
    model, expected = pictured(tmp_path, scaling)
    if io:
        model.run("quantize", calibration="dim.npy", io=io)
    model.run("set-io-type", input="uint8")
    assert_takes_raw_pixels(model, expected)


def test_channels_first_are_normalised_in_integers(tmp_path):
    model, expected = pictured(tmp_path, IMAGENET)
    model.run("set-io-layout", input="nchw")
    np.save(tmp_path / "dim.npy", normalized(DIM, IMAGENET).transpose(0, 3, 1, 2).copy())
    model.run("quantize", calibration="dim.npy", io="uint8")
    assert_close(model.compute(DIM.transpose(0, 3, 1, 2).copy()), expected)
    assert "DEQUANTIZE" not in {op["type"] for op in model.inspect()["subgraphs"][0]["operators"]}


def test_a_scale_that_would_misread_raw_pixels_is_refused(tmp_path):
    model, _ = pictured(tmp_path, SCALINGS[0])
    assert "raw pixels" in model.run("set-io-type", status=3, input="uint8", scale=1)["error"]
    model.run("fold-normalization", **SCALINGS[0])
    model.run("set-io-type", input="uint8", scale=1)


def test_a_picture_of_unknown_scaling_cannot_become_uint8(tmp_path):
    model, _ = pictured(tmp_path, SCALINGS[0], process_units=[])
    assert "`mean` and `std`" in model.run("quantize", status=2, calibration="dim.npy", io="uint8")["error"]


@pytest.mark.parametrize("scaling", SCALINGS)
def test_the_users_scaling_serves_without_metadata(tmp_path, scaling):
    model = Described(tmp_path)
    expected = model.compute(normalized(DIM, scaling))
    np.save(tmp_path / "pixels.npy", DIM)
    model.run("quantize", calibration="pixels.npy", io="uint8", **scaling)
    assert_close(model.compute(DIM), expected)


def test_scaled_data_that_is_no_pixels_keeps_its_calibrated_steps(tmp_path):
    model = Described(tmp_path)
    np.save(tmp_path / "unit.npy", PIXELS.astype(np.float32) / 255)
    model.run("quantize", calibration="unit.npy", io="uint8", mean=0.5, std=0.5)
    assert model.inspect()["inputs"][0]["quantization"]["scales"][0] < 0.01


UINT8 = "%x = input u8[1,6,6,3]<0.02,100>\n%y = average_pool_2d %x {filter_width=1, filter_height=1}\noutput %y\n"


@pytest.mark.parametrize(
    ("name", "options"),
    [("quantize", {"mode": "float32"}), ("uint8-to-int8", {"io": "float32"}), ("set-io-type", {"input": "float32"})],
)
def test_a_uint8_picture_that_becomes_float_gains_its_normalisation(tmp_path, name, options):
    image = {"content": content("Image"), "stats": {"max": [255], "min": [0]}}
    model = Described(tmp_path, UINT8, {"input_tensor_metadata": [image]}, files={})
    expected = model.compute(PIXELS)
    model.run(name, **options)
    np.testing.assert_allclose(model.compute(normalized(PIXELS, model.normalization())), expected, atol=1e-5)
    assert model.inputs()[0]["stats"] == {"max": [pytest.approx(3.1)], "min": [-2]}


def test_int8_ranges_are_shifted(tmp_path):
    model = Described(tmp_path, UINT8, {"output_tensor_metadata": [{"stats": {"max": [255], "min": [0]}}]}, files={})
    model.run("uint8-to-int8")
    assert model.outputs()[0]["stats"] == {"max": [127], "min": [-128]}


@pytest.mark.parametrize("mode", ["float32", "dynamic-range"])
def test_without_half_weights_a_model_no_longer_asks_for_half_arithmetic(tmp_path, mode):
    model = Described(tmp_path, "%x = input f32[1,4]\n%w = dequantize f16[4](1,2,3,4)\n%y = mul %x, %w\noutput %y\n")
    model.run("set-metadata", entries={"reduced_precision_support": "fp16accfp16", "owner": "Ada"})
    model.run("quantize", mode=mode)
    assert [entry["name"] for entry in model.inspect()["metadata"]] == ["owner"]


@pytest.mark.corpus
def test_a_real_entry_is_rewritten_with_all_its_fields(tmp_path):
    model = Described(tmp_path)
    model.path.write_bytes((SHARED / "models/vision/ssd_mobilenet_v1_coco_uint8.tflite").read_bytes())
    expected, files = model.root(), model.files()
    assert expected["subgraph_metadata"][0]["output_tensor_metadata"][0]["content"]["content_properties"] == {
        "index": [1, 0, 3, 2],
        "type": "BOUNDARIES",
    }
    run_report("float32", model.path, "-o", tmp_path / "float.tflite")
    model.path = tmp_path / "float.tflite"
    expected["subgraph_metadata"][0]["input_tensor_metadata"][0] |= {
        "description": "Input image to be detected. The expected image is 300 x 300, with three channels "
        "(red, blue, and green) per pixel.",
        "process_units": [{"options_type": "NormalizationOptions", "options": {"mean": [128], "std": [128]}}],
        "stats": {"max": [pytest.approx(127 / 128, abs=1e-6)], "min": [-1]},
    }
    assert (model.root(), model.files()) == (expected, files)
