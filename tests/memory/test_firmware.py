"""The header that `export-c` writes, as compilers read it."""

import re
import subprocess

import pytest
from harness import run_report, table

MODEL = r"""
%x"in \"*/ \x0a#error\\" = input i8[1,4,4,2]<0.1,-3>
%w = const i8[3,1,1,2]<0.5,0>
%c = conv_2d %x, %w, _ {padding=SAME}
%d = conv_2d %x, %w, _ {padding=VALID}
%s = add %c, %d
%y = dequantize %s : f32[1,4,4,3]
output %y
"""
STRICT = ["-Wall", "-Wextra", "-Werror", "-pedantic"]


def export(folder, text, *settings, name="model"):
    (folder / "source.tfltext").write_text(text)
    options = [word for setting in settings for word in ("--set", f"export-c.{setting}")]
    passes = ["--pass", "plan-memory", "--pass", "export-c"]
    return run_report(*passes, folder / "source.tfltext", *options, "-o", folder / f"{name}.tflite")


def output_of(folder, compiler, source):
    subprocess.run([*compiler, *STRICT, "-", "-o", "program"], input=source.encode(), cwd=folder, check=True)
    return subprocess.run(["./program"], cwd=folder, check=True, capture_output=True).stdout


def test_c_gets_the_files_bytes_aligned_and_its_interface(tmp_path):
    report = export(tmp_path, MODEL, "margin=1KiB")
    source = r"""
    #include <stdio.h>
    #include "model.h"
    int main(void) {
      const int shape[] = MODEL_INPUT_0_SHAPE;
      printf("%d %d|%s|%d %d %d %d %d|", (int)((uintptr_t)model_data % 16), MODEL_ARENA_SIZE, MODEL_INPUT_0_NAME,
             shape[MODEL_INPUT_0_RANK - 1], MODEL_INPUT_0_SCALE == 0.1f, -MODEL_INPUT_0_ZERO_POINT,
             (int)sizeof(model_output_0_t), MODEL_OUTPUT_0_BYTES);
      fwrite(model_data, 1, MODEL_DATA_SIZE, stdout);
    }
    """
    arena = report["steps"][0]["details"]["total_bytes"] + 1024
    expected = f'0 {arena}|in "*/ \n#error\\|2 1 3 4 192|'.encode() + (tmp_path / "model.tflite").read_bytes()
    assert output_of(tmp_path, ["cc", "-std=c11", "-x", "c"], source) == expected


def test_cpp_registers_exactly_the_operators_used(tmp_path):
    export(tmp_path, MODEL, name="2 é-net")
    (tmp_path / "2 é-net.h").rename(tmp_path / "net.h")
    name = re.search(r"bool (\w+)_add_operators", (tmp_path / "net.h").read_text())[1]
    source = f"""
    #include <cstdio>
    #include "net.h"
    struct Resolver {{
      int AddAdd() {{ return std::puts("add") < 0; }}
      int AddConv2D() {{ return std::puts("conv") < 0; }}
      int AddDequantize() {{ return std::puts("dequantize") < 0; }}
    }} resolver;
    int main() {{ return {name}_add_operators(resolver) && {name.upper()}_OPERATOR_COUNT == 3 ? 0 : 1; }}
    """
    assert output_of(tmp_path, ["c++", "-std=c++11", "-x", "c++"], source) == b"add\nconv\ndequantize\n"


WIDE_WINDOW = """
%x = input i8[1,9,9,64]<0.1,0>
%y = conv_2d %x, i8[16,7,7,64]<0.01,0>, i32[16]<0.001,0>
output %y
"""


def micro_header(folder, *settings):
    (folder / "source.tfltext").write_text(WIDE_WINDOW)
    options = [word for setting in settings for word in ("--set", setting)]
    run_report("micro", folder / "source.tfltext", *options, "-o", folder / "model.tflite")
    return (folder / "model.h").read_text()


@pytest.mark.parametrize("settings", [[], ["ram=min"], ["kernels=reference"]])
def test_the_arena_has_room_for_every_library_unless_one_is_named(tmp_path, settings):
    arena = int(re.search(r"MODEL_ARENA_SIZE (\d+)", micro_header(tmp_path, *settings))[1])
    # CMSIS-NN widens two patches of the input to 16 bits.
    tensors, patches = 9 * 9 * 64, 2 * 2 * 7 * 7 * 64
    assert (arena > tensors + patches) == (settings != ["kernels=reference"])


def test_a_header_with_overlap_does_not_compile_with_cmsis_nn(tmp_path):
    micro_header(tmp_path, "overlap=true")
    check = ["cc", "-std=c11", "-fsyntax-only", "-x", "c", "model.h"]
    assert subprocess.run(check, cwd=tmp_path).returncode == 0
    assert "overlap" in subprocess.run([*check, "-DCMSIS_NN"], cwd=tmp_path, capture_output=True, text=True).stderr


def test_an_operator_that_the_runtime_lacks_gets_a_slot_and_a_warning(tflpipe, tmp_path):
    (tmp_path / "m.tfltext").write_text('%x = input f32[4]\n%y = custom "Sinh*/" %x : f32[4]\noutput %y')
    assert "no kernel for Sinh*/" in tflpipe("run", "--pass", "export-c", "m.tfltext", "-o", "m.tflite").stderr
    source = '#include "m.h"\nint main() { int none; return m_add_operators(none) ? M_OPERATOR_COUNT - 1 : 1; }'
    assert output_of(tmp_path, ["c++", "-std=c++11", "-x", "c++"], source) == b""


@pytest.mark.corpus
def test_resolver_methods_are_the_runtimes(tflpipe, tmp_path):
    rows = table("reference/tflite-micro-ops.tsv")
    calls = [
        f'custom "{kind[7:]}"' if kind.startswith("CUSTOM:") else kind.lower()
        for kind in (row["operator"] for row in rows)
    ]
    graphs = {
        "if": "{then_subgraph_index=1, else_subgraph_index=1}",
        "while": "{cond_subgraph_index=1, body_subgraph_index=1}",
        "call_once": "{init_subgraph_index=1}",
    }
    # A version from the future may take any operands.
    lines = [
        f"%y{n} = {call} %x, %x, %x, %x {graphs.get(call, '')} version 99 : f32[1]" for n, call in enumerate(calls)
    ]
    (tmp_path / "all.tfltext").write_text("\n".join(["%x = input f32[1]", *lines, "output %x", 'graph 1 "empty"']))
    tflpipe("run", "--pass", "export-c", "all.tfltext", "-o", "all.tflite", "--verify", "off")
    methods = re.findall(r"resolver\.(\w+)\(\)", (tmp_path / "all.h").read_text())
    assert methods == sorted(row["resolver_method"] for row in rows)


def test_micro_gives_an_open_size_the_one_that_is_asked_for(tmp_path):
    (tmp_path / "m.tfltext").write_text("%x = input f32[1,?,3]\n%y = tanh %x\noutput %y\n")
    run_report("micro", "m.tfltext", "--set", "shapes={x: [1,50,3]}", cwd=tmp_path)
    assert f"#define M_OUTPUT_0_BYTES {50 * 3 * 4}\n" in (tmp_path / "out/m.h").read_text()
