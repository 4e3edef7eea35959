"""Convolutions, dense layers and pools of odd sizes, in fused chains, give the evaluator's values on each cpu."""

import os

import numpy as np
import pytest
from c.compiling import CPUS_AND_PLACES, compile_and_compare, outputs_of
from c.random_networks import Network, random_network

# For a longer search, set it to such as 1-200.
FIRST, LAST = map(int, os.environ.get("TFLPIPE_SEEDS", "0-0").split("-"))


@pytest.mark.parametrize("seed", range(FIRST, LAST + 1))
@pytest.mark.parametrize(("kind", "layers"), [("int8", 12), ("int4", 5), ("int16", 5), ("float32", 5)])
@pytest.mark.parametrize(("cpu", "place"), CPUS_AND_PLACES)
def test_random_networks(tmp_path, cpu, place, kind, layers, seed):
    mixed_seed = [seed, *map(ord, cpu + place + kind)]
    settings = ["ram=min"] if sum(mixed_seed) % 3 == 0 else []
    compile_and_compare(tmp_path, random_network(mixed_seed, kind, layers), cpu, place, *settings)


# On the host, the widest tiles are the ones that could read too far.
@pytest.mark.parametrize("kind", ["int8", "int16", "float32"])
@pytest.mark.parametrize(("cpu", "place"), CPUS_AND_PLACES[2:])
def test_depth_multipliers(tmp_path, cpu, place, kind):
    net = Network(0, kind)
    x = net.input([1, 7, 6, 5])
    ends = [net.depthwise(x, multiplier) for multiplier in (2, 3, 4, 7, 9)]
    compile_and_compare(tmp_path, net.text(ends), cpu, place)


@pytest.mark.parametrize(("dtype", "widths"), [(np.int8, [2, 3, 256, 257, 2048]), (np.int16, [2, 7, 128, 129])])
@pytest.mark.parametrize(("cpu", "place"), CPUS_AND_PLACES[3:])
def test_averages_are_exact_at_the_ends_of_the_range(tmp_path, cpu, place, dtype, widths):
    limits, cells = np.iinfo(dtype), 2 * max(widths)
    kind = f"i{limits.bits}"
    text = f"%x = input {kind}[1,1,{cells},6]<1,0>\n"
    for width in widths:
        text += f"%y{width} = average_pool_2d %x {{filter_height=1, filter_width={width}, stride_w={cells // 2}, "
        text += f"padding=VALID}} : {kind}[1,1,2,6]<1,0>\n"
    compile_and_compare(tmp_path, text + "output " + ", ".join(f"%y{width}" for width in widths), cpu, place)
    # Every other cell is a step further in, so that even windows end on a half, or with the first cell just short.
    x = np.tile([limits.min, limits.max] * 3, (cells, 1))
    x[1::2, 2:] -= np.sign(x[1::2, 2:])
    x[0, 4:] -= np.sign(x[0, 4:])
    [results] = outputs_of(tmp_path / "out/model.c", [[x.astype(dtype)]], cpu)
    for width, result in zip(widths, results, strict=True):
        means = np.array([x[start : start + width].mean(0) for start in (0, cells // 2)])
        assert result == np.trunc(means + np.sign(means) / 2).astype(dtype).tobytes(), width


@pytest.mark.parametrize(("cpu", "place"), CPUS_AND_PLACES[2:])
def test_products_of_float_matrices(tmp_path, cpu, place):
    text = "%a = input f32[2,5,5]\n%b = input f32[1,5,7]\n%c = input f32[2,9,5]\n"
    text += "%ab = batch_matmul %a, %b\n%ac = batch_matmul %a, %c {adj_x=true, adj_y=true}\noutput %ab, %ac\n"
    compile_and_compare(tmp_path, text, cpu, place)


@pytest.mark.parametrize(("cpu", "place"), CPUS_AND_PLACES[2:])
def test_unrolled_steps_share_one_routine(tmp_path, cpu, place):
    text = "%h0 = input i8[1,18]<0.02,0>\n%w = const i8[18,18]<0.004,0>\n"
    for step, zero_point in enumerate([-128, 5, -30, 0, 90], 1):
        text += f"%h{step} = fully_connected %h{step - 1}, %w, _ : i8[1,18]<{0.02 + step / 300},{zero_point}>\n"
    compile_and_compare(tmp_path, text + "output %h5\n", cpu, place)
    assert (tmp_path / "out/model.c").read_text().count("const tp_layer layer") == 1
