"""The rules of docs/architecture.md hold."""

import ast
from pathlib import Path

import pytest

HARNESS = Path(__file__).parents[1] / "harness"

# In each group, a package may import those of earlier layers.
SHARED = [{"numerics"}, {"tables", "figures"}]
MATHEMATICS = [
    *({"formulas"}, {"measures"}, {"functions"}, {"polynomials"}, {"quadrature"}),
    *({"approximation"}, {"theory", "sos"}, {"learning"}),
]
OPERATIONS = [{"sweep", "ray", "mlflow", "hydra"}, {"results"}, {"reports"}, {"regression"}]
LAYERS = {
    package: set().union(*layers[:height], {package})
    for layers in (SHARED + MATHEMATICS, SHARED + OPERATIONS)
    for height, layer in enumerate(layers)
    for package in layer
    if (HARNESS / package).is_dir()
}
LAYERS["sweep"] |= OPERATIONS[0]


def imports(file):
    """Every dotted name that a file imports, in functions too."""
    for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            yield from (f"{prefix}{alias.name}" for alias in node.names)


@pytest.mark.parametrize("package", sorted(LAYERS))
def test_a_package_imports_only_what_lies_below_it(package):
    names = (name for file in (HARNESS / package).rglob("*.py") for name in imports(file))
    imported = {name.removeprefix("harness.").split(".")[0] for name in names}
    assert imported & {*LAYERS, *OPERATIONS[0], "cli", "tasks"} <= LAYERS[package]
