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


def test_a_result_that_is_stored_with_another_rank_is_taken(tmp_path):
    text = "%x = input f32[1,4]\n%t = tanh %x : f32[4]\n%y = fully_connected %t, f32[3,4], _ : f32[1,1,3]\noutput %y\n"
    compile_and_compare(tmp_path, text, "portable", "host", pipeline="c")


def test_dynamic_range_weights_stay_in_8_bits(tmp_path):
    text = "%x = input f32[1,64]\n%y = fully_connected %x, i8[64,64]<0.01,0>, _ : f32[1,64]\noutput %y\n"
    report = compile_and_compare(tmp_path, text, "portable", "host", pipeline="c")
    assert report["steps"][-1]["details"]["constant_bytes"] < 2 * 64 * 64


@needs_arm
def test_an_integer_model_calls_no_float_code(tmp_path):
    export(tmp_path, graphs.graph_of(graphs.layers, 0))
    compiler = ["arm-none-eabi-gcc", *STRICT, "-mcpu=cortex-m4", "-mfloat-abi=soft", "-Os", "-c", "out/model.c"]
    subprocess.run(compiler, cwd=tmp_path, check=True)
    needed = subprocess.check_output(["arm-none-eabi-nm", "-uj", "model.o"], cwd=tmp_path, text=True).split()
    assert set(needed) <= {"memcpy", "memset"}


# Each kind of state, and dynamic range. With TFLPIPE_ALL_MODELS set, the others run too.
HANDFUL = ["vad_streaming", "tflm_keyword_scrambled_svdf", "tflm_mnist_lstm_int8", "mlperf_kws_dynamic_range"]
MODELS = [m for m in corpus("models/tinyml", "models/audio") if m.stem in HANDFUL or "TFLPIPE_ALL_MODELS" in os.environ]


@pytest.mark.corpus
@pytest.mark.parametrize("model", MODELS, ids=model_id)
def test_real_models_give_the_outputs_of_tflite_micro(tmp_path, model):
    compile_and_compare(tmp_path, model, "portable", "host", pipeline="c")
    recorded = SHARED / "tflite-micro-outputs" / ("__".join(model.relative_to(SHARED / "models").parts) + ".npz")
    if not recorded.exists():
        return
    arrays = np.load(recorded)
    [[result]] = outputs_of(tmp_path / "out" / f"{model.stem}.c", [[arrays["input_0"]]], flags=["-O0"])
    assert result == arrays["output_0"].tobytes()
