"""What a packaged `_target_` takes, read from its source.

Importing them all takes seconds, which `carleman list` and a misspelt name should not wait for.
"""

import ast
import functools
from typing import NamedTuple

from harness.sweep.fingerprint import package_files


class Outline(NamedTuple):
    docstring: str
    parameters: tuple[str, ...]


def outline(target: str) -> Outline | None:
    """None unless the harness defines `target` by a plain `class` or `def` statement."""
    module, _, name = target.rpartition(".")
    if not (lineage := _lineage(module, name)):
        return None
    members = [
        member
        for node in lineage
        for member in (node.body if isinstance(node, ast.ClassDef) else [node])
    ]
    names = [
        field.target.id
        for node in reversed(lineage)
        for field in node.body
        if isinstance(field, ast.AnnAssign)
        and isinstance(field.target, ast.Name)
        and "ClassVar" not in ast.unparse(field.annotation)
    ]
    for member in members:
        if isinstance(member, ast.FunctionDef) and member.name in ("__init__", lineage[0].name):
            arguments = [*member.args.args, *member.args.kwonlyargs]
            names = [each.arg for each in arguments if each.arg != "self"] or names
            break
    public = dict.fromkeys(name for name in names if not name.startswith("_"))
    return Outline(ast.get_docstring(lineage[0]) or "", tuple(public))


def _lineage(module: str, name: str) -> list[ast.ClassDef | ast.FunctionDef]:
    """The definition of `name`, and then those of its bases within the harness."""
    for node in _statements(module):
        if isinstance(node, ast.ClassDef | ast.FunctionDef) and node.name == name:
            bases = [base.id for base in getattr(node, "bases", ()) if isinstance(base, ast.Name)]
            return [node, *(each for base in bases for each in _lineage(module, base))]
        if isinstance(node, ast.ImportFrom) and node.module != module:
            for alias in node.names:
                if (alias.asname or alias.name) == name:
                    return _lineage(node.module or "", alias.name)
    return []


@functools.cache
def _statements(module: str) -> list[ast.stmt]:
    """Those at the top of a module, and under an `if TYPE_CHECKING` there."""
    package, _, stem = module.replace(".", "/").partition("/")
    files = package_files() if package == "harness" else {}
    file = files.get(f"{stem}.py") or files.get(f"{stem}/__init__.py")
    body = ast.parse(file.read_bytes()).body if file else []
    return [each for node in body for each in (node.body if isinstance(node, ast.If) else [node])]
