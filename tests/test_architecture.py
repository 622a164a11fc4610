"""The rules of docs/architecture.md hold."""

import ast
import graphlib
import re
from collections import Counter, defaultdict
from pathlib import Path

import pytest

from harness.functions import Function
from harness.measures import Measure

HARNESS = Path(__file__).parents[1] / "harness"
MODULES = {
    ".".join(("harness", *file.relative_to(base).with_suffix("").parts)).removesuffix(
        ".__init__"
    ): file
    for base, folder in ((HARNESS, HARNESS), (HARNESS.parent, HARNESS.parent / "tasks"))
    for file in folder.rglob("*.py")
}

# In each group, a package may import those of earlier layers.
SHARED = [{"numerics"}, {"tables", "figures"}]
MATHEMATICS = [
    *({"formulas"}, {"measures"}, {"functions"}, {"polynomials"}, {"quadrature"}),
    *({"bounds"}, {"approximation"}, {"theory", "sos"}, {"learning"}),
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
LAYERS["regression"] |= {"polynomials"}  # it compares the stored ones


def imports(file):
    """Every dotted name that a file imports, in functions and for type checkers too."""
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            yield from (prefix + alias.name for alias in node.names)


@pytest.mark.parametrize("package", sorted(LAYERS))
def test_a_package_imports_only_what_lies_below_it(package):
    names = (name for file in (HARNESS / package).rglob("*.py") for name in imports(file))
    imported = {name.removeprefix("harness.").split(".")[0] for name in names}
    assert imported & {*LAYERS, *OPERATIONS[0], "cli", "tasks"} <= LAYERS[package]


def test_no_folder_is_too_long_to_read_at_a_glance():
    sizes = Counter(file.parent for file in MODULES.values() if file.stem != "__init__")
    assert {folder: size for folder, size in sizes.items() if size > 15} == {}


def module_of(name):
    while name and name not in MODULES:
        name = name.rpartition(".")[0]
    return name


def test_no_modules_import_each_other():
    graph = {
        name: {module_of(each) for each in imports(file)} - {"", name}
        for name, file in MODULES.items()
    }
    graph["harness"] = set()
    graphlib.TopologicalSorter(graph).prepare()


@pytest.mark.parametrize("package", ["harness.sweep.", "harness.quadrature."])
def test_no_folders_of_a_package_import_each_other(package):
    def folder_of(name):
        return ".".join(module_of(name).split(".")[:3])

    graph = defaultdict(set)
    for name, file in MODULES.items():
        if name.startswith(package):
            graph[folder_of(name)] |= {*map(folder_of, imports(file))} - {folder_of(name)}
    assert any(other.startswith(package) for others in graph.values() for other in others)
    graphlib.TopologicalSorter(graph).prepare()


def test_each_librarys_private_names_are_in_one_module():
    private = re.compile(r"(ray|hydra|mlflow)(?:(?:\.\w+)*\._|\.store\.)")
    users = {
        (match[1], file.name)
        for file in MODULES.values()
        for match in filter(None, map(private.match, imports(file)))
    }
    assert users == {(name, f"{name}_private.py") for name in ("ray", "hydra", "mlflow")}


def test_no_assignment_hides_inside_an_expression():
    trees = {name: ast.parse(file.read_bytes()) for name, file in MODULES.items()}
    nodes = ((name, node) for name, tree in trees.items() for node in ast.walk(tree))
    assert [name for name, node in nodes if isinstance(node, ast.NamedExpr)] == []


def test_an_engine_asks_for_a_fact_and_never_for_a_class():
    def descendants(base):
        return {
            name for each in base.__subclasses__() for name in (each.__name__, *descendants(each))
        }

    classes = descendants(Measure) | descendants(Function)
    homes = ("harness.measures", "harness.functions")
    tested = [
        f"{name}: {ast.unparse(node)}"
        for name, file in MODULES.items()
        if not name.startswith(homes) and any(each.startswith(homes) for each in imports(file))
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8")))
        if isinstance(node, ast.Call) and ast.unparse(node.func) in ("isinstance", "issubclass")
        if classes & set(re.findall(r"\w+", ast.unparse(node.args[1])))
    ]
    assert tested == []
