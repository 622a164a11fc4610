"""The report and the comparison, as a reader uses them in a browser."""

from decimal import Decimal
from math import log10

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from selenium.webdriver import ActionChains, Keys

from harness.results.needed import Bounds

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
