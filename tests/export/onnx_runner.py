"""ONNX's checker and ONNX Runtime as outside judges. Importing this file imports neither."""


def read_onnx(folder, stem="m"):
    import onnx

    model = onnx.load(folder / "out" / f"{stem}.onnx")
    onnx.checker.check_model(model, full_check=True)
    return model


def run_onnx(model, inputs):
    """With the runtime's default optimisations, which turn QDQ groups into its integer kernels."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    return session.run(None, {info.name: value for info, value in zip(model.graph.input, inputs, strict=True)})
