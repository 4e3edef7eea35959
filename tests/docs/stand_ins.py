"""Small files under the names that the manual's examples use."""

import shutil

import numpy as np
from harness import EXAMPLES, run_tflpipe
from PIL import Image

CLASSIFIER = """
%image = input f32[1,8,8,3]
%w = const f32[4,3,3,3]
%conv3/Relu = conv_2d %image, %w, f32[4](0.1) {padding=SAME, fused_activation_function=RELU}
%global_pool/Mean = mean %conv3/Relu, [1,2]
%dense = const f32[3,4]
%logits = fully_connected %global_pool/Mean, %dense, f32[3](0.1)
%scores = softmax %logits
output %scores
"""
MODELS = ["model.tflite", "m.tflite", "a.tflite", "b.tflite"]


def write_stand_ins(folder):
    (folder / "model.tfltext").write_text(CLASSIFIER)
    for name in MODELS:
        run_tflpipe("run", "copy", "model.tfltext", "-o", name, cwd=folder)
    run_tflpipe("run", "copy", "model.tflite", cwd=folder)

    pixels = np.random.default_rng(0).integers(0, 256, (12, 8, 8, 3), np.uint8)
    for name in ("samples.npz", "in.npz"):
        np.savez(folder / name, input_0=pixels / np.float32(255))
    for name in ("pictures", "photos"):
        (folder / name).mkdir()
        for number, picture in enumerate(pixels):
            Image.fromarray(picture).save(folder / name / f"{number}.png")

    (folder / "labels.txt").write_text("cat\ndog\nfox\n")
    (folder / "board.yaml").write_text("params: {ram: {}}\nsteps: [{include: micro, with: {ram: '${ram}'}}]\n")
    (folder / "watch.yaml").write_text("watch: [{dir: incoming, pipeline: copy, output: copied}]\n")
    shutil.copytree(EXAMPLES / "models", folder / "examples/models")
