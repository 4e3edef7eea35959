"""tflpipe inspect."""

import json
import shutil
import xml.etree.ElementTree as ElementTree

import numpy as np
import pytest
from harness import EXAMPLES, corpus, run_tflpipe

MODEL = """
%x = input i8[?,4,4,2]<0.5,-3>
%w = const i8[3,1,1,2]<[0.25,0.5,1],[0],0>(1,2,3,4,5,6)
%c = conv_2d %x, %w, _ {fused_activation_function=RELU6, stride_w=2} : i8[?,4,2,3]<2,1>
%y = custom "Mine" %c {depth=3, mode="fast"} : f32[?,3]
output %y
signature "go" inputs(picture=%x) outputs(scores=%y)
"""
AWKWARD = '<script>alert(1)</script> &amp; "q" \\N\x1b[2J\u00e9'
needs_graphviz = pytest.mark.skipif(shutil.which("dot") is None, reason="Graphviz is not installed")


@pytest.fixture
def model(tmp_path):
    (tmp_path / "m.tfltext").write_text(MODEL)
    return tmp_path / "m.tfltext"


@pytest.fixture
def awkward(tmp_path):
    name = '"' + AWKWARD.replace("\\", "\\\\").replace('"', '\\"') + '"'
    text = f"graph 0 {name}\n%x{name} = input f32[2]\n%y{name} = custom {name} %x : f32[2]\noutput %y\ngraph 1 {name}\n"
    (tmp_path / "awkward.tfltext").write_text(text + f"signature {name} inputs() outputs()\n")
    return tmp_path / "awkward.tfltext"


def drawn_text(*arguments):
    drawing = ElementTree.fromstring(run_tflpipe("inspect", *arguments, "--svg").stdout)
    assert not [element for element in drawing.iter() if element.tag.endswith("script")]
    return [element.text for element in drawing.iter("{http://www.w3.org/2000/svg}text")]


def test_the_summary_has_the_interface_and_the_totals(model):
    lines = [line.split() for line in run_tflpipe("inspect", model).stdout.splitlines()]
    assert ["MACs", str(4 * 2 * 3 * 2)] in lines
    assert ["parameters", "6", "in", "6", "B"] in lines
    assert ["0", "x", "int8[?,4,4,2]", "scale", "0.5,", "zero", "point", "-3"] in lines
    assert ["in", "picture", "int8[?,4,4,2]", "x"] in lines


def test_ops_has_a_row_an_operator(model):
    rows = [line.split() for line in run_tflpipe("inspect", model, "--ops").stdout.splitlines()[2:]]
    assert rows[0] == [
        "0",
        "CONV_2D",
        "3",
        "1x1",
        "stride",
        "1x2",
        "RELU6",
        "int8[?,4,4,2]",
        "int8[?,4,2,3]",
        "6",
        "48",
        "c",
    ]
    assert [row[1] for row in rows] == ["CONV_2D", "Mine"]


def test_json_names_enums_and_decodes_custom_options(model):
    conv, custom = json.loads(run_tflpipe("inspect", model, "--json").stdout)["subgraphs"][0]["operators"]
    assert conv["options"]["fused_activation_function"] == "RELU6"
    assert conv["inputs"][1]["quantization"] == {"scales": [0.25, 0.5, 1], "zero_points": [0, 0, 0], "axis": 0}
    assert conv["inputs"][2] is None
    assert (custom["type"], custom["custom_type"]) == ("CUSTOM", "Mine")
    assert custom["options"] == {"depth": 3, "mode": "fast"}


def test_weights_come_with_their_scales(model, tmp_path):
    run_tflpipe("inspect", model, "--weights", tmp_path / "w.npz")
    arrays = np.load(tmp_path / "w.npz")
    assert arrays["000_CONV_2D/weights"].tolist() == [[[[1, 2]]], [[[3, 4]]], [[[5, 6]]]]
    assert arrays["000_CONV_2D/weights_scales"].tolist() == [0.25, 0.5, 1]
    assert arrays["000_CONV_2D/input_zero_points"].tolist() == [-3]


def test_weights_never_replace_a_model(tflpipe, model):
    assert ".npz" in tflpipe("inspect", model, "--weights", "m.tflite", status=2).stderr


def test_two_views_at_once_are_refused(tflpipe, model):
    assert "only one of" in tflpipe("inspect", model, "--json", "--svg", status=2).stderr


@needs_graphviz
def test_a_drawing_hides_constants_unless_asked(model):
    assert {"CONV_2D", "Mine", "x"} <= set(drawn_text(model))
    assert "w" not in drawn_text(model)
    assert "w" in drawn_text(model, "--constants")


@needs_graphviz
def test_the_long_edges_of_an_unrolled_loop_become_notes(tmp_path):
    steps = [f"%h{n + 1} = add %h{n}, %t\n" for n in range(300)]
    (tmp_path / "m.tfltext").write_text("%h0 = input f32[2]\n%t = tanh %h0\n" + "".join(steps) + "output %h300\n")
    texts = drawn_text(tmp_path / "m.tfltext")
    assert texts.count("ADD") == 300
    assert 200 < texts.count("from #0 TANH") < 300


def test_a_drawing_without_graphviz_says_what_is_missing(tflpipe, model, tmp_path):
    assert "Graphviz" in tflpipe("inspect", model, "--svg", env={"PATH": str(tmp_path)}, status=1).stderr


@needs_graphviz
def test_a_name_stays_text_in_a_drawing(awkward):
    assert any(text.endswith('&amp; "q" \\N\\x1b[2J\u00e9') for text in drawn_text(awkward))


@pytest.mark.parametrize("view", [[], ["--ops"], ["--text"], ["--dot"], ["--json"], ["--target", "gpu"]], ids=str)
def test_a_name_cannot_control_the_terminal(awkward, view):
    assert "\x1b" not in run_tflpipe("inspect", awkward, *view).stdout


def test_json_keeps_a_name_as_it_is(awkward):
    assert json.loads(run_tflpipe("inspect", awkward, "--json").stdout)["inputs"][0]["name"] == AWKWARD


def enum_names(enum):
    return {number: name for name, number in vars(enum).items() if name.isupper()}


def text_of(name):
    return (name or b"").decode(errors="replace")


def listed(vector):
    return [] if vector is None else np.asarray(vector).tolist()


def check_tensors(described, graph, indices):
    import judge

    for ours, index in zip(described, listed(indices), strict=True):
        if index < 0:
            assert ours is None
            continue
        theirs = graph.tensors[index]
        assert (ours["index"], ours["name"], ours["is_variable"]) == (index, text_of(theirs.name), theirs.isVariable)
        assert ours["dtype"].upper() == enum_names(judge.schema().TensorType)[theirs.type]
        # A negative size is malformed, and is read as a dynamic one.
        assert ours["shape"] == [1 if size < 0 else size for size in listed(theirs.shape)]
        scales = listed(theirs.quantization.scale) if theirs.quantization else []
        assert (ours["quantization"] or {}).get("scales", []) == scales
        if scales:
            assert set(ours["quantization"]["zero_points"]) == set(listed(theirs.quantization.zeroPoint) or [0])
        if len(scales) > 1 and len(ours["shape"]) > 1:
            assert ours["quantization"]["axis"] == theirs.quantization.quantizedDimension


def check_options(ours, table):
    import judge

    schema = judge.schema()
    enums = [schema.Padding, schema.ActivationFunctionType, schema.TensorType, schema.MirrorPadMode]
    enums += [schema.FullyConnectedOptionsWeightsFormat, schema.LSTMKernelType, schema.CustomOptionsFormat]
    by_plain_name = {name.replace("_", ""): value for name, value in ours.items()}
    for name, theirs in vars(table).items():
        value = by_plain_name[name.lower()]
        if isinstance(value, list):
            assert value == listed(theirs)
        elif isinstance(value, str) and isinstance(theirs, int):
            assert theirs in [getattr(enum, value, None) for enum in enums]
        else:
            assert value == (text_of(theirs) if isinstance(value, str) else theirs)


MODELS = [*sorted(EXAMPLES.glob("models/*.tflite")), *corpus("models", "hazards", "raw-exports", "quantization")]


@pytest.mark.judge
@pytest.mark.parametrize("path", MODELS, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_json_agrees_with_tensorflows_parse(path):
    import judge

    result = run_tflpipe("inspect", path, "--json", status=None)
    if path.stem.startswith(("npu_", "schema_version")) and result.returncode == 3:
        pytest.skip("the file is refused by name")
    ours, theirs = json.loads(result.stdout), judge.parse(path)
    assert sorted(entry["name"] for entry in ours["metadata"]) == sorted(text_of(m.name) for m in theirs.metadata or [])
    for signature, other in zip(ours["signatures"], theirs.signatureDefs or [], strict=True):
        assert (signature["key"], signature["subgraph"]) == (text_of(other.signatureKey), other.subgraphIndex)
        for side, entries in [("inputs", other.inputs), ("outputs", other.outputs)]:
            expected = [(text_of(entry.name), entry.tensorIndex) for entry in entries or []]
            assert [(entry["name"], entry["tensor"]["index"]) for entry in signature[side]] == expected
    assert (ours["inputs"], ours["outputs"]) == (ours["subgraphs"][0]["inputs"], ours["subgraphs"][0]["outputs"])
    for described, graph in zip(ours["subgraphs"], theirs.subgraphs, strict=True):
        check_tensors(described["inputs"], graph, graph.inputs)
        check_tensors(described["outputs"], graph, graph.outputs)
        for op, other in zip(described["operators"], graph.operators or [], strict=True):
            code = theirs.operatorCodes[other.opcodeIndex]
            kind = enum_names(judge.schema().BuiltinOperator)[max(code.builtinCode, code.deprecatedBuiltinCode)]
            assert (op["type"], op["version"]) == (kind, code.version)
            assert op["custom_type"] == (text_of(code.customCode) if kind == "CUSTOM" else None)
            check_tensors(op["inputs"], graph, other.inputs)
            check_tensors(op["outputs"], graph, other.outputs)
            if kind != "CUSTOM" and (table := other.builtinOptions or other.builtinOptions2):
                check_options(op["options"], table)
