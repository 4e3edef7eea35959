"""Does seeded nonsense to models, from two threads and from inside passes. It may raise anything, but not crash."""

import collections
import random
import threading
import warnings

import numpy as np
import tflpipe

from python.models import DENSE

PICTURES = """
%x = input f32[1,6,6,2]
%w = const f32[4,3,3,2]
%c = conv_2d %x, %w, f32[4](0.1) {padding=SAME}
%p = max_pool_2d %c {padding=VALID, filter_width=2, filter_height=2, stride_w=2, stride_h=2}
%t = transpose %p, [0,3,1,2]
%q = quantize %t : i8[1,4,3,3]<0.1,0>
%r = reshape %q, [1,36]
%d = dequantize %r
%y = softmax %d
output %y
"""
KINDS = """ADD MUL CONV_2D DEPTHWISE_CONV_2D TRANSPOSE_CONV FULLY_CONNECTED AVERAGE_POOL_2D RESHAPE TRANSPOSE PAD MEAN
CONCATENATION SPLIT SPLIT_V UNPACK PACK SLICE STRIDED_SLICE GATHER GATHER_ND TILE SOFTMAX QUANTIZE DEQUANTIZE CAST WHILE
IF CALL_ONCE RESIZE_BILINEAR BATCH_MATMUL ARG_MAX TOPK_V2 SPACE_TO_DEPTH DEPTH_TO_SPACE SPACE_TO_BATCH_ND SVDF RNN
UNIDIRECTIONAL_SEQUENCE_LSTM READ_VARIABLE DENSIFY MIRROR_PAD ONE_HOT CUSTOM NO_SUCH""".split()  # noqa: SIM905
NUMBERS = [0, 1, 1, 2, 3, -1, -7, 2**31, -(2**40), 2**70]
JUNK = [*NUMBERS, None, "", "SAME", "\ud800", b"x", 0.5, float("nan"), True, [], [1, [2]], {}, {"$bytes": 9}, object()]
TYPES = ["float32", "float32", "int32", "int32", "int8", "uint64", "bool", "float16", "complex64", "U2"]


class Abuser:
    def __init__(self, seed, tally, kept):
        self.random = random.Random(seed)
        self.tally = tally
        self.kept = kept

    def shape(self):
        return [self.random.choice([0, 1, 1, 2, 3, 4, 6]) for _ in range(self.random.randrange(5))]

    def array(self, shape=None):
        values = np.random.default_rng(self.random.randrange(99)).integers(-2, 5, shape or self.shape())
        return values.astype(self.random.choice(TYPES))

    def sometimes_junk(self, value):
        return self.random.choice(JUNK + self.kept[-20:]) if self.random.random() < 0.1 else value

    def act(self, model):
        pick, maybe, graph = self.random.choice, self.sometimes_junk, model.graph
        # Handles are kept, so that they go stale or meet another model.
        self.kept += [op := pick(graph.ops), tensor := pick(graph.tensors)]
        if self.random.random() < 0.1:
            op, tensor = pick(self.kept[::2]), pick(self.kept[1::2])
        operand = lambda: maybe(pick([pick(graph.tensors), pick(graph.tensors), self.array()]))  # noqa: E731
        inputs = lambda: [maybe(np.ones([n or 1 for n in x.shape], x.dtype)) for x in graph.inputs]  # noqa: E731
        scales = lambda: maybe(tflpipe.Quantization(maybe([0.5] * pick([1, 2, 4])), maybe(0), pick(NUMBERS)))  # noqa: E731
        add = lambda **given: graph.add_op(maybe(pick(KINDS)), [operand() for _ in range(pick(range(5)))], **given)  # noqa: E731
        actions = [
            lambda: [getattr(part, name) for part in (op, tensor) for name in dir(part) if name[0] != "_"],
            lambda: (repr(op), repr(tensor), str(model), model.signatures, model.metadata),
            lambda: model.run(*inputs()),
            lambda: model.predict(*inputs()),
            lambda: model.run(self.array()),
            lambda: tflpipe.load(bytes(model)),
            lambda: setattr(tensor, pick(["value", "real_value"]), maybe(self.array(pick([tensor.shape, None])))),
            lambda: setattr(tensor, "quantization", scales()),
            lambda: setattr(pick([tensor, *graph.inputs]), "shape", [maybe(size) for size in self.shape()]),
            lambda: setattr(tensor, "name", maybe("y")),
            lambda: setattr(graph, pick(["inputs", "outputs", "outputs"]), maybe([*graph.outputs[1:], tensor])),
            lambda: tensor.replace_uses_with(operand()),
            lambda: tensor.renew(),
            lambda: op.set_input(pick(NUMBERS), operand()),
            lambda: op.set_options(**{pick(list(op.options)): maybe(pick(NUMBERS))}),
            lambda: op.replace_with(*[operand() for _ in range(pick([0, 1, 1, 2]))]),
            lambda: op.remove(),
            lambda: graph.add_input(maybe("z"), maybe(self.shape()), maybe(pick(TYPES)), pick([None, scales()])),
            lambda: setattr(graph, "outputs", add(results=maybe(1)).outputs),
            lambda: setattr(graph, "outputs", add(shape=self.shape(), dtype=maybe(pick(TYPES))).outputs),
            lambda: model.set_metadata(maybe(pick(["TFLITE_METADATA", "OfflineMemoryAllocation"])), maybe(bytes(12))),
        ]
        pick(actions)()

    def abuse(self, model, times):
        for _ in range(times):
            try:
                self.act(model)
                self.tally["done"] += 1
            except Exception:
                self.tally["refused"] += 1


def main(seeds):
    warnings.simplefilter("ignore")
    tally, kept = collections.Counter(), []
    files = [bytes(tflpipe.parse(text)) for text in (DENSE, PICTURES)]
    for seed in seeds:
        abuser, file = Abuser(seed, tally, kept), files[seed % 2]
        # A few edits leave a model that still runs, and many a ruin.
        for times in [4] * 25 + [100]:
            abuser.abuse(tflpipe.load(file), times)

        model = tflpipe.load(file)
        other = threading.Thread(target=Abuser(-seed, tally, []).abuse, args=[model, 20])
        other.start()
        abuser.abuse(model, 20)
        other.join()

        def in_pass(context):
            abuser.abuse(context.model, 8)  # noqa: B023

        try:
            tflpipe.run(tflpipe.model_pass(fidelity=["exact", "lossy"][seed // 2 % 2])(in_pass), file)
        except tflpipe.Error as error:
            assert error.report, f"the engine crashed for seed {seed}: {error}"
    print(tally["done"], tally["refused"])
