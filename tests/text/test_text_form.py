"""The text form, through the commands that read and print it."""

import json

import pytest
from harness import EXAMPLES, corpus, model_id, run_tflpipe
from tflite.test_corpus_copy import REFUSED
from tflite.wire import read_model

EVERYTHING = r"""graph 0 "main"
%0"a \"name\"\x0a\\" = input f32[?,?3,64]
%any = input f32[]
%scales = const f16[2,2](0.5,1,2,-0.25)
%w = const i4[2,64] blocks(scales=%scales, size=32)
%dense = fully_connected %0, %w, _ {fused_activation_function=RELU, keep_num_dims=true} version 9 : f32[?,?3,2]
%words = const string[2]("a","b c")
%big = const i64[1](9007199254740993)
%odd = const f32[3](inf,-inf,1e-30)
%fine = const f64[](0.1)
%q = const i8[2,1]<[0.1,0.2],[0,1],0>(-128,127)
%state = variable f32[1]
%inner = tensor i16[1]<0.5,0>
%c, %d = custom "Mine" %any, %words, %big, %odd, %fine, %q, %state {n=1, x=0.5} intermediates(%inner) : f32[1], bool[]
%e = custom "Raw" %c bytes "\x01\xff" : f32[1]
call_once {init_subgraph_index=1}
output %dense, %e, %d
signature "go" inputs("the x"=%0, any=%any) outputs(y=%dense, e=%e, d=%d)

graph 1 "init"
"""


def printed(folder, text, *flags):
    (folder / "m.tfltext").write_bytes(text.encode())
    return run_tflpipe("inspect", folder / "m.tfltext", "--text", *flags).stdout


def test_all_of_the_grammar_is_printed_as_it_was_read(tmp_path):
    assert printed(tmp_path, EVERYTHING) == EVERYTHING


def test_a_byte_order_mark_and_crlf_change_nothing(tmp_path):
    assert printed(tmp_path, "\ufeff" + EVERYTHING.replace("\n", "\r\n")) == EVERYTHING


@pytest.mark.parametrize(
    ("operator", "result"),
    [
        ("less %x, %x", "bool[2,?3]"),
        ("shape %x", "i32[2]"),
        ("arg_max %x, 1 {output_type=INT64}", "i64[2]"),
        ("dequantize %x", "f32[2,?3]"),
        ("transpose %x,\t[1,\n0]", "i8[?3,2]<0.5,1>"),
        ("softmax %x", "i8[2,?3]<0.00390625,-128>"),
    ],
)
def test_a_result_type_is_inferred(tmp_path, operator, result):
    assert f" : {result}\n" in printed(tmp_path, f"%x = input i8[2,?3]<0.5,1>\n%y = {operator}\noutput %y\n")


def test_a_label_seeds_its_constant(tmp_path):
    def values(label, before=""):
        text = printed(tmp_path, f"{before}%{label} = const f32[400]\noutput %{label}\n", "--constants")
        return [float(value) for value in text.rpartition("(")[2].partition(")")[0].split(",")]

    assert values("w") == values("w", before="%other = const f32[7]\n") != values("v")
    assert 0.4 < (sum(value**2 for value in values("w")) / 400) ** 0.5 < 0.6


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("%y = rellu %x", ":2:6: there is no operator 'rellu'; did you mean 'relu'?"),
        ("%y = relu %z", ":2:11: %z is not defined"),
        ("%x = relu %x", ":2:1: %x is already defined"),
        ("%y = softmax %x {bta=1}", "has no option 'bta'; did you mean 'beta'?"),
        ("%y = softmax %x {beta=SAME}", "option 'beta' takes a value like"),
        ("%y = add %x, %x {fused_activation_function=RELLU}", "no value 'RELLU'; did you mean 'RELU'?"),
        ("%y = concatenation %x {axis=4294967296}", "does not fit an option of 32 bits"),
        ("%y = reshape %x, [2] {new_shape=[a]}", ":2:"),
        ("%y = quantize %x", "write them after ':'"),
        ("%y = add %x, f32[3]", ":2:1: "),
        ("%k = const i8[2](1,200)", ":2:20: 200 does not fit int8"),
        ("%k = const f32[3](1,2)", "takes 3 values"),
        ("%k = const f32[100000,100000]", "at most"),
        ("%y = add %x, [[1.0],[2,3]]", "one shape"),
        ("%y = add %x, " + "[" * 100, "nested too deeply"),
        ('%y"open = relu %x', "no closing quote"),
        ("graph 2", "the next graph is number 1"),
    ],
)
def test_a_mistake_is_named_with_its_place(tflpipe, tmp_path, line, message):
    (tmp_path / "m.tfltext").write_text(f"%x = input f32[2]\n{line}\n")
    assert message in tflpipe("inspect", "m.tfltext", status=2).stderr


def structure(path):
    """The graphs and signatures, without the numbers that tensors happen to have."""
    numbering = {"index", "scales_tensor", "zero_points_tensor"}
    model = json.loads(
        run_tflpipe("inspect", path, "--json").stdout,
        object_hook=lambda entry: {key: value for key, value in entry.items() if key not in numbering},
    )
    return model["subgraphs"], sorted(model["signatures"], key=lambda signature: signature["key"])


READABLE = [
    path for path in corpus("models/features", "models/tinyml", "models/audio", "hazards") if path.stem not in REFUSED
]


@pytest.mark.corpus
@pytest.mark.parametrize("path", READABLE, ids=model_id)
def test_printing_and_parsing_gives_the_same_graph(tmp_path, path):
    (tmp_path / "m.tfltext").write_text(run_tflpipe("inspect", path, "--text").stdout)
    assert structure(tmp_path / "m.tfltext") == structure(path)


def test_a_model_printed_with_its_constants_comes_back_bit_for_bit(tflpipe, tmp_path):
    def operators(path):
        """As the file has them, read without tflpipe, with each tensor in the place of its number."""
        (graph,) = read_model(path)[0]["subgraphs"]
        tensors = [*graph["tensors"], None]
        return [op | {end: [tensors[i] for i in op[end]] for end in ("inputs", "outputs")} for op in graph["operators"]]

    original = EXAMPLES / "models/raw_export.tflite"
    (tmp_path / "m.tfltext").write_text(tflpipe("inspect", original, "--text", "--constants").stdout)
    tflpipe("run", "copy", "m.tfltext")
    assert operators(tmp_path / "out/m.tflite") == operators(original)
