"""Each operator that is not a plain layer gives the evaluator's values, or is refused by name."""

import os
import subprocess

import numpy as np
import pytest
from c import operator_graphs as graphs
from c.compiling import CORES, SANITIZING, STRICT, compile_and_compare, needs_arm, outputs_of
from harness import SHARED, corpus, model_id, run_report, run_tflpipe

# For a longer search, set it to such as 1-200.
FIRST, LAST = map(int, os.environ.get("TFLPIPE_SEEDS", "0-0").split("-"))
INTEGER_FAMILIES = [graphs.elementwise, graphs.functions, graphs.movement, graphs.layers]
CASES = [
    *[(family, "portable", "host") for family in [*INTEGER_FAMILIES, graphs.floats, graphs.chain]],
    *[pytest.param(family, cpu, "core", marks=needs_arm) for family in INTEGER_FAMILIES for cpu in CORES],
]


@pytest.mark.parametrize("seed", range(FIRST, LAST + 1))
@pytest.mark.parametrize(("family", "cpu", "place"), CASES)
def test_random_graphs(tmp_path, family, cpu, place, seed):
    compile_and_compare(tmp_path, graphs.graph_of(family, [seed, *map(ord, cpu)]), cpu, place)
    if place == "host":
        subprocess.run(["clang", *STRICT, "-fsyntax-only", tmp_path / "out/model.c"], check=True)
        assert "would not take" not in run_tflpipe("inspect", tmp_path / "model.tfltext", "--target", "c").stdout


def export(folder, text, status=0):
    (folder / "model.tfltext").write_text(text)
    return run_report("--pass", "compile-c", "model.tfltext", "--verify", "off", cwd=folder, status=status)


def printed_by(folder, text, statements):
    """What C statements print that have the model at hand, and an `arena` that it has set up."""
    export(folder, text)
    (folder / "main.c").write_text(f"""#include <stdio.h>
        #include "out/model.c"
        static uint8_t arena[MODEL_ARENA_SIZE] __attribute__((aligned(16)));
        int main(void) {{ model_init(arena); {statements} return 0; }}""")
    subprocess.run([*SANITIZING, "main.c", "-lm"], cwd=folder, check=True)
    return subprocess.check_output(folder / "a.out", text=True).split()


STREAMING = """%x = input i32[1]
call_once {init_subgraph_index=1}
%window = var_handle {shared_name="window"} : resource[]
%previous = var_handle {shared_name="previous"} : resource[]
%turning = var_handle {shared_name="turning"} : resource[]
%kept = read_variable %window : i32[2]
%joined = concatenation %kept, %x
%tail = slice %joined, [1], [2]
assign_variable %window, %tail
%before = read_variable %previous : i32[1]
assign_variable %previous, %x
%pair = read_variable %turning : i32[2]
%turned = reverse_v2 %pair, [0]
assign_variable %turning, %turned
%y = concatenation %joined, %before, %pair
output %y
graph 1 "once"
%window = var_handle {shared_name="window"} : resource[]
%previous = var_handle {shared_name="previous"} : resource[]
%turning = var_handle {shared_name="turning"} : resource[]
%computed = add [1,2], 10
assign_variable %window, %computed
assign_variable %previous, [-1]
assign_variable %turning, [7,8]
"""


def test_variables_last_from_call_to_call_until_the_next_init(tmp_path):
    calls = """for (int call = 1; call <= 4; ++call) {
        if (call == 4) model_init(arena);
        *model_input_0(arena) = call;
        model_invoke(arena);
        for (int i = 0; i < 6; ++i) printf("%d%c", (int)model_output_0(arena)[i], i < 5 ? ',' : ' ');
    }"""
    assert printed_by(tmp_path, STREAMING, calls) == ["11,12,1,-1,7,8", "12,1,2,1,8,7", "1,2,3,2,7,8", "11,12,4,-1,7,8"]


def test_a_variable_that_nothing_writes_keeps_its_first_value(tmp_path):
    text = "%x = input i8[2]<0.5,0>\n%h = variable i8[2]<0.5,9>\n%y = add %x, %h : i8[2]<0.5,0>\noutput %y\n"
    compile_and_compare(tmp_path, text, "portable", "host", pipeline="c")
    x = np.int8([3, -4])
    assert outputs_of(tmp_path / "out/model.c", [[x], [x]]) == [[x.tobytes()]] * 2


HALVING = """%x = input f32[4,1]
%i, %same, %y = while 0, %x, f32[1](8) {cond_subgraph_index=1, body_subgraph_index=2}
output %y
graph 1 "cond"
%i = input i32[]
%x = input f32[4,1]
%h = input f32[1]
%go = less %i, 4
output %go
graph 2 "body"
%i = input i32[]
%x = input f32[4,1]
%h = input f32[1]
%step = gather %x, %i
%kept = mul %h, 0.5
%next = add %kept, %step
%j = add %i, 1
output %j, %x, %next
"""


def test_a_loop_of_a_fixed_length_is_compiled(tmp_path):
    compile_and_compare(tmp_path, HALVING, "portable", "host", pipeline="c")
    [[result]] = outputs_of(tmp_path / "out/model.c", [[np.float32([16, 0, 6, 100])]], flags=["-O0"])
    assert result == np.float32(8 / 16 + 16 / 8 + 6 / 2 + 100).tobytes()


def test_a_loop_whose_length_the_data_decides_is_refused(tmp_path):
    (tmp_path / "model.tfltext").write_text("%start = input i32[]\n" + HALVING.replace("while 0", "while %start"))
    assert "a fixed number of turns" in run_report("c", "model.tfltext", cwd=tmp_path, status=3)["error"]


def test_a_recurrent_layer_remembers_until_the_next_init(tmp_path):
    # The sum of the last three inputs, weighted by 100, 10 and 1.
    text = "%x = input f32[1,1]\n%s = variable f32[1,3]\n"
    text += "%y = svdf %x, f32[1,1](1), f32[1,3](100,10,1), _, %s {rank=1} : f32[1,1]\noutput %y\n"
    calls = """for (int call = 1; call <= 5; ++call) {
        if (call == 5) model_init(arena);
        *model_input_0(arena) = (float)call;
        model_invoke(arena);
        printf("%g ", *model_output_0(arena));
    }"""
    assert printed_by(tmp_path, text, calls) == ["1", "12", "123", "234", "5"]


@pytest.mark.parametrize(
    ("operator", "statuses"),
    [
        ("gather [5,6], %x", ["1", "0", "0", "1"]),
        ("gather_nd [5,6], %x", ["1", "0", "0", "1"]),
        ("div 6, %x", ["0", "1", "0", "0"]),
        ("rsqrt %steps", ["1", "0", "0", "0"]),
    ],
)
def test_a_call_fails_where_the_runtimes_do(tmp_path, operator, statuses):
    text = f"%x = input i32[1]\n%steps = cast %x : i8[1]<0.5,0>\n%y = {operator}\noutput %y\n"
    calls = 'for (int x = -1; x <= 2; ++x) *model_input_0(arena) = x, printf("%d ", model_invoke(arena));'
    assert printed_by(tmp_path, text, calls) == statuses


@pytest.mark.parametrize(
    ("lines", "refusal"),
    [
        ("%y = cumsum %x, 0", "CUMSUM 'y': it has no kernel"),
        ("%y = transpose %x, %i : f32[2,2]", "TRANSPOSE 'y': its bounds, axes or margins are not constant"),
        ("%y = sum %x, %i : f32[]", "SUM 'y': its axes are not constant"),
        ("%y = gather %x, [2]", "GATHER 'y': index 2 is out of range"),
        ("%y = div %i, 0", "DIV 'y': it divides by zero"),
        (
            "%y = relu %x : f32[2,3]",
            "RELU 'y' cannot be compiled to C: its result is stored as [2,3] but comes out as [2,2]",
        ),
        ("%s = variable f32[2,2]\n%y = add %x, %s", "it reads a variable tensor that is not its own state"),
        ("%h = var_handle : resource[]\n%y = read_variable %h : f32[2]", "nothing has been assigned"),
        (
            "%h = var_handle : resource[]\nassign_variable %h, %x\n%y = read_variable %h : f32[5]",
            "its variable changes its type or size",
        ),
    ],
)
def test_refusals_name_the_operator(tmp_path, lines, refusal):
    assert refusal in export(tmp_path, f"%x = input f32[2,2]\n%i = input i32[2]\n{lines}\noutput %y\n", 3)["error"]


def test_blocks_go_to_the_batch_and_back(tmp_path):
    text = """%x = input i8[2,7,5,3]<0.1,9>
        %batch = space_to_batch_nd %x, [3,2], [[1,4],[3,0]]
        %space = batch_to_space_nd %batch, [3,2], [[4,0],[1,2]]
        %steps = input f32[1,8,2]
        %phases = space_to_batch_nd %steps, [4], [[0,0]]
        %short = batch_to_space_nd %phases, [4], [[1,5]]
        output %space, %short"""
    compile_and_compare(tmp_path, text, "portable", "host")
    assert "would not take" not in run_tflpipe("inspect", tmp_path / "model.tfltext", "--target", "c").stdout


def test_functions_of_one_byte_merge_into_one_table(tmp_path):
    text = """%x = input i8[1,50]<0.05,3>
        %gate = logistic %x
        %swish = mul %x, %gate : i8[1,50]<0.03,-100>
        %real = dequantize %swish
        %wave = sin %real
        %sum = add %real, %wave
        %y = quantize %sum : u8[1,50]<0.04,20>
        output %y"""
    assert compile_and_compare(tmp_path, text, "portable", "host")["steps"][-1]["details"]["constant_bytes"] == 256
    assert "sinf" not in (tmp_path / "out/model.c").read_text()


def test_the_pipeline_keeps_the_rounding_of_a_float_operator_between_integers(tmp_path):
    # The integer kernel would round twice, and so be a step off for many of these inputs.
    text = "%x = input i8[256]<1,0>\n%real = dequantize %x\n%leaked = leaky_relu %real {alpha=0.3}\n"
    text += "%y = quantize %leaked : i8[256]<1.37,0>\noutput %y\n"
    compile_and_compare(tmp_path, text, "portable", "host", pipeline="c")
    x = np.arange(-128, 128).astype(np.int8)
    [[result]] = outputs_of(tmp_path / "out/model.c", [[x]], flags=["-O0"])
    assert result == np.round(np.where(x > 0, x, 0.3 * x) / 1.37).astype(np.int8).tobytes()


def test_lossy_makes_an_integer_operator_of_it(tmp_path):
    text = "%x = input i8[64]<1,0>\n%y = input i8[64]<0.7,0>\n%a = dequantize %x\n%b = dequantize %y\n"
    text += "%sum = add %a, %b\n%z = quantize %sum : i8[64]<1.37,0>\noutput %z\n"
    for lossy, rounds_floats in ("false", True), ("true", False):
        compile_and_compare(tmp_path, text, "portable", "host", f"lossy={lossy}", pipeline="c")
        assert ("/* QUANTIZE" in (tmp_path / "out/model.c").read_text()) == rounds_floats


def test_a_result_that_is_stored_with_another_rank_is_taken(tmp_path):
    text = "%x = input f32[1,4]\n%t = tanh %x : f32[4]\n%y = fully_connected %t, f32[3,4], _ : f32[1,1,3]\noutput %y\n"
    compile_and_compare(tmp_path, text, "portable", "host", pipeline="c")


def test_dynamic_range_weights_stay_in_8_bits(tmp_path):
    text = "%x = input f32[1,64]\n%y = fully_connected %x, i8[64,64]<0.01,0>, _ : f32[1,64]\noutput %y\n"
    report = compile_and_compare(tmp_path, text, "portable", "host", pipeline="c")
    assert report["steps"][-1]["details"]["constant_bytes"] < 2 * 64 * 64


def test_a_layer_on_a_constant_takes_no_second_copy_of_its_weights(tmp_path):
    text = "%x = input f32[1,64]\n%stored = const i8[512,64]<0.01,0>\n%w = dequantize %stored\n"
    text += "%a = fully_connected f32[1,64], %w, _\n%b = fully_connected %x, %w, _\n%y = add %a, %b\noutput %y\n"
    details = compile_and_compare(tmp_path, text, "portable", "host")["steps"][-1]["details"]
    assert details["constant_bytes"] < 2 * 512 * 64 and details["total_bytes"] < 512 * 64


@needs_arm
def test_an_integer_model_calls_no_float_code(tmp_path):
    export(tmp_path, graphs.graph_of(graphs.layers, 0))
    compiler = ["arm-none-eabi-gcc", *STRICT, "-mcpu=cortex-m4", "-mfloat-abi=soft", "-Os", "-c", "out/model.c"]
    subprocess.run(compiler, cwd=tmp_path, check=True)
    needed = subprocess.check_output(["arm-none-eabi-nm", "-uj", "model.o"], cwd=tmp_path, text=True).split()
    assert set(needed) <= {"memcpy", "memset"}


def recording_of(model):
    return SHARED / "tflite-micro-outputs" / ("__".join(model.relative_to(SHARED / "models").parts) + ".npz")


# Each kind of state, and dynamic range. With TFLPIPE_ALL_MODELS set, the others run too.
HANDFUL = ["vad_streaming", "tflm_keyword_scrambled_svdf", "tflm_mnist_lstm_int8", "mlperf_kws_dynamic_range"]
MODELS = [m for m in corpus("models/tinyml", "models/audio") if m.stem in HANDFUL or "TFLPIPE_ALL_MODELS" in os.environ]


@pytest.mark.corpus
@pytest.mark.parametrize("model", MODELS, ids=model_id)
def test_real_models_give_the_outputs_of_tflite_micro(tmp_path, model):
    compile_and_compare(tmp_path, model, "portable", "host", pipeline="c")
    if not recording_of(model).exists():
        return
    arrays = np.load(recording_of(model))
    [[result]] = outputs_of(tmp_path / "out" / f"{model.stem}.c", [[arrays["input_0"]]], flags=["-O0"])
    assert result == arrays["output_0"].tobytes()


# Their recorded outputs are far from saturated. With TFLPIPE_ALL_MODELS set, the others run too.
TELLING = ["mlperf_kws_int8", "mnist_resnet_q", "tflm_mnist_lstm_int8", "conv_2d_int16_int8"]
RECORDED = [
    model
    for model in corpus("models/tinyml", "models/audio", "models/ops")
    if recording_of(model).exists() and (model.stem in TELLING or "TFLPIPE_ALL_MODELS" in os.environ)
]


@pytest.mark.corpus
@needs_arm
@pytest.mark.parametrize("cpu", CORES)
@pytest.mark.parametrize("model", RECORDED, ids=model_id)
def test_the_cores_give_the_outputs_of_tflite_micro(tmp_path, model, cpu):
    run_report("c", model, "--set", f"cpu={cpu}", "--verify", "off", cwd=tmp_path)
    arrays = np.load(recording_of(model))
    inputs = [arrays[name] for name in sorted(arrays) if name.startswith("input")]
    assert outputs_of(tmp_path / "out" / f"{model.stem}.c", [inputs], cpu) == [[arrays["output_0"].tobytes()]]
