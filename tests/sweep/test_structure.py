"""The sweep's own rules: no import circles, and private names in one module for each library."""

import ast
import graphlib
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
MODULES = {
    ".".join(file.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): file
    for file in (ROOT / "harness").rglob("*.py")
}


def imported_by(file):
    """Every dotted name, in functions and for type checkers too."""
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            yield from (prefix + alias.name for alias in node.names)


@pytest.mark.parametrize("depth", [3, 4], ids=["packages", "modules"])
def test_there_is_no_import_circle(depth):
    def unit(name):
        module = name if name in MODULES else name.rpartition(".")[0]
        return ".".join(module.split(".")[:depth])

    graph = {}
    for name, file in MODULES.items():
        if name.startswith("harness.sweep."):
            graph.setdefault(unit(name), set()).update(
                {*map(unit, imported_by(file))} - {unit(name)}
            )
    assert "harness.sweep.plan" in graph["harness.sweep.driver"]
    graphlib.TopologicalSorter(graph).prepare()


def test_each_librarys_private_names_are_in_one_module():
    private = re.compile(r"(ray|hydra|mlflow)(?:(?:\.\w+)*\._|\.store\.)")
    users = {
        (match[1], file.name)
        for file in MODULES.values()
        for match in filter(None, map(private.match, imported_by(file)))
    }
    assert users == {(name, f"{name}_private.py") for name in ("ray", "hydra", "mlflow")}
