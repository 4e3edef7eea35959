"""The pipeline language: params, includes, conditions, repeats, typed options, and what each mistake says."""

import json

import pytest
from harness import plugin_folder, run_report

SAMPLE = ("--plugin-path", plugin_folder("sample"))


@pytest.fixture
def run(tmp_path, model):
    def run_text(text, *arguments, **options):
        (tmp_path / "p.yaml").write_bytes(text.encode())
        return run_report("p.yaml", model, *SAMPLE, *arguments, cwd=tmp_path, **options)

    return run_text


def passes(report):
    return [step["pass"] for step in report["steps"]]


def test_options_have_their_types(run):
    text = "steps:\n  - echo: {text: 12, count: 0x3, mode: small, ram: 1.5 KiB, shapes: {0: [1, 2], b: 3}}"
    assert run(text)["steps"][0]["details"] == {
        "text": "12",
        "count": 3,
        "mode": "small",
        "ram": 1536,
        "0": [1, 2],
        "b": [3],
    }


def test_params_fill_options_and_null_takes_the_default(run):
    text = (
        "params:\n  who: {default: null}\n  n: {default: 2}\nsteps:\n  - echo:\n      text: ${who}\n      count: ${n}\n"
    )
    assert run(text)["steps"][0]["details"] == {"text": "hello", "count": 2, "mode": "fast"}
    assert run(text, "--set", "who=a b", "--set", "n=5")["steps"][0]["details"] == {
        "text": "a b",
        "count": 5,
        "mode": "fast",
    }
    assert run(text, "--set", "echo.count=7")["steps"][0]["details"]["count"] == 7


def test_a_param_can_be_part_of_a_text(run):
    text = "params: {n: {default: 2}}\nsteps:\n  - echo:\n      text: take ${n} of ${n}\n"
    assert run(text)["steps"][0]["details"]["text"] == "take 2 of 2"


@pytest.mark.parametrize(
    ("value", "expected"), [("null", "drop-one-relu"), ("false", "drop-one-relu"), ("0", "echo"), ("x", "echo")]
)
def test_when_and_unless(run, value, expected):
    text = "params: {go: {default: null}}\nsteps:\n  - echo:\n    when: ${go}\n  - drop-one-relu:\n    unless: ${go}\n"
    assert passes(run(text, "--set", f"go={value}")) == [expected]


def test_a_switch_takes_only_true_or_false(tflpipe, tmp_path):
    (tmp_path / "p.yaml").write_text("params: {go: {default: true}}\nsteps:\n  - echo:\n    when: ${go}\n")
    assert "'flase'" in tflpipe("validate", "p.yaml", *SAMPLE, "--set", "go=flase", status=2).stderr


def test_repeat_runs_until_nothing_changes(run):
    report = run("steps:\n  - repeat: [drop-one-relu]")
    assert [step["changes"] > 0 for step in report["steps"]] == [True, True, True, False]
    assert report["after"]["ops"] == 3


def test_nested_repeats_are_bounded_together(run):
    report = run("steps:\n  - repeat:\n    - repeat:\n      - repeat: [rename-again]")
    assert len(report["steps"]) == 32
    assert "rename-again" in report["warnings"][0]


def test_paths_count_from_the_file_that_holds_them(run, tmp_path):
    (tmp_path / "lib").mkdir()
    for name in ("lib/own", "outer", "caller"):
        (tmp_path / name).touch()
    (tmp_path / "lib/inner.yaml").write_text("params: {f: {default: own}}\nsteps:\n  - echo:\n      file: ${f}\n")
    text = "params: {f: {default: null}}\nsteps:\n  - include: lib/inner.yaml\n    with:\n      f: ${f}\n"
    assert run(text)["steps"][0]["details"]["file"] == str(tmp_path / "lib/own")
    assert run(text.replace("null", "outer"))["steps"][0]["details"]["file"] == str(tmp_path / "outer")
    report = run_report(tmp_path / "lib/inner.yaml", "m.tflite", *SAMPLE, "--set", "f=caller", cwd=tmp_path)
    assert report["steps"][0]["details"]["file"] == str(tmp_path / "caller")


def test_a_pipeline_names_its_own_plugins(tflpipe, tmp_path, model):
    (tmp_path / "p").mkdir()
    (tmp_path / "p/mine.so").symlink_to(plugin_folder("sample") / "libsample.so")
    (tmp_path / "p/p.yaml").write_text("plugins: [./mine.so]\nsteps: [echo]")
    tflpipe("run", "p/p.yaml", model)
    files = json.loads(tflpipe("validate", "p/p.yaml", "--json").stdout)["files"]
    assert {str(tmp_path / "p/p.yaml"), str(plugin_folder("sample") / "libsample.so")} <= set(files)


def test_a_file_as_windows_saves_it(run):
    assert run("\ufeffsteps:\r\n  - echo:\r\n      text: caf\u00e9\r\n")["steps"][0]["details"]["text"] == "caf\u00e9"


def test_a_rewrite_can_be_disabled_and_explained(tflpipe, model):
    arguments = ("run", "--pass", "drop-double-negation", model, *SAMPLE, "--explain")
    assert "1 x drop-double-negation" in tflpipe(*arguments).stdout
    assert "0 changes" in tflpipe(*arguments, "--set", "drop-double-negation.disable=drop-double-negation").stdout


MISTAKES = [
    ("steps:\n  - ecoh", "p.yaml:2:5", "did you mean 'echo'"),
    ("steps:\n  - echo:\n      cuont: 1", "p.yaml:3:7", "echo has no option 'cuont'; did you mean 'count'"),
    ("steps:\n  - echo:\n      cuont: 1\n    when: false", "p.yaml:3:7", "did you mean 'count'"),
    ("steps:\n  - echo: {mode: smal}", "p.yaml:2:18", "did you mean 'small'"),
    ("steps:\n  - echo: {count: many}", "p.yaml:2:19", "'many'"),
    ("steps:\n  - echo: {count: 11}", "p.yaml:2:19", "at most 10"),
    ("steps:\n  - echo: {ram: 12 parsecs}", "p.yaml:2:17", "256KiB"),
    ("steps:\n  - echo: {file: nowhere.npz}", "p.yaml:2:18", "nowhere.npz"),
    ("steps:\n  - echo:\n      count: 1\n      count: 2", "p.yaml:4:7", "count"),
    ("steps:\n  - echo:\n    count: 1", "p.yaml:3:5", "indent"),
    ("steps:\n  - echo:\n    wehn: true", "p.yaml:3:5", "did you mean 'when'"),
    ("params: {a: {default: 1}}\nsteps:\n  - echo:\n    when: ${a} > 1", "p.yaml:4:11", "no expressions"),
    ("steps:\n  - echo: {count: ${n}}", "p.yaml:2:", "needs quotes"),
    ("stpes: []", "p.yaml:1:1", "did you mean 'steps'"),
    ("steps: [copy]", "p.yaml:1:9", "include: copy"),
    ("steps:\n  - include: cpoy", "p.yaml:2:14", "did you mean 'copy'"),
    ("steps:\n  - include: p.yaml", "p.yaml:2:14", "includes itself"),
    ("steps:\n  - include: copy\n    with: {x: 1}", "p.yaml:3:12", "no param 'x'"),
    ("params: {size: {default: 1}}\nsteps:\n  - echo:\n      count: ${szie}", "p.yaml:4:14", "did you mean 'size'"),
    ("steps: [misbehave]", "p.yaml:1:9", "needs the option 'how'"),
    ("steps:\n  - drop-negation: {disable: [drop-negatoin]}", "p.yaml:2:31", "did you mean 'drop-negation'"),
    ("steps: []\nverify: {min_sqnr: 3}", "p.yaml:2:10", "did you mean 'min_sqnr_db'"),
    ("plugins: [libgone.so]\nsteps: []", "p.yaml:1:11", "libgone.so does not exist"),
    ("", "p.yaml", "a list of steps"),
]


@pytest.mark.parametrize(("text", "place", "advice"), MISTAKES, ids=[mistake[2] for mistake in MISTAKES])
def test_a_mistake_is_placed_before_any_model_is_read(tflpipe, tmp_path, text, place, advice):
    (tmp_path / "p.yaml").write_text(text)
    for command in (("run", "p.yaml", "absent.tflite"), ("validate", "p.yaml")):
        message = tflpipe(*command, *SAMPLE, status=2).stderr
        assert place in message
        assert advice in message
    assert not (tmp_path / "out").exists()


def test_a_required_param_is_asked_for(tflpipe, tmp_path, model):
    (tmp_path / "p.yaml").write_text("params:\n  ram: {help: the arena's size}\nsteps:\n  - echo:\n      ram: ${ram}\n")
    assert "--set ram=" in tflpipe("run", "p.yaml", model, *SAMPLE, status=2).stderr
    assert "did you mean 'ram'" in tflpipe("run", "p.yaml", model, *SAMPLE, "--set", "rma=1", status=2).stderr
    assert "--set ram=" in tflpipe("validate", "p.yaml", *SAMPLE).stdout


def test_includes_cannot_multiply_without_bound(tflpipe, tmp_path):
    for level in range(20):
        (tmp_path / f"{level}.yaml").write_text("steps:\n" + f"  - include: {level + 1}.yaml\n" * 9)
    (tmp_path / "20.yaml").write_text("steps: []")
    assert "10000 steps" in tflpipe("validate", "0.yaml", status=2).stderr


def test_every_shipped_pipeline_is_valid(tflpipe):
    names = [json.loads(line)["name"] for line in tflpipe("pipelines", "--json").stdout.splitlines()]
    assert {"copy", "optimize"} <= set(names)
    for name in names:
        tflpipe("validate", name)
