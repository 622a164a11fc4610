"""`${key}`, `${oc.env:NAME}` and formulas within a cell's values."""

import functools
import operator
import os
import re
from pathlib import Path
from typing import Any

from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from harness.sweep.cell import Choice
from harness.sweep.columns import NUMBER
from harness.sweep.config import arithmetic
from harness.sweep.config.catalog import Catalog
from harness.sweep.config.overrides import Verbatim
from harness.sweep.config.signatures import classes_in, words_in
from harness.sweep.errors import InputError
from harness.sweep.redaction import keep_secret, names_a_secret, notice

_VARIABLE = re.compile(r"\$\{\s*oc\.env:\s*['\"]?(\w+)")
_OF_ANY_SHELL = ("USER", "LOGNAME", "HOSTNAME", "PWD")
_FORMULA = "carleman.formula"
"""As a resolver of OmegaConf's, which finds the order of the references and any circle in them."""

OmegaConf.register_new_resolver(_FORMULA, arithmetic.value_of, replace=True)


def interpolated(draft: Choice, catalog: Catalog, typed: str, implied: dict[str, Any]) -> Choice:
    """The draft with each `${...}` replaced, as OmegaConf does it. `typed` is its grid's `repr`.

    A reference to a key of `implied` gives the value there, and the key keeps its own.
    """

    def tree(value: Any, annotation: Any) -> Any:
        if isinstance(value, Choice):
            annotations = catalog.option(value.group, value.option).annotations
            return {name: tree(item, annotations[name]) for name, item in value.values.items()}
        if isinstance(value, list):
            return [tree(item, annotation) for item in value]
        if isinstance(value, Verbatim):
            return value.replace("${", r"\${")
        if isinstance(value, str) and _stands_for_a_number(value, annotation):
            body = f"'{arithmetic.without_references(value)}'"
            return f"${{{_FORMULA}:{','.join([body, *arithmetic.REFERENCE.findall(value)])}}}"
        return value

    def filled(value: Any, resolved: Any, annotation: Any) -> Any:
        if isinstance(value, Choice):
            annotations = catalog.option(value.group, value.option).annotations
            values = {
                name: filled(item, resolved[name], annotations[name])
                for name, item in value.values.items()
            }
            notice(None, values)
            return Choice(value.group, value.option, value.target, values)
        if isinstance(value, list):
            return [filled(*pair, annotation) for pair in zip(value, resolved, strict=True)]
        for variable in _VARIABLE.findall(str(value)):
            _keep_if_secret(variable, annotation, typed)
        return value if isinstance(value, Verbatim) else resolved

    try:
        resolved = _resolved(tree(draft, None), implied)
    except OmegaConfBaseException as error:
        cause = str(error).splitlines()[0].rpartition("while resolving interpolation: ")[2]
        raise InputError(f"{error.full_key}: {cause}") from None
    return filled(draft, resolved, None)


def _resolved(tree: dict[str, Any], implied: dict[str, Any]) -> Any:
    config = OmegaConf.create(tree)
    own = {key: OmegaConf.select(config, key) for key in implied}
    for key, value in implied.items():
        OmegaConf.update(config, key, value)
    resolved: Any = OmegaConf.to_container(config, resolve=True)
    for key, value in own.items():
        *groups, name = key.split(".")
        functools.reduce(operator.getitem, groups, resolved)[name] = value
    return resolved


def _stands_for_a_number(text: str, annotation: Any) -> bool:
    """Where a parameter may also be text, a formula needs a key in it, and more than hyphens."""
    if not arithmetic.is_formula(text) or text in words_in(annotation):
        return False
    classes = classes_in(annotation)
    if str not in classes and {int, float} & {*classes}:
        return True
    takes_numbers = annotation is Any or bool({int, float} & {*classes})
    return takes_numbers and "${" in text and bool({*"+*/^("} & {*text})


def _keep_if_secret(variable: str, annotation: Any, typed: str) -> None:
    """Text from the environment is, unless it names a file, or the key or the grid lists it."""
    text = os.environ.get(variable, "")
    if variable in _OF_ANY_SHELL:
        return
    is_file = Path in classes_in(annotation) or (text.startswith("/") and os.access(text, os.F_OK))
    is_listed = text in words_in(annotation) or repr(text) in typed
    if names_a_secret(variable) or not (is_file or is_listed or NUMBER.fullmatch(text)):
        keep_secret(text)
