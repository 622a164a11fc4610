"""Which rows and columns of a file are the table, and where a refusal's advice leads."""

import re
import shlex

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness import functions, load_results, residual_curve
from harness.cli import main
from harness.measures import Data

X, Y = [3, 1.5, 4, 2], [7, 2, 9.5, 6]
ROWS = "3,7\n1.5,2\n4,9.5\n2,6\n"
SPACED = ROWS.replace(",", " ")
NAMED = "run,x,y\na,3,7\nb,1.5,2\nc,4,9.5\nd,2,6\n"


@pytest.fixture
def saved(tmp_path):
    def saved(text, **keys):
        (tmp_path / "table.txt").write_text(text, encoding="utf-8", newline="")
        return Data(tmp_path / "table.txt", **keys)

    return saved


def xy(data, label="y"):
    return [*data.loaded(label).rows().T.tolist(), data.labels(label).tolist()]


@pytest.mark.parametrize(
    "text",
    [
        "    x   y kind\n1 3.0 7.0    a\n2 1.5 2.0    b\n3 4.0 9.5    a\n4 2.0 6.0    b\n",
        pd.DataFrame({"x": X, "y": Y}, index=[31, 7, 12, 5]).to_string()
        + "\n\n[4 rows x 2 columns]",
        pd.DataFrame({"x": X, "y": Y}).rename_axis("trial").to_string(),
        "x\ty\tkind\n1\t3\t7\ta\n2\t1.5\t2\tb\n3\t4\t9.5\ta\n4\t2\t6\tb\n",
        pd.DataFrame({"x": X, "y": Y}, index=[0.5, -1, 0.5, 20]).to_string(),
        "|  | x | y |\n|--:|--|--|\n| 3 | 3 | 7 |\n| 7 | 1.5 | 2 |\n| 9 | 4 | 9.5 |\n| 1 | 2 | 6 |",
        "#\tx\ty\n1\t3\t7\n2\t1.5\t2\n3\t4\t9.5\n4\t2\t6\n",
        "#\tx\ty\n" + ROWS.replace(",", "\t"),
        NAMED.replace("b,", "% fat,"),
        "sex,x,y\nTotal,4.5,9\nM,3,7\nF,1.5,2\nTotal,6,15.5\nM,4,9.5\nF,2,6\n",
        f"x y\n{SPACED}Done in 3 s after 4 steps\nSpeed 1.3\n",
        f"% unless 3 or more were late\n% x y\n{SPACED}",
        f"x,y\n-,mm\n{ROWS}",
        f"x,y\n1/s,-\n{ROWS}",
        f"Instrument,X200\nGain,5\nOffset,2\n\nx,y\n{ROWS}",
        f"{NAMED}\nSource: the lab,,\n",
        f"x,y\n{ROWS}".replace("\n", "\n\n"),
        f"x,y\n{ROWS}".replace("\n", "\r\r\n"),
        f"x,y\n{ROWS}".replace("\n", "\r"),
        "x,y\n3,7\n\n,\n1.5,2\n# checked\n4,9.5\n2,6\n",
        "x,y,note\n3,7\n1.5,2,late\n4,9.5\n2,6\n",
        "sample_id,x,y\n17,3,7\n5,1.5,2\n9,4,9.5\n40,2,6\n",
        "x,y,PassengerId\n3,7,1\n1.5,2,2\n4,9.5,3\n2,6,4\n",
        f"{NAMED}Mean,2.6,6.1\nStd Dev,1.11,3.12\nmax,4,9.5\ncount,4,4\n",
        f"{NAMED}Grand Total,,24.5\n",
        f"x,y\n{ROWS}Total,24.5\n",
        "run,x,y\nTotal,10.5,24.5\na,3,7\nb,1.5,2\nc,4,9.5\nd,2,6\n",
        "run,x,y\na,3,7\nb,1.5,2\nA Total,4.5,9\nc,4,9.5\nd,2,6\nB Total,6,15.5\nTotal,10.5,24.5\n",
        "x,y,run\n3,7,a\n1.5,2,b\n4,9.5,c\n2,6,d\n10.5,24.5,In total\n",
        "pooling,x,y\nfirst,3,7\nlast,1.5,2\nmax,4,9.5\nmean,2,6\n",
        "firm,x,y\nShell,3,7\nBP,1.5,2\nEni,4,9.5\nTotal,2,6\n",
    ],
)
def test_the_table_is_found(saved, text):
    assert xy(saved(text)) == [X, Y]


@pytest.mark.parametrize(
    "top", ["", "# Kiln log\n# checked daily\n", "% wind speed in m/s\n", "load strain\n"]
)
def test_columns_go_by_position_under_any_header(saved, top):
    assert xy(saved(top + SPACED, columns="x1"), "x2") == [X, Y]


def test_positions_yield_to_the_header_and_skip_row_names(saved):
    assert xy(saved(f"x2,x1\n{ROWS}"), "x1") == [X, Y]
    with pytest.raises(ValueError, match="no column 'x2'"):
        saved(f"y,x1\n{ROWS}").labels("x2")
    assert xy(saved(pd.DataFrame({"a": X, "b": Y}).to_csv(), columns="x1"), "x2") == [X, Y]


@pytest.mark.parametrize(
    "text",
    [
        "#  x  y  wind speed\n2001 1 3 6 5\n2001 2 1 2 9\n2002 1 4 8 2\n",
        "time, s,x,y\n0.1,3,7\n0.5,1,2\n",
        "run y car\n1 3 red van\n2 5 old bus\n3 4 new tram\n",
    ],
)
def test_names_that_do_not_fit_the_columns_never_slide(saved, text):
    with pytest.raises(ValueError, match="no column 'y'"):
        saved(text).labels("y")


# A file, what its refusal must say, and the advice that gives X and Y.
ADVISED = [
    (f"x,y\n{ROWS}\nSums\nx,y\n1,24\n2,48\n", "rows 9 to 10", "skip_rows=0 measure.last_row=5"),
    (f"1,2\n2,4\n3,9\n\nSite B\nx,y\n{ROWS}", "rows 1 to 3", "skip_rows=3 measure.last_row=10"),
    (f"x,y\n{ROWS}x,y\n1,24\n", "row 6", "skip_rows=0 measure.last_row=5"),
    (f"# x y\n{SPACED}# x slope\n1 2\n2 2\n", "row 6", "skip_rows=0 measure.last_row=5"),
    (f"x y\n{SPACED}\n\n1 2\n2 2\n", "rows 8 to 9", "skip_rows=0 measure.last_row=5"),
    (f"x,y\n{ROWS}\n3,1\n1.5,1\n", "rows 7 to 8", "skip_rows=0 measure.last_row=5"),
    (f"x,y\n{ROWS}\n1,2,3\n4,5,6\n7,8,9\n", "2 blocks", "skip_rows=0 measure.last_row=5"),
    (f"x,y\n{ROWS}Fits\nby,a,b\nu,1,2\nv,3,4\n", "2 blocks", "skip_rows=0 measure.last_row=5"),
    (f"x y\n{SPACED}Speed 1.3\n", "row 6", "last_row=5"),
    (f"x,y\ns,1\n{ROWS}", "row 2", "skip_rows=2"),
    (f"{NAMED}Total,10.5,6.1\n", "row 6", "last_row=5"),
    (f"{NAMED}Total,10.51,24.52\n", "row 6", "last_row=5"),
    (f"{NAMED}Mean,2.6,6.1\nCV,0.4,0.5\n", "row 6", "last_row=5"),
    (f"{NAMED}Total,10.6,24.7\n", "row 6", "last_row=5"),
    (f"x y\n{SPACED}4.5-100.2\n", "row 6", "last_row=5"),
    (f"x y\n0.5 0.2 first run was cold\n{SPACED}", "row 2", "skip_rows=2"),
    (f"x,y\n15s,14n\n{ROWS}", "row 2", "skip_rows=2"),
    (f"x,y\n{ROWS}# y,x\n1,24\n", "row 6", "skip_rows=0 measure.last_row=5"),
    ("x,y\n8,3,7\n2,1.5,2\n5,4,9.5\n9,2,6\n", "2 names for 3", "skip_rows=0 measure.header=true"),
    (f"x,y\n{ROWS}5,-888\n6,-999\n", "column y", "missing_values=[-999,-888] measure.missing=drop"),
    (f"{NAMED}e,1,-999\nMean,2.3,6.1\n", "row 6", "missing_values=[-999] measure.missing=drop"),
    (f"x,y\n{ROWS}5,-999\n", "row 6, column y", "missing_values=[-999] measure.missing=drop"),
    (
        f"x,y\n-99.99,1\n{ROWS}5,9999\n",
        "row 2",
        "missing_values=[-99.99,9999] measure.missing=drop",
    ),
    ("n,x,y\n1,3,7\n2,1.5,2\n3,4,9.5\n4,2,6\n", "column n only counts", "columns=[x]"),
    ("x\ty\n3\t7\n1.5\t\t2\n4\t9.5\n2\t6\n", "row 3 has 3 cells", "delimiter=space"),
]


@pytest.mark.parametrize(("text", "cause", "advice"), ADVISED)
def test_a_refusals_advice_leads_to_the_table(saved, tmp_path, text, cause, advice):
    with pytest.raises(ValueError, match=cause) as refusal:
        saved(text).labels("y")
    assert f"set measure.{advice}" in str(refusal.value)
    residual = swept(saved(text).path, shlex.split(f"measure.{advice}"), tmp_path)
    assert residual == pytest.approx(np.sqrt(np.polyfit(X, Y, 1, full=True)[1][0] / 4), rel=1e-12)


def swept(path, keys, folder):
    data = ["measure=data", f"measure.path={path}", *keys, "function=column", "function.name=y"]
    settings = [f"out={folder}/out", "cluster=inline", "tracking.enabled=false"]
    assert main(["sweep", *data, "degree=1", *settings]) == 0
    return load_results(folder / "out")["residual"].iloc[-1]


def test_one_message_has_all_the_advice_that_a_file_needs(saved, tmp_path):
    rows = "1;1.250;1\n2;980;-999\n3;750;NA\n4;2.250;2\n5;3.250;3\n"
    data = saved(f"n;Größe (m);y\n{rows}\nSums\na;b;c\n1;2;3\n")
    with pytest.raises(ValueError, match="Also") as refusal:
        data.labels("y")
    advice = [
        "measure.skip_rows=0 measure.last_row=6",
        """'measure.columns=["Größe (m)"]'""",
        "measure.decimal=comma",
        "measure.missing_values=[-999] measure.missing=drop",
    ]
    assert all(each in str(refusal.value) for each in advice)
    assert swept(data.path, shlex.split(" ".join(advice)), tmp_path) < 1e-12


def test_a_header_that_is_stated_may_head_a_time_of_two_words(saved):
    text = "x y time\n10 2.5 2020-01-01 10:00\n20 1.5 2020-01-01 10:01\n"
    assert xy(saved(text, header=True)) == [[10, 20], [2.5, 1.5]]


def test_a_nameless_note_is_never_taken_for_the_label(saved):
    with pytest.raises(ValueError, match="2 names for 3 columns"):
        saved("x,y\n1,2.5,ok\n2,1.5,ok\n3,9.5,bad\n").labels("y")


def test_blocks_are_pooled_only_on_request(saved):
    text = "x,y\n3,7\n1.5,2\nx,y\n4,9.5\n2,6\n"
    with pytest.raises(ValueError, match="pool_blocks"):
        saved(text).rows()
    assert xy(saved(text, pool_blocks=True)) == [X, Y]


@pytest.mark.parametrize("top", ["region,2010,2020", "By region,in,tonnes\nregion,2010,2020"])
def test_a_header_of_years_is_never_data_on_a_guess(saved, top):
    text = NAMED.replace("run,x,y", top)
    with pytest.raises(ValueError, match="could be a header or data"):
        saved(text).rows()
    assert xy(saved(text), "2020") == [X, Y]
    assert xy(saved(text, skip_rows=top.count("\n"), header=True), "x3") == [X, Y]
    assert xy(saved(text, header=False), "x3") == [[2010, *X], [2020, *Y]]


def test_a_row_that_is_only_labelled_a_summary_is_pointed_out(saved):
    assert "row 6 (Total) is taken as data" in saved(f"{NAMED}Total,80,3\n").describe()
    assert saved(f"{NAMED}Total,10.5,6.1\n", footer=False).rows()[-1].tolist() == [10.5, 6.1]
    people = "name,x,y\nAnn,1,3\nBob,2,5\nMax,2,5\nEve,7,2\n"
    with pytest.raises(ValueError, match=r"row 4 \(Max\).*footer=false"):
        saved(people).rows()
    assert saved(people, footer=False).labels("y").tolist() == [3, 5, 5, 2]


@pytest.mark.parametrize("title", ["XYDATA", "[Data]"])
def test_a_title_makes_no_row_names(saved, title):
    assert saved(f"{title}\n400\t1.5\n401\t2.5\n").rows().tolist() == [[400, 1.5], [401, 2.5]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x,y\n10,2.5,ok\n20,1.5,ok\n30,9.5,bad\n", "2 names for 3 columns"),
        ('s,x,y\nsteel,1.5,2\n",2.5,9\n",3.5,4\nwood,4.5,5\n', "a quote in row 3"),
        ("city y\nSalt Lake City 4.5\nRome 1.5\nOslo 2.5\nBern 3.5\n", "row 2"),
        ("land,2019,2020\nA,1500,2500\nB,2050,3500\nC,3100,4400\n", "could be a header"),
        ("sample,400,450,500\na,0.2,0.3,0.4\nb,0.3,0.5,0.1\n", "could be a header"),
        ("c,2019,2020\na,1.5,2\nb,2.5,3\n\nc,2021,2022\na,10.5,1.1\n", "2 blocks"),
        ("   1.0e+03 *\n\n 1.5 2.2\n 2.5 4.2\n", "common factor"),
        ("x,y\n1.5,-999\n2.5,-999\n", "missing_values"),
        ("x\n1.5\n-3.40282e+38\n2.5\n", "missing_values"),
        ("x,u\n" + "1.5,OFF\n" * 149 + "2.5,7\n" * 850, "row 2 .* is unlike"),
        ("1" * 100_000 + "abcdefg\nx\n", "no "),
    ],
    ids=lambda value: value[:30],
)
def test_what_cannot_be_told_is_refused(saved, text, cause):
    with pytest.raises(ValueError, match=cause):
        saved(text).rows()


def test_ids_and_counts(saved):
    assert saved("index,x\n101.3,3\n99.8,1\n").column_names() == ["index", "x"]
    assert saved("Id,x\n" + "0,1\n" * 200 + "0.5,2\n").column_names() == ["Id", "x"]
    assert saved("heat_index,grid\n31,3\n28,1\n").column_names() == ["heat_index", "grid"]
    assert saved("year,x\n1947,3\n1948,1\n1949,4\n1950,2\n").column_names() == ["year", "x"]
    assert saved("t,y\n1,3\n2,1\n3,4\n4,2\n").column_names("y") == ["t"]
    with pytest.raises(ValueError, match=re.escape("measure.columns=[id]")):
        saved("id,y\n3,7\n1,2\n").labels("y")
    assert xy(saved("id,y\n3,7\n1,2\n", columns="id")) == [[3, 1], [7, 2]]


def test_a_repeated_name_loses_no_column(saved):
    text = "x,u,y,u\n3,5,7,m\n1.5,1,2,m\n"
    with pytest.raises(ValueError, match="two columns are named 'u'"):
        saved(text).labels("y")
    assert xy(saved(text, columns=["x", "column 2"])) == [X[:2], [5, 1], Y[:2]]


@pytest.mark.parametrize("values", [[999, 120, 870], [-999, -500, 700], [99, 97, 60], [999, 999]])
def test_a_sentinels_value_among_its_like_is_a_number(saved, values):
    assert saved("\n".join(map(str, ["x", *values]))).rows().ravel().tolist() == values


def test_missing_values(saved):
    assert saved("x\n1\n-999\n2\n", missing_values=[]).rows().ravel().tolist() == [1, -999, 2]
    with pytest.raises(ValueError, match=r"row 3, column x: '-7' marks a gap.*missing=drop"):
        saved("x\n1\n-7\n2\n", missing_values=[-7]).rows()
    words = saved("day,x\nMon,1\nTue,ND\nWed,2\n", missing_values=["nd"], missing="drop")
    assert words.rows().tolist() == [[1], [2]]
    with pytest.raises(ValueError, match=re.escape("missing_values=[ND,-999]")):
        saved("x\n1\nND\n-999\n2\n", missing_values=["ND"], missing="drop").rows()
    commas = saved("x;y\n1,5;2\n-99,99;3\n", missing_values=["-99,99"], missing="drop")
    assert commas.rows().tolist() == [[1.5, 2]]
    assert saved("a,b\n1,120\n2,-5\n99,7\n", flatten=True).rows().size == 6


def test_a_sentinel_in_one_column_may_be_real_in_another(saved):
    text = "bearing,wind\n99,4\n270,99\n10,6\n180,5\n"
    with pytest.raises(ValueError, match=re.escape("missing_values=[wind:99]")):
        saved(text).rows()
    data = saved(text, missing_values=["wind:99"], missing="drop")
    assert data.rows().tolist() == [[99, 4], [10, 6], [180, 5]]


def test_a_sentinel_in_single_precision(tmp_path):
    np.save(tmp_path / "a.npy", np.float32([315, -99.99, 320]))
    with pytest.raises(ValueError, match=re.escape("missing_values=[-99.99]")):
        Data(tmp_path / "a.npy").rows()
    data = Data(tmp_path / "a.npy", missing_values=[-99.99], missing="drop")
    assert data.rows().tolist() == [[315], [320]]


def test_a_second_table_far_down_a_long_file(saved):
    rows = "".join(f"{k / 7},{k % 9}\n" for k in range(100_000))
    with pytest.raises(ValueError, match="for rows 100003 to 200002"):
        saved(f"x,y\n{rows}u,v\n{rows}").rows()
    data = saved(f"A title\nx,y\n{rows}u,v\n{rows}", last_row=100_002)
    assert np.array_equal(data.rows()[:, 0], np.arange(100_000) / 7)
    assert data.row_numbers()[-1] == 100_002


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(
    numbers=st.lists(
        st.from_regex(r"\A[-+]?0\.[0-9]{1,40}(e-?[0-9]{1,2})?\Z"), min_size=2, max_size=9
    ),
    mark=st.sampled_from(".,"),
    last=st.sampled_from(["", "a;NA\n"]),
)
def test_each_double_is_the_nearest_to_its_text(tmp_path_factory, numbers, mark, last):
    path = tmp_path_factory.mktemp("doubles") / "a.csv"
    path.write_text("s;x\n" + "".join(f"a;{each}\n" for each in numbers).replace(".", mark) + last)
    data = Data(path, missing="drop", missing_values=[])
    assert data.rows().ravel().tolist() == list(map(float, numbers))


def test_a_huge_file_is_refused_before_it_is_hashed(tmp_path, capsys):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(200 * 2**30)  # sparse; hashing it would take minutes
    words = ["measure=data", f"measure.path={tmp_path}/huge.csv", f"out={tmp_path}/out"]
    assert main(["sweep", *words, "cluster=inline", "tracking.enabled=false"]) == 2
    assert "204,800 MiB; the limit is 512 MiB" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "label", "keys", "expected"),
    [
        ("r_print.txt", "y", {"columns": "x"}, 0),
        ("pandas_print.txt", "y", {}, 0),
        ("comment_words.txt", "y", {}, "no column 'y'"),
        ("comment_prose.dat", "x2", {}, 0),
        ("percent_comments.txt", "x2", {}, 0),
        ("header_below.csv", "y", {}, "skip_rows.*last_row"),
        ("two_tables_titled.csv", "y", {}, "skip_rows.*last_row"),
        ("two_tables_titled.csv", "y", {"last_row": 5}, 0),
        ("two_blocks.dat", "y", {}, "skip_rows.*last_row"),
        ("two_blocks.dat", "y", {"last_row": 5}, 0),
        ("text_below.txt", "y", {}, 0),
        ("id.csv", "y", {}, 0.5),
        ("sentinel.csv", "y", {}, "missing_values"),
        ("sentinel.csv", "y", {"missing_values": [-999], "missing": "drop"}, 0),
        ("footer_sd.csv", "y", {}, 0),
        ("last_is_mean.csv", "y", {}, 1.849324201),
        ("year_header.csv", "x3", {}, "could be a header"),
        ("year_header.csv", "2020", {}, 0),
        ("same_name.csv", "y", {}, "measure.columns"),
        ("units_dash.csv", "y", {}, 0),
        ("doubled_tab.txt", "x2", {}, "delimiter=space"),
        ("doubled_tab.txt", "x2", {"delimiter": "space"}, 0),
    ],
)
def test_the_reference_layouts(shared, name, label, keys, expected):
    problem = Data(shared / "layouts" / name, **keys), functions.Column(label), 1
    if isinstance(expected, str):
        with pytest.raises(ValueError, match=expected):
            residual_curve(*problem)
    else:
        assert residual_curve(*problem).residuals[1] == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("gap", [-999, "y:-999"])
def test_a_summary_is_known_whichever_way_its_sentinel_is_given(saved, gap):
    data = saved(
        "s,x,y\na,1.5,2\nb,2.5,-999\nc,3.5,4\nMean,2.5,3\n", missing_values=[gap], missing="drop"
    )
    assert xy(data) == [[1.5, 3.5], [2, 4]]
