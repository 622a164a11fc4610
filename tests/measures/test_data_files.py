"""Data files as people save them."""

import numpy as np
import pandas as pd
import pytest

from harness.measures import Data, Empirical

X, Y = [1.25, -2.0, 1234.5], [0.5, 1.5, 3.0]


def read(tmp_path, content, **parameters):
    path = tmp_path / "data.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return Data(path, **parameters)


@pytest.mark.parametrize(
    "content",
    [
        "y,x\n0.5,1.25\n1.5,-2\n3,1234.5\n",
        "y;x\n0,5;1,25\n1,5;-2\n3;1234,5\n",
        "y;x\n0,5;1,25\n1,5;-2\n3;1.234,5\n",
        "y\tx\r\n0,5\t1,25\r\n1,5\t−2\r\n3\t1234,5\r\n",
        '\ufeff"Y"," X"\n"0.5","1.25"\n"1.5","-2"\n"3","1,234.5"',
        "Load cell, run A\n\ny,x\n0.5,1.25\n\n1.5,-2\n,\n3,1234.5\n\n\n",
        "Report 2024;\n;\ny;x\n0,5;1,25\n1,5;-2\n3;1234,5\n",
        "y, x,\n0.5, 1.25,\n1.5, -2e0,\n3, 1.2345E+03,\n",
        "# y x\n0.5 1.25\n1.5 -2\n3 1234.5\n",
        "# y,x\n0.5,1.25\n1.5,-2\n3,1234.5\n",
        "y   x\n0.5 1.25\n1.5 -2\n3   1234.5\n",
        ",y,x,site\n0,0.5,1.25,a\n1,1.5,-2,b\n2,3,1234.5,c\n",
        "y,x\n0.5,1.25\n1.5,-2\n3,1234.5\n".encode("utf-16"),
        "Größe der Proben\ny;x\n0,5;1,25\n1,5;-2\n3;1234,5\n".encode("cp1252"),
    ],
)
def test_each_spelling_gives_the_clean_files_numbers(tmp_path, content):
    data = read(tmp_path, content)
    assert data.loaded("y").rows().tolist() == [[x] for x in X]
    assert data.labels("y").tolist() == Y


@pytest.mark.parametrize(
    "content",
    [
        "1.25\n-2\n1234.5\n",
        "x\n1.25\n-2\n1234.5\n",
        "Layer 3 activations\nx\n1.25\n\n-2\n1234.5\n",
        'x\n"1,25"\n-2\n"1234,5"\n',
    ],
)
def test_one_column(tmp_path, content):
    assert read(tmp_path, content).rows().ravel().tolist() == X


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("y,x\n1,2\n3,\n5,6\n", "row 3, column x: the cell is empty"),
        ("y,x\n1,2\n3\n5,6\n7,8\n", "row 3, column x: the cell is empty"),
        ("Title\ny,x\n1,2\n\n3,abc\n5,6\n", "row 5, column x: 'abc' is not a number"),
        ("y,x\nNA,NA\n3,4\n5,6\n", "row 2, column x: 'NA' is not a number"),
        ("y,x\n1,2\n3,inf\n5,6\n", "row 3, column x"),
        ("y,x\n1,2kg\n3,4kg\n", "row 2, column x: '2kg' is not a number"),
        ("y,x\n1,2\n3,4,5\n6,7\n8,9\n", "row 3 has 3 cells where the header has 2"),
        ("y;x\n0,5;1,5\n2,5;3.5\n", "row 3, column x: '3.5'"),
        ("y\tx\n1\t1,234\n2\t5,678\n", "decimal comma or a thousands separator"),
        ("y\n1,25\n-2\n7,5\n", "if these are decimal commas"),
        ("1,5\n2,25\n3,75\n", "two columns, or one with decimal commas"),
        ("y,x,x\n1,2,3\n4,5,6\n", "two columns are named 'x'"),
        ("yy,x\n1,2\n3,4\n", "no column 'y'; did you mean 'yy'"),
        ("y,x\n", "no rows"),
        ("", "empty"),
    ],
)
def test_a_fault_names_its_place(tmp_path, content, cause):
    with pytest.raises(ValueError, match=cause):
        read(tmp_path, content).loaded("y")


@pytest.mark.parametrize("bad", ["#DIV/0!", "about 0.5", '""', "n/a", "1.O", "O.5", "1o2"])
@pytest.mark.parametrize("header", ["x\n", ""])
def test_a_bad_first_value_is_no_header_or_title(tmp_path, header, bad):
    with pytest.raises(ValueError, match=f"row {1 + bool(header)}[, ]"):
        read(tmp_path, f"{header}{bad}\n1\n2\n3\n4\n").rows()


def test_truth_values_can_be_labels(tmp_path):
    assert read(tmp_path, "x,y\n1.5,True\n2,FALSE\n3,true\n").labels("y").tolist() == [1, 0, 1]


@pytest.fixture(params=["csv", "parquet"])
def saved(request, tmp_path):
    def save(**columns):
        path = tmp_path / f"data.{request.param}"
        getattr(pd.DataFrame(columns), f"to_{request.param}")(path, index=False)
        return Data(path)

    return save


def test_truth_values_are_part_of_x_and_row_numbers_are_not(saved):
    data = saved(**{"Unnamed: 0": [0, 1, 2]}, x=X, on=[True, False, True])
    assert data.rows().T.tolist() == [X, [1, 0, 1]]
    assert "Unnamed: 0 passed over as row names" in data.describe()
    with pytest.raises(ValueError, match=r"row \d, column on"):
        saved(x=X, on=[True, None, False]).rows()


def test_a_column_of_two_words_can_be_named(saved):
    data = saved(x=X, sick=["yes", "No", "YES"])
    assert (data.column_names(), data.labels("sick").tolist()) == (["x"], [1, 0, 1])
    assert "in sick, 'no' is 0 and 'yes' is 1" in data.describe("sick")
    assert "sick passed over as text" in data.describe()
    with pytest.raises(ValueError, match="column y"):
        saved(x=X, y=["7", "low", "low"]).labels("y")
    data = saved(x=X, site=list("abc"), gap=["a", None, "b"])
    for name in ("site", "gap"):
        with pytest.raises(ValueError, match=f"column {name}"):
            data.labels(name)


def test_the_standardisation_is_said(tmp_path):
    note = read(tmp_path, "x\n1\n5\n", standardize=True).describe()
    assert "less its mean 3.0, over its deviation 2.0" in note


def test_complex_points_are_refused():
    with pytest.raises(ValueError, match="complex"):
        Empirical(points=np.array([1j, 2]))


def test_what_was_passed_over_is_said(tmp_path):
    note = read(tmp_path, "Title\ny,x,site\n1,2,a\n\n3,4,b\n").describe("y")
    assert note == (
        "data.csv: 2 rows, x = x; 1 title row passed over; 1 empty row passed over; "
        "site passed over as text"
    )


def test_parquet_and_npy(tmp_path):
    pd.DataFrame({"Y": Y, "x": X, "site": list("abc")}).to_parquet(tmp_path / "d.parquet")
    assert Data(tmp_path / "d.parquet").loaded("y").rows().ravel().tolist() == X
    np.save(tmp_path / "d.npy", np.arange(24, dtype="f2").reshape(2, 3, 4))
    assert Data(tmp_path / "d.npy").dimension == 4
    assert Data(tmp_path / "d.npy", columns="x2").rows().ravel().tolist() == [1, 5, 9, 13, 17, 21]
    pooled = Data(tmp_path / "d.npy", flatten=True, standardize=True, loc=3, scale=2).rows()
    assert (pooled.shape, pooled.mean(), pooled.std()) == (
        (24, 1),
        pytest.approx(3),
        pytest.approx(2),
    )


def test_bad_binary_files(tmp_path):
    np.save(tmp_path / "objects.npy", np.array([{}], dtype=object))
    np.save(tmp_path / "gap.npy", [[1, 2], [3, np.nan]])
    (tmp_path / "torn.parquet").write_text("PAR1")
    for name, cause in [
        ("objects.npy", "cannot read"),
        ("gap.npy", "row 2, column x2"),
        ("torn.parquet", "cannot read"),
        ("absent.csv", "no data file"),
    ]:
        with pytest.raises(ValueError, match=cause):
            Data(tmp_path / name).rows()
