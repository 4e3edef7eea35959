"""Graphs of any size, in the text form."""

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
