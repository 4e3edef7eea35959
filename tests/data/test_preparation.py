"""Pictures are fitted to the input as the app does it. Pillow and NumPy are the judges."""

import numpy as np
import pytest
from data.feeding import IMAGENET, RAW, assert_fed, complaint, folder_of, model, pixels, tensors
from harness import run_tflpipe
from PIL import Image

WIDE = Image.fromarray(pixels(9, 12, 3)).resize((50, 31), Image.Resampling.BICUBIC)
INPUT = "f32[1,16,16,3]"


def resized(width, height, how=Image.Resampling.BILINEAR):
    return np.array(WIDE.resize((width, height), how), np.float32)


def padded(picture, above, fill):
    return np.pad(picture, [(above, 16 - above - len(picture)), (0, 0), (0, 0)], constant_values=fill)


def four_nearest():
    """Bilinear interpolation between pixel centres, as OpenCV and tf.image.resize have it."""
    values = np.array(WIDE, np.float32)
    for axis in (0, 1):
        places = np.arange(values.shape[axis])
        centres = (np.arange(16) + 0.5) * len(places) / 16 - 0.5
        values = np.apply_along_axis(lambda line, at=centres, xs=places: np.interp(at, xs, line), axis, values)
    return values


PREPARED = {
    "stretch,rgb": resized(16, 16),
    "bgr": resized(16, 16)[..., ::-1],
    "grey": np.array(WIDE.convert("L").resize((16, 16), Image.Resampling.BILINEAR).convert("RGB")),
    "crop": resized(25, 16)[:, 4:20],
    "crop=20": resized(32, 20)[2:18, 8:24],
    "crop=0.8": resized(32, 20)[2:18, 8:24],
    "letterbox": padded(resized(16, 10), 3, 0),
    "[letterbox=top-left, fill=114, BGR]": padded(resized(16, 9), 0, 114)[..., ::-1],
    "filter=bilinear": four_nearest(),
    "filter=bicubic": resized(16, 16, Image.Resampling.BICUBIC),
    "filter=nearest": resized(16, 16, Image.Resampling.NEAREST),
}


@pytest.mark.parametrize("words", PREPARED)
@pytest.mark.parametrize("on_its_side", [False, True])
def test_each_word(tmp_path, words, on_its_side):
    exif = Image.Exif()
    exif[274] = 6 if on_its_side else 1
    folder = folder_of(tmp_path, WIDE.rotate(90 * on_its_side, expand=True), exif=exif)
    made = tensors(tmp_path, INPUT, folder, *RAW, "--prepare", words)["input_0"]
    np.testing.assert_allclose(made[0], PREPARED[words], atol=2)


def test_resized_pixels_are_rounded_to_the_nearest(tmp_path):
    made = tensors(tmp_path, INPUT, folder_of(tmp_path, WIDE), *RAW, "--prepare", "filter=bilinear")["input_0"]
    np.testing.assert_allclose(made[0], four_nearest(), atol=0.51)


def test_a_tall_picture_for_a_wide_input_with_its_channels_first(tmp_path):
    tall = WIDE.transpose(Image.Transpose.TRANSPOSE)
    mean, std = (",".join(map(str, values)) for values in IMAGENET)
    flags = ["--mean", mean, "--std", std, "--prepare", "letterbox,fill=9", "--prepare", "bgr"]
    made = tensors(tmp_path, "f32[1,3,16,21]", folder_of(tmp_path, tall) / "a.png", *flags)["input_0"]
    fitted = np.pad(
        np.array(tall.resize((10, 16), Image.Resampling.BILINEAR)), [(0, 0), (5, 6), (0, 0)], constant_values=9
    )
    expected = (fitted[..., ::-1] - np.array(IMAGENET[0])) / IMAGENET[1]
    np.testing.assert_allclose(made[0], expected.transpose(2, 0, 1), atol=0.03)


def test_diff_and_run_take_the_same_words(tmp_path):
    folder = folder_of(tmp_path, WIDE)
    assert_fed(tmp_path, INPUT, folder, PREPARED["letterbox"], *RAW, "--prepare", "letterbox", within=1.5)

    dark = folder_of(tmp_path, pixels(31, 50, 3) // 4)
    source = model(tmp_path, "m", f"%x = input {INPUT}\n%y = mean %x, [1,2]\noutput %y\n")
    settings = [f"calibration={dark}", "mean=0", "std=1", "prepare=[letterbox, fill=250]"]
    run_tflpipe("run", "int8", source, "-o", tmp_path / "q.tflite", *(f"--set={setting}" for setting in settings))
    np.save(tmp_path / "bright.npy", np.full((1, 16, 16, 3), 240, np.float32))
    run_tflpipe("eval", tmp_path / "q.tflite", "--input", tmp_path / "bright.npy", "-o", tmp_path / "y.npz")
    assert np.load(tmp_path / "y.npz")["output_0"].min() > 64


def test_the_saved_tensors_give_the_same_results(tmp_path):
    for number in (10, 9, 2):
        folder = folder_of(tmp_path, pixels(16, 16, 3, seed=number), f"é {number}.png")
    made = tensors(tmp_path, INPUT, folder, "--std", "255")
    assert [name.decode() for name in made["files"]] == ["é 2.png", "é 9.png", "é 10.png"]
    run_tflpipe("eval", "echo.tfltext", "--input", "in.npz", "-o", "again.npz", cwd=tmp_path)
    for name in ("out.npz", "again.npz"):
        expected = [pixels(16, 16, 3, seed=number) / 255 for number in (2, 9, 10)]
        np.testing.assert_allclose(np.load(tmp_path / name)["output_0"], expected, atol=1e-6)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("leterbox", "did you mean 'letterbox'?"),
        ("rate=16000", "'rate' is for sound, but the samples are pictures"),
        ("crop,letterbox", "only one of 'crop' and 'letterbox'"),
        ("fill=114", "'fill' is for the border of 'letterbox'"),
        ("letterbox,fill=256", "from 0 to 255, not '256'"),
        ("letterbox=left", "centre, center, top-left"),
        ("bgr=false", "'bgr' takes no value"),
        ("crop=8", "leaves no 16 by 16 pixels"),
    ],
)
def test_words_that_cannot_be_meant_are_refused(tmp_path, words, message):
    assert message in complaint(tmp_path, INPUT, folder_of(tmp_path, WIDE), *RAW, "--prepare", words)


def test_arrays_are_not_prepared_as_pictures(tmp_path):
    np.save(tmp_path / "a.npy", pixels(16, 16, 3))
    assert "'bgr' is for pictures" in complaint(tmp_path, INPUT, tmp_path / "a.npy", "--prepare", "bgr")
