"""Each task's score, against NumPy's on the outputs of the two models."""

import json

import numpy as np
import pytest
from harness import run_tflpipe
from quantizing import model_from, normal, save_inputs, sqnr_db

SAMPLES = 12
SIDE = 64


class Coarse:
    """A model that gives out its inputs, and a copy that rounds them to 255 steps between -limit and limit."""

    def __init__(self, folder, arrays, limit, tail=None):
        self.folder = folder
        text = f"%picture = input f32[1,{SIDE},{SIDE},3]\n"
        for index, array in enumerate(arrays):
            text += f"%x{index} = input f32{[1, *array.shape[1:]]}\n%y{index} = mul %x{index}, 1.0\n"
        tail = tail or "output " + ", ".join(f"%y{index}" for index in range(len(arrays)))
        self.model = model_from(text + tail, folder)
        inputs = [normal(len(arrays[0]), SIDE, SIDE, 3), *(array.astype(np.float32) for array in arrays)]
        self.data = save_inputs(folder / "data.npz", *inputs)
        ends = [np.stack([np.full_like(array[0], end) for end in (-limit, limit)]) for array in inputs]
        self.calibration = save_inputs(folder / "ends.npz", *ends)

    def run(self, task, status=0, **verify):
        quantize = {"calibration": str(self.calibration), "min_sqnr_db": -200, "fit_ranges": False, "state": "none"}
        verify = {"data": str(self.data), "task": task, "min_sqnr_db": -200, "state": "none", **verify}
        settings = [
            f"--set={step}.{key}={json.dumps(value)}"
            for step, values in [("quantize", quantize), ("verify", verify)]
            for key, value in values.items()
        ]
        output = self.folder / "m.tflite"
        return run_tflpipe("run", "--pass", "quantize", self.model, "-o", output, *settings, status=status)

    def score(self, task):
        self.run(task, worst_samples=4)
        self.verification = json.loads((self.folder / "m.report.json").read_text())["verification"]
        assert self.verification["samples"] == SAMPLES
        return self.verification["task"]["score"]

    def outputs(self):
        """Of the original and of the copy."""
        for model in (self.model, self.folder / "m.tflite"):
            run_tflpipe("eval", model, "--input", self.data, "-o", self.folder / "out.npz")
            with np.load(self.folder / "out.npz") as arrays:
                yield [arrays[f"output_{index}"] for index in range(len(arrays))]


def assert_scored(score, expected):
    assert 0.1 < expected < 0.99, "the rounding must cost something, and not all"
    assert score == pytest.approx(expected, abs=1e-6)


def uniform(low, high, *shape, seed=0):
    return np.random.default_rng(seed).uniform(low, high, (SAMPLES, *shape))


def iou(a, b):
    shared = np.clip(np.minimum(a[2:], b[2:]) - np.maximum(a[:2], b[:2]), 0, None).prod()
    return shared and shared / ((a[2:] - a[:2]).prod() + (b[2:] - b[:2]).prod() - shared)


def suppressed(corners, scores, threshold, overlap):
    kept = []
    for row in np.argsort(-scores.max(1), kind="stable"):
        if scores[row].max() > threshold and all(iou(corners[row], box) < overlap for box, _ in kept):
            kept.append((corners[row], scores[row].argmax()))
    return kept


def f1(decode, originals, results, threshold=0.4, overlap=0.45):
    def recall(ours, theirs):
        found = []
        for own, other in zip(zip(*ours, strict=True), zip(*theirs, strict=True), strict=True):
            others = suppressed(*decode(*other), threshold - 0.1, overlap)
            for box, kind in suppressed(*decode(*own), threshold, overlap):
                found.append(any(kind == its_kind and iou(box, its_box) >= 0.5 for its_box, its_kind in others))
        return np.mean(found)

    return 2 / (1 / recall(originals, results) + 1 / recall(results, originals))


def corners(centres, sizes):
    return np.hstack([centres - sizes / 2, centres + sizes / 2])


def cells(*levels):
    """The column, row and stride of each anchor."""
    return np.array(
        [
            (x, y, stride)
            for stride, count in levels
            for y in range(-(-SIDE // stride))
            for x in range(-(-SIDE // stride))
            for _ in range(count)
        ]
    )


def sigmoid(logits):
    return 1 / (1 + np.exp(-logits))


def rare_scores(rows, classes):
    return uniform(0, 1, rows, classes, seed=1) ** 12


def decoded_rows(rows):
    return np.concatenate([uniform(0, 8, rows, 2), uniform(0.3, 1, rows, 2, seed=2), rare_scores(rows, 3)], -1)


def yolox():
    grid = cells((8, 1), (16, 1), (32, 1))
    head = np.concatenate([uniform(-1, 1, 84, 4), rare_scores(84, 1), uniform(0, 1, 84, 3, seed=2)], -1)

    def decode(y):
        return corners((y[:, :2] + grid[:, :2]) * grid[:, 2:], np.exp(y[:, 2:4]) * grid[:, 2:]), y[:, 4:5] * y[:, 5:]

    return ["layout=yolox"], [head], 40, decode, {}


def blazeface():
    grid = cells((8, 2), (16, 6))

    def decode(logits, y):
        return corners(y[:, :2] + (grid[:, :2] + 0.5) * grid[:, 2:], y[:, 2:4]), sigmoid(logits)

    heads = [uniform(-30, 3, 224, 1, seed=1), uniform(2, 9, 224, 16)]
    return ["layout=blazeface"], heads, 150, decode, {"threshold": 0.6, "overlap": 0.3}


def centres_with_channels_first():
    def decode(y):
        return corners(y.T[:, :2], y.T[:, 2:4]), y.T[:, 4:]

    return ["layout=cxcywh"], [decoded_rows(120).transpose(0, 2, 1)], 20, decode, {}


def centres_with_objectness():
    def decode(y):
        return corners(y[:, :2], y[:, 2:4]), y[:, 4:5] * y[:, 5:]

    rows = decoded_rows(60)
    rows[..., 5:] = uniform(0, 1, 60, 2, seed=3)
    return ["layout=cxcywh", "objectness"], [rows], 20, decode, {}


def corners_beside_scores():
    rows = decoded_rows(40)
    boxes = np.concatenate([rows[..., :2], rows[..., :2] + rows[..., 2:4]], -1)
    words = ["layout=xyxy", "threshold=0.5", "overlap=0.2"]
    return words, [boxes, rows[..., 4:]], 20, lambda *outputs: outputs, {"threshold": 0.5, "overlap": 0.2}


@pytest.mark.parametrize(
    "case", [yolox, blazeface, centres_with_channels_first, centres_with_objectness, corners_beside_scores]
)
def test_boxes_are_found_again(tmp_path, case):
    words, heads, limit, decode, thresholds = case()
    pair = Coarse(tmp_path, heads, limit)
    assert_scored(pair.score(["boxes", *words]), f1(decode, *pair.outputs(), **thresholds))


def test_numbered_boxes_are_taken_as_the_model_gives_them(tmp_path):
    # Steps of 0.08 leave the second box no width. Suppression would hide the third, and the last is too weak.
    rows = [[0, 0, 4, 4, 0.9, 7], [0, 0, 0.03, 4, 0.8, 2], [0, 0, 4, 4, 0.7, 3], [5, 5, 9, 9, 0.1, 3]]
    pair = Coarse(tmp_path, [np.tile(rows, (SAMPLES, 1, 1))], 10)
    assert pair.score(["boxes", "layout=xyxy", "numbered"]) == pytest.approx(2 / 3)
    assert [box["class"] for box in pair.verification["worst_samples"][0]["result"]["boxes"]] == [7, 2, 3]


def test_an_ssd_box_lies_on_its_anchor(tmp_path):
    # The second anchor of the first cell at stride 32 has the scale 0.35 and is twice as wide as high.
    logits = np.full((SAMPLES, 96, 3), -9.0)
    logits[..., 0], logits[:, 49, 2] = 5, 2
    offsets = np.zeros((SAMPLES, 96, 4))
    offsets[:, 49] = [1, 2, 0, 5 * np.log(0.5)]
    pair = Coarse(tmp_path, [offsets, logits], 10)
    assert pair.score(["boxes", "layout=ssd"]) == 1
    (box,) = pair.verification["worst_samples"][0]["original"]["boxes"]
    width, height = 350 * 2**0.5, 350 / 2**0.5
    x, y = 250 + 0.2 * width, 250 + 0.1 * height
    expected = [x - width / 4, y - height / 2, x + width / 4, y + height / 2, 2]
    assert [box[key] for key in ("left", "top", "right", "bottom", "class")] == pytest.approx(expected, abs=0.6)


def test_a_model_that_chooses_is_scored_on_its_own_choices(tmp_path):
    tail = "%class = arg_max %y0, 1 {output_type=INT32}\noutput %class"
    pair = Coarse(tmp_path, [uniform(0, 1, 20)], 20, tail)
    score = pair.score("classes")
    (original,), (result,) = pair.outputs()
    assert_scored(score, np.mean(original == result))


def test_classes_are_scored_against_labels(tmp_path):
    scores = uniform(0, 1, 20)
    labels = np.where(np.arange(SAMPLES) < 3, scores.argmin(1), scores.argmax(1))
    pair = Coarse(tmp_path, [scores], 10)
    assert "needs data with labels" in pair.run(["classes", "labels"], status=2).stderr
    np.savez(pair.data, **dict(np.load(pair.data)), labels=labels)
    score = pair.score(["classes", "labels"])
    _, (result,) = pair.outputs()
    assert_scored(score, np.mean(result.argmax(1) == labels))
    assert "the original has 75.0%" in pair.verification["task"]["text"]


@pytest.mark.parametrize(
    ("values", "classes_of"),
    [
        (uniform(0, 1, 16, 16, 1), lambda y: y > 0.5),
        (uniform(-3, 3, 1, 16, 16), lambda y: y > 0),
        (uniform(0, 1, 16, 16, 21), lambda y: y.argmax(3)),
        (uniform(0, 1, 5, 16, 16), lambda y: y.argmax(1)),
    ],
    ids=["probabilities", "logits", "classes", "classes first"],
)
def test_masks_overlap(tmp_path, values, classes_of):
    pair = Coarse(tmp_path, [values], 27)
    score = pair.score("mask")
    a, b = (classes_of(outputs[0]) for outputs in pair.outputs())
    shared = np.sum((a == b) & (a != 0))
    assert_scored(score, shared / (np.sum(a != 0) + np.sum(b != 0) - shared))


@pytest.mark.parametrize(
    ("words", "marks", "limit", "within"),
    [
        (["values=3"], uniform(0, SIDE, 30), 200, SIDE / 100),
        ([], uniform(0, 1, 1, 17, 3), 3, 0.01),
        (["within=0.3"], uniform(0, SIDE, 10, 3), 100, 0.3),
    ],
    ids=["pixels", "shares", "own distance"],
)
def test_landmarks_stay_in_place(tmp_path, words, marks, limit, within):
    pair = Coarse(tmp_path, [marks], limit)
    score = pair.score(["landmarks", *words])
    (original,), (result,) = pair.outputs()
    errors = np.linalg.norm((original - result).reshape(-1, 3)[:, :2], axis=1)
    assert_scored(score, np.mean(errors <= within))
    assert f"mean error {errors.mean():.3g}" in pair.verification["task"]["text"]


def test_heat_maps_keep_their_peaks(tmp_path):
    pair = Coarse(tmp_path, [normal(SAMPLES, 8, 8, 5)], 60)
    score = pair.score("landmarks")
    a, b = (np.stack(np.divmod(outputs[0].reshape(SAMPLES, 64, 5).argmax(1), 8)) for outputs in pair.outputs())
    assert_scored(score, np.mean(np.abs(a - b).max(0) <= 1))


def test_audio_is_scored_and_gated_in_decibels(tmp_path):
    pair = Coarse(tmp_path, [normal(SAMPLES, 256)], 20)
    score = pair.score("audio")
    expected = sqnr_db(*(outputs[0] for outputs in pair.outputs()))
    assert score == pytest.approx(expected, abs=1e-3)
    assert f"audio SNR {expected:.1f} dB" in pair.run("audio", min_score=expected - 0.1).stdout
    assert "but min_score is" in pair.run("audio", min_score=expected + 0.1, status=4).stderr


def test_the_worst_samples_come_first(tmp_path):
    loudness = np.array([5, 4, 0.5, 3, 6, 7, 0.2, 8, 1, 9, 2, 10])
    pair = Coarse(tmp_path, [np.sin(np.arange(256)) * loudness[:, None]], 20)
    pair.score("audio")
    assert [sample["index"] for sample in pair.verification["worst_samples"]] == [6, 2, 8, 10]
    # Unless asked, a report holds nothing of the user's data.
    pair.run("audio")
    assert "worst_samples" not in json.loads((tmp_path / "m.report.json").read_text())["verification"]


def test_samples_with_no_box_meet_no_floor(tmp_path):
    pair = Coarse(tmp_path, [uniform(0, 0.2, 10, 6)], 1)
    assert pair.score(["boxes", "layout=xyxy"]) is None
    assert "neither model finds a box" in pair.run(["boxes", "layout=xyxy"], min_score=0.5, status=4).stderr


@pytest.mark.parametrize(
    ("task", "more", "message"),
    [
        ("boxs", {}, "did you mean 'boxes'?"),
        ("boxes", {}, "layout="),
        (["boxes", "layuot=xyxy"], {}, "did you mean 'layout='?"),
        (["boxes", "layout=yolox"], {}, "10 rows, which are not this layout's anchors"),
        (["boxes", "layout=yolox", "grid=8x"], {}, "such as 8x2+16x6"),
        (["boxes", "layout=xyxy", "threshold=40"], {}, "from 0 to 1"),
        (["boxes", "layout=xyxy"], {}, "add the word numbered"),
        (["mask", "output=z"], {}, "'z'"),
        ("landmarks", {}, "values=3"),
        ("classes", {"min_score": 95}, "did you mean 95%?"),
        (None, {"min_score": 0.9}, "min_score needs a task"),
    ],
)
def test_words_that_do_not_suit_are_refused(tmp_path, task, more, message):
    assert message in Coarse(tmp_path, [uniform(0, 9, 10, 6)], 10).run(task, status=2, **more).stderr
