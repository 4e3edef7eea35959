"""Values as a shell hands them over: empty ones are refused, and paths and names are not taken for YAML."""

import shutil

import numpy as np
import pytest
from harness import plugin_folder, run_report

SAMPLE = ("--plugin-path", plugin_folder("sample"))
NAMES = [
    "no",
    "Off",
    "[v2].npy",
    "[v2]",
    "a #1.npy",
    "#1",
    "a: b",
    "{a}",
    "*.npy",
    "&a",
    "!a",
    "'a' b",
    "- a",
    "a ",
    "%a",
]


@pytest.mark.parametrize(
    "words",
    [
        ("run", "micro", "m.tflite", "--set", "ram="),
        ("run", "micro", "m.tflite", "--set", "ram= "),
        ("run", "micro", "m.tflite", "--set", "calibration="),
        ("run", "micro", "m.tflite", "--set", "name=''"),
        ("run", "float16", "m.tflite", "--set", "min_sqnr_db="),
        ("run", "float16", "m.tflite", "--set", "quantize.min_sqnr_db="),
        ("run", "copy", "m.tflite", "--set", "verify.data="),
        ("run", "onnx", "m.tflite", "--set", "shapes={x: }"),
        ("run", "copy", "m.tflite", "-o", ""),
        ("run", "copy", "m.tflite", "-o", "--json"),
        ("run", "copy", "--output=", "m.tflite", "m.tflite"),
        ("run", "copy", "m.tflite", "--dump", ""),
        ("run", "copy", "m.tflite", ""),
        ("validate", "micro", "--set", "ram="),
        ("inspect", "m.tflite", "--target", "litert", "--release", ""),
        ("diff", "m.tflite", "m.tflite", "--input", ""),
        ("status", "-o", ""),
    ],
    ids=" ".join,
)
def test_an_empty_value_is_refused(tflpipe, tmp_path, model, words):
    assert "is empty" in tflpipe(*words, status=2).stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["m.tflite", "source"]


@pytest.mark.parametrize("start", ["", "\ufeff# caf\u00e9\r\n"])
@pytest.mark.parametrize(
    "text",
    [
        "steps: []\nverify:\n  min_sqnr_db: VALUE\n",
        "steps:\n  - echo: {ram: VALUE, count: 1}\n",
        "steps:\n  - echo:\n    when: VALUE\n  - echo\n",
        "steps:\n  - include: micro\n    with:\n      ram: VALUE\n      margin: 0\n",
    ],
)
def test_a_file_must_spell_null_out(tflpipe, tmp_path, start, text):
    for value, status in (("", 2), ("null", 0), ("~", 0)):
        (tmp_path / "p.yaml").write_bytes((start + text.replace("VALUE", value)).encode())
        tflpipe("validate", "p.yaml", *SAMPLE, status=status)


@pytest.mark.parametrize("name", NAMES)
def test_a_path_or_text_arrives_as_typed(tmp_path, model, name):
    (tmp_path / name).touch()
    (tmp_path / "inner.yaml").write_text("params: {f: }\nsteps:\n  - echo: {file: '${f}', text: '<${f}>'}\n")
    (tmp_path / "p.yaml").write_text(
        "params: {f: {default: null}}\nsteps:\n  - drop-one-relu:\n    unless: ${f}\n"
        "  - include: inner.yaml\n    with: {f: '${f}'}\n    when: ${f}\n"
    )
    (step,) = run_report("p.yaml", model, *SAMPLE, "--set", f"f={name}", cwd=tmp_path)["steps"]
    assert (step["details"]["file"], step["details"]["text"]) == (str(tmp_path / name), f"<{name}>")
    settings = ("--set", f"echo.file={name}", "--set", f"echo.text={name}")
    (step,) = run_report("--pass", "echo", model, *SAMPLE, *settings, cwd=tmp_path)["steps"]
    assert (step["details"]["file"], step["details"]["text"]) == (str(tmp_path / name), name)


def test_calibration_named_no_is_data_and_false_is_none(tflpipe, tmp_path, model):
    def passes(value):
        report = run_report("micro", model, "--set", f"calibration={value}", cwd=tmp_path)
        return [step["pass"] for step in report["steps"]]

    assert "no file or folder 'no'" in tflpipe("run", "micro", model, "--set", "calibration=no", status=2).stderr
    with open(tmp_path / "no", "wb") as file:
        np.save(file, np.random.default_rng(0).normal(size=(32, 8)).astype(np.float32))
    assert "quantize" in passes("no")
    assert "quantize" not in passes("false") + passes("null")


@pytest.mark.parametrize("name", ["[v2].txt", "a #1.txt", "a: b.txt"])
def test_a_list_of_paths_takes_one_as_typed(tflpipe, tmp_path, model, name):
    (tmp_path / name).write_text("labels")
    tflpipe("run", "--pass", "set-metadata", model, "--set", f"set-metadata.files={name}")
    assert name.encode() in (tmp_path / "out/m.tflite").read_bytes()


def test_an_input_in_brackets_is_no_list(tflpipe, tmp_path, model):
    (tmp_path / "[a,b]").mkdir()
    shutil.copy(model, tmp_path / "[a,b]")
    tflpipe("run", "copy", "[a,b]", "-o", "[c]")
    assert (tmp_path / "[c]/m.tflite").is_file()
