"""The report and the comparison, as a reader uses them in a browser."""

import csv
import io
from decimal import Decimal
from math import isfinite, log10
from urllib.parse import unquote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from selenium.webdriver import ActionChains, Keys

from harness.cli import main
from harness.reports.plotting.chart import chart_of
from harness.reports.plotting.wish import Wish
from harness.results.needed import Bounds
from harness.results.selection import select
from harness.results.stored import open_sweep

pytestmark = pytest.mark.xdist_group("pages")
NAMES = "#task-1 .cells tbody td:first-child"
RELU_MAP = "#epsilon-1-2"


@pytest.fixture
def page(browser, reported):
    browser.errors()
    browser.open(reported / "report.html")
    yield browser
    assert browser.errors() == []


def test_curves_are_drawn_and_text_stays_text(page, hostile):
    assert hostile in page.texts("#failures")[0]
    assert page.find("img[src=x]") == []
    # ReLU under the Gaussian has r₂² = 1/4 - 1/(2π) - 1/(4π), so r₂ = 0.106 and r₁ = 0.301.
    (entry,) = (each for each in page.find("td[data-cell]") if each.text == "2")
    page.centre(entry).click()
    assert page.texts(".charts .legend li")[0].startswith("gaussian relu")
    assert "gaussian%20relu" in page.find(".save")[0].get_attribute("href")
    page.find("#filter")[0].send_keys("cos")
    page.centre(page.find(".draw")[0]).click()
    ticks = page.texts(".charts [aria-label='y-axis tick label'] text")
    assert min(map(Decimal, ticks)) <= Decimal("6e-438")
    assert max(map(Decimal, ticks)) >= 1


def test_the_filter_takes_keys_acts_on_the_figures_and_back_undoes_it(page):
    every = page.texts(".title"), page.texts(NAMES)
    page.find("#filter")[0].send_keys("measure=laplace,student_t degree=8", Keys.TAB)
    assert [name.split()[:2] for name in page.texts(NAMES)] == [["laplace", "relu"]]
    assert page.texts(".title") == ["relu"]
    assert "gaussian" not in " ".join(page.texts(".legend") + page.texts(".map tbody th"))
    address = page.driver.current_url
    page.driver.back()
    assert (page.texts(".title"), page.texts(NAMES)) == every
    page.open(address)
    assert page.texts("output") == ["1 of 8 cells"]
    page.find("#filter")[0].send_keys(" mesure=x")
    assert page.texts("output") == ["no key mesure"]


def test_a_column_sorts_by_value_below_the_floats_too(page):
    heading = page.centre(page.find("#task-1 th[title^='residual:']")[0])
    for order in (False, True):
        heading.click()
        *values, empty = page.texts("#task-1 .cells tbody td:nth-child(3)")
        assert (values, empty) == (sorted(values, key=Decimal, reverse=order), "")
    assert values[-1] == "5.96983e-438"


def test_a_point_shows_its_value_on_hover(page, wait_until):
    page.find("#filter")[0].send_keys("measure=gaussian function=relu")
    point = page.centre(page.find("[data-chart] circle")[2])
    ActionChains(page.driver).move_to_element(point).perform()
    tip = wait_until(lambda: "".join(page.texts("[aria-label=tip]")), 10)
    assert "degree: 2" in tip
    assert "residual: 0.106149" in tip


def test_nothing_moves_from_under_the_pointer(page):
    def place(element):
        return page.script("return arguments[0].getBoundingClientRect().toJSON()", element)

    page.script("document.documentElement.style.overflowAnchor = 'none'")
    for selector in ("td[data-cell]", ".draw", ".cells input", ".clear", ".cells th"):
        before = place(element := page.centre(page.find(selector)[0]))
        element.click()
        assert place(element) == before, selector
    before = place(field := page.find("#filter")[0])
    field.send_keys("nothing")
    assert place(field) == before


def test_the_reader_sets_epsilon(page):
    field = page.centre(page.find(RELU_MAP)[0])
    # The Gaussian's r₀ = 0.584, r₁ = 0.301, r₂ = r₃ = 0.106, r₄ = 0.068, and r₈ = 0.042.
    for epsilon, needed in (("0.4", "1"), ("0.1", "4"), ("1e-3", "> 8"), ("none", "?")):
        field.send_keys(Keys.CONTROL + "a" + Keys.NULL, epsilon)
        assert page.texts(f".degrees:has({RELU_MAP}) td")[0] == needed


@settings(derandomize=True, max_examples=25, deadline=None, database=None)
@given(
    points=st.lists(st.tuples(st.integers(1, 3), st.floats(0, 0.5), st.booleans()), max_size=5),
    epsilon=st.floats(0.02, 1),
)
def test_the_map_names_every_degree_that_the_errors_leave_possible(
    browser, reported, points, epsilon
):
    bounds = Bounds([], [], [])
    for gap, error, is_resolved in points:
        bounds.steps.append(step := max(bounds.steps, default=-1) + gap)
        bounds.lows.append(log10(0.7**step * (1 - error)) if is_resolved else None)
        bounds.highs.append(log10(0.7**step * (1 + error)))
    text, truth = bounds.needed(epsilon).text, next(k for k in range(99) if 0.7**k <= epsilon)
    if text.startswith(">"):
        assert truth > int(text[1:])
    elif text != "unresolved":
        assert int(text.split("–")[0]) <= truth <= int(text.split("–")[-1])
    if "report.html" not in browser.driver.current_url:
        browser.open(reported / "report.html")
    assert (
        browser.script("return neededText(needed(...arguments))", bounds._asdict(), epsilon) == text
    )


def test_two_possible_degrees_are_not_called_too_few(edited, run):
    doubt = {"residual_error": "0.6", "degree_needed": ""}
    folder = edited({"measure": "gaussian", "function": "relu"}, doubt)
    assert run("report", folder, "measure=gaussian", "function=relu")[0] == 0
    # 0.4·r₁ = 0.12 and 1.6·r₂ = 0.17 lie around 0.15; 0.4·r₀ = 0.23 and 1.6·r₄ = 0.11 do not.
    assert ">1–4</td>" in next(folder.glob("reports/*.html")).read_text()


def test_the_comparison_overlays_the_curves(base, edited, run, browser, tmp_path):
    new = edited({"measure": "laplace", "degree": "3"}, {"residual": lambda r: float(r) * 1.000001})
    code, output = run("compare", base, new, "--format", "html")
    (tmp_path / "changes.html").write_text(output, encoding="utf-8")
    browser.open(tmp_path / "changes.html", width=390)
    assert (code, browser.texts(".verdict")[0][:16]) == (1, "1 cell got worse")
    assert all("laplace relu" in title for title in browser.texts(".title")[:2])
    legend = [f"base: {base}", f"new: {new}", "the difference", "what the errors allow"]
    assert browser.texts(".legend li")[:4] == legend
    assert browser.script("return document.documentElement.scrollWidth") == 390
    assert browser.errors() == []


def test_the_comparison_obeys_its_filter_and_gives_its_command(
    base, edited, run, browser, tmp_path
):
    new, page = edited({"measure": "laplace"}, None), tmp_path / "changes.html"
    for sides, heading in (((base, new), "What got worse"), ((new, base), "New cells")):
        run("compare", *sides, "--ignore", "solver", "--format", "html", "--output", page)
        browser.open(page)
        assert browser.texts(".of-cells h3") == [heading]
        browser.find("#filter")[0].send_keys("measure=gaussian function=cos")
        assert browser.texts(".of-cells") == []
        assert browser.texts(".title") == ["residual gaussian cos bounds=false epsilon=0.001"]
        assert browser.texts("pre") == [f"carleman compare {sides[0]} {sides[1]} --ignore solver"]


def test_the_page_reads_on_a_phone(page, reported):
    page.open(reported / "report.html", width=390)
    assert page.script("return document.documentElement.scrollWidth") == 390
    ticks = page.find("[aria-label='x-axis tick label'] text")
    assert min(tick.size["height"] for tick in ticks[:8]) >= 11
    assert page.find(".panels > div > svg")[0].size["width"] > 340


@pytest.fixture(scope="module")
def report_of_waves(waves, tmp_path_factory):
    file = tmp_path_factory.mktemp("waves") / "report.html"
    assert main(["report", str(waves), "--output", str(file)]) == 0
    return file


@pytest.fixture
def waves_page(browser, report_of_waves):
    browser.errors()
    browser.open(report_of_waves)
    yield browser
    assert browser.errors() == []


def saved(page, selector):
    """The content of a link that is filled when it is clicked."""
    link = page.find(selector)[0]
    page.script("arguments[0].addEventListener('click', (e) => e.preventDefault())", link)
    page.centre(link).click()
    return unquote(link.get_attribute("href").partition(",")[2])


def test_typing_a_filter_neither_blanks_the_page_nor_moves_the_reader(page):
    heading = page.centre(page.find("#task-1 .charts")[0])
    top = "return arguments[0].getBoundingClientRect().top"
    before, field = page.script(top, heading), page.find("#filter")[0]
    page.script("arguments[0].focus({preventScroll: true})", field)
    for letter in "measure=laplace":
        ActionChains(page.driver).send_keys(letter).perform()
        assert page.texts(NAMES), letter
        assert page.script(top, heading) == pytest.approx(before, abs=1), letter
    assert len(page.texts(NAMES)) == 1
    field.send_keys("x")
    assert page.texts("output") == ["no cell has measure=laplacex"]


def test_a_status_finds_the_cells_that_have_such_a_row(page):
    page.find("#filter")[0].send_keys("status=undefined")
    assert [name[:9] for name in page.texts(NAMES)] == ["student_t"]


def test_the_filter_keeps_colours_and_ticked_curves(page):
    def colour_of(name):
        entries = page.find("#task-1 figure .legend li:has(path)")
        (entry,) = (each for each in entries if each.text.startswith(name))
        return entry.find_element("css selector", "path").get_attribute("stroke")

    before = colour_of("laplace")
    page.centre(page.find(".cells input")[0]).click()
    page.find("#filter")[0].send_keys("measure=laplace")
    assert colour_of("laplace") == before
    assert "gaussian%20cos" in page.find(".save")[0].get_attribute("href")


def test_no_line_touches_the_edge_that_clips_it(waves_page):
    room = waves_page.script("""
        return [...document.querySelectorAll("[aria-label=line]")].map((lines) => {
          const [drawn, svg] = [lines.getBBox(), lines.ownerSVGElement];
          return svg.height.baseVal.value - 38 - drawn.y - drawn.height;
        })""")
    assert min(room) > 1


def test_the_table_its_files_and_the_map_follow_the_readers_epsilon(waves_page):
    page = waves_page
    page.find("#filter")[0].send_keys("measure=gaussian")
    page.centre(page.find(".degrees input")[0]).send_keys(Keys.CONTROL + "a" + Keys.NULL, "0.01")
    # cos(x) needs degree 6, cos(2x) 12, and cos(3x) more than 20: see test_plot.py.
    needed = ["6", "6", "12", "6", "> 20", "6", "> 20"]
    assert page.texts("[data-slot=degree_needed]") == needed
    rows = list(csv.DictReader(io.StringIO(saved(page, ".as-csv"))))
    assert [(row["epsilon"], row["degree_needed"]) for row in rows] == [("0.01", n) for n in needed]
    body = saved(page, ".as-latex").split("\\hline")[-2]
    answers = [line.rpartition("& ")[2] for line in body.strip().splitlines()]
    assert answers == [rf"${n}$ \\" for n in needed]


def test_the_map_of_the_maximum_keeps_what_its_search_found(waves_page):
    waves_page.find("#filter")[0].send_keys("norm=max")
    (field,) = (each for each in waves_page.find(".degrees input") if each.is_displayed())
    waves_page.centre(field).send_keys(Keys.CONTROL + "a" + Keys.NULL, "0.06")
    assert waves_page.texts("td[data-cell]") == ["3–6"]


@pytest.mark.parametrize(
    "wish",
    [
        {"x": "measure.dim", "y": "degree_needed", "bounds": True},
        {"x": "measure.dim", "y": "residual", "by": ["degree"]},
        {"x": "measure.dim", "y": "residual", "fit": True},
        {"x": "function.omega", "y": "residual"},
        {"x": "measure", "y": "bound"},
        {"x": "degree", "y": "residual", "bounds": True},
    ],
    ids=str,
)
def test_the_page_plots_what_the_command_plots(browser, report_of_waves, waves, wish):
    (panel,) = chart_of(select(open_sweep(waves), {}, by_rows=True), Wish(**wish))[0].panels
    if not browser.driver.current_url.endswith(str(report_of_waves)):
        browser.open(report_of_waves)
    script = "return composed(document.querySelector('.task'), {by: [], at: '', ...arguments[0]})"
    theirs = browser.script(script, wish)
    assert [theirs[side]["label"] for side in "xy"] == [panel.x.label, panel.y.label]
    assert [theirs[side]["log"] for side in "xy"] == [panel.x.log, panel.y.log]
    ours = {
        (curve.label, curve.role): curve for curve in panel.curves if any(curve.y) or not curve.role
    }
    named = {(c["label"].removesuffix(": no exponent"), c["role"]): c for c in theirs["curves"]}
    assert named.keys() == ours.keys()
    for name, curve in ours.items():
        heights = [h if isfinite(h) else None for h in curve.heights(curve.y, panel.y.log)]
        assert named[name]["x"] == curve.x
        assert named[name]["y"] == pytest.approx(heights, abs=1e-6)


def test_the_reader_composes_a_plot_and_back_undoes_it(waves_page):
    page = waves_page
    assert page.texts(".composed [aria-label='x-axis label']") == ["dimension"]
    page.centre(page.find("[name=fit]")[0]).click()
    assert "gaussian cos omega=1 epsilon=0.1 norm=l2: exponent 0.00" in "".join(
        page.texts(".composed")
    )
    assert "--y degree_needed --logx --logy --fit" in page.texts(".composer code")[0]
    page.driver.back()
    assert not page.find("[name=fit]")[0].is_selected()


@pytest.mark.parametrize(
    ("typed", "start"),
    [("dim=1,4 measure=none", "measure.dim=1,4 --x"), ("student", "cell=c"), ("", "--x")],
)
def test_the_plots_command_chooses_the_cells_that_the_filter_does(waves_page, typed, start):
    waves_page.find("#filter")[0].send_keys(typed)
    assert waves_page.texts(".composer code")[0].startswith(f"carleman plot OUT {start}")
