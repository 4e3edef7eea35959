"""ONNX's checker and ONNX Runtime as outside judges. Importing this file imports neither."""

import numpy as np
from harness import JUDGE_MISSING
from judge import in_child, interpreter, invoke, mismatches, run_tensorflow, sample_inputs


def read_onnx(folder, stem="m"):
    import onnx

    model = onnx.load(folder / "out" / f"{stem}.onnx")
    onnx.checker.check_model(model, full_check=True)
    return model


def runner(model):
    """With the runtime's default optimisations, which turn QDQ groups into its integer kernels."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    names = [info.name for info in model.graph.input]
    return lambda inputs: session.run(None, dict(zip(names, inputs, strict=True)))


def run_onnx(model, inputs):
    return runner(model)(inputs)


def judged(model, folder, kernels=None, resize_to=0, **limits):
    """How ONNX Runtime differs from TensorFlow on seeded inputs. Without them, the export's own check must do."""
    if JUDGE_MISSING:
        return []
    inputs = sample_inputs(model, resize_to=resize_to)
    return mismatches(run_tensorflow(model, inputs, kernels), run_onnx(read_onnx(folder), inputs), **limits)


def run_stream(folder, calls, stem="m"):
    """The model's own outputs for each call's inputs, with its state started and fed back as the manual says."""
    model = read_onnx(folder, stem)
    run, state = runner(model), dict(np.load(folder / "out" / f"{stem}.state.npz"))
    inputs, outputs = ([info.name for info in infos] for infos in (model.graph.input, model.graph.output))
    assert inputs[-len(state) :] == list(state) and outputs[-len(state) :] == [f"next_{name}" for name in state]
    results, values = [], list(state.values())
    for given in calls:
        answer = run([*given, *values])
        results.append(answer[: -len(state)])
        values = answer[-len(state) :]
    return results


def tensorflow_stream(path, calls, kernels=None):
    """The same from one TensorFlow interpreter."""

    def stream():
        session = interpreter(path, kernels)
        return [invoke(session, inputs) for inputs in calls]

    return in_child(stream)
