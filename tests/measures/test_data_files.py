"""Data files as people save them."""

import gzip

import numpy as np
import openpyxl
import pandas as pd
import pytest

from harness import functions, residual_curve
from harness.cli import main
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
        "Data: y x\n0.5 1.25\n1.5 -2\n3 1234.5\n",
        "y = a + b*x\n 3 points\n a 0.26 0.23\n\nData:  y  x\n .5 1.25\n 1.5 -2\n 3 1234.5\n",
        '# a b\n# see "log\n# y x\n0.5,1.25\n#9,9\n1.5,-2 # again\n3,1234.5\n# end\n',
        '"y" "x"\n"7" 0.5 1.25\n"2" 1.5 -2\n"3" 3 1234.5\n',
        "y\tx\n1\t0.5\t1.25\n2\t1.5\t-2\n3\t3\t1234.5\n",
        'y x car\n0.5  1.25\t"red van"\n1.5  -2\told bus\n3  1234.5\t"tram"\n',
        "day;y;x\n01.03.2024;0,5;1,25\n02.03.2024;1,5;-2\n03.03.2024;3;1234,5\n;,,,\n",
        "share,y,x\n10%,0.5,1.25\n20%,1.5,-2\n30%,3,1.2345D+03\n",
        "run,y,x\n#1,0.5,1.25\n#2,1.5,-2\nSubtotal,2,-0.75\n#3,3,1234.5\nTotal,5,1233.75\n",
        "kind,y,x\nTotal,0.5,1.25\nPartial,1.5,-2\nTotal,3,1234.5\n",
        "y,x\nkN,mm\n0.5,1.25\n1.5,-2\n3,1234.5\nSource: the lab\n",
        'y,x,note,note\n0.5,1.25,a,"open\n1.5,-2,b,ok, checked\n3,1234.5,c,"two\nlines"\n',
        "y;x\n5,000e-01;1,250e+00\n1,500e+00;-2,000e+00\n3,000e+00;1,2345e+03\n",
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
        ("x;y\n1.250;0\n980;1\n", "row 2, column x: '1.250' could .* set measure.decimal"),
        ("y x z\n1 2 3\n4   6\n7 8 9\n", "row 3 has 2 cells where the header has 3"),
        ("name,y,x\na,1,2\nb, c,3,4\nd,5,6\n", "row 3 has 4 cells"),
        ("y,x\n1,2\nerror,timeout\n3,4\n5,6\n", r"row 3 \(error timeout\) parts"),
        ("name,2019,2020\na,1.5,2\nb,2.5,3\n", "could be a header or data"),
        (bytes(range(256)) * 9, "binary"),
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


@pytest.mark.parametrize(
    ("content", "keys", "rows"),
    [
        ("x;y\n1.250;0\n980;1\n", {"decimal": "comma"}, [[1250, 0], [980, 1]]),
        ("x;y\n1.250;0\n980;1\n", {"decimal": "."}, [[1.25, 0], [980, 1]]),
        ('x,y\n"1,250",0\n"980",1\n', {"decimal": "point"}, [[1250, 0], [980, 1]]),
        ("1,5\n2,25\n", {"decimal": ","}, [[1.5], [2.25]]),
        ("1,5\n2,25\n", {"delimiter": "comma"}, [[1, 5], [2, 25]]),
        ("x:y\n1:2\n3:4\n", {"delimiter": ":"}, [[1, 2], [3, 4]]),
        ("0,1\n0.5,2\n3,4\n", {"skip_rows": 1}, [[0.5, 2], [3, 4]]),
        ("x,y\n1,2\n".encode("utf-16-le"), {"encoding": "utf-16-le"}, [[1, 2]]),
        ("x,y\n1,2\nNA,4\n5,\n#DIV/0!,1\n7,8\n", {"missing": "drop"}, [[1, 2], [7, 8]]),
        ("x,y\n1,2\n,4\n", {"missing": "drop", "flatten": True}, [[1], [2], [4]]),
    ],
)
def test_a_key_settles_what_is_otherwise_refused(tmp_path, content, keys, rows):
    with pytest.raises(ValueError, match="data"):
        read(tmp_path, content).rows()
    assert read(tmp_path, content, **keys).rows().tolist() == rows


def test_a_last_column_needs_no_name(tmp_path):
    data = read(tmp_path, "x,y,\n1,2,3\n4,5,6\n")
    assert (data.column_names("y"), data.labels("y").tolist()) == (["x", "column 3"], [2, 5])


def test_only_missing_values_of_columns_in_use_drop_a_row(tmp_path):
    data = read(tmp_path, "x,y,z\n1,,3\n4,5,\n,8,9\n6,7,kg\n", columns="x", missing="drop")
    assert (data.loaded("y").rows().tolist(), data.labels("y").tolist()) == ([[4], [6]], [5, 7])
    assert "2 of 4 dropped" in data.describe("y")
    assert data.rows().tolist() == [[1], [4], [6]]
    with pytest.raises(ValueError, match="row 5, column z: 'kg' is not a number"):
        data.labels("z")


@pytest.mark.parametrize("other", ["ok, checked", "0,5", "1,250", "NA", "3 kg", "#REF!", '"'])
def test_an_unused_column_changes_nothing(tmp_path, other):
    content = f"x;other\n2.250;1\n1.980;{other}\n3.000;2\n"
    assert read(tmp_path, content, columns="x").rows().tolist() == [[2.25], [1.98], [3]]


@pytest.mark.parametrize("encoding", ["latin-1", "cp1252", "utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("name", ["T (°C)", "Größe", "µ", "débit", "índice", "Ærø"])
def test_western_european_names(tmp_path, encoding, name):
    assert read(tmp_path, f"{name},y\n1.5,2\n".encode(encoding)).column_names("y") == [name]


def test_gzip_and_xlsx(tmp_path):
    (tmp_path / "d.csv.gz").write_bytes(gzip.compress(b"y;x\n0,5;1,125\n1,5;2\n"))
    book = openpyxl.Workbook()
    for title, x in (("first", 1.125), ("second", 9)):
        sheet = book.create_sheet(title)
        for row in (["A title"], [], ["y", "x"], [0.5, x], [1.5, 2], ["Total", "=SUM(B4:B5)"]):
            sheet.append(row)
    book.save(tmp_path / "d.xlsx")
    for name in ("d.csv.gz", "d.xlsx"):
        assert Data(tmp_path / name).loaded("y").rows().tolist() == [[1.125], [2]]
    assert "sheet first of" in Data(tmp_path / "d.xlsx").describe()
    assert Data(tmp_path / "d.xlsx", sheet="second").rows().tolist() == [[0.5, 9], [1.5, 2]]


def test_words_can_be_classes(tmp_path):
    data = read(tmp_path, "x,kind\n1,rose\n2,Iris\n3,lily\n4,iris\n")
    codes, words = data.classes("kind")
    assert (codes.tolist(), words) == ([2, 0, 1, 0], ("iris", "lily", "rose"))


def test_many_rows_keep_their_order_and_their_numbers(tmp_path):
    lines = [f"{k};{k},5" for k in range(10_000)]
    text = "\n".join(["y;x", *lines, "", "7;NA"])
    data = read(tmp_path, text, columns=["y", "x"], missing="drop")
    assert np.array_equal(data.rows(), np.arange(10_000)[:, None] + [0, 0.5])
    with pytest.raises(ValueError, match="row 10003, column x"):
        Data(data.path).labels("y")


def test_norris_as_nist_publishes_it(shared):
    curve = residual_curve(Data(shared / "data" / "Norris.dat"), functions.Column("y"), 1)
    assert curve.residuals[1] == pytest.approx((26.6173985294224 / 36) ** 0.5, rel=1e-12)


def test_a_binary_file_exits_2(tmp_path, capsys):
    (tmp_path / "a.csv").write_bytes(np.random.default_rng(0).bytes(5000))
    words = ["measure=data", f"measure.path={tmp_path}/a.csv", "function=abs", f"out={tmp_path}/o"]
    assert main(["sweep", *words, "cluster=inline", "tracking.enabled=false"]) == 2
    assert "it is binary" in capsys.readouterr().err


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
    (tmp_path / "torn.xlsx").write_text("PK")
    (tmp_path / "torn.gz").write_bytes(gzip.compress(b"1\n2\n" * 99)[:-9])
    for name, cause in [
        ("objects.npy", "objects.npy: .*Python objects"),
        ("gap.npy", "row 2, column x2"),
        ("torn.parquet", "torn.parquet: .*Parquet"),
        ("torn.xlsx", "no readable workbook"),
        ("torn.gz", "damaged"),
        ("absent.csv", "no data file"),
    ]:
        with pytest.raises(ValueError, match=cause):
            Data(tmp_path / name).rows()
