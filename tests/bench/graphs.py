"""Graphs of any size, in the text form."""

import random

# Each block leads from %x{i} to %x{j}. This one is a layer as PyTorch exports it.
RAW_LAYER = """
    %a{i} = transpose %x{i}, [0,2,3,1]
    %p{i} = pad %a{i}, [[0,0],[1,1],[1,1],[0,0]]
    %w{i} = const f32[4,4,3,3]
    %v{i} = transpose %w{i}, [0,2,3,1]
    %c{i} = conv_2d %p{i}, %v{i}, f32[4](0) {{padding=VALID}}
    %t{i} = transpose %c{i}, [0,3,1,2]
    %m{i} = mul %t{i}, %k
    %s{i} = add %m{i}, %k
    %r{i} = relu %s{i}
    %n{i} = add %r{i}, %x{i}
    %x{j} = tanh %n{i}
"""
# Every block reads the same few tensors.
SHARED_TENSORS = """
    %a{i} = transpose %input, [0,3,1,2]
    %b{i} = mul %a{i}, %k
    %c{i} = reshape %b{i}, [1,4,36]
    %d{i} = reshape %c{i}, [1,4,6,6]
    %e{i} = add %d{i}, %x{i}
    %f{i} = relu %e{i}
    %g{i} = mul %f{i}, 1.0
    %h{i} = sub %g{i}, %x0
    %m{i} = mul %h{i}, %k
    %x{j} = tanh %m{i}
"""
CHAIN_INPUT = (1, 6, 6, 4)


def chain(block: str, operators: int) -> str:
    count = operators // block.replace("= const", "").count(" = ")
    lines = [f"%input = input f32{list(CHAIN_INPUT)}", "%k = const f32[4,1,1]", "%x0 = transpose %input, [0,3,1,2]"]
    lines += [block.format(i=i, j=i + 1) for i in range(count)]
    return "\n".join([*lines, f"%y = transpose %x{count}, [0,2,3,1]", "output %y"])


def dense_layers(count: int, width: int, rows: int = 1, scaled: bool = False) -> str:
    """If `scaled`, a MUL follows each layer, so that `optimize` rewrites every weight."""
    lines = [f"%x0 = input f32[{rows},{width}]"]
    for i in range(count):
        lines += [f"%w{i} = const f32[{width},{width}]", f"%b{i} = const f32[{width}]"]
        layer = f"fully_connected %x{i}, %w{i}, %b{i} {{fused_activation_function=RELU6}}"
        if scaled:
            lines += [f"%y{i} = fully_connected %x{i}, %w{i}, %b{i}", f"%z{i} = mul %y{i}, {(8 / width) ** 0.5:.6f}"]
            layer = f"relu %z{i}"
        lines.append(f"%x{i + 1} = {layer}")
    return "\n".join([*lines, f"output %x{count}"])


def plain_chain(operators: int) -> str:
    layers = [f"%x{n + 1} = tanh %x{n}" for n in range(operators)]
    return "\n".join(["%x0 = input f32[1,8]", *layers, f"output %x{operators}"])


def unrolled_loop(operators: int) -> str:
    """Every step reads one operator at the top, and two results of the step before."""
    lines = ["%x = input f32[1,8]", "%t = abs %x"]
    for n in range(operators // 5):
        state, cell = (f"%h{n - 1}", f"%c{n - 1}") if n else ("%x", "%x")
        lines += [f"%in{n} = mul %t, {n + 2}.0", f"%sum{n} = add %in{n}, {state}", f"%c{n} = sub %sum{n}, {cell}"]
        lines += [f"%a{n} = tanh %c{n}", f"%h{n} = mul %a{n}, %sum{n}"]
    return "\n".join([*lines, f"output %h{operators // 5 - 1}"])


def wide_fan(operators: int) -> str:
    branches = range(operators // 2)
    lines = [f"%a{n} = mul %x, {n + 2}.0\n%b{n} = tanh %a{n}" for n in branches]
    joined = ", ".join(f"%b{n}" for n in branches)
    return "\n".join(["%x = input f32[1,8]", *lines, f"%y = concatenation {joined} {{axis=1}}", "output %y"])


def long_skips(operators: int) -> str:
    """Each operator also reads one from anywhere above it, or from the last hundred."""
    draw = random.Random(0)
    skips = [draw.randint(max(0, n - 100) if n % 2 else 0, n) for n in range(operators)]
    layers = [f"%x{n + 1} = add %x{n}, %x{skip}" for n, skip in enumerate(skips)]
    return "\n".join(["%x0 = input f32[1,8]", *layers, f"output %x{operators}"])


def tangle(operators: int) -> str:
    """Rows of twenty, in which each operator reads any two of the row above."""
    draw = random.Random(0)
    lines = [f"%x0_{place} = input f32[1,8]" for place in range(20)]
    for row in range(operators // 20):
        reads = [(place, draw.randrange(20)) for place in range(20)]
        lines += [f"%x{row + 1}_{place} = add %x{row}_{place}, %x{row}_{other}" for place, other in reads]
    return "\n".join([*lines, "output " + ", ".join(f"%x{operators // 20}_{place}" for place in range(20))])


# What makes a graph hard to lay out.
GRAPH_SHAPES = {
    "a chain": plain_chain,
    "an unrolled loop": unrolled_loop,
    "a wide fan": wide_fan,
    "long skips": long_skips,
    "a tangle": tangle,
}
