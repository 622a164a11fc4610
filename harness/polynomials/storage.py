"""Polynomials as JSON files. docs/polynomials.md describes the format."""

import json
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np

from harness import functions
from harness.polynomials.bases import (
    ArnoldiBasis,
    ArnoldiStep,
    MultivariatePolynomial,
    ProductBasis,
)
from harness.polynomials.polynomial import DOUBLE_BITS, Polynomial

FORMAT = "carleman-polynomial"
VERSION = 1

_MAX_BITS = 2**18


def is_storable(polynomial: Polynomial | MultivariatePolynomial) -> bool:
    """Whether the file stays under some 20 MB, and its numbers within a float's range."""
    if isinstance(polynomial, Polynomial):
        columns = [*polynomial.alphas, *polynomial.betas, *polynomial.coefficients]
        return bool(np.all(np.isfinite(np.array(columns, dtype=float))))
    size = polynomial.coefficients.size
    basis = polynomial.basis
    return (basis.exponents.size if isinstance(basis, ProductBasis) else size**2) <= 2**20


def polynomial_json(polynomial: Polynomial | MultivariatePolynomial, **further: Any) -> str:
    if isinstance(polynomial, Polynomial):
        content = {"kind": "line", **_plain(polynomial), "function": _describe(polynomial.target)}
    else:
        kind = "product" if isinstance(polynomial.basis, ProductBasis) else "arnoldi"
        content = {"kind": kind, **_plain(polynomial)}
        content |= _plain(content.pop("basis"))
    return json.dumps({"format": FORMAT, "version": VERSION, **content, **further}, default=_plain)


def save_polynomial(polynomial: Polynomial | MultivariatePolynomial, path: str | Path) -> None:
    Path(path).write_text(polynomial_json(polynomial), encoding="utf-8")


def load_polynomial(path: str | Path, degree: int | None = None) -> Any:
    """The polynomial in a file, or the best one of a lower degree. No code is run or imported."""
    try:
        content = json.loads(Path(path).read_bytes())
        if content["format"] != FORMAT:
            raise ValueError("its format is another")
        if content["version"] > VERSION:
            raise ValueError(f"it has version {content['version']}; upgrade carleman to read it")
        polynomial = _line(content) if content["kind"] == "line" else _multivariate(content)
    except KeyError as error:
        raise ValueError(f"{path} is not a readable polynomial file: it lacks {error}") from None
    except (ValueError, TypeError, IndexError) as error:
        raise ValueError(f"{path} is not a readable polynomial file: {error}") from None
    if degree is None:
        return polynomial
    if degree < 0 or (degree > polynomial.degree and not polynomial.is_complete):
        raise ValueError(f"{path} holds degrees 0 to {polynomial.degree}, not {degree}")
    return polynomial.truncated(degree)


def _plain(value: Any) -> Any:
    if is_dataclass(value):
        return {f.name: getattr(value, f.name) for f in fields(value) if f.name != "target"}
    return value.tolist()


def _describe(target: Any) -> dict[str, Any] | None:
    name = type(target).__name__
    if getattr(functions, name, None) is not type(target) or name == "Vectorised":
        return None
    return {"class": name, "parameters": target.model_dump(mode="json")}


def _finite(values: Any, dtype: type = float) -> Any:
    array: Any = np.array(values, dtype=dtype)
    if not np.all(np.isfinite(array)):
        raise ValueError("it holds a number that is not finite")
    return array


def _line(content: dict[str, Any]) -> Polynomial:
    columns = [content[name] for name in ("alphas", "betas", "coefficients")]
    alphas, betas, coefficients = map(_finite, columns)
    shift, unit = _finite([content["shift"], content["unit"]]).tolist()
    if not alphas.shape == betas.shape == (len(coefficients) - 1,) or coefficients.ndim != 1:
        raise ValueError("the lengths of alphas, betas and coefficients do not match")
    if unit <= 0 or np.any(betas <= 0) or not DOUBLE_BITS <= content["bits"] <= _MAX_BITS:
        raise ValueError("unit, betas or bits is out of range")
    if content["bits"] > DOUBLE_BITS:
        alphas, betas, coefficients = columns
    target = None
    if (described := content["function"]) and described["class"] in functions.__all__:
        target = getattr(functions, described["class"])(**described["parameters"])
    return Polynomial(
        shift,
        unit,
        alphas,
        betas,
        coefficients,
        bits=content["bits"],
        direction=content["direction"],
        interval=content["interval"] and tuple(content["interval"]),
        is_complete=content["is_complete"],
        target=target,
    )


def _multivariate(content: dict[str, Any]) -> MultivariatePolynomial:
    basis: ProductBasis | ArnoldiBasis
    if content["kind"] == "product":
        basis = ProductBasis(
            content["variables"],
            content["shift"],
            content["unit"],
            _finite(content["alphas"]),
            _finite(content["betas"]),
            _finite(content["exponents"], int),
        )
    else:
        steps = [
            ArnoldiStep(
                _finite(step["variables"], int),
                _finite(step["parents"], int),
                _finite(step["overlaps"]),
                _finite(step["triangle"]),
            )
            for step in content["steps"]
        ]
        basis = ArnoldiBasis(_finite(content["shift"]), _finite(content["whitening"]), steps)
    coefficients = _finite(content["coefficients"])
    if coefficients.shape != basis.degrees.shape:
        raise ValueError("it has not one coefficient for each polynomial of its basis")
    return MultivariatePolynomial(basis, coefficients, content["is_complete"])
