"""Reading and writing .tflite files, which wire.py builds and reads back."""

import io
import struct
import zipfile

import judge
import numpy as np
import pytest
from harness import JUDGE_MISSING, plugin_folder, run_report
from tflite import wire
from tflite.extras import SPARSITY, add_metadata, metadata_of

SHRINK = ("--pass", "drop-double-negation", "--plugin-path", plugin_folder("sample"))
GRAPH = "%x = input f32[4]\n%a = neg %x\n%b = neg %a\n%c = abs %b\n"
GRAPH += "%d = exp %x\n%y = add %c, %d\n%z = mul %y, [1.0,2.0,3.0,4.0]\noutput %z"


@pytest.fixture
def written(tflpipe, tmp_path):
    """The file that tflpipe writes for a graph in the text form."""

    def write(text):
        (tmp_path / "source.tfltext").write_text(text)
        tflpipe("run", "copy", "source.tfltext", "-o", "source.tflite")
        return tmp_path / "source.tflite"

    return write


@pytest.fixture
def model(written):
    return wire.unpack(written(GRAPH).read_bytes())


@pytest.fixture
def rewrite(tmp_path):
    """Runs tflpipe on a model, and gives the report and the result."""

    def run(model, *arguments, status=0):
        (tmp_path / "m.tflite").write_bytes(model if isinstance(model, bytes) else wire.pack(model))
        report = run_report(*(arguments or ["copy"]), "m.tflite", cwd=tmp_path, status=status)
        return report, tmp_path / "out/m.tflite"

    return run


def main_graph(model):
    return model["subgraphs"][0]


def assert_copied(model, rewrite):
    report, result = rewrite(model)
    copy, alignments = wire.read_model(result)
    assert copy == wire.read_model(result.parent.parent / "m.tflite")[0]
    assert (alignments, report["warnings"]) == ({0}, [])
    return result


def off_its_default(field):
    if field.type in wire.CODES:
        default = wire.default_of(field)
        return not default if field.type == "bool" else default + 1 + field.number * (field.type not in wire.ENUMS)
    return {"string": b"text", "[bool]": [True, False], "[float]": [0.5, -2.0]}.get(field.type, [1, 0, 2])


def add_every_options_table(model):
    """Each is on an operator of its own, with no field at its default."""
    graph = main_graph(model)
    for union, place in (("BuiltinOptions", "builtin_options"), ("BuiltinOptions2", "builtin_options_2")):
        for name in wire.UNIONS[union]:
            options = {"table": name} | {field.name: off_its_default(field) for field in wire.TABLES[name]}
            graph["operators"].append({"inputs": [0], "outputs": [len(graph["tensors"])], place: options})
            graph["tensors"].append({"shape": [4]})


def options_as_tensorflow_reads_them(path):
    tables = [op.builtinOptions or op.builtinOptions2 for op in judge.parse(path).subgraphs[0].operators[6:]]
    return [{name: np.asarray(value).tolist() for name, value in vars(table).items()} for table in tables if table]


def test_every_field_of_every_options_table_is_kept(model, rewrite):
    add_every_options_table(model)
    assert len(main_graph(model)["operators"]) > 140
    result = assert_copied(model, rewrite)
    if not JUDGE_MISSING:
        options = options_as_tensorflow_reads_them(result)
        assert options == options_as_tensorflow_reads_them(result.parent.parent / "m.tflite")
        assert len(options) > 140


TYPES = wire.ENUMS["TensorType"]
TENSORS = {
    "dynamic": {"shape": [1, 4], "shape_signature": [-1, 4], "has_rank": True},
    "variable": {"shape": [2], "is_variable": True},
    "name that is not UTF-8": {"shape": [1], "name": b"caf\xe9 \0 \xff"},
    "range only": {"shape": [1], "quantization": {"min": [-1.5], "max": [2.5]}},
    "scale a channel": {
        "shape": [1, 2],
        "type": TYPES["INT8"],
        "quantization": {"scale": [0.5, 0.25], "zero_point": [1, -2], "quantized_dimension": 1},
        "data": b"\x80\x7f",
    },
    "custom quantisation": {"shape": [1], "quantization": {"details": {"table": "CustomQuantization", "custom": b"q"}}},
    "odd number of int4": {"shape": [3], "type": TYPES["INT4"], "data": b"\x8f\x07"},
    "strings": {"shape": [2], "type": TYPES["STRING"], "data": judge.string_bytes([b"", b"a\0b"])},
    "NaN with a payload": {"shape": [1], "data": b"\x01\x00\xa0\x7f"},
    "sparse": {"shape": [2, 3], "sparsity": SPARSITY, "data": struct.pack("<3f", 1, 2, 3)},
}


@pytest.mark.parametrize("tensor", TENSORS.values(), ids=TENSORS)
def test_a_tensor_is_kept_field_by_field(model, rewrite, tensor):
    main_graph(model)["tensors"].append(tensor | {"buffer": len(model["buffers"])})
    model["buffers"].append({"data": tensor.get("data")})
    assert_copied(model, rewrite)


def test_signatures_and_descriptions_are_kept_and_a_second_copy_is_the_same(model, rewrite):
    graph = main_graph(model)
    ends = {side: [{"name": side.encode(), "tensor_index": graph[side][0]}] for side in ("inputs", "outputs")}
    model.update(description=b"made by hand", signature_defs=[{"signature_key": b"serve", **ends}])
    graph.update(name=b"main")
    first = assert_copied(model, rewrite).read_bytes()
    assert rewrite(first)[1].read_bytes() == first


@pytest.mark.parametrize("behind", [False, True], ids=["weights inside", "weights behind"])
def test_a_file_from_another_writer_computes_what_it_says(rewrite, tmp_path, behind):
    weights, start = np.float32([[1, -2, 3], [-4, 5, -6]]).tobytes(), 4096
    options = {"table": "FullyConnectedOptions", "fused_activation_function": 1}  # RELU
    graph = {
        "tensors": [{"shape": [1, 3]}, {"shape": [2, 3], "buffer": 1}, {"shape": [1, 2]}],
        "operators": [{"inputs": [0, 1, -1], "outputs": [2], "builtin_options": options}],
        "inputs": [0],
        "outputs": [2],
    }
    stored = {"offset": start, "size": len(weights)} if behind else {"data": weights}
    # Old converters fill only the one-byte field of an operator's code; 9 is FULLY_CONNECTED.
    model = {"version": 3, "operator_codes": [{"deprecated_builtin_code": 9}], "subgraphs": [graph]}
    data = wire.pack(model | {"buffers": [{}, stored]})
    result = rewrite(data.ljust(start, b"\0") + weights if behind else data)[1]
    for path in (tmp_path / "m.tflite", result):
        assert judge.run_evaluator(path, [np.float32([[1, 2, 3]])])[0].tolist() == [[6, 0]]
    assert [buffer["data"] for buffer in wire.unpack(result.read_bytes())["buffers"]] == [None, weights]


def test_constants_are_written_in_the_bytes_of_the_format(written):
    expected = {
        "f32[2](1,-2)": b"\x00\x00\x80\x3f\x00\x00\x00\xc0",
        "f16[1](1.5)": b"\x00\x3e",
        "i64[1](-2)": b"\xfe" + b"\xff" * 7,
        "i4[3](1,-8,7)": b"\x81\x07",
        "bool[2](true,false)": b"\x01\x00",
        'string[2]("a","bc")': struct.pack("<4i", 2, 16, 17, 19) + b"abc",
    }
    text = "".join(f"%{index} = const {constant}\noutput %{index}\n" for index, constant in enumerate(expected))
    graph = main_graph(wire.read_model(written(text))[0])
    assert [graph["tensors"][index]["buffer"] for index in graph["outputs"]] == list(expected.values())


def test_both_operator_code_fields_are_written(written):
    path = written("%x = input f32[4]\n%a = gelu %x\n%y = neg %a\noutput %y")
    codes = wire.unpack(path.read_bytes())["operator_codes"]
    assert [(code["deprecated_builtin_code"], code["builtin_code"]) for code in codes] == [(127, 150), (59, 59)]


def test_control_dependencies_follow_their_operators(model, rewrite):
    # Version 1, one subgraph, one edge: ABS (2) before EXP (3), doubled.
    add_metadata(model, "model_control_dependencies", bytes([1, 1, 1, 4, 6]))
    assert metadata_of(rewrite(model, *SHRINK)[1]) == {"model_control_dependencies": bytes([1, 1, 1, 0, 2])}


def test_a_memory_plan_is_kept_until_the_graph_changes(model, rewrite):
    count = len(main_graph(model)["tensors"])
    plan = struct.pack(f"<{3 + count}i", 1, 0, count, *range(0, 16 * count, 16))
    add_metadata(model, "OfflineMemoryAllocation", plan)
    assert metadata_of(rewrite(model)[1]) == {"OfflineMemoryAllocation": plan}
    report, result = rewrite(model, *SHRINK)
    assert metadata_of(result) == {}
    assert "memory plan was dropped" in report["warnings"][0]


def test_unknown_metadata_and_trailing_bytes_are_kept_with_a_warning(model, rewrite):
    add_metadata(model, "vendor", b"secret")
    assert rewrite(model)[0]["warnings"] == []
    report, result = rewrite(wire.pack(model) + b"signed by us", *SHRINK)
    assert metadata_of(result) == {"vendor": b"secret"}
    assert result.read_bytes().endswith(b"signed by us")
    assert len(report["warnings"]) == 2


@pytest.mark.parametrize("wide", [False, True])
@pytest.mark.parametrize("absolute", [False, True])
def test_an_appended_zip_keeps_its_kind_of_offsets(model, rewrite, monkeypatch, absolute, wide):
    if wide:
        monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 8)
    stream = io.BytesIO(wire.pack(model) if absolute else b"")
    with zipfile.ZipFile(stream, "a") as archive:
        archive.writestr("a.txt", "first")
        archive.writestr("labels.txt", "cat")
    result = rewrite(stream.getvalue() if absolute else wire.pack(model) + stream.getvalue(), *SHRINK)[1].read_bytes()
    assert zipfile.ZipFile(io.BytesIO(result)).read("labels.txt") == b"cat"
    origin = 0 if absolute else result.index(b"PK\x03\x04")
    place = result.rindex(b"PK\x06\x06") + 48 if wide else len(result) - 6
    assert origin + struct.unpack_from("<I", result, place)[0] == result.index(b"PK\x01\x02")


def tensor(model, index):
    return main_graph(model)["tensors"][index]


def operator(model, index):
    return main_graph(model)["operators"][index]


FAULTS = {
    "names tensor 99": lambda m: operator(m, 0).update(inputs=[99]),
    "names tensor -1": lambda m: main_graph(m).update(outputs=[-1]),
    "names buffer 99": lambda m: tensor(m, 0).update(buffer=99),
    "operator code 99": lambda m: operator(m, 0).update(opcode_index=99),
    "operator 999 is newer": lambda m: m["operator_codes"][0].update(builtin_code=999),
    "type, 99, is newer": lambda m: tensor(m, 0).update(type=99),
    "size -7": lambda m: tensor(m, 0).update(shape=[-7]),
    "2^48": lambda m: tensor(m, 0).update(shape=[2**30] * 3),
    "needs 16 bytes": lambda m: m["buffers"][1].update(data=[1, 2, 3]),
    "lie past its end": lambda m: m["buffers"][1].update(offset=64, size=2**40),
    "written by two": lambda m: operator(m, 1).update(outputs=operator(m, 0)["outputs"]),
    "its own result": lambda m: operator(m, 0).update(inputs=operator(m, 2)["outputs"]),
    "runs itself": lambda m: m["operator_codes"][0].update(builtin_code=129, deprecated_builtin_code=127),
    "3 scales": lambda m: tensor(m, 0).update(quantization={"scale": [1] * 3}),
    "names subgraph 5": lambda m: m.update(signature_defs=[{"subgraph_index": 5}]),
    "no subgraph": lambda m: m.update(subgraphs=[]),
    "version 2": lambda m: m.update(version=2),
    "DISPATCH_OP": lambda m: m["operator_codes"][0].update(
        builtin_code=32, deprecated_builtin_code=32, custom_code=b"DISPATCH_OP"
    ),
    "VALIDATION:": lambda m: main_graph(m).update(name=b"VALIDATION:main"),
    "COMPRESSION_METADATA": lambda m: add_metadata(m, "COMPRESSION_METADATA", b"x"),
    "OfflineMemoryAllocation": lambda m: add_metadata(m, "OfflineMemoryAllocation", struct.pack("<3i", 1, 0, 99)),
}


@pytest.mark.parametrize("message", FAULTS)
def test_a_fault_is_refused_by_name(model, rewrite, message):
    FAULTS[message](model)
    assert message in rewrite(model, status=3)[0]["error"]


def test_a_field_newer_than_the_schema_is_refused(model, rewrite, monkeypatch):
    monkeypatch.setitem(wire.TABLES, "Buffer", [*wire.TABLES["Buffer"], wire.Field("newer", "int", "", 3)])
    model["buffers"].append({"newer": 1})
    assert "field 3 of Buffer is newer" in rewrite(model, status=3)[0]["error"]


@pytest.mark.judge
def test_weights_over_two_gibibytes_stay_behind_the_flatbuffer(tflpipe, tmp_path, written):
    source = written("%i = input i32[1]\n%table = const f32[2,1024]\n%y = gather %table, %i\noutput %y")
    model, rows, start = wire.unpack(source.read_bytes()), 2**19 + 1, 65536
    weights = next(tensor for tensor in main_graph(model)["tensors"] if tensor["buffer"])
    weights["shape"] = [rows, 1024]
    model["buffers"][weights["buffer"]] = {"offset": start, "size": rows * 4096}
    last_row = np.arange(1024, dtype=np.float32)
    with open(tmp_path / "big.tflite", "wb") as file:
        file.write(wire.pack(model))
        file.seek(start + (rows - 1) * 4096)
        file.write(last_row.tobytes())
    tflpipe("run", "copy", "big.tflite")
    try:
        with open(tmp_path / "out/big.tflite", "rb") as file:
            buffer = wire.unpack(file.read(start))["buffers"][1]
            assert (buffer["offset"] % 16, buffer["size"]) == (0, rows * 4096)
            file.seek(buffer["offset"] + buffer["size"] - 4096)
            assert file.read() == last_row.tobytes()
        assert judge.interpreter(tmp_path / "out/big.tflite").get_output_details()[0]["shape"].tolist() == [1, 1024]
    finally:
        (tmp_path / "out/big.tflite").unlink()
