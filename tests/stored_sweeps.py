"""One real sweep of all three tasks, and edited copies of it."""

import csv
import json
import os
import shutil
import subprocess
import sys

import filelock
import pytest

from harness.cli import main

SUITE = """
- [measure=gaussian, function=cos, degree=400, bounds=false]
- ["measure=gaussian,laplace", function=relu, degree=8, epsilon=0.15]
- [measure=student_t, measure.df=5, function=expression, function.formula=-abs(x), degree=3]
- [task=certificate, measure=rademacher, measure.dim=4]
- [task=certificate, measure=gaussian, measure.dim=3, "samples=[50,200]"]
- [task=learning, measure.dim=3, degree=1, noise=0.1, "samples=[300,1000]", test_samples=3000]
"""
WAVES = """
- function=cos measure.dim=1,4,9,16 'function.omega=1,sqrt(${measure.dim})' degree=20 epsilon=0.1
- measure=student_t function=cos degree=20 epsilon=0.1
- measure=uniform function=abs norm=max degree=2,16 epsilon=0.05
"""
GAUGE = """
import os, time
from harness.parameters import Added
from harness.sweep.protocol import Task

class Gauge(Task):
    dial: Added[str] = "LEVEL"

    def run(self):
        time.sleep(float(os.environ.get("NAP", 0.03)))
        extra = {"extra": os.environ["EXTRA"]} if "EXTRA" in os.environ else {}
        yield {"level": float(os.environ.get(self.dial, 1)), "level_error": 0.01, **extra}
"""


def swept_once(folder, name, suite):
    """A results folder for all of pytest's workers, which no test may change."""
    with filelock.FileLock(folder / f"{name}.lock"):
        if not (folder / name).exists():
            (folder / f"{name}.yaml").write_text(suite)
            words = [
                f"suite={name}.yaml",
                "cluster=inline",
                "tracking.enabled=false",
                f"out={name}",
            ]
            command = [sys.executable, "-m", "harness.cli", "sweep", *words]
            subprocess.run(command, cwd=folder, check=True)
    return folder / name


@pytest.fixture(scope="session")
def base(common_folder):
    return swept_once(common_folder, "base", SUITE)


@pytest.fixture(scope="session")
def waves(common_folder):
    """Results against the dimension, with a formula, in two norms."""
    return swept_once(common_folder, "waves", WAVES)


@pytest.fixture(scope="session")
def hostile():
    return "</script><img src=x onerror=alert(1)> $\\oops$"


@pytest.fixture(scope="session")
def reported(base, hostile, tmp_path_factory):
    """A copy of the sweep, in which one cell failed, with its report."""
    folder = shutil.copytree(base, tmp_path_factory.mktemp("report") / "sweep")
    with (folder / "results.csv").open("a") as file:
        file.write(f"cbad,residual,{hostile},relu,8,failed,{hostile}\n")
    assert main(["report", str(folder), "--figures", "pdf"]) == 0
    return folder


@pytest.fixture
def edited(base, tmp_path):
    """A copy in which the rows that have the `where` values get the `changes`; None drops them."""

    def edit(where=None, changes=(), name="new"):
        folder = shutil.copytree(base, tmp_path / name)
        with (base / "results.csv").open(encoding="utf-8", newline="") as file:
            rows = list(csv.DictReader(file))
        chosen = [row for row in rows if (where or {}).items() <= row.items()]
        assert chosen
        for row in chosen:
            for column, value in dict(changes or ()).items():
                row[column] = value(row[column]) if callable(value) else value
        with (folder / "results.csv").open("w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, rows[0])
            writer.writeheader()
            writer.writerows(row for row in rows if changes is not None or row not in chosen)
        return folder

    return edit


@pytest.fixture
def run(capsys):
    """Runs a command in this process, and gives its exit code and all that it printed."""

    def call(*words):
        code = main([*map(str, words)])
        return code, "".join(capsys.readouterr())

    return call


@pytest.fixture
def night(tracked_desk):
    """Runs a night of one cell, whose value and time the environment sets."""
    desk = tracked_desk
    (desk.plugins / "gauge.py").write_text(GAUGE)
    (desk.plugins / "task/gauge.yaml").write_text("_target_: gauge.Gauge")
    (desk.plugins / "suite/gauge.yaml").write_text("- [task=gauge]")

    def run(*words, code=0, **environment):
        usual = ("suite=gauge", "cluster=inline", "out=out", "--repeats=3", "--config-dir=plugins")
        desk.output = desk.finish(desk.start("nightly", *usual, *words, **environment), code)
        return json.loads((desk.out / "verdict.json").read_text()) if code < 2 else None

    return run


class Browser:
    """Chromium, which can resolve no name but this machine's."""

    def __init__(self, driver):
        self.driver, self.script = driver, driver.execute_script

    def open(self, address, width=1200):
        self.driver.get("about:blank")
        size = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": width < 500}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
        self.driver.get(address if isinstance(address, str) else address.as_uri())

    def find(self, selector):
        return self.driver.find_elements("css selector", selector)

    def texts(self, selector):
        """Of the elements that are shown."""
        shown = "[...document.querySelectorAll(arguments[0])].filter(e => e.checkVisibility())"
        return self.script(f"return {shown}.map(e => e.textContent.trim())", selector)

    def centre(self, element):
        self.script("arguments[0].scrollIntoView({block: 'center'})", element)
        return element

    def errors(self):
        return self.driver.get_log("browser")


@pytest.fixture(scope="session")
def browser():
    if not shutil.which("chromedriver"):
        pytest.skip("needs Chromium and its driver")
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.add_argument("--headless")
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        yield Browser(driver)
