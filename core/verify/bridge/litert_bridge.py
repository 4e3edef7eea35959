"""Runs or times models in the user's own LiteRT or TensorFlow, for `--verify litert` and `diff --latency`.

The one argument is a folder with request.json, inputs.npz and the models 0.tflite, 1.tflite, ...
The answer goes to answer.json and outputs.npz. An array is keyed CALL_INDEX.
"""

import importlib
import json
import sys
import time
from pathlib import Path
from typing import Any

Json = dict[str, Any]
TIMING_SECONDS = 2.0
TIMING_ROUNDS = range(5, 2000)


class Runtime:
    def __init__(self) -> None:
        for package, module in (("ai_edge_litert", ".interpreter"), ("tensorflow", ".lite.python.interpreter")):
            try:
                self.api = importlib.import_module(package + module)
            except ImportError:
                continue
            self.name = f"{package} {importlib.import_module(package).__version__}"
            return
        sys.exit("neither ai-edge-litert nor tensorflow is installed; set TFLPIPE_PYTHON to a Python that has one")

    def load(self, model: Path, *resolvers: str) -> Any:
        """An interpreter with the first of the resolvers that has all of the model's operators."""
        try:
            resolver = self.api.OpResolverType[resolvers[0]]
            interpreter = self.api.Interpreter(str(model), num_threads=1, experimental_op_resolver_type=resolver)
            interpreter.allocate_tensors()
        except (RuntimeError, ValueError):
            if len(resolvers) == 1:
                raise
            return self.load(model, *resolvers[1:])
        return interpreter


def feed(interpreter: Any, inputs: Any, call: int) -> None:
    for index, details in enumerate(interpreter.get_input_details()):
        interpreter.set_tensor(details["index"], inputs[f"{call}_{index}"])


def run(runtime: Runtime, folder: Path, request: Json, inputs: Any) -> Json:
    import numpy

    interpreter = runtime.load(folder / "0.tflite", "BUILTIN_REF", "BUILTIN_WITHOUT_DEFAULT_DELEGATES")
    outputs: Json = {"none": numpy.zeros(1)}
    for number, call in enumerate(request["calls"]):
        if "signature" in call:
            runner = interpreter.get_signature_runner(call["signature"])
            named = runner(**{name: inputs[f"{number}_{i}"] for i, name in enumerate(call["inputs"]) if name})
            results = [named.get(name) for name in call["outputs"]]
            del runner
        else:
            feed(interpreter, inputs, number)
            interpreter.invoke()
            results = [interpreter.get_tensor(details["index"]) for details in interpreter.get_output_details()]
        for index, result in enumerate(results):
            if result is not None and result.dtype.kind in "biufc":
                outputs[f"{number}_{index}"] = result
    numpy.savez(folder / "outputs.npz", **outputs)
    return {}


def time_models(runtime: Runtime, folder: Path, request: Json, inputs: Any) -> Json:
    interpreters = [runtime.load(folder / f"{number}.tflite", "AUTO") for number in range(request["models"])]
    shortest = [float("inf")] * len(interpreters)
    deadline = time.monotonic() + TIMING_SECONDS
    for round_number in range(TIMING_ROUNDS.stop):
        if round_number in TIMING_ROUNDS and time.monotonic() > deadline:
            break
        for number, interpreter in enumerate(interpreters):
            feed(interpreter, inputs, number)
            start = time.perf_counter()
            interpreter.invoke()
            shortest[number] = min(shortest[number], time.perf_counter() - start)
    return {"milliseconds": [1000 * seconds for seconds in shortest]}


def main(folder: Path) -> None:
    runtime = Runtime()
    import numpy

    request = json.loads((folder / "request.json").read_text())
    inputs = dict(numpy.load(folder / "inputs.npz"))
    try:
        answer = {"run": run, "time": time_models}[request["task"]](runtime, folder, request, inputs)
    except (RuntimeError, ValueError) as error:
        answer = {"refusal": " ".join(str(error).split())}
    (folder / "answer.json").write_text(json.dumps({**answer, "runtime": runtime.name}))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
