"""Parts of the format that the corpus lacks, in files that TensorFlow's schema code builds and reads."""

import inspect
import io
import re
import struct
import zipfile

import judge
import numpy as np
import pytest
from harness import plugin_folder, run_report

pytestmark = pytest.mark.judge

SHRINK = ("--pass", "drop-double-negation", "--plugin-path", plugin_folder("sample"))
GRAPH = "%x = input f32[4]\n%a = neg %x\n%b = neg %a\n%c = abs %b\n"
GRAPH += "%d = exp %x\n%y = add %c, %d\n%z = mul %y, [1.0,2.0,3.0,4.0]\noutput %z"


@pytest.fixture
def model(tflpipe, tmp_path):
    (tmp_path / "source.tfltext").write_text(GRAPH)
    tflpipe("run", "copy", "source.tfltext", "-o", "source.tflite")
    return judge.parse(tmp_path / "source.tflite")


def packed(model):
    import flatbuffers

    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


@pytest.fixture
def rewrite(tmp_path):
    """Runs tflpipe on a model, and gives the report and the result."""

    def run(model, *arguments, status=0):
        (tmp_path / "m.tflite").write_bytes(model if isinstance(model, bytes) else packed(model))
        report = run_report(*(arguments or ["copy"]), "m.tflite", cwd=tmp_path, status=status)
        return report, tmp_path / "out/m.tflite"

    return run


def made(kind, **fields):
    table = getattr(judge.schema(), kind + "T")()
    vars(table).update(fields)
    return table


def add_metadata(model, name, data):
    model.metadata = [*(model.metadata or []), made("Metadata", name=name, buffer=len(model.buffers))]
    model.buffers.append(made("Buffer", data=np.frombuffer(data, np.uint8)))


def metadata_of(path):
    model = judge.parse(path)
    return {entry.name.decode(): bytes(model.buffers[entry.buffer].data) for entry in model.metadata or []}


def plain(table):
    return {name: value.tolist() if isinstance(value, np.ndarray) else value for name, value in vars(table).items()}


def options_off_their_defaults(name):
    options = made(name)
    types = dict(re.findall(r"self\.(\w+) = .*# type: (.*)", inspect.getsource(type(options).__init__)))
    for field, default in vars(options).items():
        by_type = {"bool": not default, "str": b"text", "List[bool]": [True, False], "List[float]": [0.5, -2.0]}
        value = by_type.get(
            types[field].removeprefix("Optional[").replace("]]", "]").replace("str]", "str"),
            [1, 0, 2] if default is None else None,
        )
        setattr(options, field, default + 1 if value is None else value)
    return options


def test_every_field_of_every_options_table_is_kept(model, rewrite):
    graph = model.subgraphs[0]
    for union, field in (("BuiltinOptions", "builtinOptions"), ("BuiltinOptions2", "builtinOptions2")):
        for name, tag in vars(getattr(judge.schema(), union)).items():
            if name.endswith("Options"):
                table = options_off_their_defaults(name)
                graph.operators.append(made("Operator", inputs=[0], outputs=[], **{field + "Type": tag, field: table}))
    result = judge.parse(rewrite(model)[1]).subgraphs[0].operators
    assert len(result) == len(graph.operators) > 140
    for before, after in zip(graph.operators[6:], result[6:], strict=True):
        assert plain(after.builtinOptions or after.builtinOptions2) == plain(
            before.builtinOptions or before.builtinOptions2
        )


def test_both_operator_code_fields_are_written(tflpipe, tmp_path):
    (tmp_path / "m.tfltext").write_text("%x = input f32[4]\n%a = gelu %x\n%y = neg %a\noutput %y")
    tflpipe("run", "copy", "m.tfltext")
    codes = judge.parse(tmp_path / "out/m.tflite").operatorCodes
    assert [(code.deprecatedBuiltinCode, code.builtinCode) for code in codes] == [(127, 150), (59, 59)]


def test_control_dependencies_follow_their_operators(model, rewrite):
    # Version 1, one subgraph, one edge: ABS (2) before EXP (3), doubled.
    add_metadata(model, "model_control_dependencies", bytes([1, 1, 1, 4, 6]))
    assert metadata_of(rewrite(model, *SHRINK)[1]) == {"model_control_dependencies": bytes([1, 1, 1, 0, 2])}


def test_a_memory_plan_is_kept_until_the_graph_changes(model, rewrite):
    count = len(model.subgraphs[0].tensors)
    plan = struct.pack(f"<{3 + count}i", 1, 0, count, *range(0, 16 * count, 16))
    add_metadata(model, "OfflineMemoryAllocation", plan)
    assert metadata_of(rewrite(model)[1]) == {"OfflineMemoryAllocation": plan}
    report, result = rewrite(model, *SHRINK)
    assert metadata_of(result) == {}
    assert "memory plan was dropped" in report["warnings"][0]


def test_unknown_metadata_and_trailing_bytes_are_kept_with_a_warning(model, rewrite):
    add_metadata(model, "vendor", b"secret")
    assert rewrite(model)[0]["warnings"] == []
    report, result = rewrite(packed(model) + b"signed by us", *SHRINK)
    assert metadata_of(result) == {"vendor": b"secret"}
    assert result.read_bytes().endswith(b"signed by us")
    assert len(report["warnings"]) == 2


@pytest.mark.parametrize("wide", [False, True])
@pytest.mark.parametrize("absolute", [False, True])
def test_an_appended_zip_keeps_its_kind_of_offsets(model, rewrite, monkeypatch, absolute, wide):
    if wide:
        monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 8)
    stream = io.BytesIO(packed(model) if absolute else b"")
    with zipfile.ZipFile(stream, "a") as archive:
        archive.writestr("a.txt", "first")
        archive.writestr("labels.txt", "cat")
    result = rewrite(stream.getvalue() if absolute else packed(model) + stream.getvalue(), *SHRINK)[1].read_bytes()
    assert zipfile.ZipFile(io.BytesIO(result)).read("labels.txt") == b"cat"
    origin = 0 if absolute else result.index(b"PK\x03\x04")
    place = result.rindex(b"PK\x06\x06") + 48 if wide else len(result) - 6
    assert origin + struct.unpack_from("<I", result, place)[0] == result.index(b"PK\x01\x02")


FAULTS = {
    "names tensor 99": lambda m: setattr(m.subgraphs[0].operators[0], "inputs", [99]),
    "names tensor -1": lambda m: setattr(m.subgraphs[0], "outputs", [-1]),
    "names buffer 99": lambda m: setattr(m.subgraphs[0].tensors[0], "buffer", 99),
    "operator code 99": lambda m: setattr(m.subgraphs[0].operators[0], "opcodeIndex", 99),
    "operator 999 is newer": lambda m: setattr(m.operatorCodes[0], "builtinCode", 999),
    "type, 99, is newer": lambda m: setattr(m.subgraphs[0].tensors[0], "type", 99),
    "size -7": lambda m: setattr(m.subgraphs[0].tensors[0], "shape", [-7]),
    "2^48": lambda m: setattr(m.subgraphs[0].tensors[0], "shape", [2**30] * 3),
    "needs 16 bytes": lambda m: setattr(m.buffers[1], "data", [1, 2, 3]),
    "lie past its end": lambda m: vars(m.buffers[1]).update(offset=64, size=2**40),
    "written by two": lambda m: setattr(m.subgraphs[0].operators[1], "outputs", m.subgraphs[0].operators[0].outputs),
    "its own result": lambda m: setattr(m.subgraphs[0].operators[0], "inputs", m.subgraphs[0].operators[2].outputs),
    "runs itself": lambda m: vars(m.operatorCodes[0]).update(builtinCode=129, deprecatedBuiltinCode=127),
    "3 scales": lambda m: setattr(
        m.subgraphs[0].tensors[0], "quantization", made("QuantizationParameters", scale=[1] * 3)
    ),
    "names subgraph 5": lambda m: setattr(m, "signatureDefs", [made("SignatureDef", subgraphIndex=5)]),
    "no subgraph": lambda m: setattr(m, "subgraphs", []),
    "VALIDATION:": lambda m: setattr(m.subgraphs[0], "name", "VALIDATION:main"),
    "COMPRESSION_METADATA": lambda m: add_metadata(m, "COMPRESSION_METADATA", b"x"),
    "OfflineMemoryAllocation": lambda m: add_metadata(m, "OfflineMemoryAllocation", struct.pack("<3i", 1, 0, 99)),
}


@pytest.mark.parametrize("message", FAULTS)
def test_a_fault_is_refused_by_name(model, rewrite, message):
    FAULTS[message](model)
    assert message in rewrite(model, status=3)[0]["error"]


def test_a_field_newer_than_the_schema_is_refused(model, rewrite):
    class NewerBuffer:
        def Pack(self, builder):
            builder.StartObject(4)
            builder.PrependInt32Slot(3, 1, 0)
            return builder.EndObject()

    model.buffers.append(NewerBuffer())
    assert "field 3 of Buffer is newer" in rewrite(model, status=3)[0]["error"]


def test_weights_over_two_gibibytes_stay_behind_the_flatbuffer(tflpipe, tmp_path):
    (tmp_path / "s.tfltext").write_text(
        "%i = input i32[1]\n%table = const f32[2,1024]\n%y = gather %table, %i\noutput %y"
    )
    tflpipe("run", "copy", "s.tfltext", "-o", "s.tflite")
    model, rows, start = judge.parse(tmp_path / "s.tflite"), 2**19 + 1, 65536
    weights = next(tensor for tensor in model.subgraphs[0].tensors if tensor.buffer)
    weights.shape = [rows, 1024]
    model.buffers[weights.buffer] = made("Buffer", offset=start, size=rows * 4096)
    last_row = np.arange(1024, dtype=np.float32)
    with open(tmp_path / "big.tflite", "wb") as file:
        file.write(packed(model))
        file.seek(start + (rows - 1) * 4096)
        file.write(last_row.tobytes())
    tflpipe("run", "copy", "big.tflite")
    try:
        with open(tmp_path / "out/big.tflite", "rb") as file:
            buffer = judge.schema().Model.GetRootAs(file.read(start)).Buffers(1)
            assert (buffer.Offset() % 16, buffer.Size()) == (0, rows * 4096)
            file.seek(buffer.Offset() + buffer.Size() - 4096)
            assert file.read() == last_row.tobytes()
        assert judge.tensorflow().lite.Interpreter(str(tmp_path / "out/big.tflite")).allocate_tensors() is None
    finally:
        (tmp_path / "out/big.tflite").unlink()
