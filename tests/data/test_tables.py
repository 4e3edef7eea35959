"""CSV files as spreadsheets and scripts write them."""

import numpy as np
import pytest
from data.feeding import complaint, tensors

INPUT = "f32[1,3]"
VALUES = [[0.5, -2, 1250], [1.25, 3, 4]]
SPELLINGS = {
    "plain": b"0.5,-2,1250\n1.25,3,4",
    "savetxt": b"# a b c\n5.0e-01 -2.0e+00 1.25e+03\n1.25e+00  3.0e+00 4.0e+00\n",
    "excel": b"\xef\xbb\xbfa,b,c\r\n0.5,-2,1250\r\n1.25,3,4\r\n,,\r\n",
    "german": b"sep=;\r\nL\xe4nge;b;c\r\n0,5;-2;1.250\r\n1,25;3;4\r\n",
    "unicode": "a\tb\tc\r\n0.5\t-2\t1,250\r\n1.25\t3\t4\r\n".encode("utf-16"),
    "quoted": b'"a, ""first""","b\nb",c\n"0.5", -2 ,"1,250"\n1.25,+3,4,\n',
    "titled": b"Exported,2024\n\na,b,c\n0.5,-2,1250\n\na,b,c\n1.25,3,4\n",
    "pandas": b",0,1,2\n0,0.5,-2,1250\n1,1.25,3,4\n",
    "pandas without index": b"0,1,2\n0.5,-2,1250\n1.25,3,4\n",
    "logged": b"Timestamp,x,y,z\n100,0.5,-2,1250\n110,1.25,3,4\n",
}


def table(folder, contents):
    (folder / "a.CSV").write_bytes(contents if isinstance(contents, bytes) else contents.encode())
    return folder / "a.CSV"


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_each_spelling_gives_the_same_samples(tmp_path, spelling):
    assert tensors(tmp_path, INPUT, table(tmp_path, SPELLINGS[spelling]))["input_0"].tolist() == VALUES


@pytest.mark.parametrize(
    ("contents", "words"),
    [
        ("a,Label,b,c\n1,2.0,2,3\n4,0.0,5,6\n7,1.0,8,9\n", []),
        ("1,2,3,virginica\n4,5,6,setosa\n7,8,9,versicolor\n", []),
        ("3,1,2,3\n1,4,5,6\n2,7,8,9\n", ["--prepare", "label=1"]),
        ("n,a,b,c,kind\n5,1,2,3,2\n6,4,5,6,0\n7,7,8,9,1\n", ["--prepare", "label=kind,skip=n"]),
    ],
)
def test_a_column_gives_the_labels(tmp_path, contents, words):
    made = tensors(tmp_path, INPUT, table(tmp_path, contents), *words)
    assert made["input_0"].tolist() == [[1, 2, 3], [4, 5, 6], [7, 8, 9]]
    assert made["labels"].tolist() == [2, 0, 1]


def test_windows_of_rows_stay_within_a_class(tmp_path):
    rows = "".join(f"{row},{-row},{row // 6}\n" for row in range(10))
    made = tensors(tmp_path, "f32[1,3,2]", table(tmp_path, "x,y,class\n" + rows), "--prepare", "hop=2")
    assert made["input_0"].tolist() == [[[row, -row] for row in range(first, first + 3)] for first in (0, 2, 6)]


def test_a_hop_does_not_make_a_spare_column_fit(tmp_path):
    path = table(tmp_path, "9,1,2,3\n" * 4)
    assert "has 4 columns of numbers" in complaint(tmp_path, "f32[1,4,3]", path, "--prepare", "hop=1")
    assert tensors(tmp_path, "f32[1,12]", path, "--prepare", "hop=1,skip=1")["input_0"].tolist() == [[1, 2, 3] * 4]


def test_a_row_below_the_header_is_data(tmp_path):
    path = table(tmp_path, "a,b,c,kind\n0,1,2,target\n3,4,5,other\n")
    assert tensors(tmp_path, INPUT, path)["input_0"].tolist() == [[0, 1, 2], [3, 4, 5]]


def test_tables_must_agree_on_the_order_of_columns(tmp_path):
    (tmp_path / "b.csv").write_text("b,a,c\n2,1,3\n")
    assert "b.csv has its columns in another order" in complaint(
        tmp_path, INPUT, table(tmp_path, "a,b,c\n1,2,3\n").parent
    )


def test_whole_numbers_are_exact_integers_or_pixels(tmp_path):
    assert tensors(tmp_path, "i32[1,2]", table(tmp_path, "16777217,5\n"))["input_0"].tolist() == [[16777217, 5]]
    path = table(tmp_path, "0,51,102,255\n")
    assert "nothing says how to scale" in complaint(tmp_path, "f32[1,2,2,1]", path)
    np.testing.assert_allclose(
        tensors(tmp_path, "f32[1,2,2,1]", path, "--mean", "0")["input_0"].ravel(), [0, 0.2, 0.4, 1]
    )


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ("a,b,c\n1,2,3\n\n4,,6\n", "row 4 of {} has nothing in column 2 ('b')"),
        ("1,NA,3\n4,5,6\n", "row 1 of {} has 'NA' in column 2"),
        ("1,2,3\n#N/A,5,6\n", "row 2 of {} has '#N/A' in column 1"),
        ("1,2,3\n4,nan,6\n", "has 'nan'"),
        ("1,2,3\n4,5\n", "row 2 of {} has nothing in column 3"),
        ("1,2,3,0\n4,5,6,1\n", "such as label=4"),
        ("1.234;2;3\n", "decimal=point or decimal=comma"),
        ("1.5;2;3\n1,5;2;3\n", "has '1,5'"),
        ("0,1,2\n3,4,5\n", "header=0"),
        ('1,2,3\n4,"5,6\n', "quote that is not closed"),
        ("a,b,c\n", "no rows of numbers"),
        ("", "no rows of numbers"),
    ],
)
def test_what_is_missing_or_ambiguous_is_refused(tmp_path, contents, message):
    path = table(tmp_path, contents)
    assert message.format(path) in complaint(tmp_path, INPUT, path)


@pytest.mark.parametrize(
    ("contents", "word", "expected"),
    [("1.234;2;3\n", "decimal=comma", [[1234, 2, 3]]), ("0,1,2\n3,4,5\n", "header=1", [[3, 4, 5]])],
)
def test_a_word_settles_it(tmp_path, contents, word, expected):
    assert tensors(tmp_path, INPUT, table(tmp_path, contents), "--prepare", word)["input_0"].tolist() == expected
