"""Writes docs/reference.md from the public names' signatures and docstrings.

Usage: python scripts/write_reference.py
"""

import dataclasses
import importlib
import inspect
import re
from pathlib import Path
from typing import Any

PAGE = Path(__file__).resolve().parents[1] / "docs/reference.md"
PACKAGES = ("", ".measures", ".functions", ".approximation", ".polynomials", ".theory", ".sos")
PACKAGES += (".learning", ".sweep.protocol")
# Parameters that every measure, or every function, has.
COMMON = {"loc", "scale", "dim", "unit_variance", "direction"}
# What packages export for each other, and the manual does not show.
INTERNAL = {"GivenMeasure", "Source", "law_along", "marginal_laws", "placed", "best_under"}
INTERNAL |= {"duals", "doubting"}

HEAD = """# Python reference

Generated from the docstrings by `scripts/write_reference.py`. `help(name)` has the rest of each,
with its example. Every measure also takes `loc`, `scale`, `dim` and `unit_variance`, and every
function `direction`.
"""


def _call(value: Any) -> str:
    """Its parameters, without their annotations."""
    shown, left_out = [], COMMON if hasattr(value, "model_fields") else {"self"}
    for each in inspect.signature(value).parameters.values():
        if each.name not in left_out and each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            shown += ["*"] if each.kind is each.KEYWORD_ONLY and "*" not in shown else []
            shown.append(each.name + ("" if each.default is each.empty else f"={each.default!r}"))
    return f"({', '.join(shown)})"


def _members(cls: type) -> list[str]:
    fields = (
        [each.name for each in dataclasses.fields(cls)] if dataclasses.is_dataclass(cls) else []
    )
    names = dict.fromkeys([*fields, *vars(cls)])
    return [
        f"`{name}{'()' * inspect.isfunction(getattr(cls, name, None))}`"
        for name in names
        if not name.startswith("_")
        and name not in INTERNAL
        and not isinstance(vars(cls).get(name), classmethod | staticmethod)
    ]


def _entry(name: str, value: Any) -> str:
    summary = re.sub(r"\s+", " ", (inspect.getdoc(value) or "").partition("\n\n")[0])
    summary = re.sub(r"(?<!\\)([*<])(?=(?:[^`]*`[^`]*`)*[^`]*$)", r"\\\1", summary)
    is_built_by_users = hasattr(value, "model_fields") or hasattr(value, "get_params")
    if inspect.isfunction(value) or is_built_by_users:
        return f"- **`{name}`**`{_call(value)}`: {summary}"
    members = [] if issubclass(value, Exception) else _members(value)
    return f"- **`{name}`**: {summary}" + (f" Has {', '.join(members)}." if members else "")


def reference() -> str:
    lines, seen = [HEAD], set()
    for package in PACKAGES:
        module = importlib.import_module(f"harness{package}")
        lines.append(f"## `{module.__name__}`\n")
        for name in module.__all__:
            value = getattr(module, name)
            is_listed = (
                name not in INTERNAL and callable(value) and value.__module__.startswith("harness")
            )
            # A dataclass without a docstring gets its signature as one.
            if (
                is_listed
                and value not in seen
                and not (value.__doc__ or name).startswith(f"{name}(")
            ):
                seen.add(value)
                lines.append(_entry(name, value))
        lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
