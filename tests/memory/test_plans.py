"""What `plan-memory` stores, and what `check-plan` makes of plans that have been tampered with."""

import struct

import pytest
from harness import SHARED, run_report, run_tflpipe
from quantizing import model_from
from tflite import wire
from tflite.extras import add_metadata

# Each has an in-place RELU at its peak, so that it gets a plan. Tensors are numbered in the order of their lines.
CONVOLUTION = """
%x = input f32[1,8,8,4]
%r = relu %x
%w = const f32[2,3,3,4]
%y = conv_2d %r, %w, _ {padding=SAME}
output %y
"""
SKIP = """
%x = input f32[1,64]
%r = relu %x
%t = tanh %r
%y = add %r, %t
output %y
"""
SLICE = """
%x = input f32[8,16]
%r = relu %x
%b = const i32[2](2,0)
%n = const i32[2](4,16)
%y = slice %r, %b, %n
output %y
"""
TRANSPOSE = """
%x = input f32[8,8]
%r = relu %x
%p = const i32[2](1,0)
%t = transpose %r, %p
%a = tanh %t
%y = add %r, %a
output %y
"""


def short_id(value):
    return "graph" if "%" in str(value) else None


def run_pass(name, source, *settings, status=0):
    """The report; the model is written beside its source, under the name of the pass."""
    options = [word for setting in settings for word in ("--set", f"{name}.{setting}")]
    return run_report("--pass", name, source, *options, "-o", source.with_name(f"{name}.tflite"), status=status)


def written(folder, text):
    (folder / "model.tfltext").write_text(text)
    return folder / "model.tfltext"


def with_plan(folder, text, offsets):
    run_pass("plan-memory", written(folder, text))
    data = (folder / "plan-memory.tflite").read_bytes()
    size = struct.pack("<i", 4 * (3 + len(offsets)))
    count = struct.pack("<i", len(offsets))
    [start] = [
        at + 16 for at in range(0, len(data), 4) if data[at : at + 4] == size and data[at + 12 : at + 16] == count
    ]
    plan = struct.pack(f"<{len(offsets)}i", *offsets)
    (folder / "tampered.tflite").write_bytes(data[:start] + plan + data[start + len(plan) :])
    return folder / "tampered.tflite"


# The convolution writes 8 bytes a pixel, and reads from one row and column back. Its tenth pixel is the last to read
# the input's first byte, so the output must start 80 bytes lower.
@pytest.mark.parametrize(
    ("text", "offsets", "overlap", "fault"),
    [
        (CONVOLUTION, [0, 0, -1, 1024], "false", None),
        (CONVOLUTION, [0, 0, -1, 1008], "false", "CONV_2D 'y' writes over tensor 'r'"),
        (CONVOLUTION, [0, 0, -1, 0], "true", "CONV_2D 'y' writes over tensor 'r'"),
        (CONVOLUTION, [80, 80, -1, 0], "true", None),
        (CONVOLUTION, [76, 76, -1, 0], "true", "CONV_2D 'y' writes over tensor 'r'"),
        (CONVOLUTION, [80, 80, -1, 0], "false", "CONV_2D 'y' writes over tensor 'r'"),
        (CONVOLUTION, [0, 16, -1, 2048], "false", "RELU 'r' writes over tensor 'x'"),
        (CONVOLUTION, [0, 0, -1, 1025], "false", "cannot start at offset 1025"),
        (CONVOLUTION, [0, 0, -1, 2**31 - 1024], "false", "too much to check"),
        (SKIP, [0, 0, 256, 0], "false", None),
        (SKIP, [0, 0, 0, 256], "false", "tensor 'r' is overwritten before ADD 'y' reads it"),
        (SLICE, [0, 0, -1, -1, 128], "false", None),
        (SLICE, [0, 0, -1, -1, 192], "false", "SLICE 'y' writes over tensor 'r'"),
        (TRANSPOSE, [0, 0, -1, 0, 256, 0], "true", "TRANSPOSE 't' writes over tensor 'r'"),
    ],
    ids=short_id,
)
def test_check_plan_finds_each_unsafe_overlap(text, offsets, overlap, fault, tmp_path):
    model = with_plan(tmp_path, text, offsets)
    report = run_pass("check-plan", model, f"overlap={overlap}", status=4 if fault else 0)
    assert fault in report["error"] if fault else report["status"] == "ok"


def test_an_unsafe_plan_is_replaced_however_small(tmp_path):
    report = run_pass("plan-memory", with_plan(tmp_path, CONVOLUTION, [0, 0, -1, 0]))
    assert (report["before"]["arena_bytes"], report["after"]["arena_bytes"]) == (1024, 1024 + 512)


@pytest.mark.parametrize(
    ("text", "settings", "head"),
    [
        (CONVOLUTION, [], 1024 + 512),
        (CONVOLUTION, ["in_place=false"], 1024 + 1024),
        (CONVOLUTION, ["overlap=true"], 1024 + 80),
        (SKIP, [], 2 * 256),
        (SLICE, [], 512),
        ("%x = input f32[1,64]\n%y = relu %x\noutput %y, %x", [], 2 * 256),
        ("%a = input f32[1,4,4]\n%b = input f32[1,8,4]\n%y = concatenation %a, %b {axis=1}\noutput %y", [], 192),
        ("%a = input f32[1,4,4]\n%b = input f32[1,4,8]\n%y = concatenation %a, %b {axis=2}\noutput %y", [], 2 * 192),
        ("%x = input f32[8,8]\n%a, %b = split 0, %x {num_splits=2}\noutput %a, %b", [], 256),
        ("%x = input f32[8,8]\n%a, %b = split 1, %x {num_splits=2}\noutput %a, %b", [], 2 * 256),
    ],
    ids=short_id,
)
def test_tensors_share_bytes_only_where_kernels_allow(text, settings, head, tmp_path):
    assert run_pass("plan-memory", written(tmp_path, text), *settings)["after"]["arena_bytes"] == head


@pytest.mark.parametrize(("reorder", "head"), [("true", 1024 + 2 * 16), ("false", 2 * 1024 + 16)])
def test_one_wide_branch_ends_before_the_next_starts(reorder, head, tmp_path):
    text = """
    %x = input f32[1,4]
    %up = const f32[256,4]
    %down = const f32[4,256]
    %a = fully_connected %x, %up, _
    %b = fully_connected %x, %up, _ {fused_activation_function=RELU}
    %c = fully_connected %a, %down, _
    %d = fully_connected %b, %down, _
    %y = add %c, %d
    output %y
    """
    assert run_pass("plan-memory", written(tmp_path, text), f"reorder={reorder}")["after"]["arena_bytes"] == head


def test_planning_twice_changes_nothing(tmp_path):
    first = run_pass("plan-memory", written(tmp_path, CONVOLUTION))
    (tmp_path / "plan-memory.tflite").rename(tmp_path / "planned.tflite")
    assert run_pass("plan-memory", tmp_path / "planned.tflite")["after"]["hash"] == first["after"]["hash"]


def test_a_later_edit_drops_the_plan_and_says_so(tmp_path):
    model = written(tmp_path, CONVOLUTION.replace("output %y", "%a = relu %y\n%b = relu %a\noutput %b"))
    (tmp_path / "late.yaml").write_text("steps: [plan-memory, {include: optimize}]")
    result = run_tflpipe("run", tmp_path / "late.yaml", model, "-o", tmp_path / "out.tflite")
    assert "plan" in result.stderr
    assert b"OfflineMemoryAllocation" not in (tmp_path / "out.tflite").read_bytes()


def test_the_peak_is_named(tmp_path):
    peak = run_pass("predict-arena", written(tmp_path, SKIP))["steps"][0]["details"]["peak"]
    assert (peak["operator"], peak["bytes"]) == ("ADD 'y'", 3 * 256)
    assert [tensor["name"] for tensor in peak["tensors"]] == ["r", "t", "y"]


# Two patches of 3 x 3 x 3 values as int16, padded to 4 values; or four as int8, padded to 16.
@pytest.mark.parametrize(("kernels", "scratch"), [("reference", 0), ("cmsis-nn", 112), ("cmsis-nn-helium", 128)])
def test_cmsis_nn_adds_its_im2col_buffer(kernels, scratch, tmp_path):
    text = "%x = input i8[1,8,8,3]<1,0>\n%w = const i8[4,3,3,3]<1,0>\n%y = conv_2d %x, %w, _ {padding=SAME}\noutput %y"
    report = run_pass("predict-arena", written(tmp_path, text), f"kernels={kernels}")
    assert report["steps"][0]["details"]["head_bytes"] == 192 + 256 + scratch


def compiled_for_an_npu(folder):
    """As Vela leaves a model: the input and output overlap, inside the NPU's scratch tensor."""
    text = '%x = input i8[64]\n%scratch = tensor u8[256]\n%y = custom "ethos-u" u8[4], %scratch, %x : i8[64]\noutput %y'
    model = wire.unpack(model_from(text, folder).read_bytes())
    add_metadata(model, "OfflineMemoryAllocation", struct.pack("<7i", 0, 1, 4, 128, 0, -1, 128))
    (folder / "vela.tflite").write_bytes(wire.pack(model))
    return folder / "vela.tflite"


def test_a_plan_from_vela_is_kept(tmp_path):
    for model in [compiled_for_an_npu(tmp_path), *SHARED.glob("models/features/vela_person_detect.tflite")]:
        fitted = run_report("--pass", "fit-memory", "--set", "fit-memory.ram=min", model, "-o", tmp_path / "out")
        assert fitted["after"]["hash"] == run_report("copy", model, "-o", tmp_path / "out")["after"]["hash"]
