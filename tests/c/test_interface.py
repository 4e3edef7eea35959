"""What firmware sees of the generated C: its names, its arena, and what it links with."""

import re
import subprocess

import numpy as np
import pytest
from c.compiling import CORES, STRICT, compile_and_compare, needs_arm, outputs_of, run_on, without_programs
from c.random_networks import random_network
from harness import run_report

DOUBLING = "%x = input f32[1,2]\n%y = fully_connected %x, f32[2,2](2,0,0,2), f32[2](1,1)\noutput %y\n"
# Each of its three inner tensors takes 32 KiB.
CHAIN = """%x = input i8[1,64,64,1]<0.02,0>
%a = conv_2d %x, i8[8,3,3,1]<0.01,0>, _ {padding=SAME} : i8[1,64,64,8]<0.02,0>
%b = depthwise_conv_2d %a, i8[1,3,3,8]<0.01,0>, _ {padding=SAME} : i8[1,64,64,8]<0.01,0>
%c = conv_2d %b, i8[8,3,3,8]<0.01,0>, _ {padding=SAME} : i8[1,64,64,8]<0.01,0>
%y = average_pool_2d %c {filter_height=64, filter_width=64, padding=VALID} : i8[1,1,1,8]<0.01,0>
output %y
"""


def export(folder, text, *settings, name="model", **options):
    (folder / f"{name}.tfltext").write_text(text)
    flags = [word for setting in settings for word in ("--set", setting)]
    return run_report("c", f"{name}.tfltext", *flags, cwd=folder, **options)


def export_and_evaluate(folder, tflpipe, cpu):
    """Exports a small chain with no pool to blur its errors. Gives an input, and the evaluator's output."""
    text = (
        CHAIN.replace("64", "9").split("%y =")[0] + "%y = fully_connected %c, i8[9,648]<0.001,0>, _ : i8[1,9]<0.01,0>"
    )
    (folder / "model.tfltext").write_text(text + "\noutput %y\n")
    tflpipe("run", "c", "model.tfltext", "--set", f"cpu={cpu}", "--verify", "off")
    picture = np.random.default_rng(0).integers(-128, 128, (1, 9, 9, 1), np.int8)
    np.savez(folder / "in.npz", input_0=picture)
    tflpipe("eval", "out/model.tflite", "--input", "in.npz", "-o", "out.npz")
    expected = np.load(folder / "out.npz")["output_0"]
    assert len(np.unique(expected)) > 4
    return picture, expected.tobytes()


def details(report):
    return report["steps"][-1]["details"]


def test_two_models_and_two_arenas_in_one_cpp_program(tmp_path):
    export(tmp_path, DOUBLING, name="first")
    export(tmp_path, DOUBLING.replace("(1,1)", "(5,5)"), "name=second", name="other")
    (tmp_path / "main.cpp").write_text("""
        #include <cstdio>
        #include "out/first.h"
        #include "out/other.h"
        alignas(16) unsigned char a[FIRST_ARENA_SIZE], b[FIRST_ARENA_SIZE], c[SECOND_ARENA_SIZE];
        int main() {
          if (!first_init(nullptr) || !first_init(a + 4) || !first_invoke(a + 4)) return 1;
          if (first_init(a) || first_init(b) || second_init(c)) return 2;
          first_input_0(a)[0] = 1, first_input_0(b)[0] = 10, second_input_0(c)[0] = 100;
          if (first_invoke(a) || first_invoke(b) || second_invoke(c)) return 3;
          std::printf("%g %g %g", *first_output_0(a), *first_output_0(b), *second_output_0(c));
        }""")
    subprocess.run(["clang", *STRICT, "-c", "out/first.c", "out/other.c"], cwd=tmp_path, check=True)
    subprocess.run(["g++", "-Wall", "-Werror", "main.cpp", "first.o", "other.o"], cwd=tmp_path, check=True)
    assert subprocess.check_output(tmp_path / "a.out") == b"3 21 205"


def test_names_stay_text(tmp_path):
    hostile = r'%y"*/ #error \"é\" ??/\x0a/*"'
    name = '2 modèles, "l\'un" $(x)'
    report = export(tmp_path, DOUBLING.replace("%y =", hostile + " ="), name=name)
    assert report["verification"]["products"][0]["status"] == "passed"
    [[result]] = outputs_of(tmp_path / "out" / f"{name}.c", [[np.float32([3, 4])]])
    assert result == np.float32([7, 9]).tobytes()


@pytest.mark.parametrize("name", ["math", "stdint", "features", "String"])
def test_the_header_hides_none_of_the_c_library(tmp_path, name):
    export(tmp_path, DOUBLING, name=name)
    assert [each.name for each in (tmp_path / "out").glob("*.h")] == [f"{name}_model.h"]
    (tmp_path / "main.c").write_text(f"""
        #include <math.h>
        #include "{name}_model.h"
        int main(void) {{ return {name}_init(0) != (int)fabs(-1.0); }}""")
    assert (
        run_on("host", [tmp_path / "main.c", tmp_path / f"out/{name}.c"], tmp_path, flags=[f"-I{tmp_path}/out"]) == b""
    )


@pytest.mark.parametrize("end", ["average_pool_2d", "max_pool_2d", "reduce_max"])
def test_rows_are_kept_in_place_of_whole_tensors(tmp_path, end):
    text = CHAIN.replace("average_pool_2d", end)
    text = re.sub(r"(reduce_max %c) \{.*\}", r"\1, [1,2] {keep_dims=true}", text)
    arena = details(compile_and_compare(tmp_path, text, "portable", "host"))["total_bytes"]
    # The input, three rows for each window of 3x3, one row for the pool, and a little scratch memory.
    assert arena <= 64 * 64 + 7 * 64 * 8 + 256
    assert f"#define MODEL_ARENA_SIZE {arena}\n" in (tmp_path / "out/model.h").read_text()


def test_a_budget_that_is_missed_says_what_was_reached(tmp_path):
    missed = export(tmp_path, CHAIN, "ram=4KiB", status=4)
    assert not (tmp_path / "out/model.c").exists()
    reached = int(re.search(r"the smallest arena reached is .*?\((\d+) bytes\)", missed["error"])[1])
    assert details(export(tmp_path, CHAIN, f"ram={reached}"))["total_bytes"] == reached
    export(tmp_path, CHAIN, f"ram={reached - 1}", status=4)


def test_with_several_inputs_each_keeps_its_value(tmp_path):
    export(tmp_path, "%a = input f32[1,64]\n%b = input f32[1,64]\n%y = add %a, %b\noutput %y\n")
    (tmp_path / "main.c").write_text("""
        #include "out/model.h"
        #include "rig.h"
        static uint8_t arena[MODEL_ARENA_SIZE] __attribute__((aligned(16)));
        int main(void) {
          model_init(arena);
          model_input_0(arena)[0] = 1, model_input_1(arena)[0] = 2;
          model_invoke(arena), model_invoke(arena);
          rig_write(model_output_0(arena), 4);
          return 0;
        }""")
    assert run_on("host", [tmp_path / "main.c", tmp_path / "out/model.c"], tmp_path) == np.float32(3).tobytes()


def test_outputs_may_be_copied_back_to_inputs_in_any_order(tmp_path):
    inputs = "".join(f"%{name} = input f32[1]\n" for name in ("x", "old", "older"))
    export(tmp_path, inputs + "%y = add %old, %older\n%a = reshape %x, [1,1]\noutput %y, %a, %old\n")
    (tmp_path / "main.c").write_text("""
        #include "out/model.h"
        #include "rig.h"
        static uint8_t arena[MODEL_ARENA_SIZE] __attribute__((aligned(16)));
        int main(void) {
          model_init(arena);
          for (int call = 0; call < 4; ++call) {
            *model_input_0(arena) = call == 0;
            model_invoke(arena);
            rig_write(model_output_0(arena), 4);
            *model_input_1(arena) = *model_output_1(arena);
            *model_input_2(arena) = *model_output_2(arena);
          }
          return 0;
        }""")
    written = run_on("host", [tmp_path / "main.c", tmp_path / "out/model.c"], tmp_path)
    assert np.frombuffer(written, np.float32).tolist() == [0, 1, 1, 0]


def test_calibration_makes_it_int8(tmp_path):
    np.save(tmp_path / "samples.npy", np.random.default_rng(0).normal(size=(40, 1, 2)).astype(np.float32))
    export(tmp_path, DOUBLING, "calibration=samples.npy", "io=int8")
    header = (tmp_path / "out/model.h").read_text()
    assert "typedef int8_t model_input_0_t;" in header
    x_scale, y_scale = map(float, re.findall(r"_SCALE (\S+)f", header))
    x_zero, y_zero = map(int, re.findall(r"_ZERO_POINT \((\S+)\)", header))
    [[result]] = outputs_of(tmp_path / "out/model.c", [[np.int8([x_zero + 20, x_zero - 20])]])
    real = (np.frombuffer(result, np.int8).astype(int) - y_zero) * y_scale
    assert real == pytest.approx([1 + 40 * x_scale, 1 - 40 * x_scale], abs=y_scale)


def test_with_no_compiler_the_report_says_that_it_was_not_run(tmp_path):
    environment = without_programs(tmp_path, "cc", "arm-none-eabi-gcc")
    environment.pop("CC", None)
    report = export(tmp_path, DOUBLING, "cpu=cortex-m4", env=environment)
    [product] = report["verification"]["products"]
    assert product["status"] == "skipped" and "no C compiler" in product["reason"]
    assert (tmp_path / "out/model.c").exists()


def test_code_that_computes_something_else_is_not_published(tmp_path):
    # This compiler changes a sign in each kernel that it is given.
    (tmp_path / "cc").write_text(
        '#!/bin/sh\nfor word; do case $word in *model.c) sed -i "s/sum + a \\* b/sum - a * b/" "$word";; esac; done\n'
        'exec gcc "$@"\n'
    )
    (tmp_path / "cc").chmod(0o755)
    report = export(tmp_path, DOUBLING, env={**without_programs(tmp_path), "CC": str(tmp_path / "cc")}, status=4)
    assert "model.c differs from the model" in report["error"]
    assert not (tmp_path / "out/model.c").exists()


def test_shapes_fixes_an_open_size(tmp_path):
    export(tmp_path, DOUBLING.replace("f32[1,2]", "f32[?,2]"), "shapes={x: [2,2]}")
    [[result]] = outputs_of(tmp_path / "out/model.c", [[np.float32([1, 2, 3, 4])]])
    assert result == np.float32([3, 5, 7, 9]).tobytes()


def test_a_tensor_with_no_value_is_refused(tmp_path):
    text = "%x = input f32[2]\n%k = tensor f16[2]\n%w = dequantize %k\n%y = add %x, %w\noutput %y\n"
    assert "'k' has no value" in export(tmp_path, text, status=3)["error"]


def test_too_large_a_tensor_is_refused(tmp_path):
    report = export(tmp_path, "%x = input f32[1,8192,8192,1]\n%y = relu %x\noutput %y\n", status=3)
    assert "'x' takes over 64.0 MiB" in report["error"]


@needs_arm
@pytest.mark.parametrize("cpu", CORES)
def test_it_has_no_writable_globals_and_calls_only_the_c_library(tmp_path, cpu):
    export(tmp_path, random_network(3, "int8", 5), f"cpu={cpu}")
    subprocess.run(["arm-none-eabi-gcc", *STRICT, *CORES[cpu][0], "-O2", "-c", "out/model.c"], cwd=tmp_path, check=True)
    symbols = [
        line.split()[-2:] for line in subprocess.check_output(["nm", tmp_path / "model.o"], text=True).splitlines()
    ]
    assert {kind for kind, _ in symbols} <= set("TtrU")
    assert {name for kind, name in symbols if kind == "U"} <= {"memcpy", "memset"}
    assert all(name.startswith("model_") for kind, name in symbols if kind == "T")


@needs_arm
@pytest.mark.parametrize("cpu", CORES)
def test_clang_takes_the_assembly(tmp_path, tflpipe, cpu):
    picture, expected = export_and_evaluate(tmp_path, tflpipe, cpu)
    target = ["--target=arm-none-eabi", *CORES[cpu][0], "-fshort-enums", "-isystem", "/usr/include/newlib"]
    subprocess.run(["clang", *STRICT, *target, "-O2", "-c", "model.c"], cwd=tmp_path / "out", check=True)
    assert outputs_of(tmp_path / "out/model.o", [[picture]], cpu) == [[expected]]


@needs_arm
@pytest.mark.parametrize("flags", ["-O0", "-Os", "-O3 -fno-omit-frame-pointer -mno-unaligned-access"])
@pytest.mark.parametrize("cpu", CORES)
def test_other_compiler_flags_give_the_same_bytes(tmp_path, tflpipe, cpu, flags):
    picture, expected = export_and_evaluate(tmp_path, tflpipe, cpu)
    assert outputs_of(tmp_path / "out/model.c", [[picture]], cpu, flags.split()) == [[expected]]
