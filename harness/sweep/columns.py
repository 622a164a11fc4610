"""What a task says of the columns that it gives. Tables, MLflow, figures and `compare` read it."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Literal

NUMBER = re.compile(r"[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d{1,18})?|inf|infinity|nan)", re.I | re.A)
"""Decimal text."""


@dataclass(frozen=True)
class Column:
    """What every type of column states. Declare one of the five subclasses."""

    name: str
    label: str = ""
    """A few words for an axis or a heading; by default the name, with spaces."""
    _: KW_ONLY
    meaning: str = ""
    """A sentence, for a reader who does not know the task."""
    per_cell: bool = False
    """It has one value for the whole cell, repeated in each row."""
    advisory: bool = False
    """It is only informative: `compare` notes a change, and does not fail."""

    @property
    def words(self) -> str:
        return self.label or self.name.replace("_", " ")

    def companions(self) -> Iterator["Column"]:
        """The columns that this one names as its errors. They need no declaration of their own."""
        return iter(())


@dataclass(frozen=True, kw_only=True)
class Real(Column):
    """A number, or decimal text. What it states of its accuracy decides how it is compared.

    | it states                 | `compare` reports a value that                          |
    |---------------------------|---------------------------------------------------------|
    | `error`, `absolute_error` | moved either way, by more than the two rows' errors     |
    | `standard_error`          | got worse by Welch's test, under Holm's correction      |
    | `interval` alone          | got worse, to an interval that misses the earlier one   |
    | none of these             | got worse by more than rounding and `tolerance`         |

    Without `better`, either way is worse. An error that grew a hundredfold is reported too.

    >>> residual = Real("residual", error="residual_error", better="less", log=True)
    >>> [column.words for column in residual.companions()]
    ['relative error of the residual']
    """

    better: Literal["less", "more"] | None = None
    error: str | None = None
    """The column of its relative error."""
    absolute_error: str | None = None
    interval: tuple[str, str] | None = None
    """The columns of an interval's two ends."""
    level: float | None = None
    """The confidence of that interval, such as 0.95, if it rests on random samples."""
    standard_error: str | None = None
    trials: str | None = None
    """The column or key with the number of trials of which it is the mean."""
    mean_log: tuple[str, str] | None = None
    """The columns of the mean of the trials' logarithms, and of its standard error."""
    tolerance: float = 0.0
    """A relative change that `compare` allows, beyond the stated errors."""
    negligible: float = 0.0
    """`compare` takes all values below this for equal."""
    bound: Literal["upper", "lower"] | None = None
    """It is such a bound on something, so a table rounds it outwards."""
    log: bool = False
    """It spans many powers of ten: its axis is logarithmic, and MLflow gets its logarithm too."""
    log10: str | None = None
    """The column that holds its base-10 logarithm."""
    source: str | None = None
    """The column that says where the value comes from, such as a bound's theorem."""
    missing: str | None = None
    """The column that says why it is empty; by default `message`."""
    beside: tuple[str, ...] = ()
    """Columns that it is read against, such as its bounds, for `carleman plot --bounds`."""

    @property
    def has_own_rule(self) -> bool:
        """Whether it says anything of how it is to be compared."""
        said = (self.better, self.tolerance, self.negligible, self.advisory, *self.companions())
        return any(said)

    def companions(self) -> Iterator[Column]:
        low, high = self.interval or (None, None)
        mean_log, its_error = self.mean_log or (None, None)
        roles = {
            "relative error": self.error,
            "error": self.absolute_error,
            "lower end": low,
            "upper end": high,
            "standard error": self.standard_error,
            "mean logarithm": mean_log,
            "standard error of the mean logarithm": its_error,
            "log₁₀": self.log10,
        }
        for role, name in roles.items():
            if name:
                kind = Integer if isinstance(self, Integer) and name in (low, high) else Real
                yield kind(name, f"{role} of the {self.words}", per_cell=self.per_cell)


@dataclass(frozen=True, kw_only=True)
class Integer(Real):
    """A whole number.

    >>> Integer("degree_needed", per_cell=True, reaches=("residual", "epsilon")).words
    'degree needed'
    """

    reaches: tuple[str, str] | None = None
    """A falling column and a key: this is the least step at which the column is within the key's
    value. The report maps it over the grid, and lets the reader choose another value."""


@dataclass(frozen=True, kw_only=True)
class Truth(Column):
    """True or false. With `good`, it is a check: `compare` reports a row that no longer passes.

    >>> Truth("converged", good=True, fault="it no longer converges").good
    True
    """

    good: bool | None = None
    fault: str = ""
    """What to say of such a row."""
    kind: str = "check"
    """Its `kind` in the JSON of `compare`."""


@dataclass(frozen=True, kw_only=True)
class Text(Column):
    """Text, even where it looks like a number.

    >>> Text("method", glossary={"qr": "Householder's QR"}).explained("qr, pivoted")
    "qr (Householder's QR), pivoted"
    """

    glossary: Mapping[str, str] = field(default_factory=dict)
    """What each of the terms means that it lists, between commas."""
    exact: tuple[str, ...] = ()
    """The terms that name an exact method. `compare` then fails only where a row loses the last
    of them, and notes other changes. Without any, it fails on every change."""

    def is_exact(self, text: str) -> bool:
        return any(term in self.exact for term in text.split(", "))

    def explained(self, text: str) -> str:
        terms = text.split(", ")
        return ", ".join(f"{t} ({self.glossary[t]})" if t in self.glossary else t for t in terms)


@dataclass(frozen=True, kw_only=True)
class File(Column):
    """An `Artifact`, whose path the column holds.

    `compare` reports one that changed: a polynomial by its values, text by more than the rounding
    of its numbers, and any other file by its bytes.

    >>> File("polynomial", distance="residual").words
    'polynomial'
    """

    distance: str | None = None
    """For a polynomial, the column of its distance from what it approximates. The error that is
    stated there decides how far the polynomial may move; without one, by rounding alone."""
    is_unique: bool = True
    """False if several polynomials may be equally good. A move by less than their distance then
    says nothing, and is counted as not compared."""
