"""Resuming checks what the cells really imported and read."""

import json
import shutil
import subprocess

import pytest

from harness.sweep import provenance
from harness.sweep.fingerprint import _plugin_files
from harness.sweep.inputs import Input, Ledger, changed_and_unseen

READER = """
import importlib, os, pathlib, tempfile, time
from harness.sweep.protocol import Task

class Reader(Task):
    n: int

    def run(self):
        from helpers import late
        import installed, kit.core

        named = importlib.import_module("by" + "name")
        with open("log.txt", "a") as log:
            log.write("ran")
        pathlib.Path("log.txt").read_text()
        with tempfile.NamedTemporaryFile() as scratch:
            pathlib.Path(scratch.name).read_bytes()
        number = int(pathlib.Path("table.txt").read_text())
        if self.n == int(os.environ.get("HANG", -1)):
            time.sleep(100)
        yield {"sum": late.X + kit.core.X + named.X + installed.X + number}
"""
FILES = {
    "plugins/reader.py": READER,
    "plugins/task/reader.yaml": "_target_: reader.Reader\nn: 1",
    "plugins/helpers/late.py": "X = 1",
    "plugins/byname.py": "X = 1",
    "path/kit/__init__.py": "",
    "path/kit/core.py": "X = 1",
    "path/kit/unused.py": "X = 1",
    "site-packages/installed.py": "X = 1",
    "site-packages/lab_tools-1.0.dist-info/METADATA": "Name: lab-tools\nVersion: 1.0",
    "site-packages/lab_tools-1.0.dist-info/RECORD": "installed.py,,",
    "table.txt": "1",
}


@pytest.fixture
def lab(desk):
    for name, text in FILES.items():
        (desk.path / name).parent.mkdir(exist_ok=True, parents=True)
        (desk.path / name).write_text(text)
    desk.environment["PYTHONPATH"] = f"{desk.path / 'path'}:{desk.path / 'site-packages'}"
    return desk


def test_each_thing_that_a_cell_used_is_named_when_it_changes(lab):
    assert " 5 " in lab.sweep("task=reader")  # its undeclared column is in the closing table
    (lab.path / "path/kit/unused.py").write_text("X = 22")
    assert "1 from earlier" in lab.sweep("task=reader", "n=1,2")
    for name in ("plugins/helpers/late.py", "plugins/byname.py", "path/kit/core.py"):
        (lab.path / name).write_text("X = 22")
    (lab.path / "table.txt").write_text("22")
    metadata = lab.path / "site-packages/lab_tools-1.0.dist-info/METADATA"
    metadata.write_text("Name: lab-tools\nVersion: 1.1")
    output = lab.sweep("task=reader", code=2)
    named = ("helpers/late.py", "byname.py", "kit/core.py", "table.txt", "lab-tools (1.0 → 1.1)")
    assert [name for name in named if name not in output] == []
    assert "more" not in output


def test_a_module_of_the_same_name_from_elsewhere_is_a_change(lab):
    lab.sweep("task=reader")
    other = shutil.copytree(lab.path / "path", lab.path / "other")
    paths = f"{other}:{lab.path / 'site-packages'}"
    lab.sweep("task=reader", PYTHONPATH=paths)
    (other / "kit/core.py").write_text("X = 22")
    assert "kit/core.py changed" in lab.sweep("task=reader", code=2, PYTHONPATH=paths)


GATHERER = """
import glob, pathlib, sqlite3, sys
from harness.sweep.protocol import Task

class Gatherer(Task):
    def run(self):
        sys.path.insert(0, "lib")
        import profile

        total = sum(int(pathlib.Path(name).read_text()) for name in glob.glob("*.txt"))
        if not (cache := pathlib.Path("lib/cache.dat")).exists():
            cache.write_text("1")
        sqlite3.connect("file:lib/table.db?mode=ro", uri=True).close()
        yield {"total": total + profile.X + int(cache.read_text())}
"""


def test_listings_caches_and_databases_count_and_a_cells_own_search_path_is_no_change(lab):
    (lab.plugins / "gatherer.py").write_text(GATHERER)
    (lab.plugins / "task/gatherer.yaml").write_text("_target_: gatherer.Gatherer")
    (lab.path / "lib").mkdir()
    (lab.path / "lib/profile.py").write_text("X = 1")
    (lab.path / "lib/table.db").touch()
    lab.sweep("task=gatherer")
    (lab.path / "notes.md").touch()
    lab.sweep("task=gatherer")
    for name in ("more.txt", "lib/cache.dat", "lib/table.db", "lib/profile.py"):
        (lab.path / name).write_text("22")
    output = lab.sweep("task=gatherer", code=2)
    named = ("the list of *.txt in .", "cache.dat", "table.db", "lib/profile.py")
    assert [name for name in named if name not in output] == []


def test_a_killed_sweep_knows_its_inputs(lab, wait_until):
    driver = lab.start_sweep("task=reader", "n=1,2", HANG="2")
    wait_until(lambda: lab.out.exists() and lab.stored())
    driver.kill()
    driver.wait()
    (lab.path / "table.txt").write_text("22")
    assert "the file table.txt changed" in lab.sweep("task=reader", "n=1,2", code=2)


def test_nodes_are_sent_a_helper_from_a_folder_that_is_no_package(lab):
    files = _plugin_files({"reader.Reader"}, [lab.plugins])
    assert [*files] == ["helpers/late.py", "reader.py"]


def test_what_only_a_node_has_is_not_taken_for_checked(tmp_path):
    (file := tmp_path / "same-name.txt").write_text("the driver's")
    ledger = Ledger({})
    ledger.enter([Input("abc", str(file))], "node7")
    assert changed_and_unseen(ledger.known) == ([], [f"the file {file} on node7"])
    assert ledger.enter([Input("def", str(file))], "node7") == [f"the file {file} on node7"]


def test_the_repositories_of_the_folder_and_of_an_imported_package_are_recorded(lab):
    def commit(folder):
        git = ["git", "-C", str(folder), "-c", "user.name=t", "-c", "user.email=t@example.invalid"]
        for words in (["init"], ["add", "kit" if folder.name == "path" else "table.txt"]):
            subprocess.run([*git, *words], check=True, capture_output=True)
        subprocess.run([*git, "commit", "-m", "Start"], check=True, capture_output=True)
        return subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()

    inner, outer = commit(lab.path / "path"), commit(lab.path)
    (lab.path / "path/kit/core.py").write_text("X = 22")
    lab.sweep("task=reader")
    (invocation,) = json.loads((lab.out / "sweep.json").read_text())["invocations"]
    expected = {str(lab.path): outer, str(lab.path / "path"): f"{inner}-dirty"}
    assert (invocation["repositories"], invocation["commit"]) == (expected, provenance.commit())
    assert "scikit-learn" in invocation["versions"]


def test_computing_afresh_leaves_the_users_own_figures(desk):
    desk.sweep("degree=2")
    own = ("plots/mine.png", "artifacts/mine.bin", "cells/notes.txt")
    for name in own:
        (desk.out / name).write_text("mine")
    desk.sweep("task=powers", "--fresh")
    assert [file.name for file in desk.out.glob("superseded/*/plots/*")] == ["residual.png"]
    assert [(desk.out / name).read_text() for name in own] == ["mine"] * 3
    assert len(desk.stored()) == len([*desk.out.glob("superseded/*/artifacts/*")]) == 1
