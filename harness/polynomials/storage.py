"""Polynomials as JSON files. docs/formats.md describes the format."""

import json
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np

from harness import functions
from harness.formulas.structure import in_x
from harness.formulas.syntax import as_text
from harness.polynomials.arnoldi_basis import ArnoldiBasis, ArnoldiStep
from harness.polynomials.basis import Basis
from harness.polynomials.line_basis import DOUBLE_BITS, LineBasis
from harness.polynomials.origin import Origin
from harness.polynomials.polynomial import Polynomial
from harness.polynomials.product_basis import ProductBasis

FORMAT = "carleman-polynomial"
VERSION = 2

_MAX_BITS = 2**18
_KINDS = {LineBasis: "line", ProductBasis: "product", ArnoldiBasis: "arnoldi"}


def is_storable(polynomial: Polynomial) -> bool:
    """Whether the file stays under some 20 MB, and its numbers within a float's range."""
    basis, size = polynomial.basis, len(polynomial.coefficients)
    if isinstance(basis, LineBasis):
        columns = [*basis.alphas, *basis.betas, *polynomial.coefficients]
        return bool(np.all(np.isfinite(np.array(columns, dtype=float))))
    return (basis.exponents.size if isinstance(basis, ProductBasis) else size**2) <= 2**20


def polynomial_json(polynomial: Polynomial, **further: Any) -> str:
    content = _for_json(polynomial)
    content |= {"kind": _KINDS[type(polynomial.basis)], **_for_json(content.pop("basis"))}
    content |= _for_json(content.pop("origin"))
    axes = content.get("axes")
    if axes and all(axis is axes[0] for axis in axes):
        content |= _for_json(content.pop("axes")[0])
    content["function"] = _describe(content.pop("target"))
    header = {"format": FORMAT, "version": VERSION}
    return json.dumps(header | content | further, default=_for_json)


def save_polynomial(polynomial: Any, path: str | Path) -> None:
    """Write a polynomial, or that of a fitted learner, as JSON for `load_polynomial`.

    >>> save_polynomial(Polynomial(LineBasis.monomial(2), [1, 0, 1]), "p.json")
    >>> float(load_polynomial("p.json")(3))
    10.0
    """
    polynomial = getattr(polynomial, "polynomial_", polynomial)
    Path(path).write_text(polynomial_json(polynomial), encoding="utf-8")


def load_polynomial(path: str | Path, degree: int | None = None) -> Polynomial:
    """The polynomial in a file, or the best one of a lower degree. No code is run or imported."""
    try:
        content = json.loads(Path(path).read_bytes())
        if content["format"] != FORMAT:
            raise ValueError("its format is another")
        if content["version"] > VERSION:
            raise ValueError(f"it has version {content['version']}; upgrade carleman to read it")
        polynomial = _polynomial(content)
    except KeyError as error:
        raise ValueError(f"{path} is not a readable polynomial file: it lacks {error}") from None
    except (ValueError, TypeError, IndexError) as error:
        raise ValueError(f"{path} is not a readable polynomial file: {error}") from None
    if degree is None:
        return polynomial
    if degree < 0 or (degree > polynomial.degree and not polynomial.is_complete):
        raise ValueError(f"{path} holds degrees 0 to {polynomial.degree}, not {degree}")
    return polynomial.truncated(degree)


def _for_json(value: Any) -> Any:
    if is_dataclass(value):
        return {f.name: getattr(value, f.name) for f in fields(value)}
    return value.tolist() if hasattr(value, "tolist") else list(value)


def _describe(target: Any) -> dict[str, Any] | None:
    name = type(target).__name__
    if getattr(functions, name, None) is not type(target) or name == "Vectorised":
        return _as_formula(target)
    inner = {key: _describe(each) for key, each in target if isinstance(each, functions.Function)}
    parameters = target.model_dump(mode="json", exclude=set(inner)) | inner
    return {"class": name, "parameters": parameters} if all(inner.values()) else None


def _as_formula(target: Any) -> dict[str, Any] | None:
    """For a function with no public class, such as a formula's profile along a direction."""
    tree = target.formula_tree() if isinstance(target, functions.Function) else None
    if tree is None:
        return None
    try:
        return _describe(functions.Expression(formula=as_text(in_x(tree))))
    except ValueError:  # past the limits of a formula
        return None


def _function(described: dict[str, Any]) -> Any:
    parameters = {
        key: _function(value) if isinstance(value, dict) and "class" in value else value
        for key, value in described["parameters"].items()
    }
    is_known = described["class"] in functions.__all__
    return getattr(functions, described["class"])(**parameters) if is_known else None


def _finite(values: Any, dtype: type = float) -> Any:
    array: Any = np.array(values, dtype=dtype)
    if not np.all(np.isfinite(array)):
        raise ValueError("it holds a number that is not finite")
    return array


def _entries(values: Any, bits: int) -> Any:
    floats = _finite(values)
    return values if bits > DOUBLE_BITS else floats


def _polynomial(content: dict[str, Any]) -> Polynomial:
    basis = _basis(content)
    coefficients = _entries(content["coefficients"], content.get("bits", DOUBLE_BITS))
    if np.shape(coefficients) != basis.degrees.shape:
        raise ValueError("the lengths of its basis and its coefficients do not match")
    optional = (
        "is_complete",
        "direction",
        "is_nested",
        "names",
        "residual",
        "holdout_residual",
        "is_relative",
    )
    return Polynomial(
        basis,
        coefficients,
        interval=tuple(content["interval"]) if content.get("interval") else None,
        target=_function(content["function"]) if content.get("function") else None,
        origin=Origin(**{f.name: content[f.name] for f in fields(Origin) if f.name in content}),
        **{name: content[name] for name in optional if name in content},
    )


def _basis(content: dict[str, Any]) -> Basis:
    if content["kind"] == "line":
        return _line_basis(content)
    if content["kind"] == "product":
        variables = content["variables"]
        if "axes" in content:
            axes = [_line_basis(axis) for axis in content["axes"]]
        else:
            axes = [_line_basis(content)] * len(variables)
        return ProductBasis(variables, axes, _finite(content["exponents"], int))
    steps = [
        ArnoldiStep(
            _finite(step["variables"], int),
            _finite(step["parents"], int),
            _finite(step["overlaps"]),
            _finite(step["triangle"]),
        )
        for step in content["steps"]
    ]
    return ArnoldiBasis(_finite(content["shift"]), _finite(content["whitening"]), steps)


def _line_basis(content: dict[str, Any]) -> LineBasis:
    bits, gammas = content.get("bits", DOUBLE_BITS), content.get("gammas")
    shift, unit = _finite([content["shift"], content["unit"]]).tolist()
    alphas, betas = _entries(content["alphas"], bits), _entries(content["betas"], bits)
    if not np.shape(alphas) == np.shape(betas) == (len(gammas or betas),):
        raise ValueError("the lengths of alphas, betas and gammas do not match")
    if unit <= 0 or np.any(_finite(betas) <= 0) or not DOUBLE_BITS <= bits <= _MAX_BITS:
        raise ValueError("unit, betas or bits is out of range")
    gammas = None if gammas is None else _entries(gammas, bits)
    return LineBasis(shift, unit, alphas, betas, bits, gammas)
