import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pitviper import InputError
from pitviper.datasets.boxfile import read_boxes

rows = st.lists(st.lists(st.integers(-9999, 99999).map(lambda n: n / 10), min_size=4, max_size=4), min_size=1)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("labels") / "boxes.txt"

    def read_text(text, encoding="utf-8"):
        path.write_bytes(text.encode(encoding))
        return read_boxes(path)

    return read_text


@given(
    rows,
    st.sampled_from([",", ", ", "\t", " ", "   ", ";", "|"]),
    st.sampled_from(["\n", "\r\n", "\r", "\n\n", ",\n"]),
    st.sampled_from(["", "\ufeff", "x,y,w,h\n", "Labels of clip 12\n\n", "# exported 2026-01-02\n"]),
    st.sampled_from(["", "\n", "\n\n \n", "\n,,,\n"]),
)
def test_any_way_of_saving_reads_the_same(read, values, separator, newline, above, below):
    assert (
        read(above + newline.join(separator.join(map(str, row)) for row in values) + below).tolist() == values
    )


@pytest.mark.parametrize(
    "text", ["1,5;2,5;3,5;4,5", "1,5\t2,5\t3,5\t4,5", '"1,5","2,5","3,5","4,5"', '"1.5","2.5","3.5","4.5"']
)
def test_decimal_commas_are_not_taken_for_eight_corners(read, text):
    assert read(text).tolist() == [[1.5, 2.5, 3.5, 4.5]]


def test_corners_give_their_enclosing_box(read):
    assert read("10,40,10,20,25,20,25,40").tolist() == [[10, 20, 15, 20]]


def test_rows_without_a_box_become_nan(read):
    boxes = read("1,2,3,4\n0\nNaN,NaN,NaN,NaN\n1+2i,2,3,4\n")
    assert np.isnan(boxes).sum(1).tolist() == [0, 4, 4, 1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no rows"),
        ("1,2,3,4\n1,2,3\n", "line 2: has 3 numbers"),
        ("1,2,3,4\n\n1,2,x,4\n", "line 3"),
        ("1O,2,3,4\n1,2,3,4\n", "line 1"),
        ("about 1,2,3,4\n1,2,3,4\n", "line 1"),
        ("1,2,3,4\n#DIV/0!,2,3,4\n", "line 2"),
        ('"1,300",2,3,4\n', "decimals from thousands"),
        ("1.300;2,5;3;4\n", "decimals from thousands"),
        ("0,1,2,3,4\n", "5 numbers a row"),
        ("x1,y1,x2,y2\n1,2,3,4\n", "must be x y w h"),
        ("y,x,h,w\n1,2,3,4\n", "must be x y w h"),
        ('{"res": 3}', "Anti-UAV"),
    ],
)
def test_bad_files_name_the_cause(read, text, message):
    with pytest.raises(InputError, match=f"boxes.txt.*{message}"):
        read(text)


def test_other_encodings_are_named(read):
    with pytest.raises(InputError, match="UTF-8"):
        read("1,2,3,4", "utf-16")
