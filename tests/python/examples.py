"""The Python of the README and the manual as scripts, followed by what TensorFlow's own interpreter makes of it."""

from docs.manual import blocks
from harness import ROOT

JUDGEMENT = """
interpreter = tf.lite.Interpreter(model_content=int8.model)
interpreter.allocate_tensors()
(port,), (result,) = interpreter.get_input_details(), interpreter.get_output_details()
assert port["dtype"] == result["dtype"] == np.int8
scale, zero_point = port["quantization"]
answers = []
for row in x[800:]:
    interpreter.set_tensor(port["index"], np.clip(np.round(row[None] / scale) + zero_point, -128, 127).astype(np.int8))
    interpreter.invoke()
    answers.append(interpreter.get_tensor(result["index"]).argmax())
assert np.mean(answers == y[800:]) >= 0.9
assert "model_invoke" in open("firmware/model.c").read()
open("converted.tflite", "wb").write(converted)
open("from_python.tflite", "wb").write(int8.model)
np.save("x.npy", x[:200])
"""
SAME_RUN = [
    "run",
    "int8",
    "converted.tflite",
    "--set",
    "calibration=x.npy",
    "--set",
    "io=int8",
    "-o",
    "from_program.tflite",
]


def script(*pages):
    texts = [text for page in pages for language, text in blocks(ROOT / page) if language == "python"]
    return "\n".join([*texts, JUDGEMENT])


def assert_same_bytes(folder):
    assert (folder / "from_python.tflite").read_bytes() == (folder / "from_program.tflite").read_bytes()
