"""The optimize pipeline: the latency that it gains, its own time beside TinyNeuralNetwork's, and how that scales.

Name some of `latency`, `networks`, `time` and `scaling` to run only those.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import geometric_mean

import judge
from harness import PROGRAM, SHARED, networks, run_report, run_tflpipe, table

BASELINE = table("raw-exports/BASELINE.tsv")


def raw_export(row):
    return SHARED / "raw-exports" / f"{row['model']}.tflite"


def optimize(path, folder):
    result = folder / "optimized.tflite"
    return run_report("optimize", path, "-o", result, "--verify", "off"), result


def latencies(paths, seconds=1.0):
    """The least time of one call of each model under XNNPACK on one thread, taken in turns."""
    runners = [judge.interpreter(path, "AUTO") for path in paths]
    inputs = judge.sample_inputs(paths[0])
    best = [float("inf")] * len(paths)
    for runner in runners:
        judge.invoke(runner, inputs)
    end = time.process_time() + seconds
    while time.process_time() < end:
        for i, runner in enumerate(runners):
            for _ in range(3):
                for details, value in zip(runner.get_input_details(), inputs, strict=True):
                    runner.set_tensor(details["index"], value)
                start = time.perf_counter()
                runner.invoke()
                best[i] = min(best[i], time.perf_counter() - start)
    return best


def latency(folder):
    print(f"{'raw export':16}{'operators':>10}{'TinyNN':>8}{'raw us':>9}{'now us':>9}{'speed-up':>10}{'TinyNN':>8}")
    ours, theirs = [], []
    for row in BASELINE:
        report, result = optimize(raw_export(row), folder)
        before, after = latencies([raw_export(row), result])
        ours.append(before / after)
        theirs.append(float(row["raw_latency_us"]) / float(row["tinynn_latency_us"]))
        counts = f"{report['after']['ops']:10}{row['tinynn_ops']:>8}"
        print(f"{row['model']:16}{counts}{before * 1e6:9.0f}{after * 1e6:9.0f}{ours[-1]:10.2f}{theirs[-1]:8.2f}")
    print(f"geometric mean {geometric_mean(ours):.2f}, TinyNN's {geometric_mean(theirs):.2f} (target: at least 3.0)\n")


def network_latency(folder):
    print("latency after over before, of each network that changes (target: 1.0 or less, within noise)")
    for path in networks():
        report, result = optimize(path, folder)
        if not report["steps"][0]["changes"]:
            continue
        try:
            before, after = judge.in_child(latencies, [path, result], 0.5)
        except judge.Refused:
            print(f"{path.stem:44}  the interpreter does not run it")
        else:
            print(f"{path.stem:44}{after / before:6.2f}")
    print()


def pass_time(folder):
    print(f"{'raw export':16}{'ms':>8}{'TinyNN':>8}{'ratio':>8}")
    ours = [min(optimize(raw_export(row), folder)[0]["steps"][0]["ms"] for _ in range(9)) for row in BASELINE]
    theirs = [float(row["tinynn_optimize_ms"]) for row in BASELINE]
    names = [row["model"] for row in BASELINE]
    for name, mine, peer in zip([*names, "all"], [*ours, sum(ours)], [*theirs, sum(theirs)], strict=True):
        print(f"{name:16}{mine:8.2f}{peer:8.0f}{peer / mine:8.1f}")
    print("target: a ratio of at least 50\n")


# Each block has ten operators and leads from %x{i} to %x{j}.
BLOCKS = {
    "raw layers": """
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
    """,
    "shared tensors": """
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
    """,
}


def chain(folder, block, operators):
    count = operators // block.replace("= const", "").count(" = ")
    lines = ["%input = input f32[1,6,6,4]", "%k = const f32[4,1,1]", "%x0 = transpose %input, [0,3,1,2]"]
    lines += [block.format(i=i, j=i + 1) for i in range(count)]
    lines += [f"%y = transpose %x{count}, [0,2,3,1]", "output %y"]
    (folder / "chain.tfltext").write_text("\n".join(lines))
    run_tflpipe("run", "copy", folder / "chain.tfltext", "-o", folder / "chain.tflite")
    return folder / "chain.tflite"


def cpu_seconds(model, folder):
    command = [PROGRAM, "run", "optimize", model, "-o", folder / "optimized.tflite"]
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0, command
    return usage.ru_utime + usage.ru_stime


def scaling(folder):
    print("CPU seconds of the whole process, with verification (target: at most 12 times for each tenfold)")
    for name, block in BLOCKS.items():
        last = None
        for operators in (1_000, 10_000, 100_000):
            model = chain(folder, block, operators)
            seconds = min(cpu_seconds(model, folder) for _ in range(3))
            print(f"{name:16}{operators:8}{seconds:9.3f}" + (f"{seconds / last:7.1f}x" if last else ""))
            last = seconds


def main():
    parts = {"latency": latency, "networks": network_latency, "time": pass_time, "scaling": scaling}
    with tempfile.TemporaryDirectory() as folder:
        for name in sys.argv[1:] or parts:
            parts[name](Path(folder))


if __name__ == "__main__":
    main()
