"""The HTML report, and results as a pandas table."""

import base64
import os
import re
import shutil
from decimal import Decimal
from math import e, factorial

import pytest

from harness import load_results

HOSTILE = "</script><img src=x onerror=alert(1)> $\\oops$"


@pytest.fixture(scope="module")
def folder(base, tmp_path_factory):
    """A copy of the sweep, in which one cell failed, with its report."""
    from harness.cli import main

    folder = shutil.copytree(base, tmp_path_factory.mktemp("report") / "sweep")
    with (folder / "results.csv").open("a") as file:
        file.write(f"cbad,residual,{HOSTILE},relu,8,failed,{HOSTILE}\n")
    assert main(["report", str(folder), "--figures", "pdf"]) == 0
    return folder


@pytest.mark.xdist_group("report")
def test_the_page_is_whole_and_names_no_other_file(folder):
    page = (folder / "report.html").read_text("utf-8")
    addresses = re.findall(r'<[^>]* (?:src|href)="([^"]*)"', page)
    assert all(address.startswith(("data:", "#")) for address in addresses)
    figures = dict(re.findall(r'download="(\w+)\.pdf" href="[^,]*,([^"]*)"', page))
    assert {"residual", "degree_needed", "certificate_samples", "learning"} <= figures.keys()
    for name, content in figures.items():
        assert base64.b64decode(content) == (folder / f"plots/{name}.pdf").read_bytes()
    assert "carleman sweep suite=all.yaml" in page
    assert "incomplete" not in page
    assert "<img src=x" not in page


@pytest.mark.xdist_group("report")
@pytest.mark.skipif(not shutil.which("chromedriver"), reason="needs Chromium and its driver")
def test_in_a_browser_curves_are_drawn_and_text_stays_text(folder):
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.add_argument("--headless")
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost")
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    service = webdriver.ChromeService(shutil.which("chromedriver"))
    with webdriver.Chrome(options, service) as browser:
        browser.get((folder / "report.html").as_uri())

        def find(selector):
            return browser.find_elements("css selector", selector)

        assert HOSTILE in find("#failures")[0].text
        assert all(image.get_property("naturalWidth") for image in find("img"))
        # ReLU under the Gaussian has r₂² = 1/4 - 1/(2π) - 1/(4π), so r₂ = 0.106 and r₁ = 0.301.
        (entry,) = (each for each in find("td[data-cell]") if each.text == "2")
        entry.click()
        assert "gaussian relu" in find(".charts svg")[0].text
        find("[type=search]")[0].send_keys("cos")
        find(".draw")[0].click()
        assert "1e-400" in find(".charts svg")[0].text
        assert browser.get_log("browser") == []


def test_cells_can_be_chosen(edited, run):
    folder = edited()
    assert run("report", folder, "measure=laplace")[0] == 0
    assert "A carleman sweep of 1 cell" in (folder / "report.html").read_text("utf-8")
    code, output = run("report", folder, "measure=laplase")
    assert (code, "Did you mean 'laplace'?" in output) == (2, True)


def test_a_table_keeps_tiny_values_truth_values_and_text(base):
    table = load_results(base)
    (tiny,) = table.query("degree == 400")["residual"]
    square = sum(1 / (Decimal(e) * factorial(k)) for k in range(402, 420, 2))
    assert abs(Decimal(tiny) / square.sqrt() - 1) < 1e-12
    assert table["verified"].dropna().tolist() == [True] * 3
    assert set(table["function.formula"].dropna()) == {"-abs(x)"}
    assert table.query("measure == 'rademacher'")["upper"].item() == pytest.approx(3 - 2 / 4)


@pytest.mark.parametrize("text", ["é", "μ", "2e5", "L²(μ)"])
def test_a_few_odd_letters_are_read_as_they_were_written(edited, text):
    table = load_results(edited({"degree": "400"}, {"message": text}))
    assert table.query("degree == 400")["message"].item() == text
