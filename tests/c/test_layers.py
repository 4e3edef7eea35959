"""Convolutions, dense layers and pools of odd sizes, in fused chains, give the evaluator's values on each cpu."""

import os

import pytest
from c.compiling import CPUS_AND_PLACES, compile_and_compare
from c.random_networks import random_network

# For a longer search, set it to such as 1-200.
FIRST, LAST = map(int, os.environ.get("TFLPIPE_SEEDS", "0-0").split("-"))


@pytest.mark.parametrize("seed", range(FIRST, LAST + 1))
@pytest.mark.parametrize(("kind", "layers"), [("int8", 12), ("int4", 5), ("int16", 5), ("float32", 5)])
@pytest.mark.parametrize(("cpu", "place"), CPUS_AND_PLACES)
def test_random_networks(tmp_path, cpu, place, kind, layers, seed):
    mixed_seed = [seed, *map(ord, cpu + place + kind)]
    settings = ["ram=min"] if sum(mixed_seed) % 3 == 0 else []
    compile_and_compare(tmp_path, random_network(mixed_seed, kind, layers), cpu, place, *settings)
