"""Small files under the names that the manual's examples use."""

import shutil
import struct
import zlib

import numpy as np
from harness import EXAMPLES, run_tflpipe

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


def png(pixels):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header = struct.pack(">IIBBBBB", pixels.shape[1], pixels.shape[0], 8, 2, 0, 0, 0)
    rows = zlib.compress(b"".join(b"\0" + row.tobytes() for row in pixels))
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", rows) + chunk(b"IEND", b"")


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
            (folder / name / f"{number}.png").write_bytes(png(picture))

    (folder / "labels.txt").write_text("cat\ndog\nfox\n")
    (folder / "board.yaml").write_text("params: {ram: {}}\nsteps: [{include: micro, with: {ram: '${ram}'}}]\n")
    (folder / "watch.yaml").write_text("watch: [{dir: incoming, pipeline: copy, output: copied}]\n")
    shutil.copytree(EXAMPLES / "models", folder / "examples/models")
