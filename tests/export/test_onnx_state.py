"""State goes through further inputs and outputs, so that a stream of calls gives what TensorFlow's interpreter does."""

import numpy as np
import pytest
from export.onnx_reader import OnnxOutline
from export.onnx_runner import judged, read_onnx, run_onnx, run_stream, tensorflow_stream
from export.text_models import cases, export, write_model
from harness import JUDGE_MISSING
from judge import mismatches, run_tensorflow, sample_inputs

MODELS = cases("onnx_state")


def lstm_operands(form, name=""):
    """The declarations, and the operands of one direction: those before its states, its states, those after them."""
    weights = "i8[{}]<0.03,0>" if {"int8", "dynamic_range"} & form else "f32[{}]"
    units = 5 if "projection" in form else 8
    if "int8" in form:
        peephole, bias, gains = "i16[8]<0.02,0>", "i32[{}]<1e-3,0>(300)", "i16[8]<0.002,0>(400)"
        states = [f"i8[2,{units}]<0.008,-5>", "i16[2,8]<0.00048828125,0>"]
    else:
        peephole, bias, gains, states = weights.format(8), "f32[{}](0.7)", "f32[8]", [f"f32[2,{units}]", "f32[2,8]"]
    first = ["coupled" not in form, True, True, True]
    types = [present and weights.format(f"8,{depth}") for depth in (16, units) for present in first]
    types += ["peepholes" in form and present and peephole for present in first[:3]]
    types += [present and bias.format(8) for present in first]
    types += ["projection" in form and type for type in (weights.format(f"{units},8"), bias.format(units))]
    types += ["normalised" in form and present and gains for present in first]
    text = "".join(f"%{name}k{i} = const {type};" for i, type in enumerate(types) if type)
    text += "".join(f"%{name}s{i} = variable {type};" for i, type in enumerate(states))
    labels = [f"%{name}k{i}" if type else "_" for i, type in enumerate(types)]
    return text, labels[:17], [f"%{name}s0", f"%{name}s1"], labels[17:]


def lstm(words):
    form = set(words.split())
    text, before, states, after = lstm_operands(form)
    kind, operands, sizes = "unidirectional_sequence_lstm", before + states + after, "2,6"
    options = f"fused_activation_function={'RELU6' if 'relu6' in form else 'TANH'}"
    options += ", cell_clip=1.5, proj_clip=0.6" * ("clipped" in form)
    units = 5 if "projection" in form else 8
    if "time_major" in form:
        sizes, options = "6,2", options + ", time_major=true"
    if "one_step" in form:
        kind, sizes = "lstm", "2"
    if "both_ways" in form:
        more, backward, backward_states, _ = lstm_operands(form, "b")
        kind, operands = "bidirectional_sequence_lstm", before + backward + states + backward_states + ["_"] * 9
        text, options, units = text + more, options + ", merge_outputs=true", 2 * units
    data, result, inner = f"f32[{sizes},16]", f"f32[{sizes},{units}]", ""
    if "int8" in form:
        data, result = f"i8[{sizes},16]<0.01,9>", f"i8[{sizes},{units}]<0.008,-5>"
        text += "".join(f"%g{i} = tensor i16[0]<{scale},0>;" for i, scale in enumerate((3e-4, 4e-3, 0.5, 2e-4)))
        text += f"%g4 = tensor i8[0]<{'0.009,11' if 'projection' in form else '0.008,-5'}>;"
        inner = "intermediates(%g0, %g1, %g2, %g3, %g4)"
    return f"%x = input {data};{text} %y = {kind} %x, {', '.join(operands)} {{{options}}} {inner} : {result}; output %y"


LSTMS = ["plain", "time_major", "clipped", "relu6", "one_step coupled", "peepholes projection normalised clipped"]
# With merged results and the batch first, TensorFlow's kernel looks for the second state in the wrong place.
LSTMS += ["both_ways time_major", "both_ways time_major clipped projection"]
LSTMS += ["dynamic_range peepholes projection coupled"]
LSTMS += ["int8", "int8 time_major peepholes clipped", "int8 one_step coupled", "int8 projection normalised clipped"]
MODELS |= {f"lstm {words}": lstm(words) for words in LSTMS}


@pytest.mark.parametrize("name", MODELS)
def test_a_stream_gives_what_the_model_does(name, tmp_path):
    model = write_model(tmp_path, MODELS[name])
    export("export-onnx", model, tmp_path)
    if JUDGE_MISSING:
        return
    calls = [sample_inputs(model, seed) for seed in range(12)]
    for expected, actual in zip(tensorflow_stream(model, calls), run_stream(tmp_path, calls), strict=True):
        assert mismatches(expected, actual, steps=0) == []


def test_the_report_names_the_pairs_and_images_follow_the_layout(tmp_path):
    model = write_model(tmp_path, MODELS["first_value"])
    report = export("onnx", model, tmp_path, io_layout="nchw")
    assert report["steps"][-1]["details"]["state"] == [
        {"input": "state_0", "output": "next_state_0", "variable": "variable 'sum'"}
    ]
    assert OnnxOutline(tmp_path).inputs[1] == ("state_0", [1, 2, 2, 3])
    if JUDGE_MISSING:
        return
    calls = [sample_inputs(model, seed) for seed in range(3)]
    stream = run_stream(tmp_path, [[image.transpose(0, 3, 1, 2)] for [image] in calls])
    for expected, actual in zip(tensorflow_stream(model, calls), stream, strict=True):
        assert mismatches([image.transpose(0, 3, 1, 2) for image in expected], actual) == []


def test_a_dynamic_batch_takes_a_state_of_its_size(tmp_path):
    model = write_model(tmp_path, MODELS["lstm clipped"].replace("[2,6,", "[?2,6,"))
    export("onnx", model, tmp_path)
    assert [sizes[0] for _, sizes in OnnxOutline(tmp_path).inputs] == [-1, -1, -1]
    if JUDGE_MISSING:
        return
    [x] = sample_inputs(model)
    y, *_ = run_onnx(read_onnx(tmp_path), [x[:1], *np.zeros((2, 1, 8), np.float32)])
    assert mismatches([run_tensorflow(model, [x])[0][:1]], [y]) == []


HANDLE = '%h = var_handle {shared_name="v"} : resource[];'
START = f"%x = input f32[2]; call_once {{init_subgraph_index=1}}; {HANDLE}"
READ = "%v = read_variable %h : f32[2]; %y = mul %x, %v;"
INIT = f'graph 1 "init"; {HANDLE} assign_variable %h, [3.0,4]'


@pytest.mark.parametrize(
    "text",
    [f"{START} {READ} output %y; {INIT}", f"%x = input f32[2]; {HANDLE} assign_variable %h, %x; {READ} output %y"],
    ids=["never_written", "written_first"],
)
def test_a_variable_that_carries_nothing_over_is_no_state(text, tmp_path):
    model = write_model(tmp_path, text)
    export("export-onnx", model, tmp_path)
    assert judged(model, tmp_path) == []
    assert not (tmp_path / "out/m.state.npz").exists()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (f"%x = input f32[2]; {HANDLE} {READ} assign_variable %h, %y; output %y", "gives variable 'v' a first value"),
        (f"{START} {READ} assign_variable %h, [1.0,2,3]; output %y; {INIT}", "variable 'v' must stay f32[2]"),
        ("%s = variable f32[2]; input %s; %y = neg %s; output %y", "tensor 's' as state"),
    ],
)
def test_state_that_cannot_be_carried_is_refused_by_name(text, words, tflpipe, tmp_path):
    assert words in tflpipe("run", "--pass", "export-onnx", write_model(tmp_path, text), status=3).stderr
