"""Operands that do not fit give a clear error, never a wild read."""

import numpy as np
import pytest

FAULTS = {
    "gather %x, [0,3]": "index 3 is out of range for a size of 3",
    "gather %x, [-1] {axis=1}": "index -1 is out of range for a size of 4",
    "gather_nd %x, [[1,4]]": "index 4 is out of range",
    "embedding_lookup [7], %x": "index 7 is out of range",
    "scatter_nd [[0],[1],[5]], %x, [5,4]": "index 5 is out of range",
    "unsorted_segment_sum %x, [0,1,2], 2": "index 2 is out of range",
    "reverse_sequence %x, [1,5,1] {seq_dim=1}": "index 5 is out of range",
    "strided_slice %x, [3], [4], [1] {shrink_axis_mask=1}": "index 3 is out of range",
    "strided_slice %x, [0], [3], [0]": "a stride is 0",
    "slice %x, [2,0], [2,4]": "do not fit axis 0",
    "transpose %x, [1,1]": "not a permutation",
    "reshape %x, [5,-1]": "cannot be reshaped",
    "pad %x, [[0,-1],[0,0]]": "a margin is negative",
    "mirror_pad %x, [[3,0],[0,0]]": "too short to mirror",
    "matrix_set_diag %x, [1.0,2.0]": "outside a tensor",
    "add %x, [1.0,2.0]": "do not broadcast",
    "concatenation %x, [[1.0]]": "do not match",
    "sum %x, [2]": "axis 2",
    "tile %x, [2]": "must have 2 elements",
    "tile %x, [2000000000,2000000000]": "TILE",
    "add %x, [1,2,3,4]": "input 1 is int32, but the output is float32",
    "concatenation %x, %x {fused_activation_function=RELU}": "no runtime applies an activation",
    "right_shift %x, %x": "there is no kernel",
}


@pytest.mark.parametrize(("operator", "message"), FAULTS.items())
def test_a_fault_is_named(tflpipe, tmp_path, operator, message):
    (tmp_path / "m.tfltext").write_text(f"%x = input f32[3,4]\n%y = {operator} : f32[3,4]\noutput %y\n")
    np.savez(tmp_path / "in.npz", input_0=np.ones((3, 4), np.float32))
    assert message in tflpipe("eval", "m.tfltext", "--input", "in.npz", "-o", "out.npz", status=3).stderr


@pytest.mark.parametrize("operator", ["div", "floor_div", "floor_mod"])
def test_integer_division_by_zero_is_an_error(tflpipe, tmp_path, operator):
    (tmp_path / "m.tfltext").write_text(f"%x = input i32[2]\n%y = {operator} 7, %x\noutput %y\n")
    np.savez(tmp_path / "in.npz", input_0=np.array([1, 0], np.int32))
    assert "divides by zero" in tflpipe("eval", "m.tfltext", "--input", "in.npz", "-o", "out.npz", status=3).stderr
