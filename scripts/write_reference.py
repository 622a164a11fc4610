"""Writes docs/reference.md: the names that the manual shows, with their signatures and docstrings.

Usage: python scripts/write_reference.py
"""

import importlib
import inspect
import re
from pathlib import Path
from typing import Any

from harness.sweep import protocol

ROOT = Path(__file__).resolve().parents[1]
PAGE = ROOT / "docs/reference.md"
PACKAGES = ("", ".measures", ".functions", ".learning", ".theory", ".sos", ".approximation")
PACKAGES += (".polynomials", ".figures", ".sweep.protocol")
RESULTS = {
    "ResidualCurve": "residuals log10_residuals errors statuses messages methods text "
    "degree_needed polynomial holdout_residuals holdout_degree to_frame plot",
    "WorstCurve": "residual_low residual_high members worst_member degrees_needed",
    "Fit": "residual text error status message method polynomial witness to_frame plot",
    "Sandwich": "width text error status message lower upper low high range_error measures "
    "to_frame plot",
    "Polynomial": "degree coefficients export under mean variance sobol holdout_residual",
    "Certificate": "upper lower gap verified message method witness scores clean_moment "
    "whitening subgaussian_scale worst_polynomial save to_frame plot",
    "LearningCurve": "samples risks intervals statuses messages baseline optimum samples_needed "
    "samples_needed_low samples_needed_high polynomial to_frame plot",
    "BoundCurve": "log10_bounds log10_paper_bounds text paper_degree_needed",
    "L1Fit": "coefficients objective gap dual",
}
"""What the functions return, with the members that are public."""
BASES = {"Measure", "Law", "Continuous", "Dataset", "Target", "Function", "FunctionClass", "Task"}
BASES |= {"Continuum", "SupBall", "KernelBall", "BaseLearner", "Learner"}
"""They are derived from, and not called."""

HEAD = """# Python reference

These are the names that this manual uses. `help(name)` has the rest of each docstring.
"""


def _shown() -> set[str]:
    """The words in the manual's code, and the classes of the packaged options."""
    others = {PAGE.name, "architecture.md", "changelog.md"}
    pages = [ROOT / "README.md", *(p for p in PAGE.parent.rglob("*.md") if p.name not in others)]
    code = re.findall(r"```.*?```|`[^`]*`", "".join(p.read_text("utf-8") for p in pages), re.DOTALL)
    options = (file for file in (ROOT / "conf").glob("*/*.yaml") if file.parent.name != "task")
    targets = (re.findall(r"_target_: .*", file.read_text("utf-8")) for file in options)
    return {*re.findall(r"\w+", " ".join([*code, *(line for found in targets for line in found)]))}


def _signature(value: Any) -> str:
    """Every parameter, without its annotation."""
    given = inspect.signature(value).parameters.values()
    bare = [
        each.replace(annotation=each.empty)
        for each in given
        if each.name != "self" and not (inspect.isclass(value) and each.kind is each.VAR_KEYWORD)
    ]
    return str(inspect.Signature(bare)).replace("<factory>", "…")


def _member(cls: type, name: str) -> str:
    member = inspect.getattr_static(cls, name, None)
    source = "".join(inspect.getsource(base) for base in cls.__mro__ if base is not object)
    if member is None and not re.search(rf"(self\.|    ){name}\b", source):
        raise AttributeError(f"{cls.__name__} has no {name}")
    return f"`{name}{_signature(member) if inspect.isfunction(member) else ''}`"


def _entry(name: str, value: Any) -> str:
    summary = re.sub(r"\s+", " ", (inspect.getdoc(value) or "").partition("\n\n")[0])
    summary = re.sub(r"(?<!\\)([*<])(?=(?:[^`]*`[^`]*`)*[^`]*$)", r"\\\1", summary)
    if name in RESULTS:
        members = (_member(value, member) for member in RESULTS[name].split())
        return f"- `{name}`: {summary} It has {', '.join(members)}."
    if name in BASES:
        return f"- `{name}`, a [base](extending.md#facts-that-you-can-state): {summary}"
    if inspect.isclass(value) and issubclass(value, Exception):
        return f"- `{name}`: {summary}"
    return f"- `{name}{_signature(value)}`: {summary}"


def reference() -> str:
    lines, shown = [HEAD], _shown()
    seen = {protocol.Column}  # the manual's `Column` is the other one
    for package in PACKAGES:
        module = importlib.import_module(f"harness{package}")
        lines.append(f"## `{module.__name__}`\n")
        for name in sorted(module.__all__, key=str.lower):
            value = getattr(module, name)
            is_public = not package or name in shown or name in RESULTS
            is_ours = callable(value) and value.__module__.startswith("harness")
            if is_public and is_ours and value not in seen:
                seen.add(value)
                lines.append(_entry(name, value))
        lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
